//! `H5Fset_mpi_atomicity`: ranks take turns at their transfers, by a record lock on a file beside the main one.

use h5keel_io::Turn;
use h5keel_protocol::caught;

use super::File;
use super::agree::Purpose;
use crate::error::{Call, Error, Result};

impl File {
    /// # Collective
    /// Fails if the turns would not hold, for many file systems grant a lock that no other node sees.
    pub fn set_atomic(&self, is_atomic: bool) -> Result<()> {
        if is_atomic && self.is_writable() && self.team.topology.nodes > 1 {
            self.check_turns_reach()?;
        }
        self.is_atomic.set(is_atomic);
        Ok(())
    }

    /// # Collective
    /// Rank 0 takes a turn, and the first rank of every other node must see that.
    fn check_turns_reach(&self) -> Result<()> {
        let (_busy, mut call) = (self.occupy()?, Call::new(&self.team));
        self.agree(&mut call, Purpose::Load, None)?;
        let (team, journal) = (&self.team, self.journal.borrow());
        call.by_root(|| journal.take_turn(Turn::Exclusive))?;
        if !team.is_root() && team.rank() == team.topology.leader {
            let lack = Error::Unsupported("atomic transfers on a file system whose locks do not reach other nodes");
            call.attempt(|| if journal.is_turn_taken()? { Ok(()) } else { Err(lack) });
        }
        let seen = call.check();
        seen.and(call.by_root(|| journal.take_turn(Turn::Over)))
    }

    /// Runs a transfer of this rank's. If transfers are to be atomic, it first waits for its turn.
    pub(super) fn in_turn<T>(&self, turn: Turn, transfer: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.is_atomic.get() || self.has_turn.get() || self.team.is_solo() || !self.is_writable() {
            return transfer();
        }
        self.journal.borrow().take_turn(turn)?;
        self.has_turn.set(true);
        // Peers would wait for ever for a rank that a panic took away.
        let outcome = caught(transfer);
        self.has_turn.set(false);
        self.journal.borrow().take_turn(Turn::Over).and(outcome)
    }
}
