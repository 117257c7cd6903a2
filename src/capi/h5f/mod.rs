//! H5F: files.

#[macro_use]
mod getters;

pub(super) mod core;
mod lifecycle;
mod mount;
mod queries;
pub(super) mod registered;
mod tuning;

pub use self::lifecycle::*;
