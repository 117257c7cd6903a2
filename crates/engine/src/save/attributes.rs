//! The attributes of a commit: merging those of the ranks, numbering them, and counting the datatypes that they use.

use std::borrow::Cow;
use std::hash::BuildHasher;

use h5keel_format::datatype::{Conversion, HeapSink};
use h5keel_format::global_heap::{Builder, Plan};
use h5keel_format::message::{self, Message};
use h5keel_format::{Addr, Sink};
use h5keel_protocol::Spread;
use rustc_hash::FxBuildHasher;

use super::deletions::list_attribute_data;
use crate::commit::Commit;
use crate::error::Result;
use crate::file::{Attribute, Attributes, Collective, File, TypeUses, relocate, with_blobs};
use crate::header::{Edits, Entry, Object, Place, Reuse, Standing, UNNUMBERED};
use crate::properties::FormatVersion;
use crate::space::Inner;

/// # Collective
/// An agreement, which also gives rank 0 the attributes of all.
pub fn gather_attributes(call: &mut Collective<'_>, mine: Attributes) -> Result<Attributes> {
    let file = call.file();
    let fingerprint = if file.team.is_solo() { 0 } else { FxBuildHasher.hash_one(&mine) };
    let (fingerprints, outcome) = call.agree(Spread::new(file.team.rank(), fingerprint), Spread::merge);
    outcome.map(|()| if fingerprints.other.is_some() { merge_attributes(file, mine) } else { mine })
}

/// # Collective
/// Where attributes differ, the lowest rank that gave one a value wins.
fn merge_attributes(file: &File, mine: Attributes) -> Attributes {
    let merged =
        file.team.gather((mine, None), |(mut lower, mut conflict): (Attributes, Option<Vec<u8>>), (upper, theirs)| {
            for (addr, edits) in upper {
                let kept = lower.entry(addr).or_default();
                for (name, entry) in edits.iter() {
                    match (kept.get(name), entry) {
                        (Some(Some(ours)), Some(theirs)) if theirs.standing.written => {
                            if !ours.standing.written {
                                kept.insert(name, entry);
                            } else if !has_same_value(file, ours, theirs) {
                                conflict.get_or_insert_with(|| name.to_vec());
                            }
                        }
                        (Some(_), _) => {}
                        (None, _) => kept.insert(name, entry),
                    }
                }
            }
            (lower, conflict.or(theirs))
        });
    let (attributes, conflict) = merged.unwrap_or_default();
    if let Some(name) = conflict.as_deref().map(String::from_utf8_lossy) {
        file.warn_once(
            "attribute",
            format_args!("ranks gave the attribute {name:?} different values; the lowest rank's is kept"),
        );
    }
    attributes
}

/// Padding is no part of a value: that of a `long double` is whatever the rank's memory held.
fn has_same_value(file: &File, ours: Entry<'_>, theirs: Entry<'_>) -> bool {
    let decoded = |entry: Entry<'_>| Attribute::decode(file, entry.body, None, Vec::new()).ok();
    let is_alike = |(ours, theirs): (Attribute, Attribute)| {
        (&ours.datatype, &ours.extent) == (&theirs.datatype, &theirs.extent)
            && ours.datatype.has_same_values(&ours.data, &theirs.data)
    };
    ours.blobs == theirs.blobs && (ours.body == theirs.body || decoded(ours).zip(decoded(theirs)).is_some_and(is_alike))
}

/// An attribute as of the last commit.
#[inline]
pub fn stored_attribute<'o>(file: &File, object: &'o Object, name: &[u8]) -> Result<Option<Cow<'o, Message>>> {
    match &object.attributes.place {
        Place::Compact(messages) => {
            Ok(object.attributes.find_among(messages, name, Reuse::Allowed)?.map(Cow::Borrowed))
        }
        _ => file.metadata.read(|source| object.attributes.find(source, name, Reuse::Allowed)),
    }
}

/// With the earliest format, stock HDF5 keeps any number of attributes in the header, and programs reach them by
/// their place there. Dense storage has a field for a number even where creation order is not tracked, and stock
/// sorts by it too, so this keeps that order.
fn number_attributes(file: &File, addr: Addr, edits: &mut Edits) -> Result<()> {
    let object = file.private_object(addr)?;
    let is_new = |standing: &Standing| standing.created && standing.order != UNNUMBERED;
    if object.attribute_info.order.is_tracked() || !edits.entries().any(|entry| is_new(&entry.standing)) {
        return Ok(());
    }
    let stored = match object.stored {
        Some(_) => file.metadata.read(|source| object.attributes.count(source, &Edits::default()))?,
        None => 0,
    };
    // The stored ones may come from such a header, whatever the format is now.
    if stored == 0 && file.setup.access.oldest_format != FormatVersion::Earliest {
        return Ok(());
    }
    let mut created: Vec<_> = edits.standings_mut().filter(|standing| is_new(standing)).collect();
    created.sort_by_key(|entry| entry.serial);
    for (entry, place) in created.into_iter().zip(stored..) {
        entry.order = place.try_into().unwrap_or(UNNUMBERED);
    }
    Ok(())
}

/// On rank 0: numbers the new attributes, and puts their detached data in the global heap. If `may_add`, it may add
/// edits of other attributes, whose data then moves along.
pub fn place_attributes(
    file: &File,
    commit: &mut Commit<'_>,
    attributes: &mut Attributes,
    may_add: bool,
) -> Result<()> {
    for (&addr, edits) in attributes.iter_mut() {
        number_attributes(file, addr, edits).map_err(|error| error.at(addr))?;
    }
    let strays = may_add.then(|| file.local.garbage.borrow_mut().attributes.take_if_due()).flatten();
    for (addr, name) in strays.iter().flatten() {
        if attributes.get(addr).is_none_or(|edits| !edits.contains(name))
            && let Ok(Some((attribute, standing))) = detached_again(file, *addr, name)
        {
            attribute.enter(file, standing, attributes.entry(*addr).or_default())?;
        }
    }
    for (&addr, edits) in attributes.iter() {
        // What cannot be read is left where it is.
        let _ = note_dead_values(file, addr, edits);
    }
    let mut detached = Vec::new();
    let mut users = Vec::new();
    for (&addr, edits) in attributes.iter() {
        for entry in edits.entries().filter(|entry| !entry.blobs.is_empty()) {
            let attribute = Attribute::decode(file, entry.body, None, entry.blobs.to_vec())?;
            users.push((addr, attribute.name.to_vec()));
            detached.push((Conversion::relocating(&attribute.datatype)?, attribute, addr, entry.standing));
        }
    }
    if detached.is_empty() {
        return Ok(());
    }
    let mut move_all = |sink: &mut dyn HeapSink| {
        detached.iter().try_for_each(|(relocation, attribute, addr, standing)| {
            let mut moved = Attribute { blobs: Vec::new(), ..attribute.clone() };
            relocate(relocation, &mut moved.data, &mut with_blobs(file, &attribute.blobs), sink)?;
            moved.enter(file, *standing, attributes.entry(*addr).or_default())
        })
    };
    let mut plan = Plan::new(file.widths());
    move_all(&mut plan)?;
    let addr = commit.space.metadata(plan.total_len(), Inner::At(plan.later_starts()), &|addr| addr);
    let mut builder = Builder::new(addr, file.widths());
    move_all(&mut builder)?;
    commit.write(addr, &builder.finish());
    if plan.is_wasteful() && strays.is_none() {
        file.local.garbage.borrow_mut().attributes.add(users);
    }
    Ok(())
}

/// A stored attribute, if it has variable-length data. That is detached.
fn detached_again(file: &File, addr: Addr, name: &[u8]) -> Result<Option<(Attribute, Standing)>> {
    let object = file.private_object(addr)?;
    let Some(message) = stored_attribute(file, &object, name)? else { return Ok(None) };
    let mut attribute = Attribute::decode(file, &message.body, None, Vec::new())?;
    attribute.detach(file)?;
    let standing = Standing { order: message.order, ..Standing::default() };
    Ok((!attribute.blobs.is_empty()).then_some((attribute, standing)))
}

/// Notes the heap objects that an object's attributes lead to before these `edits`, and not after them.
fn note_dead_values(file: &File, addr: Addr, edits: &Edits) -> Result<()> {
    let object = file.private_object(addr)?;
    if object.stored.is_none() {
        return Ok(());
    }
    let (mut before, mut after) = Default::default();
    for (name, _) in edits.iter() {
        stored_attribute(file, &object, name)?
            .map_or(Ok(()), |old| list_attribute_data(file, &old.body, &mut before))?;
    }
    // A renamed attribute keeps its heap objects. One with any detached data gets new ones for all.
    for entry in edits.entries().filter(|entry| entry.blobs.is_empty() && !before.is_empty()) {
        list_attribute_data(file, entry.body, &mut after)?;
    }
    file.local.garbage.borrow_mut().dead.extend(before.difference(&after));
    Ok(())
}

/// What these edits of attributes, and the deletion of objects with attributes, do to named datatypes.
pub fn type_uses<'a>(file: &File, attributes: impl IntoIterator<Item = (&'a Addr, &'a Edits)>) -> Result<TypeUses> {
    let mut uses = file.replica().holds.withheld.clone();
    let flipped = file.replica().holds.flipped.clone();
    let mut count = |body: &[u8], by| -> Result<()> {
        message::Attribute::committed_type_of(body, file.widths())?
            .into_iter()
            .for_each(|addr| *uses.entry(addr).or_default() += by);
        Ok(())
    };
    let holds = |addr| !file.replica().holds.released.contains(&addr);
    let mut count_flip = |addr| -> Result<()> {
        let object = file.private_object(addr)?;
        let stored: Vec<Message> = file.metadata.read(|source| object.attributes.all(source))?;
        stored.iter().try_for_each(|message| count(&message.body, if holds(addr) { 1 } else { -1 }))
    };
    flipped.into_iter().try_for_each(|addr| count_flip(addr).map_err(|error| error.at(addr)))?;
    let mut count_edits = |addr, edits: &Edits| -> Result<()> {
        let object = file.private_object(addr)?;
        for (name, _) in edits.iter().take_while(|_| object.stored.is_some()) {
            stored_attribute(file, &object, name)?.map_or(Ok(()), |message| count(&message.body, -1))?;
        }
        edits.entries().try_for_each(|entry| count(entry.body, 1))
    };
    for (&addr, edits) in attributes.into_iter().filter(|(addr, _)| holds(**addr)) {
        count_edits(addr, edits).map_err(|error| error.at(addr))?;
    }
    uses.retain(|_, by| *by != 0);
    Ok(uses)
}
