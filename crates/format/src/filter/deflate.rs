//! The deflate filter: a zlib stream. Like stock, it is applied even where it lengthens a chunk.

use libdeflater::{CompressionLvl, Compressor, Decompressor};

use super::deflate_short;
use super::transform::{Checksums, Failure, Outcome, Transform, grow, reserve};

/// After a short chunk that needed libdeflate, this many go straight to it.
const PAUSE: u32 = 15;

/// Each half is made on first use: a compressor's tables take hundreds of kilobytes.
pub struct Deflate {
    level: CompressionLvl,
    paused: u32,
    compressor: Option<Compressor>,
    decompressor: Option<Decompressor>,
}

impl Deflate {
    pub fn new(values: &[u32]) -> Option<Self> {
        let &[level @ ..=9] = values else { return None };
        Some(Self { level: CompressionLvl::new(level as i32).ok()?, paused: 0, compressor: None, decompressor: None })
    }
}

impl Transform for Deflate {
    fn encode(&mut self, input: &[u8], out: &mut Vec<u8>) -> Outcome<()> {
        // Who asks for a higher level wants the smallest file, whatever it costs.
        if let (level @ 1..=6, ..=deflate_short::LONGEST) = (i32::from(self.level), input.len()) {
            if self.paused == 0 && deflate_short::compress(input, level as u32, reserve(out, 2 * input.len() + 16)?) {
                return Ok(());
            }
            self.paused = self.paused.checked_sub(1).unwrap_or(PAUSE);
        }
        let compressor = self.compressor.get_or_insert_with(|| Compressor::new(self.level));
        let start = out.len();
        let room = grow(out, compressor.zlib_compress_bound(input.len()))?;
        let len = compressor.zlib_compress(input, room).map_err(|_| Failure::Refused)?;
        out.truncate(start + len);
        Ok(())
    }

    fn decode(&mut self, input: &[u8], out: &mut [u8], _: Checksums) -> Outcome<usize> {
        self.decompressor
            .get_or_insert_with(Decompressor::new)
            .zlib_decompress(input, out)
            .map_err(|_| Failure::Refused)
    }
}
