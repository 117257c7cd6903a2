//! H5D: datasets.

pub(super) mod chunks;
mod lifecycle;
pub(super) mod queries;
pub(super) mod transfer;

pub use self::lifecycle::*;
