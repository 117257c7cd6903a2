//! Finding the nodes of a stored tree by their paths from the root. Sibling pointers are not trusted, since a killed
//! writer may have left them loose.

use std::rc::Rc;

use h5keel_format::chunks::btree1::Side;
use h5keel_format::selection::Coords;
use h5keel_format::{Addr, Damage, FormatError, Source};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::tree::{Node, Tree};
use crate::error::Result;

/// The slot that is taken at each level, from the root down.
pub type Path = SmallVec<[usize; 6]>;

pub struct Paths<'a> {
    tree: &'a Tree<'a>,
    source: &'a dyn Source,
    root: Addr,
    nodes: FxHashMap<Path, Rc<Node>>,
    /// A sound tree has only one path to each node.
    seen: FxHashSet<Addr>,
}

impl<'a> Paths<'a> {
    pub fn new(tree: &'a Tree<'a>, source: &'a dyn Source, root: Addr) -> Self {
        Self { tree, source, root, nodes: FxHashMap::default(), seen: FxHashSet::default() }
    }

    /// The node has at least one entry, unless it is the root.
    pub fn node(&mut self, path: &[usize]) -> Result<Rc<Node>> {
        if let Some(node) = self.nodes.get(path) {
            return Ok(node.clone());
        }
        let (addr, level) = match path.split_last() {
            None => (self.root, None),
            Some((slot, above)) => {
                let parent = &self.node(above)?.node;
                (parent.entries[*slot].1.addr, Some(parent.head.level - 1))
            }
        };
        let node = Rc::new(self.tree.read(self.source, addr, level)?);
        let damaged = |damage| Err(FormatError::damaged("chunk index", self.root, damage).into());
        if !self.seen.insert(addr) {
            return damaged(Damage::Cycle);
        }
        if node.node.entries.is_empty() && !path.is_empty() || !node.node.entries.is_sorted_by(|a, b| a.0 < b.0) {
            return damaged(Damage::Holds("a node that is empty or out of order"));
        }
        self.nodes.insert(path.into(), node.clone());
        Ok(node)
    }

    /// The key and the address that its parent has for a node other than the root.
    pub fn entry(&mut self, path: &[usize]) -> Result<(Coords, Addr)> {
        let (slot, above) = path.split_last().expect("it is not the root");
        let (key, child) = &self.node(above)?.node.entries[*slot];
        Ok((key.clone(), child.addr))
    }

    /// The address of a node other than the root, and the count of its entries.
    pub fn outline(&mut self, path: &[usize]) -> Result<(Addr, usize)> {
        let (addr, level) = (self.entry(path)?.1, self.node(&path[..path.len() - 1])?.node.head.level - 1);
        Ok((addr, self.tree.count_entries(self.source, addr, level)?))
    }

    /// The neighbour on the same level.
    pub fn beside(&mut self, path: &[usize], side: Side) -> Result<Option<Path>> {
        let Some((&slot, above)) = path.split_last() else { return Ok(None) };
        let slots = self.node(above)?.node.entries.len();
        let (mut path, slot) = match side {
            Side::Left if slot > 0 => (above.into(), slot - 1),
            Side::Right if slot + 1 < slots => (above.into(), slot + 1),
            _ => {
                let Some(uncle) = self.beside(above, side)? else { return Ok(None) };
                let slot = if side == Side::Left { self.node(&uncle)?.node.entries.len() - 1 } else { 0 };
                (uncle, slot)
            }
        };
        Path::push(&mut path, slot);
        Ok(Some(path))
    }

    /// The last node of each level, root first. The root must have an entry.
    pub fn right_edge(&mut self) -> Result<Vec<Rc<Node>>> {
        let (mut path, mut edge) = (Path::new(), vec![self.node(&[])?]);
        while let Some(node) = edge.last().map(|last| &last.node).filter(|node| node.head.level > 0) {
            path.push(node.entries.len() - 1);
            edge.push(self.node(&path)?);
        }
        Ok(edge)
    }
}
