//! The bytes of one rank's journal: the latest in memory, and the rest in a file beside the one that they are for.

use serde::{Deserialize, Serialize};

use crate::disk::Disk;
use crate::error::{Error, Result, resize};

/// Past this, the bytes leave memory.
const IN_MEMORY: usize = 16 << 20;

/// What a slot costs beyond its bytes.
const SLOT_WEIGHT: u64 = 128;

/// Where some bytes are in a [`Log`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slot {
    pub(super) offset: u64,
    pub(super) len: u64,
}

pub struct Log {
    pub(super) disk: Disk,
    /// The latest bytes, and the offset of the first of them.
    recent: Vec<u8>,
    start: u64,
    /// How many bytes the file has.
    stored: u64,
    slots: u64,
}

impl Log {
    pub(super) fn new(disk: Disk) -> Self {
        Self { disk, recent: Vec::new(), start: 0, stored: 0, slots: 0 }
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<Slot> {
        // Where no file can be made, as beside one that is only in memory, the bytes stay where they are.
        let has_just_filled = self.recent.len() % IN_MEMORY + bytes.len() >= IN_MEMORY;
        if has_just_filled && !self.recent.is_empty() && self.disk.storage().is_ok() {
            self.store()?;
            self.collect_errors()?;
            self.start = self.stored;
            self.recent.clear();
        }
        let slot = Slot { offset: self.start + self.recent.len() as u64, len: bytes.len() as u64 };
        self.recent.try_reserve(bytes.len()).map_err(|_| Error::Memory(slot.len))?;
        self.recent.extend_from_slice(bytes);
        self.slots += 1;
        Ok(slot)
    }

    /// Appends the slot's bytes to `out`.
    pub fn fetch(&self, slot: Slot, out: &mut Vec<u8>) -> Result<()> {
        match slot.offset.checked_sub(self.start) {
            Some(at) => out.extend_from_slice(&self.recent[at as usize..][..slot.len as usize]),
            None => fetch_stored(&self.disk, slot, out)?,
        }
        Ok(())
    }

    /// Puts all the bytes in the file, where peers can read them.
    pub(super) fn store(&mut self) -> Result<()> {
        self.disk.write(self.stored, &self.recent[(self.stored - self.start) as usize..])?;
        self.stored = self.start + self.recent.len() as u64;
        if self.disk.errors_come_late() { self.collect_errors() } else { Ok(()) }
    }

    /// On NFS a full quota shows only later, and what was lost would read back as zeros.
    fn collect_errors(&mut self) -> Result<()> {
        self.disk.collect_errors().inspect_err(|_| self.stored = self.start)
    }

    /// About the bytes that a replay would free.
    pub fn weight(&self) -> u64 {
        self.start + self.recent.len() as u64 + self.slots * SLOT_WEIGHT
    }

    pub(super) fn clear(&mut self) {
        if self.stored > IN_MEMORY as u64 {
            // This only gives back disk space.
            let _ = self.disk.resize(0);
        }
        (self.recent, self.start, self.stored, self.slots) = (Vec::new(), 0, 0, 0);
    }
}

/// Appends the slot's bytes to `out`, from the file of any rank's log.
pub(super) fn fetch_stored(disk: &Disk, slot: Slot, out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    resize(out, start as u64 + slot.len)?;
    disk.read(slot.offset, &mut out[start..])
}
