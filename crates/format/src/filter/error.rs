//! Why a filter cannot be used, or fails on a chunk.

use crate::pipeline::{Filter, Pipeline};

pub(super) type Result<T> = std::result::Result<T, FilterError>;

pub(super) const SZIP_LIBRARY: &str = "libsz.so.2";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FilterError {
    #[error("{0} is not available: register it, or put its plugin in HDF5_PLUGIN_PATH")]
    Unavailable(Label),
    #[error("the szip filter needs {}, from libaec, which could not be loaded", SZIP_LIBRARY)]
    NoSzip,
    #[error("{0} can only decode")]
    NoEncoder(Label),
    #[error("{filter} cannot be applied to {to}")]
    Unsuitable { filter: Label, to: String },
    #[error("{filter} cannot work with the parameters {values:?}")]
    Parameters { filter: Label, values: Vec<u32> },
    #[error("{0} failed to encode a chunk")]
    Encode(Label),
    #[error("{0} failed to decode a chunk, which may be damaged")]
    Decode(Label),
    #[error("a chunk's Fletcher32 checksum is {stored:#010x} but its bytes give {computed:#010x}")]
    Checksum { stored: u32, computed: u32 },
    #[error("a chunk of {expected} bytes decoded to {actual}")]
    Size { expected: u64, actual: u64 },
    #[error("{stored} stored bytes cannot inflate to {raw}, which is past the limit of {limit}")]
    Inflation { stored: u64, raw: u64, limit: u64 },
    #[error("a pipeline of {0} filters is past the limit of {max}", max = Pipeline::MAX_FILTERS)]
    TooMany(usize),
    #[error("there is not enough memory to filter a chunk of {0} bytes")]
    Memory(u64),
}

/// How an error refers to a filter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub id: u16,
    pub name: String,
}

impl std::fmt::Display for Label {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "filter {}", self.id)?;
        if self.name.is_empty() { Ok(()) } else { write!(f, " ({})", self.name) }
    }
}

impl Filter {
    pub fn label(&self) -> Label {
        let name = Self::builtin_name(self.id).map_or_else(|| String::from_utf8_lossy(&self.name), Into::into);
        Label { id: self.id, name: name.into_owned() }
    }

    pub fn unsuitable(&self, to: impl ToString) -> FilterError {
        FilterError::Unsuitable { filter: self.label(), to: to.to_string() }
    }

    pub(super) fn bad_parameters(&self) -> FilterError {
        FilterError::Parameters { filter: self.label(), values: self.values.clone() }
    }

    pub(super) fn unavailable(&self) -> FilterError {
        if self.id == Self::SZIP { FilterError::NoSzip } else { FilterError::Unavailable(self.label()) }
    }
}
