//! The filters that a chunk passes through on its way to the file.
//!
//! A [`Pipeline`] names them, a [`Registry`] knows which are at hand, and a [`Codec`] runs them.

mod bits;
mod codec;
mod deflate;
mod deflate_short;
mod fletcher32;
pub mod foreign;
mod inflation;
mod nbit;
mod pipeline;
mod plugin;
mod registry;
mod scale_offset;
mod shuffle;
mod szip;

pub use codec::Codec;
pub use pipeline::ChunkFacts;
pub use registry::{Abilities, PluginSettings, Registry};

pub use crate::message::{Filter, Pipeline};

type Result<T> = std::result::Result<T, FilterError>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FilterError {
    #[error("{0} is not available: register it, or put its plugin in HDF5_PLUGIN_PATH")]
    Unavailable(Label),
    #[error("the szip filter needs {}, from libaec, which could not be loaded", szip::LIBRARY)]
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

/// A filter with its parameters interpreted. The [`Codec`] adds its name to a failure.
trait Transform {
    /// Appends to `out`, and may leave anything after its old end on failure.
    fn encode(&mut self, input: &[u8], out: &mut Vec<u8>) -> Outcome<()>;

    /// Returns how much of `out` it filled. A result that does not fit is a failure.
    fn decode(&mut self, input: &[u8], out: &mut [u8], verify_checksums: bool) -> Outcome<usize>;

    /// Whether it drops bits that it takes to be an element's least important, and so must be given real elements.
    fn drops_bits(&self) -> bool {
        false
    }
}

type Outcome<T> = std::result::Result<T, Failure>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Failure {
    Refused,
    Memory,
}

/// Lengthens `out` by `len` zeros, and returns those. A chunk can be too large for memory without being wrong.
fn grow(out: &mut Vec<u8>, len: usize) -> Outcome<&mut [u8]> {
    let start = out.len();
    reserve(out, len)?.resize(start + len, 0);
    Ok(&mut out[start..])
}

fn reserve(out: &mut Vec<u8>, len: usize) -> Outcome<&mut Vec<u8>> {
    out.try_reserve(len).map_err(|_| Failure::Memory)?;
    Ok(out)
}

fn append(out: &mut Vec<u8>, bytes: &[u8]) -> Outcome<()> {
    reserve(out, bytes.len()).map(|out| out.extend_from_slice(bytes))
}

/// The start of `out`, if it is long enough.
fn front(out: &mut [u8], len: usize) -> Outcome<&mut [u8]> {
    out.get_mut(..len).ok_or(Failure::Refused)
}

fn copy(input: &[u8], out: &mut [u8]) -> Outcome<usize> {
    front(out, input.len())?.copy_from_slice(input);
    Ok(input.len())
}

/// A filter whose parameters leave it nothing to do.
struct Identity;

impl Transform for Identity {
    fn encode(&mut self, input: &[u8], out: &mut Vec<u8>) -> Outcome<()> {
        append(out, input)
    }

    fn decode(&mut self, input: &[u8], out: &mut [u8], _: bool) -> Outcome<usize> {
        copy(input, out)
    }
}
