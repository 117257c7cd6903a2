//! Strategies for selections, and the model that lists the elements of each.
//!
//! A strategy gives a recipe and not a dataspace, so that the code under test runs where a failure can be shrunk.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::combine::Operator;
use super::dataspace::{Dataspace, Kind, Placement};
use super::slab::Stripe;
use crate::Extent;

/// The greatest rank of a generated extent.
pub const RANK: usize = 4;

pub type Point = Vec<u64>;

const OPERATORS: [Operator; 6] =
    [Operator::Set, Operator::Or, Operator::And, Operator::Xor, Operator::NotB, Operator::NotA];

pub fn space(dims: &[u64]) -> Dataspace {
    Dataspace::new(Extent::fixed(dims))
}

pub fn stripe(start: u64, stride: u64, count: u64, block: u64) -> Stripe {
    Stripe { start, stride, count, block }
}

pub fn hyperslab(dims: &[u64], slab: &[Stripe]) -> Dataspace {
    let mut space = space(dims);
    space.select_hyperslab(Operator::Set, slab).unwrap();
    space
}

pub fn block(dims: &[u64], start: &[u64], count: &[u64]) -> Dataspace {
    let mut space = space(dims);
    space.select_block(start, count);
    space
}

/// In row-major order.
pub fn points_of(slab: &[Stripe]) -> Vec<Point> {
    slab.iter().fold(vec![vec![]], |points, s| {
        let indices = || (0..s.count).flat_map(|i| (0..s.block).map(move |j| s.start + i * s.stride + j));
        points.iter().flat_map(|point| indices().map(move |index| [&point[..], &[index]].concat())).collect()
    })
}

/// An extent of at most about 700 elements.
pub fn dims() -> impl Strategy<Value = Vec<u64>> {
    (0..=RANK).prop_flat_map(|rank| vec(1..=[1_u64, 150, 26, 9, 5][rank], rank))
}

/// One value for each dimension, from the strategy that `along` makes of the dimension's size.
pub fn each_dimension<S: Strategy>(dims: &[u64], along: fn(u64) -> S) -> Vec<S> {
    dims.iter().copied().map(along).collect()
}

/// A stripe within a dimension of `size`. It tends to start early and to have short blocks, and is sometimes empty.
fn stripe_within(size: u64) -> impl Strategy<Value = Stripe> {
    let start = (0..size, 0..size).prop_map(|(a, b)| a.min(b));
    let block = move |start: u64| prop_oneof![1..=(size - start).min(3), 1..=size - start];
    start.prop_flat_map(move |start| (Just(start), block(start), 0..4_u64)).prop_flat_map(move |(start, block, gap)| {
        let stride = block + gap;
        let most = (size - start - block) / stride + 1;
        let count = prop_oneof![7 => 1..=most, 8 => Just(most), 1 => 0..=most];
        count.prop_map(move |count| stripe(start, stride, count, block))
    })
}

/// Points that are evenly spaced in row-major order, and are added in one call.
#[derive(Clone, Debug)]
pub struct PointRun {
    first: Index,
    step: usize,
    len: usize,
    placement: Placement,
}

/// The calls that make a selection with no offset.
#[derive(Clone, Debug)]
pub enum Recipe {
    All,
    Points(Vec<PointRun>),
    Hyperslabs(Vec<(Operator, Vec<Stripe>)>),
}

pub fn recipe(dims: &[u64]) -> BoxedStrategy<Recipe> {
    if dims.is_empty() {
        return Just(Recipe::All).boxed();
    }
    let run = (any::<Index>(), 1..3_usize, 1..6_usize, select(&[Placement::Append, Placement::Prepend]))
        .prop_map(|(first, step, len, placement)| PointRun { first, step, len, placement });
    // An operator is often repeated, because a series of like operations takes a path of its own.
    let first = prop_oneof![Just(Operator::Set), select(&OPERATORS)];
    let step = (each_dimension(dims, stripe_within), any::<bool>(), select(&OPERATORS[1..]));
    let hyperslabs = (first, vec(step, 1..6)).prop_map(|(mut operator, steps)| {
        let mut calls = Vec::new();
        for (slab, changes, next) in steps {
            calls.push((operator, slab));
            if changes || operator == Operator::Set {
                operator = next;
            }
        }
        Recipe::Hyperslabs(calls)
    });
    prop_oneof![1 => Just(Recipe::All), 2 => vec(run, 1..6).prop_map(Recipe::Points), 9 => hyperslabs].boxed()
}

/// An extent with a selection in it.
pub fn selection() -> impl Strategy<Value = (Vec<u64>, Recipe)> {
    dims().prop_flat_map(|dims| (Just(dims.clone()), recipe(&dims)))
}

impl Recipe {
    /// Returns the selection, and its elements in order.
    pub fn build(&self, dims: &[u64]) -> (Dataspace, Vec<Point>) {
        let mut space = space(dims);
        let all = points_of(&dims.iter().map(|&size| Stripe::solid(0, size)).collect::<Vec<_>>());
        match self {
            Self::All => (space, all),
            Self::Points(runs) => {
                let mut list = Vec::new();
                for &PointRun { first, step, len, placement } in runs {
                    let some: Vec<_> = all[first.index(all.len())..].iter().step_by(step).take(len).cloned().collect();
                    space.select_points(placement, &some.concat()).unwrap();
                    let at = if placement == Placement::Append { list.len() } else { 0 };
                    list.splice(at..at, some);
                }
                (space, list)
            }
            Self::Hyperslabs(calls) => {
                let mut set = BTreeSet::from_iter(all);
                for (operator, slab) in calls {
                    space.select_hyperslab(*operator, slab).unwrap();
                    let new = BTreeSet::from_iter(points_of(slab));
                    set = set
                        .union(&new)
                        .filter(|p| operator.keeps(set.contains(*p), new.contains(*p)))
                        .cloned()
                        .collect();
                }
                (space, set.into_iter().collect())
            }
        }
    }
}

/// Chooses an offset for each dimension, or none at all.
pub type Offset = Option<[Index; RANK]>;

/// Moves the selection by an offset, within a larger extent.
pub fn apply_offset(choice: Offset, space: &mut Dataspace, points: &mut [Point]) {
    let Some(choice) = choice.filter(|_| space.kind() != Kind::All && !points.is_empty()) else { return };
    let (low, _) = space.bounds().unwrap();
    let step = |(&low, new_low): (&u64, Index)| new_low.index(low as usize + 3) as i64 - low as i64;
    let offset: Vec<i64> = low.iter().zip(choice).map(step).collect();
    space.set_extent(Extent::fixed(&space.dims().iter().map(|size| size + 2).collect::<Vec<_>>()));
    space.set_offset(&offset).unwrap();
    for point in points {
        point.iter_mut().zip(&offset).for_each(|(index, step)| *index = index.wrapping_add_signed(*step));
    }
}

/// One dimension of a regular hyperslab whose number of elements is decided later.
#[derive(Clone, Debug)]
pub struct Axis {
    /// Which factor of the remaining elements this dimension takes. The last takes them all.
    len: Index,
    /// Which factor of that is the block.
    block: Index,
    start: u64,
    gap: u64,
    margin: u64,
}

/// How to select in memory as many elements as a file's selection has.
#[derive(Clone, Debug)]
pub enum MemoryRecipe {
    LikeFile,
    Regular(Vec<Axis>),
    /// One point in each row. The pattern of columns repeats, and the list is rotated.
    Points {
        columns: Vec<u64>,
        rotation: Index,
    },
    /// Rows with two unlike blocks, and a short last row.
    Rows,
}

pub fn memory_recipe() -> impl Strategy<Value = MemoryRecipe> {
    let axis = (any::<Index>(), any::<Index>(), 0..2_u64, 0..3_u64, 0..2_u64)
        .prop_map(|(len, block, start, gap, margin)| Axis { len, block, start, gap, margin });
    let columns = vec((0..8_u64).prop_map(|eighths| eighths / 7), 1..64);
    prop_oneof![
        Just(MemoryRecipe::LikeFile),
        vec(axis, 1..4).prop_map(MemoryRecipe::Regular),
        (columns, any::<Index>()).prop_map(|(columns, rotation)| MemoryRecipe::Points { columns, rotation }),
        Just(MemoryRecipe::Rows),
    ]
}

fn factor(of: u64, which: Index) -> u64 {
    *which.get(&(1..=of).filter(|n| of.is_multiple_of(*n)).collect::<Vec<_>>())
}

impl MemoryRecipe {
    /// Returns the partner of `file`, whose elements are `points`, and the partner's own elements in order.
    pub fn build(&self, file: &Dataspace, points: &[Point]) -> (Dataspace, Vec<Point>) {
        let count = points.len() as u64;
        match self {
            Self::LikeFile => (file.clone(), points.to_vec()),
            Self::Regular(axes) if count > 0 => {
                let mut slab = Vec::new();
                let mut left = count;
                for (number, axis) in axes.iter().enumerate() {
                    let len = if number + 1 == axes.len() { left } else { factor(left, axis.len) };
                    let block = factor(len, axis.block);
                    slab.push(stripe(axis.start, block + axis.gap, len / block, block));
                    left /= len;
                }
                let dims: Vec<_> = slab.iter().zip(axes).map(|(stripe, axis)| stripe.end() + axis.margin).collect();
                (hyperslab(&dims, &slab), points_of(&slab))
            }
            Self::Points { columns, rotation } => {
                let mut memory = space(&[count + 1, 3]);
                let mut list: Vec<Point> =
                    (0..count).zip(columns.iter().cycle()).map(|(row, column)| vec![row, *column]).collect();
                list.rotate_left(rotation.index(points.len() + 1));
                memory.select_points(Placement::Replace, &list.concat()).unwrap();
                (memory, list)
            }
            Self::Regular(_) | Self::Rows => {
                let mut memory = block(&[count + 1, 9], &[0, 0], &[count / 5, 7]);
                memory.select_hyperslab(Operator::NotB, &[Stripe::solid(0, count), Stripe::solid(2, 2)]).unwrap();
                let last = [Stripe::solid(count / 5, 1), Stripe::solid(1, count % 5)];
                memory.select_hyperslab(Operator::Or, &last).unwrap();
                let rows = (0..count / 5).flat_map(|row| [0, 1, 4, 5, 6].map(|column| vec![row, column]));
                (memory, rows.chain(points_of(&last)).collect())
            }
        }
    }
}
