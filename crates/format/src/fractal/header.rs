//! A fractal heap's header, and the doubling table that it describes.

use crate::codec::width_of;
use crate::error::Result;
use crate::pipeline::{Pipeline, decode_pipeline};
use crate::{Addr, Decoder, Encoder, Source, UNDEFINED, Widths, checksum};

pub(super) const WHAT: &str = "fractal heap header";
const SIGNATURE: &[u8; 4] = b"FRHP";

const HUGE_NUMBERS_WRAPPED: u8 = 1;
const CHECKSUMMED: u8 = 2;

/// How a heap's address space is cut into blocks. Every size and the width are powers of two.
#[derive(Clone, Copy, Debug)]
pub(super) struct Table {
    /// The blocks in a row.
    pub width: u64,
    /// The size of the blocks in the first two rows. Each later row doubles it.
    pub first_size: u64,
    /// A larger block is an indirect one: a table of its own.
    pub direct_size: u64,
    pub offset_bits: u32,
    /// The rows of a new root, where 0 stands for all.
    pub first_rows: u16,
}

/// One entry of an indirect block.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub index: usize,
    /// Its offset in the heap.
    pub offset: u64,
    pub size: u64,
}

impl Table {
    fn row_bits(&self) -> u32 {
        self.width.ilog2() + self.first_size.ilog2()
    }

    /// The space that `rows` rows cover.
    pub fn span(&self, rows: u32) -> u64 {
        if rows == 0 { 0 } else { 1 << (self.row_bits() + rows - 1) }
    }

    /// The rows that cover `span`, which is a power of two.
    pub fn rows(&self, span: u64) -> u32 {
        span.ilog2() + 1 - self.row_bits()
    }

    pub fn most_rows(&self) -> u32 {
        self.rows(1 << self.offset_bits)
    }

    pub fn block_size(&self, row: u32) -> u64 {
        self.first_size << row.saturating_sub(1)
    }

    /// The entry that covers `offset`, in the indirect block that begins at `base`.
    pub fn cell(&self, base: u64, offset: u64) -> Cell {
        let row = ((offset - base) >> self.row_bits()).checked_ilog2().map_or(0, |bits| bits + 1);
        let start = base + self.span(row);
        let size = self.block_size(row);
        let column = (offset - start) / size;
        Cell { index: (u64::from(row) * self.width + column) as usize, offset: start + column * size, size }
    }

    /// The direct block that covers `offset`.
    pub fn direct_cell(&self, offset: u64) -> Cell {
        let mut cell = self.cell(0, offset);
        while cell.size > self.direct_size {
            cell = self.cell(cell.offset, offset);
        }
        cell
    }

    pub fn offset_width(&self) -> u8 {
        self.offset_bits.div_ceil(8) as u8
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub count: u64,
    pub bytes: u64,
}

/// What the header of a heap with filters adds. We read such heaps, and write none.
#[derive(Clone, Debug)]
pub(super) struct Filtering {
    pub pipeline: Pipeline,
    /// The stored size and the mask of a root that is a direct block.
    pub root: (u64, u32),
    /// The bytes that this takes.
    pub len: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Header {
    pub widths: Widths,
    pub id_len: u16,
    flags: u8,
    /// A larger object is huge: it lies outside the heap's blocks.
    pub managed_limit: u32,
    pub last_huge_number: u64,
    pub huge_index: Addr,
    /// The bytes under the root, in blocks present or not, that no object takes.
    pub free: u64,
    /// The bytes of the direct blocks that are present.
    pub allocated: u64,
    /// The offset at which the next direct block goes. It is 0 until the root is indirect.
    pub next_block: u64,
    pub managed_count: u64,
    pub huge: Tally,
    pub tiny: Tally,
    pub table: Table,
    pub root: Addr,
    /// 0 if the root is a direct block.
    pub root_rows: u32,
    pub filtering: Option<Filtering>,
}

impl Header {
    /// An empty heap, with the limits that stock HDF5 gives those of links and attributes.
    pub fn new(widths: Widths, id_len: u16, first_size: u64, offset_bits: u32) -> Self {
        // Stock's own size of direct blocks is too large for a length of two bytes.
        let direct_size = if widths.length > 2 { 64 << 10 } else { 32 << 10 };
        Self {
            widths,
            id_len,
            flags: CHECKSUMMED,
            managed_limit: 4096,
            last_huge_number: 0,
            huge_index: UNDEFINED,
            free: 0,
            allocated: 0,
            next_block: 0,
            managed_count: 0,
            huge: Tally::default(),
            tiny: Tally::default(),
            table: Table { width: 4, first_size, direct_size, offset_bits, first_rows: 1 },
            root: UNDEFINED,
            root_rows: 0,
            filtering: None,
        }
    }

    pub fn size(widths: Widths) -> u64 {
        22 + 12 * u64::from(widths.length) + 3 * u64::from(widths.offset) + checksum::LEN
    }

    pub fn stored_len(&self) -> u64 {
        Self::size(self.widths) + self.filtering.as_ref().map_or(0, |filtering| filtering.len)
    }

    pub fn read(source: &dyn Source, addr: Addr) -> Result<Self> {
        let widths = source.widths();
        let mut bytes = source.block(WHAT, addr, Self::size(widths))?;
        let mut d = Decoder::new(WHAT, &bytes, widths).at(addr);
        d.signature(SIGNATURE)?;
        d.version(0..=0)?;
        let id_len = d.u16()?;
        let pipeline_len = d.u16()?;
        let position = d.position();
        let filtering_len = (pipeline_len > 0).then(|| u64::from(widths.length) + 4 + u64::from(pipeline_len));
        if let Some(len) = filtering_len {
            bytes = source.block(WHAT, addr, Self::size(widths) + len)?;
        }
        let mut d = Decoder::new(WHAT, &bytes, widths).at(addr);
        d.skip(position)?;
        d.verify_checksum()?;
        let flags = d.flags(HUGE_NUMBERS_WRAPPED | CHECKSUMMED)?;
        let managed_limit = d.u32()?;
        let (last_huge_number, huge_index, free) = (d.length()?, d.addr()?, d.length()?);
        let (_free_space_manager, _span) = (d.addr()?, d.length()?);
        let (allocated, next_block, managed_count) = (d.length()?, d.length()?, d.length()?);
        let huge = Tally { bytes: d.length()?, count: d.length()? };
        let tiny = Tally { bytes: d.length()?, count: d.length()? };
        let width = d.u16()?.into();
        let first_size = d.length()?;
        let direct_size = d.length()?;
        let table = Table { width, first_size, direct_size, offset_bits: d.u16()?.into(), first_rows: d.u16()? };
        let root = d.addr()?;
        let root_rows = d.u16()?.into();
        let filtering = match filtering_len {
            Some(len) => Some(Filtering {
                root: (d.length()?, d.u32()?),
                pipeline: decode_pipeline(d.rest()).map_err(|error| error.at(addr))?,
                len,
            }),
            None => None,
        };
        let header = Self {
            widths,
            id_len,
            flags,
            managed_limit,
            last_huge_number,
            huge_index,
            free,
            allocated,
            next_block,
            managed_count,
            huge,
            tiny,
            table,
            root,
            root_rows,
            filtering,
        };
        header.fault().map_or(Ok(header.clone()), |(field, value)| Err(d.invalid(field, value)))
    }

    /// The first field that would upset the table's arithmetic.
    fn fault(&self) -> Option<(&'static str, u64)> {
        let Table { width, first_size, direct_size, offset_bits, .. } = self.table;
        Some(if !width.is_power_of_two() {
            ("table width", width)
        } else if !first_size.is_power_of_two() || first_size <= self.direct_overhead() {
            ("starting block size", first_size)
        } else if !(self.table.row_bits()..63).contains(&offset_bits) {
            ("maximum heap size", offset_bits.into())
        } else if !direct_size.is_power_of_two()
            || !(first_size.max(self.table.span(1) / 2)..1 << 32).contains(&direct_size)
        {
            ("maximum direct block size", direct_size)
        } else if self.root_rows > self.table.most_rows() {
            ("number of root rows", self.root_rows.into())
        } else if self.next_block > self.table.span(self.root_rows) && self.root_rows > 0 {
            ("next block's offset", self.next_block)
        } else if self.id_len < 2 {
            ("identifier length", self.id_len.into())
        } else {
            return None;
        })
    }

    /// The header, with no free-space manager.
    pub fn encode(&self) -> Result<Vec<u8>> {
        let table = &self.table;
        let largest = self.span().max(table.direct_size).max(self.huge.bytes);
        self.widths.check_length("a fractal heap's size, with the file's size of lengths,", largest)?;
        Ok(Encoder::collect(self.widths, |e| {
            e.checksummed(SIGNATURE, 0, |e| {
                e.u16(self.id_len).u16(0).u8(self.flags).u32(self.managed_limit);
                e.length(self.last_huge_number).addr(self.huge_index).length(self.free).addr(UNDEFINED);
                e.length(self.span()).length(self.allocated).length(self.next_block).length(self.managed_count);
                e.length(self.huge.bytes).length(self.huge.count).length(self.tiny.bytes).length(self.tiny.count);
                e.u16(table.width as u16).length(table.first_size).length(table.direct_size);
                e.u16(table.offset_bits as u16).u16(table.first_rows).addr(self.root).u16(self.root_rows as u16);
            });
        }))
    }

    /// The space under the root.
    pub fn span(&self) -> u64 {
        match (self.root, self.root_rows) {
            (UNDEFINED, _) => 0,
            (_, 0) => self.table.first_size,
            (_, rows) => self.table.span(rows),
        }
    }

    /// The bytes that objects could take under the root, were every block present.
    pub fn capacity(&self) -> u64 {
        if self.root_rows == 0 {
            return self.span().saturating_sub(self.direct_overhead());
        }
        let mut by_rows = vec![0];
        for row in 0..self.root_rows {
            let block = match self.table.block_size(row) {
                size if size <= self.table.direct_size => size - self.direct_overhead(),
                size => by_rows[self.table.rows(size) as usize],
            };
            by_rows.push(by_rows[row as usize] + self.table.width * block);
        }
        by_rows[self.root_rows as usize]
    }

    pub fn is_checksummed(&self) -> bool {
        self.flags & CHECKSUMMED != 0
    }

    pub fn huge_numbers_wrapped(&self) -> bool {
        self.flags & HUGE_NUMBERS_WRAPPED != 0
    }

    /// The signature, version, heap address and offset that begin every block.
    pub fn block_prefix(&self) -> u64 {
        5 + u64::from(self.widths.offset) + u64::from(self.table.offset_width())
    }

    pub fn direct_overhead(&self) -> u64 {
        self.block_prefix() + if self.is_checksummed() { checksum::LEN } else { 0 }
    }

    pub fn indirect_size(&self, rows: u32) -> u64 {
        self.entry_position(u64::from(rows) * self.table.width) + checksum::LEN
    }

    /// Where an entry lies in an indirect block. Those of filtered direct blocks also hold a size and a mask.
    pub fn entry_position(&self, index: u64) -> u64 {
        let direct = u64::from(self.table.direct_size.ilog2() - self.table.first_size.ilog2() + 2) * self.table.width;
        let extra = if self.filtering.is_some() { u64::from(self.widths.length) + 4 } else { 0 };
        self.block_prefix() + index * u64::from(self.widths.offset) + index.min(direct) * extra
    }

    /// The bytes that say where a huge object is: its address and length, and if filtered its mask and real length.
    pub fn huge_place_len(&self) -> u16 {
        let (offset, length) = (u16::from(self.widths.offset), u16::from(self.widths.length));
        offset + length + if self.filtering.is_some() { 4 + length } else { 0 }
    }

    /// The width of the length in a managed object's identifier.
    pub fn length_width(&self) -> u8 {
        (self.table.direct_size.ilog2().div_ceil(8) as u8).min(width_of(self.managed_limit.into()))
    }

    /// The width of the number in a huge object's identifier, unless that has room for its place.
    pub fn huge_number_width(&self) -> Option<u8> {
        let room = self.id_len - 1;
        (room < self.huge_place_len()).then_some(room.min(8) as u8)
    }
}
