//! h5keel: a parallel HDF5 library with HDF5's C interface.
//!
//! The modules are layers, listed from the top. Each uses only those after it, and nothing below
//! [`capi`] is global, so that many simulated ranks can run in one process. See `docs/design.md`.

pub mod capi;

pub mod check;
pub mod selftest;

pub mod model;

pub mod commit;
pub mod journal;

pub mod index;
pub mod space;

pub mod transfer;

pub mod storage;

pub mod comm;

pub mod error;
pub mod report;
pub mod settings;
pub mod tool;

pub mod filter;
pub mod selection;

pub mod datatype;

pub mod format;
