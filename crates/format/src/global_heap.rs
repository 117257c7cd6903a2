//! Global heap collections (specification, III.E), which hold variable-length data.

use std::ops::Range;
use std::rc::Rc;

use super::codec::max_of_width;
use super::{Addr, Decoder, Encoder, FormatError, Source, Widths};

const WHAT: &str = "global heap collection";
const SIGNATURE: &[u8; 4] = b"GCOL";

/// Stock reads this much of a collection before it knows the size.
pub const MIN_LEN: u64 = 4096;

/// A reader loads a whole collection for any one object, so only a single large object passes this.
/// It also keeps the count of objects far below the 65,535 that can be numbered.
const TARGET_LEN: u64 = 64 << 10;

/// The collection's header and each object's have the same length.
fn header_len(widths: Widths) -> u64 {
    (8 + u64::from(widths.length)).next_multiple_of(8)
}

/// The name of one object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct HeapId {
    pub collection: Addr,
    pub index: u32,
}

impl HeapId {
    pub fn decode(d: &mut Decoder<'_>) -> Result<Self, FormatError> {
        Ok(Self { collection: d.addr()?, index: d.u32()? })
    }

    pub fn encode(&self, e: &mut Encoder<'_>) {
        e.addr(self.collection).u32(self.index);
    }
}

/// A collection that has been read, and indexed for look-ups in constant time.
#[derive(Clone, Debug)]
pub struct Collection {
    addr: Addr,
    len: u64,
    bytes: Rc<[u8]>,
    /// By index. An object that is absent starts at 0.
    objects: Vec<Range<usize>>,
}

impl Collection {
    pub fn read(source: &(impl Source + ?Sized), addr: Addr) -> Result<Self, FormatError> {
        let widths = source.widths();
        let header_len = header_len(source.widths());
        let mut bytes =
            source.block(WHAT, addr, source.end_at(addr).saturating_sub(addr).clamp(header_len, MIN_LEN))?;
        let mut d = Decoder::new(WHAT, &bytes, widths).at(addr);
        d.signature(SIGNATURE)?;
        d.version(1..=1)?;
        d.skip(3)?;
        let len = d.length()?;
        if len > bytes.len() as u64 {
            bytes = source.block(WHAT, addr, len)?;
        }
        let mut d = Decoder::new(WHAT, &bytes, widths).at(addr).take(len)?;
        d.skip(header_len)?;
        let mut objects = Vec::new();
        while d.remaining() as u64 >= header_len {
            let mut header = d.take(header_len)?;
            let index = usize::from(header.u16()?);
            // Object 0 is the free space, and always comes last.
            if index == 0 {
                break;
            }
            header.skip(6)?;
            let start = d.position();
            d.skip(header.length()?)?;
            objects.resize(objects.len().max(index + 1), 0..0);
            objects[index] = start..d.position();
            d.skip((d.position().next_multiple_of(8) - d.position()).min(d.remaining()))?;
        }
        Ok(Self { addr, len, bytes, objects })
    }

    pub fn addr(&self) -> Addr {
        self.addr
    }

    /// The bytes that it takes in the file.
    pub fn stored_len(&self) -> u64 {
        self.len
    }

    /// The bytes held, for a cache to count.
    pub fn memory(&self) -> usize {
        self.bytes.len() + size_of_val(&self.objects[..])
    }

    /// The numbers of its objects.
    pub fn indices(&self) -> impl Iterator<Item = u16> {
        self.objects.iter().zip(0..=u16::MAX).filter(|(range, _)| range.start != 0).map(|(_, index)| index)
    }

    pub fn get(&self, index: u32) -> Result<&[u8], FormatError> {
        match self.objects.get(index as usize) {
            Some(range) if range.start != 0 => Ok(&self.bytes[range.clone()]),
            _ => Err(FormatError::invalid("global heap identifier", self.addr, "object index", index)),
        }
    }
}

/// Where a [`Builder`] puts objects, worked out from their lengths alone.
#[derive(Clone, Debug)]
pub struct Plan {
    header_len: u64,
    /// The longest collection that the file's lengths can express.
    longest: u64,
    /// The total length of the collections that are full.
    closed: u64,
    starts: Vec<u64>,
    /// The bytes and the objects in the open collection.
    used: u64,
    count: u32,
}

impl Plan {
    pub fn new(widths: Widths) -> Self {
        Self {
            header_len: header_len(widths),
            longest: max_of_width(widths.length) / 8 * 8,
            closed: 0,
            starts: Vec::new(),
            used: 0,
            count: 0,
        }
    }

    /// Fails for an object that no collection of this file can hold.
    pub fn check(&self, len: u64) -> Result<(), FormatError> {
        FormatError::check_limit("the size of a global heap object", len, self.longest - 2 * self.header_len)
    }

    /// Places an object. The identifier's address counts from the first collection.
    pub fn push(&mut self, len: u64) -> HeapId {
        let needed = self.header_len + len.next_multiple_of(8);
        if self.count == 0 || self.used + needed > TARGET_LEN.min(self.longest) {
            (self.closed, self.used, self.count) = (self.total_len(), self.header_len, 0);
            self.starts.extend(Some(self.closed).filter(|start| *start > 0));
        }
        self.used += needed;
        self.count += 1;
        HeapId { collection: self.closed, index: self.count }
    }

    /// Whether the objects so far leave more than half of the least collection empty.
    pub fn is_wasteful(&self) -> bool {
        self.closed == 0 && (1..MIN_LEN / 2).contains(&self.used)
    }

    /// Where each collection after the first begins.
    pub fn later_starts(&self) -> &[u64] {
        &self.starts
    }

    /// The space that the objects so far need.
    pub fn total_len(&self) -> u64 {
        if self.count == 0 { 0 } else { self.closed + self.used.max(MIN_LEN) }
    }
}

/// Packs objects into adjacent collections. These hold no addresses, so a caller that does not yet
/// know where they go can start from 0 and add the real address to the identifiers.
#[derive(Clone, Debug)]
pub struct Builder {
    addr: Addr,
    widths: Widths,
    plan: Plan,
    bytes: Vec<u8>,
}

impl Builder {
    pub fn new(addr: Addr, widths: Widths) -> Self {
        Self { addr, widths, plan: Plan::new(widths), bytes: Vec::new() }
    }

    pub fn push(&mut self, object: &[u8]) -> HeapId {
        let open = self.plan.closed;
        let len = object.len() as u64;
        let header_len = self.plan.header_len as usize;
        let HeapId { collection, index } = self.plan.push(len);
        if index == 1 {
            self.close(open, collection);
            self.bytes.resize(self.bytes.len() + header_len, 0);
        }
        let mut e = Encoder::new(&mut self.bytes, self.widths);
        e.u16(index as u16).zeros(6).length(len).pad_to(header_len).bytes(object);
        e.pad_to(e.position().next_multiple_of(8));
        HeapId { collection: self.addr + collection, index }
    }

    /// The length of what [`Builder::finish`] would give now.
    pub fn total_len(&self) -> u64 {
        self.plan.total_len()
    }

    /// The bytes for the builder's address.
    pub fn finish(mut self) -> Vec<u8> {
        self.close(self.plan.closed, self.plan.total_len());
        self.bytes
    }

    fn close(&mut self, start: u64, end: u64) {
        if start == end {
            return;
        }
        let free = end - self.bytes.len() as u64;
        // Free space too small for object 0's header goes without one.
        if free >= self.plan.header_len {
            Encoder::new(&mut self.bytes, self.widths).zeros(8).length(free);
        }
        self.bytes.resize(end as usize, 0);
        let header = Encoder::collect(self.widths, |e| _ = e.bytes(SIGNATURE).u8(1).zeros(3).length(end - start));
        self.bytes[start as usize..][..header.len()].copy_from_slice(&header);
    }
}
