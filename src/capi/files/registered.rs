//! A file that a driver from `H5FDregister` holds.

use std::cell::Cell;
use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;
use std::{io, ptr};

use h5keel_io::{Mode, Opening, Storage, Volume};

use super::confined::Confined;
use super::flags::{H5F_ACC_CREAT, H5F_ACC_EXCL, H5F_ACC_RDONLY, H5F_ACC_RDWR, H5F_ACC_TRUNC};
use crate::capi::api_call_keeping_errors;
use crate::capi::h5fd::{H5FD_t, Operations, RegisteredDriver};
use crate::capi::lists::{Builtin, FileAccessList, register_settings};
use crate::capi::types::*;

/// Drivers are not told what kind of data they move.
const H5FD_MEM_DEFAULT: c_int = 0;

const REQUIRED: &str = "H5FDregister has checked for it";

/// Clones share the file.
#[derive(Clone)]
pub struct Registered(Confined<Opened>);

struct Opened {
    list: FileAccessList,
    driver: Rc<RegisteredDriver>,
    /// Null unless it is open.
    file: Cell<*mut H5FD_t>,
    /// The length of the file. The driver has been given the same value as its end of addresses.
    size: Cell<u64>,
    is_writable: Cell<bool>,
}

impl Registered {
    pub fn new(list: &FileAccessList, driver: &Rc<RegisteredDriver>) -> Self {
        let list = list.clone();
        let driver = driver.clone();
        Self(Confined::new(Opened { list, driver, file: Cell::default(), size: 0.into(), is_writable: false.into() }))
    }

    /// From now on the driver is not asked to write or to flush.
    pub fn forbid_writes(&self) {
        self.0.is_writable.set(false);
    }

    pub fn handle(&self, fapl: hid_t) -> io::Result<*mut c_void> {
        let get = self.0.operations().get_handle.ok_or(io::ErrorKind::Unsupported)?;
        let mut handle = ptr::null_mut();
        // SAFETY: the contract of `H5FDregister`.
        self.0.check("get_handle", unsafe { get(self.0.file.get(), fapl, &mut handle) }).map(|()| handle)
    }
}

fn transfer_list() -> hid_t {
    Builtin::Transfer.default_list()
}

impl Opened {
    fn operations(&self) -> &Operations {
        &self.driver.class.operations
    }

    fn check(&self, function: &str, status: herr_t) -> io::Result<()> {
        let failure = || format!("the {function} function of the {:?} driver failed", self.driver.class.name);
        if status < 0 { Err(io::Error::other(failure())) } else { Ok(()) }
    }

    fn set_end(&self, end: u64) -> io::Result<()> {
        // SAFETY: the contract of `H5FDregister`.
        self.check("set_eoa", unsafe {
            self.operations().set_eoa.expect(REQUIRED)(self.file.get(), H5FD_MEM_DEFAULT, end)
        })
    }

    fn flush(&self, closing: bool) -> io::Result<()> {
        let flush = self.driver.class.upkeep.flush.filter(|_| self.is_writable.get());
        // SAFETY: the contract of `H5FDregister`.
        self.check("flush", flush.map_or(0, |flush| unsafe { flush(self.file.get(), transfer_list(), closing) }))
    }

    fn close(&self) -> io::Result<()> {
        let file = self.file.take();
        // SAFETY: the contract of `H5FDregister`. The file is forgotten.
        self.check("close", if file.is_null() { 0 } else { unsafe { self.operations().close.expect(REQUIRED)(file) } })
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        // Only a file that has already failed is dropped while it is open.
        let _ = self.close();
    }
}

impl Volume for Registered {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        let opened = &*self.0;
        let operations = self.0.operations();
        let name = CString::new(path.as_os_str().as_bytes())?;
        let flags = match opening.mode {
            Mode::Read => H5F_ACC_RDONLY,
            Mode::Write => H5F_ACC_RDWR,
            Mode::Truncate => H5F_ACC_RDWR | H5F_ACC_CREAT | H5F_ACC_TRUNC,
            Mode::CreateNew => H5F_ACC_RDWR | H5F_ACC_CREAT | H5F_ACC_EXCL,
        };
        let file = api_call_keeping_errors("H5FDopen", |lib| {
            let fapl = register_settings(lib, Builtin::FileAccess, opened.list.clone())?;
            // SAFETY: the contract of `H5FDregister`.
            let file = unsafe { operations.open.expect(REQUIRED)(name.as_ptr(), flags, fapl, operations.maxaddr) };
            lib.force_close(fapl).map(|()| file)
        });
        opened.check("open", -herr_t::from(file.is_null()))?;
        opened.file.set(file);
        opened.is_writable.set(opening.mode.is_writable());
        // SAFETY: the contract of `H5FDregister`, by which the library fills in the start of the driver's structure.
        let size = unsafe {
            ((*file).driver_id, (*file).access_flags, (*file).maxaddr) = (opened.driver.id, flags, operations.maxaddr);
            ((*file).base_addr, (*file).threshold, (*file).alignment) = (0, 1, 1);
            operations.get_eof.expect(REQUIRED)(file, H5FD_MEM_DEFAULT)
        };
        opened.check("get_eof", -herr_t::from(size == HADDR_UNDEF))?;
        opened.size.set(size);
        // Some drivers ignore the flags.
        match opening.mode {
            Mode::CreateNew if size > 0 => return Err(io::Error::from_raw_os_error(libc::EEXIST)),
            Mode::Truncate if size > 0 => self.set_size(0)?,
            _ => opened.set_end(size)?,
        }
        Ok(Box::new(self.clone()))
    }

    fn has_directories(&self) -> bool {
        false
    }
}

impl Storage for Registered {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let opened = &*self.0;
        let read = self.0.operations().read.expect(REQUIRED);
        let (present, past) =
            buffer.split_at_mut(opened.size.get().saturating_sub(offset).min(buffer.len() as u64) as usize);
        past.fill(0);
        if present.is_empty() {
            return Ok(());
        }
        let len = present.len();
        let start = present.as_mut_ptr().cast();
        // SAFETY: the contract of `H5FDregister`.
        opened.check("read", unsafe { read(opened.file.get(), H5FD_MEM_DEFAULT, transfer_list(), offset, len, start) })
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let opened = &*self.0;
        let write = self.0.operations().write.expect(REQUIRED);
        if !opened.is_writable.get() {
            return Err(io::Error::from_raw_os_error(libc::EBADF));
        }
        let len = bytes.len();
        let size = opened.size.get().max(offset + bytes.len() as u64);
        if size > opened.size.get() {
            opened.set_end(size)?;
        }
        // SAFETY: the contract of `H5FDregister`.
        let status =
            unsafe { write(opened.file.get(), H5FD_MEM_DEFAULT, transfer_list(), offset, len, bytes.as_ptr().cast()) };
        opened.check("write", status).map(|()| opened.size.set(size))
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.0.size.get())
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        let opened = &*self.0;
        // Not every driver's `truncate` can lengthen a file.
        if size > opened.size.get() {
            return self.write_at(size - 1, &[0]);
        }
        let truncate =
            opened.driver.class.upkeep.truncate.ok_or(io::Error::other("the driver cannot shorten a file"))?;
        opened.set_end(size)?;
        // SAFETY: the contract of `H5FDregister`.
        opened
            .check("truncate", unsafe { truncate(opened.file.get(), transfer_list(), false) })
            .map(|()| opened.size.set(size))
    }

    fn sync(&self) -> io::Result<()> {
        self.0.flush(false)
    }

    fn close(self: Box<Self>) -> io::Result<()> {
        let flushed = self.0.flush(true);
        flushed.and(self.0.close())
    }
}
