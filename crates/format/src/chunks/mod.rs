//! Chunk indexes: where each allocated chunk of a dataset lies.

mod array;
mod audit;
pub mod btree1;
mod btree2;
mod extensible;
mod fixed;
mod index;
mod lookup;
mod wanted;

pub use index::{ChunkIndex, Entry};
pub use lookup::visit;
pub use wanted::Each;
