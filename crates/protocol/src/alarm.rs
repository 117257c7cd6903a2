//! The last resort: a panic takes a rank out of a collective call where no agreement can carry the news.
//!
//! It alarms its neighbours in the tree. Each passes the alarm on when it next has to wait, and leaves its own call
//! the same way. Messages may be left half delivered, so the team is never used again.

use std::cell::Cell;

use super::{Comm, Rank, Tag};

#[derive(Default)]
pub(super) struct Alarm {
    /// The descents of the tree that this rank has finished. All ranks make the same ones.
    descents: Cell<u64>,
    /// The rank that left, and its count of descents. Those it finished can still end well on every rank.
    heard: Cell<Option<(Rank, u64)>>,
    raised: Cell<bool>,
}

impl Alarm {
    pub fn count_descent(&self) {
        self.descents.set(self.descents.get() + 1);
    }

    pub fn descents(&self) -> u64 {
        self.descents.get()
    }

    /// The rank whose panic has ended the team's work.
    pub fn deserter(&self) -> Option<Rank> {
        self.heard.get().filter(|_| self.raised.get()).map(|(rank, _)| rank)
    }

    /// Waits for nothing, so it may run while a panic unwinds.
    pub fn raise(&self, comm: &dyn Comm, neighbours: impl Iterator<Item = Rank>) {
        if comm.size() == 1 || self.raised.replace(true) {
            return;
        }
        let (rank, descents) = self.heard.get().unwrap_or((comm.rank(), self.descents.get()));
        self.heard.set(Some((rank, descents)));
        let message = [u64::from(rank).to_le_bytes(), descents.to_le_bytes()].concat();
        neighbours.for_each(|to| comm.send(to, Tag::Alarm, message.clone()));
    }

    /// The rank that has left, if that means that what this rank waits for may never come.
    pub fn listen(&self, comm: &dyn Comm) -> Option<Rank> {
        let mut message = Vec::new();
        if self.heard.get().is_none() && comm.receive(None, Tag::Alarm, &mut message).is_some() {
            let [rank, descents] = std::array::from_fn(|at| u64::from_le_bytes(message.as_chunks().0[at]));
            self.heard.set(Some((rank as Rank, descents)));
        }
        let (rank, descents) = self.heard.get()?;
        (self.raised.get() || descents <= self.descents.get()).then_some(rank)
    }
}
