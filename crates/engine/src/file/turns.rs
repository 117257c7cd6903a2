//! `H5Fset_mpi_atomicity`: ranks take turns at their transfers, by a record lock on a file beside the main one.

use h5keel_io::Turn;
use h5keel_protocol::caught;

use super::collective::Collective;
use super::owner::File;
use crate::causes::Feature;
use crate::error::{Error, Result};

/// # Collective
/// Many file systems grant a lock that no other node sees. So rank 0 takes a turn, and the first rank of every other
/// node must see that.
pub fn check_turns_reach(call: &mut Collective<'_>) -> Result<()> {
    let team = call.team;
    let journal = call.file().local.journal.borrow();
    call.by_root(|| journal.take_turn(Turn::Exclusive))?;
    if !team.is_root() && team.rank() == team.topology.leader {
        let lack = Error::Unsupported(Feature::AtomicityWithoutLocks);
        call.attempt(|| if journal.is_turn_taken()? { Ok(()) } else { Err(lack) });
    }
    let seen = call.check();
    seen.and(call.by_root(|| journal.take_turn(Turn::Over)))
}

/// Runs a transfer of this rank's. If transfers are to be atomic, it first waits for its turn.
pub fn in_turn<T>(file: &File, turn: Turn, transfer: impl FnOnce() -> Result<T>) -> Result<T> {
    let local = &file.local;
    if !local.is_atomic.get() || local.has_turn.get() || file.team.is_solo() || !file.is_writable() {
        return transfer();
    }
    local.journal.borrow().take_turn(turn)?;
    local.has_turn.set(true);
    // Peers would wait for ever for a rank that a panic took away.
    let outcome = caught(transfer);
    local.has_turn.set(false);
    local.journal.borrow().take_turn(Turn::Over).and(outcome)
}
