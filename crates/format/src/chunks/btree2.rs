//! Format specification, III.A.2: the version 2 B-tree's records of types 10 and 11.

use std::cmp::Ordering;

use super::index::{ChunkIndex, Entry, EntryCodec};
use super::wanted::Wanted;
use crate::btree2::{RecordType, Seeker, Tree};
use crate::error::Result;
use crate::{Coords, Decoder, Source};

pub(super) fn visit(
    source: &dyn Source,
    index: &ChunkIndex,
    chunk_bytes: u64,
    wanted: &mut Wanted<'_, '_>,
) -> Result<()> {
    let kind = if index.filtered { RecordType::FilteredChunk } else { RecordType::Chunk };
    let tree = Tree::open(source, index.addr, kind)?;
    let len = tree.record_size().saturating_sub(8 * index.chunk.len());
    let codec = EntryCodec::new(index, chunk_bytes, source.widths(), len)?;
    tree.scan(source, &mut Records { codec, coords: index.chunk.clone(), wanted })
}

struct Records<'a, 'b, 'c> {
    codec: EntryCodec,
    coords: Coords,
    wanted: &'a mut Wanted<'b, 'c>,
}

impl Records<'_, '_, '_> {
    #[inline]
    fn decode(&mut self, mut record: Decoder<'_>) -> Result<Entry> {
        let entry = self.codec.decode(&mut record)?;
        for coord in &mut self.coords {
            *coord = record.u64()?;
        }
        Ok(entry)
    }
}

impl Seeker for Records<'_, '_, '_> {
    fn place(&mut self, record: Decoder<'_>) -> Result<Ordering> {
        self.decode(record)?;
        Ok(match self.wanted.region.number(&self.coords) {
            Some(number) => number.cmp(&self.wanted.next),
            None if self.wanted.has_passed(&self.coords) => Ordering::Less,
            None => Ordering::Greater,
        })
    }

    fn take(&mut self, record: Decoder<'_>) -> Result<bool> {
        let entry = self.decode(record)?;
        self.wanted.offer(&self.coords, entry);
        Ok(!self.wanted.is_done())
    }
}
