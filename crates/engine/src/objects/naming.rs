//! Finding a path to an object that was reached without one, as by a reference.
//!
//! Only a visit of the whole file can find one. Programs ask for many, so the links that a visit passes are remembered.

use h5keel_format::Addr;
use h5keel_format::message::{Link, Target};

use super::node::{Node, Scope};
use super::path::Traversal;
use super::visit::Visit;
use crate::error::Result;
use crate::header::{Direction, Indexing};

/// A path from `root` to an `object`, if it has any: the first in stock's order.
pub fn find_path(object: &Node, root: &Node, traversal: &dyn Traversal) -> Result<Option<Vec<u8>>> {
    let root = traversal.arrive(root.clone());
    if object.is(&root) {
        return Ok(Some(b"/".to_vec()));
    }
    if object.object()?.prefix.link_count == 0 {
        return Ok(None);
    }
    // Remembered links do not cross mounts.
    if object.shares_file_with(&root)
        && let Some(path) = only_path(object, &root, traversal)
    {
        return Ok(Some(path));
    }
    let mut visit = Visit::new(&root, Indexing { direction: Direction::Native, ..Indexing::BY_NAME });
    let mut steps = 0;
    while let Some(step) = visit.step_through(traversal)? {
        step.group.file.caches.note_way(step.group.addr, step.link);
        steps += 1;
        if step.new.is_some_and(|node| node.is(object)) {
            let path = [b"/", step.path].concat();
            // Going as far again keeps a program that asks for each object in turn from repeating the visit for each.
            for _ in 0..steps {
                let Ok(Some(step)) = visit.step_through(traversal) else { break };
                step.group.file.caches.note_way(step.group.addr, step.link);
            }
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// The path by remembered links, if they are all still there, and no other path can exist.
fn only_path(object: &Node, root: &Node, traversal: &dyn Traversal) -> Option<Vec<u8>> {
    let leads_to = |link: Link, addr: Addr| matches!(link.target, Target::Hard(target) if target == addr);
    let (mut node, mut names) = (object.clone(), Vec::new());
    while !node.is(root) {
        let (group, name) = {
            let ways = node.file.caches.ways_up.borrow();
            // More steps than there are links would be a cycle that the root does not lead to.
            ways.get(&node.addr).filter(|_| names.len() < ways.len())?.clone()
        };
        let group = node.at(group);
        let is_only_way = node.object().ok()?.prefix.link_count == 1 && traversal.arrive(node.clone()).is(&node);
        if !is_only_way || !leads_to(group.link(&name, Scope::Private).ok()??, node.addr) {
            return None;
        }
        names.push(name);
        node = group;
    }
    Some(names.iter().rev().flat_map(|name| b"/".iter().chain(name)).copied().collect())
}
