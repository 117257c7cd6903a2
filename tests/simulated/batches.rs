//! Batches of transfers to several datasets.

use h5keel_engine::causes::Misuse;
use h5keel_engine::dataset::{Buffer, Member};
use h5keel_engine::error::Error;
use h5keel_engine::properties::CloseDegree;

use crate::harness::bytes;
use crate::process::*;

const NAMES: [&str; 3] = ["first", "second", "third"];

/// Each rank writes ten times the number of a dataset, plus its own. Rank 1's arguments for the second are refused.
fn write_with_a_bad_member(process: &Process, datasets: &[PlainDataset], mode: Mode) -> (Option<Error>, Vec<bool>) {
    let values = [10, 20, 30].map(|base| bytes(&[base + process.rank as i32]));
    let members = datasets.iter().zip(&values).enumerate().map(|(number, (dataset, value))| {
        let count = if (number, process.rank) == (1, 1) { 0 } else { 1 };
        Member { arguments: Stretch { dataset, start: process.rank, count }, buffer: Buffer::Source(value[..].into()) }
    });
    let (outcome, successes) = process.batch(members.collect(), mode);
    (outcome.err(), successes)
}

fn read_all(process: &Process, datasets: &[PlainDataset]) -> [Vec<i32>; 3] {
    let mut buffers = [[0x5a; 4 * RANKS as usize]; 3];
    let members = datasets.iter().zip(&mut buffers).map(|(dataset, buffer)| Member {
        arguments: Stretch { dataset, start: 0, count: RANKS },
        buffer: Buffer::Destination(buffer.as_mut_slice().into()),
    });
    process.batch(members.collect(), Mode::Collective).0.unwrap();
    buffers.map(|buffer| integers(&buffer))
}

#[test]
fn one_ranks_bad_member_fails_that_member_on_all_ranks_and_no_other() {
    on_ranks(|process| {
        let file = process.create("file.h5", &parallel(CloseDegree::Default)).unwrap();
        let datasets = NAMES.map(|name| process.new_dataset(&file, name));
        let (error, successes) = write_with_a_bad_member(process, &datasets, Mode::Collective);
        assert_eq!(successes, [true, false, true]);
        match error.unwrap() {
            Error::Agreed { failure, .. } => {
                assert_ne!(process.rank, 1);
                assert_eq!((failure.rank, failure.message), (1, Misuse::NoElements.to_string()));
            }
            own => assert!(matches!(own, Error::Invalid(_)) && process.rank == 1, "{own}"),
        }
        assert_eq!(read_all(process, &datasets), [[10, 11, 12], [0, 0, 0], [30, 31, 32]]);
        process.close(file).unwrap();
        assert_eq!(process.stored("file.h5", "third"), [30, 31, 32]);
    });
}

#[test]
fn a_dataset_that_is_named_twice_keeps_its_later_values() {
    on_ranks(|process| {
        let file = process.create("file.h5", &parallel(CloseDegree::Default)).unwrap();
        let datasets = NAMES.map(|name| process.new_dataset(&file, name));
        let values = [10, 20, 30, 40].map(|base| bytes(&[base + process.rank as i32]));
        let members = [0, 1, 0, 2].into_iter().zip(&values).enumerate().map(|(number, (dataset, value))| {
            let start = (process.rank + number as u64) % RANKS;
            let arguments = Stretch { dataset: &datasets[dataset], start, count: 1 };
            Member { arguments, buffer: Buffer::Source(value[..].into()) }
        });
        process.batch(members.collect(), Mode::Collective).0.unwrap();
        assert_eq!(read_all(process, &datasets), [[31, 32, 30], [22, 20, 21], [40, 41, 42]]);
        process.close(file).unwrap();
    });
}

#[test]
fn a_bad_member_of_an_independent_batch_fails_on_its_own_rank_alone() {
    on_ranks(|process| {
        let file = process.create("file.h5", &parallel(CloseDegree::Default)).unwrap();
        let datasets = NAMES.map(|name| process.new_dataset(&file, name));
        let (error, successes) = write_with_a_bad_member(process, &datasets, Mode::Independent);
        assert_eq!(successes, [true, process.rank != 1, true]);
        assert_eq!(error.is_some(), process.rank == 1);
        assert_eq!(read_all(process, &datasets), [[10, 11, 12], [20, 0, 22], [30, 31, 32]]);
        process.close(file).unwrap();
    });
}
