//! Finding out which ranks share a node, without any rank learning of all the others.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Rank, Team, Topology};

/// The hosts of a range of ranks, in which a *row* is a longest stretch of ranks on one host.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Rows {
    count: Rank,
    /// The host and the length of the first row, and of the last.
    first: (u64, Rank),
    last: (u64, Rank),
}

impl Rows {
    /// How many ranks of `upper` continue the last row of `self`, and how many of `self` lead into the first of `upper`.
    fn overlap(&self, upper: &Self, beyond: (Rank, Rank)) -> (Rank, Rank) {
        let reach = |rows: &Self, len, beyond| len + if rows.count == 1 { beyond } else { 0 };
        match self.last.0 == upper.first.0 {
            true => (reach(upper, upper.first.1, beyond.1), reach(self, self.last.1, beyond.0)),
            false => (0, 0),
        }
    }

    fn join(&self, upper: &Self) -> Self {
        let (after, before) = self.overlap(upper, (0, 0));
        Self {
            count: self.count + upper.count - Rank::from(after > 0),
            first: (self.first.0, self.first.1 + if self.count == 1 { after } else { 0 }),
            last: (upper.last.0, upper.last.1 + if upper.count == 1 { before } else { 0 }),
        }
    }
}

impl Team {
    /// # Collective
    /// The first rank of each row reports to the rank that its host name hashes to. That rank answers for the host if
    /// it has several rows.
    pub fn discover(&mut self) {
        let host = xxh3_64(self.comm.host().as_bytes());
        let (rows, row) = self.find_row(host);
        if rows == 1 {
            return;
        }
        // Until the answer comes, only the ranks of its row are known to share this one's node.
        self.topology = Topology { leader: row.start, members: row.end - row.start, nodes: rows, blocked: true };
        let mut hosts = BTreeMap::<u64, Vec<Range<Rank>>>::new();
        let inbox = &mut |from: Rank, report: &[u8]| {
            let [host, end] = std::array::from_fn(|at| u64::from_le_bytes(report.as_chunks().0[at]));
            hosts.entry(host).or_default().push(from..end as Rank);
        };
        let mut post = self.post_from(rows.into());
        if row.start == self.rank() {
            let report = [host, row.end.into()].map(u64::to_le_bytes).concat();
            post.send((host % u64::from(self.size())) as Rank, None, report, inbox);
        }
        post.finish((), |(), ()| (), inbox);

        let mut mine = [row.start, row.end - row.start];
        let inbox =
            &mut |_, answer: &[u8]| mine = std::array::from_fn(|at| Rank::from_le_bytes(answer.as_chunks().0[at]));
        let mut post = self.post_from(1);
        for rows in hosts.values_mut().filter(|rows| rows.len() > 1) {
            rows.sort_unstable_by_key(|row| row.start);
            let answer = [rows[0].start, rows.iter().map(|row| row.end - row.start).sum()].map(Rank::to_le_bytes);
            rows.iter().cloned().flatten().for_each(|rank| post.send(rank, None, answer.concat(), inbox));
        }
        let nodes = post.finish(hosts.len() as Rank, |a, b| a + b, inbox);
        self.topology = Topology { leader: mine[0], members: mine[1], nodes, blocked: nodes == rows };
    }

    /// # Collective
    /// How many rows the job has, and this rank's.
    fn find_row(&self, host: u64) -> (Rank, Range<Rank>) {
        let split = |(rows, (before, after)), lower: &Rows, upper: &Rows| {
            let (after_lower, before_upper) = lower.overlap(upper, (before, after));
            ((rows, (before, after_lower)), (rows, (before_upper, after)))
        };
        let mine = Rows { count: 1, first: (host, 1), last: (host, 1) };
        let (rows, (before, after)) = self.scan(mine, Rows::join, |all| (all.count, (0, 0)), split);
        (rows, self.rank() - before..self.rank() + 1 + after)
    }
}
