//! H5T: datatypes.

mod classes;
pub(super) mod committed;
pub(super) mod convert;
mod exception;
mod lifecycle;
pub(super) mod members;
pub(super) mod properties;
pub(super) mod registry;

pub use self::lifecycle::*;
