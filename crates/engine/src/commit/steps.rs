//! The writes of a commit: when those in place are made, and the copy from which the ranks bring their caches up to date.

use std::ops::Range;

use h5keel_format::{Addr, Widths};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// The most bytes that rank 0 sends unasked, at an open or after a commit.
pub const SENT_AHEAD: usize = 256 << 10;

/// When a write in place is made. Those of one stage do not depend on each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The superblock's extension forgets stock's free-space managers and cache image, before anything that they do
    /// not know of.
    Extension,
    /// The n-th step that was held back from the file as memory was freed.
    Withheld(usize),
    /// The n-th change to an index or a heap of any one object.
    Patch(u32),
    /// A link count may be too high, never too low.
    CountRaised,
    /// A dataset switches to an interim index, so that the neighbours of its new nodes can be pointed at them.
    Detoured,
    Relinked,
    Switched,
    LinksRemoved,
    CountLowered,
    /// What no reader and no later writer needs, so that the commit does not wait for it.
    Tidied,
}

/// Writes in place that do not depend on each other.
pub type Step = Vec<(Addr, ByteBuf)>;

/// A node of a chunk index that must be written again, once the places of its chunks are known.
pub struct Leaf {
    pub addr: Addr,
    pub bytes: Vec<u8>,
    pub widths: Widths,
    /// Where each such entry lies in it, and its placeholder.
    pub blanks: Vec<(Range<usize>, Addr)>,
}

#[derive(Serialize, Deserialize)]
pub struct Written {
    pub addr: Addr,
    pub bytes: ByteBuf,
    /// It is a whole block, and not a change to one.
    pub is_block: bool,
}

/// What a commit has written, in order, unless that is too much to tell. Programs go on with what they have just
/// changed, and with this no rank need read it back.
#[derive(Default, Serialize, Deserialize)]
pub struct Echo {
    writes: Option<Vec<Written>>,
    bytes: usize,
}

impl Echo {
    pub fn wanted() -> Self {
        Self { writes: Some(Vec::new()), bytes: 0 }
    }

    pub fn note(&mut self, addr: Addr, bytes: &[u8], is_block: bool) {
        self.bytes += bytes.len();
        match &mut self.writes {
            Some(writes) if self.bytes <= SENT_AHEAD => {
                writes.push(Written { addr, bytes: ByteBuf::from(bytes), is_block })
            }
            writes => *writes = None,
        }
    }

    pub fn into_writes(self) -> Option<Vec<Written>> {
        self.writes
    }
}
