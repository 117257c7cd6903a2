//! A rank's own I/O. Long runs go straight between the caller's buffer and the file; the rest pass through a window.

use std::ops::Range;

use super::{Chunks, Incoming, Outgoing, Supply, Window};
use crate::error::Result;

/// Runs of this many bytes are worth a call each.
pub const LONG_RUN: u64 = 64 << 10;

/// Straight transfers are planned this many rounds at a time.
const STRAIGHT_ROUNDS: u64 = 64;

#[derive(Clone)]
pub struct Walk {
    pub span: Range<u64>,
    /// The bytes of a window.
    pub round: u64,
    /// Runs are long both in memory and in the file.
    pub long_runs: bool,
}

/// Windows are multiples of `unit` elements, and end where `phase + position` is a multiple of `len`.
struct Cuts {
    len: u64,
    unit: u64,
    phase: u64,
}

impl Walk {
    /// The first window from `from` on that holds a selected position.
    fn window(&self, cuts: &Cuts, from: u64, next: impl Fn(u64) -> Option<u64>) -> Option<Range<u64>> {
        let position = next(from).filter(|position| *position < self.span.end)?;
        let end = position.saturating_add(cuts.len - (position % cuts.len + cuts.phase) % cuts.len);
        Some(position / cuts.unit * cuts.unit..end.min(self.span.end.next_multiple_of(cuts.unit)))
    }

    fn in_units(&self, chunks: &Chunks<'_>, unit: u64) -> Cuts {
        Cuts { len: (chunks.geometry.elements(self.round) / unit).max(1) * unit, unit, phase: 0 }
    }

    /// Windows that end on multiples of their size in the file.
    fn in_blocks(&self, chunks: &Chunks<'_>, straight: bool) -> Result<Cuts> {
        let len = chunks.geometry.elements(self.round * if straight { STRAIGHT_ROUNDS } else { 1 });
        let offset = if self.span.end - self.span.start <= len { 0 } else { chunks.offset_of(self.span.start)? };
        Ok(Cuts { len, unit: 1, phase: offset / chunks.geometry.element as u64 % len + len - self.span.start % len })
    }
}

/// Writes unfiltered data to allocated chunks. A rank is `alone` if no other can be writing to this dataset.
pub fn write(outgoing: &mut Outgoing<'_, '_>, chunks: &mut Chunks<'_>, walk: &Walk, alone: bool) -> Result<()> {
    let straight = walk.long_runs && outgoing.converter.is_identity();
    let (cuts, mut window, mut from) =
        (walk.in_blocks(chunks, straight)?, Window::new(chunks.geometry.element), walk.span.start);
    while let Some(range) = walk.window(&cuts, from, |from| outgoing.next(from)) {
        from = range.end;
        if straight {
            outgoing.runs(range, &mut |position, bytes| chunks.write(position, bytes))?;
            continue;
        }
        window.begin(range.clone())?;
        if outgoing.converter.written.is_some() {
            chunks.read(range.start, window.bytes_mut())?;
        }
        outgoing.deposit(&mut window)?;
        chunks.store(&mut window, alone)?;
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
    let straight = walk.long_runs && incoming.converter.is_identity() && !geometry.filtered && overlay.is_none();
    let cuts = match &overlay {
        Some((_, unit)) => walk.in_units(chunks, *unit),
        // Larger chunks are decoded once into the cache, and read from there a window at a time.
        None if geometry.filtered => {
            walk.in_units(chunks, if geometry.bytes(geometry.chunk) <= walk.round { geometry.chunk } else { 1 })
        }
        None => walk.in_blocks(chunks, straight)?,
    };
    let (mut window, mut from) = (Window::new(geometry.element), walk.span.start);
    while let Some(range) = walk.window(&cuts, from, |from| incoming.mapping.next(from)) {
        from = range.end;
        if straight {
            incoming.runs(range, &mut |position, bytes| chunks.read(position, bytes))?;
            continue;
        }
        window.begin(range.clone())?;
        incoming.mark(&mut window)?;
        chunks.load(&mut window)?;
        if let Some((overlay, _)) = &mut overlay {
            overlay.deposit(&mut window)?;
        }
        incoming.extract(range, window.bytes())?;
    }
    Ok(())
}
