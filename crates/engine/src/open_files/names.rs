//! The name of an object that the program holds open, as links move and files are mounted over it.

use std::rc::Rc;

use h5keel_format::message::Target;

use super::keeper::Keeper;
use super::location::{KeptLocation, Location};
use super::mounted::Mounted;
use super::opening::OpenFile;
use crate::error::Result;
use crate::objects::{Scope, Traversal, components, find_path};

fn absolute(names: &[&[u8]]) -> Vec<u8> {
    [b"/", &names.join(&b'/')[..]].concat()
}

impl<K: Keeper> Location<K> {
    /// The path by which the program came, or another if a link of that has been deleted. It is empty if there is
    /// none, and as in stock HDF5 while a mounted file covers that path.
    pub fn current_path(&self) -> Result<Vec<u8>> {
        match self.path.as_deref() {
            Some(path) if self.is_at(path) => return Ok(path.to_vec()),
            Some(path) if self.is_at_or_hidden(path) => return Ok(Vec::new()),
            Some(path) if self.passes_dangling_link(path) => return Ok(path.to_vec()),
            _ => {}
        }
        let top = self.file.topmost();
        Ok(find_path(&self.node, &top.model().root(), &Mounted::new(&top))?.unwrap_or_default())
    }

    /// A path from before a mount starts at the root of a file on the way up, and stays the object's name.
    fn starts(&self) -> impl Iterator<Item = Rc<OpenFile<K>>> {
        std::iter::successors(Some(self.file.clone()), |file| file.parent())
    }

    fn is_at(&self, path: &[u8]) -> bool {
        let here = Mounted::new(&self.file).arrive(self.node.clone());
        self.starts().any(|start| Mounted::new(&start).leads(path, &here))
    }

    fn is_at_or_hidden(&self, path: &[u8]) -> bool {
        self.starts().any(|start| Mounted::towards(&start, &self.file).leads(path, &self.node))
    }

    /// Whether a soft link of `path` has lost its target. As in stock HDF5, that takes no name away.
    fn passes_dangling_link(&self, path: &[u8]) -> bool {
        let names: Vec<_> = components(path).collect();
        self.starts().any(|start| {
            let walk = Mounted::new(&start);
            let mut group = walk.origin();
            for name in &names {
                let Ok(Some(link)) = group.link(name, Scope::Private) else { return false };
                match group.follow(&link, &walk, Scope::Private) {
                    Ok(Some(next)) => group = next,
                    outcome => return matches!((outcome, link.target), (Ok(None), Target::Soft(_))),
                }
            }
            false
        })
    }

    /// The object's path now that a link has moved, if that has changed it.
    fn path_after_move(&self, old: &[&[u8]], new: &[&[u8]]) -> Option<Vec<u8>> {
        let path = self.path.as_deref()?;
        let names: Vec<_> = components(path).collect();
        if self.file.parent().is_none() && self.file.children.borrow().is_empty() {
            return Some(absolute(&[new, names.strip_prefix(old)?].concat()));
        }
        if self.is_at_or_hidden(path) {
            return None;
        }
        // The move may have been named from another root than the object, so only the ends of its paths are known.
        let shared = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        let moved = |at: usize| {
            Some(absolute(&[&names[..at], &new[shared..], names[at..].strip_prefix(&old[shared..])?].concat()))
        };
        (0..names.len()).filter_map(moved).find(|path| self.is_at_or_hidden(path))
    }
}

impl<K: Keeper> KeptLocation<K> {
    /// Follows the move of a link from the absolute path `old` to `new`, in this file or one that mounts join to it.
    pub fn follow_move(&self, old: &[u8], new: &[u8]) {
        let [old, new] = [old, new].map(|path| components(path).collect::<Vec<_>>());
        if let Some(path) = self.location().path_after_move(&old, &new) {
            self.set_path(Some(path.into()));
        }
    }
}
