//! The pairing of selected file elements with selected memory elements, given out as [`Tile`]s.

use std::ops::{ControlFlow, Range};
use std::rc::Rc;

use smallvec::SmallVec;

use super::dataspace::{Dataspace, Elements, Kind};
use super::error::{Result, SelectionError};
use super::grid::{Grid, Loop, Tile};
use super::memory::Places;
use super::nest::{Level, Nest, Terms};
use super::positions::Positions;
use super::spans::{Span, SpanNode};

/// Pairs the k-th selected element of a file with the k-th of a buffer, and looks pairs up by position.
#[derive(Debug)]
pub struct Mapping(Pairs);

#[derive(Debug)]
enum Pairs {
    /// The elements are adjacent on both sides.
    Run {
        file: u64,
        memory: u64,
        run: u64,
    },
    /// Positions with their places in memory, ascending. Repeats are in list order.
    Listed(Vec<(u64, u64)>),
    Nested(Box<Nested>),
}

#[derive(Debug)]
struct Nested {
    file: Rc<SpanNode>,
    positions: Positions,
    memory: Rc<Places>,
}

impl Pairs {
    /// Small transfers are mostly one run, and would spend most of their time on the general form.
    fn run(file: &Dataspace, memory: &Dataspace, grid: &Grid) -> Option<Self> {
        let (run, region) = (file.selected(), &grid.region);
        // Only then do positions follow row-major order.
        let is_plain = file.rank() == grid.chunk.len() && (file.rank() == 1 || region.count() == 1);
        if !is_plain || run == 0 || run != memory.selected() {
            return None;
        }
        let position = |corner: &[u64]| {
            let mut sides = corner.iter().zip(&grid.chunk).zip(region.origin.iter().zip(&region.shape));
            sides.try_fold(0_u64, |position, ((index, chunk), (origin, along))| {
                let len = along.checked_mul(*chunk)?;
                let inside = index.checked_sub(origin.checked_mul(*chunk)?).filter(|inside| *inside < len)?;
                position.checked_mul(len)?.checked_add(inside)
            })
        };
        let (first, last) = match file.solid() {
            Some(node) => (position(&node.low)?, position(&node.high)?),
            None if file.kind() == Kind::All => {
                file.corners().and_then(|(low, high)| position(&low).zip(position(&high)))?
            }
            None => return None,
        };
        (last - first == run - 1).then_some(Self::Run { file: first, memory: memory.first_of_run()?, run })
    }
}

impl Mapping {
    /// The grid's region must hold the file selection. The file's own extent matters only if all of it is selected.
    pub fn new(file: &Dataspace, memory: &Dataspace, grid: &Grid) -> Result<Self> {
        if let Some(run) = Pairs::run(file, memory, grid) {
            return Ok(Self(run));
        }
        let elements = file.elements()?;
        if file.selected() != memory.selected() {
            return Err(SelectionError::Counts { file: file.selected(), memory: memory.selected() });
        }
        let memory = Places::new(memory).map_err(|cause| SelectionError::Memory(Box::new(cause)))?;
        let positions_around = |low: &[u64], high: &[u64]| {
            let positions = Positions::new(grid)?;
            if positions.whole.len() != low.len() {
                return Err(SelectionError::Rank { selection: low.len(), extent: positions.whole.len() });
            }
            for (dimension, range) in positions.whole.iter().enumerate() {
                if let Some(index) = [low[dimension], high[dimension]].into_iter().find(|i| !range.contains(i)) {
                    return Err(SelectionError::Outside { dimension, index, size: range.end });
                }
            }
            Ok(positions)
        };
        Ok(Self(match elements {
            Elements::Empty => Pairs::Listed(Vec::new()),
            Elements::Points(points) => {
                let positions = positions_around(&points.low, &points.high)?;
                let mut pairs: Vec<_> =
                    points.iter().zip(0..).map(|(point, k)| (positions.of(point), memory.run(k, 1).0)).collect();
                pairs.sort_by_key(|&(position, _)| position);
                Pairs::Listed(pairs)
            }
            Elements::Tree(file) => {
                let positions = positions_around(&file.low, &file.high)?;
                Pairs::Nested(Box::new(Nested { file, positions, memory }))
            }
        }))
    }

    /// The least selected position that is not below `position`.
    pub fn next(&self, position: u64) -> Option<u64> {
        match &self.0 {
            Pairs::Run { file, run, .. } => Some(position.max(*file)).filter(|next| next - file < *run),
            Pairs::Listed(pairs) => pairs.get(pairs.partition_point(|pair| pair.0 < position)).map(|pair| pair.0),
            Pairs::Nested(nested) => {
                let Nested { file, positions, .. } = &**nested;
                let search =
                    |window| positions.least(file, window).map_or(ControlFlow::Continue(()), ControlFlow::Break);
                positions.windows(position..u64::MAX, search).break_value()
            }
        }
    }

    /// Gives out exactly the selected elements whose position is in the range.
    ///
    /// Within a tile positions ascend, and may cross many chunks. Tiles come in any order and may interleave,
    /// except that the repeats of a point come in list order.
    pub fn tiles(&self, positions: Range<u64>, each: &mut dyn FnMut(&Tile)) {
        match &self.0 {
            &Pairs::Run { file, memory, run } => {
                let (start, end) = (positions.start.max(file), positions.end.min(file.saturating_add(run)));
                if start < end {
                    each(&Tile {
                        file: start,
                        memory: memory + (start - file),
                        run: end - start,
                        loops: SmallVec::new(),
                    });
                }
            }
            Pairs::Listed(pairs) => {
                let pairs = &pairs[pairs.partition_point(|pair| pair.0 < positions.start)..];
                listed_tiles(&pairs[..pairs.partition_point(|pair| pair.0 < positions.end)], each);
            }
            Pairs::Nested(nested) => {
                let mut out = Output { held: empty_tile(), tile: empty_tile(), each };
                _ = nested.positions.windows(positions, |window| {
                    nested.walk(&nested.file, &window, &mut Nest::default(), &mut out);
                    ControlFlow::<()>::Continue(())
                });
                out.release();
            }
        }
    }
}

fn empty_tile() -> Tile {
    Tile { file: 0, memory: 0, run: 0, loops: SmallVec::new() }
}

/// Makes a tile of each stretch of pairs that advances evenly.
fn listed_tiles(mut pairs: &[(u64, u64)], each: &mut dyn FnMut(&Tile)) {
    let step = |two: &[(u64, u64)]| (two[1].0 - two[0].0, two[1].1.saturating_sub(two[0].1));
    while let Some(&(file, memory)) = pairs.first() {
        let mut tile = Tile { file, memory, run: 1, loops: SmallVec::new() };
        let mut steps = pairs.windows(2).map(step);
        if let Some(first @ (file @ 1.., memory @ 1..)) = steps.next() {
            let count = 2 + steps.take_while(|&next| next == first).count() as u64;
            if first == (1, 1) {
                tile.run = count;
            } else if count > 2 || pairs.get(1..3).map(step) != Some((1, 1)) {
                // Otherwise the second pair is better spent on the run that it begins.
                tile.loops.push(Loop { count, file, memory });
            }
        }
        each(&tile);
        pairs = &pairs[tile.elements() as usize..];
    }
}

impl Nested {
    /// Extends `outer` by each part of `node` that is in `window`. Outputs are positions, and ordinals are carried.
    fn walk(&self, node: &SpanNode, window: &[Range<u64>], outer: &mut Nest, out: &mut Output<'_>) {
        let Some((range, rest)) = window.split_first() else { return self.pair(outer, out) };
        let dimension = self.positions.whole.len() - window.len();
        for Span { stripe, child, before, .. } in node.spans_in(range).filter(|span| span.child.meets(rest)) {
            for (below, part) in stripe.clipped(range) {
                let step = |input, indices: u64| Terms { input, output: 0, carried: indices * child.elements };
                let mut nest = outer.clone();
                nest.first.input = part.start;
                nest.first.carried += before + below * child.elements;
                nest.push(part.count, || step(part.stride, part.block));
                nest.push(part.block, || step(1, 1));
                self.positions.apply(dimension, &mut nest, &mut |nest| self.walk(child, rest, nest, out));
            }
        }
    }

    /// Turns the ordinals into places in memory. From here on the positions are carried.
    fn pair(&self, nest: &mut Nest, out: &mut Output<'_>) {
        for terms in nest.levels.iter_mut().map(|level| &mut level.step).chain([&mut nest.first]) {
            *terms = Terms { input: terms.carried, output: 0, carried: terms.output };
        }
        nest.merge();
        self.memory.apply(nest, &mut |nest| out.push(nest));
    }
}

/// Puts finished nests in their simplest form, and joins runs that follow each other.
struct Output<'a> {
    /// A plain run, perhaps empty, that the next may continue.
    held: Tile,
    tile: Tile,
    each: &'a mut dyn FnMut(&Tile),
}

impl Output<'_> {
    fn push(&mut self, nest: &mut Nest) {
        nest.levels.sort_unstable_by_key(|level| std::cmp::Reverse(level.step.carried));
        nest.merge();
        let (file, memory) = (nest.first.carried, nest.first.output);
        let (run, levels) = match &nest.levels[..] {
            [outer @ .., Level { count, step: Terms { carried: 1, output: 1, .. } }] => (*count, outer),
            levels => (1, levels),
        };
        if levels.is_empty() && (self.held.file + self.held.run, self.held.memory + self.held.run) == (file, memory) {
            self.held.run += run;
            return;
        }
        self.release();
        let tile = if levels.is_empty() { &mut self.held } else { &mut self.tile };
        (tile.file, tile.memory, tile.run) = (file, memory, run);
        if !levels.is_empty() {
            tile.loops.clear();
            tile.loops.extend(levels.iter().map(|l| Loop {
                count: l.count,
                file: l.step.carried,
                memory: l.step.output,
            }));
            (self.each)(tile);
        }
    }

    fn release(&mut self) {
        if self.held.run > 0 {
            (self.each)(&self.held);
            self.held.run = 0;
        }
    }
}
