//! Opening dense storage, and finding and listing its messages.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::ControlFlow;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::kind::Kind;
use super::record::Record;
use super::sieve::Sieve;
use crate::btree2::{KeptNodes, Tree};
use crate::checksum::lookup3;
use crate::error::Result;
use crate::fractal::{Heap, Location, Object};
use crate::message::{Info, Message, flag, kind};
use crate::{Addr, Allowance, Damage, Decoder, FormatError, Sink, Source, UNDEFINED};

pub(super) const WHAT: &str = "dense storage";

/// An attribute message's name, datatype and dataspace end within this many bytes.
const ATTRIBUTE_HEAD: u64 = 9 + 3 * (1 << 16);

/// Scanning this many names of the name index costs about as much as one look-up.
const NAMES_PER_LOOKUP: u64 = 128;

/// How many found names are remembered.
const RECENT: usize = 28;

/// What a link info or attribute info message holds of dense storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DenseAddresses {
    pub heap: Addr,
    pub name_index: Addr,
    /// [`UNDEFINED`] unless creation order is indexed.
    pub order_index: Addr,
}

impl<const COUNTER_WIDTH: u8> Info<COUNTER_WIDTH> {
    pub fn dense(&self) -> Option<DenseAddresses> {
        let Self { heap, name_index, order_index, .. } = *self;
        self.is_dense().then_some(DenseAddresses { heap, name_index, order_index })
    }

    pub fn with_dense(self, DenseAddresses { heap, name_index, order_index }: DenseAddresses) -> Self {
        Self { heap, name_index, order_index, ..self }
    }
}

/// Adds up the blocks that a structure would give up.
struct Tally(u64);

impl Sink for Tally {
    fn allocate(&mut self, _: u64) -> Addr {
        UNDEFINED
    }

    fn allocate_in_page(&mut self, _: u64) -> Addr {
        UNDEFINED
    }

    fn write(&mut self, _: Addr, _: &[u8]) {}

    fn patch(&mut self, _: Addr, _: &[u8]) {}

    fn release(&mut self, _: Addr, len: u64) {
        self.0 = self.0.saturating_add(len);
    }
}

/// Open dense storage. It keeps the blocks that it has verified, so keep it for further look-ups,
/// and drop it when the storage changes.
///
/// Messages come as they would from an object header. A shared attribute comes with its real body.
#[derive(Debug)]
pub struct Dense {
    pub(super) kind: Kind,
    pub(super) addresses: DenseAddresses,
    pub(super) heap: Rc<Heap>,
    shared_heap: Option<Heap>,
    pub(super) names: Tree,
    kept: KeptNodes,
    /// A filter that rules out absent names. It is built once failed look-ups have cost as much as building it does.
    sieve: OnceCell<Sieve>,
    misses: Cell<u64>,
    /// The records that recent look-ups found, by hash. The groups on a path are asked for again and again.
    recent: RefCell<FxHashMap<u32, Record>>,
}

impl Dense {
    pub fn open(source: &dyn Source, kind: Kind, addresses: DenseAddresses) -> Result<Self> {
        let heap = Rc::new(Heap::open(source, addresses.heap)?);
        if heap.id_len() != kind.id_len() {
            return Err(FormatError::invalid(WHAT, addresses.heap, "heap identifier length", heap.id_len() as u64));
        }
        let shared_heap = match kind {
            Kind::Attributes { shared_heap: Some(addr) } if addr != UNDEFINED => Some(Heap::open(source, addr)?),
            _ => None,
        };
        let (records, size) = kind.name_records();
        let names = Tree::open_sized(source, addresses.name_index, records, size)?;
        Ok(Self {
            kind,
            addresses,
            heap,
            shared_heap,
            names,
            kept: KeptNodes::default(),
            sieve: OnceCell::new(),
            misses: Cell::new(0),
            recent: RefCell::default(),
        })
    }

    pub fn count(&self) -> u64 {
        self.names.count()
    }

    pub fn find(&self, source: &dyn Source, name: &[u8]) -> Result<Option<Message>> {
        let Some(record) = self.find_record(source, name)? else { return Ok(None) };
        self.message(source, &record, Vec::new()).map(Some)
    }

    /// Yields every message in the order of the names' hashes, which is stock's "native" order.
    pub fn visit(&self, source: &dyn Source, each: &mut dyn FnMut(&Message) -> ControlFlow<()>) -> Result<()> {
        let mut buffer = Vec::new();
        let mut allowance = Allowance::new(WHAT, self.addresses.name_index, source.end());
        let take = |d: Decoder<'_>| {
            let message = self.message(source, &Record::decode(self.kind, d)?, std::mem::take(&mut buffer))?;
            allowance.spend(message.body.len())?;
            let flow = each(&message);
            buffer = message.body;
            Ok(flow.is_continue())
        };
        self.names.scan_from(source, |_| Ok(false), take)
    }

    /// Every message, in the order of the heap. In a large one that is much quicker than the order of the hashes.
    pub fn by_place(&self, source: &dyn Source) -> Result<Vec<Message>> {
        let mut records = Vec::new();
        let mut allowance = Allowance::new(WHAT, self.addresses.name_index, source.end());
        let take = |d: Decoder<'_>| {
            let record = Record::decode(self.kind, d)?;
            allowance.spend(size_of::<Record>())?;
            let place = match self.locate(source, &record)?.1 {
                Location::Managed { offset, .. } => offset,
                _ => 0,
            };
            records.push((place, record));
            Ok(true)
        };
        self.names.scan_from(source, |_| Ok(false), take)?;
        records.sort_unstable_by_key(|(place, _)| *place);
        let read = |(_, record): &(u64, Record)| {
            let message = self.message(source, record, Vec::new())?;
            allowance.spend(message.body.len()).map(|()| message)
        };
        records.iter().map(read).collect()
    }

    /// Gives up all of the storage, when its object is deleted or its messages move back to the header.
    pub fn release(&self, source: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
        self.release_except(source, sink, &FxHashSet::default())
    }

    /// Returns the bytes that the indexes take, and then those that the heap takes.
    pub fn sizes(&self, source: &dyn Source) -> Result<[u64; 2]> {
        let (mut all, mut heap) = (Tally(0), Tally(0));
        self.release(source, &mut all)?;
        self.heap.release(source, &mut heap, &FxHashSet::default())?;
        Ok([all.0 - heap.0, heap.0])
    }

    pub(super) fn release_except(
        &self,
        source: &dyn Source,
        sink: &mut dyn Sink,
        huge: &FxHashSet<Addr>,
    ) -> Result<()> {
        if let Some(orders) = self.orders(source)? {
            orders.release(source, sink)?;
        }
        self.names.release(source, sink)?;
        self.heap.release(source, sink, huge)
    }

    pub(super) fn orders(&self, source: &dyn Source) -> Result<Option<Tree>> {
        let (records, size) = self.kind.order_records();
        let addr = self.addresses.order_index;
        (addr != UNDEFINED).then(|| Tree::open_sized(source, addr, records, size)).transpose()
    }

    pub(super) fn find_record(&self, source: &dyn Source, name: &[u8]) -> Result<Option<Record>> {
        let hash = lookup3(name);
        if self.sieve(source)?.is_some_and(|sieve| !sieve.may_hold(hash)) {
            return Ok(None);
        }
        let is_it = |record: &Record| -> Result<bool> { Ok(self.kind.name_of(&self.head(source, record)?)? == name) };
        let known = self.recent.borrow().get(&hash).copied();
        if known.as_ref().map_or(Ok(false), is_it)? {
            return Ok(known);
        }
        let mut found = None;
        let take = |d: Decoder<'_>| {
            let record = Record::decode(self.kind, d)?;
            if record.hash == hash && is_it(&record)? {
                found = Some(record);
            }
            Ok(record.hash == hash && found.is_none())
        };
        self.names.look_up(source, &self.kept, |d| Ok(Record::decode_hash(self.kind, d)? < hash), take)?;
        match (found, &mut *self.recent.borrow_mut()) {
            (Some(record), recent) => {
                if recent.len() >= RECENT {
                    recent.clear();
                }
                recent.insert(hash, record);
            }
            (None, _) => self.misses.update(|misses| misses + 1),
        }
        Ok(found)
    }

    fn sieve(&self, source: &dyn Source) -> Result<Option<&Sieve>> {
        if self.sieve.get().is_some() || self.misses.get() <= self.count() / NAMES_PER_LOOKUP {
            return Ok(self.sieve.get());
        }
        let mut sieve = Sieve::for_count(self.count());
        let take = |d: Decoder<'_>| Record::decode(self.kind, d).map(|record| sieve.add(record.hash)).map(|()| true);
        self.names.scan_from(source, |_| Ok(false), take)?;
        Ok(Some(self.sieve.get_or_init(|| sieve)))
    }

    pub(super) fn locate<'a>(&self, source: &dyn Source, record: &'a Record) -> Result<(&Heap, Location<'a>)> {
        let heap = if record.is_shared() { self.shared_heap.as_ref() } else { Some(&*self.heap) };
        let missing = || FormatError::damaged(WHAT, self.addresses.name_index, Damage::Missing("shared message heap"));
        let heap = heap.ok_or_else(missing)?;
        Ok((heap, heap.locate(source, &record.id[..self.kind.id_len()])?))
    }

    /// Reads at least as much of a message as is needed to find its name.
    pub(super) fn head(&self, source: &dyn Source, record: &Record) -> Result<Object> {
        match self.locate(source, record)? {
            (heap, Location::Huge { addr, len }) if self.kind != Kind::Links => {
                heap.read(source, Location::Huge { addr, len: len.min(ATTRIBUTE_HEAD) })
            }
            (heap, location) => heap.read(source, location),
        }
    }

    /// Reads the message that a record leads to. The allocation of `body` is reused for the message's body.
    pub(super) fn message(&self, source: &dyn Source, record: &Record, mut body: Vec<u8>) -> Result<Message> {
        let (heap, location) = self.locate(source, record)?;
        body.clear();
        body.extend_from_slice(&heap.read(source, location)?);
        let kind = if self.kind == Kind::Links { kind::LINK } else { kind::ATTRIBUTE };
        Ok(Message { kind, flags: record.flags & !flag::SHARED, order: record.order as u16, body })
    }
}
