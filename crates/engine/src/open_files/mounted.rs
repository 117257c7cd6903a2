//! Following paths through mounts, and finding the path that leads through them to an object.

use std::cell::RefCell;
use std::rc::Rc;

use h5keel_format::message::Link;

use super::keeper::Keeper;
use super::location::Location;
use super::opening::OpenFile;
use crate::causes::Feature;
use crate::error::{Error, Result};
use crate::objects::{Node, Scope, Traversal, find_path};

/// Follows paths through mounts, and holds the files that they enter.
pub struct Mounted<K: Keeper> {
    start: Rc<OpenFile<K>>,
    entered: RefCell<Vec<Rc<OpenFile<K>>>>,
}

impl<K: Keeper> Mounted<K> {
    pub fn new(start: &Rc<OpenFile<K>>) -> Self {
        Self { start: start.clone(), entered: RefCell::default() }
    }

    /// Adds a file that a link has led to.
    pub(super) fn hold(&self, file: Rc<OpenFile<K>>) {
        self.entered.borrow_mut().push(file);
    }

    /// An object that a path has reached. It belongs to the latest opening by which its file was entered.
    pub fn locate(&self, node: Node) -> Location<K> {
        let entered = self.entered.borrow();
        let file = entered.iter().rev().chain([&self.start]).find(|file| Rc::ptr_eq(file.model(), &node.file));
        Location { file: file.expect("every file that a path enters is held").clone(), node, path: None }
    }

    fn enter(&self, file: Rc<OpenFile<K>>) -> Node {
        let root = file.model().root();
        self.hold(file);
        root
    }
}

impl<K: Keeper> Traversal for Mounted<K> {
    fn max_links(&self) -> usize {
        usize::MAX
    }

    fn leave(&self, _: &Node, _: &Link) -> Result<(Node, Vec<u8>)> {
        Err(Error::Unsupported(Feature::LeavingTheFile))
    }

    fn arrive(&self, node: Node) -> Node {
        let child = self.locate(node.clone()).file.mounted_on(node.addr);
        child.map_or(node, |child| self.arrive(self.enter(child)))
    }

    fn root(&self, node: &Node) -> Node {
        let file = self.locate(node.clone()).file;
        if file.parent().is_some() { self.enter(file.topmost()) } else { node.file.root() }
    }
}

impl<K: Keeper> Location<K> {
    /// A path that leads here now, or an empty one. The path by which the program came may have been deleted, or be
    /// covered by a mounted file.
    pub fn current_path(&self) -> Result<Vec<u8>> {
        let files = Mounted::new(&self.file);
        let here = files.arrive(self.node.clone());
        let leads_here = |from: &Rc<OpenFile<K>>, path: &[u8]| {
            let walk = Mounted::new(from);
            let root = walk.arrive(from.model().root());
            root.resolve(&[b".", path].concat(), &walk, Scope::Private).is_ok_and(|node| node.is(&here))
        };
        // A path from before a mount starts at the root of a file on the way up, and stays the object's name.
        let mut upwards = std::iter::successors(Some(self.file.clone()), |file| file.parent());
        if let Some(path) = self.path.as_deref().filter(|path| upwards.any(|file| leads_here(&file, path))) {
            return Ok(path.to_vec());
        }
        let top = self.file.topmost();
        Ok(find_path(&self.node, &top.model().root(), &Mounted::new(&top))?.unwrap_or_default())
    }
}
