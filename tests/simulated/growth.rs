//! How the worst rank's costs grow with the number of ranks, at one cube of 20 x 20 x 20 for each.
//! `cargo test --release --test simulated growth -- --include-ignored --nocapture` prints the tables of `docs/scaling.md`.

use std::time::{Duration, Instant};

use h5keel_common::report::record::Record;
use h5keel_engine::transfer::Geometry;
use h5keel_engine::transfer::plan::{SHARE, Schedule, Site};
use h5keel_format::Extent;
use h5keel_format::selection::{Dataspace, Grid, Mapping, Region};
use h5keel_protocol::{Rank, Topology};

use crate::meter::{Usage, peak_of};
use crate::scale::*;

const CUBE: u64 = SIDE * SIDE * SIDE * 4;

/// Checks the worst rank's costs for each of the `files` that it wrote, and prints them as a row.
pub fn check_costs(case: Case, usage: &[Usage], files: u64) {
    let most = |of: fn(&Usage) -> u64| usage.iter().map(of).max().unwrap();
    let (ranks, memory) = (usage.len(), most(|rank| rank.peak_memory));
    let messages = most(|rank| rank.traffic.sent + rank.traffic.received) / files;
    let operations = most(|rank| rank.operations.reads + rank.operations.writes) / files;
    println!("| {case:?} | {ranks} | {} | {messages} | {operations} |", memory >> 10);
    // The steps of the tree, and the parcels of an aggregator's or a relay's share.
    let parcels = if case == Case::Contiguous { SHARE } else { 2 * u64::from(PER_NODE) };
    let steps = u64::from(ranks.ilog2());
    // Compressed chunks then go on to their writers, in a second exchange with its own pass over the tree.
    let forwarding = if case == Case::Deflated { 2 * steps + u64::from(PER_NODE) } else { 0 };
    assert!(messages <= 40 * steps + parcels + forwarding);
    assert!(memory <= if case == Case::Contiguous { 6 << 20 } else { 32 * CUBE });
    assert!(operations <= 12);
}

fn whole_runs(counts: &[Rank]) {
    println!("| Case | Ranks | Peak KiB | Messages | File operations |\n|---|---|---|---|---|");
    for case in [Case::Contiguous, Case::Plain, Case::Independent, Case::Deflated] {
        for ranks in counts {
            let dir = tempfile::tempdir().unwrap();
            check_costs(case, &write_cubes(*ranks, case, &[dir.path().join("f.h5")]), 1);
        }
    }
}

/// The tests of `scale` check the same bounds on 16,384 ranks.
#[test]
fn small_runs() {
    whole_runs(&[16, 256, 1024]);
}

/// A report adds three passes over the tree, and the same memory and record whatever the ranks.
#[test]
fn a_report_does_not_grow() {
    let sizes = [4, 256].map(|ranks: Rank| {
        let dir = tempfile::tempdir().unwrap();
        let (paths, report) = ([dir.path().join("f.h5")], dir.path().join("report"));
        let [without, with] =
            [None, Some(&*report)].map(|report| write_cubes_reported(ranks, Case::Plain, &paths, report));
        let text = std::fs::read_to_string(&report).unwrap();
        // A slow machine also leaves records of the open file.
        let (records, last) = (text.lines().count() as u64, text.lines().next_back().unwrap());
        let sent = |usage: &[Usage]| usage.iter().map(|rank| rank.traffic.sent).sum::<u64>();
        assert_eq!(sent(&with) - sent(&without), records * 3 * u64::from(ranks - 1));
        assert!(with.iter().zip(&without).all(|(with, without)| with.peak_memory <= without.peak_memory + (32 << 10)));
        let record: Record = serde_json::from_str(last).unwrap();
        assert_eq!(record.datasets[0].row.counts["bytes"], u64::from(ranks) * CUBE);
        last.len()
    });
    assert!(sizes[1] < sizes[0] + 512, "{sizes:?}");
}

#[test]
#[ignore = "takes a minute; make test-large runs it"]
fn all_runs() {
    whole_runs(&[16, 256, 4096, 16_384]);
}

/// The most windows that a rank sends to, the most ranks that an aggregator hears from, and the most rounds;
/// and of a sample of ranks, the most memory and time that planning takes.
fn plan(ranks: Rank, case: Case) -> ([u64; 3], u64, Duration) {
    let dims = lattice(ranks).map(|along| along * SIDE);
    let chunk = if case == Case::Contiguous { dims } else { [SIDE; 3] };
    let grid = Grid { chunk: chunk[..].into(), region: Region::covering(&dims, &chunk) };
    let geometry = Geometry { element: 4, chunk: grid.chunk_elements(), filtered: case == Case::Deflated };
    let topology = Topology { leader: 0, members: PER_NODE, nodes: ranks.div_ceil(PER_NODE), blocked: true };
    let site = Site { ranks, topology, block: 4096, stripes: None, local: false, round: None, aggregators: None };
    let memory = Dataspace::new(Extent::fixed(&[SIDE; 3]));
    let part = |rank: Rank, each: &mut dyn FnMut(Rank, u64)| {
        let mut space = Dataspace::new(Extent::fixed(&dims));
        space.select_block(&corner(ranks, rank), &[SIDE; 3]);
        let mapping = Mapping::new(&space, &memory, &grid).unwrap();
        let plan = site.plan(geometry, 0..dims.iter().product(), geometry.filtered.then_some(geometry.chunk), 0);
        let mut round = Some(0);
        while let Some(now) = round {
            let errands = plan.errands(now, &|from| mapping.next(from));
            errands.windows.iter().for_each(|(aggregator, _)| each(*aggregator, now));
            round = errands.then;
        }
    };
    let (mut senders, mut windows, mut rounds) = (vec![0; ranks as usize], 0, 0);
    // The lattice repeats along its slowest dimension, so a few layers of it show every case.
    for rank in 0..ranks.min(MANY * 2) {
        let mut mine = 0;
        part(rank, &mut |aggregator, round| {
            (senders[aggregator as usize], mine, rounds) =
                (senders[aggregator as usize] + 1, mine + 1, rounds.max(round + 1))
        });
        windows = windows.max(mine);
    }
    let sample = || (0..ranks).step_by((ranks as usize / 61).max(1));
    let time = |rank| {
        let start = Instant::now();
        part(rank, &mut |_, _| ());
        start.elapsed()
    };
    let memory = sample().map(|rank| peak_of(|| part(rank, &mut |_, _| ()))).max().unwrap();
    (
        [windows, senders.into_iter().max().unwrap(), rounds],
        memory,
        sample().map(|rank| (0..9).map(|_| time(rank)).min().unwrap()).max().unwrap(),
    )
}

#[test]
fn the_planner_alone() {
    println!(
        "| Case | Ranks | Parcels sent | Parcels received | Rounds | Bytes | Microseconds |\n|---|---|---|---|---|---|---|"
    );
    for case in [Case::Contiguous, Case::Plain, Case::Deflated] {
        for ranks in [16, 256, 4096, 16_384, 262_144, 1_048_576] {
            let ([sent, received, rounds], memory, time) = plan(ranks, case);
            println!(
                "| {case:?} | {ranks} | {sent} | {received} | {rounds} | {memory} | {:.1} |",
                time.as_secs_f64() * 1e6
            );
            assert!(sent <= 2 * SIDE && received <= SHARE && rounds == 1 && memory <= 8 << 10, "{case:?} on {ranks}");
        }
    }
}
