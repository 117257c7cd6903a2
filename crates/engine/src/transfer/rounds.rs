//! What every exchange does at the start and at the end of a round.

use super::plan::{Errands, Schedule};
use crate::error::Call;

/// The next round that any rank needs, and whether any has failed.
type Progress = (Option<u64>, bool);

pub(super) fn merge(a: Progress, b: Progress) -> Progress {
    (a.0.into_iter().chain(b.0).min(), a.1 | b.1)
}

/// Each rank starts with the aggregator after itself, so that they are not all addressed in the same order, and ends with itself.
pub(super) fn errands(
    call: &mut Call<'_>,
    plan: &dyn Schedule,
    round: u64,
    next: impl Fn(u64) -> Option<u64>,
) -> Errands {
    let mut errands = call.attempt(|| Ok(plan.errands(round, &next))).unwrap_or_default();
    let first = errands.windows.partition_point(|(rank, _)| *rank <= call.team.rank());
    errands.windows.rotate_left(first);
    errands
}
