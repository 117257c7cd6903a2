//! Which ranks share a node.

use std::ops::Range;

use super::Rank;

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

    /// The ranks that are known to be on this node: all of them if they are a range, and otherwise the leader.
    pub fn known_members(&self) -> Range<Rank> {
        self.leader..self.leader + if self.blocked { self.members } else { 1 }
    }
}
