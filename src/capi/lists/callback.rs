//! A function that the program has stored in a property list.

use crate::capi::Result;
use crate::capi::args::require;
use crate::capi::types::*;

/// A function of the program's, and the argument that it is to be given.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Callback<F> {
    pub function: F,
    pub data: *mut c_void,
}

impl<F> Callback<Option<F>> {
    /// Refuses data without a function, as stock HDF5 does.
    pub fn checked(function: Option<F>, data: *mut c_void, name: &'static str) -> Result<Self> {
        require(function.is_some() || data.is_null(), name, "there is no callback to give it to")?;
        Ok(Self { function, data })
    }
}
