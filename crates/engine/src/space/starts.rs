//! Addresses that must not be used again.
//!
//! A reader that holds no lock may still have the address of a block that was freed long ago. It must find the old
//! bytes there, or an error, and never another sound block. So no block begins where a freed one of its family began.
//!
//! To forbid too much is always safe. The set is kept small by closing gaps, and never by forgetting.

use std::collections::BTreeMap;
use std::ops::Range;

use h5keel_format::Addr;

/// Addresses in a row, and the commit in which the last of them was added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub start: Addr,
    pub end: Addr,
    pub commit: u64,
}

/// The stretches by their starts. No two touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Starts(BTreeMap<Addr, Stretch>);

impl Starts {
    pub fn forbid(&mut self, Range { mut start, mut end }: Range<Addr>, commit: u64) {
        while let Some((_, &known)) = self.0.range(..=end).next_back().filter(|(_, known)| known.end >= start) {
            self.0.remove(&known.start);
            (start, end) = (start.min(known.start), end.max(known.end));
        }
        self.0.insert(start, Stretch { start, end, commit });
    }

    /// The first address from `addr` on that is not forbidden.
    pub fn first_allowed(&self, addr: Addr) -> Addr {
        self.0.range(..=addr).next_back().map_or(addr, |(_, known)| known.end.max(addr))
    }

    /// The end of the last forbidden stretch that meets `range`, if any does.
    pub fn end_within(&self, range: Range<Addr>) -> Option<Addr> {
        self.0.range(..range.end).next_back().map(|(_, known)| known.end).filter(|end| *end > range.start)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn stretches(&self) -> impl Iterator<Item = Stretch> + Clone {
        self.0.values().copied()
    }

    /// Closes gaps until `most` stretches are left. The gap between two that has the lowest `worth` goes first.
    pub fn coarsen<W: Ord>(&mut self, most: usize, mut worth: impl FnMut(Stretch, Stretch) -> W) {
        let Some(surplus) = self.len().checked_sub(most).filter(|surplus| *surplus > 0) else { return };
        let pairs = self.stretches().zip(self.stretches().skip(1));
        let mut gaps: Vec<_> = pairs
            .map(|(left, right)| (worth(left, right), left.end, right.start, left.commit.max(right.commit)))
            .collect();
        gaps.select_nth_unstable(surplus - 1);
        gaps[..surplus].iter().for_each(|&(_, start, end, commit)| self.forbid(start..end, commit));
    }
}

/// The stretches must be in order, and must not touch.
impl FromIterator<Stretch> for Starts {
    fn from_iter<I: IntoIterator<Item = Stretch>>(stretches: I) -> Self {
        Self(stretches.into_iter().map(|stretch| (stretch.start, stretch)).collect())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn coarsening_allows_nothing_that_was_forbidden(addrs in prop::collection::vec(0..400_u64, ..200), most in 1..40_usize) {
            let mut starts = Starts::default();
            addrs.iter().zip(0..).for_each(|(addr, commit)| starts.forbid(*addr..addr + 1, commit));
            for addr in 0..400 {
                prop_assert_eq!(Some(starts.first_allowed(addr)), (addr..).find(|next| !addrs.contains(next)));
            }
            starts.coarsen(most, |left, right| right.end - left.start);
            prop_assert!(starts.len() <= most && addrs.iter().all(|addr| starts.first_allowed(*addr) > *addr));
        }
    }
}
