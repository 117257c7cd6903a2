//! Where a file's bytes are. [`Volume`] and [`Storage`] are the seam. Nothing here knows HDF5 or ranks.

mod aliasing;
mod cache;
mod guarantees;
mod identity;
mod layout;
mod locks;
mod lustre;
mod memory;
mod mount;
mod posix;
mod posix_file;
mod pulse;

use std::io;
use std::path::Path;

pub use aliasing::SKEW;
pub use cache::repeat;
pub use guarantees::{Bypass, Clients, FileSystem, Guarantees, Length, Locks, Size};
pub use identity::{Identity, Likeness, Loan};
pub use layout::{Layout, Stripes, Wish};
pub use memory::{Memory, read_padded};
pub use mount::{Mount, has_driver_prefix};
pub use posix::{OneMount, Posix, forget_names_beside, open_or_create};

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
    /// Bypass this client's cache, unless the file system's clients are coherent.
    pub direct: bool,
    pub lock: Lock,
    /// Whether the contents of a file say that a program is changing it. It is asked before the file is emptied, where
    /// no lock is sure to show that program.
    pub bears_writers_mark: fn(&dyn Storage, u64) -> bool,
}

impl Opening {
    /// Through the cache, and with no lock.
    pub fn plain(mode: Mode) -> Self {
        Self { mode, direct: false, lock: Lock::None, bears_writers_mark: |_, _| false }
    }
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

/// Where bytes that nobody has selected may be read and written back, to join small writes into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gaps {
    Anywhere,
    /// Another job may be writing to whatever a commit has led to.
    Unpublished,
    /// The read may be stale.
    Nowhere,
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

    fn mount(&self, path: &Path) -> Mount {
        self.file_system(path).into()
    }

    /// Takes the word of the user or of another rank for the mount, and so does not ask it.
    fn assume(&self, _mount: Mount) {}

    /// What lets other ranks of this node open a file, for as long as this `storage` is open.
    fn lend(&self, _storage: &dyn Storage) -> Option<Loan> {
        None
    }

    /// Whether a later open is sure to find the file, whatever has become of its name by then.
    fn borrow(&self, _loan: Option<Loan>) -> bool {
        true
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

    /// Lets other nodes wait for the writes that follow until [`Storage::deliver`].
    fn gather(&self) {}

    fn deliver(&self) -> io::Result<()> {
        Ok(())
    }

    /// Changes what [`Opening::direct`] chose.
    fn bypass_cache(&self, _is_bypassed: bool) {}

    /// It may lag a little behind the writes of other nodes.
    fn size(&self) -> io::Result<u64>;

    /// The size with no lag, which can take as long as a sync.
    fn present_size(&self) -> io::Result<u64> {
        self.size()
    }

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

    /// Whether the program that has marked the file as being changed is still there, though it may hold no
    /// [`WriterLock`]. Finding out can take seconds.
    fn has_live_writer(&self) -> io::Result<bool> {
        Ok(false)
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

    fn rewritable_gaps(&self, job: u32) -> Gaps {
        if self.has_other_jobs(job) { Gaps::Unpublished } else { Gaps::Anywhere }
    }

    fn take_turn(&self, _turn: Turn) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Whether another opening is seen to hold an exclusive turn.
    fn is_turn_taken(&self) -> io::Result<bool> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Says that the range is about to be written.
    fn reserve(&self, _offset: u64, _len: u64) {}

    /// Whether even the smallest call takes long.
    fn is_slow(&self) -> bool {
        false
    }

    fn identity(&self) -> Option<Identity> {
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
