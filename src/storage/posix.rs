//! Files through libc.

#![allow(unsafe_code)]

use std::ffi::CString;
use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use super::aliasing;
use super::{FileSystem, Lock, Mode, Opening, Storage, Volume};

const NFS: u32 = 0x6969;
const EXT4: u32 = 0xEF53;
const XFS: u32 = 0x5846_5342;
const BTRFS: u32 = 0x9123_683E;
const ZFS: u32 = 0x2FC1_2FC1;
const F2FS: u32 = 0xF2F5_2010;
const TMPFS: u32 = 0x0102_1994;
const RAMFS: u32 = 0x8584_58F6;
const OVERLAY: u32 = 0x794C_7630;
const CIFS: u32 = 0xFF53_4D42;
const SMB2: u32 = 0xFE53_4D42;

/// A call that the page cache answers takes about a microsecond.
const SLOW_CALL: Duration = Duration::from_micros(200);

pub struct Posix;

struct PosixFile {
    file: File,
    magic: Option<u32>,
    locked: bool,
}

fn magic(path: &Path) -> Option<u32> {
    let (path, mut facts) = (CString::new(path.as_os_str().as_bytes()).ok()?, MaybeUninit::uninit());
    // SAFETY: the path is terminated, and a call that succeeds fills `facts`.
    unsafe { (libc::statfs(path.as_ptr(), facts.as_mut_ptr()) == 0).then(|| facts.assume_init().f_type as u32) }
}

fn kind(magic: Option<u32>) -> FileSystem {
    match magic {
        Some(NFS) => FileSystem::Nfs,
        Some(EXT4 | XFS | BTRFS | ZFS | F2FS | TMPFS | RAMFS | OVERLAY) | None => FileSystem::Local,
        Some(_) => FileSystem::Parallel,
    }
}

/// Marks the file as written until it is closed, and tells whether another opening has done so.
///
/// Our writers' `flock` is shared, for the sake of readers. So each also holds a record lock on a byte that no file
/// reaches. Only on a local file system are the two kinds of lock sure to be independent.
fn join_writers(file: &File) -> bool {
    const MARK: libc::off_t = libc::off_t::MAX - 1;
    let ask = |command, kind: libc::c_int| {
        let mut lock =
            libc::flock { l_type: kind as _, l_whence: libc::SEEK_SET as _, l_start: MARK, l_len: 1, l_pid: 0 };
        // SAFETY: the description outlives the call.
        (unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } == 0).then_some(lock)
    };
    ask(libc::F_OFD_SETLK, libc::F_RDLCK);
    ask(libc::F_OFD_GETLK, libc::F_WRLCK)
        .is_some_and(|lock| libc::c_int::from(lock.l_type) != libc::F_UNLCK && lock.l_start == MARK)
}

fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor is ours. Dropping the file would hide the error.
    if unsafe { libc::close(file.into_raw_fd()) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

impl Volume for Posix {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        if opening.direct {
            // An NFS client trusts the names that it has seen until it next looks at their directory, as this makes it.
            drop(path.parent().map(File::open));
        }
        let file = OpenOptions::new()
            .read(true)
            .write(opening.mode != Mode::Read)
            .create(opening.mode == Mode::Truncate)
            .create_new(opening.mode == Mode::CreateNew)
            .truncate(false)
            .custom_flags(if opening.direct { libc::O_DIRECT } else { 0 })
            .open(path)?;
        // On SMB a lock is mandatory, and a shared one would make every write fail.
        let magic = magic(path);
        let locked = opening.lock != Lock::None && !matches!(magic, Some(CIFS | SMB2));
        // Stock's writers hold an exclusive lock. Any other failure means that there are no locks here.
        let is_refused = locked && matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        let is_second = locked && opening.mode != Mode::Read && kind(magic) == FileSystem::Local && join_writers(&file);
        if is_refused || is_second && opening.lock == Lock::Sole {
            return Err(io::Error::new(
                io::ErrorKind::WouldBlock,
                "unable to lock file: another program is writing it",
            ));
        }
        let facts = file.metadata()?;
        if facts.is_dir() {
            return Err(io::Error::from_raw_os_error(libc::EISDIR));
        }
        // ext4 writes a file out at close if it was ever truncated to nothing, so an empty one is left alone.
        if opening.mode == Mode::Truncate && facts.len() > 0 {
            file.set_len(0)?;
        }
        Ok(Box::new(PosixFile { file, magic, locked }))
    }

    fn file_system(&self, path: &Path) -> FileSystem {
        kind(std::path::absolute(path).ok().and_then(|path| path.ancestors().find_map(magic)))
    }
}

impl PosixFile {
    fn fill(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        while !buffer.is_empty() {
            match self.file.read_at(buffer, offset) {
                Ok(0) => break,
                Ok(read) => (offset, buffer) = (offset + read as u64, &mut buffer[read..]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        buffer.fill(0);
        Ok(())
    }
}

impl Storage for PosixFile {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        aliasing::read(offset, buffer, |offset, part| self.fill(offset, part))
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, offset)
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        self.file.set_len(size)
    }

    fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    /// The kernel flushes at the close of any descriptor, not only of the last.
    fn collect_errors(&self) -> io::Result<()> {
        close(self.file.try_clone()?)
    }

    fn close(self: Box<Self>) -> io::Result<()> {
        close(self.file)
    }

    /// Readers hold a shared lock, and the only way to learn of one is to ask for an exclusive lock.
    fn has_readers(&self) -> bool {
        if !self.locked {
            return false;
        }
        let refused = matches!(self.file.try_lock(), Err(TryLockError::WouldBlock));
        // Even a refusal gives up our shared lock. Like the first, this one is taken only if it can be.
        let _ = self.file.try_lock_shared();
        refused
    }

    fn reserve(&self, offset: u64, len: u64) {
        // On these it is known to be quick, and to speed up the writes that follow.
        if let (Some(EXT4 | XFS), Ok(offset), Ok(len)) = (self.magic, offset.try_into(), len.try_into()) {
            // SAFETY: takes no pointer. If it fails for a reason that matters, so does the write.
            unsafe { libc::fallocate(self.file.as_raw_fd(), 0, offset, len) };
        }
    }

    /// A library that intercepts calls can put a network behind any path. One quick call settles it.
    fn is_slow(&self) -> bool {
        (0..3).all(|_| {
            let began = Instant::now();
            self.file.read_at(&mut [0], 0).is_ok() && began.elapsed() >= SLOW_CALL
        })
    }

    fn identity(&self) -> Option<u64> {
        (self.magic == Some(NFS)).then(|| self.file.metadata().ok()).flatten().map(|facts| facts.ino())
    }

    fn descriptor(&self) -> Option<std::os::fd::RawFd> {
        Some(self.file.as_raw_fd())
    }

    fn block_size(&self) -> u64 {
        self.file.metadata().map_or(4096, |facts| facts.blksize())
    }
}
