//! How ranks know that they have the same file, whatever has become of its name.
//!
//! One rank of each node opens the file with the job, and proves that it is rank 0's. The node's other ranks open it
//! only if they come to need it, and then through that rank's descriptor.

use std::ffi::OsString;
use std::fs::Metadata;
use std::os::fd::RawFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// What a node says of a file as it opens it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// Means something on one node only.
    pub device: u64,
    pub inode: u64,
    pub len: u64,
    pub modified: (i64, i64),
}

/// What another opening must have in common with an [`Identity`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    Same,
    /// Each node may have its own copy of a file that is only read.
    Copy,
}

impl Identity {
    pub(super) fn of(facts: &Metadata) -> Self {
        Self {
            device: facts.dev(),
            inode: facts.ino(),
            len: facts.len(),
            modified: (facts.mtime(), facts.mtime_nsec()),
        }
    }

    pub fn matches(&self, found: &Self, likeness: Likeness) -> bool {
        match likeness {
            // Some FUSE servers number files afresh on each node.
            Likeness::Same => self.inode == found.inode || (self.len, self.modified) == (found.len, found.modified),
            Likeness::Copy => self.len == found.len,
        }
    }
}

/// What another process of this node holds open.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loan {
    /// The file's link in `/proc`, and what that said when it was lent.
    pub(super) file: PathBuf,
    target: OsString,
    /// The link of the directory in which it was found.
    pub(super) directory: Option<PathBuf>,
}

fn link_of(descriptor: RawFd) -> PathBuf {
    format!("/proc/{}/fd/{descriptor}", std::process::id()).into()
}

impl Loan {
    pub(super) fn new(file: RawFd, directory: Option<RawFd>) -> Option<Self> {
        let file = link_of(file);
        let directory = directory.map(link_of);
        file.read_link().ok().map(|target| Self { file, target: target.into(), directory })
    }

    /// Ranks in containers of their own do not see each other's descriptors. Finding out asks nothing of a server.
    pub(super) fn is_in_reach(&self) -> bool {
        self.file.read_link().is_ok_and(|target| target == self.target)
    }
}
