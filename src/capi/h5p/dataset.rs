//! The creation properties of datasets: layout, allocation and external storage.

use h5keel_engine::properties::{DatasetCreation, Layout};
use h5keel_format::message::{AllocationTime, ExternalFile, FillTime};
use h5keel_format::{MAX_RANK, UNLIMITED};

use super::accessors::{get, set};
use crate::capi::args::{nth, require, require_range};
use crate::capi::types::*;
use crate::capi::{ApiError, Result, args};

pub(super) const LAYOUTS: &[(c_int, Layout)] =
    &[(0, Layout::Compact), (1, Layout::Contiguous), (2, Layout::Chunked), (3, Layout::Virtual)];
pub(super) const ALLOCATION_TIMES: &[(c_int, Option<AllocationTime>)] = &[
    (0, None),
    (1, Some(AllocationTime::Early)),
    (2, Some(AllocationTime::Late)),
    (3, Some(AllocationTime::Incremental)),
];
pub(super) const FILL_TIMES: &[(c_int, FillTime)] =
    &[(0, FillTime::OnAllocation), (1, FillTime::Never), (2, FillTime::IfSet)];

const H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS: c_uint = 2;

/// Sets whether a dataset's header should leave no room for attributes.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_dset_no_attrs_hint(dcpl_id: hid_t, minimize: bool) -> herr_t {
    set("H5Pset_dset_no_attrs_hint", dcpl_id, |dataset: &mut DatasetCreation| {
        dataset.expects_no_attributes = minimize;
        Ok(())
    })
}

/// Gives what `H5Pset_dset_no_attrs_hint` set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_dset_no_attrs_hint(dcpl_id: hid_t, minimize: *mut bool) -> herr_t {
    // SAFETY: `minimize` is null or has room.
    get("H5Pget_dset_no_attrs_hint", dcpl_id, |dataset: &DatasetCreation| unsafe {
        args::put(minimize, dataset.expects_no_attributes, "minimize")
    })
}

getters! {
    /// Gives when storage is allocated.
    H5Pget_alloc_time(dataset: DatasetCreation) { alloc_time: c_int = dataset.allocation() as c_int }
    /// Gives when the fill value is written.
    H5Pget_fill_time(dataset: DatasetCreation) { fill_time: c_int = dataset.fill_time as c_int }
    /// Gives whether chunks at the edge skip the filters.
    H5Pget_chunk_opts(dataset: DatasetCreation) {
        opts: c_uint = {
            require_layout(dataset, Layout::Chunked)?;
            if dataset.filter_partial_chunks { 0 } else { H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS }
        },
    }
}

pub(super) fn require_layout(dataset: &DatasetCreation, wanted: Layout) -> Result<()> {
    if dataset.layout == wanted {
        return Ok(());
    }
    Err(ApiError::bad_value("the list", format!("its layout is {:?}, not {wanted:?}", dataset.layout)))
}

/// Forgets all that belonged to the layout before, even if that was the same one.
pub(super) fn reset_layout(dataset: &mut DatasetCreation, layout: Layout) {
    dataset.layout = layout;
    dataset.chunk.clear();
    dataset.filter_partial_chunks = true;
    dataset.mappings.clear();
}

/// Sets how a dataset's elements are stored.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_layout(plist_id: hid_t, layout: c_int) -> herr_t {
    set("H5Pset_layout", plist_id, |dataset: &mut DatasetCreation| {
        args::choice(layout, LAYOUTS, "layout").map(|layout| reset_layout(dataset, layout))
    })
}

/// Returns how a dataset's elements are stored.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pget_layout(plist_id: hid_t) -> c_int {
    get("H5Pget_layout", plist_id, |dataset: &DatasetCreation| Ok(args::code_of(dataset.layout, LAYOUTS)))
}

/// Sets the chunked layout and the shape of a chunk. One past 4 GiB is stored as several.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_chunk(plist_id: hid_t, ndims: c_int, dim: *const hsize_t) -> herr_t {
    set("H5Pset_chunk", plist_id, |dataset: &mut DatasetCreation| {
        require_range((1..=MAX_RANK as c_int).contains(&ndims), "ndims", "a chunk has from 1 to 32 dimensions")?;
        // SAFETY: `dim` is null or has `ndims` sizes.
        let shape = unsafe { args::array(dim, ndims as usize, "dim") }?;
        if let Some(axis) = shape.iter().position(|&size| size == 0) {
            let why = format!("all chunk dimensions must be positive, and dimension {axis} of {shape:?} is zero");
            return Err(ApiError::bad_range("dim", why));
        }
        let elements = shape.iter().try_fold(1_u64, |count, &size| count.checked_mul(size));
        require_range(
            elements.is_some_and(|count| count != UNLIMITED),
            "dim",
            "a chunk has fewer than 2^64 - 1 elements",
        )?;
        reset_layout(dataset, Layout::Chunked);
        dataset.chunk = shape.into();
        Ok(())
    })
}

/// Gives up to `max_ndims` sizes of a chunk, and returns how many it has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_chunk(plist_id: hid_t, max_ndims: c_int, dim: *mut hsize_t) -> c_int {
    get("H5Pget_chunk", plist_id, |dataset: &DatasetCreation| {
        require_layout(dataset, Layout::Chunked)?;
        // SAFETY: `dim` is null or has room for `max_ndims` sizes.
        unsafe { args::put_array(dim, &dataset.chunk[..dataset.chunk.len().min(max_ndims.max(0) as usize)]) };
        Ok(dataset.chunk.len() as c_int)
    })
}

/// Sets whether chunks at the edge skip the filters.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_chunk_opts(plist_id: hid_t, opts: c_uint) -> herr_t {
    set("H5Pset_chunk_opts", plist_id, |dataset: &mut DatasetCreation| {
        require_range(opts & !H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS == 0, "opts", "it has unknown flags")?;
        require_layout(dataset, Layout::Chunked).map(|()| dataset.filter_partial_chunks = opts == 0)
    })
}

/// Sets when storage is allocated.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_alloc_time(plist_id: hid_t, alloc_time: c_int) -> herr_t {
    set("H5Pset_alloc_time", plist_id, |dataset: &mut DatasetCreation| {
        args::choice(alloc_time, ALLOCATION_TIMES, "alloc_time").map(|time| dataset.alloc_time = time)
    })
}

/// Sets when the fill value is written.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_fill_time(plist_id: hid_t, fill_time: c_int) -> herr_t {
    set("H5Pset_fill_time", plist_id, |dataset: &mut DatasetCreation| {
        args::choice(fill_time, FILL_TIMES, "fill_time").map(|time| dataset.fill_time = time)
    })
}

/// Adds a stretch of another file to those that hold a dataset's elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_external(
    plist_id: hid_t,
    name: *const c_char,
    offset: HDoff_t,
    size: hsize_t,
) -> herr_t {
    set("H5Pset_external", plist_id, |DatasetCreation { external, .. }: &mut DatasetCreation| {
        // SAFETY: `name` is null or a string.
        let name = unsafe { args::name(name, "name") }?.into();
        require(offset >= 0, "offset", "it is negative")?;
        require(external.last().is_none_or(|last| last.len != UNLIMITED), "the list", "its last file is unlimited")?;
        let total = external.iter().try_fold(size, |total, file| total.checked_add(file.len));
        require_range(size == UNLIMITED || total.is_some(), "size", "the total size overflows")?;
        external.push(ExternalFile { name, offset: offset as u64, len: size });
        Ok(())
    })
}

/// Returns the number of external files.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pget_external_count(plist_id: hid_t) -> c_int {
    get("H5Pget_external_count", plist_id, |dataset: &DatasetCreation| Ok(dataset.external.len() as c_int))
}

/// Gives one external file. As with `strncpy`, a name that fills the buffer has no terminator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_external(
    plist_id: hid_t,
    idx: c_uint,
    name_size: size_t,
    name: *mut c_char,
    offset: *mut HDoff_t,
    size: *mut hsize_t,
) -> herr_t {
    get("H5Pget_external", plist_id, |dataset: &DatasetCreation| {
        let file = nth(&dataset.external, idx as usize, "idx")?;
        // SAFETY: `name` is null or has `name_size` bytes, and the others are null or have room.
        unsafe {
            if file.name.len() < name_size {
                args::put_string(name, name_size, &file.name);
            } else {
                args::put_array(name.cast(), &file.name[..name_size]);
            }
            args::put_optional(offset, file.offset as HDoff_t);
            args::put_optional(size, file.len);
        }
        Ok(())
    })
}
