//! A list of points that grows cheaply at either end.

use super::spans::widen;
use crate::Coords;

#[derive(Clone, Debug)]
pub(super) struct Points {
    /// The points that were prepended, last first.
    front: Vec<u64>,
    back: Vec<u64>,
    /// The bounding box, both corners inclusive.
    pub low: Coords,
    pub high: Coords,
}

impl Points {
    /// `rank` is not zero.
    pub fn new(rank: usize) -> Self {
        let low = Coords::from_elem(u64::MAX, rank);
        let high = Coords::from_elem(0, rank);
        Self { front: Vec::new(), back: Vec::new(), low, high }
    }

    fn rank(&self) -> usize {
        self.low.len()
    }

    pub fn len(&self) -> u64 {
        ((self.front.len() + self.back.len()) / self.rank()) as u64
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u64]> {
        self.front.rchunks_exact(self.rank()).chain(self.back.chunks_exact(self.rank()))
    }

    pub fn append(&mut self, coords: &[u64]) {
        self.back.extend_from_slice(coords);
        self.cover(coords);
    }

    pub fn prepend(&mut self, coords: &[u64]) {
        self.front.extend(coords.rchunks_exact(self.rank()).flatten());
        self.cover(coords);
    }

    fn cover(&mut self, coords: &[u64]) {
        for point in coords.chunks_exact(self.rank()) {
            widen(&mut self.low, &mut self.high, point, point);
        }
    }

    /// Moves every point, in wrapping arithmetic. The caller has checked where the bounds land.
    pub fn shift(&mut self, by: &[u64]) {
        for coords in [&mut self.front[..], &mut self.back, &mut self.low, &mut self.high] {
            coords.iter_mut().zip(by.iter().cycle()).for_each(|(index, step)| *index = index.wrapping_add(*step));
        }
    }
}
