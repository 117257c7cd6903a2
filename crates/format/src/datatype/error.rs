//! Why a datatype cannot be built, changed or converted.

use super::Datatype;

#[derive(Debug, thiserror::Error)]
pub enum TypeError {
    #[error("{0} is not valid")]
    Invalid(&'static str),
    #[error("{what} is {value}, past the limit of {limit}")]
    Limit { what: &'static str, value: usize, limit: usize },
    #[error("{operation} is not defined for {datatype}")]
    WrongClass { operation: &'static str, datatype: Datatype },
    #[error("there is already a member named \"{0}\"")]
    DuplicateName(String),
    #[error("the member \"{0}\" already has that value")]
    DuplicateValue(String),
    #[error("the members \"{0}\" and \"{1}\" overlap")]
    Overlap(String, String),
    #[error("the member \"{name}\" extends past the end of its compound of {size} bytes")]
    PastEnd { name: String, size: usize },
    #[error("an enumeration cannot be changed once it has members")]
    EnumHasMembers,
    #[error("a compound or enumeration needs at least one member")]
    NoMembers,
    #[error("there is no conversion from {src} to {dst}")]
    NoConversion { src: Datatype, dst: Datatype },
    #[error("{len} bytes cannot hold {count} elements of {size} bytes")]
    ShortBuffer { len: usize, count: usize, size: usize },
    #[error("variable-length data in {0} cannot be reached by this call")]
    NoHeap(&'static str),
    #[error(
        "global heap collection at address {collection} is damaged: an object of {found} bytes stands for {expected}"
    )]
    HeapLength { collection: u64, expected: usize, found: usize },
    #[error("cannot allocate {0} bytes for variable-length data")]
    OutOfMemory(usize),
    #[error("the conversion function \"{0}\" failed")]
    UserFunction(String),
    #[error("the exception callback stopped the conversion")]
    Aborted,
    #[error("{0} is not supported")]
    Unsupported(&'static str),
    /// A heap could not be read or written.
    #[error(transparent)]
    Heap(Box<dyn std::error::Error + Send + Sync>),
}

impl TypeError {
    pub(super) fn check_limit(what: &'static str, value: usize, limit: usize) -> Result<(), Self> {
        if value > limit { Err(Self::Limit { what, value, limit }) } else { Ok(()) }
    }

    /// Fails with [`TypeError::Invalid`] unless `holds`.
    pub(super) fn require(holds: bool, what: &'static str) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::Invalid(what)) }
    }
}

/// A member's name, for a message.
pub(super) fn shown(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}
