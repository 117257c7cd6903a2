//! What `H5KEEL_REPORT` records. See `docs/report.md`.

mod clock;
mod meter;
mod terms;

pub use meter::{Account, Meter, Span, Subject};
pub use terms::{Count, Operation, Phase, Way};
