//! The engine's error. It wraps those of the format crate.

use std::io;
use std::sync::Arc;

use h5keel_format::FormatError;
use h5keel_format::datatype::TypeError;
use h5keel_format::filter::FilterError;
use h5keel_format::selection::{Coords, SelectionError};
use h5keel_protocol::{Failure, Fault, Rank};

use crate::causes::{Attempt, Feature, Kind, Misuse, Named};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// This rank's part in one collective call.
pub type Call<'a> = h5keel_protocol::Call<'a, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Format(FormatError),
    #[error(transparent)]
    Type(#[from] TypeError),
    #[error(transparent)]
    Selection(#[from] SelectionError),
    #[error(transparent)]
    Filter(#[from] FilterError),
    #[error("{0} is not supported")]
    Unsupported(Feature),
    #[error("{0}")]
    Invalid(Misuse),
    /// The layer above refused this rank's arguments to a collective call.
    #[error("{0}")]
    Refused(String),
    #[error("{what} is {value}, past the limit of {limit}")]
    Limit { what: &'static str, value: u128, limit: u64 },
    #[error("cannot allocate {0} bytes of memory")]
    Memory(u64),
    #[error("internal error: {0}")]
    Panic(String),

    // Programs, h5py among them, look for stock's "errno = N" in these two.
    #[error("unable to open file: name = '{path}', errno = {}, error message = '{cause}'", cause.raw_os_error().unwrap_or(0))]
    Open { path: String, cause: io::Error },
    #[error("{operation} failed at offset {offset} of '{path}', errno = {}, error message = '{cause}'", cause.raw_os_error().unwrap_or(0))]
    Io { operation: Attempt, offset: u64, path: String, cause: io::Error },
    #[error("'{0}' is not an HDF5 file: file signature not found")]
    NotHdf5(String),
    #[error("truncated file: it has {len} bytes, and its superblock says {expected}")]
    Truncated { len: u64, expected: u64 },
    #[error("another program is writing the file, and two writers would overwrite each other's changes")]
    SecondWriter,
    #[error("another program has changed the file since it was opened: close it, and open it again")]
    Changed,
    #[error("another program has created the file anew since it was opened: close it, and open it again")]
    CreatedAnew,
    #[error(
        "chunks that were written independently have no place in the file until after the next collective transfer or flush"
    )]
    ChunkPending,
    #[error("the journal of rank {rank} cannot be read: this file system does not show one node's writes to another")]
    Journal { rank: Rank },
    #[error("no write intent on file")]
    ReadOnly,
    #[error("the file is closed")]
    Closed,
    /// The same on all ranks. `quiet` is false on the one that prints it.
    #[error("the file takes no more changes, and keeps its last commit, since: {why}")]
    Broken { why: String, quiet: bool },
    #[error("an earlier write to this file failed, so some data is missing: {0}")]
    Incomplete(String),
    /// What the thread met. It leaves all that follows undone.
    #[error("writing in the background has failed, and the file keeps its last commit: {0}")]
    Background(String),
    #[error("the chunk at address {addr} cannot be decoded: {cause}")]
    Chunk { addr: u64, cause: FilterError },

    #[error("{kind} '{name}' doesn't exist")]
    NotFound { kind: Named, name: String },
    #[error("{kind} '{name}': name already exists")]
    Exists { kind: Named, name: String },
    #[error("the object is not a {0}")]
    WrongKind(Kind),
    /// Why the messages that define a dataset or a named datatype were refused.
    #[error("{0}")]
    Unreadable(Arc<Error>),
    #[error("too many links: following '{0}' passes the limit on soft and external links")]
    TooManyLinks(String),
    #[error("unable to open external file, external link file name = '{name}': {cause}")]
    ExternalFile { name: String, cause: String },
    #[error("the link '{name}' cannot be followed: {cause}")]
    Traversal { name: String, cause: String },
    #[error("index out of bound: it is {index}, and there are {count}")]
    PastLast { index: u64, count: u64 },
    #[error("dimension cannot exceed the existing maximal size (new: {dims:?}, max: {max:?})")]
    PastMaximum { dims: Coords, max: Coords },

    /// The outcome of a collective call in which a rank failed. The lowest such rank keeps the cause, and prints it.
    #[error("rank {} on {} failed: {}", failure.rank, failure.host, failure.message)]
    Agreed { failure: Failure, cause: Option<Box<Error>> },
    /// Seen alike by all ranks. `quiet` is false on the one that prints it.
    #[error("the ranks disagree: rank {} {}, while rank {} {}", ranks[0], deeds[0], ranks[1], deeds[1])]
    Disagreement { ranks: [Rank; 2], deeds: [String; 2], quiet: bool },

    #[error(transparent)]
    Sharing(crate::refusal::SharingRefusal),
    #[error(transparent)]
    Mount(crate::refusal::MountRefusal),
    #[error("can't close file, there are objects still open")]
    ObjectsOpen,
    #[error("the dataset is already open with another prefix for its external files")]
    OtherExternalPrefix,
}

impl Error {
    /// Supplies the address of a damaged structure, if the error has none.
    pub fn at(self, addr: u64) -> Self {
        if let Self::Format(error) = self { Self::Format(error.at(addr)) } else { self }
    }

    /// True if another rank prints this error.
    pub fn is_quiet(&self) -> bool {
        matches!(
            self,
            Self::Agreed { cause: None, .. }
                | Self::Disagreement { quiet: true, .. }
                | Self::Broken { quiet: true, .. }
        )
    }

    /// True if the machine or the library is to blame, and not what the caller asked for.
    pub fn is_mishap(&self) -> bool {
        match self {
            Self::Agreed { cause, .. } => cause.as_deref().is_some_and(Self::is_mishap),
            _ => matches!(
                self,
                Self::Open { .. }
                    | Self::Io { .. }
                    | Self::Journal { .. }
                    | Self::Background(_)
                    | Self::Memory(_)
                    | Self::Panic(_)
            ),
        }
    }

    pub fn not_found(kind: Named, name: &[u8]) -> Self {
        Self::NotFound { kind, name: String::from_utf8_lossy(name).into_owned() }
    }

    pub fn exists(kind: Named, name: &[u8]) -> Self {
        Self::Exists { kind, name: String::from_utf8_lossy(name).into_owned() }
    }
}

impl Fault for Error {
    fn from_panic(text: String) -> Self {
        Self::Panic(text)
    }

    fn agreed(failure: Failure, cause: Option<Self>) -> Self {
        Self::Agreed { failure, cause: cause.map(Box::new) }
    }
}

impl From<FormatError> for Error {
    /// Unwraps an error of ours that travelled through a [`h5keel_format::Source`].
    fn from(error: FormatError) -> Self {
        match error {
            FormatError::Source(cause) => {
                cause.downcast().map_or_else(|other| Self::Format(FormatError::Source(other)), |ours| *ours)
            }
            other => Self::Format(other),
        }
    }
}

/// Sets the length of a buffer whose size the caller or the file chose, with an error in place of an abort.
pub fn resize(buffer: &mut Vec<u8>, len: u64) -> Result<()> {
    let wanted = usize::try_from(len).map_err(|_| Error::Memory(len))?;
    buffer.try_reserve(wanted.saturating_sub(buffer.len())).map_err(|_| Error::Memory(len))?;
    buffer.resize(wanted, 0);
    Ok(())
}
