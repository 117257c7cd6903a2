//! HDF5's C interface: exports, identifiers, the error stack, and the differences between releases.
//!
//! An export converts its arguments ([`args`]), delegates to a lower layer and returns, all inside [`api_call`].
//!
//! # Safety
//!
//! Every `unsafe` export has the contract that HDF5's reference manual gives it. In general: a pointer is null or
//! valid for the type and count that the call implies, a string ends with a NUL, and a callback has the declared
//! signature and returns normally. Null is always checked for; the rest cannot be.

#![allow(unsafe_code, non_camel_case_types, non_snake_case, non_upper_case_globals)]
#![allow(clippy::missing_safety_doc, clippy::too_many_arguments)]

pub mod args;
mod at_once;
mod call;
mod error;
mod failure;
pub mod ids;
mod library;
pub mod location;
pub mod release;
pub mod route;
mod tool;
pub mod types;
pub mod vlen;

pub mod h5;
pub mod h5a;
pub mod h5d;
pub mod h5e;
pub mod h5es;
pub mod h5f;
pub mod h5fd;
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

pub use call::{Reply, api_call, api_call_keeping_errors, api_call_or};
pub use error::{ApiError, Context, Result};
pub use h5e::codes::{Major, Minor};
pub use ids::{Kind, Object};
pub use library::Library;
