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
    /// The references that the program has added to constant identifiers, which never close.
    predefined_references: FxHashMap<hid_t, u32>,
}

/// The identifiers of one kind.
struct Shelf<H> {
    issued: hid_t,
    /// By ascending identifier. Programs mostly use and close the newest, which so is found at once.
    slots: Vec<(hid_t, Option<Entry<H>>)>,
    /// How many of the slots are empty.
    vacant: usize,
    /// The objects of the constant identifiers that have been used, by index.
    predefined: Vec<Option<Rc<dyn Any>>>,
}

impl<H> Shelf<H> {
    fn new() -> Self {
        Self { issued: 0, slots: Vec::new(), vacant: 0, predefined: Vec::new() }
    }

    /// The slot of `id`, or else where that would be.
    #[inline]
    fn position(&self, id: hid_t) -> Result<usize, usize> {
        match &self.slots[..] {
            [.., (last, _)] if *last == id => Ok(self.slots.len() - 1),
            _ => self.slots.binary_search_by_key(&id, |(id, _)| *id),
        }
    }
}

impl<H> Default for IdTable<H> {
    fn default() -> Self {
        Self { shelves: Vec::new(), predefined_references: FxHashMap::default() }
    }
}

impl<H> IdTable<H> {
    fn shelf(&self, id: hid_t) -> Option<&Shelf<H>> {
        self.shelves.get((id >> KIND_SHIFT) as usize)
    }

    fn shelf_mut(&mut self, id: hid_t) -> Option<&mut Shelf<H>> {
        self.shelves.get_mut((id >> KIND_SHIFT) as usize)
    }

    fn shelf_for(&mut self, kind: Kind) -> &mut Shelf<H> {
        let index = kind.number() as usize;
        if self.shelves.len() <= index {
            self.shelves.resize_with(index + 1, Shelf::new);
        }
        &mut self.shelves[index]
    }

    #[inline]
    pub fn entry(&self, id: hid_t) -> Option<&Entry<H>> {
        let shelf = self.shelf(id)?;
        shelf.slots[shelf.position(id).ok()?].1.as_ref()
    }

    /// What an open identifier names, or a constant one that has been used.
    #[inline]
    pub fn object(&self, id: hid_t) -> Option<&Rc<dyn Any>> {
        match serial(id) as usize {
            index @ ..PREDEFINED => self.shelf(id)?.predefined.get(index)?.as_ref(),
            _ => self.entry(id).map(|entry| &entry.object),
        }
    }

    pub fn predefine(&mut self, kind: Kind, index: usize, object: Rc<dyn Any>) {
        let predefined = &mut self.shelf_for(kind).predefined;
        predefined.resize(predefined.len().max(index + 1), None);
        predefined[index] = Some(object);
    }

    pub fn forget_predefined(&mut self, kind: Kind) {
        self.shelf_for(kind).predefined.clear();
    }

    pub fn references_mut(&mut self, id: hid_t) -> Option<&mut u32> {
        if predefined_index(id).is_some() {
            return Some(self.predefined_references.entry(id).or_default());
        }
        let shelf = self.shelf_mut(id)?;
        let at = shelf.position(id).ok()?;
        shelf.slots[at].1.as_mut().map(|entry| &mut entry.references)
    }

    /// Gives `entry` the next identifier of `kind`.
    pub fn issue(&mut self, kind: Kind, entry: Entry<H>) -> hid_t {
        let shelf = self.shelf_for(kind);
        let id = kind.id(PREDEFINED as hid_t + shelf.issued);
        shelf.issued += 1;
        shelf.slots.push((id, Some(entry)));
        id
    }

    /// Gives an identifier that has been issued another `entry`, and returns the one that it had.
    pub fn replace(&mut self, id: hid_t, entry: Entry<H>) -> Option<Entry<H>> {
        let shelf = self.shelf_mut(id)?;
        let at = shelf.position(id).unwrap_or_else(|at| {
            shelf.slots.insert(at, (id, None));
            shelf.vacant += 1;
            at
        });
        let old = shelf.slots[at].1.replace(entry);
        shelf.vacant -= usize::from(old.is_none());
        old
    }

    #[inline]
    pub fn remove_if(&mut self, id: hid_t, is_wanted: impl FnOnce(&mut Entry<H>) -> bool) -> Option<Entry<H>> {
        let shelf = self.shelf_mut(id)?;
        let at = shelf.position(id).ok()?;
        let entry = shelf.slots[at].1.take_if(is_wanted)?;
        if at + 1 == shelf.slots.len() {
            shelf.slots.pop();
        } else {
            shelf.vacant += 1;
        }
        if 2 * shelf.vacant > shelf.slots.len() {
            shelf.slots.retain(|(_, entry)| entry.is_some());
            shelf.vacant = 0;
        }
        Some(entry)
    }

    pub fn identify(&self, id: hid_t) -> Found {
        let Some(kind) = Kind::of(id) else { return Found::Nothing };
        if predefined_index(id).is_some() || self.entry(id).is_some() {
            return Found::Open(kind);
        }
        let issued = self.shelf(id).map_or(0, |shelf| shelf.issued);
        if (0..issued).contains(&(serial(id) - PREDEFINED as hid_t)) { Found::Closed(kind) } else { Found::Nothing }
    }

    /// Oldest first.
    pub fn ids_of(&self, kind: Kind) -> Vec<hid_t> {
        let slots = self.shelf(kind.id(0)).into_iter().flat_map(|shelf| &shelf.slots);
        slots.filter(|(_, entry)| entry.is_some()).map(|(id, _)| *id).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn identifiers_close_and_come_back_in_any_order() {
        let (mut table, mut model) = (IdTable::<u32>::default(), BTreeMap::new());
        let (mut random, mut issued) = (fastrand::Rng::with_seed(1), Vec::new());
        for step in 0..5000 {
            let entry = Entry { object: Rc::new(()), hooks: step, references: 1 };
            match (random.u8(..8), random.choice(issued.iter().rev().take(40).copied().collect::<Vec<_>>())) {
                (0, Some(id)) => assert_eq!(table.replace(id, entry).map(|old| old.hooks), model.insert(id, step)),
                (1..6, Some(id)) => assert_eq!(table.remove_if(id, |_| true).map(|old| old.hooks), model.remove(&id)),
                _ => {
                    let id = table.issue(Kind::GROUP, entry);
                    model.insert(id, step);
                    issued.push(id);
                }
            }
            assert!(table.ids_of(Kind::GROUP).iter().eq(model.keys()));
            assert!(table.shelf(Kind::GROUP.id(0)).unwrap().slots.len() <= 2 * model.len());
        }
        assert!(issued.iter().all(|id| table.entry(*id).map(|entry| &entry.hooks) == model.get(id)));
    }
}
