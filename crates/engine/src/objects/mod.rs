//! The objects of an open file, as a program reaches them: groups, links, paths and attributes.

mod attribute;
mod counts;
mod group;
mod naming;
mod node;
mod path;
mod visit;

pub(crate) use counts::adjust_link_count;
pub use group::{LinkStorage, Spot};
pub use naming::find_path;
pub use node::{HeaderSize, Node, Scope};
pub use path::{Traversal, components};
pub use visit::Visit;
