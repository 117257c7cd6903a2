//! Rules out most names that are not stored, without a descent of the index. Every new link or attribute asks.

/// With this many, about one absent name in 200 still needs the index.
const BITS_PER_NAME: u64 = 16;

/// A Bloom filter of the names' hashes. Each has its four bits in one word, so a look costs one cache miss.
#[derive(Debug)]
pub(super) struct Sieve {
    words: Vec<u64>,
}

impl Sieve {
    pub fn for_count(names: u64) -> Self {
        Self { words: vec![0; (names.saturating_mul(BITS_PER_NAME) / 64).clamp(1, 1 << 26) as usize] }
    }

    pub fn add(&mut self, hash: u32) {
        let (word, bits) = self.place(hash);
        self.words[word] |= bits;
    }

    pub fn may_hold(&self, hash: u32) -> bool {
        let (word, bits) = self.place(hash);
        self.words[word] & bits == bits
    }

    fn place(&self, hash: u32) -> (usize, u64) {
        let mixed = u64::from(hash).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let bits = [40, 46, 52, 58].into_iter().fold(0, |bits, shift| bits | 1 << (mixed >> shift & 63));
        (((u64::from(hash) * self.words.len() as u64) >> 32) as usize, bits)
    }
}

#[cfg(test)]
mod tests {
    use h5keel_judge::property::check;
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn it_holds_what_was_added_and_little_else() {
        let hashes = || vec(any::<u32>().no_shrink(), 10_000);
        check(2, (hashes(), hashes()), |(added, absent)| {
            let mut sieve = Sieve::for_count(10_000);
            added.iter().for_each(|hash| sieve.add(*hash));
            assert!(added.iter().all(|hash| sieve.may_hold(*hash)));
            assert!(absent.iter().filter(|hash| sieve.may_hold(**hash)).count() < 100);
        });
    }
}
