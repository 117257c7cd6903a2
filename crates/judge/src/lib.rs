//! The judges of tests: stock HDF5, `h5keel check`, and round trips. Only tests depend on this crate.

pub mod property;
pub mod round_trip;
mod skip;
mod stock;
mod tools;

pub use skip::skip;
pub use stock::{Stock, assert_sound, describe_samples, numbers, samples};
pub use tools::{h5py, output, stock_tools, stock2};
