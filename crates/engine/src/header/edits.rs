//! The links or attributes of one object that await a commit. Their names and messages share one buffer, so that
//! another costs little more than its bytes.

use std::cell::OnceCell;
use std::hash::{BuildHasher, Hash, Hasher};

use h5keel_format::message::Message;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::error::Result;

/// So many names are searched one by one.
const FEW: usize = 16;

/// The buffer's first size, which holds a few attributes of one number each.
const LEAST_ROOM: usize = 192;

/// The order of an attribute that has no known place among the others, as stock stores it.
pub const UNNUMBERED: u16 = u16::MAX;

/// What is known of a message that awaits a commit, beside its bytes.
#[derive(Clone, Copy, Debug, Default, Hash, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    /// Orders the entries by when they were made.
    pub serial: u64,
    /// An attribute's creation order.
    pub order: u16,
    /// It is new since the last commit, and not just changed.
    pub created: bool,
    /// An attribute has been given a value.
    pub written: bool,
}

/// A message that awaits a commit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry<'a> {
    pub standing: Standing,
    pub body: &'a [u8],
    /// The variable-length data of an attribute.
    pub blobs: &'a [ByteBuf],
}

impl<'a> Entry<'a> {
    pub(super) fn message(self, kind: u16) -> Message<&'a [u8]> {
        Message { kind, flags: 0, order: self.standing.order, body: self.body }
    }
}

#[derive(Clone, Hash, Serialize, Deserialize)]
struct Slot {
    /// `None` removes what the file holds.
    standing: Option<Standing>,
    /// The name and the message lie end to end, and this is where each of them begins and ends.
    edges: [usize; 3],
    hash: u64,
    blobs: Box<[ByteBuf]>,
}

impl Slot {
    fn len(&self) -> usize {
        self.edges[2] - self.edges[0]
    }

    fn weight(&self) -> usize {
        128 + self.len() + self.blobs.iter().map(|blob| 32 + blob.len()).sum::<usize>()
    }
}

/// A map from names to entries, where `None` removes what the file holds. The same changes give the same order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Edits {
    slots: Vec<Slot>,
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    /// How many of those belong to no slot.
    waste: usize,
    weight: usize,
    /// The numbers of the slots, once there are more than a few.
    #[serde(skip)]
    index: OnceCell<Box<HashTable<usize>>>,
}

impl Hash for Edits {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.slots, &self.bytes).hash(state);
    }
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// About the memory that it takes.
    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn get(&self, name: &[u8]) -> Option<Option<Entry<'_>>> {
        Some(self.entry_of(&self.slots[self.find(name, hash_of(name))?]))
    }

    pub fn contains(&self, name: &[u8]) -> bool {
        self.get(name).is_some()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[u8], Option<Entry<'_>>)> {
        self.slots.iter().map(|slot| (self.name_of(slot), self.entry_of(slot)))
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> + Clone {
        self.slots.iter().filter_map(|slot| self.entry_of(slot))
    }

    /// The names that are to be removed from the file.
    pub fn removed(&self) -> impl Iterator<Item = &[u8]> {
        self.slots.iter().filter(|slot| slot.standing.is_none()).map(|slot| self.name_of(slot))
    }

    pub fn standings_mut(&mut self) -> impl Iterator<Item = &mut Standing> {
        self.slots.iter_mut().filter_map(|slot| slot.standing.as_mut())
    }

    /// The standing and the message of an entry that has no variable-length data.
    pub fn plain_mut(&mut self, name: &[u8]) -> Option<(&mut Standing, &mut [u8])> {
        let number = self.find(name, hash_of(name))?;
        let Slot { standing, edges, blobs, .. } = &mut self.slots[number];
        Some((standing.as_mut().filter(|_| blobs.is_empty())?, &mut self.bytes[edges[1]..edges[2]]))
    }

    pub fn insert(&mut self, name: &[u8], entry: Option<Entry<'_>>) {
        let start = self.begin(name);
        self.bytes.extend_from_slice(entry.map_or(&[], |entry| entry.body));
        self.finish(name, start, entry.map(|entry| entry.standing), entry.map_or(&[], |entry| entry.blobs));
    }

    /// [`Edits::insert`], for a message that `encode` appends to a buffer. If that fails, nothing has changed.
    pub fn insert_encoded(
        &mut self,
        name: &[u8],
        (standing, blobs): (Standing, &[ByteBuf]),
        encode: impl FnOnce(&mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let start = self.begin(name);
        encode(&mut self.bytes).inspect_err(|_| self.bytes.truncate(start))?;
        self.finish(name, start, Some(standing), blobs);
        Ok(())
    }

    /// Forgets the edit of this name, if there is one.
    pub fn undo(&mut self, name: &[u8]) {
        let Some(number) = self.find(name, hash_of(name)) else { return };
        let old = self.slots.swap_remove(number);
        if let Some(index) = self.index.get_mut() {
            index.find_entry(old.hash, |known| *known == number).expect("every slot is in the index").remove();
            if let Some(moved) = self.slots.get(number) {
                *index.find_mut(moved.hash, |known| *known == self.slots.len()).expect("it was the last") = number;
            }
        }
        self.give_up(&old);
    }

    fn name_of(&self, slot: &Slot) -> &[u8] {
        &self.bytes[slot.edges[0]..slot.edges[1]]
    }

    fn entry_of<'a>(&'a self, slot: &'a Slot) -> Option<Entry<'a>> {
        Some(Entry { standing: slot.standing?, body: &self.bytes[slot.edges[1]..slot.edges[2]], blobs: &slot.blobs })
    }

    fn find(&self, name: &[u8], hash: u64) -> Option<usize> {
        let has_name = |slot: &Slot| slot.hash == hash && self.name_of(slot) == name;
        if self.slots.len() <= FEW {
            return self.slots.iter().position(has_name);
        }
        let index = self.index.get_or_init(|| {
            let mut index = Box::new(HashTable::with_capacity(self.slots.len()));
            (0..self.slots.len()).for_each(|number| enter(&mut index, &self.slots, number));
            index
        });
        index.find(hash, |number| has_name(&self.slots[*number])).copied()
    }

    /// Returns where it has put the name.
    fn begin(&mut self, name: &[u8]) -> usize {
        let start = self.bytes.len();
        self.bytes.reserve(LEAST_ROOM.saturating_sub(start));
        self.bytes.extend_from_slice(name);
        start
    }

    /// Makes a slot of the bytes from `start` on.
    fn finish(&mut self, name: &[u8], start: usize, standing: Option<Standing>, blobs: &[ByteBuf]) {
        let edges = [start, start + name.len(), self.bytes.len()];
        let blobs = if blobs.is_empty() { Box::default() } else { blobs.into() };
        let slot = Slot { standing, edges, hash: hash_of(name), blobs };
        self.weight += slot.weight();
        if let Some(number) = self.find(name, slot.hash) {
            let old = std::mem::replace(&mut self.slots[number], slot);
            return self.give_up(&old);
        }
        self.slots.push(slot);
        if let Some(index) = self.index.get_mut() {
            enter(index, &self.slots, self.slots.len() - 1);
        }
    }

    /// Frees the bytes of a slot that has gone, once such bytes are half of all.
    fn give_up(&mut self, old: &Slot) {
        self.weight -= old.weight();
        self.waste += old.len();
        if 2 * self.waste > self.bytes.len() {
            let mut kept = Vec::with_capacity(self.bytes.len() - self.waste);
            for Slot { edges, .. } in &mut self.slots {
                let [start, _, end] = *edges;
                *edges = edges.map(|edge| edge - start + kept.len());
                kept.extend_from_slice(&self.bytes[start..end]);
            }
            (self.bytes, self.waste) = (kept, 0);
        }
    }
}

fn hash_of(name: &[u8]) -> u64 {
    FxBuildHasher.hash_one(name)
}

fn enter(index: &mut HashTable<usize>, slots: &[Slot], number: usize) {
    index.insert_unique(slots[number].hash, number, |number| slots[*number].hash);
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::error::Error;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn it_holds_what_a_map_would_in_at_most_twice_its_bytes(steps in vec((0..7u8, 0..45u8, 0..300usize), 0..300)) {
            let (mut edits, mut model) = (Edits::default(), BTreeMap::new());
            for ((action, name, len), serial) in steps.into_iter().zip(0..) {
                let (name, body) = (vec![name; usize::from(name % 5) + 1], vec![serial as u8; len]);
                let standing = Standing { serial, ..Standing::default() };
                let blobs = vec![ByteBuf::from(body.clone()); len % 2];
                match action {
                    0 => drop((edits.undo(&name), model.remove(&name))),
                    1 => drop((edits.insert(&name, None), model.insert(name, None))),
                    2 => edits = postcard::from_bytes(&postcard::to_stdvec(&edits).unwrap()).unwrap(),
                    3 => {
                        let fail = |out: &mut Vec<u8>| {
                            out.extend(&body);
                            Err(Error::Closed)
                        };
                        edits.insert_encoded(&name, (standing, &blobs), fail).unwrap_err();
                    }
                    _ => {
                        edits.insert(&name, Some(Entry { standing, body: &body, blobs: &blobs }));
                        model.insert(name, Some((standing, body, blobs)));
                    }
                }
                assert_eq!(edits.iter().len(), model.len());
                for (name, entry) in &model {
                    let entry = entry.as_ref().map(|(standing, body, blobs)| Entry { standing: *standing, body, blobs });
                    assert_eq!(edits.get(name), Some(entry));
                }
                assert!(edits.bytes.len() <= 2 * edits.slots.iter().map(Slot::len).sum::<usize>());
                assert_eq!(edits.weight(), edits.slots.iter().map(Slot::weight).sum::<usize>());
            }
        }
    }
}
