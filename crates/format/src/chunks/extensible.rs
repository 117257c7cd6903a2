//! Format specification, appendix C: the extensible array index.
//!
//! The first slots lie in the index block. The rest lie in data blocks, which come in *tiers*: each tier has twice
//! the slots of the one before. The index block points to the data blocks of the first tiers, and to a secondary
//! block for each of the others.

use std::ops::ControlFlow;

use super::array;
use super::array::{Block, Pages, Slots, Span};
use super::index::{ChunkIndex, EntryCodec};
use super::wanted::{Each, Wanted};
use crate::error::Result;
use crate::meter::Meter;
use crate::{Addr, Decoder, FormatError, Region, Source, UNDEFINED, UNLIMITED};

const HEADER: (&str, &[u8; 4]) = ("extensible array header", b"EAHD");
const INDEX_BLOCK: (&str, &[u8; 4]) = ("extensible array index block", b"EAIB");
const SECONDARY_BLOCK: (&str, &[u8; 4]) = ("extensible array secondary block", b"EASB");
const DATA_BLOCK: (&str, &[u8; 4]) = ("extensible array data block", b"EADB");

struct Header {
    /// The array has at most 2 to this power slots.
    slot_bits: u8,
    /// The slots in the index block.
    first_slots: u64,
    /// The slots in the smallest data block.
    least_slots: u64,
    /// The tiers that have no secondary block.
    direct_tiers: u32,
    tiers: u32,
    pages: Pages,
    /// No slot from this one on was ever set.
    used: u64,
    index_block: Addr,
}

impl Header {
    fn decode(d: &mut Decoder<'_>) -> Result<Self> {
        let [entry_len, slot_bits, first_slots, least_slots, least_blocks, page_bits] = d.array()?;
        if !(8..=62).contains(&slot_bits) {
            return Err(d.invalid("number of index bits", slot_bits));
        }
        if !least_slots.is_power_of_two() {
            return Err(d.invalid("least data block size", least_slots));
        }
        let tiers = 1 + u32::from(slot_bits) - least_slots.ilog2();
        if !least_blocks.is_power_of_two() || 2 * least_blocks.ilog2() > tiers {
            return Err(d.invalid("least number of data blocks", least_blocks));
        }
        if page_bits > slot_bits {
            return Err(d.invalid("number of page bits", page_bits));
        }
        let length = usize::from(d.widths().length);
        d.skip(4 * length)?;
        let used = d.length()?.min(1 << slot_bits);
        d.skip(length)?;
        Ok(Self {
            slot_bits,
            first_slots: first_slots.into(),
            least_slots: least_slots.into(),
            direct_tiers: 2 * least_blocks.ilog2(),
            tiers,
            pages: Pages { slots: 1 << page_bits, entry_len: entry_len.into() },
            used,
            index_block: d.addr()?,
        })
    }
}

fn blocks_in(tier: u32) -> u64 {
    1 << (tier / 2)
}

fn blocks_before(tier: u32) -> u64 {
    (0..tier).map(blocks_in).sum()
}

struct Array<'a> {
    source: &'a dyn Source,
    index: &'a ChunkIndex,
    header: Header,
    codec: EntryCodec,
    root: Block,
}

pub(super) fn visit(
    source: &dyn Source,
    index: &ChunkIndex,
    chunk_bytes: u64,
    wanted: &mut Wanted<'_, '_>,
) -> Result<()> {
    let widths = source.widths();
    let len = 6 + 6 * u64::from(widths.length) + u64::from(widths.offset);
    let header = array::header(source, index, HEADER, len, Header::decode)?;
    if header.index_block == UNDEFINED {
        return Ok(());
    }
    let codec = EntryCodec::new(index, chunk_bytes, widths, header.pages.entry_len as usize)?;
    let addresses = blocks_before(header.direct_tiers) + u64::from(header.tiers - header.direct_tiers);
    let body = header.first_slots * header.pages.entry_len + addresses * u64::from(widths.offset);
    let root = Block::read(source, index, INDEX_BLOCK, header.index_block, body)?;
    let array = Array { source, index, header, codec, root };

    // The array's order has the unlimited dimension slowest. That is the region's too, unless it is wide before it.
    let unlimited = index.max_dims.iter().position(|max| *max == UNLIMITED).unwrap_or(0);
    match wanted.region.shape[..unlimited].iter().position(|along| *along > 1) {
        None => array.scan(&slowest(wanted.region, unlimited), unlimited, wanted),
        Some(wide) => array.scan_sorting(wide, unlimited, wanted),
    }
}

/// `region` with dimension `d` moved to the front.
fn slowest(region: &Region, d: usize) -> Region {
    let mut moved = region.clone();
    moved.origin[..=d].rotate_right(1);
    moved.shape[..=d].rotate_right(1);
    moved
}

impl Array<'_> {
    /// Scans a region whose unlimited dimension has been moved to the front.
    fn scan(&self, moved: &Region, unlimited: usize, wanted: &mut Wanted<'_, '_>) -> Result<()> {
        let mut limits = array::limits(self.index);
        limits[..=unlimited].rotate_right(1);
        let source = Meter::new(self.source, DATA_BLOCK.0);
        let mut secondary = None;
        Slots::new(self.index, moved.clone(), &limits)?
            .scan(&source, self.codec, wanted, |slot| self.span(&source, &mut secondary, slot))
    }

    /// Sorts one slab across dimension `wide` at a time. Any slab may touch every block, so slabs grow
    /// quickly; they start thin for the caller who stops early.
    fn scan_sorting(&self, wide: usize, unlimited: usize, wanted: &mut Wanted<'_, '_>) -> Result<()> {
        let region = wanted.region;
        let layer: u64 = region.shape[wide + 1..].iter().product();
        let faster: u64 = region.shape[unlimited + 1..].iter().product();
        let mut thickness = (4096 / layer).max(1);
        let mut found = Vec::new();
        while !wanted.is_done() {
            let first = wanted.next / layer;
            let mut slab = region.clone();
            slab.origin[wide] += first;
            slab.shape[wide] = thickness.min(region.shape[wide] - first);
            let slower: u64 = slab.shape[..unlimited].iter().product();
            let each: &mut Each<'_> = &mut |number, entry| {
                let outer = number / faster;
                let inner = number % faster;
                let outer = outer % slower * slab.shape[unlimited] + outer / slower;
                found.push((first * layer + outer * faster + inner, entry));
                ControlFlow::Continue(())
            };
            let moved = slowest(&slab, unlimited);
            self.scan(&moved, unlimited, &mut Wanted { region: &moved, next: 0, end: moved.count(), each })?;
            found.sort_unstable_by_key(|(number, _)| *number);
            found.drain(..).for_each(|(number, entry)| wanted.give(number, entry));
            wanted.next = (first + slab.shape[wide]) * layer;
            thickness = thickness.saturating_mul(16);
        }
        Ok(())
    }

    /// `secondary` keeps the secondary block last read, with its tier.
    fn span(&self, source: &dyn Source, secondary: &mut Option<(u32, Block)>, slot: u64) -> Result<Span> {
        let Header { first_slots, least_slots, direct_tiers, pages, .. } = self.header;
        if slot >= self.header.used {
            return Ok(Span::absent(slot..u64::MAX));
        }
        if slot < first_slots {
            return Ok(Span { slots: 0..first_slots, stored: Some((self.root.bytes.clone(), self.root.body)) });
        }
        let tier = ((slot - first_slots) / least_slots + 1).ilog2();
        let tier_start = first_slots + least_slots * ((1 << tier) - 1);
        let block_slots = least_slots << tier.div_ceil(2);
        let block = (slot - tier_start) / block_slots;
        let start = tier_start + block * block_slots;
        let page_count = if block_slots > pages.slots { block_slots / pages.slots } else { 0 };
        let page = (slot - start) / pages.slots;
        let offset_len = u64::from(self.header.slot_bits.div_ceil(8));
        let table = first_slots * pages.entry_len;

        let (addr, page_written) = if tier < direct_tiers {
            if page_count > 0 {
                return Err(FormatError::Unsupported("an extensible array with pages below its index block"));
            }
            (self.root.addr(source, table, blocks_before(tier) + block)?, false)
        } else {
            let bitmap_len = blocks_in(tier) * page_count.div_ceil(8);
            let parent = match secondary {
                Some((held, parent)) if *held == tier => parent,
                _ => {
                    let i = blocks_before(direct_tiers) + u64::from(tier - direct_tiers);
                    let addr = self.root.addr(source, table, i)?;
                    if addr == UNDEFINED {
                        return Ok(Span::absent(tier_start..tier_start + (least_slots << tier)));
                    }
                    let body = offset_len + bitmap_len + blocks_in(tier) * u64::from(source.widths().offset);
                    &mut secondary.insert((tier, Block::read(source, self.index, SECONDARY_BLOCK, addr, body)?)).1
                }
            };
            // Each block is given whole bytes of the bitmap, and yet the bits are used with no gaps.
            let written = page_count > 0 && parent.bit(offset_len, block * page_count + page);
            (parent.addr(source, offset_len + bitmap_len, block)?, written)
        };

        let slots = start..start + block_slots;
        if addr == UNDEFINED {
            return Ok(Span::absent(slots));
        }
        if page_count == 0 {
            let data = Block::read(source, self.index, DATA_BLOCK, addr, offset_len + block_slots * pages.entry_len)?;
            return Ok(Span { slots, stored: Some((data.bytes, data.body + offset_len as usize)) });
        }
        // A paged block holds nothing itself. It is read by the search that enters it, for its checksum.
        if slot == start {
            Block::read(source, self.index, DATA_BLOCK, addr, offset_len)?;
        }
        let slots = start + page * pages.slots..start + (page + 1) * pages.slots;
        if page_written {
            pages.read(source, addr.saturating_add(Block::size(source, offset_len)), page, slots)
        } else {
            Ok(Span::absent(slots))
        }
    }
}
