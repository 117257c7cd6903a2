//! Finding out which ranks share a node, and which cores they share, without any rank learning of all the others.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{CoreSet, Rank, Team, Topology};

/// Some ranks of one host, and the cores that any of them may run on.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Peers {
    count: Rank,
    cores: CoreSet,
}

impl Peers {
    fn and(&self, other: &Self) -> Self {
        Self { count: self.count + other.count, cores: self.cores.union(&other.cores) }
    }
}

/// The hosts of a range of ranks, in which a *row* is a longest stretch of ranks on one host.
#[derive(Clone, Serialize, Deserialize)]
struct Rows {
    count: Rank,
    /// The host and the ranks of the first row, and of the last.
    first: (u64, Peers),
    last: (u64, Peers),
}

impl Rows {
    /// The ranks of an outer `row`, with those `beyond` the other end if it reaches that far.
    fn reach(&self, row: &Peers, beyond: &Peers) -> Peers {
        if self.count == 1 { row.and(beyond) } else { row.clone() }
    }

    /// The ranks from `upper` on that continue the last row of `self`, and those that lead into the first of `upper`.
    fn overlap(&self, upper: &Self, beyond: &(Peers, Peers)) -> (Peers, Peers) {
        match self.last.0 == upper.first.0 {
            true => (upper.reach(&upper.first.1, &beyond.1), self.reach(&self.last.1, &beyond.0)),
            false => Default::default(),
        }
    }

    fn join(&self, upper: &Self) -> Self {
        let (after, before) = self.overlap(upper, &Default::default());
        Self {
            count: self.count + upper.count - Rank::from(after.count > 0),
            first: (self.first.0, self.reach(&self.first.1, &after)),
            last: (upper.last.0, upper.reach(&upper.last.1, &before)),
        }
    }
}

/// What the rows of one host have reported.
#[derive(Default)]
struct Host {
    rows: Vec<Range<Rank>>,
    /// The cores of any row, and of more than one.
    used: CoreSet,
    shared: CoreSet,
}

impl Team {
    /// # Collective
    /// The first rank of each row reports to the rank that its host name hashes to. That rank answers for the host if
    /// it has several rows. Returns the cores of this rank's `mask` that are in no other's on its node.
    pub fn discover(&mut self, mask: &CoreSet) -> CoreSet {
        let host = xxh3_64(self.comm.host().as_bytes());
        let (rows, (before, after)) = self.find_row(host, mask);
        let mut own = mask.without(&before.cores).without(&after.cores);
        if rows == 1 {
            return own;
        }
        let row = self.rank() - before.count..self.rank() + 1 + after.count;
        // Until the answer comes, only the ranks of its row are known to share this one's node.
        self.topology = Topology { leader: row.start, members: row.end - row.start, nodes: rows, blocked: true };
        let mut hosts = BTreeMap::<u64, Host>::new();
        let inbox = &mut |from: Rank, report: &[u8]| {
            let ([host, end], cores) = unpack(report);
            let host = hosts.entry(host).or_default();
            host.rows.push(from..end as Rank);
            host.shared = host.shared.union(&host.used.intersection(&cores));
            host.used = host.used.union(&cores);
        };
        let mut post = self.post_from(rows.into());
        if row.start == self.rank() {
            let report = pack([host, row.end.into()], &mask.union(&after.cores));
            post.send((host % u64::from(self.size())) as Rank, None, report, inbox);
        }
        post.finish((), |(), ()| (), inbox);

        let mut mine = [row.start, row.end - row.start];
        let inbox = &mut |_, answer: &[u8]| {
            let (numbers, shared) = unpack(answer);
            (mine, own) = (numbers.map(|number| number as Rank), own.without(&shared));
        };
        let mut post = self.post_from(1);
        for Host { rows, shared, .. } in hosts.values_mut().filter(|host| host.rows.len() > 1) {
            rows.sort_unstable_by_key(|row| row.start);
            let numbers = [rows[0].start, rows.iter().map(|row| row.end - row.start).sum()];
            let answer = pack(numbers.map(u64::from), shared);
            rows.iter().cloned().flatten().for_each(|rank| post.send(rank, None, answer.clone(), inbox));
        }
        let nodes = post.finish(hosts.len() as Rank, |a, b| a + b, inbox);
        self.topology = Topology { leader: mine[0], members: mine[1], nodes, blocked: nodes == rows };
        own
    }

    /// # Collective
    /// How many rows the job has, and the ranks before and after this one in its row.
    fn find_row(&self, host: u64, mask: &CoreSet) -> (Rank, (Peers, Peers)) {
        let split = |(rows, beyond), lower: &Rows, upper: &Rows| {
            let (after_lower, before_upper) = lower.overlap(upper, &beyond);
            ((rows, (beyond.0, after_lower)), (rows, (before_upper, beyond.1)))
        };
        let row = (host, Peers { count: 1, cores: mask.clone() });
        let mine = Rows { count: 1, first: row.clone(), last: row };
        self.scan(mine, Rows::join, |all| (all.count, Default::default()), split)
    }
}

fn pack(numbers: [u64; 2], cores: &CoreSet) -> Vec<u8> {
    postcard::to_stdvec(&(numbers, cores)).expect("writing to memory cannot fail")
}

fn unpack(message: &[u8]) -> ([u64; 2], CoreSet) {
    postcard::from_bytes(message).expect("all ranks are at the same step")
}
