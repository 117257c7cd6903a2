//! Why a call failed, and how that reads in HDF5's major and minor codes.

use std::borrow::Cow;

use h5keel_engine::causes::Attempt;
use h5keel_engine::error::Error;
use h5keel_engine::open_files::CallerError;
use h5keel_format::datatype::TypeError;
use h5keel_format::filter::FilterError;
use h5keel_format::selection::SelectionError;
use h5keel_format::{Damage, FormatError};
use h5keel_mpi::MpiError;

use super::kind::Found;
use super::release::{Release, release};
use super::types::*;
use super::{Major, Minor};

pub type Result<T, E = ApiError> = std::result::Result<T, E>;

type Text = Cow<'static, str>;

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error(transparent)]
    Library(Box<Error>),
    #[error(transparent)]
    Mpi(#[from] MpiError),
    #[error("not {wanted}: {id} {found}")]
    BadId { id: hid_t, wanted: &'static str, found: Found },
    /// Holds the argument's name.
    #[error("{0} is a null pointer")]
    Null(&'static str),
    #[error("{name} is not valid: {why}")]
    BadValue { name: &'static str, why: Text },
    #[error("{name} is out of range: {why}")]
    BadRange { name: &'static str, why: Text },
    #[error("{0} is not supported")]
    Unsupported(Text),
    #[error("the {what} callback returned {status}")]
    Callback { what: &'static str, status: c_int },
    #[error("{0} bytes of memory could not be allocated")]
    OutOfMemory(usize),
    #[error("a fault in h5keel, which should be reported: {0}")]
    Panic(String),
    /// A refusal that only the C interface makes, with the codes that stock HDF5 gives it.
    #[error("{text}")]
    Refused { major: Major, minor: Minor, text: Text },
    /// A record of its own on the error stack, above the record of its cause.
    #[error("{text}")]
    While { major: Major, minor: Minor, text: Text, cause: Box<ApiError> },
    /// A nested call has failed, and its records are the whole story.
    #[error("a nested call failed")]
    OnStack,
    /// Goes on the stack, but is not printed unasked: another rank prints it.
    #[error(transparent)]
    Quiet(Box<ApiError>),
}

impl ApiError {
    pub fn bad_value(name: &'static str, why: impl Into<Text>) -> Self {
        Self::BadValue { name, why: why.into() }
    }

    pub fn bad_range(name: &'static str, why: impl Into<Text>) -> Self {
        Self::BadRange { name, why: why.into() }
    }

    pub fn refused(major: Major, minor: Minor, text: impl Into<Text>) -> Self {
        Self::Refused { major, minor, text: text.into() }
    }

    /// Fails if a callback's `status` is negative.
    pub fn check_callback(what: &'static str, status: c_int) -> Result<c_int> {
        if status < 0 { Err(Self::Callback { what, status }) } else { Ok(status) }
    }

    pub fn quiet(self) -> Self {
        Self::Quiet(Box::new(self))
    }

    pub(super) fn is_quiet(&self) -> bool {
        match self {
            Self::Quiet(_) => true,
            Self::Library(error) => error.is_quiet(),
            Self::While { cause, .. } => cause.is_quiet(),
            _ => false,
        }
    }

    /// The error for the next record down the stack.
    pub(super) fn below(&self) -> Option<&Self> {
        match self {
            Self::Quiet(error) => error.below(),
            Self::While { cause, .. } => Some(cause),
            _ => None,
        }
    }

    /// `subject` is the major code of the interface that was called, for an error that implies none.
    pub(super) fn codes(&self, subject: Major) -> (Major, Minor) {
        match self {
            Self::Library(error) => library_codes(error, subject),
            Self::Mpi(MpiError::NullCommunicator | MpiError::Intercommunicator) => (Major::ARGS, Minor::BADVALUE),
            Self::Mpi(_) => (Major::INTERNAL, Minor::MPI),
            Self::BadId { .. } => (Major::ARGS, Minor::BADTYPE),
            Self::Null(_) | Self::BadValue { .. } => (Major::ARGS, Minor::BADVALUE),
            Self::BadRange { .. } => (Major::ARGS, Minor::BADRANGE),
            Self::Unsupported(_) => (subject, Minor::UNSUPPORTED),
            Self::Callback { .. } => (subject, Minor::CALLBACK),
            Self::OnStack => (subject, Minor::CANTOPERATE),
            Self::OutOfMemory(_) => (Major::RESOURCE, Minor::NOSPACE),
            Self::Panic(_) => (Major::INTERNAL, Minor::SYSTEM),
            Self::Refused { major, minor, .. } | Self::While { major, minor, .. } => (*major, *minor),
            Self::Quiet(error) => error.codes(subject),
        }
    }
}

impl CallerError for ApiError {
    fn for_peers(&self) -> Error {
        Error::Refused(self.root_cause().to_string())
    }

    fn root_cause(&self) -> &Self {
        self.below().map_or(self, Self::root_cause)
    }

    fn into_engine(self) -> Result<Error, Self> {
        match self {
            Self::Library(error) => Ok(*error),
            other => Err(other),
        }
    }
}

fn library_codes(error: &Error, subject: Major) -> (Major, Minor) {
    match error {
        Error::Format(FormatError::Source(_)) => (Major::IO, Minor::READERROR),
        Error::Format(FormatError::PastEnd { .. } | FormatError::Damaged { cause: Damage::PastEnd { .. }, .. }) => {
            (Major::FILE, Minor::TRUNCATED)
        }
        Error::Format(FormatError::NotHdf5) => (Major::FILE, Minor::NOTHDF5),
        Error::Format(FormatError::Damaged { .. }) => (subject, Minor::CANTDECODE),
        Error::Unreadable(cause) => library_codes(cause, subject),
        Error::Format(FormatError::Version { .. }) => (subject, Minor::VERSION),
        Error::Format(FormatError::Limit { .. }) => (subject, Minor::BADRANGE),
        Error::Format(FormatError::Unsupported(_)) | Error::Unsupported(_) => (subject, Minor::UNSUPPORTED),
        Error::Format(FormatError::UnknownMessage(_)) => (Major::OHDR, Minor::BADMESG),
        Error::Type(_) => (Major::DATATYPE, Minor::BADVALUE),
        Error::Selection(_) => (Major::DATASPACE, Minor::BADVALUE),
        Error::Filter(_) => (Major::PLINE, Minor::CANTFILTER),
        Error::Chunk { .. } | Error::Format(FormatError::Filtered { .. }) => (Major::PLINE, Minor::READERROR),
        Error::Invalid(_) | Error::Refused(_) => (Major::ARGS, Minor::BADVALUE),
        Error::Limit { .. } | Error::PastMaximum { .. } | Error::PastLast { .. } => (subject, Minor::BADRANGE),
        Error::Memory(_) => (Major::RESOURCE, Minor::NOSPACE),
        Error::Panic(_) => (Major::INTERNAL, Minor::SYSTEM),
        Error::Open { .. } | Error::ExternalFile { .. } => (Major::FILE, Minor::CANTOPENFILE),
        Error::Io { operation: Attempt::Read, .. } => (Major::IO, Minor::READERROR),
        Error::Io { .. } | Error::Broken { .. } | Error::Incomplete(_) | Error::Background(_) => {
            (Major::IO, Minor::WRITEERROR)
        }
        Error::NotHdf5(_) => (Major::FILE, Minor::NOTHDF5),
        Error::Truncated { .. } => (Major::FILE, Minor::TRUNCATED),
        Error::SecondWriter => (Major::FILE, Minor::CANTLOCKFILE),
        Error::Changed | Error::CreatedAnew => (Major::FILE, Minor::BADFILE),
        Error::ChunkPending => (Major::DATASET, Minor::CANTGET),
        Error::Journal { .. } => (Major::IO, Minor::READERROR),
        Error::ReadOnly => (subject, Minor::WRITEERROR),
        Error::Closed => (Major::FILE, Minor::NOTFOUND),
        Error::NotFound { .. } => (subject, Minor::NOTFOUND),
        Error::Exists { .. } => (subject, Minor::EXISTS),
        Error::WrongKind(_) => (subject, Minor::BADTYPE),
        Error::Traversal { .. } => (Major::LINK, Minor::TRAVERSE),
        Error::TooManyLinks(_) => (Major::LINK, Minor::NLINKS),
        Error::Sharing(_) => (Major::FILE, Minor::CANTOPENFILE),
        Error::Mount(_) => (Major::FILE, Minor::MOUNT),
        Error::ObjectsOpen => (Major::FILE, Minor::CANTCLOSEFILE),
        Error::OtherExternalPrefix => (Major::DATASET, Minor::CANTOPENOBJ),
        Error::Agreed { cause: Some(cause), .. } => library_codes(cause, subject),
        Error::Agreed { .. } | Error::Disagreement { .. } => (subject, Minor::CANTOPERATE),
    }
}

macro_rules! from_lower_layers {
    ($($error:ty),*) => {$(
        impl From<$error> for ApiError {
            fn from(error: $error) -> Self {
                Self::Library(Box::new(error.into()))
            }
        }
    )*};
}

from_lower_layers!(Error, FormatError, TypeError, SelectionError, FilterError);

/// Adds an outer record to a failure. h5py picks its exception by the codes of the outermost.
pub trait Context<T> {
    fn context(self, major: Major, minor: Minor, text: &'static str) -> Result<T>;

    /// For a `text` with the word "synchronously", which releases before 1.14 lack.
    fn synchronously(self, major: Major, minor: Minor, text: &'static str) -> Result<T>;
}

impl<T, E: Into<ApiError>> Context<T> for Result<T, E> {
    fn context(self, major: Major, minor: Minor, text: &'static str) -> Result<T> {
        self.map_err(|cause| ApiError::While { major, minor, text: text.into(), cause: Box::new(cause.into()) })
    }

    fn synchronously(self, major: Major, minor: Minor, text: &'static str) -> Result<T> {
        self.map_err(|cause| {
            let text =
                if release() >= Release::V1_14 { text.into() } else { text.replace("synchronously ", "").into() };
            ApiError::While { major, minor, text, cause: Box::new(cause.into()) }
        })
    }
}
