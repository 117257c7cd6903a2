//! Why MPI could not be used.

pub type Result<T> = std::result::Result<T, MpiError>;

#[derive(Debug, thiserror::Error)]
pub enum MpiError {
    /// The `message` is the MPI library's own.
    #[error("{call} failed: {message}")]
    Call { call: &'static str, message: String },
    #[error("MPI is not running: parallel files are used between MPI_Init and MPI_Finalize")]
    NotRunning,
    #[error(
        "this h5keel was built for the {built_for} family, but the program runs on {found}: use the install for that MPI"
    )]
    WrongFamily { built_for: &'static str, found: String },
    #[error("the communicator is MPI_COMM_NULL")]
    NullCommunicator,
    #[error("the communicator is an intercommunicator")]
    Intercommunicator,
}
