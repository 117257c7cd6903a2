//! Writes that have no place in the file yet: filtered, variable-length or compact data written independently, and
//! data for storage that is not allocated. They wait here, as parcels, for the file's next agreement. So do independent
//! writes of short runs, to be joined.
//!
//! Meanwhile peers must see them, in an order that agrees with the program's barriers. So each rank's log is a file
//! beside the HDF5 file, and a *board* there tells who has written. These files exist only once they are needed.

mod beacon;
mod board;
mod cells;
mod log;
mod own;
mod peer;
mod view;

pub use beacon::Beacon;
pub use log::{Log, Slot};
pub use own::{Audience, Draft, Journal, Outline, Pending, Writer};
pub use view::View;
