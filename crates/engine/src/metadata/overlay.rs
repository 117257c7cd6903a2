//! Writes in place that wait for the next commit. Reads of metadata see them as if they had been made.

use h5keel_format::{Addr, PAGE};
use rustc_hash::FxHashMap;

use crate::commit::Step;

/// By each page that they touch, oldest first.
#[derive(Default)]
pub struct Overlay(FxHashMap<u64, Vec<(Addr, Vec<u8>)>>);

fn pages(addr: Addr, len: usize) -> std::ops::Range<u64> {
    addr / PAGE..(addr + len as u64).div_ceil(PAGE)
}

impl Overlay {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, steps: &[Step]) {
        for (addr, bytes) in steps.iter().flatten() {
            for page in pages(*addr, bytes.len()) {
                let writes = self.0.entry(page).or_default();
                writes.retain(|(older, old)| older < addr || older + old.len() as u64 > addr + bytes.len() as u64);
                writes.push((*addr, bytes.to_vec()));
            }
        }
    }

    /// Changes `bytes`, which were read at `addr`.
    pub fn apply(&self, addr: Addr, bytes: &mut [u8]) {
        for page in pages(addr, bytes.len()).take_while(|_| !self.is_empty()) {
            for (at, new) in self.0.get(&page).into_iter().flatten() {
                let start = addr.max(*at).max(page * PAGE);
                let end = (addr + bytes.len() as u64).min(at + new.len() as u64).min((page + 1) * PAGE);
                if start < end {
                    bytes[(start - addr) as usize..(end - addr) as usize]
                        .copy_from_slice(&new[(start - at) as usize..(end - at) as usize]);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(8))]

        #[test]
        fn a_read_sees_the_writes_in_their_order(
            steps in prop::collection::vec((0..15_000_usize, 1..3000_usize, 0..10_000_usize, 0..10_000_usize), ..=200),
        ) {
            let mut overlay = Overlay::default();
            let mut model = vec![0; 20_000];
            for ((addr, len, start, count), value) in steps.into_iter().zip(1..) {
                model[addr..addr + len].fill(value);
                overlay.add(&[vec![(addr as u64, vec![value; len].into())]]);
                let mut read = vec![0; count];
                overlay.apply(start as u64, &mut read);
                prop_assert_eq!(&read, &model[start..start + count]);
            }
        }
    }
}
