//! The numbering of chunks and of their elements that every transfer is planned in.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// One number for each dimension, slowest first.
pub type Coords = SmallVec<[u64; 4]>;

/// A box of chunks, numbered from 0 in row-major order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Region {
    /// The first chunk, counted in chunks from the dataset's origin.
    pub origin: Coords,
    /// How many chunks there are along each dimension.
    pub shape: Coords,
}

impl Region {
    /// The chunks that cover an extent.
    pub fn covering(dims: &[u64], chunk: &[u64]) -> Self {
        let shape = dims.iter().zip(chunk).map(|(d, c)| d.div_ceil(*c)).collect();
        Self { origin: Coords::from_elem(0, dims.len()), shape }
    }

    pub fn count(&self) -> u64 {
        self.shape.iter().fold(1, |count, along| count.saturating_mul(*along))
    }

    pub fn coords(&self, mut number: u64) -> Coords {
        let mut coords = self.origin.clone();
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
        let (mut coords, mut row) = (Coords::new(), 0..0);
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

    fn ranges(&self) -> impl Iterator<Item = (u64, u64)> {
        self.origin.iter().zip(&self.shape).map(|(origin, along)| (*origin, origin + along))
    }

    fn from_ranges(ranges: impl Iterator<Item = (u64, u64)>) -> Self {
        let (origin, shape) = ranges.map(|(start, end)| (start, end.saturating_sub(start))).unzip();
        Self { origin, shape }
    }
}

/// Gives each element of a [`Region`] a *position*: its chunk's number times the elements in a
/// chunk, plus its row-major place in that chunk. Unchunked data is one chunk of the whole extent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grid {
    pub chunk: Coords,
    pub region: Region,
}

impl Grid {
    pub fn chunk_elements(&self) -> u64 {
        self.chunk.iter().product()
    }

    /// The position of an element in the region.
    pub fn position(&self, element: &[u64]) -> u64 {
        let chunk: Coords = element.iter().zip(&self.chunk).map(|(index, along)| index / along).collect();
        let within = element.iter().zip(&self.chunk).fold(0, |within, (index, along)| within * along + index % along);
        self.region.count_before(&chunk) * self.chunk_elements() + within
    }
}

/// One level of a [`Tile`]'s repetition. Strides are in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop {
    pub count: u64,
    pub file: u64,
    pub memory: u64,
}

/// A nest of loops around a run of elements that are adjacent both in a [`Grid`] and in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tile {
    /// The position of the first element.
    pub file: u64,
    /// Its place in the caller's buffer, in elements.
    pub memory: u64,
    pub run: u64,
    /// Outermost first. No count is below 2, and no two levels could be merged into one.
    pub loops: SmallVec<[Loop; 4]>,
}

impl Tile {
    pub fn elements(&self) -> u64 {
        self.loops.iter().fold(self.run, |elements, level| elements * level.count)
    }
}
