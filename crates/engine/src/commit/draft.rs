//! A commit that is being put together: its fresh blocks go to the file, and its writes in place wait.

use std::collections::BTreeMap;

use h5keel_format::header::ANCHOR_LEN;
use h5keel_format::superblock::Superblock;
use h5keel_format::{Addr, Sink, UNDEFINED};
use h5keel_io::FileSystem;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::gathered::Gathered;
use super::steps::{Echo, Leaf, Stage, Step};
use crate::disk::Disk;
use crate::error::{Error, Result};
use crate::space::{Former, Inner, Retired, Space};

/// Fresh blocks wait for their neighbours until there are this many bytes of them. On a local disk another call costs
/// less than touching more memory.
const GATHERED: usize = 1 << 20;
const GATHERED_LOCALLY: usize = 128 << 10;

/// A superblock begins at a multiple of this, so no page ends inside as many bytes.
pub(super) const SECTOR: usize = 512;

/// One rank's part of a commit. Only rank 0 allocates, patches and switches.
pub struct Commit<'a> {
    pub(super) disk: &'a Disk,
    pub space: &'a mut Space,
    gathered: Gathered,
    /// The first sector of a file that has nothing in it yet, for one write with its superblock.
    pub(super) first_sector: Option<Vec<u8>>,
    /// Of the fresh blocks, if it is wanted.
    pub hash: Option<u64>,
    pub(super) in_place: BTreeMap<Stage, Step>,
    /// The fresh nodes that hold placeholders.
    pub leaves: Vec<Leaf>,
    pub echo: Echo,
    patches: u32,
    /// The superblock may lead to the object in hand. Otherwise its changes need no order.
    is_public: bool,
    /// What the blocks that the structure in hand releases have been.
    former: Former,
    /// A [`Sink`] cannot fail, so the first failure waits here.
    error: Option<Error>,
}

impl<'a> Commit<'a> {
    pub fn new(disk: &'a Disk, space: &'a mut Space) -> Self {
        Self {
            disk,
            space,
            gathered: Gathered::default(),
            first_sector: None,
            hash: None,
            in_place: BTreeMap::new(),
            leaves: Vec::new(),
            echo: Echo::default(),
            patches: 0,
            is_public: true,
            former: Former::Checked,
            error: None,
        }
    }

    /// On rank 0: takes note if this is the commit that gives the file its `superblock`, and nothing has been written before it.
    pub fn begin_file(&mut self, superblock: &Superblock) {
        self.first_sector = (superblock.end == 0 && superblock.extension == UNDEFINED).then(|| vec![0; SECTOR]);
    }

    /// Says which object the changes to come belong to.
    pub fn next_object(&mut self, addr: Addr) {
        self.is_public = self.space.is_public(addr);
        self.next_structure();
    }

    pub fn is_public(&self) -> bool {
        self.is_public
    }

    /// Says that the patches to come do not depend on the earlier ones.
    pub fn next_structure(&mut self) {
        (self.patches, self.former) = (0, Former::Checked);
    }

    /// [`Commit::next_structure`], for a group's links.
    pub fn next_links(&mut self) {
        (self.patches, self.former) = (0, if self.is_public { Former::Links } else { Former::Checked });
    }

    pub fn switch(&mut self, stage: Stage, addr: Addr, bytes: Vec<u8>) {
        let is_anchor = bytes.len() as u64 == ANCHOR_LEN && !matches!(stage, Stage::Patch(_) | Stage::Tidied);
        self.echo.note(addr, &bytes, is_anchor);
        if self.is_public {
            self.in_place.entry(stage).or_default().push((addr, bytes.into()));
        } else {
            self.gather(addr, &bytes);
        }
    }

    /// Says that the patches to come depend on the earlier ones.
    pub fn next_patches(&mut self) {
        self.patches += 1;
    }

    /// A patch that needs no order against the one before it.
    pub fn patch_alongside(&mut self, addr: Addr, bytes: &[u8]) {
        self.switch(Stage::Patch(self.patches), addr, bytes.to_vec());
    }

    /// Changes a part of a block along with the fresh ones, since the file is sound with the change and without.
    pub fn amend(&mut self, addr: Addr, bytes: &[u8]) {
        self.echo.note(addr, bytes, false);
        self.gather(addr, bytes);
    }

    /// Fills bytes between two fresh blocks, so that one write takes all.
    pub fn pad(&mut self, addr: Addr, len: u64) {
        if len > 0 {
            self.amend(addr, &vec![0; len as usize]);
        }
    }

    /// Takes on steps that [`Commit::withhold`] gave.
    pub fn resume(&mut self, steps: Vec<Step>) {
        self.in_place.extend(steps.into_iter().enumerate().map(|(number, step)| (Stage::Withheld(number), step)));
    }

    /// Writes out the fresh blocks so far.
    pub fn drain(&mut self) -> Result<()> {
        self.write_gathered();
        self.error.take().map_or(Ok(()), Err)
    }

    /// The last fresh blocks go with the only write in place, if they follow it in the first sector. A small file's
    /// first anchors so follow its root's.
    pub(super) fn join_last_blocks(&mut self) {
        let is_alone = self.in_place.len() == 1;
        if let Some([(addr, bytes)]) =
            self.in_place.get_mut(&Stage::Switched).filter(|_| is_alone).map(Vec::as_mut_slice)
            && let Some(blocks) = self.gathered.take_last(*addr + bytes.len() as u64..SECTOR as u64)
        {
            self.hash = self.hash.map(|hash| xxh3_64_with_seed(&blocks, hash));
            bytes.extend(blocks);
        }
    }

    /// Rank 0's last step if nothing is to be published. Returns the writes in place, for a later commit to make.
    pub fn withhold(mut self) -> Result<(Vec<Step>, Echo)> {
        self.space.check()?;
        self.drain()?;
        // These must follow the switches, and the file is sound without them.
        self.in_place.remove(&Stage::Tidied);
        Ok((self.in_place.into_values().collect(), self.echo))
    }

    fn gather(&mut self, addr: Addr, bytes: &[u8]) {
        if let Some(sector) = self.first_sector.as_mut().filter(|_| addr < SECTOR as u64) {
            let (inside, rest) = bytes.split_at(bytes.len().min(SECTOR - addr as usize));
            sector[addr as usize..][..inside.len()].copy_from_slice(inside);
            if !rest.is_empty() {
                self.gather(SECTOR as u64, rest);
            }
            return;
        }
        if self.gathered.len() >= if self.disk.file_system() == FileSystem::Local { GATHERED_LOCALLY } else { GATHERED }
        {
            self.write_gathered();
        }
        self.gathered.add(addr, bytes);
    }

    fn write_gathered(&mut self) {
        self.gathered.drain(|addr, bytes| {
            if self.error.is_none() {
                self.error = self.disk.write(addr, bytes).err();
            }
            self.hash = self.hash.map(|hash| xxh3_64_with_seed(bytes, hash));
        });
    }
}

impl Sink for Commit<'_> {
    fn allocate(&mut self, len: u64) -> Addr {
        self.space.metadata(len, Inner::At(&[]), &|addr| addr)
    }

    fn allocate_in_page(&mut self, len: u64) -> Addr {
        let rules = self.space.rules;
        self.space.metadata(len, Inner::At(&[]), &|addr| rules.in_page(addr, len))
    }

    fn left_in_page(&self, addr: Addr) -> u64 {
        self.space.rules.left_in_page(addr)
    }

    fn write(&mut self, addr: Addr, bytes: &[u8]) {
        self.echo.note(addr, bytes, true);
        self.gather(addr, bytes);
    }

    fn patch(&mut self, addr: Addr, bytes: &[u8]) {
        self.next_patches();
        self.patch_alongside(addr, bytes);
    }

    fn release(&mut self, addr: Addr, len: u64) {
        self.space.retire(Retired::one(self.former, addr, len));
    }

    fn release_unchecked(&mut self, addr: Addr, len: u64) {
        self.space.retire(Retired::one(Former::Unchecked, addr, len));
    }
}
