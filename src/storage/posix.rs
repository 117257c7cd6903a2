//! Files through libc.

#![allow(unsafe_code)]

use std::cell::{Cell, OnceCell};
use std::fs::{File, Metadata, OpenOptions, TryLockError};
use std::io;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::{
    FileSystem, Layout, Lock, Mode, Mount, Opening, Storage, Turn, Volume, WriterLock, aliasing, locks, lustre,
};

/// A call that the page cache answers takes about a microsecond.
const SLOW_CALL: Duration = Duration::from_micros(200);

/// Any path, each with its own file system.
pub struct Posix;

/// [`Posix`], for paths that share a file system. It asks once which that is: on a parallel one, `statfs` goes to servers.
#[derive(Default)]
pub struct OneMount {
    mount: OnceCell<Mount>,
    /// Where ranks meet through files beside the main one, its directory as it was found at the open. The program may
    /// rename that meanwhile.
    directory: Option<OnceCell<File>>,
    wish: Option<super::Wish>,
}

struct PosixFile {
    file: File,
    mount: Mount,
    direct: bool,
    locked: bool,
    was_emptied: bool,
    /// The directory of a new file, until its entry for the file has been synced.
    directory: Cell<Option<PathBuf>>,
}

fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor is ours. Dropping the file would hide the error.
    if unsafe { libc::close(file.into_raw_fd()) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Brings out the write errors that a file system keeps for `close`. The kernel flushes at the close of any
/// descriptor, not only of the last.
fn collect_errors(file: &File) -> io::Result<()> {
    close(file.try_clone()?)
}

impl Volume for Posix {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        OneMount::default().open(path, opening)
    }

    fn open_beside(&self, path: &Path, direct: bool) -> io::Result<Box<dyn Storage>> {
        OneMount::default().open_beside(path, direct)
    }

    fn remove_beside(&self, path: &Path) -> io::Result<()> {
        OneMount::default().remove_beside(path)
    }

    fn file_system(&self, path: &Path) -> FileSystem {
        OneMount::default().file_system(path)
    }
}

impl OneMount {
    /// For a file that several ranks write.
    pub fn for_team() -> Self {
        Self { directory: Some(OnceCell::new()), ..Self::default() }
    }

    /// A name for a file beside the main one that holds whatever the directory is called by now.
    fn beside(&self, path: &Path) -> PathBuf {
        match self.directory.as_ref().and_then(OnceCell::get).zip(path.file_name()) {
            Some((directory, name)) => Path::new("/proc/self/fd").join(directory.as_raw_fd().to_string()).join(name),
            None => path.to_owned(),
        }
    }

    fn mount(&self, path: &Path) -> Mount {
        let mount = self.mount.get().copied().unwrap_or_else(|| Mount::of(path));
        if mount.has_answered() { *self.mount.get_or_init(|| mount) } else { mount }
    }
}

/// Only NFS is sure to take `O_DIRECT`, and at any alignment.
fn explain(error: io::Error, direct: bool) -> io::Error {
    if !direct || error.raw_os_error() != Some(libc::EINVAL) {
        return error;
    }
    io::Error::new(error.kind(), format!("{error}: this file system does not take O_DIRECT as NFS does"))
}

fn in_use(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::WouldBlock, format!("unable to lock file: another program is {why}"))
}

impl OneMount {
    fn open_with(&self, path: &Path, options: &mut OpenOptions, direct: bool) -> io::Result<PosixFile> {
        if direct {
            // An NFS client trusts the names that it has seen until it next looks at their directory, as this makes it.
            drop(path.parent().map(File::open));
        }
        // On an NFS server's own disk, the cache is the one that all clients go through.
        let direct = direct && self.file_system(path) != FileSystem::Local;
        let flags = if direct { libc::O_DIRECT } else { 0 };
        let file = match self.wish.filter(|_| self.file_system(path) == FileSystem::Lustre) {
            Some(wish) => lustre::create(path, options.read(true), flags, wish),
            None => options.read(true).custom_flags(flags).open(path),
        };
        let file = file.map_err(|error| explain(error, direct))?;
        Ok(PosixFile {
            file,
            mount: self.mount(path),
            direct,
            locked: false,
            was_emptied: false,
            directory: None.into(),
        })
    }

    /// Gives the name to a new file, and leaves the old one to those who are reading it.
    fn replace(&self, path: &Path, old: &Metadata, opening: Opening) -> io::Result<Box<dyn Storage>> {
        let path = path.canonicalize()?;
        std::fs::remove_file(&path)
            .map_err(|cause| in_use(&format!("reading it, and it cannot be replaced: {cause}")))?;
        let new = self.open(&path, Opening { mode: Mode::CreateNew, ..opening })?;
        // Only the owner's groups can be given, and the permissions matter more.
        let _ = std::os::unix::fs::chown(&path, None, Some(old.gid()));
        std::fs::set_permissions(&path, old.permissions()).map(|()| new)
    }
}

impl Volume for OneMount {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        let (is_writer, truncates) = (opening.mode != Mode::Read, opening.mode == Mode::Truncate);
        let mut options = OpenOptions::new();
        options.write(is_writer).create(truncates).create_new(opening.mode == Mode::CreateNew);
        let mut opened = self.open_with(path, &mut options, opening.direct)?;
        opened.locked = opening.lock != Lock::None && opened.mount.has_advisory_locks();
        let (file, locked, is_local) = (&opened.file, opened.locked, opened.mount.kind() == FileSystem::Local);
        // Stock's writers hold an exclusive lock. Any other failure means that there are no locks here.
        let is_refused = locked && matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        let is_second = locked && is_writer && is_local && locks::join_writers(file);
        if is_refused || is_second && (opening.lock == Lock::Sole || truncates) {
            return Err(in_use("writing it"));
        }
        let facts = file.metadata()?;
        if facts.is_dir() {
            return Err(io::Error::from_raw_os_error(libc::EISDIR));
        }
        // ext4 writes a file out at close if it was ever truncated to nothing, so an empty one is left alone.
        if truncates && facts.len() > 0 {
            if opened.take_writer_lock() == WriterLock::Taken {
                return Err(in_use("writing it"));
            }
            if (locked || is_local) && locks::has_other_holders(file, locked) {
                return self.replace(path, &facts, opening);
            }
            file.set_len(0)?;
            self.wish.into_iter().for_each(|wish| lustre::renew(path, file, wish));
            opened.was_emptied = true;
        }
        if opening.mode == Mode::CreateNew || truncates && facts.len() == 0 {
            opened.directory.set(path.parent().map(Path::to_owned));
        }
        if let Some((held, directory)) = self.directory.as_ref().zip(path.parent()) {
            let _ = OpenOptions::new().read(true).custom_flags(libc::O_PATH).open(directory).map(|it| held.set(it));
        }
        Ok(Box::new(opened))
    }

    /// It holds the program's data, so no other user may read it.
    fn open_beside(&self, path: &Path, direct: bool) -> io::Result<Box<dyn Storage>> {
        Ok(Box::new(self.open_with(
            &self.beside(path),
            OpenOptions::new().write(true).create(true).mode(0o600),
            direct,
        )?))
    }

    fn remove_beside(&self, path: &Path) -> io::Result<()> {
        std::fs::remove_file(self.beside(path))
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
        self.file.sync_data()?;
        // A directory that cannot be read cannot be synced, and some file systems have no such call.
        let _ = self.directory.take().map(|directory| File::open(directory)?.sync_all());
        Ok(())
    }

    fn collect_errors(&self) -> io::Result<()> {
        collect_errors(&self.file)
    }

    fn close(self: Box<Self>) -> io::Result<()> {
        close(self.file)
    }

    fn has_readers(&self) -> bool {
        self.locked && locks::has_other_holders(&self.file, true)
    }

    fn take_writer_lock(&self) -> WriterLock {
        locks::take_writer_lock(&self.file, self.mount)
    }

    fn was_emptied(&self) -> bool {
        self.was_emptied
    }

    fn announce(&self, job: u32) {
        locks::announce(&self.file, self.mount, job);
    }

    fn has_other_jobs(&self, job: u32) -> bool {
        locks::has_other_jobs(&self.file, self.mount, job)
    }

    fn take_turn(&self, turn: Turn) -> io::Result<()> {
        locks::take_turn(&self.file, turn)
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

    fn layout(&self) -> Option<Layout> {
        (self.mount.kind() == FileSystem::Lustre).then(|| lustre::layout_of(&self.file)).flatten()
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
