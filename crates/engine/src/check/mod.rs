//! Checks a whole file, for `h5keel check`. It reads with the decoders that the library works with, on one process,
//! and takes no lock.

mod census;
mod checker;
mod data;
mod extents;
mod findings;
mod heap;
mod objects;
mod walk;

pub use walk::check;
