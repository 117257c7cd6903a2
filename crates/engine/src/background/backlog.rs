//! What one rank has left to the thread, of its work on one file.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use h5keel_common::report::{Count, Meter, Phase};
use h5keel_common::settings::BACKGROUND;
use h5keel_format::PAGE;
use h5keel_io::Ticket;
use h5keel_protocol::caught;

use super::deed::{Deed, SharedStorage};
use super::roster::Roster;
use super::writer::{Failure, Receipt, Writer};
use crate::causes::Attempt;
use crate::error::{Error, Result};
use crate::retry::pieces;

/// A write of this size is always worth handing over.
const WORTH_COPYING: u64 = 64 << 10;

/// So is a smaller one, if the memory holds no more than this many. Each has a lock, and systems search those one by one.
const MOST_SMALL_WRITES: u64 = 1024;

/// A write is handed over in pieces, so that the thread frees some memory while the rest is in use.
const LEAST_PIECES: u64 = 4;
const LONGEST_PIECE: u64 = 4 << 20;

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
    /// The jobs that change bytes and may not be done yet, oldest first.
    pending: RefCell<VecDeque<(Ticket, Range<u64>)>>,
    last: Cell<Ticket>,
    /// The last job that this rank has caught up with.
    caught_up: Cell<Ticket>,
    stage: Cell<Stage>,
    is_told: Rc<Cell<bool>>,
    meter: Meter,
}

/// What the thread needs too.
struct Shared {
    path: PathBuf,
    /// A file of one rank has none.
    roster: Option<Roster>,
    failure: Arc<OnceLock<Failure>>,
    /// The offset up to which the thread has written.
    written: AtomicU64,
    retries: AtomicU64,
}

impl Shared {
    /// Runs a step of the job with this `ticket`, unless an earlier one has failed.
    fn attempt(&self, ticket: Ticket, step: impl FnOnce() -> Result<()>) {
        if self.failure.get().is_some() {
            return;
        }
        let Err(error) = caught(step) else { return };
        self.failure.get_or_init(|| match error {
            Error::Background(why) => Failure { ticket, why, is_own: false },
            own => Failure { ticket, why: own.to_string(), is_own: true },
        });
        self.roster.as_ref().inspect(|roster| roster.give_up());
    }

    /// Signs if all has gone well, and in any case lets those go on who wait for that.
    fn sign_off(&self, ticket: Ticket, roster: &Roster) {
        self.attempt(ticket, || roster.sign());
        let stopped = roster.stop_work();
        self.attempt(ticket, || stopped);
    }

    /// As in a close that waits, the other ranks close their openings only once rank 0 has completed the file.
    fn close(&self, ticket: Ticket, storage: Option<SharedStorage>) {
        if let Some(roster) = self.roster.as_ref().filter(|roster| !roster.is_root()) {
            let completed = roster.await_others();
            self.attempt(ticket, || completed);
        }
        let closed = storage.and_then(Arc::into_inner).map_or(Ok(()), |storage| storage.close());
        let path = self.path.display().to_string();
        self.attempt(ticket, || {
            closed.map_err(|cause| Error::Io { operation: Attempt::Close, offset: 0, path, cause })
        });
        if let Some(roster) = &self.roster {
            if roster.is_root() {
                self.sign_off(ticket, roster);
            }
            roster.leave();
        }
    }
}

impl Backlog {
    pub fn new(writer: Rc<Writer>, setting: Option<u64>, path: PathBuf, roster: Option<Roster>, meter: Meter) -> Self {
        let shared = Shared { path, roster, failure: Arc::default(), written: 0.into(), retries: 0.into() };
        Self {
            writer,
            setting,
            shared: Arc::new(shared),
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
        let most = 1 << LONGEST_PIECE.min(self.memory() / LEAST_PIECES).ilog2();
        for (offset, part) in pieces(start, bytes.len(), most) {
            let (piece, len) = (&bytes[part.clone()], part.len() as u64);
            // Rank 0's last steps in a close follow all work of its peers, and they do nothing more.
            let roster = self.shared.roster.as_ref().filter(|_| !self.takes_all());
            if let Some(roster) = roster {
                let _span = self.meter.phase(Phase::Io);
                // The thread's release of an earlier write would release this one too.
                self.settle_own(&(offset..offset + len))?;
                roster.hold(offset..offset + len)?;
            }
            self.meter.count_all([(Count::Writes, 1), (Count::WrittenBytes, len)]);
            self.push(storage, Deed::Write { offset, len, pauses }, piece, roster.is_some())?;
        }
        Ok(())
    }

    pub fn add(&self, storage: &SharedStorage, deed: Deed) -> Result<()> {
        self.push(storage, deed, &[], false)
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

    fn push(&self, storage: &SharedStorage, deed: Deed, bytes: &[u8], is_held: bool) -> Result<()> {
        self.check()?;
        let (storage, shared, ticket) = (storage.clone(), self.shared.clone(), self.next_ticket());
        let job = move |bytes: &[u8]| {
            shared.attempt(ticket, || {
                deed.run(&**storage, bytes, &shared.path, &shared.retries)?;
                match deed {
                    Deed::Write { offset, len, .. } => _ = shared.written.fetch_max(offset + len, Ordering::Relaxed),
                    Deed::Resize(size) => _ = shared.written.fetch_min(size, Ordering::Relaxed),
                    _ => {}
                }
                shared.roster.as_ref().filter(|_| is_held).map_or(Ok(()), |roster| roster.release(deed.touches()))
            });
        };
        let worker = &self.writer.worker;
        worker.push_with(bytes, self.memory().try_into().unwrap_or(usize::MAX), job, |ticket| self.wait(ticket));

        let (pending, done) = (&mut *self.pending.borrow_mut(), worker.done());
        pending.drain(..pending.partition_point(|(ticket, _)| *ticket <= done));
        pending.extend(Some((ticket, deed.touches())).filter(|(_, bytes)| !bytes.is_empty()));
        Ok(())
    }
}
