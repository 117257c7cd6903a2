//! The Nth storage operation of one rank fails, for every rank and every N. No rank hangs (the simulation would
//! panic), all are told alike, and what was flushed survives.

use std::cell::Cell;
use std::io;
use std::rc::Rc;

use h5keel_engine::error::Error;
use h5keel_engine::properties::{DatasetCreation, Fill, LinkAccess, LinkCreation};
use h5keel_engine::{CopyOptions, File};
use h5keel_format::Extent;
use h5keel_format::superblock::Superblock;
use h5keel_io::Memory;
use h5keel_protocol::{Rank, Solo};
use h5keel_sim::Simulation;

use crate::harness::*;
use crate::job::{Job, STEPS, Story, verify};
use crate::watched::{Operation, Watched};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Once(i32),
    Lasting(i32),
    Panic,
}

#[derive(Clone, Copy, Debug)]
struct Trial {
    job: Job,
    ranks: Rank,
    per_node: Rank,
    fault: Fault,
    victim: Rank,
    nth: u64,
}

impl Trial {
    /// Returns false if the victim made too few operations to meet the fault.
    fn run(self) -> bool {
        let (memory, struck) = (Memory::default(), Rc::new(Cell::new(None)));
        let (shared, noted) = (memory.clone(), struck.clone());
        let outcomes = Simulation::new(self.ranks).ranks_per_node(self.per_node).seed(self.nth).run(move |comm| {
            let (is_victim, count, noted) = (comm.rank() == self.victim, Cell::new(0), noted.clone());
            let hook = Rc::new(move |operation: Operation<'_>| {
                let number = count.replace(count.get() + 1);
                if !is_victim || number < self.nth || number > self.nth && !matches!(self.fault, Fault::Lasting(_)) {
                    return Ok(());
                }
                noted.set(noted.get().or(Some(!matches!(operation, Operation::Sync | Operation::Close))));
                match self.fault {
                    Fault::Once(errno) | Fault::Lasting(errno) => Err(io::Error::from_raw_os_error(errno)),
                    Fault::Panic => std::panic::resume_unwind(Box::new("the test's panic")),
                }
            });
            self.job.run(&Seat::new(comm, Rc::new(Watched { memory: shared.clone(), hook })), &|_| ())
        });
        let stories: Vec<_> = outcomes.into_iter().map(|outcome| outcome.value).collect();
        self.judge(&stories, memory, struck.get());
        struck.get().is_some()
    }

    fn judge(self, stories: &[Story], memory: Memory, may_be_retried: Option<bool>) {
        for story in stories {
            assert_eq!(story.outcomes(), stories[0].outcomes(), "{self:?}: {story:?}\n{:?}", stories[0]);
        }
        let safe: Vec<_> = (0..STEPS).filter(|step| stories.iter().all(|story| story.safe.contains(step))).collect();
        verify(Rc::new(memory), self.ranks, &safe).unwrap_or_else(|why| panic!("{self:?}: {why}\n{stories:?}"));

        let Some(error) = stories[0].first_error() else {
            return assert_eq!(safe.len() as u64, STEPS, "{self:?}: a lost write was never reported to all");
        };
        let is_passing = self.fault == Fault::Once(libc::EIO) && may_be_retried == Some(true);
        assert!(may_be_retried.is_some() && !is_passing, "{self:?}: {error}");
        let told = error.to_string();
        let culprit = format!("rank {} on node{}", self.victim, self.victim / self.per_node);
        assert!(told.contains(&culprit) || self.ranks == 1 || self.fault == Fault::Panic, "{self:?}: {told}");
        if let Fault::Once(errno) | Fault::Lasting(errno) = self.fault {
            assert!(told.contains(&format!("errno = {errno}")), "{self:?}: {told}");
            for call in 0..stories[0].calls.len() {
                if matches!(stories[0].calls[call].1, Some(Error::NotFound { .. })) {
                    continue;
                }
                let printed = stories.iter().filter_map(|story| story.calls[call].1.as_ref().filter(|e| !e.is_quiet()));
                assert!(printed.count() <= 1, "{self:?}: call {call} prints more than once: {stories:?}");
            }
        }
    }
}

fn sweep(fault: Fault) {
    // The debug profile is too slow for every job on every team.
    let thinning = if cfg!(debug_assertions) { 7 } else { 1 };
    for (ranks, per_node) in [(1, 1), (3, 3), (4, 2)] {
        for job in Job::all() {
            for victim in 0..ranks {
                let trial = |nth| Trial { job, ranks, per_node, fault, victim, nth };
                let met = (0..).step_by(thinning).take_while(|nth| trial(*nth).run()).count();
                assert!(met > 0 || per_node < ranks, "{:?} met no fault", trial(0));
            }
        }
    }
}

#[test]
fn an_error_that_may_pass_is_retried() {
    sweep(Fault::Once(libc::EIO));
}

#[test]
fn one_failed_operation_has_one_outcome() {
    sweep(Fault::Once(libc::ENOSPC));
}

#[test]
fn a_lasting_failure_has_one_outcome() {
    sweep(Fault::Lasting(libc::EDQUOT));
}

#[test]
fn a_panic_has_one_outcome() {
    sweep(Fault::Panic);
}

/// Two ranks open `memory`. From its `nth` operation in `call` on, rank 1's storage fails. Returns what each was told.
fn strike(
    memory: &Memory,
    how: Open,
    nth: u64,
    call: impl Fn(&Rc<File>) -> Result<(), Error> + 'static,
) -> [Option<String>; 2] {
    let memory = memory.clone();
    let outcomes = Simulation::new(2).run(move |comm| {
        let (count, is_victim) = (Rc::new(Cell::new(None::<u64>)), comm.rank() == 1);
        let counted = count.clone();
        let hook = Rc::new(move |_: Operation<'_>| match counted.replace(counted.get().map(|count| count + 1)) {
            Some(number) if is_victim && number >= nth => Err(io::Error::from_raw_os_error(libc::ENOSPC)),
            _ => Ok(()),
        });
        let file = Seat::new(comm, Rc::new(Watched { memory: memory.clone(), hook })).open("file.h5", how).unwrap();
        count.set(Some(0));
        call(&file).err().map(|error| error.to_string())
    });
    [0, 1].map(|rank| outcomes[rank].value.clone())
}

fn alone(memory: &Memory) -> Rc<File> {
    Seat::new(Rc::new(Solo), Rc::new(memory.clone())).open("file.h5", Open::Create).unwrap()
}

#[test]
fn a_copy_has_one_outcome() {
    // A fill value makes the ranks agree in the middle of the copy.
    let creation =
        DatasetCreation { fill: Fill::Value { datatype: int(), bytes: bytes(&[-1]).into() }, ..chunked(&[2], &[]) };
    let (memory, mut causes) = (Memory::default(), 0);
    let file = alone(&memory);
    for name in ["a/data", "b/data", "c/deeper/data"] {
        let linking = LinkCreation { create_intermediate_groups: true, ..LinkCreation::default() };
        let (root, extent) = (file.root(), Extent::fixed(&[8]));
        let spot = root.prepare_link(name.as_bytes(), &linking, &LinkAccess::default()).unwrap();
        let dataset = h5keel_engine::Dataset::create(&root, b"data", (&int(), None), &extent, &creation, None).unwrap();
        spot.link_new(&dataset.node).unwrap();
        write(&dataset, block(&dataset, &[0], &[8]), &[7; 8], false).unwrap();
    }
    file.close().unwrap();

    let copy = |file: &Rc<File>| {
        let (root, linking, traversal) = (file.root(), LinkCreation::default(), &LinkAccess::default());
        root.prepare_link(b"copy", &linking, traversal)?.copy_object(&root, &CopyOptions::new(traversal))
    };
    for nth in 0.. {
        let fresh = Memory::from(memory.bytes().clone());
        let [Some(first), Some(second)] = strike(&fresh, Open::Write, nth, copy) else { break };
        assert_eq!(first, second);
        causes += usize::from(first.contains("errno = 28"));
    }
    assert!(causes >= 12, "{causes}");
}

#[test]
fn a_rank_that_cannot_tell_whether_the_file_has_grown_tells_the_others() {
    let memory = Memory::default();
    let file = alone(&memory);
    // Room is left ahead of data this large, so no metadata lies behind it.
    let data = create(&file, "data", &Extent::fixed(&[100_000]), &DatasetCreation::default()).unwrap();
    write(&data, block(&data, &[0], &[1]), &[7], false).unwrap();
    let stored = data.chunks(0..1).unwrap()[0];
    file.close().unwrap();

    // As a reader finds it that opens the file while its writer has yet to lengthen it.
    let (whole, grown) = (memory.take(), memory.clone());
    let mut superblock = Superblock::decode(&whole, 0).unwrap();
    superblock.end = stored.addr + stored.size - 4;
    let head = superblock.encode().unwrap();
    memory.replace([&head, &whole[head.len()..superblock.end as usize]].concat());
    let told = strike(&memory, Open::Read, 0, move |file| {
        grown.replace(whole.clone());
        let data = dataset(file, "data")?;
        read(&data, block(&data, &[0], &[1]), true).map(drop)
    });
    assert!(told[0] == told[1] && told[0].as_ref().is_some_and(|why| why.contains("stat failed")), "{told:?}");
}
