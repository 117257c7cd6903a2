//! The two changes that rank 0 makes to a version 1 B-tree in place: an append, and the replacement of entries.

use h5keel_format::chunks::btree1::{Head, LastKey};
use h5keel_format::{Addr, Encoder, Sink, Source};

use super::tree::{Node, Tree, chunk_of, entry_of};
use crate::commit::{Commit, Stage};
use crate::error::Result;
use crate::transfer::Run;

/// What an append does to the last node of a level.
pub(super) struct Growth {
    pub entries: Vec<Run>,
    pub right: Addr,
    pub last: LastKey,
}

impl Tree<'_> {
    /// The last node of each level, leaf first, and the number of the last chunk. `None` if appending is not safe.
    pub(super) fn right_edge(&self, source: &dyn Source, root: Addr) -> Result<Option<(Vec<Node>, u64)>> {
        let mut edges = vec![self.read(source, root, None)?];
        loop {
            let node = &edges[0].node;
            let Some((coords, child)) = node.entries.last() else { return Ok(None) };
            let Some(level) = node.head.level.checked_sub(1) else {
                let last = self.whole.number(coords);
                let switchable = |edge: &Node| {
                    self.is_switchable(edge.addr, 0..self.geometry.key_range(edge.node.entries.len()).end)
                };
                let sound =
                    edges.iter().all(switchable) && edges.last().is_some_and(|root| self.first_of(root).is_some());
                return Ok(last.filter(|_| sound).map(|last| (edges, last)));
            };
            edges.insert(0, self.read(source, child.addr, Some(level))?);
        }
    }

    pub(super) fn first_of(&self, edge: &Node) -> Option<u64> {
        self.whole.number(&edge.node.entries.first()?.0)
    }

    /// Points existing entries at new chunks, each by one write. Does nothing, and returns false, unless all can be.
    pub(super) fn replace(
        &self,
        source: &dyn Source,
        commit: &mut Commit<'_>,
        root: Addr,
        changes: &[Run],
    ) -> Result<bool> {
        let mut leaf = None::<Node>;
        let mut patches = Vec::new();
        for chunk in changes.iter().flat_map(|run| run.singly()) {
            let coords = self.whole.coords(chunk.first);
            let slot_in = |edge: &Node| edge.node.entries.binary_search_by(|(key, _)| key.cmp(&coords));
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
            if !self.is_switchable(edge.addr, place.clone()) {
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
            self.release_replaced(commit, chunk_of(old));
            match joined.last_mut() {
                Some((start, so_far))
                    if *start + so_far.len() as u64 == addr
                        && self.is_switchable(*start, 0..so_far.len() + bytes.len()) =>
                {
                    so_far.extend(bytes);
                }
                _ => joined.push((addr, bytes)),
            }
        }
        joined.iter().for_each(|(addr, bytes)| commit.patch_alongside(*addr, bytes));
        Ok(true)
    }

    /// Queues the patches of an append, in the one order in which every prefix leaves a tree that stock can edit:
    /// the last keys of the inner nodes, root first, if they are too low; the nodes, leaf first; and after the switch,
    /// the last keys of those that have become full. `replaced` are the entries that this commit has already changed.
    pub(super) fn append(&self, commit: &mut Commit<'_>, edges: &[Node], growth: &[Growth], replaced: &[Run]) {
        let geometry = &self.geometry;
        self.raise(commit, edges[1..].iter().rev());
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
                &self.ceiling,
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
            commit.amend(edge.addr + seen.len() as u64, unseen);
            commit.patch(edge.addr, seen);
            if growth.last != self.ceiling && self.is_switchable(edge.addr, geometry.key_range(count)) {
                let (addr, key) = self.last_key_patch(edge.addr, count, &growth.last);
                commit.switch(Stage::Tidied, addr, key);
            }
        }
    }
}
