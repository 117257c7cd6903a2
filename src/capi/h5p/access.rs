//! The access properties of links and of the objects that they lead to.

use h5keel_engine::properties::{DatasetAccess, LinkAccess, VirtualView};
use h5keel_format::MAX_RANK;

use super::accessors::{get, set};
use crate::capi::args::require;
use crate::capi::files::{H5F_ACC_RDWR, H5F_ACC_SWMR_READ, H5F_ACC_SWMR_WRITE};
use crate::capi::lists::{
    AccessList, Builtin, Callback, ChunkCache, DatasetTuning, FileAccessList, H5D_append_cb_t, H5L_elink_traverse_t,
    edit_list, inspect_list, register_settings, settings_of,
};
use crate::capi::types::*;
use crate::capi::{Result, api_call, args};

const H5F_ACC_DEFAULT: c_uint = 0xffff;

pub(super) const VIEWS: &[(c_int, VirtualView)] = &[(0, VirtualView::FirstMissing), (1, VirtualView::LastAvailable)];

stored! {
    /// Sets whether stock HDF5 would index the mappings of a virtual dataset.
    H5Pset_virtual_spatial_tree, H5Pget_virtual_spatial_tree(DatasetTuning) { use_tree: bool => spatial_tree }
}

getters! {
    /// Gives how many soft and external links one path may pass through.
    H5Pget_nlinks(link: LinkAccess) { nlinks: size_t = link.max_links }
    /// Gives the flags that the files of external links are opened with.
    H5Pget_elink_acc_flags(list: AccessList) { flags: c_uint = external_flags(list) }
    /// Gives the function that runs before an external link's file is opened.
    H5Pget_elink_cb(list: AccessList) {
        func: H5L_elink_traverse_t = list.external_callback.function,
        op_data: *mut c_void = list.external_callback.data,
    }
    /// Gives the size of a dataset's chunk cache.
    H5Pget_chunk_cache(dataset: DatasetTuning) {
        rdcc_nslots: size_t = dataset.chunk_cache.or(ChunkCache::default()).slots,
        rdcc_nbytes: size_t = dataset.chunk_cache.or(ChunkCache::default()).bytes,
        rdcc_w0: c_double = dataset.chunk_cache.or(ChunkCache::default()).preemption,
    }
    /// Gives how far an unlimited virtual dataset reaches.
    H5Pget_virtual_view(dataset: DatasetAccess) { view: c_int = args::code_of(dataset.virtual_view, VIEWS) }
    /// Gives how many numbered sources of a virtual dataset may be missing in a row.
    H5Pget_virtual_printf_gap(dataset: DatasetAccess) { gap_size: hsize_t = dataset.virtual_printf_gap }
}

/// Defines the setter and the getter of a prefix for file names.
macro_rules! prefixes {
    ($($(#[$doc:meta])* $set:ident, $get:ident($part:ty) => $field:ident)*) => {$(
        $(#[$doc])*
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $set(plist_id: hid_t, prefix: *const c_char) -> herr_t {
            set(stringify!($set), plist_id, |part: &mut $part| {
                // SAFETY: `prefix` is null or a string.
                part.$field = unsafe { args::optional_string(prefix) }.unwrap_or_default().to_bytes().into();
                Ok(())
            })
        }

        #[doc = concat!("Copies what `", stringify!($set), "` set, and returns its length.")]
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $get(plist_id: hid_t, prefix: *mut c_char, size: size_t) -> ssize_t {
            // SAFETY: `prefix` is null or has `size` bytes.
            get(stringify!($get), plist_id, |part: &$part| Ok(unsafe { args::put_string(prefix, size, &part.$field) }))
        }
    )*};
}

prefixes! {
    /// Sets where the files of external links are looked for.
    H5Pset_elink_prefix, H5Pget_elink_prefix(LinkAccess) => external_prefix
    /// Sets where external raw data is looked for.
    H5Pset_efile_prefix, H5Pget_efile_prefix(DatasetAccess) => external_file_prefix
    /// Sets where the sources of a virtual dataset are looked for.
    H5Pset_virtual_prefix, H5Pget_virtual_prefix(DatasetAccess) => virtual_prefix
}

/// Sets how many soft and external links one path may pass through.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_nlinks(plist_id: hid_t, nlinks: size_t) -> herr_t {
    set("H5Pset_nlinks", plist_id, |link: &mut LinkAccess| {
        require(nlinks > 0, "nlinks", "it must be positive").map(|()| link.max_links = nlinks)
    })
}

pub(super) fn external_flags(list: &AccessList) -> c_uint {
    list.engine.link.external_writable.map_or(H5F_ACC_DEFAULT, c_uint::from) | list.external_swmr
}

pub(super) fn set_external_flags(list: &mut AccessList, flags: c_uint) -> Result<()> {
    let choices = [0, H5F_ACC_SWMR_READ, H5F_ACC_RDWR, H5F_ACC_RDWR | H5F_ACC_SWMR_WRITE, H5F_ACC_DEFAULT];
    require(choices.contains(&flags), "flags", "they are not flags for opening a file")?;
    let given = (flags != H5F_ACC_DEFAULT).then_some(flags);
    list.engine.link.external_writable = given.map(|flags| flags & H5F_ACC_RDWR != 0);
    list.external_swmr = given.unwrap_or(0) & !H5F_ACC_RDWR;
    Ok(())
}

/// Sets the flags that the files of external links are opened with.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_elink_acc_flags(lapl_id: hid_t, flags: c_uint) -> herr_t {
    set("H5Pset_elink_acc_flags", lapl_id, |list| set_external_flags(list, flags))
}

/// Sets the function that runs before an external link's file is opened.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_elink_cb(lapl_id: hid_t, func: H5L_elink_traverse_t, op_data: *mut c_void) -> herr_t {
    set("H5Pset_elink_cb", lapl_id, |list: &mut AccessList| {
        Callback::checked(func, op_data, "op_data").map(|callback| list.external_callback = callback)
    })
}

/// Sets the access list for the files of external links.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_elink_fapl(lapl_id: hid_t, fapl_id: hid_t) -> herr_t {
    api_call("H5Pset_elink_fapl", |lib| {
        let new = (fapl_id != H5P_DEFAULT).then(|| settings_of(lib, fapl_id).map(Box::new)).transpose()?;
        edit_list(lib, lapl_id, |list: &mut AccessList| Ok(std::mem::replace(&mut list.external_access, new))).map(drop)
    })
}

/// Returns a copy of the access list for the files of external links, or `H5P_DEFAULT`.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pget_elink_fapl(lapl_id: hid_t) -> hid_t {
    api_call("H5Pget_elink_fapl", |lib| {
        let access = inspect_list(lib, lapl_id, |list: &AccessList| Ok(list.external_access.clone()))?;
        access.map_or(Ok(H5P_DEFAULT), |access| register_settings(lib, Builtin::FileAccess, *access))
    })
}

/// Records that all ranks read metadata together. Reading needs no such promise here, and never waits for a peer.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_all_coll_metadata_ops(plist_id: hid_t, is_collective: bool) -> herr_t {
    fn store(flag: &mut bool, value: bool) -> Result<()> {
        *flag = value;
        Ok(())
    }
    api_call("H5Pset_all_coll_metadata_ops", |lib| {
        edit_list(lib, plist_id, |list: &mut AccessList| store(&mut list.collective_reads, is_collective)).or_else(
            |_| edit_list(lib, plist_id, |list: &mut FileAccessList| store(&mut list.collective_reads, is_collective)),
        )
    })
}

/// Gives what `H5Pset_all_coll_metadata_ops` set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_all_coll_metadata_ops(plist_id: hid_t, is_collective: *mut bool) -> herr_t {
    api_call("H5Pget_all_coll_metadata_ops", |lib| {
        let flag = inspect_list(lib, plist_id, |list: &AccessList| Ok(list.collective_reads))
            .or_else(|_| inspect_list(lib, plist_id, |list: &FileAccessList| Ok(list.collective_reads)))?;
        // SAFETY: `is_collective` is null or has room.
        unsafe { args::put_optional(is_collective, flag) };
        Ok(())
    })
}

/// Sets the size of a dataset's chunk cache. The other two values are only recorded.
/// The largest sizes, and a negative `rdcc_w0`, stand for the file's.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_chunk_cache(
    dapl_id: hid_t,
    rdcc_nslots: size_t,
    rdcc_nbytes: size_t,
    rdcc_w0: c_double,
) -> herr_t {
    set("H5Pset_chunk_cache", dapl_id, |dataset: &mut DatasetTuning| {
        require(rdcc_w0 <= 1.0, "rdcc_w0", "it must be at most 1")?;
        let preemption = if rdcc_w0 < 0.0 { ChunkCache::INHERITED.preemption } else { rdcc_w0 };
        dataset.chunk_cache = ChunkCache { slots: rdcc_nslots, bytes: rdcc_nbytes, preemption };
        Ok(())
    })
}

/// Sets how far an unlimited virtual dataset reaches.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_virtual_view(dapl_id: hid_t, view: c_int) -> herr_t {
    set("H5Pset_virtual_view", dapl_id, |dataset: &mut DatasetAccess| {
        args::choice(view, VIEWS, "view").map(|view| dataset.virtual_view = view)
    })
}

/// Sets how many numbered sources of a virtual dataset may be missing in a row.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_virtual_printf_gap(dapl_id: hid_t, gap_size: hsize_t) -> herr_t {
    set("H5Pset_virtual_printf_gap", dapl_id, |dataset: &mut DatasetAccess| {
        require(gap_size != HSIZE_UNDEF, "gap_size", "it is undefined").map(|()| dataset.virtual_printf_gap = gap_size)
    })
}

/// Sets the sizes at which `H5DOappend` flushes a dataset, and a function for it to run first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_append_flush(
    dapl_id: hid_t,
    ndims: c_uint,
    boundary: *const hsize_t,
    func: H5D_append_cb_t,
    udata: *mut c_void,
) -> herr_t {
    set("H5Pset_append_flush", dapl_id, |dataset: &mut DatasetTuning| {
        require((1..=MAX_RANK).contains(&(ndims as usize)), "ndims", "it must be from 1 to 32")?;
        // SAFETY: `boundary` is null or has `ndims` sizes.
        let boundary = unsafe { args::array(boundary, ndims as usize, "boundary") }?;
        require(boundary.iter().all(|&size| size <= u32::MAX.into()), "boundary", "each size must be less than 2^32")?;
        dataset.append_callback = Callback::checked(func, udata, "udata")?;
        dataset.append_boundary = boundary.into();
        Ok(())
    })
}

/// Gives what `H5Pset_append_flush` set, with zeros for any further dimensions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_append_flush(
    dapl_id: hid_t,
    dims: c_uint,
    boundary: *mut hsize_t,
    func: *mut H5D_append_cb_t,
    udata: *mut *mut c_void,
) -> herr_t {
    get("H5Pget_append_flush", dapl_id, |dataset: &DatasetTuning| {
        let mut sizes = dataset.append_boundary.clone();
        sizes.resize(MAX_RANK.min(dims as usize), 0);
        // SAFETY: `boundary` is null or has room for `dims` sizes, and the others are null or have room.
        unsafe {
            args::put_array(boundary, &sizes);
            args::put_optional(func, dataset.append_callback.function);
            args::put_optional(udata, dataset.append_callback.data);
        }
        Ok(())
    })
}
