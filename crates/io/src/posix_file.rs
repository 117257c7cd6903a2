//! One open file, through libc.

#![allow(unsafe_code)]

use std::fs::{File, Metadata};
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::cache::{self, Cache};
use super::pulse::{self, Pulse};
use super::{
    Caching, FileSystem, Gaps, Identity, Layout, Length, Lock, Locks, Mode, Mount, Stopped, Storage, Threads, Turn,
    WriterLock, aliasing, locks, lustre,
};

/// A call that the page cache answers takes about a microsecond.
const SLOW_CALL: Duration = Duration::from_micros(200);

/// How often this thread has waited for something other than a core.
fn sleeps() -> libc::c_long {
    // SAFETY: the structure is all numbers, and outlives the call.
    unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::getrusage(libc::RUSAGE_THREAD, &raw mut usage);
        usage.ru_nvcsw
    }
}

/// Who has opened a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Opener {
    /// A process on its own.
    Serial,
    /// A job, through MPI.
    Parallel,
}

pub(super) struct PosixFile {
    /// Comes before the file, so that it is dropped first.
    pulse: OnceLock<Pulse>,
    pub file: File,
    pub cache: Cache,
    mount: Mount,
    opener: Opener,
    /// The program allows locks, and here they do no harm to other openings.
    pub may_lock: bool,
    was_emptied: bool,
    has_announced_close: OnceLock<bool>,
    is_slow: OnceLock<bool>,
    facts: OnceLock<Metadata>,
    /// The directory of a new file, until its entry for the file has been synced.
    pub directory: Mutex<Option<PathBuf>>,
}

impl PosixFile {
    pub fn new(file: File, mount: Mount, mode: Mode, opener: Opener) -> Self {
        Self {
            pulse: OnceLock::new(),
            file,
            cache: Cache::new(mount.kind(), mode),
            mount,
            opener,
            may_lock: false,
            was_emptied: false,
            has_announced_close: OnceLock::new(),
            is_slow: OnceLock::new(),
            facts: OnceLock::new(),
            directory: None.into(),
        }
    }

    /// What the file was like when it was opened. On a shared file system each question may go to a server.
    pub fn facts(&self) -> io::Result<&Metadata> {
        self.facts.get().map_or_else(|| self.file.metadata().map(|facts| self.facts.get_or_init(|| facts)), Ok)
    }

    pub fn note_emptied(&mut self) {
        self.was_emptied = true;
        self.facts.take();
    }

    pub fn locks(&self) -> Locks {
        self.mount.guarantees().locks
    }

    /// A parallel job on a shared file system holds no lock that keeps others out, and shows a [`Pulse`] instead.
    pub fn shuns_locks(&self) -> bool {
        self.opener == Opener::Parallel && self.locks() != Locks::Everywhere
    }

    /// Whether it holds a shared `flock`, or would if the file system had locks.
    pub fn is_locked(&self) -> bool {
        self.may_lock && !self.shuns_locks()
    }

    pub fn has_other_holders(&self) -> bool {
        match self.locks() {
            Locks::Merged => locks::is_covered(&self.file),
            _ => locks::has_other_holders(&self.file, if self.is_locked() { Lock::Shared } else { Lock::None }),
        }
    }

    fn fill(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.cache.read(&self.file, offset, buffer).map(|read| buffer[read..].fill(0))
    }
}

impl Storage for PosixFile {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        aliasing::read(offset, buffer, || self.is_slow(), |offset, part| self.fill(offset, part))
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.cache.write(&self.file, offset, bytes)?;
        self.fence()
    }

    fn write_ranges(&self, ranges: &[(u64, &[u8])]) -> Result<(), Stopped> {
        Stopped::try_each(ranges, |(offset, bytes)| self.cache.write(&self.file, *offset, bytes))
    }

    fn fence(&self) -> io::Result<()> {
        self.cache.fence(&self.file)
    }

    fn threads(&self) -> Threads {
        Threads::Any
    }

    fn set_caching(&self, caching: Caching) {
        self.cache.set_caching(&self.file, caching);
    }

    fn size(&self) -> io::Result<u64> {
        self.cache.len(&self.file)
    }

    fn present_size(&self) -> io::Result<u64> {
        self.cache.present(&self.file).map(|facts| facts.len)
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        if self.mount.guarantees().length == Length::Truncation {
            return self.file.set_len(size);
        }
        let known = self.size()?;
        if size != known {
            self.file.set_len(size)?;
        }
        if size <= known {
            return Ok(());
        }
        // The last byte is read first: another node may have written it, although this one takes the file to be shorter.
        let mut last = [0];
        self.fill(size - 1, &mut last)?;
        self.write_at(size - 1, &last)
    }

    fn sync(&self) -> io::Result<()> {
        match self.mount.guarantees().length {
            Length::Truncation => self.file.sync_data()?,
            Length::LastByte => self.file.sync_all()?,
        }
        let directory = self.directory.lock().take();
        // A directory that cannot be read cannot be synced, and some file systems have no such call.
        let _ = directory.map(|directory| File::open(directory)?.sync_all());
        Ok(())
    }

    fn collect_errors(&self) -> io::Result<()> {
        // An NFS client that holds a delegation only starts its writes at a close.
        if self.mount.kind() == FileSystem::Nfs { self.file.sync_data() } else { cache::push(&self.file) }
    }

    fn close(self: Box<Self>) -> io::Result<()> {
        drop(self.pulse);
        let refreshed = self.cache.refresh_at_close(&self.file);
        if self.has_announced_close.get() == Some(&true) {
            locks::end_close(&self.file);
        }
        cache::close(self.file).and(refreshed)
    }

    fn has_readers(&self) -> bool {
        self.may_lock && self.has_other_holders()
    }

    fn take_writer_lock(&self) -> WriterLock {
        if !self.shuns_locks() {
            return locks::take_writer_lock(&self.file, self.locks());
        }
        if locks::has_writer(&self.file, self.locks()) {
            return WriterLock::Taken;
        }
        self.pulse.get_or_init(|| Pulse::start(&self.file));
        WriterLock::Unsure
    }

    fn has_live_writer(&self) -> io::Result<bool> {
        match self.locks() {
            Locks::Everywhere => return Ok(false),
            // A serial writer holds nothing there but its `flock`, which cannot be told from a reader's.
            Locks::WholeFile | Locks::Unsure if self.may_lock && self.has_other_holders() => {
                return Ok(true);
            }
            // Any `flock` can hide the writer's lock there.
            Locks::Merged if self.may_lock && self.has_other_holders() => return Ok(true),
            locks if locks::has_writer(&self.file, locks) => return Ok(true),
            _ => {}
        }
        pulse::is_felt(|| self.cache.present(&self.file).map(|facts| facts.modified))
    }

    fn was_emptied(&self) -> bool {
        self.was_emptied
    }

    fn announce(&self, job: u32) {
        locks::announce(&self.file, self.locks(), job);
    }

    fn has_other_jobs(&self, job: u32) -> bool {
        locks::has_other_jobs(&self.file, self.locks(), job)
    }

    fn rewritable_gaps(&self, job: u32) -> Gaps {
        // Only parallel jobs share a file, and nothing shows them to each other unless record locks do.
        let shows_jobs = || match self.locks() {
            Locks::Merged => !self.has_other_holders(),
            locks => locks.has_records(),
        };
        if self.cache.is_careful() {
            Gaps::Nowhere
        } else if self.opener == Opener::Parallel && !shows_jobs() || self.has_other_jobs(job) {
            Gaps::Unpublished
        } else {
            Gaps::Anywhere
        }
    }

    fn take_turn(&self, bytes: Range<u64>, turn: Turn) -> io::Result<()> {
        locks::take_turn(&self.file, bytes, turn)
    }

    fn is_turn_taken(&self) -> io::Result<bool> {
        locks::is_turn_taken(&self.file)
    }

    fn try_lock(&self, bytes: Range<u64>, turn: Turn) -> io::Result<bool> {
        locks::try_lock(&self.file, bytes, turn)
    }

    fn announce_close(&self) -> bool {
        *self.has_announced_close.get_or_init(|| locks::announce_close(&self.file, self.locks()))
    }

    fn reserve(&self, offset: u64, len: u64) {
        if let (true, Ok(offset), Ok(len)) = (self.mount.gains_by_reserving, offset.try_into(), len.try_into()) {
            // SAFETY: takes no pointer. If it fails for a reason that matters, so does the write.
            unsafe { libc::fallocate(self.file.as_raw_fd(), 0, offset, len) };
        }
    }

    /// Elsewhere the caches of other clients may keep the old bytes.
    fn punch(&self, offset: u64, len: u64) -> bool {
        let (Ok(offset), Ok(len)) = (offset.try_into(), len.try_into()) else { return false };
        let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
        // SAFETY: takes no pointer.
        self.mount.kind() == FileSystem::Local
            && unsafe { libc::fallocate(self.file.as_raw_fd(), mode, offset, len) } == 0
    }

    /// A library that intercepts calls can put a network behind any path. So a local file counts as slow if a read
    /// at its end, which needs no disk, is. Unless the read has slept, the thread may only have lost its core, and
    /// three in a row must be slow.
    fn is_slow(&self) -> bool {
        if self.mount.kind() != FileSystem::Local {
            return true;
        }
        let end = self.facts().map_or(0, Metadata::len);
        let is_read_slow = || {
            let began = Instant::now();
            self.file.read_at(&mut [0], end).is_ok() && began.elapsed() >= SLOW_CALL
        };
        *self.is_slow.get_or_init(|| {
            let before = sleeps();
            is_read_slow() && (sleeps() > before || is_read_slow() && is_read_slow())
        })
    }

    fn identity(&self) -> Option<Identity> {
        self.facts().ok().map(Identity::of)
    }

    fn descriptor(&self) -> Option<RawFd> {
        Some(self.file.as_raw_fd())
    }

    fn block_size(&self) -> u64 {
        self.facts().map_or(4096, |facts| facts.blksize())
    }

    fn layout(&self) -> Option<Layout> {
        self.mount.has_layouts.then(|| lustre::layout_of(&self.file)).flatten()
    }
}
