//! Several programs that have one file open, on real files, with locks and without. Their turns are fixed.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use h5keel_engine::error::{Error, Result};
use h5keel_engine::properties::{DatasetCreation, Driver};
use h5keel_engine::{Dataset, Durability, File};
use h5keel_format::filter::Filter;
use h5keel_format::selection::{Dataspace, Placement};
use h5keel_format::{Extent, UNLIMITED};
use h5keel_io::{Memory, Posix, Volume};
use h5keel_protocol::Solo;

use crate::harness::*;
use crate::watched::{Operation, Watched};

fn open_on(volume: Rc<dyn Volume>, path: &Path, how: Open, locking: bool) -> Result<Rc<File>> {
    let mut seat = Seat::new(Rc::new(Solo), volume);
    (seat.access.driver, seat.access.use_locking) = (Driver::Mpi, locking);
    seat.open(path, how)
}

fn open(path: &Path, how: Open, locking: bool) -> Rc<File> {
    open_on(Rc::new(Posix), path, how, locking).unwrap()
}

fn add(file: &Rc<File>, name: &str, value: i32) -> Result<()> {
    let dataset = create(file, name, &Extent::fixed(&[8]), &DatasetCreation::default())?;
    write(&dataset, block(&dataset, &[0], &[8]), &[value; 8], false)
}

fn values(file: &Rc<File>, name: &str) -> Result<Vec<i32>> {
    all(&dataset(file, name)?)
}

fn all(dataset: &Dataset) -> Result<Vec<i32>> {
    read(dataset, block(dataset, &[0], dataset.description()?.extent.dims()), false)
}

/// Runs `test` with locks and without, on a closed file that has a dataset "old" of ones.
fn both_ways(test: fn(&PathBuf, bool)) {
    for locking in [true, false] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("shared.h5");
        let file = open(&path, Open::Create, locking);
        add(&file, "old", 1).and_then(|()| file.close()).unwrap();
        test(&path, locking);
        h5keel_judge::assert_sound(Rc::new(Posix), &path, true);
    }
}

#[test]
fn the_second_to_change_a_file_is_refused_and_costs_the_first_nothing() {
    both_ways(|path, locking| {
        let [first, early, late] = [(); 3].map(|()| open(path, Open::Write, locking));
        add(&first, "first", 2).unwrap();
        let meanwhile = open(path, Open::Write, locking);
        assert!(matches!(add(&early, "early", 3), Err(Error::SecondWriter)));
        assert!(matches!(add(&meanwhile, "meanwhile", 3), Err(Error::SecondWriter)));
        assert!(open_on(Rc::new(Posix), path, Open::Create, locking).is_err());
        first.close().unwrap();
        assert!(matches!(add(&late, "late", 4), Err(Error::Changed)));
        assert!([early, meanwhile, late].iter().all(|file| file.close().is_err()));
        let file = open(path, Open::Read, locking);
        assert_eq!([values(&file, "old").unwrap(), values(&file, "first").unwrap()], [[1; 8], [2; 8]]);
    });
}

#[test]
fn openings_that_only_read_leave_every_byte_as_it_was() {
    both_ways(|path, locking| {
        let before = std::fs::read(path).unwrap();
        let files = [(); 3].map(|()| open(path, Open::Write, locking));
        for file in &files {
            assert_eq!(values(file, "old").unwrap(), [1; 8]);
            file.flush(Durability::PowerLoss).unwrap();
            assert!(std::fs::read(path).unwrap() == before);
            file.close().unwrap();
        }
        assert!(std::fs::read(path).unwrap() == before);
    });
}

#[test]
fn jobs_that_overwrite_their_own_elements_rewrite_no_others() {
    both_ways(|path, locking| {
        let jobs = [(); 2].map(|()| open(path, Open::Write, locking));
        let bytes_written = || {
            let counts = std::fs::read_to_string("/proc/thread-self/io").unwrap();
            counts.lines().find_map(|line| line.strip_prefix("wchar: ")).unwrap().parse::<u64>().unwrap()
        };
        for (job, first) in jobs.iter().zip(0..) {
            let old = dataset(job, "old").unwrap();
            write(&old, block(&old, &[first], &[1]), &[0], false).unwrap();
            let mut alternate = Dataspace::new(old.description().unwrap().extent.clone());
            alternate.select_points(Placement::Replace, &[first, first + 2, first + 4, first + 6]).unwrap();
            let before = bytes_written();
            write(&old, Ok(alternate), &[5 + first as i32; 4], false).unwrap();
            assert_eq!(bytes_written() - before, 16);
        }
        jobs.iter().for_each(|job| job.close().unwrap());
        assert_eq!(values(&open(path, Open::Read, locking), "old").unwrap(), [5, 6, 5, 6, 5, 6, 5, 6]);
    });
}

#[test]
fn where_no_lock_shows_a_writer_the_later_one_stops_it() {
    let (memory, path) = (Memory::default(), Path::new("shared.h5"));
    let open = |how| open_on(Rc::new(memory.clone()), path, how, false).unwrap();
    let first = open(Open::Create);
    add(&first, "first", 1).and_then(|()| first.flush(Durability::KilledProcess)).unwrap();
    // To it, the first might as well have been killed.
    let second = open(Open::Write);
    add(&second, "second", 2).unwrap();
    create(&first, "more", &Extent::fixed(&[8]), &DatasetCreation::default()).unwrap();
    assert!(matches!(first.close(), Err(Error::Changed)));
    second.close().unwrap();
    let file = open(Open::Read);
    assert_eq!([values(&file, "first").unwrap(), values(&file, "second").unwrap()], [[1; 8], [2; 8]]);
}

#[test]
fn a_file_that_is_created_anew_never_gives_its_values_to_a_reader_of_the_old() {
    both_ways(|path, locking| {
        let old = dataset(&open(path, Open::Read, locking), "old").unwrap();
        let (writer, new) =
            (open_on(Rc::new(Posix), path, Open::Write, false).unwrap(), open(path, Open::Create, locking));
        // It has the same size, at the same address.
        add(&new, "new", 2).and_then(|()| new.close()).unwrap();
        match all(&old) {
            Ok(values) => assert!(locking && values == [1; 8]),
            Err(error) => assert!(!locking && matches!(error, Error::CreatedAnew), "{error}"),
        }
        let stale = dataset(&writer, "old").unwrap();
        assert!(write(&stale, block(&stale, &[0], &[8]), &[3; 8], false).is_err() || locking);
        assert_eq!(values(&open(path, Open::Read, locking), "new").unwrap(), [2; 8]);
    });
}

#[test]
fn a_reader_without_a_lock_follows_chunks_that_have_no_checksum() {
    both_ways(|path, may_write| {
        let (writer, how) = (open(path, Open::Write, false), if may_write { Open::Write } else { Open::Read });
        let extent = Extent::Simple { dims: [0][..].into(), max: [UNLIMITED][..].into() };
        let series =
            ["a", "b"].map(|name| create(&writer, name, &extent, &chunked(&[16], &[Filter::SHUFFLE])).unwrap());
        let mut readers = Vec::new();
        for length in 1..=300 {
            for (dataset, sign) in series.iter().zip([1, -1]) {
                dataset.set_extent(&[length]).unwrap();
                // All is replaced, so the old chunks' space is reused.
                let values: Vec<_> = (1..=length as i32).map(|value| sign * value).collect();
                write(dataset, block(dataset, &[0], &[length]), &values, false).unwrap();
            }
            writer.flush(Durability::KilledProcess).unwrap();
            if length % 23 == 0 {
                readers.push((length as i32, dataset(&open(path, how, false), "a").unwrap()));
            }
            for (length, seen) in readers.iter().filter(|_| length % 7 == 0) {
                assert!(all(seen).unwrap().into_iter().eq(1..=*length));
            }
        }
        let uncached = dataset(&open(path, how, false), "a").unwrap();
        series[0].set_extent(&[30]).and_then(|()| writer.close()).unwrap();
        assert!(all(&readers[0].1).unwrap().into_iter().eq(1..=23));
        assert!(matches!(all(&uncached), Err(Error::Changed)));
        // This reader's chunk cache may hold all that it needs.
        let cached = all(&readers[1].1);
        assert!(matches!(cached, Err(Error::Changed)) || cached.unwrap().into_iter().eq(1..=46));
    });
}

#[test]
fn a_chunk_without_a_checksum_stays_for_stock_readers_when_it_is_appended_to() {
    both_ways(|path, locking| {
        let writer = open(path, Open::Write, locking);
        let series = create(&writer, "series", &Extent::fixed(&[64]), &chunked(&[64], &[Filter::SHUFFLE])).unwrap();
        let mut versions = Vec::new();
        for at in 0..64 {
            write(&series, block(&series, &[at], &[1]), &[1 + at as i32], false).unwrap();
            writer.flush(Durability::KilledProcess).unwrap();
            let (start, file) = (series.chunks(0..1).unwrap()[0].addr as usize, std::fs::read(path).unwrap());
            versions.push((start, file[start..start + 256].to_vec()));
            assert!(versions.iter().all(|(start, bytes)| file[*start..].starts_with(bytes)));
        }
        writer.close().unwrap();
    });
}

#[test]
fn a_job_is_refused_chunks_that_the_owner_has_moved() {
    both_ways(|path, locking| {
        let extent = Extent::Simple { dims: [8][..].into(), max: [UNLIMITED][..].into() };
        let owner = open(path, Open::Write, locking);
        let rows = create(&owner, "rows", &extent, &chunked(&[8], &[])).unwrap();
        write(&rows, block(&rows, &[0], &[8]), &[1; 8], false)
            .and_then(|()| owner.flush(Durability::KilledProcess))
            .unwrap();
        [4, 6].iter().for_each(|length| rows.set_extent(&[*length]).unwrap());
        let stale = dataset(&open(path, Open::Write, locking), "rows").unwrap();
        owner.close().unwrap();
        assert!(matches!(write(&stale, block(&stale, &[0], &[2]), &[2; 2], false), Err(Error::Changed)));
    });
}

#[test]
fn a_rerun_that_begins_alike_is_not_taken_for_the_same_file() {
    both_ways(|path, _| {
        let run = |name, value| {
            let file = open(path, Open::Create, false);
            add(&file, "prelude", 0).and_then(|()| file.flush(Durability::KilledProcess)).unwrap();
            add(&file, name, value).and_then(|()| file.close()).unwrap();
        };
        run("old", 1);
        let old = dataset(&open(path, Open::Read, false), "old").unwrap();
        run("new", 2);
        assert!(matches!(all(&old), Err(Error::CreatedAnew)));
    });
}

#[test]
fn a_new_file_is_not_synced_and_an_edit_takes_three_syncs_or_one_in_the_root() {
    let syncs = Rc::new(std::cell::Cell::new(0));
    let counted = syncs.clone();
    let hook = Rc::new(move |operation: Operation<'_>| {
        counted.update(|count| count + u32::from(matches!(operation, Operation::Sync)));
        Ok(())
    });
    let volume = Rc::new(Watched { memory: Memory::default(), hook });
    let syncs_of = |how, edit: &dyn Fn(&Rc<File>) -> Result<()>| {
        let file = open_on(volume.clone(), Path::new("file.h5"), how, true).unwrap();
        edit(&file).and_then(|()| file.close()).unwrap();
        syncs.take()
    };
    let extent = Extent::Simple { dims: [4][..].into(), max: [8][..].into() };
    assert_eq!(syncs_of(Open::Create, &|file| create(file, "first", &extent, &chunked(&[4], &[])).map(drop)), 0);
    assert_eq!(syncs_of(Open::Write, &|file| add(file, "second", 1)), 1);
    let both = |file: &Rc<File>| add(file, "third", 1).and_then(|()| dataset(file, "first")?.set_extent(&[8]));
    assert_eq!(syncs_of(Open::Write, &both), 3);
}
