//! The chunk cache: for each dataset a *shelf* of *cells*, which hold elements as the dataset's type has them.
//!
//! A cell is a filtered chunk, or a slice of unfiltered data. In a serial file it also gathers writes, and is then read
//! from the file only if the program reads it, or to be filtered again.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use h5keel_format::{Addr, Coords};
use lru::LruCache;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Window;
use crate::error::Result;

/// A dataset whose cache the program has not sized holds this much, or what one transfer touches up to [`MOST`].
pub const LEAST: u64 = 8 << 20;

/// The most that all such datasets of a file hold together in shelves with writes, and again in shelves without.
pub const MOST: u64 = 128 << 20;

/// Where so many are open that this much for each is more, they may hold that for reads. Stock HDF5 gives each its own.
const EACH: u64 = 2 << 20;

/// The most that is kept of datasets that are not open.
const CLOSED: u64 = 32 << 20;

/// What a cell counts for beyond its elements, and a shelf beyond its cells.
const OVERHEAD: u64 = 256;
const SHELF_OVERHEAD: u64 = 4096;

/// A chunk's coordinates, and the cell's first element in it.
pub type Key = (Coords, u64);

pub struct Cell {
    /// Its marks are the elements that wait to be written.
    pub window: Window,
    /// The unmarked elements are as the file has them.
    pub is_loaded: bool,
    pub has_writes: bool,
    /// A write may change part of a chunk whose checksum is wrong.
    pub skips_checksums: bool,
}

impl Cell {
    pub fn new(element: usize, elements: u64) -> Result<Self> {
        let mut window = Window::new(element);
        window.begin(0..elements)?;
        Ok(Self { window, is_loaded: false, has_writes: false, skips_checksums: false })
    }

    fn weight(&self) -> u64 {
        self.window.bytes().len() as u64 + OVERHEAD
    }
}

pub struct Shelf {
    cells: LruCache<Key, Cell, FxBuildHasher>,
    weight: u64,
    /// The bytes of elements that it may hold, and that it does.
    pub capacity: u64,
    bytes: u64,
    /// The cells that have been written since the shelf was last stored. Some may have left it since.
    pub written: Vec<Key>,
    /// No transfer has used it yet.
    pub is_new: bool,
}

impl Shelf {
    fn new(capacity: u64) -> Self {
        let cells = LruCache::unbounded_with_hasher(FxBuildHasher);
        Self { cells, weight: SHELF_OVERHEAD, capacity, bytes: 0, written: Vec::new(), is_new: true }
    }

    pub fn get(&mut self, key: &Key) -> Option<&mut Cell> {
        self.cells.get_mut(key)
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.cells.contains(key)
    }

    /// Keeps the cell even if there is no room, since the caller is about to use it.
    pub fn insert(&mut self, key: Key, cell: Cell) -> &mut Cell {
        self.remove(&key);
        (self.weight, self.bytes) = (self.weight + cell.weight(), self.bytes + cell.weight() - OVERHEAD);
        self.cells.get_or_insert_mut(key, || cell)
    }

    fn remove(&mut self, key: &Key) -> Option<(Key, Cell)> {
        self.cells.pop_entry(key).inspect(|(_, cell)| self.deduct(cell))
    }

    fn deduct(&mut self, cell: &Cell) {
        (self.weight, self.bytes) = (self.weight - cell.weight(), self.bytes + OVERHEAD - cell.weight());
    }

    fn lacks_room(&self, bytes: u64, capacity: u64) -> bool {
        self.bytes + bytes > capacity || self.weight - SHELF_OVERHEAD > capacity.max(LEAST) * 2
    }

    /// As [`Shelf::evict_for`], but cells with writes stay.
    pub fn evict_unwritten_for(&mut self, bytes: u64) -> Vec<(Key, Cell)> {
        let mut evicted = Vec::new();
        while self.lacks_room(bytes, self.capacity)
            && self.written.len() < self.cells.len()
            && let Some((key, cell)) = self.cells.pop_lru()
        {
            if cell.has_writes {
                self.cells.push(key, cell);
            } else {
                self.deduct(&cell);
                evicted.push((key, cell));
            }
        }
        evicted
    }

    /// Takes out the oldest cells if there is no room for `bytes` more. Small ones go many at a time, to be written together.
    pub fn evict_for(&mut self, bytes: u64) -> Vec<(Key, Cell)> {
        let (mut evicted, mut capacity) = (Vec::new(), self.capacity);
        while self.lacks_room(bytes, capacity)
            && let Some((key, cell)) = self.cells.pop_lru()
        {
            self.deduct(&cell);
            if cell.has_writes && bytes < self.capacity / 64 {
                capacity = self.capacity - self.capacity / 8;
            }
            evicted.push((key, cell));
        }
        if self.written.len() > 2 * self.cells.len() {
            self.written = self.cells.iter().filter(|(_, cell)| cell.has_writes).map(|(key, _)| key.clone()).collect();
        }
        evicted
    }

    /// Takes out the cells that have writes.
    pub fn take_written(&mut self) -> Vec<(Key, Cell)> {
        let keys = std::mem::take(&mut self.written);
        let take = |key: &Key| self.cells.peek(key).is_some_and(|cell| cell.has_writes).then(|| self.remove(key))?;
        keys.iter().filter_map(take).collect()
    }

    pub fn has_writes(&self) -> bool {
        !self.written.is_empty()
    }

    pub fn clear(&mut self) {
        self.cells.clear();
        self.written.clear();
        (self.weight, self.bytes) = (SHELF_OVERHEAD, 0);
    }
}

/// The shelves of one file.
#[derive(Default)]
pub struct ChunkCache(RefCell<Shelves>);

#[derive(Default)]
struct Shelves {
    /// Those without writes: of the datasets that are open, and of the others.
    open: Rack,
    closed: Rack,
    written: BTreeMap<Addr, Box<Shelf>>,
    written_weight: u64,
    /// The datasets whose shelves a transfer has, and whether those had writes.
    lent: Vec<(Addr, bool)>,
    /// For each open dataset, the size that the program has set and the count of its openings.
    sizes: FxHashMap<Addr, (Option<u64>, usize)>,
    total_size: u128,
}

struct Rack {
    shelves: LruCache<Addr, Box<Shelf>, FxBuildHasher>,
    weight: u64,
}

impl Default for Rack {
    fn default() -> Self {
        Self { shelves: LruCache::unbounded_with_hasher(FxBuildHasher), weight: 0 }
    }
}

impl Rack {
    fn take(&mut self, dataset: Addr) -> Option<Box<Shelf>> {
        self.shelves.pop(&dataset).inspect(|shelf| self.weight -= shelf.weight)
    }

    /// Drops the oldest of the others, until all weigh at most `most`.
    fn put(&mut self, dataset: Addr, shelf: Box<Shelf>, most: u128) {
        self.weight += shelf.weight;
        while u128::from(self.weight) > most
            && let Some((_, oldest)) = self.shelves.pop_lru()
        {
            self.weight -= oldest.weight;
        }
        self.shelves.push(dataset, shelf);
    }
}

impl Shelves {
    fn take(&mut self, dataset: Addr) -> Option<Box<Shelf>> {
        match self.written.remove(&dataset) {
            Some(shelf) => Some(shelf).inspect(|shelf| self.written_weight -= shelf.weight),
            None => self.open.take(dataset).or_else(|| self.closed.take(dataset)),
        }
    }

    fn put(&mut self, dataset: Addr, shelf: Box<Shelf>) {
        if shelf.has_writes() {
            self.written_weight += shelf.weight;
            self.written.insert(dataset, shelf);
        } else if self.sizes.contains_key(&dataset) {
            self.open.put(dataset, shelf, u128::from(MOST.max(EACH * self.sizes.len() as u64)) + self.total_size);
        } else if shelf.weight <= CLOSED {
            self.closed.put(dataset, shelf, CLOSED.into());
        }
    }
}

/// A dataset's shelf, for one transfer. No borrow is held meanwhile, since a filter or a conversion may be the user's.
pub struct Loan<'a> {
    cache: &'a ChunkCache,
    dataset: Addr,
    shelf: Option<Box<Shelf>>,
    /// The program has set the capacity.
    pub is_sized: bool,
}

impl ChunkCache {
    /// `None` if a transfer has the shelf already, so that the caller is one of its callbacks.
    pub fn lend(&self, dataset: Addr) -> Option<Loan<'_>> {
        let shelves = &mut *self.0.borrow_mut();
        if shelves.lent.iter().any(|(lent, _)| *lent == dataset) {
            return None;
        }
        let size = shelves.sizes.get(&dataset).and_then(|(size, _)| *size);
        let mut shelf = shelves.take(dataset).unwrap_or_else(|| Box::new(Shelf::new(LEAST)));
        shelf.capacity = size.unwrap_or(shelf.capacity.clamp(LEAST, MOST));
        shelves.lent.push((dataset, shelf.has_writes()));
        Some(Loan { cache: self, dataset, shelf: Some(shelf), is_sized: size.is_some() })
    }

    pub fn has_writes(&self) -> bool {
        self.0.try_borrow().map_or(true, |it| !it.written.is_empty() || it.lent.iter().any(|(_, had)| *had))
    }

    pub fn has_writes_to(&self, dataset: Addr) -> bool {
        let shelves = self.0.borrow();
        shelves.written.contains_key(&dataset) || shelves.lent.contains(&(dataset, true))
    }

    /// The datasets that have writes.
    pub fn written(&self) -> Vec<Addr> {
        self.0.borrow().written.keys().copied().collect()
    }

    /// Whether writes take up much of the cache.
    pub fn is_crowded(&self) -> bool {
        self.0.borrow().written_weight > CLOSED
    }

    /// The `dataset` is opened, perhaps with a cache of this `size`. As in stock HDF5, the first opening decides.
    pub fn open(&self, dataset: Addr, size: Option<u64>) {
        let shelves = &mut *self.0.borrow_mut();
        let (size, openings) = shelves.sizes.entry(dataset).or_insert((size.map(|size| size.min(u64::MAX / 4)), 0));
        shelves.total_size += u128::from(size.filter(|_| *openings == 0).unwrap_or(0));
        *openings += 1;
    }

    /// Undoes [`ChunkCache::open`]. Cells without writes outlast the last opening only if they `are_costly` to load.
    pub fn close(&self, dataset: Addr, are_costly: bool) {
        let shelves = &mut *self.0.borrow_mut();
        let Some((size, openings)) = shelves.sizes.get_mut(&dataset) else { return };
        *openings -= 1;
        if *openings == 0 {
            shelves.total_size -= u128::from(size.unwrap_or(0));
            shelves.sizes.remove(&dataset);
            if let Some(shelf) = shelves.open.take(dataset).filter(|_| are_costly) {
                shelves.put(dataset, shelf);
            }
        }
    }

    /// Drops a dataset's cells, with any writes that they hold.
    pub fn forget(&self, dataset: Addr) {
        let shelves = &mut *self.0.borrow_mut();
        if let Some(mut shelf) = shelves.take(dataset) {
            shelf.clear();
            shelves.put(dataset, shelf);
        }
    }

    /// Drops the shelves that have no writes.
    pub fn forget_unwritten(&self) {
        let shelves = &mut *self.0.borrow_mut();
        (shelves.open, shelves.closed) = Default::default();
    }

    pub fn clear(&self) {
        self.forget_unwritten();
        let shelves = &mut *self.0.borrow_mut();
        (shelves.written, shelves.written_weight) = Default::default();
    }
}

impl Loan<'_> {
    /// For data that is not in chunks, or that the journal would otherwise hold.
    pub fn ignore_size(&mut self) {
        if std::mem::take(&mut self.is_sized) {
            self.capacity = self.capacity.clamp(LEAST, MOST);
        }
    }

    /// Whether the shelf can hold the `bytes` that a transfer touches. Unless the program has sized it, it grows to that.
    pub fn make_room(&mut self, bytes: u64) -> bool {
        let shelves = self.cache.0.borrow();
        let others = u128::from(shelves.written_weight).saturating_sub(shelves.total_size);
        if !self.is_sized {
            if u128::from(bytes.max(self.bytes)) + others > MOST.into() {
                return false;
            }
            self.capacity = self.capacity.max(bytes);
        }
        bytes <= self.capacity
    }
}

impl Deref for Loan<'_> {
    type Target = Shelf;

    fn deref(&self) -> &Shelf {
        self.shelf.as_ref().expect("it is given back only when it is dropped")
    }
}

impl DerefMut for Loan<'_> {
    fn deref_mut(&mut self) -> &mut Shelf {
        self.shelf.as_mut().expect("it is given back only when it is dropped")
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let shelves = &mut *self.cache.0.borrow_mut();
        shelves.lent.retain(|(lent, _)| *lent != self.dataset);
        if let Some(mut shelf) = self.shelf.take() {
            shelf.is_new = false;
            shelves.put(self.dataset, shelf);
        }
    }
}
