//! Datasets, as a program reaches them: creating and reshaping them, and choosing how a transfer gets to their storage.
//!
//! A program's reads and writes enter through [`transfer_batch`]. That cuts the transfer of a virtual dataset into
//! parts, and gives each part, or the whole of any other transfer, to [`Dataset::read`] or [`Dataset::write`].

mod batch;
mod create;
mod extent;
mod handle;
mod joint;
mod loan;
mod mapped;
mod opened;
mod sources;
mod stored;
mod transfers;

pub use batch::{Arguments, Member, transfer_batch};
pub use handle::Dataset;
pub use mapped::{Mosaic, Remainder};
pub use opened::{DatasetHost, OpenDataset};
pub use stored::StoredChunk;

pub use crate::header::Description;
pub use crate::target::Request;
pub use crate::transfer::Buffer;
