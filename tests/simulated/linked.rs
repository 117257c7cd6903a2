//! The ways from one file into another, on several ranks: virtual datasets, external links and mounts.

use h5keel_engine::Scope;
use h5keel_engine::error::Error;
use h5keel_engine::open_files::Rights;
use h5keel_engine::properties::*;
use h5keel_engine::refusal::MountRefusal;
use h5keel_format::Extent;
use h5keel_format::message::Target;
use h5keel_format::selection::Dataspace;

use crate::harness::{bytes, create, int};
use crate::process::*;

/// Makes a file whose virtual dataset "all" has a stretch for each of `sources`, and the fill value -1.
fn make_virtual(process: &Process, sources: &[&str]) -> PlainFile {
    let extent = Extent::fixed(&[RANKS * sources.len() as u64]);
    let mapping = |(name, number): (&&str, u64)| {
        let mut selection = Dataspace::new(extent.clone());
        selection.select_block(&[number * RANKS], &[RANKS]);
        let source = Dataspace::new(Extent::fixed(&[RANKS]));
        VirtualMapping { selection, file: name.as_bytes().into(), dataset: b"data".into(), source }
    };
    let creation = DatasetCreation {
        layout: Layout::Virtual,
        mappings: sources.iter().zip(0..).map(mapping).collect(),
        fill: Fill::Value { datatype: int(), bytes: bytes(&[-1]).into() },
        ..DatasetCreation::default()
    };
    let file = process.create("virtual.h5", &parallel(CloseDegree::Default)).unwrap();
    create(file.model(), "all", &extent, &creation).unwrap();
    file
}

#[test]
fn a_virtual_dataset_gathers_its_sources_collectively_and_independently() {
    on_ranks(|process| {
        process.make_series("a.h5", |rank| 10 + rank);
        process.make_series("b.h5", |rank| 20 + rank);
        process.make_series("c.h5", |rank| 30 + rank);
        process.close(make_virtual(process, &["a.h5", "b.h5", "absent.h5", "c.h5"])).unwrap();
        let expected = [10, 11, 12, 20, 21, 22, -1, -1, -1, 30, 31, 32];

        let file = process.open("virtual.h5", Rights::READ, &parallel(CloseDegree::Default)).unwrap();
        let all = process.dataset(&file, "all").unwrap();
        // Each rank's share reaches over two mappings.
        let start = 4 * process.rank;
        assert_eq!(process.read(&all, start, 4, Mode::Collective).unwrap(), expected[start as usize..][..4]);
        if process.rank == 1 {
            assert_eq!(process.read(&all, 0, 12, Mode::Independent).unwrap(), expected);
        }
        // A rank opens only the sources that it has read.
        assert_eq!(process.files.all().len() - 1, [2, 3, 1][process.rank as usize]);

        let outcome = process.read(&all, if process.rank == 2 { 11 } else { 0 }, 2, Mode::Collective);
        match outcome.unwrap_err() {
            Error::Agreed { failure, .. } => assert!(failure.rank == 2 && process.rank != 2),
            own => assert!(matches!(own, Error::Selection(_)) && process.rank == 2, "{own}"),
        }
        process.close(file).unwrap();
    });
}

#[test]
fn a_write_to_a_virtual_dataset_reaches_sources_that_the_ranks_have_open() {
    on_ranks(|process| {
        process.make_series("a.h5", |_| 0);
        let source = process.open("a.h5", Rights::WRITE, &parallel(CloseDegree::Default)).unwrap();
        let file = make_virtual(process, &["a.h5"]);
        let all = process.dataset(&file, "all").unwrap();
        process.write(&all, process.rank, &[7 + process.rank as i32], Mode::Collective).unwrap();
        assert_eq!(process.files.all().len(), 2);
        process.close(file).unwrap();
        process.close(source).unwrap();
        assert_eq!(process.stored("a.h5", "data"), [7, 8, 9]);
    });
}

#[test]
fn ranks_take_turns_to_write_to_sources_that_nobody_has_open() {
    on_ranks(|process| {
        process.make_series("a.h5", |_| 0);
        process.make_series("b.h5", |_| 0);
        let file = make_virtual(process, &["a.h5", "b.h5"]);
        let all = process.dataset(&file, "all").unwrap();
        // The share of rank 1 reaches over both sources.
        let first = 2 * process.rank as i32;
        process.write(&all, 2 * process.rank, &[first + 1, first + 2], Mode::Collective).unwrap();
        assert_eq!(process.read(&all, 0, 6, Mode::Collective).unwrap(), [1, 2, 3, 4, 5, 6]);
        process.close(file).unwrap();
        assert_eq!([process.stored("a.h5", "data"), process.stored("b.h5", "data")], [[1, 2, 3], [4, 5, 6]]);
    });
}

#[test]
fn an_external_link_opens_its_file_on_all_ranks_for_as_long_as_an_object_is_open() {
    on_ranks(|process| {
        process.make_series("target.h5", |rank| 1 + rank);
        let file = process.create("links.h5", &parallel(CloseDegree::Default)).unwrap();
        for (name, target) in [("there", "target.h5"), ("nowhere", "absent.h5")] {
            let target = Target::External { file: target.into(), path: b"/".into() };
            process.route(&file).prepare(name.as_bytes(), &LinkCreation::default()).unwrap().link(target).unwrap();
        }
        let dangling = process.dataset(&file, "nowhere/data").err().unwrap();
        assert!(matches!(&dangling, Error::ExternalFile { name, .. } if name == "absent.h5"), "{dangling}");

        let data = process.dataset(&file, "there/data").unwrap();
        let target = data.dataset.node.file.clone();
        assert_eq!(u64::from(target.ranks()), RANKS);
        assert_eq!(data.place.location().current_path().unwrap(), b"/data");
        process.close(file).unwrap();

        assert_eq!(process.read(&data, 0, RANKS, Mode::Collective).unwrap(), [1, 2, 3]);
        process.write(&data, process.rank, &[4 + process.rank as i32], Mode::Collective).unwrap();
        drop(data);
        process.files.close_released().unwrap();
        assert!(target.is_closed());
        assert_eq!(process.stored("target.h5", "data"), [4, 5, 6]);
    });
}

#[test]
fn a_mounted_file_covers_a_group_and_stays_open_until_it_is_unmounted() {
    on_ranks(|process| {
        let access = &parallel(CloseDegree::Default);
        process.make_series("child.h5", |rank| 1 + rank);
        let parent = process.create("parent.h5", access).unwrap();
        let route = process.route(&parent);
        route
            .create(b"point", &LinkCreation::default(), |near| near.node.create_group(&GroupCreation::default()))
            .unwrap();
        drop(route);
        let hidden = process.new_dataset(&parent, "point/data");
        process.write(&hidden, process.rank, &[-1], Mode::Collective).unwrap();

        let child = process.open("child.h5", Rights::WRITE, access).unwrap();
        let mount = |file: &PlainFile| process.files.mount(&process.route(&parent), b"point", file.clone());
        assert!(matches!(mount(&parent), Err(Error::Mount(MountRefusal::Cycle))));
        mount(&child).unwrap();
        assert!(matches!(mount(&child), Err(Error::Mount(MountRefusal::AlreadyMounted))));
        let model = child.model().clone();
        process.close(child).unwrap();

        let data = process.dataset(&parent, "point/data").unwrap();
        assert_eq!(data.place.location().current_path().unwrap(), b"/point/data");
        assert_eq!(process.read(&data, 0, RANKS, Mode::Collective).unwrap(), [1, 2, 3]);
        process.write(&data, process.rank, &[4 + process.rank as i32], Mode::Collective).unwrap();

        let unmount = || process.files.unmount(process.route(&parent).find(b"point", Scope::Private)?, process);
        unmount().unwrap();
        assert!(model.is_closed());
        assert!(matches!(unmount(), Err(Error::Mount(MountRefusal::NotAPoint))));
        let uncovered = process.dataset(&parent, "point/data").unwrap();
        assert_eq!(process.read(&uncovered, 0, RANKS, Mode::Collective).unwrap(), [-1; 3]);
        process.close(parent).unwrap();
        assert_eq!(process.stored("child.h5", "data"), [4, 5, 6]);
    });
}
