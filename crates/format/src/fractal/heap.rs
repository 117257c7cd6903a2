//! Finding and reading the objects of a fractal heap, and releasing its blocks.

use std::cell::{Cell, RefCell};
use std::ops::{Deref, Range};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::header;
use super::header::Header;
use crate::btree2::{RecordType, Tree};
use crate::checksum::lookup3;
use crate::error::Result;
use crate::{Addr, Damage, Decoder, FormatError, Sink, Source, UNDEFINED, checksum};

const ID: &str = "fractal heap identifier";
const HUGE_OBJECT: &str = "huge fractal heap object";
pub(super) const DIRECT: (&str, &[u8; 4]) = ("fractal heap direct block", b"FHDB");
pub(super) const INDIRECT: (&str, &[u8; 4]) = ("fractal heap indirect block", b"FHIB");

/// An identifier's first byte, less the length of a tiny object.
pub(super) const MANAGED: u8 = 0x00;
pub(super) const HUGE: u8 = 0x10;
const TINY: u8 = 0x20;

/// The most that deflate can make of one byte.
const MOST_INFLATION: u64 = 1032;

/// A block of the largest size that stock uses may inflate by more, through other filters.
const ANY_INFLATION: u64 = 64 << 10;

/// The identifier of an object that this library added to a heap, padded with zeros.
pub type Id = [u8; 8];

/// Where a block lies in the file, and its length there after any filters.
#[derive(Clone, Copy, Debug)]
pub struct Stored {
    pub addr: Addr,
    pub len: u64,
    /// The filters that it skipped.
    pub mask: u32,
}

impl Stored {
    fn plain(addr: Addr, len: u64) -> Self {
        Self { addr, len, mask: 0 }
    }

    fn decode(d: &mut Decoder<'_>) -> Result<Self> {
        Ok(Self { addr: d.addr()?, len: d.length()?, mask: d.u32()? })
    }
}

/// An object's bytes, where they lie in their block.
#[derive(Clone, Debug)]
pub struct Object {
    block: Rc<[u8]>,
    range: Range<usize>,
}

impl Object {
    fn whole(block: Rc<[u8]>) -> Self {
        Self { range: 0..block.len(), block }
    }
}

impl Deref for Object {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.block[self.range.clone()]
    }
}

/// Where an identifier leads.
#[derive(Clone, Copy, Debug)]
pub enum Location<'a> {
    Tiny(&'a [u8]),
    Managed { offset: u64, len: u64 },
    Huge { addr: Addr, len: u64 },
    FilteredHuge { stored: Stored, len: u64 },
}

/// A block's offset in the heap, and its rows, which are 0 if it is direct.
type BlockKey = (u64, u32);

/// An open heap. It keeps the blocks that it has verified, so it is good only until the heap next changes.
#[derive(Debug)]
pub struct Heap {
    pub(super) addr: Addr,
    pub(super) header: Header,
    blocks: RefCell<FxHashMap<BlockKey, Rc<[u8]>>>,
    held_bytes: Cell<u64>,
}

impl Heap {
    pub fn open(source: &dyn Source, addr: Addr) -> Result<Self> {
        Ok(Self::with_header(addr, Header::read(source, addr)?))
    }

    pub(super) fn with_header(addr: Addr, header: Header) -> Self {
        Self { addr, header, blocks: RefCell::default(), held_bytes: Cell::new(0) }
    }

    pub fn id_len(&self) -> usize {
        self.header.id_len.into()
    }

    /// The object that `id` names.
    pub fn object(&self, source: &dyn Source, id: &[u8]) -> Result<Object> {
        self.read(source, self.locate(source, id)?)
    }

    pub fn locate<'a>(&self, source: &dyn Source, id: &'a [u8]) -> Result<Location<'a>> {
        let header = &self.header;
        let mut d = Decoder::new(ID, id, header.widths).at(self.addr);
        let first = d.u8()?;
        match first & 0xf0 {
            MANAGED => {
                let offset = d.uint(header.table.offset_width())?;
                Ok(Location::Managed { offset, len: d.uint(header.length_width())? })
            }
            HUGE => match header.huge_number_width() {
                Some(width) => self.locate_huge(source, d.uint(width)?),
                None => self.decode_huge(&mut d),
            },
            TINY => {
                let low = usize::from(first & 0x0f);
                let len = if header.id_len > 18 { low << 8 | usize::from(d.u8()?) } else { low };
                d.bytes(len + 1).map(Location::Tiny)
            }
            0x40.. => Err(FormatError::Version { what: ID, addr: self.addr, version: first >> 6 }),
            _ => Err(d.invalid("type", first)),
        }
    }

    fn decode_huge(&self, d: &mut Decoder<'_>) -> Result<Location<'static>> {
        Ok(match self.header.filtering {
            None => Location::Huge { addr: d.addr()?, len: d.length()? },
            Some(_) => Location::FilteredHuge { stored: Stored::decode(d)?, len: d.length()? },
        })
    }

    fn locate_huge(&self, source: &dyn Source, number: u64) -> Result<Location<'static>> {
        let decode = |mut record: Decoder<'_>| Ok((self.decode_huge(&mut record)?, record.length()?));
        let mut found = None;
        if let Some(index) = self.huge_index(source)? {
            let take = |record: Decoder<'_>| {
                found = Some(decode(record)?);
                Ok(false)
            };
            index.scan_from(source, |record| Ok(decode(record)?.1 < number), take)?;
        }
        match found {
            Some((location, stored)) if stored == number => Ok(location),
            _ => Err(FormatError::invalid(ID, self.addr, "huge object's number", number)),
        }
    }

    /// The type and size of the huge objects' records.
    pub(super) fn huge_records(&self) -> (RecordType, usize) {
        let place = usize::from(self.header.huge_place_len());
        let number = usize::from(self.header.widths.length);
        match (self.header.huge_number_width(), &self.header.filtering) {
            (Some(_), None) => (RecordType::HugeByNumber, place + number),
            (Some(_), Some(_)) => (RecordType::FilteredHugeByNumber, place + number),
            (None, None) => (RecordType::HugeByAddress, place),
            (None, Some(_)) => (RecordType::FilteredHugeByAddress, place),
        }
    }

    pub(super) fn huge_index(&self, source: &dyn Source) -> Result<Option<Tree>> {
        let (kind, size) = self.huge_records();
        let addr = self.header.huge_index;
        (addr != UNDEFINED).then(|| Tree::open_sized(source, addr, kind, size)).transpose()
    }

    pub fn read(&self, source: &dyn Source, location: Location<'_>) -> Result<Object> {
        let (offset, len) = match location {
            Location::Tiny(bytes) => return Ok(Object::whole(bytes.into())),
            Location::Huge { addr, len } => return source.block(HUGE_OBJECT, addr, len).map(Object::whole),
            Location::FilteredHuge { stored, len } => {
                return self.unfiltered(source, HUGE_OBJECT, stored, len).map(Object::whole);
            }
            Location::Managed { offset, len } => (offset, len),
        };
        let misplaced = || FormatError::invalid(ID, self.addr, "offset", offset);
        let (stored, cell) = self.direct_block_at(source, offset)?.ok_or_else(misplaced)?;
        let start = offset - cell.offset;
        if start < self.header.direct_overhead() || len > cell.size - start {
            return Err(misplaced());
        }
        Ok(Object { block: self.direct_block(source, stored, cell)?, range: start as usize..(start + len) as usize })
    }

    /// The direct block that covers `offset`, if it is present.
    pub(super) fn direct_block_at(&self, source: &dyn Source, offset: u64) -> Result<Option<(Stored, header::Cell)>> {
        let table = &self.header.table;
        if offset >= self.header.span() {
            return Ok(None);
        }
        let mut stored = self.direct_root();
        let mut rows = self.header.root_rows;
        let mut cell = table.cell(0, 0);
        while rows > 0 && stored.addr != UNDEFINED {
            let block = self.indirect_block(source, stored.addr, cell.offset, rows)?;
            cell = table.cell(cell.offset, offset);
            stored = self.child(&block, cell)?;
            rows = if cell.size > table.direct_size { table.rows(cell.size) } else { 0 };
        }
        Ok((stored.addr != UNDEFINED).then_some((stored, cell)))
    }

    /// Returns where the root is stored. If the root is an indirect block, only the address is meaningful.
    pub(super) fn direct_root(&self) -> Stored {
        let Header { root, table, filtering, .. } = &self.header;
        let (len, mask) = filtering.as_ref().map_or((table.first_size, 0), |filtering| filtering.root);
        Stored { addr: *root, len, mask }
    }

    pub(super) fn entry<'a>(&self, indirect_block: &'a [u8], index: usize) -> Result<Decoder<'a>> {
        let mut d = Decoder::new(INDIRECT.0, indirect_block, self.header.widths);
        d.skip(self.header.entry_position(index as u64)).map(|()| d)
    }

    /// Returns where a child is stored. If the child is an indirect block, only the address is meaningful.
    pub(super) fn child(&self, indirect_block: &[u8], cell: header::Cell) -> Result<Stored> {
        let mut d = self.entry(indirect_block, cell.index)?;
        if self.header.filtering.is_some() && cell.size <= self.header.table.direct_size {
            return Stored::decode(&mut d);
        }
        Ok(Stored::plain(d.addr()?, cell.size))
    }

    pub(super) fn indirect_block(&self, source: &dyn Source, addr: Addr, offset: u64, rows: u32) -> Result<Rc<[u8]>> {
        let size = self.header.indirect_size(rows);
        self.block(source, Stored::plain(addr, size), (offset, rows), size, |mut d, _| d.verify_checksum())
    }

    pub(super) fn direct_block(&self, source: &dyn Source, stored: Stored, cell: header::Cell) -> Result<Rc<[u8]>> {
        self.block(source, stored, (cell.offset, 0), cell.size, |mut d, bytes| {
            if !self.header.is_checksummed() {
                return Ok(());
            }
            // The checksum covers the whole block, with zeros in its own place.
            let mut blank = bytes.to_vec();
            blank[d.position()..][..4].fill(0);
            match (d.u32()?, lookup3(&blank)) {
                (stored, computed) if checksum::matches(stored, computed) => Ok(()),
                (stored, computed) => Err(d.damaged(Damage::Checksum { stored, computed })),
            }
        })
    }

    /// Reads a block once. `verify` gets a decoder past the prefix, and the whole block.
    fn block(
        &self,
        source: &dyn Source,
        stored: Stored,
        key @ (offset, rows): BlockKey,
        size: u64,
        verify: impl FnOnce(Decoder<'_>, &[u8]) -> Result<()>,
    ) -> Result<Rc<[u8]>> {
        if let Some(bytes) = self.blocks.borrow().get(&key) {
            return Ok(bytes.clone());
        }
        let (what, signature) = if rows == 0 { DIRECT } else { INDIRECT };
        let bytes = if rows == 0 {
            self.unfiltered(source, what, stored, size)?
        } else {
            source.block(what, stored.addr, size)?
        };
        let mut d = Decoder::new(what, &bytes, self.header.widths).at(stored.addr);
        d.signature(signature)?;
        d.version(0..=0)?;
        let heap = d.addr()?;
        let stored_offset = d.uint(self.header.table.offset_width())?;
        verify(d.clone(), &bytes)?;
        if heap != self.addr {
            return Err(d.invalid("heap address", heap));
        }
        if stored_offset != offset {
            return Err(d.invalid("offset", stored_offset));
        }
        // Only blocks that overlap can add up to more than the file.
        self.held_bytes.set(self.held_bytes.get() + stored.len);
        if self.held_bytes.get() > source.end() {
            return Err(d.damaged(Damage::Cycle));
        }
        self.blocks.borrow_mut().insert(key, bytes.clone());
        Ok(bytes)
    }

    /// Whether an [`Appender`](super::Appender) can take this heap on: one write must replace its header, an [`Id`]
    /// must hold its identifiers, huge objects' numbers must not have run out, and it must have no filters. Blocks far
    /// larger than stock's would make a small change cost much.
    pub fn is_appendable(&self, sink: &dyn Sink) -> bool {
        let header = &self.header;
        let managed_id_len = usize::from(1 + header.table.offset_width() + header.length_width());
        Header::size(header.widths) <= sink.left_in_page(self.addr)
            && (managed_id_len..=size_of::<Id>()).contains(&self.id_len())
            && !header.huge_numbers_wrapped()
            && header.filtering.is_none()
            && header.table.direct_size <= 1 << 20
            && header.table.width <= 64
    }

    /// The bytes of direct blocks that objects take, and those that they do not.
    pub fn usage(&self) -> (u64, u64) {
        let used = self.header.capacity().saturating_sub(self.header.free);
        (used, self.header.allocated.saturating_sub(used))
    }

    /// How many objects there are, counting the huge ones that an [`Appender`](super::Appender) has forgotten.
    pub fn count(&self) -> u64 {
        self.header.managed_count.wrapping_add(self.header.tiny.count).wrapping_add(self.header.huge.count)
    }

    /// Gives up the whole heap, except the huge objects whose addresses are in `kept`.
    pub fn release(&self, source: &dyn Source, sink: &mut dyn Sink, kept: &FxHashSet<Addr>) -> Result<()> {
        if let Some(index) = self.huge_index(source)? {
            let take = |mut record: Decoder<'_>| {
                let (addr, len) = (record.addr()?, record.length()?);
                if !kept.contains(&addr) {
                    sink.release_unchecked(addr, len);
                }
                Ok(true)
            };
            index.scan_from(source, |_| Ok(false), take)?;
            index.release(source, sink)?;
        }
        match (self.header.root, self.header.root_rows) {
            (UNDEFINED, _) => {}
            (root, 0) => sink.release(root, self.direct_root().len),
            (root, rows) => self.release_indirect(source, sink, root, 0, rows)?,
        }
        sink.release(self.addr, self.header.stored_len());
        Ok(())
    }

    fn release_indirect(
        &self,
        source: &dyn Source,
        sink: &mut dyn Sink,
        addr: Addr,
        base: u64,
        rows: u32,
    ) -> Result<()> {
        let table = &self.header.table;
        let block = self.indirect_block(source, addr, base, rows)?;
        let mut offset = base;
        while offset < base + table.span(rows) {
            let cell = table.cell(base, offset);
            match self.child(&block, cell)? {
                Stored { addr: UNDEFINED, .. } => {}
                child if cell.size <= table.direct_size => sink.release(child.addr, child.len),
                child => self.release_indirect(source, sink, child.addr, offset, table.rows(cell.size))?,
            }
            offset += cell.size;
        }
        sink.release(addr, block.len() as u64);
        Ok(())
    }

    /// Reads a direct block or a huge object of `size` bytes, through the heap's filters if it has any.
    fn unfiltered(&self, source: &dyn Source, what: &'static str, stored: Stored, size: u64) -> Result<Rc<[u8]>> {
        let bytes = source.block(what, stored.addr, stored.len)?;
        let Some(filtering) = &self.header.filtering else { return Ok(bytes) };
        let limit = stored.len.saturating_mul(MOST_INFLATION).max(ANY_INFLATION);
        FormatError::check_limit("the size of a filtered block of links", size, limit)?;
        let mut plain = vec![0; size as usize];
        match source.filters().undo(&filtering.pipeline, &bytes, stored.mask, &mut plain) {
            Ok(()) => Ok(plain.into()),
            Err(cause) => Err(FormatError::Filtered { addr: stored.addr, cause }),
        }
    }
}
