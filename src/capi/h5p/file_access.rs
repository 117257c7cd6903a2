//! The access properties of files, apart from drivers, images and caches.

use h5keel_engine::properties::{CloseDegree, FileAccess, FormatVersion};

use super::accessors::set;
use crate::capi::args;
use crate::capi::args::require;
use crate::capi::lists::{Callback, FORMAT_VERSIONS, FileAccessList, H5F_flush_cb_t, format_bounds};
use crate::capi::release::release;
use crate::capi::types::*;

pub(super) const CLOSE_DEGREES: &[(c_int, CloseDegree)] =
    &[(0, CloseDegree::Default), (1, CloseDegree::Weak), (2, CloseDegree::Semi), (3, CloseDegree::Strong)];

stored! {
    /// Sets whether files are locked, and whether a file system without locks is an error.
    H5Pset_file_locking, H5Pget_file_locking(FileAccess) {
        use_file_locking: bool => use_locking,
        ignore_when_disabled: bool => ignore_disabled_locking,
    }
    /// Records the size of the blocks that stock HDF5 gathers metadata in.
    H5Pset_meta_block_size, H5Pget_meta_block_size(FileAccessList) { size: hsize_t => tuning.meta_block_size }
    /// Records the size of the blocks that stock HDF5 gathers small datasets in.
    H5Pset_small_data_block_size, H5Pget_small_data_block_size(FileAccessList) {
        size: hsize_t => tuning.small_data_block_size,
    }
    /// Records the size of stock HDF5's sieve buffer.
    H5Pset_sieve_buf_size, H5Pget_sieve_buf_size(FileAccessList) { size: size_t => tuning.sieve_size }
    /// Records whether stock HDF5 would collect unused region references.
    H5Pset_gc_references, H5Pget_gc_references(FileAccessList) { gc_ref: c_uint => tuning.gc_references }
    /// Records how many files of external links stock HDF5 would keep open.
    H5Pset_elink_file_cache_size, H5Pget_elink_file_cache_size(FileAccessList) {
        efc_size: c_uint => tuning.external_file_cache,
    }
    /// Records whether stock HDF5 would drop a closed object from its cache.
    H5Pset_evict_on_close, H5Pget_evict_on_close(FileAccessList) { evict_on_close: bool => tuning.evict_on_close }
    /// Records whether stock HDF5 would write metadata collectively. Here a commit always does.
    H5Pset_coll_metadata_write, H5Pget_coll_metadata_write(FileAccessList) {
        is_collective: bool => tuning.collective_writes,
    }
    /// Records which member of a family of files `H5Fget_vfd_handle` is for.
    H5Pset_family_offset, H5Pget_family_offset(FileAccessList) { offset: hsize_t => tuning.family_offset }
    /// Records which member of a split file `H5Fget_vfd_handle` is for.
    H5Pset_multi_type, H5Pget_multi_type(FileAccessList) { r#type: c_int => tuning.multi_type }
    /// Records which checks of a file stock HDF5 would skip.
    H5Pset_relax_file_integrity_checks, H5Pget_relax_file_integrity_checks(FileAccessList) {
        flags: u64 => tuning.relaxed_checks,
    }
    /// Records whether stock HDF5 would save only the changed pages of an in-memory file.
    H5Pset_core_write_tracking, H5Pget_core_write_tracking(FileAccessList) {
        is_enabled: bool => tuning.tracks_core_writes,
        page_size: size_t => tuning.core_page_size,
    }
}

getters! {
    /// Gives the size from which blocks are aligned, and the alignment.
    H5Pget_alignment(file: FileAccess) { threshold: hsize_t = file.alignment_threshold, alignment: hsize_t = file.alignment }
    /// Gives the oldest and the newest release whose format may be written.
    H5Pget_libver_bounds(file: FileAccess) {
        low: c_int = format_code(file.oldest_format),
        high: c_int = format_code(file.newest_format),
    }
    /// Gives what closing a file does about its open objects.
    H5Pget_fclose_degree(file: FileAccess) { degree: c_int = args::code_of(file.close_degree, CLOSE_DEGREES) }
    /// Gives how often metadata that fails its checksum is read.
    H5Pget_metadata_read_attempts(file: FileAccess) { attempts: c_uint = file.read_attempts.unwrap_or(1) }
    /// Gives the function that runs after an object is flushed.
    H5Pget_object_flush_cb(list: FileAccessList) {
        func: H5F_flush_cb_t = list.flush_callback.function,
        udata: *mut c_void = list.flush_callback.data,
    }
}

fn format_code(version: FormatVersion) -> c_int {
    args::code_of(version, FORMAT_VERSIONS).min(release().latest_format())
}

/// Sets the oldest and the newest release whose format may be written.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_libver_bounds(plist_id: hid_t, low: c_int, high: c_int) -> herr_t {
    set("H5Pset_libver_bounds", plist_id, |file: &mut FileAccess| {
        format_bounds(low, high).map(|bounds| (file.oldest_format, file.newest_format) = bounds)
    })
}

/// Makes blocks of at least `threshold` bytes start at a multiple of `alignment`.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_alignment(fapl_id: hid_t, threshold: hsize_t, alignment: hsize_t) -> herr_t {
    set("H5Pset_alignment", fapl_id, |file: &mut FileAccess| {
        require(alignment > 0, "alignment", "it must be positive")?;
        (file.alignment_threshold, file.alignment) = (threshold, alignment);
        Ok(())
    })
}

/// Sets what closing a file does about its open objects.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_fclose_degree(fapl_id: hid_t, degree: c_int) -> herr_t {
    set("H5Pset_fclose_degree", fapl_id, |file: &mut FileAccess| {
        args::choice(degree, CLOSE_DEGREES, "degree").map(|degree| file.close_degree = degree)
    })
}

/// Sets how often metadata that fails its checksum is read.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_metadata_read_attempts(plist_id: hid_t, attempts: c_uint) -> herr_t {
    set("H5Pset_metadata_read_attempts", plist_id, |file: &mut FileAccess| {
        require(attempts > 0, "attempts", "it must be positive").map(|()| file.read_attempts = Some(attempts))
    })
}

/// Sets the function that runs after an object is flushed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_object_flush_cb(plist_id: hid_t, func: H5F_flush_cb_t, udata: *mut c_void) -> herr_t {
    set("H5Pset_object_flush_cb", plist_id, |list: &mut FileAccessList| {
        Callback::checked(func, udata, "udata").map(|callback| list.flush_callback = callback)
    })
}
