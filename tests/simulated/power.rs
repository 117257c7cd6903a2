//! Power is lost at each sync. A random part of what each rank had not synced reaches the disk, in a random order.

use std::cell::RefCell;
use std::rc::Rc;

use h5keel_io::{Memory, Storage};
use h5keel_protocol::Rank;
use h5keel_sim::Simulation;

use crate::harness::Seat;
use crate::job::{Job, STEPS, verify};
use crate::watched::{Operation, Watched};

const PAGE: u64 = 4096;

enum Event {
    /// At most a page. With no bytes it only lengthens the file.
    Write(Rank, u64, Vec<u8>),
    /// The close gives back the file's spare room.
    Cut(u64),
    Sync(Rank),
    Safe(u64),
}

fn record(job: Job, ranks: Rank, sync: &'static str) -> Vec<Event> {
    let (memory, history) = (Memory::default(), Rc::new(RefCell::new(Vec::new())));
    let log = history.clone();
    Simulation::new(ranks).ranks_per_node(1).run(move |comm| {
        let (rank, events, file) = (comm.rank(), log.clone(), memory.clone());
        let hook = Rc::new(move |operation: Operation<'_>| {
            let mut events = events.borrow_mut();
            match operation {
                Operation::Write(offset, bytes) => {
                    let (first, rest) = bytes.split_at(bytes.len().min((PAGE - offset % PAGE) as usize));
                    let starts = std::iter::once(offset).chain((offset + first.len() as u64..).step_by(PAGE as usize));
                    let pages = starts.zip(std::iter::once(first).chain(rest.chunks(PAGE as usize)));
                    events.extend(pages.map(|(offset, page)| Event::Write(rank, offset, page.to_vec())));
                }
                Operation::Resize(size) if size < file.size().unwrap() => events.push(Event::Cut(size)),
                Operation::Resize(size) => events.push(Event::Write(rank, size, Vec::new())),
                Operation::Sync => events.push(Event::Sync(rank)),
                _ => {}
            }
            Ok(())
        });
        let mut seat = Seat::new(comm, Rc::new(Watched { memory: memory.clone(), hook }));
        seat.settings.push(("H5KEEL_SYNC", sync.into()));
        assert_eq!(job.run(&seat, &|step| log.borrow_mut().push(Event::Safe(step))).safe.len() as u64, STEPS);
    });
    history.take()
}

fn survives(history: &[Event], ranks: Rank) -> Result<(), String> {
    let (disk, mut random) = (Memory::default(), fastrand::Rng::with_seed(1));
    let (mut safe, mut unsynced) = (Vec::new(), Vec::<(Rank, u64, &[u8])>::new());
    for event in history {
        let synced = match event {
            Event::Write(rank, offset, bytes) => {
                unsynced.push((*rank, *offset, bytes));
                continue;
            }
            // It can reach the disk ahead of all that is not synced.
            Event::Cut(size) => {
                disk.set_size(*size).unwrap();
                None
            }
            Event::Safe(step) => {
                safe.extend(Some(*step).filter(|step| !safe.contains(step)));
                None
            }
            Event::Sync(rank) => Some(*rank),
        };
        for trial in 0..4 {
            let (left, mut kept) = (Memory::from(disk.bytes().clone()), unsynced.clone());
            random.shuffle(&mut kept);
            kept.truncate(if trial == 0 { 0 } else { random.usize(..=kept.len()) });
            kept.iter().for_each(|(_, offset, bytes)| left.write_at(*offset, bytes).unwrap());
            verify(Rc::new(left), ranks, &safe)?;
        }
        // A coherent file system has one copy of a page, whoever wrote to it.
        let pages: Vec<_> =
            unsynced.iter().filter(|write| Some(write.0) == synced).map(|write| write.1 / PAGE).collect();
        for (_, offset, bytes) in unsynced.extract_if(.., |write| pages.contains(&(write.1 / PAGE))) {
            disk.write_at(offset, bytes).unwrap();
        }
    }
    Ok(())
}

#[test]
fn synced_commits_survive() {
    for job in Job::all() {
        for ranks in [1, 3] {
            survives(&record(job, ranks, "on"), ranks).unwrap_or_else(|why| panic!("{job:?} on {ranks}: {why}"));
        }
    }
}

#[test]
fn a_file_that_has_been_synced_needs_no_setting() {
    for job in Job::all() {
        let mut history = record(job, 3, "off");
        // The last step is only closed. That may lose it, but none of those that were flushed.
        history.retain(|event| !matches!(event, Event::Safe(step) if step + 1 == STEPS));
        survives(&history, 3).unwrap_or_else(|why| panic!("{job:?}: {why}"));
        history.retain(|event| !matches!(event, Event::Sync(_)));
        assert!(survives(&history, 3).is_err(), "{job:?}: commits that do not sync cannot be safe");
    }
}
