//! The properties of `H5Ocopy`.

use super::accessors::set;
use crate::capi::args;
use crate::capi::args::require;
use crate::capi::lists::{Callback, H5O_mcdt_search_cb_t, ObjectCopy};
use crate::capi::types::*;

pub(super) const H5O_COPY_ALL: c_uint = 0x7f;

getters! {
    /// Gives the flags of a copy.
    H5Pget_copy_object(copy: ObjectCopy) { copy_options: c_uint = copy.flags }
    /// Gives the function that decides whether to search a whole file for a committed datatype.
    H5Pget_mcdt_search_cb(copy: ObjectCopy) {
        func: H5O_mcdt_search_cb_t = copy.merge_search.function,
        op_data: *mut c_void = copy.merge_search.data,
    }
}

/// Sets the flags of a copy.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_copy_object(plist_id: hid_t, copy_options: c_uint) -> herr_t {
    set("H5Pset_copy_object", plist_id, |copy: &mut ObjectCopy| {
        require(copy_options <= H5O_COPY_ALL, "copy_options", "it has unknown flags")
            .map(|()| copy.flags = copy_options)
    })
}

/// Adds a place to look for a committed datatype to merge with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Padd_merge_committed_dtype_path(plist_id: hid_t, path: *const c_char) -> herr_t {
    set("H5Padd_merge_committed_dtype_path", plist_id, |copy: &mut ObjectCopy| {
        // SAFETY: `path` is null or a string.
        unsafe { args::name(path, "path") }.map(|path| copy.merge_paths.push(path.into()))
    })
}

/// Forgets the places that `H5Padd_merge_committed_dtype_path` added.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pfree_merge_committed_dtype_paths(plist_id: hid_t) -> herr_t {
    set("H5Pfree_merge_committed_dtype_paths", plist_id, |copy: &mut ObjectCopy| {
        copy.merge_paths.clear();
        Ok(())
    })
}

/// Sets the function that decides whether to search a whole file for a committed datatype.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_mcdt_search_cb(
    plist_id: hid_t,
    func: H5O_mcdt_search_cb_t,
    op_data: *mut c_void,
) -> herr_t {
    set("H5Pset_mcdt_search_cb", plist_id, |copy: &mut ObjectCopy| {
        Callback::checked(func, op_data, "op_data").map(|search| copy.merge_search = search)
    })
}
