//! Chunk indexes: where each allocated chunk of a dataset lies.

mod array;
mod audit;
pub mod btree1;
mod btree2;
mod extensible;
mod fixed;

use std::ops::ControlFlow;

use super::message::{ChunkIndex as Kind, Chunked};
use super::{Addr, Coords, Decoder, FormatError, Region, Source, UNDEFINED, Widths};

type Result<T> = std::result::Result<T, FormatError>;

/// One stored chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub addr: Addr,
    /// Its bytes in the file, after filters.
    pub size: u64,
    /// Bit `i` is set if filter `i` was skipped.
    pub mask: u32,
}

/// What a dataset's header says about its index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChunkIndex {
    pub kind: Kind,
    /// [`UNDEFINED`] if no chunk is allocated.
    pub addr: Addr,
    /// A chunk's extent, in elements.
    pub chunk: Coords,
    pub element_size: u64,
    /// The dataset's greatest extent, with [`UNLIMITED`](super::UNLIMITED) where it has none.
    pub max_dims: Coords,
    pub filtered: bool,
    /// A version 1 B-tree node has room for twice this many children.
    pub btree_k: u16,
}

/// Receives a chunk's number in the region, and its entry.
pub type Each<'a> = dyn FnMut(u64, Entry) -> ControlFlow<()> + 'a;

const WHAT: &str = "chunk index";

/// Yields, in ascending order, the allocated chunks of `region` whose number is at least `from`.
/// Only blocks that can hold such a chunk are read.
pub fn visit(source: &dyn Source, index: &ChunkIndex, region: &Region, from: u64, each: &mut Each<'_>) -> Result<()> {
    if index.addr == UNDEFINED || from >= region.count() {
        return Ok(());
    }
    let chunk_bytes = index.check(region)?;
    let mut wanted = Wanted { region, next: from, end: region.count(), each };
    match index.kind {
        Kind::BtreeV1 => btree1::visit(source, index, &mut wanted),
        Kind::BtreeV2 { .. } => btree2::visit(source, index, chunk_bytes, &mut wanted),
        Kind::FixedArray { .. } => fixed::visit(source, index, chunk_bytes, &mut wanted),
        Kind::ExtensibleArray { .. } => extensible::visit(source, index, chunk_bytes, &mut wanted),
        Kind::Implicit => array::visit_implicit(source, index, chunk_bytes, &mut wanted),
        Kind::Single { filtered } => {
            let (size, mask) = filtered.unwrap_or((chunk_bytes, 0));
            wanted.offer(&Coords::from_elem(0, index.chunk.len()), Entry { addr: index.addr, size, mask });
            Ok(())
        }
    }
}

impl ChunkIndex {
    pub fn new(layout: &Chunked, max_dims: &[u64], filtered: bool, btree_k: u16) -> Self {
        let Chunked { index: kind, addr, element_size, .. } = *layout;
        Self { kind, addr, chunk: layout.dims.clone(), element_size, max_dims: max_dims.into(), filtered, btree_k }
    }

    /// Rules out what would make the arithmetic on `region` overflow, and gives an unfiltered chunk's size.
    fn check(&self, region: &Region) -> Result<u64> {
        let rank = self.chunk.len();
        if rank == 0 || [&self.max_dims, &region.origin, &region.shape].iter().any(|dims| dims.len() != rank) {
            return Err(self.invalid("rank", rank as u64));
        }
        FormatError::check_limit("the number of chunks", region.count(), u64::MAX - 1)?;
        for (origin, along) in region.origin.iter().zip(&region.shape) {
            FormatError::check_limit("a chunk's coordinate", *origin, u64::MAX - along)?;
        }
        let bytes = self.chunk.iter().fold(self.element_size, |bytes, along| bytes.saturating_mul(*along));
        if bytes == 0 || bytes == u64::MAX { Err(self.invalid("chunk size", bytes)) } else { Ok(bytes) }
    }

    fn invalid(&self, field: &'static str, value: u64) -> FormatError {
        FormatError::invalid(WHAT, self.addr, field, value)
    }
}

/// The chunks that a visit has yet to yield: those of `region` numbered from `next` to before `end`.
struct Wanted<'a, 'b> {
    region: &'a Region,
    next: u64,
    end: u64,
    each: &'a mut Each<'b>,
}

impl Wanted<'_, '_> {
    fn is_done(&self) -> bool {
        self.next >= self.end
    }

    /// Yields a chunk if it is still wanted.
    #[inline]
    fn give(&mut self, number: u64, entry: Entry) {
        if (self.next..self.end).contains(&number) {
            self.next = number + 1;
            if entry.addr != UNDEFINED && (self.each)(number, entry).is_break() {
                self.end = 0;
            }
        }
    }

    /// Takes an index's next chunk in row-major order, and tells whether it lies in the region.
    #[inline]
    fn offer(&mut self, coords: &[u64], entry: Entry) -> bool {
        let number = self.region.number(coords);
        match number {
            Some(number) => self.give(number, entry),
            None => self.next = self.next.max(self.region.count_before(coords)),
        }
        number.is_some()
    }

    /// Whether the chunk at `coords` comes before every wanted one.
    fn has_passed(&self, coords: &[u64]) -> bool {
        match self.region.number(coords) {
            Some(number) => number < self.next,
            None => self.region.count_before(coords) <= self.next,
        }
    }
}

/// How the arrays and the version 2 B-tree store an [`Entry`].
#[derive(Clone, Copy)]
struct EntryCodec {
    /// The stored bytes.
    len: usize,
    /// The width of the size field, which only filtered chunks have.
    size_width: Option<u8>,
    chunk_bytes: u64,
}

impl EntryCodec {
    /// The size field's width follows the chunk size in layout version 4, and the file's size of lengths in
    /// version 5. Either way it is what the other fields leave of `len`.
    fn new(index: &ChunkIndex, chunk_bytes: u64, widths: Widths, len: usize) -> Result<Self> {
        let size_width = match (index.filtered, len.checked_sub(widths.offset.into())) {
            (false, Some(0)) => None,
            (true, Some(rest @ 5..=36)) => Some(rest as u8 - 4),
            _ => return Err(index.invalid("entry size", len as u64)),
        };
        Ok(Self { len, size_width, chunk_bytes })
    }

    #[inline]
    fn decode(&self, d: &mut Decoder<'_>) -> Result<Entry> {
        let addr = d.addr()?;
        Ok(match self.size_width {
            Some(width) => Entry { addr, size: d.uint(width)?, mask: d.u32()? },
            None => Entry { addr, size: self.chunk_bytes, mask: 0 },
        })
    }
}
