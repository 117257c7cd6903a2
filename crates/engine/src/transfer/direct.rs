//! A rank's own I/O. Long runs go straight between the caller's buffer and the file; the rest pass through a window.

use std::ops::Range;

use h5keel_format::Addr;
use h5keel_format::selection::Mapping;
use h5keel_io::Turn;
use h5keel_protocol::caught;

use super::buffer::mark;
use super::chunks::WIDEST_GAP;
use super::{Chunks, Company, Incoming, Outgoing, Supply, Window};
use crate::disk::hull;
use crate::error::Result;

/// Runs of this many bytes are worth a call each.
const LONG_RUN: u64 = 64 << 10;

/// A turn costs about as much as this many calls.
const LEAST_KNIT: u64 = 8;

/// Straight transfers are planned this many windows at a time.
const STRAIGHT_WINDOWS: u64 = 64;

#[derive(Clone)]
pub struct Walk {
    pub span: Range<u64>,
    /// The bytes of a window.
    pub round: u64,
}

enum Step {
    Straight(Range<u64>),
    Window(Range<u64>),
}

/// Cuts a span into steps, and skips what is not selected.
struct Steps {
    rest: Range<u64>,
    /// Windows are multiples of `unit` elements, and end where `phase + position` is a multiple of `len`.
    len: u64,
    unit: u64,
    phase: u64,
    /// How many elements make a run long. It is `None` if no run may go straight.
    long: Option<u64>,
    /// Runs before this position have been found short.
    short_until: u64,
}

impl Steps {
    fn in_units(walk: &Walk, chunks: &Chunks<'_>, unit: u64) -> Self {
        let rest = walk.span.start..walk.span.end.next_multiple_of(unit);
        let len = (chunks.geometry.elements(walk.round) / unit).max(1) * unit;
        Self { rest, len, unit, phase: 0, long: None, short_until: 0 }
    }

    /// Windows that end on multiples of their size in the file.
    fn in_blocks(walk: &Walk, chunks: &Chunks<'_>, may_go_straight: bool) -> Result<Self> {
        let geometry = chunks.geometry;
        let span = &walk.span;
        let steps = Self::in_units(walk, chunks, 1);
        let offset = if span.end - span.start <= steps.len { 0 } else { chunks.offset_of(span.start)? };
        let phase = offset / geometry.element as u64 % steps.len + steps.len - span.start % steps.len;
        Ok(Self { phase, long: may_go_straight.then(|| geometry.elements(LONG_RUN.min(walk.round))), ..steps })
    }

    fn next(&mut self, mapping: &Mapping) -> Option<Step> {
        let position = mapping.next(self.rest.start).filter(|position| *position < self.rest.end)?;
        let edge = position.saturating_add(self.len - (position % self.len + self.phase) % self.len);
        let [window, far] = [0, STRAIGHT_WINDOWS - 1]
            .map(|more| position / self.unit * self.unit..self.rest.end.min(edge.saturating_add(more * self.len)));
        if let Some(long) = self.long.filter(|_| position >= self.short_until) {
            // The first window is looked at first, so that a selection of many pieces is not walked twice.
            if has_long_runs(mapping, window.clone(), long)
                && (far == window || has_long_runs(mapping, far.clone(), long))
            {
                self.rest.start = far.end;
                return Some(Step::Straight(far));
            }
            self.short_until = far.end;
        }
        self.rest.start = window.end;
        Some(Step::Window(window))
    }
}

/// Runs count only as far as they are unbroken both in the file and in memory.
fn has_long_runs(mapping: &Mapping, range: Range<u64>, long: u64) -> bool {
    let mut elements = 0;
    let mut runs = 0;
    mapping.tiles(range, &mut |tile| {
        elements += tile.elements();
        runs += tile.elements() / tile.run;
    });
    runs <= 1 + elements / long
}

/// Takes or ends a turn among all the ranks that write at some addresses. Returns false if there are no turns to be had.
pub type Turns<'a> = &'a dyn Fn(Range<Addr>, Turn) -> Result<bool>;

/// Runs a `job` that writes within `positions`. It is told whether this rank has its turn.
fn in_turn(
    turns: Option<Turns<'_>>,
    (chunks, positions): (&mut Chunks<'_>, Range<u64>),
    turn: Turn,
    job: impl FnOnce(&mut Chunks<'_>, bool) -> Result<()>,
) -> Result<()> {
    let Some(take) = turns else { return job(chunks, false) };
    let geometry = chunks.geometry;
    let addresses = |(part, addr): (Range<u64>, Addr)| addr..addr.saturating_add(geometry.bytes(part.end - part.start));
    match hull(chunks.segments(positions)?.map(addresses)) {
        Some(all) if take(all.clone(), turn)? => caught(|| job(chunks, true)).and(take(all, Turn::Over).map(drop)),
        _ => job(chunks, false),
    }
}

/// Whether a window's runs are so many and so close that it pays to read and rewrite what lies between them.
fn is_close_knit(window: &Window, chunks: &Chunks<'_>) -> bool {
    let mut runs = window.marked();
    let Some(first) = runs.next() else { return false };
    let (count, end) = runs.fold((1, first.end), |(count, _), run| (count + 1, run.end));
    count >= LEAST_KNIT && chunks.geometry.bytes(end - first.start) / count <= WIDEST_GAP
}

/// Writes unfiltered data to allocated chunks. Other nodes see it once this returns. With `turns`, which all of its
/// `company` must then take, it keeps them out while it joins short runs.
pub fn write(
    outgoing: &mut Outgoing<'_, '_>,
    chunks: &mut Chunks<'_>,
    walk: &Walk,
    company: Company,
    turns: Option<Turns<'_>>,
) -> Result<()> {
    let disk = chunks.disk;
    let mut steps = Steps::in_blocks(walk, chunks, outgoing.converter.is_identity())?;
    let mut window = Window::new(chunks.geometry.element).within(std::mem::take(&mut chunks.room));
    while let Some(step) = steps.next(&outgoing.mapping) {
        match step {
            Step::Straight(range) => {
                let outgoing = &*outgoing;
                in_turn(turns, (chunks, range.clone()), Turn::Shared, |chunks, _| {
                    disk.fenced(|| {
                        disk.write_many(|writes| {
                            outgoing.runs(range.clone(), &mut |position, bytes| chunks.write(writes, position, bytes))
                        })
                    })
                })?;
            }
            Step::Window(range) => {
                window.begin(range.clone())?;
                mark(&outgoing.mapping, &mut window)?;
                let joins = turns.is_some() && is_close_knit(&window, chunks);
                let is_partial = outgoing.converter.written.is_some();
                let turn = if joins { Turn::Exclusive } else { Turn::Shared };
                in_turn(turns, (chunks, range.clone()), turn, |chunks, has_turn| {
                    let company = if joins && has_turn { chunks.load_between(&mut window)? } else { company };
                    if is_partial {
                        chunks.read(range.start, window.bytes_mut())?;
                    }
                    outgoing.insert(range, window.bytes_mut())?;
                    disk.fenced(|| chunks.store(&mut window, company))
                })?;
            }
        }
    }
    chunks.room = window.into_buffer();
    Ok(())
}

/// Gives `each` the elements that the file has where `supply` has some. Windows are multiples of `unit` elements.
pub fn visit(
    supply: &mut dyn Supply,
    chunks: &mut Chunks<'_>,
    unit: u64,
    each: &mut dyn FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut window = Window::new(chunks.geometry.element);
    let mut from = 0;
    while let Some(start) = supply.next(from).map(|position| position / unit * unit) {
        from = (start + unit).min((start / chunks.geometry.chunk + 1) * chunks.geometry.chunk);
        window.begin(start..from)?;
        supply.deposit(&mut window)?;
        chunks.load(&mut window)?;
        window.marked().try_for_each(|elements| each(window.elements(elements)))?;
    }
    Ok(())
}

/// Reads. `overlay` holds writes of this rank that are not in the file yet, and needs windows that are multiples of its unit.
pub fn read(
    incoming: &mut Incoming<'_, '_>,
    chunks: &mut Chunks<'_>,
    walk: &Walk,
    mut overlay: Option<(&mut dyn Supply, u64)>,
) -> Result<()> {
    let geometry = chunks.geometry;
    let mut steps = match &overlay {
        Some((_, unit)) => Steps::in_units(walk, chunks, *unit),
        // Larger chunks are decoded once into the cache, and read from there a window at a time.
        None if geometry.filtered => {
            Steps::in_units(walk, chunks, if geometry.bytes(geometry.chunk) <= walk.round { geometry.chunk } else { 1 })
        }
        None => Steps::in_blocks(walk, chunks, incoming.converter.is_identity())?,
    };
    let mut window = Window::new(geometry.element).within(std::mem::take(&mut chunks.room));
    while let Some(step) = steps.next(&incoming.mapping) {
        match step {
            Step::Straight(range) => incoming.runs(range, &mut |position, bytes| chunks.read(position, bytes))?,
            Step::Window(range) => {
                window.begin(range.clone())?;
                mark(&incoming.mapping, &mut window)?;
                chunks.load(&mut window)?;
                if let Some((overlay, _)) = &mut overlay {
                    overlay.deposit(&mut window)?;
                }
                incoming.extract(range, window.bytes())?;
            }
        }
    }
    chunks.room = window.into_buffer();
    Ok(())
}
