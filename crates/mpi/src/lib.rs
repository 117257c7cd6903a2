//! The protocol's `Comm` and the I/O layer's `Volume`, through the MPI library that the program has started.
//!
//! Only this crate and the C interface depend on which MPI that is, so the others are compiled once for all of them.

mod binding;
mod communicator;
mod error;
mod file;
mod hints;
mod process;

pub use binding::{BUILT_FOR_OPEN_MPI, Mpi, loaded_libraries};
pub use communicator::Communicator;
pub use error::MpiError;
pub use file::{MpiFile, MpiIo};
pub use hints::{hints_of, info_of};
pub use mpi_sys::{MPI_Comm, MPI_Info};
pub use process::{at_finalize, is_running, null_communicator, world_communicator, world_rank};
