//! Dataspaces, selections, and the pairing of selected file elements with memory.

mod codec;
mod combine;
mod dataspace;
mod error;
mod grid;
mod hyperslabs;
mod mapping;
mod memory;
#[cfg(test)]
mod model;
mod nest;
mod points;
mod positions;
mod project;
mod query;
mod recent;
mod runs;
mod sequences;
mod slab;
mod spans;
#[cfg(test)]
mod tests;
mod unlimited;

pub use codec::Vintage;
pub use combine::Operator;
pub use dataspace::{Dataspace, Kind, Placement};
pub use error::SelectionError;
pub use grid::{Grid, Loop, Tile};
pub use mapping::Mapping;
pub use recent::RecentSlabs;
pub use sequences::Sequences;
pub use slab::{Slab, Stripe};
pub use unlimited::Endless;

pub use crate::{Coords, Region};
