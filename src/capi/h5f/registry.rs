//! The files that this process has open: opening one, sharing it between openings, and closing it.

use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::{CString, OsStr};
use std::mem::discriminant;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use h5keel_common::settings::{Log, Settings};
use h5keel_engine::hints::{Gathered, HintsFile, Sources};
use h5keel_engine::properties::{CloseDegree, Driver, FileAccess, FileCreation};
use h5keel_engine::{Durability, Environment, File, Intent, MpiAccess};
use h5keel_io::{FileSystem, forget_names_beside};
use h5keel_mpi as mpi;
use h5keel_mpi::MpiIo;
use h5keel_protocol::{Comm, Solo};

use super::drivers::{Backing, Handle};
use super::fork::Forks;
use super::mount::{Covers, Mounts, Trees};
use super::{H5F_ACC_EXCL, H5F_ACC_RDWR, H5F_ACC_SWMR_READ, H5F_ACC_SWMR_WRITE, page_buffer};
use crate::capi::h5p::FileAccessList;
use crate::capi::location::FileObject;
use crate::capi::types::*;
use crate::capi::{ApiError, Context, Library, Major, Minor, Result, api_call, call};

#[derive(Default)]
pub(in crate::capi) struct Files {
    /// In the order of opening, which is the same on all ranks that share two of them.
    open: RefCell<Vec<Rc<Shared>>>,
    /// Some [`OpenFile`] has gone since the last look.
    released: Rc<Cell<bool>>,
    pub(super) trees: Trees,
    opened: Cell<u64>,
    watches_finalize: Cell<bool>,
    warned: h5keel_common::settings::Warned,
    /// It is read when this process is first rank 0 of a parallel file.
    hints_file: OnceCell<HintsFile>,
}

impl Files {
    pub(super) fn all(&self) -> Vec<Rc<Shared>> {
        self.open.borrow().clone()
    }
}

/// What all openings of one file have in common.
pub(super) struct Shared {
    pub model: Rc<File>,
    identity: Option<Identity>,
    number: u64,
    identifiers: Cell<u32>,
    pub flags: Cell<c_uint>,
    /// Its close degree is never the default.
    pub access: RefCell<FileAccessList>,
    /// What this process created the file with.
    pub creation: Option<FileCreation>,
    pub backing: Backing,
    pub handle: OnceCell<Handle>,
    pub covers: Covers,
    pub forks: Forks,
    pub expects_no_attributes: Cell<bool>,
}

/// What makes two names one file.
#[derive(PartialEq)]
enum Identity {
    Inode(u64, u64),
    /// Of a file that is only in memory.
    Name(PathBuf),
}

/// One opening of a file. It has at most one identifier at a time.
pub struct OpenFile {
    /// As the program gave it.
    pub name: Vec<u8>,
    pub(super) shared: Rc<Shared>,
    pub(super) mounts: Mounts,
    id: Cell<Option<hid_t>>,
    /// A child of `fork` has made this opening of an inherited file, so closing it is not expected to save anything.
    only_looks: bool,
    released: Rc<Cell<bool>>,
}

impl Drop for OpenFile {
    /// Closing can fail and may be collective, so it is left to [`Library::close_released_files`].
    fn drop(&mut self) {
        self.released.set(true);
    }
}

/// What a program asks of `H5Fcreate` or `H5Fopen`.
pub(super) struct Request<'a> {
    pub name: &'a [u8],
    pub flags: c_uint,
    pub creation: Option<FileCreation>,
}

pub(in crate::capi) fn path_of(name: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(name))
}

impl Identity {
    fn of(name: &Path, list: &FileAccessList, creates: bool) -> Option<Self> {
        match list.model.driver {
            Driver::Registered => None,
            Driver::Core { backing_store: false, .. } if creates || list.model.image.is_some() => {
                Some(Self::Name(name.into()))
            }
            _ => name.metadata().ok().map(|facts| Self::Inode(facts.dev(), facts.ino())),
        }
    }
}

impl Shared {
    pub fn is_parallel(&self) -> bool {
        self.model.setup.access.driver == Driver::Mpi
    }

    pub fn close_degree(&self) -> CloseDegree {
        self.access.borrow().model.close_degree
    }

    fn close(&self) -> Result<()> {
        if self.forks.is_inherited() {
            return self.report_unsaved(false);
        }
        self.handle.get().inspect(|handle| handle.close());
        let closed = call::catch(|| Ok(self.model.close()?));
        closed.map(|()| self.forks.count_save()).context(Major::FILE, Minor::CANTCLOSEFILE, "unable to close file")
    }

    /// Whether `request` is served by this file, which has its identity. If not, it may open the file for itself.
    fn admits(&self, request: &Request<'_>, list: &FileAccessList) -> Result<bool> {
        let refuse = |text| Err(ApiError::refused(Major::FILE, Minor::CANTOPENFILE, text));
        let (held, wanted) = (self.flags.get(), request.flags);
        // The ranks of a new parallel file may not be those of the old, so they share nothing.
        let is_alike =
            !self.is_parallel() && discriminant(&self.model.setup.access.driver) == discriminant(&list.model.driver);
        let is_copy = |driver: &Driver| matches!(driver, Driver::Core { backing_store: false, .. });
        match () {
            // A child of `fork` opens the file for itself, unless it would miss changes that were made before the fork.
            _ if self.forks.is_inherited() => Ok(is_alike && wanted == 0 && self.forks.is_ahead_of_file()),
            _ if !is_alike && (is_copy(&self.model.setup.access.driver) || is_copy(&list.model.driver)) => Ok(false),
            _ if wanted & H5F_ACC_EXCL != 0 && matches!(self.identity, Some(Identity::Inode(..))) => Ok(false),
            _ if wanted & H5F_ACC_EXCL != 0 => refuse("file exists"),
            _ if request.creation.is_some() => refuse("unable to truncate a file which is already open"),
            _ if !is_alike && wanted & held & H5F_ACC_RDWR != 0 => {
                refuse("file is already open for writing, and two writers would overwrite each other's changes")
            }
            _ if !is_alike => Ok(false),
            _ if wanted & !held & H5F_ACC_RDWR != 0 => refuse("file is already open for read-only"),
            _ if wanted & !held & H5F_ACC_SWMR_WRITE != 0 => {
                refuse("SWMR write access flag not the same for file that is already open")
            }
            _ if wanted & H5F_ACC_SWMR_READ != 0 && held & (H5F_ACC_SWMR_READ | H5F_ACC_RDWR) == 0 => {
                refuse("SWMR read access flag not the same for file that is already open")
            }
            _ if list.model.use_locking != self.model.setup.access.use_locking => {
                refuse("file locking flag values don't match")
            }
            _ if close_degree(list) != self.close_degree() => refuse("file close degree doesn't match"),
            _ => Ok(true),
        }
    }
}

fn close_degree(list: &FileAccessList) -> CloseDegree {
    match (list.model.close_degree, &list.model.driver) {
        (CloseDegree::Default, Driver::Mpi) => CloseDegree::Semi,
        (CloseDegree::Default, _) => CloseDegree::Weak,
        (chosen, _) => chosen,
    }
}

impl OpenFile {
    pub fn model(&self) -> &Rc<File> {
        &self.shared.model
    }

    /// The `fileno` of the file's objects. No other file that this process opens has the same.
    pub fn number(&self) -> u64 {
        self.shared.number
    }

    /// As `H5Fget_intent` gives them.
    pub fn flags(&self) -> c_uint {
        self.shared.flags.get()
    }

    pub fn access(&self) -> FileAccessList {
        self.shared.access.borrow().clone()
    }

    /// Whether it was opened through MPI, even by one rank.
    pub fn is_parallel(&self) -> bool {
        self.shared.is_parallel()
    }

    /// # Collective
    pub fn flush(&self) -> Result<()> {
        if self.shared.forks.is_inherited() {
            return self.shared.flush_inherited();
        }
        // Syncing is also what makes a driver hand on what it holds.
        self.model().flush(match self.model().setup.access.driver {
            Driver::Posix | Driver::Stdio => Durability::KilledProcess,
            _ => Durability::PowerLoss,
        })?;
        self.shared.forks.count_save();
        Ok(())
    }

    /// Another opening of the same file.
    pub(super) fn reopen(&self) -> Rc<Self> {
        let (name, shared, released) = (self.name.clone(), self.shared.clone(), self.released.clone());
        Rc::new(Self {
            name,
            shared,
            mounts: Mounts::default(),
            id: None.into(),
            only_looks: self.only_looks,
            released,
        })
    }

    fn objects<'a>(&'a self, lib: &'a Library) -> impl Iterator<Item = hid_t> + 'a {
        lib.places().filter(|(_, place)| std::ptr::eq(&*place.borrow().file, self)).map(|(id, _)| id)
    }

    /// Which objects are open can differ by rank, so a parallel file is never refused. Nor is a file while another
    /// that a mount joins to it has an identifier.
    pub(in crate::capi) fn check_closable(self: &Rc<Self>, lib: &Library) -> Result<()> {
        if self.shared.close_degree() != CloseDegree::Semi || self.is_parallel() {
            return Ok(());
        }
        let tree = self.tree();
        let is_last = tree.iter().filter(|file| file.id.get().is_some()).count() == 1;
        if is_last && tree.iter().any(|file| file.objects(lib).next().is_some()) {
            let text = "can't close file, there are objects still open";
            return Err(ApiError::refused(Major::FILE, Minor::CANTCLOSEFILE, text));
        }
        Ok(())
    }

    /// Takes effect once neither this opening nor any that mounts join to it has an identifier. A parallel file then
    /// closes unless its degree is weak, and the objects that are left can only be closed.
    pub(super) fn apply_close_degree(self: &Rc<Self>, lib: &Library) -> Result<()> {
        let degree = self.shared.close_degree();
        if degree == CloseDegree::Weak {
            return Ok(());
        }
        let tree = self.tree();
        if tree.iter().any(|file| file.id.get().is_some()) {
            return Ok(());
        }
        if degree == CloseDegree::Strong {
            let objects: Vec<_> = tree.iter().flat_map(|file| file.objects(lib)).collect();
            objects.into_iter().try_for_each(|id| lib.force_close(id))?;
        }
        let due = tree.iter().map(|file| &file.shared).filter(|file| file.is_parallel() && file.identifiers.get() == 0);
        due.map(|file| file.close()).fold(Ok(()), Result::and)
    }

    pub(in crate::capi) fn lose_identifier(self: &Rc<Self>, lib: &Library) -> Result<()> {
        let shared = &self.shared;
        self.id.set(None);
        shared.identifiers.set(shared.identifiers.get() - 1);
        let is_inherited = shared.forks.is_inherited();
        let reported =
            if is_inherited && !self.only_looks { shared.report_unsaved(!lib.is_terminating.get()) } else { Ok(()) };
        self.apply_close_degree(lib).and(reported)?;
        if is_inherited || self.is_parallel() {
            return Ok(());
        }
        // The program takes the file for saved, even if it has left something open. The registry is one holder.
        let stays_open = Rc::strong_count(self) > 1 || Rc::strong_count(shared) > 2;
        if stays_open && !self.model().is_closed() { self.flush() } else { Ok(()) }
    }
}

/// # Collective
/// A communicator of its own for a file that is opened with `list`.
pub(super) fn communicator(list: &FileAccessList) -> Result<Rc<dyn Comm>> {
    match (&list.model.driver, &list.parallel) {
        (Driver::Mpi, Some(parallel)) => Ok(Rc::new(parallel.communicator.try_clone()?)),
        _ if list.lacks_communicator() => Ok(Rc::new(Solo)),
        (Driver::Mpi, None) => Err(ApiError::bad_value("fapl_id", "it has the MPI driver and no communicator")),
        _ => Ok(Rc::new(Solo)),
    }
}

/// The variables that the model heeds.
pub(in crate::capi) fn variables() -> Vec<(String, String)> {
    h5keel_common::settings::among(std::env::vars_os())
}

/// Whether a file's name matches a pattern of the shell, in which `*` also matches a slash.
fn is_match(pattern: &str, name: &[u8]) -> bool {
    let (Ok(pattern), Ok(name)) = (CString::new(pattern), CString::new(name)) else { return false };
    // SAFETY: both are terminated.
    unsafe { libc::fnmatch(pattern.as_ptr(), name.as_ptr(), 0) == 0 }
}

/// Whether this process speaks for the job. Where MPI cannot be asked, what started the job tells.
fn is_first_of_job() -> bool {
    mpi::world_rank().map_or_else(h5keel_common::settings::is_first_rank, |rank| rank == 0)
}

fn at_finalize() {
    api_call("MPI_Finalize", |lib| lib.close_parallel_files());
}

impl Library {
    /// # Collective
    /// Opens a file that exists, or joins an opening of it. `flags` are those of `H5Fopen`.
    pub fn open_file(&self, name: &[u8], flags: c_uint, access: &FileAccessList) -> Result<Rc<OpenFile>> {
        self.open_or_create(Ok(Request { name, flags, creation: None }), access)
    }

    /// # Collective
    /// A rank whose arguments were bad passes the error, so that the others do not wait for it.
    pub(super) fn open_or_create(&self, request: Result<Request<'_>>, list: &FileAccessList) -> Result<Rc<OpenFile>> {
        let (list, complaints) = list.for_opening();
        let list = &*list;
        let is_parallel = list.model.driver == Driver::Mpi;
        if let (false, Ok(request)) = (is_parallel, &request)
            && let Some(shared) = self.already_open(request, list)?
        {
            return Ok(self.opening(request.name, shared));
        }
        let backing = Backing::of(list)?;
        let mut environment = self.environment(list, &backing)?;
        // A parallel file joins no other opening, but one may forbid it. Rank 0 alone looks: thousands of ranks would
        // all ask a server, and on other nodes the name may still lead to a file that has been moved aside.
        let is_judge = is_parallel && environment.comm.rank() == 0;
        let request = request.and_then(|it| if is_judge { self.already_open(&it, list).map(|_| it) } else { Ok(it) });
        self.heed_hints(&mut environment, request.as_ref().map_or(b"", |request| request.name), complaints);
        let asked = request.as_ref().map(|request| (path_of(request.name), request.intent()));
        let model = h5keel_engine::open(
            environment,
            asked.map_err(ApiError::for_peers),
            &FileAccess { image: None, ..list.model.clone() },
        );
        let (Request { name, flags, creation }, model) = (request?, model?);
        if flags & H5F_ACC_SWMR_WRITE != 0 {
            model.keep_freed_space();
        }

        let mut access = list.without_image();
        access.model.close_degree = close_degree(list);
        page_buffer::fit(&mut access, model.setup.extension.file_space).inspect_err(|_| drop(model.close()))?;
        self.files.opened.set(self.files.opened.get() + 1);
        let identity = model.identity().map(|found| Identity::Inode(found.device, found.inode));
        let shared = Rc::new(Shared {
            model,
            identity: identity.or_else(|| Identity::of(path_of(name), list, creation.is_some())),
            number: self.files.opened.get(),
            identifiers: 0.into(),
            flags: (flags & (H5F_ACC_RDWR | H5F_ACC_SWMR_READ | H5F_ACC_SWMR_WRITE)).into(),
            access: access.into(),
            creation,
            backing,
            handle: OnceCell::new(),
            covers: Covers::default(),
            forks: Forks::default(),
            expects_no_attributes: false.into(),
        });
        self.files.open.borrow_mut().push(shared.clone());
        Ok(self.opening(name, shared))
    }

    fn already_open(&self, request: &Request<'_>, list: &FileAccessList) -> Result<Option<Rc<Shared>>> {
        let (open, name) = (self.files.open.borrow(), path_of(request.name));
        if open.is_empty() {
            return Ok(None);
        }
        if open.iter().any(|shared| shared.model.file_system() == FileSystem::Nfs) {
            forget_names_beside(name);
        }
        let in_memory = || matches!(list.model.driver, Driver::Core { .. }).then(|| Identity::Name(name.into()));
        let identity = Identity::of(name, list, request.creation.is_some()).or_else(in_memory);
        // A child of `fork` may have opened the file itself, and that opening is newer than one that it inherited.
        let (inherited, own): (Vec<_>, Vec<_>) = open
            .iter()
            .filter(|shared| identity.is_some() && shared.identity == identity)
            .partition(|shared| shared.forks.is_inherited());
        for shared in own.into_iter().chain(inherited) {
            if !shared.model.is_closed() && shared.admits(request, list)? {
                return Ok(Some(shared.clone()));
            }
        }
        Ok(None)
    }

    /// Another opening of a file on disk that this process has open, however it was opened. It sends nothing.
    pub fn join_open_file(&self, path: &Path) -> Option<Rc<OpenFile>> {
        let identity = Some(Identity::of(path, &FileAccessList::default(), false)?);
        let is_current = |file: &Shared| !file.forks.is_inherited() || file.forks.is_ahead_of_file();
        let mut open = self.files.all().into_iter();
        let shared = open.find(|file| file.identity == identity && !file.model.is_closed() && is_current(file))?;
        Some(self.opening(path.as_os_str().as_bytes(), shared))
    }

    fn opening(&self, name: &[u8], shared: Rc<Shared>) -> Rc<OpenFile> {
        let (only_looks, released) = (shared.forks.is_inherited(), self.files.released.clone());
        Rc::new(OpenFile {
            name: name.to_vec(),
            shared,
            mounts: Mounts::default(),
            id: None.into(),
            only_looks,
            released,
        })
    }

    /// Whether `name` is that of a file that `list`'s driver holds only in memory.
    pub(super) fn is_open_in_memory(&self, name: &[u8], list: &FileAccessList) -> bool {
        let identity = Some(Identity::Name(path_of(name).into()));
        matches!(list.model.driver, Driver::Core { .. })
            && self.files.open.borrow().iter().any(|file| file.identity == identity)
    }

    /// # Collective
    fn environment(&self, list: &FileAccessList, backing: &Backing) -> Result<Environment> {
        let (comm, is_parallel) = (communicator(list)?, list.model.driver == Driver::Mpi);
        if is_parallel && !self.files.watches_finalize.replace(true) {
            mpi::at_finalize(at_finalize)?;
        }
        let access = |hints| MpiAccess { hints, volume: |hints| Rc::new(MpiIo::new(hints)) };
        let mpi = list.parallel.as_ref().filter(|_| is_parallel).map(|parallel| access(parallel.hints.clone()));
        Ok(Environment {
            comm,
            volume: backing.volume(),
            variables: variables(),
            mpi,
            filters: self.filters(),
            warned: self.files.warned.clone(),
        })
    }

    /// Adds what is set for MPI-IO to the variables of a parallel file, and tells the user what is not followed.
    fn heed_hints(&self, environment: &mut Environment, name: &[u8], complaints: Vec<String>) {
        let (variable, is_root) = (|name: &str| std::env::var_os(name), environment.comm.rank() == 0);
        let program = environment.mpi.as_ref().map(|mpi| &mpi.hints.0[..]);
        let Gathered { pairs, mut notices } = program.map_or_else(Gathered::default, |program| {
            let sources = Sources {
                variable: &variable,
                settings: &environment.variables,
                program,
                is_matched_by: &|pattern| is_match(pattern, name),
                is_prefixed: h5keel_io::has_driver_prefix(path_of(name)),
                ranks: environment.comm.size(),
            };
            match is_root {
                true => sources.for_root(self.files.hints_file.get_or_init(|| HintsFile::find(&variable))),
                false => sources.for_peer(),
            }
        });
        environment.variables.splice(..0, pairs);
        notices.extend(complaints.into_iter().map(|line| (Log::Warn, line)));
        if notices.is_empty() || !is_root {
            return;
        }
        let settings = Settings::parse(program.into_iter().flatten().chain(&environment.variables).cloned()).0;
        // A job that writes a file from each rank has as many roots as ranks.
        let least = if is_first_of_job() { Log::Warn } else { Log::Info };
        for (level, line) in notices {
            settings.say_once(level.max(least), &environment.warned, line);
        }
    }

    /// The identifier of an opening, with one more reference, or a new one if it has none.
    pub fn file_id(&self, file: &Rc<OpenFile>) -> hid_t {
        if let Some(id) = file.id.get().filter(|id| self.retain(*id).is_ok()) {
            return id;
        }
        let id = self.register(FileObject(file.clone()));
        file.id.set(Some(id));
        file.shared.identifiers.set(file.shared.identifiers.get() + 1);
        id
    }

    /// Closes the files that nothing holds any more. Every call ends with this.
    #[inline]
    pub(in crate::capi) fn close_released_files(&self) -> Result<()> {
        let mut outcome = Ok(());
        self.files.trees.prune();
        // A file that goes may let go of others, such as one that its driver holds.
        while self.files.released.take() {
            let unheld: Vec<_> =
                self.files.open.borrow_mut().extract_if(.., |file| Rc::strong_count(file) == 1).collect();
            outcome = unheld.iter().map(|file| file.close()).fold(outcome, Result::and);
            drop(unheld);
            self.files.trees.prune();
        }
        outcome
    }

    /// # Collective
    /// Closes every parallel file, whatever holds it. Its identifiers can still be closed afterwards.
    pub(in crate::capi) fn close_parallel_files(&self) -> Result<()> {
        self.files.all().iter().filter(|file| file.is_parallel()).map(|file| file.close()).fold(Ok(()), Result::and)
    }
}

impl Request<'_> {
    fn intent(&self) -> Intent<'_> {
        match &self.creation {
            Some(properties) => Intent::Create { properties, exclusive: self.flags & H5F_ACC_EXCL != 0 },
            None if self.flags & H5F_ACC_RDWR != 0 => Intent::Write,
            None => Intent::Read { beside_writer: self.flags & H5F_ACC_SWMR_READ != 0 },
        }
    }
}
