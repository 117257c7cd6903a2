//! What `H5KEEL_REPORT` records. See `docs/report.md`.
//!
//! Each rank counts in a [`Meter`]. The engine merges the ranks' accounts as [`Tally`]s, and rank 0 writes a [`record`].

mod choice;
mod clock;
mod ledger;
mod meter;
pub mod record;
pub mod series;
mod tally;
mod terms;

pub use choice::{Candidate, LISTED, heaviest, place};
pub use ledger::{Entry, Subject};
pub use meter::{Account, Meter, Span};
pub use tally::Tally;
pub use terms::{Count, Operation, Phase, Way};
