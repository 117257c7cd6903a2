//! Gather, conversion and scatter in one pass.
//!
//! A caller's buffer is not one slice: its gaps may be uninitialised, or in use by another thread.
//! Only the selected runs are ever touched or borrowed.

#![allow(unsafe_code)]

use std::cmp::Reverse;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::copy_nonoverlapping;

use h5keel_format::selection::{Loop, Tile};
use smallvec::SmallVec;

use crate::error::Result;

/// Short runs are gathered into blocks of this size for conversion.
const BLOCK: usize = 16 << 10;

/// Runs of this many elements are converted where they lie.
const LONG_RUN: usize = 48;

/// A loop of fewer turns is not made the innermost.
const FEW_ROWS: u64 = 8;

/// A long strip of single numbers is copied in this many parts at once, since the processor fetches ahead in each.
const STREAMS: usize = 4;

#[derive(Clone, Copy)]
pub struct Bytes<'a> {
    start: *const u8,
    len: usize,
    borrow: PhantomData<&'a [u8]>,
}

pub struct BytesMut<'a> {
    start: *mut u8,
    len: usize,
    borrow: PhantomData<&'a mut [u8]>,
}

impl Bytes<'_> {
    /// # Safety
    /// `start` is null, or every element that the memory selection names is readable while this value lives.
    pub unsafe fn selected(start: *const u8) -> Self {
        Self { start, len: if start.is_null() { 0 } else { isize::MAX as usize }, borrow: PhantomData }
    }

    pub fn is_null(&self) -> bool {
        self.start.is_null()
    }

    pub(super) fn run(&self, at: usize, len: usize) -> &[u8] {
        Strip::packed(at, len, 1).check(self.len);
        // SAFETY: within the slice, or a selected run by the contract of `selected`.
        unsafe { std::slice::from_raw_parts(self.start.add(at), len) }
    }
}

impl BytesMut<'_> {
    /// # Safety
    /// `start` is null, or every element that the memory selection names is writable, and otherwise unused, while
    /// this value lives.
    pub unsafe fn selected(start: *mut u8) -> Self {
        Self { start, len: if start.is_null() { 0 } else { isize::MAX as usize }, borrow: PhantomData }
    }

    pub fn is_null(&self) -> bool {
        self.start.is_null()
    }

    pub fn reborrow(&mut self) -> BytesMut<'_> {
        BytesMut { start: self.start, len: self.len, borrow: PhantomData }
    }

    pub(crate) fn run(&mut self, at: usize, len: usize) -> &mut [u8] {
        Strip::packed(at, len, 1).check(self.len);
        // SAFETY: within the slice, or a selected run by the contract of `selected`.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(at), len) }
    }

    fn shared(&self) -> Bytes<'_> {
        Bytes { start: self.start, len: self.len, borrow: PhantomData }
    }
}

impl<'a> From<&'a [u8]> for Bytes<'a> {
    fn from(slice: &'a [u8]) -> Self {
        Self { start: slice.as_ptr(), len: slice.len(), borrow: PhantomData }
    }
}

impl<'a> From<&'a mut [u8]> for BytesMut<'a> {
    fn from(slice: &'a mut [u8]) -> Self {
        Self { start: slice.as_mut_ptr(), len: slice.len(), borrow: PhantomData }
    }
}

/// Converts a count of packed elements.
pub type Convert<'a> = Box<dyn FnMut(usize, &[u8], &mut [u8]) -> Result<()> + 'a>;

/// Turns source elements into destination elements.
pub struct Converter<'a> {
    pub from: usize,
    pub to: usize,
    /// The bytes of a destination element that are produced, if not all: the rest must survive.
    pub written: Option<Vec<Range<usize>>>,
    convert: Option<Convert<'a>>,
    scratch: [Vec<u8>; 2],
}

/// Which side of a tile is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Passage {
    ToFile,
    ToMemory,
}

impl<'a> Converter<'a> {
    pub fn new(from: usize, to: usize, written: Option<Vec<Range<usize>>>, convert: Convert<'a>) -> Self {
        Self { from, to, written, convert: Some(convert), scratch: Default::default() }
    }

    pub fn identity(size: usize) -> Self {
        Self { from: size, to: size, written: None, convert: None, scratch: Default::default() }
    }

    /// Copies only some bytes of each element.
    pub fn masked(size: usize, written: Option<Vec<Range<usize>>>) -> Self {
        let Some(parts) = written.clone() else { return Self::identity(size) };
        let copy = move |_, from: &[u8], to: &mut [u8]| {
            for (from, to) in from.chunks_exact(size).zip(to.chunks_exact_mut(size)) {
                parts.iter().for_each(|part| to[part.clone()].copy_from_slice(&from[part.clone()]));
            }
            Ok(())
        };
        Self::new(size, size, written, Box::new(copy))
    }

    pub fn is_identity(&self) -> bool {
        self.convert.is_none()
    }

    /// Moves a tile. The file side's bytes begin at position `origin`.
    pub(super) fn shuttle(
        &mut self,
        tile: &Tile,
        origin: u64,
        flow: Passage,
        from: Bytes<'_>,
        to: &mut BytesMut<'_>,
    ) -> Result<()> {
        let single = Loop { count: 1, file: 0, memory: 0 };
        let reordered = self.is_identity().then(|| in_memory_order(&tile.loops)).flatten();
        let (inner, outer) = reordered.as_deref().unwrap_or(&tile.loops).split_last().unwrap_or((&single, &[]));
        let (run, count) = (tile.run as usize, inner.count as usize);
        for_each_start(outer, tile.file - origin, tile.memory, &mut |file, memory| {
            let (file, memory) = ((file, inner.file), (memory, inner.memory));
            let (source, target) = if flow == Passage::ToFile { (memory, file) } else { (file, memory) };
            let strip = |(at, stride): (u64, u64), size: usize| Strip {
                at: (at as usize).saturating_mul(size),
                run: run * size,
                count,
                stride: (stride as usize).saturating_mul(size),
            };
            self.move_strip(run, (from, strip(source, self.from)), to, strip(target, self.to))
        })
    }

    fn move_strip(
        &mut self,
        run: usize,
        (from, source): (Bytes<'_>, Strip),
        to: &mut BytesMut<'_>,
        target: Strip,
    ) -> Result<()> {
        let Some(convert) = &mut self.convert else {
            copy(from, source, to, target);
            return Ok(());
        };
        if run >= LONG_RUN || source.count == 1 {
            for row in 0..source.count {
                convert(run, from.run(source.start_of(row), source.run), to.run(target.start_of(row), target.run))?;
            }
            return Ok(());
        }
        let rows = (BLOCK / source.run.max(target.run)).clamp(1, source.count);
        let [gathered, converted] = &mut self.scratch;
        for first in (0..source.count).step_by(rows) {
            let count = rows.min(source.count - first);
            let (source, target) = (source.rows(first, count), target.rows(first, count));
            let input = if source.is_dense() {
                from.run(source.at, source.run * count)
            } else {
                gather(from, source, gathered)
            };
            if target.is_dense() {
                convert(run * count, input, to.run(target.at, target.run * count))?;
                continue;
            }
            if self.written.is_some() {
                gather(to.shared(), target, converted);
            }
            converted.resize(target.run * count, 0);
            convert(run * count, input, converted)?;
            copy(converted.as_slice().into(), Strip::packed(0, target.run, count), to, target);
        }
        Ok(())
    }
}

/// The loops in the order in which they go through memory, if that is another. The file's side is a window, which is in
/// the processor's cache, while the program's buffer is fetched quickly only from one end to the other.
fn in_memory_order(loops: &[Loop]) -> Option<SmallVec<[Loop; 6]>> {
    let innermost = loops.iter().min_by_key(|level| level.memory)?;
    if innermost.count < FEW_ROWS || loops.is_sorted_by_key(|level| Reverse(level.memory)) {
        return None;
    }
    let mut loops = SmallVec::<[Loop; 6]>::from_slice(loops);
    loops.sort_by_key(|level| Reverse(level.memory));
    Some(loops)
}

/// Calls `each` with the file and memory offset of every turn of the loops.
pub(super) fn for_each_start(
    loops: &[Loop],
    file: u64,
    memory: u64,
    each: &mut impl FnMut(u64, u64) -> Result<()>,
) -> Result<()> {
    match loops {
        [] => each(file, memory),
        [last] => (0..last.count).try_for_each(|turn| each(file + turn * last.file, memory + turn * last.memory)),
        [first, rest @ ..] => (0..first.count)
            .try_for_each(|turn| for_each_start(rest, file + turn * first.file, memory + turn * first.memory, each)),
    }
}

/// Equally spaced runs, in bytes.
#[derive(Clone, Copy)]
struct Strip {
    at: usize,
    run: usize,
    count: usize,
    stride: usize,
}

impl Strip {
    fn packed(at: usize, run: usize, count: usize) -> Self {
        Self { at, run, count, stride: run }
    }

    fn is_dense(&self) -> bool {
        self.run == self.stride
    }

    fn start_of(&self, row: usize) -> usize {
        self.at.saturating_add(row.saturating_mul(self.stride))
    }

    fn rows(&self, first: usize, count: usize) -> Self {
        Self { at: self.start_of(first), count, ..*self }
    }

    fn check(&self, len: usize) {
        assert!(self.start_of(self.count - 1).saturating_add(self.run) <= len, "a selection lies outside its buffer");
    }
}

fn gather<'a>(from: Bytes<'_>, source: Strip, into: &'a mut Vec<u8>) -> &'a [u8] {
    into.resize(source.run * source.count, 0);
    copy(from, source, &mut into.as_mut_slice().into(), Strip::packed(0, source.run, source.count));
    into
}

/// Asks for what lies a page further on, where the processor does not look by itself.
#[inline(always)]
fn fetch_ahead(_at: *const u8) {
    // SAFETY: a hint, which touches nothing and cannot fault.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_at.wrapping_add(4096).cast())
    };
}

fn copy(from: Bytes<'_>, source: Strip, to: &mut BytesMut<'_>, target: Strip) {
    source.check(from.len);
    target.check(to.len);
    let Strip { run, count, .. } = source;
    // SAFETY: both strips were checked against their buffers, which are borrowed apart, and have the same shape.
    unsafe {
        let (from, to) = (from.start.add(source.at), to.start.add(target.at));
        let row = |row: usize| (from.add(row * source.stride), to.add(row * target.stride));
        let rows = (0..count).map(row);
        // A constant length becomes one load and one store, where a call to memcpy would cost more than the copy.
        macro_rules! by_both_ends {
            ($half:literal) => {
                rows.for_each(|(from, to)| {
                    fetch_ahead(if source.stride < target.stride { from } else { to.cast_const() });
                    copy_nonoverlapping(from, to, $half);
                    copy_nonoverlapping(from.add(run - $half), to.add(run - $half), $half);
                })
            };
        }
        macro_rules! in_streams {
            ($len:literal) => {{
                // An odd length keeps the parts from falling in the same sets of the cache.
                let each = (count / STREAMS / 16).checked_sub(1).map_or(0, |lines| (lines | 1) * 16);
                for first in 0..each {
                    for (from, to) in (0..STREAMS).map(|stream| row(first + stream * each)) {
                        copy_nonoverlapping(from, to, $len);
                    }
                }
                (each * STREAMS..count).map(row).for_each(|(from, to)| copy_nonoverlapping(from, to, $len))
            }};
        }
        match run {
            1 => in_streams!(1),
            2 => in_streams!(2),
            4 => in_streams!(4),
            8 => in_streams!(8),
            9..=16 => by_both_ends!(8),
            17..=32 => by_both_ends!(16),
            33..=64 => by_both_ends!(32),
            65..=128 => by_both_ends!(64),
            _ => rows.for_each(|(from, to)| copy_nonoverlapping(from, to, run)),
        }
    }
}

/// The same positions in the same order, paired with packed memory, in as few loops as can be.
pub(super) fn footprint(tile: &Tile) -> Tile {
    let mut packed = Tile { file: tile.file, memory: 0, run: tile.run, loops: Default::default() };
    let mut elements = tile.run;
    for level in tile.loops.iter().rev() {
        match packed.loops.last_mut() {
            None if level.file == packed.run => packed.run *= level.count,
            Some(inner) if level.file == inner.file * inner.count => inner.count *= level.count,
            _ => packed.loops.push(Loop { memory: elements, ..*level }),
        }
        elements *= level.count;
    }
    packed.loops.reverse();
    packed
}
