//! Where a file's bytes are. [`Volume`] and [`Storage`] are the seam; [`Disk`] is how the layers above use it.

mod aliasing;
mod disk;
mod guarantees;
mod layout;
mod locks;
mod lustre;
mod memory;
mod mount;
mod mpiio;
mod posix;

use std::io;
use std::path::Path;

pub use aliasing::SKEW;
pub use disk::Disk;
pub use guarantees::{Bypass, Clients, FileSystem, Guarantees, Length, Locks, Size};
pub use layout::{Layout, Stripes, Wish};
pub use memory::{Memory, read_padded};
pub use mount::Mount;
pub use mpiio::{MpiFile, MpiIo};
pub use posix::{OneMount, Posix};

/// No file is longer: POSIX's and MPI's offsets are signed.
pub const MAX_FILE_LEN: u64 = i64::MAX as u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
    /// Empties a file that exists, which keeps its striping.
    Truncate,
    CreateNew,
}

#[derive(Clone, Copy, Debug)]
pub struct Opening {
    pub mode: Mode,
    /// Bypass this client's cache, unless the file system is local.
    pub direct: bool,
    pub lock: Lock,
}

/// What to hold, if the file system has locks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    None,
    /// Admits readers, and keeps stock's writers out.
    Shared,
    /// Likewise, and on a local file system gives way to another writer of ours.
    Sole,
}

/// What came of asking to be the one program that changes a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriterLock {
    Held,
    /// Another program holds it.
    Taken,
    /// No other program is known to hold it, but the file system may not show one that does.
    Unsure,
}

/// A lock on a whole file, for which its taker waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    Shared,
    Exclusive,
    Over,
}

/// A name space of files.
pub trait Volume {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>>;

    /// Opens, and creates if need be, a file that ranks share for a while beside the one that they work on.
    fn open_beside(&self, _path: &Path, _direct: bool) -> io::Result<Box<dyn Storage>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Removes what [`Volume::open_beside`] made.
    fn remove_beside(&self, _path: &Path) -> io::Result<()> {
        Ok(())
    }

    /// What holds, or would hold, the file.
    fn file_system(&self, _path: &Path) -> FileSystem {
        FileSystem::Local
    }

    /// Whether a relative path starts at the working directory.
    fn has_directories(&self) -> bool {
        true
    }
}

/// One rank's view of one open file. Each call does all that it is asked, or fails.
pub trait Storage {
    /// Bytes past the end read as zeros.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;

    fn size(&self) -> io::Result<u64>;

    fn set_size(&self, size: u64) -> io::Result<()>;

    /// Makes this rank's writes survive a power loss.
    fn sync(&self) -> io::Result<()>;

    /// Reports the errors that [`Storage::close`] would, and stays open.
    fn collect_errors(&self) -> io::Result<()> {
        Ok(())
    }

    /// Reports errors that were delayed until now.
    fn close(self: Box<Self>) -> io::Result<()> {
        Ok(())
    }

    /// Whether another program is known to have the file open.
    fn has_readers(&self) -> bool {
        false
    }

    /// The lock lasts until the file is closed. Storage that no other program can reach always has it.
    fn take_writer_lock(&self) -> WriterLock {
        WriterLock::Held
    }

    /// Whether the open emptied a file that a reader without a lock may still have open.
    fn was_emptied(&self) -> bool {
        false
    }

    /// Lets other programs learn that a `job` has the file open for writing, until this opening is closed.
    fn announce(&self, _job: u32) {}

    /// Whether any other job has announced itself.
    fn has_other_jobs(&self, _job: u32) -> bool {
        false
    }

    fn take_turn(&self, _turn: Turn) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Says that the range is about to be written.
    fn reserve(&self, _offset: u64, _len: u64) {}

    /// Whether even the smallest call takes long.
    fn is_slow(&self) -> bool {
        false
    }

    /// A number that every client gives this file, on a file system whose clients can find another under its name.
    fn identity(&self) -> Option<u64> {
        None
    }

    fn descriptor(&self) -> Option<std::os::fd::RawFd> {
        None
    }

    /// The unit in which the file system likes writes.
    fn block_size(&self) -> u64 {
        4096
    }

    fn layout(&self) -> Option<Layout> {
        None
    }
}
