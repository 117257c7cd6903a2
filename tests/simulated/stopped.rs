//! A job is stopped after each of its writes in turn, and what it leaves is one of the states that it asked for.

use std::cell::RefCell;
use std::rc::Rc;

use h5keel_engine::properties::{DatasetCreation, GroupCreation, LinkAccess, LinkCreation};
use h5keel_engine::{Attribute, CopyOptions, Dataset, Durability, File, Node, Scope};
use h5keel_format::filter::Filter;
use h5keel_format::superblock::Superblock;
use h5keel_format::{Extent, UNLIMITED};
use h5keel_io::Memory;
use h5keel_protocol::{Rank, Solo};
use h5keel_sim::Simulation;

use crate::harness::*;
use crate::watched::{Operation, Watched};

const NAME: &str = "stopped.h5";

fn open(memory: &Memory, how: Open) -> Rc<File> {
    Seat::new(Rc::new(Solo), Rc::new(memory.clone())).open(NAME, how).unwrap()
}

/// Runs `edit` on a file that `prepare` has made, and then closes it. Returns the file as it is before each write, and
/// at the end.
fn states(ranks: Rank, prepare: impl Fn(&Rc<File>), edit: impl Fn(&Rc<File>, Rank) + 'static) -> Vec<Memory> {
    let (memory, left) = (Memory::default(), Rc::new(RefCell::new(Vec::new())));
    let file = open(&memory, Open::Create);
    prepare(&file);
    file.close().unwrap();
    let (shared, kept) = (memory.clone(), left.clone());
    Simulation::new(ranks).run(move |comm| {
        let (rank, memory, noted) = (comm.rank(), shared.clone(), kept.clone());
        let hook = Rc::new(move |operation: Operation<'_>| {
            if matches!(operation, Operation::Write(..) | Operation::Resize(_)) {
                noted.borrow_mut().push(Memory::from(memory.bytes().clone()));
            }
            Ok(())
        });
        let file = Seat::new(comm, Rc::new(Watched { memory: shared.clone(), hook })).open(NAME, Open::Write).unwrap();
        edit(&file, rank);
        file.close().unwrap();
    });
    let mut states = left.take();
    states.push(memory);
    states.iter().for_each(|state| h5keel_judge::assert_sound(Rc::new(state.clone()), NAME.as_ref(), true));
    states
}

fn find(file: &Rc<File>, path: &str) -> Option<Node> {
    file.root().resolve(path.as_bytes(), &LinkAccess::default(), Scope::Private).ok()
}

fn group(file: &Rc<File>, path: &str) -> Node {
    let (root, linking) = (file.root(), LinkCreation::default());
    let new = root.create_group(&GroupCreation::default()).unwrap();
    root.prepare_link(path.as_bytes(), &linking, &LinkAccess::default()).unwrap().link_new(&new).unwrap();
    new
}

fn holder_of(file: &Rc<File>, path: &str) -> (Node, Vec<u8>) {
    let (above, name) = path.rsplit_once('/').unwrap();
    (file.root().resolve(above.as_bytes(), &LinkAccess::default(), Scope::Structural).unwrap(), name.into())
}

fn relink(file: &Rc<File>, from: &str, to: &str) {
    let ((holder, name), linking) = (holder_of(file, from), LinkCreation::default());
    let link = holder.link(&name, Scope::Structural).unwrap().unwrap();
    file.root()
        .prepare_link(to.as_bytes(), &linking, &LinkAccess::default())
        .unwrap()
        .take_link(&holder, &link)
        .unwrap();
}

fn series(file: &Rc<File>, name: &str, chunk: u64, filters: &[u16], length: u64) -> Dataset {
    let extent = Extent::Simple { dims: [length][..].into(), max: [UNLIMITED][..].into() };
    let dataset = create(file, name, &extent, &chunked(&[chunk], filters)).unwrap();
    count_up(&dataset, 0..length, false);
    dataset
}

fn count_up(dataset: &Dataset, range: std::ops::Range<u64>, collective: bool) {
    let values: Vec<_> = range.clone().map(|at| at as i32 + 1).collect();
    write(dataset, block(dataset, &[range.start], &[range.end - range.start]), &values, collective).unwrap();
}

fn all(dataset: &Dataset) -> Vec<i32> {
    read(dataset, block(dataset, &[0], dataset.description().unwrap().extent.dims()), false).unwrap()
}

#[test]
fn objects_that_swap_places_are_always_in_a_group() {
    // With twelve more members, a group's links are in a heap.
    for (ranks, others) in [(1, 0), (3, 0), (1, 12)] {
        let prepare = |file: &Rc<File>| {
            ["a", "b", "doomed"].into_iter().for_each(|name| drop(group(file, name)));
            (0..others).for_each(|n| ["a", "b"].iter().for_each(|above| drop(group(file, &format!("{above}/{n}")))));
            for (path, length) in [("a/x", 1), ("b/x", 2), ("doomed/y", 3)] {
                series(file, path, 4, &[], length);
            }
        };
        let edit = |file: &Rc<File>, _| {
            for (from, to) in [("a/x", "a/aside"), ("b/x", "a/x"), ("a/aside", "b/x"), ("doomed/y", "b/y")] {
                relink(file, from, to);
            }
            file.root().unlink(b"doomed").unwrap();
        };
        let states = states(ranks, prepare, edit);
        let lengths = |state: &Memory, paths: &[&str]| -> Vec<usize> {
            let file = open(state, Open::Read);
            paths.iter().filter_map(|path| find(&file, path)).map(|node| all(&Dataset { node }).len()).collect()
        };
        let places = ["a/x", "b/x", "b/y", "doomed/y", "a/x.moving", "b/x.moving"];
        for state in &states {
            assert!((1..=3).all(|length| lengths(state, &places).contains(&length)));
        }
        let (last, file) = (states.last().unwrap(), open(states.last().unwrap(), Open::Read));
        assert_eq!(lengths(last, &places), [2, 1, 3]);
        assert!(places[..3].iter().all(|path| find(&file, path).unwrap().hard_links().unwrap() == 1));
    }
}

#[test]
fn a_shrink_is_whole_or_absent_and_uncommitted_rows_never_return() {
    for (ranks, filters) in [1, 3].into_iter().flat_map(|ranks| [&[][..], &[Filter::DEFLATE]].map(|it| (ranks, it))) {
        // Each is a list of extents. What a growth adds at the end is written.
        for steps in [&[45][..], &[45, 70], &[75], &[62, 45]] {
            let edit = move |file: &Rc<File>, rank| {
                let data = dataset(file, "data").unwrap();
                for &length in steps {
                    data.set_extent(&[length]).unwrap();
                    if length > 55 && rank == 0 {
                        count_up(&data, 55..length, false);
                    }
                }
            };
            let (least, last) = (steps.iter().min().unwrap().min(&55), *steps.last().unwrap());
            let new: Vec<_> = (0..last).map(|at| if at < *least || at >= 55 { at as i32 + 1 } else { 0 }).collect();
            for state in states(ranks, |file| drop(series(file, "data", 20, filters, 55)), edit) {
                // A program that edits something else comes between.
                let file = open(&state, Open::Write);
                group(&file, "other");
                file.close().unwrap();
                let data = dataset(&open(&state, Open::Write), "data").unwrap();
                let mut found = all(&data);
                assert!(found == new || found.iter().copied().eq(1..=55), "{ranks} {filters:?} {steps:?}: {found:?}");
                found.resize(100, 0);
                data.set_extent(&[100]).unwrap();
                assert_eq!(all(&data), found, "{ranks} {filters:?} {steps:?}");
            }
        }
    }
}

#[test]
fn trimming_a_dataset_again_and_again_takes_no_space_for_its_chunks() {
    let memory = Memory::default();
    let file = open(&memory, Open::Create);
    let data = series(&file, "data", 100_000, &[], 100_000);
    for length in (99_900..100_000).rev() {
        file.flush(Durability::KilledProcess).and_then(|()| data.set_extent(&[length])).unwrap();
    }
    let addr = data.chunks(0..1).unwrap()[0].addr as usize;
    file.close().unwrap();
    assert!(memory.bytes().len() < 450_000);
    // Stock relies on this when it grows the dataset.
    assert!(memory.bytes()[addr + 4 * 99_900..addr + 400_000].iter().all(|byte| *byte == 0));
}

#[test]
fn a_group_that_is_emptied_by_moves_and_filled_again_keeps_its_order() {
    let prepare = |file: &Rc<File>| {
        let (root, linking) = (file.root(), LinkCreation::default());
        let ordered = GroupCreation { link_order: h5keel_format::message::Order::Indexed, ..Default::default() };
        let spot = root.prepare_link(b"a", &linking, &LinkAccess::default()).unwrap();
        spot.link_new(&root.create_group(&ordered).unwrap()).unwrap();
        group(file, "b");
        (0..6).for_each(|n| drop(group(file, &format!("a/old{n}"))));
    };
    let edit = |file: &Rc<File>, _| {
        (0..6).for_each(|n| relink(file, &format!("a/old{n}"), &format!("b/old{n}")));
        (0..6).for_each(|n| drop(group(file, &format!("a/new{n}"))));
    };
    let file = open(states(1, prepare, edit).last().unwrap(), Open::Read);
    let mut links = find(&file, "a").unwrap().links(Scope::Private).unwrap();
    links.sort_by_key(|link| link.order);
    assert!(links.iter().map(|link| link.name.clone()).eq((0..6).map(|n| format!("new{n}").into_bytes())));
}

/// Over a thousand entries on each of these ranks are more than all can be told of.
const CROWD: Rank = 32;
const EACH: u64 = 1100;

#[test]
fn a_write_of_very_many_chunks_publishes_nothing() {
    let (filters, added) = (&[Filter::FLETCHER32], 2 * EACH * u64::from(CROWD));
    let edit = move |file: &Rc<File>, rank| {
        let growing = Extent::Simple { dims: [3][..].into(), max: [UNLIMITED][..].into() };
        let new = create(file, "new", &growing, &chunked(&[2], filters)).unwrap();
        count_up(&new, 0..3, true);
        for data in [new, dataset(file, "old").unwrap()] {
            for first in [3, 3 + added] {
                data.set_extent(&[first + added]).unwrap();
                let mine = first + 2 * EACH * u64::from(rank);
                count_up(&data, mine..mine + 2 * EACH, true);
            }
            let around = read(&data, block(&data, &[added], &[6]), true).unwrap();
            assert!(around.into_iter().eq(added as i32 + 1..=added as i32 + 6));
        }
    };
    let memory = Memory::default();
    let file = open(&memory, Open::Create);
    series(&file, "old", 2, filters, 3);
    file.close().unwrap();
    let (before, shared) = (memory.bytes().clone(), memory.clone());
    Simulation::new(CROWD).run(move |comm| {
        let (rank, seat) = (comm.rank(), Seat::new(comm, Rc::new(shared.clone())));
        let file = seat.open(NAME, Open::Write).unwrap();
        edit(&file, rank);
        if rank == 0 {
            let left = Memory::from(shared.bytes().clone());
            assert!(left.bytes().len() > before.len() + 8 * added as usize);
            h5keel_judge::assert_sound(Rc::new(left.clone()), NAME.as_ref(), true);
            let (left, before) = (open(&left, Open::Read), open(&Memory::from(before.clone()), Open::Read));
            assert!(find(&left, "new").is_none() && all(&dataset(&left, "old").unwrap()) == [1, 2, 3]);
            assert_eq!(
                dataset(&left, "old").unwrap().chunks(0..9).unwrap(),
                dataset(&before, "old").unwrap().chunks(0..9).unwrap()
            );
        }
        file.close().unwrap();
    });
    h5keel_judge::assert_sound(Rc::new(memory.clone()), NAME.as_ref(), true);
    for name in ["old", "new"] {
        assert!(all(&dataset(&open(&memory, Open::Read), name).unwrap()).into_iter().eq(1..=3 + 2 * added as i32));
    }
}

#[test]
fn freeing_memory_and_copying_publish_nothing() {
    for ranks in [1, 2] {
        let memory = Memory::default();
        let shared = memory.clone();
        Simulation::new(ranks).run(move |comm| {
            let file = Seat::new(comm, Rc::new(shared.clone())).open(NAME, Open::Create).unwrap();
            let (root, linking, traversal) = (file.root(), LinkCreation::default(), &LinkAccess::default());
            let named = root.commit_datatype(&int(), &Default::default()).unwrap();
            root.prepare_link(b"type", &linking, traversal).unwrap().link_new(&named).unwrap();
            file.flush(Durability::KilledProcess).unwrap();
            let data = create(&file, "data", &Extent::fixed(&[4]), &DatasetCreation::default()).unwrap();
            for step in 0..9 {
                let (charset, extent) = (h5keel_format::message::Charset::Ascii, Extent::fixed(&[2 << 20]));
                let mut heavy = Attribute::new(b"heavy", charset, int(), Some(named.addr), extent).unwrap();
                group(&file, &format!("step {step}")).create_written_attribute(&mut heavy).unwrap();
                count_up(&data, 0..4, true);
            }
            let spot = root.prepare_link(b"copy", &linking, traversal).unwrap();
            spot.copy_object(&data.node, &CopyOptions::new(traversal)).unwrap();
            assert!(shared.bytes().len() > 64 << 20, "the attributes are still in memory");
            let left = open(&shared, Open::Read);
            assert_eq!((left.root().link_count().unwrap(), find(&left, "type").unwrap().hard_links().unwrap()), (1, 1));
            file.close().unwrap();
        });
        h5keel_judge::assert_sound(Rc::new(memory.clone()), NAME.as_ref(), true);
        let file = open(&memory, Open::Read);
        assert_eq!((file.root().link_count().unwrap(), find(&file, "type").unwrap().hard_links().unwrap()), (12, 10));
        assert_eq!(all(&dataset(&file, "copy").unwrap()), [1, 2, 3, 4]);
    }
}

#[test]
fn the_superblock_tells_how_far_the_writer_came() {
    let memory = Memory::default();
    let told = || {
        let superblock = Superblock::decode(&memory.bytes(), 0).unwrap();
        let len = memory.bytes().len() as u64;
        assert!(superblock.end == len || superblock.end < len && superblock.is_being_changed());
        (superblock.was_never_flushed(), superblock.is_being_changed())
    };
    let file = open(&memory, Open::Create);
    assert_eq!(told(), (true, true));
    file.flush(Durability::KilledProcess).unwrap();
    assert_eq!(told(), (false, true));
    let data = series(&file, "data", 4, &[], 4);
    file.flush(Durability::KilledProcess).unwrap();
    assert_eq!(told(), (false, true));
    data.node.file.close().unwrap();
    assert_eq!(told(), (false, false));

    let data = dataset(&open(&memory, Open::Write), "data").unwrap();
    assert_eq!(told(), (false, false));
    count_up(&data, 0..4, false);
    assert_eq!(told(), (false, true));
    data.node.file.close().unwrap();
    assert_eq!(told(), (false, false));
}
