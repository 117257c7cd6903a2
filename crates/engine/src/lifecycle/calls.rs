//! Flushing and closing, and the work that waits for the next agreement.

use std::collections::BTreeSet;
use std::time::Instant;

use h5keel_common::report::Operation;
use h5keel_format::Addr;

use super::background::{close_later, plan_close};
use super::deletion::{doom, sweep};
use crate::background::Backlog;
use crate::commit::Ending;
use crate::data::{clear_after_shrinks, replay};
use crate::error::{Call, Error, Result};
use crate::file::{
    Agreed, Alone, Arrival, Ballot, Collective, File, MOST_DIRTY, Purpose, Sequel, Structural, Vote, check_turns_reach,
    claim_if_free, forget_held, store_held,
};
use crate::header::Edits;
use crate::metadata::{Watch, find_superblock, readable_end};
use crate::properties::FormatVersion;
use crate::save::{Durability, Terms, commit_once, gather_attributes, spill};

/// A serial file replays its journal at this weight.
const MOST_JOURNALED: u64 = 16 << 20;

impl File {
    /// # Collective
    /// Commits. `H5KEEL_SYNC` can raise the `durability`.
    pub fn flush(&self, durability: Durability) -> Result<()> {
        let _busy = self.occupy()?;
        let _span = self.team.meter.operation(Operation::Flush);
        let (call, ballot) = Arrival::new(self).agree(Purpose::Flush, None)?;
        let written = write_out(&call, &ballot, durability.max(Durability::by_setting(self)));
        if ballot.report_due {
            report(self, None);
        }
        written
    }

    /// # Collective
    /// Commits, and lets go of the file whatever happens. Closing a closed file does nothing.
    pub fn close(&self) -> Result<()> {
        if self.is_closed() {
            return Ok(());
        }
        let _busy = self.occupy()?;
        let _span = self.team.meter.operation(Operation::Close);
        let (_call, ballot) = Arrival::new(self).agree(Purpose::Close, None)?;
        tear_down(self, &ballot)
    }

    /// Waits for what this rank has left to the background. A failure is left for the next call that uses the file.
    pub fn catch_up(&self) {
        let _ = self.metadata.disk.try_borrow().map(|disk| disk.catch_up());
    }

    /// # Collective
    /// Makes what single ranks hold of the file known to all, and commits nothing.
    pub fn pool_changes(&self) -> Result<()> {
        if self.team.is_solo() {
            return self.replay_if_serial();
        }
        let _busy = self.occupy()?;
        let (mut call, _) = begin(Arrival::new(self), Purpose::Pool, None)?;
        let local = &self.local;
        let edited = local.unpooled.take().unwrap_or_else(|| local.attributes.borrow().keys().copied().collect());
        let edited = call.pool(edited, |lower, upper| &lower | &upper);
        let mine =
            edited.iter().filter_map(|addr| Some((*addr, local.attributes.borrow().get(addr)?.clone()))).collect();
        let mut merged = gather_attributes(&mut call, mine)?;
        // A value that one rank gives later must win over these.
        merged.values_mut().flat_map(Edits::standings_mut).for_each(|standing| standing.written = false);
        let (attributes, orders) = self.team.broadcast(self.team.is_root().then(|| {
            let next = |edits: &Edits| edits.entries().map(|entry| u64::from(entry.standing.order) + 1).max();
            let order_of = |addr: &Addr| {
                let own = *local.attribute_orders.borrow().get(addr)?;
                Some((*addr, merged.get(addr).and_then(next).unwrap_or(0).max(own)))
            };
            let orders: Vec<_> = edited.iter().filter_map(order_of).collect();
            (merged, orders)
        }));
        let serials = attributes.values().flat_map(Edits::entries).map(|entry| entry.standing.serial);
        local.advance_stamp_past(serials.max().unwrap_or(0));
        local.attributes.borrow_mut().extend(attributes);
        edited.iter().for_each(|addr| _ = local.attribute_orders.borrow_mut().remove(addr));
        local.attribute_orders.borrow_mut().extend(orders);
        local.unpooled.replace(Some(BTreeSet::new()));
        self.caches.listings.attributes.clear();
        Ok(())
    }

    /// Puts a serial file's journal in the file, for a caller that asks where data lies. A parallel file's must wait.
    pub fn replay_if_serial(&self) -> Result<()> {
        let Some(alone) = Alone::of(self).filter(|_| self.local.has_waiting_writes()) else {
            return Ok(());
        };
        let _busy = self.occupy()?;
        replay(&alone.call())
    }

    /// # Collective
    /// `H5Fset_mpi_atomicity`. Fails if the file system's locks would not hold the ranks to their turns.
    pub fn set_atomic(&self, is_atomic: bool) -> Result<()> {
        if is_atomic && self.is_writable() && self.team.topology.nodes > 1 {
            let _busy = self.occupy()?;
            check_turns_reach(&mut Collective::begin(self, Purpose::Load)?)?;
        }
        self.local.is_atomic.set(is_atomic);
        Ok(())
    }

    /// # Structural
    /// Changes the releases whose formats new objects may use.
    pub fn set_format_bounds(&self, (oldest, newest): (FormatVersion, FormatVersion)) {
        let mut replica = Structural::enter(self).replica();
        replica.oldest_format = oldest;
        replica.newest_format = newest;
    }

    /// # Structural
    /// Moves the end of the space in use on by `len` bytes, which nothing will use.
    pub fn lengthen(&self, len: u64) -> Result<()> {
        let change = Structural::begin(self)?;
        change.note(format_args!("lengthened the file"), len);
        change.claim()?;
        change.at_end(|space| space.skip(len))?
    }

    /// # Structural
    /// From now on no space is reused, so that a slow reader always finds what it was led to.
    pub fn keep_freed_space(&self) {
        Structural::enter(self).space().reuses = false;
    }

    /// Forgets what has been read of a file that is open to read, and so sees what a writer has added since.
    ///
    /// The ranks of a parallel file go on seeing it as it was opened, for they must all see the same.
    pub fn refresh(&self) -> Result<()> {
        self.check_open()?;
        // Another job may have overwritten data in place.
        self.local.chunks.forget_unwritten();
        let Some(alone) = Alone::of(self).filter(|_| !self.is_writable()) else { return Ok(()) };
        self.check_idle()?;
        let metadata = &self.metadata;
        let (end, superblock) = metadata.disk.borrow_mut().without_base(|disk| {
            let superblock = find_superblock(disk, &self.setup.name)?;
            disk.end().map(|size| (readable_end(&superblock, size), superblock))
        })?;
        metadata.look()?;
        metadata.watch.replace(Some(Watch::new(superblock.clone())?));
        metadata.forget_all();
        metadata.end.set(end);
        if metadata.image.borrow().is_some() {
            metadata.read(|source| metadata.read_extension(source, &superblock))?;
        }
        let change = alone.call().structural();
        change.space().follow(end);
        change.replica().objects.clear();
        self.caches.clear();
        self.local.superblock.borrow_mut().end = end;
        self.local.extents.take();
        self.local.advance_stamp();
        Ok(())
    }
}

/// # Collective
/// Opens a call with an agreement, and then does what has been waiting for one: the journals, and a commit or a spill.
pub fn begin(
    arrival: Arrival<'_>,
    purpose: Purpose,
    transfer: Option<Vote>,
) -> Result<(Collective<'_>, Agreed<Ballot>)> {
    let (call, ballot) = arrival.agree(purpose, transfer)?;
    let file = call.file();
    if ballot.report_due {
        report(file, None);
    }
    if ballot.commit_due && file.is_writable() {
        write_out(&call, &ballot, Durability::by_setting(file))?;
        return Ok((call, ballot));
    }
    if !leaves_held_alone(file, &ballot) {
        give_up_held(&call, &ballot)?;
    }
    if ballot.journaled {
        replay(&call)?;
    }
    if !file.replica().holds.unswept.is_empty() {
        sweep(&call)?;
    }
    if ballot.spill_due {
        file.check_writable()?;
        spill(&call, None)?;
    }
    Ok((call, ballot))
}

/// Whether a call is a transfer of one dataset that is not held, with nothing to be replayed or freed before it.
fn leaves_held_alone(file: &File, ballot: &Agreed<Ballot>) -> bool {
    let replica = file.replica();
    let is_plain = !ballot.has_stored_held && !ballot.journaled && replica.holds.unswept.is_empty();
    is_plain && ballot.common_dataset().is_some_and(|addr| !replica.held.has(addr))
}

/// # Collective
fn give_up_held(call: &Collective<'_>, ballot: &Agreed<Ballot>) -> Result<()> {
    if ballot.has_stored_held {
        forget_held(call);
    }
    store_held(call)
}

/// A serial file has no agreements, so each call that changes it ends here, to do what would have waited for one.
pub fn tidy(file: &File) -> Result<()> {
    let Some(alone) = Alone::of(file).filter(|_| !file.local.is_busy.get()) else { return Ok(()) };
    if !file.local.attributes.borrow().is_empty() {
        alone.call().structural().claim()?;
    }
    if !file.replica().holds.unswept.is_empty() {
        sweep(&alone.call())?;
    }
    if file.is_commit_due() {
        file.flush(Durability::KilledProcess)
    } else if file.local.weight() > MOST_DIRTY {
        file.replay_if_serial()?;
        let _busy = file.occupy()?;
        spill(&alone.call(), None)
    } else if file.local.journal.borrow().log.weight() > MOST_JOURNALED {
        file.replay_if_serial()
    } else {
        Ok(())
    }
}

/// # Collective
/// A commit follows even a failed replay, so that one dataset's trouble does not lose the others.
fn write_out(call: &Collective<'_>, ballot: &Agreed<Ballot>, durability: Durability) -> Result<()> {
    let file = call.file();
    if !file.is_writable() {
        return Ok(());
    }
    file.check_writable()?;
    let stored = match give_up_held(call, ballot) {
        // A flush can be tried again, and must not publish a dataset without its values.
        Err(error) if !ballot.closing => return Err(error),
        outcome => outcome,
    };
    let replayed = stored.and(if ballot.journaled { replay(call) } else { Ok(()) });
    let ending = if ballot.closing { Ending::Closed } else { Ending::Flushed };
    if ballot.closing {
        plan_close(call);
    } else if ballot.has_written {
        claim_if_free(&mut call.step())?;
    }
    // A replay changes objects, on all ranks alike.
    let is_dirty = ballot.dirty || !file.replica().dirty.is_empty();
    replayed.and(commit(call, call.structural().vouch(Terms { is_dirty, durability, ending })))
}

/// # Collective
/// If it fails, the file keeps its last commit and takes no other.
pub fn commit(call: &Collective<'_>, terms: Agreed<Terms>) -> Result<()> {
    let file = call.file();
    let _span = file.team.meter.commit();
    let has_uncleared = !file.replica().uncleared.is_empty();
    let outcome = doom(call, terms.ending).and_then(|doomed| match has_uncleared {
        true => commit_and_clear(call, terms, &doomed),
        false => commit_once(&mut call.step(), terms, &doomed),
    });
    file.local.last_commit.set(Instant::now());
    call.structural().replica().history.is_on_disk |= terms.durability == Durability::PowerLoss;
    outcome.inspect_err(|error| file.local.break_off(error))
}

/// What a shrink has cut is cleared only when no kill or power loss can bring the old extent back.
fn commit_and_clear(call: &Collective<'_>, terms: Agreed<Terms>, doomed: &BTreeSet<Addr>) -> Result<()> {
    let durability = terms.durability.between_steps(call.file());
    let first = call.structural().vouch(Terms { durability, ending: Ending::Flushed, ..*terms });
    commit_once(&mut call.step(), first, doomed)?;
    clear_after_shrinks(call)?;
    commit_once(&mut call.step(), terms.map(|terms| Terms { is_dirty: false, ..*terms }), &BTreeSet::new())
}

/// # Collective
/// Follows an agreement in which some rank was closing the file.
pub fn tear_down(file: &File, ballot: &Agreed<Ballot>) -> Result<()> {
    let mut call = Collective::following(file, ballot);
    let written = write_out(&call, ballot, Durability::by_setting(file));
    let is_early = file.disk().backlog.get().is_some_and(Backlog::closes_early);
    let follow = (is_early && written.is_ok()).then(|| close_later(file));
    call.attempt(|| file.metadata.disk.borrow_mut().close());
    call.structural().replica().empty();
    file.local.close();
    // The journals are removed even if the close has failed.
    let mut tidying = Call::new(&file.team);
    tidying.attempt(|| {
        file.local.journal.borrow_mut().close(ballot.uses_board);
        Ok(())
    });
    call.absorb(tidying);
    file.caches.clear();
    file.metadata.forget_all();
    call.attempt(|| file.local.incomplete.take().map_or(Ok(()), |why| Err(Error::Incomplete(why))));
    // Nobody returns while another rank still has the file open: the program may hand it to someone else.
    let closed = written.and(call.check());
    let sequel = report(file, Some(&closed).filter(|closed| follow.is_none() || closed.is_err()));
    if let Some(follow) = follow {
        let sequel = sequel.filter(|_| closed.is_ok());
        follow(Box::new(|outcome| sequel.into_iter().for_each(|sequel| sequel.record_close(outcome))));
    }
    closed
}

/// # Collective
fn report(file: &File, closed: Option<&Result<()>>) -> Option<Sequel> {
    file.reporter.as_ref()?.record(&file.team, &file.setup.name, &file.setup.settings, closed)
}
