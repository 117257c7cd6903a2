//! HDF5's C interface: exports, identifiers, the error stack, and the differences between releases.
//!
//! An export converts its arguments ([`args`]), delegates to a lower layer and returns, all inside [`api_call`].
//!
//! The modules are declared in four layers, and each layer uses only those before it.
//! [`Library`] stands for the lock and names no interface: each keeps its own [`State`] there.
//!
//! # Safety
//!
//! Every `unsafe` export has the contract that HDF5's reference manual gives it. In general: a pointer is null or
//! valid for the type and count that the call implies, a string ends with a NUL, and a callback has the declared
//! signature and returns normally. Null is always checked for; the rest cannot be.

#![allow(unsafe_code, non_camel_case_types, non_snake_case, non_upper_case_globals)]
#![allow(clippy::missing_safety_doc, clippy::too_many_arguments)]

// What every call stands on.
pub mod args;
mod call;
mod codes;
mod error;
mod error_report;
mod error_stack;
mod failure;
mod ids;
mod iteration;
mod kind;
mod library;
/// cbindgen:ignore
mod loaded;
mod panics;
pub mod release;
mod shutdown;
mod state;
pub mod types;

// Drivers, filters, property lists and open files.
// `files` has no exports, and cbindgen cannot tell its aliases from the engine types of the same names.
/// cbindgen:ignore
mod files;
mod filters;
pub mod h5fd;
mod lists;

// What identifiers name, and the program's memory.
mod event_set;
mod objects;
pub mod vlen;

// The exports.
mod at_once;
pub mod h5;
pub mod h5a;
pub mod h5d;
pub mod h5e;
pub mod h5es;
pub mod h5f;
pub mod h5fd_io;
pub mod h5g;
pub mod h5i;
pub mod h5l;
pub mod h5o;
pub mod h5p;
pub mod h5pl;
pub mod h5r;
pub mod h5s;
pub mod h5t;
pub mod h5vl;
pub mod h5z;
pub mod hl;
mod overlapping;
/// cbindgen:ignore
mod startup;
mod tool;

pub use call::{Reply, api_call, api_call_keeping_errors, api_call_or};
pub use codes::{Major, Minor};
pub use error::{ApiError, Context, Result};
pub use kind::Kind;
pub use library::{Library, Object};
pub use state::State;
