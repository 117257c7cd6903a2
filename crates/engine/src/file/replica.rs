//! What all ranks of a file hold alike. It may steer messages and allocations, so only a structural call changes it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use h5keel_format::{Addr, Coords};
use rustc_hash::{FxHashMap, FxHashSet};

use super::held::Held;
use super::regions::Regions;
use crate::header::Object;
use crate::index::Placed;
use crate::properties::FormatVersion;

/// Whether this program is the one that may change the file's metadata.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tenure {
    #[default]
    Unclaimed,
    /// Another program was first.
    Guest,
    /// Unless it `is_sure`, no lock keeps others out, and the superblock must be watched for signs of them.
    Owner { is_sure: bool },
}

/// By how much the link count of each named datatype changes.
pub type TypeUses = BTreeMap<Addr, i32>;

/// Which objects count towards the link counts of what they lead to.
///
/// Stock HDF5 deletes an object when it has no links and its last identifier is closed. Closing is private here, so
/// an object *lets go* of what it holds as soon as its count falls to zero, and takes hold again if it is relinked.
#[derive(Default)]
pub struct Holds {
    /// The objects that have let go.
    pub released: FxHashSet<Addr>,
    /// The objects that have let go, or taken hold, since the last commit. Their attributes are yet to be counted.
    pub flipped: BTreeSet<Addr>,
    /// What the attributes of objects that were written early, to free memory, do to the counts of committed types.
    pub withheld: TypeUses,
    /// The objects that never had a link, and that were open at the last commit.
    pub anonymous: BTreeSet<Addr>,
    /// The objects that have let go since the last sweep.
    pub unswept: Vec<Addr>,
}

impl Holds {
    /// Returns whether that is a change.
    pub fn set_released(&mut self, addr: Addr, is_released: bool) -> bool {
        let has_changed = if is_released { self.released.insert(addr) } else { self.released.remove(&addr) };
        if has_changed && !self.flipped.remove(&addr) {
            self.flipped.insert(addr);
        }
        self.unswept.extend(Some(addr).filter(|_| has_changed && is_released));
        has_changed
    }
}

/// What has happened to the file as a whole.
#[derive(Clone, Copy, Default)]
pub struct History {
    pub tenure: Tenure,
    /// The file was there before the open, or has been synced, so a commit must not endanger what it holds.
    pub is_on_disk: bool,
    /// A writer had not closed the file when it was opened.
    pub was_left_open: bool,
    /// The file is longer than its superblock says. Strings may lie there, so any change takes that part in.
    pub has_tail: bool,
    /// Variable-length data has been written, which only a commit can free the old values of.
    pub has_new_heap_data: bool,
    pub has_committed: bool,
    /// Counts commits and spills.
    pub saves: u64,
}

pub struct Replica {
    /// The objects that structural calls have loaded or made.
    pub objects: FxHashMap<Addr, Rc<Object>>,
    /// The objects that have changed since the last commit.
    pub dirty: BTreeSet<Addr>,
    /// The chunks that this job has placed, for each dataset.
    pub placed: FxHashMap<Addr, Rc<Placed>>,
    /// How many placeholders have been given to chunks that threads filter, and whose places not all ranks know yet.
    pub placeholders: u64,
    pub held: Held,
    pub holds: Holds,
    pub regions: Regions,
    /// For datasets from before the open, a bit for each axis whose edge has been searched for what a killed writer left.
    pub searched_axes: FxHashMap<Addr, u32>,
    /// How far datasets that have shrunk since the last commit hold values in their edge chunks.
    pub uncleared: BTreeMap<Addr, Coords>,
    pub history: History,
    /// The oldest format that new objects may use. `H5Fset_libver_bounds` can change it, and the newest.
    pub oldest_format: FormatVersion,
    pub newest_format: FormatVersion,
}

impl Replica {
    pub fn new(history: History, oldest_format: FormatVersion, newest_format: FormatVersion) -> Self {
        Self {
            objects: FxHashMap::default(),
            dirty: BTreeSet::new(),
            placed: FxHashMap::default(),
            placeholders: 0,
            held: Held::default(),
            holds: Holds::default(),
            regions: Regions::default(),
            searched_axes: FxHashMap::default(),
            uncleared: BTreeMap::new(),
            history,
            oldest_format,
            newest_format,
        }
    }

    /// Whether this job has created the object, and no commit or spill has written its header yet.
    pub fn is_unsaved(&self, addr: Addr) -> bool {
        self.objects.get(&addr).is_some_and(|object| object.stored.is_none())
    }

    /// Frees the memory of a file that has been closed.
    pub fn empty(&mut self) {
        *self = Self::new(History::default(), self.oldest_format, self.newest_format);
    }

    pub fn has_changes(&self) -> bool {
        !self.dirty.is_empty() || !self.regions.is_empty()
    }
}
