//! H5S: dataspaces and their selections.

pub mod buffers;
pub mod encoding;
mod extents;
pub mod iterators;
pub mod queries;
pub mod select;

pub use self::extents::*;
