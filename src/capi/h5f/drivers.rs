//! What a driver means here: the volume that holds a file, and the handle that a program can ask for.

use std::cell::Cell;
use std::rc::Rc;
use std::{io, ptr};

use h5keel_engine::properties::Driver;
use h5keel_io::{Mode, Volume};
use h5keel_mpi::{MpiFile, MpiIo};

use super::core::Core;
use super::registered::Registered;
use super::registry::OpenFile;
use crate::capi::h5p::{DriverInfo, FileAccessList};
use crate::capi::types::*;
use crate::capi::{ApiError, Major, Minor, Result, api_call, args};

pub(super) enum Backing {
    /// The machine's own files.
    Disk,
    Core(Core),
    Registered(Registered),
}

impl Backing {
    pub fn of(list: &FileAccessList) -> Result<Self> {
        match (&list.model.driver, &list.driver_info) {
            (Driver::Unsupported(name), _) => Err(ApiError::Unsupported(format!("the {name} driver").into())),
            (&Driver::Core { increment, backing_store }, _) => {
                Ok(Self::Core(Core::new(list, increment, backing_store)))
            }
            (Driver::Registered, DriverInfo::Registered(driver)) => Ok(Self::Registered(Registered::new(list, driver))),
            _ if list.model.image.is_some() => {
                Err(ApiError::refused(Major::VFL, Minor::UNSUPPORTED, "a file image needs the core driver"))
            }
            _ => Ok(Self::Disk),
        }
    }

    pub fn volume(&self) -> Option<Rc<dyn Volume>> {
        match self {
            Self::Disk => None,
            Self::Core(core) => Some(Rc::new(core.clone())),
            Self::Registered(registered) => Some(Rc::new(registered.clone())),
        }
    }
}

/// What stock's driver for a file on disk would hold. Made when a program asks, and closed with the file.
pub(super) enum Handle {
    Descriptor(Cell<c_int>),
    Stream(Cell<*mut libc::FILE>),
    Mpi(Cell<MpiFile>),
}

impl Handle {
    fn open(file: &OpenFile) -> io::Result<Self> {
        let (model, access) = (file.model(), file.access());
        if let Some(parallel) = access.parallel.filter(|_| file.is_parallel()) {
            let (path, mode) = (model.path(), if model.is_writable() { Mode::Write } else { Mode::Read });
            return Ok(Self::Mpi(MpiIo::new(parallel.hints).open_file(&path, mode)?.into()));
        }
        let descriptor = model.descriptor().ok_or(io::ErrorKind::Unsupported)?;
        if access.model.driver != Driver::Stdio {
            return Ok(Self::Descriptor(descriptor.into()));
        }
        // SAFETY: the descriptor is open, and the stream gets a copy of its own.
        let stream =
            unsafe { libc::fdopen(libc::dup(descriptor), if model.is_writable() { c"r+b" } else { c"rb" }.as_ptr()) };
        if stream.is_null() { Err(io::Error::last_os_error()) } else { Ok(Self::Stream(stream.into())) }
    }

    fn as_ptr(&self) -> *mut c_void {
        match self {
            Self::Descriptor(descriptor) => descriptor.as_ptr().cast(),
            Self::Stream(stream) => stream.as_ptr().cast(),
            Self::Mpi(file) => file.as_ptr().cast(),
        }
    }

    pub fn close(&self) {
        match self {
            Self::Descriptor(descriptor) => descriptor.set(-1),
            Self::Stream(stream) if !stream.get().is_null() => {
                // SAFETY: the stream is ours, and is forgotten here.
                unsafe { libc::fclose(stream.replace(ptr::null_mut())) };
            }
            Self::Stream(_) => {}
            Self::Mpi(file) => drop(file.take()),
        }
    }
}

/// Gives a pointer to the driver's own handle: an `int`, a `FILE *`, the memory's address, or an `MPI_File`.
///
/// The last is one that this rank has opened alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Fget_vfd_handle(file_id: hid_t, fapl: hid_t, file_handle: *mut *mut c_void) -> herr_t {
    api_call("H5Fget_vfd_handle", |lib| {
        args::not_null(file_handle, "file_handle")?;
        let file = lib.file(file_id)?;
        let handle = match (&file.shared.backing, file.shared.handle.get()) {
            _ if file.model().is_closed() => return Err(h5keel_engine::error::Error::Closed.into()),
            (Backing::Core(core), _) => Ok(core.handle()),
            (Backing::Registered(registered), _) => registered.handle(fapl),
            (Backing::Disk, Some(handle)) => Ok(handle.as_ptr()),
            (Backing::Disk, None) => {
                Handle::open(&file).map(|handle| file.shared.handle.get_or_init(|| handle).as_ptr())
            }
        };
        let failed =
            |cause| ApiError::refused(Major::FILE, Minor::CANTGET, format!("unable to get VFD handle: {cause}"));
        // SAFETY: `file_handle` has room.
        unsafe { args::put(file_handle, handle.map_err(failed)?, "file_handle") }
    })
}
