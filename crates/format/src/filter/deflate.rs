//! The deflate filter: a zlib stream. Like stock, it is applied even where it lengthens a chunk.
//!
//! libdeflate does nearly all the work. But it builds Huffman codes for every chunk, which is most of its time on a
//! short one. At its level 1, zlib-rs writes deflate's fixed codes instead, so it takes the short chunks that
//! those suit.

use libdeflater::{CompressionLvl, Compressor, Decompressor};
use zlib_rs::{DeflateConfig, DeflateFlush, Status};

use super::transform::{Checksums, Failure, Outcome, Transform, append, grow};

/// The longest chunk that zlib-rs may take.
pub(super) const SHORT: usize = 512;

/// After both compressors have been tried on a short chunk, this many more go to the one that was chosen.
pub(super) const CHUNKS_PER_TRIAL: u32 = 31;

/// What a zlib stream adds to a short chunk that it holds uncompressed.
const STORED_OVERHEAD: usize = 11;

/// Each compressor is made on first use, because its tables take hundreds of kilobytes.
pub struct Deflate {
    level: CompressionLvl,
    compressor: Option<Compressor>,
    fixed_compressor: Option<zlib_rs::Deflate>,
    decompressor: Option<Decompressor>,
    /// Whether the fixed codes came within 2% of libdeflate in the latest trial.
    fixed_codes_suit: bool,
    chunks_until_trial: u32,
}

impl Deflate {
    pub fn new(values: &[u32]) -> Option<Self> {
        let &[level @ ..=9] = values else { return None };
        let level = CompressionLvl::new(level as i32).ok()?;
        Some(Self {
            level,
            compressor: None,
            fixed_compressor: None,
            decompressor: None,
            fixed_codes_suit: false,
            chunks_until_trial: 0,
        })
    }

    /// Appends libdeflate's stream, and returns its length.
    fn compress(&mut self, input: &[u8], out: &mut Vec<u8>) -> Outcome<usize> {
        let compressor = self.compressor.get_or_insert_with(|| Compressor::new(self.level));
        let start = out.len();
        let room = grow(out, compressor.zlib_compress_bound(input.len()))?;
        let len = compressor.zlib_compress(input, room).map_err(|_| Failure::Refused)?;
        out.truncate(start + len);
        Ok(len)
    }

    /// Returns the stream of a short chunk in the fixed codes, unless that is longer than the uncompressed form.
    fn compress_fixed<'a>(&mut self, input: &[u8], room: &'a mut [u8; 2 * SHORT]) -> Option<&'a [u8]> {
        // The window and the buffers need only hold a short chunk.
        let config = DeflateConfig { level: 1, window_bits: 10, mem_level: 3, ..DeflateConfig::default() };
        let compressor = self.fixed_compressor.get_or_insert_with(|| zlib_rs::Deflate::new_with_config(config));
        compressor.reset();
        let is_whole = matches!(compressor.compress(input, room, DeflateFlush::Finish), Ok(Status::StreamEnd));
        let len = compressor.total_out() as usize;
        (is_whole && len <= input.len() + STORED_OVERHEAD).then(|| &room[..len])
    }
}

impl Transform for Deflate {
    fn encode(&mut self, input: &[u8], out: &mut Vec<u8>) -> Outcome<()> {
        // A program that asks for a level above 6 wants the smallest file, whatever that costs.
        if !(1..=6).contains(&i32::from(self.level)) || input.len() > SHORT {
            return self.compress(input, out).map(drop);
        }
        let room = &mut [0; _];
        if self.chunks_until_trial == 0 {
            let len = self.compress(input, out)?;
            self.fixed_codes_suit = self.compress_fixed(input, room).is_some_and(|fixed| fixed.len() <= len + len / 50);
            self.chunks_until_trial = CHUNKS_PER_TRIAL;
            return Ok(());
        }
        self.chunks_until_trial -= 1;
        if self.fixed_codes_suit
            && let Some(stream) = self.compress_fixed(input, room)
        {
            return append(out, stream);
        }
        self.compress(input, out).map(drop)
    }

    fn restart(&mut self) {
        self.chunks_until_trial = 0;
    }

    fn decode(&mut self, input: &[u8], out: &mut [u8], _: Checksums) -> Outcome<usize> {
        self.decompressor
            .get_or_insert_with(Decompressor::new)
            .zlib_decompress(input, out)
            .map_err(|_| Failure::Refused)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use h5keel_judge::property::check;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::*;

    /// Noise of some number of bits, broken by runs and by copies of any length from any distance.
    fn short_chunk() -> impl Strategy<Value = Vec<u8>> {
        let piece = (vec(any::<u8>(), 1..40), any::<Index>(), 0..512_usize);
        (vec(piece, 0..16), 1..=8_u32, 0..8_u32).prop_map(|(pieces, bits, shortening)| {
            let mut bytes = Vec::new();
            for (noise, distance, copied) in pieces {
                bytes.extend(noise.iter().map(|byte| byte >> (8 - bits)));
                let distance = 1 + distance.index(bytes.len());
                (0..copied >> shortening).for_each(|_| bytes.push(bytes[bytes.len() - distance]));
            }
            bytes.truncate(SHORT);
            bytes
        })
    }

    fn libdeflate(raw: &[u8], level: u32) -> Vec<u8> {
        let mut stored = Vec::new();
        Deflate::new(&[level]).unwrap().compress(raw, &mut stored).unwrap();
        stored
    }

    #[test]
    fn libdeflate_reads_the_streams_and_makes_none_much_shorter() {
        for level in 1..=6 {
            let taken = Cell::new(0);
            let (our_total, their_total) = (Cell::new(0), Cell::new(0));
            check(500, short_chunk(), |raw| {
                let mut deflate = Deflate::new(&[level]).unwrap();
                let theirs = libdeflate(&raw, level).len();
                for _ in 0..3 {
                    let mut stored = vec![9];
                    let mut back = vec![0; raw.len()];
                    deflate.encode(&raw, &mut stored).unwrap();
                    assert_eq!(deflate.decode(&stored[1..], &mut back, Checksums::Verify), Ok(raw.len()));
                    assert_eq!((stored[0], &back), (9, &raw));
                    assert!(stored[1..].len() <= theirs + theirs / 50);
                }
                if deflate.fixed_codes_suit {
                    let ours = deflate.compress_fixed(&raw, &mut [0; _]).unwrap().len();
                    taken.update(|count| count + 1);
                    our_total.update(|total| total + ours);
                    their_total.update(|total| total + theirs);
                }
            });
            assert!((50..450).contains(&taken.get()), "{} chunks at level {level}", taken.get());
            let (ours, theirs) = (our_total.get(), their_total.get());
            assert!(ours <= theirs + theirs / 100, "{ours} bytes against {theirs} at level {level}");
        }
    }

    #[test]
    fn noise_and_skewed_bytes_are_left_to_libdeflate() {
        for most in [3_u8, 15, 255] {
            check(4, vec(0..=most, SHORT), |raw| {
                let mut deflate = Deflate::new(&[1]).unwrap();
                let mut stored = Vec::new();
                (0..2).for_each(|_| deflate.encode(&raw, &mut stored).unwrap());
                assert_eq!(stored, libdeflate(&raw, 1).repeat(2));
            });
        }
    }

    #[test]
    fn a_change_in_the_data_is_followed_and_never_lengthens_a_chunk_more_than_storing_it() {
        for most in [15_u8, 255] {
            check(4, vec(0..=most, SHORT), |noise| {
                let mut deflate = Deflate::new(&[1]).unwrap();
                deflate.encode(&b"plain".repeat(20), &mut Vec::new()).unwrap();
                assert!(deflate.fixed_codes_suit);
                for _ in 0..=CHUNKS_PER_TRIAL {
                    let mut stored = Vec::new();
                    deflate.encode(&noise, &mut stored).unwrap();
                    assert!(stored.len() <= SHORT + STORED_OVERHEAD);
                }
                assert!(!deflate.fixed_codes_suit);
            });
        }
    }
}
