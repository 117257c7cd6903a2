//! An open file, as one rank holds it.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Instant;

use h5keel_common::settings::{Log, Settings};
use h5keel_format::filter::Registry;
use h5keel_format::superblock::{Extension, Superblock};
use h5keel_format::{Addr, Coords, Extent, FormatError, Source, Widths};
use h5keel_io::MAX_FILE_LEN;
use h5keel_protocol::Team;
use rustc_hash::FxHashMap;

use super::agree::{Digest, Purpose};
use super::counts::Holds;
use super::dataset::Unsynced;
use super::heap::Collections;
use super::listing::Listings;
use super::metadata::Metadata;
use super::object::{Body, Object, Sharing};
use super::properties::{FileAccess, FormatVersion};
use super::reference::Regions;
use super::report::Reporter;
use super::table::Edits;
use super::tenure::Tenure;
use crate::commit::Step;
use crate::error::{Call, Error, Result};
use crate::index::Placed;
use crate::journal::Journal;
use crate::space::Space;
use crate::transfer::ChunkCache;
use crate::transfer::plan::Site;

/// How many unchanged objects each cache may keep.
pub(super) const CACHED_OBJECTS: usize = 8192;

/// About the memory that a changed object takes.
const OBJECT_WEIGHT: usize = 1024;

pub struct File {
    /// As the program gave it.
    pub name: PathBuf,
    pub access: FileAccess,
    pub settings: Settings,
    pub extension: Extension,
    pub filters: Rc<Registry>,
    /// Those of `access`, until the program changes them.
    pub(super) oldest_format: Cell<FormatVersion>,
    pub(super) newest_format: Cell<FormatVersion>,
    pub(super) team: Team,
    pub(super) site: Site,
    pub(super) metadata: Metadata,
    pub(super) state: RefCell<State>,
    pub(super) space: RefCell<Space>,
    pub(super) journal: RefCell<Journal>,
    pub(super) chunk_cache: RefCell<ChunkCache>,
    pub(super) collections: RefCell<Collections>,
    pub(super) listings: Listings,
    pub(super) reporter: Option<Reporter>,
    /// A collective step is under way. A filter or conversion callback may not begin another, or change the file.
    pub(super) busy: Cell<bool>,
    /// `H5Fset_mpi_atomicity`: no transfer may see, or leave, a part of another.
    pub is_atomic: Cell<bool>,
    /// This rank is in an atomic transfer, which may be made of several.
    pub(super) has_turn: Cell<bool>,
}

pub(super) struct State {
    /// As this rank last read or wrote it. Only rank 0 follows its changes.
    pub superblock: Superblock,
    pub tenure: Tenure,
    /// The file was there before the open, or has been synced, so a commit must not endanger what it holds.
    pub is_on_disk: bool,
    /// A writer had not closed the file when it was opened.
    pub was_left_open: bool,
    /// The file is longer than its superblock says. Strings may lie there, so any change takes that part in.
    pub has_tail: bool,
    pub has_committed: bool,
    /// This rank has written raw data.
    pub has_written: bool,
    /// On rank 0: what spills have left for the next commit to write in place.
    pub withheld: Vec<Step>,
    /// For datasets from before the open, a bit for each axis whose edge has been searched for what a killed writer left.
    pub searched_axes: FxHashMap<Addr, u32>,
    /// How far datasets that have shrunk since the last commit hold values in their edge chunks.
    pub uncleared: BTreeMap<Addr, Coords>,
    /// In a file that another program may change, the extents of datasets that have left the cache. The program has sized its
    /// buffers by them, so they stay the same whatever a writer does.
    pub extents: FxHashMap<Addr, Extent>,
    /// The same on every rank: the objects that structural calls have loaded or made.
    pub shared: FxHashMap<Addr, Rc<Object>>,
    /// Those of them that have changed.
    pub dirty: BTreeSet<Addr>,
    pub placed: FxHashMap<Addr, Rc<Placed>>,
    pub digest: Digest,
    pub holds: Holds,
    pub regions: Regions,
    /// What this rank alone has read, and its edits of attributes.
    pub private: FxHashMap<Addr, Rc<Object>>,
    pub attributes: BTreeMap<Addr, Edits>,
    /// The creation order of each object's next attribute, where that has moved on.
    pub attribute_orders: FxHashMap<Addr, u64>,
    /// Where the external files of datasets are, as this rank was last told.
    pub external_directories: FxHashMap<Addr, PathBuf>,
    pub unsynced_externals: Unsynced,
    pub serial: u64,
    /// About the memory that a commit would free.
    pub weight: usize,
    pub last_commit: Instant,
    /// When rank 0 last made sure that no other program had changed the file.
    pub last_look: Instant,
    /// Counts commits and spills.
    pub commits: u64,
    /// Why raw data that this rank wrote, or heard of, is missing.
    pub incomplete: Option<String>,
    /// Why the file takes no more changes.
    pub broken: Option<String>,
    pub closed: bool,
    pub warned: BTreeSet<&'static str>,
}

impl State {
    /// Whether an object, an attribute or a region awaits a commit.
    pub fn has_changes(&self) -> bool {
        !self.dirty.is_empty() || !self.attributes.is_empty() || !self.regions.is_empty()
    }

    pub fn new(superblock: Superblock) -> Self {
        Self {
            superblock,
            was_left_open: false,
            tenure: Tenure::Unclaimed,
            is_on_disk: false,
            has_tail: false,
            has_committed: false,
            has_written: false,
            withheld: Vec::new(),
            searched_axes: FxHashMap::default(),
            uncleared: BTreeMap::new(),
            extents: FxHashMap::default(),
            shared: FxHashMap::default(),
            dirty: BTreeSet::new(),
            placed: FxHashMap::default(),
            digest: Digest::default(),
            holds: Holds::default(),
            regions: Regions::default(),
            private: FxHashMap::default(),
            attributes: BTreeMap::new(),
            attribute_orders: FxHashMap::default(),
            external_directories: FxHashMap::default(),
            unsynced_externals: Unsynced::default(),
            serial: 0,
            weight: 0,
            last_commit: Instant::now(),
            last_look: Instant::now(),
            commits: 0,
            incomplete: None,
            broken: None,
            closed: false,
            warned: BTreeSet::new(),
        }
    }

    pub fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }
}

/// One object of an open file. It holds no state, so it stays good across commits.
#[derive(Clone)]
pub struct Node {
    pub file: Rc<File>,
    pub addr: Addr,
}

impl Node {
    /// The object as it is now, read by this rank alone if need be. Do not hold it across a change.
    pub fn object(&self) -> Result<Rc<Object>> {
        self.file.object(self.addr)
    }

    /// Runs `look`. A damaged message that it meets has no address of its own, and gets this object's.
    pub(super) fn within<T>(&self, look: impl FnOnce() -> Result<T>) -> Result<T> {
        look().map_err(|error| error.at(self.addr))
    }

    pub fn at(&self, addr: Addr) -> Self {
        Self { file: self.file.clone(), addr }
    }
}

impl File {
    pub fn root(self: &Rc<Self>) -> Node {
        Node { file: self.clone(), addr: self.superblock().root }
    }

    pub fn superblock(&self) -> Ref<'_, Superblock> {
        Ref::map(self.state.borrow(), |state| &state.superblock)
    }

    pub fn widths(&self) -> Widths {
        self.metadata.widths
    }

    pub fn is_writable(&self) -> bool {
        self.metadata.disk.borrow().is_writable()
    }

    pub fn is_closed(&self) -> bool {
        self.state.borrow().closed
    }

    /// The size of the file, user block included, once all that has been allocated is written. It leaves out the
    /// spare room that an open file has at its end.
    pub fn size(&self) -> u64 {
        self.superblock().base + self.space.borrow().end()
    }

    /// Fails if raw data is said to lie outside the file. Another program may have lengthened that since the open,
    /// and stock's SWMR writer does so late.
    pub(super) fn check_inside(&self, what: &'static str, addr: Addr, len: u64) -> Result<()> {
        let known = self.space.try_borrow().map_or(self.metadata.end.get(), |space| space.end());
        if addr.saturating_add(len) <= known {
            return Ok(());
        }
        let end = if self.superblock().is_marked_open() { MAX_FILE_LEN } else { self.metadata.disk.borrow().end()? };
        Ok(FormatError::check_inside(what, addr, len, end.max(known))?)
    }

    /// Where the file is, whatever the working directory has become.
    pub fn path(&self) -> PathBuf {
        self.metadata.disk.borrow().path().to_owned()
    }

    /// While this stays the same, so do all attributes, and the places of all chunks.
    pub fn stamp(&self) -> u64 {
        self.state.borrow().serial
    }

    pub fn ranks(&self) -> u32 {
        self.team.size()
    }

    /// From now on no space is reused, so that a slow reader always finds what it was led to.
    pub fn keep_freed_space(&self) {
        self.space.borrow_mut().reuses = false;
    }

    /// Prints a warning on rank 0, the first time that its `topic` comes up.
    pub(super) fn warn_once(&self, topic: &'static str, line: std::fmt::Arguments<'_>) {
        if self.team.is_root() && self.state.borrow_mut().warned.insert(topic) {
            self.settings.say(Log::Warn, format_args!("{:?}: {line}", self.name));
        }
    }

    pub(super) fn check_open(&self) -> Result<()> {
        if self.is_closed() { Err(Error::Closed) } else { Ok(()) }
    }

    pub(super) fn check_writable(&self) -> Result<()> {
        self.check_open()?;
        match &self.state.borrow().broken {
            _ if !self.is_writable() => Err(Error::ReadOnly),
            Some(why) => Err(self.broken(why.clone())),
            None => self.check_team(),
        }
    }

    pub(super) fn check_team(&self) -> Result<()> {
        self.team.deserter().map_or(Ok(()), |rank| Err(self.broken(format!("rank {rank} had an internal error"))))
    }

    fn broken(&self, why: String) -> Error {
        Error::Broken { why, quiet: !self.team.is_root() }
    }

    /// What every call that changes the file checks first.
    pub(super) fn check_changeable(&self) -> Result<()> {
        self.check_idle()?;
        self.check_writable()
    }

    pub(super) fn sharing<'a>(&'a self, source: &'a dyn Source) -> Sharing<'a> {
        Sharing { source, table: self.extension.shared.as_ref() }
    }

    pub(super) fn object(&self, addr: Addr) -> Result<Rc<Object>> {
        self.check_open()?;
        let state = &mut *self.state.borrow_mut();
        if self.metadata.is_outdated.take() {
            self.forget_private_objects(state);
        }
        if let Some(object) = state.shared.get(&addr).or_else(|| state.private.get(&addr)) {
            return Ok(object.clone());
        }
        let mut object = self.metadata.read(|source| Object::read(self.sharing(source), addr))?;
        if let (Some(extent), Body::Dataset(description)) = (state.extents.remove(&addr), &mut object.body) {
            Rc::make_mut(description).extent = extent;
        }
        if state.private.len() >= CACHED_OBJECTS {
            self.forget_private_objects(state);
        }
        Ok(state.private.entry(addr).insert_entry(Rc::new(object)).get().clone())
    }

    fn forget_private_objects(&self, state: &mut State) {
        let extent = |(addr, object): (Addr, Rc<Object>)| {
            let description = object.description().ok().filter(|_| self.metadata.is_watched())?;
            description.can_change_extent().then(|| (addr, description.extent.clone()))
        };
        state.extents.extend(state.private.drain().filter_map(extent));
    }

    /// # Structural
    /// Runs `parse` with the same bytes on all ranks. If they lack any, they agree and rank 0 reads for all.
    pub(super) fn read_for_all<T>(&self, mut parse: impl FnMut(&dyn Source) -> Result<T>) -> Result<T> {
        if self.team.is_solo() {
            return self.metadata.read(parse);
        }
        if let Some(outcome) = self.metadata.read_shared(&mut parse) {
            return outcome;
        }
        let mut call = Call::new(&self.team);
        self.agree(&mut call, Purpose::Load, None)?;
        self.metadata.share(call.by_root(|| Ok(self.metadata.record(&mut parse)?.1))?);
        self.metadata.read_shared(parse).expect("rank 0 has sent every block that this reads")
    }

    /// # Structural
    pub(super) fn shared_object(&self, addr: Addr) -> Result<Rc<Object>> {
        self.check_open()?;
        if let Some(object) = self.state.borrow().shared.get(&addr) {
            return Ok(object.clone());
        }
        let private = self.state.borrow_mut().private.remove(&addr).filter(|_| self.team.is_solo());
        let object = private
            .map_or_else(|| self.read_for_all(|source| Object::read(self.sharing(source), addr)).map(Rc::new), Ok)?;
        let state = &mut *self.state.borrow_mut();
        if state.shared.len() >= 2 * state.dirty.len() + CACHED_OBJECTS {
            state.shared.retain(|addr, _| state.dirty.contains(addr));
        }
        state.shared.insert(addr, object.clone());
        Ok(object)
    }

    /// # Structural
    /// An object to change. The next commit saves it.
    pub(super) fn edit(&self, addr: Addr) -> Result<RefMut<'_, Object>> {
        self.shared_object(addr)?.check_editable()?;
        self.claim_after_agreeing()?;
        Ok(RefMut::map(self.state.borrow_mut(), |state| {
            state.weight += usize::from(state.dirty.insert(addr)) * OBJECT_WEIGHT;
            Rc::make_mut(state.shared.get_mut(&addr).expect("just loaded"))
        }))
    }

    /// # Structural
    /// Gives a new object its address.
    pub(super) fn add(&self, object: Object) -> Addr {
        let (addr, mut state) = (self.space.borrow_mut().anchor(), self.state.borrow_mut());
        state.weight += OBJECT_WEIGHT;
        state.dirty.insert(addr);
        state.shared.insert(addr, Rc::new(object));
        addr
    }

    /// # Structural
    /// Adds a call to the digest. `deed` finishes the sentence "rank 0 ...", and `details` is whatever else must match.
    pub(super) fn note(&self, deed: std::fmt::Arguments<'_>, details: impl std::hash::Hash) {
        if !self.team.is_solo() {
            self.state.borrow_mut().digest.add(deed, details);
        }
    }
}
