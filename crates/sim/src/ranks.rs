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
use h5keel_protocol::{Comm, LEAST_SEND, ROOM, Rank, Tag};
use xxhash_rust::xxh3::xxh3_64_with_seed;

const STACK: usize = 1 << 20;

/// What one rank sent and received.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    pub sent: u64,
    pub sent_off_node: u64,
    pub received: u64,
    pub bytes_sent: u64,
    pub bytes_received: u64,
    /// The most messages that had been sent to it and that it had not taken.
    pub most_waiting: u64,
    /// The most sends that it had started and not seen finish.
    pub most_unsent: u64,
    /// The step in which it ended, under [`Order::Lockstep`].
    pub steps: u64,
}

/// How the rank that runs next is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Random,
    /// In each step every rank does all that it can. A message, or the news that it was taken, arrives in the next.
    Lockstep,
    /// This rank runs only when no other can, so that as much as possible piles up for it.
    Last(Rank),
}

pub struct Outcome<T> {
    pub value: T,
    pub traffic: Traffic,
}

#[derive(Clone, Copy)]
pub struct Simulation {
    size: Rank,
    ranks_per_node: Rank,
    is_dealt_out: bool,
    room: Rank,
    order: Order,
    seed: u64,
    on_switch: fn(Option<Rank>),
}

impl Simulation {
    pub fn new(size: Rank) -> Self {
        Self {
            size,
            ranks_per_node: size,
            is_dealt_out: false,
            room: ROOM,
            order: Order::Random,
            seed: 0,
            on_switch: |_| (),
        }
    }

    pub fn ranks_per_node(self, ranks_per_node: Rank) -> Self {
        Self { ranks_per_node, ..self }
    }

    /// Gives the ranks to the nodes in turn, and not a range to each.
    pub fn dealt_out(self, is_dealt_out: bool) -> Self {
        Self { is_dealt_out, ..self }
    }

    /// Sets [`Comm::room`].
    pub fn room(self, room: Rank) -> Self {
        Self { room, ..self }
    }

    pub fn order(self, order: Order) -> Self {
        Self { order, ..self }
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
        let world = Rc::new(World { seats, ready, setup: self, step: RefCell::default() });
        let body = Rc::new(body);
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
                world.seats[rank as usize].traffic.borrow_mut().steps = world.step.borrow().number;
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
    setup: Simulation,
    step: RefCell<Step>,
}

/// What has happened in this step of [`Order::Lockstep`], and takes effect in the next.
#[derive(Default)]
struct Step {
    number: u64,
    /// Each message, after its receiver, its tag and its sender.
    sent: Vec<(Rank, Tag, Rank, Message)>,
    /// Each message, after its sender.
    taken: Vec<(Rank, Message)>,
}

/// A message stays its sender's memory: the receiver copies it and drops its reference.
type Message = Rc<Vec<u8>>;

#[derive(Default)]
struct Seat {
    mail: RefCell<[VecDeque<(Rank, Message)>; 5]>,
    unsent: RefCell<Vec<(Rank, Tag, Message)>>,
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

    fn deliver(&self, to: Rank, tag: Tag, from: Rank, message: Message) {
        let seat = &self.seats[to as usize];
        let (mail, traffic) = (&mut *seat.mail.borrow_mut(), &mut *seat.traffic.borrow_mut());
        mail[tag as usize].push_back((from, message));
        traffic.most_waiting = traffic.most_waiting.max(mail.iter().map(VecDeque::len).sum::<usize>() as u64);
        self.wake(to);
    }

    fn end_step(&self) {
        let step = &mut *self.step.borrow_mut();
        step.number += 1;
        step.sent.drain(..).for_each(|(to, tag, from, message)| self.deliver(to, tag, from, message));
        step.taken.drain(..).for_each(|(sender, _)| self.wake(sender));
    }

    fn pick(&self, random: u64) -> Option<Rank> {
        if self.ready.borrow().is_empty() {
            self.end_step();
        }
        let mut ready = self.ready.borrow_mut();
        let mut at = random.checked_rem(ready.len() as u64)? as usize;
        if self.setup.order == Order::Last(ready[at]) {
            at = (at + 1) % ready.len();
        }
        let rank = ready.swap_remove(at);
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
        let Simulation { size, ranks_per_node, is_dealt_out, .. } = self.world.setup;
        if is_dealt_out { rank % size.div_ceil(ranks_per_node) } else { rank / ranks_per_node }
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
        let mut unsent = self.seat().unsent.borrow_mut();
        unsent.push((to, tag, message.clone()));
        traffic.most_unsent = traffic.most_unsent.max(unsent.len() as u64);
        drop(traffic);
        match self.world.setup.order {
            Order::Lockstep => self.world.step.borrow_mut().sent.push((to, tag, self.rank, message)),
            _ => self.world.deliver(to, tag, self.rank, message),
        }
    }

    fn unsent(&self) -> usize {
        let mut unsent = self.seat().unsent.borrow_mut();
        unsent.retain(|(.., message)| Rc::strong_count(message) > 1);
        unsent.iter().map(|(.., message)| message.len().max(LEAST_SEND)).sum()
    }

    fn unsent_to(&self, to: Rank, tag: Tag) -> usize {
        self.seat().unsent.borrow().iter().filter(|send| (send.0, send.1) == (to, tag)).count()
    }

    fn room(&self) -> Rank {
        self.world.setup.room
    }

    fn receive(&self, from: Option<Rank>, tag: Tag, message: &mut Vec<u8>) -> Option<Rank> {
        let mail = &mut self.seat().mail.borrow_mut()[tag as usize];
        let at = mail.iter().position(|(sender, _)| from.is_none_or(|from| from == *sender))?;
        let (sender, bytes) = mail.remove(at)?;
        message.clone_from(&bytes);
        let mut traffic = self.seat().traffic.borrow_mut();
        traffic.received += 1;
        traffic.bytes_received += bytes.len() as u64;
        match self.world.setup.order {
            Order::Lockstep => self.world.step.borrow_mut().taken.push((sender, bytes)),
            _ => self.world.wake(sender),
        }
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
