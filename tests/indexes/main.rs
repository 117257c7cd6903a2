//! Chunk indexes and dense storage, with stock HDF5 as the judge.

mod chunks;
mod dense;
mod doubles;
