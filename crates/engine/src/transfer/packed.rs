//! Writes the filtered chunks of one round. Every rank filters, and their batches lie end to end in the file.
//!
//! On a shared file system, nodes that write short pieces of one block or stripe wait for each other or for a server.
//! So there the batches are one range of bytes, which is cut at those edges and dealt out to a few writers.

use std::ops::Range;

use h5keel_format::Addr;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::course::Course;
use super::plan::{Schedule, Site};
use super::rounds::Rounds;
use super::stripes::Density;
use super::{Geometry, parcel};
use crate::disk::Disk;
use crate::error::{Call, resize};

/// Neighbouring ranks join their batches up to this size on the tree, so that a writer has fewer senders.
const JOINED: u64 = 64 << 10;

/// The allocator keeps this many chunks of a round from beginning where a freed one did. That covers an append to a
/// series, in which the program replaces nothing, so that no reader may be misled.
pub const TOLD_STARTS: usize = 64;

/// The batches of some ranks.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Batches {
    pub len: u64,
    /// How many are not empty, and the length of the longest.
    count: u64,
    longest: u64,
}

impl Batches {
    pub fn one(len: u64) -> Self {
        Self { len, count: u64::from(len > 0), longest: len }
    }

    pub fn join(self, upper: Self) -> Self {
        Self { len: self.len + upper.len, count: self.count + upper.count, longest: self.longest.max(upper.longest) }
    }
}

/// Where the batches of a round go.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Placement {
    pub all: Batches,
    /// The address of the first batch.
    pub start: Addr,
    /// How many bytes lie before this rank's batch.
    pub before: u64,
}

impl Placement {
    /// The address of this rank's batch.
    pub fn addr(&self) -> Addr {
        self.start.saturating_add(self.before)
    }
}

impl Site {
    fn gathers(&self, batches: Batches) -> bool {
        let are_many = self.aggregators.is_some_and(|most| batches.count > most);
        let are_short = batches.count > 1 && batches.len / batches.count < self.long_run();
        !self.local && self.topology.nodes > 1 && (self.stripes.is_some() || are_many || are_short)
    }
}

/// # Collective
/// Writes every rank's `batch`. Afterwards the vector may hold anything.
pub(super) fn write(call: &mut Call<'_>, site: &Site, disk: &Disk, placement: Placement, batch: &mut Vec<u8>) {
    let Placement { all, start, before } = placement;
    let offset = start.saturating_add(disk.base);
    let Some(course) = Course::of_blocks(offset, 1, all.len, all.len).filter(|_| site.gathers(all)) else {
        call.attempt(|| disk.write_raw(placement.addr(), batch));
        return;
    };
    let group = 1 << (JOINED / all.longest).max(1).ilog2();
    let join = |mut lower: ByteBuf, upper: ByteBuf| {
        lower.extend_from_slice(&upper);
        lower
    };
    *batch = call.team.gather_groups(group, std::mem::take(batch).into(), join).unwrap_or_default().into_vec();
    let mut forward = |schedule: &dyn Schedule| forward(call, schedule, (before, batch), disk, start);
    if site.stripes.is_some() {
        site.deal(&course, Density::Dense).for_each(|deal| forward(&deal));
    } else {
        forward(&site.plan(Geometry { element: 1, chunk: all.len, filtered: false }, 0..all.len, None, offset));
    }
}

/// # Collective
/// Sends `bytes`, which begin at position `first`, to their writers. Position 0 is at address `start`. The ranks leave
/// no gaps, so a window is whole unless one of them has failed.
fn forward(call: &mut Call<'_>, schedule: &dyn Schedule, (first, bytes): (u64, &[u8]), disk: &Disk, start: Addr) {
    let team = call.team;
    let mine = first..first + bytes.len() as u64;
    let mut window = Vec::new();
    let mut rounds = Rounds::new(schedule);
    while let Some(round) = rounds.begin(call, |from| Some(from.max(mine.start)).filter(|at| *at < mine.end)) {
        let own = schedule.window_of(team.rank(), round.number).unwrap_or_default();
        let has_room = call.attempt(|| resize(&mut window, own.end - own.start)).is_some();
        let mut put = |(position, part): (u64, &[u8])| {
            if has_room {
                window[(position - own.start) as usize..][..part.len()].copy_from_slice(part);
            }
        };
        let mut post = team.post();
        for (to, Range { start, end }) in round.windows {
            let position = start.max(mine.start);
            let part = &bytes[(position - first) as usize..(end.min(mine.end) - first) as usize];
            if to == team.rank() {
                put((position, part));
                continue;
            }
            let mut parcel = post.blank();
            parcel::fill_plain(&mut parcel, position, part);
            post.send(to, None, parcel, &mut |_, arrived| put(parcel::open_plain(arrived)));
        }
        if rounds.finish(call, post, &mut |_, arrived| put(parcel::open_plain(arrived))).is_break() {
            return;
        }
        call.attempt(|| disk.write_raw(start + own.start, &window));
    }
}
