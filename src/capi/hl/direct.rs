//! H5DO: appending along an axis, and the old names for moving whole chunks.

use std::ptr;

use super::exports::*;
use super::handle::{Dataset, Id, done};
use crate::capi::types::*;
use crate::capi::{ApiError, Result, api_call};

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5DOwrite_chunk(
    dset_id: hid_t,
    dxpl_id: hid_t,
    filters: u32,
    offset: *const hsize_t,
    data_size: size_t,
    buf: *const c_void,
) -> herr_t {
    // SAFETY: the same contract.
    unsafe { H5Dwrite_chunk(dset_id, dxpl_id, filters, offset, data_size, buf) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5DOread_chunk(
    dset_id: hid_t,
    dxpl_id: hid_t,
    offset: *const hsize_t,
    filters: *mut u32,
    buf: *mut c_void,
) -> herr_t {
    // SAFETY: the same contract.
    unsafe { H5Dread_chunk1(dset_id, dxpl_id, offset, filters, buf) }
}

/// Does what `H5Pset_append_flush` asked for, if growing from `old` to `dims` along `axis` reached a boundary.
fn flush_at_boundary(dataset: &Dataset, dims: &mut [hsize_t], axis: usize, old: hsize_t) -> Result<()> {
    let access = Id::new(H5Dget_access_plist(dataset.id()))?;
    let mut boundary = vec![0; dims.len()];
    let mut callback = None;
    let mut data = ptr::null_mut();
    // SAFETY: there is a boundary for each dimension.
    done(unsafe {
        H5Pget_append_flush(access.get(), dims.len() as c_uint, boundary.as_mut_ptr(), &mut callback, &mut data)
    })?;
    if old.checked_div(boundary[axis]) == dims[axis].checked_div(boundary[axis]) {
        return Ok(());
    }
    if let Some(callback) = callback {
        // SAFETY: the contract of `H5Pset_append_flush`.
        ApiError::check_callback("append", unsafe { callback(dataset.id(), dims.as_mut_ptr(), data) })?;
    }
    done(H5Dflush(dataset.id()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5DOappend(
    dset_id: hid_t,
    dxpl_id: hid_t,
    axis: c_uint,
    extension: size_t,
    memtype: hid_t,
    buf: *const c_void,
) -> herr_t {
    api_call("H5DOappend", |_| {
        let dataset = Dataset::share(dset_id)?;
        let axis = axis as usize;
        let mut dims = dataset.dims()?;
        let old = *dims.get(axis).ok_or_else(|| ApiError::bad_range("axis", format!("the rank is {}", dims.len())))?;
        let mut start = vec![0; dims.len()];
        let mut count = dims.clone();
        (start[axis], count[axis]) = (old, extension as hsize_t);
        dims[axis] =
            old.checked_add(count[axis]).ok_or(ApiError::bad_range("extension", "the extent would overflow"))?;
        dataset.resize(&dims)?;
        // SAFETY: the caller's contract.
        unsafe { dataset.write_box(&start, &count, memtype, dxpl_id, buf) }?;
        flush_at_boundary(&dataset, &mut dims, axis, old)
    })
}
