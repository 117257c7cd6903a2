//! The pieces of a file that can be used again.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use h5keel_format::Addr;
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64;

use super::starts::Starts;

/// A search tries this many of the smallest pieces that are long enough.
const SMALLEST: usize = 8;

/// Those may all be of no use, and would stay the smallest. So it then tries this many from a place that keeps changing.
const ANYWHERE: usize = 32;

/// It then tries this many of the last pieces, in which the fewest starts are forbidden, and then the largest.
const LAST: usize = 4;

/// A block of this size goes straight after the one before it, if it can. They are then written together, and
/// mostly freed together. Smaller ones tend to live longer, and fill the gaps.
const FOLLOWS: u64 = 256;

/// A search gives a piece up after it has tried this many places in it.
const PLACES: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct FreeList {
    by_addr: BTreeMap<Addr, u64>,
    by_len: BTreeSet<(u64, Addr)>,
    bytes: u64,
    /// Where the last block that others may follow has ended.
    rover: Option<Addr>,
}

/// Where the blocks of an allocation begin.
#[derive(Clone, Copy)]
pub enum Inner<'a> {
    /// The first is at its start, and any others are at these offsets.
    At(&'a [u64]),
    /// Anywhere in it.
    Unknown,
}

/// What is asked of a piece.
pub struct Need<'a> {
    pub len: u64,
    /// The first address from a given one on that would do.
    pub place: &'a dyn Fn(Addr) -> Addr,
    /// Where its blocks may not begin.
    pub forbidden: &'a Starts,
    pub inner: Inner<'a>,
}

impl Need<'_> {
    /// The first place in `room` that meets the need.
    pub fn fit(&self, room: Range<Addr>) -> Option<Addr> {
        let mut start = (self.place)(room.start);
        for _ in 0..PLACES {
            let end = start.checked_add(self.len).filter(|end| *end <= room.end)?;
            let skip = |offset: &u64| self.forbidden.first_allowed(start + offset) - offset;
            let later = match self.inner {
                Inner::At(offsets) => [0].iter().chain(offsets).map(skip).find(|later| *later > start),
                Inner::Unknown => self.forbidden.end_within(start..end),
            };
            let Some(later) = later else { return Some(start) };
            start = (self.place)(later);
        }
        None
    }
}

impl FreeList {
    /// A damaged file can give the same bytes twice, so the piece may overlap others.
    pub fn add(&mut self, mut addr: Addr, len: u64) {
        let mut end = addr + len;
        if len == 0 {
            return;
        }
        let touching = self.by_addr.range(..=end).rev().take_while(|(at, len)| *at + *len >= addr);
        for (known, len) in touching.map(|(at, len)| (*at, *len)).collect::<SmallVec<[_; 2]>>() {
            self.remove(known, len);
            (addr, end) = (addr.min(known), end.max(known + len));
        }
        self.insert(addr, end - addr);
    }

    pub fn take(&mut self, need: &Need<'_>) -> Option<Addr> {
        let largest = self.by_len.last().copied().filter(|(len, _)| *len >= need.len)?;
        let fit = |(len, addr): (u64, Addr)| Some((len, addr, need.fit(addr..addr + len)?));
        let follows = need.len >= FOLLOWS && need.forbidden.len() > 0;
        let next = self.rover.filter(|_| follows).and_then(|addr| Some((*self.by_addr.get(&addr)?, addr)));
        // A piece that a like block has just left is of no use, since its start is forbidden.
        let least = if need.forbidden.len() > 0 { need.len + 1 + (need.len / 32).min(64) } else { need.len };
        let by_len = |(addr, len): (&Addr, &u64)| (*len, *addr);
        let anywhere = || {
            let from = xxh3_64(&self.bytes.to_le_bytes()) % self.by_addr.last_key_value()?.0.max(&1);
            let pieces = self.by_addr.range(from..).chain(self.by_addr.range(..from)).take(ANYWHERE);
            pieces.map(by_len).filter(|(len, _)| *len >= least).find_map(fit)
        };
        let (len, addr, start) = next
            .and_then(fit)
            .or_else(|| self.by_len.range((least, 0)..).copied().take(SMALLEST).find_map(fit))
            .or_else(anywhere)
            .or_else(|| self.by_addr.iter().rev().take(LAST).map(by_len).find_map(fit))
            .or_else(|| fit(largest))?;
        if follows {
            self.rover = Some(start + need.len);
        }
        self.remove(addr, len);
        self.insert(addr, start - addr);
        self.insert(start + need.len, addr + len - start - need.len);
        Some(start)
    }

    /// Takes out the piece that ends at `end`, as far as it lies above `least`. Returns where the file then ends.
    pub fn trim(&mut self, end: Addr, least: Addr) -> Addr {
        let last = self.by_addr.last_key_value().filter(|(addr, len)| *addr + *len == end && least < end);
        let Some((&addr, &len)) = last else { return end };
        self.remove(addr, len);
        self.insert(addr, least.saturating_sub(addr));
        addr.max(least)
    }

    /// The next block need not follow the last.
    pub fn start_afresh(&mut self) {
        self.rover = None;
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Whether any byte of `range` is free.
    pub fn meets(&self, range: Range<Addr>) -> bool {
        self.by_addr.range(..range.end).next_back().is_some_and(|(addr, len)| addr + len > range.start)
    }

    /// The address and the length of each piece, in the order of the file.
    pub fn pieces(&self) -> impl Iterator<Item = (Addr, u64)> {
        self.by_addr.iter().map(|(addr, len)| (*addr, *len))
    }

    /// As [`FreeList::pieces`], with the largest first.
    pub fn largest(&self) -> impl Iterator<Item = (Addr, u64)> {
        self.by_len.iter().rev().map(|(len, addr)| (*addr, *len))
    }

    fn insert(&mut self, addr: Addr, len: u64) {
        if len > 0 {
            self.by_addr.insert(addr, len);
            self.by_len.insert((len, addr));
            self.bytes += len;
        }
    }

    fn remove(&mut self, addr: Addr, len: u64) {
        self.by_addr.remove(&addr);
        self.by_len.remove(&(len, addr));
        self.bytes -= len;
    }
}

/// The pieces must not touch.
impl FromIterator<(Addr, u64)> for FreeList {
    fn from_iter<I: IntoIterator<Item = (Addr, u64)>>(pieces: I) -> Self {
        let by_addr: BTreeMap<_, _> = pieces.into_iter().collect();
        let by_len = by_addr.iter().map(|(addr, len)| (*len, *addr)).collect();
        Self { bytes: by_addr.values().sum(), by_addr, by_len, rover: None }
    }
}
