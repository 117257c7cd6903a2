//! Attributes. They send nothing and stay out of the digest: working programs give them different values, and even
//! names, on each rank, or write them from one. The commit merges what the ranks did.

use std::borrow::Cow;

use h5keel_format::message::Message;

use super::node::Node;
use crate::causes::{Misuse, Named};
use crate::error::{Error, Result};
use crate::file::Attribute;
use crate::header::{AttributeName, Change, Edits, Entry, Indexing, Key, Listing, Object, Sort, Standing, UNNUMBERED};
use crate::lifecycle::tidy;
use crate::save::stored_attribute;

/// How far [`Node::attribute_place`] looks, so that going through many attributes by name is not quadratic.
const MOST_SEARCHED: u64 = 1024;

/// Whether these are the places that a commit gives to attributes whose order is not tracked. Attributes without one have 0 or [`UNNUMBERED`].
fn are_numbered(orders: impl Iterator<Item = u16> + Clone) -> bool {
    orders.clone().filter(|order| *order == 0).count() < 2 && orders.into_iter().all(|order| order != UNNUMBERED)
}

/// None of these is collective.
impl Node {
    pub fn attribute(&self, name: &[u8]) -> Result<Option<Attribute>> {
        let file = &*self.file;
        let object = self.object()?;
        let tracked = object.attribute_info.order.is_tracked();
        let decode = |body: &[u8], order, blobs| Attribute::decode(file, body, tracked.then_some(order), blobs);
        let pending = |entry: Entry<'_>| decode(entry.body, entry.standing.order, entry.blobs.to_vec());
        let stored = |message: Cow<'_, Message>| decode(&message.body, message.order, Vec::new());
        self.within(|| match self.pending_attribute(name, |entry| entry.map(pending)) {
            Some(found) => found.transpose(),
            None => stored_attribute(file, &object, name)?.map(stored).transpose(),
        })
    }

    pub fn has_attribute(&self, name: &[u8]) -> Result<bool> {
        self.has_attribute_in(&*self.object()?, name)
    }

    fn has_attribute_in(&self, object: &Object, name: &[u8]) -> Result<bool> {
        let is_stored = || Ok(object.stored.is_some() && self.stored_order(object, name)?.is_some());
        self.pending_attribute(name, |entry| entry.is_some()).map_or_else(is_stored, Ok)
    }

    /// The attributes as they are now. Asking again costs little, so a loop may ask for each index.
    pub fn listed_attributes(&self, indexing: Indexing) -> Result<Listing<AttributeName>> {
        let file = &*self.file;
        let object = self.object()?;
        // Programs ask for creation order where it is not tracked, and stock gives them the stored order.
        let untracked = indexing.key == Key::Creation && !object.attribute_info.order.is_tracked();
        let sort = if untracked { Sort::Stored } else { indexing.sort() };
        let read = || {
            let mut messages = self
                .with_edits(|edits| file.metadata.read(|source| object.attributes.edited_for(source, edits, sort)))?;
            if sort != Sort::Name && object.has_unordered_dense_attributes() {
                // Those that await a commit come last. The others have the numbers that a commit gave them.
                let new = self.with_edits(|edits| edits.entries().filter(|entry| entry.standing.created).count());
                let stored = messages.len() - new;
                if are_numbered(messages[..stored].iter().map(|message| message.order)) {
                    messages[..stored].sort_by_key(|message| message.order);
                }
            }
            let listed = |message: &Message| {
                Ok(AttributeName { name: object.attributes.name_of(&message.body)?.to_vec(), order: message.order })
            };
            messages.iter().map(listed).collect()
        };
        self.within(|| file.caches.listings.attributes.list(self.addr, sort, indexing, read))
    }

    /// An attribute's place in the stored order, which stock HDF5 gives as its creation order where that is not
    /// tracked. `None` if the stored order is only that of the names' hashes. `likely` is tried first.
    pub fn attribute_place(&self, name: &[u8], likely: u64) -> Result<Option<u64>> {
        let stored = self.listed_attributes(Indexing { key: Key::Creation, ..Indexing::BY_NAME })?;
        let mut first_numbers = (0..2).filter_map(|index| stored.get(index)).map(|listed| listed.order);
        let is_by_hash = self.object()?.has_unordered_dense_attributes() && !are_numbered(first_numbers.clone());
        if is_by_hash || first_numbers.any(|order| order == UNNUMBERED) {
            return Ok(None);
        }
        let mut places = [likely].into_iter().chain(0..stored.count().min(MOST_SEARCHED));
        Ok(places.find(|index| stored.get(*index).is_some_and(|listed| listed.name == name)))
    }

    pub fn attribute_count(&self) -> Result<u64> {
        let file = &*self.file;
        let object = self.object()?;
        let count = || self.with_edits(|edits| file.metadata.read(|source| object.attributes.count(source, edits)));
        self.within(|| file.caches.listings.attributes.count(self.addr, count))
    }

    /// Adds an attribute, and gives it its creation order. It holds zeros until it is written.
    pub fn create_attribute(&self, attribute: &mut Attribute) -> Result<()> {
        self.admit_attribute(attribute, false)
    }

    /// As [`Node::create_attribute`], for one that already has its value.
    pub fn create_written_attribute(&self, attribute: &mut Attribute) -> Result<()> {
        self.admit_attribute(attribute, true)
    }

    fn admit_attribute(&self, attribute: &mut Attribute, written: bool) -> Result<()> {
        self.file.limits().check_datatype(&attribute.datatype)?;
        self.file.limits().check_extent(&attribute.extent)?;
        self.add_attribute(attribute, written)?;
        tidy(&self.file)
    }

    fn add_attribute(&self, attribute: &mut Attribute, written: bool) -> Result<()> {
        if attribute.name.is_empty() {
            return Err(Error::Invalid(Misuse::EmptyAttributeName));
        }
        let object = self.object()?;
        if self.has_attribute_in(&object, &attribute.name)? {
            return Err(Error::exists(Named::Attribute, &attribute.name));
        }
        self.file.check_changeable()?;
        let info = object.attribute_info;
        let next = if info.order.is_tracked() {
            self.file.local.attribute_orders.borrow().get(&self.addr).copied().unwrap_or(info.next_order)
        } else {
            0
        };
        // As in stock HDF5, an object that has lost all of its attributes numbers them from zero again.
        let next = if next > 0 && self.attribute_count()? == 0 { 0 } else { next };
        let order = attribute.order.map_or(u16::try_from(next + 1).map(|after| after - 1), Ok);
        let order = order.map_err(|_| Error::Limit {
            what: "the count of attributes created in order",
            value: u128::from(next) + 1,
            limit: u16::MAX.into(),
        })?;
        let serial = self.file.local.advance_stamp();
        self.put_attribute(&object, attribute, Standing { serial, order, created: true, written })?;
        if info.order.is_tracked() {
            attribute.order = Some(order);
            self.file.local.attribute_orders.borrow_mut().insert(self.addr, next.max(u64::from(order) + 1));
        }
        let added = || Change::Added(AttributeName { name: attribute.name.to_vec(), order });
        self.file.caches.listings.attributes.note(self.addr, added);
        Ok(())
    }

    /// Stores a copy that [`Attribute::assign`] has changed.
    pub fn write_attribute(&self, attribute: &Attribute) -> Result<()> {
        self.file.check_changeable()?;
        if self.replace_pending_value(attribute) {
            return tidy(&self.file);
        }
        let object = self.object()?;
        let known = match self.pending_attribute(&attribute.name, |entry| entry.map(|entry| entry.standing)) {
            Some(known) => known,
            None => self.stored_order(&object, &attribute.name)?.map(|order| Standing {
                serial: self.file.local.advance_stamp(),
                order,
                ..Standing::default()
            }),
        };
        let known = known.ok_or_else(|| Error::not_found(Named::Attribute, &attribute.name))?;
        self.put_attribute(&object, attribute, Standing { written: true, ..known })?;
        drop(object);
        tidy(&self.file)
    }

    /// The value is the end of the message, so one that awaits a commit need not be encoded again.
    fn replace_pending_value(&self, attribute: &Attribute) -> bool {
        attribute.blobs.is_empty()
            && self.file.local.edit_attributes(self.addr, |edits| {
                let Some((standing, body)) = edits.plain_mut(&attribute.name) else { return false };
                let start = body.len() - attribute.data.len();
                body[start..].copy_from_slice(&attribute.data);
                standing.written = true;
                true
            })
    }

    pub fn delete_attribute(&self, name: &[u8]) -> Result<()> {
        self.file.check_changeable()?;
        let object = self.object()?;
        object.check_editable()?;
        let stored = self.stored_order(&object, name)?;
        let order = self.pending_attribute(name, |entry| entry.map(|entry| entry.standing.order)).unwrap_or(stored);
        let order = order.ok_or_else(|| Error::not_found(Named::Attribute, name))?;
        let remove = |edits: &mut Edits| if stored.is_some() { edits.insert(name, None) } else { edits.undo(name) };
        self.file.local.edit_attributes(self.addr, remove);
        self.file
            .caches
            .listings
            .attributes
            .note(self.addr, || Change::Removed(AttributeName { name: name.to_vec(), order }));
        Ok(())
    }

    /// It keeps its creation order.
    pub fn rename_attribute(&self, old: &[u8], new: &[u8]) -> Result<()> {
        if old == new {
            return Ok(());
        }
        let attribute = self.attribute(old)?.ok_or_else(|| Error::not_found(Named::Attribute, old))?;
        let written =
            self.pending_attribute(old, |entry| entry.is_some_and(|entry| entry.standing.written)).unwrap_or(true);
        self.add_attribute(&mut Attribute { name: new.into(), ..attribute }, written)?;
        self.delete_attribute(old)?;
        tidy(&self.file)
    }

    fn put_attribute(&self, object: &Object, attribute: &Attribute, standing: Standing) -> Result<()> {
        object.check_editable()?;
        self.file.local.edit_attributes(self.addr, |edits| attribute.enter(&self.file, standing, edits))
    }

    fn pending_attribute<T>(&self, name: &[u8], look: impl FnOnce(Option<Entry<'_>>) -> T) -> Option<T> {
        self.file.local.attributes.borrow().get(&self.addr)?.get(name).map(look)
    }

    /// `None` unless the last commit has an attribute of this name.
    fn stored_order(&self, object: &Object, name: &[u8]) -> Result<Option<u16>> {
        self.within(|| Ok(stored_attribute(&self.file, object, name)?.map(|message| message.order)))
    }

    fn with_edits<T>(&self, look: impl FnOnce(&Edits) -> T) -> T {
        look(self.file.local.attributes.borrow().get(&self.addr).unwrap_or(&Edits::default()))
    }
}
