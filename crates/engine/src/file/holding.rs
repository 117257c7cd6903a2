//! Holding the values of small new datasets, and storing them.
//!
//! Rank 0 stores them in a collective step. A rank that comes to need them there sooner stores them alone, but they must
//! be stored only once, or a peer's later write would be undone. So it takes a turn, and then keeps a second lock as a
//! sign for its peers, until an agreement has told them all.

use std::ops::Range;

use h5keel_format::Addr;
use h5keel_io::{SPARE_LOCKS, Turn};
use h5keel_protocol::caught;

use super::collective::Collective;
use super::owner::File;
use super::replica::Tenure;
use crate::error::{Error, Result};

const TURN: Range<u64> = SPARE_LOCKS..SPARE_LOCKS + 1;

/// Each sign is another lock, since a peer may be slow to take the last one down.
fn sign(file: &File) -> Range<u64> {
    let byte = TURN.end + file.replica().held.signs;
    byte..byte + 1
}

/// It leaves nothing to the thread: the caller may need the values in the file, and keeps them after a failure.
fn store(file: &File) -> Result<()> {
    file.replica().held.stretches().try_for_each(|(addr, bytes)| file.disk().write(addr, bytes))
}

/// Whether the ranks see each other's locks, and one keeps other writers out.
pub fn may_hold(file: &File) -> bool {
    file.setup.has_cheap_locks && file.replica().history.tenure == Tenure::Owner { is_sure: true }
}

/// # Collective
/// Holds all the `bytes` of a `dataset`, which belong at `addr`.
pub fn hold(call: &Collective<'_>, dataset: Addr, addr: Addr, bytes: &[u8]) -> Result<()> {
    debug_assert!(!call.file().local.knows_held_stored.get());
    if !call.file().replica().held.has_room_for(bytes.len()) {
        store_held(call)?;
    }
    call.structural().replica().held.add(dataset, addr, bytes);
    Ok(())
}

/// # Collective
/// No rank may have stored them alone. After a failure they are still held.
pub fn store_held(call: &Collective<'_>) -> Result<()> {
    let file = call.file();
    if file.replica().held.is_empty() {
        return Ok(());
    }
    call.step().by_root(|| store(file))?;
    call.structural().replica().held.clear();
    Ok(())
}

/// Sees to it that all that is held has been stored, by this rank or by a peer.
pub fn store_held_alone(file: &File) -> Result<()> {
    if file.local.knows_held_stored.get() {
        return Ok(());
    }
    let disk = file.disk();
    disk.take_turn(TURN, Turn::Exclusive)?;
    let outcome = caught(|| {
        // Only an exclusive lock is a sign, so no failure leaves a false one.
        if disk.try_lock(sign(file), Turn::Shared)? {
            disk.take_turn(sign(file), Turn::Over)?;
            store(file)?;
            disk.try_lock(sign(file), Turn::Exclusive)?.then_some(()).ok_or(Error::SecondWriter)?;
        }
        file.local.knows_held_stored.set(true);
        Ok(())
    });
    disk.take_turn(TURN, Turn::Over).and(outcome)
}

/// # Collective
/// Follows an agreement which has told that a rank has stored alone what was held.
pub fn forget_held(call: &Collective<'_>) {
    let file = call.file();
    if file.local.knows_held_stored.take() {
        // Nobody looks at this sign again.
        let _ = file.disk().take_turn(sign(file), Turn::Over);
    }
    let held = &mut call.structural().replica().held;
    held.clear();
    held.signs += 1;
}
