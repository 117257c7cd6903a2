//! Contiguous data that lies in other files, as raw bytes.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use h5keel_format::message::{ExternalFile, Message, flag, kind};
use h5keel_format::{Addr, Sink, UNLIMITED};
use h5keel_io::{Bypass, Clients, FileSystem, Gaps, Mode, OneMount, Opening, Posix, Storage, Volume};

use super::{Dataset, Description, Target};
use crate::disk::Disk;
use crate::error::{Error, Result};
use crate::model::File;

/// The external files that this rank has opened for writing since they were last synced.
#[derive(Clone, Default)]
pub(in crate::model) struct Unsynced(Rc<RefCell<BTreeSet<PathBuf>>>);

impl Unsynced {
    pub fn sync(&self) -> Result<()> {
        self.0.take().into_iter().try_for_each(|path| {
            let opening = Opening::plain(Mode::Write);
            match Posix.open(&path, opening).and_then(|file| file.sync()) {
                // The program may have moved it away already.
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                    Err(Error::Io { operation: "sync", offset: 0, path: path.display().to_string(), cause })
                }
                _ => Ok(()),
            }
        })
    }
}

/// One of the files, after its place in the list.
type Opened = (usize, Box<dyn Storage>);

/// The stretches, end to end, as one file.
#[derive(Clone)]
struct Joined {
    files: Vec<ExternalFile>,
    /// Where each ends.
    ends: Vec<u64>,
    directory: PathBuf,
    writing: bool,
    spans_nodes: bool,
    told: Option<FileSystem>,
    unsynced: Unsynced,
    last: Rc<RefCell<Option<Opened>>>,
}

impl Joined {
    /// Runs `act` on each file that holds some of `len` bytes, with their offset in it and their place among them.
    fn each(
        &self,
        offset: u64,
        len: usize,
        mut act: impl FnMut(&dyn Storage, u64, Range<usize>) -> io::Result<()>,
    ) -> io::Result<()> {
        let (mut done, last) = (0, &mut *self.last.borrow_mut());
        while done < len {
            let at = offset + done as u64;
            let index = self.ends.partition_point(|end| *end <= at);
            let file =
                self.files.get(index).ok_or(io::Error::other("the data passes the end of its external files"))?;
            let (_, storage) = match last.take() {
                Some(open) if open.0 == index => last.insert(open),
                _ => last.insert((index, self.open_one(file)?)),
            };
            let (within, part) =
                (at - index.checked_sub(1).map_or(0, |before| self.ends[before]), self.ends[index] - at);
            let part = done..done + part.min((len - done) as u64) as usize;
            done = part.end;
            act(&**storage, file.offset.saturating_add(within), part)?;
        }
        Ok(())
    }

    fn path_of(&self, file: &ExternalFile) -> PathBuf {
        self.directory.join(OsStr::from_bytes(&file.name))
    }

    fn open_one(&self, file: &ExternalFile) -> io::Result<Box<dyn Storage>> {
        let path = self.path_of(file);
        if self.writing {
            self.unsynced.0.borrow_mut().insert(std::path::absolute(&path)?);
        }
        let volume = OneMount::default();
        self.told.into_iter().for_each(|told| volume.assume(told.into()));
        let open = |mode| volume.open(&path, Opening { direct: self.spans_nodes, ..Opening::plain(mode) });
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

impl Dataset {
    /// Says where external files with relative names are. As in stock HDF5, it holds for every opening of the dataset.
    pub fn set_external_directory(&self, directory: PathBuf) {
        self.node.file.state.borrow_mut().external_directories.insert(self.node.addr, directory);
    }
}

impl Target<'_> {
    pub(super) fn external_medium(&self, writing: bool) -> Result<Disk> {
        let files = self.description.external.clone();
        let add = |end: &mut u64, file: &ExternalFile| {
            *end = end.saturating_add(file.len);
            Some(*end)
        };
        let directory = self.file.state.borrow().external_directories.get(&self.addr).cloned().unwrap_or_default();
        let (ends, spans_nodes) = (files.iter().scan(0, add).collect(), self.file.team.topology.nodes > 1);
        let unsynced = self.file.state.borrow().unsynced_externals.clone();
        let told = FileSystem::told(self.file.settings.storage);
        let joined = Joined { ends, files, directory, writing, spans_nodes, told, unsynced, last: Rc::default() };
        let opening = Opening::plain(if writing { Mode::Write } else { Mode::Read });
        Disk::open(Rc::new(joined), self.file.name.clone(), opening).map(|disk| disk.metered(&self.file.team.meter))
    }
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

/// # Structural
/// The message that lists a new dataset's external files. It writes their names to the file.
pub(super) fn list_message(file: &File, description: &Description) -> Result<Message> {
    let (dims, max) = (description.extent.dims(), description.extent.max());
    if dims.get(1..) != max.get(1..) {
        return Err(Error::Invalid("only the first dimension of a dataset in external files can be extendible"));
    }
    let needed = max.iter().fold(description.datatype.size() as u64, |len, along| len.saturating_mul(*along));
    match description.external.iter().fold(0_u64, |room, part| room.saturating_add(part.len)) {
        room if room >= needed => {}
        _ if max.contains(&UNLIMITED) => return Err(Error::Invalid("unlimited dataspace but finite external storage")),
        _ => return Err(Error::Invalid("dataspace size exceeds external storage size")),
    }
    for part in &description.external {
        file.check_length("an offset in an external file", part.offset)?;
        file.check_length("the size of an external file's part", if part.len == UNLIMITED { 0 } else { part.len })?;
    }
    let build = |names: &mut Block| {
        Message::try_build(kind::EXTERNAL_FILES, flag::CONSTANT, file.widths(), |e| {
            ExternalFile::write_list(&description.external, names, e)
        })
    };
    let mut names = Block(0, Vec::new());
    build(&mut names)?;
    file.write_for_all(names.1.len() as u64, |addr| {
        names.0 = addr;
        Ok((build(&mut names)?, names.1))
    })
}
