//! Between a [`Grid`]'s positions and the dataset's coordinates.
//!
//! A position is a mixed-radix number: a digit for each dimension's chunk, then one for each dimension's
//! index in the chunk. So any range of positions is a few boxes of coordinates.

use std::ops::{ControlFlow, Range};

use smallvec::SmallVec;

use super::error::{Result, SelectionError};
use super::grid::Grid;
use super::nest::Nest;
use super::spans::SpanNode;

/// A box of coordinates.
pub(super) type Window = SmallVec<[Range<u64>; 4]>;

#[derive(Clone, Copy, Debug)]
struct Digit {
    dimension: usize,
    /// What one step of this digit adds to the index along `dimension`, and to the position.
    indices: u64,
    positions: u64,
}

#[derive(Debug, Default)]
pub(super) struct Positions {
    /// Most significant first. A digit with one value is left out, and neighbours of one dimension are
    /// joined: where chunks leave row-major order alone, no trace of them remains.
    digits: SmallVec<[Digit; 8]>,
    /// The coordinates that the region covers.
    pub whole: Window,
    total: u64,
}

impl Positions {
    pub fn new(grid: &Grid) -> Result<Self> {
        let overflow = || SelectionError::Overflow("the number of elements in the chunks around the selection");
        let (chunk, region) = (&grid.chunk, &grid.region);
        let of_chunks = region.shape.iter().zip(chunk).enumerate().map(|(d, (&size, &indices))| (d, size, indices));
        let in_chunk = chunk.iter().enumerate().map(|(d, &size)| (d, size, 1));
        let mut this = Self { total: 1, ..Self::default() };
        for (dimension, size, indices) in of_chunks.chain(in_chunk).rev() {
            if size > 1 && this.digits.last().is_none_or(|last| last.dimension != dimension) {
                this.digits.push(Digit { dimension, indices, positions: this.total });
            }
            this.total = this.total.checked_mul(size).ok_or_else(overflow)?;
        }
        this.digits.reverse();
        for ((origin, along), size) in region.origin.iter().zip(&region.shape).zip(chunk) {
            let start = origin.checked_mul(*size).ok_or_else(overflow)?;
            this.whole.push(start..start.saturating_add(along.saturating_mul(*size)));
        }
        Ok(this)
    }

    /// The position of a point in the region.
    pub fn of(&self, point: &[u64]) -> u64 {
        let mut rest: SmallVec<[u64; 8]> = point.iter().zip(&self.whole).map(|(i, range)| i - range.start).collect();
        self.digits.iter().fold(0, |position, digit| {
            let index = &mut rest[digit.dimension];
            let value = *index / digit.indices;
            *index %= digit.indices;
            position + value * digit.positions
        })
    }

    /// Takes the nest's inputs as indices along `dimension`, and adds their share of the position to its
    /// outputs, in as many parts as that takes.
    pub fn apply(&self, dimension: usize, nest: &mut Nest, each: &mut dyn FnMut(&mut Nest)) {
        nest.first.input -= self.whole[dimension].start;
        let mut digits = self.digits.iter().filter(|digit| digit.dimension == dimension);
        let Some(major) = digits.next() else { return each(nest) };
        let minor = digits.next().map_or(0, |digit| digit.positions);
        nest.divide(major.indices, major.positions, &mut |part| {
            part.scale(minor);
            each(part);
        });
    }

    /// The boxes that make up a range of positions, in order. There are at most two for each digit.
    pub fn windows<B>(&self, range: Range<u64>, mut each: impl FnMut(Window) -> ControlFlow<B>) -> ControlFlow<B> {
        let mut position = range.start;
        let end = range.end.min(self.total);
        while position < end {
            let mut window = self.whole.clone();
            let mut rest = position;
            let mut taken = 1;
            let mut above = self.total;
            for digit in &self.digits {
                let value = rest / digit.positions;
                let room = (above - rest).min(end - position);
                rest %= digit.positions;
                let values = if rest == 0 { room / digit.positions } else { 0 };
                let range = &mut window[digit.dimension];
                range.start = range.start.saturating_add(value * digit.indices);
                range.end = range.start.saturating_add(values.max(1) * digit.indices);
                if values > 0 {
                    taken = values * digit.positions;
                    break;
                }
                above = digit.positions;
            }
            each(window)?;
            position += taken;
        }
        ControlFlow::Continue(())
    }

    /// The least position of the elements in one of [`Self::windows`]' boxes.
    pub fn least(&self, node: &SpanNode, mut window: Window) -> Option<u64> {
        if !node.meets(&window) {
            return None;
        }
        for &Digit { dimension, indices, .. } in &self.digits {
            let Range { start, end } = window[dimension];
            if end - start > indices {
                let index = node.least(&window, dimension, start + indices)?;
                let start = index - (index - start) % indices;
                window[dimension] = start..start.saturating_add(indices);
            }
        }
        Some(self.of(&window.iter().map(|range| range.start).collect::<SmallVec<[u64; 8]>>()))
    }
}
