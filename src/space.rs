//! Which bytes of the file are free.
//!
//! Every rank holds a [`Space`]. Anchors and unfiltered data come from its end, by calls that all ranks make alike,
//! so they get the same addresses without a message. Only rank 0 reuses space, and it tells the others the new end.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::error::{Error, Result};
use crate::format::header::ANCHOR_LEN;
use crate::format::{Addr, PAGE};
use crate::storage::MAX_FILE_LEN;

/// Raw data of this size starts on a block of the file system.
const LARGE: u64 = 256 << 10;

/// How many pieces are tried for one that lets a block lie inside a page.
const TRIES: usize = 16;

/// A reader that has been seen is taken to be there for this many commits, since looking can keep it out for a moment.
const READER_STAYS: u32 = 16;

/// The limits of how far the end address runs ahead once there has been a reader.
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
}

pub struct Space {
    rules: Rules,
    end: Addr,
    /// What lies below this was there when the file was opened. Others may lead to it, so it is never reused.
    floor: Addr,
    slab: Range<Addr>,
    anchors: u64,
    by_addr: BTreeMap<Addr, u64>,
    by_len: BTreeSet<(u64, Addr)>,
    /// Freed by the commit in progress, and by earlier ones. A reader of an earlier commit may still be there.
    retired: [Vec<(Addr, u64)>; 2],
    /// `None` until there has been a reader, and then for how many more commits it counts as present.
    reader: Option<u32>,
    pub reuses: bool,
}

impl Space {
    pub fn new(rules: Rules, end: Addr) -> Self {
        let (by_addr, by_len, retired) = Default::default();
        Self { rules, end, floor: end, slab: 0..0, anchors: 0, by_addr, by_len, retired, reader: None, reuses: true }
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
        self.reuse(len, |addr| addr).unwrap_or_else(|| self.grow(len, 1))
    }

    /// Space for filtered chunks. Rank 0 only.
    pub fn filtered(&mut self, len: u64) -> Addr {
        match len >= self.rules.threshold && self.rules.alignment > 1 {
            true => self.grow(len, self.rules.alignment),
            false => self.any(len),
        }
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
    pub fn discard(&mut self, mut addr: Addr, mut len: u64) {
        if addr < self.floor || len == 0 {
            return;
        }
        if let Some((&before, &size)) =
            self.by_addr.range(..addr).next_back().filter(|(before, size)| *before + *size == addr)
        {
            self.remove(before, size);
            (addr, len) = (before, len + size);
        }
        if let Some(&size) = self.by_addr.get(&(addr + len)) {
            self.remove(addr + len, size);
            len += size;
        }
        self.by_addr.insert(addr, len);
        self.by_len.insert((len, addr));
    }

    /// Frees space that the commit in progress makes unreachable. It is reused once a later commit, which
    /// met no reader, is done.
    pub fn retire(&mut self, addr: Addr, len: u64) {
        // A damaged structure may claim any bytes.
        if self.reuses && addr.saturating_add(len) <= self.end {
            self.retired[0].push((addr, len));
        }
    }

    /// Comes before a commit's switches: a reader that arrives later is led to nothing that earlier commits freed.
    pub fn look_for_readers(&mut self, any: impl FnOnce() -> bool) {
        self.reader = match self.reader {
            Some(commits @ 2..) => Some(commits - 1),
            _ if any() => Some(READER_STAYS),
            seen => seen.map(|_| 0),
        };
    }

    /// The end address for the superblock, which has `stored`. A reader refuses whatever lies past the end address
    /// that it saw as it opened the file, so for its sake that runs ahead.
    pub fn claim(&self, stored: Addr) -> Addr {
        let headroom = self.reader.map_or(0, |_| (self.end / 8).clamp(LEAST_HEADROOM, MOST_HEADROOM));
        let ahead = self.end.saturating_add(headroom);
        match self.check_end(ahead.into()) {
            Ok(()) if stored < self.end + headroom / 2 => ahead,
            _ => stored.max(self.end),
        }
    }

    pub fn committed(&mut self) {
        let [mut latest, mut earlier] = std::mem::take(&mut self.retired);
        if self.reader.is_none_or(|commits| commits == 0) {
            earlier.drain(..).for_each(|(addr, len)| self.discard(addr, len));
        }
        earlier.append(&mut latest);
        self.retired = [latest, earlier];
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
        self.reuse(len, &place).unwrap_or_else(|| self.grow_at(place(self.end), len))
    }

    fn reuse(&mut self, len: u64, place: impl Fn(Addr) -> Addr) -> Option<Addr> {
        let fits = |(size, addr): &&(u64, Addr)| place(*addr) + len <= addr + size;
        let sure = || self.by_len.range((len.saturating_add(PAGE), 0)..).next();
        let &(size, addr) = self.by_len.range((len, 0)..).take(TRIES).find(fits).or_else(sure)?;
        let start = place(addr);
        self.remove(addr, size);
        self.discard(addr, start - addr);
        self.discard(start + len, addr + size - start - len);
        Some(start)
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

    fn remove(&mut self, addr: Addr, len: u64) {
        self.by_addr.remove(&addr);
        self.by_len.remove(&(len, addr));
    }

    fn check_end(&self, end: u128) -> Result<()> {
        let limit = self.rules.limit.min(MAX_FILE_LEN - self.rules.base);
        if end > limit.into() { Err(Error::Limit { what: "the size of the file", value: end, limit }) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn space() -> Space {
        Space::new(Rules { base: 512, limit: u64::MAX, block: PAGE, skew: 16, alignment: 1, threshold: 1 }, 1000)
    }

    #[test]
    fn retired_space_waits_for_two_commits_and_old_space_for_ever() {
        let mut space = space();
        let first = space.any(100);
        space.retire(first, 100);
        space.retire(500, 100);
        for _ in 0..2 {
            assert!(space.any(100) > first);
            space.committed();
        }
        assert!(space.raw(100).unwrap() > first);
        assert_eq!(space.any(100), first);
        assert!(space.any(100) > first);
    }

    #[test]
    fn blocks_never_overlap() {
        let (mut space, mut random, mut live) = (space(), fastrand::Rng::with_seed(3), Vec::<(Addr, u64)>::new());
        for _ in 0..3000 {
            let len = random.u64(1..3000);
            let (addr, len) = match random.u8(..8) {
                0 => (space.raw(len).unwrap(), len),
                1 => (space.anchor(), ANCHOR_LEN),
                2 => (space.any(len), len),
                3 => {
                    let addr = space.in_page(len);
                    assert!((512 + addr) % PAGE + len <= PAGE);
                    (addr, len)
                }
                4 => (space.at_page(len), len),
                _ if live.is_empty() => continue,
                _ => {
                    let (addr, len) = live.swap_remove(random.usize(..live.len()));
                    space.discard(addr, len);
                    continue;
                }
            };
            assert!(addr >= 1000 && addr + len <= space.end());
            assert!(live.iter().all(|(other, size)| other + size <= addr || addr + len <= *other));
            live.push((addr, len));
        }
    }
}
