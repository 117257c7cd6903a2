//! Visiting everything below a group.

use rustc_hash::FxHashSet;

use super::listing::{Indexing, Key, Listing};
use super::properties::LinkAccess;
use super::{Kind, Node, Scope};
use crate::error::Result;
use crate::format::Addr;
use crate::format::message::{Link, Target};

/// Goes depth first through hard links, and enters each group once. The file may change between steps.
pub struct Visit {
    start: Node,
    indexing: Indexing,
    /// For each group on the way down: its links, how many are done, and the length of its path.
    levels: Vec<(Listing<Link>, u64, usize)>,
    path: Vec<u8>,
    seen: FxHashSet<Addr>,
    /// The object of the last step, which the next enters if it is a group.
    below: Option<Addr>,
}

pub struct Step<'a> {
    /// From the start.
    pub path: &'a [u8],
    pub link: &'a Link,
    /// The object, if this is the first hard link to it.
    pub new: Option<Addr>,
}

impl Visit {
    pub fn new(start: &Node, indexing: Indexing) -> Self {
        let seen = [start.addr].into_iter().collect();
        Self { start: start.clone(), indexing, levels: Vec::new(), path: Vec::new(), seen, below: Some(start.addr) }
    }

    pub fn step(&mut self) -> Result<Option<Step<'_>>> {
        if let Some(addr) = self.below.take() {
            self.enter(&self.start.at(addr))?;
        }
        while self.levels.last().is_some_and(|(links, done, _)| *done == links.count()) {
            self.levels.pop();
        }
        let Some((links, done, len)) = self.levels.last_mut() else { return Ok(None) };
        let link = links.nth(*done)?;
        *done += 1;
        self.path.truncate(*len);
        self.path.extend((*len > 0).then_some(b'/'));
        self.path.extend_from_slice(&link.name);
        self.below = if let Target::Hard(addr) = link.target { self.seen.insert(addr).then_some(addr) } else { None };
        Ok(Some(Step { path: &self.path, link, new: self.below }))
    }

    fn enter(&mut self, node: &Node) -> Result<()> {
        let object = node.object()?;
        if object.kind() == Kind::Group {
            // Unlike an iteration, stock's visit makes do with names where there is no creation order.
            let key = if object.links()?.info.order.is_tracked() { self.indexing.key } else { Key::Name };
            self.levels.push((node.listed_links(Indexing { key, ..self.indexing })?, 0, self.path.len()));
        }
        Ok(())
    }
}

impl Node {
    /// An absolute path of this object, if it has any. `likely` is tried first, for a search may read every group.
    pub fn find_path(&self, likely: Option<&[u8]>) -> Result<Option<Vec<u8>>> {
        let (root, access) = (self.file.root(), LinkAccess { max_links: usize::MAX, ..LinkAccess::default() });
        let leads_here =
            |path: &&[u8]| root.resolve(path, &access, Scope::Private).is_ok_and(|node| node.addr == self.addr);
        if let Some(path) = likely.into_iter().chain([&b"/"[..]]).find(leads_here) {
            return Ok(Some(path.to_vec()));
        }
        if self.object()?.prefix.link_count == 0 {
            return Ok(None);
        }
        let mut visit = Visit::new(&root, Indexing { direction: super::Direction::Native, ..Indexing::BY_NAME });
        while let Some(step) = visit.step()? {
            if step.new == Some(self.addr) {
                return Ok(Some([b"/", step.path].concat()));
            }
        }
        Ok(None)
    }
}
