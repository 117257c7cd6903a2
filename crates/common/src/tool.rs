//! What the `h5keel` command asks of the library, and hears back. Both compile this file, and are installed together.

use std::ffi::{OsString, c_void};

use serde::{Deserialize, Serialize};

/// Receives one encoded [`Reply`], and the pointer that came with the request.
pub type Listener = unsafe extern "C" fn(reply: *const u8, len: usize, context: *mut c_void);

/// The signature of `h5keel_tool`.
pub type Entry = unsafe extern "C" fn(request: *const u8, len: usize, listener: Listener, context: *mut c_void);

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Any number of [`Reply::Progress`] and [`Reply::Finding`] come before the [`Reply::Checked`].
    Check { file: OsString, data: bool },
    /// Finishes the half-written object headers of this file.
    Mend(OsString),
    /// Whether the library was built to serve a site's own MPI as well.
    SiteMpi,
    /// The release that the library takes a stock library of this name to be.
    Release(String),
    /// How files in a directory would be treated, in this environment.
    Directory(OsString),
    /// Every rank asks this once MPI runs. Any number of [`Reply::News`] come before the [`Reply::Tested`].
    SelfTest(Plan),
    /// Every rank asks this once it has loaded an MPI.
    StartMpi,
    /// It has no reply.
    EndMpi,
}

/// All ranks follow rank 0's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub directory: OsString,
    /// Each rank's bytes in the largest trials, or `None` for as many as can be moved in a moment.
    pub size: Option<u64>,
    /// Why the command cannot go on. The library tells the other ranks, and tries nothing.
    pub objection: Option<String>,
}

/// What the self-test says as it goes. Only rank 0's is complete.
#[derive(Debug, Serialize, Deserialize)]
pub enum News {
    /// The test is not stuck.
    Alive,
    /// The directory in which all of the test's files will be. It did not exist before.
    Made(OsString),
    Heading(String),
    Fact {
        label: String,
        text: String,
    },
    Began(String),
    Ended(Outcome, String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Passed,
    /// It passed, at less than the size at which stock HDF5 is known to fail.
    PassedSmall,
    Failed,
    /// It was found out, and h5keel does not depend on it.
    Noted,
    Untried,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    /// About how many of the file's bytes have been accounted for.
    Progress {
        done: u64,
    },
    Finding(Finding),
    Checked(Totals),
    Mended {
        headers: u64,
    },
    SiteMpi(bool),
    Started {
        rank: u32,
        ranks: u32,
        version: String,
    },
    Release(Option<String>),
    Directory {
        is_local: bool,
        /// The user vouches for the caches of a file system that is not known to keep them right.
        is_trusted_unduly: bool,
        is_writable: bool,
        treatment: String,
    },
    News(News),
    Tested {
        nodes: u32,
    },
    Failed(String),
}

impl Reply {
    /// What to say of a reply that is not the one asked for.
    pub fn complaint(self) -> String {
        if let Self::Failed(why) = self { why } else { format!("the library answered {self:?}") }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Damage,
    /// It may be sound or not.
    Unchecked,
    /// Irregular, and harmless.
    Note,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    /// A path to the object, or `None` for the file as a whole.
    pub object: Option<String>,
    /// The block at fault, or else the object's header.
    pub address: u64,
    pub message: String,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    pub objects: u64,
    pub chunks: u64,
    /// The stored bytes of datasets that were read.
    pub data_bytes: u64,
    pub damaged: u64,
    pub unchecked: u64,
}
