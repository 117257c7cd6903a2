//! The handle that `H5Fget_vfd_handle` gives for a file on disk.

use std::cell::Cell;
use std::os::fd::RawFd;
use std::{io, ptr};

use h5keel_engine::File;
use h5keel_engine::properties::Driver;
use h5keel_io::Mode;
use h5keel_mpi::{MpiFile, MpiIo};

use crate::capi::lists::FileAccessList;
use crate::capi::types::*;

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
        Self::of_descriptor(model.descriptor(), access.engine.driver == Driver::Stdio, model.is_writable())
    }

    pub fn of_descriptor(descriptor: Option<RawFd>, is_stream: bool, is_writable: bool) -> io::Result<Self> {
        let descriptor = descriptor.ok_or(io::ErrorKind::Unsupported)?;
        if !is_stream {
            return Ok(Self::Descriptor(descriptor.into()));
        }
        // SAFETY: the descriptor is open, and the stream gets a copy of its own.
        let stream = unsafe { libc::fdopen(libc::dup(descriptor), if is_writable { c"r+b" } else { c"rb" }.as_ptr()) };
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
