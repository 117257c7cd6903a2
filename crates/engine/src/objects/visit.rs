//! Visiting everything below a group.

use std::rc::Rc;

use h5keel_format::Addr;
use h5keel_format::message::{Link, Target};
use rustc_hash::FxHashSet;

use super::node::Node;
use super::path::Traversal;
use crate::error::Result;
use crate::file::File;
use crate::header::{Indexing, Key, Kind, Listing};
use crate::properties::LinkAccess;

/// Goes depth first through hard links, and enters each group once. The file may change between steps.
pub struct Visit {
    indexing: Indexing,
    /// For each group on the way down: itself, its links, how many are done, and the length of its path.
    levels: Vec<(Node, Listing<Link>, u64, usize)>,
    path: Vec<u8>,
    /// The caller holds every file, so none can take another's place in memory.
    seen: FxHashSet<(*const File, Addr)>,
    /// The object of the last step, which the next enters if it is a group.
    below: Option<Node>,
}

pub struct Step<'a> {
    /// From the start.
    pub path: &'a [u8],
    /// The group that holds the link.
    pub group: &'a Node,
    pub link: &'a Link,
    /// The object, if this is the first hard link to it.
    pub new: Option<Node>,
}

impl Visit {
    pub fn new(start: &Node, indexing: Indexing) -> Self {
        let seen = [(Rc::as_ptr(&start.file), start.addr)].into_iter().collect();
        Self { indexing, levels: Vec::new(), path: Vec::new(), seen, below: Some(start.clone()) }
    }

    pub fn step(&mut self) -> Result<Option<Step<'_>>> {
        self.step_through(&LinkAccess::default())
    }

    /// A step that goes into the files that `traversal` finds mounted.
    pub fn step_through(&mut self, traversal: &dyn Traversal) -> Result<Option<Step<'_>>> {
        if let Some(node) = self.below.take() {
            self.enter(&node)?;
        }
        while self.levels.last().is_some_and(|(_, links, done, _)| *done == links.count()) {
            self.levels.pop();
        }
        let Some((group, links, done, len)) = self.levels.last_mut() else { return Ok(None) };
        let link = links.nth(*done)?;
        *done += 1;
        self.path.truncate(*len);
        self.path.extend((*len > 0).then_some(b'/'));
        self.path.extend_from_slice(&link.name);
        let object = if let Target::Hard(addr) = link.target { Some(traversal.arrive(group.at(addr))) } else { None };
        self.below = object.filter(|object| self.seen.insert((Rc::as_ptr(&object.file), object.addr)));
        Ok(Some(Step { path: &self.path, group, link, new: self.below.clone() }))
    }

    fn enter(&mut self, node: &Node) -> Result<()> {
        let object = node.object()?;
        if object.kind() == Kind::Group {
            // Unlike an iteration, stock's visit makes do with names where there is no creation order.
            let key = if object.links()?.info.order.is_tracked() { self.indexing.key } else { Key::Name };
            self.levels.push((node.clone(), node.listed_links(Indexing { key, ..self.indexing })?, 0, self.path.len()));
        }
        Ok(())
    }
}
