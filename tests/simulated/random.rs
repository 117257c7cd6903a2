//! Seeded random programs, checked against a model. Jobs of different sizes take turns on one file, and some are
//! killed at a write: the next job gets the bytes as they were then.

mod aftermath;
mod draw;
mod elements;
mod model;
mod program;

use std::cell::{Cell, RefCell};
use std::panic::catch_unwind;
use std::rc::Rc;

use fastrand::Rng;
use h5keel_io::Memory;
use h5keel_judge::assert_sound;
use h5keel_protocol::{Comm, Rank, Solo, Tag};
use h5keel_sim::Simulation;
use model::Model;
use program::Program;

use crate::harness::{Barrier, Open, Seat};
use crate::watched::{Operation, Watched};

const NAME: &str = "random.h5";
const TURNS: u32 = 5;
const STEPS: usize = 40;

/// How many of a turn's writes are each judged as its last.
const KILLS: usize = 4;

/// Lets other ranks run. A message to itself keeps this one among those that are ready.
fn give_way(comm: &dyn Comm) {
    if !std::thread::panicking() {
        comm.send(comm.rank(), Tag::Alarm, vec![0]);
        comm.receive(Some(comm.rank()), Tag::Alarm, &mut Vec::new());
        comm.idle(0);
    }
}

/// A change to the file's bytes, and the step that made it.
struct Change {
    step: usize,
    offset: u64,
    /// With none, the file gets `offset` as its size.
    bytes: Option<Vec<u8>>,
}

/// Runs the program on a job of a random shape. Returns all that it did to the file, in order.
fn run(program: &Rc<Program>, memory: &Memory, random: &mut Rng) -> Vec<Change> {
    let ranks: Rank = [1, 1, 2, 3, 4, 5, 7, 12][random.usize(..8)];
    let simulation = Simulation::new(ranks).ranks_per_node(random.u32(1..=ranks)).seed(random.u64(..));
    let (round_size, aggregators) = (random.bool(), random.bool().then(|| random.u32(1..=ranks)));
    let (changes, barrier) = (Rc::new(RefCell::new(Vec::new())), Barrier::default());
    let (program, memory, log) = (program.clone(), memory.clone(), changes.clone());
    println!("a turn on {ranks} ranks");
    simulation.run(move |comm| {
        let step = Rc::new(Cell::new(0));
        let (log, current, rank) = (log.clone(), step.clone(), comm.clone());
        let hook = Rc::new(move |operation: Operation<'_>| {
            // A peer may get ahead at any access to storage.
            give_way(&*rank);
            let (offset, bytes) = match operation {
                Operation::Write(offset, bytes) => (offset, Some(bytes.to_vec())),
                Operation::Resize(size) => (size, None),
                _ => return Ok(()),
            };
            log.borrow_mut().push(Change { step: current.get(), offset, bytes });
            Ok(())
        });
        let mut seat = Seat::new(comm.clone(), Rc::new(Watched { memory: memory.clone(), hook }));
        seat.settings.extend(round_size.then(|| ("H5KEEL_ROUND_SIZE", "4096".into())));
        seat.settings.extend(aggregators.map(|count| ("H5KEEL_AGGREGATORS", count.to_string())));
        program.run(&seat, &step, &|| barrier.wait(&*comm));
    });
    changes.take()
}

/// What a kill leaves of a file that held `bytes`, if only these changes were made.
fn cut_short(mut bytes: Vec<u8>, changes: &[Change]) -> Memory {
    for change in changes {
        let offset = change.offset as usize;
        let Some(written) = &change.bytes else {
            bytes.resize(offset, 0);
            continue;
        };
        bytes.resize(bytes.len().max(offset + written.len()), 0);
        bytes[offset..][..written.len()].copy_from_slice(written);
    }
    bytes.into()
}

fn alone(memory: &Memory) -> Seat {
    Seat::new(Rc::new(Solo), Rc::new(memory.clone()))
}

fn take_turns(seed: u64) {
    let (mut random, mut memory, mut model) = (Rng::with_seed(seed), Memory::default(), Model::default());
    program::create_file(&alone(&memory));
    for _ in 0..TURNS {
        let (program, before) = (Rc::new(Program::draw(model, STEPS, &mut random)), memory.bytes().clone());
        let changes = run(&program, &memory, &mut random);
        assert!(!memory.has_files_beside(), "a closed file has left its journals");
        assert_sound(Rc::new(memory.clone()), NAME.as_ref(), true);
        model = program.steps.last().unwrap().1.clone();
        model.verify(&alone(&memory).open(NAME, Open::Read).unwrap());

        let in_commit = |at: &usize| program.steps[changes[*at].step].0.commits();
        let in_commits: Vec<_> = (0..changes.len()).filter(in_commit).collect();
        for kill in 0..KILLS {
            let at = if kill == 0 { random.choice(0..changes.len()) } else { random.choice(&in_commits).copied() };
            let Some(at) = at else { continue };
            println!("killed at write {at}, in step {}", changes[at].step);
            let left = cut_short(before.clone(), &changes[..at]);
            assert_sound(Rc::new(left.clone()), NAME.as_ref(), true);
            let found = aftermath::judge(&alone(&left).open(NAME, Open::Read).unwrap(), &program, changes[at].step);
            if random.usize(..KILLS) == 0 {
                println!("going on from there");
                (memory, model) = (left, found);
            }
        }
    }
}

/// `RANDOM_SEEDS=FIRST..END` chooses other seeds. A failure prints each step up to it.
#[test]
fn random_programs_agree_with_their_model() {
    let seeds = std::env::var("RANDOM_SEEDS").unwrap_or("0..12".into());
    let (first, end) = seeds.split_once("..").expect("RANDOM_SEEDS is FIRST..END");
    let fails = |seed: &u64| {
        println!("seed {seed}");
        catch_unwind(|| take_turns(*seed)).is_err()
    };
    let failed: Vec<u64> = (first.parse().unwrap()..end.parse().unwrap()).filter(fails).collect();
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}
