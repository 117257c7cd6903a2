//! How a rank comes by committed metadata: from blocks that all ranks hold, or from a read cache of its own.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use h5keel_common::report::Count;
use h5keel_format::cache_image::CacheImage;
use h5keel_format::filter::Registry;
use h5keel_format::superblock::{Extension, Superblock};
use h5keel_format::{Addr, Filters, FormatError, Source, Widths};
use rustc_hash::FxHashMap;
use serde_bytes::ByteBuf;

use super::overlay::Overlay;
use super::recent::Recent;
use super::watch::Watch;
use crate::cache::Cache;
use crate::commit::{Echo, Tear, Written};
use crate::disk::Disk;
use crate::error::{Error, Result, resize};

/// The unit of reading ahead. Anchors lie together, as do the bodies and the index nodes of one commit.
const STRETCH: u64 = 32 << 10;

/// The limit of each cache, in bytes.
const CAPACITY: usize = 16 << 20;

/// The pauses, in milliseconds, before damaged metadata is read again: the bytes may have been stale or half written.
/// A fuzzer would spend its time in them.
const PAUSES: &[u64] = if cfg!(fuzzing) { &[] } else { &[0, 2] };

/// Blocks as rank 0 sends them.
pub type Blocks = Vec<(Addr, ByteBuf)>;

/// Stretches of the file that this rank has read alone, by their addresses.
type Stretches = Cache<Addr, Vec<u8>, CAPACITY>;

/// Blocks that are dropped all at once or not at all, so that every rank has the same.
#[derive(Default)]
struct BlockSet {
    blocks: FxHashMap<Addr, Rc<[u8]>>,
    bytes: usize,
}

impl BlockSet {
    fn insert(&mut self, addr: Addr, block: Rc<[u8]>) {
        if self.blocks.get(&addr).is_none_or(|known| known.len() < block.len()) {
            self.bytes += block.len();
            self.blocks.insert(addr, block);
        }
    }

    fn make_room(&mut self) {
        if self.bytes > CAPACITY {
            *self = Self::default();
        }
    }
}

/// What a rank holds of a file's metadata, and the share of the blocks that it found there.
pub struct CacheFigures {
    pub bytes: usize,
    pub entries: usize,
    pub hit_rate: f64,
}

pub struct Metadata {
    pub disk: RefCell<Disk>,
    pub widths: Widths,
    /// How far the metadata that has been written reaches.
    pub end: Cell<Addr>,
    /// [`Disk::far`]. What lies from there on is bounded by the length of its member, and is not read ahead.
    far: Addr,
    /// Stock's cache image, until the first change has put its blocks where they belong.
    pub image: RefCell<Option<CacheImage>>,
    pub withheld: RefCell<Overlay>,
    /// What a killed writer had left half written when the file was opened.
    pub tears: Vec<Tear>,
    /// For as long as another program may be the one that changes the file.
    pub watch: RefCell<Option<Watch>>,
    /// A read has failed in a file that has moved on, so what this rank has kept of its objects leads nowhere.
    pub is_outdated: Cell<bool>,
    /// How far the file reached when that was last asked.
    length: Cell<Addr>,
    /// How many blocks have been asked for, and how many of them took a read.
    requests: Cell<u64>,
    misses: Cell<u64>,
    filters: Rc<Registry>,
    /// The same on every rank, so whether it has a block is a fact that they share.
    shared: RefCell<BlockSet>,
    recent: RefCell<Recent>,
    private: RefCell<Stretches>,
    /// Chunk indexes, in a file that another program may be writing. Nothing here was read before anything in
    /// `private`: an index that is older than its header lacks chunks, and has no checksum to give that away.
    indexes: RefCell<Stretches>,
}

/// How a [`Reader`] gets a block.
enum Way {
    Any,
    Index,
    /// Reads the block alone, for a caller that keeps it.
    Uncached,
    /// Notes a block that is not shared, and fails.
    SharedOnly(Cell<bool>),
    /// Keeps a copy of each block.
    Recorded(RefCell<BlockSet>),
}

pub struct Reader<'a> {
    metadata: &'a Metadata,
    end: Addr,
    way: Way,
}

impl Metadata {
    pub fn new(disk: Disk, widths: Widths, end: Addr, filters: Rc<Registry>) -> Self {
        Self {
            far: disk.far(),
            disk: disk.into(),
            widths,
            end: end.into(),
            image: RefCell::default(),
            withheld: RefCell::default(),
            tears: Vec::new(),
            watch: RefCell::default(),
            is_outdated: false.into(),
            length: 0.into(),
            requests: 0.into(),
            misses: 0.into(),
            filters,
            shared: RefCell::default(),
            recent: RefCell::default(),
            private: RefCell::default(),
            indexes: RefCell::default(),
        }
    }

    /// Whether another program has changed the file since it was opened. Fails if it has replaced it.
    pub fn look(&self) -> Result<bool> {
        let Some(watch) = &*self.watch.borrow() else { return Ok(false) };
        if watch.look(&self.disk.borrow())? {
            self.forget_private();
        }
        Ok(watch.has_moved.get())
    }

    /// Whether `addr` lies in a later member of a multi file.
    pub fn is_far(&self, addr: Addr) -> bool {
        (self.far..Addr::MAX).contains(&addr)
    }

    pub fn is_watched(&self) -> bool {
        self.watch.borrow().is_some()
    }

    /// What the last [`Metadata::look`] gave.
    pub fn has_moved(&self) -> bool {
        self.watch.borrow().as_ref().is_some_and(|watch| watch.has_moved.get())
    }

    /// Also takes up the file's cache image, if it has one. Nothing that this holds may have been shared yet.
    pub fn read_extension(&self, source: &dyn Source, superblock: &Superblock) -> Result<Extension> {
        let image = superblock.read_cache_image(source)?;
        if image.is_some() || self.image.borrow().is_some() {
            self.forget_private();
        }
        self.image.replace(image);
        Ok(superblock.read_extension(source).map_err(|error| error.at(superblock.extension))?)
    }

    /// For this rank alone, up to `end`.
    pub fn reader(&self, end: Addr) -> Reader<'_> {
        Reader { metadata: self, end, way: Way::Any }
    }

    /// Runs `parse` on this rank alone, again if it finds damage.
    pub fn read<T>(&self, parse: impl FnMut(&dyn Source) -> Result<T>) -> Result<T> {
        self.retry(&self.reader(self.end.get()), parse)
    }

    /// [`Metadata::read`], for a chunk index.
    pub fn read_index<T>(&self, parse: impl FnMut(&dyn Source) -> Result<T>) -> Result<T> {
        let way = if self.is_watched() { Way::Index } else { Way::Any };
        self.retry(&Reader { way, ..self.reader(self.end.get()) }, parse)
    }

    /// [`Metadata::read`], up to `end`, for blocks that may have been written since the last commit.
    pub fn read_uncached<T>(&self, end: Addr, parse: impl FnMut(&dyn Source) -> Result<T>) -> Result<T> {
        self.retry(&Reader { way: Way::Uncached, ..self.reader(end) }, parse)
    }

    fn retry<T>(&self, reader: &Reader<'_>, mut parse: impl FnMut(&dyn Source) -> Result<T>) -> Result<T> {
        let mut pauses = PAUSES.iter();
        loop {
            let reads = self.disk.borrow().reads();
            let outcome = parse(reader);
            let is_damaged = matches!(
                outcome,
                Err(Error::Format(
                    FormatError::Damaged { .. } | FormatError::PastEnd { .. } | FormatError::Version { .. }
                ))
            );
            let has_moved = (is_damaged || reads != self.disk.borrow().reads()) && self.look()?;
            let Some(&pause) = pauses.next().filter(|_| is_damaged) else {
                self.is_outdated.set(self.is_outdated.get() || is_damaged && has_moved);
                return outcome;
            };
            self.disk.borrow().meter.count(Count::Rereads, 1);
            self.forget_private();
            if let Way::Recorded(record) = &reader.way {
                record.take();
            }
            if !has_moved {
                std::thread::sleep(std::time::Duration::from_millis(pause));
            }
        }
    }

    /// Runs `parse` on the shared blocks. `None`, on every rank, if it needs others.
    pub fn read_shared<T>(&self, parse: impl FnOnce(&dyn Source) -> Result<T>) -> Option<Result<T>> {
        let reader = Reader { way: Way::SharedOnly(false.into()), ..self.reader(self.end.get()) };
        Some(parse(&reader)).filter(|_| matches!(reader.way, Way::SharedOnly(missed) if !missed.get()))
    }

    /// Runs `parse`, and returns the blocks that it read, for [`Metadata::share`].
    pub fn record<T>(&self, parse: impl FnMut(&dyn Source) -> Result<T>) -> Result<(T, Blocks)> {
        let reader = Reader { way: Way::Recorded(RefCell::default()), ..self.reader(self.end.get()) };
        let value = self.retry(&reader, parse)?;
        let Way::Recorded(record) = reader.way else { unreachable!() };
        Ok((value, record.take().blocks.into_iter().map(|(addr, block)| (addr, ByteBuf::from(&*block))).collect()))
    }

    /// All ranks call this alike.
    pub fn share(&self, blocks: Blocks) {
        let mut shared = self.shared.borrow_mut();
        shared.make_room();
        blocks.into_iter().for_each(|(addr, block)| shared.insert(addr, block.into_vec().into()));
    }

    pub fn forget_private(&self) {
        self.private.borrow_mut().clear();
        self.indexes.borrow_mut().clear();
    }

    /// All ranks call this alike.
    pub fn forget_all(&self) {
        self.shared.take();
        self.recent.take();
        self.forget_private();
    }

    /// All ranks call this alike, once a commit or a spill has written.
    pub fn catch_up(&self, echo: Echo) {
        let Some(writes) = echo.into_writes() else { return self.forget_all() };
        self.shared.take();
        let (mut recent, mut private) = (self.recent.borrow_mut(), self.private.borrow_mut());
        recent.make_room();
        for written @ Written { addr, bytes, .. } in &writes {
            recent.apply(written);
            let end = addr + bytes.len() as u64;
            // A stretch can reach well into the next.
            for start in ((addr / STRETCH).saturating_sub(1) * STRETCH..end).step_by(STRETCH as usize) {
                let Some(stretch) = private.peek_mut(&start) else { continue };
                let common = start.max(*addr)..end.min(start + stretch.len() as u64);
                if !common.is_empty() {
                    let part = |origin: Addr| (common.start - origin) as usize..(common.end - origin) as usize;
                    stretch[part(start)].copy_from_slice(&bytes[part(*addr)]);
                }
            }
        }
    }

    pub fn figures(&self) -> CacheFigures {
        let shared = self.shared.borrow();
        let parts = [
            (shared.bytes, shared.blocks.len()),
            self.recent.borrow().size(),
            self.private.borrow().size(),
            self.indexes.borrow().size(),
        ];
        let (bytes, entries) = parts.into_iter().fold((0, 0), |all, part| (all.0 + part.0, all.1 + part.1));
        let hits = self.requests.get().saturating_sub(self.misses.get());
        CacheFigures { bytes, entries, hit_rate: hits as f64 / self.requests.get().max(1) as f64 }
    }

    pub fn reset_hit_rate(&self) {
        self.requests.set(0);
        self.misses.set(0);
    }

    /// A block that all ranks hold.
    fn common(&self, addr: Addr, len: u64) -> Option<Rc<[u8]>> {
        let first = |block: &Rc<[u8]>| match block.len() as u64 == len {
            true => Some(block.clone()),
            false => block.get(..len as usize).map(Rc::from),
        };
        self.recent
            .borrow()
            .get(addr)
            .and_then(first)
            .or_else(|| self.shared.borrow().blocks.get(&addr).and_then(first))
    }

    fn fetch(&self, addr: Addr, len: u64, end: Addr, way: &Way) -> Result<Rc<[u8]>> {
        let is_index = matches!(way, Way::Index);
        let read = |addr, len| {
            if !is_index {
                self.indexes.borrow_mut().clear();
            }
            self.misses.update(|misses| misses + 1);
            let mut bytes = Vec::new();
            resize(&mut bytes, len)?;
            self.disk.borrow().read(addr, &mut bytes)?;
            self.tears.iter().for_each(|tear| tear.overlay(addr, &mut bytes));
            self.image.borrow().iter().for_each(|image| image.overlay(addr, &mut bytes));
            self.withheld.borrow().apply(addr, &mut bytes);
            Ok(bytes)
        };
        if len > STRETCH || matches!(way, Way::Uncached) || self.is_far(addr) {
            return read(addr, len).map(Rc::from);
        }
        let cache = if is_index { &self.indexes } else { &self.private };
        let mut cache = cache.borrow_mut();
        let start = addr / STRETCH * STRETCH;
        let part = (addr - start) as usize..(addr + len - start) as usize;
        if let Some(block) = cache.get(&start).and_then(|stretch| stretch.get(part.clone())) {
            return Ok(block.into());
        }
        // A page more than the stretch serves most blocks that cross its end.
        let reach = (start + STRETCH + 4096).min(end).max(addr + len);
        let stretch = read(start, reach - start)?;
        let (block, weight) = (stretch[part].into(), stretch.len());
        cache.insert(start, stretch, weight);
        Ok(block)
    }
}

impl Reader<'_> {
    /// The end of the file, or of its first member.
    fn near_end(&self) -> Addr {
        match (&self.way, &*self.metadata.watch.borrow()) {
            (Way::Any | Way::Index | Way::Uncached, Some(watch)) => self.end.max(watch.reach.get()),
            _ => self.end,
        }
    }
}

impl Source for Reader<'_> {
    fn widths(&self) -> Widths {
        self.metadata.widths
    }

    fn end(&self) -> Addr {
        if self.metadata.far == Addr::MAX {
            return self.near_end();
        }
        let disk = self.metadata.disk.borrow();
        let len =
            |start: u64| self.end_at(start.saturating_sub(disk.base)).saturating_sub(start.saturating_sub(disk.base));
        disk.seams().far_starts().map(len).fold(self.near_end(), u64::saturating_add)
    }

    /// A member that is missing holds nothing.
    fn end_at(&self, addr: Addr) -> Addr {
        if self.metadata.is_far(addr) { self.metadata.disk.borrow().end_at(addr).unwrap_or(0) } else { self.near_end() }
    }

    fn filters(&self) -> Rc<dyn Filters> {
        self.metadata.filters.clone()
    }

    fn read(&self, addr: Addr, len: u64) -> Result<Rc<[u8]>, FormatError> {
        let reach = self.end_at(addr);
        let past_end = FormatError::PastEnd { addr, len, end: reach };
        if addr.checked_add(len).is_none_or(|end| end > reach) {
            return Err(past_end);
        }
        self.metadata.requests.update(|requests| requests + 1);
        let is_stale = matches!(self.way, Way::Any | Way::Index | Way::Uncached) && self.metadata.has_moved();
        let shared = self.metadata.common(addr, len).filter(|_| !is_stale);
        let block = match (shared, &self.way) {
            (Some(block), _) => block,
            (None, Way::SharedOnly(missed)) => {
                missed.set(true);
                return Err(past_end);
            }
            (None, way) => {
                let carried = |error: Error| FormatError::Source(Box::new(error));
                // A file that is open beside its writer need not be as long as its superblock says.
                if len > STRETCH && addr + len > self.metadata.length.get() && !self.metadata.is_far(addr) {
                    let end = self.metadata.disk.borrow().end().map_err(carried)?;
                    self.metadata.length.set(end);
                    if addr + len > end {
                        return Err(FormatError::PastEnd { addr, len, end });
                    }
                }
                self.metadata.fetch(addr, len, reach, way).map_err(carried)?
            }
        };
        if let Way::Recorded(record) = &self.way {
            record.borrow_mut().insert(addr, block.clone());
        }
        Ok(block)
    }
}
