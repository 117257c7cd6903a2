//! H5F: files whose root stands in for a group of another. Nothing of this is stored.
//!
//! Mounts join openings into a tree. The whole tree stays open while the program holds anything in it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use h5keel_engine::error::Error;
use h5keel_engine::{Node, Scope, Traversal};
use h5keel_format::Addr;
use h5keel_format::message::Link;

use super::registry::OpenFile;
use crate::capi::h5p::Builtin;
use crate::capi::location::Location;
use crate::capi::types::*;
use crate::capi::{ApiError, Context, Library, Major, Minor, Result, api_call, args};

/// The files that cover the groups of one file, by those groups' addresses. All of its openings see them.
#[derive(Default)]
pub(super) struct Covers(RefCell<BTreeMap<Addr, Weak<OpenFile>>>);

/// One opening's place in a tree.
#[derive(Default)]
pub(super) struct Mounts {
    /// In the order of mounting, which all ranks share.
    children: RefCell<Vec<Rc<OpenFile>>>,
    parent: RefCell<(Weak<OpenFile>, Addr)>,
}

/// The top of each tree. So the mounts themselves hold every opening in a tree exactly once.
#[derive(Default)]
pub(super) struct Trees(RefCell<Vec<Rc<OpenFile>>>);

impl Trees {
    /// Lets go of the trees in which the program holds nothing.
    #[inline]
    pub fn prune(&self) {
        self.0.borrow_mut().retain(OpenFile::is_held);
    }

    /// Follows a change to the parent or the children of `file`.
    fn update(&self, file: &Rc<OpenFile>) {
        let mut tops = self.0.borrow_mut();
        tops.retain(|top| !Rc::ptr_eq(top, file));
        if file.mount_point().is_none() && !file.mounts.children.borrow().is_empty() {
            tops.push(file.clone());
        }
    }
}

impl OpenFile {
    /// The file that is mounted on a group of this one.
    pub fn mounted_on(&self, group: Addr) -> Option<Rc<Self>> {
        self.shared.covers.0.borrow().get(&group)?.upgrade()
    }

    /// The group that this file is mounted on.
    pub fn mount_point(&self) -> Option<Location> {
        let (parent, addr) = &*self.mounts.parent.borrow();
        parent.upgrade().map(|file| Location { node: file.model().root().at(*addr), file, path: None })
    }

    /// The file in which absolute paths start.
    pub fn topmost(self: &Rc<Self>) -> Rc<Self> {
        self.mount_point().map_or_else(|| self.clone(), |point| point.file.topmost())
    }

    /// Every opening in this one's tree, each before those that are mounted on it.
    pub(super) fn tree(self: &Rc<Self>) -> Vec<Rc<Self>> {
        let (mut files, mut done) = (vec![self.topmost()], 0);
        while let Some(file) = files.get(done).cloned() {
            files.extend_from_slice(&file.mounts.children.borrow());
            done += 1;
        }
        files
    }

    fn is_held(self: &Rc<Self>) -> bool {
        Rc::strong_count(self) > 1 || self.mounts.children.borrow().iter().any(Self::is_held)
    }

    /// Whether this is `other`, or a path can get there from here through mounts.
    fn leads_to(&self, other: &Self) -> bool {
        let covers = self.shared.covers.0.borrow();
        self.number() == other.number() || covers.values().filter_map(Weak::upgrade).any(|child| child.leads_to(other))
    }
}

/// Follows paths through mounts, and holds the files that they enter.
pub struct Mounted {
    start: Rc<OpenFile>,
    entered: RefCell<Vec<Rc<OpenFile>>>,
}

impl Mounted {
    pub fn new(start: &Rc<OpenFile>) -> Self {
        Self { start: start.clone(), entered: RefCell::default() }
    }

    /// Adds a file that a link has led to.
    pub fn hold(&self, file: Rc<OpenFile>) {
        self.entered.borrow_mut().push(file);
    }

    /// An object that a path has reached. It belongs to the latest opening by which its file was entered.
    pub fn locate(&self, node: Node) -> Location {
        let entered = self.entered.borrow();
        let file = entered.iter().rev().chain([&self.start]).find(|file| Rc::ptr_eq(file.model(), &node.file));
        Location { file: file.expect("every file that a path enters is held").clone(), node, path: None }
    }

    fn enter(&self, file: Rc<OpenFile>) -> Node {
        let root = file.model().root();
        self.hold(file);
        root
    }
}

impl Traversal for Mounted {
    fn max_links(&self) -> usize {
        usize::MAX
    }

    fn leave(&self, _: &Node, _: &Link) -> h5keel_engine::error::Result<(Node, Vec<u8>)> {
        Err(Error::Unsupported("following an external or user-defined link in this call"))
    }

    fn arrive(&self, node: Node) -> Node {
        let child = self.locate(node.clone()).file.mounted_on(node.addr);
        child.map_or(node, |child| self.arrive(self.enter(child)))
    }

    fn root(&self, node: &Node) -> Node {
        let file = self.locate(node.clone()).file;
        if file.mount_point().is_some() { self.enter(file.topmost()) } else { node.file.root() }
    }
}

fn refuse<T>(text: &'static str) -> Result<T> {
    Err(ApiError::refused(Major::FILE, Minor::MOUNT, text))
}

fn mount(lib: &Library, loc_id: hid_t, name: &[u8], child: Rc<OpenFile>) -> Result<()> {
    let route = lib.route(loc_id, H5P_DEFAULT)?;
    let point = route.find(name, Scope::Private)?;
    let Location { file, node, .. } = point.clone();
    node.object()?.links()?;
    match () {
        _ if child.mount_point().is_some() => return refuse("file is already mounted"),
        _ if route.has_left_file(&point) => return refuse("mount path cannot contain links to external files"),
        _ if file.mounted_on(node.addr).is_some() => return refuse("mount point is already in use"),
        _ if child.leads_to(&file) => return refuse("mount would introduce a cycle"),
        _ if child.shared.close_degree() != file.shared.close_degree() => {
            return refuse("mounted file has different file close degree than parent");
        }
        _ => {}
    }
    child.mounts.parent.replace((Rc::downgrade(&file), node.addr));
    file.shared.covers.0.borrow_mut().insert(node.addr, Rc::downgrade(&child));
    file.mounts.children.borrow_mut().push(child.clone());
    lib.files.trees.update(&child);
    lib.files.trees.update(&file);
    Ok(())
}

/// `place` is the root of the mounted file, or the group that it covers.
fn unmount(lib: &Library, place: Location) -> Result<()> {
    let is_root = place.node.addr == place.node.file.superblock().root && place.file.mount_point().is_some();
    let child = if is_root { Some(place.file) } else { place.file.mounted_on(place.node.addr) };
    let Some((point, child)) = child.and_then(|child| Some((child.mount_point()?, child))) else {
        return refuse("not a mount point");
    };
    child.mounts.parent.take();
    point.file.shared.covers.0.borrow_mut().remove(&point.node.addr);
    point.file.mounts.children.borrow_mut().retain(|other| !Rc::ptr_eq(other, &child));
    lib.files.trees.update(&child);
    lib.files.trees.update(&point.file);
    child.apply_close_degree(lib).and(point.file.apply_close_degree(lib))
}

/// Makes paths that reach a group lead to the root of another file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Fmount(loc_id: hid_t, name: *const c_char, child_id: hid_t, plist_id: hid_t) -> herr_t {
    api_call("H5Fmount", |lib| {
        // SAFETY: `name` is null or a string.
        let (name, child) = (unsafe { args::name(name, "name") }?, lib.file(child_id)?);
        lib.check_list(plist_id, Builtin::FileMount)?;
        mount(lib, loc_id, name, child).context(Major::FILE, Minor::MOUNT, "unable to mount file")
    })
}

/// Undoes `H5Fmount`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Funmount(loc_id: hid_t, name: *const c_char) -> herr_t {
    api_call("H5Funmount", |lib| {
        // SAFETY: `name` is null or a string.
        let place = unsafe { lib.locate(loc_id, name, H5P_DEFAULT) };
        place.and_then(|place| unmount(lib, place)).context(Major::FILE, Minor::MOUNT, "unable to unmount file")
    })
}
