//! Regular hyperslabs, as callers describe them.

use std::ops::Range;

use smallvec::SmallVec;

use super::error::{Result, SelectionError};
use crate::UNLIMITED;

/// One dimension of a regular hyperslab: `count` blocks of `block` indices, `stride` apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stripe {
    pub start: u64,
    pub stride: u64,
    pub count: u64,
    pub block: u64,
}

/// A regular hyperslab, slowest dimension first.
pub type Slab = SmallVec<[Stripe; 4]>;

impl Stripe {
    /// A single block.
    pub fn solid(start: u64, block: u64) -> Self {
        Self { start, stride: block.max(1), count: 1, block }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0 || self.block == 0
    }

    pub fn is_unlimited(&self) -> bool {
        self.count == UNLIMITED || self.block == UNLIMITED
    }

    /// The same indices, with blocks that touch joined into one.
    pub(super) fn joined(self) -> Self {
        if self.count == 1 || self.stride == self.block { Self::solid(self.start, self.len()) } else { self }
    }

    /// As stock HDF5 reports and stores a stripe that it has worked out: joined, and with a stride of 1 if none is needed.
    /// An unlimited count of blocks stays apart, for a virtual dataset names a source after each.
    pub(super) fn simplified(self) -> Self {
        if self.count == 1 || self.stride == self.block && self.count != UNLIMITED {
            Self { start: self.start, stride: 1, count: 1, block: self.count.saturating_mul(self.block) }
        } else {
            self
        }
    }

    /// How many indices there are.
    pub(super) fn len(&self) -> u64 {
        self.count * self.block
    }

    pub(super) fn last_block(&self) -> u64 {
        self.start + (self.count - 1) * self.stride
    }

    pub(super) fn end(&self) -> u64 {
        self.last_block() + self.block
    }

    /// How many of the indices are below `index`.
    pub(super) fn below(&self, index: u64) -> u64 {
        if index <= self.start {
            0
        } else if index >= self.end() {
            self.len()
        } else {
            let past = index - self.start;
            past / self.stride * self.block + (past % self.stride).min(self.block)
        }
    }

    /// The index that has `n` others below it.
    pub(super) fn nth(&self, n: u64) -> u64 {
        self.start + n / self.block * self.stride + n % self.block
    }

    /// The least index in `range`.
    pub(super) fn first_in(&self, range: &Range<u64>) -> Option<u64> {
        let n = self.below(range.start);
        (n < self.len()).then(|| self.nth(n)).filter(|&index| index < range.end)
    }

    /// What lies in `range`: at most a cut block, whole blocks, and another cut block.
    /// Each part comes with the number of indices below it.
    pub(super) fn clipped(self, range: &Range<u64>) -> impl Iterator<Item = (u64, Self)> + use<> {
        let (mut from, to) = (self.below(range.start), self.below(range.end));
        std::iter::from_fn(move || {
            let left = to.checked_sub(from).filter(|&left| left > 0)?;
            let below = from;
            let start = self.nth(from);
            let into = from % self.block;
            let part = if into > 0 || left < self.block {
                Self::solid(start, left.min(self.block - into))
            } else {
                Self { start, count: left / self.block, ..self }
            };
            from += part.len();
            Some((below, part))
        })
    }

    /// For an unlimited stripe, a bounded one that is the same below `end`.
    pub(super) fn reaching(self, end: u64) -> Self {
        let room = end.saturating_sub(self.start).min(UNLIMITED - 1);
        match (self.count, self.block) {
            (UNLIMITED, _) => Self { count: room.div_ceil(self.stride), ..self },
            (_, UNLIMITED) => Self { block: room, ..self },
            _ => self,
        }
    }
}

/// Checks what can be checked without an extent. The methods of [`Stripe`] rely on it not to overflow.
pub(super) fn validate(slab: &[Stripe]) -> Result<()> {
    for (dimension, &Stripe { stride, count, block, .. }) in slab.iter().enumerate() {
        if stride == 0 {
            return Err(SelectionError::ZeroStride { dimension });
        }
        if count > 1 && stride < block {
            return Err(SelectionError::Overlap { dimension, block, stride });
        }
    }
    if slab.iter().any(Stripe::is_empty) {
        return Ok(());
    }
    if slab.iter().flat_map(|stripe| [stripe.count, stripe.block]).filter(|&n| n == UNLIMITED).count() > 1 {
        return Err(SelectionError::TwiceUnlimited);
    }
    let end = |s: &Stripe| (s.count - 1).checked_mul(s.stride)?.checked_add(s.start)?.checked_add(s.block);
    if slab.iter().any(|stripe| !stripe.is_unlimited() && end(stripe).is_none()) {
        return Err(SelectionError::Overflow("the end of the hyperslab"));
    }
    Ok(())
}
