//! Following paths.

use h5keel_format::message::{Link, Target};

use super::group::Spot;
use super::node::{Node, Scope};
use crate::causes::{Feature, Misuse, Named};
use crate::error::{Error, Result};
use crate::file::Structural;
use crate::properties::{LinkAccess, LinkCreation};

/// The most soft and external links in one path, whatever the program allows. Each takes a few frames of the stack.
const MOST_LINKS: usize = 256;

/// How a path gets past the links that one file cannot follow by itself.
pub trait Traversal {
    /// How many links other than hard ones the path may pass through.
    fn max_links(&self) -> usize;

    /// Where an external or user-defined link of `group` leads: an object, and a path from that.
    fn leave(&self, group: &Node, link: &Link) -> Result<(Node, Vec<u8>)>;

    /// What stands in for an object that a path has reached, such as the root of a file that is mounted on it.
    fn arrive(&self, node: Node) -> Node {
        node
    }

    /// Where an absolute path from `node` starts.
    fn root(&self, node: &Node) -> Node {
        node.file.root()
    }
}

/// Stays within one file.
impl Traversal for LinkAccess {
    fn max_links(&self) -> usize {
        self.max_links
    }

    fn leave(&self, _: &Node, _: &Link) -> Result<(Node, Vec<u8>)> {
        Err(Error::Unsupported(Feature::LeavingTheFile))
    }
}

/// The names in a path. Repeated slashes and "." lead nowhere.
pub fn components(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|byte| *byte == b'/').filter(|name| !name.is_empty() && *name != b".")
}

/// One path being followed.
struct Journey<'a> {
    traversal: &'a dyn Traversal,
    scope: Scope,
    links_left: usize,
    /// It has gone through an external or user-defined link.
    has_left: bool,
}

impl<'a> Journey<'a> {
    fn new(traversal: &'a dyn Traversal, scope: Scope) -> Self {
        Self { traversal, scope, links_left: traversal.max_links().min(MOST_LINKS), has_left: false }
    }

    fn walk(&mut self, start: &Node, path: &[u8]) -> Result<Node> {
        let (group, last) = self.walk_to_parent(start, path)?;
        if last.is_empty() {
            Ok(group)
        } else {
            self.step(&group, last)?.ok_or_else(|| Error::not_found(Named::Object, last))
        }
    }

    fn walk_to_parent<'p>(&mut self, start: &Node, path: &'p [u8]) -> Result<(Node, &'p [u8])> {
        let mut names = components(path);
        let mut group = start.start_of(path, self.traversal)?;
        let last = if path.ends_with(b"/.") { &[] } else { names.next_back().unwrap_or_default() };
        for name in names {
            group = match self.step(&group, name) {
                Ok(Some(found)) => found,
                Ok(None) | Err(Error::NotFound { .. }) => return Err(Error::not_found(Named::Component, name)),
                Err(error) => return Err(error),
            };
        }
        Ok((group, last))
    }

    /// `None` if the group has no such name.
    fn step(&mut self, group: &Node, name: &[u8]) -> Result<Option<Node>> {
        group.link(name, self.scope)?.map(|link| self.follow(group, &link)).transpose()
    }

    fn follow(&mut self, group: &Node, link: &Link) -> Result<Node> {
        if let Target::Hard(addr) = link.target {
            return Ok(self.traversal.arrive(group.at(addr)));
        }
        let too_many = || Error::TooManyLinks(String::from_utf8_lossy(&link.name).into_owned());
        self.links_left = self.links_left.checked_sub(1).ok_or_else(too_many)?;
        match &link.target {
            Target::Soft(path) => self.walk(group, path),
            _ => {
                self.has_left = true;
                self.traversal.leave(group, link).and_then(|(start, path)| self.walk(&start, &path))
            }
        }
    }
}

impl Node {
    /// The object at the end of a path.
    pub fn resolve(&self, path: &[u8], traversal: &dyn Traversal, scope: Scope) -> Result<Node> {
        Journey::new(traversal, scope).walk(self, path)
    }

    /// The group that holds a path's last name, and that name. It is empty if the path ends at the group itself,
    /// as "/" and "a/." do.
    pub fn resolve_parent<'a>(
        &self,
        path: &'a [u8],
        traversal: &dyn Traversal,
        scope: Scope,
    ) -> Result<(Node, &'a [u8])> {
        Journey::new(traversal, scope).walk_to_parent(self, path)
    }

    /// What a link of this group leads to. `None` if it dangles, though as in stock a missing group on the way, or a
    /// cycle, is an error unless it lies past an external link.
    pub fn follow(&self, link: &Link, traversal: &dyn Traversal, scope: Scope) -> Result<Option<Node>> {
        let mut journey = Journey::new(traversal, scope);
        match journey.follow(self, link) {
            Err(Error::NotFound { .. } | Error::TooManyLinks(_)) if journey.has_left => Ok(None),
            Err(Error::NotFound { kind: Named::Object, .. } | Error::ExternalFile { .. }) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// # Structural
    /// Checks that a link can be made at `path`, and changes nothing.
    pub fn prepare_link<'a>(
        &self,
        path: &'a [u8],
        creation: &'a LinkCreation,
        traversal: &dyn Traversal,
    ) -> Result<Spot<'a>> {
        let mut parent = self.start_of(path, traversal)?;
        let mut journey = Journey::new(traversal, Scope::Structural);
        let mut names: Vec<_> = components(path).collect();
        let (last, above) = names.split_last().ok_or_else(|| Error::exists(Named::Link, path))?;
        names.iter().try_for_each(|name| Link::check_name(name))?;
        let mut found = 0;
        for name in above {
            match journey.step(&parent, name)? {
                Some(group) => (parent, found) = (group, found + 1),
                None if creation.create_intermediate_groups => break,
                None => return Err(Error::not_found(Named::Component, name)),
            }
        }
        let change = Structural::begin(&parent.file)?;
        if found == above.len() && parent.link(last, Scope::Structural)?.is_some() {
            return Err(Error::exists(Named::Link, last));
        }
        change.object(parent.addr)?.check_editable()?;
        names.drain(..found);
        Ok(Spot { parent, names, creation })
    }

    fn start_of(&self, path: &[u8], traversal: &dyn Traversal) -> Result<Node> {
        match path.first() {
            None => Err(Error::Invalid(Misuse::EmptyName)),
            Some(b'/') => Ok(traversal.arrive(traversal.root(self))),
            Some(_) => Ok(self.clone()),
        }
    }
}
