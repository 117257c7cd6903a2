//! Dataspaces, selections, and the pairing of selected file elements with memory.

mod grid;

pub use grid::{Coords, Grid, Loop, Region, Tile};

#[derive(Debug, thiserror::Error)]
pub enum SelectionError {}
