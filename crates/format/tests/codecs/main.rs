//! The codecs against other writers' files, against stock HDF5, and against damage.

mod assemble;
mod limits;
#[path = "../../src/property.rs"]
mod property;
mod samples;
