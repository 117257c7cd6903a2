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

/// The most that all such datasets of a file hold together.
pub const MOST: u64 = 128 << 20;

/// Shelves that are not in use are dropped beyond this, if they hold no writes.
const IDLE: u64 = 32 << 20;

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

    /// Keeps the cell even if there is no room, since the caller is about to use it.
    pub fn insert(&mut self, key: Key, cell: Cell) -> &mut Cell {
        (self.weight, self.bytes) = (self.weight + cell.weight(), self.bytes + cell.weight() - OVERHEAD);
        self.cells.get_or_insert_mut(key, || cell)
    }

    /// Takes out the oldest cells if there is no room for `bytes` more. Small ones go many at a time, to be written together.
    pub fn evict_for(&mut self, bytes: u64) -> Vec<(Key, Cell)> {
        let is_over = |shelf: &Self, capacity: u64| {
            shelf.bytes + bytes > capacity || shelf.weight - SHELF_OVERHEAD > capacity.max(LEAST) * 2
        };
        let (mut evicted, mut capacity) = (Vec::new(), self.capacity);
        while is_over(self, capacity)
            && let Some((key, cell)) = self.cells.pop_lru()
        {
            (self.weight, self.bytes) = (self.weight - cell.weight(), self.bytes + OVERHEAD - cell.weight());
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
        keys.into_iter()
            .filter_map(|key| self.cells.pop_entry(&key))
            .inspect(|(_, cell)| {
                (self.weight, self.bytes) = (self.weight - cell.weight(), self.bytes + OVERHEAD - cell.weight());
            })
            .collect()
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

struct Shelves {
    idle: LruCache<Addr, Box<Shelf>, FxBuildHasher>,
    idle_weight: u64,
    written: BTreeMap<Addr, Box<Shelf>>,
    written_weight: u64,
    /// The datasets whose shelves a transfer has, and whether those had writes.
    lent: Vec<(Addr, bool)>,
    /// The sizes that the program has set for open datasets, each with the count of its openings.
    sizes: FxHashMap<Addr, (u64, usize)>,
    total_size: u128,
}

impl Default for Shelves {
    fn default() -> Self {
        let (written, lent, sizes) = Default::default();
        let idle = LruCache::unbounded_with_hasher(FxBuildHasher);
        Self { idle, idle_weight: 0, written, written_weight: 0, lent, sizes, total_size: 0 }
    }
}

impl Shelves {
    fn take(&mut self, dataset: Addr) -> Option<Box<Shelf>> {
        match self.written.remove(&dataset) {
            Some(shelf) => Some(shelf).inspect(|shelf| self.written_weight -= shelf.weight),
            None => self.idle.pop(&dataset).inspect(|shelf| self.idle_weight -= shelf.weight),
        }
    }

    fn put(&mut self, dataset: Addr, shelf: Box<Shelf>) {
        while u128::from(self.idle_weight) > u128::from(IDLE) + self.total_size
            && let Some((_, oldest)) = self.idle.pop_lru()
        {
            self.idle_weight -= oldest.weight;
        }
        if shelf.has_writes() {
            self.written_weight += shelf.weight;
            self.written.insert(dataset, shelf);
        } else {
            self.idle_weight += shelf.weight;
            self.idle.push(dataset, shelf);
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
        let size = shelves.sizes.get(&dataset).map(|(size, _)| *size);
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
        self.0.borrow().written_weight > IDLE
    }

    /// An opening of the `dataset` has asked for a cache of this `size`. As in stock HDF5, the first one's holds.
    pub fn open(&self, dataset: Addr, size: u64) {
        let shelves = &mut *self.0.borrow_mut();
        let (size, openings) = shelves.sizes.entry(dataset).or_insert((size.min(u64::MAX / 4), 0));
        shelves.total_size += if *openings == 0 { u128::from(*size) } else { 0 };
        *openings += 1;
    }

    /// Undoes [`ChunkCache::open`].
    pub fn close(&self, dataset: Addr) {
        let shelves = &mut *self.0.borrow_mut();
        let Some((size, openings)) = shelves.sizes.get_mut(&dataset) else { return };
        *openings -= 1;
        if *openings == 0 {
            shelves.total_size -= u128::from(*size);
            shelves.sizes.remove(&dataset);
            if shelves.idle.peek(&dataset).is_some_and(|shelf| shelf.weight > LEAST) {
                shelves.take(dataset);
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

    pub fn clear(&self) {
        let shelves = &mut *self.0.borrow_mut();
        shelves.idle.clear();
        shelves.written.clear();
        (shelves.idle_weight, shelves.written_weight) = (0, 0);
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
