//! What a stored chunk can decode to. A file's word for a chunk's size is checked against this before memory is taken.

use super::error::{FilterError, Result};
use crate::pipeline::Filter;

/// The best that the two formats can do, with runs of one byte.
const DEFLATE_RATIO: u64 = 1032;
const SZIP_RATIO: u64 = 1 << 14;

/// Nothing is known of other filters. They may give any chunk that HDF5 before 2.0 allows, and a larger one
/// at this ratio.
const FOREIGN_RATIO: u64 = 1 << 16;
const FOREIGN_LEN: u64 = u32::MAX as u64;

/// The most bytes that `filter` can decode `len` bytes to.
fn most_decoded(filter: &Filter, len: u64) -> u64 {
    let foreign = len.saturating_mul(FOREIGN_RATIO).max(FOREIGN_LEN);
    match (filter.id, &filter.values[..]) {
        (Filter::SHUFFLE | Filter::FLETCHER32, _) => len,
        (Filter::DEFLATE, _) => len.saturating_mul(DEFLATE_RATIO),
        (Filter::SZIP, _) => len.saturating_mul(SZIP_RATIO),
        (Filter::NBIT, &[_, 0, elements, _, size, ..]) | (Filter::SCALE_OFFSET, &[_, _, elements, _, size, ..]) => {
            (u64::from(elements) * u64::from(size)).min(foreign).max(len)
        }
        (Filter::NBIT | Filter::SCALE_OFFSET, _) => len,
        _ => foreign,
    }
}

/// `filters` are those that the chunk went through, in the order of writing.
pub fn check<'a>(filters: impl DoubleEndedIterator<Item = &'a Filter>, stored: u64, raw: u64) -> Result<()> {
    let limit = filters.rev().fold(stored, |len, filter| most_decoded(filter, len));
    if raw > limit { Err(FilterError::Inflation { stored, raw, limit }) } else { Ok(()) }
}
