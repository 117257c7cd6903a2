//! Thousands of simulated ranks in one thread, each a coroutine that runs the real code.
//!
//! No send finishes before its receive, which is the least that MPI allows, and the order in which
//! ranks run is seeded. A run in which ranks wait for each other panics instead of hanging.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ptr::NonNull;
use std::rc::Rc;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Comm, LEAST_SEND, Rank, Tag};

const STACK: usize = 1 << 20;

/// What one rank sent and received.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    pub sent: u64,
    pub sent_off_node: u64,
    pub received: u64,
    pub bytes_sent: u64,
    pub bytes_received: u64,
}

pub struct Outcome<T> {
    pub value: T,
    pub traffic: Traffic,
}

pub struct Simulation {
    size: Rank,
    ranks_per_node: Rank,
    seed: u64,
    on_switch: fn(Option<Rank>),
}

impl Simulation {
    pub fn new(size: Rank) -> Self {
        Self { size, ranks_per_node: size, seed: 0, on_switch: |_| () }
    }

    pub fn ranks_per_node(self, ranks_per_node: Rank) -> Self {
        Self { ranks_per_node, ..self }
    }

    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// `observer` hears which rank runs next, or that none does: it can charge memory and time to ranks.
    pub fn on_switch(self, observer: fn(Option<Rank>)) -> Self {
        Self { on_switch: observer, ..self }
    }

    /// Runs `body` on every rank.
    pub fn run<T: 'static>(self, body: impl Fn(Rc<dyn Comm>) -> T + 'static) -> Vec<Outcome<T>> {
        let seats = (0..self.size).map(|_| Seat { queued: Cell::new(true), ..Seat::default() }).collect();
        let ready = RefCell::new((0..self.size).collect());
        let (world, body) = (Rc::new(World { seats, ready, ranks_per_node: self.ranks_per_node }), Rc::new(body));
        let start = |rank: Rank| {
            let (world, body) = (world.clone(), body.clone());
            let stack = DefaultStack::new(STACK).expect("address space for a simulated rank's stack");
            Coroutine::with_stack(stack, move |yielder: &Yielder<(), ()>, ()| {
                world.seats[rank as usize].yielder.set(Some(NonNull::from(yielder)));
                body(Rc::new(SimComm { world, rank }))
            })
        };
        let mut ranks: Vec<_> = (0..self.size).map(start).collect();
        let mut values: Vec<Option<T>> = ranks.iter().map(|_| None).collect();
        for turn in 0u64.. {
            let Some(rank) = world.pick(xxh3_64_with_seed(&turn.to_le_bytes(), self.seed)) else { break };
            if values[rank as usize].is_some() {
                continue;
            }
            (self.on_switch)(Some(rank));
            world.seats[rank as usize].running.set(true);
            let result = ranks[rank as usize].resume(());
            world.seats[rank as usize].running.set(false);
            (self.on_switch)(None);
            if let CoroutineResult::Return(value) = result {
                values[rank as usize] = Some(value);
            }
        }
        let stuck: Vec<_> = (0..values.len()).filter(|rank| values[*rank].is_none()).take(8).collect();
        assert!(stuck.is_empty(), "deadlock: ranks {stuck:?} wait for ever");
        let outcome = |(value, seat): (T, &Seat)| Outcome { value, traffic: *seat.traffic.borrow() };
        values.into_iter().flatten().zip(&world.seats).map(outcome).collect()
    }
}

struct World {
    seats: Vec<Seat>,
    ready: RefCell<Vec<Rank>>,
    ranks_per_node: Rank,
}

/// A message stays its sender's memory: the receiver copies it and drops its reference.
type Message = Rc<Vec<u8>>;

#[derive(Default)]
struct Seat {
    mail: RefCell<[VecDeque<(Rank, Message)>; 5]>,
    unsent: RefCell<Vec<Message>>,
    queued: Cell<bool>,
    running: Cell<bool>,
    yielder: Cell<Option<NonNull<Yielder<(), ()>>>>,
    traffic: RefCell<Traffic>,
}

impl World {
    fn wake(&self, rank: Rank) {
        if !self.seats[rank as usize].queued.replace(true) {
            self.ready.borrow_mut().push(rank);
        }
    }

    fn pick(&self, random: u64) -> Option<Rank> {
        let mut ready = self.ready.borrow_mut();
        let at = random.checked_rem(ready.len() as u64)?;
        let rank = ready.swap_remove(at as usize);
        self.seats[rank as usize].queued.set(false);
        Some(rank)
    }
}

struct SimComm {
    world: Rc<World>,
    rank: Rank,
}

impl SimComm {
    fn seat(&self) -> &Seat {
        &self.world.seats[self.rank as usize]
    }

    fn node_of(&self, rank: Rank) -> Rank {
        rank / self.world.ranks_per_node
    }
}

impl Comm for SimComm {
    fn rank(&self) -> Rank {
        self.rank
    }

    fn size(&self) -> Rank {
        self.world.seats.len() as Rank
    }

    fn host(&self) -> String {
        format!("node{}", self.node_of(self.rank))
    }

    fn send(&self, to: Rank, tag: Tag, message: Vec<u8>) {
        let mut traffic = self.seat().traffic.borrow_mut();
        traffic.sent += 1;
        traffic.sent_off_node += u64::from(self.node_of(to) != self.node_of(self.rank));
        traffic.bytes_sent += message.len() as u64;
        let message = Rc::new(message);
        self.seat().unsent.borrow_mut().push(message.clone());
        self.world.seats[to as usize].mail.borrow_mut()[tag as usize].push_back((self.rank, message));
        self.world.wake(to);
    }

    fn unsent(&self) -> usize {
        let mut unsent = self.seat().unsent.borrow_mut();
        unsent.retain(|message| Rc::strong_count(message) > 1);
        unsent.iter().map(|message| message.len().max(LEAST_SEND)).sum()
    }

    fn receive(&self, from: Option<Rank>, tag: Tag, message: &mut Vec<u8>) -> Option<Rank> {
        let mail = &mut self.seat().mail.borrow_mut()[tag as usize];
        let at = mail.iter().position(|(sender, _)| from.is_none_or(|from| from == *sender))?;
        let (sender, bytes) = mail.remove(at)?;
        message.clone_from(&bytes);
        let mut traffic = self.seat().traffic.borrow_mut();
        traffic.received += 1;
        traffic.bytes_received += bytes.len() as u64;
        self.world.wake(sender);
        Some(sender)
    }

    fn idle(&self, _: u32) {
        let yielder = self.seat().yielder.get().filter(|_| self.seat().running.get());
        // SAFETY: this rank's coroutine is the one running, and its yielder lives as long as it does.
        unsafe { yielder.expect("a simulated rank waits only inside its run").as_ref() }.suspend(());
    }

    fn abort(&self) {
        panic!("simulated rank {} aborted", self.rank);
    }
}
