//! The attributes of a commit: merging those of the ranks, numbering them, and counting the datatypes that they use.

use std::hash::BuildHasher;

use h5keel_format::datatype::{Conversion, HeapSink};
use h5keel_format::global_heap::{Builder, Plan};
use h5keel_format::message::{self, Message};
use h5keel_format::{Addr, Sink};
use h5keel_protocol::Spread;
use rustc_hash::FxBuildHasher;

use crate::commit::Commit;
use crate::error::Result;
use crate::file::{Attribute, Attributes, Collective, File, TypeUses, relocate, with_blobs};
use crate::header::{Edits, Object, Reuse};
use crate::properties::FormatVersion;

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

/// An attribute as of the last commit.
pub fn stored_attribute(file: &File, object: &Object, name: &[u8]) -> Result<Option<Message>> {
    if object.stored.is_none() {
        return Ok(None);
    }
    file.metadata.read(|source| object.attributes.find(source, name, Reuse::Allowed))
}

/// With the earliest format, stock HDF5 keeps any number of attributes in the header, and programs reach them by
/// their place there. Dense storage has a field for a number even where creation order is not tracked, and stock
/// sorts by it too, so this keeps that order.
fn number_attributes(file: &File, addr: Addr, edits: &mut Edits) -> Result<()> {
    let object = file.private_object(addr)?;
    let mut created: Vec<_> = edits.values_mut().flatten().filter(|entry| entry.created).collect();
    if created.is_empty() || object.attribute_info.order.is_tracked() {
        return Ok(());
    }
    let stored = file.metadata.read(|source| object.attributes.count(source, &Edits::new()))?;
    // The stored ones may come from such a header, whatever the format is now.
    if stored == 0 && file.setup.access.oldest_format != FormatVersion::Earliest {
        return Ok(());
    }
    created.sort_by_key(|entry| entry.serial);
    for (entry, place) in created.into_iter().zip(stored..) {
        entry.order = place.try_into().unwrap_or(u16::MAX);
    }
    Ok(())
}

/// On rank 0: numbers the new attributes, and puts their detached data in the global heap.
pub fn place_attributes(file: &File, commit: &mut Commit<'_>, attributes: &mut Attributes) -> Result<()> {
    for (&addr, edits) in attributes.iter_mut() {
        number_attributes(file, addr, edits).map_err(|error| error.at(addr))?;
    }
    let mut detached = Vec::new();
    for entry in attributes.values_mut().flat_map(Edits::values_mut).flatten() {
        if !entry.blobs.is_empty() {
            let attribute = Attribute::decode(file, &entry.body, None, std::mem::take(&mut entry.blobs))?;
            detached.push((Conversion::relocating(&attribute.datatype)?, attribute, entry));
        }
    }
    if detached.is_empty() {
        return Ok(());
    }
    let mut move_all = |sink: &mut dyn HeapSink| {
        detached.iter_mut().try_for_each(|(relocation, attribute, entry)| {
            let mut moved = Attribute { blobs: Vec::new(), ..attribute.clone() };
            relocate(relocation, &mut moved.data, &mut with_blobs(file, &attribute.blobs), sink)?;
            moved.encode(file).map(|body| entry.body = body)
        })
    };
    let mut plan = Plan::new(file.widths());
    move_all(&mut plan)?;
    let addr = commit.allocate(plan.total_len());
    let mut builder = Builder::new(addr, file.widths());
    move_all(&mut builder)?;
    commit.write(addr, &builder.finish());
    Ok(())
}

/// What these edits of attributes, and the deletion of objects with attributes, do to named datatypes.
pub fn type_uses(file: &File, attributes: &Attributes) -> Result<TypeUses> {
    let mut uses = file.replica().holds.withheld.clone();
    let flipped = file.replica().holds.flipped.clone();
    let none = Edits::new();
    let mut count = |body: &[u8], by| -> Result<()> {
        message::Attribute::committed_type_of(body, file.widths())?
            .into_iter()
            .for_each(|addr| *uses.entry(addr).or_default() += by);
        Ok(())
    };
    let mut count_object = |addr| -> Result<()> {
        let object = file.private_object(addr)?;
        let edits = attributes.get(&addr).unwrap_or(&none);
        let holds = !file.replica().holds.released.contains(&addr);
        if flipped.contains(&addr) {
            let stored: Vec<Message> = file.metadata.read(|source| object.attributes.all(source))?;
            stored.iter().try_for_each(|message| count(&message.body, if holds { 1 } else { -1 }))?;
        }
        for (name, entry) in edits.iter().filter(|_| holds) {
            stored_attribute(file, &object, name)?.map_or(Ok(()), |message| count(&message.body, -1))?;
            entry.as_ref().map_or(Ok(()), |entry| count(&entry.body, 1))?;
        }
        Ok(())
    };
    for &addr in attributes.keys().filter(|addr| !flipped.contains(addr)).chain(&flipped) {
        count_object(addr).map_err(|error| error.at(addr))?;
    }
    uses.retain(|_, by| *by != 0);
    Ok(uses)
}
