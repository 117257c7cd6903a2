//! Links and attributes in order. Programs fetch them one index at a time, and may change them in between, so
//! the sorted lists and the counts are kept, and follow the changes.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::collections::VecDeque;
use std::rc::Rc;

use h5keel_format::Addr;
use h5keel_format::message::Link;
use rustc_hash::FxHashMap;

use crate::error::{Error, Result};

/// How many counts of each kind are kept. A count that is larger than this took long to find, and always stays.
const KEPT_COUNTS: usize = 8192;

/// How many lists of each kind are kept.
const KEPT_LISTS: usize = 32;

/// A list that falls this many changes behind is dropped: sorting afresh is then the cheaper way.
const MOST_CHANGES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Name,
    Creation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Increasing,
    Decreasing,
    /// As stored.
    Native,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Indexing {
    pub key: Key,
    pub direction: Direction,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Name,
    Creation,
    Stored,
}

impl Indexing {
    pub const BY_NAME: Self = Self { key: Key::Name, direction: Direction::Increasing };

    pub fn sort(self) -> Sort {
        match (self.key, self.direction) {
            (Key::Creation, _) => Sort::Creation,
            (Key::Name, Direction::Native) => Sort::Stored,
            (Key::Name, _) => Sort::Name,
        }
    }
}

/// An attribute, as a list shows it.
#[derive(Clone, Debug)]
pub struct AttributeName {
    pub name: Vec<u8>,
    pub order: u16,
}

pub trait Listed: Clone {
    fn name(&self) -> &[u8];

    fn order(&self) -> u64;

    fn compare(&self, other: &Self, sort: Sort) -> Ordering {
        match sort {
            Sort::Name => self.name().cmp(other.name()),
            // Some writers give every attribute the same number.
            Sort::Creation => self.order().cmp(&other.order()),
            Sort::Stored => Ordering::Equal,
        }
    }
}

impl Listed for Link {
    fn name(&self) -> &[u8] {
        &self.name
    }

    fn order(&self) -> u64 {
        self.order.unwrap_or(0)
    }
}

impl Listed for AttributeName {
    fn name(&self) -> &[u8] {
        &self.name
    }

    fn order(&self) -> u64 {
        self.order.into()
    }
}

/// Sorts numbers that stand for the items, so that a long list is not held up by fetching names from all over memory.
fn sort_items<T: Listed>(items: &mut [T], sort: Sort) {
    match (sort, items.first()) {
        (Sort::Creation, _) => items.sort_by_cached_key(T::order),
        (Sort::Name, Some(first)) => {
            let alike = |item: &T| item.name().iter().zip(first.name()).take_while(|(a, b)| a == b).count();
            let common = items.iter().map(alike).min().unwrap_or(0);
            let key = |item: &T| {
                let mut bytes = [0; 8];
                bytes.iter_mut().zip(&item.name()[common..]).for_each(|(to, from)| *to = *from);
                u64::from_be_bytes(bytes)
            };
            items.sort_by_cached_key(key);
            items.chunk_by_mut(|a, b| key(a) == key(b)).for_each(|tied| tied.sort_by(|a, b| a.compare(b, sort)));
        }
        _ => {}
    }
}

/// A snapshot, which later changes leave alone.
pub struct Listing<T> {
    items: Rc<VecDeque<T>>,
    reversed: bool,
}

impl<T> Listing<T> {
    pub fn count(&self) -> u64 {
        self.items.len() as u64
    }

    pub fn get(&self, index: u64) -> Option<&T> {
        let from_end = self.count().checked_sub(index)?.checked_sub(1)?;
        self.items.get(if self.reversed { from_end } else { index } as usize)
    }

    pub fn nth(&self, index: u64) -> Result<&T> {
        self.get(index).ok_or(Error::PastLast { index, count: self.count() })
    }
}

#[derive(Clone)]
pub enum Change<T> {
    Added(T),
    Removed(T),
}

struct Kept<T> {
    addr: Addr,
    sort: Sort,
    items: Rc<VecDeque<T>>,
    changes: Vec<Change<T>>,
    /// The lowest goes first. It is the list's length above that of the last to go, so a long list outlasts
    /// many short ones, such as those of the groups in it, but not for ever.
    worth: usize,
}

impl<T: Listed> Kept<T> {
    fn catch_up(&mut self) {
        for change in self.changes.drain(..) {
            let items = Rc::make_mut(&mut self.items);
            let sort = self.sort;
            match change {
                Change::Added(item) => {
                    items.insert(items.partition_point(|other| other.compare(&item, sort).is_le()), item)
                }
                Change::Removed(item) => {
                    let first = items.partition_point(|other| other.compare(&item, sort).is_lt());
                    items
                        .range(first..)
                        .position(|other| other.name() == item.name())
                        .map(|at| items.remove(first + at));
                }
            }
        }
    }
}

pub struct Lists<T> {
    kept: RefCell<(Vec<Kept<T>>, usize)>,
    counts: RefCell<FxHashMap<Addr, u64>>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { kept: RefCell::default(), counts: RefCell::default() }
    }
}

impl<T: Listed> Lists<T> {
    /// `read` gives the items as stored.
    pub fn list(
        &self,
        addr: Addr,
        sort: Sort,
        indexing: Indexing,
        read: impl FnOnce() -> Result<Vec<T>>,
    ) -> Result<Listing<T>> {
        let (kept, floor) = &mut *self.kept.borrow_mut();
        let at = match kept.iter().position(|list| (list.addr, list.sort) == (addr, sort)) {
            Some(at) => at,
            None => {
                let mut items = read()?;
                sort_items(&mut items, sort);
                if let Some(least) =
                    (0..kept.len()).min_by_key(|at| kept[*at].worth).filter(|_| kept.len() >= KEPT_LISTS)
                {
                    *floor = kept.swap_remove(least).worth;
                }
                kept.push(Kept { addr, sort, items: Rc::new(items.into()), changes: Vec::new(), worth: 0 });
                kept.len() - 1
            }
        };
        let list = &mut kept[at];
        list.catch_up();
        list.worth = *floor + 1 + list.items.len();
        Ok(Listing { items: list.items.clone(), reversed: indexing.direction == Direction::Decreasing })
    }

    pub fn count(&self, addr: Addr, read: impl FnOnce() -> Result<u64>) -> Result<u64> {
        if let Some(count) = self.counts.borrow().get(&addr) {
            return Ok(*count);
        }
        let count = read()?;
        let mut counts = self.counts.borrow_mut();
        if counts.len() >= KEPT_COUNTS {
            counts.retain(|_, count| *count >= KEPT_COUNTS as u64);
        }
        counts.insert(addr, count);
        Ok(count)
    }

    /// `change` is called only for what is kept of the object, which is usually nothing.
    pub fn note(&self, addr: Addr, change: impl Fn() -> Change<T>) {
        if let Some(count) = self.counts.borrow_mut().get_mut(&addr) {
            *count = count.saturating_add_signed(if matches!(change(), Change::Added(_)) { 1 } else { -1 });
        }
        self.kept.borrow_mut().0.retain_mut(|list| {
            list.changes.extend((list.addr == addr).then(&change));
            list.changes.len() <= MOST_CHANGES
        });
    }

    pub fn clear(&self) {
        self.kept.take();
        self.counts.take();
    }
}

#[derive(Default)]
pub struct Listings {
    pub links: Lists<Link>,
    pub attributes: Lists<AttributeName>,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::*;
    use crate::testing::seeded;

    fn named(order: u16) -> AttributeName {
        AttributeName { name: order.wrapping_mul(40_503).to_string().into(), order }
    }

    proptest! {
        #![proptest_config(seeded(4))]

        /// Each step adds an item, or removes the one that it names.
        #[test]
        fn a_kept_list_follows_changes_without_being_read_again(
            steps in prop::collection::vec(prop::option::weighted(0.33, any::<Index>()), ..=300),
        ) {
            for sort in [Sort::Name, Sort::Creation, Sort::Stored] {
                let lists = Lists::default();
                let mut stored = Vec::new();
                lists.list(1, sort, Indexing::BY_NAME, || Ok(Vec::new())).unwrap();
                for (step, order) in steps.iter().zip(0..) {
                    if let Some(victim) = step.filter(|_| !stored.is_empty()) {
                        let gone: AttributeName = stored.remove(victim.index(stored.len()));
                        lists.note(1, || Change::Removed(gone.clone()));
                    } else {
                        stored.push(named(order));
                        lists.note(1, || Change::Added(named(order)));
                    }
                    let listed = lists.list(1, sort, Indexing::BY_NAME, || unreachable!()).unwrap();
                    let fresh = Lists::default().list(1, sort, Indexing::BY_NAME, || Ok(stored.clone())).unwrap();
                    prop_assert!(listed.items.iter().map(|item| item.order).eq(fresh.items.iter().map(|item| item.order)));
                }
            }
        }

        #[test]
        fn names_that_are_alike_at_any_length_come_in_order(
            endings in prop::collection::vec(prop::collection::vec(254_u8.., ..14), ..=2000),
        ) {
            for common in [0, 3, 20] {
                let mut names: Vec<_> = endings.iter().map(|ending| [&vec![9; common][..], ending].concat()).collect();
                let mut items: Vec<_> = names.iter().map(|name| AttributeName { name: name.clone(), order: 0 }).collect();
                sort_items(&mut items, Sort::Name);
                names.sort();
                prop_assert!(items.iter().map(|item| &item.name).eq(&names));
            }
        }
    }

    #[test]
    fn a_long_list_outlasts_the_short_ones_between_its_uses() {
        let lists = Lists::default();
        let mut reads = 0;
        for child in 1..2000 {
            let read = || {
                reads += 1;
                Ok((0..2000).map(named).collect())
            };
            lists.list(0, Sort::Name, Indexing::BY_NAME, read).unwrap();
            for below in 0..50 {
                lists.list(child * 50 + below, Sort::Name, Indexing::BY_NAME, || Ok(vec![named(0)])).unwrap();
            }
        }
        assert_eq!(reads, 1);
    }
}
