//! Which elements of a window are selected by anyone: one bit each, so overlap costs nothing.

use std::ops::Range;

#[derive(Default)]
pub struct Coverage {
    words: Vec<u64>,
}

impl Coverage {
    pub fn reset(&mut self, len: u64) {
        self.words.clear();
        // The spare word lets a pattern be stored across a word edge without a test.
        self.words.resize(len as usize / 64 + 2, 0);
    }

    /// Marks `count` runs that begin `stride` apart.
    pub fn mark(&mut self, mut at: u64, run: u64, mut count: u64, stride: u64) {
        if count >= 8 && (run..=32).contains(&stride) {
            let together = 64 / stride;
            let pattern = (0..together).fold(0u64, |pattern, turn| pattern | ((1 << run) - 1) << (turn * stride));
            while count >= together {
                let word = at as usize / 64;
                let shifted = u128::from(pattern) << (at % 64);
                self.words[word] |= shifted as u64;
                self.words[word + 1] |= (shifted >> 64) as u64;
                (at, count) = (at + together * stride, count - together);
            }
        }
        for start in (0..count).map(|turn| at + turn * stride) {
            let first = start as usize / 64;
            let last = (start + run - 1) as usize / 64;
            let head = u64::MAX << (start % 64);
            let tail = up_to(start + run - 1);
            if first == last {
                self.words[first] |= head & tail;
            } else {
                self.words[first] |= head;
                self.words[first + 1..last].fill(u64::MAX);
                self.words[last] |= tail;
            }
        }
    }

    pub fn any(&self, range: Range<u64>) -> bool {
        self.seek(true, range.clone()) < range.end
    }

    pub fn all(&self, range: Range<u64>) -> bool {
        self.seek(false, range.clone()) == range.end
    }

    /// The maximal stretches of `range` that are marked.
    pub fn marked(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        self.stretches(true, range)
    }

    /// The maximal stretches of `range` that are not marked.
    pub fn gaps(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        self.stretches(false, range)
    }

    fn stretches(&self, marked: bool, mut range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        std::iter::from_fn(move || {
            let start = self.seek(marked, range.clone());
            range.start = self.seek(!marked, start..range.end);
            (start < range.end).then_some(start..range.start)
        })
    }

    /// Marked stretches, joined across gaps of less than about `gap`.
    pub fn clusters(&self, gap: u64, mut range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        std::iter::from_fn(move || {
            let start = Some(self.seek(true, range.clone())).filter(|start| *start < range.end)?;
            let mut last = start as usize / 64;
            let limit = (range.end - 1) as usize / 64;
            let clipped = |word: usize| self.words[word] & if word == limit { up_to(range.end - 1) } else { u64::MAX };
            while let Some(word) =
                (last + 1..limit.min(last + 1 + gap as usize / 64) + 1).find(|word| clipped(*word) != 0)
            {
                last = word;
            }
            range.start = last as u64 * 64 + 64 - u64::from(clipped(last).leading_zeros());
            Some(start..range.start)
        })
    }

    /// The first element of `range` whose mark is `marked`, or the range's end.
    fn seek(&self, marked: bool, range: Range<u64>) -> u64 {
        let flip = if marked { 0 } else { u64::MAX };
        let mut at = range.start;
        while at < range.end {
            let bits = (self.words[at as usize / 64] ^ flip) >> (at % 64);
            if bits != 0 {
                return range.end.min(at + u64::from(bits.trailing_zeros()));
            }
            at = (at | 63) + 1;
        }
        range.end
    }
}

/// The bits of its word up to and including that of element `at`.
fn up_to(at: u64) -> u64 {
    u64::MAX >> (63 - at % 64)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    /// The arguments of [`Coverage::mark`].
    fn marks() -> impl Strategy<Value = (u64, u64, u64, u64)> {
        (0..500u64, prop_oneof![1..4u64, 1..100u64], 0..20u64).prop_flat_map(|(at, run, gap)| {
            let stride = run + gap;
            (1..=(2400 / stride).min(100)).prop_map(move |count| (at, run, count, stride))
        })
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn matches_a_vector_of_flags(marks in vec(marks(), 0..4), start in 0..1000u64, end in 1000..=3000u64, gap in 0..300u64) {
            let mut coverage = Coverage::default();
            let mut flags = [false; 3000];
            coverage.reset(3000);
            for (at, run, count, stride) in marks {
                coverage.mark(at, run, count, stride);
                (0..count).for_each(|turn| flags[(at + turn * stride) as usize..][..run as usize].fill(true));
            }
            let with = |marked| (start..end).filter(|at| flags[*at as usize] == marked).collect::<Vec<_>>();
            for marked in [true, false] {
                assert_eq!(coverage.stretches(marked, start..end).flatten().collect::<Vec<_>>(), with(marked));
            }
            let clusters: Vec<_> = coverage.clusters(gap, start..end).collect();
            assert!(clusters.iter().all(|cluster| flags[cluster.start as usize] && flags[cluster.end as usize - 1]));
            assert_eq!(clusters.into_iter().flatten().filter(|at| flags[*at as usize]).collect::<Vec<_>>(), with(true));
        }
    }
}
