//! The caller's side of a transfer: a buffer, its pairing with the file selection, and a conversion.

use std::ops::Range;

use h5keel_format::selection::{Mapping, Tile};

use super::parcel::{PARCEL, Ship};
use super::strided::{Passage, footprint, for_each_start};
use super::{Bytes, BytesMut, Converter, Flow, Window, parcel};
use crate::error::Result;

/// The program's memory in one transfer.
pub enum Buffer<'a> {
    /// The elements to write.
    Source(Bytes<'a>),
    /// The room for the elements that are read.
    Destination(BytesMut<'a>),
}

impl Buffer<'_> {
    pub(crate) fn flow(&self) -> Flow {
        match self {
            Self::Source(_) => Flow::Write,
            Self::Destination(_) => Flow::Read,
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        match self {
            Self::Source(bytes) => bytes.is_null(),
            Self::Destination(bytes) => bytes.is_null(),
        }
    }

    pub(crate) fn reborrow(&mut self) -> Buffer<'_> {
        match self {
            Self::Source(bytes) => Buffer::Source(*bytes),
            Self::Destination(bytes) => Buffer::Destination(bytes.reborrow()),
        }
    }
}

/// Elements that this rank has to write.
pub trait Supply {
    /// The first position from `position` on for which there is an element.
    fn next(&self, position: u64) -> Option<u64>;

    /// Fills `parcel` and calls `ship` on it, as often as `range` takes.
    fn pack(&mut self, range: Range<u64>, parcel: &mut Vec<u8>, ship: Ship<'_>) -> Result<()>;

    fn deposit(&mut self, window: &mut Window) -> Result<()> {
        self.pack(window.range.clone(), &mut Vec::new(), &mut |parcel| parcel::deposit(parcel, window))
    }

    /// True if later parcels overwrite earlier ones, and so must not overtake them.
    fn is_ordered(&self) -> bool {
        false
    }
}

pub struct Outgoing<'a, 'c> {
    pub mapping: Mapping,
    pub memory: Bytes<'a>,
    pub converter: &'a mut Converter<'c>,
}

pub struct Incoming<'a, 'c> {
    pub mapping: Mapping,
    pub memory: BytesMut<'a>,
    pub converter: &'a mut Converter<'c>,
}

/// Runs `each` on the tiles of `range`, until it fails.
fn try_tiles(mapping: &Mapping, range: Range<u64>, mut each: impl FnMut(&Tile) -> Result<()>) -> Result<()> {
    let mut outcome = Ok(());
    mapping.tiles(range, &mut |tile| {
        if outcome.is_ok() {
            outcome = each(tile);
        }
    });
    outcome
}

/// Marks what a `mapping` selects of the window.
pub(super) fn mark(mapping: &Mapping, window: &mut Window) -> Result<()> {
    try_tiles(mapping, window.range.clone(), |tile| window.mark(tile))
}

/// Runs `each` on the position, the place in memory and the length of every run of `range`.
fn try_runs(mapping: &Mapping, range: Range<u64>, mut each: impl FnMut(u64, usize, usize) -> Result<()>) -> Result<()> {
    try_tiles(mapping, range, |tile| {
        for_each_start(&tile.loops, tile.file, tile.memory, &mut |position, at| {
            each(position, at as usize, tile.run as usize)
        })
    })
}

/// The selected positions of `range`, in stretches that come in any order and may meet.
pub fn runs_of(mapping: &Mapping, range: Range<u64>) -> Result<Vec<Range<u64>>> {
    let mut runs = Vec::new();
    try_tiles(mapping, range, |tile| {
        let tile = footprint(tile);
        for_each_start(&tile.loops, tile.file, 0, &mut |position, _| {
            runs.push(position..position + tile.run);
            Ok(())
        })
    })?;
    Ok(runs)
}

/// The first stretch of `range`, no longer than a parcel, that begins with a selected element.
fn parcel_range(mapping: &Mapping, range: Range<u64>, element: usize) -> Option<Range<u64>> {
    let start = mapping.next(range.start).filter(|start| *start < range.end)?;
    Some(start..range.end.min(start.saturating_add((PARCEL / element as u64).max(1))))
}

impl Outgoing<'_, '_> {
    /// Puts what this rank has of `range` in `bytes`, which are those of that range.
    pub fn insert(&mut self, range: Range<u64>, bytes: &mut [u8]) -> Result<()> {
        try_tiles(&self.mapping, range.clone(), |tile| {
            self.converter.shuttle(tile, range.start, Passage::ToFile, self.memory, &mut (&mut *bytes).into())
        })
    }

    /// Gives each run of `range`, with its position, as it lies in the caller's buffer.
    pub(super) fn runs<'s>(
        &'s self,
        range: Range<u64>,
        each: &mut dyn FnMut(u64, &'s [u8]) -> Result<()>,
    ) -> Result<()> {
        let size = self.converter.from;
        try_runs(&self.mapping, range, |position, at, len| each(position, self.memory.run(at * size, len * size)))
    }
}

impl Supply for Outgoing<'_, '_> {
    fn next(&self, position: u64) -> Option<u64> {
        self.mapping.next(position)
    }

    fn pack(&mut self, mut range: Range<u64>, parcel: &mut Vec<u8>, ship: Ship<'_>) -> Result<()> {
        while let Some(part) = parcel_range(&self.mapping, range.clone(), self.converter.to) {
            range.start = part.end;
            parcel::begin(parcel, part.start, self.converter.written.as_deref());
            try_tiles(&self.mapping, part, |tile| {
                parcel::describe(parcel, tile);
                let room = parcel::grow(parcel, tile.elements() as usize * self.converter.to);
                self.converter.shuttle(&parcel::packed(tile), 0, Passage::ToFile, self.memory, &mut room.into())
            })?;
            ship(parcel)?;
        }
        Ok(())
    }

    fn deposit(&mut self, window: &mut Window) -> Result<()> {
        let range = window.range.clone();
        try_tiles(&self.mapping, range.clone(), |tile| {
            self.converter.shuttle(tile, range.start, Passage::ToFile, self.memory, &mut window.bytes_mut().into())?;
            window.mark(tile)
        })
    }
}

impl Incoming<'_, '_> {
    pub(super) fn runs(&mut self, range: Range<u64>, each: &mut dyn FnMut(u64, &mut [u8]) -> Result<()>) -> Result<()> {
        let size = self.converter.to;
        try_runs(&self.mapping, range, |position, at, len| each(position, self.memory.run(at * size, len * size)))
    }

    /// Takes what this rank wants from `bytes`, which are those of `range`.
    pub fn extract(&mut self, range: Range<u64>, bytes: &[u8]) -> Result<()> {
        try_tiles(&self.mapping, range.clone(), |tile| {
            self.converter.shuttle(tile, range.start, Passage::ToMemory, bytes.into(), &mut self.memory)
        })
    }

    /// Asks for the first part of `range`. Returns that part, and the bytes that its reply will have.
    pub(super) fn request(&self, range: Range<u64>, request: &mut Vec<u8>) -> Option<(Range<u64>, u64)> {
        let part = parcel_range(&self.mapping, range, self.converter.from)?;
        let mut elements = 0;
        parcel::begin(request, part.start, None);
        self.mapping.tiles(part.clone(), &mut |tile| {
            parcel::describe(request, tile);
            elements += tile.elements();
        });
        Some((part, elements * self.converter.from as u64))
    }

    /// Takes the reply to a request that was made within a range ending at `end`.
    pub(super) fn unpack(&mut self, reply: &[u8], end: u64) -> Result<()> {
        let (origin, mut rest) = parcel::open_plain(reply);
        let part = parcel_range(&self.mapping, origin..end, self.converter.from).expect("a part that we asked for");
        try_tiles(&self.mapping, part, |tile| {
            let data;
            (data, rest) = rest.split_at(tile.elements() as usize * self.converter.from);
            self.converter.shuttle(&parcel::packed(tile), 0, Passage::ToMemory, data.into(), &mut self.memory)
        })
    }
}
