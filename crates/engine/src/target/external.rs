//! Contiguous data that lies in other files, as raw bytes.

use std::ffi::OsStr;
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use h5keel_format::message::{ExternalFile, Message, flag, kind};
use h5keel_format::{Addr, Sink, UNLIMITED};
use h5keel_io::{Bypass, Caching, Clients, FileSystem, Gaps, Mode, OneMount, Opening, Posix, Storage, Threads, Volume};
use parking_lot::Mutex;

use crate::causes::Misuse;
use crate::disk::Disk;
use crate::error::{Error, Result};
use crate::file::{File, Structural, Unsynced};
use crate::header::Description;
use crate::transfer::Flow;

/// One of the files, and its index in the list.
struct Opened {
    index: usize,
    storage: Box<dyn Storage>,
}

/// Presents the stretches of the external files as one file, in which they lie end to end.
#[derive(Clone)]
struct Joined {
    files: Vec<ExternalFile>,
    /// The offset in the joined file at which each stretch ends.
    ends: Vec<u64>,
    directory: PathBuf,
    writing: bool,
    spans_nodes: bool,
    told: Option<FileSystem>,
    unsynced: Unsynced,
    /// The file that was used last stays open. A call takes it out while it works, so no lock is held meanwhile.
    last: Arc<Mutex<Option<Opened>>>,
}

impl Joined {
    /// Runs `act` on each file that holds some of `len` bytes, with their offset in it and their place among them.
    fn each(
        &self,
        offset: u64,
        len: usize,
        mut act: impl FnMut(&dyn Storage, u64, Range<usize>) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut done = 0;
        while done < len {
            let at = offset + done as u64;
            let index = self.ends.partition_point(|end| *end <= at);
            let file =
                self.files.get(index).ok_or(io::Error::other("the data passes the end of its external files"))?;
            let mut last = self.last.lock().take();
            let opened = match last.take_if(|opened| opened.index == index) {
                Some(opened) => opened,
                None => Opened { index, storage: self.open_one(file)? },
            };
            drop(last);
            let within = at - index.checked_sub(1).map_or(0, |before| self.ends[before]);
            let part = self.ends[index] - at;
            let part = done..done + part.min((len - done) as u64) as usize;
            done = part.end;
            let outcome = act(&*opened.storage, file.offset.saturating_add(within), part);
            // Another thread may have left a file there. It is closed once the lock is released.
            let _displaced = self.last.lock().replace(opened);
            outcome?;
        }
        Ok(())
    }

    fn path_of(&self, file: &ExternalFile) -> PathBuf {
        self.directory.join(OsStr::from_bytes(&file.name))
    }

    fn open_one(&self, file: &ExternalFile) -> io::Result<Box<dyn Storage>> {
        let path = self.path_of(file);
        if self.writing {
            self.unsynced.add(std::path::absolute(&path)?);
        }
        let volume = OneMount::default();
        self.told.into_iter().for_each(|told| volume.assume(told.into()));
        let open = |mode| {
            volume.open(&path, Opening { caching: Caching::bypassed_if(self.spans_nodes), ..Opening::plain(mode) })
        };
        let opened = match open(if self.writing { Mode::CreateNew } else { Mode::Read }) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => open(Mode::Write),
            opened => opened,
        };
        opened.map_err(|cause| {
            io::Error::new(cause.kind(), format!("unable to open external raw data file {path:?}: {cause}"))
        })
    }
}

impl Volume for Joined {
    fn open(&self, _: &Path, _: Opening) -> io::Result<Box<dyn Storage>> {
        Ok(Box::new(self.clone()))
    }
}

impl Storage for Joined {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.each(offset, buffer.len(), |storage, offset, part| storage.read_at(offset, &mut buffer[part]))
    }

    /// These files are not kept open, so an error that their file system keeps for the close must come out now.
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.each(offset, bytes.len(), |storage, offset, part| {
            storage.write_at(offset, &bytes[part]).and_then(|()| storage.collect_errors())
        })
    }

    fn threads(&self) -> Threads {
        Threads::Any
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.ends.last().copied().unwrap_or(0))
    }

    fn set_size(&self, _: u64) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn sync(&self) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Each file may be on another file system, and it is not worth asking them all.
    fn rewritable_gaps(&self, _: u32) -> Gaps {
        let is_current = |file: &ExternalFile| {
            let kind = self.told.unwrap_or_else(|| Posix.file_system(&self.path_of(file)));
            kind.guarantees().clients != Clients::Cached(Bypass::Careful)
        };
        match &self.files[..] {
            _ if !self.spans_nodes => Gaps::Anywhere,
            [only] if is_current(only) => Gaps::Anywhere,
            _ => Gaps::Nowhere,
        }
    }
}

/// The external `files` of a `dataset`, as one.
pub fn open(file: &File, dataset: Addr, files: &[ExternalFile], flow: Flow) -> Result<Disk> {
    let add = |end: &mut u64, file: &ExternalFile| {
        *end = end.saturating_add(file.len);
        Some(*end)
    };
    let joined = Joined {
        files: files.to_vec(),
        ends: files.iter().scan(0, add).collect(),
        directory: file.local.external_directories.borrow().get(&dataset).cloned().unwrap_or_default(),
        writing: flow == Flow::Write,
        spans_nodes: file.team.topology.nodes > 1,
        told: FileSystem::told(file.setup.settings.storage),
        unsynced: file.local.unsynced_externals.clone(),
        last: Arc::default(),
    };
    let opening = Opening::plain(if joined.writing { Mode::Write } else { Mode::Read });
    Ok(Disk::open(Rc::new(joined), file.setup.name.clone(), opening)?.metered(&file.team.meter))
}

/// Collects the one block that is written to it.
struct Block(Addr, Vec<u8>);

impl Sink for Block {
    fn allocate(&mut self, _: u64) -> Addr {
        self.0
    }

    fn write(&mut self, _: Addr, bytes: &[u8]) {
        self.1 = bytes.to_vec();
    }

    fn allocate_in_page(&mut self, len: u64) -> Addr {
        self.allocate(len)
    }

    fn patch(&mut self, _: Addr, _: &[u8]) {
        unreachable!("a new heap changes nothing");
    }

    fn release(&mut self, _: Addr, _: u64) {}
}

/// The message that lists a new dataset's external files. It writes their names to the file.
pub fn list_message(change: Structural<'_>, description: &Description) -> Result<Message> {
    let file = change.file();
    let dims = description.extent.dims();
    let max = description.extent.max();
    if dims.get(1..) != max.get(1..) {
        return Err(Error::Invalid(Misuse::ExternalExtendible));
    }
    let needed = max.iter().fold(description.datatype.size() as u64, |len, along| len.saturating_mul(*along));
    match description.external.iter().fold(0_u64, |room, part| room.saturating_add(part.len)) {
        room if room >= needed => {}
        _ if max.contains(&UNLIMITED) => return Err(Error::Invalid(Misuse::ExternalFinite)),
        _ => return Err(Error::Invalid(Misuse::ExternalTooSmall)),
    }
    for part in &description.external {
        file.limits().check_length("an offset in an external file", part.offset)?;
        file.limits()
            .check_length("the size of an external file's part", if part.len == UNLIMITED { 0 } else { part.len })?;
    }
    let build = |names: &mut Block| {
        Message::try_build(kind::EXTERNAL_FILES, flag::CONSTANT, file.widths(), |e| {
            ExternalFile::write_list(&description.external, names, e)
        })
    };
    let mut names = Block(0, Vec::new());
    build(&mut names)?;
    change.write_for_all(names.1.len() as u64, |addr| {
        names.0 = addr;
        Ok((build(&mut names)?, names.1))
    })
}
