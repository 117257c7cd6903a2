//! The progress of a visit through the chunks of a region, which every kind of index shares.

use std::ops::ControlFlow;

use super::index::Entry;
use crate::{Region, UNDEFINED};

/// Receives a chunk's number in the region, and its entry.
pub type Each<'a> = dyn FnMut(u64, Entry) -> ControlFlow<()> + 'a;

/// The chunks that a visit has yet to yield: those of `region` numbered from `next` to before `end`.
pub(super) struct Wanted<'a, 'b> {
    pub(super) region: &'a Region,
    pub(super) next: u64,
    pub(super) end: u64,
    pub(super) each: &'a mut Each<'b>,
}

impl Wanted<'_, '_> {
    pub(super) fn is_done(&self) -> bool {
        self.next >= self.end
    }

    /// Yields a chunk if it is still wanted.
    #[inline]
    pub(super) fn give(&mut self, number: u64, entry: Entry) {
        if (self.next..self.end).contains(&number) {
            self.next = number + 1;
            if entry.addr != UNDEFINED && (self.each)(number, entry).is_break() {
                self.end = 0;
            }
        }
    }

    /// Takes an index's next chunk in row-major order, and tells whether it lies in the region.
    #[inline]
    pub(super) fn offer(&mut self, coords: &[u64], entry: Entry) -> bool {
        let number = self.region.number(coords);
        match number {
            Some(number) => self.give(number, entry),
            None => self.next = self.next.max(self.region.count_before(coords)),
        }
        number.is_some()
    }

    /// Whether the chunk at `coords` comes before every wanted one.
    pub(super) fn has_passed(&self, coords: &[u64]) -> bool {
        match self.region.number(coords) {
            Some(number) => number < self.next,
            None => self.region.count_before(coords) <= self.next,
        }
    }
}
