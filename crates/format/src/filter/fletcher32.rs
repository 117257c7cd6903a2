//! The Fletcher32 filter: a checksum after the chunk.

use super::error::{FilterError, Result};
use super::transform::{Checksums, Outcome, append};
use crate::pipeline::Filter;

pub const LEN: usize = 4;

const MODULUS: u64 = 0xffff;

/// Words are summed in this many independent lanes, which the compiler turns into vectors.
const LANES: usize = 16;

/// A lane's second sum over this many rows fits 32 bits.
const ROWS: usize = 360;

/// Appends the checksum of what `out` holds from `start`.
pub fn seal(out: &mut Vec<u8>, start: usize) -> Outcome<()> {
    let sum = checksum(&out[start..]);
    append(out, &sum.to_le_bytes())
}

/// The length of the data before the checksum.
pub fn unseal(filter: &Filter, input: &[u8], checksums: Checksums) -> Result<usize> {
    let (data, &stored) = input.split_last_chunk::<LEN>().ok_or_else(|| FilterError::Decode(filter.label()))?;
    if checksums == Checksums::Verify {
        let stored = u32::from_le_bytes(stored);
        let computed = checksum(data);
        // Before 1.6.3, stock swapped the bytes of each half on little-endian machines.
        if stored != computed && stored != computed.swap_bytes().rotate_left(16) {
            return Err(FilterError::Checksum { stored, computed });
        }
    }
    Ok(data.len())
}

/// Stock sums big-endian words with end-around carry, and pads an odd byte with a zero.
fn checksum(data: &[u8]) -> u32 {
    // Zero only for a sum that is truly zero, as end-around carry has it.
    let reduce = |sum: u64| if sum == 0 { 0 } else { (sum - 1) % MODULUS + 1 };
    let (mut first, mut second) = (0_u64, 0_u64);
    let (rows, tail) = data.as_chunks::<{ 2 * LANES }>();
    for block in rows.chunks(ROWS) {
        let (firsts, seconds) = sum_lanes(block);
        second += first * (block.len() * LANES) as u64;
        for lane in 0..LANES {
            first += u64::from(firsts[lane]);
            second += LANES as u64 * u64::from(seconds[lane]) - lane as u64 * u64::from(firsts[lane]);
        }
        (first, second) = (reduce(first), reduce(second));
    }
    for word in tail.chunks(2) {
        first += u64::from(u16::from_le_bytes([word[0], word.get(1).copied().unwrap_or(0)]));
        second += first;
    }
    // Swapping bytes multiplies by 256 in this arithmetic, so it can wait until after the sum.
    let [first, second] = [first, second].map(|sum| u32::from((reduce(sum) as u16).swap_bytes()));
    second << 16 | first
}

/// Kept apart because the compiler vectorises it only in isolation.
#[inline(never)]
fn sum_lanes(rows: &[[u8; 2 * LANES]]) -> ([u32; LANES], [u32; LANES]) {
    let (mut firsts, mut seconds) = ([0; LANES], [0; LANES]);
    for row in rows {
        for (lane, &word) in row.as_chunks().0.iter().enumerate() {
            firsts[lane] += u32::from(u16::from_le_bytes(word));
            seconds[lane] += firsts[lane];
        }
    }
    (firsts, seconds)
}

#[cfg(test)]
mod tests {
    use h5keel_judge::property::check;
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn word_by_word(data: &[u8]) -> u32 {
        let add = |a: u32, b: u32| ((a + b) & 0xffff) + ((a + b) >> 16);
        let (first, second) = data.chunks(2).fold((0, 0), |(first, second), word| {
            let first = add(first, u32::from(word[0]) << 8 | u32::from(*word.get(1).unwrap_or(&0)));
            (first, add(second, first))
        });
        second << 16 | first
    }

    #[test]
    fn lanes_agree_with_the_definition() {
        check(2, vec(any::<u8>(), 40_001), |noise| {
            for len in (0..200).chain([11_519, 11_520, 11_521, 40_001]) {
                for data in [vec![0; len], vec![0xff; len], noise[..len].to_vec()] {
                    assert_eq!(checksum(&data), word_by_word(&data), "{len}");
                }
            }
        });
    }

    #[test]
    fn the_old_byte_order_is_accepted_and_damage_is_not() {
        let filter = Filter::new(Filter::FLETCHER32, 0, &[]);
        let mut sealed = b"abcde".to_vec();
        seal(&mut sealed, 0).unwrap();
        sealed.swap(5, 6);
        assert!(matches!(unseal(&filter, &sealed, Checksums::Verify), Err(FilterError::Checksum { .. })));
        assert_eq!(unseal(&filter, &sealed, Checksums::Skip), Ok(5));
        sealed.swap(7, 8);
        assert_eq!(unseal(&filter, &sealed, Checksums::Verify), Ok(5));
    }
}
