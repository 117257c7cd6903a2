//! The version 1 B-tree that indexes the chunks which h5keel writes: its shape, and its single nodes.

use std::rc::Rc;

use h5keel_format::chunks::Entry;
use h5keel_format::chunks::btree1::{ChunkNode, Geometry, LastKey};
use h5keel_format::selection::{Coords, Region};
use h5keel_format::{Addr, Encoder, FormatError, Source, UNLIMITED};

use crate::commit::Commit;
use crate::error::Result;
use crate::space::{Former, Inner, Retired, Rules};
use crate::transfer::Run;

const NODE: &str = "version 1 B-tree node";

/// The shape of one dataset's tree.
pub struct Tree<'a> {
    pub geometry: Geometry<'a>,
    /// All the chunks of the extent.
    pub whole: Region,
    /// What [`ceiling`] gives.
    pub ceiling: LastKey,
    pub rules: Rules,
    /// What the chunks that are replaced have been, if their space may be reused.
    pub replaced: Option<Former>,
    /// Later commits may patch the tree, so its nodes keep clear of page edges.
    pub changeable: bool,
}

/// A node as the file has it.
pub(super) struct Node {
    pub addr: Addr,
    pub node: ChunkNode,
    pub bytes: Rc<[u8]>,
}

/// The last key of each level's last node. It lies past all chunks that the dataset is likely ever to have, so neither
/// we nor stock need raise it. Some readers keep keys in 32 bits, so it stays below that while it can.
pub fn ceiling(dims: &[u64], max: &[u64], chunk: &[u64]) -> LastKey {
    let (along, most) = (chunk[0], i64::MAX as u64);
    let far = if dims[0].saturating_add(along) < 1 << 30 { i32::MAX as u64 } else { most };
    let mut coords = Coords::from_elem(0, chunk.len());
    coords[0] = match max[0] {
        UNLIMITED => far / along,
        max => max.min(most).div_ceil(along),
    }
    .max(dims[0].div_ceil(along));
    LastKey { coords, after: false }
}

impl Tree<'_> {
    pub(super) fn read(&self, source: &dyn Source, addr: Addr, level: Option<u8>) -> Result<Node> {
        let bytes = source.block(NODE, addr, self.geometry.node_size() as u64)?;
        let node = self.geometry.decode(&bytes, addr)?;
        if level.is_some_and(|level| level != node.head.level) {
            return Err(FormatError::invalid(NODE, addr, "level", node.head.level).into());
        }
        Ok(Node { addr, node, bytes })
    }

    pub(super) fn count_entries(&self, source: &dyn Source, addr: Addr, level: u8) -> Result<usize> {
        let (head, count) =
            self.geometry.decode_head(&source.block(NODE, addr, self.geometry.node_size() as u64)?, addr)?;
        if head.level == level { Ok(count) } else { Err(FormatError::invalid(NODE, addr, "level", head.level).into()) }
    }

    /// Whether one write can change these bytes of the node at `addr`, whenever it is killed.
    pub(super) fn is_switchable(&self, addr: Addr, bytes: std::ops::Range<usize>) -> bool {
        bytes.len() as u64 <= self.rules.left_in_page(addr + bytes.start as u64)
    }

    /// The address and the bytes that give a node this last key.
    pub(super) fn last_key_patch(&self, addr: Addr, entries: usize, key: &LastKey) -> (Addr, Vec<u8>) {
        let geometry = &self.geometry;
        let bytes = Encoder::collect(geometry.widths, |e| geometry.encode_last_key(e, key));
        (addr + geometry.key_range(entries).start as u64, bytes)
    }

    /// Raises the last keys of `edge`, which are the last nodes of each level, root first, to the [`Tree::ceiling`].
    /// In that order no key is ever above its parent's. Returns whether any was lower.
    pub(super) fn raise<'n>(&self, commit: &mut Commit<'_>, edge: impl Iterator<Item = &'n Node>) -> bool {
        let mut has_raised = false;
        for Node { addr, node, .. } in edge.filter(|edge| edge.node.last != self.ceiling) {
            let (addr, bytes) = self.last_key_patch(*addr, node.entries.len(), &self.ceiling);
            h5keel_format::Sink::patch(commit, addr, &bytes);
            has_raised = true;
        }
        has_raised
    }

    /// How far to move a node that would begin `edge` bytes before the end of a page, so that it can be patched:
    /// its head and each of its entries must lie in one page. The `last` of a level, which an append rewrites, lies in one if it can.
    pub(super) fn shift(&self, edge: u64, is_last: bool) -> u64 {
        let entry = self.geometry.entry_range(0);
        match edge.checked_sub(entry.start as u64) {
            _ if !self.changeable || edge >= self.geometry.node_size() as u64 => 0,
            Some(entries) if !is_last => entries % entry.len() as u64,
            _ => edge % h5keel_format::PAGE,
        }
    }

    /// Room for one node.
    pub(super) fn allocate(&self, commit: &mut Commit<'_>, is_last: bool) -> Addr {
        let place = |addr: Addr| addr.saturating_add(self.shift(self.rules.left_in_page(addr), is_last));
        commit.space.metadata(self.geometry.node_size() as u64, Inner::At(&[]), &place)
    }

    pub(super) fn release_node(&self, commit: &mut Commit<'_>, addr: Addr) {
        commit.space.retire(Retired::one(Former::Unchecked, addr, self.geometry.node_size() as u64));
    }

    /// Gives up chunks that newer ones have replaced.
    pub(super) fn release_replaced(&self, commit: &mut Commit<'_>, Run { addr, size, count, .. }: Run) {
        self.replaced.into_iter().for_each(|former| commit.space.retire(Retired { former, addr, len: size, count }));
    }
}

pub(super) fn entry_of(chunk: Run) -> Entry {
    Entry { addr: chunk.addr, size: chunk.size, mask: chunk.mask }
}

/// The chunk of an `entry`, with no number.
pub(super) fn chunk_of(Entry { addr, size, mask }: Entry) -> Run {
    Run { first: 0, count: 1, addr, size, mask }
}
