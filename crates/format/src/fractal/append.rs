//! Adding to a fractal heap. Every object that it had keeps its identifier and its bytes.
//!
//! Blocks point back to the header, so that cannot move. Changed blocks are copied to fresh space, and one write
//! to the header switches to them.
//!
//! No free-space manager is kept. So that a later append can go on filling the last direct block, that block ends
//! with a *mark* which tells how far it is filled. Stock HDF5 uses only the space that a manager lists, and so
//! never writes between the last object and the mark.

use std::rc::Rc;

use super::header::{Cell, Header};
use super::heap::{DIRECT, HUGE, Heap, INDIRECT, Id, Location, MANAGED};
use crate::btree2::Editor;
use crate::checksum::lookup3;
use crate::codec::max_of_width;
use crate::error::Result;
use crate::{Addr, Decoder, Encoder, FormatError, Sink, Source, UNDEFINED, Widths};

const MARK_LEN: usize = 8;

/// The parameters in which heaps of different uses differ.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    /// At most the length of an [`Id`].
    pub id_len: u16,
    pub first_block_size: u64,
    pub offset_bits: u32,
}

/// A direct block being filled.
struct Open {
    cell: Cell,
    /// Its bytes up to the end of the last object.
    filled: Vec<u8>,
    /// The stored block that it continues, until it differs from that.
    unchanged: Option<Addr>,
}

pub struct Appender {
    /// The heap as it is stored.
    heap: Rc<Heap>,
    is_new: bool,
    header: Header,
    open: Option<Open>,
    /// Where the next direct block may go.
    next_block: u64,
    /// The offsets and addresses of the direct blocks written, in order.
    written: Vec<(u64, Addr)>,
    /// The bytes of managed objects added, less those forgotten.
    growth: i64,
    huge_index: Option<Editor>,
}

impl Appender {
    pub fn create(sink: &mut dyn Sink, widths: Widths, profile: Profile) -> Self {
        let header = Header::new(widths, profile.id_len, profile.first_block_size, profile.offset_bits);
        let heap = Heap::with_header(sink.allocate_in_page(Header::size(widths)), header);
        Self { is_new: true, ..Self::over(Rc::new(heap)) }
    }

    /// Takes on a heap that [is appendable](Heap::is_appendable).
    pub fn resume(source: &dyn Source, heap: Rc<Heap>) -> Result<Self> {
        let mut appender = Self::over(heap);
        let heap = &appender.heap;
        if let Some(last) = appender.next_block.checked_sub(1)
            && let Some((stored, cell)) = heap.direct_block_at(source, last)?
        {
            let block = heap.direct_block(source, stored, cell)?;
            let filled = marked_fill(&heap.header, &block).map(|fill| block[..fill].to_vec());
            appender.open = filled.map(|filled| Open { cell, filled, unchanged: Some(stored.addr) });
            appender.next_block = cell.offset + cell.size;
        }
        Ok(appender)
    }

    fn over(heap: Rc<Heap>) -> Self {
        let header = heap.header.clone();
        let next_block = if header.root_rows == 0 { header.span() } else { header.next_block };
        Self { heap, is_new: false, header, open: None, next_block, written: Vec::new(), growth: 0, huge_index: None }
    }

    pub fn add(&mut self, source: &dyn Source, sink: &mut dyn Sink, object: &[u8]) -> Result<Id> {
        let len = object.len() as u64;
        let header = &self.header;
        if len > u64::from(header.managed_limit).min(header.table.direct_size - header.direct_overhead()) {
            let addr = sink.allocate(len);
            sink.write(addr, object);
            return self.adopt(source, addr, len);
        }
        let mut open = match self.open.take() {
            Some(open) if open.filled.len() as u64 + len <= open.cell.size => open,
            full => {
                self.close(sink, full);
                self.next_open(len)?
            }
        };
        if let Some(addr) = open.unchanged.take() {
            sink.release(addr, open.cell.size);
        }
        let header = &mut self.header;
        let id = pack_id(MANAGED, open.cell.offset + open.filled.len() as u64, header.table.offset_width(), len);
        open.filled.extend_from_slice(object);
        self.open = Some(open);
        self.growth += len as i64;
        header.managed_count = header.managed_count.wrapping_add(1);
        Ok(id)
    }

    /// As [`Appender::add`], for a huge object that is in the file already.
    pub fn adopt(&mut self, source: &dyn Source, addr: Addr, len: u64) -> Result<Id> {
        let header = &mut self.header;
        let widths = header.widths;
        let mut record = Encoder::collect(widths, |e| _ = e.addr(addr).length(len));
        let number = header.huge_number_width().map(|width| (header.last_huge_number.saturating_add(1), width));
        let id = if let Some((number, width)) = number {
            FormatError::check_limit("a huge object's number", number, max_of_width(width.min(widths.length)) - 1)?;
            header.last_huge_number = number;
            Encoder::new(&mut record, widths).length(number);
            pack_id(HUGE, number, width, 0)
        } else {
            pack_id(HUGE, addr, widths.offset, len)
        };
        header.huge.count = header.huge.count.saturating_add(1);
        header.huge.bytes = header.huge.bytes.saturating_add(len);

        let index = match &mut self.huge_index {
            Some(index) => index,
            none => none.insert(match (self.heap.huge_index(source)?, self.heap.huge_records()) {
                (Some(tree), _) => Editor::new(&tree)?,
                (None, (kind, size)) => Editor::build(widths, kind, size, Vec::new())?,
            }),
        };
        index.insert(source, &record, &mut |mut stored: Decoder<'_>| {
            let (stored_addr, _len) = (stored.addr()?, stored.length()?);
            Ok(match number {
                Some((number, _)) => stored.length()?.cmp(&number),
                None => stored_addr.cmp(&addr),
            })
        })?;
        Ok(id)
    }

    /// Notes that an object is no longer wanted. It stays readable, for the header switches before its owner does.
    /// A huge one stays counted too, since stock HDF5 deletes their index when that count reaches zero.
    pub fn forget(&mut self, location: Location<'_>) {
        let header = &mut self.header;
        match location {
            Location::Managed { len, .. } => {
                self.growth -= len as i64;
                header.managed_count = header.managed_count.saturating_sub(1);
            }
            Location::Tiny(bytes) => {
                header.tiny.count = header.tiny.count.saturating_sub(1);
                header.tiny.bytes = header.tiny.bytes.saturating_sub(bytes.len() as u64);
            }
            Location::Huge { .. } | Location::FilteredHuge { .. } => {}
        }
    }

    /// Begins the next direct block that can hold `len` bytes. Smaller ones on the way stay absent.
    fn next_open(&mut self, len: u64) -> Result<Open> {
        let header = &mut self.header;
        let cell = loop {
            let cell = header.table.direct_cell(self.next_block);
            self.next_block = cell.offset + cell.size;
            FormatError::check_limit("a fractal heap's size", self.next_block, 1 << header.table.offset_bits)?;
            if header.direct_overhead() + len <= cell.size {
                break cell;
            }
        };
        header.allocated = header.allocated.saturating_add(cell.size);
        let mut filled = Vec::new();
        let mut e = Encoder::new(&mut filled, header.widths);
        e.bytes(DIRECT.1).u8(0).addr(self.heap.addr).uint(cell.offset, header.table.offset_width());
        e.pad_to(header.direct_overhead() as usize);
        Ok(Open { cell, filled, unchanged: None })
    }

    fn close(&mut self, sink: &mut dyn Sink, open: Option<Open>) {
        let Some(Open { cell, filled: mut block, unchanged: None }) = open else { return };
        let fill = block.len();
        let size = cell.size as usize;
        block.resize(size, 0);
        if fill + MARK_LEN < size {
            let mark = mark(&self.header, &block, fill as u32);
            block[size - MARK_LEN..].copy_from_slice(&mark);
        }
        if self.header.is_checksummed() {
            let place = self.header.block_prefix() as usize..self.header.direct_overhead() as usize;
            block[place.clone()].fill(0);
            let checksum = lookup3(&block);
            block[place].copy_from_slice(&checksum.to_le_bytes());
        }
        let addr = sink.allocate(cell.size);
        sink.write(addr, &block);
        self.written.push((cell.offset, addr));
    }

    /// Writes the blocks, switches the header to them, and returns its address.
    pub fn finish(mut self, source: &dyn Source, sink: &mut dyn Sink) -> Result<Addr> {
        let open = self.open.take();
        self.close(sink, open);
        if !self.written.is_empty() {
            self.grow_root(source, sink)?;
        }
        let mut header = self.header;
        let gained = header.capacity() - self.heap.header.capacity();
        header.free = header.free.saturating_add(gained).saturating_add_signed(-self.growth).min(header.capacity());
        if let Some(index) = self.huge_index {
            header.huge_index = index.finish(sink);
        }
        let bytes = header.encode()?;
        if self.is_new {
            sink.write(self.heap.addr, &bytes);
        } else {
            sink.patch(self.heap.addr, &bytes);
        }
        Ok(self.heap.addr)
    }

    /// Gives the header a root that leads to the blocks written, as well as to the old ones.
    fn grow_root(&mut self, source: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
        let Header { table, root, root_rows, .. } = self.header;
        let mut stored = (root != UNDEFINED).then_some((root, root_rows));
        if root_rows == 0 {
            if let [(0, addr)] = self.written[..] {
                self.header.root = addr;
                return Ok(());
            }
            if stored.take().is_some() && self.written[0].0 != 0 {
                self.written.insert(0, (0, root));
            }
        }
        let mut rows = match (stored, table.first_rows) {
            (Some(_), _) => root_rows,
            (None, 0) => table.most_rows(),
            (None, rows) => table.most_rows().min(rows.into()),
        };
        while table.span(rows) < self.next_block {
            rows = table.most_rows().min(2 * rows);
        }
        self.header.root = self.graft(source, sink, stored, 0, rows, &self.written)?;
        self.header.root_rows = rows;
        self.header.next_block = self.next_block;
        Ok(())
    }

    /// Writes the indirect block at offset `base`: the `stored` one, if any, with paths to `blocks` added.
    fn graft(
        &self,
        source: &dyn Source,
        sink: &mut dyn Sink,
        stored: Option<(Addr, u32)>,
        base: u64,
        rows: u32,
        blocks: &[(u64, Addr)],
    ) -> Result<Addr> {
        let table = &self.header.table;
        let entries = |rows: u32| rows as usize * table.width as usize;
        let mut children = vec![UNDEFINED; entries(rows)];
        if let Some((addr, rows)) = stored {
            let block = self.heap.indirect_block(source, addr, base, rows)?;
            for (i, child) in children[..entries(rows)].iter_mut().enumerate() {
                *child = self.heap.entry(&block, i)?.addr()?;
            }
            sink.release(addr, block.len() as u64);
        }
        for group in blocks.chunk_by(|a, b| table.cell(base, a.0).index == table.cell(base, b.0).index) {
            let cell = table.cell(base, group[0].0);
            let child = &mut children[cell.index];
            *child = if cell.size <= table.direct_size {
                group[0].1
            } else {
                let rows = table.rows(cell.size);
                self.graft(source, sink, (*child != UNDEFINED).then_some((*child, rows)), cell.offset, rows, group)?
            };
        }
        let bytes = Encoder::collect(self.header.widths, |e| {
            e.checksummed(INDIRECT.1, 0, |e| {
                e.addr(self.heap.addr).uint(base, table.offset_width());
                children.iter().for_each(|child| _ = e.addr(*child));
            });
        });
        let addr = sink.allocate(bytes.len() as u64);
        sink.write(addr, &bytes);
        Ok(addr)
    }
}

/// The type, `first` in `width` bytes, and `second` in the rest.
fn pack_id(kind: u8, first: u64, width: u8, second: u64) -> Id {
    (u64::from(kind) | first << 8 | second.unbounded_shl(8 + 8 * u32::from(width))).to_le_bytes()
}

/// The fill, and a hash that ties it to this block of this heap, so that an object's bytes do not pass for a mark.
fn mark(header: &Header, block: &[u8], fill: u32) -> [u8; MARK_LEN] {
    let hash = lookup3(&[&block[..header.block_prefix() as usize], &fill.to_le_bytes()].concat());
    (u64::from(hash) << 32 | u64::from(fill)).to_le_bytes()
}

/// How far a direct block is filled, if it has a mark.
fn marked_fill(header: &Header, block: &[u8]) -> Option<usize> {
    let (body, stored) = block.split_last_chunk::<MARK_LEN>()?;
    let fill = u64::from_le_bytes(*stored) as u32;
    let sound = u64::from(fill) >= header.direct_overhead()
        && *stored == mark(header, block, fill)
        && body.get(fill as usize..)?.iter().fold(0, |any, byte| any | byte) == 0;
    sound.then_some(fill as usize)
}
