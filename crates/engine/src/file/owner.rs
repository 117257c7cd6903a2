//! An open file, as one rank holds it: a small owner of its parts, and the checks that every call makes.

use std::cell::{Cell, Ref, RefCell};
use std::path::PathBuf;
use std::rc::Rc;

use h5keel_common::settings::{Log, Settings};
use h5keel_format::filter::Registry;
use h5keel_format::superblock::{Extension, Superblock};
use h5keel_format::{Addr, FormatError, Source, Widths};
use h5keel_io::MAX_FILE_LEN;
use h5keel_protocol::Team;

use super::agreed::Agreed;
use super::ballot::Ballot;
use super::caches::Caches;
use super::digest::Digest;
use super::limits::Limits;
use super::local::Local;
use super::replica::{Replica, Tenure};
use super::report::Reporter;
use crate::causes::Feature;
use crate::cores::Cores;
use crate::disk::Disk;
use crate::error::{Error, Result};
use crate::header::{Body, Object, SharedMessages};
use crate::metadata::Metadata;
use crate::properties::FileAccess;
use crate::space::Space;
use crate::transfer::plan::Site;

pub struct File {
    pub setup: Setup,
    pub(crate) team: Team,
    pub(crate) metadata: Metadata,
    /// These three are the same on all ranks, and are borrowed mutably only by a [`super::Structural`].
    pub(super) replica: RefCell<Replica>,
    pub(super) space: RefCell<Space>,
    pub(super) digest: RefCell<Digest>,
    pub(crate) local: Local,
    pub(crate) caches: Caches,
    pub(crate) reporter: Option<Reporter>,
    pub(super) close_after_disagreement: Closer,
}

/// Closes the file on every rank. Any agreement can find that a peer is in `H5Fclose`, and must then do that too.
pub type Closer = fn(&File, &Agreed<Ballot>) -> Result<()>;

/// What is fixed when a file is opened.
pub struct Setup {
    /// As the program gave it.
    pub name: PathBuf,
    pub access: FileAccess,
    pub settings: Settings,
    pub extension: Extension,
    pub filters: Rc<Registry>,
    pub site: Site,
    /// A record lock costs little, and all ranks are sure to see it. That is so on one node's own disk.
    pub has_cheap_locks: bool,
    pub cores: Cores,
}

/// Marks the file busy while it lives.
pub struct Busy<'a>(&'a Cell<bool>);

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.set(false);
    }
}

impl File {
    pub(crate) fn new(
        setup: Setup,
        team: Team,
        metadata: Metadata,
        (replica, space): (Replica, Space),
        local: Local,
        reporter: Option<Reporter>,
        close_after_disagreement: Closer,
    ) -> Self {
        Self {
            setup,
            team,
            metadata,
            replica: replica.into(),
            space: space.into(),
            digest: RefCell::default(),
            local,
            caches: Caches::default(),
            reporter,
            close_after_disagreement,
        }
    }

    pub fn replica(&self) -> Ref<'_, Replica> {
        self.replica.borrow()
    }

    pub(crate) fn space(&self) -> Ref<'_, Space> {
        self.space.borrow()
    }

    pub(crate) fn disk(&self) -> Ref<'_, Disk> {
        self.metadata.disk.borrow()
    }

    pub fn superblock(&self) -> Ref<'_, Superblock> {
        self.local.superblock.borrow()
    }

    pub fn widths(&self) -> Widths {
        self.metadata.widths
    }

    pub(crate) fn limits(&self) -> Limits {
        Limits { newest_format: self.replica().newest_format, widths: self.widths() }
    }

    pub fn is_writable(&self) -> bool {
        self.disk().is_writable()
    }

    pub fn is_closed(&self) -> bool {
        self.local.is_closed.get()
    }

    /// Whether this program has created the file, or begun to change it.
    pub fn is_owner(&self) -> bool {
        matches!(self.replica().history.tenure, Tenure::Owner { .. })
    }

    /// Whether an object, an attribute or a region awaits a commit.
    pub(crate) fn has_changes(&self) -> bool {
        self.replica().has_changes() || !self.local.attributes.borrow().is_empty()
    }

    /// Whether the interval of `H5KEEL_COMMIT_EVERY` has passed, by this rank's clock.
    pub(crate) fn is_commit_due(&self) -> bool {
        self.setup.settings.commit_every.is_some_and(|every| self.local.last_commit.get().elapsed() >= every)
    }

    /// The end of all that has been allocated. While a commit has the allocator, it is that of the commit before.
    pub(crate) fn allocated_end(&self) -> Addr {
        self.space.try_borrow().map_or(self.metadata.end.get(), |space| space.end())
    }

    /// Fails if raw data is said to lie outside the file. Another program may have lengthened that since the open,
    /// and stock's SWMR writer does so late.
    pub(crate) fn check_inside(&self, what: &'static str, addr: Addr, len: u64) -> Result<()> {
        if self.metadata.is_far(addr) {
            // A commit that has the allocator deals only in what has passed this check, or what it has allocated itself.
            let Ok(space) = self.space.try_borrow() else { return Ok(()) };
            let known = space.apart_at(addr).map_or(0, |apart| apart.end);
            return Ok(FormatError::check_inside(what, addr, len, self.disk().end_at(addr)?.max(known))?);
        }
        let known = self.allocated_end();
        if addr.saturating_add(len) <= known {
            return Ok(());
        }
        let end = if self.superblock().is_marked_open() { MAX_FILE_LEN } else { self.disk().end()? };
        Ok(FormatError::check_inside(what, addr, len, end.max(known))?)
    }

    /// Prints a warning on rank 0, the first time that its `topic` comes up.
    pub(crate) fn warn_once(&self, topic: &'static str, line: std::fmt::Arguments<'_>) {
        if self.team.is_root() && self.local.warned.borrow_mut().insert(topic) {
            self.setup.settings.say(Log::Warn, format_args!("{:?}: {line}", self.setup.name));
        }
    }

    pub(crate) fn check_open(&self) -> Result<()> {
        if self.is_closed() { Err(Error::Closed) } else { Ok(()) }
    }

    pub(crate) fn check_writable(&self) -> Result<()> {
        self.check_open()?;
        match &*self.local.broken.borrow() {
            _ if !self.is_writable() => Err(Error::ReadOnly),
            Some(why) => Err(self.broken(why.clone())),
            None => self.check_team(),
        }
    }

    pub(crate) fn check_team(&self) -> Result<()> {
        self.team.deserter().map_or(Ok(()), |rank| Err(self.broken(format!("rank {rank} had an internal error"))))
    }

    fn broken(&self, why: String) -> Error {
        Error::Broken { why, quiet: !self.team.is_root() }
    }

    /// What every call that changes the file checks first.
    pub(crate) fn check_changeable(&self) -> Result<()> {
        self.check_idle()?;
        self.check_writable()
    }

    pub(crate) fn check_idle(&self) -> Result<()> {
        if self.local.is_busy.get() { Err(Error::Unsupported(Feature::ChangeFromCallback)) } else { Ok(()) }
    }

    /// Keeps callbacks from changing the file, for as long as the result lives.
    pub(crate) fn occupy(&self) -> Result<Busy<'_>> {
        self.check_open()?;
        self.check_idle()?;
        self.local.is_busy.set(true);
        Ok(Busy(&self.local.is_busy))
    }

    pub(crate) fn sharing<'a>(&'a self, source: &'a dyn Source) -> SharedMessages<'a> {
        SharedMessages { source, table: self.setup.extension.shared.as_ref(), types: &self.caches.types }
    }

    /// An object as it is now. If the replica lacks it, this rank reads it alone, so it must not steer a message.
    pub fn private_object(&self, addr: Addr) -> Result<Rc<Object>> {
        self.check_open()?;
        let cache = &mut *self.caches.objects.borrow_mut();
        if self.metadata.is_outdated.take() {
            std::iter::from_fn(|| cache.pop_oldest()).for_each(|dropped| self.remember_extent(dropped));
        }
        if let Some(object) = self.replica().objects.get(&addr).or_else(|| cache.get(&addr)) {
            return Ok(object.clone());
        }
        let mut object = self.metadata.read(|source| Object::read(self.sharing(source), addr))?;
        let extent = self.local.extents.borrow_mut().remove(&addr);
        if let (Some(extent), Body::Dataset(description)) = (extent, &mut object.body) {
            Rc::make_mut(description).extent = extent;
        }
        let room = &mut *self.caches.room.borrow_mut();
        if room.is_short_for(addr, cache.size().1)
            && let Some(dropped) = cache.pop_oldest()
        {
            room.note_dropped(dropped.0);
            self.remember_extent(dropped);
        }
        let object = Rc::new(object);
        cache.insert(addr, object.clone(), 1);
        Ok(object)
    }

    /// Keeps the extent of a dataset that leaves the cache, if another program may change it.
    fn remember_extent(&self, (addr, object): (Addr, Rc<Object>)) {
        if let Ok(description) = object.description()
            && description.can_change_extent()
            && self.metadata.is_watched()
        {
            self.local.extents.borrow_mut().insert(addr, description.extent.clone());
        }
    }
}
