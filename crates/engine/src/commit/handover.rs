//! A commit that has been put together while threads were still filtering its chunks.

use h5keel_format::Sink;
use h5keel_format::chunks::btree1::replace_entry;

use super::draft::Commit;
use crate::disk::Disk;
use crate::error::Result;
use crate::space::{Places, Space};

impl Commit<'_> {
    /// Once all threads are done: takes the end of the file back from them, and leads the indexes to their chunks.
    pub(crate) fn fill_in(&mut self) -> Result<Places> {
        let places = self.space.take_back()?;
        for mut leaf in std::mem::take(&mut self.leaves) {
            for (entry, addr) in leaf.blanks {
                replace_entry(&mut leaf.bytes[entry], leaf.widths, places.of(addr..addr + 1)[0]);
            }
            self.write(leaf.addr, &leaf.bytes);
        }
        Ok(places)
    }

    /// Lets another thread run the `rest` of the commit, on a disk of its own. The allocator goes with it.
    pub fn hand_over<F>(mut self, rest: F) -> Result<impl FnOnce(&Disk) -> Result<()> + Send + use<F>>
    where
        F: FnOnce(&Disk, Commit<'_>) -> Result<()> + Send,
    {
        self.drain()?;
        let Self { space, first_sector, hash, in_place, leaves, .. } = self;
        let mut space = std::mem::replace(space, Space::new(space.rules, space.end()));
        Ok(move |disk: &Disk| {
            let mut commit = Commit::new(disk, &mut space);
            (commit.first_sector, commit.hash, commit.in_place, commit.leaves) = (first_sector, hash, in_place, leaves);
            rest(disk, commit)
        })
    }
}
