//! Datatypes: their description, their encoding in a file, and conversion between them.

#[derive(Debug, thiserror::Error)]
pub enum TypeError {}
