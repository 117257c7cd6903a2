//! A sparse exchange: ranks send to whom they like, and nobody needs to know who will write to it.
//!
//! A post counts as sent only once its receiver has taken it, so a reduction that each rank joins
//! after its own have gone ends the exchange. Small parcels can travel through a relay, which
//! joins those of a whole node into one message for each destination.

use std::collections::BTreeMap;

use super::watchdog::Awaited;
use super::{Rank, Tag, Team, Wire};
use crate::report::Phase;

/// A sender pauses, and receives, while more than this many bytes are under way.
const IN_FLIGHT: usize = 4 << 20;

/// Parcels below the first size that follow each other to one rank share a message, of about the second.
const SMALL: usize = 16 << 10;
const BUNDLE_LEN: usize = 256 << 10;

/// The last byte of a message.
const PLAIN: u8 = 0;
const BUNDLE: u8 = 1;

/// Takes a parcel and the rank that first sent it.
pub type Inbox<'a> = &'a mut dyn FnMut(Rank, &[u8]);

/// One exchange. All ranks begin it and [`Post::finish`] it.
pub struct Post<'a> {
    team: &'a Team,
    tag: Tag,
    /// Parcels that have yet to go to their relay.
    outgoing: BTreeMap<Rank, Vec<u8>>,
    /// Parcels that this rank relays, by destination.
    held: BTreeMap<Rank, Vec<u8>>,
    /// Small parcels that go straight to one rank, and wait for more.
    gathered: Option<(Rank, Vec<u8>)>,
    received: Vec<u8>,
}

impl Team {
    pub fn post(&self) -> Post<'_> {
        let (outgoing, held) = (BTreeMap::new(), BTreeMap::new());
        Post { team: self, tag: self.next_post_tag(), outgoing, held, gathered: None, received: self.comm.spare() }
    }

    fn next_post_tag(&self) -> Tag {
        if self.odd_post.replace(!self.odd_post.get()) { Tag::OddPost } else { Tag::EvenPost }
    }
}

impl Post<'_> {
    /// An empty vector to pack a parcel in.
    pub fn blank(&self) -> Vec<u8> {
        self.team.comm.spare()
    }

    /// Hands back a vector that was not sent.
    pub fn recycle(&self, unused: Vec<u8>) {
        self.team.comm.recycle(unused);
    }

    /// Sends a parcel, by way of `relay` if there is one. Parcels that arrive meanwhile go to `inbox`.
    pub fn send(&mut self, to: Rank, relay: Option<Rank>, mut parcel: Vec<u8>, inbox: Inbox<'_>) {
        let me = self.team.rank();
        let is_small = parcel.len() < SMALL;
        if self.gathered.as_ref().is_some_and(|(next, bundle)| *next != to || !is_small || bundle.len() >= BUNDLE_LEN) {
            self.send_gathered(inbox);
        }
        let bundle = match relay {
            _ if to == me => return inbox(me, &parcel),
            Some(relay) if relay == me => self.held.entry(to).or_default(),
            Some(relay) => self.outgoing.entry(relay).or_default(),
            None if is_small => &mut self.gathered.get_or_insert((to, Vec::new())).1,
            None => {
                parcel.push(PLAIN);
                return self.dispatch(to, parcel, inbox);
            }
        };
        let label = [to, me, parcel.len() as u32];
        bundle.extend(label.into_iter().flat_map(u32::to_le_bytes));
        bundle.extend_from_slice(&parcel);
        self.recycle(parcel);
    }

    fn send_gathered(&mut self, inbox: Inbox<'_>) {
        if let Some((to, mut bundle)) = self.gathered.take() {
            bundle.push(BUNDLE);
            self.dispatch(to, bundle, inbox);
        }
    }

    /// # Collective
    /// Delivers all that is left, and reduces a value on the way.
    pub fn finish<T: Wire>(mut self, value: T, mut combine: impl FnMut(T, T) -> T, inbox: Inbox<'_>) -> T {
        self.send_gathered(inbox);
        let relayed = !self.outgoing.is_empty() || !self.held.is_empty();
        let outgoing = std::mem::take(&mut self.outgoing);
        let (relayed, value) = self.close(outgoing, (relayed, value), |a, b| (a.0 | b.0, combine(a.1, b.1)), inbox);
        if relayed {
            self.tag = self.team.next_post_tag();
            let held = std::mem::take(&mut self.held);
            self.close(held, (), |(), ()| (), inbox);
        }
        self.team.comm.recycle(self.received);
        value
    }

    fn close<T: Wire>(
        &mut self,
        bundles: BTreeMap<Rank, Vec<u8>>,
        value: T,
        combine: impl FnMut(T, T) -> T,
        inbox: Inbox<'_>,
    ) -> T {
        for (to, mut bundle) in bundles {
            bundle.push(BUNDLE);
            self.dispatch(to, bundle, inbox);
        }
        let team = self.team;
        let work = &mut || self.collect(inbox);
        team.settle(work);
        let total = team.gather_while(u64::MAX, value, combine, work);
        team.broadcast_while(total, work)
    }

    fn dispatch(&mut self, to: Rank, message: Vec<u8>, inbox: Inbox<'_>) {
        let team = self.team;
        team.comm.send(to, self.tag, message);
        team.wait(Awaited::Receivers, &mut || self.collect(inbox), || team.comm.unsent() <= IN_FLIGHT);
    }

    /// Takes one message, if any waits.
    fn collect(&mut self, inbox: Inbox<'_>) -> bool {
        let Some(sender) = self.team.comm.receive(None, self.tag, &mut self.received) else { return false };
        let _span = self.team.meter.phase(Phase::Exchange);
        let (kind, mut rest) = self.received.split_last().expect("no message is empty");
        if *kind == PLAIN {
            inbox(sender, rest);
            return true;
        }
        while let Some((label, _)) = rest.split_first_chunk::<12>() {
            let [to, from, len] = std::array::from_fn(|field| u32::from_le_bytes(label.as_chunks().0[field]));
            let labelled;
            (labelled, rest) = rest.split_at(label.len() + len as usize);
            if to == self.team.rank() {
                inbox(from, &labelled[label.len()..]);
            } else {
                self.held.entry(to).or_default().extend_from_slice(labelled);
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::super::Watchdog;
    use super::super::sim::Simulation;
    use super::*;

    #[test]
    fn every_parcel_arrives_once_and_relays_save_messages() {
        let messages = [false, true].map(|relaying| {
            let outcomes = Simulation::new(24).ranks_per_node(8).run(move |comm| {
                let mut team = Team::new(comm, Watchdog::default());
                team.discover();
                for round in 0..3 {
                    let (mut post, mut seen) = (team.post(), Vec::new());
                    let inbox = &mut |from: Rank, parcel: &[u8]| {
                        assert_eq!(parcel, [from as u8, team.rank() as u8, round]);
                        seen.push(from);
                    };
                    for to in 0..24 {
                        let relay = relaying.then_some(team.topology.leader);
                        post.send(to, relay, vec![team.rank() as u8, to as u8, round], inbox);
                    }
                    assert_eq!(post.finish(1, |a, b| a + b, inbox), 24);
                    seen.sort_unstable();
                    assert_eq!(seen, (0..24).collect::<Vec<_>>());
                }
            });
            outcomes.iter().map(|outcome| outcome.traffic.sent_off_node).sum::<u64>()
        });
        assert!(messages[1] * 5 < messages[0], "{messages:?}");
    }
}
