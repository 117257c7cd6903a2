//! The program's handle for an opening, and what the close degrees do when it gives that up.

use std::rc::Rc;

use super::keeper::Keeper;
use super::opening::OpenFile;
use crate::error::Error;
use crate::properties::CloseDegree;

/// The groups, datasets, named datatypes and attributes that the program has open.
pub trait OpenObjects<K: Keeper> {
    /// Whether the program reached any of them through `file`.
    fn has_any_in(&self, file: &Rc<OpenFile<K>>) -> bool;

    /// Closes those that the program reached through `files`.
    fn close_all_in(&self, files: &[Rc<OpenFile<K>>]) -> Result<(), K::Error>;
}

impl<K: Keeper> OpenFile<K> {
    pub fn handle(&self) -> Option<K::Handle> {
        self.handle.get()
    }

    /// Records the handle that the program has been given for an opening that had none.
    pub fn set_handle(&self, handle: K::Handle) {
        self.handle.set(Some(handle));
        self.shared.handles.update(|count| count + 1);
    }

    /// Fails if the program may not give up its handle while its objects are open.
    ///
    /// Which objects are open can differ by rank, so a parallel file is never refused. Nor is a file while another
    /// that a mount joins to it has a handle.
    pub fn check_closable(self: &Rc<Self>, objects: &dyn OpenObjects<K>) -> Result<(), Error> {
        if self.shared.close_degree != CloseDegree::Semi || self.is_parallel() {
            return Ok(());
        }
        let tree = self.tree();
        let is_last = tree.iter().filter(|file| file.handle().is_some()).count() == 1;
        if is_last && tree.iter().any(|file| objects.has_any_in(file)) { Err(Error::ObjectsOpen) } else { Ok(()) }
    }

    /// # Collective
    /// The program has given up its handle. `self` is the reference that the handle held.
    pub fn release_handle(self: &Rc<Self>, objects: &dyn OpenObjects<K>) -> Result<(), K::Error> {
        self.handle.set(None);
        self.shared.handles.update(|count| count - 1);
        self.apply_close_degree(objects)?;
        if self.shared.is_inherited() || self.is_parallel() {
            return Ok(());
        }
        // The program takes the file for saved, even if it has left something open. The table is one holder.
        let stays_open = Rc::strong_count(self) > 1 || Rc::strong_count(&self.shared) > 2;
        if stays_open && !self.model().is_closed() { self.flush() } else { Ok(()) }
    }

    /// Takes effect once neither this opening nor any that mounts join to it has a handle. A parallel file then closes
    /// unless its degree is weak, and the objects that are left can only be closed.
    pub(super) fn apply_close_degree(self: &Rc<Self>, objects: &dyn OpenObjects<K>) -> Result<(), K::Error> {
        let degree = self.shared.close_degree;
        if degree == CloseDegree::Weak {
            return Ok(());
        }
        let tree = self.tree();
        if tree.iter().any(|file| file.handle().is_some()) {
            return Ok(());
        }
        if degree == CloseDegree::Strong {
            objects.close_all_in(&tree)?;
        }
        let due = tree.iter().map(|file| &file.shared).filter(|file| file.is_parallel() && file.handles.get() == 0);
        due.map(|file| file.close()).fold(Ok(()), Result::and)
    }
}
