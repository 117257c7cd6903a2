//! A cache of bounded weight, which drops the entries that were used longest ago.

use std::hash::Hash;

use lru::LruCache;
use rustc_hash::FxBuildHasher;

pub struct Cache<K, V, const CAPACITY: usize> {
    /// Each value, with its weight.
    entries: LruCache<K, (V, usize), FxBuildHasher>,
    weight: usize,
}

impl<K: Hash + Eq, V, const CAPACITY: usize> Default for Cache<K, V, CAPACITY> {
    fn default() -> Self {
        Self { entries: LruCache::unbounded_with_hasher(FxBuildHasher), weight: 0 }
    }
}

impl<K: Hash + Eq, V, const CAPACITY: usize> Cache<K, V, CAPACITY> {
    pub fn get(&mut self, key: &K) -> Option<&V> {
        self.entries.get(key).map(|(value, _)| value)
    }

    /// Does not count as a use.
    pub fn peek_mut(&mut self, key: &K) -> Option<&mut V> {
        self.entries.peek_mut(key).map(|(value, _)| value)
    }

    /// Keeps the value even if it alone is heavier than the capacity, since the caller is about to use it.
    pub fn insert(&mut self, key: K, value: V, weight: usize) {
        self.remove(&key);
        while self.evict_for(weight).is_some() {}
        self.weight += weight;
        self.entries.push(key, (value, weight));
    }

    /// Takes out the oldest entry, if there is no room for this much more.
    fn evict_for(&mut self, weight: usize) -> Option<(K, V)> {
        if self.weight.saturating_add(weight) > CAPACITY { self.pop_oldest() } else { None }
    }

    pub fn pop_oldest(&mut self) -> Option<(K, V)> {
        let (key, (value, weight)) = self.entries.pop_lru()?;
        self.weight -= weight;
        Some((key, value))
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        let (value, weight) = self.entries.pop(key)?;
        self.weight -= weight;
        Some(value)
    }

    /// Its weight, and the count of its entries.
    pub fn size(&self) -> (usize, usize) {
        (self.weight, self.entries.len())
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.weight = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entry_that_was_used_longest_ago_goes_first_and_a_heavy_one_stays_alone() {
        let mut cache = Cache::<char, (), 10>::default();
        let kept = |cache: &mut Cache<_, _, 10>| ('a'..='d').filter(|key| cache.get(key).is_some()).collect::<String>();
        cache.insert('a', (), 4);
        cache.insert('b', (), 4);
        cache.insert('b', (), 6);
        cache.get(&'a');
        cache.insert('c', (), 4);
        assert_eq!(kept(&mut cache), "ac");
        cache.insert('d', (), 11);
        assert_eq!(kept(&mut cache), "d");
    }
}
