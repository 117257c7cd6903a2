//! H5F: files.

#[macro_use]
mod getters;

mod lifecycle;
mod mount;
mod queries;
mod tuning;

pub use self::lifecycle::*;
