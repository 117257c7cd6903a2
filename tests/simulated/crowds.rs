//! How many messages wait at one rank, and how many sends it has under way, when thousands of ranks address few.
//! `cargo test --release --test simulated crowds -- --include-ignored --nocapture` prints them as a table.

use std::rc::Rc;

use h5keel_engine::properties::{DatasetCreation, Layout};
use h5keel_engine::{Dataset, File};
use h5keel_format::Extent;
use h5keel_format::filter::Filter;
use h5keel_format::selection::{Dataspace, Operator, Stripe};
use h5keel_io::Memory;
use h5keel_protocol::{ROOM, Rank};
use h5keel_sim::{Order, Simulation, Traffic};

use crate::harness::*;
use crate::meter::make_room_for;
use crate::scale::{MANY, PER_NODE};

/// A rank has this many neighbours in the tree, in the largest job that MPI can number.
const TREE: u64 = 32;
const MOST_WAITING: u64 = ROOM as u64 + TREE;

/// A rank's own data, the turns that it gives and the questions that it passes on.
const MOST_UNSENT: u64 = 65 + 32 + 32 + TREE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pattern {
    /// The ranks only learn which of them share a node.
    Open,
    /// All write into one window, and read from it.
    Window,
    /// All write into one compressed chunk, and read from it.
    Chunk,
    /// Each writes a compressed chunk, so that many build the index. Rank 0 and one other then read them all.
    Gather,
    /// Each writes a column of 8 rows, each of which has its own aggregator.
    Columns,
    /// The journals of all are replayed into one compact dataset.
    Journals,
}

const PATTERNS: [Pattern; 6] =
    [Pattern::Open, Pattern::Window, Pattern::Chunk, Pattern::Gather, Pattern::Columns, Pattern::Journals];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Nodes {
    Single,
    Blocked,
    Dealt,
}

const NODES: [Nodes; 3] = [Nodes::Single, Nodes::Blocked, Nodes::Dealt];

fn write_and_read(dataset: &Dataset, space: Dataspace, values: &[i32]) {
    write(dataset, Ok(space.clone()), values, true).unwrap();
    assert_eq!(read(dataset, Ok(space), true).unwrap(), values);
}

fn perform(pattern: Pattern, file: &Rc<File>, rank: u64, ranks: u64) {
    let make = |len, creation| create(file, &format!("{pattern:?}"), &Extent::fixed(&[len]), &creation).unwrap();
    let own = |dataset: &Dataset| block(dataset, &[rank], &[1]).unwrap();
    match pattern {
        Pattern::Open => {}
        Pattern::Window | Pattern::Chunk => {
            let is_plain = pattern == Pattern::Window;
            let dataset =
                make(ranks, if is_plain { chunked(&[ranks], &[]) } else { chunked(&[ranks], &[Filter::DEFLATE]) });
            write_and_read(&dataset, own(&dataset), &[rank as i32]);
        }
        Pattern::Gather => {
            const EACH: u64 = 4096;
            let dataset = make(ranks * EACH, chunked(&[EACH], &[Filter::DEFLATE]));
            write(&dataset, block(&dataset, &[rank * EACH], &[1]), &[rank as i32], true).unwrap();
            let count = [ranks, 1].get(rank as usize).copied().unwrap_or(0);
            let space = strided(&dataset, 0, EACH, count);
            assert!(read(&dataset, Ok(space), true).unwrap().into_iter().eq(0..count as i32));
        }
        Pattern::Columns => {
            const ROW: u64 = 64 << 10;
            let dataset = make(8 * ROW, DatasetCreation::default());
            write_and_read(&dataset, strided(&dataset, rank, ROW, 8), &[rank as i32; 8]);
        }
        Pattern::Journals => {
            let dataset = make(16, DatasetCreation { layout: Layout::Compact, ..DatasetCreation::default() });
            write_and_read(&dataset, block(&dataset, &[rank % 16], &[1]).unwrap(), &[rank as i32 % 16]);
        }
    }
}

fn strided(dataset: &Dataset, start: u64, stride: u64, count: u64) -> Dataspace {
    let mut space = Dataspace::new(dataset.description().unwrap().extent.clone());
    space.select_hyperslab(Operator::Set, &[Stripe { start, stride, count, block: 1 }]).unwrap();
    space
}

/// Of a whole job, from the creation of its file to the close.
#[derive(Debug, PartialEq, Eq)]
struct Cost {
    waiting: u64,
    unsent: u64,
    messages: u64,
    steps: u64,
}

fn run(ranks: Rank, nodes: Nodes, patterns: &[Pattern], order: Order, room: Rank) -> Cost {
    let (_alone, memory, patterns) = (make_room_for(ranks), Memory::default(), patterns.to_vec());
    let simulation = Simulation::new(ranks).ranks_per_node(if nodes == Nodes::Single { 1 } else { PER_NODE });
    let outcomes = simulation.dealt_out(nodes == Nodes::Dealt).order(order).room(room).run(move |comm| {
        let (rank, mut seat) = (comm.rank(), Seat::new(comm, Rc::new(memory.clone())));
        if patterns.contains(&Pattern::Window) {
            seat.settings.push(("H5KEEL_AGGREGATORS", "1".into()));
        }
        let file = seat.open("crowd.h5", Open::Create).unwrap();
        patterns.iter().for_each(|pattern| perform(*pattern, &file, rank.into(), ranks.into()));
        file.close().unwrap();
    });
    let all = |of: fn(&Traffic) -> u64| outcomes.iter().map(move |outcome| of(&outcome.traffic));
    Cost {
        waiting: all(|traffic| traffic.most_waiting).max().unwrap(),
        unsent: all(|traffic| traffic.most_unsent).max().unwrap(),
        messages: all(|traffic| traffic.sent).sum(),
        steps: all(|traffic| traffic.steps).max().unwrap(),
    }
}

fn bounded(ranks: Rank, nodes: Nodes, patterns: &[Pattern], order: Order) -> Cost {
    let cost = run(ranks, nodes, patterns, order, ROOM);
    assert!(cost.waiting <= MOST_WAITING && cost.unsent <= MOST_UNSENT, "{patterns:?}, {ranks} {nodes:?}: {cost:?}");
    cost
}

/// Rank 0 aggregates in every pattern, and is as slow as it can be.
#[test]
fn few_messages_wait_however_many_ranks_send() {
    for nodes in NODES {
        bounded(512, nodes, &PATTERNS[2..], Order::Last(0));
        let [few, many] = [512, MANY].map(|ranks| bounded(ranks, nodes, &[Pattern::Window], Order::Last(0)));
        println!("{nodes:?}: {few:?} at 512 ranks, {many:?} at {MANY}");
        // The leaders of up to `ROOM` nodes need no turns, so with many ranks a node the count first rises to that.
        assert!(nodes != Nodes::Single || many.waiting <= few.waiting + TREE && many.unsent <= few.unsent + TREE);
    }
}

#[test]
fn without_turns_they_pile_up() {
    assert!(run(512, Nodes::Single, &[Pattern::Window], Order::Last(0), Rank::MAX).waiting >= 511);
}

#[test]
fn small_jobs_pay_nothing() {
    for (ranks, nodes) in [(2, Nodes::Single), (64, Nodes::Blocked), (ROOM, Nodes::Dealt)] {
        let [with, without] = [ROOM, Rank::MAX].map(|room| run(ranks, nodes, &PATTERNS, Order::Lockstep, room));
        assert_eq!(with, without);
    }
}

#[test]
#[ignore = "takes minutes; make test-large runs it"]
fn growth_to_full_size() {
    println!(
        "| Pattern | Nodes | Ranks | Waiting | Unfinished sends | Messages a rank | Steps |\n|---|---|---|---|---|---|---|"
    );
    let others = [Pattern::Journals, Pattern::Columns, Pattern::Gather].map(|pattern| (pattern, Nodes::Single));
    for (pattern, nodes) in NODES.map(|nodes| (Pattern::Window, nodes)).into_iter().chain(others) {
        for ranks in [2048, 16_384] {
            let with = bounded(ranks, nodes, &[pattern], Order::Lockstep);
            let without = run(ranks, nodes, &[pattern], Order::Lockstep, Rank::MAX);
            let both = |of: &dyn Fn(&Cost) -> u64| format!("{} ({})", of(&with), of(&without));
            println!(
                "| {pattern:?} | {nodes:?} | {ranks} | {} | {} | {} | {} |",
                both(&|cost| cost.waiting),
                both(&|cost| cost.unsent),
                both(&|cost| cost.messages / u64::from(ranks)),
                both(&|cost| cost.steps)
            );
        }
    }
}
