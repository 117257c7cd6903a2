//! The metadata cache image, which the specification leaves out: the blocks that stock had in its cache when it closed
//! the file, saved together. What lies at their own addresses may be stale, or may never have been written.

use std::ops::Range;
use std::rc::Rc;

use super::header::Block;
use super::{Addr, Damage, Decoder, FormatError, Source, UNDEFINED, Widths};

const WHAT: &str = "metadata cache image";

pub struct CacheImage {
    bytes: Rc<[u8]>,
    /// Where each block belongs, and where the image has it. They are in order, and do not overlap.
    entries: Vec<(Addr, Range<usize>)>,
}

impl CacheImage {
    /// Where a cache image message says that the image is.
    pub fn decode_message(body: &[u8], widths: Widths) -> Result<Option<Block>, FormatError> {
        let mut d = Decoder::new("metadata cache image message", body, widths);
        d.version(0..=0)?;
        Ok(Some(Block { addr: d.addr()?, len: d.length()? }).filter(|block| block.addr != UNDEFINED))
    }

    pub fn read(source: &dyn Source, place: Block) -> Result<Self, FormatError> {
        let bytes = source.block(WHAT, place.addr, place.len)?;
        let widths = source.widths();
        let mut d = Decoder::new(WHAT, &bytes, widths).at(place.addr).verified(b"MDCI", 0)?;
        let _flags = d.flags(0)?;
        let _len = d.length()?;
        let count = d.u32()?;
        let mut entries = Vec::new();
        for _ in 0..count {
            // The kind of block, and its standing in stock's cache.
            d.skip(8)?;
            let (parents, _rank, addr, len) = (d.u16()?, d.u32()?, d.addr()?, d.length()?);
            d.skip(usize::from(parents) * usize::from(widths.offset))?;
            let start = d.position();
            d.skip(len)?;
            if addr.saturating_add(len) > source.end_at(addr) {
                return Err(d.invalid("block's address", addr));
            }
            entries.push((addr, start..d.position()));
        }
        entries.sort_unstable_by_key(|(addr, range)| (*addr, range.len()));
        if entries.windows(2).any(|pair| pair[0].0 + pair[0].1.len() as u64 > pair[1].0) {
            return Err(d.damaged(Damage::Holds("blocks that overlap")));
        }
        Ok(Self { bytes, entries })
    }

    /// Each block, with the address where it belongs.
    pub fn blocks(&self) -> impl Iterator<Item = (Addr, &[u8])> {
        self.entries.iter().map(|(addr, range)| (*addr, &self.bytes[range.clone()]))
    }

    /// Corrects what the file holds at `addr`.
    pub fn overlay(&self, addr: Addr, bytes: &mut [u8]) {
        let end = addr + bytes.len() as u64;
        let first = self.entries.partition_point(|(home, range)| home + range.len() as u64 <= addr);
        for (home, range) in self.entries[first..].iter().take_while(|(home, _)| *home < end) {
            let start = addr.max(*home);
            let len = (end.min(home + range.len() as u64) - start) as usize;
            let block = &self.bytes[range.start + (start - home) as usize..];
            bytes[(start - addr) as usize..][..len].copy_from_slice(&block[..len]);
        }
    }
}
