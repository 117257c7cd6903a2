//! The agreement that opens every call that communicates, and the calls that are nothing more: flush and close.

use std::cell::Cell;
use std::fmt::Write;
use std::hash::{Hash, Hasher};

use h5keel_common::report::{Operation, Phase};
use h5keel_format::Addr;
use h5keel_protocol::Spread;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::File;
use super::commit::Terms;
use super::table::Edits;
use crate::commit::Ending;
use crate::error::{Call, Error, Result};
use crate::transfer::plan::Summary;

/// An agreement spills once changes take about this much memory.
const MOST_DIRTY: usize = 64 << 20;

/// A serial file replays its journal at this weight.
const MOST_JOURNALED: u64 = 16 << 20;

/// How many calls since the last agreement are remembered, to name the first that differs.
const REMEMBERED: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Purpose {
    Write,
    Read,
    Flush,
    Close,
    /// A structural call needs metadata that the ranks do not all have.
    Load,
    Fill,
    Shrink,
    Grow,
    Copy,
    Pool,
}

impl Purpose {
    fn name(self) -> &'static str {
        match self {
            Self::Write => "H5Dwrite",
            Self::Read => "H5Dread",
            Self::Flush => "H5Fflush",
            Self::Close => "H5Fclose",
            Self::Load => "a call that creates, links, deletes or extends",
            Self::Fill => "H5Dcreate or H5Dset_extent, writing the fill value",
            Self::Pool => "H5Ocopy or H5Zunregister",
            Self::Copy => "H5Ocopy",
            Self::Grow => "H5Dset_extent, growing",
            Self::Shrink => "H5Dset_extent, shrinking",
        }
    }
}

/// The structural calls so far.
#[derive(Default)]
pub(super) struct Digest {
    value: u64,
    /// The digest after each call since the last agreement, and what the call did.
    recent: Vec<(u64, String)>,
}

impl Digest {
    pub fn add(&mut self, deed: std::fmt::Arguments<'_>, details: impl Hash) {
        let (mut text, mut hasher) = (String::with_capacity(96), rustc_hash::FxHasher::with_seed(self.value as usize));
        text.write_fmt(deed).expect("writing to memory cannot fail");
        details.hash(&mut hasher);
        self.value = xxh3_64_with_seed(text.as_bytes(), hasher.finish());
        if self.recent.len() < REMEMBERED {
            self.recent.push((self.value, text));
        }
    }
}

/// The dataset of a transfer, as one rank knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Subject {
    pub addr: Addr,
    /// Beside a writer, ranks that opened the dataset at different moments have different versions of it.
    pub version: u64,
}

impl From<Addr> for Subject {
    fn from(addr: Addr) -> Self {
        Self { addr, version: 0 }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Ballot {
    purpose: Spread<Purpose>,
    digest: Spread<u64>,
    closing: bool,
    pub journaled: bool,
    /// Some rank has opened the board of the journals.
    uses_board: bool,
    /// Some rank has changed an object or an attribute.
    pub dirty: bool,
    /// Some rank has written raw data.
    has_written: bool,
    /// The interval of `H5KEEL_COMMIT_EVERY` has passed.
    commit_due: bool,
    spill_due: bool,
    pub is_atomic: bool,
    report_due: bool,
    /// The dataset of a transfer, and what is selected in it.
    pub transfer: Option<(Spread<Subject>, Summary)>,
}

impl Ballot {
    fn merge(self, upper: Self) -> Self {
        Self {
            purpose: self.purpose.merge(upper.purpose),
            digest: self.digest.merge(upper.digest),
            closing: self.closing | upper.closing,
            journaled: self.journaled | upper.journaled,
            dirty: self.dirty | upper.dirty,
            uses_board: self.uses_board | upper.uses_board,
            has_written: self.has_written | upper.has_written,
            commit_due: self.commit_due,
            spill_due: self.spill_due | upper.spill_due,
            is_atomic: self.is_atomic | upper.is_atomic,
            report_due: self.report_due,
            transfer: self
                .transfer
                .zip(upper.transfer)
                .map(|(lower, upper)| (lower.0.merge(upper.0), lower.1.merge(upper.1))),
        }
    }
}

/// Marks the file busy while it lives.
pub(super) struct Busy<'a>(&'a Cell<bool>);

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.set(false);
    }
}

impl File {
    /// # Collective
    /// Commits. A parallel file's commit also survives a lost machine, as stock syncs it.
    pub fn flush(&self, durable: bool) -> Result<()> {
        let (_busy, mut call) = (self.occupy()?, Call::new(&self.team));
        let _span = self.team.meter.operation(Operation::Flush);
        let ballot = self.agree(&mut call, Purpose::Flush, None)?;
        let written = self.write_out(&ballot, durable || self.settings.sync);
        if ballot.report_due {
            self.report(None);
        }
        written
    }

    /// # Collective
    /// Commits, and lets go of the file whatever happens. Closing a closed file does nothing.
    pub fn close(&self) -> Result<()> {
        if self.is_closed() {
            return Ok(());
        }
        let (_busy, mut call) = (self.occupy()?, Call::new(&self.team));
        let _span = self.team.meter.operation(Operation::Close);
        let ballot = self.agree(&mut call, Purpose::Close, None)?;
        self.tear_down(&ballot)
    }

    pub(super) fn check_idle(&self) -> Result<()> {
        if self.busy.get() {
            Err(Error::Unsupported("changing a file from a callback of one of its own transfers"))
        } else {
            Ok(())
        }
    }

    pub(super) fn occupy(&self) -> Result<Busy<'_>> {
        self.check_open()?;
        self.check_idle()?;
        self.busy.set(true);
        Ok(Busy(&self.busy))
    }

    /// # Collective
    /// Succeeds if all ranks are in the same call, have made the same structural calls, and none has failed.
    pub(super) fn agree(
        &self,
        call: &mut Call<'_>,
        purpose: Purpose,
        transfer: Option<(Subject, Summary)>,
    ) -> Result<Ballot> {
        self.check_team()?;
        let (rank, state) = (self.team.rank(), self.state.borrow());
        let overdue = |every| self.team.is_root() && state.last_commit.elapsed() >= every;
        let mine = Ballot {
            purpose: Spread::new(rank, purpose),
            digest: Spread::new(rank, state.digest.value),
            closing: purpose == Purpose::Close,
            journaled: !self.journal.borrow().datasets.is_empty(),
            dirty: state.has_changes(),
            uses_board: self.journal.borrow().uses_board(),
            has_written: state.has_written,
            commit_due: self.settings.commit_every.is_some_and(overdue),
            spill_due: state.weight > MOST_DIRTY,
            is_atomic: self.is_atomic.get(),
            report_due: self.is_report_due(),
            transfer: transfer.map(|(subject, summary)| (Spread::new(rank, subject), summary)),
        };
        drop(state);
        self.team.watchdog.call.set(purpose.name());
        let arrival = (!self.team.is_solo()).then(|| self.team.meter.phase(Phase::Arrival));
        let (ballot, outcome) = call.agree(mine, Ballot::merge);
        drop(arrival);

        let quiet = !self.team.is_root();
        let disagreement = match (&ballot.digest.other, &ballot.purpose.other) {
            (Some((other, _)), _) => {
                let deeds = self.first_difference(*other);
                let error = Error::Disagreement { ranks: [0, *other], deeds, quiet };
                self.state.borrow_mut().broken.get_or_insert_with(|| error.to_string());
                error
            }
            (None, Some((other, theirs))) => {
                let deeds = [ballot.purpose.first.1, *theirs].map(|purpose| format!("is in {}", purpose.name()));
                Error::Disagreement { ranks: [0, *other], deeds, quiet }
            }
            (None, None) => {
                self.state.borrow_mut().digest.recent.clear();
                return outcome.map(|()| ballot);
            }
        };
        if ballot.closing {
            // The rank that closes will not come back. The disagreement is the news, whatever else goes wrong.
            let _ = self.tear_down(&ballot);
        }
        Err(disagreement)
    }

    /// # Collective
    /// [`File::agree`], and then what has been waiting for an agreement: the journals, and a commit or a spill.
    pub(super) fn begin(
        &self,
        call: &mut Call<'_>,
        purpose: Purpose,
        transfer: Option<(Subject, Summary)>,
    ) -> Result<Ballot> {
        let ballot = self.agree(call, purpose, transfer)?;
        if ballot.report_due {
            self.report(None);
        }
        if ballot.commit_due && self.is_writable() {
            return self.write_out(&ballot, self.settings.sync).map(|()| ballot);
        }
        if ballot.journaled {
            self.replay()?;
        }
        if ballot.spill_due {
            self.check_writable().and_then(|()| self.spill(None))?;
        }
        Ok(ballot)
    }

    /// # Collective
    /// Makes what single ranks hold of the file known to all, and commits nothing.
    pub fn pool_changes(&self) -> Result<()> {
        if self.team.is_solo() {
            return self.settle();
        }
        let (_busy, mut call) = (self.occupy()?, Call::new(&self.team));
        self.begin(&mut call, Purpose::Pool, None)?;
        let mine = self.state.borrow().attributes.clone();
        let mut merged = self.gather_attributes(&mut call, mine)?;
        // A value that one rank gives later must win over these.
        merged.values_mut().flat_map(Edits::values_mut).flatten().for_each(|entry| entry.written = false);
        let state = &mut *self.state.borrow_mut();
        (state.attributes, state.attribute_orders) = self.team.broadcast(self.team.is_root().then(|| {
            let next = |edits: &Edits| edits.values().flatten().map(|entry| u64::from(entry.order) + 1).max();
            let mut orders = std::mem::take(&mut state.attribute_orders);
            for (addr, order) in &mut orders {
                *order = merged.get(addr).and_then(next).unwrap_or(0).max(*order);
            }
            (merged, orders)
        }));
        let entries = state.attributes.values().flat_map(Edits::values).flatten();
        state.serial = entries.map(|entry| entry.serial).fold(state.serial, u64::max) + 1;
        self.listings.attributes.clear();
        Ok(())
    }

    /// A serial file has no agreements, so each call that changes it ends here instead.
    pub(super) fn tidy(&self) -> Result<()> {
        if !self.team.is_solo() || self.busy.get() {
            return Ok(());
        }
        let state = self.state.borrow();
        let is_due = self.settings.commit_every.is_some_and(|every| state.last_commit.elapsed() >= every);
        let (is_heavy, has_attributes) = (state.weight > MOST_DIRTY, !state.attributes.is_empty());
        drop(state);
        if has_attributes {
            self.claim_after_agreeing()?;
        }
        if is_due {
            self.flush(false)
        } else if is_heavy {
            self.settle()?;
            let _busy = self.occupy()?;
            self.spill(None)
        } else if self.journal.borrow().log.weight() > MOST_JOURNALED {
            self.settle()
        } else {
            Ok(())
        }
    }

    /// Puts a serial file's journal in the file, for a caller that asks where data lies. A parallel file's must wait.
    pub fn settle(&self) -> Result<()> {
        if !self.team.is_solo() || self.journal.borrow().datasets.is_empty() {
            return Ok(());
        }
        let _busy = self.occupy()?;
        self.replay()
    }

    /// # Collective
    /// A commit follows even a failed replay, so that one dataset's trouble does not lose the others.
    fn write_out(&self, ballot: &Ballot, durable: bool) -> Result<()> {
        if !self.is_writable() {
            return Ok(());
        }
        self.check_writable()?;
        let replayed = if ballot.journaled { self.replay() } else { Ok(()) };
        let ending = if ballot.closing { Ending::Closed } else { Ending::Flushed };
        if ballot.has_written && !ballot.closing {
            self.claim_if_free(&mut Call::new(&self.team))?;
        }
        // A replay changes objects, on all ranks alike.
        let is_dirty = ballot.dirty || !self.state.borrow().dirty.is_empty();
        replayed.and(self.commit(Terms { is_dirty, is_durable: durable, ending }))
    }

    /// # Collective
    fn tear_down(&self, ballot: &Ballot) -> Result<()> {
        let (written, mut call) = (self.write_out(ballot, self.settings.sync), Call::new(&self.team));
        call.attempt(|| self.metadata.disk.borrow_mut().close());
        let mut state = self.state.borrow_mut();
        let incomplete = state.incomplete.take();
        *state = super::file::State { closed: true, ..super::file::State::new(state.superblock.clone()) };
        drop(state);
        let mut tidying = Call::new(&self.team);
        tidying.attempt(|| {
            self.journal.borrow_mut().close(ballot.uses_board);
            Ok(())
        });
        call.absorb(tidying);
        self.chunk_cache.take();
        self.metadata.forget_all();
        call.attempt(|| incomplete.map_or(Ok(()), |why| Err(Error::Incomplete(why))));
        // Nobody returns while another rank still has the file open: the program may hand it to someone else.
        let closed = written.and(call.check());
        self.report(closed.as_ref().err());
        closed
    }

    /// # Collective
    /// What rank 0 and `other` did in the first structural call in which they differ.
    fn first_difference(&self, other: u32) -> [String; 2] {
        let state = self.state.borrow();
        let theirs = self.team.gather((self.team.rank() == other).then(|| state.digest.recent.clone()), Option::or);
        self.team.broadcast(theirs.map(|theirs| {
            let logs = [&state.digest.recent, &theirs.unwrap_or_default()];
            let at = logs[0].iter().zip(logs[1]).take_while(|(ours, theirs)| ours.0 == theirs.0).count();
            let [ours, mut theirs] = logs.map(|log| match log.get(at) {
                Some((_, deed)) => deed.clone(),
                None if at == REMEMBERED => "made structural calls that are too many to compare".to_owned(),
                None => "made no such call".to_owned(),
            });
            if ours == theirs && at < REMEMBERED {
                theirs.push_str(" with other properties");
            }
            [ours, theirs]
        }))
    }
}
