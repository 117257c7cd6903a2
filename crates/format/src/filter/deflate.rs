//! The deflate filter: a zlib stream. Like stock, it is applied even where it lengthens a chunk.
//!
//! libdeflate does nearly all the work. But it builds Huffman codes for every chunk, which is most of its time on a
//! short one. At its level 1, zlib-rs writes deflate's fixed codes instead, so it takes the short chunks that
//! those suit. libdeflate also enters every byte of a long match in its tables, which zlib-rs skips. So zlib-rs takes
//! the long chunks that are mostly runs of one byte, as a field is in a vacuum.

use libdeflater::{CompressionLvl, Compressor, Decompressor};
use zlib_rs::{DeflateConfig, DeflateFlush, Status};

use super::transform::{Checksums, Failure, Outcome, Transform, append, grow};

/// The longest chunk that may get the fixed codes.
pub(super) const SHORT: usize = 512;

/// After both compressors have been tried on a short chunk, this many more go to the one that was chosen.
pub(super) const CHUNKS_PER_TRIAL: u32 = 31;

/// What a zlib stream adds to a short chunk that it holds uncompressed.
const STORED_OVERHEAD: usize = 11;

/// Whether zlib-rs would be the quicker, by a sample. The two are level where two thirds of a chunk lie in runs.
fn is_mostly_runs(input: &[u8]) -> bool {
    /// Below this, preparing the tables takes either compressor most of its time.
    const LONG: usize = 32 << 10;
    const RUN: usize = 64;
    const SAMPLES: u64 = 64;
    /// The golden ratio's fraction. Its multiples spread evenly, and keep step with no length of row.
    const STEP: u64 = 0x9E37_79B9_7F4A_7C15;
    let is_in_run = |&sample: &u64| {
        let at = ((u128::from(sample.wrapping_mul(STEP)) * (input.len() - RUN) as u128) >> 64) as usize;
        input[at..at + RUN] == [input[at]; RUN]
    };
    input.len() >= LONG && 3 * (0..SAMPLES).filter(is_in_run).count() as u64 > 2 * SAMPLES
}

/// Returns the length of the stream, unless it does not fit in the `room`.
fn compress_whole(compressor: &mut zlib_rs::Deflate, input: &[u8], room: &mut [u8]) -> Option<usize> {
    compressor.reset();
    let is_whole = matches!(compressor.compress(input, room, DeflateFlush::Finish), Ok(Status::StreamEnd));
    (is_whole && compressor.total_in() == input.len() as u64).then(|| compressor.total_out() as usize)
}

/// Each compressor is made on first use, because its tables take hundreds of kilobytes.
pub struct Deflate {
    level: CompressionLvl,
    compressor: Option<Compressor>,
    fixed_compressor: Option<zlib_rs::Deflate>,
    run_compressor: Option<zlib_rs::Deflate>,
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
            run_compressor: None,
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
        let len = compress_whole(compressor, input, room)?;
        (len <= input.len() + STORED_OVERHEAD).then(|| &room[..len])
    }

    /// Appends the stream of a chunk that seems to be mostly runs. If it does not shrink by half, the sample misled.
    fn compress_runs(&mut self, input: &[u8], out: &mut Vec<u8>) -> Outcome<()> {
        // Level 1 has only the fixed codes, which make runs several times as long.
        let config = DeflateConfig { level: i32::from(self.level).max(2), ..DeflateConfig::default() };
        let compressor = self.run_compressor.get_or_insert_with(|| zlib_rs::Deflate::new_with_config(config));
        let start = out.len();
        let len = compress_whole(compressor, input, grow(out, input.len() / 2)?);
        out.truncate(start + len.unwrap_or(0));
        if len.is_none() { self.compress(input, out).map(drop) } else { Ok(()) }
    }
}

impl Transform for Deflate {
    fn encode(&mut self, input: &[u8], out: &mut Vec<u8>) -> Outcome<()> {
        // A program that asks for a level above 6 wants the smallest file, whatever that costs.
        let is_hurried = (1..=6).contains(&i32::from(self.level));
        if is_hurried && is_mostly_runs(input) {
            return self.compress_runs(input, out);
        }
        if !is_hurried || input.len() > SHORT {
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

    /// Rows of noise that end in a run. The rows are as long as a power of two, with which an even sample would keep step.
    fn rows(row: usize, run: usize, len: usize) -> Vec<u8> {
        let noise = |at: usize| crate::checksum::lookup3(&at.to_le_bytes()) as u8;
        (0..len).map(|at| if at % row < row - run { noise(at) } else { (at / row) as u8 }).collect()
    }

    #[test]
    fn runs_are_recognised_whatever_the_length_of_a_row() {
        for row in (11..=16).map(|bits| 1 << bits) {
            assert!(is_mostly_runs(&rows(row, row / 8 * 7, 1 << 18)), "{row}");
            assert!(!is_mostly_runs(&rows(row, row / 2, 1 << 18)), "{row}");
        }
    }

    #[test]
    fn chunks_of_runs_come_back_and_are_as_short_as_libdeflates() {
        let chunk = (11..14_u32, 0..=2_usize, 32_usize << 10..100_000)
            .prop_map(|(bits, noisy, len)| rows(1 << bits, (32 - noisy) << (bits - 5), len));
        check(60, (1..=6_u32, chunk), |(level, raw)| {
            assert!(is_mostly_runs(&raw));
            let (mut stored, mut back) = (vec![9], vec![0; raw.len()]);
            let mut deflate = Deflate::new(&[level]).unwrap();
            deflate.encode(&raw, &mut stored).unwrap();
            assert!(deflate.compressor.is_none());
            assert_eq!(deflate.decode(&stored[1..], &mut back, Checksums::Verify), Ok(raw.len()));
            assert_eq!((stored[0], &back), (9, &raw));
            let theirs = libdeflate(&raw, level).len();
            assert!(stored.len() <= theirs + theirs / 20 + raw.len() / 1000, "{} against {theirs}", stored.len());
        });
    }

    #[test]
    fn a_chunk_that_is_not_as_its_sample_goes_to_libdeflate_and_spoils_no_other() {
        let (noise, runs) = (rows(1, 0, 1 << 18), rows(4096, 4000, 1 << 18));
        let (mut deflate, mut stored, mut expected) = (Deflate::new(&[4]).unwrap(), vec![9], vec![9]);
        deflate.compress_runs(&noise, &mut stored).unwrap();
        deflate.encode(&runs, &mut stored).unwrap();
        expected.extend(libdeflate(&noise, 4));
        Deflate::new(&[4]).unwrap().encode(&runs, &mut expected).unwrap();
        assert!(stored == expected);
    }

    /// Threads share out the chunks, and the file must not show how.
    #[test]
    fn the_stream_of_a_chunk_of_runs_does_not_depend_on_the_chunk_before() {
        let chunk = || {
            (vec((0..3_u8, prop_oneof![1..9_usize, 1..2000_usize]), 100..300)).prop_map(|runs| {
                runs.into_iter().flat_map(|(byte, len)| std::iter::repeat_n(byte, len)).collect::<Vec<_>>()
            })
        };
        check(200, (1..=6_u32, chunk(), chunk()), |(level, earlier, raw)| {
            let (mut used, mut stored, mut fresh) = (Deflate::new(&[level]).unwrap(), Vec::new(), Vec::new());
            used.compress_runs(&earlier, &mut Vec::new()).unwrap();
            used.compress_runs(&raw, &mut stored).unwrap();
            Deflate::new(&[level]).unwrap().compress_runs(&raw, &mut fresh).unwrap();
            assert!(stored == fresh);
        });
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
