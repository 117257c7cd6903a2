//! Which datasets a record lists. The ranks merge their candidates, so that each row is the sum over all of them.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::ledger::{Entry, Subject};
use super::series::SERIES;

/// How many datasets or series a record lists, with reads and writes counted apart.
pub const LISTED: usize = 32;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Candidate {
    pub subject: Subject,
    /// By this a rank finds the row of a dataset that it has never opened, and whose journal it helps to store.
    pub addr: u64,
    pub weight: u64,
}

/// The [`LISTED`] heaviest, once the members of each series have been joined. `weigh` gives two of one subject their
/// weight: it is the sum within a rank, and the greater between ranks.
pub fn heaviest(mut candidates: Vec<Candidate>, weigh: fn(u64, u64) -> u64) -> Vec<Candidate> {
    let join = |candidates: &mut Vec<Candidate>| {
        candidates.dedup_by(|next, kept| {
            let is_same = next.subject == kept.subject;
            if is_same {
                kept.weight = weigh(kept.weight, next.weight);
            }
            is_same
        });
    };
    candidates.sort_unstable_by_key(|candidate| (candidate.subject, candidate.addr));
    join(&mut candidates);
    for alike in candidates.chunk_by_mut(|a, b| a.subject.series() == b.subject.series()) {
        if alike.len() >= SERIES || alike[0].subject.member.is_none() {
            alike.iter_mut().for_each(|candidate| candidate.subject.member = None);
        }
    }
    join(&mut candidates);
    candidates.sort_unstable_by_key(|candidate| (Reverse(candidate.weight), candidate.subject));
    candidates.truncate(LISTED);
    candidates
}

/// The row of `chosen` that an entry belongs in.
pub fn place(chosen: &[Candidate], entry: &Entry) -> Option<usize> {
    let Entry { subject, addr, .. } = *entry;
    let is_named_by_a_peer = |row: &Candidate| {
        subject.shape.is_none()
            && subject.member.is_some()
            && row.subject.shape.is_some()
            && (row.addr, row.subject.writing) == (addr, subject.writing)
    };
    let is_ours = |row: &Candidate| row.subject == subject || row.subject == subject.series();
    chosen.iter().position(is_named_by_a_peer).or_else(|| chosen.iter().position(is_ours))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn candidate(shape: u64, member: u64, weight: u64) -> Candidate {
        Candidate { subject: Subject { shape: Some(shape), writing: true, member: Some(member) }, addr: member, weight }
    }

    #[test]
    fn a_series_is_joined_before_the_cut() {
        let singles = (1..=100).map(|shape| candidate(shape, 0, 10));
        let chosen = heaviest(singles.chain((0..50).map(|step| candidate(0, step, 1))).collect(), u64::saturating_add);
        assert_eq!(
            (chosen.len(), chosen[0].subject, chosen[0].weight),
            (LISTED, candidate(0, 0, 0).subject.series(), 50)
        );
    }

    #[test]
    fn the_members_of_several_ranks_become_a_series_at_the_fifth() {
        let mut chosen = Vec::new();
        let rows = [0, 1, 1, 2, 3, 4, 5].map(|member| {
            chosen.push(candidate(7, member, 1));
            chosen = heaviest(std::mem::take(&mut chosen), u64::max);
            chosen.len()
        });
        assert_eq!(rows, [1, 2, 2, 3, 4, 1, 1]);
    }

    #[test]
    fn a_rank_that_knows_no_name_finds_the_row_by_address() {
        let subject = Subject { shape: None, writing: true, member: Some(96) };
        let chosen = [Candidate { subject, addr: 96, weight: 2 }, candidate(7, 96, 1)];
        assert_eq!(place(&chosen, &Entry { subject, name: None, addr: 96, account: 0 }), Some(1));
    }
}
