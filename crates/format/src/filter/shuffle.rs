//! The shuffle filter: every element's first byte, then every second byte, and so on.
//!
//! Parting a block's even bytes from its odd ones, `n` times over, shuffles elements of `2^n` bytes.
//! That one step is a loop that compilers vectorise on any processor, and a block stays in cache.

use super::transform::{Checksums, Outcome, Transform, front, grow};

const BLOCK: usize = 4096;

/// Past this size a block has too few elements for its planes to be worth copying.
const MAX_FAST_SIZE: usize = 64;

pub struct Shuffle {
    size: usize,
    blocks: Box<[[u8; BLOCK]; 2]>,
}

impl Shuffle {
    pub fn new(values: &[u32]) -> Option<Self> {
        let &[size @ 1..=u32::MAX] = values else { return None };
        Some(Self { size: size as usize, blocks: Box::new([[0; BLOCK]; 2]) })
    }

    /// Copies what is not shuffled, which is any partial element at the end, and returns the rest of both.
    fn whole_elements<'a>(&self, input: &'a [u8], out: &'a mut [u8]) -> Option<(&'a [u8], &'a mut [u8])> {
        let whole = if self.size == 1 { 0 } else { input.len() / self.size * self.size };
        out[whole..].copy_from_slice(&input[whole..]);
        (whole > 0).then(|| (&input[..whole], &mut out[..whole]))
    }

    /// How many times a block is parted, if this size goes by blocks.
    fn steps(&self) -> Option<u32> {
        (self.size.is_power_of_two() && self.size <= MAX_FAST_SIZE).then(|| self.size.ilog2())
    }

    fn shuffle(&mut self, input: &[u8], out: &mut [u8]) {
        let size = self.size;
        let count = input.len() / self.size;
        let Some(steps) = self.steps() else {
            for (byte, plane) in out.chunks_exact_mut(count).enumerate() {
                plane.iter_mut().zip(input.chunks_exact(size)).for_each(|(to, element)| *to = element[byte]);
            }
            return;
        };
        for (number, block) in input.chunks(BLOCK).enumerate() {
            let [mut latest, mut next] = self.blocks.each_mut().map(|scratch| &mut scratch[..block.len()]);
            part(block, latest);
            for _ in 1..steps {
                part(latest, next);
                std::mem::swap(&mut latest, &mut next);
            }
            let start = number * (BLOCK >> steps);
            let len = block.len() >> steps;
            for byte in 0..size {
                out[byte * count + start..][..len].copy_from_slice(&latest[byte * len..][..len]);
            }
        }
    }

    fn unshuffle(&mut self, input: &[u8], out: &mut [u8]) {
        let size = self.size;
        let count = input.len() / self.size;
        let Some(steps) = self.steps() else {
            for (byte, plane) in input.chunks_exact(count).enumerate() {
                plane.iter().zip(out.chunks_exact_mut(size)).for_each(|(from, element)| element[byte] = *from);
            }
            return;
        };
        for (number, block) in out.chunks_mut(BLOCK).enumerate() {
            let [mut latest, mut next] = self.blocks.each_mut().map(|scratch| &mut scratch[..block.len()]);
            let start = number * (BLOCK >> steps);
            let len = block.len() >> steps;
            for byte in 0..size {
                latest[byte * len..][..len].copy_from_slice(&input[byte * count + start..][..len]);
            }
            for _ in 1..steps {
                weave(latest, next);
                std::mem::swap(&mut latest, &mut next);
            }
            weave(latest, block);
        }
    }
}

/// Even bytes to the first half, and odd bytes to the second.
#[inline(never)]
fn part(input: &[u8], out: &mut [u8]) {
    let (evens, odds) = out.split_at_mut(input.len() / 2);
    for ((&pair, even), odd) in input.as_chunks().0.iter().zip(evens).zip(odds) {
        let pair = u16::from_le_bytes(pair);
        (*even, *odd) = (pair as u8, (pair >> 8) as u8);
    }
}

/// The inverse of [`part`].
#[inline(never)]
fn weave(input: &[u8], out: &mut [u8]) {
    let (evens, odds) = input.split_at(input.len() / 2);
    for ((pair, &even), &odd) in out.as_chunks_mut().0.iter_mut().zip(evens).zip(odds) {
        *pair = [even, odd];
    }
}

impl Transform for Shuffle {
    fn encode(&mut self, input: &[u8], out: &mut Vec<u8>) -> Outcome<()> {
        if let Some((input, out)) = self.whole_elements(input, grow(out, input.len())?) {
            self.shuffle(input, out);
        }
        Ok(())
    }

    fn decode(&mut self, input: &[u8], out: &mut [u8], _: Checksums) -> Outcome<usize> {
        if let Some((input, out)) = self.whole_elements(input, front(out, input.len())?) {
            self.unshuffle(input, out);
        }
        Ok(input.len())
    }
}

#[cfg(test)]
mod tests {
    use h5keel_judge::property::check;
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_size_and_length_matches_the_definition() {
        check(1, vec(any::<u8>(), 2 * BLOCK + 5 * 128 + 1), |noise| {
            for size in [1, 2, 3, 4, 8, 12, 16, 64, 128] {
                for len in [0, 1, size, 400, 403, BLOCK, 2 * BLOCK + 5 * size + 1] {
                    let raw = &noise[..len];
                    let count = len / size;
                    let expected =
                        (0..len).map(|at| raw[if at < count * size { at % count * size + at / count } else { at }]);
                    let mut shuffle = Shuffle::new(&[size as u32]).unwrap();
                    let mut stored = vec![];
                    let mut back = vec![0; len];
                    shuffle.encode(raw, &mut stored).unwrap();
                    assert!(stored.iter().copied().eq(expected), "{len} bytes in elements of {size}");
                    assert_eq!(shuffle.decode(&stored, &mut back, Checksums::Verify), Ok(len));
                    assert_eq!(back, raw);
                }
            }
        });
    }
}
