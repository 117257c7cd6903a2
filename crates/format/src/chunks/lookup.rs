//! Listing the chunks of a region, from an index of any kind.

use super::index::{ChunkIndex, Entry};
use super::wanted::{Each, Wanted};
use super::{array, btree1, btree2, extensible, fixed};
use crate::error::Result;
use crate::message::ChunkIndex as Kind;
use crate::{Coords, Region, Source, UNDEFINED};

/// Yields, in ascending order, the allocated chunks of `region` whose number is at least `from`.
/// Only blocks that can hold such a chunk are read.
pub fn visit(source: &dyn Source, index: &ChunkIndex, region: &Region, from: u64, each: &mut Each<'_>) -> Result<()> {
    if index.addr == UNDEFINED || from >= region.count() {
        return Ok(());
    }
    let chunk_bytes = index.check(region)?;
    let mut wanted = Wanted { region, next: from, end: region.count(), each };
    match index.kind {
        Kind::BtreeV1 => btree1::visit(source, index, &mut wanted),
        Kind::BtreeV2 { .. } => btree2::visit(source, index, chunk_bytes, &mut wanted),
        Kind::FixedArray { .. } => fixed::visit(source, index, chunk_bytes, &mut wanted),
        Kind::ExtensibleArray { .. } => extensible::visit(source, index, chunk_bytes, &mut wanted),
        Kind::Implicit => array::visit_implicit(source, index, chunk_bytes, &mut wanted),
        Kind::Single { filtered } => {
            let (size, mask) = filtered.unwrap_or((chunk_bytes, 0));
            wanted.offer(&Coords::from_elem(0, index.chunk.len()), Entry { addr: index.addr, size, mask });
            Ok(())
        }
    }
}
