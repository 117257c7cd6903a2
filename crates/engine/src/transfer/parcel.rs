//! What ranks send each other, and what the journal keeps: compact descriptions of positions, each followed by its
//! elements in the file's type. A request to read is the same without the elements.
//!
//! A parcel is its origin and its time in 8 bytes each, the byte ranges of an element that count (none for all), and then the pieces.
//! Pieces count from the origin, so a parcel can be moved to another grid.
//!
//! A parcel can instead hold a chunk as it is to be stored: after the time come [`STORED`], the filter mask and the bytes.
//!
//! Where the receiver knows which elements to expect, a *plain* parcel is sent: only the origin, and then the bytes.

use std::ops::Range;

use h5keel_format::selection::{Loop, Tile};
use smallvec::SmallVec;

use super::strided::{Converter, Passage, footprint, for_each_start};
use super::window::{EncodedChunk, Held, Window};
use crate::error::{Result, resize};

/// A parcel or a request covers no more of the file than this, whatever the size of a chunk.
pub(super) const PARCEL: u64 = 4 << 20;

/// Sending adds this many bytes to a parcel. Room is kept for them, so that a large one is not reallocated at twice its size.
const SENDING: usize = 1;

/// Takes a full parcel, and may leave another vector in its place.
pub type Ship<'a> = &'a mut dyn FnMut(&mut Vec<u8>) -> Result<()>;

/// Offset, run, and the count and stride of each loop.
type Piece = (u64, u64, SmallVec<[(u64, u64); 4]>);

/// No list of byte ranges begins with this.
const STORED: u8 = 2;
const STORED_HEAD: usize = 21;

pub fn of_stored_chunk(origin: u64, time: u64, mask: u32, bytes: &[u8]) -> Vec<u8> {
    [&origin.to_le_bytes()[..], &time.to_le_bytes(), &[STORED], &mask.to_le_bytes(), bytes].concat()
}

/// The filter mask and the bytes, if that is what the parcel holds.
pub fn stored_chunk(parcel: &[u8]) -> Option<(u32, &[u8])> {
    let (mask, bytes) = parcel[16..].strip_prefix(&[STORED])?.split_first_chunk()?;
    Some((u32::from_le_bytes(*mask), bytes))
}

/// A parcel of `count` elements in a row, of `len` bytes in all, which `fill` provides.
pub fn of_elements(
    (origin, time): (u64, u64),
    count: u64,
    len: u64,
    fill: impl FnOnce(&mut [u8]) -> Result<()>,
) -> Result<Vec<u8>> {
    let mut parcel = Vec::new();
    begin(&mut parcel, origin, None);
    set_time(&mut parcel, time);
    describe(&mut parcel, &Tile { file: origin, memory: 0, run: count, loops: SmallVec::new() });
    let start = parcel.len();
    resize(&mut parcel, start as u64 + len)?;
    fill(&mut parcel[start..]).map(|()| parcel)
}

/// Ships a parcel, and a large stored chunk as several, which must arrive in order.
pub fn ship_in_parts(parcel: &mut Vec<u8>, ship: Ship<'_>) -> Result<()> {
    if stored_chunk(parcel).is_none_or(|(_, bytes)| bytes.len() as u64 <= PARCEL) {
        return ship(parcel);
    }
    let (head, bytes) = parcel.split_at(STORED_HEAD);
    bytes.chunks(PARCEL as usize).try_for_each(|part| ship(&mut [head, part].concat()))
}

pub fn origin(parcel: &[u8]) -> u64 {
    u64::from_le_bytes(*parcel.first_chunk().expect("a parcel begins with its origin"))
}

pub fn set_origin(parcel: &mut [u8], origin: u64) {
    parcel[..8].copy_from_slice(&origin.to_le_bytes());
}

/// Where the ranks' parcels overlap in a window that goes by time, the later wins.
pub fn set_time(parcel: &mut [u8], time: u64) {
    parcel[8..16].copy_from_slice(&time.to_le_bytes());
}

/// Makes an empty `parcel` a plain one.
pub(super) fn fill_plain(parcel: &mut Vec<u8>, origin: u64, bytes: &[u8]) {
    parcel.reserve(size_of::<u64>() + bytes.len() + SENDING);
    parcel.extend(origin.to_le_bytes());
    parcel.extend_from_slice(bytes);
}

/// The origin and the bytes of a plain parcel.
pub(super) fn open_plain(parcel: &[u8]) -> (u64, &[u8]) {
    (origin(parcel), &parcel[size_of::<u64>()..])
}

pub(super) fn begin(parcel: &mut Vec<u8>, origin: u64, written: Option<&[Range<usize>]>) {
    parcel.clear();
    parcel.extend([origin, 0].map(u64::to_le_bytes).as_flattened());
    append(parcel, &written);
}

pub(super) fn describe(parcel: &mut Vec<u8>, tile: &Tile) {
    let tile = footprint(tile);
    let piece: Piece =
        (tile.file - origin(parcel), tile.run, tile.loops.iter().map(|level| (level.count, level.file)).collect());
    append(parcel, &piece);
}

/// The same memory in the same order, paired with packed positions from 0.
pub(super) fn packed(tile: &Tile) -> Tile {
    let mut packed = Tile { file: 0, ..tile.clone() };
    let mut elements = tile.run;
    for level in packed.loops.iter_mut().rev() {
        level.file = elements;
        elements *= level.count;
    }
    match packed.loops.pop() {
        Some(inner) if inner.memory == packed.run => packed.run *= inner.count,
        inner => packed.loops.extend(inner),
    }
    packed
}

/// Puts a parcel's elements in the window that holds their positions.
pub fn deposit(parcel: &[u8], window: &mut Window) -> Result<()> {
    if let Some((mask, bytes)) = stored_chunk(parcel) {
        let time = time(parcel);
        let known = window.stored.entry(origin(parcel)).or_default();
        if time > known.time {
            *known = EncodedChunk { time, mask, bytes: Vec::new() };
        }
        if time == known.time {
            known.bytes.extend_from_slice(bytes);
        }
        return Ok(());
    }
    if window.timed().1.is_some() && Pieces::open(parcel).0.is_some() {
        window.held.push(Held { origin: origin(parcel), time: time(parcel), parcel: parcel.to_vec() });
        return Ok(());
    }
    apply(parcel, window)
}

/// Once all parcels have come: a write of some members keeps what earlier writes gave the others.
pub(super) fn deposit_held(window: &mut Window) -> Result<()> {
    let mut held = std::mem::take(&mut window.held);
    held.sort_by_key(|held| held.time);
    held.iter().try_for_each(|held| apply(&held.parcel, window))
}

pub fn time(parcel: &[u8]) -> u64 {
    origin(&parcel[8..])
}

fn apply(parcel: &[u8], window: &mut Window) -> Result<()> {
    let element = window.element;
    let start = window.range.start;
    let (written, mut pieces) = Pieces::open(parcel);
    let time = time(parcel);
    let mut converter = Converter::masked(element, written);
    while let Some(tile) = pieces.next() {
        let data;
        (data, pieces.rest) = pieces.rest.split_at(tile.elements() as usize * element);
        let mut put = |tile: &Tile, bytes: &mut [u8]| {
            converter.shuttle(tile, start, Passage::ToFile, data.into(), &mut bytes.into())
        };
        let is_contested = window.timed().1.is_some() && window.meets(&tile)?;
        match window.timed() {
            (bytes, Some(times)) if !is_contested => {
                put(&tile, bytes)?;
                for_each_start(&tile.loops, tile.file - start, 0, &mut |at, _| {
                    times[at as usize..][..tile.run as usize].fill(time);
                    Ok(())
                })?
            }
            (bytes, Some(times)) => {
                for_each_start(&tile.loops, tile.file, tile.memory, &mut |mut file, mut memory| {
                    for alike in times[(file - start) as usize..][..tile.run as usize].chunk_by_mut(|a, b| a == b) {
                        let run = alike.len() as u64;
                        if alike[0] <= time {
                            alike.fill(time);
                            put(&Tile { file, memory, run, loops: SmallVec::new() }, bytes)?;
                        }
                        (file, memory) = (file + run, memory + run);
                    }
                    Ok(())
                })?
            }
            (bytes, _) => put(&tile, bytes)?,
        }
        window.mark(&tile)?;
    }
    Ok(())
}

/// Changes a parcel's elements where they lie. `change` takes their count and their bytes.
pub fn edit(parcel: &mut [u8], element: usize, mut change: impl FnMut(usize, &mut [u8]) -> Result<()>) -> Result<()> {
    let mut at = parcel.len() - Pieces::open(parcel).1.rest.len();
    loop {
        let mut pieces = Pieces { origin: 0, rest: &parcel[at..] };
        let Some(count) = pieces.next().map(|tile| tile.elements() as usize) else { return Ok(()) };
        let start = parcel.len() - pieces.rest.len();
        at = start + count * element;
        change(count, &mut parcel[start..at])?;
    }
}

/// Marks what a request asks for.
pub(super) fn mark(request: &[u8], window: &mut Window) -> Result<()> {
    Pieces::open(request).1.try_for_each(|tile| window.mark(&tile))
}

/// Makes `reply` a plain parcel of the elements that the request asks for, packed in its order.
pub(super) fn answer(request: &[u8], window: &Window, reply: &mut Vec<u8>) -> Result<()> {
    fill_plain(reply, origin(request), &[]);
    let mut converter = Converter::identity(window.element);
    Pieces::open(request).1.try_for_each(|tile| {
        let room = grow(reply, tile.elements() as usize * window.element);
        converter.shuttle(&tile, window.range.start, Passage::ToMemory, window.bytes().into(), &mut room.into())
    })
}

pub(super) fn grow(parcel: &mut Vec<u8>, by: usize) -> &mut [u8] {
    let len = parcel.len();
    parcel.reserve(by + SENDING);
    parcel.resize(len + by, 0);
    &mut parcel[len..]
}

fn append(parcel: &mut Vec<u8>, value: &impl serde::Serialize) {
    postcard::to_io(value, parcel).expect("writing to memory cannot fail");
}

struct Pieces<'a> {
    origin: u64,
    rest: &'a [u8],
}

impl<'a> Pieces<'a> {
    fn open(parcel: &'a [u8]) -> (Option<Vec<Range<usize>>>, Self) {
        let (written, rest) = postcard::take_from_bytes(&parcel[16..]).expect("a parcel of ours");
        (written, Self { origin: origin(parcel), rest })
    }
}

impl Iterator for Pieces<'_> {
    type Item = Tile;

    fn next(&mut self) -> Option<Tile> {
        if self.rest.is_empty() {
            return None;
        }
        let ((offset, run, loops), rest): (Piece, _) = postcard::take_from_bytes(self.rest).expect("a parcel of ours");
        self.rest = rest;
        let loops = loops.into_iter().map(|(count, file)| Loop { count, file, memory: 0 }).collect();
        Some(footprint(&Tile { file: self.origin + offset, memory: 0, run, loops }))
    }
}
