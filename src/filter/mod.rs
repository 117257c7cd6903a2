//! The filters that a chunk passes through on its way to the file.

mod pipeline;

pub use pipeline::{Filter, Pipeline};

#[derive(Debug, thiserror::Error)]
pub enum FilterError {}
