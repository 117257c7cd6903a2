//! H5L: links.

mod changes;
pub mod class;
pub mod external;
pub mod query;

pub use self::changes::*;
