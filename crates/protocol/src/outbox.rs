//! Decides when a message of an exchange may leave, so that few ever wait at their receiver.
//!
//! MPI keeps every message that arrives before its receive, and runs out of room if thousands of ranks address one.
//! So in a large job a sender first *asks*, and the receiver gives *turns* to a few senders at a time. Asking must not
//! flood the receiver either. It follows a de Bruijn graph, in which every rank hears from the same few others
//! whatever the size of the job, and questions that meet on the way share a message.
//!
//! A rank asks only once its message is packed, so a turn never waits for another, and turns cannot deadlock.
//! The asker is not done until it has had its turn, so no question is still travelling when the exchange ends.

use std::collections::{BTreeMap, VecDeque};

use super::{LEAST_SEND, Rank, Tag, Team};

/// The ranks of one node talk through shared memory, where a waiting message costs less.
const ONE_NODE_FACTOR: u64 = 4;

/// Bits of a message's last byte. The lowest is left to the contents.
const QUESTIONS: u8 = 2;
const TURN: u8 = 4;
const END_OF_TURN: u8 = 8;
/// These hold the count of steps before this exchange, as far as they can.
const STEP: u8 = 0xf0;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Leave {
    NotNeeded,
    Needed,
    Asked,
    Given,
}

/// The messages for one rank, in order.
struct Queue {
    leave: Leave,
    messages: VecDeque<Vec<u8>>,
}

pub(super) struct Outbox<'a> {
    team: &'a Team,
    pub tag: Tag,
    step: u8,
    /// More ranks may address one than it has room for.
    is_crowded: bool,
    /// The most unfinished sends to one rank.
    per_pair: usize,
    /// An eighth of a rank's room. One such share each goes to the senders that have a turn, to turns that it is given,
    /// to questions, and to the ranks next to it. The other half is for the ranks of its node.
    share: Rank,
    queues: BTreeMap<Rank, Queue>,
    /// The bytes in the queues, counted as [`super::Comm::unsent`] does.
    queued: usize,
    unanswered: Rank,
    /// Pairs of a receiver and a sender, by the rank that they go to next.
    questions: BTreeMap<Rank, Vec<u8>>,
    /// The ranks that wait for a turn here, and how many have one.
    askers: VecDeque<Rank>,
    turns: Rank,
}

impl<'a> Outbox<'a> {
    /// No rank is addressed by more than `senders` others. All ranks pass the same.
    pub fn new(team: &'a Team, tag: Tag, senders: u64) -> Self {
        let room = team.comm.room();
        let all = u64::from(room) * if team.topology.nodes == 1 { ONE_NODE_FACTOR } else { 1 };
        Self {
            team,
            tag,
            step: (team.alarm.descents() as u8) << STEP.trailing_zeros(),
            is_crowded: senders > all,
            per_pair: (all / senders.max(1)).max(1) as usize,
            share: (room / 8).max(2),
            queues: BTreeMap::new(),
            queued: 0,
            unanswered: 0,
            questions: BTreeMap::new(),
            askers: VecDeque::new(),
            turns: 0,
        }
    }

    /// The bytes of this rank's messages that their receivers have not taken, and of what it has sent for others.
    pub fn unsent(&self) -> usize {
        self.queued + self.team.comm.unsent()
    }

    /// Sends `message` now or later. Its last byte is 0 or 1.
    pub fn push(&mut self, to: Rank, mut message: Vec<u8>) {
        *message.last_mut().expect("no message is empty") |= self.step;
        let leave = if self.is_crowded && !self.is_neighbour(to) { Leave::Needed } else { Leave::NotNeeded };
        if leave == Leave::NotNeeded && !self.queues.contains_key(&to) && self.is_clear(to) {
            return self.team.comm.send(to, self.tag, message);
        }
        self.queued += message.len().max(LEAST_SEND);
        self.queues.entry(to).or_insert(Queue { leave, messages: VecDeque::new() }).messages.push_back(message);
        self.advance();
    }

    /// Takes note of a message that has arrived. Returns its contents and their last byte, if it has any.
    pub fn open<'m>(&mut self, sender: Rank, message: &'m [u8]) -> Option<(&'m [u8], u8)> {
        let (&last, body) = message.split_last().expect("no message is empty");
        if last & STEP != self.step {
            self.team.part_ways(sender);
        }
        let last = last & !STEP;
        match last {
            QUESTIONS => {
                for pair in body.as_chunks::<8>().0 {
                    let [to, from] = std::array::from_fn(|field| Rank::from_le_bytes(pair.as_chunks().0[field]));
                    self.pass_on(to, from);
                }
            }
            TURN => {
                self.queues.get_mut(&sender).expect("a turn comes only to a rank that asked").leave = Leave::Given;
                self.unanswered -= 1;
            }
            _ => {
                self.turns -= Rank::from(last & END_OF_TURN != 0);
                return Some((body, last & !END_OF_TURN));
            }
        }
        None
    }

    /// Sends what may go by now, and says whether there was anything.
    pub fn advance(&mut self) -> bool {
        if self.queues.is_empty() && self.questions.is_empty() && self.askers.is_empty() {
            return false;
        }
        // This brings the counts of unfinished sends up to date.
        self.team.comm.unsent();
        self.give_turns() | self.send_queued() | self.send_questions()
    }

    fn give_turns(&mut self) -> bool {
        let count = self.askers.len().min((self.share - self.turns) as usize);
        self.askers.drain(..count).for_each(|asker| self.team.comm.send(asker, self.tag, vec![TURN | self.step]));
        self.turns += count as Rank;
        count > 0
    }

    fn send_queued(&mut self) -> bool {
        let mut queues = std::mem::take(&mut self.queues);
        let before = self.queued;
        queues.retain(|&to, queue| {
            if queue.leave == Leave::Needed && self.unanswered < self.share {
                (queue.leave, self.unanswered) = (Leave::Asked, self.unanswered + 1);
                self.pass_on(to, self.team.rank());
            }
            while matches!(queue.leave, Leave::NotNeeded | Leave::Given) && self.is_clear(to) {
                let Some(mut message) = queue.messages.pop_front() else { break };
                if queue.leave == Leave::Given && queue.messages.is_empty() {
                    *message.last_mut().expect("no message is empty") |= END_OF_TURN;
                }
                self.queued -= message.len().max(LEAST_SEND);
                self.team.comm.send(to, self.tag, message);
            }
            !queue.messages.is_empty()
        });
        self.queues = queues;
        self.queued < before
    }

    fn send_questions(&mut self) -> bool {
        let mut questions = std::mem::take(&mut self.questions);
        let before = questions.len();
        questions.retain(|&hop, pairs| {
            let is_clear = self.is_clear(hop);
            if is_clear {
                pairs.push(QUESTIONS | self.step);
                self.team.comm.send(hop, self.tag, std::mem::take(pairs));
            }
            !is_clear
        });
        self.questions = questions;
        self.questions.len() < before
    }

    /// Moves the question of `from` one step nearer to `to`.
    fn pass_on(&mut self, to: Rank, from: Rank) {
        if to == self.team.rank() {
            return self.askers.push_back(from);
        }
        let hop = next_hop(self.team.rank(), to, self.team.size(), self.share);
        self.questions.entry(hop).or_default().extend([to, from].map(Rank::to_le_bytes).as_flattened());
    }

    fn is_clear(&self, to: Rank) -> bool {
        self.team.comm.unsent_to(to, self.tag) < self.per_pair
    }

    /// Whether `to` keeps room for a message of this rank. Most data goes to a rank nearby, and so need not wait.
    fn is_neighbour(&self, to: Rank) -> bool {
        let node = self.team.topology;
        to / self.share == self.team.rank() / self.share
            || node.members <= 4 * self.share && node.known_members().contains(&to)
    }
}

/// The next rank on a shortest path, in the graph that leads from each rank `r` to the `degree` ranks from `r * degree` on.
fn next_hop(from: Rank, to: Rank, size: Rank, degree: Rank) -> Rank {
    let [from, to, size, degree] = [from, to, size, degree].map(u64::from);
    // One more hop multiplies both the first rank that can be reached and how many can.
    let mut first = from * degree % size;
    let mut before = 1;
    while (to + size - first) % size >= before * degree {
        (first, before) = (first * degree % size, before * degree);
    }
    ((from * degree + (to + size - first) % size / before) % size) as Rank
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_short_and_each_rank_hears_from_few() {
        for (size, degree, most_hops) in [(2, 2, 1), (37, 2, 6), (100, 3, 5), (257, 32, 2), (1025, 32, 3)] {
            let mut sources = vec![std::collections::BTreeSet::new(); size as usize];
            for (from, to) in
                (0..size).flat_map(|from| (0..size).step_by(1 + size as usize / 200).map(move |to| (from, to)))
            {
                let (mut at, mut hops) = (from, 0);
                while at != to {
                    let next = next_hop(at, to, size, degree);
                    sources[next as usize].insert(at);
                    (at, hops) = (next, hops + 1);
                    assert!(hops <= most_hops);
                }
            }
            assert!(sources.iter().all(|sources| sources.len() <= degree as usize));
        }
        let far = |at: &Rank| (*at != 5).then(|| next_hop(*at, 5, Rank::MAX, 32));
        assert!(std::iter::successors(Some(Rank::MAX - 77), far).take(99).count() <= 8);
    }
}
