//! The values of small new datasets that are not in the file yet. Every rank has the same ones.
//!
//! Rank 0 stores them in a collective step. A rank that comes to need them there sooner stores them alone, but they must
//! be stored only once, or a peer's later write would be undone. So it takes a turn, and then keeps a second lock as a
//! sign for its peers, until an agreement has told them all.

use std::ops::Range;

use h5keel_format::Addr;
use h5keel_io::{SPARE_LOCKS, Turn};
use h5keel_protocol::caught;
use rustc_hash::FxHashSet;

use super::collective::Collective;
use super::owner::File;
use super::replica::Tenure;
use crate::error::{Error, Result};

/// They are stored before they pass this many bytes, or this many stretches of the file.
const MOST_BYTES: usize = 128 << 10;
const MOST_STRETCHES: usize = 64;

const TURN: Range<u64> = SPARE_LOCKS..SPARE_LOCKS + 1;

#[derive(Default)]
pub struct Held {
    bytes: Vec<u8>,
    /// Where each unbroken stretch belongs in the file, and where it is among the bytes. No two overlap.
    stretches: Vec<(Addr, Range<usize>)>,
    datasets: FxHashSet<Addr>,
    /// How many signs there have been. Each is another lock, since a peer may be slow to take the last one down.
    signs: u64,
}

impl Held {
    pub fn has(&self, dataset: Addr) -> bool {
        self.datasets.contains(&dataset)
    }

    fn has_room_for(&self, len: usize) -> bool {
        self.bytes.len() + len <= MOST_BYTES && self.stretches.len() < MOST_STRETCHES
    }

    fn add(&mut self, dataset: Addr, addr: Addr, bytes: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.datasets.insert(dataset);
        match self.stretches.last_mut() {
            Some((first, place)) if *first + place.len() as u64 == addr => place.end = self.bytes.len(),
            _ => self.stretches.push((addr, start..self.bytes.len())),
        }
    }

    fn sign(&self) -> Range<u64> {
        let byte = TURN.end + self.signs;
        byte..byte + 1
    }

    fn store(&self, file: &File) -> Result<()> {
        self.stretches.iter().try_for_each(|(addr, place)| file.disk().write_raw(*addr, &self.bytes[place.clone()]))
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.stretches.clear();
        self.datasets.clear();
    }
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
    if file.replica().held.stretches.is_empty() {
        return Ok(());
    }
    call.step().by_root(|| file.replica().held.store(file))?;
    call.structural().replica().held.clear();
    Ok(())
}

/// Sees to it that all that is held has been stored, by this rank or by a peer.
pub fn store_held_alone(file: &File) -> Result<()> {
    if file.local.knows_held_stored.get() {
        return Ok(());
    }
    let (disk, held) = (file.disk(), &file.replica().held);
    disk.take_turn(TURN, Turn::Exclusive)?;
    let outcome = caught(|| {
        // Only an exclusive lock is a sign, so no failure leaves a false one.
        if disk.try_lock(held.sign(), Turn::Shared)? {
            disk.take_turn(held.sign(), Turn::Over)?;
            held.store(file)?;
            disk.try_lock(held.sign(), Turn::Exclusive)?.then_some(()).ok_or(Error::SecondWriter)?;
        }
        file.local.knows_held_stored.set(true);
        Ok(())
    });
    disk.take_turn(TURN, Turn::Over).and(outcome)
}

/// # Collective
/// Follows an agreement which has told that a rank has stored alone what was held.
pub fn forget_held(call: &Collective<'_>) {
    let (file, held) = (call.file(), &mut call.structural().replica().held);
    if file.local.knows_held_stored.take() {
        // Nobody looks at this sign again.
        let _ = file.disk().take_turn(held.sign(), Turn::Over);
    }
    held.clear();
    held.signs += 1;
}
