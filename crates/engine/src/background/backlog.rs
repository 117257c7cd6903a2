//! What one rank has left to the thread, of its work on one file.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use h5keel_common::report::{Count, Meter, Phase};
use h5keel_common::settings::BACKGROUND;
use h5keel_format::chunks::Entry;
use h5keel_format::{Addr, PAGE};
use h5keel_io::Ticket;

use super::deed::{Deed, SharedStorage};
use super::register::Register;
use super::roster::Roster;
use super::shared::Shared;
use super::writer::{Receipt, Writer};
use crate::error::{Error, Result};
use crate::retry::pieces;

/// A write of this size is always worth handing over.
const WORTH_COPYING: u64 = 64 << 10;

/// So is a smaller one, if the memory holds no more than this many. Each has a lock, and systems search those one by one.
const MOST_SMALL_WRITES: u64 = 1024;

/// A write is handed over in pieces, so that the thread frees some memory while the rest is in use.
const LEAST_PIECES: u64 = 4;
const LONGEST_PIECE: u64 = 4 << 20;

/// A filtered chunk of this size is sure to stay within the 4 GiB that an index can express.
const LARGEST_CHUNK: u64 = 1 << 30;

/// Filtered chunks that lie end to end, with addresses that count from the start of their bytes.
pub type Batch = (Vec<u8>, Vec<Entry>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Open,
    /// The ranks have agreed that the close returns early.
    Closing,
    /// Its commit has come to the steps that must follow the raw data, so every change joins the backlog.
    Deferring,
}

pub struct Backlog {
    pub writer: Rc<Writer>,
    /// `H5KEEL_BACKGROUND`. Without it only `_async` calls leave work to the thread.
    setting: Option<u64>,
    shared: Arc<Shared>,
    register: OnceCell<Arc<Register>>,
    /// The jobs that change bytes and may not be done yet, oldest first.
    pending: RefCell<VecDeque<(Ticket, Range<u64>)>>,
    last: Cell<Ticket>,
    /// The last job that this rank has caught up with.
    caught_up: Cell<Ticket>,
    stage: Cell<Stage>,
    is_told: Rc<Cell<bool>>,
    meter: Meter,
}

impl Backlog {
    pub fn new(writer: Rc<Writer>, setting: Option<u64>, path: PathBuf, roster: Option<Roster>, meter: Meter) -> Self {
        let shared = Shared { path, roster, failure: Arc::default(), written: 0.into(), retries: 0.into() };
        Self {
            writer,
            setting,
            shared: Arc::new(shared),
            register: OnceCell::new(),
            pending: RefCell::default(),
            last: 0.into(),
            caught_up: 0.into(),
            stage: Stage::Open.into(),
            is_told: Rc::default(),
            meter,
        }
    }

    /// Whether the call that is under way may return before its work is done.
    pub fn may_return_early(&self) -> bool {
        self.setting.is_some() || self.writer.is_asked()
    }

    /// Whether the thread has been given work since this rank last caught up with it.
    pub fn has_work(&self) -> bool {
        self.last.get() > self.caught_up.get()
    }

    /// Whether raw data of this size is left to the thread.
    pub fn takes(&self, offset: u64, len: u64) -> bool {
        let is_large = len >= WORTH_COPYING.min(self.memory() / MOST_SMALL_WRITES);
        self.takes_all() || is_large && offset.saturating_add(len) <= Roster::REACH && self.may_return_early()
    }

    /// Whether filtering `len` bytes, in chunks of `chunk` bytes, is left to the thread.
    pub fn takes_chunks(&self, len: u64, chunk: u64) -> bool {
        self.takes(0, len) && chunk <= self.memory().min(LARGEST_CHUNK)
    }

    /// The most bytes to hand over at a time.
    pub fn piece(&self) -> u64 {
        1 << LONGEST_PIECE.min(self.memory() / LEAST_PIECES).ilog2()
    }

    pub fn register(&self) -> &Arc<Register> {
        self.register.get_or_init(|| Arc::new(Register::new(self.shared.clone())))
    }

    pub fn takes_all(&self) -> bool {
        self.stage.get() == Stage::Deferring
    }

    /// Fails if any of the thread's work has.
    pub fn check(&self) -> Result<()> {
        self.receipt().outcome()
    }

    pub fn written(&self) -> u64 {
        self.shared.written.load(Ordering::Relaxed)
    }

    /// The file is cut to this `size`, while the thread has no work for it.
    pub fn note_cut(&self, size: u64) {
        self.shared.written.fetch_min(size, Ordering::Relaxed);
    }

    /// Once this returns, no rank reads the range or writes over it before the bytes are there.
    pub fn write(&self, storage: &SharedStorage, start: u64, bytes: &[u8], pauses: &'static [u64]) -> Result<()> {
        // A piece ends at the edge of a page, where a kill could tear the write in any case.
        for (offset, part) in pieces(start, bytes.len(), self.piece() as usize) {
            let (piece, len) = (&bytes[part.clone()], part.len() as u64);
            // Rank 0's last steps in a close follow all work of its peers, and they do nothing more.
            let is_held = !self.takes_all() && self.hold(offset..offset + len)?;
            self.meter.count_all([(Count::Writes, 1), (Count::WrittenBytes, len)]);
            self.push_deed(storage, Deed::Write { offset, len, pauses }, piece, is_held)?;
        }
        Ok(())
    }

    /// Has the thread `filter` the `elements` of some chunks, and write them at the end of the file, whose address 0 is
    /// at `base`. Once this returns, any rank can ask for their [`Backlog::entries`].
    pub fn write_chunks(
        &self,
        (storage, base): (&SharedStorage, u64),
        (placeholders, elements): (Range<Addr>, &[u8]),
        pauses: &'static [u64],
        filter: impl FnOnce(&[u8]) -> Result<Batch> + Send + 'static,
    ) -> Result<()> {
        let is_held = self.hold(placeholders.clone())?;
        let (storage, register, first) = (storage.clone(), self.register().clone(), placeholders.start);
        self.push(placeholders, elements, is_held, move |shared, elements| {
            let (bytes, mut entries) = filter(elements)?;
            let len = bytes.len() as u64;
            let addr = register.move_end(|end| end.saturating_add(len))?;
            shared.run(Deed::Write { offset: base.saturating_add(addr), len, pauses }, &storage, &bytes)?;
            entries.iter_mut().for_each(|entry| entry.addr += addr);
            register.enter(first, &entries)
        })
    }

    /// Waits until the chunks of these `placeholders` are in the file, whichever ranks have them, and tells where.
    pub fn entries(&self, placeholders: Range<Addr>) -> Result<Vec<Entry>> {
        self.settle(placeholders.clone())?;
        // The locks of a rank that has been killed are free.
        let entries = Some(self.register().entries(placeholders)?).filter(|all| all.iter().all(|it| it.size > 0));
        entries.ok_or_else(|| Error::Background("another rank has ended before it could write its part".into()))
    }

    pub fn add(&self, storage: &SharedStorage, deed: Deed) -> Result<()> {
        self.push_deed(storage, deed, &[], false)
    }

    /// Waits for the writes of all ranks to a `range`.
    pub fn settle(&self, range: Range<u64>) -> Result<()> {
        let _span = self.meter.phase(Phase::Io);
        self.settle_own(&range)?;
        self.shared.roster.as_ref().map_or(Ok(()), |roster| roster.pass(range))
    }

    /// Waits for this rank's changes of the file's length.
    pub fn settle_length(&self) -> Result<()> {
        if self.takes_all() { self.settle_own(&(u64::MAX - 1..u64::MAX)) } else { Ok(()) }
    }

    pub fn catch_up(&self) -> Result<()> {
        self.wait(self.last.get());
        self.caught_up.set(self.last.get());
        self.count_retries();
        self.check()
    }

    /// Ends a close that waits.
    pub fn finish(self) -> Result<()> {
        let outcome = self.catch_up();
        self.shared.roster.as_ref().inspect(|roster| roster.leave());
        outcome
    }

    /// The first step of a close that returns early. The others follow here in their order. Each wait that they give
    /// the thread is for work that the other ranks' threads are given with no further call of the program's.
    pub fn plan_close(&self) {
        self.stage.set(Stage::Closing);
    }

    pub fn closes_early(&self) -> bool {
        self.stage.get() != Stage::Open
    }

    /// If the close is to return early, all changes from now on are left to the thread.
    pub fn defer(&self) {
        if self.stage.get() == Stage::Closing {
            self.stage.set(Stage::Deferring);
        }
    }

    /// A rank other than 0 has given the thread all its work.
    pub fn sign_off(&self) {
        self.push_step(|shared, ticket| _ = shared.roster.as_ref().inspect(|roster| shared.sign_off(ticket, roster)));
    }

    /// On rank 0, once all other ranks have called [`Backlog::sign_off`].
    pub fn await_peers(&self) {
        self.push_step(|shared, ticket| {
            shared.attempt(ticket, || shared.roster.as_ref().map_or(Ok(()), Roster::await_others));
        });
    }

    /// On rank 0, after [`Backlog::await_peers`]: leaves the `rest` of the commit to the thread.
    pub fn conclude(&self, rest: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
        self.push(0..u64::MAX, &[], false, |_, _| rest())
    }

    /// The receipt stands for the whole file, on every rank.
    pub fn close(&self, storage: Option<SharedStorage>) -> Receipt {
        self.count_retries();
        self.push_step(|shared, ticket| shared.close(ticket, storage));
        self.receipt()
    }

    fn memory(&self) -> u64 {
        self.setting.unwrap_or(BACKGROUND).max(LEAST_PIECES * PAGE)
    }

    fn receipt(&self) -> Receipt {
        Receipt { ticket: self.last.get(), failure: self.shared.failure.clone(), is_told: self.is_told.clone() }
    }

    fn count_retries(&self) {
        self.meter.count(Count::Retries, self.shared.retries.swap(0, Ordering::Relaxed));
    }

    fn wait(&self, ticket: Ticket) {
        let _span = self.meter.phase(Phase::Io);
        self.writer.worker.wait(ticket);
    }

    fn settle_own(&self, range: &Range<u64>) -> Result<()> {
        let meets = |other: &Range<u64>| other.start < range.end && range.start < other.end;
        if let Some((ticket, _)) = self.pending.borrow().iter().rfind(|(_, other)| meets(other)) {
            self.wait(*ticket);
        }
        self.check()
    }

    /// The ticket of the job that is about to be given.
    fn next_ticket(&self) -> Ticket {
        self.last.set(self.writer.worker.issued() + 1);
        self.writer.note(|| self.receipt());
        self.last.get()
    }

    fn push_step(&self, step: impl FnOnce(&Shared, Ticket) + Send + 'static) {
        let (shared, ticket) = (self.shared.clone(), self.next_ticket());
        self.writer.worker.push(move || step(&shared, ticket));
    }

    /// Keeps the peers from a `range` until the job that is given next is done. Returns whether there are any.
    fn hold(&self, range: Range<u64>) -> Result<bool> {
        let Some(roster) = &self.shared.roster else { return Ok(false) };
        let _span = self.meter.phase(Phase::Io);
        // The thread's release of an earlier write would release this one too.
        self.settle_own(&range)?;
        roster.hold(range).map(|()| true)
    }

    fn push_deed(&self, storage: &SharedStorage, deed: Deed, bytes: &[u8], is_held: bool) -> Result<()> {
        let storage = storage.clone();
        self.push(deed.touches(), bytes, is_held, move |shared, bytes| shared.run(deed, &storage, bytes))
    }

    /// Gives the thread some `work` on a `range`, with a copy of `bytes`.
    fn push(
        &self,
        range: Range<u64>,
        bytes: &[u8],
        is_held: bool,
        work: impl FnOnce(&Shared, &[u8]) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        self.check()?;
        let (held, shared, ticket) = (is_held.then(|| range.clone()), self.shared.clone(), self.next_ticket());
        let job = move |bytes: &[u8]| {
            shared.attempt(ticket, || {
                work(&shared, bytes)?;
                shared.roster.as_ref().zip(held).map_or(Ok(()), |(roster, range)| roster.release(range))
            });
        };
        let worker = &self.writer.worker;
        worker.push_with(bytes, self.memory().try_into().unwrap_or(usize::MAX), job, |ticket| self.wait(ticket));

        let (pending, done) = (&mut *self.pending.borrow_mut(), worker.done());
        pending.drain(..pending.partition_point(|(ticket, _)| *ticket <= done));
        pending.extend(Some((ticket, range)).filter(|(_, bytes)| !bytes.is_empty()));
        Ok(())
    }
}
