//! What a successful call pays for safety, in messages and in operations on the file.

use std::cell::Cell;
use std::rc::Rc;

use h5keel_engine::properties::DatasetCreation;
use h5keel_format::Extent;
use h5keel_format::filter::Filter;
use h5keel_format::selection::Dataspace;
use h5keel_io::{Memory, Posix};
use h5keel_protocol::{Rank, Solo};
use h5keel_sim::Simulation;

use crate::harness::*;
use crate::meter;
use crate::watched::{Operation, Watched};

/// Of a job in which each rank writes one element, `writes` times.
fn messages(ranks: Rank, creation: &DatasetCreation, writes: usize, collective: bool) -> u64 {
    let (memory, creation) = (Memory::default(), creation.clone());
    let outcomes = Simulation::new(ranks).run(move |comm| {
        let rank = u64::from(comm.rank());
        let file = Seat::new(comm, Rc::new(memory.clone())).open("cost.h5", Open::Create).unwrap();
        let dataset = create(&file, "values", &Extent::fixed(&[ranks.into()]), &creation).unwrap();
        (0..writes).for_each(|_| write(&dataset, block(&dataset, &[rank], &[1]), &[1], collective).unwrap());
        file.close().unwrap();
    });
    outcomes.iter().map(|outcome| outcome.traffic.sent).sum()
}

/// Of a job in which each rank reads the deflated chunk of the rank `shift` after it, `reads` times.
fn messages_of_reads(ranks: Rank, shift: Rank, reads: usize) -> u64 {
    const CHUNK: u64 = 4096;
    let memory = Memory::default();
    let outcomes = Simulation::new(ranks).run(move |comm| {
        let [own, other] = [0, shift].map(|shift| (comm.rank() + shift) % ranks);
        let file = Seat::new(comm, Rc::new(memory.clone())).open("cost.h5", Open::Create).unwrap();
        let extent = Extent::fixed(&[u64::from(ranks) * CHUNK]);
        let dataset = create(&file, "values", &extent, &chunked(&[CHUNK], &[Filter::DEFLATE])).unwrap();
        let chunk_of = |rank: Rank| block(&dataset, &[u64::from(rank) * CHUNK], &[CHUNK]);
        write(&dataset, chunk_of(own), &[own as i32; CHUNK as usize], true).unwrap();
        for _ in 0..reads {
            assert_eq!(read(&dataset, chunk_of(other), true).unwrap(), [other as i32; CHUNK as usize]);
        }
        file.close().unwrap();
    });
    outcomes.iter().map(|outcome| outcome.traffic.sent).sum()
}

#[test]
fn ranks_that_read_their_own_chunks_wait_for_no_replies() {
    let (ranks, reduction) = (7, 12);
    let [own, others] = [0, 1].map(|shift| messages_of_reads(ranks, shift, 1) - messages_of_reads(ranks, shift, 0));
    assert_eq!(own, 3 * reduction);
    // A request and a reply for each rank, and the reduction that ends the replies.
    assert_eq!(others, 4 * reduction + 2 * u64::from(ranks));
}

#[test]
fn a_collective_write_sends_at_most_two_reductions_and_an_independent_one_nothing() {
    // A reduction is one message up and one down each edge of the tree. A write that it carries needs one more down.
    for (creation, passes) in [(DatasetCreation::default(), 3), (chunked(&[1], &[]), 4)] {
        for ranks in [2, 7, 64] {
            let cost =
                |collective| messages(ranks, &creation, 10, collective) - messages(ranks, &creation, 0, collective);
            assert_eq!(cost(true), 10 * passes * u64::from(ranks - 1));
            assert_eq!(cost(false), 0);
        }
    }
}

#[test]
fn a_small_file_takes_one_write_to_create_and_three_to_close() {
    let writes = Rc::new(Cell::new(0));
    let counted = writes.clone();
    let hook = Rc::new(move |operation: Operation<'_>| {
        counted.update(|count| count + u32::from(matches!(operation, Operation::Write(..))));
        Ok(())
    });
    let seat = Seat::new(Rc::new(Solo), Rc::new(Watched { memory: Memory::default(), hook }));
    let file = seat.open("cost.h5", Open::Create).unwrap();
    assert_eq!(writes.take(), 1);
    let values = create(&file, "values", &Extent::fixed(&[2]), &DatasetCreation::default()).unwrap();
    write(&values, block(&values, &[0], &[2]), &[3, 4], false).unwrap();
    assert_eq!(writes.take(), 1);
    // The new headers, the superblock with the anchors, and the record of free space.
    file.close().unwrap();
    assert_eq!(writes.take(), 3);
    let values = dataset(&seat.open("cost.h5", Open::Read).unwrap(), "values").unwrap();
    assert_eq!(read(&values, block(&values, &[0], &[2]), false).unwrap(), [3, 4]);
}

/// Two ranks each read `counts[rank]` elements of a read-only file, `reads` times. Returns all their messages.
fn messages_of_plain_reads(counts: [u64; 2], per_node: Rank, reads: usize) -> u64 {
    let memory = Memory::default();
    let outcomes = Simulation::new(2).ranks_per_node(per_node).run(move |comm| {
        let rank = comm.rank() as usize;
        let seat = Seat::new(comm, Rc::new(memory.clone()));
        let file = seat.open("cost.h5", Open::Create).unwrap();
        let values =
            create(&file, "values", &Extent::fixed(&[counts.iter().sum()]), &DatasetCreation::default()).unwrap();
        let (start, count) = (counts[..rank].iter().sum::<u64>(), counts[rank]);
        let own: Vec<_> = (start..start + count).map(|at| at as i32 + 1).collect();
        write(&values, block(&values, &[start], &[count]), &own, true).unwrap();
        file.close().unwrap();
        let file = seat.open("cost.h5", Open::Read).unwrap();
        let values = dataset(&file, "values").unwrap();
        (0..reads).for_each(|_| assert_eq!(read(&values, block(&values, &[start], &[count]), true).unwrap(), own));
        file.close().unwrap();
    });
    outcomes.iter().map(|outcome| outcome.traffic.sent).sum()
}

#[test]
fn a_read_takes_one_reduction_only_if_all_parts_are_small_and_on_one_node() {
    let cost =
        |counts, per_node| messages_of_plain_reads(counts, per_node, 1) - messages_of_plain_reads(counts, per_node, 0);
    let reduction = 2;
    assert_eq!([cost([5, 7], 2), cost([0, 7], 2)], [reduction; 2]);
    assert_eq!(cost([5, 100_000], 2), 2 * reduction);
    assert!(cost([5, 7], 1) > reduction);
}

#[test]
fn a_window_with_one_gap_is_not_read() {
    let memory = Memory::default();
    Simulation::new(2).run(move |comm| {
        let (rank, reads) = (u64::from(comm.rank()), Rc::new(Cell::new(0)));
        let counted = reads.clone();
        let hook = Rc::new(move |operation: Operation<'_>| {
            counted.update(|count| count + u32::from(matches!(operation, Operation::Read)));
            Ok(())
        });
        let seat = Seat::new(comm, Rc::new(Watched { memory: memory.clone(), hook }));
        let file = seat.open("cost.h5", Open::Create).unwrap();
        let values = create(&file, "values", &Extent::fixed(&[300]), &DatasetCreation::default()).unwrap();
        write(&values, block(&values, &[0], &[300]), &[-1; 300], true).unwrap();
        let mut space = Dataspace::new(Extent::fixed(&[300]));
        space.select_runs((rank..300).step_by(2).filter(|at| at / 100 != 1).map(|at| at..at + 1)).unwrap();
        let before = reads.get();
        write(&values, Ok(space), &[rank as i32; 100], true).unwrap();
        assert_eq!(reads.get(), before);
        let expected: Vec<_> = (0..300).map(|at| if at / 100 == 1 { -1 } else { at % 2 }).collect();
        assert_eq!(read(&values, block(&values, &[0], &[300]), true).unwrap(), expected);
        file.close().unwrap();
    });
}

/// A serial program has left the chunks unallocated, so the ranks' writes go through a replay, a chunk at a time.
#[test]
fn no_rank_holds_two_large_windows() {
    const CHUNK: u64 = 1 << 20;
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("cost.h5");
    let file = Seat::new(Rc::new(Solo), Rc::new(Posix)).open(&path, Open::Create).unwrap();
    create(&file, "values", &Extent::fixed(&[4 * CHUNK]), &chunked(&[CHUNK], &[])).unwrap();
    file.close().unwrap();
    let usage = meter::run(2, 2, move |seat| {
        let file = seat.open(&path, Open::Write).unwrap();
        let values = dataset(&file, "values").unwrap();
        for start in (u64::from(seat.comm.rank())..4 * CHUNK).step_by(CHUNK as usize) {
            write(&values, block(&values, &[start], &[1]), &[7], false).unwrap();
        }
        assert_eq!(read(&values, block(&values, &[3 * CHUNK], &[3]), true).unwrap(), [7, 7, 0]);
        file.close().unwrap();
    });
    let (peaks, window) = ([usage[0].peak_memory, usage[1].peak_memory], 12 * CHUNK);
    assert!(peaks.iter().all(|peak| (window..2 * window).contains(peak)), "{peaks:?}");
}
