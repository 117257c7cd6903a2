//! What rank 0 notes of the global heap between commits, so that its space can be used again.

use std::ops::Range;

use h5keel_format::Addr;
use h5keel_format::global_heap::HeapId;

use crate::transfer::Key;

/// Values are moved together once this many collections have been left more than half empty.
const WASTEFUL: usize = 32;

#[derive(Default)]
pub struct Garbage {
    /// The objects that nothing will lead to after the next commit.
    pub dead: Vec<HeapId>,
    /// Each by its object and its name.
    pub attributes: Strays<Vec<u8>>,
    /// Each by its dataset, its cell of the chunk cache and its elements there.
    pub elements: Strays<(Key, Range<u64>)>,
}

impl Garbage {
    /// For objects that have been deleted, or datasets that have shrunk.
    pub fn forget(&mut self, is_gone: impl Fn(Addr) -> bool) {
        self.attributes.users.retain(|(addr, _)| !is_gone(*addr));
        self.elements.users.retain(|(addr, _)| !is_gone(*addr));
    }
}

/// The users of collections that are mostly empty. A collection takes at least 4 KiB, and a program that flushes often
/// would leave one each time. None is ever added to, because stock 1.10 gives a wrong value for an object that its
/// cached copy lacks. So from time to time these users are written again, which frees the old collections.
pub struct Strays<T> {
    collections: usize,
    users: Vec<(Addr, T)>,
}

impl<T> Default for Strays<T> {
    fn default() -> Self {
        Self { collections: 0, users: Vec::new() }
    }
}

impl<T> Strays<T> {
    /// Notes one more such collection.
    pub fn add(&mut self, users: impl IntoIterator<Item = (Addr, T)>) {
        self.collections += 1;
        self.users.extend(users);
    }

    /// All the users, if it is time to move their values.
    pub fn take_if_due(&mut self) -> Option<Vec<(Addr, T)>> {
        (self.collections >= WASTEFUL).then(|| std::mem::take(self).users)
    }
}
