//! Boxes of chunks, by which a chunk index is searched and a transfer is planned.

use serde::{Deserialize, Serialize};

use super::Coords;

/// A box of chunks, numbered from 0 in row-major order.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Region {
    /// The first chunk, counted in chunks from the dataset's origin.
    pub origin: Coords,
    /// How many chunks there are along each dimension.
    pub shape: Coords,
}

/// `SmallVec`'s own `clone` goes element by element, and takes several times as long.
impl Clone for Region {
    #[inline]
    fn clone(&self) -> Self {
        Self { origin: Coords::from_slice(&self.origin), shape: Coords::from_slice(&self.shape) }
    }
}

impl Region {
    /// The chunks that cover an extent.
    pub fn covering(dims: &[u64], chunk: &[u64]) -> Self {
        let mut shape = Coords::from_slice(dims);
        shape.iter_mut().zip(chunk).for_each(|(dim, along)| *dim = dim.div_ceil(*along));
        Self { origin: Coords::from_elem(0, dims.len()), shape }
    }

    pub fn count(&self) -> u64 {
        self.shape.iter().fold(1, |count, along| count.saturating_mul(*along))
    }

    pub fn coords(&self, mut number: u64) -> Coords {
        let mut coords = Coords::from_slice(&self.origin);
        for (coord, along) in coords.iter_mut().zip(&self.shape).rev() {
            *coord += number % along;
            number /= along;
        }
        coords
    }

    /// The number of the chunk at `coords`, if the box holds it.
    pub fn number(&self, coords: &[u64]) -> Option<u64> {
        coords.iter().zip(&self.origin).zip(&self.shape).try_fold(0, |number, ((coord, origin), along)| {
            coord.checked_sub(*origin).filter(|step| step < along).map(|step| number * along + step)
        })
    }

    /// How many of the box's chunks come before `coords` in row-major order, wherever that lies.
    pub fn count_before(&self, coords: &[u64]) -> u64 {
        let (mut before, mut inside) = (0, true);
        for ((coord, origin), along) in coords.iter().zip(&self.origin).zip(&self.shape) {
            before *= along;
            if inside {
                before += coord.saturating_sub(*origin).min(*along);
                inside = (*origin..origin + along).contains(coord);
            }
        }
        before
    }

    /// How many of this box's chunks come before chunk `number` of `other`. All do, if that is past `other`'s last.
    pub fn translate(&self, other: &Self, number: u64) -> u64 {
        if number < other.count() { self.count_before(&other.coords(number)) } else { self.count() }
    }

    /// Like [`Region::coords`], without a division while the numbers follow each other along a row.
    pub fn cursor(&self) -> impl FnMut(u64) -> Coords {
        let mut coords = Coords::new();
        let mut row = 0..0;
        move |number| {
            let along = self.shape.last().map_or(1, |along| *along);
            if !row.contains(&number) {
                row = number - number % along..number - number % along + along;
                coords = self.coords(row.start);
            }
            let mut found = Coords::from_slice(&coords);
            found.last_mut().into_iter().for_each(|last| *last += number - row.start);
            found
        }
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.ranges().zip(other.ranges()).all(|(a, b)| a.0.max(b.0) < a.1.min(b.1))
    }

    pub fn intersection(&self, other: &Self) -> Self {
        Self::from_ranges(self.ranges().zip(other.ranges()).map(|(a, b)| (a.0.max(b.0), a.1.min(b.1))))
    }

    /// The least box that holds both.
    pub fn hull(&self, other: &Self) -> Self {
        Self::from_ranges(self.ranges().zip(other.ranges()).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))))
    }

    /// The chunks that hold the elements between two corners, both included.
    pub fn around(low: &[u64], high: &[u64], chunk: &[u64]) -> Self {
        Self::from_ranges(low.iter().zip(high).zip(chunk).map(|((low, high), chunk)| (low / chunk, high / chunk + 1)))
    }

    /// What this box has beyond one with the same origin, as boxes that do not overlap.
    pub fn beyond(&self, inner: &Self) -> impl Iterator<Item = Self> {
        let inner = self.intersection(inner);
        let part = move |grown: usize| {
            Self::from_ranges(self.ranges().zip(inner.ranges()).enumerate().map(|(dimension, (outer, inner))| {
                if dimension < grown {
                    inner
                } else if dimension == grown {
                    (inner.1, outer.1)
                } else {
                    outer
                }
            }))
        };
        (0..self.shape.len()).map(part).filter(|part| part.count() > 0)
    }

    fn ranges(&self) -> impl ExactSizeIterator<Item = (u64, u64)> {
        self.origin.iter().zip(&self.shape).map(|(origin, along)| (*origin, origin + along))
    }

    fn from_ranges(ranges: impl ExactSizeIterator<Item = (u64, u64)>) -> Self {
        let (mut origin, mut shape) = (Coords::from_elem(0, ranges.len()), Coords::from_elem(0, ranges.len()));
        for ((origin, along), (start, end)) in origin.iter_mut().zip(&mut shape).zip(ranges) {
            (*origin, *along) = (start, end.saturating_sub(start));
        }
        Self { origin, shape }
    }
}
