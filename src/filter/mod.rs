//! The filters that a chunk passes through on its way to the file.

#[derive(Debug, thiserror::Error)]
pub enum FilterError {}
