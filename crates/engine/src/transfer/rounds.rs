//! The rounds of an exchange. All ranks go through the same ones, and skip those that none of them needs.

use std::ops::{ControlFlow, Range};

use h5keel_protocol::{Inbox, Post, Rank};
use serde::{Deserialize, Serialize};

use super::plan::Schedule;
use crate::error::Call;

pub(super) struct Rounds<'a> {
    schedule: &'a dyn Schedule,
    /// The round to begin next. From [`Rounds::begin`] until [`Rounds::finish`] it is only the next that this rank needs.
    next: Option<u64>,
}

pub(super) struct Round {
    pub number: u64,
    /// The windows in which this rank has elements, each with its aggregator. A rank starts with the aggregator after
    /// itself and ends with itself, so that the ranks do not all address the same one at once.
    pub windows: Vec<(Rank, Range<u64>)>,
}

impl<'a> Rounds<'a> {
    pub fn new(schedule: &'a dyn Schedule) -> Self {
        Self { schedule, next: Some(0) }
    }

    /// The next round that any rank needs. `selected` gives this rank's first position from a given one on.
    pub fn begin(&mut self, call: &mut Call<'_>, selected: impl Fn(u64) -> Option<u64>) -> Option<Round> {
        let number = self.next?;
        let mut errands = call.attempt(|| Ok(self.schedule.errands(number, &selected))).unwrap_or_default();
        let first = errands.windows.partition_point(|(rank, _)| *rank <= call.team.rank());
        errands.windows.rotate_left(first);
        self.next = errands.then;
        Some(Round { number, windows: errands.windows })
    }

    /// # Collective
    /// Receives the rest of the round's parcels, and agrees on the next round. Breaks on all ranks if any has failed.
    pub fn finish(&mut self, call: &Call<'_>, post: Post<'_>, inbox: Inbox<'_>) -> ControlFlow<(), Ending> {
        let mine = Ending { next: self.next, has_failed: call.has_failed(), has_parcels: post.has_sent() };
        let ending = post.finish(mine, Ending::merge, inbox);
        self.next = ending.next;
        if ending.has_failed { ControlFlow::Break(()) } else { ControlFlow::Continue(ending) }
    }
}

/// What all ranks know at the end of a round.
#[derive(Serialize, Deserialize)]
pub(super) struct Ending {
    next: Option<u64>,
    has_failed: bool,
    /// Some rank has sent a parcel.
    pub has_parcels: bool,
}

impl Ending {
    fn merge(self, upper: Self) -> Self {
        Self {
            next: self.next.into_iter().chain(upper.next).min(),
            has_failed: self.has_failed | upper.has_failed,
            has_parcels: self.has_parcels | upper.has_parcels,
        }
    }
}
