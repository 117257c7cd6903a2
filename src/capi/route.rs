//! From an identifier and a path to an object, perhaps in another file, and from an object back to a path.

use std::cell::RefCell;
use std::rc::Rc;

use h5keel_engine::error::Error;
use h5keel_engine::properties::{LinkAccess, LinkCreation};
use h5keel_engine::{Direction, Indexing, Key, Node, Scope, Spot, Traversal, components};
use h5keel_format::message::{Link, Target};

use super::h5f::mount::Mounted;
use super::h5l::{class, external};
use super::location::{Location, OpenFile};
use super::types::*;
use super::{ApiError, Library, Result, api_call, args};

/// Follows paths from one location under one link access list. It holds open the files that they lead through.
pub struct Route<'a> {
    lib: &'a Library,
    pub start: Location,
    lapl: hid_t,
    max_links: usize,
    crossings: RefCell<Vec<Crossing>>,
    files: Mounted,
}

/// A link that led out of its file, or that the program's code followed.
struct Crossing {
    name: Vec<u8>,
    path: Option<Rc<[u8]>>,
}

impl Traversal for Route<'_> {
    fn max_links(&self) -> usize {
        self.max_links
    }

    fn leave(&self, group: &Node, link: &Link) -> h5keel_engine::error::Result<(Node, Vec<u8>)> {
        let group = self.locate(group.clone());
        let outcome = match &link.target {
            Target::External { file, path } => {
                external::open(self.lib, &group, file, path, self.lapl).map(|root| (root, &path[..]))
            }
            _ => class::traverse(self.lib, &group, link, self.lapl).map(|object| (object, &b"."[..])),
        };
        let (start, path) = outcome.map_err(|error| match error {
            ApiError::Library(error) => *error,
            other => {
                Error::Traversal { name: String::from_utf8_lossy(&link.name).into_owned(), cause: other.to_string() }
            }
        })?;
        self.crossings.borrow_mut().push(Crossing { name: link.name.clone(), path: start.path_to(path) });
        self.files.hold(start.file);
        Ok((start.node, path.to_vec()))
    }

    fn arrive(&self, node: Node) -> Node {
        self.files.arrive(node)
    }

    fn root(&self, node: &Node) -> Node {
        self.files.root(node)
    }
}

impl Route<'_> {
    /// Whether a path has gone through an external or user-defined link into another opening.
    pub fn has_left_file(&self, reached: &Location) -> bool {
        !self.crossings.borrow().is_empty() && !Rc::ptr_eq(&reached.file.topmost(), &self.start.file.topmost())
    }

    /// The object at the end of `path`.
    pub fn find(&self, path: &[u8], scope: Scope) -> Result<Location> {
        Ok(self.named(self.start.node.resolve(path, self, scope)?, path))
    }

    /// The group that holds the last name of `path`, and its link of that name if it has one.
    pub fn find_link(&self, path: &[u8], scope: Scope) -> Result<(Location, Option<Link>)> {
        let (group, name) = self.start.node.resolve_parent(path, self, scope)?;
        // The path may end at the object where it starts, which need not be a group.
        let link = if name.is_empty() { None } else { group.link(name, scope)? };
        Ok((self.locate(group), link))
    }

    /// [`Route::find_link`] for a link that must be there.
    pub fn link(&self, path: &[u8], scope: Scope) -> Result<(Location, Link)> {
        let (group, link) = self.find_link(path, scope)?;
        Ok((group, link.ok_or_else(|| Error::not_found("link", path))?))
    }

    /// The object that the link at `index` of the group at `path` leads to.
    pub fn find_nth(&self, path: &[u8], indexing: Indexing, index: u64) -> Result<Location> {
        let links = self.find(path, Scope::Private)?.node.listed_links(indexing)?;
        self.find(&[path, b"/", &links.nth(index)?.name].concat(), Scope::Private)
    }

    /// # Structural
    /// Checks that a link can be made at `path`.
    pub fn prepare<'a>(&self, path: &'a [u8], creation: &'a LinkCreation) -> Result<Spot<'a>> {
        Ok(self.start.node.prepare_link(path, creation, self)?)
    }

    /// # Structural
    /// Links at `path` the object that `make` creates. That is given a group in the file where the path ends.
    pub fn create(&self, path: &[u8], lcpl: hid_t, make: impl FnOnce(&Location) -> Result<Node>) -> Result<Location> {
        let creation = self.lib.settings(lcpl)?;
        let spot = self.prepare(path, &creation)?;
        let node = make(&self.locate(spot.parent.clone()))?;
        spot.link_new(&node)?;
        Ok(self.named(node, path))
    }

    /// An object that this route has reached.
    pub fn locate(&self, node: Node) -> Location {
        self.files.locate(node)
    }

    /// As in stock HDF5, what lies past an external link is named from the root of its own file.
    pub fn named(&self, node: Node, path: &[u8]) -> Location {
        let (mut location, crossings) = (self.locate(node), self.crossings.borrow());
        let Some(last) = crossings.last() else { return Location { path: self.start.path_to(path), ..location } };
        let mut rest: Vec<_> =
            components(path).rev().take_while(|name| *name != last.name).chain([&b"."[..]]).collect();
        rest.reverse();
        location.path = last.path.clone();
        Location { path: location.path_to(&rest.join(&b'/')), ..location }
    }
}

impl Library {
    /// `lapl` may be of any class derived from link access.
    pub fn route(&self, start: hid_t, lapl: hid_t) -> Result<Route<'_>> {
        let start = self.location(start)?;
        let max_links = match lapl {
            H5P_DEFAULT => LinkAccess::default().max_links,
            _ => self.inspect(lapl, |access: &LinkAccess| Ok(access.max_links))?,
        };
        Ok(Route { lib: self, files: Mounted::new(&start.file), start, lapl, max_links, crossings: RefCell::default() })
    }

    /// The object at a path, found by this rank alone.
    ///
    /// # Safety
    /// `path` is null or a string.
    pub unsafe fn locate(&self, start: hid_t, path: *const c_char, lapl: hid_t) -> Result<Location> {
        // SAFETY: the caller's contract.
        self.route(start, lapl)?.find(unsafe { args::name(path, "name") }?, Scope::Private)
    }

    /// Runs a callback that needs an identifier only while it runs.
    pub fn lend<T>(&self, id: hid_t, act: impl FnOnce(hid_t) -> Result<T>) -> Result<T> {
        let outcome = act(id);
        // The callback may have closed it.
        let _ = self.release(id);
        outcome
    }
}

impl Location {
    /// A path that leads here now, or nothing. The one by which the program came may have been deleted, or be
    /// covered by a mounted file.
    pub fn current_path(&self) -> Result<Vec<u8>> {
        let (files, top) = (Mounted::new(&self.file), self.file.topmost());
        let here = files.arrive(self.node.clone());
        let leads_here = |from: &Rc<OpenFile>, path: &[u8]| {
            let (walk, path) = (Mounted::new(from), [b".", path].concat());
            let root = walk.arrive(from.model().root());
            root.resolve(&path, &walk, Scope::Private).is_ok_and(|node| node.is(&here))
        };
        // A path from before a mount starts at the root of a file on the way up, and stays the object's name.
        let mut upwards = std::iter::successors(Some(self.file.clone()), |file| Some(file.mount_point()?.file));
        if let Some(path) = self.path.as_deref().filter(|path| upwards.any(|file| leads_here(&file, path))) {
            return Ok(path.to_vec());
        }
        let root = Location::root(top.clone()).node;
        Ok(h5keel_engine::find_path(&self.node, &root, &Mounted::new(&top))?.unwrap_or_default())
    }
}

pub fn indexing(idx_type: H5_index_t, order: H5_iter_order_t) -> Result<Indexing> {
    let directions = [
        (H5_ITER_INC, Direction::Increasing),
        (H5_ITER_DEC, Direction::Decreasing),
        (H5_ITER_NATIVE, Direction::Native),
    ];
    Ok(Indexing {
        key: args::choice(idx_type, &[(H5_INDEX_NAME, Key::Name), (H5_INDEX_CRT_ORDER, Key::Creation)], "idx_type")?,
        direction: args::choice(order, &directions, "order")?,
    })
}

/// Holds a name as a C string, for a callback.
#[derive(Default)]
pub struct Terminated(Vec<u8>);

impl Terminated {
    pub fn of(&mut self, name: &[u8]) -> *const c_char {
        self.0.clear();
        self.0.extend_from_slice(name);
        self.0.push(0);
        self.0.as_ptr().cast()
    }
}

/// Calls `each` with the indexes from `*next` up to `count` until it returns other than zero, and returns that.
///
/// # Safety
/// `next` is null or valid.
pub unsafe fn iterate(count: u64, next: *mut hsize_t, mut each: impl FnMut(u64) -> Result<herr_t>) -> Result<herr_t> {
    // SAFETY: the caller's contract.
    let first = unsafe { next.as_ref() }.copied().unwrap_or(0);
    if first > 0 && first >= count {
        return Err(Error::PastLast { index: first, count }.into());
    }
    let (mut index, mut status) = (first, 0);
    while index < count && status == 0 {
        (status, index) = (each(index)?, index + 1);
    }
    // SAFETY: the caller's contract.
    unsafe { args::put_optional(next, index) };
    ApiError::check_callback("iteration", status)
}

/// Copies the path of the object that an identifier names, and returns its length: 0 if it has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Iget_name(id: hid_t, name: *mut c_char, size: size_t) -> ssize_t {
    api_call("H5Iget_name", |lib| {
        let path = lib.location(id)?.current_path()?;
        // An object that a mount hides keeps its path for when that ends.
        lib.place(id).filter(|_| !path.is_empty()).inspect(|place| place.set_path(Some(path[..].into())));
        // SAFETY: the export's contract.
        Ok(unsafe { args::put_string(name, size, &path) })
    })
}
