//! Opening files through libc.

use std::cell::{Cell, OnceCell};
use std::fs::{File, Metadata, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::posix_file::{Opener, PosixFile};
use super::{
    Caching, FileSystem, Loan, Lock, Locks, Mode, Mount, Opening, Storage, Volume, Wish, WriterLock, locks, lustre,
};

/// The machine's files. The file system of each path is found out anew.
pub struct Posix;

/// [`Posix`], for a file and those beside it. It asks once for their file system: on a shared one, `statfs` goes to servers.
#[derive(Default)]
pub struct OneMount {
    mount: Cell<Option<Mount>>,
    /// The job that opens the file through MPI, if one does.
    job: Option<Wish>,
    /// The main file's directory, held open so that ranks still find the files beside it if the program renames it.
    directory: OnceCell<File>,
    loan: OnceCell<Loan>,
}

impl Volume for Posix {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        OneMount::default().open(path, opening)
    }

    fn open_beside(&self, path: &Path, caching: Caching) -> io::Result<Box<dyn Storage>> {
        OneMount::default().open_beside(path, caching)
    }

    fn remove_beside(&self, path: &Path) -> io::Result<()> {
        OneMount::default().remove_beside(path)
    }

    fn file_system(&self, path: &Path) -> FileSystem {
        OneMount::default().file_system(path)
    }
}

/// Opens the directory of `path`, which makes an NFS client check the names that it remembers there.
pub fn forget_names_beside(path: &Path) {
    drop(Path::new(".").join(path).parent().map(File::open));
}

/// Whether an opening of the file has made [`Storage::announce_close`], and is still there.
pub fn is_being_closed(path: &Path) -> bool {
    let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path);
    file.is_ok_and(|file| locks::is_being_closed(&file))
}

/// Opens a file that other nodes may be creating at the same moment. MooseFS fails the creation on all but one of them,
/// although none has asked for a new file.
pub fn open_or_create(path: &Path, options: &OpenOptions) -> io::Result<File> {
    match options.clone().create(true).open(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => options.open(path),
        outcome => outcome,
    }
}

fn in_use(why: &str) -> io::Error {
    io::Error::new(ErrorKind::WouldBlock, format!("unable to lock file: another program is {why}"))
}

/// Fails if a program that holds no visible lock is changing the file. Finding out can take seconds, so the error is of
/// a kind that is not retried.
fn check_unused(file: &PosixFile, len: u64, opening: Opening) -> io::Result<()> {
    if file.locks() != Locks::Everywhere && (opening.bears_writers_mark)(file, len) && file.has_live_writer()? {
        return Err(io::Error::new(ErrorKind::ResourceBusy, in_use("writing it").to_string()));
    }
    Ok(())
}

impl OneMount {
    /// For a file that is opened through MPI.
    pub fn for_job(job: Wish) -> Self {
        Self { job: Some(job), ..Self::default() }
    }

    /// A path to a file beside the main one, which stays valid if their directory is renamed.
    fn beside(&self, path: &Path) -> PathBuf {
        let own = self.directory.get().map(|directory| format!("/proc/self/fd/{}", directory.as_raw_fd()).into());
        let directory = own.or_else(|| self.loan.get()?.directory.clone());
        directory.zip(path.file_name()).map_or_else(|| path.to_owned(), |(directory, name)| directory.join(name))
    }

    fn hold_directory(&self, path: &Path) {
        if let Some(directory) = path.parent().filter(|_| self.job.is_some_and(|job| job.ranks > 1)) {
            let held = OpenOptions::new().read(true).custom_flags(libc::O_PATH).open(directory);
            let _ = held.map(|held| self.directory.set(held));
        }
    }

    fn refresh_names(&self, path: &Path) {
        if self.mount(path).kind() == FileSystem::Nfs {
            forget_names_beside(path);
        }
    }

    /// With a `wish`, a new file on Lustre gets a layout.
    fn open_with(&self, path: &Path, options: &mut OpenOptions, wish: Option<Wish>) -> io::Result<File> {
        self.refresh_names(path);
        match wish.filter(|_| self.mount(path).has_layouts) {
            Some(wish) => lustre::create(path, options.read(true), 0, wish),
            None => options.read(true).open(path),
        }
    }

    fn adopt(&self, file: File, path: &Path, mode: Mode, caching: Caching) -> PosixFile {
        let opener = if self.job.is_some() { Opener::Parallel } else { Opener::Serial };
        let opened = PosixFile::new(file, self.mount(path), mode, opener);
        opened.set_caching(caching);
        opened
    }

    /// Takes the locks that the opening asks for and the file system has.
    fn lock(opened: &mut PosixFile, opening: Opening) -> io::Result<()> {
        opened.may_lock = opening.lock != Lock::None && opened.locks() != Locks::Mandatory;
        let file = &opened.file;
        let is_writer = opening.mode.is_writable();
        // Stock's writers hold an exclusive lock. Any other failure means that there are no locks here.
        let is_refused = opened.is_locked() && matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        let is_second =
            opened.is_locked() && is_writer && opened.locks() == Locks::Everywhere && locks::join_writers(file);
        if is_refused || is_second && (opening.lock == Lock::Sole || opening.mode == Mode::Truncate) {
            return Err(in_use("writing it"));
        }
        Ok(())
    }

    /// Empties a file that has something in it, or replaces it if it has readers.
    fn empty(
        &self,
        mut opened: PosixFile,
        path: &Path,
        old: &Metadata,
        opening: Opening,
    ) -> io::Result<Box<dyn Storage>> {
        let len = if opened.cache.is_outgrown() { opened.size()? } else { old.len() };
        check_unused(&opened, len, opening)?;
        if opened.take_writer_lock() == WriterLock::Taken {
            return Err(in_use("writing it"));
        }
        if (opened.may_lock || opened.locks() == Locks::Everywhere) && opened.has_other_holders() {
            return self.replace(path, old, opening);
        }
        opened.file.set_len(0)?;
        if let Some(wish) = self.job.filter(|_| self.mount(path).has_layouts) {
            lustre::renew(path, &opened.file, wish);
        }
        opened.note_emptied();
        Ok(Box::new(opened))
    }

    /// Gives the name to a new file, and leaves the old one to those who are reading it.
    fn replace(&self, path: &Path, old: &Metadata, opening: Opening) -> io::Result<Box<dyn Storage>> {
        let path = path.canonicalize()?;
        std::fs::remove_file(&path)
            .map_err(|cause| in_use(&format!("reading it, and it cannot be replaced: {cause}")))?;
        let new = self.open(&path, Opening { mode: Mode::CreateNew, ..opening })?;
        // This fails unless the user is in that group. The permissions matter more, so the failure is ignored.
        let _ = std::os::unix::fs::chown(&path, None, Some(old.gid()));
        std::fs::set_permissions(&path, old.permissions()).map(|()| new)
    }
}

impl Volume for OneMount {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        let is_writer = opening.mode.is_writable();
        let truncates = opening.mode == Mode::Truncate;
        let creates = truncates || opening.mode == Mode::CreateNew;
        let mut options = OpenOptions::new();
        options.write(is_writer).create(truncates).create_new(opening.mode == Mode::CreateNew);
        let borrowed = self.loan.get().and_then(|loan| options.read(true).open(&loan.file).ok());
        let is_borrowed = borrowed.is_some();
        let file = borrowed.map_or_else(|| self.open_with(path, &mut options, self.job.filter(|_| creates)), Ok)?;
        let mut opened = self.adopt(file, path, opening.mode, opening.caching);
        Self::lock(&mut opened, opening)?;
        if !is_borrowed && opening.mode != Mode::CreateNew {
            opened.cache.forget(&opened.file)?;
        }
        if opened.facts()?.is_dir() {
            return Err(io::Error::from_raw_os_error(libc::EISDIR));
        }
        if opening.mode != Mode::CreateNew {
            opened.cache.doubt_length(&opened.file)?;
        }
        if is_writer && !is_borrowed {
            self.hold_directory(path);
        }
        if creates {
            // ext4 writes a file out at close if it was ever truncated to nothing, so an empty one is left alone.
            // What a file that is new has in it, another rank has written just now.
            let is_filled = |facts: &&Metadata| facts.len() > 0 || opened.cache.is_outgrown();
            if let Some(facts) = Some(opened.facts()?).filter(|_| truncates).filter(is_filled).cloned() {
                return self.empty(opened, path, &facts, opening);
            }
            *opened.directory.get_mut() = path.parent().map(Path::to_owned);
        }
        Ok(Box::new(opened))
    }

    /// The file holds the program's data, so no other user may read it.
    fn open_beside(&self, path: &Path, caching: Caching) -> io::Result<Box<dyn Storage>> {
        let path = self.beside(path);
        self.refresh_names(&path);
        let file = open_or_create(&path, OpenOptions::new().read(true).write(true).mode(0o600))?;
        Ok(Box::new(self.adopt(file, &path, Mode::Write, caching)))
    }

    fn remove_beside(&self, path: &Path) -> io::Result<()> {
        std::fs::remove_file(self.beside(path))
    }

    fn file_system(&self, path: &Path) -> FileSystem {
        self.mount(path).kind()
    }

    fn mount(&self, path: &Path) -> Mount {
        match self.mount.get().map_or_else(|| Mount::ask(path), Ok) {
            Ok(mount) => {
                self.mount.set(Some(mount));
                mount
            }
            // An NFS client that remembers a directory as absent says so even after another node has made it.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle) => {
                FileSystem::Nfs.into()
            }
            Err(_) => FileSystem::Unknown.into(),
        }
    }

    fn assume(&self, mount: Mount) {
        self.mount.set(Some(mount));
    }

    fn lend(&self, storage: &dyn Storage) -> Option<Loan> {
        Loan::new(storage.descriptor()?, self.directory.get().map(File::as_raw_fd))
    }

    fn borrow(&self, loan: Option<Loan>) -> bool {
        loan.filter(Loan::is_in_reach).is_some_and(|loan| self.loan.set(loan).is_ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_that_seems_missing_is_taken_for_nfs_until_it_appears() {
        let above = tempfile::tempdir().unwrap();
        let volume = OneMount::default();
        let path = above.path().join("step/out.h5");
        assert_eq!([volume.file_system(&path), Posix.file_system(&path)], [FileSystem::Nfs; 2]);
        let link = above.path().join("link.h5");
        std::os::unix::fs::symlink(&path, &link).unwrap();
        assert_eq!(Posix.file_system(&link), FileSystem::Nfs);
        std::fs::create_dir(above.path().join("step")).unwrap();
        assert_eq!(volume.file_system(&path), Mount::of(above.path()).kind());
    }

    #[test]
    fn the_creator_of_a_file_keeps_what_others_have_written_meanwhile() {
        let directory = tempfile::tempdir().unwrap();
        let paths: Vec<_> = (0..2000).map(|number| directory.path().join(number.to_string())).collect();
        let together = std::sync::Barrier::new(4);
        let write_all = |offset| {
            for path in &paths {
                let open = |mode| Posix.open(path, Opening::plain(mode));
                together.wait();
                let _ = open(Mode::CreateNew).or_else(|_| open(Mode::Write)).and_then(|it| it.write_at(offset, b"x"));
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|offset| _ = scope.spawn(move || write_all(offset))));
        assert!(paths.iter().all(|path| std::fs::read(path).unwrap() == b"xxxx"));
    }

    #[test]
    fn a_borrowed_file_is_found_after_its_name_has_gone_to_another() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("a");
        let opening = Opening::plain(Mode::Read);
        std::fs::write(&path, "old").unwrap();
        let lender = Posix.open(&path, opening).unwrap();
        let volume = OneMount::default();
        assert!(volume.borrow(volume.lend(&*lender)));
        std::fs::remove_file(&path).and_then(|()| std::fs::write(&path, "new")).unwrap();
        let mut bytes = [0; 3];
        volume.open(&path, opening).unwrap().read_at(0, &mut bytes).unwrap();
        assert_eq!(&bytes, b"old");
    }

    #[test]
    fn threads_share_an_opening_on_every_kind_of_client() {
        let directory = tempfile::tempdir().unwrap();
        for kind in [FileSystem::Local, FileSystem::Nfs, FileSystem::Fuse] {
            let volume = OneMount::default();
            volume.assume(kind.into());
            let opening = Opening { caching: Caching::Bypassed, ..Opening::plain(Mode::CreateNew) };
            let file = volume.open(&directory.path().join(kind.name()), opening).unwrap();
            assert_eq!(file.threads(), crate::Threads::Any);
            std::thread::scope(|scope| {
                for thread in 0..4 {
                    let file = &file;
                    scope.spawn(move || {
                        file.write_ranges(&[(thread.into(), &[thread]), (4 + u64::from(thread), &[thread])]).unwrap();
                        file.fence().unwrap();
                    });
                }
            });
            let (mut head, mut tail) = ([9; 4], [9; 5]);
            file.read_ranges(&mut [(0, &mut head), (4, &mut tail)]).unwrap();
            assert_eq!((head, tail), ([0, 1, 2, 3], [0, 1, 2, 3, 0]), "{kind:?}");
        }
    }
}
