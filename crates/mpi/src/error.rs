//! Why MPI could not be used.

pub type Result<T> = std::result::Result<T, MpiError>;

#[derive(Debug, thiserror::Error)]
pub enum MpiError {
    /// The `message` is the MPI library's own.
    #[error("{call} failed: {message}")]
    Call { call: &'static str, message: String },
    #[error("MPI is not running: parallel files are used between MPI_Init and MPI_Finalize")]
    NotRunning,
    #[error("the library that was loaded is not an MPI")]
    NotLoaded,
    #[error(
        "the program runs on {0}, which has the binary interface of neither MPICH, Open MPI nor the MPI 5 standard: \
         install h5keel from source, with that MPI's compiler as MPICC and SITE_MPI=yes"
    )]
    UnknownInterface(String),
    #[error("the communicator is MPI_COMM_NULL")]
    NullCommunicator,
    #[error("the communicator is an intercommunicator")]
    Intercommunicator,
}
