//! A block that a commit has made unreachable, and what a reader that still has its address may be shown there.

use h5keel_format::Addr;
use serde::{Deserialize, Serialize};

/// A block of one family is never taken for one of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Anchor,
    Metadata,
    Chunk,
}

/// What a block was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Former {
    /// Values that the program has deleted or replaced. As with stock, a late reader may get any bytes for them.
    Data,
    /// The start of a deleted object's header. The commit that deletes the object spoils it.
    Anchor,
    /// Metadata whose checksum shows that any of it has been reused.
    Checked,
    /// Metadata without a checksum. Its first bytes are spoiled before any of it is reused.
    Unchecked,
    /// A part of a group's links. Stock 1.10 crashes if it fails to read one while it lists the group, so these wait longer.
    Links,
    /// A chunk that still holds values of the dataset, and that deflate's checksum guards.
    Deflated,
    /// Such a chunk that only Fletcher32 guards. Zeros pass that check, so only other filtered chunks may take its place.
    Summed,
}

impl Former {
    /// The family of the blocks that may not begin where it did.
    pub fn family(self) -> Option<Family> {
        match self {
            Self::Data => None,
            Self::Anchor => Some(Family::Anchor),
            Self::Checked | Self::Unchecked | Self::Links => Some(Family::Metadata),
            Self::Deflated | Self::Summed => Some(Family::Chunk),
        }
    }
}

/// `count` blocks that lie end to end, each of `len` bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retired {
    pub former: Former,
    pub addr: Addr,
    pub len: u64,
    pub count: u64,
}

impl Retired {
    pub fn one(former: Former, addr: Addr, len: u64) -> Self {
        Self { former, addr, len, count: 1 }
    }

    pub fn bytes(&self) -> u64 {
        self.len.saturating_mul(self.count)
    }

    pub fn end(&self) -> Addr {
        self.addr.saturating_add(self.bytes())
    }
}
