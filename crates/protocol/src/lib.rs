//! How ranks talk. [`Comm`] is the seam, and is only point-to-point messages; every collective
//! operation is built on it here, so MPI and the simulation run the same code.

mod agreement;
mod alarm;
mod comm;
mod core_set;
mod discovery;
mod outbox;
mod post;
mod team;
mod topology;
mod watchdog;

pub use agreement::{Call, Failure, Fault, Spread, caught, panic_text};
pub use comm::{Comm, LEAST_SEND, ROOM, Rank, Solo, Tag};
pub use core_set::CoreSet;
pub use post::{Inbox, Post};
pub use team::{Team, Wire};
pub use topology::Topology;
pub use watchdog::Watchdog;
