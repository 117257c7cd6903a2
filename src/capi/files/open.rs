//! Opening a file with a property list: its driver, its communicator and its hints.

use std::ffi::CString;
use std::rc::Rc;

use h5keel_common::settings::{Log, Settings};
use h5keel_engine::hints::{Gathered, HintsFile, Sources};
use h5keel_engine::open_files::{FileRequest, Provider, Rights, SharedFile, close_degree, path_of};
use h5keel_engine::properties::{Driver, FileAccess, FormatVersion};
use h5keel_engine::{Environment, File, MpiAccess, start_background};
use h5keel_mpi as mpi;
use h5keel_mpi::MpiIo;
use h5keel_protocol::{Comm, Solo};

use super::background::Background;
use super::backing::Backing;
use super::keeper::{FileState, OpenFile};
use super::members::Divided;
use super::page_buffer::fit_page_buffer;
use super::table::Files;
use super::variables::variables;
use crate::capi::filters::filter_registry;
use crate::capi::lists::{DriverInfo, FileAccessList};
use crate::capi::release::{Release, release, version};
use crate::capi::{ApiError, Library, Result, api_call};

/// From this version on, two openings of a file must agree on whether to do without locks where there are none.
const MATCHES_DISABLED_LOCKING: [u32; 3] = [1, 14, 4];

/// # Collective
/// Opens a file that exists, or joins an opening of it.
pub fn open_file(lib: &Library, name: &[u8], rights: Rights, access: &FileAccessList) -> Result<Rc<OpenFile>> {
    Background::wait_for_file(lib, name);
    open_or_create(lib, Ok(FileRequest::existing(name, rights)), access)
}

/// # Collective
/// A rank whose arguments were bad passes the error, so that the others do not wait for it.
pub fn open_or_create(lib: &Library, request: Result<FileRequest<'_>>, list: &FileAccessList) -> Result<Rc<OpenFile>> {
    let (list, complaints) = list.for_opening()?;
    let divided = request.as_ref().map_or(Ok(None), |request| Divided::of(&list, request.name))?;
    let access = FileAccess {
        is_async: lib.state::<Background>().writer.is_asked(),
        matches_disabled_locking: version() >= MATCHES_DISABLED_LOCKING,
        ..list.engine.clone()
    };
    ByList { lib, list: &list, divided, complaints, is_alone: false }.open(request, access)
}

/// Opens a file that exists for this rank alone, as if the communicator of `list` were `MPI_COMM_SELF`.
pub fn open_alone(lib: &Library, name: &[u8], rights: Rights, list: &FileAccessList) -> Result<Rc<OpenFile>> {
    Background::wait_for_file(lib, name);
    let divided = Divided::of(list, name)?;
    let provider = ByList { lib, list, divided, complaints: Vec::new(), is_alone: true };
    provider.open(Ok(FileRequest::existing(name, rights)), FileAccess { expects_peers: true, ..list.engine.clone() })
}

/// Provides what a file access list asks for.
struct ByList<'a> {
    lib: &'a Library,
    list: &'a FileAccessList,
    divided: Option<Divided>,
    /// A sentence for each choice that the file does not follow.
    complaints: Vec<String>,
    is_alone: bool,
}

impl ByList<'_> {
    fn open(&self, request: Result<FileRequest<'_>>, access: FileAccess) -> Result<Rc<OpenFile>> {
        let members = self.divided.as_ref().map(|divided| divided.membership().into());
        Files::of(self.lib).open.open(request, &FileAccess { members, ..access }, self)
    }
}

impl Provider<FileState> for ByList<'_> {
    type Prepared = Backing;

    fn prepare(&self) -> Result<(Environment, Backing)> {
        let files = Files::of(self.lib);
        let backing = Backing::of(self.list, self.divided.clone())?;
        let comm = if self.is_alone { Rc::new(Solo) } else { communicator(self.list)? };
        let is_parallel = self.list.engine.driver == Driver::Mpi;
        if is_parallel && !files.watches_finalize.replace(true) {
            mpi::at_finalize(at_finalize)?;
        }
        let access = |hints| MpiAccess { hints, volume: |hints| Rc::new(MpiIo::new(hints)) };
        let mpi = self.list.parallel.as_ref().filter(|_| is_parallel).map(|parallel| access(parallel.hints.clone()));
        let environment = Environment {
            comm,
            volume: backing.volume(),
            variables: variables(),
            mpi,
            filters: filter_registry(self.lib),
            warned: files.warned.clone(),
        };
        Ok((environment, backing))
    }

    /// Adds what is set for MPI-IO to the variables of a parallel file, and tells the user what is not followed.
    fn adjust(&self, environment: &mut Environment, name: &[u8]) {
        let variable = |name: &str| std::env::var_os(name);
        let is_root = environment.comm.rank() == 0;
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
                true => sources.for_root(Files::of(self.lib).hints_file.get_or_init(|| HintsFile::find(&variable))),
                false => sources.for_peer(),
            }
        });
        environment.variables.splice(..0, pairs);
        notices.extend(self.complaints.iter().cloned().map(|line| (Log::Warn, line)));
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

    fn has_ranks_of(&self, file: &SharedFile<FileState>) -> bool {
        if self.is_alone {
            return file.model.ranks() == 1;
        }
        let access = file.keeper.access.borrow();
        let (Some(ours), Some(theirs)) = (&self.list.parallel, &access.parallel) else { return false };
        // A file that this rank has opened alone keeps the communicator of its list all the same.
        file.model.ranks() == theirs.communicator.size() && ours.communicator.has_same_ranks(&theirs.communicator)
    }

    fn keeper(&self, backing: Backing, model: &File) -> Result<FileState> {
        let settings = &model.setup.settings;
        if (settings.background.is_some() || settings.is_async)
            && let Err(why) = start_background(model, &self.lib.state::<Background>().writer)
            && is_first_of_job()
        {
            let level = if settings.background.is_some() { Log::Warn } else { Log::Info };
            let line = format!("some files are not written in the background, because {why}");
            settings.say_once(level, &Files::of(self.lib).warned, line);
        }
        let mut access = self.list.without_image();
        access.engine.close_degree = close_degree(&access.engine);
        if let (Some(divided), DriverInfo::Family { member_size, .. }) = (&self.divided, &mut access.driver_info) {
            *member_size = divided.member_size().unwrap_or(*member_size);
        }
        if model.superblock().version >= 3 && release() < Release::V2 {
            access.engine.raise_oldest_format(FormatVersion::V1_10);
        }
        fit_page_buffer(&mut access, model.setup.extension.file_space)?;
        Ok(FileState::new(access, backing))
    }
}

/// # Collective
/// A communicator of its own for a file that is opened with `list`.
pub fn communicator(list: &FileAccessList) -> Result<Rc<dyn Comm>> {
    match (&list.engine.driver, &list.parallel) {
        (Driver::Mpi, Some(parallel)) => Ok(Rc::new(parallel.communicator.try_clone()?)),
        _ if list.lacks_communicator() => Ok(Rc::new(Solo)),
        (Driver::Mpi, None) => Err(ApiError::bad_value("fapl_id", "it has the MPI driver and no communicator")),
        _ => Ok(Rc::new(Solo)),
    }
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
    api_call("MPI_Finalize", |lib| lib.state::<Background>().wait_for_all(Files::of(lib).open.close_parallel()));
}
