//! Where a range of positions lies in the file, if that is simple enough to work out in both directions.

use std::ops::Range;

use h5keel_format::Addr;
use h5keel_io::MAX_FILE_LEN;

use super::Chunks;

/// Each course costs a round at least, and every rank lists them all.
const MOST_COURSES: usize = 64;

/// How many chunks are looked up at a time.
const LOOK_AHEAD: u64 = 1 << 14;

/// Positions in unfiltered chunks that lie end to end, or at equal distances.
#[derive(Clone, Debug)]
pub struct Course {
    pub span: Range<u64>,
    /// The position at which the first chunk begins, and its offset in the file.
    origin: u64,
    offset: u64,
    /// The elements of a chunk, and the bytes of an element.
    chunk: u64,
    element: u64,
    /// The bytes from the start of one chunk to that of the next.
    pitch: u64,
}

impl Course {
    /// The bytes of `count` blocks of `len`, which begin at `offset`. `None` if there are none, or no file can hold them.
    pub fn of_blocks(offset: u64, count: u64, len: u64, pitch: u64) -> Option<Self> {
        Self { span: 0..count.checked_mul(len)?, origin: 0, offset, chunk: len, element: 1, pitch }.checked()
    }

    /// The allocated parts of `span`. `None` if they are too many.
    pub fn of_chunks(chunks: &Chunks<'_>, span: &Range<u64>) -> Option<Vec<Self>> {
        let geometry = chunks.geometry;
        let mut rows = Vec::<Row>::new();
        let numbers = geometry.numbers(span);
        let len = geometry.bytes(geometry.chunk);
        for first in numbers.clone().step_by(LOOK_AHEAD as usize) {
            for run in chunks.directory.find(first..numbers.end.min(first.saturating_add(LOOK_AHEAD))).ok()? {
                let row = Row { first: run.first, count: run.count, addr: run.addr, pitch: len };
                match rows.last().and_then(|last| last.continued(&row)) {
                    Some(longer) => *rows.last_mut()? = longer,
                    None if rows.len() < MOST_COURSES => rows.push(row),
                    None => return None,
                }
            }
        }
        let course = |row: &Row| {
            let whole = geometry.positions(row.first..row.end());
            Self {
                span: whole.start.max(span.start)..whole.end.min(span.end),
                origin: whole.start,
                offset: row.addr.checked_add(chunks.disk.base)?,
                chunk: geometry.chunk,
                element: geometry.element as u64,
                pitch: row.pitch,
            }
            .checked()
        };
        rows.iter().map(course).collect()
    }

    /// The part whose elements begin within these offsets of the file.
    pub fn within(&self, offsets: Range<u64>) -> Self {
        Self { span: self.position_from(offsets.start)..self.position_from(offsets.end), ..self.clone() }
    }

    /// Whether the gaps between the chunks are no larger than they are.
    pub fn is_compact(&self) -> bool {
        self.pitch / 2 <= self.chunk.saturating_mul(self.element)
    }

    pub fn offset_of(&self, position: u64) -> u64 {
        let number = (position - self.origin) / self.chunk;
        let inside = (position - self.origin) % self.chunk;
        self.offset
            .saturating_add(number.saturating_mul(self.pitch))
            .saturating_add(inside.saturating_mul(self.element))
    }

    /// The first position whose element begins at or after `offset`, or the end of the span.
    pub fn position_from(&self, offset: u64) -> u64 {
        let distance = offset.saturating_sub(self.offset);
        let inside = (distance % self.pitch).div_ceil(self.element).min(self.chunk);
        self.origin.saturating_add(distance / self.pitch * self.chunk + inside).clamp(self.span.start, self.span.end)
    }

    fn checked(self) -> Option<Self> {
        (!self.span.is_empty() && self.offset_of(self.span.end - 1) < MAX_FILE_LEN).then_some(self)
    }
}

/// Chunks with consecutive numbers that lie at equal distances in the file.
struct Row {
    first: u64,
    count: u64,
    addr: Addr,
    /// The bytes from the start of one chunk to that of the next. For a single chunk it is the chunk's length.
    pitch: u64,
}

impl Row {
    fn end(&self) -> u64 {
        self.first + self.count
    }

    /// Joins `next` to this row, if it keeps to the pitch. The second chunk of a row decides what the pitch is.
    fn continued(&self, next: &Self) -> Option<Self> {
        let pitch = if self.count == 1 { next.addr.checked_sub(self.addr)? } else { self.pitch };
        let is_in_step = pitch == next.pitch || pitch > next.pitch && next.count == 1;
        let follows =
            self.end() == next.first && self.addr.saturating_add(self.count.saturating_mul(pitch)) == next.addr;
        (is_in_step && follows).then(|| Self { count: self.count + next.count, pitch, ..*self })
    }
}
