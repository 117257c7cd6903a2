//! What describes a dataset's chunk index, and the entries that it holds.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::message::{ChunkIndex as Kind, Chunked};
use crate::{Addr, Coords, Decoder, FormatError, Region, Widths};

/// One stored chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    /// [`UNDEFINED`](crate::UNDEFINED) if no chunk is allocated.
    pub addr: Addr,
    /// A chunk's extent, in elements.
    pub chunk: Coords,
    pub element_size: u64,
    /// The dataset's greatest extent, with [`UNLIMITED`](crate::UNLIMITED) where it has none.
    pub max_dims: Coords,
    pub filtered: bool,
    /// A version 1 B-tree node has room for twice this many children.
    pub btree_k: u16,
}

pub(super) const WHAT: &str = "chunk index";

impl ChunkIndex {
    pub fn new(layout: &Chunked, max_dims: &[u64], filtered: bool, btree_k: u16) -> Self {
        let Chunked { index: kind, addr, element_size, .. } = *layout;
        Self { kind, addr, chunk: layout.dims.clone(), element_size, max_dims: max_dims.into(), filtered, btree_k }
    }

    /// Rules out what would make the arithmetic on `region` overflow, and gives an unfiltered chunk's size.
    pub(super) fn check(&self, region: &Region) -> Result<u64> {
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

    pub(super) fn invalid(&self, field: &'static str, value: u64) -> FormatError {
        FormatError::invalid(WHAT, self.addr, field, value)
    }
}

/// How the arrays and the version 2 B-tree store an [`Entry`].
#[derive(Clone, Copy)]
pub(super) struct EntryCodec {
    /// The stored bytes.
    pub(super) len: usize,
    /// The width of the size field, which only filtered chunks have.
    size_width: Option<u8>,
    chunk_bytes: u64,
}

impl EntryCodec {
    /// The size field's width follows the chunk size in layout version 4, and the file's size of lengths in
    /// version 5. Either way it is what the other fields leave of `len`.
    pub(super) fn new(index: &ChunkIndex, chunk_bytes: u64, widths: Widths, len: usize) -> Result<Self> {
        let size_width = match (index.filtered, len.checked_sub(widths.offset.into())) {
            (false, Some(0)) => None,
            (true, Some(rest @ 5..=36)) => Some(rest as u8 - 4),
            _ => return Err(index.invalid("entry size", len as u64)),
        };
        Ok(Self { len, size_width, chunk_bytes })
    }

    #[inline]
    pub(super) fn decode(&self, d: &mut Decoder<'_>) -> Result<Entry> {
        let addr = d.addr()?;
        Ok(match self.size_width {
            Some(width) => Entry { addr, size: d.uint(width)?, mask: d.u32()? },
            None => Entry { addr, size: self.chunk_bytes, mask: 0 },
        })
    }
}
