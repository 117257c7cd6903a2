//! How peers learn cheaply that a dataset which has its storage is written through the journals all the same.
//!
//! The notices would tell them, but those grow with the ranks. So one word serves as the dataset's *beacon*. A replay
//! puts all beacons out.

use h5keel_format::Addr;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Journal;
use super::board::beacon_of;
use super::own::is_absent;
use crate::disk::Disk;
use crate::error::Result;

/// Where the beacon of a dataset is.
#[derive(Clone, Copy)]
pub enum Beacon {
    /// The anchor of a dataset that was never saved holds nothing yet, and takes no other file.
    InAnchor(Addr),
    /// Several datasets may share a word there, and are then all gathered if one is.
    OnBoard(Addr),
}

impl Journal {
    /// Whether any rank has lit this `beacon` of the `file`.
    pub fn is_lit(&self, file: &Disk, beacon: Beacon) -> Result<bool> {
        let (dataset, disk, addr) = self.locate(file, beacon);
        if self.lit.borrow().contains(&dataset) {
            return Ok(true);
        }
        let mut word = [0; 8];
        match disk.read(addr, &mut word) {
            Err(error) if matches!(beacon, Beacon::OnBoard(_)) && is_absent(&error) => Ok(false),
            outcome => outcome.map(|()| word == self.flame(file) && self.lit.borrow_mut().insert(dataset)),
        }
    }

    /// Returns whether it has: no beacon is lit where the journal's files cannot be made.
    pub fn light(&self, file: &Disk, beacon: Beacon) -> Result<bool> {
        if self.board.storage().and(self.log.disk.storage()).is_err() {
            return Ok(false);
        }
        let (dataset, disk, addr) = self.locate(file, beacon);
        disk.write(addr, &self.flame(file))?;
        Ok(self.lit.borrow_mut().insert(dataset))
    }

    /// The beacon's dataset, and the file and the address of its word.
    fn locate<'a>(&'a self, file: &'a Disk, beacon: Beacon) -> (Addr, &'a Disk, u64) {
        match beacon {
            Beacon::InAnchor(dataset) => (dataset, file, dataset),
            Beacon::OnBoard(dataset) => (dataset, &self.board, beacon_of(dataset, self.ranks)),
        }
    }

    fn flame(&self, file: &Disk) -> [u8; 8] {
        xxh3_64_with_seed(&self.epoch.to_le_bytes(), file.job.into()).to_le_bytes()
    }
}
