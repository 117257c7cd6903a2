//! Format specification, appendix C: the fixed array index.

use super::array;
use super::array::{Block, Pages, Slots, Span};
use super::index::{ChunkIndex, EntryCodec};
use super::wanted::Wanted;
use crate::error::Result;
use crate::{Source, UNDEFINED};

const HEADER: (&str, &[u8; 4]) = ("fixed array header", b"FAHD");
const DATA_BLOCK: (&str, &[u8; 4]) = ("fixed array data block", b"FADB");

pub(super) fn visit(
    source: &dyn Source,
    index: &ChunkIndex,
    chunk_bytes: u64,
    wanted: &mut Wanted<'_, '_>,
) -> Result<()> {
    let widths = source.widths();
    let len = 2 + u64::from(widths.length) + u64::from(widths.offset);
    let (entry_len, page_bits, count, addr) =
        array::header(source, index, HEADER, len, |d| Ok((d.u8()?, d.u8()?, d.length()?, d.addr()?)))?;
    if addr == UNDEFINED {
        return Ok(());
    }
    let codec = EntryCodec::new(index, chunk_bytes, widths, entry_len.into())?;
    let pages = Pages { slots: 1_u64.checked_shl(page_bits.into()).unwrap_or(u64::MAX), entry_len: entry_len.into() };
    let paged = count > pages.slots;
    let body = if paged { count.div_ceil(pages.slots).div_ceil(8) } else { count.saturating_mul(pages.entry_len) };
    let block = Block::read(source, index, DATA_BLOCK, addr, body)?;

    Slots::new(index, wanted.region.clone(), &array::limits(index))?.scan(source, codec, wanted, |slot| {
        if slot >= count {
            return Err(index.invalid("number of entries", count));
        }
        if !paged {
            return Ok(Span { slots: 0..count, stored: Some((block.bytes.clone(), block.body)) });
        }
        let page = slot / pages.slots;
        let slots = page * pages.slots..(page + 1).saturating_mul(pages.slots).min(count);
        if block.bit(0, page) {
            pages.read(source, addr + Block::size(source, body), page, slots)
        } else {
            Ok(Span::absent(slots))
        }
    })
}
