//! Chunk indexes and dense storage, with stock HDF5 as the judge.

mod chunks;
mod dense;
mod doubles;
#[allow(dead_code, reason = "the rest serves the library's own tests")]
#[path = "../../src/format/tests/image.rs"]
mod image;
mod stock;

use h5keel::{filter, format};
