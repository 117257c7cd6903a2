//! A sparse exchange: ranks send to whom they like, and nobody needs to know who will write to it.
//!
//! A post counts as sent only once its receiver has taken it, so a reduction that each rank joins
//! after its own have gone ends the exchange. Small parcels can travel through a relay, which
//! joins those of a whole node into one message for each destination. The [`Outbox`] holds each
//! message back until its receiver has room for it.

use std::cell::RefCell;
use std::collections::BTreeMap;

use h5keel_common::report::Phase;

use super::outbox::Outbox;
use super::watchdog::Awaited;
use super::{Rank, Tag, Team, Wire};

/// A sender pauses, and receives, while more than this many bytes are under way.
const IN_FLIGHT: usize = 4 << 20;

/// Parcels below the first size that follow each other to one rank share a message, of about the second.
const SMALL: usize = 16 << 10;
const BUNDLE_LEN: usize = 256 << 10;

/// A rank takes up to this many messages before it looks at what it has to send.
const AT_A_TIME: usize = 16;

/// The last byte of a message.
const PLAIN: u8 = 0;
const BUNDLE: u8 = 1;

/// Takes a parcel and the rank that first sent it.
pub type Inbox<'a> = &'a mut dyn FnMut(Rank, &[u8]);

/// One exchange. All ranks begin it and [`Post::finish`] it.
pub struct Post<'a> {
    team: &'a Team,
    outbox: Outbox<'a>,
    /// Parcels that have yet to go to their relay.
    outgoing: BTreeMap<Rank, Vec<u8>>,
    /// Parcels that this rank relays, by destination.
    held: BTreeMap<Rank, Vec<u8>>,
    /// Small parcels that go straight to one rank, and wait for more.
    gathered: Option<(Rank, Vec<u8>)>,
    received: Vec<u8>,
    has_sent: bool,
}

impl Team {
    pub fn post(&self) -> Post<'_> {
        self.post_from(self.size().into())
    }

    /// An exchange in which no rank, relays included, is addressed by more than `senders` others. All ranks pass the same.
    pub fn post_from(&self, senders: u64) -> Post<'_> {
        let (outgoing, held) = (BTreeMap::new(), BTreeMap::new());
        Post {
            team: self,
            outbox: self.next_outbox(senders),
            outgoing,
            held,
            gathered: None,
            received: self.comm.spare(),
            has_sent: false,
        }
    }

    fn next_outbox(&self, senders: u64) -> Outbox<'_> {
        let tag = if self.odd_post.replace(!self.odd_post.get()) { Tag::OddPost } else { Tag::EvenPost };
        Outbox::new(self, tag, senders)
    }
}

impl Post<'_> {
    /// An empty vector to pack a parcel in.
    pub fn blank(&self) -> Vec<u8> {
        self.team.comm.spare()
    }

    /// Whether this rank has sent a parcel.
    pub fn has_sent(&self) -> bool {
        self.has_sent
    }

    /// Hands back a vector that was not sent.
    pub fn recycle(&self, unused: Vec<u8>) {
        self.team.comm.recycle(unused);
    }

    /// Sends a parcel, by way of `relay` if there is one, which leads a node. Parcels that arrive meanwhile go to `inbox`.
    pub fn send(&mut self, to: Rank, relay: Option<Rank>, mut parcel: Vec<u8>, inbox: Inbox<'_>) {
        self.has_sent = true;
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
    /// Delivers all that is left, and reduces a value on the way, as [`Team::reduce`] does.
    pub fn finish<T: Wire>(mut self, value: T, mut combine: impl FnMut(T, T) -> T, inbox: Inbox<'_>) -> T {
        self.send_gathered(inbox);
        let relayed = !self.outgoing.is_empty() || !self.held.is_empty();
        let outgoing = std::mem::take(&mut self.outgoing);
        let (relayed, value) = self.close(outgoing, (relayed, value), |a, b| (a.0 | b.0, combine(a.1, b.1)), inbox);
        if relayed {
            self.outbox = self.team.next_outbox(self.team.topology.nodes.into());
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
        self.drain_to(0, inbox);
        let team = self.team;
        team.reduce_while(value, combine, &mut || self.work(inbox))
    }

    fn dispatch(&mut self, to: Rank, message: Vec<u8>, inbox: Inbox<'_>) {
        self.outbox.push(to, message);
        self.drain_to(IN_FLIGHT, inbox);
    }

    /// Receives until no more than `bytes` are under way.
    fn drain_to(&mut self, bytes: usize, inbox: Inbox<'_>) {
        let team = self.team;
        let post = RefCell::new(self);
        let work = &mut || post.borrow_mut().work(inbox);
        team.wait(Awaited::Receivers, work, || post.borrow().outbox.unsent() <= bytes);
    }

    /// Says whether there was anything to do. Sending comes last, so that the questions that have arrived share messages.
    fn work(&mut self, inbox: Inbox<'_>) -> bool {
        let mut taken = 0;
        while taken < AT_A_TIME && self.collect(inbox) {
            taken += 1;
        }
        self.outbox.advance() || taken > 0
    }

    /// Takes one message, if any waits.
    fn collect(&mut self, inbox: Inbox<'_>) -> bool {
        let Some(sender) = self.team.comm.receive(None, self.outbox.tag, &mut self.received) else { return false };
        let _span = self.team.meter.phase(Phase::Exchange);
        let Some((mut rest, kind)) = self.outbox.open(sender, &self.received) else { return true };
        if kind == PLAIN {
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
