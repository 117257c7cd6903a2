//! The settings of stock HDF5's caches. This library has none of them, but programs read, edit and set these.

use super::accessors::{get, set};
use crate::capi::args;
use crate::capi::args::require;
use crate::capi::lists::{ChunkCache, FileAccessList, H5AC_cache_config_t, H5AC_cache_image_config_t, check_config};
use crate::capi::types::*;

/// Defines the setter and the getter of a configuration structure.
macro_rules! configurations {
    ($($(#[$doc:meta])* $set:ident, $get:ident($type:ty) => $field:ident)*) => {$(
        $(#[$doc])*
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $set(plist_id: hid_t, config_ptr: *mut $type) -> herr_t {
            // SAFETY: `config_ptr` is null or points to the structure.
            set(stringify!($set), plist_id, |list: &mut FileAccessList| unsafe {
                check_config(config_ptr).map(|()| list.caches.$field = *config_ptr)
            })
        }

        #[doc = concat!("Gives what `", stringify!($set), "` set.")]
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $get(plist_id: hid_t, config_ptr: *mut $type) -> herr_t {
            // SAFETY: `config_ptr` is null or points to the structure.
            get(stringify!($get), plist_id, |list: &FileAccessList| unsafe {
                check_config(config_ptr).map(|()| config_ptr.write(list.caches.$field))
            })
        }
    )*};
}

configurations! {
    /// Records a configuration of the metadata cache.
    H5Pset_mdc_config, H5Pget_mdc_config(H5AC_cache_config_t) => metadata
    /// Records whether stock HDF5 would save its metadata cache in the file.
    H5Pset_mdc_image_config, H5Pget_mdc_image_config(H5AC_cache_image_config_t) => image
}

getters! {
    /// Gives the size of the chunk cache.
    H5Pget_cache(list: FileAccessList) {
        mdc_nelmts: c_int = 0,
        rdcc_nslots: size_t = list.caches.chunks.slots,
        rdcc_nbytes: size_t = list.caches.chunks.bytes,
        rdcc_w0: c_double = list.caches.chunks.preemption,
    }
    /// Gives the size of the page buffer, and the least shares of metadata and raw data in it.
    H5Pget_page_buffer_size(list: FileAccessList) {
        buf_size: size_t = list.caches.page_buffer_size,
        min_meta_perc: c_uint = list.caches.page_buffer_shares[0],
        min_raw_perc: c_uint = list.caches.page_buffer_shares[1],
    }
}

/// Records the size of the chunk cache.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_cache(
    plist_id: hid_t,
    _mdc_nelmts: c_int,
    rdcc_nslots: size_t,
    rdcc_nbytes: size_t,
    rdcc_w0: c_double,
) -> herr_t {
    set("H5Pset_cache", plist_id, |list: &mut FileAccessList| {
        list.caches.chunks = ChunkCache::new(rdcc_nslots, rdcc_nbytes, rdcc_w0)?;
        list.engine.chunk_cache = list.caches.chunks.chosen_size();
        Ok(())
    })
}

/// Records the size of the page buffer, and the least shares of metadata and raw data in it.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_page_buffer_size(
    plist_id: hid_t,
    buf_size: size_t,
    min_meta: c_uint,
    min_raw: c_uint,
) -> herr_t {
    set("H5Pset_page_buffer_size", plist_id, |list: &mut FileAccessList| {
        require(
            min_meta.saturating_add(min_raw) <= 100,
            "min_meta_per",
            "the two percentages add up to more than 100",
        )?;
        list.caches.page_buffer_size = if buf_size == size_t::MAX { 0 } else { buf_size };
        list.caches.page_buffer_shares = [min_meta, min_raw];
        Ok(())
    })
}

/// Records where stock HDF5 would log the work of its metadata cache.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_mdc_log_options(
    plist_id: hid_t,
    is_enabled: bool,
    location: *const c_char,
    start_on_access: bool,
) -> herr_t {
    set("H5Pset_mdc_log_options", plist_id, |FileAccessList { caches, .. }: &mut FileAccessList| {
        // SAFETY: `location` is null or a string.
        caches.log_location = Some(unsafe { args::string(location, "location") }?.into());
        (caches.log_enabled, caches.log_on_access) = (is_enabled, start_on_access);
        Ok(())
    })
}

/// Gives what `H5Pset_mdc_log_options` set. `location_size` counts the terminator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_mdc_log_options(
    plist_id: hid_t,
    is_enabled: *mut bool,
    location: *mut c_char,
    location_size: *mut size_t,
    start_on_access: *mut bool,
) -> herr_t {
    get("H5Pget_mdc_log_options", plist_id, |FileAccessList { caches, .. }: &FileAccessList| {
        let text = caches.log_location.as_deref();
        // SAFETY: `location` is null or has `*location_size` bytes, and the others are null or have room.
        unsafe {
            args::put_string(
                location,
                location_size.as_ref().copied().unwrap_or(0),
                text.unwrap_or_default().to_bytes(),
            );
            args::put_optional(location_size, text.map_or(0, |text| text.count_bytes() + 1));
            args::put_optional(is_enabled, caches.log_enabled);
            args::put_optional(start_on_access, caches.log_on_access);
        }
        Ok(())
    })
}
