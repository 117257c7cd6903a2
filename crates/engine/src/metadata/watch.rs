//! How a reader notices that another program has changed the file. Locks cannot be relied on for that, but every
//! commit changes the superblock before it frees anything.

use std::cell::{Cell, RefCell};

use h5keel_format::Addr;
use h5keel_format::superblock::Superblock;
use h5keel_io::Caching;

use super::superblock::{present_superblock, readable_end};
use crate::disk::Disk;
use crate::error::Result;

pub struct Watch {
    opened: Superblock,
    /// The superblock's bytes at the last look.
    seen: RefCell<Vec<u8>>,
    /// The greatest end address so far.
    pub reach: Cell<Addr>,
    /// The file is not as it was opened.
    pub has_moved: Cell<bool>,
}

impl Watch {
    pub fn new(opened: Superblock) -> Result<Self> {
        Ok(Self { seen: opened.encode()?.into(), opened, reach: 0.into(), has_moved: false.into() })
    }

    /// Returns whether the file has changed since the last look. Fails if it is no longer the same file.
    pub fn look(&self, disk: &Disk) -> Result<bool> {
        let mut room = [0; h5keel_format::superblock::MAX_LEN];
        let mut seen = self.seen.borrow_mut();
        let bytes = &mut room[..seen.len()];
        disk.read(0, bytes)?;
        if *bytes == **seen {
            return Ok(false);
        }
        disk.set_caching(Caching::Bypassed);
        let present = present_superblock(disk, &self.opened)?;
        self.reach.set(self.reach.get().max(readable_end(&present, disk.end_for(present.end)?)));
        self.has_moved.set(self.has_moved.get() || present != self.opened);
        seen.copy_from_slice(bytes);
        Ok(true)
    }
}
