//! The values of small new datasets that are not in the file yet. Every rank has the same ones.

use std::ops::Range;

use h5keel_format::Addr;
use rustc_hash::FxHashSet;

/// They are stored before they pass this many bytes, or this many stretches of the file.
const MOST_BYTES: usize = 128 << 10;
const MOST_STRETCHES: usize = 64;

#[derive(Default)]
pub struct Held {
    bytes: Vec<u8>,
    /// Where each unbroken stretch belongs in the file, and where it is among the bytes. No two overlap.
    stretches: Vec<(Addr, Range<usize>)>,
    datasets: FxHashSet<Addr>,
    /// How often a rank has stored them alone, and put up a sign of that.
    pub(super) signs: u64,
}

impl Held {
    pub fn has(&self, dataset: Addr) -> bool {
        self.datasets.contains(&dataset)
    }

    pub(super) fn has_room_for(&self, len: usize) -> bool {
        self.bytes.len() + len <= MOST_BYTES && self.stretches.len() < MOST_STRETCHES
    }

    pub(super) fn add(&mut self, dataset: Addr, addr: Addr, bytes: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.datasets.insert(dataset);
        match self.stretches.last_mut() {
            Some((first, place)) if *first + place.len() as u64 == addr => place.end = self.bytes.len(),
            _ => self.stretches.push((addr, start..self.bytes.len())),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.stretches.is_empty()
    }

    pub(super) fn stretches(&self) -> impl Iterator<Item = (Addr, &[u8])> {
        self.stretches.iter().map(|(addr, place)| (*addr, &self.bytes[place.clone()]))
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.stretches.clear();
        self.datasets.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_make_one_stretch() {
        let mut held = Held::default();
        for ((addr, bytes), dataset) in
            [(100, &b"abc"[..]), (103, b"de"), (108, b"f"), (40, b"gh")].into_iter().zip(1..)
        {
            held.add(dataset, addr, bytes);
        }
        assert_eq!(held.stretches().collect::<Vec<_>>(), [(100, &b"abcde"[..]), (108, b"f"), (40, b"gh")]);
        assert_eq!([1, 2, 5].map(|dataset| held.has(dataset)), [true, true, false]);
    }
}
