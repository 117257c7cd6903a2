//! Writing what has changed: as a commit, which the program asks for, or as a *spill*, which only frees memory.

mod attributes;
mod deletions;
mod headers;
mod indexes;
mod moves;
mod publish;

pub use attributes::{gather_attributes, stored_attribute, type_uses};
pub use deletions::unindexed_storage;
pub use indexes::Shard;
pub use publish::{Durability, Terms, commit_once, cover, spill};
