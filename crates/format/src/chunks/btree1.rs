//! Format specification, III.A.1: the version 1 B-tree of chunks.
//!
//! A node with `n` entries has `n + 1` keys. Child `i` holds the chunks from key `i` up to, and not including,
//! key `i + 1`. Keys are stored in elements; here they are counted in chunks.

use std::borrow::Borrow;
use std::ops::Range;

use super::index::{ChunkIndex, Entry};
use super::wanted::Wanted;
use crate::error::Result;
use crate::meter::Meter;
use crate::search::skip_while;
use crate::{Addr, Coords, Decoder, Encoder, FormatError, Source, Widths};

const WHAT: &str = "version 1 B-tree node";
const SIGNATURE: &[u8; 4] = b"TREE";
const CHUNK_NODE: u8 = 1;
const COUNT: Range<usize> = 6..8;

/// What all the nodes of one tree have in common.
#[derive(Clone, Copy, Debug)]
pub struct Geometry<'a> {
    pub widths: Widths,
    /// A chunk's extent, in elements. None is zero.
    pub chunk: &'a [u64],
    pub element_size: u64,
    pub k: u16,
}

/// A node's place in its tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Head {
    /// Zero for a leaf.
    pub level: u8,
    pub left: Addr,
    pub right: Addr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

/// The key that closes a node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LastKey {
    pub coords: Coords,
    /// Every key ends with an extra coordinate, which is zero for a chunk. Setting it to the element size
    /// puts the key just after the chunk at `coords`. Otherwise the key is that chunk's own, as it must be
    /// when the right sibling begins there.
    pub after: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChunkNode {
    pub head: Head,
    /// Above the leaves, an entry's address is a child node's, and its size and mask mean nothing.
    pub entries: Vec<(Coords, Entry)>,
    pub last: LastKey,
}

/// Makes the `bytes` of an [`entry_range`](Geometry::entry_range) lead to another `entry`. Its coordinates stay.
pub fn replace_entry(bytes: &mut [u8], widths: Widths, entry: Entry) {
    let new = Encoder::collect(widths, |e| _ = e.u32(entry.size as u32).u32(entry.mask).addr(entry.addr));
    let (key, addr) = new.split_at(8);
    let start = bytes.len() - addr.len();
    bytes[..key.len()].copy_from_slice(key);
    bytes[start..].copy_from_slice(addr);
}

impl Geometry<'_> {
    /// The most entries in a node.
    #[inline]
    pub fn capacity(&self) -> usize {
        2 * usize::from(self.k)
    }

    /// The bytes of a node, however few entries it has.
    #[inline]
    pub fn node_size(&self) -> usize {
        self.key_range(self.capacity()).end
    }

    /// Where key `i` lies in a node. The last key's number is the count of entries.
    #[inline]
    pub fn key_range(&self, i: usize) -> Range<usize> {
        let addr = usize::from(self.widths.offset);
        let key = 8 + 8 * (self.chunk.len() + 1);
        let start = COUNT.end + 2 * addr + i * (key + addr);
        start..start + key
    }

    /// Where key `i` and its child's address lie in a node.
    #[inline]
    pub fn entry_range(&self, i: usize) -> Range<usize> {
        self.key_range(i).start..self.key_range(i + 1).start
    }

    /// Where the address of the left or the right sibling lies in a node.
    pub fn sibling_range(&self, side: Side) -> Range<usize> {
        let addr = usize::from(self.widths.offset);
        let start = COUNT.end + if side == Side::Left { 0 } else { addr };
        start..start + addr
    }

    /// Decodes a node, for which `addr` is reported in errors.
    pub fn decode(&self, bytes: &[u8], addr: Addr) -> Result<ChunkNode> {
        let (mut d, head, count) = self.open(bytes, addr)?;
        let mut coords = Coords::from_elem(0, self.chunk.len());
        let mut entries = Vec::with_capacity(count);
        for _ in 0..count {
            let entry = self.decode_entry(&mut d, &mut coords)?;
            entries.push((Coords::from_slice(&coords), entry));
        }
        d.skip(8)?;
        let after = self.decode_coords(&mut d, &mut coords)?;
        Ok(ChunkNode { head, entries, last: LastKey { coords, after } })
    }

    /// The head of a node, and the count of its entries.
    pub fn decode_head(&self, bytes: &[u8], addr: Addr) -> Result<(Head, usize)> {
        self.open(bytes, addr).map(|(_, head, count)| (head, count))
    }

    /// Appends a node of [`Geometry::node_size`] bytes. It takes entries until it is full and leaves the
    /// rest in the iterator. Returns how many it took.
    pub fn encode<C: IntoIterator<Item: Borrow<u64>>>(
        &self,
        out: &mut Vec<u8>,
        head: Head,
        entries: impl IntoIterator<Item = (C, Entry)>,
        last: &LastKey,
    ) -> usize {
        let start = out.len();
        out.reserve(self.node_size());
        let mut e = Encoder::new(out, self.widths);
        e.bytes(SIGNATURE).u8(CHUNK_NODE).u8(head.level).u16(0).addr(head.left).addr(head.right);
        let mut count = 0;
        for (coords, entry) in entries.into_iter().take(self.capacity()) {
            self.encode_entry(&mut e, coords, entry);
            count += 1;
        }
        self.encode_last_key(&mut e, last);
        e.pad_to(self.node_size());
        out[start..][COUNT].copy_from_slice(&(count as u16).to_le_bytes());
        count
    }

    /// The bytes of an [`entry_range`](Geometry::entry_range). The caller has checked that the size fits 32 bits.
    #[inline]
    pub fn encode_entry(&self, e: &mut Encoder<'_>, coords: impl IntoIterator<Item: Borrow<u64>>, entry: Entry) {
        debug_assert!(entry.size <= u32::MAX.into());
        self.encode_coords(e.u32(entry.size as u32).u32(entry.mask), coords, false);
        e.addr(entry.addr);
    }

    /// The bytes of the last [`key_range`](Geometry::key_range).
    pub fn encode_last_key(&self, e: &mut Encoder<'_>, last: &LastKey) {
        self.encode_coords(e.u32(0).u32(0), &last.coords, last.after);
    }

    #[inline]
    fn encode_coords(&self, e: &mut Encoder<'_>, coords: impl IntoIterator<Item: Borrow<u64>>, after: bool) {
        for (along, coord) in self.chunk.iter().zip(coords) {
            e.u64(coord.borrow().wrapping_mul(*along));
        }
        e.u64(if after { self.element_size } else { 0 });
    }

    /// A decoder at the first key, the head, and the count of entries.
    fn open<'b>(&self, bytes: &'b [u8], addr: Addr) -> Result<(Decoder<'b>, Head, usize)> {
        let mut d = Decoder::new(WHAT, bytes, self.widths).at(addr);
        d.signature(SIGNATURE)?;
        d.expect_u8("node type", CHUNK_NODE)?;
        let (level, count) = (d.u8()?, d.u16()?);
        if usize::from(count) > self.capacity() {
            return Err(d.invalid("number of entries", count));
        }
        let head = Head { level, left: d.addr()?, right: d.addr()? };
        Ok((d, head, count.into()))
    }

    #[inline]
    fn decode_entry(&self, d: &mut Decoder<'_>, coords: &mut [u64]) -> Result<Entry> {
        let size = d.u32()?.into();
        let mask = d.u32()?;
        self.decode_coords(d, coords)?;
        Ok(Entry { addr: d.addr()?, size, mask })
    }

    /// Replaces `coords`, which hold zeros or another key, and tells whether the extra coordinate is set.
    #[inline]
    fn decode_coords(&self, d: &mut Decoder<'_>, coords: &mut [u64]) -> Result<bool> {
        let offsets = d.bytes(8 * coords.len())?.as_chunks().0;
        for ((coord, along), offset) in coords.iter_mut().zip(self.chunk).zip(offsets) {
            let offset = u64::from_le_bytes(*offset);
            // Most keys differ from the one before by a step in one dimension, which needs no division.
            match offset.checked_sub(*coord * along) {
                Some(0) => {}
                Some(step) if step == *along => *coord += 1,
                _ if offset.is_multiple_of(*along) => *coord = offset / along,
                _ => return Err(d.invalid("chunk offset", offset)),
            }
        }
        Ok(d.u64()? != 0)
    }
}

pub(super) fn visit(source: &dyn Source, index: &ChunkIndex, wanted: &mut Wanted<'_, '_>) -> Result<()> {
    let geometry =
        Geometry { widths: source.widths(), chunk: &index.chunk, element_size: index.element_size, k: index.btree_k };
    let mut walk = Walk { source: Meter::new(source, WHAT), geometry, coords: Coords::from_elem(0, index.chunk.len()) };
    walk.node(index.addr, None, wanted.end, wanted)
}

struct Walk<'a> {
    source: Meter<'a>,
    geometry: Geometry<'a>,
    /// The key last read.
    coords: Coords,
}

impl Walk<'_> {
    /// Visits a subtree that holds no chunk numbered `end` or more. Levels fall by one, which bounds the depth.
    fn node(&mut self, addr: Addr, level: Option<u8>, end: u64, wanted: &mut Wanted<'_, '_>) -> Result<()> {
        let bytes = self.source.block(WHAT, addr, self.geometry.node_size() as u64)?;
        let (keys, head, count) = self.geometry.open(&bytes, addr)?;
        if level.is_some_and(|level| level != head.level) {
            return Err(FormatError::invalid(WHAT, addr, "level", head.level));
        }
        if head.level == 0 {
            return self.leaf(&keys, count, wanted);
        }
        let mut i = 0;
        while i < count && wanted.next < end.min(wanted.end) {
            let after = skip_while(i + 1..count, |i| self.start(&keys, i, wanted).map(|start| start <= wanted.next))?;
            let child_end = if after < count { self.start(&keys, after, wanted)? } else { end };
            wanted.next = wanted.next.max(self.start(&keys, after - 1, wanted)?);
            if wanted.next < child_end {
                let child = self.entry(&keys, after - 1)?.addr;
                self.node(child, Some(head.level - 1), child_end, wanted)?;
            }
            i = after;
        }
        Ok(())
    }

    fn leaf(&mut self, keys: &Decoder<'_>, count: usize, wanted: &mut Wanted<'_, '_>) -> Result<()> {
        let mut i = 0;
        while i < count && !wanted.is_done() {
            i = skip_while(i..count, |i| self.entry(keys, i).map(|_| wanted.has_passed(&self.coords)))?;
            let mut d = self.seek(keys, i)?;
            let coords = &mut self.coords[..];
            while i < count && !wanted.is_done() {
                let entry = self.geometry.decode_entry(&mut d, coords)?;
                i += 1;
                if !wanted.offer(coords, entry) {
                    break;
                }
            }
        }
        Ok(())
    }

    fn seek<'b>(&self, keys: &Decoder<'b>, i: usize) -> Result<Decoder<'b>> {
        let mut d = keys.clone();
        d.skip(i * self.geometry.entry_range(0).len()).map(|()| d)
    }

    fn entry(&mut self, keys: &Decoder<'_>, i: usize) -> Result<Entry> {
        self.geometry.decode_entry(&mut self.seek(keys, i)?, &mut self.coords)
    }

    /// The lowest number that child `i` can hold.
    fn start(&mut self, keys: &Decoder<'_>, i: usize, wanted: &Wanted<'_, '_>) -> Result<u64> {
        self.entry(keys, i).map(|_| wanted.region.count_before(&self.coords))
    }
}
