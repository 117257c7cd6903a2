//! Journaled parcels, by the part of their dataset that they lie in.

use std::collections::BTreeMap;

use h5keel_format::selection::Coords;
use smallvec::SmallVec;

use super::log::Slot;

/// A chunk, or for unchunked data a slice of its one chunk: the chunk's coordinates and the slice's first element.
pub type Cell = (Coords, u64);

/// Parcels, each with its time. A parcel's origin counts from its cell.
#[derive(Default)]
pub struct Cells(pub BTreeMap<Cell, SmallVec<[(u64, Slot); 1]>>);

impl Cells {
    pub fn add(&mut self, time: u64, parcels: Vec<(Cell, Slot)>) {
        parcels.into_iter().for_each(|(cell, slot)| self.0.entry(cell).or_default().push((time, slot)));
    }
}
