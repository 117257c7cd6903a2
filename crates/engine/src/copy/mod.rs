//! `H5Ocopy`: copying an object, and all that it leads to, within a file or to another.

mod copier;
mod detached;
mod pieces;

pub use copier::{CopyOptions, Merging};
