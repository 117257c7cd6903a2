//! The `_async` forms of calls, but for those in `overlapping.rs`. Each has finished when it returns, and adds
//! nothing to its event set.

use super::event_set::check_event_set;
use super::objects::H5R_ref_t;
use super::types::*;
use super::{api_call, args, h5a, h5d, h5f, h5g, h5l, h5o, h5r, h5t};

/// Defines exports that take the caller's place in its source, the plain call's arguments, and an event set.
macro_rules! at_once {
    ($($name:ident = $($plain:ident)::+($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe)]
        pub unsafe extern "C" fn $name(
            _: *const c_char,
            _: *const c_char,
            _: c_uint,
            $($argument: $type,)*
            es_id: hid_t,
        ) -> $result {
            // Stock's Fortran library passes -1 where it has no event set.
            match api_call(stringify!($name), |lib| if es_id == -1 { Ok(()) } else { check_event_set(lib, es_id) }) {
                // SAFETY: the same contract.
                0 => unsafe { $($plain)::+($($argument),*) },
                _ => -1,
            }
        }
    )*};
}

at_once! {
    H5Aclose_async = h5a::H5Aclose(attr_id: hid_t) -> herr_t;
    H5Acreate_async = h5a::H5Acreate2(
        loc_id: hid_t, attr_name: *const c_char, type_id: hid_t, space_id: hid_t, acpl: hid_t, aapl: hid_t
    ) -> hid_t;
    H5Acreate_by_name_async = h5a::H5Acreate_by_name(
        loc_id: hid_t, obj_name: *const c_char, attr_name: *const c_char, type_id: hid_t, space_id: hid_t,
        acpl: hid_t, aapl: hid_t, lapl: hid_t
    ) -> hid_t;
    H5Aopen_async = h5a::H5Aopen(obj_id: hid_t, attr_name: *const c_char, aapl: hid_t) -> hid_t;
    H5Aopen_by_idx_async = h5a::index::H5Aopen_by_idx(
        loc_id: hid_t, obj_name: *const c_char, idx_type: H5_index_t, order: H5_iter_order_t, n: hsize_t, aapl: hid_t,
        lapl: hid_t
    ) -> hid_t;
    H5Aopen_by_name_async = h5a::H5Aopen_by_name(
        loc_id: hid_t, obj_name: *const c_char, attr_name: *const c_char, aapl: hid_t, lapl: hid_t
    ) -> hid_t;
    H5Aread_async = h5a::H5Aread(attr_id: hid_t, type_id: hid_t, buf: *mut c_void) -> herr_t;
    H5Arename_async = h5a::H5Arename(loc_id: hid_t, old_name: *const c_char, new_name: *const c_char) -> herr_t;
    H5Arename_by_name_async = h5a::H5Arename_by_name(
        loc_id: hid_t, obj_name: *const c_char, old_name: *const c_char, new_name: *const c_char, lapl: hid_t
    ) -> herr_t;
    H5Awrite_async = h5a::H5Awrite(attr_id: hid_t, type_id: hid_t, buf: *const c_void) -> herr_t;
    H5Dcreate_async = h5d::H5Dcreate2(
        loc_id: hid_t, name: *const c_char, type_id: hid_t, space_id: hid_t, lcpl_id: hid_t, dcpl_id: hid_t,
        dapl_id: hid_t
    ) -> hid_t;
    H5Dget_space_async = h5d::queries::H5Dget_space(dset_id: hid_t) -> hid_t;
    H5Dopen_async = h5d::H5Dopen2(loc_id: hid_t, name: *const c_char, dapl_id: hid_t) -> hid_t;
    H5Dread_async = h5d::transfer::H5Dread(
        dataset: hid_t, memory_type: hid_t, memory_space: hid_t, file_space: hid_t, dxpl_id: hid_t, buf: *mut c_void
    ) -> herr_t;
    H5Dread_multi_async = h5d::transfer::H5Dread_multi(
        count: size_t, dset_id: *mut hid_t, mem_type_id: *mut hid_t, mem_space_id: *mut hid_t,
        file_space_id: *mut hid_t, dxpl_id: hid_t, buf: *mut *mut c_void
    ) -> herr_t;
    H5Dset_extent_async = h5d::H5Dset_extent(dset_id: hid_t, size: *const hsize_t) -> herr_t;
    H5Fflush_async = h5f::H5Fflush(object_id: hid_t, scope: c_int) -> herr_t;
    H5Freopen_async = h5f::H5Freopen(file_id: hid_t) -> hid_t;
    H5Gclose_async = h5g::H5Gclose(group_id: hid_t) -> herr_t;
    H5Gcreate_async = h5g::H5Gcreate2(
        loc_id: hid_t, name: *const c_char, lcpl: hid_t, gcpl: hid_t, gapl: hid_t
    ) -> hid_t;
    H5Gget_info_async = h5g::H5Gget_info(loc_id: hid_t, ginfo: *mut h5g::H5G_info_t) -> herr_t;
    H5Gget_info_by_idx_async = h5g::H5Gget_info_by_idx(
        loc_id: hid_t, group_name: *const c_char, idx_type: H5_index_t, order: H5_iter_order_t, n: hsize_t,
        ginfo: *mut h5g::H5G_info_t, lapl: hid_t
    ) -> herr_t;
    H5Gget_info_by_name_async = h5g::H5Gget_info_by_name(
        loc_id: hid_t, name: *const c_char, ginfo: *mut h5g::H5G_info_t, lapl: hid_t
    ) -> herr_t;
    H5Gopen_async = h5g::H5Gopen2(loc_id: hid_t, name: *const c_char, gapl: hid_t) -> hid_t;
    H5Lcreate_hard_async = h5l::H5Lcreate_hard(
        cur_loc: hid_t, cur_name: *const c_char, new_loc: hid_t, new_name: *const c_char, lcpl: hid_t, lapl: hid_t
    ) -> herr_t;
    H5Lcreate_soft_async = h5l::H5Lcreate_soft(
        link_target: *const c_char, loc_id: hid_t, link_name: *const c_char, lcpl: hid_t, lapl: hid_t
    ) -> herr_t;
    H5Ldelete_async = h5l::H5Ldelete(loc_id: hid_t, name: *const c_char, lapl: hid_t) -> herr_t;
    H5Ldelete_by_idx_async = h5l::H5Ldelete_by_idx(
        loc_id: hid_t, group_name: *const c_char, idx_type: H5_index_t, order: H5_iter_order_t, n: hsize_t,
        lapl: hid_t
    ) -> herr_t;
    H5Literate_async = h5l::query::H5Literate2(
        group_id: hid_t, idx_type: H5_index_t, order: H5_iter_order_t, idx: *mut hsize_t,
        op: h5l::query::H5L_iterate2_t, op_data: *mut c_void
    ) -> herr_t;
    H5Oclose_async = h5o::H5Oclose(object_id: hid_t) -> herr_t;
    H5Ocopy_async = h5o::copy::H5Ocopy(
        src_loc_id: hid_t, src_name: *const c_char, dst_loc_id: hid_t, dst_name: *const c_char, ocpypl: hid_t,
        lcpl: hid_t
    ) -> herr_t;
    H5Oflush_async = h5o::H5Oflush(obj_id: hid_t) -> herr_t;
    H5Oget_info_by_name_async = h5o::info::H5Oget_info_by_name3(
        loc_id: hid_t, name: *const c_char, oinfo: *mut h5o::info::H5O_info2_t, fields: c_uint, lapl: hid_t
    ) -> herr_t;
    H5Oopen_async = h5o::H5Oopen(loc_id: hid_t, name: *const c_char, lapl: hid_t) -> hid_t;
    H5Oopen_by_idx_async = h5o::H5Oopen_by_idx(
        loc_id: hid_t, group_name: *const c_char, idx_type: H5_index_t, order: H5_iter_order_t, n: hsize_t,
        lapl: hid_t
    ) -> hid_t;
    H5Orefresh_async = h5o::H5Orefresh(obj_id: hid_t) -> herr_t;
    H5Ropen_attr_async = h5r::H5Ropen_attr(ref_ptr: *mut H5R_ref_t, rapl: hid_t, aapl: hid_t) -> hid_t;
    H5Ropen_object_async = h5r::H5Ropen_object(ref_ptr: *mut H5R_ref_t, rapl: hid_t, oapl: hid_t) -> hid_t;
    H5Ropen_region_async = h5r::H5Ropen_region(ref_ptr: *mut H5R_ref_t, rapl: hid_t, _oapl: hid_t) -> hid_t;
    H5Tcommit_async = h5t::committed::H5Tcommit2(
        loc_id: hid_t, name: *const c_char, type_id: hid_t, lcpl: hid_t, tcpl: hid_t, tapl: hid_t
    ) -> herr_t;
    H5Topen_async = h5t::committed::H5Topen2(loc_id: hid_t, name: *const c_char, tapl: hid_t) -> hid_t;
    H5Aexists_async = attribute_exists(obj_id: hid_t, attr_name: *const c_char, exists: *mut hbool_t) -> herr_t;
    H5Aexists_by_name_async = attribute_exists_by_name(
        loc_id: hid_t, obj_name: *const c_char, attr_name: *const c_char, exists: *mut hbool_t, lapl: hid_t
    ) -> herr_t;
    H5Lexists_async = link_exists(loc_id: hid_t, name: *const c_char, exists: *mut hbool_t, lapl: hid_t) -> herr_t;
}

/// Gives through a pointer what a plain call returned.
unsafe fn answer(truth: htri_t, out: *mut hbool_t) -> herr_t {
    // SAFETY: the caller's contract.
    unsafe { args::put_optional(out, truth > 0) };
    truth.min(0)
}

unsafe fn attribute_exists(obj_id: hid_t, attr_name: *const c_char, exists: *mut hbool_t) -> herr_t {
    // SAFETY: the caller's contract.
    unsafe { answer(h5a::H5Aexists(obj_id, attr_name), exists) }
}

unsafe fn attribute_exists_by_name(
    loc_id: hid_t,
    obj_name: *const c_char,
    attr_name: *const c_char,
    exists: *mut hbool_t,
    lapl: hid_t,
) -> herr_t {
    // SAFETY: the caller's contract.
    unsafe { answer(h5a::H5Aexists_by_name(loc_id, obj_name, attr_name, lapl), exists) }
}

unsafe fn link_exists(loc_id: hid_t, name: *const c_char, exists: *mut hbool_t, lapl: hid_t) -> herr_t {
    // SAFETY: the caller's contract.
    unsafe { answer(h5l::query::H5Lexists(loc_id, name, lapl), exists) }
}
