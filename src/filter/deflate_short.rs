//! A zlib stream for a short chunk, in deflate's fixed codes (RFC 1950, and RFC 1951, 3.2.5 and 3.2.6).
//!
//! For every chunk, libdeflate clears 128 KiB or more of tables and builds Huffman codes. For a few hundred bytes that
//! is most of its work, and codes of the chunk's own seldom save the room that it takes to describe them.

/// The longest chunk that is tried.
pub const LONGEST: usize = 1024;

const HASH_BITS: u32 = 10;
const SHORTEST_MATCH: usize = 3;
const LONGEST_MATCH: usize = 258;
const END_OF_BLOCK: usize = 256;
const LITERALS_AND_LENGTHS: usize = 288;
const DISTANCES: usize = 32;

/// What describing its own codes costs a block, in bits, by a low estimate: once, and for each symbol in use.
const DESCRIPTION: (f32, f32) = (64.0, 3.5);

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
    let mut matcher = Matcher { input, depth: 4 * level, heads: [0; _], earlier: [0; _], entered: 0 };
    let (mut at, mut known) = (0, None);
    while at < input.len() {
        let (len, distance) = known.take().unwrap_or_else(|| matcher.find(at));
        // From level 4 on, a match gives way to a longer one that begins a byte later.
        known = (level >= 4 && len >= SHORTEST_MATCH).then(|| matcher.find(at + 1)).filter(|later| later.0 > len);
        if len < SHORTEST_MATCH || known.is_some() {
            block.symbol(input[at].into());
            at += 1;
        } else {
            block.copy(len, distance);
            at += len;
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

/// Finds earlier copies by the hash of three bytes. Positions are stored plus one, and zero is none.
struct Matcher<'a> {
    input: &'a [u8],
    /// How many candidates are compared.
    depth: u32,
    heads: [u16; 1 << HASH_BITS],
    earlier: [u16; LONGEST],
    /// The positions before this one are in the chains.
    entered: usize,
}

impl Matcher<'_> {
    /// The length and the distance of the best match at `at`, which is past all positions asked for before.
    #[inline]
    fn find(&mut self, at: usize) -> (usize, usize) {
        let ahead = &self.input[at..self.input.len().min(at + LONGEST_MATCH)];
        if ahead.len() < SHORTEST_MATCH {
            return (0, 0);
        }
        for (position, three) in (self.entered..=at).zip(self.input[self.entered..].windows(SHORTEST_MATCH)) {
            let hash = u32::from_le_bytes([three[0], three[1], three[2], 0]).wrapping_mul(0x9e37_79b1);
            let head = &mut self.heads[(hash >> (32 - HASH_BITS)) as usize];
            self.earlier[position] = std::mem::replace(head, position as u16 + 1);
        }
        self.entered = at + 1;
        let (mut best, mut candidate) = ((0, 0), at);
        for _ in 0..self.depth {
            let Some(earlier) = self.earlier[candidate].checked_sub(1) else { break };
            candidate = earlier.into();
            let len = ahead.iter().zip(&self.input[candidate..]).take_while(|(a, b)| a == b).count();
            if len > best.0 {
                best = (len, at - candidate);
            }
        }
        best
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
        let weight = |uses: u16| if uses > 1 { f32::from(uses) * f32::from(uses).log2() } else { 0.0 };
        let (lengths, distances) = self.uses.split_at(LITERALS_AND_LENGTHS);
        let mut saved = -DESCRIPTION.0 - weight(lengths.iter().sum()) - weight(distances.iter().sum());
        for (&uses, (_, len)) in self.uses.iter().zip(CODES).filter(|(uses, _)| **uses > 0) {
            saved += f32::from(uses * u16::from(len)) + weight(uses) - DESCRIPTION.1;
        }
        saved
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
