//! Groups: finding, listing, adding and removing their links.

use h5keel_format::Encoder;
use h5keel_format::message::{Link, Message, Target};
use smallvec::SmallVec;

use super::counts::count_link;
use super::node::{Node, Scope};
use crate::causes::{Misuse, Named};
use crate::error::{Error, Result};
use crate::file::{Deed, Structural};
use crate::header::{Body, Change, Indexing, Key, Kind, Listing, Object, Place, Reuse, Sort, Standing, link_message};
use crate::lifecycle::tidy;
use crate::properties::{FormatVersion, GroupCreation, LinkCreation, ObjectCreation};

/// Where a new link will go. [`Node::prepare_link`] has found the name free.
pub struct Spot<'a> {
    /// The deepest group of the path that exists.
    pub parent: Node,
    /// The groups to create below it, and last the link's own name.
    pub(super) names: Vec<&'a [u8]>,
    pub(super) creation: &'a LinkCreation,
}

/// How a group's links are stored, or will be by the next commit. Numbered as `H5G_storage_type_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkStorage {
    SymbolTable,
    Compact,
    Dense,
}

impl Node {
    /// One link of this group.
    pub fn link(&self, name: &[u8], scope: Scope) -> Result<Option<Link>> {
        let file = &*self.file;
        let object = self.object_in(scope)?;
        let links = object.links()?;
        let decode = |body: &[u8]| Ok(Link::decode(body, file.widths())?);
        let stored = match links.edits.get(name) {
            Some(entry) => return entry.map(|entry| decode(entry.body)).transpose(),
            None if scope == Scope::Private || file.team.is_solo() => {
                file.metadata.read(|source| links.table.find(source, name, Reuse::Allowed))
            }
            None => Structural::enter(file).read_for_all(|source| links.table.find(source, name, Reuse::Forbidden)),
        };
        self.within(|| stored?.map(|message| decode(&message.body)).transpose())
    }

    /// All links of this group, in stock's "native" order.
    pub fn links(&self, scope: Scope) -> Result<Vec<Link>> {
        let file = &*self.file;
        let object = self.object_in(scope)?;
        let links = object.links()?;
        let messages = match scope {
            Scope::Private => file.metadata.read(|source| links.table.edited(source, &links.edits)),
            Scope::Structural => {
                Structural::enter(file).read_for_all(|source| links.table.unopened().edited(source, &links.edits))
            }
        };
        self.decode_links(messages)
    }

    /// The links as they are now. Asking again costs little, so a loop may ask for each index.
    pub fn listed_links(&self, indexing: Indexing) -> Result<Listing<Link>> {
        let object = self.object()?;
        let links = object.links()?;
        let tracked = links.info.order.is_tracked();
        if indexing.key == Key::Creation && !tracked {
            return Err(Error::Invalid(Misuse::OrderNotTracked));
        }
        // With the earliest format stock makes old-style groups, and programs have come to rely on their order.
        let old_style = matches!(links.table.place, Place::Symbols(_))
            || !tracked && self.file.setup.access.oldest_format == FormatVersion::Earliest;
        let sort = if old_style { Sort::Name } else { indexing.sort() };
        let read =
            || self.decode_links(self.file.metadata.read(|source| links.table.edited_for(source, &links.edits, sort)));
        self.file.caches.listings.links.list(self.addr, sort, indexing, read)
    }

    fn decode_links(&self, messages: Result<Vec<Message>>) -> Result<Vec<Link>> {
        self.within(|| messages?.iter().map(|message| Ok(Link::decode(&message.body, self.file.widths())?)).collect())
    }

    pub fn link_count(&self) -> Result<u64> {
        let object = self.object()?;
        let links = object.links()?;
        let count = || self.file.metadata.read(|source| links.table.count(source, &links.edits));
        self.within(|| self.file.caches.listings.links.count(self.addr, count))
    }

    pub fn link_storage(&self) -> Result<LinkStorage> {
        let object = self.object()?;
        let links = object.links()?;
        Ok(match links.table.place {
            Place::Dense(_) => LinkStorage::Dense,
            Place::Symbols(_) if links.edits.is_empty() => LinkStorage::SymbolTable,
            _ if self.link_count()? > links.group_info.phase_change.max_compact.into() => LinkStorage::Dense,
            _ => LinkStorage::Compact,
        })
    }

    /// # Structural
    /// A group that nothing links to yet, in this node's file.
    pub fn create_group(&self, creation: &GroupCreation) -> Result<Node> {
        let change = Structural::begin(&self.file)?;
        change.note_deed(Deed::Group, creation.link_order.bits());
        Ok(self.at(change.add_object(Object::new_group(creation))?))
    }

    /// # Structural
    /// Removes one link of this group, and returns it.
    pub fn unlink(&self, name: &[u8]) -> Result<Link> {
        let change = Structural::begin(&self.file)?;
        let link = self.link(name, Scope::Structural)?.ok_or_else(|| Error::not_found(Named::Link, name))?;
        change.object(self.addr)?.check_editable()?;
        change.note(format_args!("deleted the link {:?}", String::from_utf8_lossy(name)), self.addr);
        self.change_links(change, Change::Removed(link.clone()))?;
        count_link(change, self.addr, &link, -1)?;
        // As in stock HDF5, a group that has been emptied numbers its links from zero again.
        if link.order.is_some()
            && self.link_count()? == 0
            && let Body::Group(links) = &mut change.edit(self.addr)?.body
        {
            links.info.next_order = 0;
        }
        tidy(&self.file).map(|()| link)
    }

    /// # Structural
    /// The name must be free.
    pub(crate) fn attach(&self, mut link: Link) -> Result<()> {
        let change = Structural::enter(&self.file);
        let info = change.object(self.addr)?.links()?.info;
        link.order = info.order.is_tracked().then_some(info.next_order);
        count_link(change, self.addr, &link, 1)?;
        change.note_deed(Deed::Link(SmallVec::from_slice(&link.name)), (self.addr, &link));
        if !self.file.caches.ways_up.borrow().is_empty() {
            self.file.caches.note_way(self.addr, &link);
        }
        self.change_links(change, Change::Added(link))
    }

    fn change_links(&self, change: Structural<'_>, edit: Change<Link>) -> Result<()> {
        let file = &*self.file;
        let serial = file.local.advance_stamp();
        let mut object = change.edit(self.addr)?;
        let Body::Group(links) = &mut object.body else { return Err(Error::WrongKind(Kind::Group)) };
        let before = links.edits.weight();
        match &edit {
            Change::Added(link) => {
                let standing = Standing { serial, created: true, ..Standing::default() };
                let encode = |out: &mut _| Ok(link.encode(&mut Encoder::new(out, file.widths()))?);
                links.edits.insert_encoded(&link.name, (standing, &[]), encode)?;
                links.info.next_order = links.info.next_order.saturating_add(link.order.is_some().into());
            }
            Change::Removed(link) if matches!(&links.table.place, Place::Compact(stored) if stored.is_empty()) => {
                links.edits.undo(&link.name)
            }
            Change::Removed(link) => links.edits.insert(&link.name, None),
        }
        // A removal too leaves work for a commit.
        file.local.gain_weight(links.edits.weight().saturating_sub(before).max(128));
        drop(object);
        file.caches.listings.links.note(self.addr, || edit.clone());
        Ok(())
    }
}

impl Spot<'_> {
    /// # Structural
    /// Makes the link, and the groups above it. A hard link's target is in the parent's file.
    /// Returns the group that holds the link.
    pub fn link(self, target: Target) -> Result<Node> {
        self.link_through(target, &ObjectCreation::default())
    }

    /// # Structural
    /// [`Spot::link`] to an object that the same call has made. As in HDF5 2.x, new groups above a group or a dataset
    /// keep times and attributes as it does.
    pub fn link_new(self, new: &Node) -> Result<Node> {
        let object = new.object_in(Scope::Structural)?;
        let creation = if object.kind() == Kind::Datatype { ObjectCreation::default() } else { object.creation() };
        drop(object);
        self.link_through(Target::Hard(new.addr), &creation)
    }

    fn link_through(self, target: Target, creation: &ObjectCreation) -> Result<Node> {
        let mut parent = self.parent;
        let charset = self.creation.charset;
        let (last, above) = self.names.split_last().expect("a spot has a name");
        let link = Link { charset, ..Link::new(last, target) };
        if !matches!(link.target, Target::Hard(_)) {
            // Its value may be too long, which must be known before any group is made.
            link_message(&link, parent.file.widths())?;
        }
        for name in above {
            // As in stock HDF5, they order and store their links as the group above does.
            let links =
                parent.object_in(Scope::Structural)?.links().map(|links| (links.info.order, links.group_info))?;
            let group = parent.create_group(&GroupCreation {
                link_order: links.0,
                info: links.1,
                object: creation.clone(),
                ..GroupCreation::default()
            })?;
            parent.attach(Link { charset, ..Link::new(name, Target::Hard(group.addr)) })?;
            parent = group;
        }
        parent.attach(link)?;
        tidy(&parent.file).map(|()| parent)
    }

    /// # Structural
    /// [`Spot::link`] to an object that exists.
    pub fn link_object(self, object: &Node) -> Result<Node> {
        if !object.shares_file_with(&self.parent) {
            return Err(Error::Invalid(Misuse::HardLinkBetweenFiles));
        }
        self.link(Target::Hard(object.addr))
    }

    /// # Structural
    /// [`Spot::link`] to what a link of `group` leads to.
    pub fn copy_link(self, group: &Node, link: &Link) -> Result<Node> {
        if let Target::Hard(addr) = link.target {
            return self.link_object(&group.at(addr));
        }
        self.link(link.target.clone())
    }

    /// # Structural
    /// [`Spot::copy_link`], after which `group` loses its link.
    pub fn take_link(self, group: &Node, link: &Link) -> Result<Node> {
        Structural::begin(&group.file)?.object(group.addr)?.check_editable()?;
        let parent = self.copy_link(group, link)?;
        group.unlink(&link.name).map(|_| parent)
    }

    /// The link's own name.
    pub fn name(&self) -> &[u8] {
        self.names.last().expect("a spot has a name")
    }
}
