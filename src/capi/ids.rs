//! The table of open identifiers, with their counts of references.

use std::any::Any;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Kind;
use super::kind::{Found, KIND_SHIFT, PREDEFINED, predefined_index, serial};
use super::types::*;

/// What an open identifier names. `H` is what the table's owner needs in order to close it.
pub struct Entry<H> {
    pub object: Rc<dyn Any>,
    pub hooks: H,
    pub references: u32,
}

pub struct IdTable<H> {
    /// Indexed by kind, so that listing the open files does not pay for a program's leaked dataspaces.
    shelves: Vec<Shelf<H>>,
    /// The objects of the constant identifiers that have been used.
    pub predefined: FxHashMap<hid_t, Rc<dyn Any>>,
    /// The references that the program has added to constant identifiers, which never close.
    predefined_references: FxHashMap<hid_t, u32>,
}

struct Shelf<H> {
    issued: hid_t,
    entries: FxHashMap<hid_t, Entry<H>>,
}

impl<H> Default for IdTable<H> {
    fn default() -> Self {
        Self { shelves: Vec::new(), predefined: FxHashMap::default(), predefined_references: FxHashMap::default() }
    }
}

impl<H> IdTable<H> {
    fn shelf(&self, id: hid_t) -> Option<&Shelf<H>> {
        self.shelves.get((id >> KIND_SHIFT) as usize)
    }

    pub fn entries_mut(&mut self, id: hid_t) -> Option<&mut FxHashMap<hid_t, Entry<H>>> {
        self.shelves.get_mut((id >> KIND_SHIFT) as usize).map(|shelf| &mut shelf.entries)
    }

    pub fn entry(&self, id: hid_t) -> Option<&Entry<H>> {
        self.shelf(id)?.entries.get(&id)
    }

    pub fn references_mut(&mut self, id: hid_t) -> Option<&mut u32> {
        if predefined_index(id).is_some() {
            return Some(self.predefined_references.entry(id).or_default());
        }
        self.entries_mut(id)?.get_mut(&id).map(|entry| &mut entry.references)
    }

    /// Gives `entry` the next identifier of `kind`.
    pub fn issue(&mut self, kind: Kind, entry: Entry<H>) -> hid_t {
        let index = kind.number() as usize;
        if self.shelves.len() <= index {
            self.shelves.resize_with(index + 1, || Shelf { issued: 0, entries: FxHashMap::default() });
        }
        let shelf = &mut self.shelves[index];
        let id = kind.id(PREDEFINED as hid_t + shelf.issued);
        shelf.issued += 1;
        shelf.entries.insert(id, entry);
        id
    }

    pub fn identify(&self, id: hid_t) -> Found {
        let Some(kind) = Kind::of(id) else { return Found::Nothing };
        if predefined_index(id).is_some() || self.entry(id).is_some() {
            return Found::Open(kind);
        }
        let issued = self.shelf(id).map_or(0, |shelf| shelf.issued);
        if (0..issued).contains(&(serial(id) - PREDEFINED as hid_t)) { Found::Closed(kind) } else { Found::Nothing }
    }

    pub fn ids_of(&self, kind: Kind) -> Vec<hid_t> {
        let mut ids: Vec<_> = self.shelf(kind.id(0)).iter().flat_map(|shelf| shelf.entries.keys().copied()).collect();
        ids.sort_unstable();
        ids
    }
}
