//! Where each chunk is: what this job placed, over what the file's index says; and the writing of that index.

mod build;
mod edit;
mod placed;

use std::ops::{ControlFlow, Range};

pub use build::{Cut, Tree, Update};
use h5keel_format::chunks::{self, ChunkIndex};
use h5keel_format::selection::{Coords, Region};
use h5keel_format::{Addr, Sink, Source};
pub use placed::Placed;

use crate::error::Result;
use crate::transfer::Run;

/// What building a tree needs beyond a [`Sink`].
pub trait NodeSink: Sink {
    fn allocate_at_page(&mut self, len: u64) -> Addr;

    /// Gives up `count` chunks that lie end to end, each of `size` bytes.
    fn release_chunks(&mut self, addr: Addr, size: u64, count: u64);

    /// A patch that needs no order against the one before it.
    fn patch_alongside(&mut self, addr: Addr, bytes: &[u8]);
}

/// A dataset's index in the file.
#[derive(Clone)]
pub struct Stored {
    pub index: ChunkIndex,
    /// The chunks that count. A killed writer, or a shrink that is not yet committed, leaves entries outside.
    pub valid: Region,
    /// If chunks that reach past the extent skipped the filters: how many along each dimension do not.
    pub filtered_within: Option<Coords>,
}

impl Stored {
    /// The chunks among `numbers` of `region`, in at most about `limit` runs, and the number at which the search stopped.
    pub fn find(
        &self,
        source: &dyn Source,
        region: &Region,
        numbers: Range<u64>,
        limit: usize,
    ) -> Result<(Vec<Run>, u64)> {
        let (common, mut runs, mut until) = (region.intersection(&self.valid), Vec::new(), numbers.end);
        let wanted = common.translate(region, numbers.start)..common.translate(region, numbers.end);
        if wanted.is_empty() {
            return Ok((runs, until));
        }
        let same = common == *region;
        chunks::visit(source, &self.index, &common, wanted.start, &mut |number, entry| {
            let first = if same { number } else { region.translate(&common, number) };
            if number >= wanted.end || runs.len() >= limit {
                until = until.min(first);
                return ControlFlow::Break(());
            }
            // An unfiltered chunk is as large as its shape says, whatever its entry claims.
            let size = if self.index.filtered { entry.size } else { self.chunk_len() };
            let at_edge =
                |within: &Coords| common.coords(number).iter().zip(within).any(|(coord, along)| coord >= along);
            let mask = if self.filtered_within.as_ref().is_some_and(at_edge) { u32::MAX } else { entry.mask };
            Run { first, count: 1, addr: entry.addr, size, mask }.push_to(&mut runs);
            if number + 1 < wanted.end { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok((runs, until))
    }

    fn chunk_len(&self) -> u64 {
        self.index.chunk.iter().product::<u64>() * self.index.element_size
    }
}

/// Both sorted lists as one, in which `newer` wins. What it hides of `older` goes to `hidden`.
pub fn overlay(newer: Vec<Run>, older: Vec<Run>, mut hidden: impl FnMut(Run)) -> Vec<Run> {
    if older.is_empty() || newer.is_empty() {
        return if older.is_empty() { newer } else { older };
    }
    let (mut merged, mut newer) = (Vec::with_capacity(newer.len() + older.len()), newer.into_iter().peekable());
    for old in older {
        let mut from = old.first;
        while let Some(&new) = newer.peek().filter(|new| new.first < old.end()) {
            old.within(from..new.first).into_iter().for_each(|run| run.push_to(&mut merged));
            old.within(new.first..new.end()).into_iter().for_each(&mut hidden);
            from = from.max(new.end());
            if new.end() > old.end() {
                break;
            }
            new.push_to(&mut merged);
            newer.next();
        }
        old.within(from..u64::MAX).into_iter().for_each(|run| run.push_to(&mut merged));
    }
    newer.for_each(|run| run.push_to(&mut merged));
    merged
}

pub fn count(runs: &[Run]) -> u64 {
    runs.iter().map(|run| run.count).sum()
}

/// Joins the lists of two ranges of ranks.
pub fn concat(mut lower: Vec<Run>, mut upper: Vec<Run>) -> Vec<Run> {
    lower.append(&mut upper);
    lower
}

/// Takes the chunks from `number` on off a sorted list.
pub fn split_off(runs: &mut Vec<Run>, number: u64) -> Vec<Run> {
    let mut upper = runs.split_off(runs.partition_point(|run| run.end() <= number));
    if let Some(cut) = upper.first_mut() {
        runs.extend(cut.within(0..number));
        *cut = cut.within(number..u64::MAX).expect("it ends after the cut");
    }
    upper
}
