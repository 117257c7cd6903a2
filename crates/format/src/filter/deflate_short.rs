//! A zlib stream for a short chunk, in deflate's fixed codes (RFC 1950, and RFC 1951, 3.2.5 and 3.2.6).
//!
//! For every chunk, libdeflate clears 128 KiB or more of tables and builds Huffman codes. For a few hundred bytes that
//! is most of its work, and codes of the chunk's own seldom save the room that it takes to describe them.

use std::sync::LazyLock;

/// The longest chunk that is tried. Past this, libdeflate is as quick.
pub const LONGEST: usize = 512;

const SHORTEST_MATCH: usize = 3;
const LONGEST_MATCH: usize = 258;
const END_OF_BLOCK: usize = 256;
const LITERALS_AND_LENGTHS: usize = 288;
const DISTANCES: usize = 32;

/// What describing its own codes costs a block, in bits: about this much once, and for each symbol in use.
const DESCRIPTION: (f32, f32) = (80.0, 4.5);

/// Each symbol's code, with the first bit lowest, and its length. The distances follow the literals and lengths.
const CODES: [(u16, u8); LITERALS_AND_LENGTHS + DISTANCES] = {
    let (mut codes, mut symbol) = ([(0, 0); _], 0);
    while symbol < LITERALS_AND_LENGTHS + DISTANCES {
        let (code, len) = match symbol as u16 {
            value @ ..144 => (0x30 + value, 8),
            value @ 144..256 => (0x190 + value - 144, 9),
            value @ 256..280 => (value - 256, 7),
            value @ 280..288 => (0xc0 + value - 280, 8),
            value => (value - 288, 5),
        };
        codes[symbol] = (code.reverse_bits() >> (16 - len), len);
        symbol += 1;
    }
    codes
};

/// Appends the stream, and returns true, unless other codes or none might make it more than 2% shorter.
/// `out` has room for 9 bits a byte and 16 bytes more. `level` is zlib's.
pub fn compress(input: &[u8], level: u32, out: &mut Vec<u8>) -> bool {
    let start = out.len();
    out.extend([0x78, 0x01]);
    let mut block = Block { out, pending: 0, count: 0, uses: [0; _] };
    block.bits(0b011, 3);
    let (matcher, mut at) = (Matcher::new(input, 2 * level), 0);
    // From level 4 on, a match gives way to a longer one that begins a byte later.
    let gives_way = |at, len| level >= 4 && matcher.find(at + 1).is_some_and(|(later, _)| later > len);
    while at < input.len() {
        if let Some((len, distance)) = matcher.find(at).filter(|(len, _)| !gives_way(at, *len)) {
            block.copy(len, distance);
            at += len;
        } else {
            block.symbol(input[at].into());
            at += 1;
        }
    }
    block.symbol(END_OF_BLOCK);
    let saving = block.most_saved();
    block.finish();
    out.extend(libdeflater::adler32(input).to_be_bytes());

    let len = out.len() - start;
    let uncoded = input.len() + 11;
    let is_good = saving <= 0.02 * 8.0 * len as f32 && len <= uncoded;
    out.truncate(if is_good { start + len } else { start });
    is_good
}

/// Finds earlier copies by the hash of three bytes. Chains end at position 0.
struct Matcher {
    /// The input, with room to read a word at any of its bytes.
    bytes: [u8; LONGEST + 8],
    len: usize,
    /// How many candidates are compared.
    depth: u32,
    earlier: [u16; LONGEST],
}

impl Matcher {
    fn new(input: &[u8], depth: u32) -> Self {
        let (mut matcher, mut heads) = (Self { bytes: [0; _], len: input.len(), depth, earlier: [0; _] }, [0; 1 << 12]);
        matcher.bytes[..input.len()].copy_from_slice(input);
        for at in 0..input.len() {
            let hash = ((matcher.word(at) as u32) << 8).wrapping_mul(0x9e37_79b1) >> 20;
            matcher.earlier[at] = std::mem::replace(&mut heads[hash as usize], at as u16);
        }
        matcher
    }

    #[inline]
    fn word(&self, at: usize) -> u64 {
        u64::from_le_bytes(*self.bytes[at..].first_chunk().expect("there is room"))
    }

    /// The length and the distance of the best match at `at`, if that is long enough.
    #[inline]
    fn find(&self, at: usize) -> Option<(usize, usize)> {
        let (most, mut candidate) = (LONGEST_MATCH.min(self.len - at), usize::from(self.earlier[at]));
        if (self.word(at) ^ self.word(candidate)) << 40 != 0 || most < SHORTEST_MATCH || at == 0 {
            return None;
        }
        let mut best = (0, 0);
        for _ in 0..self.depth {
            let mismatch = (0..most).step_by(8).find_map(|done| {
                let difference = self.word(at + done) ^ self.word(candidate + done);
                (difference != 0).then(|| done + difference.trailing_zeros() as usize / 8)
            });
            let len = mismatch.map_or(most, |len| len.min(most));
            if len > best.0 {
                best = (len, at - candidate);
            }
            if candidate == 0 || len == most {
                break;
            }
            candidate = self.earlier[candidate].into();
        }
        Some(best)
    }
}

struct Block<'a> {
    out: &'a mut Vec<u8>,
    /// Its low `count` bits, fewer than 32, are yet to be written.
    pending: u64,
    count: u32,
    uses: [u16; LITERALS_AND_LENGTHS + DISTANCES],
}

impl Block<'_> {
    #[inline]
    fn bits(&mut self, value: usize, count: u32) {
        self.pending |= (value as u64) << self.count;
        self.count += count;
        if self.count >= 32 {
            self.out.extend_from_slice(&(self.pending as u32).to_le_bytes());
            (self.pending, self.count) = (self.pending >> 32, self.count - 32);
        }
    }

    #[inline]
    fn symbol(&mut self, symbol: usize) {
        let (code, len) = CODES[symbol];
        self.uses[symbol] += 1;
        self.bits(code.into(), len.into());
    }

    fn copy(&mut self, len: usize, distance: usize) {
        match len {
            LONGEST_MATCH => self.symbol(285),
            _ => self.number(END_OF_BLOCK + 1, 2, len - SHORTEST_MATCH),
        }
        self.number(LITERALS_AND_LENGTHS, 1, distance - 1);
    }

    /// A symbol from `first` on gives the size of `value` and the `precision` bits below its highest. The rest follow.
    fn number(&mut self, first: usize, precision: u32, value: usize) {
        let extra = value.max(1).ilog2().saturating_sub(precision);
        self.symbol(first + ((extra as usize) << precision) + (value >> extra));
        self.bits(value & ((1 << extra) - 1), extra);
    }

    /// The bits that the best codes for these symbols would save: none does better than their entropy.
    fn most_saved(&self) -> f32 {
        // n log n, in sixteenths of a bit.
        static WEIGHTS: LazyLock<[u32; LONGEST + 2]> =
            LazyLock::new(|| std::array::from_fn(|uses| (16.0 * uses as f32 * (uses as f32).log2()).round() as u32));
        let weights = &*WEIGHTS;
        let weight = |uses: u16| weights[usize::from(uses)];
        let (lengths, distances) = self.uses.split_at(LITERALS_AND_LENGTHS);
        let (mut fixed, mut used, mut weighed) = (0, 0, 0);
        for (&uses, (_, len)) in self.uses.iter().zip(&CODES) {
            (fixed, used) = (fixed + u32::from(uses) * u32::from(*len), used + u32::from(uses > 0));
            weighed += weight(uses);
        }
        let entropy = (weight(lengths.iter().sum()) + weight(distances.iter().sum())) as f32 - weighed as f32;
        fixed as f32 - entropy / 16.0 - DESCRIPTION.0 - DESCRIPTION.1 * used as f32
    }

    fn finish(self) {
        self.out.extend_from_slice(&self.pending.to_le_bytes()[..self.count.div_ceil(8) as usize]);
    }
}

#[cfg(test)]
mod tests {
    use libdeflater::{CompressionLvl, Compressor, Decompressor};

    use super::*;

    /// Noise of a random number of bits, broken by runs and by copies of any length from any distance.
    fn chunk(random: &mut fastrand::Rng) -> Vec<u8> {
        let (len, bits, longest) = (random.usize(..=LONGEST), random.u32(1..=8), 1 << random.u32(2..10));
        let mut bytes = Vec::new();
        while bytes.len() < len {
            bytes.extend((0..random.usize(1..40)).map(|_| random.u8(..) >> (8 - bits)));
            let distance = random.usize(1..=bytes.len());
            (0..random.usize(..longest)).for_each(|_| bytes.push(bytes[bytes.len() - distance]));
        }
        bytes.truncate(len);
        bytes
    }

    #[test]
    fn libdeflate_reads_the_streams_and_makes_none_much_shorter() {
        let (mut random, mut decompressor) = (fastrand::Rng::with_seed(7), Decompressor::new());
        for level in 1..=6 {
            let mut compressor = Compressor::new(CompressionLvl::new(level).unwrap());
            let (mut ours, mut theirs, mut taken) = (0, 0, 0);
            for _ in 0..500 {
                let (raw, mut stored, mut room) = (chunk(&mut random), vec![9], vec![0; 2 * LONGEST]);
                if !compress(&raw, level as u32, &mut stored) {
                    assert_eq!(stored, [9]);
                    continue;
                }
                let len = decompressor.zlib_decompress(&stored[1..], &mut room).unwrap();
                assert_eq!(room[..len], raw);
                theirs += compressor.zlib_compress(&raw, &mut room).unwrap();
                (ours, taken) = (ours + stored.len() - 1, taken + 1);
            }
            assert!((50..450).contains(&taken), "{taken} chunks at level {level}");
            assert!(ours <= theirs + theirs / 100, "{ours} bytes against {theirs} at level {level}");
        }
    }

    #[test]
    fn noise_and_skewed_bytes_are_left_to_libdeflate() {
        let mut random = fastrand::Rng::with_seed(8);
        for most in [3, 15, 255] {
            let raw: Vec<_> = (0..LONGEST).map(|_| random.u8(..=most)).collect();
            assert!(!compress(&raw, 1, &mut Vec::new()));
        }
    }
}
