//! The right to take a collective step, and the agreement that gives it.

use std::ops::{Deref, DerefMut};

use h5keel_common::report::Phase;
use h5keel_protocol::{Spread, Wire};

use super::agreed::Agreed;
use super::ballot::{Ballot, MOST_DIRTY, Purpose, Vote};
use super::owner::File;
use super::structural::Structural;
use crate::error::{Call, Error, Result};

/// This rank in a call that may be collective, before the agreement that opens it. It can send nothing else.
pub struct Arrival<'f> {
    file: &'f File,
    call: Call<'f>,
    batch: Vec<Option<Vote>>,
}

/// This rank in a call that all ranks are known to be in, having made the same structural calls.
pub struct Collective<'f> {
    change: Structural<'f>,
    call: Call<'f>,
}

/// Proof that a file has one rank, which agrees with itself about everything.
#[derive(Clone, Copy)]
pub struct Alone<'f>(&'f File);

impl<'f> Alone<'f> {
    pub fn of(file: &'f File) -> Option<Self> {
        file.team.is_solo().then_some(Self(file))
    }

    pub fn agree<T>(self, value: T) -> Agreed<T> {
        Agreed(value)
    }

    pub fn call(self) -> Collective<'f> {
        Collective::after_agreement(self.0)
    }
}

impl<'f> Arrival<'f> {
    pub fn new(file: &'f File) -> Self {
        Self::for_batch(file, Vec::new())
    }

    pub fn for_batch(file: &'f File, batch: Vec<Option<Vote>>) -> Self {
        Self { file, call: Call::new(&file.team), batch }
    }

    pub fn file(&self) -> &'f File {
        self.file
    }

    /// Runs a step on this rank. Its failure is kept for the agreement, so that the other ranks do not wait.
    pub fn attempt<T>(&mut self, step: impl FnOnce() -> Result<T>) -> Option<T> {
        self.call.attempt(step)
    }

    /// The error of the step that failed, for a call that turns out to involve no other rank.
    pub fn take_error(&mut self) -> Error {
        self.call.take_error()
    }

    /// # Collective
    /// Succeeds if all ranks are in the same call, have made the same structural calls, and none has failed.
    pub fn agree(self, purpose: Purpose, mut transfer: Option<Vote>) -> Result<(Collective<'f>, Agreed<Ballot>)> {
        let Self { file, mut call, mut batch } = self;
        let team = &file.team;
        file.check_team()?;
        team.watchdog.call.set(purpose.name());
        // A close must go on, and meets the failure in its commit.
        if let Some(backlog) = file.disk().backlog.get().filter(|_| purpose != Purpose::Close) {
            call.attempt(|| backlog.check());
        }
        // An agreement that is repeated has no cargo, and no votes for the batch, whose members then move one by one.
        let mine = || {
            let cargo = transfer.as_mut().and_then(|vote| vote.cargo.take());
            ballot_of(file, purpose, transfer.clone().map(|vote| Vote { cargo, ..vote }), std::mem::take(&mut batch))
        };
        let waiting = (!team.is_solo()).then(|| team.meter.phase(Phase::Arrival));
        // A rank that follows a link has yet to reach this call, and now knows that it must go alone.
        let (ballot, outcome) = call.agree_until(mine, Ballot::merge, |ballot| !ballot.follows_link);
        drop(waiting);

        let ballot = Agreed(ballot);
        let Some(disagreement) = disagreement_in(file, &ballot) else {
            file.digest.borrow_mut().confirm();
            return outcome.map(|()| (Collective { change: Structural::enter(file), call }, ballot));
        };
        if ballot.closing {
            // The rank that closes will not come back. The disagreement is the news, whatever else goes wrong.
            let _ = (file.close_after_disagreement)(file, &ballot);
        }
        Err(disagreement)
    }
}

/// Whether all ranks are about to follow an external link of `file`. It waits until each has come either to such a
/// link, or to the agreement that opens a call.
pub fn all_follow_link(file: &File) -> Result<bool> {
    file.check_open()?;
    // A callback cannot ask in the middle of a transfer's own messages.
    let Ok(_busy) = file.occupy() else { return Ok(true) };
    file.check_team()?;
    file.team.watchdog.call.set(Purpose::Link.name());
    // A peer's failure belongs to its own call.
    let (ballot, _) = Call::new(&file.team).agree(ballot_of(file, Purpose::Link, None, Vec::new()), Ballot::merge);
    Ok(ballot.purpose.other.is_none())
}

fn ballot_of(file: &File, purpose: Purpose, transfer: Option<Vote>, batch: Vec<Option<Vote>>) -> Ballot {
    let rank = file.team.rank();
    let local = &file.local;
    let journal = local.journal.borrow();
    Ballot {
        purpose: Spread::new(rank, purpose),
        digest: Spread::new(rank, file.digest.borrow().value),
        closing: purpose == Purpose::Close,
        follows_link: purpose == Purpose::Link,
        journaled: local.has_waiting_writes(),
        has_stored_held: local.knows_held_stored.get(),
        has_told_offset: local.has_told_offset.get(),
        dirty: file.has_changes(),
        uses_board: journal.uses_board(),
        has_written: local.has_written.get(),
        commit_due: file.team.is_root() && file.is_commit_due(),
        report_due: file.reporter.as_ref().is_some_and(|reporter| reporter.is_due(&file.team)),
        spill_due: local.weight() > MOST_DIRTY,
        is_atomic: local.is_atomic.get(),
        transfer,
        batch,
    }
}

/// # Collective
/// Ranks whose structural calls differ hold different objects, so their file takes no more changes.
fn disagreement_in(file: &File, ballot: &Ballot) -> Option<Error> {
    let quiet = !file.team.is_root();
    if let Some((other, _)) = ballot.digest.other {
        let deeds = file.digest.borrow().first_difference(&file.team, other);
        let error = Error::Disagreement { ranks: [0, other], deeds, quiet };
        file.local.break_off(&error);
        return Some(error);
    }
    let (other, theirs) = ballot.purpose.other?;
    let deeds = [ballot.purpose.first.1, theirs].map(|purpose| format!("is in {}", purpose.name()));
    Some(Error::Disagreement { ranks: [0, other], deeds, quiet })
}

impl<'f> Collective<'f> {
    fn after_agreement(file: &'f File) -> Self {
        Self { change: Structural::enter(file), call: Call::new(&file.team) }
    }

    /// # Collective
    /// Opens a call to which no rank brings anything but its purpose.
    pub fn begin(file: &'f File, purpose: Purpose) -> Result<Self> {
        Ok(Arrival::new(file).agree(purpose, None)?.0)
    }

    /// For the ranks that have just agreed on the `proof`, in opening the file or in finding that one is closing it.
    pub(crate) fn following<T>(file: &'f File, _proof: &Agreed<T>) -> Self {
        Self::after_agreement(file)
    }

    pub fn file(&self) -> &'f File {
        self.change.file()
    }

    /// A collective step may change the replica, since every rank takes it.
    pub fn structural(&self) -> Structural<'f> {
        self.change
    }

    /// A further step of this call, whose failures are kept apart.
    pub fn step(&self) -> Self {
        Self::after_agreement(self.file())
    }

    /// # Collective
    /// Merges what each rank alone knows into a value that may steer the next steps.
    pub fn pool<T: Wire>(&self, mine: T, merge: impl FnMut(T, T) -> T) -> Agreed<T> {
        Agreed(self.call.team.reduce(mine, merge))
    }
}

impl<'f> Deref for Collective<'f> {
    type Target = Call<'f>;

    fn deref(&self) -> &Call<'f> {
        &self.call
    }
}

impl DerefMut for Collective<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.call
    }
}
