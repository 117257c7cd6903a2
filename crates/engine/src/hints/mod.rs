//! What a site or a user has set for MPI-IO, turned into settings.
//!
//! The program's `MPI_Info` is not changed. An MPI library reads these sources for itself, so a file that goes through
//! MPI-IO gets from them what it would get under stock.

mod cray;
mod gather;
mod hint;
mod ignored;
mod romio;
#[cfg(test)]
mod tests;

pub use gather::{Gathered, Sources};
pub use romio::HintsFile;
