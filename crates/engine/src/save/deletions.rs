//! Giving up the space of the objects that a commit deletes, and of the heap objects that nothing leads to any more.
//!
//! All of this runs on rank 0. What cannot be read is left where it is, and does not fail the commit.

use std::collections::BTreeSet;

use h5keel_format::global_heap::HeapId;
use h5keel_format::header::ANCHOR_LEN;
use h5keel_format::message::{Layout, Message, kind};
use h5keel_format::{Addr, Source, UNDEFINED};
use rustc_hash::FxHashSet;

use crate::commit::{Commit, Stage};
use crate::error::Result;
use crate::file::{Attribute, File, collection, list_owned};
use crate::header::{Body, Object};
use crate::space::{Former, Retired};
use crate::target::Target;

/// The storage of a dataset that is not in its stored index: contiguous data, and the chunks that await a commit.
pub fn unindexed_storage(target: &Target<'_>) -> Vec<Retired> {
    let description = &target.description;
    let data = |addr, len| Retired::one(Former::Data, addr, len);
    match (&description.layout, target.placed()) {
        (&Layout::Contiguous { addr, len }, _) if addr != UNDEFINED && description.external.is_empty() => {
            vec![data(addr, len.min(description.len().unwrap_or(0)))]
        }
        (Layout::Chunked(_), Some(placed)) => {
            let whole = description.grid_of_all().region;
            let pending = placed.find_pending(&whole, 0..whole.count());
            pending.iter().map(|run| data(run.addr, run.count * run.size)).collect()
        }
        _ => Vec::new(),
    }
}

pub fn delete_objects(file: &File, commit: &mut Commit<'_>, source: &dyn Source, doomed: &BTreeSet<Addr>) {
    for &addr in doomed {
        let Ok(object) = file.private_object(addr) else { continue };
        commit.next_object(addr);
        let _ = release_contents(file, commit, source, addr, &object);
        let Some(stored) = &object.stored else {
            commit.space.retire(Retired::one(Former::Anchor, addr, ANCHOR_LEN));
            continue;
        };
        let len = if stored.is_padded { ANCHOR_LEN } else { stored.first_chunk_len };
        commit.space.retire(Retired::one(Former::Anchor, addr, len));
        stored.bodies().for_each(|body| commit.space.retire(Retired::one(Former::Checked, body.addr, body.len)));
        // A reference to the object must not open it again.
        commit.switch(Stage::Tidied, addr, vec![0; len.min(ANCHOR_LEN) as usize]);
    }
}

fn release_contents(
    file: &File,
    commit: &mut Commit<'_>,
    source: &dyn Source,
    addr: Addr,
    object: &Object,
) -> Result<()> {
    let mut dead = FxHashSet::default();
    match &object.body {
        Body::Group(links) => links.table.release(source, commit)?,
        Body::Dataset(description) => {
            let target = Target { file, addr, description: description.clone() };
            let indexed = target.stored(None).map(|stored| stored.space(source, |_| true)).transpose()?;
            indexed.into_iter().flatten().chain(unindexed_storage(&target)).for_each(|it| commit.space.retire(it));
            if let Layout::Virtual(mappings) = description.layout {
                dead.insert(mappings);
            }
        }
        Body::Datatype(_) | Body::Unreadable(..) => {}
    }
    for Message { body, .. } in object.attributes.all(source)? {
        list_attribute_data(file, &body, &mut dead)?;
    }
    file.local.garbage.borrow_mut().dead.extend(dead);
    object.attributes.release(source, commit)
}

/// Adds the heap objects that belong to an attribute's message to `owned`. One that objects may share owns none.
pub fn list_attribute_data(file: &File, body: &[u8], owned: &mut FxHashSet<HeapId>) -> Result<()> {
    if file.setup.extension.shared.as_ref().is_some_and(|table| table.heap_for(kind::ATTRIBUTE).is_some()) {
        return Ok(());
    }
    let attribute = Attribute::decode(file, body, None, Vec::new())?;
    if attribute.datatype.has_heap_data() {
        list_owned(file, &attribute.datatype, &attribute.data, owned)
    } else {
        Ok(())
    }
}

/// Gives up each collection of the global heap whose last live object has gone.
pub fn bury_heap_objects(file: &File, commit: &mut Commit<'_>) {
    let mut dead = std::mem::take(&mut file.local.garbage.borrow_mut().dead);
    dead.sort_unstable();
    for ids in dead.chunk_by(|a, b| a.collection == b.collection).filter(|_| commit.space.reuses).collect::<Vec<_>>() {
        let addr = ids[0].collection;
        // Stock may have added to the collection since its other objects died, so it is the judge of what it holds.
        let Ok(collection) = collection(file, addr) else { continue };
        let known = commit.space.pool.dead_objects.entry(addr).or_default();
        known.extend(ids.iter().filter(|id| collection.get(id.index).is_ok()).map(|id| id.index as u16));
        if collection.indices().all(|index| known.contains(&index)) {
            commit.space.pool.dead_objects.remove(&addr);
            commit.space.retire(Retired::one(Former::Unchecked, addr, collection.stored_len()));
            file.caches.collections.borrow_mut().remove(&addr);
        }
    }
}
