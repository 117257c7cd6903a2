//! HDF5's high-level library: conventions for datasets and attributes, kept by calling the other exports.
//!
//! A nested call that fails leaves its reason on the error stack, and only the outermost call prints it.

mod exports;
mod handle;

mod direct;
mod file_image;
mod images;
mod lite;
mod packets;
mod scales;
mod tables;
mod text;
mod watch;
