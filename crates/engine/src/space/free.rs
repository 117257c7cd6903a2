//! The pieces of a file that can be used again.
//!
//! A reader that holds no lock may still have the address of a block that was freed long ago. It must find the old
//! bytes there, or an error, and never another sound block. So no block begins where a freed one of its family began.

use std::collections::{BTreeMap, BTreeSet};

use h5keel_format::Addr;
use rustc_hash::FxHashMap;

/// How many of the smallest pieces that are long enough are tried, before the largest.
const TRIES: usize = 16;

/// A block of one family is never taken for one of the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    Metadata,
    Chunk,
}

#[derive(Default)]
pub(super) struct FreeList {
    by_addr: BTreeMap<Addr, u64>,
    by_len: BTreeSet<(u64, Addr)>,
    /// Where freed blocks began, as a bit for each of 64 addresses.
    starts: FxHashMap<(Family, u64), u64>,
}

/// What is asked of a piece.
pub(super) struct Need<'a> {
    pub family: Family,
    pub len: u64,
    /// Where further blocks begin, if it is for several.
    pub inner: &'a [u64],
    /// The first address from a given one on that would do.
    pub place: &'a dyn Fn(Addr) -> Addr,
}

impl FreeList {
    pub fn add(&mut self, mut addr: Addr, mut len: u64) {
        if len == 0 {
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

    pub fn forbid_start(&mut self, family: Family, addr: Addr) {
        *self.starts.entry((family, addr / 64)).or_default() |= 1 << (addr % 64);
    }

    pub fn take(&mut self, need: &Need<'_>) -> Option<Addr> {
        let long_enough = self.by_len.range((need.len, 0)..);
        let mut pieces = long_enough.clone().take(TRIES).chain(long_enough.rev().take(1));
        let (size, addr, start) = pieces.find_map(|&(size, addr)| Some((size, addr, self.fit(need, addr, size)?)))?;
        self.remove(addr, size);
        self.add(addr, start - addr);
        self.add(start + need.len, addr + size - start - need.len);
        Some(start)
    }

    fn fit(&self, need: &Need<'_>, addr: Addr, size: u64) -> Option<Addr> {
        let mut start = (need.place)(addr);
        while start + need.len <= addr + size {
            let skipped = |offset: &u64| self.forbidden_from(need.family, start + offset);
            match [0].iter().chain(need.inner).map(skipped).find(|skipped| *skipped > 0) {
                Some(skipped) => start = (need.place)(start + skipped),
                None => return Some(start),
            }
        }
        None
    }

    /// How many starts in a row are forbidden, as far as one word tells.
    fn forbidden_from(&self, family: Family, addr: Addr) -> u64 {
        self.starts.get(&(family, addr / 64)).map_or(0, |word| (word >> (addr % 64)).trailing_ones().into())
    }

    fn remove(&mut self, addr: Addr, len: u64) {
        self.by_addr.remove(&addr);
        self.by_len.remove(&(len, addr));
    }
}
