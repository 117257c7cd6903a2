//! A commit in which objects move between groups takes two rounds. The first only adds links and raises counts, and
//! the second removes and lowers them. So wherever it stops, each object is in at least one group.

use std::collections::BTreeMap;

use h5keel_format::message::{Link, Target};
use h5keel_format::{Addr, Source};

use crate::error::Result;
use crate::file::File;
use crate::header::{Body, Edits, Entry, Object, Reuse, Standing, link_message};

/// What the second round does to one object.
#[derive(Default)]
pub struct LateEdits {
    removed: Edits,
    link_count: u32,
    next_order: u64,
}

pub type SecondRound = BTreeMap<Addr, LateEdits>;

/// On rank 0. One group's links all switch at once, so only moves between two need the care.
pub fn has_moves(file: &File, source: &dyn Source, public: impl Iterator<Item = Addr>) -> Result<bool> {
    let objects = public.map(|addr| file.private_object(addr)).collect::<Result<Vec<_>>>()?;
    let groups = objects.iter().filter_map(|object| object.links().ok()).filter(|links| !links.edits.is_empty());
    if groups.clone().count() < 2 || objects.iter().all(|object| object.links_gained == 0) {
        return Ok(false);
    }
    for links in groups {
        for (name, _) in links.edits.iter() {
            if links.table.find(source, name, Reuse::Allowed)?.is_some() {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Makes `object` what the first round is to store, and returns the rest, if there is any.
pub fn first_round(source: &dyn Source, object: &mut Object) -> Result<Option<LateEdits>> {
    let mut late = LateEdits { link_count: object.prefix.link_count, ..LateEdits::default() };
    let stored_count = object.stored.as_ref().map_or(0, |stored| stored.link_count);
    object.prefix.link_count = late.link_count.max(stored_count.saturating_add(object.links_gained));
    if let Body::Group(links) = &mut object.body {
        let mut kept = Edits::default();
        late.next_order = links.info.next_order;
        for (name, entry) in links.edits.iter() {
            let Some(old) = links.table.find(source, name, Reuse::Allowed)? else { continue };
            let mut old = Link::decode(&old.body, source.widths())?;
            let new = entry.map(|entry| Link::decode(entry.body, source.widths())).transpose()?;
            if new.is_some_and(|new| new.target == old.target || !matches!(old.target, Target::Hard(_))) {
                continue;
            }
            // If its name is needed for another link, it has a new one meanwhile.
            while entry.is_some()
                && (links.edits.contains(&old.name)
                    || kept.contains(&old.name)
                    || links.table.find(source, &old.name, Reuse::Allowed)?.is_some())
            {
                old.name.extend(b".moving");
            }
            // A group that has been emptied numbers its links from zero again, so its old numbers may be taken.
            if let Some(order) = &mut old.order {
                *order = links.info.next_order;
                links.info.next_order += 1;
            }
            let body = link_message(&old, source.widths())?.body;
            let standing = Standing { created: true, ..Standing::default() };
            kept.insert(&old.name, Some(Entry { standing, body: &body, blobs: &[] }));
            late.removed.insert(&old.name, None);
        }
        // An old link that keeps its name was to be removed, so no other entry has that name.
        links.edits.iter().filter(|(_, entry)| entry.is_some()).for_each(|(name, entry)| kept.insert(name, entry));
        links.edits = kept;
    }
    Ok(Some(late).filter(|rest| !rest.removed.is_empty() || rest.link_count != object.prefix.link_count))
}

impl LateEdits {
    /// Changes an object that has been read back after the first round.
    pub fn apply(self, object: &mut Object) {
        object.prefix.link_count = self.link_count;
        if let Body::Group(links) = &mut object.body {
            (links.edits, links.info.next_order) = (self.removed, self.next_order);
        }
    }
}
