//! Files, groups, datasets and attributes.
//!
//! HDF5 has every rank make each *structural* call (create, link, extend) with the same arguments. So each rank
//! applies it to its own copy of the objects, and a digest, compared at the next agreement, proves that they did.
//! Opening, reading and attributes are *private*: one rank may do them alone, and they never steer a message.

mod agree;
mod atomicity;
mod attach;
mod attribute;
mod commit;
mod copy;
mod counts;
pub mod dataset;
mod detached;
mod facts;
mod file;
mod group;
mod heap;
pub mod hints;
mod inherited;
mod inquiry;
mod limits;
mod listing;
mod metadata;
mod moves;
mod object;
mod open;
mod overlay;
mod path;
pub mod properties;
pub mod reference;
mod report;
mod report_file;
mod save;
mod settings;
mod site;
mod table;
mod tenure;
mod visit;
mod watch;

pub use attribute::Attribute;
pub use copy::{CopyOptions, Merging};
pub use dataset::Dataset;
pub use facts::HeaderSize;
pub use file::{File, Node};
pub use group::{LinkStorage, Spot};
pub use listing::{AttributeName, Direction, Indexing, Key, Listing};
pub(crate) use metadata::Metadata;
pub use object::{Body, Footprint, Kind, Links, Object, Sharing};
pub(crate) use open::check_readable;
pub use open::{Environment, Intent, MpiAccess, is_hdf5};
pub use path::{Scope, Traversal, components};
pub use visit::Visit;
