//! Attributes. They send nothing and stay out of the digest: working programs give them different values, and even
//! names, on each rank, or write them from one. The commit merges what the ranks did.

use std::collections::BTreeMap;

use h5keel_format::datatype::{Conversion, Datatype, HeapSink, Heaps, MemoryHeap};
use h5keel_format::global_heap::{Builder, Plan};
use h5keel_format::message::{self, Charset, MaybeShared, Message, Shared, kind};
use h5keel_format::{Addr, Damage, Encoder, Extent, FormatError, Sink, UNDEFINED};
use serde_bytes::ByteBuf;
use smallvec::SmallVec;

use super::heap::{Detacher, relocate, with_blobs};
use super::listing::{AttributeName, Change, Indexing, Key, Listing, Sort};
use super::properties::FormatVersion;
use super::table::{Edits, Entry};
use super::{File, Node, Object};
use crate::commit::Batch;
use crate::error::{Error, Result, resize};

/// Most names and values are short enough to need no allocation.
type Short = SmallVec<[u8; SHORT]>;
const SHORT: usize = 24;

/// How far [`Node::attribute_place`] looks, so that going through many attributes by name is not quadratic.
const MOST_SEARCHED: u64 = 1024;

/// A copy of one attribute, value included.
#[derive(Clone)]
pub struct Attribute {
    pub name: Short,
    pub charset: Charset,
    /// In file form.
    pub datatype: Datatype,
    /// The named datatype that it uses.
    pub committed: Option<Addr>,
    pub extent: Extent,
    pub data: Short,
    /// Its place in the order of creation, if the object tracks that.
    pub order: Option<u16>,
    blobs: Vec<ByteBuf>,
}

impl Attribute {
    /// With a value of zeros. `datatype` is in file form.
    pub fn new(
        name: &[u8],
        charset: Charset,
        datatype: Datatype,
        committed: Option<Addr>,
        extent: Extent,
    ) -> Result<Self> {
        datatype.check_storable()?;
        let len = extent.elements().unwrap_or(u64::MAX).saturating_mul(datatype.size() as u64);
        let data = if len <= SHORT as u64 {
            Short::from_buf_and_len([0; SHORT], len as usize)
        } else {
            let mut long = Vec::new();
            resize(&mut long, len).map(|()| long.into())?
        };
        Ok(Self {
            name: Short::from_slice(name),
            charset,
            datatype,
            committed,
            extent,
            data,
            order: None,
            blobs: Vec::new(),
        })
    }

    pub fn elements(&self) -> usize {
        self.data.len() / self.datatype.size()
    }

    /// Converts the value into `out`. `file` is the one that the attribute came from.
    pub fn read(
        &self,
        file: &File,
        conversion: &Conversion,
        memory: Option<&dyn MemoryHeap>,
        out: &mut [u8],
    ) -> Result<()> {
        let source = &mut with_blobs(file, &self.blobs);
        Ok(conversion.run(self.elements(), &self.data, out, &mut Heaps { memory, source: Some(source), sink: None })?)
    }

    /// Converts `values` into this copy, for [`Node::write_attribute`]. Members that they lack keep their value.
    pub fn assign(
        &mut self,
        file: &File,
        conversion: &Conversion,
        memory: Option<&dyn MemoryHeap>,
        values: &[u8],
    ) -> Result<()> {
        if !conversion.needs_background() {
            self.blobs.clear();
        }
        let (count, blobs) = (self.elements(), &mut self.blobs);
        let sink = &mut Detacher(|bytes: &[u8]| {
            Plan::new(file.widths()).check(bytes.len() as u64)?;
            blobs.push(bytes.to_vec().into());
            Ok(blobs.len() - 1)
        });
        Ok(conversion.run(
            count,
            values,
            &mut self.data,
            &mut Heaps { memory, source: Some(&mut with_blobs(file, &[])), sink: Some(sink) },
        )?)
    }

    fn encode(&self, file: &File) -> Result<ByteBuf> {
        let widths = file.widths();
        let inline;
        let datatype = match self.committed {
            Some(addr) => MaybeShared::Shared(Shared::Committed(addr)),
            None => {
                inline = self.datatype.encode(widths);
                MaybeShared::Inline(&inline[..])
            }
        };
        let (name, extent, data) = (&self.name[..], MaybeShared::Inline(self.extent.clone()), &self.data[..]);
        let mut body = Vec::with_capacity(64 + name.len() + data.len());
        message::Attribute { name, charset: self.charset, datatype, extent, data }
            .encode(&mut Encoder::new(&mut body, widths))?;
        Ok(body.into())
    }

    fn decode(file: &File, body: &[u8], order: Option<u16>, blobs: Vec<ByteBuf>) -> Result<Self> {
        let widths = file.widths();
        let message::Attribute { name, charset, datatype, extent, data } =
            message::Attribute::<&[u8]>::read(body, widths)?;
        let follow = |kind, shared| file.metadata.read(|source| Ok(file.sharing(source).follow(kind, &shared)?.0));
        let (datatype, committed) = match datatype {
            MaybeShared::Inline(bytes) => (Datatype::decode(bytes, widths)?, None),
            MaybeShared::Shared(Shared::Committed(addr)) => (file.object(addr)?.datatype()?.clone(), Some(addr)),
            MaybeShared::Shared(shared) => (Datatype::decode(&follow(kind::DATATYPE, shared)?, widths)?, None),
        };
        let extent = match extent {
            MaybeShared::Inline(extent) => extent,
            MaybeShared::Shared(shared) => Extent::decode(&follow(kind::DATASPACE, shared)?, widths)?,
        };
        let len = extent
            .elements()
            .and_then(|elements| elements.checked_mul(datatype.size() as u64))
            .filter(|len| *len <= data.len() as u64);
        let len = len.ok_or_else(|| FormatError::damaged("attribute message", UNDEFINED, Damage::Truncated))?;
        let (name, data) = (Short::from_slice(name), Short::from_slice(&data[..len as usize]));
        Ok(Self { name, charset, datatype, committed, extent, data, order, blobs })
    }
}

fn weight(entry: &Entry) -> usize {
    128 + entry.body.len() + entry.blobs.iter().map(|blob| 32 + blob.len()).sum::<usize>()
}

/// Whether these are the places of [`File::number_attributes`]. Attributes without one have 0, or 65,535 from stock.
fn are_numbered(orders: impl Iterator<Item = u16> + Clone) -> bool {
    orders.clone().filter(|order| *order == 0).count() < 2 && orders.into_iter().all(|order| order != u16::MAX)
}

impl Object {
    /// Whether its attributes are stored by the hashes of their names, with no creation order tracked.
    fn has_unordered_dense_attributes(&self) -> bool {
        self.attribute_info.is_dense() && !self.attribute_info.order.is_tracked()
    }
}

/// None of these is collective.
impl Node {
    pub fn attribute(&self, name: &[u8]) -> Result<Option<Attribute>> {
        let (file, tracked) = (&*self.file, self.object()?.attribute_info.order.is_tracked());
        let found = match self.pending_attribute(name, Clone::clone) {
            Some(entry) => entry.map(|entry| (entry.body.into_vec(), entry.order, entry.blobs)),
            None => self.stored_attribute(name)?.map(|message| (message.body, message.order, Vec::new())),
        };
        let decode =
            |(body, order, blobs): (Vec<_>, _, _)| Attribute::decode(file, &body, tracked.then_some(order), blobs);
        self.within(|| found.map(decode).transpose())
    }

    pub fn has_attribute(&self, name: &[u8]) -> Result<bool> {
        self.pending_attribute(name, Option::is_some).map_or_else(|| Ok(self.stored_attribute(name)?.is_some()), Ok)
    }

    /// The attributes as they are now. Asking again costs little, so a loop may ask for each index.
    pub fn listed_attributes(&self, indexing: Indexing) -> Result<Listing<AttributeName>> {
        let (file, object) = (&*self.file, self.object()?);
        // Programs ask for creation order where it is not tracked, and stock gives them the stored order.
        let untracked = indexing.key == Key::Creation && !object.attribute_info.order.is_tracked();
        let sort = if untracked { Sort::Stored } else { indexing.sort() };
        let read = || {
            let mut messages =
                self.with_edits(|edits| file.metadata.read(|source| object.attributes.edited(source, edits)))?;
            if object.has_unordered_dense_attributes() {
                // Those that await a commit come last. The others have the numbers of `File::number_attributes`.
                let new = self.with_edits(|edits| edits.values().flatten().filter(|entry| entry.created).count());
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
        self.within(|| file.listings.attributes.list(self.addr, sort, indexing, read))
    }

    /// An attribute's place in the stored order, which stock HDF5 gives as its creation order where that is not
    /// tracked. `None` if the stored order is only that of the names' hashes. `likely` is tried first.
    pub fn attribute_place(&self, name: &[u8], likely: u64) -> Result<Option<u64>> {
        let stored = self.listed_attributes(Indexing { key: Key::Creation, ..Indexing::BY_NAME })?;
        let first_numbers = (0..2).filter_map(|index| stored.get(index)).map(|listed| listed.order);
        if self.object()?.has_unordered_dense_attributes() && !are_numbered(first_numbers) {
            return Ok(None);
        }
        let mut places = [likely].into_iter().chain(0..stored.count().min(MOST_SEARCHED));
        Ok(places.find(|index| stored.get(*index).is_some_and(|listed| listed.name == name)))
    }

    pub fn attribute_count(&self) -> Result<u64> {
        let (file, object) = (&*self.file, self.object()?);
        let count = || self.with_edits(|edits| file.metadata.read(|source| object.attributes.count(source, edits)));
        self.within(|| file.listings.attributes.count(self.addr, count))
    }

    /// Adds an attribute, and gives it its creation order. It counts as `written` if its value is more than the
    /// zeros that it starts with.
    pub fn create_attribute(&self, attribute: &mut Attribute, written: bool) -> Result<()> {
        self.file.check_datatype(&attribute.datatype)?;
        self.file.check_extent(&attribute.extent)?;
        self.add_attribute(attribute, written)?;
        self.file.tidy()
    }

    fn add_attribute(&self, attribute: &mut Attribute, written: bool) -> Result<()> {
        if attribute.name.is_empty() {
            return Err(Error::Invalid("an attribute's name cannot be empty"));
        }
        if self.has_attribute(&attribute.name)? {
            return Err(Error::exists("attribute", &attribute.name));
        }
        self.file.check_changeable()?;
        let info = self.object()?.attribute_info;
        let next = if info.order.is_tracked() {
            self.file.state.borrow().attribute_orders.get(&self.addr).copied().unwrap_or(info.next_order)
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
        self.put_attribute(attribute, Entry { order, created: true, written, ..Entry::default() })?;
        if info.order.is_tracked() {
            attribute.order = Some(order);
            self.file.state.borrow_mut().attribute_orders.insert(self.addr, next.max(u64::from(order) + 1));
        }
        let added = || Change::Added(AttributeName { name: attribute.name.to_vec(), order });
        self.file.listings.attributes.note(self.addr, added);
        Ok(())
    }

    /// Stores a copy that [`Attribute::assign`] has changed.
    pub fn write_attribute(&self, attribute: &Attribute) -> Result<()> {
        self.file.check_changeable()?;
        if self.replace_pending_value(attribute) {
            return self.file.tidy();
        }
        let facts = |entry: &Option<Entry>| entry.as_ref().map(|entry| (entry.serial, entry.created, entry.order));
        let known = match self.pending_attribute(&attribute.name, facts) {
            Some(known) => known,
            None => self.stored_attribute(&attribute.name)?.map(|message| (0, false, message.order)),
        };
        let (serial, created, order) = known.ok_or_else(|| Error::not_found("attribute", &attribute.name))?;
        self.put_attribute(attribute, Entry { serial, order, created, written: true, ..Entry::default() })?;
        self.file.tidy()
    }

    /// The value is the end of the message, so one that awaits a commit need not be encoded again.
    fn replace_pending_value(&self, attribute: &Attribute) -> bool {
        let state = &mut *self.file.state.borrow_mut();
        let pending =
            state.attributes.get_mut(&self.addr).and_then(|edits| edits.get_mut(&attribute.name[..])?.as_mut());
        let Some(entry) = pending.filter(|entry| entry.blobs.is_empty() && attribute.blobs.is_empty()) else {
            return false;
        };
        let start = entry.body.len() - attribute.data.len();
        entry.body[start..].copy_from_slice(&attribute.data);
        entry.written = true;
        state.next_serial();
        true
    }

    pub fn delete_attribute(&self, name: &[u8]) -> Result<()> {
        self.file.check_changeable()?;
        self.object()?.check_editable()?;
        let stored = self.stored_attribute(name)?.map(|message| message.order);
        let order = self.pending_attribute(name, |entry| entry.as_ref().map(|entry| entry.order)).unwrap_or(stored);
        let order = order.ok_or_else(|| Error::not_found("attribute", name))?;
        let mut state = self.file.state.borrow_mut();
        state.next_serial();
        let edits = state.attributes.entry(self.addr).or_default();
        let old = if stored.is_some() { edits.insert(name.to_vec(), None) } else { edits.remove(name) };
        state.weight = state.weight.saturating_sub(old.flatten().as_ref().map_or(0, weight));
        self.file.listings.attributes.note(self.addr, || Change::Removed(AttributeName { name: name.to_vec(), order }));
        Ok(())
    }

    /// It keeps its creation order.
    pub fn rename_attribute(&self, old: &[u8], new: &[u8]) -> Result<()> {
        if old == new {
            return Ok(());
        }
        let attribute = self.attribute(old)?.ok_or_else(|| Error::not_found("attribute", old))?;
        let written =
            self.pending_attribute(old, |entry| entry.as_ref().is_some_and(|entry| entry.written)).unwrap_or(true);
        self.add_attribute(&mut Attribute { name: Short::from_slice(new), ..attribute }, written)?;
        self.delete_attribute(old)?;
        self.file.tidy()
    }

    fn put_attribute(&self, attribute: &Attribute, mut entry: Entry) -> Result<()> {
        self.object()?.check_editable()?;
        (entry.body, entry.blobs) = (attribute.encode(&self.file)?, attribute.blobs.clone());
        let mut state = self.file.state.borrow_mut();
        let serial = state.next_serial();
        if entry.serial == 0 {
            entry.serial = serial;
        }
        state.weight += weight(&entry);
        let old = state.attributes.entry(self.addr).or_default().insert(attribute.name.to_vec(), Some(entry));
        state.weight = state.weight.saturating_sub(old.flatten().as_ref().map_or(0, weight));
        Ok(())
    }

    fn pending_attribute<T>(&self, name: &[u8], look: impl FnOnce(&Option<Entry>) -> T) -> Option<T> {
        self.with_edits(|edits| edits.get(name).map(look))
    }

    fn stored_attribute(&self, name: &[u8]) -> Result<Option<Message>> {
        let object = self.object()?;
        self.within(|| self.file.stored_attribute(&object, name))
    }

    fn with_edits<T>(&self, look: impl FnOnce(&Edits) -> T) -> T {
        look(self.file.state.borrow().attributes.get(&self.addr).unwrap_or(&Edits::new()))
    }
}

impl File {
    /// As of the last commit.
    pub(super) fn stored_attribute(&self, object: &Object, name: &[u8]) -> Result<Option<Message>> {
        if object.stored.is_none() {
            return Ok(None);
        }
        self.metadata.read(|source| object.attributes.find(source, name, true))
    }

    /// With the earliest format, stock HDF5 keeps any number of attributes in the header, and programs reach them by
    /// their place there. Dense storage has a field for a number even where creation order is not tracked, and stock
    /// sorts by it too, so this keeps that order.
    fn number_attributes(&self, addr: Addr, edits: &mut Edits) -> Result<()> {
        let object = self.object(addr)?;
        let mut created: Vec<_> = edits.values_mut().flatten().filter(|entry| entry.created).collect();
        if created.is_empty() || object.attribute_info.order.is_tracked() {
            return Ok(());
        }
        let stored = self.metadata.read(|source| object.attributes.count(source, &Edits::new()))?;
        // The stored ones may come from such a header, whatever the format is now.
        if stored == 0 && self.access.oldest_format != FormatVersion::Earliest {
            return Ok(());
        }
        created.sort_by_key(|entry| entry.serial);
        for (entry, place) in created.into_iter().zip(stored..) {
            entry.order = place.try_into().unwrap_or(u16::MAX);
        }
        Ok(())
    }

    /// On rank 0: numbers the new attributes, and puts their detached data in the global heap.
    pub(super) fn place_attributes(&self, batch: &mut Batch<'_>, attributes: &mut BTreeMap<Addr, Edits>) -> Result<()> {
        for (&addr, edits) in attributes.iter_mut() {
            self.number_attributes(addr, edits).map_err(|error| error.at(addr))?;
        }
        let mut detached = Vec::new();
        for entry in attributes.values_mut().flat_map(Edits::values_mut).flatten() {
            if !entry.blobs.is_empty() {
                let attribute = Attribute::decode(self, &entry.body, None, std::mem::take(&mut entry.blobs))?;
                detached.push((Conversion::relocating(&attribute.datatype)?, attribute, entry));
            }
        }
        if detached.is_empty() {
            return Ok(());
        }
        let mut move_all = |sink: &mut dyn HeapSink| {
            detached.iter_mut().try_for_each(|(relocation, attribute, entry)| {
                let mut moved = Attribute { blobs: Vec::new(), ..attribute.clone() };
                relocate(relocation, &mut moved.data, &mut with_blobs(self, &attribute.blobs), sink)?;
                moved.encode(self).map(|body| entry.body = body)
            })
        };
        let mut plan = Plan::new(self.widths());
        move_all(&mut plan)?;
        let addr = batch.allocate(plan.total_len());
        let mut builder = Builder::new(addr, self.widths());
        move_all(&mut builder)?;
        batch.write(addr, &builder.finish());
        Ok(())
    }
}
