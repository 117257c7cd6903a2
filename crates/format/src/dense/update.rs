//! Writing dense storage. The object's old header leads to its old messages until it is switched.

use std::cmp::Ordering;

use rustc_hash::FxHashSet;

use super::kind::Kind;
use super::record::Record;
use super::storage::{Dense, DenseAddresses, WHAT};
use crate::btree2::{Editor, Tree};
use crate::checksum::lookup3;
use crate::error::Result;
use crate::fractal::{Appender, Location};
use crate::message::{Link, Message, flag};
use crate::{Allowance, Damage, Decoder, Encoder, FormatError, Sink, Source, UNDEFINED, Widths};

/// A heap is rebuilt once its dead bytes pass twice the live ones by this much. The removals that made them dead
/// pay for the copy, and an attribute that is rewritten at every flush takes bounded space.
const DEAD_SLACK: u64 = 32 << 10;

/// With an edit for each so many names, most leaves of the name index would be copied, so it is written afresh.
const NAMES_PER_EDIT: u64 = 16;

/// A message on its way into the indexes or out of them.
struct Named<'a> {
    name: &'a [u8],
    record: Record,
}

impl Named<'_> {
    /// The name index's key. Stock HDF5 orders equal hashes by name.
    fn key(&self) -> (u32, &[u8]) {
        (self.record.hash, self.name)
    }
}

impl Kind {
    /// Takes the `removed` names out of the `existing` storage, if they are there, and puts the `added` messages in,
    /// each replacing any of its name. The result belongs in the object's new header.
    ///
    /// New storage is packed. A change costs a logarithm of the count, apart from a rare rebuild.
    /// At most one patch is made, and it is the last thing done.
    pub fn update(
        self,
        source: &dyn Source,
        sink: &mut dyn Sink,
        existing: Option<DenseAddresses>,
        removed: &[&[u8]],
        added: &[Message],
        index_order: bool,
    ) -> Result<DenseAddresses> {
        let update = Update { kind: self, source, added, index_order };
        let incoming = added.iter().map(|message| update.describe(message)).collect::<Result<Vec<_>>>()?;
        let Some(addresses) = existing else {
            let heap = Appender::create(sink, source.widths(), self.profile());
            return update.build(sink, heap, incoming, Vec::new());
        };
        let old = Dense::open(source, self, addresses)?;
        let orders = old.orders(source)?;
        let outgoing = update.find(&old, removed.iter().copied().chain(incoming.iter().map(|new| new.name)))?;
        if orders.as_ref().map(Tree::count) != index_order.then_some(old.count()) {
            update.rebuild(sink, &old, &outgoing, incoming)
        } else if outgoing.is_empty() && incoming.is_empty() {
            Ok(addresses)
        } else if !old.heap.is_appendable(sink) || update.is_wasteful(&old, &outgoing)? {
            update.rebuild(sink, &old, &outgoing, incoming)
        } else {
            update.amend(sink, &old, orders, &outgoing, incoming)
        }
    }
}

struct Update<'a> {
    kind: Kind,
    source: &'a dyn Source,
    added: &'a [Message],
    index_order: bool,
}

impl<'a> Update<'a> {
    fn widths(&self) -> Widths {
        self.source.widths()
    }

    /// All of a new message's record but its identifier.
    fn describe(&self, message: &'a Message) -> Result<Named<'a>> {
        if message.flags & flag::SHARED != 0 {
            return Err(FormatError::Unsupported("adding a shared message to dense storage"));
        }
        let name = self.kind.name_of(&message.body)?;
        let order = self.order(&message.body, message.order.into())?;
        Ok(Named { name, record: Record { hash: lookup3(name), flags: message.flags, order, ..Record::default() } })
    }

    /// A link's creation order is inside its message, and an attribute's is `beside` it.
    fn order(&self, body: &[u8], beside: u64) -> Result<u64> {
        if self.kind != Kind::Links || !self.index_order {
            return Ok(beside);
        }
        let missing = || FormatError::damaged("link message", UNDEFINED, Damage::Missing("creation order"));
        Link::decode(body, self.widths())?.order.ok_or_else(missing)
    }

    /// Those of `names` that are stored, each once.
    fn find<'n>(&self, old: &Dense, names: impl Iterator<Item = &'n [u8]>) -> Result<Vec<Named<'n>>> {
        let mut found = Vec::new();
        for name in names {
            if let Some(mut record) = old.find_record(self.source, name)? {
                record.order = self.order(&old.head(self.source, &record)?, record.order)?;
                found.push(Named { name, record });
            }
        }
        found.sort_unstable_by_key(|old| old.name);
        found.dedup_by_key(|old| old.name);
        Ok(found)
    }

    fn is_wasteful(&self, old: &Dense, outgoing: &[Named<'_>]) -> Result<bool> {
        let (live, mut dead) = old.heap.usage();
        // The heap does not say which huge objects are dead, only how many. Take them to be like those that go now.
        let dead_huge = old.heap.count().saturating_sub(old.count()).saturating_add(1);
        let mut largest = 0;
        for Named { record, .. } in outgoing.iter().filter(|old| !old.record.is_shared()) {
            if let (_, Location::Huge { len, .. }) = old.locate(self.source, record)? {
                largest = len.max(largest);
            }
        }
        dead = dead.saturating_add(dead_huge.saturating_mul(largest));
        // The indexes are copied too, which counts when most messages are huge or shared.
        let copied = live.saturating_add(old.count() * old.names.record_size() as u64);
        Ok(dead > copied.saturating_mul(2).saturating_add(DEAD_SLACK))
    }

    /// Stores the added messages, and completes their records.
    fn store(&self, sink: &mut dyn Sink, heap: &mut Appender, incoming: &mut [Named<'_>]) -> Result<()> {
        for (new, message) in incoming.iter_mut().zip(self.added) {
            new.record.id = heap.add(self.source, sink, &message.body)?;
        }
        Ok(())
    }

    /// Finishes new storage whose heap already has the `kept` messages.
    fn build<'n>(
        &self,
        sink: &mut dyn Sink,
        mut heap: Appender,
        mut all: Vec<Named<'n>>,
        kept: Vec<Named<'n>>,
    ) -> Result<DenseAddresses> {
        self.store(sink, &mut heap, &mut all)?;
        all.extend(kept);
        let mut pack = |all: &[Named<'_>], (records, size), encode: fn(&Record, Kind, &mut Encoder<'_>)| {
            let bytes =
                Encoder::collect(self.widths(), |e| all.iter().for_each(|one| encode(&one.record, self.kind, e)));
            Editor::build(self.widths(), records, size, bytes).map(|tree| tree.finish(sink))
        };
        sort_by_name(&mut all)?;
        let name_index = pack(&all, self.kind.name_records(), Record::encode_for_names)?;
        let mut order_index = UNDEFINED;
        if self.index_order {
            all.sort_unstable_by_key(|one| one.record.order);
            if let Some(pair) = all.windows(2).find(|pair| pair[0].record.order == pair[1].record.order) {
                return Err(FormatError::invalid(WHAT, UNDEFINED, "repeated creation order", pair[0].record.order));
            }
            order_index = pack(&all, self.kind.order_records(), Record::encode_for_orders)?;
        }
        Ok(DenseAddresses { heap: heap.finish(self.source, sink)?, name_index, order_index })
    }

    /// Builds new storage and releases the old. Huge messages stay where they are.
    fn rebuild(
        &self,
        sink: &mut dyn Sink,
        old: &Dense,
        outgoing: &[Named<'_>],
        incoming: Vec<Named<'_>>,
    ) -> Result<DenseAddresses> {
        let source = self.source;
        let outgoing: FxHashSet<_> = outgoing.iter().map(|old| old.name).collect();
        let mut heap = Appender::create(sink, self.widths(), self.kind.profile());
        let (mut kept, mut huge) = (Vec::new(), FxHashSet::default());
        let mut allowance = Allowance::new(WHAT, old.addresses.name_index, source.end());
        let take = |d: Decoder<'_>| {
            let stored = Record::decode(self.kind, d)?;
            let head = old.head(source, &stored)?;
            allowance.spend(head.len())?;
            let name = self.kind.name_of(&head)?;
            if outgoing.contains(name) {
                return Ok(true);
            }
            if stored.hash != lookup3(name) {
                return Err(FormatError::invalid(WHAT, old.addresses.name_index, "name's hash", stored.hash));
            }
            let id = match old.locate(source, &stored)?.1 {
                _ if stored.is_shared() => stored.id,
                Location::Huge { addr, len } => {
                    huge.insert(addr);
                    heap.adopt(source, addr, len)?
                }
                _ => heap.add(source, sink, &head)?,
            };
            kept.push((name.to_vec(), Record { id, order: self.order(&head, stored.order)?, ..stored }));
            Ok(true)
        };
        old.names.scan_from(source, |_| Ok(false), take)?;
        old.release_except(source, sink, &huge)?;
        self.build(sink, heap, incoming, kept.iter().map(|(name, record)| Named { name, record: *record }).collect())
    }

    /// Adds to the old heap, and changes the indexes.
    fn amend(
        &self,
        sink: &mut dyn Sink,
        old: &Dense,
        orders: Option<Tree>,
        outgoing: &[Named<'_>],
        mut incoming: Vec<Named<'_>>,
    ) -> Result<DenseAddresses> {
        let (kind, source) = (self.kind, self.source);
        let mut heap = Appender::resume(source, old.heap.clone())?;
        for gone in outgoing.iter().filter(|gone| !gone.record.is_shared()) {
            heap.forget(old.locate(source, &gone.record)?.1);
        }
        self.store(sink, &mut heap, &mut incoming)?;
        sort_by_name(&mut incoming)?;
        let names = if (outgoing.len() + incoming.len()) as u64 > old.count() / NAMES_PER_EDIT {
            old.names.release(source, sink)?;
            self.merge_names(old, outgoing, &incoming)?
        } else {
            self.edit_names(old, outgoing, &incoming)?
        };
        let mut orders = orders.as_ref().map(Editor::new).transpose()?;
        if let Some(orders) = &mut orders {
            let by_order =
                |d: Decoder<'_>, sought: &Named<'_>| Ok(Record::decode_order(kind, d)?.cmp(&sought.record.order));
            outgoing.iter().try_for_each(|gone| orders.remove(source, &mut |d| by_order(d, gone)))?;
            incoming.sort_unstable_by_key(|new| new.record.order);
            for new in &incoming {
                let record = Encoder::collect(self.widths(), |e| new.record.encode_for_orders(kind, e));
                orders.insert(source, &record, &mut |d| by_order(d, new))?;
            }
        }
        let name_index = names.finish(sink);
        let order_index = orders.map_or(UNDEFINED, |orders| orders.finish(sink));
        Ok(DenseAddresses { heap: heap.finish(source, sink)?, name_index, order_index })
    }

    /// Copies the paths of the name index that change. `incoming` is in its order.
    fn edit_names(&self, old: &Dense, outgoing: &[Named<'_>], incoming: &[Named<'_>]) -> Result<Editor> {
        let kind = self.kind;
        let source = self.source;
        let mut names = Editor::new(&old.names)?;
        // `earlier` are in the index already, and before `sought`, but their names cannot be read from the file yet.
        let by_name = |d: Decoder<'_>, sought: &Named<'_>, earlier: &[Named<'_>]| {
            let stored = Record::decode(kind, d)?;
            let mut colliding = earlier.iter().rev().take_while(|new| new.record.hash == stored.hash);
            if !stored.is_shared() && colliding.any(|new| new.record.id == stored.id) {
                return Ok(Ordering::Less);
            }
            self.compare(old, &stored, sought)
        };
        outgoing.iter().try_for_each(|gone| names.remove(source, &mut |d| by_name(d, gone, &[])))?;
        for (i, new) in incoming.iter().enumerate() {
            let record = Encoder::collect(self.widths(), |e| new.record.encode_for_names(kind, e));
            names.insert(source, &record, &mut |d| by_name(d, new, &incoming[..i]))?;
        }
        Ok(names)
    }

    /// A new, packed name index, from one pass over the old. `incoming` is in its order.
    fn merge_names(&self, old: &Dense, outgoing: &[Named<'_>], mut incoming: &[Named<'_>]) -> Result<Editor> {
        let identity = |record: &Record| (record.hash, record.id, record.is_shared());
        let outgoing: FxHashSet<_> = outgoing.iter().map(|gone| identity(&gone.record)).collect();
        let (records, size) = self.kind.name_records();
        let mut bytes = Vec::new();
        let e = &mut Encoder::new(&mut bytes, self.widths());
        let take = |d: Decoder<'_>| {
            let stored = Record::decode(self.kind, d)?;
            if outgoing.contains(&identity(&stored)) {
                return Ok(true);
            }
            while let [new, rest @ ..] = incoming
                && self.compare(old, &stored, new)?.is_gt()
            {
                new.record.encode_for_names(self.kind, e);
                incoming = rest;
            }
            stored.encode_for_names(self.kind, e);
            Ok(true)
        };
        old.names.scan_from(self.source, |_| Ok(false), take)?;
        incoming.iter().for_each(|new| new.record.encode_for_names(self.kind, e));
        Editor::build(self.widths(), records, size, bytes)
    }

    /// Where a record of the old name index lies beside a message.
    fn compare(&self, old: &Dense, stored: &Record, sought: &Named<'_>) -> Result<Ordering> {
        match stored.hash.cmp(&sought.record.hash) {
            Ordering::Equal => Ok(self.kind.name_of(&old.head(self.source, stored)?)?.cmp(sought.name)),
            order => Ok(order),
        }
    }
}

fn sort_by_name(all: &mut [Named<'_>]) -> Result<()> {
    all.sort_unstable_by(|a, b| a.key().cmp(&b.key()));
    if all.windows(2).any(|pair| pair[0].key() == pair[1].key()) {
        return Err(FormatError::Unsupported("a second link or attribute of one name"));
    }
    Ok(())
}
