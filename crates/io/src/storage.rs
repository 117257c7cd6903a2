//! What the library needs of one open file.

use std::io;
use std::ops::Range;
use std::os::fd::RawFd;

use crate::identity::Identity;
use crate::layout::Layout;
use crate::seams::Seams;

/// No file is longer: POSIX's and MPI's offsets are signed.
pub const MAX_FILE_LEN: u64 = i64::MAX as u64;

/// Whether reads and writes go through the cache of this node's client of the file system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caching {
    Used,
    /// They go around it. Where the clients are coherent there is no need to, and this is the same as `Used`.
    Bypassed,
}

impl Caching {
    pub fn bypassed_if(condition: bool) -> Self {
        if condition { Self::Bypassed } else { Self::Used }
    }
}

/// Which threads may use a [`Storage`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threads {
    /// Any thread may, and several at once.
    Any,
    /// Only a thread of the program may, while it is in a call to the library. The storage runs the program's
    /// callbacks or calls MPI, and neither expects a thread of ours. It may panic on any other thread.
    Program,
}

/// The failure of a call that moves many ranges.
#[derive(Debug)]
pub struct Stopped {
    /// The index of the range that failed. Those before it are done, and those after it were not tried.
    pub at: usize,
    pub cause: io::Error,
}

impl Stopped {
    /// Runs `act` on each of the `ranges` in order, until it fails.
    pub(crate) fn try_each<R>(
        ranges: impl IntoIterator<Item = R>,
        mut act: impl FnMut(R) -> io::Result<()>,
    ) -> Result<(), Self> {
        ranges.into_iter().enumerate().try_for_each(|(at, range)| act(range).map_err(|cause| Self { at, cause }))
    }
}

/// The outcome of asking to be the one program that changes a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriterLock {
    Held,
    /// Another program holds it.
    Taken,
    /// No other program is known to hold it, but the file system may not show one that does.
    Unsure,
}

/// A lock. Whoever asks for it waits until it is free, and `Over` releases it.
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
    /// Only in space that no commit has made reachable yet, because another job may be writing to the rest.
    Unpublished,
    /// The read may be stale, so writing it back could undo another node's write.
    Nowhere,
}

/// One rank's view of one open file. Each call does all that it is asked, or fails.
///
/// Ask [`Storage::threads`] before handing one to a thread of ours. That thread must be outside all of these methods
/// when the process forks, because the child inherits any lock that it holds.
pub trait Storage: Send + Sync {
    /// Bytes past the end read as zeros.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;

    /// Other nodes see the bytes once this returns, as they would after a [`Storage::fence`].
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;

    /// Fills each buffer from its offset, in order.
    fn read_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> Result<(), Stopped> {
        Stopped::try_each(ranges, |(offset, buffer)| self.read_at(*offset, buffer))
    }

    /// Writes each range at its offset, in order. Other nodes may not see them until the next [`Storage::fence`].
    fn write_ranges(&self, ranges: &[(u64, &[u8])]) -> Result<(), Stopped> {
        Stopped::try_each(ranges, |(offset, bytes)| self.write_at(*offset, bytes))
    }

    /// Once this returns, other nodes see all earlier writes, provided that the clients are coherent or the cache is
    /// bypassed. It does not wait for a disk.
    fn fence(&self) -> io::Result<()> {
        Ok(())
    }

    fn threads(&self) -> Threads {
        Threads::Program
    }

    /// Changes the choice that was made when the file was opened.
    fn set_caching(&self, _caching: Caching) {}

    /// The length of the file. It may lag a little behind the writes of other nodes.
    fn size(&self) -> io::Result<u64>;

    /// The size with no lag, which can take as long as a sync.
    fn present_size(&self) -> io::Result<u64> {
        self.size()
    }

    /// A `size` past [`Seams::far`] is the end of the member there, and leaves the others as they are.
    fn set_size(&self, size: u64) -> io::Result<()>;

    fn seams(&self) -> Seams {
        Seams::None
    }

    /// [`Storage::size`], or from [`Seams::far`] on the end of the member that holds `offset`.
    fn end_at(&self, _offset: u64) -> io::Result<u64> {
        self.size()
    }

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

    /// Locks or unlocks some `bytes`, which are not empty, for this opening.
    fn take_turn(&self, _bytes: Range<u64>, _turn: Turn) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Whether another opening is seen to hold an exclusive turn.
    fn is_turn_taken(&self) -> io::Result<bool> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Locks or unlocks some `bytes` for this opening, without waiting. Returns false if another opening is in the way.
    fn try_lock(&self, _bytes: Range<u64>, _turn: Turn) -> io::Result<bool> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Lets other programs learn that this opening is about to be closed. Returns whether they can.
    fn announce_close(&self) -> bool {
        false
    }

    /// Says that the range is about to be written.
    fn reserve(&self, _offset: u64, _len: u64) {}

    /// Drops the bytes of a range, so that every node reads zeros there. Returns whether that could be done.
    fn punch(&self, _offset: u64, _len: u64) -> bool {
        false
    }

    /// Whether even the smallest call takes long.
    fn is_slow(&self) -> bool {
        false
    }

    fn identity(&self) -> Option<Identity> {
        None
    }

    fn descriptor(&self) -> Option<RawFd> {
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
