//! The order in which a commit reaches the file. Nothing else changes metadata that the superblock leads to.
//!
//! Fresh blocks go first, then the file's length, then the superblock's end address, then small writes in place,
//! each of which leaves a sound file. See `docs/design.md`.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::format::superblock::Superblock;
use crate::format::{Addr, Sink};
use crate::index::NodeSink;
use crate::space::Space;
use crate::storage::Disk;

/// Adjacent fresh blocks are written together, up to this many bytes.
const GATHERED: usize = 1 << 20;

/// When a write in place is made. Those of one stage do not depend on each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The superblock's extension forgets stock's free-space managers and cache image, before anything that they do
    /// not know of.
    Extension,
    /// The n-th change to an index or a heap of any one object.
    Patch(u32),
    /// A link count may be too high, never too low; and an object is linked in its new place before it leaves the old.
    CountRaised,
    Switched,
    LinksRemoved,
    CountLowered,
}

/// One rank's part of a commit. Only rank 0 allocates, patches and switches.
pub struct Batch<'a> {
    disk: &'a Disk,
    space: &'a mut Space,
    start: Addr,
    gathered: Vec<u8>,
    in_place: BTreeMap<Stage, Vec<(Addr, Vec<u8>)>>,
    patches: u32,
    /// A [`Sink`] cannot fail, so the first failure waits here.
    error: Option<Error>,
}

impl<'a> Batch<'a> {
    pub fn new(disk: &'a Disk, space: &'a mut Space) -> Self {
        Self { disk, space, start: 0, gathered: Vec::new(), in_place: BTreeMap::new(), patches: 0, error: None }
    }

    /// Says that the patches to come do not depend on the earlier ones.
    pub fn next_structure(&mut self) {
        self.patches = 0;
    }

    pub fn switch(&mut self, stage: Stage, addr: Addr, bytes: Vec<u8>) {
        self.in_place.entry(stage).or_default().push((addr, bytes));
    }

    /// The end of what has been allocated.
    pub fn end(&self) -> Addr {
        self.space.end()
    }

    /// Rank 0 does this in a commit that others may follow.
    pub fn look_for_readers(&mut self) {
        self.space.look_for_readers(|| self.disk.has_readers());
    }

    /// Writes out the fresh blocks so far.
    pub fn drain(&mut self) -> Result<()> {
        self.write_gathered();
        self.error.take().map_or(Ok(()), Err)
    }

    /// Rank 0's last step. Returns the end address, and raises it in `superblock` if need be.
    /// Order alone survives a killed process. `settle` runs between steps, to sync them or to learn that one was lost.
    pub fn publish(
        mut self,
        settle: impl Fn() -> Result<()>,
        mut superblock: Superblock,
        stored_end: Addr,
    ) -> Result<Addr> {
        let disk = self.disk;
        self.space.check()?;
        self.drain()?;
        superblock.end = self.space.claim(stored_end);
        disk.extend_to(superblock.end)?;
        settle()?;
        if superblock.end != stored_end {
            disk.write(0, &superblock.encode()?)?;
            settle()?;
        }
        for writes in self.in_place.values() {
            writes.iter().try_for_each(|(addr, bytes)| disk.write(*addr, bytes))?;
            settle()?;
        }
        self.space.committed();
        Ok(superblock.end)
    }

    fn write_gathered(&mut self) {
        if self.error.is_none() {
            self.error = self.disk.write(self.start, &self.gathered).err();
        }
        self.gathered.clear();
    }
}

impl Sink for Batch<'_> {
    fn allocate(&mut self, len: u64) -> Addr {
        self.space.any(len)
    }

    fn allocate_in_page(&mut self, len: u64) -> Addr {
        self.space.in_page(len)
    }

    fn write(&mut self, addr: Addr, bytes: &[u8]) {
        if self.start.saturating_add(self.gathered.len() as u64) != addr || self.gathered.len() >= GATHERED {
            self.write_gathered();
            self.start = addr;
        }
        self.gathered.extend_from_slice(bytes);
    }

    fn patch(&mut self, addr: Addr, bytes: &[u8]) {
        self.patches += 1;
        self.patch_alongside(addr, bytes);
    }

    fn release(&mut self, addr: Addr, len: u64) {
        self.space.retire(addr, len);
    }
}

impl NodeSink for Batch<'_> {
    fn allocate_at_page(&mut self, len: u64) -> Addr {
        self.space.at_page(len)
    }

    fn patch_alongside(&mut self, addr: Addr, bytes: &[u8]) {
        self.switch(Stage::Patch(self.patches), addr, bytes.to_vec());
    }
}
