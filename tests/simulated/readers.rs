//! A reader beside a writer, on real files and locks, with the turns that they take fixed.

use std::path::Path;
use std::rc::Rc;

use h5keel_engine::properties::{DatasetCreation, Driver};
use h5keel_engine::{Dataset, Durability, File};
use h5keel_format::filter::Filter;
use h5keel_format::{Extent, UNLIMITED};
use h5keel_io::Posix;
use h5keel_protocol::Solo;

use crate::harness::*;

fn open(path: &Path, how: Open) -> Rc<File> {
    Seat::new(Rc::new(Solo), Rc::new(Posix)).open(path, how).unwrap()
}

fn series(file: &Rc<File>, name: &str, chunk: u64, filters: &[u16]) -> Dataset {
    let extent = Extent::Simple { dims: [0][..].into(), max: [UNLIMITED][..].into() };
    create(file, name, &extent, &chunked(&[chunk], filters)).unwrap()
}

/// Element `at` is `at + 1`.
fn append(dataset: &Dataset, at: u64) {
    dataset.set_extent(&[at + 1]).unwrap();
    write(dataset, block(dataset, &[at], &[1]), &[at as i32 + 1], false).unwrap();
    dataset.node.file.flush(Durability::KilledProcess).unwrap();
}

fn all(dataset: &Dataset) -> Vec<i32> {
    read(dataset, block(dataset, &[0], dataset.description().unwrap().extent.dims()), false).unwrap()
}

#[test]
fn space_is_reused_only_while_no_reader_has_the_file_open() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("series.h5");
    let writer = open(path, Open::Create);
    // Every version of every chunk has one size and a good checksum, so any could pass for another.
    let written = series(&writer, "series", 4, &[Filter::FLETCHER32]);
    (0..2).for_each(|at| append(&written, at));

    let seen = dataset(&open(path, Open::Read), "series").unwrap();
    assert_eq!(all(&seen), [1, 2]);
    (2..60).for_each(|at| append(&written, at));
    assert_eq!(all(&seen), [1, 2]);

    drop(seen);
    // Freed space is taken up only once there are a few pages of it.
    (60..400).for_each(|at| append(&written, at));
    let size = writer.size();
    (400..420).for_each(|at| append(&written, at));
    assert_eq!(writer.size(), size);
}

#[test]
fn a_reader_never_pairs_a_new_header_with_an_old_index() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("series.h5");
    let writer = open(path, Open::Create);
    // Reading the root group reads ahead over the series' index, and not over its anchor.
    let pad = |name: &str| {
        let padding = create(&writer, name, &Extent::fixed(&[20_000]), &DatasetCreation::default()).unwrap();
        write(&padding, block(&padding, &[0], &[1]), &[1], false).unwrap();
    };
    ["a", "b", "c"].into_iter().for_each(pad);
    let written = series(&writer, "series", 1, &[]);
    pad("d");
    append(&written, 0);
    let _first_reader = open(path, Open::Read);
    append(&written, 1);

    let reader = open(path, Open::Read);
    append(&written, 2);
    assert_eq!(all(&dataset(&reader, "series").unwrap()), [1, 2, 3]);
}

#[test]
fn a_second_writer_is_refused_unless_it_comes_through_mpi() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut seat) = (&folder.path().join("series.h5"), Seat::new(Rc::new(Solo), Rc::new(Posix)));
    let writer = open(path, Open::Create);
    append(&series(&writer, "series", 4, &[]), 0);
    for how in [Open::Write, Open::Create] {
        let refusal = seat.open(path, how).err().expect("it is refused").to_string();
        assert!(refusal.contains("another program is writing it"), "{refusal}");
    }
    assert_eq!(all(&dataset(&open(path, Open::Read), "series").unwrap()), [1]);
    seat.access.driver = Driver::Mpi;
    seat.open(path, Open::Write).unwrap().close().unwrap();
    writer.close().unwrap();
    open(path, Open::Write).close().unwrap();
}
