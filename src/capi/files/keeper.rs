//! What the C interface keeps with each open file, and the engine's types for files that have it.

use std::cell::{Cell, OnceCell, RefCell};
use std::os::unix::ffi::OsStringExt;

use h5keel_engine::open_files::{Keeper, Provenance};
use h5keel_engine::{Durability, File, open_files};

use super::backing::Backing;
use super::fork::{Closer, Forks};
use super::handle::DriverHandle;
use crate::capi::lists::FileAccessList;
use crate::capi::panics::catch;
use crate::capi::types::*;
use crate::capi::{ApiError, Context, Major, Minor, Result};

/// Whatever holds one keeps its file open: an identifier, or a [`Location`] that a call is using. The call in which
/// the last holder goes closes the file, and returns the error if that fails.
pub type OpenFile = open_files::OpenFile<FileState>;
pub type Location = open_files::Location<FileState>;
pub type KeptLocation = open_files::KeptLocation<FileState>;

/// The property list and the driver of one open file, which all of its openings share.
pub struct FileState {
    /// Its close degree is never the default.
    pub access: RefCell<FileAccessList>,
    pub backing: Backing,
    pub handle: OnceCell<DriverHandle>,
    pub forks: Forks,
    pub expects_no_attributes: Cell<bool>,
}

impl FileState {
    pub fn new(access: FileAccessList, backing: Backing) -> Self {
        Self {
            access: access.into(),
            backing,
            handle: OnceCell::new(),
            forks: Forks::default(),
            expects_no_attributes: false.into(),
        }
    }

    pub fn access(&self) -> FileAccessList {
        self.access.borrow().clone()
    }
}

impl Keeper for FileState {
    type Error = ApiError;
    type Handle = hid_t;

    fn provenance(&self) -> Provenance {
        match self.forks.is_inherited() {
            false => Provenance::Own,
            true if self.forks.is_ahead_of_file() => Provenance::InheritedWithChanges,
            true => Provenance::Inherited,
        }
    }

    fn variable(&self, name: &str) -> Vec<u8> {
        std::env::var_os(name).unwrap_or_default().into_vec()
    }

    fn flush(&self, model: &File, durability: Durability) -> Result<()> {
        if self.forks.is_inherited() {
            return self.forks.flush_inherited(model);
        }
        model.flush(durability)?;
        self.forks.count_save();
        Ok(())
    }

    fn close(&self, model: &File) -> Result<()> {
        if self.forks.is_inherited() {
            return self.forks.report_unsaved(model, Closer::Library);
        }
        self.handle.get().inspect(|handle| handle.close());
        if let Backing::Divided(divided) = &self.backing {
            divided.close_handles();
        }
        let closed = catch(|| Ok(model.close()?));
        closed.map(|()| self.forks.count_save()).context(Major::FILE, Minor::CANTCLOSEFILE, "unable to close file")
    }
}
