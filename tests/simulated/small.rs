//! Small collective writes, which travel with their agreement and may be held.

use std::cell::Cell;
use std::io;
use std::path::Path;
use std::rc::Rc;

use h5keel_engine::properties::DatasetCreation;
use h5keel_engine::{Dataset, Durability, File};
use h5keel_format::Extent;
use h5keel_io::{Memory, Opening, Storage, Volume};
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
fn many_small_datasets_take_a_few_writes_and_only_rank_0_syncs() {
    for ranks in [2, 7, 64] {
        let memory = Memory::default();
        Simulation::new(ranks).ranks_per_node(4).run(move |comm| {
            let changes = Rc::new(Cell::new(0));
            let counted = changes.clone();
            let hook = Rc::new(move |operation: Operation<'_>| {
                counted.update(|count| count + u32::from(matches!(operation, Operation::Write(..) | Operation::Sync)));
                Ok(())
            });
            let seat = Seat::new(comm.clone(), Rc::new(Watched { memory: memory.clone(), hook }));
            let file = seat.open("small.h5", Open::Create).unwrap();
            (0..200).for_each(|number| drop(fill(&file, &*comm, &number.to_string(), 100 * number)));
            file.flush(Durability::PowerLoss).unwrap();
            assert!(
                changes.get() <= if comm.rank() == 0 { 40 } else { 0 },
                "{} on rank {}",
                changes.get(),
                comm.rank()
            );
            file.close().unwrap();
            let file = seat.open("small.h5", Open::Read).unwrap();
            for number in (comm.rank() as i32..200).step_by(ranks as usize) {
                let values = dataset(&file, &number.to_string()).unwrap();
                assert_eq!(all_of(&values, ranks), counting_from(100 * number, ranks));
            }
            file.close().unwrap();
        });
    }
}

#[test]
fn a_failure_to_store_what_is_held_reaches_all_ranks_at_the_flush_and_the_close() {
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
        is_full.set(true);
        fill(&file, &*comm, "values", 1);
        for outcome in [file.flush(Durability::KilledProcess), file.close()] {
            assert!(outcome.unwrap_err().to_string().contains("errno = 28"));
        }
    });
}

/// A directory in which the job may create nothing.
struct Sealed(Memory);

impl Volume for Sealed {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        self.0.open(path, opening)
    }
}

#[test]
fn a_lone_rank_overwrites_a_small_dataset_whether_or_not_it_can_have_a_journal() {
    for is_sealed in [false, true] {
        let (memory, barrier) = (Memory::default(), Rc::new(Barrier::default()));
        Simulation::new(3).run(move |comm| {
            let volume: Rc<dyn Volume> =
                if is_sealed { Rc::new(Sealed(memory.clone())) } else { Rc::new(memory.clone()) };
            let seat = Seat::new(comm.clone(), volume);
            let file = seat.open("small.h5", Open::Create).unwrap();
            let values = fill(&file, &*comm, "values", 1);
            if comm.rank() == 2 {
                assert_eq!(all_of(&values, 3), [1, 2, 3]);
                write(&values, block(&values, &[0], &[1]), &[9], false).unwrap();
            }
            barrier.wait(&*comm);
            assert_eq!(all_of(&values, 3), [9, 2, 3]);
            file.close().unwrap();
            let file = seat.open("small.h5", Open::Read).unwrap();
            assert_eq!(all_of(&dataset(&file, "values").unwrap(), 3), [9, 2, 3]);
            file.close().unwrap();
        });
    }
}
