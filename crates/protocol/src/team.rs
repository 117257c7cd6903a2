//! Reductions, broadcasts and scans on a binomial tree. A rank sends and receives at most log2(P)
//! messages in each, and every subtree is a range of ranks, so values combine in rank order.
//!
//! Every message names its step, so ranks that have parted ways get an error, and never take one value for another.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use h5keel_common::report::Meter;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::alarm::Alarm;
use super::watchdog::{Awaited, Wait};
use super::{Comm, Rank, Solo, Tag, Topology, Watchdog};

/// A value that can be sent.
pub trait Wire: Serialize + DeserializeOwned {}
impl<T: Serialize + DeserializeOwned> Wire for T {}

/// No message of the tree is longer. One of exactly this length says that more follows.
const PIECE: usize = 4 << 20;

/// The ranks of one file. Every method that takes a value from each rank is collective.
pub struct Team {
    pub(super) comm: Rc<dyn Comm>,
    pub(super) odd_post: Cell<bool>,
    pub(super) alarm: Alarm,
    rank: Rank,
    size: Rank,
    pub topology: Topology,
    pub watchdog: Watchdog,
    pub meter: Meter,
}

impl Team {
    /// A team that takes its ranks to share a node until [`Team::discover`] has run.
    pub fn new(comm: Rc<dyn Comm>, watchdog: Watchdog) -> Self {
        let (rank, size) = (comm.rank(), comm.size());
        let topology = Topology::one_node(size);
        Self {
            comm,
            odd_post: false.into(),
            alarm: Alarm::default(),
            rank,
            size,
            topology,
            watchdog,
            meter: Meter::default(),
        }
    }

    pub fn solo() -> Self {
        Self::new(Rc::new(Solo), Watchdog::default())
    }

    pub fn rank(&self) -> Rank {
        self.rank
    }

    pub fn size(&self) -> Rank {
        self.size
    }

    pub fn host(&self) -> String {
        self.comm.host()
    }

    pub fn is_root(&self) -> bool {
        self.rank == 0
    }

    pub fn is_solo(&self) -> bool {
        self.size == 1
    }

    /// An empty vector. It may have the room of one that was recycled, which spares a fault for each page.
    pub fn spare(&self) -> Vec<u8> {
        self.comm.spare()
    }

    pub fn recycle(&self, unused: Vec<u8>) {
        self.comm.recycle(unused);
    }

    /// Combines all ranks' values, lower ranks on the left, and gives each the result.
    ///
    /// The heads of the tree's two halves swap their totals, which saves the time of a message. Both then combine them,
    /// so `combine` may depend only on what all ranks share.
    pub fn reduce<T: Wire>(&self, value: T, combine: impl FnMut(T, T) -> T) -> T {
        self.reduce_while(value, combine, &mut || false)
    }

    /// As [`Team::reduce`], doing `work` while it waits.
    pub(super) fn reduce_while<T: Wire>(
        &self,
        value: T,
        mut combine: impl FnMut(T, T) -> T,
        work: &mut dyn FnMut() -> bool,
    ) -> T {
        let Some(upper) = (self.size - 1).checked_ilog2().map(|level| 1 << level) else { return value };
        let Some(mine) = self.gather_while(u64::from(upper), value, &mut combine, work) else {
            return self.broadcast_while(None, work);
        };
        let total = if self.is_root() {
            self.send(upper, Tag::Down, self.encode(&mine));
            combine(mine, self.take(Awaited::Children(upper..self.size), work))
        } else {
            self.send(0, Tag::Up, self.encode(&mine));
            combine(self.take(Awaited::Parent(0), work), mine)
        };
        let bytes = if upper > 1 { self.encode(&total) } else { Vec::new() };
        self.pass_down(self.children().filter(|child| child.start != upper), &bytes);
        total
    }

    /// Like [`Team::reduce`], with the result on rank 0 alone.
    pub fn gather<T: Wire>(&self, value: T, combine: impl FnMut(T, T) -> T) -> Option<T> {
        self.gather_groups(u64::MAX, value, combine)
    }

    /// Combines within each aligned group of `group` ranks, a power of two, on the group's first rank.
    pub fn gather_groups<T: Wire>(&self, group: u64, value: T, combine: impl FnMut(T, T) -> T) -> Option<T> {
        self.gather_while(group, value, combine, &mut || false)
    }

    /// Gives every rank the value that rank 0 passes.
    pub fn broadcast<T: Wire>(&self, value: Option<T>) -> T {
        self.broadcast_while(value, &mut || false)
    }

    /// Hands each rank its part of rank 0's value. `cut(value, rank)` takes off what belongs to `rank` and above.
    pub fn scatter<T: Wire>(&self, value: Option<T>, mut cut: impl FnMut(&mut T, Rank) -> T) -> T {
        let mut mine = self.inherit(value);
        for child in self.children().rev() {
            self.send(child.start, Tag::Down, self.encode(&cut(&mut mine, child.start)));
        }
        self.end_descent();
        mine
    }

    /// A reduction followed by a descent. Rank 0 turns the total into a context with `root`;
    /// `split(context, lower, upper)` divides a context between two adjacent ranges of ranks, given their totals.
    pub fn scan<T: Wire + Clone, C: Wire>(
        &self,
        mut total: T,
        combine: impl Fn(&T, &T) -> T,
        root: impl FnOnce(&T) -> C,
        split: impl Fn(C, &T, &T) -> (C, C),
    ) -> C {
        let mut steps = Vec::new();
        for child in self.children() {
            let upper: T = self.take(Awaited::Children(child.clone()), &mut || false);
            let joined = combine(&total, &upper);
            steps.push((child.start, std::mem::replace(&mut total, joined), upper));
        }
        if let Some(parent) = self.parent() {
            self.send(parent, Tag::Up, self.encode(&total));
        }
        let mut context = self.inherit(self.is_root().then(|| root(&total)));
        for (child, lower, upper) in steps.into_iter().rev() {
            let theirs;
            (context, theirs) = split(context, &lower, &upper);
            self.send(child, Tag::Down, self.encode(&theirs));
        }
        self.end_descent();
        context
    }

    /// Lays the ranks' `len`s end to end from the address that rank 0's `place` picks for their sum.
    /// Returns this rank's address, and whatever else `place` has to tell all.
    pub fn stack<N: Wire + Clone>(&self, len: u64, place: impl FnOnce(u64) -> (u64, N)) -> (u64, N) {
        self.scan(
            len,
            |lower, upper| lower + upper,
            |total| place(*total),
            |(start, news), lower, _| ((start, news.clone()), (start.saturating_add(*lower), news)),
        )
    }

    fn gather_while<T: Wire>(
        &self,
        group: u64,
        mut value: T,
        mut combine: impl FnMut(T, T) -> T,
        work: &mut dyn FnMut() -> bool,
    ) -> Option<T> {
        for child in self.children().take_while(|child| u64::from(child.start - self.rank) < group) {
            value = combine(value, self.take(Awaited::Children(child), work));
        }
        match self.parent().filter(|parent| u64::from(self.rank - parent) < group) {
            Some(parent) => self.send(parent, Tag::Up, self.encode(&value)),
            None => return Some(value),
        }
        self.finish_sends(work);
        None
    }

    fn broadcast_while<T: Wire>(&self, value: Option<T>, work: &mut dyn FnMut() -> bool) -> T {
        let (value, bytes) = match (self.parent(), value) {
            (Some(parent), _) => {
                let bytes = self.receive(Awaited::Parent(parent), work);
                (self.decode(&bytes, parent), bytes)
            }
            (None, Some(value)) if self.is_solo() => return value,
            (None, Some(value)) => {
                let bytes = self.encode(&value);
                (value, bytes)
            }
            (None, None) => unreachable!("rank 0 has nothing to broadcast"),
        };
        self.pass_down(self.children(), &bytes);
        value
    }

    fn pass_down(&self, children: impl DoubleEndedIterator<Item = Range<Rank>>, bytes: &[u8]) {
        for child in children.rev() {
            self.send(child.start, Tag::Down, bytes);
            if bytes.len() > PIECE / 4 {
                self.finish_sends(&mut || false);
            }
        }
        self.end_descent();
    }

    /// Waits until `done`, doing `work` meanwhile. `work` says whether it found any.
    pub(super) fn wait(&self, awaited: Awaited, work: &mut dyn FnMut() -> bool, mut done: impl FnMut() -> bool) {
        let mut wait = Wait::new(awaited);
        let mut waiting = None;
        while self.deserter().is_some() || !done() {
            if self.deserter().is_some() || !work() {
                waiting.get_or_insert_with(|| self.meter.waiting());
                if let Some(rank) = self.alarm.listen(&*self.comm) {
                    self.raise_alarm();
                    panic!("rank {rank} left a collective call with an internal error");
                }
                wait.idle(&*self.comm, &self.watchdog);
            }
        }
    }

    /// MPI moves a large message only while its sender is inside MPI, so no operation ends with one under way.
    pub(super) fn finish_sends(&self, work: &mut dyn FnMut() -> bool) {
        self.wait(Awaited::Receivers, work, || self.comm.unsent() == 0);
    }

    fn end_descent(&self) {
        self.finish_sends(&mut || false);
        self.alarm.count_descent();
    }

    /// The rank whose panic has ended this team's work.
    pub fn deserter(&self) -> Option<Rank> {
        self.alarm.deserter()
    }

    pub(super) fn raise_alarm(&self) {
        self.alarm.raise(&*self.comm, self.parent().into_iter().chain(self.children().map(|child| child.start)));
    }

    /// Ends the call on every rank, since a message has come `from` a rank that is at another step of it.
    pub(super) fn part_ways(&self, from: Rank) -> ! {
        self.raise_alarm();
        panic!("rank {from} and rank {} are at different steps of a collective call", self.rank);
    }

    /// What tells one step from another: how many have been finished, and the type of what it sends.
    fn step<T>(&self) -> u32 {
        xxh3_64_with_seed(std::any::type_name::<T>().as_bytes(), self.alarm.descents()) as u32
    }

    fn encode<T: Wire>(&self, value: &T) -> Vec<u8> {
        let mut message = Vec::with_capacity(128);
        message.extend(self.step::<T>().to_le_bytes());
        postcard::to_extend(value, message).expect("writing to memory cannot fail")
    }

    fn decode<T: Wire>(&self, message: &[u8], from: Rank) -> T {
        let value = message.strip_prefix(&self.step::<T>().to_le_bytes()).unwrap_or_else(|| self.part_ways(from));
        postcard::from_bytes(value).expect("ranks that are at the same step send the same type")
    }

    fn take<T: Wire>(&self, awaited: Awaited, work: &mut dyn FnMut() -> bool) -> T {
        let (from, _) = awaited.sender();
        self.decode(&self.receive(awaited, work), from)
    }

    fn parent(&self) -> Option<Rank> {
        (self.rank > 0).then(|| self.rank & (self.rank - 1))
    }

    /// The ranks under each child, nearest first.
    fn children(&self) -> impl DoubleEndedIterator<Item = Range<Rank>> + use<> {
        let (rank, size) = (self.rank, self.size);
        let levels = rank.trailing_zeros().min((size - rank).next_power_of_two().trailing_zeros());
        (0..levels).map(move |level| rank + (1 << level)..size.min(rank.saturating_add(2 << level)))
    }

    fn inherit<T: Wire>(&self, at_root: Option<T>) -> T {
        match self.parent() {
            Some(parent) => self.take(Awaited::Parent(parent), &mut || false),
            None => at_root.expect("rank 0 has the value"),
        }
    }

    fn send(&self, to: Rank, tag: Tag, bytes: impl AsRef<[u8]> + Into<Vec<u8>>) {
        if bytes.as_ref().len() < PIECE {
            return self.comm.send(to, tag, bytes.into());
        }
        let bytes = bytes.as_ref();
        for piece in bytes.chunks(PIECE) {
            self.comm.send(to, tag, piece.to_vec());
        }
        if bytes.len().is_multiple_of(PIECE) {
            // The decoder ignores what follows a value.
            self.comm.send(to, tag, vec![0]);
        }
    }

    fn receive(&self, awaited: Awaited, work: &mut dyn FnMut() -> bool) -> Vec<u8> {
        let (from, tag) = awaited.sender();
        let (mut whole, mut piece) = (Vec::new(), Vec::new());
        loop {
            self.wait(awaited.clone(), work, || self.comm.receive(Some(from), tag, &mut piece).is_some());
            if whole.is_empty() && piece.len() < PIECE {
                return piece;
            }
            whole.extend_from_slice(&piece);
            if piece.len() < PIECE {
                return whole;
            }
        }
    }
}
