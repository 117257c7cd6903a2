//! Selections and mappings against a model that lists every element.

use std::collections::BTreeSet;
use std::ops::Range;

use fastrand::Rng;

use super::*;
use crate::{Extent, UNLIMITED};

type Point = Vec<u64>;

const OPERATORS: [Operator; 6] =
    [Operator::Set, Operator::Or, Operator::And, Operator::Xor, Operator::NotB, Operator::NotA];

pub(super) fn space(dims: &[u64]) -> Dataspace {
    Dataspace::new(Extent::fixed(dims))
}

pub(super) fn stripe(start: u64, stride: u64, count: u64, block: u64) -> Stripe {
    Stripe { start, stride, count, block }
}

pub(super) fn hyperslab(dims: &[u64], slab: &[Stripe]) -> Dataspace {
    let mut space = space(dims);
    space.select_hyperslab(Operator::Set, slab).unwrap();
    space
}

fn block(dims: &[u64], start: &[u64], count: &[u64]) -> Dataspace {
    let mut space = space(dims);
    space.select_block(start, count);
    space
}

fn grid(dims: &[u64], chunk: &[u64]) -> Grid {
    Grid { chunk: chunk.into(), region: Region::covering(dims, chunk) }
}

/// In row-major order.
fn points_of(slab: &[Stripe]) -> Vec<Point> {
    slab.iter().fold(vec![vec![]], |points, s| {
        let indices = || (0..s.count).flat_map(|i| (0..s.block).map(move |j| s.start + i * s.stride + j));
        points.iter().flat_map(|point| indices().map(move |index| [&point[..], &[index]].concat())).collect()
    })
}

fn random_stripe(rng: &mut Rng, size: u64) -> Stripe {
    let start = rng.u64(..size).min(rng.u64(..size));
    let longest = if rng.bool() { size - start } else { (size - start).min(3) };
    let block = rng.u64(1..=longest);
    let stride = block + rng.u64(..4);
    let most = (size - start - block) / stride + 1;
    let least = u64::from(rng.u8(..8) > 0);
    stripe(start, stride, if rng.bool() { most } else { rng.u64(least..=most) }, block)
}

pub(super) fn random_dims(rng: &mut Rng) -> Vec<u64> {
    let rank = rng.usize(..=4);
    (0..rank).map(|_| rng.u64(1..=[0, 150, 26, 9, 5][rank])).collect()
}

/// A selection with no offset, and its elements in order.
pub(super) fn random_selection(rng: &mut Rng, dims: &[u64]) -> (Dataspace, Vec<Point>) {
    let mut space = space(dims);
    let all = points_of(&dims.iter().map(|&size| Stripe::solid(0, size)).collect::<Vec<_>>());
    if dims.is_empty() || rng.u8(..12) == 0 {
        return (space, all);
    }
    if rng.u8(..6) == 0 {
        let mut list = Vec::new();
        for _ in 0..rng.u8(1..6) {
            let some = all[rng.usize(..all.len())..].iter().step_by(rng.usize(1..3)).take(rng.usize(1..6));
            let some: Vec<_> = some.cloned().collect();
            let (placement, at) = if rng.bool() { (Placement::Append, list.len()) } else { (Placement::Prepend, 0) };
            space.select_points(placement, &some.concat()).unwrap();
            list.splice(at..at, some);
        }
        return (space, list);
    }
    let mut set: BTreeSet<Point> = all.iter().cloned().collect();
    let mut operator = OPERATORS[rng.usize(..2) * rng.usize(..6)];
    for _ in 0..rng.u8(1..6) {
        let slab: Vec<_> = dims.iter().map(|&size| random_stripe(rng, size)).collect();
        space.select_hyperslab(operator, &slab).unwrap();
        let new = BTreeSet::from_iter(points_of(&slab));
        set = set.union(&new).filter(|p| operator.keeps(set.contains(*p), new.contains(*p))).cloned().collect();
        if operator == Operator::Set || rng.bool() {
            operator = OPERATORS[rng.usize(1..6)];
        }
    }
    (space, set.into_iter().collect())
}

/// Moves the selection by its offset into a larger extent.
fn move_randomly(rng: &mut Rng, space: &mut Dataspace, points: &mut [Point]) {
    if space.kind() == Kind::All || points.is_empty() || rng.bool() {
        return;
    }
    let offset: Vec<i64> = space.bounds().unwrap().0.iter().map(|&low| rng.i64(-(low as i64)..3)).collect();
    space.set_extent(Extent::fixed(&space.dims().iter().map(|size| size + 2).collect::<Vec<_>>()));
    space.set_offset(&offset).unwrap();
    for point in points {
        point.iter_mut().zip(&offset).for_each(|(index, step)| *index = index.wrapping_add_signed(*step));
    }
}

/// A selection of as many elements as `file` has.
fn random_memory(rng: &mut Rng, file: &Dataspace, points: &[Point]) -> (Dataspace, Vec<Point>) {
    let count = points.len() as u64;
    match rng.u8(..4) {
        0 => (file.clone(), points.to_vec()),
        1 if count > 0 => {
            let (mut slab, mut left) = (Vec::new(), count);
            for last in (0..rng.u8(1..4)).rev().map(|to_go| to_go == 0) {
                let mut factor =
                    |of: u64| rng.choice((1..=of).filter(|n| of.is_multiple_of(*n)).collect::<Vec<_>>()).unwrap();
                let len = if last { left } else { factor(left) };
                let block = factor(len);
                slab.push(stripe(rng.u64(..2), block + rng.u64(..3), len / block, block));
                left /= len;
            }
            let dims: Vec<_> = slab.iter().map(|stripe| stripe.end() + rng.u64(..2)).collect();
            (hyperslab(&dims, &slab), points_of(&slab))
        }
        2 => {
            let mut memory = space(&[count + 1, 3]);
            let mut list: Vec<Point> = (0..count).map(|k| vec![k, rng.u64(..8) / 7]).collect();
            list.rotate_left(rng.usize(..=points.len()));
            memory.select_points(Placement::Replace, &list.concat()).unwrap();
            (memory, list)
        }
        _ => {
            // Rows with two unlike blocks, and a short last row.
            let mut memory = block(&[count + 1, 9], &[0, 0], &[count / 5, 7]);
            memory.select_hyperslab(Operator::NotB, &[Stripe::solid(0, count), Stripe::solid(2, 2)]).unwrap();
            let last = [Stripe::solid(count / 5, 1), Stripe::solid(1, count % 5)];
            memory.select_hyperslab(Operator::Or, &last).unwrap();
            let rows = (0..count / 5).flat_map(|row| [0, 1, 4, 5, 6].map(|column| vec![row, column]));
            (memory, rows.chain(points_of(&last)).collect())
        }
    }
}

pub(super) fn row_major(point: &[u64], dims: &[u64]) -> u64 {
    point.iter().zip(dims).fold(0, |place, (index, size)| place * size + index)
}

fn position(point: &[u64], grid: &Grid) -> u64 {
    let (chunk, inside): (Point, Point) = point.iter().zip(&grid.chunk).map(|(i, size)| (i / size, i % size)).unzip();
    grid.region.number(&chunk).unwrap() * grid.chunk_elements() + row_major(&inside, &grid.chunk)
}

fn tiles(mapping: &Mapping, range: Range<u64>) -> Vec<Tile> {
    let mut tiles = Vec::new();
    mapping.tiles(range, &mut |tile| tiles.push(tile.clone()));
    tiles
}

/// Also checks the form that [`Tile`] promises.
fn pairs_of(tile: &Tile) -> Vec<(u64, u64)> {
    let mut inner = Loop { count: tile.run, file: 1, memory: 1 };
    let mut pairs: Vec<_> = (0..tile.run).map(|i| (tile.file + i, tile.memory + i)).collect();
    for &level in tile.loops.iter().rev() {
        assert!(
            level.count > 1 && (level.file, level.memory) != (inner.count * inner.file, inner.count * inner.memory)
        );
        let repeat = |i| pairs.iter().map(move |(file, memory)| (file + i * level.file, memory + i * level.memory));
        (pairs, inner) = ((0..level.count).flat_map(repeat).collect(), level);
    }
    assert!(tile.run > 0 && pairs.is_sorted_by(|a, b| a.0 < b.0), "{tile:?}");
    pairs
}

#[test]
fn mappings_match_the_model() {
    for seed in 0..2500 {
        let rng = &mut Rng::with_seed(seed);
        let dims = random_dims(rng);
        let (mut file, mut points) = random_selection(rng, &dims);
        let (mut memory, mut places) = random_memory(rng, &file, &points);
        move_randomly(rng, &mut file, &mut points);
        move_randomly(rng, &mut memory, &mut places);
        assert_eq!(file.selected(), points.len() as u64, "seed {seed}");
        file.check_within(file.dims()).unwrap();

        let along = |d: usize| points.iter().map(move |point| point[d]);
        let bounds = (0..dims.len()).map(|d| along(d).min().zip(along(d).max())).collect::<Option<(Coords, Coords)>>();
        assert_eq!(file.bounds(), bounds, "seed {seed}");

        let chunk: Point = dims.iter().map(|&size| rng.u64(1..=size + 1).min(rng.u64(1..=size * 2))).collect();
        let mut grid = grid(file.dims(), &chunk);
        if let Some((low, high)) = bounds.filter(|_| rng.bool()) {
            for (d, size) in chunk.iter().enumerate() {
                grid.region.origin[d] = (low[d] / size).saturating_sub(rng.u64(..2));
                grid.region.shape[d] = high[d] / size + rng.u64(1..3) - grid.region.origin[d];
            }
        }
        let mapping = Mapping::new(&file, &memory, &grid).unwrap();
        let pair = |(point, place): (&Point, &Point)| (position(point, &grid), row_major(place, memory.dims()));
        let mut expected: Vec<_> = points.iter().zip(&places).map(pair).collect();
        expected.sort_by_key(|pair| pair.0);

        let total = grid.region.count() * grid.chunk_elements();
        let some = (0..5).map(|_| rng.u64(..=total)).collect::<Vec<_>>();
        for range in some.into_iter().map(|start| start..rng.u64(start..total + 2)).chain(Some(0..u64::MAX)) {
            let mut found: Vec<_> = tiles(&mapping, range.clone()).iter().flat_map(pairs_of).collect();
            found.sort_by_key(|pair| pair.0);
            let wanted: Vec<_> = expected.iter().copied().filter(|pair| range.contains(&pair.0)).collect();
            assert_eq!(found, wanted, "seed {seed}, {range:?}");
            for from in [range.start, range.end] {
                let next = expected.iter().map(|pair| pair.0).find(|&position| position >= from);
                assert_eq!(mapping.next(from), next, "seed {seed}, from {from}");
            }
        }
    }
}

#[test]
fn equal_sets_have_equal_fingerprints() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let dims = random_dims(rng);
        let (built, mut points) = random_selection(rng, &dims);
        if built.kind() == Kind::Points || dims.is_empty() {
            continue;
        }
        rng.shuffle(&mut points);
        let mut again = space(&dims);
        again.select_none();
        for (done, point) in points.iter().enumerate() {
            assert!(done + 1 < points.len() || again.fingerprint() != built.fingerprint());
            let slab: Vec<_> = point.iter().map(|&index| Stripe::solid(index, 1)).collect();
            again.select_hyperslab(Operator::Or, &slab).unwrap();
        }
        assert_eq!(again.fingerprint(), built.fingerprint(), "seed {seed}");
    }
}

#[test]
fn the_runs_of_a_box_are_estimated_closely() {
    for seed in 0..2000 {
        let rng = &mut Rng::with_seed(seed);
        let dims = random_dims(rng);
        let side = |&size: &u64| {
            let start = rng.u64(..size) * rng.u64(..2);
            Stripe::solid(start, if rng.bool() { size - start } else { rng.u64(1..=size - start) })
        };
        let slab: Vec<_> = dims.iter().map(side).collect();
        let chunk: Point = dims.iter().map(|&size| rng.u64(1..=size * 2).min(size)).collect();
        let grid = grid(&dims, &chunk);
        let positions: BTreeSet<_> = points_of(&slab).iter().map(|point| position(point, &grid)).collect();
        let exact = positions.iter().filter(|&position| !positions.contains(&(position + 1))).count() as u64;
        let estimate = if dims.is_empty() { space(&dims) } else { hyperslab(&dims, &slab) }.runs(&chunk);
        assert!((exact..=2 * exact + 1).contains(&estimate), "seed {seed}: {estimate} for {exact}");
    }
}

fn tile(file: u64, memory: u64, run: u64, loops: &[(u64, u64, u64)]) -> Tile {
    Tile { file, memory, run, loops: loops.iter().map(|&(count, file, memory)| Loop { count, file, memory }).collect() }
}

#[test]
fn affine_transfers_are_one_tile() {
    let one = |file: &Dataspace, memory: &Dataspace, chunk: &[u64], range, expected| {
        assert_eq!(tiles(&Mapping::new(file, memory, &grid(file.dims(), chunk)).unwrap(), range), [expected]);
    };
    let (cube, halo) = (block(&[40; 3], &[20; 3], &[20; 3]), block(&[22; 3], &[1; 3], &[20; 3]));
    let rows = [(20, 400, 484), (20, 20, 22)];
    one(&cube, &halo, &[20; 3], 0..u64::MAX, tile(56_000, 507, 20, &rows));
    one(&cube, &space(&[8000]), &[20; 3], 0..u64::MAX, tile(56_000, 0, 8000, &[]));
    one(&space(&[8000]), &halo, &[100], 0..u64::MAX, tile(0, 507, 20, &rows));
    one(&space(&[1, 1, 950]), &space(&[950]), &[1, 1, 100], 7..933, tile(7, 7, 926, &[]));
    one(&space(&[30, 30]), &space(&[900]), &[30, 30], 7..833, tile(7, 7, 826, &[]));
    let field = hyperslab(&[50, 8], &[stripe(0, 1, 50, 1), stripe(3, 1, 1, 1)]);
    one(&hyperslab(&[100], &[stripe(1, 2, 50, 1)]), &field, &[10], 0..100, tile(1, 3, 1, &[(50, 2, 8)]));
    let chunks = [(4, 32, 32), (4, 8, 4), (2, 4, 16)];
    one(&space(&[8, 16]), &space(&[8, 16]), &[2, 4], 0..128, tile(0, 0, 4, &chunks));
}

#[test]
fn a_window_of_a_huge_selection_is_exact() {
    // 2^45 elements, in chunks of 2^18.
    let (dims, side) = ([1 << 15; 3], 1 << 15);
    let memory = block(&[side + 2; 3], &[1; 3], &dims);
    let mapping = Mapping::new(&space(&dims), &memory, &grid(&dims, &[64; 3])).unwrap();
    let (last, pitch) = ((1 << 45) - (1 << 18), side + 2);
    let corner = row_major(&[side - 63; 3], memory.dims());
    assert_eq!(
        tiles(&mapping, last..u64::MAX),
        [tile(last, corner, 64, &[(64, 4096, pitch * pitch), (64, 64, pitch)])]
    );
    assert_eq!(tiles(&mapping, 0..u64::MAX).iter().map(Tile::elements).collect::<Vec<_>>(), [1 << 45]);
    assert_eq!(space(&dims).runs(&[64; 3]), 1);

    let dims = [1 << 30, 1 << 30];
    let sparse = hyperslab(&dims, &[stripe(5, 1 << 29, 2, 1), stripe(7, 1 << 28, 4, 1)]);
    let grid = grid(&dims, &[2, 2]);
    let mapping = Mapping::new(&sparse, &space(&[8]), &grid).unwrap();
    let after_first_row = position(&[5, 7 + (3 << 28)], &grid) + 1;
    assert_eq!(mapping.next(after_first_row), Some(position(&[5 + (1 << 29), 7], &grid)));
}

#[test]
fn billions_of_blocks_combine_without_expanding() {
    let (dims, n) = ([1 << 50], 5_000_000_000);
    let same = |a, operator, b, expected| {
        let mut space = hyperslab(&dims, &[a]);
        space.select_hyperslab(operator, &[b]).unwrap();
        assert_eq!(space.fingerprint(), hyperslab(&dims, &[expected]).fingerprint(), "{a:?} {operator:?} {b:?}");
    };
    same(stripe(0, 4, n, 2), Operator::Or, stripe(4 * n, 4, n, 2), stripe(0, 4, 2 * n, 2));
    same(stripe(0, 4, n, 1), Operator::Or, stripe(1, 4, n, 2), stripe(0, 4, n, 3));
    same(stripe(0, 4, n, 1), Operator::Or, stripe(2, 4, n, 1), stripe(0, 2, 2 * n, 1));
    same(stripe(0, 2, n, 1), Operator::Xor, stripe(1, 2, n, 1), Stripe::solid(0, 2 * n));
    same(stripe(0, 2, 3 * n, 1), Operator::And, stripe(0, 3, 2 * n, 1), stripe(0, 6, n, 1));
    same(Stripe::solid(0, 5 * n), Operator::NotB, stripe(0, 5, n, 2), stripe(2, 5, n, 3));
    same(stripe(1, 3, UNLIMITED, 2), Operator::And, Stripe::solid(0, 3 * n), stripe(1, 3, n, 2));

    let mut space = hyperslab(&dims, &[stripe(0, 7, n, 1)]);
    let refused = space.select_hyperslab(Operator::Or, &[stripe(2, 7, n, 2)]);
    assert!(matches!(refused, Err(SelectionError::TooIrregular { .. })));
    assert_eq!(space.selected(), n);
}

#[test]
fn many_blocks_in_any_order_are_merged_by_halves() {
    let mut order: Vec<u64> = (0..30_000).collect();
    Rng::with_seed(1).shuffle(&mut order);
    let mut space = space(&[1 << 20]);
    space.select_none();
    for i in order {
        space.select_hyperslab(Operator::Or, &[Stripe::solid(i * 8, 1 + i % 3)]).unwrap();
    }
    assert_eq!((space.selected(), space.runs(&[1 << 20])), (60_000, 30_000));
}

#[test]
fn errors_name_their_cause() {
    let mut file = block(&[10, 10], &[2, 8], &[2, 3]);
    assert_eq!(file.check_within(&[10, 10]), Err(SelectionError::Outside { dimension: 1, index: 10, size: 10 }));
    assert_eq!(file.check_within(&[10]), Err(SelectionError::Rank { selection: 2, extent: 1 }));
    let map = |memory: &Dataspace| Mapping::new(&file, memory, &grid(&[20, 20], &[5, 5])).unwrap_err().to_string();
    assert_eq!(map(&space(&[7])), "the file selection has 6 elements, but the memory selection has 7");
    assert_eq!(
        map(&block(&[6], &[1], &[6])),
        "in the memory dataspace, the selection reaches index 6 of dimension 0, whose size is 6"
    );
    file.set_offset(&[-3, 0]).unwrap();
    assert_eq!(file.check_within(&[20, 20]), Err(SelectionError::Offset { dimension: 0, index: -1 }));
    for slab in [[Stripe::solid(0, 1 << 32); 2], [stripe(2, 1 << 63, 3, 1); 2]] {
        assert!(matches!(file.select_hyperslab(Operator::Set, &slab), Err(SelectionError::Overflow(_))));
    }
}

#[test]
fn sequences_and_blocks_list_the_selection() {
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let dims = random_dims(rng);
        let (space, points) = random_selection(rng, &dims);
        let mut sequences = Sequences::new(&space).unwrap();
        let runs: Vec<_> = sequences.clone().collect();
        assert!(runs.is_sorted_by(|a, b| a.end != b.start), "seed {seed}");
        let places = std::iter::from_fn(|| sequences.next_up_to(rng.u64(1..20))).flatten();
        assert_eq!(places.map(|place| space.coords_of(place).to_vec()).collect::<Vec<_>>(), points, "seed {seed}");
        if space.kind() == Kind::Hyperslabs {
            let sides = |(low, high): (Coords, Coords)| -> Slab {
                low.iter().zip(high).map(|(&low, high)| Stripe::solid(low, high + 1 - low)).collect()
            };
            let mut listed: Vec<_> = space.blocks(0..u64::MAX).unwrap().flat_map(|b| points_of(&sides(b))).collect();
            listed.sort();
            assert_eq!(listed, points, "seed {seed}");
        }
    }
}

#[test]
fn projections_match_the_model() {
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let dims = random_dims(rng);
        let ((source, points), (part, wanted)) = (random_selection(rng, &dims), random_selection(rng, &dims));
        let (target, partners) = random_memory(rng, &source, &points);
        let wanted = BTreeSet::from_iter(wanted);
        let expected = points.iter().zip(&partners).filter(|(point, _)| wanted.contains(*point));
        let found = Sequences::new(&source.project(&part, &target).unwrap()).unwrap().flatten();
        assert!(found.eq(expected.map(|(_, partner)| row_major(partner, target.dims()))), "seed {seed}");
    }
}
