//! H5R: references.

pub mod legacy;
mod references;

pub use self::references::*;
