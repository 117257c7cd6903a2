//! The exports that the high-level library is written in.

pub use crate::capi::h5a::{H5Acreate2, H5Adelete, H5Aexists, H5Aget_space, H5Aget_type, H5Aopen, H5Aread, H5Awrite};
pub use crate::capi::h5d::chunks::{H5Dread_chunk1, H5Dwrite_chunk};
pub use crate::capi::h5d::queries::{H5Dget_access_plist, H5Dget_create_plist, H5Dget_space, H5Dget_type};
pub use crate::capi::h5d::transfer::{H5Dread, H5Dwrite};
pub use crate::capi::h5d::{H5Dcreate_anon, H5Dcreate2, H5Dflush, H5Dopen2, H5Dset_extent};
pub use crate::capi::h5f::H5Fopen;
pub use crate::capi::h5i::H5Iinc_ref;
pub use crate::capi::h5l::H5Ldelete;
pub use crate::capi::h5l::query::H5Lexists;
pub use crate::capi::h5o::{H5Oexists_by_name, H5Olink, H5Oopen};
pub use crate::capi::h5p::access::H5Pget_append_flush;
pub use crate::capi::h5p::dataset::H5Pset_chunk;
pub use crate::capi::h5p::drivers::H5Pset_fapl_core;
pub use crate::capi::h5p::fill::H5Pset_fill_value;
pub use crate::capi::h5p::filters::H5Pset_deflate;
pub use crate::capi::h5p::image::{H5Pset_file_image, H5Pset_file_image_callbacks};
pub use crate::capi::h5p::list::{H5Pcopy, H5Pcreate};
pub use crate::capi::h5r::legacy::{H5Rcreate, H5Rdereference2};
pub use crate::capi::h5s::select::H5Sselect_hyperslab;
pub use crate::capi::h5s::{H5Screate, H5Screate_simple, H5Sget_simple_extent_dims, H5Sget_simple_extent_npoints};
pub use crate::capi::h5t::convert::H5Tconvert;
pub use crate::capi::h5t::members::{
    H5Tenum_create, H5Tenum_insert, H5Tget_member_name, H5Tget_member_offset, H5Tget_member_type, H5Tget_member_value,
    H5Tget_nmembers, H5Tinsert,
};
pub use crate::capi::h5t::properties::{
    H5Tget_cset, H5Tget_sign, H5Tget_size, H5Tget_strpad, H5Tget_tag, H5Tset_cset, H5Tset_size, H5Tset_strpad,
    H5Tset_tag,
};
pub use crate::capi::h5t::{
    H5Tarray_create2, H5Tcomplex_create, H5Tcopy, H5Tcreate, H5Tequal, H5Tget_array_dims2, H5Tget_class,
    H5Tget_native_type, H5Tget_super, H5Tis_variable_str, H5Tvlen_create,
};
pub use crate::capi::vlen::H5Treclaim;
