//! From a location and a path to an object, through mounts and through links that lead into other files.

use std::cell::RefCell;
use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;

use h5keel_format::message::{Link, Target};

use super::keeper::{CallerError, Keeper};
use super::location::Location;
use super::mounted::Mounted;
use super::opening::OpenFile;
use super::request::Rights;
use super::search::candidates;
use crate::causes::Named;
use crate::error::{Error, Result};
use crate::header::Indexing;
use crate::objects::{Node, Scope, Spot, Traversal, components};
use crate::properties::{CloseDegree, FileAccess, LinkCreation};

/// How the file of one external link is found and opened.
pub struct ExternalTerms<A> {
    pub access: A,
    pub rights: Rights,
    /// Where the program has said to look. It is empty if the program has not.
    pub prefix: Vec<u8>,
}

/// The caller's part in following the links that one file cannot follow by itself.
pub trait LinkHost<K: Keeper> {
    /// All that the caller needs to open a file.
    type Access: AsMut<FileAccess>;

    /// The terms for a link in `group` to the object at `path` of the file `name`. Unless the program has chosen
    /// others, they are those of the link's own file.
    fn terms(&self, group: &Location<K>, name: &[u8], path: &[u8]) -> Result<ExternalTerms<Self::Access>, K::Error>;

    /// Opens a file that exists, or joins an opening of it. This is collective if `access` says so.
    fn open(&self, name: &[u8], rights: Rights, access: &Self::Access) -> Result<Rc<OpenFile<K>>, K::Error>;

    /// The object that a user-defined link of `group` leads to.
    fn follow_user_link(&self, group: &Location<K>, link: &Link) -> Result<Location<K>, K::Error>;
}

/// Follows paths from one location. It holds open the files that they lead through.
pub struct Navigator<K: Keeper, H> {
    host: H,
    pub start: Location<K>,
    max_links: usize,
    crossings: RefCell<Vec<Crossing>>,
    files: Mounted<K>,
}

/// A link that led out of its file, or that the program's code followed.
struct Crossing {
    name: Vec<u8>,
    path: Option<Rc<[u8]>>,
}

fn text_of(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}

impl<K: Keeper, H: LinkHost<K>> Traversal for Navigator<K, H> {
    fn max_links(&self) -> usize {
        self.max_links
    }

    fn leave(&self, group: &Node, link: &Link) -> Result<(Node, Vec<u8>)> {
        let group = self.locate(group.clone());
        let outcome = match &link.target {
            Target::External { file, path } => self.open_external(&group, file, path).map(|root| (root, &path[..])),
            _ => self.host.follow_user_link(&group, link).map(|object| (object, &b"."[..])),
        };
        let (start, path) = outcome.map_err(|error| {
            let impassable = |cause: K::Error| Error::Traversal { name: text_of(&link.name), cause: cause.to_string() };
            error.into_engine().unwrap_or_else(impassable)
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

impl<K: Keeper, H: LinkHost<K>> Navigator<K, H> {
    /// One path may pass through `max_links` links other than hard ones.
    pub fn new(host: H, start: Location<K>, max_links: usize) -> Self {
        Self { host, files: Mounted::new(&start.file), start, max_links, crossings: RefCell::default() }
    }

    /// The root of the file `name`, for a link in `group` to `path`.
    fn open_external(&self, group: &Location<K>, name: &[u8], path: &[u8]) -> Result<Location<K>, K::Error> {
        let ExternalTerms { mut access, rights, prefix } = self.host.terms(group, name, path)?;
        // As in stock HDF5, the file stays open while any of its objects does, whatever becomes of its own handles.
        access.as_mut().close_degree = CloseDegree::Weak;

        let mut failure = None;
        for candidate in candidates(name, &group.file, "HDF5_EXT_PREFIX", &prefix) {
            let is_there = candidate.exists();
            match self.host.open(candidate.as_os_str().as_bytes(), rights, &access) {
                Ok(file) => return Ok(Location::root(file)),
                // Why a file that is there cannot be opened says more than that others are not.
                Err(error) if failure.as_ref().is_none_or(|(was_there, _)| is_there && !was_there) => {
                    failure = Some((is_there, error))
                }
                Err(_) => {}
            }
        }
        let cause = failure.map(|(_, error)| error.root_cause().to_string()).unwrap_or_default();
        Err(Error::ExternalFile { name: text_of(name), cause }.into())
    }

    /// Whether a path has gone through an external or user-defined link into another opening.
    pub(super) fn has_left_file(&self, reached: &Location<K>) -> bool {
        !self.crossings.borrow().is_empty() && !Rc::ptr_eq(&reached.file.topmost(), &self.start.file.topmost())
    }

    /// The object at the end of `path`.
    pub fn find(&self, path: &[u8], scope: Scope) -> Result<Location<K>, K::Error> {
        Ok(self.named(self.start.node.resolve(path, self, scope)?, path))
    }

    /// The group that holds the last name of `path`, and its link of that name if it has one.
    pub fn find_link(&self, path: &[u8], scope: Scope) -> Result<(Location<K>, Option<Link>), K::Error> {
        let (group, name) = self.start.node.resolve_parent(path, self, scope)?;
        // The path may end at the object where it starts, which need not be a group.
        let link = if name.is_empty() { None } else { group.link(name, scope)? };
        Ok((self.locate(group), link))
    }

    /// [`Navigator::find_link`] for a link that must be there.
    pub fn link(&self, path: &[u8], scope: Scope) -> Result<(Location<K>, Link), K::Error> {
        let (group, link) = self.find_link(path, scope)?;
        Ok((group, link.ok_or_else(|| Error::not_found(Named::Link, path))?))
    }

    /// The object that the link at `index` of the group at `path` leads to.
    pub fn find_nth(&self, path: &[u8], indexing: Indexing, index: u64) -> Result<Location<K>, K::Error> {
        let links = self.find(path, Scope::Private)?.node.listed_links(indexing)?;
        self.find(&[path, b"/", &links.nth(index)?.name].concat(), Scope::Private)
    }

    /// # Structural
    /// Checks that a link can be made at `path`.
    pub fn prepare<'a>(&self, path: &'a [u8], creation: &'a LinkCreation) -> Result<Spot<'a>, K::Error> {
        Ok(self.start.node.prepare_link(path, creation, self)?)
    }

    /// # Structural
    /// Links at `path` the object that `make` creates. That is given a group in the file where the path ends.
    pub fn create(
        &self,
        path: &[u8],
        creation: &LinkCreation,
        make: impl FnOnce(&Location<K>) -> Result<Node, K::Error>,
    ) -> Result<Location<K>, K::Error> {
        let spot = self.prepare(path, creation)?;
        let node = make(&self.locate(spot.parent.clone()))?;
        spot.link_new(&node)?;
        Ok(self.named(node, path))
    }

    /// An object that this route has reached.
    pub fn locate(&self, node: Node) -> Location<K> {
        self.files.locate(node)
    }

    /// As in stock HDF5, what lies past an external link is named from the root of its own file.
    pub fn named(&self, node: Node, path: &[u8]) -> Location<K> {
        let mut location = self.locate(node);
        let crossings = self.crossings.borrow();
        let Some(last) = crossings.last() else { return Location { path: self.start.path_to(path), ..location } };
        let mut rest: Vec<_> =
            components(path).rev().take_while(|name| *name != last.name).chain([&b"."[..]]).collect();
        rest.reverse();
        location.path = last.path.clone();
        Location { path: location.path_to(&rest.join(&b'/')), ..location }
    }
}
