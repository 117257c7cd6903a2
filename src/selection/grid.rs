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
