//! Small collective writes, which travel with their agreement and may be held.

use std::cell::Cell;
use std::io;
use std::rc::Rc;

use h5keel_engine::properties::DatasetCreation;
use h5keel_engine::{Dataset, Durability, File};
use h5keel_format::Extent;
use h5keel_io::{Memory, Posix};
use h5keel_protocol::{Comm, Rank};
use h5keel_sim::Simulation;

use crate::harness::*;
use crate::watched::{Operation, Watched};

/// Each rank gives its own element the value `base` plus its rank.
fn fill(file: &Rc<File>, comm: &dyn Comm, name: &str, base: i32) -> Dataset {
    let values = create(file, name, &Extent::fixed(&[comm.size().into()]), &DatasetCreation::default()).unwrap();
    write(&values, block(&values, &[comm.rank().into()], &[1]), &[base + comm.rank() as i32], true).unwrap();
    values
}

fn all_of(values: &Dataset, ranks: Rank) -> Vec<i32> {
    read(values, block(values, &[0], &[ranks.into()]), false).unwrap()
}

fn counting_from(base: i32, ranks: Rank) -> Vec<i32> {
    (base..).take(ranks as usize).collect()
}

#[test]
fn only_rank_0_writes_and_syncs_small_datasets() {
    for ranks in [2, 7, 64] {
        let memory = Memory::default();
        Simulation::new(ranks).ranks_per_node(4).run(move |comm| {
            let rank = comm.rank();
            let hook = Rc::new(move |operation: Operation<'_>| {
                assert!(rank == 0 || !matches!(operation, Operation::Write(..) | Operation::Sync));
                Ok(())
            });
            let seat = Seat::new(comm.clone(), Rc::new(Watched { memory: memory.clone(), hook }));
            let file = seat.open("small.h5", Open::Create).unwrap();
            for base in [100, 200] {
                assert_eq!(all_of(&fill(&file, &*comm, &base.to_string(), base), ranks), counting_from(base, ranks));
            }
            file.flush(Durability::PowerLoss).unwrap();
            file.close().unwrap();
        });
    }
}

#[test]
fn rank_0s_failure_to_write_for_all_reaches_all_at_once_and_at_the_close() {
    let memory = Memory::default();
    Simulation::new(5).run(move |comm| {
        let is_full = Rc::new(Cell::new(false));
        let fails = is_full.clone();
        let hook = Rc::new(move |operation: Operation<'_>| match operation {
            Operation::Write(..) if fails.take() => Err(io::Error::from_raw_os_error(libc::ENOSPC)),
            _ => Ok(()),
        });
        let seat = Seat::new(comm.clone(), Rc::new(Watched { memory: memory.clone(), hook }));
        let file = seat.open("small.h5", Open::Create).unwrap();
        let values = fill(&file, &*comm, "values", 1);
        is_full.set(true);
        for outcome in [write(&values, block(&values, &[comm.rank().into()], &[1]), &[9], true), file.close()] {
            assert!(outcome.unwrap_err().to_string().contains("errno = 28"));
        }
    });
}

/// On a real disk, each rank in turn overwrites its element of a dataset that is held, `datasets` times. Returns all messages.
fn messages_of_overwriting(ranks: Rank, datasets: i32) -> u64 {
    let (directory, barrier) = (tempfile::tempdir().unwrap(), Rc::new(Barrier::default()));
    let path = directory.path().join("small.h5");
    let outcomes = Simulation::new(ranks).ranks_per_node(ranks).run(move |comm| {
        let seat = Seat::new(comm.clone(), Rc::new(Posix));
        let file = seat.open(&path, Open::Create).unwrap();
        for number in 0..datasets {
            let values = fill(&file, &*comm, &number.to_string(), 0);
            let own = block(&values, &[comm.rank().into()], &[1]);
            write(&values, own, &[100 * number + comm.rank() as i32], false).unwrap();
        }
        barrier.wait(&*comm);
        file.close().unwrap();
        let file = seat.open(&path, Open::Read).unwrap();
        for number in 0..datasets {
            let values = dataset(&file, &number.to_string()).unwrap();
            assert_eq!(all_of(&values, ranks), counting_from(100 * number, ranks));
        }
        file.close().unwrap();
    });
    outcomes.iter().map(|outcome| outcome.traffic.sent).sum()
}

#[test]
fn what_is_held_takes_one_reduction_and_is_stored_once() {
    for ranks in [2, 7, 33] {
        let cost = messages_of_overwriting(ranks, 8) - messages_of_overwriting(ranks, 3);
        assert_eq!(cost, 5 * 2 * u64::from(ranks - 1));
    }
}
