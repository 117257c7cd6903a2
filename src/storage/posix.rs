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
use super::{FileSystem, Mode, Opening, Storage, Volume};

const NFS: u32 = 0x6969;
const EXT4: u32 = 0xEF53;
const XFS: u32 = 0x5846_5342;
const BTRFS: u32 = 0x9123_683E;
const ZFS: u32 = 0x2FC1_2FC1;
const F2FS: u32 = 0xF2F5_2010;
const TMPFS: u32 = 0x0102_1994;
const RAMFS: u32 = 0x8584_58F6;
const OVERLAY: u32 = 0x794C_7630;

/// A call that the page cache answers takes about a microsecond.
const SLOW_CALL: Duration = Duration::from_micros(200);

pub struct Posix;

struct PosixFile {
    file: File,
    /// `fallocate` is known to be quick here, and to speed up the writes that follow.
    reserves: bool,
    locked: bool,
}

fn magic(path: &Path) -> Option<u32> {
    let (path, mut facts) = (CString::new(path.as_os_str().as_bytes()).ok()?, MaybeUninit::uninit());
    // SAFETY: the path is terminated, and a call that succeeds fills `facts`.
    unsafe { (libc::statfs(path.as_ptr(), facts.as_mut_ptr()) == 0).then(|| facts.assume_init().f_type as u32) }
}

fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor is ours. Dropping the file would hide the error.
    if unsafe { libc::close(file.into_raw_fd()) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

impl Volume for Posix {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        let file = OpenOptions::new()
            .read(true)
            .write(opening.mode != Mode::Read)
            .create(opening.mode == Mode::Truncate)
            .create_new(opening.mode == Mode::CreateNew)
            .truncate(false)
            .custom_flags(if opening.direct { libc::O_DIRECT } else { 0 })
            .open(path)?;
        // Stock's writers hold an exclusive lock. Any other failure means that there are no locks here.
        if opening.lock && matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)) {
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
        Ok(Box::new(PosixFile { file, reserves: matches!(magic(path), Some(EXT4 | XFS)), locked: opening.lock }))
    }

    fn file_system(&self, path: &Path) -> FileSystem {
        match path.ancestors().find_map(magic) {
            Some(NFS) => FileSystem::Nfs,
            Some(EXT4 | XFS | BTRFS | ZFS | F2FS | TMPFS | RAMFS | OVERLAY) | None => FileSystem::Local,
            Some(_) => FileSystem::Parallel,
        }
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
        if let (true, Ok(offset), Ok(len)) = (self.reserves, offset.try_into(), len.try_into()) {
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

    fn descriptor(&self) -> Option<std::os::fd::RawFd> {
        Some(self.file.as_raw_fd())
    }

    fn block_size(&self) -> u64 {
        self.file.metadata().map_or(4096, |facts| facts.blksize())
    }
}
