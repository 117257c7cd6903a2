//! Files through libc.

#![allow(unsafe_code)]

use std::cell::OnceCell;
use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use super::aliasing;
use super::{FileSystem, Lock, Mode, Mount, Opening, Storage, Volume};

/// A call that the page cache answers takes about a microsecond.
const SLOW_CALL: Duration = Duration::from_micros(200);

/// Any path, each with its own file system.
pub struct Posix;

/// [`Posix`], for paths that share a file system. It asks once which that is: on a parallel one, `statfs` goes to servers.
#[derive(Default)]
pub struct OneMount(OnceCell<Mount>);

struct PosixFile {
    file: File,
    mount: Mount,
    direct: bool,
    locked: bool,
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

/// Brings out the write errors that a file system keeps for `close`. The kernel flushes at the close of any
/// descriptor, not only of the last.
pub fn collect_errors(file: &File) -> io::Result<()> {
    close(file.try_clone()?)
}

impl Volume for Posix {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        OneMount::default().open(path, opening)
    }

    fn file_system(&self, path: &Path) -> FileSystem {
        OneMount::default().file_system(path)
    }
}

impl OneMount {
    fn mount(&self, path: &Path) -> Mount {
        let mount = self.0.get().copied().unwrap_or_else(|| Mount::of(path));
        if mount.has_answered() { *self.0.get_or_init(|| mount) } else { mount }
    }
}

/// Only NFS is sure to take `O_DIRECT`, and at any alignment.
fn explain(error: io::Error, direct: bool) -> io::Error {
    if !direct || error.raw_os_error() != Some(libc::EINVAL) {
        return error;
    }
    io::Error::new(error.kind(), format!("{error}: this file system does not take O_DIRECT as NFS does"))
}

impl Volume for OneMount {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        if opening.direct {
            // An NFS client trusts the names that it has seen until it next looks at their directory, as this makes it.
            drop(path.parent().map(File::open));
        }
        // On an NFS server's own disk, the cache is the one that all clients go through.
        let direct = opening.direct && self.file_system(path) != FileSystem::Local;
        let file = OpenOptions::new()
            .read(true)
            .write(opening.mode != Mode::Read)
            .create(opening.mode == Mode::Truncate)
            .create_new(opening.mode == Mode::CreateNew)
            .truncate(false)
            .custom_flags(if direct { libc::O_DIRECT } else { 0 })
            .open(path)
            .map_err(|error| explain(error, direct))?;
        let mount = self.mount(path);
        let locked = opening.lock != Lock::None && mount.has_advisory_locks();
        // Stock's writers hold an exclusive lock. Any other failure means that there are no locks here.
        let is_refused = locked && matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        let is_second =
            locked && opening.mode != Mode::Read && mount.kind() == FileSystem::Local && join_writers(&file);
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
        Ok(Box::new(PosixFile { file, mount, direct, locked }))
    }

    /// A directory that another node has made is missing only to a client of NFS, which remembers that it was.
    fn file_system(&self, path: &Path) -> FileSystem {
        let mount = self.mount(path);
        if mount.seems_gone() { FileSystem::Nfs } else { mount.kind() }
    }
}

impl PosixFile {
    fn fill(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        while !buffer.is_empty() {
            match self.file.read_at(buffer, offset) {
                Ok(0) => break,
                Ok(read) => (offset, buffer) = (offset + read as u64, &mut buffer[read..]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(explain(error, self.direct)),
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
        self.file.write_all_at(bytes, offset).map_err(|error| explain(error, self.direct))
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

    fn collect_errors(&self) -> io::Result<()> {
        collect_errors(&self.file)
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
        if let (true, Ok(offset), Ok(len)) = (self.mount.gains_by_reserving(), offset.try_into(), len.try_into()) {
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
        (self.mount.kind() == FileSystem::Nfs).then(|| self.file.metadata().ok()).flatten().map(|facts| facts.ino())
    }

    fn descriptor(&self) -> Option<std::os::fd::RawFd> {
        Some(self.file.as_raw_fd())
    }

    fn block_size(&self) -> u64 {
        self.file.metadata().map_or(4096, |facts| facts.blksize())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_that_seems_missing_is_taken_for_nfs_until_it_appears() {
        let (above, volume) = (tempfile::tempdir().unwrap(), OneMount::default());
        let path = above.path().join("step/out.h5");
        assert_eq!([volume.file_system(&path), Posix.file_system(&path)], [FileSystem::Nfs; 2]);
        let link = above.path().join("link.h5");
        std::os::unix::fs::symlink(&path, &link).unwrap();
        assert_eq!(Posix.file_system(&link), FileSystem::Nfs);
        std::fs::create_dir(above.path().join("step")).unwrap();
        assert_eq!(volume.file_system(&path), Mount::of(above.path()).kind());
    }
}
