//! What a program may learn of an open file beyond its objects. Nothing here is collective.

use std::os::fd::RawFd;

use h5keel_format::Addr;
use h5keel_format::header::{Block, Header};
use h5keel_format::message::FileSpaceInfo;
use h5keel_format::superblock::Superblock;
use h5keel_io::{FileSystem, Identity};

use super::File;
use super::open::{find_superblock, readable_end};
use super::properties::{FileCreation, FormatVersion, GroupCreation, Sharing};
use super::watch::{Watch, present_superblock};
use crate::error::Result;

impl File {
    /// The properties that the superblock records. As in stock, the root group's are not among them: h5py lists an
    /// opened file by name for that reason.
    pub fn creation(&self) -> FileCreation {
        FileCreation {
            group: GroupCreation::default(),
            user_block: self.superblock().base,
            widths: self.widths(),
            btree_k: self.extension.k,
            space: self.extension.file_space.unwrap_or(FileSpaceInfo::DEFAULT),
            sharing: Sharing::default(),
        }
    }

    /// Reads what the file itself holds, which leaves out all that awaits a commit.
    pub fn read_bytes(&self, addr: Addr, out: &mut [u8]) -> Result<()> {
        self.check_open()?;
        self.metadata.disk.borrow().read(addr, out)
    }

    /// The superblock that the file has now, for an image of it.
    pub fn stored_superblock(&self) -> Result<Superblock> {
        self.check_open()?;
        present_superblock(&self.metadata.disk.borrow(), &self.superblock())
    }

    /// The bytes that a committed object header takes.
    pub fn header_size(&self, addr: Addr) -> Result<u64> {
        self.check_open()?;
        let header = self.metadata.read(|source| Ok(Header::read(source, addr)?))?;
        Ok(header.continuations.iter().fold(header.first_chunk_len, |size, block| size.saturating_add(block.len)))
    }

    /// Where stock's metadata cache image is, while the file has one.
    pub fn cache_image(&self) -> Option<Block> {
        self.extension.cache_image.filter(|_| !self.state.borrow().has_committed)
    }

    /// This rank's descriptor, if the file is reached through one.
    pub fn descriptor(&self) -> Option<RawFd> {
        self.metadata.disk.borrow().storage().ok()?.descriptor()
    }

    /// Changes the releases whose formats new objects may use.
    pub fn set_format_bounds(&self, (oldest, newest): (FormatVersion, FormatVersion)) {
        self.oldest_format.set(oldest);
        self.newest_format.set(newest);
    }

    /// What this rank takes the file system for. Where an NFS server runs ranks too, they differ.
    pub fn file_system(&self) -> FileSystem {
        self.metadata.disk.borrow().file_system()
    }

    /// What this node calls the file, if it is on a file system.
    pub fn identity(&self) -> Option<Identity> {
        self.metadata.disk.borrow().identity()
    }

    /// Forgets what has been read of a file that is open to read, and so sees what a writer has added since.
    ///
    /// The ranks of a parallel file go on seeing it as it was opened, for they must all see the same.
    pub fn refresh(&self) -> Result<()> {
        self.check_open()?;
        if self.is_writable() || !self.team.is_solo() {
            return Ok(());
        }
        self.check_idle()?;
        let (end, superblock) = self.metadata.disk.borrow_mut().without_base(|disk| {
            let superblock = find_superblock(disk, &self.name)?;
            disk.end().map(|size| (readable_end(&superblock, size), superblock))
        })?;
        self.metadata.look()?;
        self.metadata.watch.replace(Some(Watch::new(superblock.clone())?));
        self.metadata.forget_all();
        self.metadata.end.set(end);
        if self.metadata.image.borrow().is_some() {
            self.metadata.read(|source| self.metadata.read_extension(source, &superblock))?;
        }
        self.space.borrow_mut().follow(end);
        self.collections.take();
        self.chunk_cache.take();
        self.listings.links.clear();
        self.listings.attributes.clear();
        let state = &mut *self.state.borrow_mut();
        state.superblock.end = end;
        state.shared.clear();
        state.private.clear();
        state.extents.clear();
        state.next_serial();
        Ok(())
    }
}
