//! One rank's access to a file: opened when first needed, addressed from the base, retried, and with errors that say where.

use std::cell::{Cell, OnceCell};
use std::ffi::OsStr;
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use h5keel_common::report::{Count, Meter, Phase};
use h5keel_io::{
    FileSystem, Gaps, Identity, Likeness, MAX_FILE_LEN, Memory, Mode, Opening, Storage, Turn, Volume, WriterLock,
};

use crate::error::{Error, Result};

/// The pauses before each new try, in milliseconds.
const PAUSES: [u64; 3] = [0, 10, 100];

/// An NFS client remembers for up to a minute that a name was absent, or which file had it.
const PAUSES_FOR_A_NAME: [u64; 8] = [1, 10, 100, 400, 1500, 3000, 10_000, 45_000];

/// Some file systems mishandle a call that nears 2 GiB, and a retry repeats a whole call.
const PIECE: usize = 256 << 20;

/// How much of a file's name is used for those beside it. A name can have 255 bytes.
const LONGEST_STEM: usize = 200;

/// The files that lie beside those of a volume.
struct Beside(Rc<dyn Volume>);

impl Volume for Beside {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        self.0.open_beside(path, opening.direct)
    }

    fn remove_beside(&self, path: &Path) -> io::Result<()> {
        self.0.remove_beside(path)
    }
}

pub struct Disk {
    volume: Rc<dyn Volume>,
    path: PathBuf,
    opening: Opening,
    storage: OnceCell<Box<dyn Storage>>,
    /// Where address 0 lies: after the user block.
    pub base: u64,
    file_system: FileSystem,
    /// What the first rank found, which this one must find too.
    expected: Option<(Identity, Likeness)>,
    /// No commit has led to this address or a later one.
    pub unpublished: Cell<u64>,
    /// Another program is changing the file, so this client's cache is bypassed.
    follows_writer: Cell<bool>,
    /// The offset up to which this rank has written.
    written: Cell<u64>,
    /// Tells the ranks that share this opening from those of any other.
    pub job: u32,
    unsynced: Cell<bool>,
    reads: Cell<u64>,
    /// The long wait for the name is made once, not at each later use of a file that is not there.
    has_waited: Cell<bool>,
    pub meter: Meter,
}

impl Disk {
    pub const WORTH_RESERVING: u64 = 256 << 10;

    /// For a file that another rank has opened or created.
    pub fn lazy(volume: Rc<dyn Volume>, path: PathBuf, opening: Opening) -> Self {
        Self {
            volume,
            path,
            opening,
            storage: OnceCell::new(),
            base: 0,
            file_system: FileSystem::Local,
            expected: None,
            unpublished: u64::MAX.into(),
            follows_writer: false.into(),
            written: 0.into(),
            job: 0,
            unsynced: false.into(),
            reads: 0.into(),
            has_waited: false.into(),
            meter: Meter::default(),
        }
    }

    pub fn open(volume: Rc<dyn Volume>, path: PathBuf, opening: Opening) -> Result<Self> {
        Self::lazy(volume, path, opening).open_now()
    }

    /// Bytes that stand in for a file, as those of a compact dataset do. The `name` is for messages.
    pub fn in_memory(bytes: Memory, name: &Path, mode: Mode) -> Result<Self> {
        Self::open(Rc::new(bytes), name.to_owned(), Opening::plain(mode))
    }

    /// A file beside this one, whose name has `suffix` added. It is opened, and created, when it is first needed.
    pub fn beside(&self, suffix: &str) -> Self {
        let name = self.path.file_name().unwrap_or_default().as_bytes();
        let name = [&name[..name.len().min(LONGEST_STEM)], suffix.as_bytes()].concat();
        let path = self.path.with_file_name(OsStr::from_bytes(&name));
        Self { volume: Rc::new(Beside(self.volume.clone())), path, ..self.another() }
    }

    /// Another opening of the same file. It counts from the start, does not wait for its name, and is not metered.
    pub fn another(&self) -> Self {
        let disk = Self::lazy(self.volume.clone(), self.path.clone(), self.opening);
        Self { file_system: self.file_system, has_waited: true.into(), ..disk }
    }

    pub fn is_open(&self) -> bool {
        self.storage.get().is_some()
    }

    /// Closes and removes what [`Disk::beside`] gave. What it held is no longer needed, so no failure matters.
    pub fn remove(&mut self) {
        drop(self.storage.take());
        let _ = self.volume.remove_beside(&self.path);
    }

    pub fn on(self, file_system: FileSystem) -> Self {
        Self { file_system, ..self }
    }

    /// For a rank that must find the file that another has opened.
    pub fn like(self, identity: Option<Identity>, likeness: Likeness) -> Self {
        Self { expected: identity.map(|identity| (identity, likeness)), ..self }
    }

    pub fn file_system(&self) -> FileSystem {
        self.file_system
    }

    /// What this node calls the file. It asks no server, if another rank has.
    pub fn identity(&self) -> Option<Identity> {
        self.storage.get().map_or(self.expected.map(|(identity, _)| identity), |storage| storage.identity())
    }

    /// Writes may wait in this client's cache, so an error may belong to an earlier one, and is not retried.
    pub fn errors_come_late(&self) -> bool {
        !self.file_system.is_coherent() && !self.opening.direct
    }

    /// Says whether another program is changing the file. What this client has cached may then be old.
    pub fn follow_writer(&self, is_changing: bool) {
        self.follows_writer.set(is_changing);
        self.storage.get().inspect(|storage| storage.bypass_cache(is_changing || self.opening.direct));
    }

    /// Runs `job` with reads that come from the server.
    pub fn afresh<T>(&self, job: impl FnOnce() -> T) -> T {
        let followed = self.follows_writer.get();
        self.follow_writer(true);
        let value = job();
        self.follow_writer(followed);
        value
    }

    /// Runs a `job` of many writes, for which other nodes can wait until it ends.
    pub fn gathering(&self, job: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.file_system.is_coherent() {
            return job();
        }
        self.storage()?.gather();
        let outcome = job();
        outcome.and(self.run("write", 0, &[], |storage| storage.deliver()))
    }

    pub fn metered(self, meter: &Meter) -> Self {
        Self { meter: meter.clone(), ..self }
    }

    /// For the first rank to open the file, which does not wait for its name to appear.
    pub fn open_now(self) -> Result<Self> {
        self.open_with(&PAUSES, may_pass)?;
        Ok(self)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Runs `job` with addresses that count from the start of the file.
    pub fn without_base<T>(&mut self, job: impl FnOnce(&Self) -> T) -> T {
        let base = std::mem::take(&mut self.base);
        let value = job(self);
        self.base = base;
        value
    }

    pub fn is_writable(&self) -> bool {
        self.opening.mode != Mode::Read
    }

    /// Opens the file now, if it is not open.
    pub fn storage(&self) -> Result<&dyn Storage> {
        match self.storage.get() {
            Some(storage) => Ok(&**storage),
            None if !self.file_system.is_coherent() && !self.has_waited.replace(true) => {
                self.open_with(&PAUSES_FOR_A_NAME, |error| error.kind() == io::ErrorKind::NotFound)
            }
            None => self.open_with(&PAUSES, may_pass),
        }
    }

    pub fn read(&self, addr: u64, buffer: &mut [u8]) -> Result<()> {
        let start = self.offset(addr, buffer.len())?;
        self.reads.set(self.reads.get() + 1);
        for (offset, part) in pieces(start, buffer.len()) {
            let piece = &mut buffer[part];
            self.meter.count_all([(Count::Reads, 1), (Count::ReadBytes, piece.len() as u64)]);
            self.run("read", offset, &PAUSES, |storage| storage.read_at(offset, piece))?;
        }
        Ok(())
    }

    /// How often [`Disk::read`] has been called.
    pub fn reads(&self) -> u64 {
        self.reads.get()
    }

    pub fn write(&self, addr: u64, bytes: &[u8]) -> Result<()> {
        let pauses = if self.errors_come_late() { &[][..] } else { &PAUSES };
        for (offset, part) in pieces(self.offset(addr, bytes.len())?, bytes.len()) {
            let piece = &bytes[part];
            self.meter.count_all([(Count::Writes, 1), (Count::WrittenBytes, piece.len() as u64)]);
            self.run("write", offset, pauses, |storage| {
                self.unsynced.set(true);
                storage.write_at(offset, piece)
            })?;
            self.written.set(self.written.get().max(offset + piece.len() as u64));
        }
        Ok(())
    }

    /// Says that the range is about to be written, if it is large enough to gain by it.
    pub fn reserve(&self, addr: u64, len: u64) {
        if let (true, Ok(storage)) = (len >= Self::WORTH_RESERVING, self.storage()) {
            let _span = self.meter.phase(Phase::Io);
            storage.reserve(self.base.saturating_add(addr), len);
        }
    }

    pub fn has_readers(&self) -> bool {
        self.storage.get().is_some_and(|storage| storage.has_readers())
    }

    /// Whether another program is known to have the file open for writing.
    pub fn has_other_jobs(&self) -> bool {
        self.storage.get().is_some_and(|storage| storage.has_other_jobs(self.job))
    }

    /// The address from which bytes that nobody has selected may be read and written back.
    pub fn rewritable_from(&self) -> Result<u64> {
        Ok(match self.storage()?.rewritable_gaps(self.job) {
            Gaps::Anywhere => 0,
            Gaps::Unpublished => self.unpublished.get(),
            Gaps::Nowhere => u64::MAX,
        })
    }

    pub fn has_live_writer(&self) -> Result<bool> {
        self.run("stat", 0, &PAUSES, |storage| storage.has_live_writer())
    }

    pub fn take_writer_lock(&self) -> Result<WriterLock> {
        Ok(self.storage()?.take_writer_lock())
    }

    pub fn take_turn(&self, turn: Turn) -> Result<()> {
        self.run("lock", 0, &[], |storage| storage.take_turn(turn))
    }

    pub fn is_turn_taken(&self) -> Result<bool> {
        self.run("lock", 0, &[], |storage| storage.is_turn_taken())
    }

    /// The address just past the last byte. It may lag a little behind the writes of other nodes.
    pub fn end(&self) -> Result<u64> {
        Ok(self.run("stat", 0, &PAUSES, |storage| storage.size())?.saturating_sub(self.base))
    }

    /// [`Disk::end`], but made sure of before it is said to be less than `wanted`.
    pub fn end_for(&self, wanted: u64) -> Result<u64> {
        match self.end()? {
            end if end >= wanted => Ok(end),
            // It may sync, so it is not tried again.
            _ => Ok(self.run("stat", 0, &[], |storage| storage.present_size())?.saturating_sub(self.base)),
        }
    }

    /// Whether something has cut off bytes that this rank wrote past `end`.
    pub fn has_lost_bytes_past(&self, end: u64) -> Result<bool> {
        let written = self.written.get().saturating_sub(self.base);
        Ok(written > end && self.end_for(written)? < written)
    }

    /// Makes the file reach `end`. It never shrinks.
    pub fn extend_to(&self, end: u64) -> Result<()> {
        if self.end()? >= end { Ok(()) } else { self.resize(end) }
    }

    pub fn resize(&self, end: u64) -> Result<()> {
        let size = self.offset(end, 0)?;
        self.unsynced.set(true);
        self.written.set(self.written.get().min(size));
        self.run("resize", size, &PAUSES, |storage| storage.set_size(size))
    }

    /// Does nothing if this rank has written nothing since. Never retried: a failed sync may have dropped the pages.
    pub fn sync(&self) -> Result<()> {
        if !self.unsynced.take() {
            return Ok(());
        }
        self.meter.count(Count::Syncs, 1);
        self.run("sync", 0, &[], |storage| {
            let _span = self.meter.phase(Phase::Sync);
            storage.sync()
        })
    }

    /// Brings out the errors that a file system keeps for `close`, and leaves the file open.
    pub fn collect_errors(&self) -> Result<()> {
        if self.unsynced.get() { self.run("close", 0, &[], |storage| storage.collect_errors()) } else { Ok(()) }
    }

    pub fn close(&mut self) -> Result<()> {
        let _span = self.meter.phase(Phase::Io);
        self.storage.take().map_or(Ok(()), |storage| storage.close().map_err(|cause| self.failed("close", 0, cause)))
    }

    fn open_with(&self, pauses: &[u64], passing: fn(&io::Error) -> bool) -> Result<&dyn Storage> {
        let open = || {
            let storage = self.volume.open(&self.path, self.opening)?;
            let is_another = |(expected, likeness): (Identity, _)| {
                storage.identity().is_some_and(|found| !expected.matches(&found, likeness))
            };
            if self.expected.is_some_and(is_another) {
                return Err(io::Error::new(io::ErrorKind::NotFound, "the name leads to another file than on rank 0"));
            }
            storage.bypass_cache(self.follows_writer.get() || self.opening.direct);
            Ok(storage)
        };
        let storage = retry(&self.meter, pauses, |error| may_pass(error) || passing(error), open)
            .map_err(|cause| Error::Open { path: self.path.display().to_string(), cause })?;
        Ok(&**self.storage.get_or_init(|| storage))
    }

    fn offset(&self, addr: u64, len: usize) -> Result<u64> {
        let (end, limit) = (u128::from(self.base) + u128::from(addr) + len as u128, MAX_FILE_LEN);
        if end > limit.into() {
            Err(Error::Limit { what: "a file offset", value: end, limit })
        } else {
            Ok(self.base + addr)
        }
    }

    fn run<T>(
        &self,
        operation: &'static str,
        offset: u64,
        pauses: &[u64],
        mut call: impl FnMut(&dyn Storage) -> io::Result<T>,
    ) -> Result<T> {
        let storage = self.storage()?;
        retry(&self.meter, pauses, may_pass, || call(storage)).map_err(|cause| self.failed(operation, offset, cause))
    }

    fn failed(&self, operation: &'static str, offset: u64, cause: io::Error) -> Error {
        Error::Io { operation, offset, path: self.path.display().to_string(), cause }
    }
}

/// The file offset and the place in the buffer of each call. A transfer that needs several has them meet at block edges.
fn pieces(start: u64, len: usize) -> impl Iterator<Item = (u64, Range<usize>)> {
    let lead = if len > PIECE { start as usize % PIECE } else { 0 };
    let part = move |edge: usize| edge.saturating_sub(lead)..len.min(edge + PIECE - lead);
    (0..lead + len).step_by(PIECE).map(part).map(move |part| (start + part.start as u64, part))
}

/// A lock is among these: a writer holds an exclusive one for a moment, as it looks for readers.
fn may_pass(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::WouldBlock
        || matches!(error.raw_os_error(), Some(libc::EIO | libc::ETIMEDOUT | libc::ESTALE | libc::ENOBUFS))
}

fn retry<T>(
    meter: &Meter,
    pauses: &[u64],
    passing: impl Fn(&io::Error) -> bool,
    mut call: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    let _span = meter.phase(Phase::Io);
    for pause in pauses {
        match call() {
            Err(error) if passing(&error) => std::thread::sleep(Duration::from_millis(*pause)),
            outcome => return outcome,
        }
        meter.count(Count::Retries, 1);
    }
    call()
}
