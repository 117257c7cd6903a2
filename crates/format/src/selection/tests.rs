//! Selections and mappings against a model that lists every element.

use std::collections::BTreeSet;
use std::ops::Range;

use h5keel_judge::property::check;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::{array, option};

use super::model::*;
use super::*;
use crate::UNLIMITED;

fn grid(dims: &[u64], chunk: &[u64]) -> Grid {
    Grid { chunk: chunk.into(), region: Region::covering(dims, chunk) }
}

fn row_major(point: &[u64], dims: &[u64]) -> u64 {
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
    let chunk_side = |size| (1..=size + 1, 1..=size * 2).prop_map(|(a, b): (u64, u64)| a.min(b));
    let file = dims().prop_flat_map(move |dims| (Just(dims.clone()), recipe(&dims), each_dimension(&dims, chunk_side)));
    // The region either covers the extent, or reaches this many chunks before and from the selection's bounds.
    let margins = option::of(array::uniform::<_, RANK>((0..2_u64, 1..3_u64)));
    let cases = (file, memory_recipe(), any::<[Offset; 2]>(), margins, any::<[(Index, Index); 5]>());
    check(2500, cases, |((dims, file, chunk), memory, offsets, margins, windows)| {
        let (mut file, mut points) = file.build(&dims);
        let (mut memory, mut places) = memory.build(&file, &points);
        apply_offset(offsets[0], &mut file, &mut points);
        apply_offset(offsets[1], &mut memory, &mut places);
        assert_eq!(file.selected(), points.len() as u64);
        file.check_within(file.dims()).unwrap();

        let along = |d: usize| points.iter().map(move |point| point[d]);
        let bounds = (0..dims.len()).map(|d| along(d).min().zip(along(d).max())).collect::<Option<(Coords, Coords)>>();
        assert_eq!(file.bounds(), bounds);

        let mut grid = grid(file.dims(), &chunk);
        if let Some(((low, high), margins)) = bounds.zip(margins) {
            for (d, size) in chunk.iter().enumerate() {
                grid.region.origin[d] = (low[d] / size).saturating_sub(margins[d].0);
                grid.region.shape[d] = high[d] / size + margins[d].1 - grid.region.origin[d];
            }
        }
        let mapping = Mapping::new(&file, &memory, &grid).unwrap();
        let pair = |(point, place): (&Point, &Point)| (position(point, &grid), row_major(place, memory.dims()));
        let mut expected: Vec<_> = points.iter().zip(&places).map(pair).collect();
        expected.sort_by_key(|pair| pair.0);

        let total = grid.region.count() * grid.chunk_elements();
        let windows = windows.map(|(start, len)| {
            let start = start.index(total as usize + 1) as u64;
            start..start + len.index((total + 2 - start) as usize) as u64
        });
        for range in windows.into_iter().chain(Some(0..u64::MAX)) {
            let mut found: Vec<_> = tiles(&mapping, range.clone()).iter().flat_map(pairs_of).collect();
            found.sort_by_key(|pair| pair.0);
            let wanted: Vec<_> = expected.iter().copied().filter(|pair| range.contains(&pair.0)).collect();
            assert_eq!(found, wanted, "{range:?}");
            for from in [range.start, range.end] {
                let next = expected.iter().map(|pair| pair.0).find(|&position| position >= from);
                assert_eq!(mapping.next(from), next, "from {from}");
            }
        }
    });
}

#[test]
fn equal_sets_have_equal_fingerprints() {
    let cases = selection().prop_flat_map(|(dims, recipe)| {
        let turns = Just((0..dims.iter().product()).collect::<Vec<u64>>()).prop_shuffle();
        (Just(dims), Just(recipe), turns)
    });
    check(300, cases, |(dims, recipe, turns)| {
        let (built, mut points) = recipe.build(&dims);
        if built.kind() == Kind::Points || dims.is_empty() {
            return;
        }
        points.sort_by_key(|point| turns[row_major(point, &dims) as usize]);
        let mut again = space(&dims);
        again.select_none();
        for (done, point) in points.iter().enumerate() {
            assert!(done + 1 < points.len() || again.fingerprint() != built.fingerprint());
            let slab: Vec<_> = point.iter().map(|&index| Stripe::solid(index, 1)).collect();
            again.select_hyperslab(Operator::Or, &slab).unwrap();
        }
        assert_eq!(again.fingerprint(), built.fingerprint());
    });
}

#[test]
fn the_runs_of_a_box_are_estimated_closely() {
    let side = |size: u64| {
        prop_oneof![Just(0), 0..size].prop_flat_map(move |start| {
            prop_oneof![Just(size - start), 1..=size - start].prop_map(move |len| Stripe::solid(start, len))
        })
    };
    let chunk_side = |size: u64| (1..=size * 2).prop_map(move |side| side.min(size));
    let cases = dims().prop_flat_map(move |dims| {
        (Just(dims.clone()), each_dimension(&dims, side), each_dimension(&dims, chunk_side))
    });
    check(2000, cases, |(dims, slab, chunk)| {
        let grid = grid(&dims, &chunk);
        let positions: BTreeSet<_> = points_of(&slab).iter().map(|point| position(point, &grid)).collect();
        let exact = positions.iter().filter(|&position| !positions.contains(&(position + 1))).count() as u64;
        let estimate = if dims.is_empty() { space(&dims) } else { hyperslab(&dims, &slab) }.runs(&chunk);
        assert!((exact..=2 * exact + 1).contains(&estimate), "{estimate} for {exact}");
    });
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
    check(1, Just((0..30_000).collect::<Vec<u64>>()).prop_shuffle(), |order| {
        let mut space = space(&[1 << 20]);
        space.select_none();
        for i in order {
            space.select_hyperslab(Operator::Or, &[Stripe::solid(i * 8, 1 + i % 3)]).unwrap();
        }
        assert_eq!((space.selected(), space.runs(&[1 << 20])), (60_000, 30_000));
    });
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
    check(600, (selection(), vec(1..20_u64, 1..32)), |((dims, recipe), limits)| {
        let (space, points) = recipe.build(&dims);
        let mut sequences = Sequences::new(&space).unwrap();
        let runs: Vec<_> = sequences.clone().collect();
        assert!(runs.is_sorted_by(|a, b| a.end != b.start));
        let places = limits.iter().cycle().map_while(|most| sequences.next_up_to(*most)).flatten();
        assert_eq!(places.map(|place| space.coords_of(place).to_vec()).collect::<Vec<_>>(), points);
        if space.kind() == Kind::Hyperslabs {
            let sides = |(low, high): (Coords, Coords)| -> Slab {
                low.iter().zip(high).map(|(&low, high)| Stripe::solid(low, high + 1 - low)).collect()
            };
            let mut listed: Vec<_> = space.blocks(0..u64::MAX).unwrap().flat_map(|b| points_of(&sides(b))).collect();
            listed.sort();
            assert_eq!(listed, points);
        }
    });
}

#[test]
fn projections_match_the_model() {
    let pair = dims().prop_flat_map(|dims| (Just(dims.clone()), recipe(&dims), recipe(&dims)));
    check(600, (pair, memory_recipe()), |((dims, source, part), target)| {
        let (source, points) = source.build(&dims);
        let (part, wanted) = part.build(&dims);
        let (target, partners) = target.build(&source, &points);
        let wanted = BTreeSet::from_iter(wanted);
        let expected = points.iter().zip(&partners).filter(|(point, _)| wanted.contains(*point));
        let found = Sequences::new(&source.project(&part, &target).unwrap()).unwrap().flatten();
        assert!(found.eq(expected.map(|(_, partner)| row_major(partner, target.dims()))));
    });
}
