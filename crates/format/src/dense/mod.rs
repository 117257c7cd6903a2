//! Dense storage: the link or attribute messages of one object, in a fractal heap that version 2 B-trees index by
//! the hash of the name and perhaps by creation order (specification, IV.A.2.c and v).

mod audit;
mod kind;
mod record;
mod sieve;
mod storage;
mod update;

pub use kind::Kind;
pub use storage::{Dense, DenseAddresses};
