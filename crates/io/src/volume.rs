//! How files are found and opened.

use std::io;
use std::path::Path;

use crate::guarantees::FileSystem;
use crate::identity::Loan;
use crate::mount::Mount;
use crate::storage::{Caching, Storage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
    /// Empties a file that exists, which keeps its striping.
    Truncate,
    CreateNew,
}

impl Mode {
    pub fn is_writable(self) -> bool {
        self != Self::Read
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Opening {
    pub mode: Mode,
    pub caching: Caching,
    pub lock: Lock,
    /// Whether the contents of a file say that a program is changing it. It is asked before the file is emptied, where
    /// no lock is sure to show that program.
    pub bears_writers_mark: fn(&dyn Storage, u64) -> bool,
}

impl Opening {
    /// An opening that uses the cache and takes no lock.
    pub fn plain(mode: Mode) -> Self {
        Self { mode, caching: Caching::Used, lock: Lock::None, bears_writers_mark: |_, _| false }
    }
}

/// The lock that an opening holds, if the file system has locks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    None,
    /// Admits readers, and keeps stock's writers out.
    Shared,
    /// As `Shared`, but on a local file system the open also fails if another writer of ours has the file.
    Sole,
}

/// A name space of files.
pub trait Volume {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>>;

    /// Opens, and creates if need be, a file that ranks share for a while beside the one that they work on.
    fn open_beside(&self, _path: &Path, _caching: Caching) -> io::Result<Box<dyn Storage>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Removes what [`Volume::open_beside`] made.
    fn remove_beside(&self, _path: &Path) -> io::Result<()> {
        Ok(())
    }

    /// The kind of file system that holds the file, or would hold it if it were created.
    fn file_system(&self, _path: &Path) -> FileSystem {
        FileSystem::Local
    }

    fn mount(&self, path: &Path) -> Mount {
        self.file_system(path).into()
    }

    /// Uses the mount that the user or another rank has named, so that the file system need not be asked.
    fn assume(&self, _mount: Mount) {}

    /// Returns a loan with which other ranks of this node can open the file, for as long as this `storage` is open.
    fn lend(&self, _storage: &dyn Storage) -> Option<Loan> {
        None
    }

    /// Accepts a loan. Returns whether a later open is sure to find the file, whatever has become of its name by then.
    fn borrow(&self, _loan: Option<Loan>) -> bool {
        true
    }

    /// Whether a relative path starts at the working directory.
    fn has_directories(&self) -> bool {
        true
    }
}
