//! Files through MPI-IO, for what only it can reach: striping at creation, and names such as `daos:`.
//! Each rank opens the file on `MPI_COMM_SELF` and moves contiguous ranges, so nothing here is collective.

#![allow(unsafe_code)]

use std::ffi::{CString, OsStr, c_int};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use h5keel_common::settings::Hints;
use h5keel_io::{
    Caching, FileSystem, Gaps, Mode, Opening, Posix, Storage, Volume, WriterLock, has_driver_prefix, repeat,
};

use crate::abi::Status;
use crate::binding::{Mpi, check, output};
use crate::functions::MPI_File;
use crate::hints::info_of;

/// The most that one call moves.
const PIECE: usize = 16 << 20;

fn running() -> io::Result<&'static Mpi> {
    Mpi::get().map_err(io::Error::other)
}

pub struct MpiIo {
    hints: Hints,
    /// The working directory at the open. Files beside the main one are opened later, when the program may have left it.
    directory: PathBuf,
}

impl MpiIo {
    pub fn new(hints: Hints) -> Self {
        Self { hints, directory: std::env::current_dir().unwrap_or_default() }
    }

    /// The prefix, if there is one, and the rest as an absolute path.
    fn split<'a>(&self, path: &'a Path) -> (&'a [u8], PathBuf) {
        let bytes = path.as_os_str().as_bytes();
        let colon = bytes.iter().position(|byte| *byte == b':').filter(|_| has_driver_prefix(path));
        let (prefix, rest) = bytes.split_at(colon.map_or(0, |at| at + 1));
        (prefix, self.directory.join(OsStr::from_bytes(rest)))
    }

    fn open_absolute(&self, path: &Path, flags: c_int) -> io::Result<MpiFile> {
        let (prefix, rest) = self.split(path);
        self.open_with(Path::new(OsStr::from_bytes(&[prefix, rest.as_os_str().as_bytes()].concat())), flags)
    }
}

/// A file that this rank has opened alone. The handle is null once it is closed.
///
/// The program may have started MPI for one thread only, so this storage is for [`h5keel_io::Threads::Program`].
#[derive(Default)]
#[repr(transparent)]
pub struct MpiFile(MPI_File);

// SAFETY: the handle is a name that only MPI looks into, and MPI ties no handle to the thread that made it. Which threads
// may call MPI, and whether at once, is a rule for the whole process that moving a handle does not change: any thread can
// get a handle of its own from `MpiIo::open_file`.
unsafe impl Send for MpiFile {}

// SAFETY: as for `Send`. A shared reference only copies the handle, and closing it needs an exclusive one.
unsafe impl Sync for MpiFile {}

impl MpiIo {
    pub fn open_file(&self, path: &Path, mode: Mode) -> io::Result<MpiFile> {
        let modes = &running()?.constants.modes;
        let flags = match mode {
            Mode::Read => modes.read_only,
            Mode::Write => modes.read_write,
            Mode::Truncate => modes.read_write | modes.create,
            Mode::CreateNew => modes.read_write | modes.create | modes.exclusive,
        };
        // The program may have made MPI-IO's errors fatal, and creating a striped file expects this one.
        if mode == Mode::CreateNew && !has_driver_prefix(path) && path.symlink_metadata().is_ok() {
            return Err(io::Error::from_raw_os_error(libc::EEXIST));
        }
        let file = self.open_with(path, flags)?;
        if mode == Mode::Truncate {
            file.set_size(0)?;
        }
        Ok(file)
    }

    fn open_with(&self, path: &Path, flags: c_int) -> io::Result<MpiFile> {
        let name = CString::new(path.as_os_str().as_bytes())?;
        let mpi = running()?;
        let mut info = info_of(&self.hints).map_err(io::Error::other)?;
        // SAFETY: MPI runs, since it made `info`, which is ours to free.
        unsafe {
            let opened = output("MPI_File_open", |file| {
                mpi.MPI_File_open(mpi.constants.alone, name.as_ptr(), flags, info, file)
            });
            if info != mpi.constants.null_info {
                mpi.MPI_Info_free(&mut info);
            }
            opened.map(MpiFile).map_err(io::Error::other)
        }
    }
}

impl Volume for MpiIo {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        Ok(Box::new(self.open_file(path, opening.mode)?))
    }

    fn open_beside(&self, path: &Path, _: Caching) -> io::Result<Box<dyn Storage>> {
        let modes = &running()?.constants.modes;
        Ok(Box::new(self.open_absolute(path, modes.read_write | modes.create)?))
    }

    fn remove_beside(&self, path: &Path) -> io::Result<()> {
        // ROMIO can open no file once `MPI_Finalize` has begun, so it is asked only about names that it alone knows.
        match std::fs::remove_file(self.split(path).1) {
            Err(_) if has_driver_prefix(path) => {
                let modes = &running()?.constants.modes;
                self.open_absolute(path, modes.read_write | modes.delete_on_close)?.release()
            }
            outcome => outcome,
        }
    }

    fn file_system(&self, path: &Path) -> FileSystem {
        if has_driver_prefix(path) { FileSystem::Coherent } else { Posix.file_system(path) }
    }
}

impl MpiFile {
    /// Runs a read or a write, and returns how many bytes it moved.
    fn moved(call: &'static str, transfer: impl FnOnce(*mut Status) -> c_int) -> io::Result<usize> {
        let mpi = running()?;
        let status = output(call, transfer).map_err(io::Error::other)?;
        // SAFETY: the status was just filled.
        let count = output(call, |count| unsafe { mpi.MPI_Get_count(&status, mpi.constants.byte, count) });
        usize::try_from(count.map_err(io::Error::other)?).map_err(io::Error::other)
    }

    fn release(&mut self) -> io::Result<()> {
        let Some(mpi) = Mpi::get().ok().filter(|_| !self.0.is_null()) else { return Ok(()) };
        let mut file = std::mem::replace(&mut self.0, std::ptr::null_mut());
        // SAFETY: the file is open, and is not used again.
        check("MPI_File_close", unsafe { mpi.MPI_File_close(&mut file) }).map_err(io::Error::other)
    }
}

impl Drop for MpiFile {
    fn drop(&mut self) {
        // Only a file that has already failed is dropped without `close`.
        let _ = self.release();
    }
}

impl Storage for MpiFile {
    fn read_at(&self, offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        let mpi = running()?;
        // Some MPI libraries count bytes past the end as read, and leave them as they were.
        let present = self.size()?.saturating_sub(offset).min(buffer.len() as u64);
        let past;
        (buffer, past) = buffer.split_at_mut(present as usize);
        past.fill(0);
        let read = repeat(buffer.len(), |done| {
            let at = (offset + done as u64) as _;
            let part = &mut buffer[done..];
            let len = part.len().min(PIECE) as c_int;
            // SAFETY: the file is open, and the part has `len` bytes.
            Self::moved("MPI_File_read_at", |status| unsafe {
                mpi.MPI_File_read_at(self.0, at, part.as_mut_ptr().cast(), len, mpi.constants.byte, status)
            })
        })?;
        if read == buffer.len() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mpi = running()?;
        let written = repeat(bytes.len(), |done| {
            let at = (offset + done as u64) as _;
            let part = &bytes[done..];
            let len = part.len().min(PIECE) as c_int;
            // SAFETY: the file is open, and the part has `len` bytes.
            Self::moved("MPI_File_write_at", |status| unsafe {
                mpi.MPI_File_write_at(self.0, at, part.as_ptr().cast(), len, mpi.constants.byte, status)
            })
        })?;
        if written == bytes.len() { Ok(()) } else { Err(io::ErrorKind::WriteZero.into()) }
    }

    fn size(&self) -> io::Result<u64> {
        let mpi = running()?;
        // SAFETY: the file is open.
        let size = output("MPI_File_get_size", |size| unsafe { mpi.MPI_File_get_size(self.0, size) });
        Ok(size.map_err(io::Error::other)? as u64)
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        let mpi = running()?;
        // SAFETY: the file is open.
        check("MPI_File_set_size", unsafe { mpi.MPI_File_set_size(self.0, size as _) }).map_err(io::Error::other)
    }

    fn sync(&self) -> io::Result<()> {
        let mpi = running()?;
        // SAFETY: the file is open.
        check("MPI_File_sync", unsafe { mpi.MPI_File_sync(self.0) }).map_err(io::Error::other)
    }

    /// `MPI_File_close` begins with a sync, and MPI has no other way to deliver what it has kept back.
    fn collect_errors(&self) -> io::Result<()> {
        self.sync()
    }

    /// MPI does not say whether the file existed before, so it is assumed that it did.
    fn was_emptied(&self) -> bool {
        true
    }

    fn take_writer_lock(&self) -> WriterLock {
        WriterLock::Unsure
    }

    /// Whether a read is current is up to the MPI library.
    fn rewritable_gaps(&self, _: u32) -> Gaps {
        Gaps::Nowhere
    }

    fn close(mut self: Box<Self>) -> io::Result<()> {
        self.release()
    }
}
