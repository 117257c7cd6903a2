//! How peers learn cheaply that a dataset which has its storage is written through the journals all the same.
//!
//! The board would tell them, but it is a file of its own and grows with the ranks. A dataset that was never saved has
//! an anchor that holds nothing yet, so a word there serves as its *beacon*. A replay puts all beacons out.

use h5keel_format::Addr;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Journal;
use crate::disk::Disk;
use crate::error::Result;

impl Journal {
    /// Whether any rank has lit the beacon of this `dataset` of the `file`.
    pub fn is_lit(&self, file: &Disk, dataset: Addr) -> Result<bool> {
        if self.lit.borrow().contains(&dataset) {
            return Ok(true);
        }
        let mut word = [0; 8];
        file.read(dataset, &mut word)?;
        Ok(word == self.flame(file) && self.lit.borrow_mut().insert(dataset))
    }

    /// Returns whether it has: no beacon is lit where the journal's files cannot be made.
    pub fn light(&self, file: &Disk, dataset: Addr) -> Result<bool> {
        if self.board.storage().and(self.log.disk.storage()).is_err() {
            return Ok(false);
        }
        file.write(dataset, &self.flame(file))?;
        Ok(self.lit.borrow_mut().insert(dataset))
    }

    fn flame(&self, file: &Disk) -> [u8; 8] {
        xxh3_64_with_seed(&self.epoch.to_le_bytes(), file.job.into()).to_le_bytes()
    }
}
