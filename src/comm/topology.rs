//! Which ranks share a node, found without any rank learning of all the others.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::xxh3_64;

use super::{Rank, Spread, Team};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Topology {
    /// The lowest rank on this rank's node.
    pub leader: Rank,
    /// How many ranks this node has.
    pub members: Rank,
    pub nodes: Rank,
    /// Every node holds a range of ranks. Otherwise they were probably dealt out in turn.
    pub blocked: bool,
}

impl Topology {
    pub fn one_node(size: Rank) -> Self {
        Self { leader: 0, members: size, nodes: 1, blocked: true }
    }
}

impl Team {
    /// # Collective
    /// Each rank reports to the rank that its host name hashes to, which answers for that host.
    pub fn discover(&mut self) {
        let host = xxh3_64(self.comm.host().as_bytes());
        if self.reduce(Spread::new(self.rank(), host), Spread::merge).other.is_none() {
            return;
        }
        let mut hosts = BTreeMap::<Vec<u8>, Vec<Rank>>::new();
        let inbox = &mut |from: Rank, host: &[u8]| hosts.entry(host.to_vec()).or_default().push(from);
        let mut post = self.post();
        post.send((host % u64::from(self.size())) as Rank, None, host.to_le_bytes().to_vec(), inbox);
        post.finish((), |(), ()| (), inbox);

        let mut mine = [0; 2];
        let inbox =
            &mut |_, answer: &[u8]| mine = std::array::from_fn(|at| Rank::from_le_bytes(answer.as_chunks().0[at]));
        let (mut post, mut blocked) = (self.post(), true);
        for ranks in hosts.values_mut() {
            ranks.sort_unstable();
            let (leader, members) = (ranks[0], ranks.len() as Rank);
            blocked &= ranks.last() == Some(&(leader + members - 1));
            for &rank in &*ranks {
                post.send(rank, None, [leader.to_le_bytes(), members.to_le_bytes()].concat(), inbox);
            }
        }
        let (nodes, blocked) = post.finish((hosts.len() as Rank, blocked), |a, b| (a.0 + b.0, a.1 & b.1), inbox);
        self.topology = Topology { leader: mine[0], members: mine[1], nodes, blocked };
    }
}
