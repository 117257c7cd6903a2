//! The data layout message (specification, IV.A.2.i).

use super::envelope::MAX_MESSAGE_LEN;
use crate::codec::{short_len, width_of};
use crate::global_heap::HeapId;
use crate::{Addr, Coords, Decoder, Encoder, FormatError, MAX_RANK, UNDEFINED, Widths};

/// The most bytes of a chunk, before its filters or after, in the index that we write. Releases before 2.0 read no more.
pub const LARGEST_CHUNK: u64 = u32::MAX as u64;

const COMPACT: u8 = 0;
const CONTIGUOUS: u8 = 1;
const CHUNKED: u8 = 2;
const VIRTUAL: u8 = 3;

const UNFILTERED_EDGES: u8 = 1;
const FILTERED_SINGLE: u8 = 2;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layout {
    Compact(Vec<u8>),
    /// `addr` is [`UNDEFINED`] until space is allocated. Before version 3 the message cut each
    /// dimension to 32 bits, so the extent and the datatype are a better guide than `len`.
    Contiguous {
        addr: Addr,
        len: u64,
    },
    Chunked(Chunked),
    /// The global heap object that lists the mappings.
    Virtual(HeapId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunked {
    /// A chunk's shape in elements. No entry is zero, and its size in bytes fits 64 bits.
    pub dims: Coords,
    pub element_size: u64,
    pub index: ChunkIndex,
    /// The index, or the first chunk if it is single or implicit. [`UNDEFINED`] until there is one.
    pub addr: Addr,
    /// Chunks that reach past the extent skip the filters.
    pub unfiltered_edges: bool,
    /// The message had version 5, under which an index gives a filtered chunk's size in a full length field.
    pub wide_sizes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChunkIndex {
    BtreeV1,
    /// `filtered` holds the chunk's stored size and its mask of skipped filters.
    Single {
        filtered: Option<(u64, u32)>,
    },
    Implicit,
    FixedArray {
        page_bits: u8,
    },
    ExtensibleArray {
        max_bits: u8,
        index_elements: u8,
        min_pointers: u8,
        min_elements: u8,
        page_bits: u8,
    },
    BtreeV2 {
        node_size: u32,
        split_percent: u8,
        merge_percent: u8,
    },
}

impl Layout {
    /// The most data that fits a compact layout's message.
    pub const MAX_COMPACT_LEN: usize = MAX_MESSAGE_LEN - 4;

    pub fn decode(body: &[u8], widths: Widths) -> Result<Self, FormatError> {
        let mut d = Decoder::new("data layout message", body, widths);
        let version = d.version(1..=5)?;
        if version < 3 {
            return Self::decode_old(&mut d);
        }
        Ok(match (d.u8()?, version) {
            (COMPACT, _) => {
                let len = d.u16()?;
                Self::Compact(d.bytes(len)?.to_vec())
            }
            (CONTIGUOUS, _) => Self::Contiguous { addr: d.addr()?, len: d.length()? },
            (CHUNKED, 3) => {
                let (count, addr) = (d.u8()?, d.addr()?);
                Self::Chunked(Chunked { addr, ..Chunked::decode_shape(&mut d, count, 4)? })
            }
            (CHUNKED, _) => Self::Chunked(Chunked { wide_sizes: version == 5, ..Chunked::decode_indexed(&mut d)? }),
            (VIRTUAL, 4..) => Self::Virtual(HeapId::decode(&mut d)?),
            (class, _) => return Err(d.invalid("class", class)),
        })
    }

    fn decode_old(d: &mut Decoder<'_>) -> Result<Self, FormatError> {
        let (count, class) = (d.u8()?, d.u8()?);
        d.skip(5)?;
        match class {
            COMPACT => {
                d.skip(4 * usize::from(count))?;
                let len = d.u32()?;
                Ok(Self::Compact(d.bytes(len)?.to_vec()))
            }
            CONTIGUOUS => Ok(Self::Contiguous {
                addr: d.addr()?,
                len: (0..count).try_fold(1_u64, |len, _| d.uint(4).map(|dim| len.saturating_mul(dim)))?,
            }),
            CHUNKED => Ok(Self::Chunked(Chunked { addr: d.addr()?, ..Chunked::decode_shape(d, count, 4)? })),
            _ => Err(d.invalid("class", class)),
        }
    }

    /// Version 3, unless the layout needs a later one.
    pub fn encode(&self, e: &mut Encoder<'_>) -> Result<(), FormatError> {
        match self {
            Self::Compact(data) => {
                let len = short_len("the size of a compact dataset", data.len())?;
                e.u8(3).u8(COMPACT).u16(len).bytes(data);
            }
            Self::Contiguous { addr, len } => {
                e.widths().check_length("the size of a contiguous dataset", *len)?;
                e.u8(3).u8(CONTIGUOUS).addr(*addr).length(*len);
            }
            Self::Chunked(chunked) => chunked.encode(e)?,
            Self::Virtual(mappings) => mappings.encode(e.u8(4).u8(VIRTUAL)),
        }
        Ok(())
    }
}

impl Chunked {
    pub fn new(dims: &[u64], element_size: u64, index: ChunkIndex, addr: Addr) -> Self {
        Self { dims: dims.into(), element_size, index, addr, unfiltered_edges: false, wide_sizes: false }
    }

    /// The same chunks, indexed by a version 1 B-tree.
    pub fn with_tree_at(&self, root: Addr) -> Self {
        Self::new(&self.dims, self.element_size, ChunkIndex::BtreeV1, root)
    }

    /// The size of one chunk before any filter.
    pub fn chunk_len(&self) -> u64 {
        self.sizes().fold(1, u64::saturating_mul)
    }

    /// The format counts the element size as one more dimension.
    fn sizes(&self) -> impl Iterator<Item = u64> {
        self.dims.iter().copied().chain([self.element_size])
    }

    fn decode_shape(d: &mut Decoder<'_>, count: u8, width: u8) -> Result<Self, FormatError> {
        if !(2..=MAX_RANK + 1).contains(&count.into()) {
            return Err(d.invalid("dimensionality", count));
        }
        let dims: Coords = (1..count).map(|_| d.uint(width)).collect::<Result<_, _>>()?;
        let chunked = Self::new(&dims, d.uint(width)?, ChunkIndex::BtreeV1, UNDEFINED);
        match chunked.chunk_len() {
            len @ (0 | u64::MAX) => Err(d.invalid("chunk size", len)),
            _ => Ok(chunked),
        }
    }

    fn decode_indexed(d: &mut Decoder<'_>) -> Result<Self, FormatError> {
        let flags = d.flags(UNFILTERED_EDGES | FILTERED_SINGLE)?;
        let count = d.u8()?;
        let width = d.u8()?;
        let shape = Self::decode_shape(d, count, width)?;
        let index = match d.u8()? {
            1 if flags & FILTERED_SINGLE == 0 => ChunkIndex::Single { filtered: None },
            1 => ChunkIndex::Single { filtered: Some((d.length()?, d.u32()?)) },
            2 => ChunkIndex::Implicit,
            3 => ChunkIndex::FixedArray { page_bits: d.u8()? },
            4 => {
                let [max_bits, index_elements, min_pointers, min_elements, page_bits] = d.array()?;
                ChunkIndex::ExtensibleArray { max_bits, index_elements, min_pointers, min_elements, page_bits }
            }
            5 => ChunkIndex::BtreeV2 { node_size: d.u32()?, split_percent: d.u8()?, merge_percent: d.u8()? },
            index => return Err(d.invalid("chunk index type", index)),
        };
        Ok(Self { index, addr: d.addr()?, unfiltered_edges: flags & UNFILTERED_EDGES != 0, ..shape })
    }

    fn encode(&self, e: &mut Encoder<'_>) -> Result<(), FormatError> {
        let count = self.dims.len() as u8 + 1;
        if self.index == ChunkIndex::BtreeV1 || !self.wide_sizes {
            FormatError::check_limit("the size of a chunk", self.chunk_len(), LARGEST_CHUNK)?;
        }
        if self.index == ChunkIndex::BtreeV1 {
            if self.unfiltered_edges {
                return Err(FormatError::Unsupported("a version 1 B-tree with unfiltered edge chunks"));
            }
            e.u8(3).u8(CHUNKED).u8(count).addr(self.addr);
            self.sizes().for_each(|size| _ = e.uint(size, 4));
            return Ok(());
        }
        if let ChunkIndex::Single { filtered: Some((len, _)) } = self.index {
            e.widths().check_length("the stored size of a chunk", len)?;
        }
        let filtered_single = matches!(self.index, ChunkIndex::Single { filtered: Some(_) });
        let flags = u8::from(self.unfiltered_edges) * UNFILTERED_EDGES + u8::from(filtered_single) * FILTERED_SINGLE;
        let width = self.sizes().map(width_of).fold(1, u8::max);
        e.u8(if self.wide_sizes { 5 } else { 4 }).u8(CHUNKED).u8(flags).u8(count).u8(width);
        self.sizes().for_each(|size| _ = e.uint(size, width));
        match self.index {
            ChunkIndex::BtreeV1 => unreachable!("written as version 3 above"),
            ChunkIndex::Single { filtered: None } => e.u8(1),
            ChunkIndex::Single { filtered: Some((len, mask)) } => e.u8(1).length(len).u32(mask),
            ChunkIndex::Implicit => e.u8(2),
            ChunkIndex::FixedArray { page_bits } => e.u8(3).u8(page_bits),
            ChunkIndex::ExtensibleArray { max_bits, index_elements, min_pointers, min_elements, page_bits } => {
                e.u8(4).bytes(&[max_bits, index_elements, min_pointers, min_elements, page_bits])
            }
            ChunkIndex::BtreeV2 { node_size, split_percent, merge_percent } => {
                e.u8(5).u32(node_size).u8(split_percent).u8(merge_percent)
            }
        }
        .addr(self.addr);
        Ok(())
    }
}
