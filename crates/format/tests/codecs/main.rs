//! The codecs against other writers' files, against stock HDF5, and against damage.

mod assemble;
mod limits;
mod samples;
