//! Following paths through mounts.

use std::cell::RefCell;
use std::rc::Rc;

use h5keel_format::message::Link;

use super::keeper::Keeper;
use super::location::Location;
use super::opening::OpenFile;
use crate::causes::Feature;
use crate::error::{Error, Result};
use crate::objects::{Node, Scope, Traversal};

/// Follows paths through mounts, and holds the files that they enter.
pub struct Mounted<K: Keeper> {
    start: Rc<OpenFile<K>>,
    entered: RefCell<Vec<Rc<OpenFile<K>>>>,
    /// If set, only the mounts on the way to this file count.
    goal: Option<Rc<OpenFile<K>>>,
}

impl<K: Keeper> Mounted<K> {
    pub fn new(start: &Rc<OpenFile<K>>) -> Self {
        Self { start: start.clone(), entered: RefCell::default(), goal: None }
    }

    /// Passes beneath every mount that does not lead to `goal`.
    pub(super) fn towards(start: &Rc<OpenFile<K>>, goal: &Rc<OpenFile<K>>) -> Self {
        Self { goal: Some(goal.clone()), ..Self::new(start) }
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

    /// What stands for the root of the starting file.
    pub(super) fn origin(&self) -> Node {
        self.arrive(self.start.model().root())
    }

    /// Whether an absolute `path` leads `to` an object, if it is taken from [`Self::origin`].
    pub(super) fn leads(&self, path: &[u8], to: &Node) -> bool {
        self.origin().resolve(&[b".", path].concat(), self, Scope::Private).is_ok_and(|node| node.is(to))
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
        let child = child.filter(|child| self.goal.as_ref().is_none_or(|goal| child.leads_to(goal)));
        child.map_or(node, |child| self.arrive(self.enter(child)))
    }

    fn root(&self, node: &Node) -> Node {
        let file = self.locate(node.clone()).file;
        if file.parent().is_some() { self.enter(file.topmost()) } else { node.file.root() }
    }
}
