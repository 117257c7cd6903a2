//! The new header of each object that has changed, and the switch that leads to it. All of this runs on rank 0.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::rc::Rc;

use h5keel_format::header::{ANCHOR_LEN, Block, Header, Prefix, USUAL_MESSAGES, pad_anchor};
use h5keel_format::message::{AttributeInfo, Info, Layout, Link, LinkInfo, Message, Order, flag, kind};
use h5keel_format::{Addr, Sink, Source, UNDEFINED};
use rustc_hash::FxHashMap;

use super::attributes::place_attributes;
use super::moves::{SecondRound, first_round, has_moves};
use crate::commit::{Commit, Stage};
use crate::error::Result;
use crate::file::{Attributes, File, TypeUses};
use crate::header::{Body, Edits, Object, Place, now};
use crate::index::Root;
use crate::properties::FormatVersion;
use crate::space::{Former, Retired};

/// What there is to save, apart from the objects themselves.
pub struct Changes<'a> {
    /// The objects that structural calls have changed.
    pub structural: BTreeSet<Addr>,
    /// The new roots of chunk indexes.
    pub roots: FxHashMap<Addr, Root>,
    pub attributes: Attributes,
    pub uses: TypeUses,
    /// The objects that go, which are not saved.
    pub doomed: &'a BTreeSet<Addr>,
    /// The changes are to be published, so they may include objects that a commit has led to.
    pub is_final: bool,
}

/// Writes headers into one commit.
pub struct Saver<'a, 'b> {
    file: &'a File,
    commit: &'a mut Commit<'b>,
    source: &'a dyn Source,
    body: Vec<u8>,
    /// The anchors of new objects, which lie together and so are written together.
    anchors: Vec<(Addr, [u8; ANCHOR_LEN as usize])>,
}

impl<'a, 'b> Saver<'a, 'b> {
    pub fn new(file: &'a File, commit: &'a mut Commit<'b>, source: &'a dyn Source) -> Self {
        Self { file, commit, source, body: Vec::new(), anchors: Vec::new() }
    }

    /// Returns the objects that it changed beyond those that all ranks know of, and what is left for a second round.
    pub fn save_all(&mut self, changes: Changes<'_>) -> Result<(Vec<Addr>, SecondRound)> {
        let file = self.file;
        let Changes { structural, roots, mut attributes, uses, doomed, is_final } = changes;
        place_attributes(file, self.commit, &mut attributes, is_final)?;
        let touched: BTreeSet<_> =
            attributes.keys().chain(uses.keys()).filter(|addr| !structural.contains(addr)).copied().collect();
        let public = structural.iter().copied().filter(|addr| self.commit.space.is_public(*addr));
        let has_moves = has_moves(file, self.source, public)?;
        let mut second_round = SecondRound::new();
        let now = now();
        for &addr in structural.union(&touched).filter(|addr| !doomed.contains(addr)) {
            let mut object = file.private_object(addr)?;
            if let Some(by) = uses.get(&addr) {
                let prefix = &mut Rc::make_mut(&mut object).prefix;
                prefix.link_count = prefix.link_count.saturating_add_signed(*by);
            }
            if has_moves && self.commit.space.is_public(addr) {
                second_round.extend(first_round(self.source, Rc::make_mut(&mut object))?.map(|rest| (addr, rest)));
            }
            let edits = attributes.remove(&addr).unwrap_or_default();
            let changes_uses = !edits.is_empty() && !uses.is_empty();
            self.save(addr, &object, roots.get(&addr).copied(), edits, changes_uses, now)
                .map_err(|error| error.at(addr))?;
        }
        self.anchors.drain(..).for_each(|(addr, anchor)| self.commit.write(addr, &anchor));
        Ok((touched.into_iter().collect(), second_round))
    }

    /// The first round must be in the file.
    pub fn save_second_round(&mut self, round: SecondRound) -> Result<()> {
        let now = now();
        round.into_iter().try_for_each(|(addr, remainder)| {
            let mut object = Object::read(self.file.sharing(self.source), addr)?;
            remainder.apply(&mut object);
            self.save(addr, &object, None, Edits::default(), false, now).map_err(|error| error.at(addr))
        })
    }

    /// `changes_uses` says that the `edits` of its attributes may change the counts of named datatypes.
    fn save(
        &mut self,
        addr: Addr,
        object: &Object,
        root: Option<Root>,
        mut edits: Edits,
        changes_uses: bool,
        now: u32,
    ) -> Result<()> {
        self.commit.next_object(addr);
        let mut prefix = object.prefix;
        if let Some(times) = prefix.times.as_mut().filter(|_| object.stored.is_some()) {
            (times.access, times.change) = (now, now);
        }
        let mut messages = self.messages_of(object, root.map(|root| root.addr))?;
        let info = number_in_order(object.attribute_info, &mut edits);
        let max_compact = object.prefix.attribute_phase_change.max_compact;
        // A new object's attributes mostly go straight from the edits into its header.
        let first = object.stored.is_none().then(|| object.attributes.first_messages(&edits, max_compact)).flatten();
        let place = match first.is_some() || edits.is_empty() {
            true => object.attributes.place.clone(),
            false => {
                object.attributes.save(self.source, self.commit, &edits, max_compact, info.order == Order::Indexed)?
            }
        };
        let (info, compact): (AttributeInfo, _) = info_for(info, place);
        let first = first.into_iter().flatten();
        if info.is_dense() || !compact.is_empty() || first.clone().next().is_some() || info.next_order > 0 {
            messages
                .push(Message::build(kind::ATTRIBUTE_INFO, flag::DONT_SHARE, self.file.widths(), |e| info.encode(e)));
        }
        messages.extend(compact);
        self.commit.next_structure();
        let room = object.stored.as_ref().map_or(ANCHOR_LEN, |stored| stored.first_chunk_len);
        let (mut anchor, _) = self.write_body(&prefix, messages.iter().map(Into::into).chain(first), room)?;
        if object.stored.as_ref().is_none_or(|stored| stored.is_padded) {
            pad_anchor(&mut anchor, addr);
        }
        let Some(stored) = &object.stored else {
            self.anchors.push((addr, anchor.try_into().expect("a new anchor has been padded")));
            return Ok(());
        };
        stored
            .bodies()
            .for_each(|block| self.commit.space.retire(Retired::one(Former::Checked, block.addr, block.len)));
        let interim = root.and_then(|root| root.interim);
        if let Some(interim) = interim {
            let mut messages = messages.clone();
            self.lead_to(object, interim, &mut messages)?;
            let prefix = Prefix { link_count: prefix.link_count.max(stored.link_count), ..prefix };
            self.switch_halfway(Stage::Detoured, addr, &prefix, &messages, room)?;
        }

        let link_edits = object.links().ok().map(|links| &links.edits).filter(|edits| !edits.is_empty());
        let removes = link_edits.is_some_and(|edits| edits.removed().next().is_some());
        let switched = if removes { Stage::LinksRemoved } else { Stage::Switched };
        // An object whose own count changes along with those of others takes a step for each.
        let has_order = link_edits.is_some() || changes_uses || interim.is_some();
        let stage = match (prefix.link_count.cmp(&stored.link_count), has_order) {
            _ if !self.commit.space.is_public(addr) => switched,
            (Ordering::Equal, _) => switched,
            (Ordering::Greater, false) => Stage::CountRaised,
            (Ordering::Less, false) => Stage::CountLowered,
            (Ordering::Greater, true) => {
                let old = Header::read(self.source, addr)?.messages;
                self.switch_halfway(Stage::CountRaised, addr, &prefix, &old, room).map(|()| switched)?
            }
            (Ordering::Less, true) => {
                let prefix = Prefix { link_count: stored.link_count, ..prefix };
                self.switch_halfway(switched, addr, &prefix, &messages, room).map(|()| Stage::CountLowered)?
            }
        };
        self.commit.switch(stage, addr, anchor);
        Ok(())
    }

    fn switch_halfway(
        &mut self,
        stage: Stage,
        addr: Addr,
        prefix: &Prefix,
        messages: &[Message],
        room: u64,
    ) -> Result<()> {
        let (anchor, block) = self.write_body(prefix, messages, room)?;
        self.commit.release(block.addr, block.len);
        self.commit.switch(stage, addr, anchor);
        Ok(())
    }

    /// Returns the anchor that leads to it, and where it is.
    fn write_body<'m>(
        &mut self,
        prefix: &Prefix,
        messages: impl IntoIterator<Item: Into<Message<&'m [u8]>>>,
        room: u64,
    ) -> Result<(Vec<u8>, Block)> {
        self.body.clear();
        prefix.encode_body(messages, &mut self.body)?;
        let len = self.body.len() as u64;
        let block = Block { addr: self.commit.allocate(len), len };
        self.commit.write(block.addr, &self.body);
        Ok((prefix.encode_anchor(block, room, self.file.widths())?, block))
    }

    /// Makes a dataset's `messages` lead to the index at `root`.
    fn lead_to(&self, object: &Object, root: Addr, messages: &mut Vec<Message>) -> Result<()> {
        let Some(old) = object.description()?.chunked() else { return Ok(()) };
        let layout = Layout::Chunked(old.with_tree_at(root));
        messages.retain(|message| message.kind != kind::LAYOUT);
        messages.push(Message::try_build(kind::LAYOUT, 0, self.file.widths(), |e| layout.encode(e))?);
        Ok(())
    }

    /// All but those of its attributes.
    fn messages_of(&mut self, object: &Object, root: Option<Addr>) -> Result<Vec<Message>> {
        let file = self.file;
        let source = self.source;
        let widths = file.widths();
        let mut messages = Vec::with_capacity(USUAL_MESSAGES);
        object.present_messages(&file.caches.types, widths, &mut messages)?;
        root.map_or(Ok(()), |root| self.lead_to(object, root, &mut messages))?;
        let commit = &mut *self.commit;
        match &object.body {
            Body::Group(links) => {
                let indexed = links.info.order == Order::Indexed;
                let place = match links.edits.is_empty() {
                    true => links.table.place.clone(),
                    false => links.table.save(
                        source,
                        commit,
                        &links.edits,
                        links.group_info.phase_change.max_compact,
                        indexed,
                    )?,
                };
                if let Place::Symbols(body) = place {
                    messages.push(Message::new(kind::SYMBOL_TABLE, 0, body));
                } else {
                    let (info, mut compact): (LinkInfo, _) = info_for(links.info, place);
                    // Stock would have made an old-style group, whose readers meet the names in order.
                    if !info.order.is_tracked() && file.setup.access.oldest_format == FormatVersion::Earliest {
                        compact.sort_by(|a, b| Link::name_of(&a.body).ok().cmp(&Link::name_of(&b.body).ok()));
                    }
                    messages.push(Message::build(kind::LINK_INFO, 0, widths, |e| info.encode(e)));
                    messages
                        .push(Message::build(kind::GROUP_INFO, flag::CONSTANT, widths, |e| links.group_info.encode(e)));
                    messages.extend(compact);
                }
            }
            Body::Dataset(_) | Body::Datatype(_) | Body::Unreadable(..) => {}
        }
        Ok(messages)
    }

    /// The first commit drops what stock keeps of the file's state and we do not keep up. Stock 1.10 would hand out
    /// space from its stored free lists, and trust the end address saved with them. A cache image would hide our edits.
    /// Unknown messages that ask for it are marked.
    pub fn drop_stock_records(&mut self) -> Result<()> {
        let addr = self.file.superblock().extension;
        let extension = &self.file.setup.extension;
        let source = self.source;
        let binding = extension.file_space.is_some_and(|space| space.binds_writers());
        if addr == UNDEFINED || !(binding || extension.cache_image.is_some() || extension.wants_mark) {
            return Ok(());
        }
        self.commit.next_object(addr);
        let mut header = Header::read(source, addr)?;
        header.messages.retain(|message| match message.kind {
            kind::FILE_SPACE_INFO => !binding,
            other => other != kind::CACHE_IMAGE,
        });
        header.messages.push(Message::new(kind::NIL, 0, vec![0; 8]));
        let (anchor, _) = self.write_body(&header.prefix, &header.messages, header.first_chunk_len)?;
        self.commit.switch(Stage::Extension, addr, anchor);
        Ok(())
    }
}

/// Gives new attributes their creation orders, if those are tracked. Returns the `info` that counts them.
fn number_in_order(mut info: AttributeInfo, edits: &mut Edits) -> AttributeInfo {
    if !info.order.is_tracked() {
        return info;
    }
    let mut created: Vec<_> = edits.standings_mut().filter(|entry| entry.created).collect();
    created.sort_by_key(|entry| (entry.order, entry.serial));
    // A renamed attribute keeps its number. Ranks that made different attributes may have given two the same.
    let first_new = info.next_order;
    let mut previous = None;
    for entry in created {
        if previous.replace(entry.order) != Some(entry.order) && u64::from(entry.order) < first_new {
            continue;
        }
        entry.order = entry.order.max(info.next_order.min(u16::MAX.into()) as u16);
        info.next_order = (u64::from(entry.order) + 1).min(u16::MAX.into());
    }
    info
}

/// The info message for a table's new place, and the messages that go in the header.
fn info_for<const WIDTH: u8>(info: Info<WIDTH>, place: Place) -> (Info<WIDTH>, Vec<Message>) {
    match place {
        Place::Dense(addresses) => (info.with_dense(addresses), Vec::new()),
        Place::Compact(messages) => (Info::compact(info.order, info.next_order), messages),
        Place::Symbols(_) => unreachable!("a symbol table has no info message"),
    }
}
