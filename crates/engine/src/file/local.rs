//! What one rank has done to a file. It steers a message or an allocation only once an agreement has carried it.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use h5keel_format::superblock::Superblock;
use h5keel_format::{Addr, Extent};
use h5keel_io::{Mode, Opening, Posix, Volume};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::garbage::Garbage;
use crate::causes::Attempt;
use crate::commit::Step;
use crate::error::{Error, Result};
use crate::header::Edits;
use crate::journal::Journal;
use crate::transfer::{ChunkCache, Flow};

/// The edits of each object's attributes, in the order in which a commit takes them.
pub type Attributes = BTreeMap<Addr, Edits>;

pub struct Local {
    /// As this rank last read or wrote it. Only rank 0 follows its changes.
    pub superblock: RefCell<Superblock>,
    pub attributes: RefCell<FxHashMap<Addr, Edits>>,
    /// The creation order of each object's next attribute, where that has moved on since the last commit.
    pub attribute_orders: RefCell<FxHashMap<Addr, u64>>,
    /// The objects whose attributes it has edited since the ranks last pooled theirs, if they ever have.
    pub unpooled: RefCell<Option<BTreeSet<Addr>>>,
    pub journal: RefCell<Journal>,
    /// The chunk cache. In a serial file it holds writes too.
    pub chunks: ChunkCache,
    /// Those of the last transfer. Fresh memory would cost the next a fault for each page.
    pub buffers: Cell<[Vec<u8>; 2]>,
    /// The objects that have a [`crate::Node`], with what their nodes share. Such an object outlives its last link.
    pub nodes: RefCell<FxHashMap<Addr, Rc<()>>>,
    pub(crate) garbage: RefCell<Garbage>,
    /// On rank 0: what spills have left for the next commit to write in place.
    pub withheld: RefCell<Vec<Step>>,
    /// In a file that another program may change, the extents of datasets that have left the cache. The program has
    /// sized its buffers by them, so they stay the same whatever a writer does.
    pub extents: RefCell<FxHashMap<Addr, Extent>>,
    /// Where the external files of datasets are, as this rank was last told.
    pub external_directories: RefCell<FxHashMap<Addr, PathBuf>>,
    pub unsynced_externals: Unsynced,
    /// This rank has written raw data.
    pub has_written: Cell<bool>,
    /// The values that the ranks hold have been stored, by this rank or another alone.
    pub knows_held_stored: Cell<bool>,
    /// The program has asked this rank where raw data lies, and may go there without the library.
    pub has_told_offset: Cell<bool>,
    pub last_commit: Cell<Instant>,
    /// When rank 0 last made sure that no other program had changed the file.
    pub last_look: Cell<Instant>,
    /// `H5Fset_mpi_atomicity`: no transfer may see, or leave, a part of another.
    pub is_atomic: Cell<bool>,
    /// This rank is in an atomic transfer, which may be made of several.
    pub has_turn: Cell<bool>,
    /// A collective step is under way. A filter or conversion callback may not begin another, or change the file.
    pub is_busy: Cell<bool>,
    pub is_closed: Cell<bool>,
    /// Why the file takes no more changes.
    pub broken: RefCell<Option<String>>,
    /// Why raw data that this rank wrote, or heard of, is missing.
    pub incomplete: RefCell<Option<String>>,
    /// The topics on which this rank has warned.
    pub warned: RefCell<BTreeSet<&'static str>>,
    stamp: Cell<u64>,
    weight: Cell<usize>,
}

impl Local {
    pub fn new(superblock: Superblock, journal: Journal) -> Self {
        Self {
            superblock: superblock.into(),
            attributes: RefCell::default(),
            attribute_orders: RefCell::default(),
            unpooled: RefCell::default(),
            journal: journal.into(),
            chunks: ChunkCache::default(),
            buffers: Cell::default(),
            nodes: RefCell::default(),
            garbage: RefCell::default(),
            withheld: RefCell::default(),
            extents: RefCell::default(),
            external_directories: RefCell::default(),
            unsynced_externals: Unsynced::default(),
            has_written: false.into(),
            knows_held_stored: false.into(),
            has_told_offset: false.into(),
            last_commit: Instant::now().into(),
            last_look: Instant::now().into(),
            is_atomic: false.into(),
            has_turn: false.into(),
            is_busy: false.into(),
            is_closed: false.into(),
            broken: None.into(),
            incomplete: None.into(),
            warned: RefCell::default(),
            stamp: 0.into(),
            weight: 0.into(),
        }
    }

    /// Drops the changes that a failed close could not save.
    pub fn close(&self) {
        self.is_closed.set(true);
        self.attributes.take();
        self.withheld.take();
        self.chunks.clear();
        self.buffers.take();
        self.garbage.take();
        self.extents.take();
        self.advance_stamp();
    }

    /// Whether the journal or the chunk cache holds writes that a replay would put in the file.
    pub fn has_waiting_writes(&self) -> bool {
        !self.journal.borrow().datasets.is_empty() || self.chunks.has_writes()
    }

    /// [`Local::has_waiting_writes`], for one dataset.
    pub fn has_waiting_writes_to(&self, dataset: Addr) -> bool {
        self.journal.borrow().datasets.contains_key(&dataset) || self.chunks.has_writes_to(dataset)
    }

    /// Runs a `change` of the edits of this `object`'s attributes.
    #[inline]
    pub fn edit_attributes<T>(&self, object: Addr, change: impl FnOnce(&mut Edits) -> T) -> T {
        self.unpooled.borrow_mut().iter_mut().for_each(|unpooled| _ = unpooled.insert(object));
        let mut attributes = self.attributes.borrow_mut();
        let edits = attributes.entry(object).or_default();
        let before = edits.weight();
        let value = change(edits);
        self.gain_weight(edits.weight());
        self.lose_weight(before);
        if edits.is_empty() {
            attributes.remove(&object);
        }
        self.advance_stamp();
        value
    }

    pub fn take_attributes(&self) -> Attributes {
        self.attributes.take().into_iter().collect()
    }

    /// While this stays the same, so do all attributes, and the places of all chunks.
    pub fn stamp(&self) -> u64 {
        self.stamp.get()
    }

    /// Returns the new stamp, which is greater than all before it.
    pub fn advance_stamp(&self) -> u64 {
        self.advance_stamp_past(0)
    }

    pub fn advance_stamp_past(&self, other: u64) -> u64 {
        self.stamp.set(self.stamp.get().max(other) + 1);
        self.stamp.get()
    }

    /// About the memory that a commit would free.
    pub fn weight(&self) -> usize {
        self.weight.get()
    }

    pub fn gain_weight(&self, bytes: usize) {
        self.weight.set(self.weight.get() + bytes);
    }

    pub fn lose_weight(&self, bytes: usize) {
        self.weight.set(self.weight.get().saturating_sub(bytes));
    }

    /// Makes the file refuse every later change. The first cause is the one that it gives.
    pub fn break_off(&self, cause: &Error) {
        self.broken.borrow_mut().get_or_insert_with(|| cause.to_string());
    }

    /// Many programs ignore what a write returns, so `H5Fclose` reports it again.
    pub fn note_lost_data(&self, cause: &Error) {
        self.incomplete.borrow_mut().get_or_insert_with(|| cause.to_string());
    }

    /// A write has lost its data at whichever step it failed, unless it was refused for its arguments.
    pub fn note_failed_transfer(&self, flow: Flow, cause: &Error) {
        if flow == Flow::Write && cause.is_mishap() {
            self.note_lost_data(cause);
        }
    }
}

/// The external files that this rank has opened for writing since they were last synced.
#[derive(Clone, Default)]
pub struct Unsynced(Arc<Mutex<BTreeSet<PathBuf>>>);

impl Unsynced {
    pub fn add(&self, path: PathBuf) {
        self.0.lock().insert(path);
    }

    pub fn sync(&self) -> Result<()> {
        let paths = std::mem::take(&mut *self.0.lock());
        paths.into_iter().try_for_each(|path| {
            let opening = Opening::plain(Mode::Write);
            match Posix.open(&path, opening).and_then(|file| file.sync()) {
                // The program may have moved it away already.
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                    Err(Error::Io { operation: Attempt::Sync, offset: 0, path: path.display().to_string(), cause })
                }
                _ => Ok(()),
            }
        })
    }
}
