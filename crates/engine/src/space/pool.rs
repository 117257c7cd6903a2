//! Rank 0's knowledge of the space that is free, or will be once no reader and no power loss can bring it back into use.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use h5keel_format::Addr;

use super::free::{FreeList, Inner, Need};
use super::retired::{Family, Former, Retired};
use super::starts::{Starts, Stretch};

/// A reader that has been seen is taken to be there for this many commits, since looking can keep it out for a moment.
const READER_STAYS: u32 = 16;

/// A commit that frees this many bytes, or blocks, waits for the disk if it must, so that they can be reused at once.
const WORTH_A_SYNC: u64 = 1 << 20;
const MANY_BLOCKS: usize = 4096;

/// A flush looks for readers only when this many bytes wait to be reused. Looking costs as much as a small commit.
const WORTH_A_LOOK: u64 = 6 << 10;

/// Freed links wait until a quarter of the file's size of later ones has been freed, within these limits.
const LEAST_LINKS_KEPT: u64 = 128 << 10;
const MOST_LINKS_KEPT: u64 = 4 << 20;
const MOST_LINK_BLOCKS: usize = 1024;

/// No block of metadata is smaller.
const LEAST_BLOCK: u64 = 32;

/// Blocks near one that was freed this few commits ago are likely to be freed soon.
const YOUNG: u64 = 8;

/// The end addresses that the file has had are kept as at most twice this many stretches.
const END_STRETCHES: usize = 32;

#[derive(Default)]
pub struct Pool {
    pub(super) free: FreeList,
    /// Where [`Former::Summed`] chunks were.
    pub(super) for_chunks: FreeList,
    /// For each [`Family`].
    pub(super) starts: [Starts; 3],
    /// The end addresses that the superblock has had. None comes twice, so that it shows any change of the file.
    pub(super) ends: Starts,
    /// Freed by the commit in progress.
    pub(super) latest: Vec<Retired>,
    /// Freed by earlier commits. A reader of an earlier commit may still be there.
    pub(super) earlier: Vec<Retired>,
    /// [`Former::Links`] that no reader with a lock needs, oldest first.
    pub(super) links: VecDeque<Retired>,
    /// For collections of the global heap, the objects that nothing leads to.
    pub dead_objects: BTreeMap<Addr, BTreeSet<u16>>,
    /// Counts the commits of all openings.
    pub(super) commit: u64,
    /// The bytes that have been in use and then been freed, unlike the gaps that alignment leaves.
    pub(super) freed: u64,
    /// For how many more commits a reader counts as present.
    reader_stays: u32,
}

impl Pool {
    pub(super) fn need<'a>(
        &'a self,
        family: Family,
        (len, inner): (u64, Inner<'a>),
        place: &'a dyn Fn(Addr) -> Addr,
    ) -> Need<'a> {
        Need { len, place, forbidden: &self.starts[family as usize], inner }
    }

    /// Unfiltered data has no `family`.
    pub(super) fn take(
        &mut self,
        family: Option<Family>,
        (len, inner): (u64, Inner<'_>),
        place: &dyn Fn(Addr) -> Addr,
    ) -> Option<Addr> {
        let none = Starts::default();
        let need = Need { len, place, forbidden: family.map_or(&none, |family| &self.starts[family as usize]), inner };
        self.free.take(&need)
    }

    pub(super) fn take_for_chunks(
        &mut self,
        (len, inner): (u64, Inner<'_>),
        place: &dyn Fn(Addr) -> Addr,
    ) -> Option<Addr> {
        self.for_chunks.take(&Need { len, place, forbidden: &self.starts[Family::Chunk as usize], inner })
    }

    pub(super) fn retire(&mut self, blocks: Retired) {
        match self.latest.last_mut() {
            Some(last) if (last.former, blocks.former, last.end()) == (Former::Data, Former::Data, blocks.addr) => {
                *last = Retired::one(Former::Data, last.addr, last.bytes() + blocks.bytes());
            }
            _ => self.latest.push(blocks),
        }
    }

    /// Makes blocks free at once.
    pub(super) fn release(&mut self, blocks: Retired) {
        if let Some(family) = blocks.former.family() {
            for addr in (0..blocks.count).map(|block| blocks.addr + block * blocks.len) {
                self.starts[family as usize].forbid(addr..addr + 1, self.commit);
            }
        }
        let list = if blocks.former == Former::Summed { &mut self.for_chunks } else { &mut self.free };
        list.add(blocks.addr, blocks.bytes());
        self.freed = self.freed.saturating_add(blocks.bytes());
    }

    /// Whether the commit in progress frees so much that it should not wait for the next.
    pub fn frees_much(&self) -> bool {
        self.latest.len() >= MANY_BLOCKS || self.latest.iter().map(Retired::bytes).sum::<u64>() >= WORTH_A_SYNC
    }

    /// Whether it is time to reuse what earlier commits have freed. `any` looks for a reader.
    pub fn may_recycle(&mut self, is_closing: bool, any: impl FnOnce() -> bool) -> bool {
        let is_due = || {
            let waiting: u64 = self.earlier.iter().map(Retired::bytes).sum();
            waiting >= if is_closing { 1 } else { WORTH_A_LOOK } || self.frees_much()
        };
        self.reader_stays = match self.reader_stays {
            commits @ 2.. if !is_closing => commits - 1,
            _ if self.earlier.len() < MANY_BLOCKS && !is_due() => return false,
            _ if any() => READER_STAYS,
            _ => 0,
        };
        self.reader_stays == 0
    }

    /// Ends a commit. What it has freed is among what earlier ones have from now on.
    pub fn advance(&mut self) {
        self.earlier.append(&mut self.latest);
        self.commit += 1;
        self.free.start_afresh();
    }

    /// Frees what earlier commits have retired. Returns the blocks that must be spoiled before any is written.
    pub(super) fn recycle(&mut self, file_len: u64) -> Vec<Addr> {
        let earlier = std::mem::take(&mut self.earlier);
        for blocks in &earlier {
            if blocks.former == Former::Links { self.links.push_back(*blocks) } else { self.release(*blocks) }
        }
        let most = (file_len / 4).clamp(LEAST_LINKS_KEPT, MOST_LINKS_KEPT);
        let mut kept: u64 = self.links.iter().map(Retired::bytes).sum();
        while let Some(&oldest) = self.links.front()
            && (kept - oldest.bytes() >= most || self.links.len() > MOST_LINK_BLOCKS)
        {
            self.links.pop_front();
            self.release(oldest);
            kept -= oldest.bytes();
        }
        earlier.iter().filter(|blocks| blocks.former == Former::Unchecked).map(|blocks| blocks.addr).collect()
    }

    /// The first end address from `least` on that the file has not had.
    pub(super) fn new_end(&mut self, least: Addr) -> Addr {
        let end = self.ends.first_allowed(least);
        self.ends.forbid(end..end.saturating_add(1), 0);
        if self.ends.len() > 2 * END_STRETCHES {
            // Stretches of like length leave places to which a file can shrink all along it.
            self.ends.coarsen(END_STRETCHES, |left, right| right.end - left.start);
        }
        end
    }

    /// The address and the length of all that nothing leads to, whether or not it may be reused yet, in order.
    pub fn unused(&self) -> Vec<(Addr, u64)> {
        let waiting = self.waiting().map(|blocks| (blocks.addr, blocks.bytes()));
        let mut pieces: Vec<_> = self.free.pieces().chain(self.for_chunks.pieces()).chain(waiting).collect();
        pieces.sort();
        pieces.dedup_by(|next, kept| {
            let touches = next.0 <= kept.0 + kept.1;
            if touches {
                kept.1 = kept.1.max(next.0 + next.1 - kept.0);
            }
            touches
        });
        pieces
    }

    /// Forbids more starts, if that is needed to keep their record short. A gap with no unused byte costs nothing to
    /// close until its blocks are freed, which is least likely for the oldest.
    pub(super) fn coarsen(&mut self, few: usize, most: usize) {
        if self.starts.iter().all(|starts| starts.len() <= 2 * few) {
            return;
        }
        let (unused, commit) = (self.unused(), self.commit);
        let node = self.churning_len().map_or(0, |len| len - 1);
        let needed = || {
            let mut pieces = unused.iter().filter(|(_, len)| *len >= LEAST_BLOCK).peekable();
            move |left: Stretch, right: Stretch| {
                while pieces.next_if(|(addr, len)| addr + len <= left.end).is_some() {}
                let is_young = left.commit.max(right.commit) + YOUNG > commit;
                let may_hold_node = (node..=4 * node).contains(&(right.start - left.end));
                is_young || may_hold_node || pieces.peek().is_some_and(|(addr, _)| *addr < right.start)
            }
        };
        for starts in &mut self.starts {
            let (mut is_needed, pairs) = (needed(), starts.stretches().zip(starts.stretches().skip(1)));
            let kept = most.min(few + pairs.filter(|(left, right)| is_needed(*left, *right)).count());
            let mut is_needed = needed();
            if starts.len() > kept + few {
                starts.coarsen(kept, |left, right| (is_needed(left, right), left.commit.max(right.commit)));
            }
        }
    }

    /// The length of the nodes of indexes, or the collections, that have just been freed, if any have. Another of their
    /// kind may then be next, however old it is.
    pub(super) fn churning_len(&self) -> Option<u64> {
        self.earlier.iter().filter(|blocks| blocks.former == Former::Unchecked).map(|blocks| blocks.len).min()
    }

    pub(super) fn unused_bytes(&self) -> u64 {
        self.free.bytes() + self.for_chunks.bytes() + self.waiting().map(Retired::bytes).sum::<u64>()
    }

    fn waiting(&self) -> impl Iterator<Item = &Retired> {
        self.latest.iter().chain(&self.earlier).chain(&self.links)
    }
}
