//! Datasets, as a program reaches them: creating and reshaping them, and choosing how a transfer gets to their storage.

mod create;
mod extent;
mod handle;
mod mapped;
mod stored;
mod transfers;

pub use handle::Dataset;
pub use mapped::{Remainder, Survey, has_unlimited_mapping, read_unmapped};
pub use stored::StoredChunk;

pub use crate::header::Description;
pub use crate::target::Request;
