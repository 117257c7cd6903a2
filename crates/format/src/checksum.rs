//! Jenkins's lookup3 hash, which checksums metadata and orders the names of dense groups.

/// The bytes that a checksum adds to a block.
pub const LEN: u64 = 4;

/// Whether a block is intact. A fuzzer's blocks all pass, or none of its changes would reach a decoder.
pub fn matches(stored: u32, computed: u32) -> bool {
    stored == computed || cfg!(fuzzing)
}

/// The hash of `bytes` from an initial value of zero.
pub fn lookup3(bytes: &[u8]) -> u32 {
    // The algorithm takes the length modulo 2^32.
    let mut state = [0xdead_beef_u32.wrapping_add(bytes.len() as u32); 3];
    if bytes.is_empty() {
        return state[2];
    }
    // The last block is finished differently, even when it is full.
    let (body, tail) = bytes.split_at((bytes.len() - 1) / 12 * 12);
    for block in body.as_chunks::<12>().0 {
        state = mix(absorb(state, block));
    }
    let mut last = [0; 12];
    last[..tail.len()].copy_from_slice(tail);
    finish(absorb(state, &last))
}

#[inline(always)]
fn absorb([a, b, c]: [u32; 3], block: &[u8; 12]) -> [u32; 3] {
    let word = |at: usize| u32::from_le_bytes([block[at], block[at + 1], block[at + 2], block[at + 3]]);
    [a.wrapping_add(word(0)), b.wrapping_add(word(4)), c.wrapping_add(word(8))]
}

#[inline(always)]
fn mix(mut state: [u32; 3]) -> [u32; 3] {
    for bits in [4, 6, 8, 16, 19, 4] {
        let [a, b, c] = state;
        state = [b, c.wrapping_add(b), a.wrapping_sub(c) ^ c.rotate_left(bits)];
    }
    state
}

#[inline(always)]
fn finish([mut a, mut b, mut c]: [u32; 3]) -> u32 {
    for bits in [14, 11, 25, 16, 4, 14, 24] {
        (a, b, c) = (b, (c ^ b).wrapping_sub(b.rotate_left(bits)), a);
    }
    b
}

#[cfg(test)]
mod tests {
    use super::lookup3;

    #[test]
    fn matches_the_published_vectors() {
        assert_eq!(lookup3(b""), 0xdead_beef);
        assert_eq!(lookup3(b"Four score and seven years ago"), 0x1777_0551);
    }
}
