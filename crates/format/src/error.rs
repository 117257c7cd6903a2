//! What can be wrong with the bytes of a file, or with a value that is to become some.

use crate::{Addr, UNDEFINED};

pub(crate) type Result<T, E = FormatError> = std::result::Result<T, E>;

/// The error of a layer above, which this one has called back.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    /// The [`Source`](super::Source) could not deliver.
    #[error(transparent)]
    Source(Cause),
    #[error("{len} bytes at address {addr} lie past the end of the file ({end})")]
    PastEnd { addr: Addr, len: u64, end: Addr },
    #[error("the file has no HDF5 signature")]
    NotHdf5,
    /// `addr` is [`UNDEFINED`] when the decoder was not told where its bytes came from.
    #[error("{what}{} is damaged: {cause}", place(*addr))]
    Damaged { what: &'static str, addr: Addr, cause: Damage },
    #[error("{what}{} has version {version}, which is not supported", place(*addr))]
    Version { what: &'static str, addr: Addr, version: u8 },
    #[error("{what} is {value}, past the limit of {limit}")]
    Limit { what: &'static str, value: u64, limit: u64 },
    #[error("the fractal heap block at address {addr} cannot be decoded: {cause}")]
    Filtered { addr: Addr, cause: Cause },
    #[error("an object header has a message of unknown type {0}, which must not be ignored")]
    UnknownMessage(u16),
    #[error("{0} is not supported")]
    Unsupported(&'static str),
}

/// How a structure contradicts the specification.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error("it ends too soon")]
    Truncated,
    #[error("its signature is wrong")]
    Signature,
    #[error("its checksum is {stored:#010x} but its bytes give {computed:#010x}")]
    Checksum { stored: u32, computed: u32 },
    #[error("its {field} cannot be {value}")]
    Field { field: &'static str, value: u64 },
    #[error("it has no {0}")]
    Missing(&'static str),
    #[error("it holds {0}")]
    Holds(&'static str),
    #[error("it leads back to itself")]
    Cycle,
    #[error("its {len} bytes pass the end of the file ({end})")]
    PastEnd { len: u64, end: Addr },
    #[error("its entries expand past the limit of {0} bytes")]
    Expansion(u64),
}

impl FormatError {
    pub fn damaged(what: &'static str, addr: Addr, cause: Damage) -> Self {
        Self::Damaged { what, addr, cause }
    }

    /// A field holds a value that it cannot have.
    pub fn invalid(what: &'static str, addr: Addr, field: &'static str, value: impl Into<u64>) -> Self {
        Self::damaged(what, addr, Damage::Field { field, value: value.into() })
    }

    /// Fails unless the `len` bytes of a structure lie before `end`.
    pub fn check_inside(what: &'static str, addr: Addr, len: u64, end: Addr) -> Result<(), Self> {
        if addr.saturating_add(len) > end {
            Err(Self::damaged(what, addr, Damage::PastEnd { len, end }))
        } else {
            Ok(())
        }
    }

    /// Fails if `value` passes `limit`.
    pub fn check_limit(what: &'static str, value: u64, limit: u64) -> Result<(), Self> {
        if value > limit { Err(Self::Limit { what, value, limit }) } else { Ok(()) }
    }

    /// Supplies the address, if the error has none. A block that was sought at the undefined address keeps that.
    pub fn at(mut self, place: Addr) -> Self {
        if !matches!(self, Self::Damaged { cause: Damage::PastEnd { .. }, .. })
            && let Self::Damaged { addr, .. } | Self::Version { addr, .. } = &mut self
            && *addr == UNDEFINED
        {
            *addr = place;
        }
        self
    }

    /// A read that races another process's write fails this way, and is worth repeating.
    pub fn is_bad_checksum(&self) -> bool {
        matches!(self, Self::Damaged { cause: Damage::Checksum { .. }, .. })
    }
}

fn place(addr: Addr) -> String {
    if addr == UNDEFINED { String::new() } else { format!(" at address {addr}") }
}
