//! Which bytes of the file are free.
//!
//! Every rank holds a [`Space`]. Anchors and unfiltered data come from its end, by calls that all ranks make alike,
//! so they get the same addresses without a message. Only rank 0 reuses space, and it tells the others the new end.

mod free;

use std::ops::Range;

pub use free::Family;
use free::{FreeList, Need};
use h5keel_format::header::ANCHOR_LEN;
use h5keel_format::{Addr, PAGE};
use h5keel_io::MAX_FILE_LEN;

use crate::error::{Error, Result};

/// Raw data of this size starts on a block of the file system.
const LARGE: u64 = 256 << 10;

/// A reader that has been seen is taken to be there for this many commits, since looking can keep it out for a moment.
const READER_STAYS: u32 = 16;

/// The limits of how far the end address runs ahead while the file is open.
const LEAST_HEADROOM: u64 = 256 << 10;
const MOST_HEADROOM: u64 = 64 << 20;

/// The rules of one file.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// The file offset of address 0. Pages and alignment count from the start of the file.
    pub base: u64,
    /// The greatest end that the file's addresses can express.
    pub limit: Addr,
    pub block: u64,
    /// How far past the start of a block long raw data begins, unless the user has asked for an alignment.
    pub skew: u64,
    /// `H5Pset_alignment`: raw data of at least `threshold` bytes starts at a multiple of `alignment`.
    pub alignment: u64,
    pub threshold: u64,
    /// Another program may read the file while it is being written.
    pub may_have_readers: bool,
}

/// Blocks that a commit has made unreachable: `count` of them end to end, each of `len` bytes.
#[derive(Clone, Copy)]
pub struct Retired {
    pub family: Family,
    pub addr: Addr,
    pub len: u64,
    pub count: u64,
    /// It has no checksum, so its first bytes must be spoiled before any of it is reused.
    pub is_unchecked: bool,
}

pub struct Space {
    rules: Rules,
    end: Addr,
    /// What lies below this was there when the file was opened. Others may lead to it, so it is never reused.
    floor: Addr,
    slab: Range<Addr>,
    anchors: u64,
    /// The end at the last commit, and the anchors below it that were not yet in use.
    committed_end: Addr,
    unused_anchors: Range<Addr>,
    /// The end address that the file would have had, if the last change of its superblock had closed it.
    closed_end: Addr,
    free: FreeList,
    /// Freed by the commit in progress, and by earlier ones. A reader of an earlier commit may still be there.
    retired: [Vec<Retired>; 2],
    /// For how many more commits a reader counts as present.
    reader_stays: u32,
    pub reuses: bool,
}

impl Space {
    pub fn new(rules: Rules, end: Addr) -> Self {
        Self {
            rules,
            end,
            floor: end,
            slab: 0..0,
            anchors: 0,
            committed_end: end,
            unused_anchors: 0..0,
            closed_end: end,
            free: FreeList::default(),
            retired: Default::default(),
            reader_stays: 0,
            reuses: true,
        }
    }

    /// Whether a commit can have led to this anchor, or to this unfiltered data.
    pub fn is_public(&self, addr: Addr) -> bool {
        addr < self.committed_end && !self.unused_anchors.contains(&addr)
    }

    pub fn predates_open(&self, addr: Addr) -> bool {
        addr < self.floor
    }

    /// Whether the next commit must raise the end address.
    pub fn has_grown(&self) -> bool {
        self.end > self.committed_end
    }

    /// All ranks call this after a commit.
    pub fn note_commit(&mut self) {
        (self.committed_end, self.unused_anchors) = (self.end, self.slab.clone());
    }

    pub fn end(&self) -> Addr {
        self.end
    }

    /// Takes the end that rank 0 has reached.
    pub fn follow(&mut self, end: Addr) {
        self.end = end;
    }

    /// Fails if rank 0's own allocations have run out of addresses.
    pub fn check(&self) -> Result<()> {
        self.check_end(self.end.into())
    }

    pub fn check_room(&self, len: u64) -> Result<()> {
        self.check_end(u128::from(self.end) + u128::from(len))
    }

    /// The distance between chunks of `len` bytes that are each aligned as the user asked.
    pub fn pitch(&self, len: u64) -> u64 {
        if len >= self.rules.threshold {
            len.checked_next_multiple_of(self.rules.alignment).unwrap_or(len)
        } else {
            len
        }
    }

    /// Space that has never been written, and so reads as zeros. The same on all ranks.
    pub fn raw(&mut self, len: u64) -> Result<Addr> {
        let (alignment, skew) = self.alignment_for(len);
        self.check_end(u128::from(self.end) + u128::from(alignment + skew) + u128::from(len))?;
        Ok(self.grow_at(self.aligned_end(alignment) + skew, len))
    }

    /// The address of a new object. The same on all ranks. Anchors lie together, and none crosses a page.
    pub fn anchor(&mut self) -> Addr {
        if self.slab.is_empty() {
            let len = (self.anchors * ANCHOR_LEN).clamp(4 * ANCHOR_LEN, 4 * PAGE);
            let start = self.grow(len, ANCHOR_LEN);
            self.slab = start..start + len;
        }
        self.anchors += 1;
        self.slab.start += ANCHOR_LEN;
        self.slab.start - ANCHOR_LEN
    }

    /// Any space. Rank 0 only.
    pub fn any(&mut self, len: u64) -> Addr {
        self.placed(len, |addr| addr)
    }

    /// Space for filtered chunks, of which some begin at these `offsets`. Rank 0 only.
    pub fn filtered(&mut self, len: u64, offsets: &[u64]) -> Addr {
        if len >= self.rules.threshold && self.rules.alignment > 1 {
            return self.grow(len, self.rules.alignment);
        }
        let need = Need { family: Family::Chunk, len, inner: offsets, place: &|addr| addr };
        self.free.take(&need).unwrap_or_else(|| self.grow(len, 1))
    }

    /// Space that lies inside a page if it can, and otherwise starts one. Rank 0 only.
    pub fn in_page(&mut self, len: u64) -> Addr {
        let base = self.rules.base;
        self.placed(len, |addr| {
            if (base + addr) % PAGE + len <= PAGE { addr } else { (base + addr).next_multiple_of(PAGE) - base }
        })
    }

    /// Space that starts a page. Rank 0 only.
    pub fn at_page(&mut self, len: u64) -> Addr {
        let base = self.rules.base;
        self.placed(len, |addr| (base + addr).next_multiple_of(PAGE) - base)
    }

    /// Frees space that no commit has led to.
    pub fn discard(&mut self, addr: Addr, len: u64) {
        if addr >= self.floor {
            self.free.add(addr, len);
        }
    }

    /// Frees space that the commit in progress makes unreachable. It is reused once a later commit, which
    /// met no reader, is done.
    pub fn retire(&mut self, blocks: Retired) {
        // A damaged structure may claim any bytes.
        let end = blocks.addr.saturating_add(blocks.len.saturating_mul(blocks.count));
        if self.reuses && blocks.addr >= self.floor && end <= self.end {
            self.retired[0].push(blocks);
        }
    }

    /// Frees at once what has been retired and was made since the last commit.
    pub fn discard_unpublished(&mut self) {
        for blocks in self.retired[0].extract_if(.., |blocks| blocks.addr >= self.committed_end) {
            self.free.add(blocks.addr, blocks.len * blocks.count);
        }
    }

    /// Comes before a commit's switches: a reader that arrives later is led to nothing that earlier commits freed.
    pub fn look_for_readers(&mut self, any: impl FnOnce() -> bool) {
        self.reader_stays = match self.reader_stays {
            commits @ 2.. => commits - 1,
            _ if any() => READER_STAYS,
            _ => 0,
        };
    }

    pub fn closed_end(&self) -> Addr {
        self.closed_end
    }

    /// A new end address for the superblock of a file that is being closed. Each is greater than the last, so that
    /// another program can tell from the superblock alone that the file has changed.
    pub fn next_closed_end(&mut self) -> Addr {
        self.closed_end = self.end.max(self.within_limit(self.closed_end + 1));
        self.closed_end
    }

    /// A new end address for a file that stays open, whose superblock has `stored`.
    /// Stock refuses whatever lies past the end
    /// address that it saw as it opened the file. A reader cannot always be seen, so the address always runs ahead.
    pub fn next_open_end(&mut self, stored: Addr) -> Addr {
        let end = self.next_closed_end();
        let headroom = if self.rules.may_have_readers { (end / 8).clamp(LEAST_HEADROOM, MOST_HEADROOM) } else { 0 };
        self.within_limit(end.saturating_add(headroom).max(stored + 1)).max(end)
    }

    /// The length for a file that stays open with this `end` address. Stock looks at the length before it reads the
    /// superblock, and refuses the file if a commit in between has moved the address past that.
    pub fn open_len(&self, end: Addr) -> Addr {
        let lead = if self.rules.may_have_readers { LEAST_HEADROOM / 4 } else { return end };
        self.within_limit((end / lead).saturating_add(2).saturating_mul(lead)).max(end)
    }

    /// Ends a commit on rank 0. `spoil` is given each block that is freed and has no checksum.
    pub fn recycle(&mut self, mut spoil: impl FnMut(Addr) -> Result<()>) -> Result<()> {
        let [mut latest, mut earlier] = std::mem::take(&mut self.retired);
        if self.reader_stays == 0 {
            for Retired { family, addr, len, count, is_unchecked } in earlier.drain(..) {
                if is_unchecked {
                    spoil(addr)?;
                }
                (0..count).for_each(|block| self.free.forbid_start(family, addr + block * len));
                self.free.add(addr, len * count);
            }
        }
        earlier.append(&mut latest);
        self.retired = [latest, earlier];
        Ok(())
    }

    fn alignment_for(&self, len: u64) -> (u64, u64) {
        match self.rules {
            Rules { alignment: 2.., threshold, .. } if len >= threshold => (self.rules.alignment, 0),
            Rules { block, skew, .. } if len >= LARGE.max(block.saturating_mul(16)) => (block, skew),
            Rules { skew, .. } if len >= LARGE => (PAGE, skew),
            _ => (1, 0),
        }
    }

    fn placed(&mut self, len: u64, place: impl Fn(Addr) -> Addr) -> Addr {
        let need = Need { family: Family::Metadata, len, inner: &[], place: &place };
        self.free.take(&need).unwrap_or_else(|| self.grow_at(place(self.end), len))
    }

    fn grow(&mut self, len: u64, alignment: u64) -> Addr {
        self.grow_at(self.aligned_end(alignment), len)
    }

    fn aligned_end(&self, alignment: u64) -> Addr {
        let base = self.rules.base;
        base.saturating_add(self.end).checked_next_multiple_of(alignment).unwrap_or(u64::MAX) - base
    }

    fn grow_at(&mut self, start: Addr, len: u64) -> Addr {
        self.discard(self.end, start - self.end);
        self.end = start.saturating_add(len);
        start
    }

    fn within_limit(&self, end: Addr) -> Addr {
        end.min(self.rules.limit).min(MAX_FILE_LEN - self.rules.base)
    }

    fn check_end(&self, end: u128) -> Result<()> {
        let limit = self.within_limit(u64::MAX);
        if end > limit.into() { Err(Error::Limit { what: "the size of the file", value: end, limit }) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::*;
    use crate::testing::seeded;

    fn space() -> Space {
        let rules = Rules {
            base: 512,
            limit: u64::MAX,
            block: PAGE,
            skew: 16,
            alignment: 1,
            threshold: 1,
            may_have_readers: true,
        };
        Space::new(rules, 1000)
    }

    fn metadata(addr: Addr, len: u64) -> Retired {
        Retired { family: Family::Metadata, addr, len, count: 1, is_unchecked: true }
    }

    #[test]
    fn retired_space_waits_for_two_commits_and_old_space_for_ever() {
        let mut space = space();
        let mut spoiled = Vec::new();
        let first = space.any(101);
        space.retire(metadata(first, 101));
        space.retire(metadata(500, 200));
        for _ in 0..2 {
            assert!(spoiled.is_empty() && space.any(100) > first + 1);
            let spoil = |addr| {
                spoiled.push(addr);
                Ok(())
            };
            space.recycle(spoil).unwrap();
        }
        assert_eq!(spoiled, [first]);
        assert!(space.raw(100).unwrap() > first + 1);
        assert_eq!(space.any(100), first + 1);
        assert!(space.any(100) > first + 1);
    }

    #[test]
    fn no_block_begins_where_a_freed_one_did_and_each_costs_about_a_byte() {
        let mut space = space();
        let mut starts = BTreeSet::new();
        for _ in 0..5000 {
            let addr = space.any(200);
            assert!(starts.insert(addr));
            space.retire(metadata(addr, 200));
            space.recycle(|_| Ok(())).unwrap();
        }
        assert!(space.end() < 1000 + 2 * 5000, "{}", space.end());
    }

    proptest! {
        #![proptest_config(seeded(4))]

        #[test]
        fn blocks_never_overlap(steps in prop::collection::vec((0..8, 1..3000_u64, any::<Index>()), ..=3000)) {
            let mut space = space();
            let mut live = Vec::<(Addr, u64)>::new();
            for (way, len, victim) in steps {
                let (addr, len) = match way {
                    0 => (space.raw(len).unwrap(), len),
                    1 => (space.anchor(), ANCHOR_LEN),
                    2 => (space.any(len), len),
                    3 => {
                        let addr = space.in_page(len);
                        prop_assert!((512 + addr) % PAGE + len <= PAGE);
                        (addr, len)
                    }
                    4 => (space.at_page(len), len),
                    _ if live.is_empty() => continue,
                    _ => {
                        let (addr, len) = live.swap_remove(victim.index(live.len()));
                        space.discard(addr, len);
                        continue;
                    }
                };
                prop_assert!(addr >= 1000 && addr + len <= space.end());
                prop_assert!(live.iter().all(|(other, size)| other + size <= addr || addr + len <= *other));
                live.push((addr, len));
            }
        }
    }
}
