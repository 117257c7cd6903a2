//! What the ranks tell each other in the agreement that opens a collective call.

use h5keel_format::Addr;
use h5keel_protocol::{Rank, Spread};
use serde::{Deserialize, Serialize};

use crate::transfer::cargo::Cargo;
use crate::transfer::plan::Summary;

/// An agreement spills once changes take about this much memory.
pub const MOST_DIRTY: usize = 64 << 20;

/// The call that a rank is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    Write,
    Read,
    WriteBatch,
    ReadBatch,
    Flush,
    Close,
    /// A structural call needs metadata that the ranks do not all have.
    Load,
    Fill,
    Shrink,
    Grow,
    Copy,
    Pool,
    /// Not a call of its own: a rank asks whether its peers follow an external link too.
    Link,
}

impl Purpose {
    pub fn name(self) -> &'static str {
        match self {
            Self::Write => "H5Dwrite",
            Self::Read => "H5Dread",
            Self::WriteBatch => "H5Dwrite_multi",
            Self::ReadBatch => "H5Dread_multi",
            Self::Flush => "H5Fflush",
            Self::Close => "H5Fclose",
            Self::Load => "a call that creates, links, deletes or extends",
            Self::Fill => "a call that creates or extends, finding space or writing the fill value",
            Self::Pool => "H5Ocopy or H5Zunregister",
            Self::Link => "a call that follows an external link with the right to write",
            Self::Copy => "H5Ocopy",
            Self::Grow => "H5Dset_extent, growing",
            Self::Shrink => "H5Dset_extent, shrinking",
        }
    }
}

/// The dataset of a transfer, as one rank knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    pub addr: Addr,
    /// Beside a writer, ranks that opened the dataset at different moments have different versions of it.
    pub version: u64,
}

impl From<Addr> for Subject {
    fn from(addr: Addr) -> Self {
        Self { addr, version: 0 }
    }
}

/// The dataset of a transfer, and what is selected in it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Vote {
    pub subject: Spread<Subject>,
    pub summary: Summary,
    /// Every rank has moved its elements already.
    pub is_done: bool,
    /// All that the ranks write, if that is one short run.
    pub cargo: Option<Cargo>,
}

impl Vote {
    pub fn new(rank: Rank, subject: Subject, summary: Summary) -> Self {
        Self { subject: Spread::new(rank, subject), summary, is_done: false, cargo: None }
    }

    /// `None` unless both sides have a vote.
    fn merge(lower: Option<Self>, upper: Option<Self>) -> Option<Self> {
        let (lower, upper) = lower.zip(upper)?;
        let (subject, summary) = (lower.subject.merge(upper.subject), lower.summary.merge(upper.summary));
        let cargo = lower.cargo.zip(upper.cargo).and_then(|(lower, upper)| lower.join(upper));
        Some(Self { subject, summary, is_done: lower.is_done && upper.is_done, cargo })
    }

    /// The dataset, if all ranks have named the same version of the same one.
    pub fn common_dataset(&self) -> Option<Addr> {
        self.subject.other.is_none().then_some(self.subject.first.1.addr)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Ballot {
    pub purpose: Spread<Purpose>,
    pub digest: Spread<u64>,
    /// Some rank is closing the file.
    pub closing: bool,
    /// Some rank has come only to follow an external link.
    pub follows_link: bool,
    /// Some rank has writes in its journal or its chunk cache.
    pub journaled: bool,
    /// Some rank has stored, alone, the values that all hold.
    pub has_stored_held: bool,
    /// Some rank has told the program where raw data lies.
    pub has_told_offset: bool,
    /// Some rank has opened the board of the journals.
    pub uses_board: bool,
    /// Some rank has changed an object or an attribute.
    pub dirty: bool,
    /// Some rank has written raw data.
    pub has_written: bool,
    /// By rank 0's clock, the interval of `H5KEEL_COMMIT_EVERY` has passed.
    pub commit_due: bool,
    /// By rank 0's clock, it is time to add to the report.
    pub report_due: bool,
    /// On some rank, changes take more memory than [`MOST_DIRTY`].
    pub spill_due: bool,
    /// Some rank has asked for atomic transfers.
    pub is_atomic: bool,
    /// A vote for each member of a batch that may move with others.
    pub batch: Vec<Option<Vote>>,
    pub transfer: Option<Vote>,
}

impl Ballot {
    pub fn merge(self, upper: Self) -> Self {
        Self {
            purpose: self.purpose.merge(upper.purpose),
            digest: self.digest.merge(upper.digest),
            closing: self.closing | upper.closing,
            follows_link: self.follows_link | upper.follows_link,
            journaled: self.journaled | upper.journaled,
            has_stored_held: self.has_stored_held | upper.has_stored_held,
            has_told_offset: self.has_told_offset | upper.has_told_offset,
            dirty: self.dirty | upper.dirty,
            uses_board: self.uses_board | upper.uses_board,
            has_written: self.has_written | upper.has_written,
            commit_due: self.commit_due,
            report_due: self.report_due,
            spill_due: self.spill_due | upper.spill_due,
            is_atomic: self.is_atomic | upper.is_atomic,
            transfer: Vote::merge(self.transfer, upper.transfer),
            batch: self.batch.into_iter().zip(upper.batch).map(|(lower, upper)| Vote::merge(lower, upper)).collect(),
        }
    }

    /// What the ranks of a transfer select, all together.
    pub fn summary(&self) -> Summary {
        self.transfer.as_ref().map(|vote| vote.summary.clone()).unwrap_or_default()
    }

    /// Whether some rank of a transfer selects an element.
    pub fn selects_any(&self) -> bool {
        self.transfer.as_ref().is_some_and(|vote| vote.summary.elements > 0)
    }

    pub fn common_dataset(&self) -> Option<Addr> {
        self.transfer.as_ref()?.common_dataset()
    }
}
