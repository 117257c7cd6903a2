//! The files that one process has open, and the ways that lead from one into another.
//!
//! A [`SharedFile`] is a file that the process has open once, however often the program has opened it. Each of those
//! times is an [`OpenFile`]. Whatever holds an `OpenFile` keeps the file open, and [`OpenFiles::close_released`] closes
//! the files that nothing holds any more.
//!
//! The engine knows nothing of identifiers, property lists, callbacks or drivers. The caller supplies what depends on
//! them: a [`Keeper`] for each file, a [`Provider`] to open one, a [`LinkHost`] for links that leave one, and
//! [`OpenObjects`] for the close degrees.

mod closing;
mod keeper;
mod location;
mod mounted;
mod mounting;
mod names;
mod opening;
mod request;
mod route;
mod same_ranks;
mod search;
mod sharing;
mod table;

pub use closing::OpenObjects;
pub use keeper::{CallerError, Keeper, Provenance};
pub use location::{KeptLocation, Location};
pub use mounted::Mounted;
pub use opening::{OpenFile, Reminder, SharedFile};
pub use request::{FileRequest, Rights, close_degree, path_of};
pub use route::{ExternalTerms, LinkHost, Navigator};
pub(crate) use search::candidates;
pub use search::external_directory;
pub use table::{OpenFiles, Provider};
