//! Groups: following paths, and adding and removing links.

use super::Node;
use super::object::{Body, Object};
use super::properties::{GroupCreation, LinkAccess, LinkCreation};
use super::table::{Entry, Place, link_message};
use crate::error::{Error, Result};
use crate::format::message::{Link, Target};

/// Who takes part in a look-up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// This rank alone.
    Private,
    /// All ranks, as part of a structural call.
    Structural,
}

/// Where a new link will go. [`Node::prepare_link`] has found the name free.
pub struct Spot<'a> {
    /// The deepest group of the path that exists.
    pub parent: Node,
    /// The groups to create below it, and last the link's own name.
    names: Vec<&'a [u8]>,
    creation: &'a LinkCreation,
}

fn components(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|byte| *byte == b'/').filter(|name| !name.is_empty() && *name != b".")
}

impl Node {
    /// One link of this group.
    pub fn link(&self, name: &[u8], scope: Scope) -> Result<Option<Link>> {
        let file = &*self.file;
        let object = if scope == Scope::Private { self.object()? } else { file.shared_object(self.addr)? };
        let links = object.links()?;
        let body = match links.edits.get(name) {
            Some(entry) => entry.as_ref().map(|entry| entry.body.to_vec()),
            None if scope == Scope::Private || file.team.is_solo() => {
                file.metadata.read(|source| links.table.find(source, name, true))?.map(|found| found.body)
            }
            None => file.read_for_all(|source| links.table.find(source, name, false))?.map(|found| found.body),
        };
        Ok(body.map(|body| Link::decode(&body, file.widths())).transpose()?)
    }

    /// All links of this group, in stock's "native" order.
    pub fn links(&self) -> Result<Vec<Link>> {
        let object = self.object()?;
        let links = object.links()?;
        let messages = self.file.metadata.read(|source| links.table.edited(source, &links.edits))?;
        Ok(messages.iter().map(|message| Link::decode(&message.body, self.file.widths())).collect::<Result<_, _>>()?)
    }

    pub fn link_count(&self) -> Result<u64> {
        let object = self.object()?;
        let links = object.links()?;
        self.file.metadata.read(|source| links.table.count(source, &links.edits))
    }

    /// The object at the end of a path.
    pub fn resolve(&self, path: &[u8], access: &LinkAccess, scope: Scope) -> Result<Node> {
        self.walk(path, scope, &mut access.max_links.clone())
    }

    /// The group that holds a path's last name, and that name. It is empty if the path has no names, as "/" and ".".
    pub fn resolve_parent<'a>(&self, path: &'a [u8], access: &LinkAccess, scope: Scope) -> Result<(Node, &'a [u8])> {
        let (mut names, mut group, mut budget) = (components(path), self.start_of(path)?, access.max_links);
        let last = names.next_back().unwrap_or_default();
        for name in names {
            group = group.step(name, scope, &mut budget)?.ok_or_else(|| Error::not_found("component", name))?;
        }
        Ok((group, last))
    }

    /// # Structural
    /// Checks that a link can be made at `path`, and changes nothing.
    pub fn prepare_link<'a>(
        &self,
        path: &'a [u8],
        creation: &'a LinkCreation,
        access: &LinkAccess,
    ) -> Result<Spot<'a>> {
        let (mut parent, mut budget) = (self.start_of(path)?, access.max_links);
        let mut names: Vec<_> = components(path).collect();
        let (last, above) = names.split_last().ok_or_else(|| Error::exists("link", path))?;
        let mut found = 0;
        for name in above {
            match parent.step(name, Scope::Structural, &mut budget)? {
                Some(group) => (parent, found) = (group, found + 1),
                None if creation.create_intermediate_groups => break,
                None => return Err(Error::not_found("component", name)),
            }
        }
        parent.file.check_changeable()?;
        if found == above.len() && parent.link(last, Scope::Structural)?.is_some() {
            return Err(Error::exists("link", last));
        }
        parent.file.shared_object(parent.addr)?.check_editable()?;
        names.drain(..found);
        Ok(Spot { parent, names, creation })
    }

    /// # Structural
    /// A group that nothing links to yet, in this node's file.
    pub fn create_group(&self, creation: &GroupCreation) -> Result<Node> {
        self.file.check_changeable()?;
        self.file.note(format_args!("created a group"), creation.link_order.bits());
        Ok(self.at(self.file.add(Object::new_group(creation))))
    }

    /// # Structural
    /// Removes one link of this group, and returns it.
    pub fn unlink(&self, name: &[u8]) -> Result<Link> {
        self.file.check_changeable()?;
        let link = self.link(name, Scope::Structural)?.ok_or_else(|| Error::not_found("link", name))?;
        self.file.shared_object(self.addr)?.check_editable()?;
        if let Target::Hard(addr) = link.target {
            self.at(addr).adjust_link_count(-1)?;
        }
        self.file.note(format_args!("deleted the link {:?}", String::from_utf8_lossy(name)), self.addr);
        self.put_link(name, None)?;
        self.file.tidy().map(|()| link)
    }

    /// # Structural
    pub fn adjust_link_count(&self, by: i32) -> Result<()> {
        let prefix = &mut self.file.edit(self.addr)?.prefix;
        prefix.link_count = prefix.link_count.saturating_add_signed(by);
        Ok(())
    }

    fn put_link(&self, name: &[u8], link: Option<Link>) -> Result<()> {
        let (file, serial) = (&*self.file, self.file.state.borrow_mut().next_serial());
        let mut object = file.edit(self.addr)?;
        let Body::Group(links) = &mut object.body else { return Err(Error::WrongKind("group")) };
        let mut weight = 128 + 2 * name.len();
        match link {
            Some(mut link) => {
                link.order = links.info.order.is_tracked().then_some(links.info.next_order);
                let body = link_message(&link, file.widths())?.body;
                links.info.next_order += u64::from(link.order.is_some());
                weight += body.len();
                links
                    .edits
                    .insert(name.to_vec(), Some(Entry { serial, body: body.into(), created: true, ..Entry::default() }))
            }
            None if matches!(&links.table.place, Place::Compact(stored) if stored.is_empty()) => {
                links.edits.remove(name)
            }
            None => links.edits.insert(name.to_vec(), None),
        };
        drop(object);
        file.state.borrow_mut().weight += weight;
        Ok(())
    }

    fn start_of(&self, path: &[u8]) -> Result<Node> {
        match path.first() {
            None => Err(Error::Invalid("the name is empty")),
            Some(b'/') => Ok(self.file.root()),
            Some(_) => Ok(self.clone()),
        }
    }

    fn walk(&self, path: &[u8], scope: Scope, budget: &mut usize) -> Result<Node> {
        components(path).try_fold(self.start_of(path)?, |group, name| {
            group.step(name, scope, budget)?.ok_or_else(|| Error::not_found("object", name))
        })
    }

    /// Follows one link. `None` if the group has no such name.
    fn step(&self, name: &[u8], scope: Scope, budget: &mut usize) -> Result<Option<Node>> {
        /// Each soft link in a chain takes a few frames of the stack.
        const DEEPEST: usize = 256;
        let Some(link) = self.link(name, scope)? else { return Ok(None) };
        if !matches!(link.target, Target::Hard(_)) {
            *budget = (*budget)
                .min(DEEPEST)
                .checked_sub(1)
                .ok_or_else(|| Error::TooManyLinks(String::from_utf8_lossy(name).into_owned()))?;
        }
        match link.target {
            Target::Hard(addr) => Ok(Some(self.at(addr))),
            Target::Soft(path) => self.walk(&path, scope, budget).map(Some),
            Target::External { .. } => Err(Error::Unsupported("following an external link")),
            Target::User { .. } => Err(Error::Unsupported("following a user-defined link")),
        }
    }
}

impl Spot<'_> {
    /// # Structural
    /// Makes the link, and the groups above it. A hard link's target is in the parent's file.
    pub fn link(self, target: Target) -> Result<()> {
        let (mut parent, charset) = (self.parent, self.creation.charset);
        let (last, above) = self.names.split_last().expect("a spot has a name");
        for name in above {
            let group = parent.create_group(&GroupCreation::default())?;
            attach(&parent, Link { charset, ..Link::new(name, Target::Hard(group.addr)) })?;
            parent = group;
        }
        attach(&parent, Link { charset, ..Link::new(last, target) })?;
        parent.file.tidy()
    }
}

fn attach(group: &Node, link: Link) -> Result<()> {
    let (name, file) = (link.name.clone(), &group.file);
    let encoded = link_message(&link, file.widths())?.body;
    if let Target::Hard(addr) = link.target {
        group.at(addr).adjust_link_count(1)?;
    }
    file.note(format_args!("created {:?}", String::from_utf8_lossy(&name)), (group.addr, encoded));
    group.put_link(&name, Some(link))
}
