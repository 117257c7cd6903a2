//! What a driver means here: the volume that holds a file, and the handle that a program can ask for.

use std::cell::Cell;
use std::rc::Rc;
use std::{io, ptr};

use h5keel_engine::File;
use h5keel_engine::properties::Driver;
use h5keel_io::{Mode, Volume};
use h5keel_mpi::{MpiFile, MpiIo};

use super::core::Core;
use super::registered::Registered;
use crate::capi::lists::{DriverInfo, FileAccessList};
use crate::capi::types::*;
use crate::capi::{ApiError, Major, Minor, Result};

pub enum Backing {
    /// The machine's own files.
    Disk,
    Core(Core),
    Registered(Registered),
}

impl Backing {
    pub fn of(list: &FileAccessList) -> Result<Self> {
        match (&list.engine.driver, &list.driver_info) {
            (Driver::Unsupported("subfiling"), _) => Ok(Self::Disk),
            (Driver::Unsupported(name), _) => Err(ApiError::Unsupported(format!("the {name} driver").into())),
            (&Driver::Core { increment, backing_store }, _) => {
                Ok(Self::Core(Core::new(list, increment, backing_store)))
            }
            (Driver::Registered, DriverInfo::Registered(driver)) => Ok(Self::Registered(Registered::new(list, driver))),
            _ if list.engine.image.is_some() => {
                Err(ApiError::refused(Major::VFL, Minor::UNSUPPORTED, "a file image needs the core driver"))
            }
            _ => Ok(Self::Disk),
        }
    }

    /// Keeps a child of `fork` from writing to its parent's file through the driver.
    pub fn leave_to_parent(&self) {
        match self {
            Self::Core(core) => core.forget_store(),
            Self::Registered(registered) => {
                registered.forbid_writes();
                // Dropping it would call the driver's `close`, which may write.
                std::mem::forget(registered.clone());
            }
            Self::Disk => {}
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
pub enum DriverHandle {
    Descriptor(Cell<c_int>),
    Stream(Cell<*mut libc::FILE>),
    Mpi(Cell<MpiFile>),
}

impl DriverHandle {
    pub fn open(model: &File, access: FileAccessList) -> io::Result<Self> {
        if let Some(parallel) = access.parallel.filter(|_| access.engine.driver == Driver::Mpi) {
            let path = model.path();
            let mode = if model.is_writable() { Mode::Write } else { Mode::Read };
            return Ok(Self::Mpi(MpiIo::new(parallel.hints).open_file(&path, mode)?.into()));
        }
        let descriptor = model.descriptor().ok_or(io::ErrorKind::Unsupported)?;
        if access.engine.driver != Driver::Stdio {
            return Ok(Self::Descriptor(descriptor.into()));
        }
        // SAFETY: the descriptor is open, and the stream gets a copy of its own.
        let stream =
            unsafe { libc::fdopen(libc::dup(descriptor), if model.is_writable() { c"r+b" } else { c"rb" }.as_ptr()) };
        if stream.is_null() { Err(io::Error::last_os_error()) } else { Ok(Self::Stream(stream.into())) }
    }

    pub fn as_ptr(&self) -> *mut c_void {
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
