//! A range of positions laid out in memory as in the file, with a record of what is selected in it.

use std::collections::BTreeMap;
use std::ops::Range;

use h5keel_format::selection::Tile;

use super::coverage::Coverage;
use super::strided::{footprint, for_each_start};
use crate::error::{Error, Result, resize};

const LINE: usize = 64;

#[derive(Default)]
pub struct Window {
    pub range: Range<u64>,
    pub(super) element: usize,
    coverage: Coverage,
    /// Is longer than the range, and holds stale bytes wherever nothing was put.
    buffer: Vec<u8>,
    /// Where the range begins in the buffer: on a cache line, as windows do in the file, which copies are quickest for.
    lead: usize,
    /// When each element was written, if the window goes by time.
    times: Option<Vec<u64>>,
    /// Parcels of only some members, which in a window that goes by time wait until all others have come.
    pub(super) held: Vec<Held>,
    /// The latest chunk that the program has filtered itself, by its first position. The window goes by time.
    pub(super) stored: BTreeMap<u64, EncodedChunk>,
}

pub(super) struct Held {
    pub origin: u64,
    pub time: u64,
    pub parcel: Vec<u8>,
}

#[derive(Default)]
pub(super) struct EncodedChunk {
    pub time: u64,
    pub mask: u32,
    pub bytes: Vec<u8>,
}

impl Window {
    pub fn new(element: usize) -> Self {
        Self { element, ..Self::default() }
    }

    pub(super) fn by_time(element: usize) -> Self {
        Self { times: Some(Vec::new()), ..Self::new(element) }
    }

    /// How many of `bytes` are left for elements of this size in a window that goes by time.
    pub fn share_by_time(bytes: u64, element: usize) -> u64 {
        bytes * element as u64 / (element + size_of::<u64>()) as u64
    }

    /// Before the first [`Window::begin`], takes a vector for its room.
    pub(super) fn within(self, buffer: Vec<u8>) -> Self {
        Self { buffer, ..self }
    }

    pub(super) fn into_buffer(self) -> Vec<u8> {
        self.buffer
    }

    pub fn begin(&mut self, range: Range<u64>) -> Result<()> {
        let len = (range.end - range.start).saturating_mul(self.element as u64).saturating_add(LINE as u64);
        if len > self.buffer.len() as u64 {
            resize(&mut self.buffer, len)?;
        }
        self.lead = self.buffer.as_ptr().addr().wrapping_neg() % LINE;
        if let Some(times) = &mut self.times {
            let count = (range.end - range.start) as usize;
            times.clear();
            times.try_reserve(count).map_err(|_| Error::Memory(8 * count as u64))?;
            times.resize(count, 0);
        }
        self.coverage.reset(range.end - range.start);
        self.stored.clear();
        self.range = range;
        Ok(())
    }

    /// The bytes of its elements and of their times.
    pub(super) fn weight(&self) -> usize {
        self.len() + self.times.as_deref().map_or(0, size_of_val)
    }

    /// Keeps the contents, and gives them the positions from `start` on.
    pub fn move_to(&mut self, start: u64) {
        self.range = start..start + (self.range.end - self.range.start);
    }

    /// The stretches that are marked, counted from the window's start.
    pub fn marked(&self) -> impl Iterator<Item = Range<u64>> {
        self.coverage.marked(0..self.range.end - self.range.start)
    }

    /// Marks elements, counted from the window's start.
    pub fn mark_run(&mut self, elements: Range<u64>) {
        self.coverage.mark(elements.start, elements.end - elements.start, 1, 0);
    }

    pub fn unmark(&mut self) {
        self.coverage.reset(self.range.end - self.range.start);
    }

    /// The bytes of some elements, counted from the window's start.
    pub fn elements(&self, elements: Range<u64>) -> &[u8] {
        &self.bytes()[elements.start as usize * self.element..elements.end as usize * self.element]
    }

    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.lead..][..self.len()]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.parts().0
    }

    /// The bytes, and the coverage, whose element 0 is the window's first.
    pub(super) fn parts(&mut self) -> (&mut [u8], &Coverage) {
        let len = self.len();
        (&mut self.buffer[self.lead..][..len], &self.coverage)
    }

    pub(super) fn timed(&mut self) -> (&mut [u8], Option<&mut [u64]>) {
        let len = self.len();
        (&mut self.buffer[self.lead..][..len], self.times.as_deref_mut())
    }

    /// Whether any of these positions has been written after `time`.
    pub(super) fn has_later(&self, positions: Range<u64>, time: u64) -> bool {
        let local = (positions.start - self.range.start) as usize..(positions.end - self.range.start) as usize;
        let is_later = |held: &Held| positions.contains(&held.origin) && held.time > time;
        self.times.iter().flat_map(|times| &times[local.clone()]).any(|written| *written > time)
            || self.held.iter().any(is_later)
    }

    /// Whether any element of the `tile` is marked.
    pub(super) fn meets(&self, tile: &Tile) -> Result<bool> {
        let mut meets = false;
        for_each_start(&tile.loops, tile.file - self.range.start, 0, &mut |at, _| {
            meets |= self.coverage.any(at..at + tile.run);
            Ok(())
        })?;
        Ok(meets)
    }

    pub(super) fn mark(&mut self, tile: &Tile) -> Result<()> {
        let footprint = footprint(tile);
        let (count, stride, outer) = match footprint.loops.split_last() {
            Some((inner, outer)) => (inner.count, inner.file, outer),
            None => (1, 0, &[][..]),
        };
        for_each_start(outer, footprint.file - self.range.start, 0, &mut |at, _| {
            self.coverage.mark(at, footprint.run, count, stride);
            Ok(())
        })
    }

    fn len(&self) -> usize {
        (self.range.end - self.range.start) as usize * self.element
    }
}
