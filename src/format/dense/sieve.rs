//! Rules out most names that are not stored, without a descent of the index. Every new link or attribute asks.

/// One absent name in this many, at the worst, still needs the index.
const BITS_PER_NAME: u64 = 16;

/// A bit for each range of hashes.
#[derive(Debug)]
pub(super) struct Sieve {
    words: Vec<u64>,
    shift: u32,
}

impl Sieve {
    pub fn for_count(names: u64) -> Self {
        let bits = names.saturating_mul(BITS_PER_NAME).clamp(64, 1 << 32).next_power_of_two();
        Self { words: vec![0; (bits / 64) as usize], shift: 32 - bits.ilog2() }
    }

    pub fn add(&mut self, hash: u32) {
        let bit = hash >> self.shift;
        self.words[bit as usize / 64] |= 1 << (bit % 64);
    }

    pub fn may_hold(&self, hash: u32) -> bool {
        let bit = hash >> self.shift;
        self.words[bit as usize / 64] & 1 << (bit % 64) != 0
    }
}
