//! Making the root of one file stand in for a group of another. Nothing of this is stored.
//!
//! Mounts join openings into a tree. The whole tree stays open while the program holds anything in it.

use std::rc::Rc;

use super::closing::OpenObjects;
use super::keeper::Keeper;
use super::location::Location;
use super::opening::OpenFile;
use super::route::{LinkHost, Navigator};
use super::table::OpenFiles;
use crate::error::Error;
use crate::objects::Scope;
use crate::refusal::MountRefusal;

impl<K: Keeper> OpenFiles<K> {
    /// Makes paths that reach the group at `path` lead to the root of `child`.
    pub fn mount(
        &self,
        route: &Navigator<K, impl LinkHost<K>>,
        path: &[u8],
        child: Rc<OpenFile<K>>,
    ) -> Result<(), K::Error> {
        let point = route.find(path, Scope::Private)?;
        let Location { file, node, .. } = &point;
        node.object()?.links()?;
        let refusal = match () {
            _ if child.parent().is_some() => Some(MountRefusal::AlreadyMounted),
            _ if route.has_left_file(&point) => Some(MountRefusal::ExternalPath),
            _ if file.mounted_on(node.addr).is_some() => Some(MountRefusal::PointInUse),
            _ if child.leads_to(file) => Some(MountRefusal::Cycle),
            _ if child.shared.close_degree != file.shared.close_degree => Some(MountRefusal::CloseDegree),
            _ => None,
        };
        if let Some(refusal) = refusal {
            return Err(Error::Mount(refusal).into());
        }
        child.parent.replace((Rc::downgrade(file), node.addr));
        file.shared.covers.borrow_mut().insert(node.addr, Rc::downgrade(&child));
        file.children.borrow_mut().push(child.clone());
        self.update_trees(&child);
        self.update_trees(file);
        Ok(())
    }

    /// # Collective
    /// `point` is the root of the mounted file, or the group that it covers. Either half of the tree may then close.
    pub fn unmount(&self, point: Location<K>, objects: &dyn OpenObjects<K>) -> Result<(), K::Error> {
        let is_root = point.node.addr == point.node.file.superblock().root && point.file.parent().is_some();
        let child = if is_root { Some(point.file) } else { point.file.mounted_on(point.node.addr) };
        let Some((parent, child)) = child.and_then(|child| Some((child.parent()?, child))) else {
            return Err(Error::Mount(MountRefusal::NotAPoint).into());
        };
        let (_, group) = child.parent.take();
        parent.shared.covers.borrow_mut().remove(&group);
        parent.children.borrow_mut().retain(|other| !Rc::ptr_eq(other, &child));
        self.update_trees(&child);
        self.update_trees(&parent);
        child.apply_close_degree(objects).and(parent.apply_close_degree(objects))
    }
}
