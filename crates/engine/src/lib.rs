//! HDF5 files and their objects, as the ranks of a job hold and change them. See `docs/design.md`.
//!
//! HDF5 has every rank make each *structural* call (create, link, extend) with the same arguments. So each rank
//! applies it to its own copy of the objects, the *replica*, and a digest proves at the next agreement that they did.
//! Opening objects, reading metadata and all work on attributes are *private*: one rank may do them alone, so what they
//! learn must never steer a message or an allocation. The types in [`file`] make the compiler hold to that.

pub mod background;
mod cache;
pub mod causes;
pub mod check;
pub mod commit;
mod copy;
pub mod cores;
pub mod data;
pub mod dataset;
pub mod disk;
pub mod error;
pub mod file;
mod header;
pub mod hints;
pub mod index;
pub mod journal;
mod lifecycle;
pub mod members;
mod metadata;
mod objects;
pub mod open_files;
pub mod properties;
pub mod reference;
pub mod refusal;
mod retry;
mod save;
pub mod space;
pub mod target;
#[cfg(test)]
mod testing;
pub mod transfer;

pub use copy::{CopyOptions, Merging};
pub use dataset::Dataset;
pub use file::{Attribute, File};
pub use header::{AttributeName, Body, Direction, Footprint, Indexing, Key, Kind, Links, Listing, Object};
pub use lifecycle::{Environment, Intent, MpiAccess, is_hdf5, mend, open, start_background};
pub use metadata::CacheFigures;
pub use objects::{HeaderSize, LinkStorage, Node, Scope, Spot, Traversal, Visit, components, find_path};
pub use save::Durability;
