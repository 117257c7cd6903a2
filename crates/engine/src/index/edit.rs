//! Rank 0's reading of a version 1 B-tree that is to change, and the two changes that are made to one in place.
//!
//! A single node is never copied: with a stale sibling pointer, stock reads and appends correctly, and then returns
//! wrong values after a shrink.

use std::rc::Rc;

use h5keel_format::chunks::Entry;
use h5keel_format::chunks::btree1::{ChunkNode, Head, LastKey};
use h5keel_format::{Addr, Encoder, FormatError, PAGE, Source};

use super::{NodeSink, Tree};
use crate::error::Result;
use crate::transfer::Run;

const NODE: &str = "version 1 B-tree node";

/// The last node of one level.
pub(super) struct Edge {
    pub addr: Addr,
    pub node: ChunkNode,
    bytes: Rc<[u8]>,
}

/// What an append does to an [`Edge`].
pub(super) struct Growth {
    pub entries: Vec<Run>,
    pub right: Addr,
    pub last: LastKey,
}

impl Tree<'_> {
    fn read(&self, source: &dyn Source, addr: Addr, level: Option<u8>) -> Result<Edge> {
        let bytes = source.block(NODE, addr, self.geometry.node_size() as u64)?;
        let node = self.geometry.decode(&bytes, addr)?;
        if level.is_some_and(|level| level != node.head.level) {
            return Err(FormatError::invalid(NODE, addr, "level", node.head.level).into());
        }
        Ok(Edge { addr, node, bytes })
    }

    fn in_one_page(&self, addr: Addr, len: usize) -> bool {
        (self.base + addr) % PAGE + len as u64 <= PAGE
    }

    /// The last node of each level, leaf first, and the number of the last chunk. `None` if appending is not safe.
    pub(super) fn right_edge(&self, source: &dyn Source, root: Addr) -> Result<Option<(Vec<Edge>, u64)>> {
        let mut edges = vec![self.read(source, root, None)?];
        loop {
            let node = &edges[0].node;
            let Some((coords, child)) = node.entries.last() else { return Ok(None) };
            let Some(level) = node.head.level.checked_sub(1) else {
                let last = self.whole.number(coords);
                let switchable =
                    |edge: &Edge| self.in_one_page(edge.addr, self.geometry.key_range(edge.node.entries.len()).end);
                let sound =
                    edges.iter().all(switchable) && edges.last().is_some_and(|root| self.first_of(root).is_some());
                return Ok(last.filter(|_| sound).map(|last| (edges, last)));
            };
            edges.insert(0, self.read(source, child.addr, Some(level))?);
        }
    }

    pub(super) fn first_of(&self, edge: &Edge) -> Option<u64> {
        self.whole.number(&edge.node.entries.first()?.0)
    }

    /// Points existing entries at new chunks, each by one write. Does nothing, and returns false, unless all can be.
    pub(super) fn replace(
        &self,
        source: &dyn Source,
        sink: &mut dyn NodeSink,
        root: Addr,
        changes: &[Run],
    ) -> Result<bool> {
        let mut leaf = None::<Edge>;
        let mut patches = Vec::new();
        for chunk in changes.iter().flat_map(|run| run.singly()) {
            let coords = self.whole.coords(chunk.first);
            let slot_in = |edge: &Edge| edge.node.entries.binary_search_by(|(key, _)| key.cmp(&coords));
            let mut edge = match leaf.take().filter(|leaf| slot_in(leaf).is_ok()) {
                Some(leaf) => leaf,
                None => self.read(source, root, None)?,
            };
            while let Some(level) = edge.node.head.level.checked_sub(1) {
                let slot = slot_in(&edge).unwrap_or_else(|after| after.wrapping_sub(1));
                let Some((_, child)) = edge.node.entries.get(slot) else { return Ok(false) };
                edge = self.read(source, child.addr, Some(level))?;
            }
            let Ok(slot) = slot_in(&edge) else { return Ok(false) };
            let place = self.geometry.entry_range(slot);
            if !self.in_one_page(edge.addr + place.start as u64, place.len()) {
                return Ok(false);
            }
            let bytes =
                Encoder::collect(self.geometry.widths, |e| self.geometry.encode_entry(e, &coords, entry_of(chunk)));
            patches.push((edge.addr + place.start as u64, bytes, edge.node.entries[slot].1));
            leaf = Some(edge);
        }
        // Entries that lie side by side in a page change together.
        let mut joined = Vec::<(Addr, Vec<u8>)>::new();
        for (addr, bytes, old) in patches {
            if self.frees_chunks {
                sink.release_chunks(old.addr, old.size, 1);
            }
            match joined.last_mut() {
                Some((start, so_far))
                    if *start + so_far.len() as u64 == addr && self.in_one_page(*start, so_far.len() + bytes.len()) =>
                {
                    so_far.extend(bytes);
                }
                _ => joined.push((addr, bytes)),
            }
        }
        joined.iter().for_each(|(addr, bytes)| sink.patch_alongside(*addr, bytes));
        Ok(true)
    }

    /// Queues the patches of an append, in the one order in which every prefix leaves a tree that stock can edit:
    /// the last keys of the inner nodes, root first, and then the nodes, leaf first. `replaced` are the entries that
    /// this commit has already changed.
    pub(super) fn append(
        &self,
        sink: &mut dyn NodeSink,
        edges: &[Edge],
        growth: &[Growth],
        last: &LastKey,
        replaced: &[Run],
    ) {
        let geometry = &self.geometry;
        for edge in edges[1..].iter().rev() {
            let key = Encoder::collect(geometry.widths, |e| geometry.encode_last_key(e, last));
            sink.patch(edge.addr + geometry.key_range(edge.node.entries.len()).start as u64, &key);
        }
        for (edge, growth) in edges.iter().zip(growth) {
            if growth.entries.is_empty() && growth.right == edge.node.head.right {
                continue;
            }
            let is_leaf = edge.node.head.level == 0;
            let now = |coords: &[u64]| {
                let number = self.whole.number(coords).filter(|_| is_leaf)?;
                crate::transfer::runs_within(replaced, number..number + 1).next().map(entry_of)
            };
            let old = edge.node.entries.iter().map(|(coords, entry)| (coords.clone(), now(coords).unwrap_or(*entry)));
            let new = growth.entries.iter().map(|run| (self.whole.coords(run.first), entry_of(*run)));
            let mut bytes = Vec::new();
            let count = geometry.encode(
                &mut bytes,
                Head { right: growth.right, ..edge.node.head },
                old.chain(new),
                &growth.last,
            );
            if !is_leaf {
                // Stock's inner keys can hold more than a chunk's coordinates.
                let kept = geometry.key_range(0).start..geometry.key_range(edge.node.entries.len()).start;
                bytes[kept.clone()].copy_from_slice(&edge.bytes[kept]);
            }
            // What lies past the old last key is unseen until the node counts it, so it goes with the fresh blocks.
            // A read that races the patch then finds, whatever mixture it gets, no count without its entries.
            let (seen, unseen) =
                bytes[..geometry.key_range(count).end].split_at(geometry.key_range(edge.node.entries.len()).end);
            sink.write(edge.addr + seen.len() as u64, unseen);
            sink.patch(edge.addr, seen);
        }
    }

    /// Gives up a whole tree, reading only its inner nodes.
    pub(super) fn release(&self, source: &dyn Source, sink: &mut dyn NodeSink, root: Addr) -> Result<()> {
        let mut unread = vec![(root, None)];
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some((addr, level)) = unread.pop() {
            if !seen.insert(addr) {
                continue;
            }
            if level != Some(0) {
                let node = self.read(source, addr, level)?.node;
                let children = node
                    .head
                    .level
                    .checked_sub(1)
                    .map(|below| node.entries.iter().map(move |(_, child)| (child.addr, Some(below))));
                unread.extend(children.into_iter().flatten());
            }
        }
        seen.into_iter().for_each(|addr| sink.release_unchecked(addr, self.geometry.node_size() as u64));
        Ok(())
    }
}

pub(super) fn entry_of(chunk: Run) -> Entry {
    Entry { addr: chunk.addr, size: chunk.size, mask: chunk.mask }
}
