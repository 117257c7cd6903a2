//! The order in which a commit reaches the file. Nothing else changes metadata that the superblock leads to.
//!
//! Fresh blocks go first, then the file's length, then the superblock's end address, then small writes in place,
//! each of which leaves a sound file. See `docs/design.md`.

mod draft;
mod gathered;
mod handover;
mod publication;
mod steps;
mod tears;

pub use draft::Commit;
pub use publication::{Ending, Publication, mark};
pub use steps::{Echo, Leaf, SENT_AHEAD, Stage, Step, Written};
pub use tears::Tear;
