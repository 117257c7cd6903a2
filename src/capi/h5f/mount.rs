//! H5F: files whose root stands in for a group of another. Nothing of this is stored.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use rustc_hash::FxHashMap;

use super::registry::OpenFile;
use crate::capi::h5p::Builtin;
use crate::capi::location::Location;
use crate::capi::types::*;
use crate::capi::{ApiError, Context, Major, Minor, Result, api_call, args};
use crate::format::Addr;
use crate::model::Scope;

/// One file's place among mounted files. It holds its children open, and they are unmounted when it closes.
#[derive(Default)]
pub(super) struct Mounts {
    /// By the group that each covers.
    children: RefCell<FxHashMap<Addr, Rc<OpenFile>>>,
    parent: RefCell<(Weak<OpenFile>, Addr)>,
}

impl OpenFile {
    /// The file that is mounted on a group of this one.
    pub fn mounted_on(&self, group: Addr) -> Option<Rc<Self>> {
        self.shared.mounts.children.borrow().get(&group).cloned()
    }

    /// The group that this file is mounted on.
    pub fn mount_point(&self) -> Option<Location> {
        let (parent, addr) = &*self.shared.mounts.parent.borrow();
        parent.upgrade().map(|file| Location { node: file.model().root().at(*addr), file, path: None })
    }

    /// The file in which absolute paths start.
    pub fn topmost(self: &Rc<Self>) -> Rc<Self> {
        self.mount_point().map_or_else(|| self.clone(), |point| point.file.topmost())
    }

    /// # Collective
    /// Flushes the files mounted below this one too, in an order that all ranks share.
    pub(super) fn flush_all(&self) -> Result<()> {
        let mut children: Vec<_> = self.shared.mounts.children.borrow().clone().into_iter().collect();
        children.sort_by_key(|(addr, _)| *addr);
        children.iter().map(|(_, child)| child.flush_all()).fold(self.flush(), Result::and)
    }
}

fn refuse(text: &'static str) -> Result<()> {
    Err(ApiError::refused(Major::FILE, Minor::MOUNT, text))
}

/// Makes paths that reach a group lead to the root of another file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Fmount(loc_id: hid_t, name: *const c_char, child_id: hid_t, plist_id: hid_t) -> herr_t {
    api_call("H5Fmount", |lib| {
        // SAFETY: `name` is null or a string.
        let (name, child) = (unsafe { args::name(name, "name") }?, lib.file(child_id)?);
        lib.check_list(plist_id, Builtin::FileMount)?;
        let mount = || {
            let Location { file, node, .. } = lib.route(loc_id, H5P_DEFAULT)?.find(name, Scope::Private)?;
            node.object()?.links()?;
            match () {
                _ if child.mount_point().is_some() => return refuse("file is already mounted"),
                _ if file.topmost().number() == child.number() => return refuse("mount would introduce a cycle"),
                _ if file.mounted_on(node.addr).is_some() => {
                    return refuse("mount point is already in use");
                }
                _ => {}
            }
            child.shared.mounts.parent.replace((Rc::downgrade(&file), node.addr));
            file.shared.mounts.children.borrow_mut().insert(node.addr, child);
            Ok(())
        };
        mount().context(Major::FILE, Minor::MOUNT, "unable to mount file")
    })
}

/// Undoes `H5Fmount`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Funmount(loc_id: hid_t, name: *const c_char) -> herr_t {
    api_call("H5Funmount", |lib| {
        // SAFETY: `name` is null or a string.
        let found = unsafe { lib.locate(loc_id, name, H5P_DEFAULT) };
        let Location { file, node, .. } = found.context(Major::FILE, Minor::MOUNT, "unable to unmount file")?;
        let Some(point) = file.mount_point().filter(|_| node.addr == node.file.superblock().root) else {
            return refuse("not a mount point");
        };
        file.shared.mounts.parent.take();
        point.file.shared.mounts.children.borrow_mut().remove(&point.node.addr);
        Ok(())
    })
}
