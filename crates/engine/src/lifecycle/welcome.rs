//! What rank 0 finds as it opens a file, and tells the other ranks.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use h5keel_format::superblock::Superblock;
use h5keel_io::{Caching, WriterLock};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::attach::Hold;
use super::request::Intent;
use super::site::Medium;
use crate::causes::Misuse;
use crate::commit::Tear;
use crate::disk::Disk;
use crate::error::{Error, Result};
use crate::metadata::find_superblock;

#[derive(Serialize, Deserialize)]
pub struct Welcome {
    pub medium: Medium,
    pub hold: Hold,
    pub base: u64,
    /// Empty for a new file.
    pub superblock: ByteBuf,
    pub size: u64,
    pub tears: Vec<Tear>,
    /// A lock keeps other writers from a new file.
    pub is_locked: bool,
    /// Tells this opening from any other.
    pub job: u32,
}

/// On rank 0, for a `disk` that it has just opened.
pub fn welcome(disk: &Disk, name: &Path, intent: Intent<'_>, hold: Hold) -> Result<Welcome> {
    let storage = disk.storage()?;
    let file_system = hold.mount.kind();
    let medium = Medium {
        file_system,
        block: storage.block_size(),
        layout: storage.layout(),
        is_slow: storage.is_slow(),
        has_descriptor: storage.descriptor().is_some(),
    };
    let superblock = ByteBuf::new();
    let job = RandomState::new().hash_one(()) as u32;
    if disk.is_writable() {
        storage.announce(job);
    }
    let empty = Welcome { medium, hold, base: 0, superblock, size: 0, tears: Vec::new(), is_locked: false, job };
    // Stock makes a new file of an empty one that is opened to write.
    if matches!(intent, Intent::Create { .. }) || matches!(intent, Intent::Write) && disk.end()? == 0 {
        return match storage.take_writer_lock() {
            WriterLock::Taken => Err(Error::SecondWriter),
            lock => Ok(Welcome { is_locked: lock == WriterLock::Held, ..empty }),
        };
    }
    // The size is taken last: a writer lengthens the file before it raises the end address.
    let mut superblock = find_superblock(disk, name)?;
    let mut size = disk.end()?;
    let end_of = |superblock: &Superblock| superblock.base.saturating_add(superblock.end);
    if superblock.has_writer() && !file_system.is_coherent() || size < end_of(&superblock) {
        // The client's cache may be old, or the writer may just have closed the file and given back its spare room.
        disk.set_caching(Caching::bypassed_if(superblock.has_writer()));
        superblock = find_superblock(disk, name)?;
        size = disk.end_for(end_of(&superblock))?;
    }
    let beside_writer = matches!(intent, Intent::Read { beside_writer: true });
    if superblock.is_marked_open() && !beside_writer {
        return Err(Error::Invalid(Misuse::MarkedOpen));
    }
    let expected = end_of(&superblock);
    if size < expected && !beside_writer {
        return Err(Error::Truncated { len: size, expected });
    }
    let tears = Tear::find_all(disk, &superblock)?;
    Ok(Welcome { base: superblock.base, superblock: superblock.encode()?.into(), size, tears, ..empty })
}
