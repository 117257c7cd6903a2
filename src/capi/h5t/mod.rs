//! H5T: datatypes.

mod classes;
pub(super) mod committed;
pub(super) mod convert;
mod exception;
mod lifecycle;
pub(super) mod members;
pub(super) mod properties;
mod registry;

pub use self::lifecycle::*;
pub(super) use self::registry::{find_conversion, find_registered_conversion};
