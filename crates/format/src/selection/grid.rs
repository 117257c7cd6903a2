//! The numbering of chunks and of their elements that every transfer is planned in.

use smallvec::SmallVec;

use crate::{Coords, Region};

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
        let (mut chunk, mut within) = (Coords::from_slice(element), 0);
        for (index, along) in chunk.iter_mut().zip(&self.chunk) {
            (*index, within) = (*index / along, within * along + *index % along);
        }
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
