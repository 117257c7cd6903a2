//! Independent writes of short runs, which the journals gather.

use std::cell::Cell;
use std::io;
use std::rc::Rc;

use h5keel_engine::Durability;
use h5keel_engine::properties::DatasetCreation;
use h5keel_format::Extent;
use h5keel_io::Memory;
use h5keel_sim::Simulation;

use crate::harness::*;
use crate::watched::{Operation, Watched};

const RANKS: u32 = 4;
const ROWS: u64 = 2048;
const COLUMNS: u64 = 8;

/// What has become of the dataset when its columns are written.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Age {
    New,
    Flushed,
}

/// Each rank writes its own columns of every row, and all read the closed file. Returns how many writes the file took.
fn write_columns(creation: DatasetCreation, age: Age, has_room_beside: bool) -> u64 {
    let writes = Rc::new(Cell::new(0));
    let counted = writes.clone();
    let hook = Rc::new(move |operation: Operation<'_>| match operation {
        Operation::Beside if !has_room_beside => Err(io::ErrorKind::PermissionDenied.into()),
        _ => {
            counted.set(counted.get() + u64::from(matches!(operation, Operation::Write(..))));
            Ok(())
        }
    });
    let volume = Rc::new(Watched { memory: Memory::default(), hook });
    Simulation::new(RANKS).run(move |comm| {
        let rank = comm.rank();
        let seat = Seat::new(comm, volume.clone());
        let file = seat.open("boxes.h5", Open::Create).unwrap();
        let dims = [ROWS, u64::from(RANKS) * COLUMNS];
        let field = create(&file, "field", &Extent::fixed(&dims), &creation).unwrap();
        if age == Age::Flushed {
            file.flush(Durability::KilledProcess).unwrap();
        }
        let columns = block(&field, &[0, u64::from(rank) * COLUMNS], &[ROWS, COLUMNS]);
        write(&field, columns, &[rank as i32 + 1; (ROWS * COLUMNS) as usize], false).unwrap();
        file.close().unwrap();

        let file = seat.open("boxes.h5", Open::Read).unwrap();
        let field = dataset(&file, "field").unwrap();
        let expected: Vec<_> = (0..dims[0] * dims[1]).map(|at| (at % dims[1] / COLUMNS) as i32 + 1).collect();
        assert!(read(&field, block(&field, &[0, 0], &dims), false).unwrap() == expected);
        file.close().unwrap();
    });
    writes.get()
}

#[test]
fn the_rows_of_all_ranks_reach_the_file_in_a_few_writes() {
    for creation in [DatasetCreation::default(), chunked(&[256, 16], &[])] {
        for age in [Age::New, Age::Flushed] {
            let writes = write_columns(creation.clone(), age, true);
            assert!(writes < 32, "{writes} when {age:?}");
        }
    }
}

#[test]
fn where_no_journal_can_be_made_each_row_is_written_where_it_belongs() {
    for age in [Age::New, Age::Flushed] {
        assert!(write_columns(DatasetCreation::default(), age, false) >= u64::from(RANKS) * ROWS);
    }
}

/// In each step one rank gathers a column, and the next overwrites a row, which alone would go straight to the file.
#[test]
fn between_flushes_peers_see_a_gathered_write_and_a_later_one_replaces_it() {
    for creation in [DatasetCreation::default(), chunked(&[256, 16], &[])] {
        let volume = Rc::new(Watched { memory: Memory::default(), hook: Rc::new(|_| Ok(())) });
        let barrier = Barrier::default();
        Simulation::new(RANKS).run(move |comm| {
            let rank = comm.rank();
            let seat = Seat::new(comm, volume.clone());
            let file = seat.open("boxes.h5", Open::Create).unwrap();
            let dims = [ROWS, 32];
            let field = create(&file, "field", &Extent::fixed(&dims), &creation).unwrap();
            let mut expected = vec![0; (dims[0] * dims[1]) as usize];
            let check = |expected: &[i32]| {
                barrier.wait(&*seat.comm);
                assert!(read(&field, block(&field, &[0, 0], &dims), false).unwrap() == expected);
                barrier.wait(&*seat.comm);
            };
            for step in 0..RANKS {
                let (at, value) = (u64::from(step), step as i32 + 1);
                if rank == step {
                    write(&field, block(&field, &[0, at], &[ROWS, 1]), &[value; ROWS as usize], false).unwrap();
                }
                expected.iter_mut().skip(step as usize).step_by(32).for_each(|element| *element = value);
                barrier.wait(&*seat.comm);
                if rank == (step + 1) % RANKS {
                    write(&field, block(&field, &[at, 0], &[1, 32]), &[-value; 32], false).unwrap();
                }
                expected[32 * step as usize..][..32].fill(-value);
                check(&expected);
                file.flush(Durability::KilledProcess).unwrap();
                check(&expected);
            }
            file.close().unwrap();
        });
    }
}
