//! The last resort: a panic takes a rank out of a collective call where no agreement can carry the news.
//!
//! It alarms its neighbours in the tree. Each passes the alarm on when it next has to wait, and leaves its own call
//! the same way. Messages may be left half delivered, so the team is never used again.

use std::cell::Cell;

use super::{Rank, Tag, Team};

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
}

impl Team {
    /// The rank whose panic has ended this team's work.
    pub fn deserter(&self) -> Option<Rank> {
        self.alarm.heard.get().filter(|_| self.alarm.raised.get()).map(|(rank, _)| rank)
    }

    /// Waits for nothing, so it may run while a panic unwinds.
    pub(super) fn raise_alarm(&self) {
        if self.is_solo() || self.alarm.raised.replace(true) {
            return;
        }
        let (rank, descents) = self.alarm.heard.get().unwrap_or((self.rank(), self.alarm.descents.get()));
        self.alarm.heard.set(Some((rank, descents)));
        let message = [u64::from(rank).to_le_bytes(), descents.to_le_bytes()].concat();
        self.neighbours().for_each(|to| self.comm.send(to, Tag::Alarm, message.clone()));
    }

    /// Unwinds if what this rank waits for may never come.
    pub(super) fn heed_alarm(&self) {
        let (alarm, mut message) = (&self.alarm, Vec::new());
        if alarm.heard.get().is_none() && self.comm.receive(None, Tag::Alarm, &mut message).is_some() {
            let [rank, descents] = std::array::from_fn(|at| u64::from_le_bytes(message.as_chunks().0[at]));
            alarm.heard.set(Some((rank as Rank, descents)));
        }
        let is_due = |(_, descents): &(Rank, u64)| alarm.raised.get() || *descents <= alarm.descents.get();
        if let Some((rank, _)) = alarm.heard.get().filter(is_due) {
            self.raise_alarm();
            panic!("rank {rank} left a collective call with an internal error");
        }
    }
}
