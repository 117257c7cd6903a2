//! The size of a dataset's chunks, and where they lie in the file.

use std::ops::Range;

use h5keel_format::Addr;
use h5keel_format::chunks::Entry;
use serde::{Deserialize, Serialize};

use crate::background::FIRST_PLACEHOLDER;
use crate::error::Result;

#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    /// The bytes of an element in the file.
    pub element: usize,
    /// The elements of a chunk.
    pub chunk: u64,
    pub filtered: bool,
}

impl Geometry {
    pub fn bytes(&self, elements: u64) -> u64 {
        elements.saturating_mul(self.element as u64)
    }

    /// How many elements, at least one, fit in `bytes`.
    pub fn elements(&self, bytes: u64) -> u64 {
        (bytes / self.element as u64).max(1)
    }

    /// The chunks that `positions` touch.
    pub fn numbers(&self, positions: &Range<u64>) -> Range<u64> {
        positions.start / self.chunk..positions.end.div_ceil(self.chunk)
    }

    pub fn positions(&self, numbers: Range<u64>) -> Range<u64> {
        numbers.start * self.chunk..numbers.end * self.chunk
    }
}

/// Chunks with consecutive numbers that lie end to end in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub first: u64,
    pub count: u64,
    pub addr: Addr,
    /// The stored bytes of each.
    pub size: u64,
    /// The filters that were skipped.
    pub mask: u32,
}

impl Run {
    pub fn end(&self) -> u64 {
        self.first + self.count
    }

    /// The part that lies in `numbers`, if any.
    pub fn within(&self, numbers: Range<u64>) -> Option<Self> {
        let first = self.first.max(numbers.start);
        let end = self.end().min(numbers.end);
        (first < end).then(|| Self { first, count: end - first, addr: self.addr_of(first), ..*self })
    }

    /// Those of `positions` that lie in these unfiltered chunks, and the address of the first.
    pub fn part_of(&self, positions: &Range<u64>, geometry: Geometry) -> (Range<u64>, Addr) {
        let whole = geometry.positions(self.first..self.end());
        let part = whole.start.max(positions.start)..whole.end.min(positions.end);
        (part.clone(), self.addr.saturating_add(geometry.bytes(part.start - whole.start)))
    }

    /// Each chunk as a run of its own.
    pub fn singly(self) -> impl Iterator<Item = Self> {
        (self.first..self.end()).map(move |first| Self { first, count: 1, addr: self.addr_of(first), ..self })
    }

    pub fn addr_of(&self, number: u64) -> Addr {
        self.addr.saturating_add((number - self.first).saturating_mul(self.size))
    }

    /// Chunks that threads filter, with the placeholders from `addr` on. Each such chunk has the size 1.
    pub fn placeholders_at(addr: Addr, first: u64, count: u64) -> Self {
        Self { first, count, addr, size: 1, mask: 0 }
    }

    /// Its addresses, if they are placeholders.
    pub fn placeholders(&self) -> Option<Range<Addr>> {
        (self.addr >= FIRST_PLACEHOLDER).then(|| self.addr..self.addr_of(self.end()))
    }

    /// Its chunks, in the places that the `entries` give.
    pub fn at(self, entries: &[Entry]) -> impl Iterator<Item = Self> {
        self.singly().zip(entries).map(|(chunk, &Entry { addr, size, mask })| Self { addr, size, mask, ..chunk })
    }

    /// Adds this run to a sorted list, joined to the last one if it continues it.
    pub fn push_to(self, runs: &mut Vec<Self>) {
        match runs.last_mut() {
            Some(last)
                if Self { first: last.end(), addr: last.addr_of(last.end()), count: self.count, ..*last } == self =>
            {
                last.count += self.count;
            }
            _ => runs.push(self),
        }
    }
}

/// The parts of sorted `runs` that lie in `numbers`.
pub fn runs_within(runs: &[Run], numbers: Range<u64>) -> impl Iterator<Item = Run> {
    runs[runs.partition_point(|run| run.end() <= numbers.start)..]
        .iter()
        .map_while(move |run| run.within(numbers.clone()))
}

/// Says where chunks are.
pub trait Directory {
    /// The allocated chunks among `numbers`, in order.
    fn find(&self, numbers: Range<u64>) -> Result<Vec<Run>>;
}

/// Says where chunks are by now, in a file that another program may be writing.
pub trait Witness {
    /// The allocated chunks among `numbers`, in order. `None` if the file has not changed since it was opened.
    fn present(&self, numbers: Range<u64>) -> Result<Option<Vec<Run>>>;
}

impl Directory for Run {
    fn find(&self, numbers: Range<u64>) -> Result<Vec<Run>> {
        Ok(self.within(numbers).map_or(Vec::new(), |run| vec![run]))
    }
}

impl Directory for Vec<Run> {
    fn find(&self, numbers: Range<u64>) -> Result<Vec<Run>> {
        Ok(runs_within(self, numbers).collect())
    }
}
