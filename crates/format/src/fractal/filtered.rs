//! The direct blocks and huge objects of a heap that has filters, as a group's has if its creation list had some.

use std::rc::Rc;

use super::{Heap, Result};
use crate::{Addr, Decoder, FormatError, Source};

/// The most that deflate can make of one byte.
const MOST_INFLATION: u64 = 1032;

/// A block of the largest size that stock uses may inflate by more, through other filters.
const ANY_INFLATION: u64 = 64 << 10;

/// What the file holds of a block.
#[derive(Clone, Copy, Debug)]
pub struct Stored {
    pub addr: Addr,
    pub len: u64,
    /// The filters that it skipped.
    pub mask: u32,
}

impl Stored {
    pub(super) fn plain(addr: Addr, len: u64) -> Self {
        Self { addr, len, mask: 0 }
    }

    pub(super) fn decode(d: &mut Decoder<'_>) -> Result<Self> {
        Ok(Self { addr: d.addr()?, len: d.length()?, mask: d.u32()? })
    }
}

impl Heap {
    /// Reads a direct block or a huge object of `size` bytes, through the heap's filters if it has any.
    pub(super) fn unfiltered(
        &self,
        source: &dyn Source,
        what: &'static str,
        stored: Stored,
        size: u64,
    ) -> Result<Rc<[u8]>> {
        let bytes = source.block(what, stored.addr, stored.len)?;
        let Some(filtering) = &self.header.filtering else { return Ok(bytes) };
        let limit = stored.len.saturating_mul(MOST_INFLATION).max(ANY_INFLATION);
        FormatError::check_limit("the size of a filtered block of links", size, limit)?;
        let mut plain = vec![0; size as usize];
        match source.filters().undo(&filtering.pipeline, &bytes, stored.mask, &mut plain) {
            Ok(()) => Ok(plain.into()),
            Err(cause) => Err(FormatError::Filtered { addr: stored.addr, cause }),
        }
    }
}
