//! The bit streams of the N-bit and scale-offset filters: most significant bit first.

use super::transform::{Failure, Outcome};

/// The low `count` bits, for a count of at most 64.
pub fn low_mask(count: u32) -> u64 {
    u64::MAX.checked_shr(64 - count).unwrap_or(0)
}

/// The number in at most eight bytes.
#[inline]
pub fn load(bytes: &[u8], big_endian: bool) -> u64 {
    let value = match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        _ => bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)),
    };
    if big_endian { value.swap_bytes() >> (64 - 8 * bytes.len()) } else { value }
}

/// The inverse of [`load`], which drops the bits that do not fit.
#[inline]
pub fn store(value: u64, bytes: &mut [u8], big_endian: bool) {
    let little = if big_endian { value.swap_bytes() >> (64 - 8 * bytes.len()) } else { value }.to_le_bytes();
    match bytes.len() {
        4 => bytes.copy_from_slice(&little[..4]),
        8 => bytes.copy_from_slice(&little),
        _ => bytes.iter_mut().zip(little).for_each(|(to, from)| *to = from),
    }
}

pub struct BitWriter<'a> {
    out: &'a mut Vec<u8>,
    /// Its low `count` bits, fewer than 64, are yet to be written.
    pending: u128,
    count: u32,
}

impl<'a> BitWriter<'a> {
    pub fn new(out: &'a mut Vec<u8>) -> Self {
        Self { out, pending: 0, count: 0 }
    }

    /// The low `count` bits of `value`.
    #[inline]
    pub fn put(&mut self, value: u64, count: u32) {
        self.pending = self.pending << count | u128::from(value & low_mask(count));
        self.count += count;
        if self.count >= 64 {
            self.count -= 64;
            self.out.extend_from_slice(&((self.pending >> self.count) as u64).to_be_bytes());
        }
    }

    /// Stock always ends with a partial byte, even one that holds no bits.
    pub fn finish(self) {
        let last = (self.pending << (64 - self.count)) as u64;
        self.out.extend_from_slice(&last.to_be_bytes()[..=self.count as usize / 8]);
    }
}

pub struct BitReader<'a> {
    input: &'a [u8],
    /// Its low `count` bits are yet to be read.
    pending: u128,
    count: u32,
}

impl<'a> BitReader<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        Self { input, pending: 0, count: 0 }
    }

    /// At most 64 bits.
    #[inline]
    pub fn take(&mut self, count: u32) -> Outcome<u64> {
        if self.count < count {
            let (word, rest) = self.input.split_at(self.input.len().min(8));
            let bits = 8 * word.len() as u32;
            if self.count + bits < count {
                return Err(Failure::Refused);
            }
            self.pending = self.pending << bits | u128::from(load(word, true));
            (self.input, self.count) = (rest, self.count + bits);
        }
        self.count -= count;
        Ok((self.pending >> self.count) as u64 & low_mask(count))
    }
}
