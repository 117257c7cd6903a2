//! The Nth storage operation of one rank fails, for every rank and every N. No rank hangs (the simulation would
//! panic), all are told alike, and what was flushed survives.

use std::cell::Cell;
use std::io;
use std::rc::Rc;

use h5keel::comm::Rank;
use h5keel::comm::sim::Simulation;
use h5keel::error::Error;
use h5keel::storage::Memory;

use crate::harness::Seat;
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
