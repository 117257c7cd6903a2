//! What each close degree does with a file whose objects are still open, and how openings share a file.

use std::rc::Rc;

use h5keel_engine::File;
use h5keel_engine::error::Error;
use h5keel_engine::open_files::Rights;
use h5keel_engine::properties::{CloseDegree, FileAccess};
use h5keel_engine::refusal::SharingRefusal;

use crate::process::*;

/// Writes 1, 2 and 3 to a new parallel file, and closes it while the ranks in `keepers` hold its dataset.
fn close_with_dataset_open(process: &Process, degree: CloseDegree, keepers: &[u64]) -> Rc<File> {
    let file = process.create("file.h5", &parallel(degree)).unwrap();
    let data = process.new_dataset(&file, "data");
    process.write(&data, process.rank, &[1 + process.rank as i32], Mode::Collective).unwrap();
    process.kept.borrow_mut().extend(keepers.contains(&process.rank).then_some(data));
    let model = file.model().clone();
    process.close(file).unwrap();
    model
}

#[test]
fn a_weak_close_waits_for_the_last_object() {
    on_ranks(|process| {
        let model = close_with_dataset_open(process, CloseDegree::Weak, &[0, 1, 2]);
        assert!(!model.is_closed());
        let data = process.kept.borrow_mut().remove(0);
        process.write(&data, process.rank, &[4 + process.rank as i32], Mode::Collective).unwrap();
        drop(data);
        process.files.close_released().unwrap();
        assert!(model.is_closed());
        assert_eq!(process.stored("file.h5", "data"), [4, 5, 6]);
    });
}

#[test]
fn a_semi_close_closes_a_parallel_file_whichever_ranks_hold_objects() {
    on_ranks(|process| {
        for degree in [CloseDegree::Semi, CloseDegree::Default] {
            assert!(close_with_dataset_open(process, degree, &[1]).is_closed());
            let left = process.kept.take();
            assert_eq!(left.len(), usize::from(process.rank == 1));
            for data in &left {
                assert!(matches!(process.read(data, 0, 1, Mode::Independent), Err(Error::Closed)));
            }
            assert_eq!(process.stored("file.h5", "data"), [1, 2, 3]);
        }
    });
}

#[test]
fn a_semi_close_of_a_serial_file_is_refused_while_an_object_is_open() {
    on_ranks(|process| {
        let name = &format!("own{}.h5", process.rank);
        let file =
            process.create(name, &FileAccess { close_degree: CloseDegree::Semi, ..FileAccess::default() }).unwrap();
        let data = process.new_dataset(&file, "data");
        process.kept.borrow_mut().push(data);
        assert!(matches!(process.close(file.clone()), Err(Error::ObjectsOpen)));
        process.kept.take();
        let model = file.model().clone();
        assert!(!model.is_closed());
        process.close(file).unwrap();
        assert!(model.is_closed());
    });
}

#[test]
fn a_strong_close_takes_the_objects_with_it() {
    on_ranks(|process| {
        assert!(close_with_dataset_open(process, CloseDegree::Strong, &[0, 2]).is_closed());
        assert!(process.kept.borrow().is_empty() && process.files.all().is_empty());
        assert_eq!(process.stored("file.h5", "data"), [1, 2, 3]);
    });
}

#[test]
fn serial_openings_share_a_file_if_they_ask_for_the_same() {
    on_ranks(|process| {
        let name = &format!("own{}.h5", process.rank);
        let access = &FileAccess::default();
        let first = process.create(name, access).unwrap();
        let second = process.open(name, Rights::READ, access).unwrap();
        assert_eq!(first.number(), second.number());
        assert!(matches!(process.create(name, access), Err(Error::Sharing(SharingRefusal::Truncation))));
        let strong = FileAccess { close_degree: CloseDegree::Strong, ..FileAccess::default() };
        assert!(matches!(process.open(name, Rights::READ, &strong), Err(Error::Sharing(SharingRefusal::CloseDegree))));

        let model = first.model().clone();
        process.close(first).unwrap();
        assert!(!model.is_closed());
        process.close(second).unwrap();
        assert!(model.is_closed());
    });
}

#[test]
fn all_ranks_are_refused_a_second_opening_to_write_a_parallel_file() {
    on_ranks(|process| {
        let access = &parallel(CloseDegree::Default);
        let file = process.create("file.h5", access).unwrap();
        let refusal = process.open("file.h5", Rights::WRITE, access).err().unwrap().to_string();
        assert!(refusal.ends_with(&SharingRefusal::SecondWriter.to_string()), "{refusal}");
        process.close(file).unwrap();
    });
}
