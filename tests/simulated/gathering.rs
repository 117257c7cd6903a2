//! Independent writes of short runs, which the journals gather.

use std::cell::Cell;
use std::io;
use std::rc::Rc;

use h5keel_engine::properties::DatasetCreation;
use h5keel_format::Extent;
use h5keel_io::Memory;
use h5keel_sim::Simulation;

use crate::harness::*;
use crate::watched::{Operation, Watched};

const RANKS: u32 = 4;
const ROWS: u64 = 2048;
const COLUMNS: u64 = 8;

/// Each rank writes its own columns of every row, and all read the closed file. Returns how many writes the file took.
fn write_columns(creation: DatasetCreation, has_room_beside: bool) -> u64 {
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
        let writes = write_columns(creation, true);
        assert!(writes < 32, "{writes}");
    }
}

#[test]
fn where_no_journal_can_be_made_each_row_is_written_where_it_belongs() {
    assert!(write_columns(DatasetCreation::default(), false) >= u64::from(RANKS) * ROWS);
}
