//! H5LT: a whole dataset or attribute in one call.

use std::ffi::{CStr, CString, c_long, c_longlong, c_short, c_uchar, c_ulong, c_ulonglong, c_ushort};
use std::ptr;

use super::exports::*;
use super::handle::{Attribute, Dataset, Id, Space, Type, truth};
use crate::capi::objects::Predefined;
use crate::capi::types::*;
use crate::capi::{Result, api_call, args};

/// # Safety
/// As `H5LTmake_dataset`.
unsafe fn make_dataset(
    location: hid_t,
    name: *const c_char,
    rank: c_int,
    dims: *const hsize_t,
    datatype: hid_t,
    values: *const c_void,
) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe {
        let name = args::string(name, "dset_name")?;
        let space = Space::new(H5Screate_simple(rank, dims, ptr::null()))?;
        Dataset::create(location, name, datatype, &space, H5P_DEFAULT)?.write(datatype, values)
    }
}

/// # Safety
/// `name` is null or a string.
pub(super) unsafe fn dataset(location: hid_t, name: *const c_char) -> Result<Dataset> {
    // SAFETY: the caller's contract.
    Dataset::open(location, unsafe { args::string(name, "dset_name") }?)
}

/// The object that has, or is to have, an attribute, and the attribute's name.
///
/// # Safety
/// Both names are null or strings that outlive `'a`.
unsafe fn owner<'a>(location: hid_t, object: *const c_char, name: *const c_char) -> Result<(Id, &'a CStr)> {
    // SAFETY: the caller's contract.
    let (object, name) = unsafe { (args::string(object, "obj_name")?, args::string(name, "attr_name")?) };
    Ok((Id::open_object(location, object)?, name))
}

/// # Safety
/// As [`owner`].
unsafe fn attribute(location: hid_t, object: *const c_char, name: *const c_char) -> Result<Attribute> {
    // SAFETY: the caller's contract.
    let (owner, name) = unsafe { owner(location, object, name) }?;
    Attribute::open(owner.get(), name)
}

/// # Safety
/// Each pointer is null or has room for its part.
unsafe fn describe(
    space: &Space,
    datatype: &Type,
    dims: *mut hsize_t,
    class: *mut c_int,
    size: *mut size_t,
) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe {
        args::put_array(dims, &space.dims()?);
        args::put_optional(class, datatype.class()?);
        args::put_optional(size, datatype.size()?);
    }
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LTmake_dataset(
    loc_id: hid_t,
    dset_name: *const c_char,
    rank: c_int,
    dims: *const hsize_t,
    type_id: hid_t,
    buffer: *const c_void,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5LTmake_dataset", |_| unsafe { make_dataset(loc_id, dset_name, rank, dims, type_id, buffer) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LTread_dataset(
    loc_id: hid_t,
    dset_name: *const c_char,
    type_id: hid_t,
    buffer: *mut c_void,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5LTread_dataset", |_| unsafe { dataset(loc_id, dset_name)?.read(type_id, buffer) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LTget_attribute(
    loc_id: hid_t,
    obj_name: *const c_char,
    attr_name: *const c_char,
    mem_type_id: hid_t,
    data: *mut c_void,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5LTget_attribute", |_| unsafe { attribute(loc_id, obj_name, attr_name)?.read(mem_type_id, data) })
}

/// Defines the calls whose memory type is in their name. Datasets have them for fewer types than attributes do.
macro_rules! typed_calls {
    ($($type:ty, $native:ident: $set:ident $get:ident $(, $make:ident $read:ident)?;)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $set(
            loc_id: hid_t, obj_name: *const c_char, attr_name: *const c_char, buffer: *const $type, size: size_t,
        ) -> herr_t {
            // SAFETY: the caller's contract.
            api_call(stringify!($set), |_| unsafe {
                let (owner, name) = owner(loc_id, obj_name, attr_name)?;
                let space = Space::simple(&[size as hsize_t])?;
                Attribute::set(owner.get(), name, Predefined::$native.id(), &space, buffer.cast())
            })
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $get(
            loc_id: hid_t, obj_name: *const c_char, attr_name: *const c_char, data: *mut $type,
        ) -> herr_t {
            // SAFETY: the caller's contract.
            api_call(stringify!($get), |_| unsafe {
                attribute(loc_id, obj_name, attr_name)?.read(Predefined::$native.id(), data.cast())
            })
        }

        $(
            #[unsafe(no_mangle)]
            pub unsafe extern "C" fn $make(
                loc_id: hid_t, dset_name: *const c_char, rank: c_int, dims: *const hsize_t, buffer: *const $type,
            ) -> herr_t {
                // SAFETY: the caller's contract.
                api_call(stringify!($make), |_| unsafe {
                    make_dataset(loc_id, dset_name, rank, dims, Predefined::$native.id(), buffer.cast())
                })
            }

            #[unsafe(no_mangle)]
            pub unsafe extern "C" fn $read(loc_id: hid_t, dset_name: *const c_char, buffer: *mut $type) -> herr_t {
                // SAFETY: the caller's contract.
                api_call(stringify!($read), |_| unsafe {
                    dataset(loc_id, dset_name)?.read(Predefined::$native.id(), buffer.cast())
                })
            }
        )?
    )*};
}

typed_calls! {
    c_char, NATIVE_SCHAR: H5LTset_attribute_char H5LTget_attribute_char, H5LTmake_dataset_char H5LTread_dataset_char;
    c_short, NATIVE_SHORT: H5LTset_attribute_short H5LTget_attribute_short, H5LTmake_dataset_short H5LTread_dataset_short;
    c_int, NATIVE_INT: H5LTset_attribute_int H5LTget_attribute_int, H5LTmake_dataset_int H5LTread_dataset_int;
    c_long, NATIVE_LONG: H5LTset_attribute_long H5LTget_attribute_long, H5LTmake_dataset_long H5LTread_dataset_long;
    f32, NATIVE_FLOAT: H5LTset_attribute_float H5LTget_attribute_float, H5LTmake_dataset_float H5LTread_dataset_float;
    f64, NATIVE_DOUBLE: H5LTset_attribute_double H5LTget_attribute_double, H5LTmake_dataset_double H5LTread_dataset_double;
    c_longlong, NATIVE_LLONG: H5LTset_attribute_long_long H5LTget_attribute_long_long;
    c_uchar, NATIVE_UCHAR: H5LTset_attribute_uchar H5LTget_attribute_uchar;
    c_ushort, NATIVE_USHORT: H5LTset_attribute_ushort H5LTget_attribute_ushort;
    c_uint, NATIVE_UINT: H5LTset_attribute_uint H5LTget_attribute_uint;
    c_ulong, NATIVE_ULONG: H5LTset_attribute_ulong H5LTget_attribute_ulong;
    c_ulonglong, NATIVE_ULLONG: H5LTset_attribute_ullong H5LTget_attribute_ullong;
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LTmake_dataset_string(
    loc_id: hid_t,
    dset_name: *const c_char,
    buf: *const c_char,
) -> herr_t {
    // SAFETY: the caller's contract; the type has the size of the text.
    api_call("H5LTmake_dataset_string", |_| unsafe {
        let string = Type::string(args::string(buf, "buf")?.count_bytes() + 1)?;
        make_dataset(loc_id, dset_name, 0, ptr::null(), string.id(), buf.cast())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LTread_dataset_string(loc_id: hid_t, dset_name: *const c_char, buf: *mut c_char) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5LTread_dataset_string", |_| unsafe {
        let dataset = dataset(loc_id, dset_name)?;
        dataset.read(dataset.datatype()?.id(), buf.cast())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LTset_attribute_string(
    loc_id: hid_t,
    obj_name: *const c_char,
    attr_name: *const c_char,
    attr_data: *const c_char,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5LTset_attribute_string", |_| unsafe {
        let (owner, name) = owner(loc_id, obj_name, attr_name)?;
        Attribute::set_text(owner.get(), name, args::string(attr_data, "attr_data")?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LTget_attribute_string(
    loc_id: hid_t,
    obj_name: *const c_char,
    attr_name: *const c_char,
    data: *mut c_char,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5LTget_attribute_string", |_| unsafe {
        let attribute = attribute(loc_id, obj_name, attr_name)?;
        attribute.read(attribute.datatype()?.id(), data.cast())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LTget_dataset_ndims(loc_id: hid_t, dset_name: *const c_char, rank: *mut c_int) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5LTget_dataset_ndims", |_| unsafe {
        args::put(rank, dataset(loc_id, dset_name)?.dims()?.len() as c_int, "rank")
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LTget_attribute_ndims(
    loc_id: hid_t,
    obj_name: *const c_char,
    attr_name: *const c_char,
    rank: *mut c_int,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5LTget_attribute_ndims", |_| unsafe {
        args::put(rank, attribute(loc_id, obj_name, attr_name)?.space()?.dims()?.len() as c_int, "rank")
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LTget_dataset_info(
    loc_id: hid_t,
    dset_name: *const c_char,
    dims: *mut hsize_t,
    type_class: *mut c_int,
    type_size: *mut size_t,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5LTget_dataset_info", |_| unsafe {
        let dataset = dataset(loc_id, dset_name)?;
        describe(&dataset.space()?, &dataset.datatype()?, dims, type_class, type_size)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LTget_attribute_info(
    loc_id: hid_t,
    obj_name: *const c_char,
    attr_name: *const c_char,
    dims: *mut hsize_t,
    type_class: *mut c_int,
    type_size: *mut size_t,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5LTget_attribute_info", |_| unsafe {
        let attribute = attribute(loc_id, obj_name, attr_name)?;
        describe(&attribute.space()?, &attribute.datatype()?, dims, type_class, type_size)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LTfind_attribute(loc_id: hid_t, name: *const c_char) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5LTfind_attribute", |_| Attribute::exists(loc_id, unsafe { args::string(name, "name") }?))
}

/// As in stock HDF5, this is true for a link of any kind, and false for a path of several.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LTfind_dataset(loc_id: hid_t, name: *const c_char) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5LTfind_dataset", |_| unsafe {
        let text = args::string(name, "name")?.to_bytes();
        let is_link_name = !text.is_empty() && text != b"." && !text.contains(&b'/');
        Ok(is_link_name && truth(H5Lexists(loc_id, name, H5P_DEFAULT))?)
    })
}

/// Whether every link of `path` exists. As in stock HDF5, the first that dangles ends the search, and makes the
/// answer no only if `check_object_valid`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LTpath_valid(loc_id: hid_t, path: *const c_char, check_object_valid: hbool_t) -> htri_t {
    api_call("H5LTpath_valid", |_| {
        // SAFETY: the caller's contract.
        let path = unsafe { args::name(path, "path") }?;
        Id::open_object(loc_id, c".")?;
        let mut end = 0;
        for step in path.split(|&byte| byte == b'/') {
            end += step.len() + 1;
            if step.is_empty() || step == b"." {
                continue;
            }
            let so_far = CString::new(&path[..end - 1]).unwrap_or_default();
            let must_resolve = check_object_valid || end < path.len();
            // SAFETY: `so_far` is a string.
            unsafe {
                if !truth(H5Lexists(loc_id, so_far.as_ptr(), H5P_DEFAULT))? {
                    return Ok(false);
                } else if must_resolve && !truth(H5Oexists_by_name(loc_id, so_far.as_ptr(), H5P_DEFAULT))? {
                    return Ok(!check_object_valid);
                }
            }
        }
        Ok(true)
    })
}
