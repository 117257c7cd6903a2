//! What an object copy list holds.

use super::callback::Callback;
use crate::capi::types::*;

pub type H5O_mcdt_search_cb_t = Option<unsafe extern "C" fn(op_data: *mut c_void) -> c_int>;

#[derive(Clone, Default, PartialEq)]
pub struct ObjectCopy {
    /// The `H5O_COPY_*` bits.
    pub flags: c_uint,
    /// Where to look first for a committed datatype to merge with.
    pub merge_paths: Vec<Vec<u8>>,
    /// Decides whether to search the rest of the file.
    pub merge_search: Callback<H5O_mcdt_search_cb_t>,
}
