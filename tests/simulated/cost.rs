//! What a successful call pays for safety, in messages.

use std::rc::Rc;

use h5keel_engine::properties::DatasetCreation;
use h5keel_format::Extent;
use h5keel_io::Memory;
use h5keel_protocol::Rank;
use h5keel_sim::Simulation;

use crate::harness::*;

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

#[test]
fn a_collective_write_sends_two_reductions_and_an_independent_one_nothing() {
    for creation in [DatasetCreation::default(), chunked(&[1], &[])] {
        for ranks in [2, 7, 64] {
            let cost =
                |collective| messages(ranks, &creation, 10, collective) - messages(ranks, &creation, 0, collective);
            // A reduction is one message up and one down each edge of the tree.
            assert_eq!(cost(true), 10 * 2 * 2 * u64::from(ranks - 1));
            assert_eq!(cost(false), 0);
        }
    }
}
