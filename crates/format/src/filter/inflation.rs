//! What a stored chunk can decode to. A file's word for a chunk's size is checked against this before memory is taken.

use super::{Filter, FilterError, Result};

/// The best that the two formats can do, with runs of one byte.
const DEFLATE_RATIO: u64 = 1032;
const SZIP_RATIO: u64 = 1 << 14;

/// Nothing is known of other filters. They may give any chunk that HDF5 before 2.0 allows, and a larger one
/// at this ratio.
const FOREIGN_RATIO: u64 = 1 << 16;
const FOREIGN_LEN: u64 = u32::MAX as u64;

impl Filter {
    fn most_decoded(&self, len: u64) -> u64 {
        let foreign = len.saturating_mul(FOREIGN_RATIO).max(FOREIGN_LEN);
        match (self.id, &self.values[..]) {
            (Self::SHUFFLE | Self::FLETCHER32, _) => len,
            (Self::DEFLATE, _) => len.saturating_mul(DEFLATE_RATIO),
            (Self::SZIP, _) => len.saturating_mul(SZIP_RATIO),
            (Self::NBIT, &[_, 0, elements, _, size, ..]) | (Self::SCALE_OFFSET, &[_, _, elements, _, size, ..]) => {
                (u64::from(elements) * u64::from(size)).min(foreign).max(len)
            }
            (Self::NBIT | Self::SCALE_OFFSET, _) => len,
            _ => foreign,
        }
    }
}

/// `filters` are those that the chunk went through, in the order of writing.
pub fn check<'a>(filters: impl DoubleEndedIterator<Item = &'a Filter>, stored: u64, raw: u64) -> Result<()> {
    let limit = filters.rev().fold(stored, |len, filter| filter.most_decoded(len));
    if raw > limit { Err(FilterError::Inflation { stored, raw, limit }) } else { Ok(()) }
}
