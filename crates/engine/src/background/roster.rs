//! What the ranks' threads tell each other, through record locks on a file beside the HDF5 file.
//!
//! A rank holds the lock for a range of the HDF5 file from before its write returns until the bytes are there. If they
//! never get there it keeps the lock, and takes another that says so. At an early close each rank *signs*: it sets its
//! byte of this file. A lock that is free would not be enough, since a killed rank holds none. Rank 0 signs last, once
//! the file is whole. The bytes after the signatures hold the register.

use std::ops::Range;
use std::path::PathBuf;

use h5keel_io::{MAX_FILE_LEN, Turn};
use h5keel_protocol::{Rank, caught};

use super::deed::SharedStorage;
use crate::causes::Attempt;
use crate::error::{Error, Result};
use crate::retry::{PAUSES, may_pass, poll, retry};

/// All locks lie past the signatures, since some file systems refuse I/O where there is a lock.
const FIRST: u64 = 1 << 32;

/// Rank 0 holds this until it has signed, or failed.
const ROOT_AT_WORK: Range<u64> = FIRST..FIRST + 1;

/// The other ranks share this until they have.
const PEERS_AT_WORK: Range<u64> = FIRST + 2..FIRST + 3;

/// All ranks share this until they need the file no longer.
const PRESENT: Range<u64> = FIRST + 4..FIRST + 5;

/// Whoever moves the end of the HDF5 file holds this.
const MOVING_END: Range<u64> = FIRST + 6..FIRST + 7;

/// A rank that has failed holds its own byte from here on.
const FAILED: u64 = 2 * FIRST;

/// The lock for the first placeholder.
const PLACEHOLDERS: u64 = 3 * FIRST;

/// The lock for the first byte of the HDF5 file.
const DATA: u64 = 4 * FIRST;

const SIGNED: u8 = 1;

/// Chunks that the threads are still to place have addresses from here on, past the end of any file.
pub const FIRST_PLACEHOLDER: u64 = MAX_FILE_LEN + 1;

pub struct Roster {
    storage: SharedStorage,
    path: PathBuf,
    rank: Rank,
    ranks: Rank,
    /// It still has its name, which the last rank to leave removes.
    pub is_named: bool,
}

impl Roster {
    /// No write that passes this offset can be locked.
    pub const REACH: u64 = MAX_FILE_LEN - DATA;

    /// Rank 0 joins first. Many file systems grant a lock that no other node sees, so each other rank looks for its.
    pub fn join(storage: SharedStorage, path: PathBuf, rank: Rank, ranks: Rank) -> Option<Self> {
        let roster = Self { storage, path, rank, ranks, is_named: true };
        let takes = |bytes, turn| roster.try_lock(bytes, turn).ok();
        let has_joined = takes(PRESENT, Turn::Shared)?
            && match rank {
                0 => takes(ROOT_AT_WORK, Turn::Exclusive)?,
                _ => takes(PEERS_AT_WORK, Turn::Shared)? && !takes(ROOT_AT_WORK, Turn::Shared)?,
            };
        has_joined.then_some(roster)
    }

    pub fn is_root(&self) -> bool {
        self.rank == 0
    }

    /// Waits for the peers' writes to a `range`, and then keeps them from it. This rank must hold none of it.
    pub fn hold(&self, range: Range<u64>) -> Result<()> {
        self.take(range, Turn::Exclusive)
    }

    pub fn release(&self, range: Range<u64>) -> Result<()> {
        self.try_lock(lock_of(range), Turn::Over).map(drop)
    }

    /// Waits for the peers' writes to a `range`. This rank must hold none of it.
    pub fn pass(&self, range: Range<u64>) -> Result<()> {
        self.take(range.clone(), Turn::Shared).and_then(|()| self.release(range))
    }

    /// Makes peers fail where they would wait for this rank's writes.
    pub fn give_up(&self) {
        let own = FAILED + u64::from(self.rank);
        if poll(|| self.try_lock(own..own + 1, Turn::Exclusive)).is_err() {
            // They still hear of it at the next agreement.
            let _ = self.try_lock(PLACEHOLDERS..MAX_FILE_LEN, Turn::Over);
        }
    }

    pub fn sign(&self) -> Result<()> {
        self.write(self.rank.into(), &[SIGNED])
    }

    /// The offset of the first byte that is no signature.
    pub fn after_signatures(&self) -> u64 {
        self.ranks.into()
    }

    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        retry(&Default::default(), &PAUSES, may_pass, || self.storage.read_at(offset, bytes))
            .map_err(|cause| self.failed(Attempt::Read, offset, cause))
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        retry(&Default::default(), &PAUSES, may_pass, || self.storage.write_at(offset, bytes))
            .map_err(|cause| self.failed(Attempt::Write, offset, cause))
    }

    /// Runs a `step` while no other rank moves the end of the HDF5 file. The step must wait for nobody.
    pub fn alone<T>(&self, step: impl FnOnce() -> Result<T>) -> Result<T> {
        poll(|| self.try_lock(MOVING_END, Turn::Exclusive))?;
        let outcome = caught(step);
        self.try_lock(MOVING_END, Turn::Over).and(outcome)
    }

    /// Lets those go on who wait to see whether this rank has signed.
    pub fn stop_work(&self) -> Result<()> {
        self.try_lock(if self.is_root() { ROOT_AT_WORK } else { PEERS_AT_WORK }, Turn::Over).map(drop)
    }

    /// Rank 0 waits for all other ranks, and they for rank 0. Fails unless those have signed.
    pub fn await_others(&self) -> Result<()> {
        let (lock, turn, others) = match self.rank {
            0 => (PEERS_AT_WORK, Turn::Exclusive, 1..self.ranks),
            _ => (ROOT_AT_WORK, Turn::Shared, 0..1),
        };
        poll(|| self.try_lock(lock.clone(), turn))?;
        let mut marks = vec![0; others.len()];
        self.read(others.start.into(), &mut marks)?;
        match others.zip(marks).find(|(_, mark)| *mark != SIGNED) {
            Some((0, _)) => Err(Error::Background("rank 0 could not complete the file".into())),
            Some((rank, _)) => Err(Error::Background(format!("rank {rank} could not write its part"))),
            None => Ok(()),
        }
    }

    /// Gives up all locks, which closing would not do while a child of `fork` has the descriptor.
    pub fn leave(&self) {
        let _ = self.try_lock(FIRST..MAX_FILE_LEN, Turn::Over);
        if self.is_named && matches!(self.try_lock(PRESENT, Turn::Exclusive), Ok(true)) {
            let _ = std::fs::remove_file(&self.path);
        }
    }

    fn take(&self, range: Range<u64>, turn: Turn) -> Result<()> {
        poll(|| Ok(self.try_lock(lock_of(range.clone()), turn)? || self.check_peers().map(|()| false)?))
    }

    fn check_peers(&self) -> Result<()> {
        let own = FAILED + u64::from(self.rank);
        for peers in [FAILED..own, own + 1..FAILED + u64::from(self.ranks)] {
            if !self.try_lock(peers.clone(), Turn::Shared)? {
                return Err(Error::Background("another rank could not write its part".into()));
            }
            self.try_lock(peers, Turn::Over)?;
        }
        Ok(())
    }

    fn try_lock(&self, bytes: Range<u64>, turn: Turn) -> Result<bool> {
        retry(&Default::default(), &PAUSES, may_pass, || self.storage.try_lock(bytes.clone(), turn))
            .map_err(|cause| self.failed(Attempt::Lock, bytes.start, cause))
    }

    fn failed(&self, operation: Attempt, offset: u64, cause: std::io::Error) -> Error {
        Error::Io { operation, offset, path: self.path.display().to_string(), cause }
    }
}

fn lock_of(range: Range<u64>) -> Range<u64> {
    match [range.start, range.end].map(|at| at.checked_sub(FIRST_PLACEHOLDER).filter(|number| *number < FIRST)) {
        [Some(start), Some(end)] => PLACEHOLDERS + start..PLACEHOLDERS + end,
        _ => DATA + range.start.min(Roster::REACH)..DATA + range.end.min(Roster::REACH),
    }
}
