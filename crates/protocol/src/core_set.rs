//! Some of a node's cores, as ranks tell each other of them.

use serde::{Deserialize, Serialize};

/// A bit for each core, by the kernel's numbers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CoreSet(Vec<u8>);

impl CoreSet {
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        (0..8 * self.0.len()).filter(|core| self.0[core / 8] >> (core % 8) & 1 == 1)
    }

    pub(super) fn union(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours | theirs)
    }

    pub(super) fn intersection(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours & theirs)
    }

    pub(super) fn without(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours & !theirs)
    }

    fn combine(&self, other: &Self, with: fn(u8, u8) -> u8) -> Self {
        let byte = |set: &Self, at: usize| set.0.get(at).copied().unwrap_or(0);
        Self((0..self.0.len().max(other.0.len())).map(|at| with(byte(self, at), byte(other, at))).collect())
    }
}

impl FromIterator<usize> for CoreSet {
    fn from_iter<I: IntoIterator<Item = usize>>(cores: I) -> Self {
        let mut bits = Vec::new();
        for core in cores {
            bits.resize(bits.len().max(core / 8 + 1), 0);
            bits[core / 8] |= 1 << (core % 8);
        }
        Self(bits)
    }
}
