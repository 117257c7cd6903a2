//! What one rank has read of a file. Any of it may be dropped at any moment, and none of it may steer a message.

use std::cell::RefCell;
use std::rc::Rc;

use h5keel_format::Addr;
use h5keel_format::global_heap::Collection;
use h5keel_format::message::{Link, Target};
use rustc_hash::FxHashMap;

use super::replica::TypeUses;
use crate::cache::Cache;
use crate::header::{Listings, Object};

/// How many unchanged objects a rank keeps in the cache, and how many in the replica.
pub const CACHED_OBJECTS: usize = 8192;

const COLLECTION_BYTES: usize = 16 << 20;

const MOST_WAYS: usize = 1 << 20;

/// A link's group and its name.
type Way = (Addr, Box<[u8]>);

#[derive(Default)]
pub struct Caches {
    pub(crate) objects: RefCell<Cache<Addr, Rc<Object>, CACHED_OBJECTS>>,
    pub(crate) listings: Listings,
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
        let Self { objects, listings, collections, ways_up, type_uses } = self;
        objects.borrow_mut().clear();
        listings.links.clear();
        listings.attributes.clear();
        collections.borrow_mut().clear();
        ways_up.take();
        type_uses.take();
    }
}
