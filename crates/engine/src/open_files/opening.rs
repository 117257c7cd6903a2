//! An open file, each of its openings, and the tree that mounts join openings into.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::{Rc, Weak};

use h5keel_format::Addr;

use super::keeper::{Keeper, Provenance};
use super::request::Rights;
use crate::file::File;
use crate::properties::{CloseDegree, Driver, FileCreation};
use crate::save::Durability;

/// What makes two names one file.
#[derive(PartialEq)]
pub(super) enum FileIdentity {
    Inode {
        device: u64,
        inode: u64,
    },
    /// The name of a file that is only in memory.
    Name(PathBuf),
}

/// What all openings of one file have in common.
pub struct SharedFile<K: Keeper> {
    pub model: Rc<File>,
    pub(super) identity: Option<FileIdentity>,
    pub(super) number: u64,
    /// How many of the openings have a handle.
    pub(super) handles: Cell<u32>,
    pub rights: Cell<Rights>,
    /// It is never the default.
    pub(super) close_degree: CloseDegree,
    /// What this process created the file with.
    pub(super) creation: Option<FileCreation>,
    /// The files that are mounted on this one's groups, by the addresses of those. All of its openings see them.
    pub(super) covers: RefCell<BTreeMap<Addr, Weak<OpenFile<K>>>>,
    pub keeper: K,
}

impl<K: Keeper> SharedFile<K> {
    /// Whether it was opened through MPI, even by one rank.
    pub fn is_parallel(&self) -> bool {
        self.model.setup.access.driver == Driver::Mpi
    }

    pub(super) fn is_inherited(&self) -> bool {
        self.keeper.provenance() != Provenance::Own
    }

    /// # Collective
    pub(super) fn close(&self) -> Result<(), K::Error> {
        self.keeper.close(&self.model)
    }
}

/// Tells cheaply whether [`OpenFiles::close_released`](super::OpenFiles::close_released) may have anything to do.
#[derive(Default)]
pub struct Reminder {
    /// Some opening has gone since the last look.
    pub(super) has_released: Cell<bool>,
    /// Mounts hold the openings of a tree, so none goes when the program lets go of the last.
    pub(super) has_trees: Cell<bool>,
}

impl Reminder {
    #[inline]
    pub fn is_due(&self) -> bool {
        self.has_released.get() | self.has_trees.get()
    }
}

/// One opening of a file. The program has at most one handle for it at a time.
pub struct OpenFile<K: Keeper> {
    /// The name as the program gave it.
    pub name: Vec<u8>,
    pub shared: Rc<SharedFile<K>>,
    /// The openings that are mounted on this one, in the order of mounting, which all ranks share.
    pub(super) children: RefCell<Vec<Rc<Self>>>,
    /// The opening that this one is mounted on, and the group there.
    pub(super) parent: RefCell<(Weak<Self>, Addr)>,
    pub(super) handle: Cell<Option<K::Handle>>,
    /// A child of `fork` has made this opening of an inherited file, so closing it is not expected to save anything.
    only_looks: bool,
    reminder: Rc<Reminder>,
}

impl<K: Keeper> Drop for OpenFile<K> {
    /// Closing can fail and may be collective, so it is only noted as due.
    fn drop(&mut self) {
        self.reminder.has_released.set(true);
    }
}

impl<K: Keeper> OpenFile<K> {
    pub(super) fn new(name: &[u8], shared: Rc<SharedFile<K>>, reminder: &Rc<Reminder>) -> Self {
        Self {
            name: name.to_vec(),
            only_looks: shared.is_inherited(),
            shared,
            children: RefCell::default(),
            parent: RefCell::default(),
            handle: Cell::new(None),
            reminder: reminder.clone(),
        }
    }

    /// Another opening of the same file.
    pub fn reopen(&self) -> Rc<Self> {
        let mut opening = Self::new(&self.name, self.shared.clone(), &self.reminder);
        opening.only_looks = self.only_looks;
        Rc::new(opening)
    }

    pub fn model(&self) -> &Rc<File> {
        &self.shared.model
    }

    pub fn keeper(&self) -> &K {
        &self.shared.keeper
    }

    /// The `fileno` of the file's objects. No other file that this process opens has the same.
    pub fn number(&self) -> u64 {
        self.shared.number
    }

    pub fn rights(&self) -> Rights {
        self.shared.rights.get()
    }

    /// The properties that the file was created with, as far as this process knows them.
    pub fn creation(&self) -> FileCreation {
        self.shared.creation.clone().unwrap_or_else(|| self.model().creation())
    }

    /// Whether it was opened through MPI, even by one rank.
    pub fn is_parallel(&self) -> bool {
        self.shared.is_parallel()
    }

    /// Whether this opening, and not only its file, came through `fork`.
    pub fn predates_fork(&self) -> bool {
        self.shared.is_inherited() && !self.only_looks
    }

    /// # Collective
    pub fn flush(&self) -> Result<(), K::Error> {
        // Syncing is also what makes a driver hand on what it holds.
        let access = &self.model().setup.access;
        let durability = match (&access.driver, &access.members) {
            (Driver::Posix | Driver::Stdio, _) => Durability::KilledProcess,
            (_, Some(members)) if !members.holds_writes => Durability::KilledProcess,
            _ => Durability::PowerLoss,
        };
        self.keeper().flush(self.model(), durability)
    }

    /// The file that is mounted on a group of this one.
    pub fn mounted_on(&self, group: Addr) -> Option<Rc<Self>> {
        self.shared.covers.borrow().get(&group)?.upgrade()
    }

    /// The opening that this one is mounted on.
    pub(super) fn parent(&self) -> Option<Rc<Self>> {
        self.parent.borrow().0.upgrade()
    }

    /// The file in which absolute paths start.
    pub fn topmost(self: &Rc<Self>) -> Rc<Self> {
        self.parent().map_or_else(|| self.clone(), |parent| parent.topmost())
    }

    /// Every opening in this one's tree, each before those that are mounted on it.
    pub fn tree(self: &Rc<Self>) -> Vec<Rc<Self>> {
        let mut files = vec![self.topmost()];
        let mut done = 0;
        while let Some(file) = files.get(done).cloned() {
            files.extend_from_slice(&file.children.borrow());
            done += 1;
        }
        files
    }

    /// Whether anything but the mounts holds this opening, or one that is mounted below it.
    pub(super) fn is_held(self: &Rc<Self>) -> bool {
        Rc::strong_count(self) > 1 || self.children.borrow().iter().any(Self::is_held)
    }

    /// Whether this is `other`, or a path can get there from here through mounts.
    pub(super) fn leads_to(&self, other: &Self) -> bool {
        let covers = self.shared.covers.borrow();
        self.number() == other.number() || covers.values().filter_map(Weak::upgrade).any(|child| child.leads_to(other))
    }
}
