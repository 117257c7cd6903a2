//! The table of open files: opening one or joining an opening of it, and closing those that nothing holds.

use std::cell::{Cell, RefCell};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use h5keel_io::{FileSystem, forget_names_beside};

use super::keeper::{CallerError, Keeper, Provenance};
use super::opening::{FileIdentity, OpenFile, Reminder, SharedFile};
use super::request::{FileRequest, close_degree, path_of};
use super::same_ranks::{Refused, Remedy, confer};
use super::sharing::{admits, identity_in_memory, identity_of, identity_on_disk};
use crate::error::{Error, Result};
use crate::file::File;
use crate::lifecycle::{Environment, open};
use crate::properties::{Driver, FileAccess};

/// The caller's part in opening a file that is not open yet. The steps run in this order.
pub trait Provider<K: Keeper> {
    /// What the caller has set up for the file's driver.
    type Prepared;

    /// # Collective
    fn prepare(&self) -> Result<(Environment, Self::Prepared), K::Error>;

    /// Adds the settings that depend on the file's name. That is empty if this rank's request has been refused.
    fn adjust(&self, _environment: &mut Environment, _name: &[u8]) {}

    /// Whether the parallel `file` belongs to exactly the ranks that are to open this one.
    fn has_ranks_of(&self, _file: &SharedFile<K>) -> bool {
        false
    }

    /// The file has been opened, and is closed again if this fails.
    fn keeper(&self, prepared: Self::Prepared, model: &File) -> Result<K, K::Error>;
}

/// The files that one process has open.
pub struct OpenFiles<K: Keeper> {
    /// They are in the order of opening, which is the same on all ranks that share two of them.
    open: RefCell<Vec<Rc<SharedFile<K>>>>,
    /// The top of each tree of mounts. With these, the mounts hold every opening in a tree exactly once.
    trees: RefCell<Vec<Rc<OpenFile<K>>>>,
    reminder: Rc<Reminder>,
    /// How many files have ever been opened.
    opened: Cell<u64>,
}

impl<K: Keeper> OpenFiles<K> {
    pub fn new(reminder: Rc<Reminder>) -> Self {
        Self { open: RefCell::default(), trees: RefCell::default(), reminder, opened: Cell::new(0) }
    }

    pub fn all(&self) -> Vec<Rc<SharedFile<K>>> {
        self.open.borrow().clone()
    }

    /// # Collective
    /// Opens or creates a file, or joins an opening of it. A rank whose arguments were bad passes the error as
    /// `request`, so that the others do not wait for it.
    pub fn open(
        &self,
        request: Result<FileRequest<'_>, K::Error>,
        access: &FileAccess,
        provider: &impl Provider<K>,
    ) -> Result<Rc<OpenFile<K>>, K::Error> {
        if access.driver != Driver::Mpi {
            return self.open_once(request, access, provider);
        }
        let asked = request.as_ref().ok().cloned();
        self.open_once(request, access, provider).or_else(|error| {
            match (self.find_remedy(asked.as_ref(), access, provider), asked) {
                (Remedy::CreateAgain, Some(request)) => self.open_once(Ok(request), access, provider),
                (Remedy::Join(shared), Some(request)) => Ok(self.opening(request.name, shared)),
                (Remedy::Report(disagreement), _) => Err(disagreement.into()),
                _ => Err(error),
            }
        })
    }

    /// # Collective
    /// Follows a parallel open that has failed, as it then has on all ranks.
    fn find_remedy(
        &self,
        request: Option<&FileRequest<'_>>,
        access: &FileAccess,
        provider: &impl Provider<K>,
    ) -> Remedy<K> {
        let mut live = self.all();
        live.retain(|file| !file.model.is_closed() && !file.is_inherited());
        let ours: Vec<_> =
            live.iter().filter(|file| file.is_parallel() && provider.has_ranks_of(file)).cloned().collect();
        if ours.is_empty() {
            return Remedy::None;
        }
        let Ok((Environment { comm, .. }, _)) = provider.prepare() else { return Remedy::None };
        let refused = request.map(|request| {
            let identity = (comm.rank() == 0).then(|| identity_of(request, access)).flatten();
            live.retain(|file| identity.is_some() && file.identity == identity);
            Refused { request, close_degree: close_degree(access), openings: live }
        });
        confer(comm, &ours, refused)
    }

    /// # Collective
    fn open_once(
        &self,
        mut request: Result<FileRequest<'_>, K::Error>,
        access: &FileAccess,
        provider: &impl Provider<K>,
    ) -> Result<Rc<OpenFile<K>>, K::Error> {
        let is_parallel = access.driver == Driver::Mpi;
        if !is_parallel
            && let Ok(request) = &request
            && let Some(shared) = self.already_open(request, access)?
        {
            return Ok(self.opening(request.name, shared));
        }
        let (mut environment, prepared) = provider.prepare()?;
        // A parallel file joins no other opening, but one may forbid it. Rank 0 alone looks: thousands of ranks would
        // all ask a server, and on other nodes the name may still lead to a file that has been moved aside.
        if is_parallel && environment.comm.rank() == 0 {
            request = request.and_then(|request| Ok(self.already_open(&request, access).map(|_| request)?));
        }
        provider.adjust(&mut environment, request.as_ref().map_or(b"", |request| request.name));
        let asked = request.as_ref().map(|request| (path_of(request.name), request.intent()));
        let model =
            open(environment, asked.map_err(CallerError::for_peers), &FileAccess { image: None, ..access.clone() });
        let request = request?;
        let model = model?;
        if request.rights.swmr_write {
            model.keep_freed_space();
        }

        let keeper = provider.keeper(prepared, &model).inspect_err(|_| drop(model.close()))?;
        let identity = model.identity().map(|found| FileIdentity::Inode { device: found.device, inode: found.inode });
        self.opened.set(self.opened.get() + 1);
        let shared = Rc::new(SharedFile {
            model,
            identity: identity.or_else(|| identity_of(&request, access)),
            number: self.opened.get(),
            handles: Cell::new(0),
            rights: Cell::new(request.rights),
            close_degree: close_degree(access),
            creation: request.creation,
            covers: RefCell::default(),
            keeper,
        });
        self.open.borrow_mut().push(shared.clone());
        Ok(self.opening(request.name, shared))
    }

    fn already_open(&self, request: &FileRequest<'_>, access: &FileAccess) -> Result<Option<Rc<SharedFile<K>>>> {
        let open = self.open.borrow();
        if open.is_empty() {
            return Ok(None);
        }
        if open.iter().any(|shared| shared.model.file_system() == FileSystem::Nfs) {
            forget_names_beside(path_of(request.name));
        }
        let identity = identity_of(request, access).or_else(|| identity_in_memory(request.name, access));
        // A child of `fork` may have opened the file itself, and that opening is newer than one that it inherited.
        let (inherited, own): (Vec<_>, Vec<_>) = open
            .iter()
            .filter(|shared| identity.is_some() && shared.identity == identity)
            .partition(|shared| shared.is_inherited());
        for shared in own.into_iter().chain(inherited) {
            if !shared.model.is_closed() && admits(shared, request, access).map_err(Error::Sharing)? {
                return Ok(Some(shared.clone()));
            }
        }
        Ok(None)
    }

    /// Another opening of a file on disk that this process has open, with any driver. It sends nothing.
    pub(crate) fn join(&self, path: &Path, must_be_writable: bool) -> Option<Rc<OpenFile<K>>> {
        let identity = Some(identity_on_disk(path)?);
        let is_current = |file: &SharedFile<K>| file.keeper.provenance() != Provenance::Inherited;
        let mut open = self.all().into_iter().filter(|file| !must_be_writable || file.rights.get().write);
        let shared = open.find(|file| file.identity == identity && !file.model.is_closed() && is_current(file))?;
        Some(self.opening(path.as_os_str().as_bytes(), shared))
    }

    fn opening(&self, name: &[u8], shared: Rc<SharedFile<K>>) -> Rc<OpenFile<K>> {
        Rc::new(OpenFile::new(name, shared, &self.reminder))
    }

    /// Whether `name` is that of a file that the driver of `access` holds only in memory.
    pub fn is_open_in_memory(&self, name: &[u8], access: &FileAccess) -> bool {
        let identity = identity_in_memory(name, access);
        identity.is_some() && self.open.borrow().iter().any(|file| file.identity == identity)
    }

    /// # Collective
    /// Closes the files that nothing holds any more. One failure does not stop the rest from closing.
    pub fn close_released(&self) -> Result<(), K::Error> {
        let mut outcome = Ok(());
        self.prune_trees();
        // A file that goes may let go of others, such as one that its driver holds.
        while self.reminder.has_released.take() {
            let unheld: Vec<_> = self.open.borrow_mut().extract_if(.., |file| Rc::strong_count(file) == 1).collect();
            outcome = unheld.iter().map(|file| file.close()).fold(outcome, Result::and);
            drop(unheld);
            self.prune_trees();
        }
        outcome
    }

    /// # Collective
    /// Closes every parallel file, whatever holds it. Its handles can still be given up afterwards.
    pub fn close_parallel(&self) -> Result<(), K::Error> {
        self.all().iter().filter(|file| file.is_parallel()).map(|file| file.close()).fold(Ok(()), Result::and)
    }

    /// Lets go of the trees in which the program holds nothing.
    fn prune_trees(&self) {
        let mut tops = self.trees.borrow_mut();
        tops.retain(OpenFile::is_held);
        self.reminder.has_trees.set(!tops.is_empty());
    }

    /// Follows a change to the parent or the children of `file`.
    pub(super) fn update_trees(&self, file: &Rc<OpenFile<K>>) {
        let mut tops = self.trees.borrow_mut();
        tops.retain(|top| !Rc::ptr_eq(top, file));
        if file.parent().is_none() && !file.children.borrow().is_empty() {
            tops.push(file.clone());
        }
        self.reminder.has_trees.set(!tops.is_empty());
    }
}
