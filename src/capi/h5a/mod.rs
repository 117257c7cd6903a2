//! H5A: attributes. No call here sends a message.

mod attributes;
pub mod index;

pub use self::attributes::*;
