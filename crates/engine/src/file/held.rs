//! The values of small new datasets that are not in the file yet. Every rank has the same ones.

use std::ops::Range;

use h5keel_format::Addr;
use rustc_hash::FxHashMap;

/// They are stored before they pass this many bytes, or this many stretches of the file.
const MOST_BYTES: usize = 128 << 10;
const MOST_STRETCHES: usize = 64;

#[derive(Default)]
pub struct Held {
    bytes: Vec<u8>,
    /// Where each unbroken stretch belongs in the file, and where it is among the bytes. No two overlap.
    stretches: Vec<(Addr, Range<usize>)>,
    /// Where each dataset's are among the bytes.
    datasets: FxHashMap<Addr, Range<usize>>,
}

impl Held {
    pub fn is_empty(&self) -> bool {
        self.stretches.is_empty()
    }

    pub fn has_room_for(&self, len: usize) -> bool {
        self.bytes.len() + len <= MOST_BYTES && self.stretches.len() < MOST_STRETCHES
    }

    /// Takes all the `bytes` of a `dataset`, which belong at `addr`.
    pub fn add(&mut self, dataset: Addr, addr: Addr, bytes: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.datasets.insert(dataset, start..self.bytes.len());
        match self.stretches.last_mut() {
            Some((first, place)) if *first + place.len() as u64 == addr => place.end = self.bytes.len(),
            _ => self.stretches.push((addr, start..self.bytes.len())),
        }
    }

    pub fn of(&self, dataset: Addr) -> Option<&[u8]> {
        Some(&self.bytes[self.datasets.get(&dataset)?.clone()])
    }

    pub fn stretches(&self) -> impl Iterator<Item = (Addr, &[u8])> {
        self.stretches.iter().map(|(addr, place)| (*addr, &self.bytes[place.clone()]))
    }

    pub fn clear(&mut self) {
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
        assert_eq!([1, 2, 5].map(|dataset| held.of(dataset)), [Some(&b"abc"[..]), Some(b"de"), None]);
    }
}
