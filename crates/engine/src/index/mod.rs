//! Where each chunk is: what this job placed, over what the file's index says; and the writing of that index.

mod build;
mod lists;
mod patch;
mod paths;
mod placed;
mod release;
mod splice;
mod stored;
mod tree;

pub use build::{Cut, Update};
pub use lists::{concat, count, overlay, split_off};
pub use placed::Placed;
pub use splice::Root;
pub use stored::Stored;
pub use tree::{Tree, ceiling};
