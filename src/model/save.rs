//! What goes into a commit: chunk indexes, the ranks' attributes, and a new header for each object that changed.
//! [`crate::commit`] puts the writes in order.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::rc::Rc;
use std::time::Instant;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::File;
use super::dataset::Shard;
use super::file::CACHED_OBJECTS;
use super::metadata::{Blocks, SENT_AHEAD};
use super::object::{Body, Object};
use super::properties::FormatVersion;
use super::table::{Edits, Place};
use crate::comm::{Call, Spread};
use crate::commit::{Batch, Stage};
use crate::error::Result;
use crate::format::cache_image::CacheImage;
use crate::format::header::{ANCHOR_LEN, Block, FIRST_READ, Header, Prefix};
use crate::format::message::{
    AttributeInfo, ChunkIndex, Chunked, Info, Layout, Link, LinkInfo, Message, Order, flag, kind,
};
use crate::format::{Addr, Sink, Source, UNDEFINED};

/// After a commit, the record of placed chunks is dropped if it has more runs than this in all.
const KEPT_RUNS: usize = 1 << 18;

type Attributes = BTreeMap<Addr, Edits>;

/// The first headers that a commit writes. All ranks get them, since programs go on with what they have just changed.
struct Recent {
    blocks: Blocks,
    room: usize,
}

impl Recent {
    fn new(wanted: bool) -> Self {
        Self { blocks: Blocks::new(), room: if wanted { SENT_AHEAD } else { 0 } }
    }

    fn keep(&mut self, anchor: (Addr, &[u8]), body: (Addr, &[u8])) {
        let Some(room) = self.room.checked_sub(FIRST_READ as usize + body.1.len()) else { return };
        // A reader asks for more than the anchor, and looks at nothing past it.
        let mut first_read = anchor.1.to_vec();
        first_read.resize(FIRST_READ as usize, 0);
        self.blocks.extend([(anchor.0, first_read.into()), (body.0, body.1.to_vec().into())]);
        self.room = room;
    }
}

impl File {
    /// # Collective
    /// Follows an agreement. If it fails, the file keeps its last commit and takes no other.
    /// Raw data is synced or closed even if nothing is `dirty`.
    pub(super) fn commit(&self, dirty: bool, durable: bool, closing: bool, shard: Option<Shard<'_>>) -> Result<()> {
        let _span = self.team.meter.commit();
        let outcome = self.try_commit(dirty, durable, closing, shard);
        let mut state = self.state.borrow_mut();
        state.last_commit = Instant::now();
        outcome.inspect_err(|error| state.broken = Some(error.to_string()))
    }

    fn try_commit(&self, dirty: bool, durable: bool, closing: bool, mut shard: Option<Shard<'_>>) -> Result<()> {
        let (team, mut call) = (&self.team, Call::new(&self.team));
        let (disk, mut space) = (self.metadata.disk.borrow(), self.space.borrow_mut());
        let settle = || match (durable || disk.errors_come_late, closing) {
            (true, _) => disk.sync(),
            (false, true) => disk.collect_errors(),
            (false, false) => Ok(()),
        };
        if !dirty {
            call.attempt(settle);
            return call.check();
        }
        // An implicit index may lie in space that no commit has reached.
        let (source, mut batch) = (self.metadata.reader(space.end()), Batch::new(&disk, &mut space));
        let changed = std::mem::take(&mut self.state.borrow_mut().dirty);
        let sharded = shard.as_ref().map(|shard| shard.dataset);
        let mut roots = FxHashMap::default();
        for &addr in &changed {
            batch.next_structure();
            let own = shard.take_if(|shard| shard.dataset == addr);
            roots.extend(self.commit_index(&mut call, &mut batch, &source, addr, own)?.map(|root| (addr, root)));
        }

        // Every rank's data and index nodes are safely in the file before anything leads to them.
        if !team.is_root() {
            call.attempt(|| batch.drain().and_then(|()| settle()));
        }
        let attributes = std::mem::take(&mut self.state.borrow_mut().attributes);
        let fingerprint = if team.is_solo() { 0 } else { FxBuildHasher.hash_one(&attributes) };
        let (fingerprints, outcome) = call.agree(Spread::new(team.rank(), fingerprint), Spread::merge);
        outcome?;
        let attributes = if fingerprints.other.is_some() { self.merge_attributes(attributes) } else { attributes };

        let regions = std::mem::take(&mut self.state.borrow_mut().regions);
        let (allocated, end, touched, blocks) = call.by_root(|| {
            regions.write(&mut batch, self.widths());
            let mut recent = Recent::new(!closing);
            let touched = self.save_objects(&mut batch, &source, &changed, &roots, attributes, &mut recent)?;
            let (allocated, stored_end) = (batch.end(), self.metadata.end.get());
            if !closing && stored_end > 0 {
                batch.look_for_readers();
            }
            let end = batch.publish(settle, self.superblock().clone(), stored_end)?;
            Ok((allocated, end, touched.into_iter().filter(|_| !closing).collect(), recent.blocks))
        })?;

        space.follow(allocated);
        self.metadata.forget_all();
        self.metadata.image.take();
        self.metadata.end.set(end);
        self.metadata.share(blocks);
        self.collections.take();
        self.forget_committed(changed, touched, sharded);
        Ok(())
    }

    /// Objects that a commit changed are read again when they are next needed.
    fn forget_committed(&self, changed: BTreeSet<Addr>, touched: Vec<Addr>, sharded: Option<Addr>) {
        let state = &mut *self.state.borrow_mut();
        (state.superblock.end, state.weight, state.commits) = (self.metadata.end.get(), 0, state.commits + 1);
        state.attribute_orders.clear();
        state.holds.flipped.clear();
        state.next_serial();
        if !self.team.is_solo() {
            // Other ranks' attributes have joined this one's.
            self.listings.attributes.clear();
        }
        for addr in changed {
            let object = state.shared.remove(&addr);
            let whole = object.as_ref().and_then(|object| object.description().ok()?.whole_region());
            if let Some((placed, whole)) = state.placed.get_mut(&addr).zip(whole) {
                Rc::make_mut(placed).committed(whole, sharded == Some(addr));
            }
            state.private.remove(&addr);
        }
        for addr in touched {
            state.shared.remove(&addr);
            state.private.remove(&addr);
        }
        if state.placed.len() > CACHED_OBJECTS
            || state.placed.values().map(|placed| placed.runs()).sum::<usize>() > KEPT_RUNS
        {
            state.placed.clear();
        }
    }

    /// # Collective
    /// Gives rank 0 the attributes of all. Where they differ, the lowest rank that gave one a value wins.
    fn merge_attributes(&self, mine: Attributes) -> Attributes {
        let merged = self.team.gather(
            (mine, None),
            |(mut lower, mut conflict): (Attributes, Option<Vec<u8>>), (upper, theirs)| {
                for (addr, edits) in upper {
                    let kept = lower.entry(addr).or_default();
                    for (name, entry) in edits {
                        match (kept.get_mut(&name), entry) {
                            (Some(Some(ours)), Some(entry)) if entry.written && !ours.written => *ours = entry,
                            (Some(Some(ours)), Some(entry))
                                if entry.written && (&ours.body, &ours.blobs) != (&entry.body, &entry.blobs) =>
                            {
                                conflict.get_or_insert(name);
                            }
                            (Some(_), _) => {}
                            (None, entry) => drop(kept.insert(name, entry)),
                        }
                    }
                }
                (lower, conflict.or(theirs))
            },
        );
        let (attributes, conflict) = merged.unwrap_or_default();
        if let Some(name) = conflict.as_deref().map(String::from_utf8_lossy) {
            self.warn_once(
                "attribute",
                format_args!("ranks gave the attribute {name:?} different values; the lowest rank's is kept"),
            );
        }
        attributes
    }

    /// On rank 0. Returns the objects that it changed beyond those that all ranks know of.
    fn save_objects(
        &self,
        batch: &mut Batch<'_>,
        source: &dyn Source,
        changed: &BTreeSet<Addr>,
        roots: &FxHashMap<Addr, Addr>,
        mut attributes: Attributes,
        recent: &mut Recent,
    ) -> Result<BTreeSet<Addr>> {
        self.drop_stock_records(batch, source)?;
        let uses = self.type_uses(&attributes)?;
        self.place_attributes(batch, &mut attributes)?;
        let touched: BTreeSet<_> =
            attributes.keys().chain(uses.keys()).filter(|addr| !changed.contains(addr)).copied().collect();
        let now = super::facts::now();
        let (mut body, mut anchors) = (Vec::new(), Vec::new());
        for &addr in changed.union(&touched) {
            let object = self.object(addr)?;
            let mut prefix = object.prefix;
            prefix.link_count = prefix.link_count.saturating_add_signed(uses.get(&addr).copied().unwrap_or(0));
            if let Some(times) = prefix.times.as_mut().filter(|_| object.stored.is_some()) {
                (times.access, times.change) = (now, now);
            }
            let edits = attributes.remove(&addr).unwrap_or_default();
            let link_edits = object.links().ok().map(|links| &links.edits).filter(|edits| !edits.is_empty());
            let changes_holds = link_edits.is_some() || !edits.is_empty() && !uses.is_empty();
            let messages = self
                .messages_of(batch, source, &object, roots.get(&addr).copied(), edits)
                .map_err(|error| error.at(addr))?;
            let room = object.stored.as_ref().map_or(ANCHOR_LEN, |stored| stored.first_chunk_len);
            let (mut anchor, block) = self.write_body(batch, &prefix, &messages, room, &mut body)?;
            recent.keep((addr, &anchor), (block.addr, &body));
            let Some(stored) = &object.stored else {
                anchor.resize(ANCHOR_LEN as usize, 0);
                anchors.push((addr, anchor));
                continue;
            };
            stored.continuations.iter().for_each(|block| batch.release(block.addr, block.len));
            let removes = link_edits.is_some_and(|edits| edits.values().any(Option::is_none));
            let switched = if removes { Stage::LinksRemoved } else { Stage::Switched };
            // An object whose own count changes along with those of others takes a step for each.
            let mut halfway = |stage, messages: &[Message], link_count| -> Result<()> {
                let prefix = Prefix { link_count, ..prefix };
                let (anchor, block) = self.write_body(batch, &prefix, messages, room, &mut body)?;
                batch.release(block.addr, block.len);
                batch.switch(stage, addr, anchor);
                Ok(())
            };
            let stage = match (prefix.link_count.cmp(&stored.link_count), changes_holds) {
                (Ordering::Equal, _) => switched,
                (Ordering::Greater, false) => Stage::CountRaised,
                (Ordering::Less, false) => Stage::CountLowered,
                (Ordering::Greater, true) => {
                    halfway(Stage::CountRaised, &Header::read(source, addr)?.messages, prefix.link_count)?;
                    switched
                }
                (Ordering::Less, true) => {
                    halfway(switched, &messages, stored.link_count).map(|()| Stage::CountLowered)?
                }
            };
            batch.switch(stage, addr, anchor);
        }
        anchors.iter().for_each(|(addr, anchor)| batch.write(*addr, anchor));
        Ok(touched)
    }

    /// Returns the anchor that leads to it, and where it is.
    fn write_body(
        &self,
        batch: &mut Batch<'_>,
        prefix: &Prefix,
        messages: &[Message],
        room: u64,
        body: &mut Vec<u8>,
    ) -> Result<(Vec<u8>, Block)> {
        body.clear();
        prefix.encode_body(messages, body)?;
        let block = Block { addr: batch.allocate(body.len() as u64), len: body.len() as u64 };
        batch.write(block.addr, body);
        Ok((prefix.encode_anchor(block, room, self.widths())?, block))
    }

    fn messages_of(
        &self,
        batch: &mut Batch<'_>,
        source: &dyn Source,
        object: &Object,
        root: Option<Addr>,
        mut edits: Edits,
    ) -> Result<Vec<Message>> {
        let (widths, mut messages) = (self.widths(), object.messages.clone());
        match &object.body {
            Body::Group(links) => {
                let indexed = links.info.order == Order::Indexed;
                let place = match links.edits.is_empty() {
                    true => links.table.place.clone(),
                    false => links.table.save(
                        source,
                        batch,
                        &links.edits,
                        links.group_info.phase_change.max_compact,
                        indexed,
                    )?,
                };
                if let Place::Symbols(body) = place {
                    messages.push(Message::new(kind::SYMBOL_TABLE, 0, body));
                } else {
                    let (info, mut compact): (LinkInfo, _) = settled(links.info, place);
                    // Stock would have made an old-style group, whose readers meet the names in order.
                    if !info.order.is_tracked() && self.access.oldest_format == FormatVersion::Earliest {
                        compact.sort_by(|a, b| Link::name_of(&a.body).ok().cmp(&Link::name_of(&b.body).ok()));
                    }
                    messages.push(Message::build(kind::LINK_INFO, 0, widths, |e| info.encode(e)));
                    messages
                        .push(Message::build(kind::GROUP_INFO, flag::CONSTANT, widths, |e| links.group_info.encode(e)));
                    messages.extend(compact);
                }
            }
            Body::Dataset(description) => {
                if let (Layout::Chunked(old), Some(root)) = (&description.layout, root) {
                    let layout = Layout::Chunked(Chunked::new(&old.dims, old.element_size, ChunkIndex::BtreeV1, root));
                    messages.retain(|message| message.kind != kind::LAYOUT);
                    messages.push(Message::try_build(kind::LAYOUT, 0, widths, |e| layout.encode(e))?);
                }
            }
            Body::Datatype(_) | Body::Unreadable(..) => {}
        }

        let mut info = object.attribute_info;
        let mut created: Vec<_> =
            edits.values_mut().flatten().filter(|entry| entry.created && info.order.is_tracked()).collect();
        created.sort_by_key(|entry| (entry.order, entry.serial));
        // A renamed attribute keeps its number. Ranks that made different attributes may have given two the same.
        let (first_new, mut previous) = (info.next_order, None);
        for entry in created {
            if previous.replace(entry.order) != Some(entry.order) && u64::from(entry.order) < first_new {
                continue;
            }
            entry.order = entry.order.max(info.next_order.min(u16::MAX.into()) as u16);
            info.next_order = (u64::from(entry.order) + 1).min(u16::MAX.into());
        }
        let place = match edits.is_empty() {
            true => object.attributes.place.clone(),
            false => object.attributes.save(
                source,
                batch,
                &edits,
                object.prefix.attribute_phase_change.max_compact,
                info.order == Order::Indexed,
            )?,
        };
        let (info, compact): (AttributeInfo, _) = settled(info, place);
        if info.is_dense() || !compact.is_empty() || info.next_order > 0 {
            messages.push(Message::build(kind::ATTRIBUTE_INFO, flag::DONT_SHARE, widths, |e| info.encode(e)));
        }
        messages.extend(compact);
        Ok(messages)
    }

    /// The first commit drops what stock keeps of the file's state and we do not keep up. Stock 1.10 would hand out
    /// space from its stored free lists, and trust the end address saved with them. A cache image would hide our edits.
    /// Unknown messages that ask for it are marked.
    fn drop_stock_records(&self, batch: &mut Batch<'_>, source: &dyn Source) -> Result<()> {
        let (addr, image) = (self.superblock().extension, self.metadata.image.borrow());
        let binding = self.extension.file_space.is_some_and(|space| space.binds_writers());
        let is_stale = binding || image.is_some() || self.extension.wants_mark;
        if addr == UNDEFINED || !is_stale || self.state.borrow().commits > 0 {
            return Ok(());
        }
        // No reader looks at these addresses until the image is gone.
        image.iter().flat_map(CacheImage::blocks).for_each(|(home, block)| batch.write(home, block));
        let mut header = Header::read(source, addr)?;
        header.messages.retain(|message| match message.kind {
            kind::FILE_SPACE_INFO => !binding,
            other => other != kind::CACHE_IMAGE,
        });
        header.messages.push(Message::new(kind::NIL, 0, vec![0; 8]));
        let (anchor, _) =
            self.write_body(batch, &header.prefix, &header.messages, header.first_chunk_len, &mut Vec::new())?;
        batch.switch(Stage::Extension, addr, anchor);
        Ok(())
    }
}

/// The info message for a table's new place, and the messages that go in the header.
fn settled<const WIDTH: u8>(info: Info<WIDTH>, place: Place) -> (Info<WIDTH>, Vec<Message>) {
    match place {
        Place::Dense(addresses) => (info.with_dense(addresses), Vec::new()),
        Place::Compact(messages) => (Info::compact(info.order, info.next_order), messages),
        Place::Symbols(_) => unreachable!("a symbol table has no info message"),
    }
}
