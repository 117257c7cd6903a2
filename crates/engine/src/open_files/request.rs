//! What a program asks for when it creates or opens a file.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::lifecycle::Intent;
use crate::properties::{CloseDegree, Driver, FileAccess, FileCreation};

/// What a program may do with a file. SWMR is HDF5's mode for a single writer with readers beside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rights {
    pub write: bool,
    pub swmr_write: bool,
    pub swmr_read: bool,
}

impl Rights {
    pub const READ: Self = Self { write: false, swmr_write: false, swmr_read: false };
    pub const WRITE: Self = Self { write: true, ..Self::READ };

    /// The part of these rights that concerns reading.
    pub fn to_read(self) -> Self {
        Self { swmr_read: self.swmr_read, ..Self::READ }
    }
}

#[derive(Clone)]
pub struct FileRequest<'a> {
    pub name: &'a [u8],
    pub rights: Rights,
    /// `None` opens a file that exists.
    pub creation: Option<FileCreation>,
    /// Whether creating the file fails if it exists, and so never truncates one.
    pub is_exclusive: bool,
}

impl<'a> FileRequest<'a> {
    pub fn existing(name: &'a [u8], rights: Rights) -> Self {
        Self { name, rights, creation: None, is_exclusive: false }
    }

    pub(super) fn intent(&self) -> Intent<'_> {
        match &self.creation {
            Some(properties) => Intent::Create { properties, exclusive: self.is_exclusive },
            None if self.rights.write => Intent::Write,
            None => Intent::Read { beside_writer: self.rights.swmr_read },
        }
    }
}

pub fn path_of(name: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(name))
}

/// The close degree of a file that is opened with `access`. It is never the default.
pub fn close_degree(access: &FileAccess) -> CloseDegree {
    match (access.close_degree, &access.driver) {
        (CloseDegree::Default, Driver::Mpi) => CloseDegree::Semi,
        (CloseDegree::Default, _) => CloseDegree::Weak,
        (chosen, _) => chosen,
    }
}
