//! Format specification, III.A.2: the version 2 B-tree, whose records are opaque here.

mod audit;
mod edit;
mod tree;

pub use edit::Editor;
pub use tree::{KeptNodes, RecordType, Seeker, Tree};
