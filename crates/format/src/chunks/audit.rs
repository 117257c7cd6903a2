//! The [audit](crate::audit) of a chunk index of any kind.

use std::ops::ControlFlow;

use super::array;
use super::btree1::{ChunkNode, Geometry, LastKey};
use super::index::{ChunkIndex, Entry, EntryCodec, WHAT};
use super::lookup::visit;
use crate::auditor::{Audit, Claiming, Siblings};
use crate::btree2::{RecordType, Tree};
use crate::error::Result;
use crate::message::ChunkIndex as Kind;
use crate::{Addr, Coords, Damage, FormatError, Region, UNDEFINED, UNLIMITED};

const NODE: &str = "version 1 B-tree node";

/// Receives a chunk's coordinates, counted in chunks, and its entry.
type Each<'a> = dyn FnMut(&[u64], Entry) + 'a;

impl ChunkIndex {
    /// Gives `each` every entry that can be reached, inside the dataset's present extent or not.
    pub fn audit(&self, audit: &dyn Audit, each: &mut Each<'_>) -> Result<()> {
        match self.kind {
            _ if self.addr == UNDEFINED => Ok(()),
            Kind::BtreeV1 => self.audit_btree1(audit, each),
            Kind::BtreeV2 { .. } => self.audit_btree2(audit, each),
            _ => self.audit_array(audit, each),
        }
    }

    fn audit_btree1(&self, audit: &dyn Audit, each: &mut Each<'_>) -> Result<()> {
        let geometry =
            Geometry { widths: audit.widths(), chunk: &self.chunk, element_size: self.element_size, k: self.btree_k };
        let ChunkNode { head, last: greatest, .. } = read_node(audit, &geometry, self.addr)?;
        let siblings_of = |addr| read_node(audit, &geometry, addr).map(|node| [node.head.left, node.head.right]);
        let mut walk =
            Walk { audit, geometry, siblings: Siblings::new(NODE, head.level, &siblings_of), greatest, each };
        walk.node(self.addr, head.level, None)?;
        walk.siblings.finish(audit);
        Ok(())
    }

    fn audit_btree2(&self, audit: &dyn Audit, each: &mut Each<'_>) -> Result<()> {
        let kind = if self.filtered { RecordType::FilteredChunk } else { RecordType::Chunk };
        let tree = Tree::open(audit, self.addr, kind)?;
        let len = tree.record_size().saturating_sub(8 * self.chunk.len());
        let chunk_bytes = self.check(&Region::covering(&self.chunk, &self.chunk))?;
        let codec = EntryCodec::new(self, chunk_bytes, audit.widths(), len)?;
        let mut latest = None;
        tree.audit(audit, &mut |mut record| {
            let entry = codec.decode(&mut record)?;
            let coords: Coords = self.chunk.iter().map(|_| record.u64()).collect::<Result<_>>()?;
            each(&coords, entry);
            let before = latest.replace(coords);
            if before < latest { Ok(()) } else { Err(record.damaged(Damage::Holds("chunks out of order"))) }
        });
        Ok(())
    }

    /// The indexes whose order is their arithmetic. A search of all their slots reads every block.
    fn audit_array(&self, audit: &dyn Audit, each: &mut Each<'_>) -> Result<()> {
        // With the unlimited dimension in front, as the array has it, each block is read once and nothing is sorted.
        let mut moved = self.clone();
        let unlimited = self.max_dims.iter().position(|max| *max == UNLIMITED);
        let front = ..=unlimited.unwrap_or(0);
        moved.chunk[front].rotate_right(1);
        moved.max_dims[front].rotate_right(1);
        let mut all = Region { origin: Coords::from_elem(0, self.chunk.len()), shape: array::limits(&moved) };
        if unlimited.is_some() {
            all.shape[0] = 1;
            all.shape[0] = ((1 << 62) / all.count().max(1)).max(1);
        }
        let mut coords_of = all.cursor();
        visit(&Claiming(audit, WHAT), &moved, &all, 0, &mut |number, entry| {
            let mut coords = coords_of(number);
            coords[front].rotate_left(1);
            each(&coords, entry);
            ControlFlow::Continue(())
        })
    }
}

fn read_node(audit: &dyn Audit, geometry: &Geometry<'_>, addr: Addr) -> Result<ChunkNode> {
    geometry.decode(&audit.block(NODE, addr, geometry.node_size() as u64)?, addr)
}

/// A key's coordinates, and whether it stands just after that chunk.
type Key<'a> = (&'a [u64], bool);

struct Walk<'a, 'b> {
    audit: &'a dyn Audit,
    geometry: Geometry<'a>,
    siblings: Siblings<'a>,
    /// The root's last key.
    greatest: LastKey,
    each: &'a mut Each<'b>,
}

impl Walk<'_, '_> {
    /// `bounds` are those that the ancestors' keys set: a search finds no chunk here that lies outside them.
    fn node(&mut self, addr: Addr, level: u8, bounds: Option<(Key<'_>, Key<'_>)>) -> Result<()> {
        let audit = self.audit;
        if !audit.claim(NODE, addr, self.geometry.node_size() as u64) {
            self.siblings.miss(level);
            return Ok(());
        }
        let ChunkNode { head, entries, last } = read_node(audit, &self.geometry, addr)?;
        if head.level != level {
            return Err(FormatError::invalid(NODE, addr, "level", head.level));
        }
        self.siblings.meet(audit, addr, level, [head.left, head.right], last >= self.greatest);
        for (i, (coords, entry)) in entries.iter().enumerate() {
            let from = (&coords[..], false);
            let to = entries.get(i + 1).map_or((&last.coords[..], last.after), |(next, _)| (&next[..], false));
            let (low, high) = bounds.map_or((from, to), |(low, high)| (low.max(from), high.min(to)));
            audit.require(from < to, (NODE, addr), "keys out of order");
            let Some(below) = level.checked_sub(1) else {
                let reachable = bounds.is_none_or(|(low, high)| low <= from && from < high);
                audit.require(reachable, (NODE, addr), "a chunk outside the keys of the nodes above");
                (self.each)(coords, *entry);
                continue;
            };
            if audit.passed(self.node(entry.addr, below, Some((low, high)))).is_none() {
                self.siblings.miss(below);
            }
        }
        Ok(())
    }
}
