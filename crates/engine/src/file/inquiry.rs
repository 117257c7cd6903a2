//! What a program may learn of an open file beyond its objects. Nothing here writes or communicates.

use std::os::fd::RawFd;
use std::path::PathBuf;

use h5keel_format::global_heap::HeapId;
use h5keel_format::header::{Block, Header};
use h5keel_format::message::FileSpaceInfo;
use h5keel_format::superblock::Superblock;
use h5keel_format::{Addr, Decoder};
use h5keel_io::{FileSystem, Identity};

use super::heap::heap_object;
use super::owner::File;
use super::placeholders::present_end;
use crate::causes::Misuse;
use crate::error::{Error, Result};
use crate::metadata::{CacheFigures, present_superblock};
use crate::properties::{FileCreation, GroupCreation, Sharing};
use crate::space::Record;

impl File {
    /// The properties that the superblock records. As in stock, the root group's are not among them: h5py lists an
    /// opened file by name for that reason.
    pub fn creation(&self) -> FileCreation {
        FileCreation {
            group: GroupCreation::default(),
            user_block: self.superblock().base,
            widths: self.widths(),
            btree_k: self.setup.extension.k,
            space: self.setup.extension.file_space.unwrap_or(FileSpaceInfo::DEFAULT),
            sharing: self.setup.extension.shared.as_ref().map(Sharing::of).unwrap_or_default(),
        }
    }

    /// Reads what the file itself holds, which leaves out all that awaits a commit.
    pub fn read_bytes(&self, addr: Addr, out: &mut [u8]) -> Result<()> {
        self.check_open()?;
        self.disk().read(addr, out)
    }

    /// The superblock that the file has now, for an image of it.
    pub fn stored_superblock(&self) -> Result<Superblock> {
        self.check_open()?;
        present_superblock(&self.disk(), &self.superblock())
    }

    /// The bytes that a committed object header takes.
    pub fn header_size(&self, addr: Addr) -> Result<u64> {
        self.check_open()?;
        let header = self.metadata.read(|source| Ok(Header::read(source, addr)?))?;
        Ok(header.continuations.iter().fold(header.first_chunk_len, |size, block| size.saturating_add(block.len)))
    }

    /// Where stock's metadata cache image is, while the file has one.
    pub fn cache_image(&self) -> Option<Block> {
        self.setup.extension.cache_image.filter(|_| !self.replica().history.has_committed)
    }

    /// This rank's descriptor, if the file is reached through one.
    pub fn descriptor(&self) -> Option<RawFd> {
        self.disk().storage().ok()?.descriptor()
    }

    /// What this rank takes the file system for. Where an NFS server runs ranks too, they differ.
    pub fn file_system(&self) -> FileSystem {
        self.disk().file_system()
    }

    /// What this node calls the file, if it is on a file system.
    pub fn identity(&self) -> Option<Identity> {
        self.disk().identity()
    }

    /// The size of the file, user block included, once all that has been allocated is written. It leaves out the
    /// spare room that an open file has at its end. As in stock, that of a split file is where its raw data ends.
    pub fn size(&self) -> u64 {
        let space = self.space();
        let apart = space.apart.as_ref().filter(|apart| apart.end > apart.span.start);
        self.superblock().base.saturating_add(apart.map_or(present_end(self).unwrap_or(space.end()), |apart| apart.end))
    }

    /// The bytes that nothing leads to, and the address and the length of the pieces that they make up. What the
    /// program has deleted counts from the next commit. Several ranks know only the largest pieces.
    pub fn free_space(&self) -> Result<(u64, Vec<(Addr, u64)>)> {
        self.check_open()?;
        let space = self.space();
        let unused = match self.is_owner() {
            true if !self.team.is_solo() => return Ok((space.outlook().unused, space.outlook().pieces.clone())),
            true => space.pool.unused(),
            false => {
                let record = Record::read(self.superblock().end, |addr, bytes| self.disk().read(addr, bytes))?;
                record.map(|found| found.pool.unused()).unwrap_or_default()
            }
        };
        Ok((unused.iter().map(|(_, len)| len).sum(), unused))
    }

    /// How this rank's cache of metadata has fared.
    pub fn cache_figures(&self) -> CacheFigures {
        self.metadata.figures()
    }

    pub fn reset_hit_rate(&self) {
        self.metadata.reset_hit_rate();
    }

    /// Where the file is, whatever the working directory has become.
    pub fn path(&self) -> PathBuf {
        self.disk().path().to_owned()
    }

    /// While this stays the same, so do all attributes, and the places of all chunks.
    pub fn stamp(&self) -> u64 {
        self.local.stamp()
    }

    pub fn ranks(&self) -> u32 {
        self.team.size()
    }

    /// What `H5Fset_mpi_atomicity` has set.
    pub fn is_atomic(&self) -> bool {
        self.local.is_atomic.get()
    }

    /// The dataset and the stored selection that an older reference to a region has put at `id`.
    pub fn referred_region(&self, id: HeapId) -> Result<(Addr, Vec<u8>)> {
        if id.collection == 0 {
            return Err(Error::Invalid(Misuse::UndefinedReference));
        }
        let mut object = Vec::new();
        heap_object(self, id, &mut object)?;
        let mut d = Decoder::new("reference", &object, self.widths()).at(id.collection);
        Ok((d.addr()?, d.rest().to_vec()))
    }
}

/// For a process that has inherited the file through `fork`, perhaps in the middle of a call.
impl File {
    /// Whether a commit would add anything to the file. In the middle of a call the answer is yes.
    pub fn has_uncommitted_changes(&self) -> bool {
        let (Ok(replica), Ok(attributes), Ok(journal)) =
            (self.replica.try_borrow(), self.local.attributes.try_borrow(), self.local.journal.try_borrow())
        else {
            return true;
        };
        replica.has_changes()
            || !attributes.is_empty()
            || !journal.datasets.is_empty()
            || self.local.chunks.has_writes()
    }

    /// Makes every later change and commit fail for the reason `why`. The file can still be read.
    pub fn refuse_changes(&self, why: String) {
        self.local.broken.replace(Some(why));
    }

    /// Makes every later use fail as if the file were closed, without a commit.
    pub fn abandon(&self) {
        self.local.is_closed.set(true);
    }

    /// Whether a transfer or a commit is under way, so that the caller is one of its callbacks.
    pub fn is_in_use(&self) -> bool {
        self.local.is_busy.get()
            || self.replica.try_borrow_mut().is_err()
            || self.caches.objects.try_borrow_mut().is_err()
            || self.local.attributes.try_borrow_mut().is_err()
            || self.space.try_borrow_mut().is_err()
            || self.metadata.disk.try_borrow_mut().is_err()
    }
}
