//! The protocol's `Comm` and the I/O layer's `Volume`, through the MPI library that the program has started.
//!
//! Which binary interface that has is found out at run time: MPICH's, Open MPI's or the standard one of MPI 5.

mod abi;
mod binding;
mod communicator;
mod error;
mod file;
mod functions;
mod hints;
mod process;
#[cfg(any(test, feature = "site"))]
mod site;

pub use binding::{Mpi, SERVES_SITE_MPI, loaded_libraries};
pub use communicator::Communicator;
pub use error::MpiError;
pub use file::{MpiFile, MpiIo};
pub use functions::{MPI_Comm, MPI_Info};
pub use hints::{hints_of, info_of};
pub use process::{at_finalize, end, is_running, null_communicator, put_handle, start, world_communicator, world_rank};
