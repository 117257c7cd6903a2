//! Reading a version 2 B-tree as it lies in the file.

use std::cell::{Cell, RefCell};
use std::cmp::Ordering;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::codec::width_of;
use crate::error::Result;
use crate::meter::Meter;
use crate::search::skip_while;
use crate::{Addr, Decoder, Encoder, FormatError, Sink, Source, UNDEFINED, Widths, checksum};

pub(super) const HEADER: &str = "version 2 B-tree header";
pub(super) const NODE: &str = "version 2 B-tree node";

/// A block's signature, version and record type.
const PREFIX: usize = 6;
const OVERHEAD: usize = PREFIX + checksum::LEN as usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordType {
    HugeByNumber = 1,
    FilteredHugeByNumber = 2,
    HugeByAddress = 3,
    FilteredHugeByAddress = 4,
    LinkName = 5,
    LinkOrder = 6,
    SharedMessage = 7,
    AttributeName = 8,
    AttributeOrder = 9,
    Chunk = 10,
    FilteredChunk = 11,
}

/// Steers a [`Tree::scan`].
pub trait Seeker {
    /// Where a record lies beside the next one wanted. `Less` passes over it and all before it;
    /// `Equal` passes over only those before it.
    fn place(&mut self, record: Decoder<'_>) -> Result<Ordering>;

    /// Receives, in order, each record that was not passed over. Tells whether to go on.
    fn take(&mut self, record: Decoder<'_>) -> Result<bool>;
}

/// A node's address and its counts of records, which are stored in its parent and not in the node itself.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pointer {
    pub(super) addr: Addr,
    pub(super) records: usize,
    /// The records of the whole subtree.
    pub(super) total: u64,
}

/// What the nodes of one depth have in common. Leaves have depth 0.
#[derive(Clone, Copy, Debug)]
pub(super) struct Level {
    pub(super) capacity: usize,
    /// The most records in a subtree.
    total: u64,
    /// The width of the total in a pointer to such a node. A leaf's is left out.
    pub(super) total_width: u8,
}

#[derive(Clone, Debug)]
pub(super) struct Geometry {
    pub(super) kind: RecordType,
    pub(super) widths: Widths,
    pub(super) node_size: u32,
    pub(super) record_size: usize,
    pub(super) split_percent: u8,
    pub(super) merge_percent: u8,
    /// Every depth that a tree of such nodes can reach.
    pub(super) levels: Vec<Level>,
}

impl Geometry {
    pub(super) fn with_levels(mut self) -> Self {
        let room = (self.node_size as usize).saturating_sub(OVERHEAD);
        let capacity = room.checked_div(self.record_size).unwrap_or(0);
        let mut level = Level { capacity, total: capacity as u64, total_width: 0 };
        // Totals at least double with each level, so there are at most 64.
        while (1..=u16::MAX.into()).contains(&level.capacity) {
            self.levels.push(level);
            let pointer = self.pointer_size(self.levels.len());
            let capacity = room.saturating_sub(pointer) / (self.record_size + pointer);
            let total = (capacity as u128 + 1) * u128::from(level.total) + capacity as u128;
            let Ok(total) = u64::try_from(total) else { break };
            level = Level { capacity, total, total_width: width_of(total) };
        }
        self
    }

    pub(super) fn count_width(&self) -> u8 {
        width_of(self.levels[0].total)
    }

    /// The size of each child pointer in a node at `depth`.
    fn pointer_size(&self, depth: usize) -> usize {
        let Some(below) = depth.checked_sub(1) else { return 0 };
        usize::from(self.widths.offset) + usize::from(self.count_width() + self.levels[below].total_width)
    }

    pub(super) fn read(&self, source: &dyn Source, pointer: Pointer, depth: usize) -> Result<Stored<'_>> {
        let Pointer { addr, records, .. } = pointer;
        if records > self.levels[depth].capacity {
            return Err(FormatError::invalid(NODE, addr, "number of records", records as u64));
        }
        let len = OVERHEAD + records * self.record_size + (records + 1) * self.pointer_size(depth);
        let bytes = source.block(NODE, addr, len as u64)?;
        let mut d = Decoder::new(NODE, &bytes, self.widths).at(addr).verified(signature(depth), 0)?;
        d.expect_u8("record type", self.kind as u8)?;
        Ok(Stored { geometry: self, bytes, addr, records, depth })
    }
}

pub(super) fn signature(depth: usize) -> &'static [u8; 4] {
    if depth == 0 { b"BTLF" } else { b"BTIN" }
}

pub(super) fn header_size(widths: Widths) -> u64 {
    OVERHEAD as u64 + 12 + u64::from(widths.offset) + u64::from(widths.length)
}

/// A verified node, parsed where it lies.
pub(super) struct Stored<'a> {
    geometry: &'a Geometry,
    bytes: Rc<[u8]>,
    addr: Addr,
    pub(super) records: usize,
    depth: usize,
}

impl Stored<'_> {
    pub(super) fn all_records(&self) -> &[u8] {
        &self.bytes[PREFIX..][..self.records * self.geometry.record_size]
    }

    #[inline]
    pub(super) fn record(&self, i: usize) -> Decoder<'_> {
        let size = self.geometry.record_size;
        Decoder::new(NODE, &self.bytes[PREFIX + i * size..][..size], self.geometry.widths).at(self.addr)
    }

    pub(super) fn child(&self, i: usize) -> Result<Pointer> {
        let start = PREFIX + self.all_records().len() + i * self.geometry.pointer_size(self.depth);
        let mut d = Decoder::new(NODE, &self.bytes[start..], self.geometry.widths).at(self.addr);
        let addr = d.addr()?;
        let records = d.uint(self.geometry.count_width())?;
        let total = if self.depth > 1 { d.uint(self.geometry.levels[self.depth - 1].total_width)? } else { records };
        Ok(Pointer { addr, records: records as usize, total })
    }
}

/// A node's address, its count of records and its depth.
type NodeKey = (Addr, usize, usize);

/// Nodes of one tree that look-ups have verified, since a node's checksum costs more than the search in it.
#[derive(Debug, Default)]
pub struct KeptNodes {
    nodes: RefCell<FxHashMap<NodeKey, Rc<[u8]>>>,
    bytes: Cell<usize>,
}

impl KeptNodes {
    const CAPACITY: usize = 256 << 10;

    fn read<'a>(
        &self,
        geometry: &'a Geometry,
        source: &dyn Source,
        pointer: Pointer,
        depth: usize,
    ) -> Result<Stored<'a>> {
        let Pointer { addr, records, .. } = pointer;
        let mut nodes = self.nodes.borrow_mut();
        if let Some(bytes) = nodes.get(&(addr, records, depth)) {
            return Ok(Stored { geometry, bytes: bytes.clone(), addr, records, depth });
        }
        let node = geometry.read(source, pointer, depth)?;
        if self.bytes.get() >= Self::CAPACITY {
            nodes.clear();
            self.bytes.set(0);
        }
        self.bytes.update(|bytes| bytes + node.bytes.len());
        nodes.insert((addr, records, depth), node.bytes.clone());
        Ok(node)
    }
}

/// A tree as it lies in the file.
#[derive(Clone, Debug)]
pub struct Tree {
    pub(super) addr: Addr,
    pub(super) geometry: Geometry,
    pub(super) root: Pointer,
    pub(super) depth: usize,
}

impl Tree {
    pub fn open(source: &dyn Source, addr: Addr, kind: RecordType) -> Result<Self> {
        let widths = source.widths();
        let bytes = source.block(HEADER, addr, header_size(widths))?;
        let mut d = Decoder::new(HEADER, &bytes, widths).at(addr).verified(b"BTHD", 0)?;
        d.expect_u8("record type", kind as u8)?;
        let node_size = d.u32()?;
        let record_size = d.u16()?.into();
        let depth = d.u16()?;
        let [split_percent, merge_percent] = d.array()?;
        let root = Pointer { addr: d.addr()?, records: d.u16()?.into(), total: d.length()? };
        let geometry =
            Geometry { kind, widths, node_size, record_size, split_percent, merge_percent, levels: Vec::new() }
                .with_levels();
        if geometry.levels.is_empty() {
            return Err(d.invalid("node size", node_size));
        }
        if usize::from(depth) >= geometry.levels.len() {
            return Err(d.invalid("depth", depth));
        }
        if root.total > source.end() / record_size as u64 {
            return Err(d.invalid("number of records", root.total));
        }
        Ok(Self { addr, geometry, root, depth: depth.into() })
    }

    /// As [`Tree::open`], for records of a known size.
    pub fn open_sized(source: &dyn Source, addr: Addr, kind: RecordType, record_size: usize) -> Result<Self> {
        let tree = Self::open(source, addr, kind)?;
        match tree.record_size() {
            size if size == record_size => Ok(tree),
            size => Err(FormatError::invalid(HEADER, addr, "record size", size as u64)),
        }
    }

    pub(super) fn encode_header(&self) -> Vec<u8> {
        let Geometry { kind, widths, node_size, record_size, split_percent, merge_percent, .. } = self.geometry;
        Encoder::collect(widths, |e| {
            e.checksummed(b"BTHD", 0, |e| {
                e.u8(kind as u8).u32(node_size).u16(record_size as u16).u16(self.depth as u16);
                e.u8(split_percent).u8(merge_percent);
                e.addr(self.root.addr).u16(self.root.records as u16).length(self.root.total);
            });
        })
    }

    pub fn record_size(&self) -> usize {
        self.geometry.record_size
    }

    /// How many records there are.
    pub fn count(&self) -> u64 {
        self.root.total
    }

    /// Walks the records in order, and reads only the nodes that can hold one that `seeker` wants.
    pub fn scan(&self, source: &dyn Source, seeker: &mut impl Seeker) -> Result<()> {
        self.scan_with(source, None, seeker)
    }

    fn scan_with(&self, source: &dyn Source, kept: Option<&KeptNodes>, seeker: &mut impl Seeker) -> Result<()> {
        if self.root.addr != UNDEFINED {
            self.scan_node(&Meter::new(source, NODE), kept, self.root, self.depth, seeker)?;
        }
        Ok(())
    }

    /// Gives `take` the records in order, from the first that `before` does not hold for, until it returns false.
    pub fn scan_from(
        &self,
        source: &dyn Source,
        before: impl FnMut(Decoder<'_>) -> Result<bool>,
        take: impl FnMut(Decoder<'_>) -> Result<bool>,
    ) -> Result<()> {
        self.scan(source, &mut Onward { before, take })
    }

    /// [`Tree::scan_from`], for one of many scans that each take few records.
    pub fn look_up(
        &self,
        source: &dyn Source,
        kept: &KeptNodes,
        before: impl FnMut(Decoder<'_>) -> Result<bool>,
        take: impl FnMut(Decoder<'_>) -> Result<bool>,
    ) -> Result<()> {
        self.scan_with(source, Some(kept), &mut Onward { before, take })
    }

    /// Only the first way down uses `kept` nodes, so the `source` still bounds the work on a tree that is none.
    fn scan_node(
        &self,
        source: &dyn Source,
        mut kept: Option<&KeptNodes>,
        pointer: Pointer,
        depth: usize,
        seeker: &mut impl Seeker,
    ) -> Result<bool> {
        let node = match kept {
            Some(kept) => kept.read(&self.geometry, source, pointer, depth)?,
            None => self.geometry.read(source, pointer, depth)?,
        };
        let mut i = 0;
        loop {
            i = skip_while(i..node.records, |i| seeker.place(node.record(i)).map(Ordering::is_lt))?;
            let descend = depth > 0 && (i == node.records || seeker.place(node.record(i))?.is_gt());
            if descend && !self.scan_node(source, kept.take(), node.child(i)?, depth - 1, seeker)? {
                return Ok(false);
            }
            if i == node.records {
                return Ok(true);
            }
            if !seeker.take(node.record(i))? {
                return Ok(false);
            }
            i += 1;
        }
    }

    /// Gives up the header and every node. Leaves are not read.
    pub fn release(&self, source: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
        let source = Meter::new(source, NODE);
        let mut pending = vec![(self.root, self.depth)];
        while let Some((pointer, depth)) = pending.pop().filter(|_| self.root.addr != UNDEFINED) {
            if depth > 0 {
                let node = self.geometry.read(&source, pointer, depth)?;
                for i in 0..=node.records {
                    pending.push((node.child(i)?, depth - 1));
                }
            }
            sink.release(pointer.addr, self.geometry.node_size.into());
        }
        sink.release(self.addr, header_size(self.geometry.widths));
        Ok(())
    }
}

struct Onward<B, T> {
    before: B,
    take: T,
}

impl<B: FnMut(Decoder<'_>) -> Result<bool>, T: FnMut(Decoder<'_>) -> Result<bool>> Seeker for Onward<B, T> {
    fn place(&mut self, record: Decoder<'_>) -> Result<Ordering> {
        Ok(if (self.before)(record)? { Ordering::Less } else { Ordering::Greater })
    }

    fn take(&mut self, record: Decoder<'_>) -> Result<bool> {
        (self.take)(record)
    }
}
