//! Writing what has changed: as a commit, which the program asks for, or as a *spill*, which only frees memory.

mod attributes;
mod headers;
mod indexes;
mod moves;
mod publish;

pub use attributes::{gather_attributes, stored_attribute, type_uses};
pub use indexes::Shard;
pub use publish::{Durability, Terms, commit_once, cover, spill};
