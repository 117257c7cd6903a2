//! H5F: settings of an open file. Most are for caches that only stock HDF5 has, and are kept to be read back.

use crate::capi::files::OpenFile;
use crate::capi::lists::{H5AC_cache_config_t, check_config, format_bounds};
use crate::capi::objects::file_of;
use crate::capi::release::release;
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Major, Minor, Result, api_call, args};

file_getters! {
    /// Gives the share of this rank's blocks of metadata that took no read.
    H5Fget_mdc_hit_rate(file) { hit_rate_ptr: c_double = file.model().cache_figures().hit_rate }
    /// Gives the configured size of the metadata cache, and what this rank's holds.
    H5Fget_mdc_size(file) {
        max_size_ptr: size_t = file.keeper().access().caches.metadata.initial_size,
        min_clean_size_ptr: size_t = {
            let config = file.keeper().access().caches.metadata;
            (config.initial_size as f64 * config.min_clean_fraction) as size_t
        },
        cur_size_ptr: size_t = file.model().cache_figures().bytes,
        cur_num_entries_ptr: c_int = file.model().cache_figures().entries.try_into().unwrap_or(c_int::MAX),
    }
    /// Gives the cache image that stock left in the file. The first commit removes it.
    H5Fget_mdc_image_info(file) {
        image_addr: haddr_t = file.model().cache_image().map_or(HADDR_UNDEF, |image| image.addr),
        image_size: hsize_t = file.model().cache_image().map_or(0, |image| image.len),
    }
    /// Gives false for both: the cache is never logged.
    H5Fget_mdc_logging_status(_file) { is_enabled: bool = false, is_currently_logging: bool = false }
    /// Gives what `H5Fset_mpi_atomicity` set.
    H5Fget_mpi_atomicity(file) { flag: bool = check_parallel(&file).map(|()| file.model().is_atomic())? }
}

fn check_parallel(file: &OpenFile) -> Result<()> {
    let text = "incorrect VFL driver, does not support MPI atomicity mode";
    if file.is_parallel() { Ok(()) } else { Err(ApiError::refused(Major::FILE, Minor::BADVALUE, text)) }
}

/// Sets the mode. An unfiltered write has reached the file system when it returns, in either.
///
/// # Collective
#[unsafe(no_mangle)]
pub extern "C" fn H5Fset_mpi_atomicity(file_id: hid_t, flag: bool) -> herr_t {
    api_call("H5Fset_mpi_atomicity", |lib| {
        let file = file_of(lib, file_id)?;
        check_parallel(&file)?;
        Ok(file.model().set_atomic(flag)?)
    })
}

/// Gives what `H5Fset_dset_no_attrs_hint` set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Fget_dset_no_attrs_hint(file_id: hid_t, minimize: *mut bool) -> herr_t {
    // SAFETY: `minimize` is null or has room.
    api_call("H5Fget_dset_no_attrs_hint", |lib| unsafe {
        args::put(minimize, file_of(lib, file_id)?.keeper().expects_no_attributes.get(), "minimize")
    })
}

/// Records that new datasets will have no attributes. Headers are never padded for any.
#[unsafe(no_mangle)]
pub extern "C" fn H5Fset_dset_no_attrs_hint(file_id: hid_t, minimize: bool) -> herr_t {
    api_call("H5Fset_dset_no_attrs_hint", |lib| {
        file_of(lib, file_id).map(|file| file.keeper().expects_no_attributes.set(minimize))
    })
}

/// Adds space that nothing uses to the end of the file.
///
/// # Collective
#[unsafe(no_mangle)]
pub extern "C" fn H5Fincrement_filesize(file_id: hid_t, increment: hsize_t) -> herr_t {
    api_call("H5Fincrement_filesize", |lib| Ok(file_of(lib, file_id)?.model().lengthen(increment)?))
}

/// Gives the configuration of the metadata cache.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Fget_mdc_config(file_id: hid_t, config_ptr: *mut H5AC_cache_config_t) -> herr_t {
    // SAFETY: `config_ptr` is null or points to the structure.
    api_call("H5Fget_mdc_config", |lib| unsafe {
        check_config(config_ptr)?;
        args::put(config_ptr, file_of(lib, file_id)?.keeper().access().caches.metadata, "config_ptr")
    })
}

/// Records a configuration of the metadata cache.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Fset_mdc_config(file_id: hid_t, config_ptr: *const H5AC_cache_config_t) -> herr_t {
    // SAFETY: `config_ptr` is null or points to the structure.
    api_call("H5Fset_mdc_config", |lib| unsafe {
        check_config(config_ptr)?;
        file_of(lib, file_id)?.keeper().access.borrow_mut().caches.metadata = *config_ptr;
        Ok(())
    })
}

/// Begins the count for `H5Fget_mdc_hit_rate` afresh.
#[unsafe(no_mangle)]
pub extern "C" fn H5Freset_mdc_hit_rate_stats(file_id: hid_t) -> herr_t {
    api_call("H5Freset_mdc_hit_rate_stats", |lib| file_of(lib, file_id).map(|file| file.model().reset_hit_rate()))
}

/// Succeeds: the file of an external link is closed as soon as nothing in it is open.
#[unsafe(no_mangle)]
pub extern "C" fn H5Fclear_elink_file_cache(file_id: hid_t) -> herr_t {
    api_call("H5Fclear_elink_file_cache", |lib| file_of(lib, file_id).map(drop))
}

fn check_page_buffer(lib: &Library, file_id: hid_t) -> Result<()> {
    if file_of(lib, file_id)?.keeper().access().caches.page_buffer_size == 0 {
        return Err(ApiError::bad_value("file_id", "page buffering not enabled on file"));
    }
    Ok(())
}

/// Gives zeros for a file that was opened with a page buffer: nothing passes through one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Fget_page_buffering_stats(
    file_id: hid_t,
    accesses: *mut c_uint,
    hits: *mut c_uint,
    misses: *mut c_uint,
    evictions: *mut c_uint,
    bypasses: *mut c_uint,
) -> herr_t {
    api_call("H5Fget_page_buffering_stats", |lib| {
        check_page_buffer(lib, file_id)?;
        // SAFETY: each is null or has room for two counts.
        let clear = |counts: *mut c_uint| unsafe { args::put(counts.cast::<[c_uint; 2]>(), [0; 2], "a count") };
        [accesses, hits, misses, evictions, bypasses].into_iter().try_for_each(clear)
    })
}

/// Succeeds for a file that was opened with a page buffer.
#[unsafe(no_mangle)]
pub extern "C" fn H5Freset_page_buffering_stats(file_id: hid_t) -> herr_t {
    api_call("H5Freset_page_buffering_stats", |lib| check_page_buffer(lib, file_id))
}

fn set_bounds(lib: &Library, file_id: hid_t, low: c_int, high: c_int) -> Result<()> {
    let file = file_of(lib, file_id)?;
    let bounds = format_bounds(low, high)?;
    file.model().set_format_bounds(bounds);
    let access = &mut file.keeper().access.borrow_mut().engine;
    (access.oldest_format, access.newest_format) = bounds;
    Ok(())
}

/// Sets the oldest and the newest release whose format may be written from now on.
#[unsafe(no_mangle)]
pub extern "C" fn H5Fset_libver_bounds(file_id: hid_t, low: c_int, high: c_int) -> herr_t {
    api_call("H5Fset_libver_bounds", |lib| set_bounds(lib, file_id, low, high))
}

/// `H5Fset_libver_bounds`, with the oldest release the latest or the earliest.
#[unsafe(no_mangle)]
pub extern "C" fn H5Fset_latest_format(file_id: hid_t, latest_format: bool) -> herr_t {
    let latest = release().latest_format();
    api_call("H5Fset_latest_format", |lib| set_bounds(lib, file_id, if latest_format { latest } else { 0 }, latest))
}
