//! An object together with the opening and the path by which the program reached it.

use std::cell::{Ref, RefCell};
use std::rc::Rc;

use smallvec::SmallVec;

use super::keeper::Keeper;
use super::opening::OpenFile;
use crate::objects::{Node, components};

/// An object of an open file, and how the program came to it. It keeps the file open.
pub struct Location<K: Keeper> {
    /// `node` is in this file.
    pub file: Rc<OpenFile<K>>,
    pub node: Node,
    /// The likeliest name of the object. It is `None` for one that is anonymous or was reached by address.
    pub path: Option<Rc<[u8]>>,
}

impl<K: Keeper> Clone for Location<K> {
    fn clone(&self) -> Self {
        Self { file: self.file.clone(), node: self.node.clone(), path: self.path.clone() }
    }
}

impl<K: Keeper> Location<K> {
    pub fn root(file: Rc<OpenFile<K>>) -> Self {
        Self { node: file.model().root(), file, path: Some(Rc::from(*b"/")) }
    }

    /// Another object of the same file, with no path.
    pub fn unnamed(&self, node: Node) -> Self {
        Self { file: self.file.clone(), node, path: None }
    }

    /// The absolute path that `name` stands for here, without empty names and dots.
    pub fn path_to(&self, name: &[u8]) -> Option<Rc<[u8]>> {
        let start = if name.starts_with(b"/") { &[] } else { self.path.as_deref()? };
        let mut path = SmallVec::<[u8; 128]>::new();
        path.extend_from_slice(start.strip_suffix(b"/").unwrap_or(start));
        for component in components(name) {
            path.push(b'/');
            path.extend_from_slice(component);
        }
        Some(if path.is_empty() { Rc::from(*b"/") } else { Rc::from(&path[..]) })
    }
}

/// The location of an object that the program holds open. Moving a link changes its path.
pub struct KeptLocation<K: Keeper>(RefCell<Location<K>>);

impl<K: Keeper> KeptLocation<K> {
    pub fn new(location: Location<K>) -> Rc<Self> {
        Rc::new(Self(location.into()))
    }

    pub fn location(&self) -> Location<K> {
        self.0.borrow().clone()
    }

    /// Do not hold the result across a call of the program's code.
    pub fn borrow(&self) -> Ref<'_, Location<K>> {
        self.0.borrow()
    }

    pub fn set_path(&self, path: Option<Rc<[u8]>>) {
        self.0.borrow_mut().path = path;
    }
}
