//! What the library and the `h5keel` command both know: the user's settings, the report, and the command's requests.

pub mod report;
pub mod settings;
pub mod slurm;
pub mod tool;
