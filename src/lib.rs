//! h5keel: a parallel HDF5 library with HDF5's C interface.
//!
//! This crate is that interface, and the self-test that exercises it. The work is done by those in `crates/`, none of
//! which keeps global state about a file, so that many simulated ranks can run in one process. See `docs/design.md`.

pub mod capi;
pub mod selftest;
