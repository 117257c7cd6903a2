//! The filters that a chunk passes through on its way to the file.
//!
//! A [`Pipeline`] names them, a [`Registry`] knows which are at hand, and a [`Codec`] runs them.

mod bits;
mod codec;
mod deflate;
mod error;
mod facts;
mod fletcher32;
pub mod foreign;
mod inflation;
mod localize;
mod nbit;
mod plugin;
mod registry;
mod scale_offset;
mod shuffle;
mod szip;
mod transform;

pub use codec::{Codec, Recipe};
pub use error::{FilterError, Label};
pub use facts::ChunkFacts;
pub use registry::{Abilities, PluginSettings, Registry};
pub use transform::Checksums;

pub use crate::pipeline::{Filter, Pipeline};
