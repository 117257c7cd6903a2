//! One rank's access to a file. It opens the file when it is first needed, turns addresses into offsets, retries calls
//! that may succeed the next time, and gives errors the path and the offset. If the file has a [`Backlog`], each call
//! here either joins that, or first waits for the writes that it must follow.

use std::cell::{Cell, OnceCell};
use std::ffi::OsStr;
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use h5keel_common::report::{Count, Meter, Phase};
use h5keel_io::{
    Bypass, Caching, Clients, FileSystem, Gaps, Identity, Likeness, Lock, MAX_FILE_LEN, Memory, Mode, Opening, Seams,
    Stopped, Storage, Turn, Volume, WriterLock,
};
use smallvec::SmallVec;

use crate::background::{Backlog, Batch, Deed, SharedStorage};
use crate::causes::Attempt;
use crate::error::{Error, Result};
use crate::retry::{PAUSES, may_pass, pieces, retry, retry_ranges, wait_to_retry};

/// An NFS client remembers for up to a minute that a name was absent, or which file had it.
const PAUSES_FOR_A_NAME: [u64; 8] = [1, 10, 100, 400, 1500, 3000, 10_000, 45_000];

/// Some file systems mishandle a call that nears 2 GiB, and a retry repeats a whole call.
const PIECE: usize = 256 << 20;

/// The most ranges that the storage is given in one call. So many are collected without allocating.
const RANGES: usize = 16;

/// How much of a file's name is used for those beside it. A name can have 255 bytes.
const LONGEST_STEM: usize = 200;

/// The least range that holds all `ranges`.
pub(crate) fn hull(ranges: impl Iterator<Item = Range<u64>>) -> Option<Range<u64>> {
    ranges.reduce(|one, other| one.start.min(other.start)..one.end.max(other.end))
}

/// The files that lie beside those of a volume.
struct Beside(Rc<dyn Volume>);

impl Volume for Beside {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        self.0.open_beside(path, opening.caching)
    }

    fn remove_beside(&self, path: &Path) -> io::Result<()> {
        self.0.remove_beside(path)
    }
}

pub struct Disk {
    volume: Rc<dyn Volume>,
    path: PathBuf,
    opening: Opening,
    storage: OnceCell<SharedStorage>,
    pub(crate) backlog: OnceCell<Backlog>,
    /// Where address 0 lies: after the user block.
    pub base: u64,
    file_system: FileSystem,
    /// The identity of the file that the first rank opened. This rank must find the same file.
    expected: Option<(Identity, Likeness)>,
    /// No commit has made this address, or a later one, reachable by other programs.
    pub unpublished: Cell<u64>,
    /// Another program is changing the file, so this client's cache is bypassed.
    follows_writer: Cell<bool>,
    /// The offset up to which this rank has written.
    written: Cell<u64>,
    /// The end that this rank last gave the file.
    resized: Cell<u64>,
    /// What this rank has last reserved.
    reserved: Cell<Range<u64>>,
    /// Tells the ranks that share this opening from those of any other.
    pub job: u32,
    /// Another rank may open the file and write to it at any moment, so a look for other jobs proves nothing.
    pub expects_peers: bool,
    unsynced: Cell<bool>,
    /// The offset of the first write that still needs a [`Disk::fence`].
    unfenced: Cell<Option<u64>>,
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
            backlog: OnceCell::new(),
            base: 0,
            file_system: FileSystem::Local,
            expected: None,
            unpublished: u64::MAX.into(),
            follows_writer: false.into(),
            written: 0.into(),
            resized: 0.into(),
            reserved: Cell::default(),
            job: 0,
            expects_peers: false,
            unsynced: false.into(),
            unfenced: None.into(),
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

    /// Another opening of the same file. Its addresses have no base. It does not wait for its name to appear,
    /// and is not metered.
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

    /// The identity of the file on this node. While this rank has not opened the file, it is what another rank found.
    pub fn identity(&self) -> Option<Identity> {
        self.storage.get().map_or(self.expected.map(|(identity, _)| identity), |storage| storage.identity())
    }

    /// Writes may wait in this client's cache, so an error may belong to an earlier one, and is not retried.
    pub fn errors_come_late(&self) -> bool {
        !self.file_system.is_coherent() && self.opening.caching == Caching::Used
    }

    /// While another program is changing the file, what this client has cached may be old, and must be bypassed.
    pub fn set_caching(&self, caching: Caching) {
        self.follows_writer.set(caching == Caching::Bypassed);
        self.storage.get().inspect(|storage| storage.set_caching(self.caching()));
    }

    /// Runs `job` with reads that come from the server.
    pub fn afresh<T>(&self, job: impl FnOnce() -> T) -> T {
        let followed = self.follows_writer.get();
        self.set_caching(Caching::Bypassed);
        let value = job();
        self.set_caching(Caching::bypassed_if(followed));
        value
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
        self.opening.mode.is_writable()
    }

    /// Opens the file now, if it is not open.
    pub fn storage(&self) -> Result<&dyn Storage> {
        Ok(&***self.shared_storage()?)
    }

    pub(crate) fn shared_storage(&self) -> Result<&SharedStorage> {
        match self.storage.get() {
            Some(storage) => Ok(storage),
            None if !self.file_system.is_coherent() && !self.has_waited.replace(true) => {
                self.open_with(&PAUSES_FOR_A_NAME, |error| error.kind() == io::ErrorKind::NotFound)
            }
            None => self.open_with(&PAUSES, may_pass),
        }
    }

    pub fn read(&self, addr: u64, buffer: &mut [u8]) -> Result<()> {
        let start = self.offset(addr, buffer.len())?;
        self.settle([(start, buffer.len() as u64)])?;
        self.fence_before_reading()?;
        self.reads.set(self.reads.get() + 1);
        for (offset, part) in pieces(start, buffer.len(), PIECE) {
            let piece = &mut buffer[part];
            self.meter.count_all([(Count::Reads, 1), (Count::ReadBytes, piece.len() as u64)]);
            self.run(Attempt::Read, offset, &PAUSES, |storage| storage.read_at(offset, piece))?;
        }
        Ok(())
    }

    /// How many ranges have been read.
    pub fn reads(&self) -> u64 {
        self.reads.get()
    }

    /// Other nodes see the bytes once this returns.
    pub fn write(&self, addr: u64, bytes: &[u8]) -> Result<()> {
        let (start, pauses) = (self.offset(addr, bytes.len())?, self.pauses_for_writes());
        if let Some(backlog) = self.deferring() {
            return self.write_later(backlog, start, bytes);
        }
        self.settle([(start, bytes.len() as u64)])?;
        for (offset, part) in pieces(start, bytes.len(), PIECE) {
            let piece = &bytes[part];
            self.meter.count_all([(Count::Writes, 1), (Count::WrittenBytes, piece.len() as u64)]);
            self.run(Attempt::Write, offset, pauses, |storage| {
                self.unsynced.set(true);
                storage.write_at(offset, piece)
            })?;
            self.written.set(self.written.get().max(offset + piece.len() as u64));
        }
        Ok(())
    }

    /// [`Disk::write`] for raw data, which may be written in the background.
    pub fn write_raw(&self, addr: u64, bytes: &[u8]) -> Result<()> {
        let start = self.offset(addr, bytes.len())?;
        self.leave_raw(start, bytes, || Ok(())).unwrap_or_else(|| self.write(addr, bytes))
    }

    /// As [`Backlog::write_chunks`]. The file must have a backlog.
    pub(crate) fn write_chunks_later(
        &self,
        chunks: (Range<u64>, &[u8]),
        filter: impl FnOnce(&[u8]) -> Result<Batch> + Send + 'static,
    ) -> Result<()> {
        let backlog = self.backlog.get().expect("only a backlog gives placeholders");
        backlog.write_chunks((self.ready_for_thread()?, self.base), chunks, self.pauses_for_writes(), filter)
    }

    /// Reads the ranges that `job` lists, many in a call. Those that it lists before it fails are still read.
    pub fn read_many<'a>(&'a self, job: impl FnOnce(&mut Reads<'a>) -> Result<()>) -> Result<()> {
        let mut reads = Reads { disk: self, pending: SmallVec::new() };
        let listed = job(&mut reads);
        reads.flush().and(listed)
    }

    /// Writes the ranges that `job` lists, many in a call. Those that it lists before it fails are still written.
    /// Other nodes are sure to see them only after [`Disk::fence`]. They are raw data, as for [`Disk::write_raw`].
    pub fn write_many<'a>(&'a self, job: impl FnOnce(&mut Writes<'a>) -> Result<()>) -> Result<()> {
        let mut writes = Writes { disk: self, pending: SmallVec::new() };
        let listed = job(&mut writes);
        writes.flush().and(listed)
    }

    /// Makes other nodes see what [`Disk::write_many`] has written. Never retried: a failure may have dropped the bytes.
    pub fn fence(&self) -> Result<()> {
        let Some(offset) = self.unfenced.take() else { return Ok(()) };
        // Where the clients are coherent, timing the fence would cost more than the fence.
        let _span = (!self.file_system.is_coherent()).then(|| self.meter.phase(Phase::Io));
        self.storage()?.fence().map_err(|cause| self.failed(Attempt::Write, offset, cause))
    }

    /// A client may give a read the error of a write that it has kept back, and retrying the read would lose that.
    fn fence_before_reading(&self) -> Result<()> {
        if self.keeps_writes_back() { self.fence() } else { Ok(()) }
    }

    /// Runs a `job` that writes, and then fences, even if the job has failed. After a failure that may pass, and that
    /// may have lost any of the job's writes, the whole job is run again.
    pub fn fenced(&self, mut job: impl FnMut() -> Result<()>) -> Result<()> {
        let mut pauses = self.pauses_for_writes().iter();
        loop {
            let written = job();
            let may_repeat = written.is_ok() || self.keeps_writes_back();
            let outcome = written.and(self.fence());
            match (&outcome, pauses.next()) {
                (Err(Error::Io { cause, .. }), Some(pause)) if may_repeat && may_pass(cause) => {
                    wait_to_retry(&self.meter, cause, *pause)
                }
                _ => return outcome,
            }
        }
    }

    /// Whether the client may hold writes until a fence, so that the error of one write may be that of an earlier one.
    fn keeps_writes_back(&self) -> bool {
        self.file_system.guarantees().clients == Clients::Cached(Bypass::Careful)
    }

    /// Says that the range is about to be written, if it is large enough to gain by it.
    pub fn reserve(&self, addr: u64, len: u64) {
        let range = addr..addr.saturating_add(len);
        let before = self.reserved.replace(range.clone());
        let is_wanted = len >= Self::WORTH_RESERVING && (range.start < before.start || range.end > before.end);
        if let (true, Ok(storage)) = (is_wanted, self.shared_storage()) {
            let _span = self.meter.phase(Phase::Io);
            let offset = self.base.saturating_add(addr);
            match self.taking(offset, len) {
                // The write that follows meets the same failure.
                Some(backlog) => drop(backlog.add(storage, Deed::Reserve { offset, len })),
                None => storage.reserve(offset, len),
            }
        }
    }

    /// Makes the range read as zeros without writing them. Returns whether the file system could.
    pub fn punch(&self, addr: u64, len: u64) -> bool {
        let _span = self.meter.phase(Phase::Io);
        self.unsynced.set(true);
        let offset = self.base.saturating_add(addr);
        self.settle([(offset, len)]).and(self.storage()).is_ok_and(|storage| storage.punch(offset, len))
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
            // Another job may come between the read and a write that is made later.
            Gaps::Anywhere if !self.expects_peers && self.backlog.get().is_none() => 0,
            Gaps::Anywhere | Gaps::Unpublished => self.unpublished.get(),
            Gaps::Nowhere => u64::MAX,
        })
    }

    pub fn has_live_writer(&self) -> Result<bool> {
        self.run(Attempt::Stat, 0, &PAUSES, |storage| storage.has_live_writer())
    }

    pub fn take_writer_lock(&self) -> Result<WriterLock> {
        Ok(self.storage()?.take_writer_lock())
    }

    pub fn take_turn(&self, bytes: Range<u64>, turn: Turn) -> Result<()> {
        self.run(Attempt::Lock, bytes.start, &[], |storage| storage.take_turn(bytes.clone(), turn))
    }

    /// [`Disk::take_turn`], without waiting. Returns false if another opening is in the way.
    pub fn try_lock(&self, bytes: Range<u64>, turn: Turn) -> Result<bool> {
        self.run(Attempt::Lock, bytes.start, &[], |storage| storage.try_lock(bytes.clone(), turn))
    }

    pub fn is_turn_taken(&self) -> Result<bool> {
        self.run(Attempt::Lock, 0, &[], |storage| storage.is_turn_taken())
    }

    /// The address just past the last byte. It may lag behind the writes of other nodes, and those in the background.
    pub fn end(&self) -> Result<u64> {
        self.backlog.get().map_or(Ok(()), Backlog::settle_length)?;
        Ok(self.run(Attempt::Stat, 0, &PAUSES, |storage| storage.size())?.saturating_sub(self.base))
    }

    pub fn seams(&self) -> Seams {
        self.storage.get().map_or(Seams::None, |storage| storage.seams())
    }

    /// The address from which the members of a multi file have ends of their own.
    pub fn far(&self) -> u64 {
        Some(self.seams().far()).filter(|far| *far < u64::MAX).map_or(u64::MAX, |far| far.saturating_sub(self.base))
    }

    /// [`Disk::end`], or from [`Disk::far`] on the end of the member that holds `addr`.
    pub fn end_at(&self, addr: u64) -> Result<u64> {
        let offset = self.base.saturating_add(addr);
        Ok(self.run(Attempt::Stat, 0, &PAUSES, |storage| storage.end_at(offset))?.saturating_sub(self.base))
    }

    /// [`Disk::extend_to`], for a member from [`Disk::far`] on.
    pub fn extend_member_to(&self, end: u64) -> Result<()> {
        if self.end_at(end - 1)? >= end {
            return Ok(());
        }
        let size = self.offset(end, 0)?;
        self.unsynced.set(true);
        self.run(Attempt::Resize, size, &PAUSES, |storage| storage.set_size(size))
    }

    /// As [`Disk::end`], but an answer below `wanted` is checked with the server first.
    pub fn end_for(&self, wanted: u64) -> Result<u64> {
        if wanted > self.far() {
            return self.end_at(wanted - 1);
        }
        match self.end()? {
            end if end >= wanted => Ok(end),
            _ => {
                self.settle([(self.base.saturating_add(wanted - 1), 1)])?;
                // It may sync, so it is not tried again.
                Ok(self.run(Attempt::Stat, 0, &[], |storage| storage.present_size())?.saturating_sub(self.base))
            }
        }
    }

    /// Whether something has cut off bytes that this rank wrote past `end`.
    pub fn has_lost_bytes_past(&self, end: u64) -> Result<bool> {
        let written = self.written.get().max(self.backlog.get().map_or(0, Backlog::written)).saturating_sub(self.base);
        Ok(written > end && self.end_for(written)? < written)
    }

    /// Makes the file reach `end`. It never shrinks.
    pub fn extend_to(&self, end: u64) -> Result<()> {
        if let Some(backlog) = self.deferring() {
            return self.change_later(backlog, Deed::Extend(self.offset(end, 0)?));
        }
        // Elsewhere no lock keeps stock from cutting the file short.
        let is_known =
            self.file_system == FileSystem::Local && self.opening.lock != Lock::None && self.resized.get() >= end;
        if is_known || self.end()? >= end { Ok(()) } else { self.resize(end) }
    }

    pub fn resize(&self, end: u64) -> Result<()> {
        let size = self.offset(end, 0)?;
        self.unsynced.set(true);
        self.written.set(self.written.get().min(size));
        self.resized.set(0);
        if let Some(backlog) = self.deferring() {
            return self.change_later(backlog, Deed::Resize(size));
        }
        self.catch_up()?;
        self.backlog.get().inspect(|backlog| backlog.note_cut(size));
        self.run(Attempt::Resize, size, &PAUSES, |storage| storage.set_size(size)).map(|()| self.resized.set(end))
    }

    /// Does nothing if this rank has written nothing since. Never retried: a failed sync may have dropped the pages.
    pub fn sync(&self) -> Result<()> {
        if !self.unsynced.take() {
            return Ok(());
        }
        self.meter.count(Count::Syncs, 1);
        if let Some(backlog) = self.deferring() {
            return backlog.add(self.shared_storage()?, Deed::Sync);
        }
        self.catch_up()?;
        self.run(Attempt::Sync, 0, &[], |storage| {
            let _span = self.meter.phase(Phase::Sync);
            storage.sync()
        })
    }

    /// Brings out the errors that a file system keeps for `close`, and leaves the file open.
    pub fn collect_errors(&self) -> Result<()> {
        match self.deferring() {
            _ if !self.unsynced.get() => Ok(()),
            Some(backlog) => backlog.add(self.shared_storage()?, Deed::CollectErrors),
            None => self.catch_up().and_then(|()| self.run(Attempt::Close, 0, &[], |storage| storage.collect_errors())),
        }
    }

    /// Waits until all that this rank has left to the background is done. Fails if any of that has.
    pub fn catch_up(&self) -> Result<()> {
        self.backlog.get().map_or(Ok(()), Backlog::catch_up)
    }

    pub fn close(&mut self) -> Result<()> {
        let _span = self.meter.phase(Phase::Io);
        let finished = self.backlog.take().map_or(Ok(()), Backlog::finish);
        let storage = self.storage.take().and_then(Arc::into_inner);
        finished.and(storage.map_or(Ok(()), |it| it.close().map_err(|cause| self.failed(Attempt::Close, 0, cause))))
    }

    /// Gives up what a close in the background needs.
    pub(crate) fn hand_over(&mut self) -> Option<(Backlog, Option<SharedStorage>)> {
        Some((self.backlog.take()?, self.storage.take()))
    }

    /// Lets the thread make a disk of its own for this opening, with which it finishes a commit.
    pub(crate) fn for_thread(&self) -> Result<impl FnOnce() -> Self + Send + use<>> {
        let (storage, path) = (self.shared_storage()?.clone(), self.path.clone());
        let Self { opening, base, file_system, job, .. } = *self;
        Ok(move || {
            // It opens nothing, so any volume will do.
            let disk = Self::lazy(Rc::new(Memory::default()), path, opening);
            Self { storage: storage.into(), base, file_system, job, unsynced: true.into(), ..disk }
        })
    }

    /// The backlog, if all changes join it because the close returns early.
    pub(crate) fn deferring(&self) -> Option<&Backlog> {
        self.backlog.get().filter(|backlog| backlog.takes_all())
    }

    /// The backlog, if raw data of this size joins it.
    fn taking(&self, offset: u64, len: u64) -> Option<&Backlog> {
        self.backlog.get().filter(|backlog| backlog.takes(offset, len))
    }

    /// Leaves raw data to the thread, if that takes it. What must come `first` is run only then.
    fn leave_raw(&self, offset: u64, bytes: &[u8], first: impl FnOnce() -> Result<()>) -> Option<Result<()>> {
        let backlog = self.taking(offset, bytes.len() as u64)?;
        Some(first().and_then(|()| self.write_later(backlog, offset, bytes)))
    }

    fn write_later(&self, backlog: &Backlog, offset: u64, bytes: &[u8]) -> Result<()> {
        backlog.write(self.ready_for_thread()?, offset, bytes, self.pauses_for_writes())
    }

    /// Comes before a write is left to the thread.
    fn ready_for_thread(&self) -> Result<&SharedStorage> {
        self.fence_before_reading()?;
        self.unsynced.set(true);
        self.shared_storage()
    }

    fn change_later(&self, backlog: &Backlog, deed: Deed) -> Result<()> {
        self.unsynced.set(true);
        backlog.add(self.shared_storage()?, deed)
    }

    /// Waits for the writes that any rank has left to the background, in the `ranges` or between them.
    #[inline]
    fn settle(&self, ranges: impl IntoIterator<Item = (u64, u64)>) -> Result<()> {
        let Some(backlog) = self.backlog.get() else { return Ok(()) };
        // A call of ours could be given the error of one of the thread's, and a retry would lose that.
        if self.keeps_writes_back() && !self.errors_come_late() {
            backlog.catch_up()?;
        }
        let ranges = ranges.into_iter().filter(|(_, len)| *len > 0).map(|(at, len)| at..at.saturating_add(len));
        hull(ranges).map_or(Ok(()), |hull| backlog.settle(hull))
    }

    fn caching(&self) -> Caching {
        if self.follows_writer.get() { Caching::Bypassed } else { self.opening.caching }
    }

    fn pauses_for_writes(&self) -> &'static [u64] {
        if self.errors_come_late() { &[] } else { &PAUSES }
    }

    fn open_with(&self, pauses: &[u64], passing: fn(&io::Error) -> bool) -> Result<&SharedStorage> {
        let open = || {
            let storage = self.volume.open(&self.path, self.opening)?;
            let is_another = |(expected, likeness): (Identity, _)| {
                storage.identity().is_some_and(|found| !expected.matches(&found, likeness))
            };
            if self.expected.is_some_and(is_another) {
                return Err(io::Error::new(io::ErrorKind::NotFound, "the name leads to another file than on rank 0"));
            }
            storage.set_caching(self.caching());
            Ok(storage)
        };
        let storage = retry(&self.meter, pauses, |error| may_pass(error) || passing(error), open)
            .map_err(|cause| Error::Open { path: self.path.display().to_string(), cause })?;
        Ok(self.storage.get_or_init(|| Arc::new(storage)))
    }

    fn offset(&self, addr: u64, len: usize) -> Result<u64> {
        let end = u128::from(self.base) + u128::from(addr) + len as u128;
        let limit = MAX_FILE_LEN;
        if end > limit.into() && (end >= u64::MAX.into() || addr < self.far()) {
            Err(Error::Limit { what: "a file offset", value: end, limit })
        } else {
            Ok(self.base + addr)
        }
    }

    fn run<T>(
        &self,
        operation: Attempt,
        offset: u64,
        pauses: &[u64],
        mut call: impl FnMut(&dyn Storage) -> io::Result<T>,
    ) -> Result<T> {
        let storage = self.storage()?;
        retry(&self.meter, pauses, may_pass, || call(storage)).map_err(|cause| self.failed(operation, offset, cause))
    }

    fn failed(&self, operation: Attempt, offset: u64, cause: io::Error) -> Error {
        Error::Io { operation, offset, path: self.path.display().to_string(), cause }
    }
}

/// Reads that wait to be made together. Their buffers are filled by the time that [`Disk::read_many`] returns.
pub struct Reads<'a> {
    disk: &'a Disk,
    pending: SmallVec<[(u64, &'a mut [u8]); RANGES]>,
}

impl<'a> Reads<'a> {
    pub fn add(&mut self, addr: u64, mut buffer: &'a mut [u8]) -> Result<()> {
        let start = self.disk.offset(addr, buffer.len())?;
        self.disk.reads.set(self.disk.reads.get() + 1);
        for (offset, part) in pieces(start, buffer.len(), PIECE) {
            if self.pending.len() == RANGES {
                self.flush()?;
            }
            self.pending.push((offset, buffer.split_off_mut(..part.len()).expect("the pieces make up the buffer")));
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let Self { disk, pending } = self;
        if pending.is_empty() {
            return Ok(());
        }
        let settled = disk.settle(pending.iter().map(|(offset, buffer)| (*offset, buffer.len() as u64)));
        let outcome = settled.and_then(|()| disk.fence_before_reading()).and(disk.storage()).and_then(|storage| {
            let outcome = retry_ranges(&disk.meter, &PAUSES, |from| storage.read_ranges(&mut pending[from..]));
            let tried = outcome.as_ref().map_or_else(|stopped| stopped.at + 1, |()| pending.len());
            for (_, buffer) in &pending[..tried] {
                disk.meter.count_all([(Count::Reads, 1), (Count::ReadBytes, buffer.len() as u64)]);
            }
            outcome.map_err(|Stopped { at, cause }| disk.failed(Attempt::Read, pending[at].0, cause))
        });
        pending.clear();
        outcome
    }
}

/// Writes that wait to be made together, in the order in which they were added.
pub struct Writes<'a> {
    disk: &'a Disk,
    pending: SmallVec<[(u64, &'a [u8]); RANGES]>,
}

impl<'a> Writes<'a> {
    pub fn add(&mut self, addr: u64, bytes: &'a [u8]) -> Result<()> {
        let start = self.disk.offset(addr, bytes.len())?;
        if let Some(outcome) = self.disk.leave_raw(start, bytes, || self.flush()) {
            return outcome;
        }
        for (offset, part) in pieces(start, bytes.len(), PIECE) {
            if self.pending.len() == RANGES {
                self.flush()?;
            }
            self.pending.push((offset, &bytes[part]));
        }
        Ok(())
    }

    /// Makes the writes that are waiting, so that whatever is done to the disk next comes after them.
    pub fn flush(&mut self) -> Result<()> {
        let Self { disk, pending } = self;
        let Some(&(first, _)) = pending.first() else { return Ok(()) };
        let settled = disk.settle(pending.iter().map(|(offset, bytes)| (*offset, bytes.len() as u64)));
        let outcome = settled.and(disk.storage()).and_then(|storage| {
            disk.unsynced.set(true);
            disk.unfenced.set(disk.unfenced.get().or(Some(first)));
            let pauses = if disk.keeps_writes_back() { &[] } else { disk.pauses_for_writes() };
            let outcome = retry_ranges(&disk.meter, pauses, |from| storage.write_ranges(&pending[from..]));
            let done = outcome.as_ref().map_or_else(|stopped| stopped.at, |()| pending.len());
            for (offset, bytes) in &pending[..done] {
                disk.written.set(disk.written.get().max(offset + bytes.len() as u64));
            }
            // The write that failed counts too.
            for (_, bytes) in pending.iter().take(done + 1) {
                disk.meter.count_all([(Count::Writes, 1), (Count::WrittenBytes, bytes.len() as u64)]);
            }
            outcome.map_err(|Stopped { at, cause }| disk.failed(Attempt::Write, pending[at].0, cause))
        });
        pending.clear();
        outcome
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use parking_lot::Mutex;

    use super::*;

    /// What the log shows in place of an offset for a fence.
    const FENCE: u64 = u64::MAX;

    /// Logs the offset of each call, and fails once for each time that the offset is among the `faults`.
    #[derive(Clone, Default)]
    struct Faulty {
        faults: Arc<Mutex<Vec<u64>>>,
        log: Arc<Mutex<Vec<u64>>>,
    }

    impl Faulty {
        fn disk(&self, faults: &[u64]) -> Disk {
            *self.faults.lock() = faults.to_vec();
            Disk::lazy(Rc::new(self.clone()), "faulty".into(), Opening::plain(Mode::Write))
        }

        fn call(&self, offset: u64) -> io::Result<()> {
            self.log.lock().push(offset);
            let mut faults = self.faults.lock();
            let Some(at) = faults.iter().position(|fault| *fault == offset) else { return Ok(()) };
            faults.remove(at);
            Err(io::Error::from_raw_os_error(libc::EIO))
        }
    }

    impl Volume for Faulty {
        fn open(&self, _: &Path, _: Opening) -> io::Result<Box<dyn Storage>> {
            Ok(Box::new(self.clone()))
        }
    }

    impl Storage for Faulty {
        fn read_at(&self, offset: u64, _: &mut [u8]) -> io::Result<()> {
            self.call(offset)
        }

        fn write_at(&self, offset: u64, _: &[u8]) -> io::Result<()> {
            self.call(offset)
        }

        fn fence(&self) -> io::Result<()> {
            self.call(FENCE)
        }

        fn size(&self) -> io::Result<u64> {
            Ok(0)
        }

        fn set_size(&self, _: u64) -> io::Result<()> {
            Ok(())
        }

        fn sync(&self) -> io::Result<()> {
            Ok(())
        }
    }

    fn write_bytes(disk: &Disk, mut addrs: Range<u64>) -> Result<()> {
        disk.write_many(|writes| addrs.try_for_each(|addr| writes.add(addr, b"x")))
    }

    #[test]
    fn each_range_has_its_own_tries_and_all_share_one_fence() {
        let file = Faulty::default();
        let faults = [1, 1, 2, 2, 17];
        let disk = file.disk(&faults);
        disk.fenced(|| write_bytes(&disk, 0..40)).unwrap();
        let mut expected: Vec<_> = (0..40).chain(faults).chain([FENCE]).collect();
        expected.sort_unstable();
        assert_eq!(*file.log.lock(), expected);
    }

    #[test]
    fn an_error_names_the_range_that_failed() {
        let file = Faulty::default();
        let outcome = write_bytes(&file.disk(&[19; 4]), 0..40);
        assert!(matches!(outcome, Err(Error::Io { operation: Attempt::Write, offset: 19, .. })));
        assert_eq!(file.log.lock().last(), Some(&19));

        let disk = file.disk(&[19; 4]);
        let mut buffer = [0; 40];
        let outcome =
            disk.read_many(|reads| (0..).zip(buffer.chunks_mut(1)).try_for_each(|(addr, byte)| reads.add(addr, byte)));
        assert!(matches!(outcome, Err(Error::Io { operation: Attempt::Read, offset: 19, .. })));
        assert_eq!(file.log.lock().last(), Some(&19));
    }

    #[test]
    fn where_a_client_keeps_writes_back_an_error_repeats_the_earlier_ones_too() {
        let file = Faulty::default();
        *file.faults.lock() = vec![2];
        let opening = Opening { caching: Caching::Bypassed, ..Opening::plain(Mode::Write) };
        let disk = Disk::lazy(Rc::new(file.clone()), "faulty".into(), opening).on(FileSystem::Gluster);
        disk.fenced(|| write_bytes(&disk, 0..4)).unwrap();
        assert_eq!(*file.log.lock(), [0, 1, 2, FENCE, 0, 1, 2, 3, FENCE]);
    }

    #[test]
    fn where_a_client_keeps_writes_back_no_read_comes_before_their_fence() {
        let file = Faulty::default();
        let opening = Opening { caching: Caching::Bypassed, ..Opening::plain(Mode::Write) };
        let disk = Disk::lazy(Rc::new(file.clone()), "faulty".into(), opening).on(FileSystem::Gluster);
        disk.fenced(|| write_bytes(&disk, 0..2).and_then(|()| disk.read(9, &mut [0]))).unwrap();
        assert_eq!(*file.log.lock(), [0, 1, FENCE, 9]);
    }

    #[test]
    fn a_failed_fence_repeats_the_writes_and_no_writes_need_no_fence() {
        let file = Faulty::default();
        let disk = file.disk(&[FENCE]);
        disk.fenced(|| write_bytes(&disk, 0..0)).unwrap();
        assert!(!disk.is_open());
        disk.fenced(|| write_bytes(&disk, 0..2)).unwrap();
        assert_eq!(*file.log.lock(), [0, 1, FENCE, 0, 1, FENCE]);
    }
}
