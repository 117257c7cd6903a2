//! The order in which a commit reaches the file. Nothing else changes metadata that the superblock leads to.
//!
//! Fresh blocks go first, then the file's length, then the superblock's end address, then small writes in place,
//! each of which leaves a sound file. See `docs/design.md`.

use std::collections::BTreeMap;

use h5keel_format::superblock::{BEING_CHANGED, Origin, Superblock};
use h5keel_format::{Addr, Sink};
use serde_bytes::ByteBuf;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::disk::Disk;
use crate::error::{Error, Result};
use crate::index::NodeSink;
use crate::space::{Family, Retired, Space};

/// Adjacent fresh blocks are written together, up to this many bytes.
const GATHERED: usize = 1 << 20;

/// A superblock begins at a multiple of this, so no page ends inside as many bytes.
const SECTOR: usize = 512;

/// When a write in place is made. Those of one stage do not depend on each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The superblock's extension forgets stock's free-space managers and cache image, before anything that they do
    /// not know of.
    Extension,
    /// The n-th step that was held back from the file as memory was freed.
    Withheld(usize),
    /// The n-th change to an index or a heap of any one object.
    Patch(u32),
    /// A link count may be too high, never too low.
    CountRaised,
    Switched,
    LinksRemoved,
    CountLowered,
}

/// Writes in place that do not depend on each other.
pub type Step = Vec<(Addr, ByteBuf)>;

/// What the superblock says once a commit is in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ending {
    /// Nothing new: the program has not asked for a commit yet, or more of one follows.
    Unfinished,
    Flushed,
    Closed,
}

/// One rank's part of a commit. Only rank 0 allocates, patches and switches.
pub struct Commit<'a> {
    disk: &'a Disk,
    space: &'a mut Space,
    start: Addr,
    gathered: Vec<u8>,
    /// Of the fresh blocks.
    hash: u64,
    in_place: BTreeMap<Stage, Step>,
    patches: u32,
    /// The superblock may lead to the object in hand. Otherwise its changes need no order.
    is_public: bool,
    /// What the structure in hand releases may be reused.
    reuses: bool,
    /// A [`Sink`] cannot fail, so the first failure waits here.
    error: Option<Error>,
}

impl<'a> Commit<'a> {
    pub fn new(disk: &'a Disk, space: &'a mut Space) -> Self {
        Self {
            disk,
            space,
            start: 0,
            gathered: Vec::new(),
            hash: 0,
            in_place: BTreeMap::new(),
            patches: 0,
            is_public: true,
            reuses: true,
            error: None,
        }
    }

    /// Says which object the changes to come belong to.
    pub fn next_object(&mut self, addr: Addr) {
        self.is_public = self.space.is_public(addr);
        self.next_structure();
    }

    /// Says that the patches to come do not depend on the earlier ones.
    pub fn next_structure(&mut self) {
        (self.patches, self.reuses) = (0, true);
    }

    /// What the structure in hand releases stays as it is, for readers that cannot bear to find it gone.
    pub fn keep_released(&mut self) {
        self.reuses = !self.is_public;
    }

    pub fn switch(&mut self, stage: Stage, addr: Addr, bytes: Vec<u8>) {
        if self.is_public {
            self.in_place.entry(stage).or_default().push((addr, bytes.into()));
        } else {
            self.write(addr, &bytes);
        }
    }

    /// Takes on steps that [`Commit::withhold`] gave.
    pub fn resume(&mut self, steps: Vec<Step>) {
        self.in_place.extend(steps.into_iter().enumerate().map(|(number, step)| (Stage::Withheld(number), step)));
    }

    pub fn space(&self) -> &Space {
        self.space
    }

    /// Writes out the fresh blocks so far.
    pub fn drain(&mut self) -> Result<()> {
        self.write_gathered();
        self.error.take().map_or(Ok(()), Err)
    }

    /// Rank 0's last step if nothing is to be published. Returns the writes in place, for a later commit to make.
    pub fn withhold(mut self) -> Result<Vec<Step>> {
        self.space.check()?;
        self.drain()?;
        Ok(self.in_place.into_values().collect())
    }

    /// Rank 0's last step in a commit. `stored` is the superblock that the file has, and follows what is written.
    /// Order alone survives a killed process. `fence` runs between steps, to sync them or to learn that one was lost.
    pub fn publish(mut self, fence: &dyn Fn() -> Result<()>, stored: &mut Superblock, ending: Ending) -> Result<()> {
        let disk = self.disk;
        let space_end = self.space.end();
        self.space.check()?;
        self.drain()?;
        let end = match ending {
            // No reader can come to need more of a new file, whose root is empty, or of one that is being closed.
            _ if stored.end == 0 => self.space.next_closed_end(),
            Ending::Closed => self.space.next_closed_end(),
            _ => self.space.next_open_end(stored.end),
        };
        match ending {
            Ending::Flushed => {
                self.space.look_for_readers(|| disk.has_readers());
                disk.extend_to(self.space.open_len(end))?;
            }
            Ending::Closed if end >= stored.end => disk.resize(end)?,
            _ => disk.extend_to(end)?,
        }
        fence()?;
        let root = if stored.end == 0 || ending == Ending::Unfinished { None } else { self.take_lone_root(stored)? };
        if end > stored.end && root.is_none() {
            let is_needed = stored.end < space_end;
            if stored.end == 0 || stored.was_never_flushed() {
                stored.origin = Some(Origin::Unflushed(end));
            }
            stored.end = end;
            disk.write(0, &stored.encode()?)?;
            if is_needed && !self.in_place.is_empty() {
                fence()?;
            }
        }
        for (number, step) in self.in_place.values().enumerate() {
            if number > 0 {
                fence()?;
            }
            step.iter().try_for_each(|(addr, bytes)| disk.write(*addr, bytes))?;
        }
        if ending == Ending::Unfinished {
            return Ok(());
        }
        let mut last = stored.clone();
        if !matches!(last.origin, None | Some(Origin::Filled(_))) {
            // The same contents give the same file, unless it must be told from one that it has taken the place of.
            let salt = if disk.storage()?.was_emptied() { disk.job.into() } else { 0 };
            last.origin = Some(Origin::Filled(self.hash ^ salt));
        }
        last.end = last.end.max(end);
        if ending == Ending::Closed {
            (last.end, last.flags) = (end, 0);
        }
        if let Some(root) = root {
            conclude(disk, fence, stored, last, &root)?;
        } else if last != *stored {
            fence()?;
            conclude(disk, fence, stored, last, &[])?;
        }
        if ending == Ending::Closed { Ok(()) } else { self.space.recycle(|addr| disk.write(addr, &[0; 4])) }
    }

    /// The only write in place, if it follows the superblock in the same sector. One write then makes the whole commit.
    fn take_lone_root(&mut self, stored: &Superblock) -> Result<Option<Vec<u8>>> {
        let next = stored.encode()?.len();
        let mut writes = self.in_place.values().flatten();
        match (writes.next(), writes.next()) {
            (Some((addr, bytes)), None) if *addr == next as u64 && next + bytes.len() <= SECTOR => {
                let root = bytes.to_vec();
                self.in_place.clear();
                Ok(Some(root))
            }
            _ => Ok(None),
        }
    }

    /// Rank 0's only step in a commit that changes no metadata.
    pub fn publish_nothing(
        self,
        fence: &dyn Fn() -> Result<()>,
        stored: &mut Superblock,
        ending: Ending,
    ) -> Result<()> {
        let mut last = stored.clone();
        if last.was_never_flushed() {
            last.origin = Some(Origin::Empty);
        }
        if ending == Ending::Closed {
            (last.end, last.flags) = (stored.end.min(self.space.closed_end()), 0);
        }
        if last.end < stored.end {
            // The last commit's switches must be in the file before it is called closed.
            fence()?;
        }
        if last == *stored { Ok(()) } else { conclude(self.disk, fence, stored, last, &[]) }
    }

    fn write_gathered(&mut self) {
        if self.error.is_none() {
            self.error = self.disk.write(self.start, &self.gathered).err();
        }
        self.hash = xxh3_64_with_seed(&self.gathered, self.hash);
        self.gathered.clear();
    }

    fn retire(&mut self, blocks: Retired) {
        if self.reuses {
            self.space.retire(blocks);
        }
    }
}

/// Writes the `last` superblock with the bytes that `follow` it, and then cuts off what its end address leaves out.
fn conclude(
    disk: &Disk,
    fence: &dyn Fn() -> Result<()>,
    stored: &mut Superblock,
    last: Superblock,
    follow: &[u8],
) -> Result<()> {
    disk.write(0, &[&last.encode()?, follow].concat())?;
    if std::mem::replace(stored, last).end > stored.end {
        // Stock refuses a file that is shorter than its superblock says.
        fence()?;
        disk.resize(stored.end)?;
    }
    Ok(())
}

/// Says in the superblock that the file is being changed. With a `token`, the end address moves as well, to one that
/// no other writer is likely to choose. `check` runs at the last moment, and can still refuse.
pub fn mark(
    disk: &Disk,
    space: &mut Space,
    stored: &mut Superblock,
    token: Option<u16>,
    check: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let mut marked = stored.clone();
    marked.flags = BEING_CHANGED;
    if let Some(token) = token {
        marked.end = space.next_open_end(stored.end.max(space.end()) + u64::from(token));
        if stored.was_never_flushed() {
            marked.origin = Some(Origin::Unflushed(marked.end));
        }
        disk.extend_to(marked.end)?;
        disk.sync()?;
        check()?;
    }
    disk.write(0, &marked.encode()?)?;
    *stored = marked;
    // A mark that stays in this client's cache keeps no other node out.
    if disk.errors_come_late() { disk.collect_errors() } else { Ok(()) }
}

impl Sink for Commit<'_> {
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
        self.retire(Retired { family: Family::Metadata, addr, len, count: 1, is_unchecked: false });
    }

    fn release_unchecked(&mut self, addr: Addr, len: u64) {
        self.retire(Retired { family: Family::Metadata, addr, len, count: 1, is_unchecked: true });
    }
}

impl NodeSink for Commit<'_> {
    fn allocate_at_page(&mut self, len: u64) -> Addr {
        self.space.at_page(len)
    }

    fn release_chunks(&mut self, addr: Addr, size: u64, count: u64) {
        self.retire(Retired { family: Family::Chunk, addr, len: size, count, is_unchecked: false });
    }

    fn patch_alongside(&mut self, addr: Addr, bytes: &[u8]) {
        self.switch(Stage::Patch(self.patches), addr, bytes.to_vec());
    }
}
