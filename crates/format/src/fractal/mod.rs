//! Format specification, III.G: the fractal heap.
//!
//! An object is *tiny* and lies in its identifier, *managed* and lies in a direct block, or *huge* and lies
//! anywhere in the file.

mod append;
mod audit;
mod header;
mod heap;

pub use append::{Appender, Profile};
pub use heap::{Heap, Id, Location, Object, Stored};
