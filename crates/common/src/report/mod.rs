//! What `H5KEEL_REPORT` records. See `docs/report.md`.
//!
//! Each rank counts in a [`Meter`]. The engine merges the ranks' accounts as [`Tally`]s, and rank 0 writes a [`record`].

mod clock;
mod meter;
pub mod record;
mod tally;
mod terms;

pub use meter::{Account, Meter, Span, Subject};
pub use tally::{LISTED, Tally, heaviest};
pub use terms::{Count, Operation, Phase, Way};
