//! What one rank has read of a file. Any of it may be dropped at any moment, and none of it may steer a message.

use std::cell::RefCell;
use std::rc::Rc;

use h5keel_format::Addr;
use h5keel_format::global_heap::Collection;
use h5keel_format::message::{Link, Target};
use rustc_hash::{FxHashMap, FxHashSet};

use super::replica::TypeUses;
use crate::cache::Cache;
use crate::header::{Listings, Object, Types};

/// How many unchanged objects a rank keeps in the cache, and how many in the replica.
pub const CACHED_OBJECTS: usize = 8192;

/// How many objects the cache keeps until the program comes back to some that it has dropped.
const FIRST_ROOM: usize = 32;

const COLLECTION_BYTES: usize = 16 << 20;

const MOST_WAYS: usize = 1 << 20;

/// A link's group and its name.
type Way = (Addr, Box<[u8]>);

/// How far the cache of objects may grow. Most programs read each object once, and that is quickest in the memory
/// of the one before.
#[derive(Default)]
pub(crate) struct Room {
    /// How many objects have been read a second time.
    returns: usize,
    dropped: FxHashSet<Addr>,
}

impl Room {
    /// Whether a cache that `holds` so many objects must drop one, to take the one at `addr`.
    pub fn is_short_for(&mut self, addr: Addr, holds: usize) -> bool {
        self.returns += usize::from(self.dropped.remove(&addr));
        holds >= CACHED_OBJECTS.min(FIRST_ROOM + self.returns)
    }

    pub fn note_dropped(&mut self, addr: Addr) {
        if self.dropped.len() >= CACHED_OBJECTS {
            self.dropped.clear();
        }
        self.dropped.insert(addr);
    }
}

#[derive(Default)]
pub struct Caches {
    pub(crate) objects: RefCell<Cache<Addr, Rc<Object>, CACHED_OBJECTS>>,
    pub(crate) room: RefCell<Room>,
    pub(crate) listings: Listings,
    pub(crate) types: Types,
    pub(crate) collections: RefCell<Cache<Addr, Rc<Collection>, COLLECTION_BYTES>>,
    /// A link that has led to each object. It is empty until the program asks for a path.
    pub(crate) ways_up: RefCell<FxHashMap<Addr, Way>>,
    /// What the edits of attributes do to the counts of named datatypes, after the stamp at which that was so.
    pub type_uses: RefCell<Option<(u64, TypeUses)>>,
}

impl Caches {
    pub(crate) fn note_way(&self, group: Addr, link: &Link) {
        let mut ways = self.ways_up.borrow_mut();
        if let Target::Hard(addr) = link.target
            && ways.len() < MOST_WAYS
        {
            ways.insert(addr, (group, link.name[..].into()));
        }
    }

    pub fn clear(&self) {
        // A part that is added to the caches does not compile until it is named here.
        let Self { objects, room, listings, types, collections, ways_up, type_uses } = self;
        objects.borrow_mut().clear();
        room.borrow_mut().dropped.clear();
        listings.links.clear();
        listings.attributes.clear();
        types.clear();
        collections.borrow_mut().clear();
        ways_up.take();
        type_uses.take();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_stays_small_for_one_pass_and_holds_all_after_the_second() {
        let (mut room, mut cache) = (Room::default(), Cache::<Addr, (), CACHED_OBJECTS>::default());
        let mut pass = || {
            let mut reads = 0;
            for addr in 0..3000 {
                if cache.get(&addr).is_none() {
                    reads += 1;
                    if room.is_short_for(addr, cache.size().1) {
                        room.note_dropped(cache.pop_oldest().unwrap().0);
                    }
                    cache.insert(addr, (), 1);
                }
            }
            (reads, cache.size().1)
        };
        assert_eq!([pass(), pass(), pass()], [(3000, FIRST_ROOM), (3000 - FIRST_ROOM, 3000), (0, 3000)]);
    }
}
