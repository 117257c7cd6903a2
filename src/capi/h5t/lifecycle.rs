//! H5T: making, copying, comparing, encoding and closing datatypes.

use h5keel_format::datatype::{Bits, ByteOrder, Class, Datatype, FloatFields, Sign, Text};
use h5keel_format::{MAX_RANK, Widths};

use super::classes::{
    H5T_COMPOUND, H5T_ENUM, H5T_FLOAT, H5T_INTEGER, H5T_NCLASSES, H5T_OPAQUE, H5T_STRING, H5T_TIME, H5T_VARIABLE,
    H5T_class_t, character, public_class,
};
use crate::capi::objects::{Access, DatasetObject, TypeObject, datatype_of, register_datatype};
use crate::capi::release::has_half;
use crate::capi::types::*;
use crate::capi::{ApiError, Context, Library, Major, Minor, Result, api_call, args};

/// What `H5Tencode` puts before the datatype message: that message's number, and a version.
const ENCODING: [u8; 2] = [3, 0];

#[unsafe(no_mangle)]
pub extern "C" fn H5Tcreate(r#type: H5T_class_t, size: size_t) -> hid_t {
    api_call("H5Tcreate", |lib| {
        let bits = Bits::low(size.saturating_mul(8), ByteOrder::NATIVE);
        let datatype = match (r#type, size) {
            (H5T_INTEGER, _) => Datatype::new(size, Class::Integer { bits, signed: false })?,
            (H5T_TIME, _) => Datatype::new(size, Class::Time(bits))?,
            (H5T_FLOAT, ..4) => Datatype::float(FloatFields::F16, bits.order).with_size(Some(size))?,
            (H5T_FLOAT, ..8) => Datatype::native_f32().with_size(Some(size))?,
            (H5T_FLOAT, _) => Datatype::native_f64().with_size(Some(size))?,
            (H5T_COMPOUND, _) => Datatype::compound(size)?,
            (H5T_OPAQUE, _) => Datatype::opaque(size, b"")?,
            (H5T_STRING, H5T_VARIABLE) => Datatype::var_string(Text::C),
            (H5T_STRING, _) => Datatype::string(size, Text::C)?,
            (H5T_ENUM, 1 | 2 | 4 | 8) => Datatype::enumeration(Datatype::native_integer(size as u8, Sign::Signed))?,
            (H5T_ENUM, _) => return Err(ApiError::bad_value("size", format!("no native integer has {size} bytes"))),
            _ => return Err(ApiError::bad_value("type", "this class begins with H5Tcopy or a function of its own")),
        };
        Ok(register_datatype(lib, datatype))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tcopy(type_id: hid_t) -> hid_t {
    api_call("H5Tcopy", |lib| {
        let datatype = match lib.find::<DatasetObject>(type_id) {
            Some(object) => object.open.dataset.description()?.datatype.to_memory()?,
            None => datatype_of(lib, type_id)?,
        };
        Ok(register_datatype(lib, datatype))
    })
}

fn close(lib: &Library, id: hid_t) -> Result<()> {
    if lib.get::<TypeObject>(id)?.access() == Access::Immutable {
        return Err(ApiError::bad_value("type_id", "a predefined or locked datatype cannot be closed"));
    }
    lib.release(id).map(drop)
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tclose(type_id: hid_t) -> herr_t {
    api_call("H5Tclose", |lib| close(lib, type_id))
}

/// Has finished when it returns, so it adds nothing to the event set.
#[unsafe(no_mangle)]
pub extern "C" fn H5Tclose_async(_: *const c_char, _: *const c_char, _: c_uint, type_id: hid_t, _es: hid_t) -> herr_t {
    api_call("H5Tclose_async", |lib| close(lib, type_id))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tequal(type1_id: hid_t, type2_id: hid_t) -> htri_t {
    api_call("H5Tequal", |lib| Ok(datatype_of(lib, type1_id)?.equivalent(&datatype_of(lib, type2_id)?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tlock(type_id: hid_t) -> herr_t {
    api_call("H5Tlock", |lib| {
        let object = lib.get::<TypeObject>(type_id)?;
        if object.is_committed() {
            return Err(ApiError::bad_value("type_id", "a committed datatype cannot be locked"));
        }
        object.lock();
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tcommitted(type_id: hid_t) -> htri_t {
    api_call("H5Tcommitted", |lib| Ok(lib.get::<TypeObject>(type_id)?.is_committed()))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_class(type_id: hid_t) -> H5T_class_t {
    api_call("H5Tget_class", |lib| Ok(public_class(&datatype_of(lib, type_id)?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tdetect_class(type_id: hid_t, cls: H5T_class_t) -> htri_t {
    api_call("H5Tdetect_class", |lib| {
        if !(0..H5T_NCLASSES).contains(&cls) {
            return Err(ApiError::bad_value("cls", format!("{cls} is not a class")));
        }
        // To stock, a variable-length string that is a member is of both classes.
        Ok(datatype_of(lib, type_id)?.contains(&|datatype| {
            public_class(datatype) == cls
                || matches!(datatype.class(), Class::Compound(members)
                    if members.iter().any(|member| cls == c_int::from(member.datatype.class().number())))
        }))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tis_variable_str(type_id: hid_t) -> htri_t {
    api_call("H5Tis_variable_str", |lib| Ok(matches!(datatype_of(lib, type_id)?.class(), Class::VarString { .. })))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_super(r#type: hid_t) -> hid_t {
    api_call("H5Tget_super", |lib| {
        let datatype = datatype_of(lib, r#type)?;
        let base = match datatype.class() {
            Class::VarString { order, .. } => character(*order),
            _ => datatype.base().ok_or_else(|| datatype.wrong_class("a base type"))?.clone(),
        };
        Ok(register_datatype(lib, base))
    })
}

/// Both directions of search find the same types, for no two native ones of a class and size differ.
#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_native_type(type_id: hid_t, direction: c_int) -> hid_t {
    api_call("H5Tget_native_type", |lib| {
        let datatype = datatype_of(lib, type_id)?;
        args::choice(direction, &[(0, ()), (1, ()), (2, ())], "direction")?;
        Ok(register_datatype(lib, datatype.native(has_half())?))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tvlen_create(base_id: hid_t) -> hid_t {
    api_call("H5Tvlen_create", |lib| Ok(register_datatype(lib, Datatype::sequence(datatype_of(lib, base_id)?)?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tcomplex_create(base_type_id: hid_t) -> hid_t {
    api_call("H5Tcomplex_create", |lib| Ok(register_datatype(lib, Datatype::complex(datatype_of(lib, base_type_id)?)?)))
}

unsafe fn create_array(lib: &Library, base_id: hid_t, ndims: i64, dim: *const hsize_t) -> Result<hid_t> {
    if !(1..=MAX_RANK as i64).contains(&ndims) {
        return Err(ApiError::bad_value("ndims", format!("an array has from 1 to {MAX_RANK} dimensions, not {ndims}")));
    }
    // SAFETY: the caller's contract.
    let dims: Vec<_> = unsafe { args::array(dim, ndims as usize, "dim") }?.iter().map(|&dim| dim as usize).collect();
    Ok(register_datatype(lib, Datatype::array(datatype_of(lib, base_id)?, &dims)?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tarray_create2(base_id: hid_t, ndims: c_uint, dim: *const hsize_t) -> hid_t {
    // SAFETY: the caller's contract.
    api_call("H5Tarray_create2", |lib| unsafe { create_array(lib, base_id, ndims.into(), dim) })
}

/// No release of HDF5 has applied the permutation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tarray_create1(base_id: hid_t, ndims: c_int, dim: *const hsize_t, _: *const c_int) -> hid_t {
    // SAFETY: the caller's contract.
    api_call("H5Tarray_create1", |lib| unsafe { create_array(lib, base_id, ndims.into(), dim) })
}

unsafe fn array_dims(lib: &Library, id: hid_t, out: *mut hsize_t) -> Result<c_int> {
    let datatype = datatype_of(lib, id)?;
    let Class::Array { dims, .. } = datatype.class() else { return Err(datatype.wrong_class("a rank").into()) };
    // SAFETY: the caller's contract.
    unsafe { args::put_array(out, &dims.iter().map(|&dim| dim as hsize_t).collect::<Vec<_>>()) };
    Ok(dims.len() as c_int)
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_array_ndims(type_id: hid_t) -> c_int {
    // SAFETY: null is allowed.
    api_call("H5Tget_array_ndims", |lib| unsafe { array_dims(lib, type_id, std::ptr::null_mut()) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tget_array_dims2(type_id: hid_t, dims: *mut hsize_t) -> c_int {
    // SAFETY: the caller's contract.
    api_call("H5Tget_array_dims2", |lib| unsafe { array_dims(lib, type_id, dims) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tget_array_dims1(type_id: hid_t, dims: *mut hsize_t, _perm: *mut c_int) -> c_int {
    // SAFETY: the caller's contract.
    api_call("H5Tget_array_dims1", |lib| unsafe { array_dims(lib, type_id, dims) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tencode(obj_id: hid_t, buf: *mut c_void, nalloc: *mut size_t) -> herr_t {
    api_call("H5Tencode", |lib| {
        let bytes = encode_datatype(&datatype_of(lib, obj_id)?)?;
        // SAFETY: the caller's contract, by which `buf` is null or has `*nalloc` bytes.
        unsafe {
            if *args::input(nalloc, "nalloc")? < bytes.len() || buf.is_null() {
                return args::put(nalloc, bytes.len(), "nalloc");
            }
            args::put_array(buf.cast(), &bytes);
        }
        Ok(())
    })
}

pub fn encode_datatype(datatype: &Datatype) -> Result<Vec<u8>> {
    datatype.check_encodable()?;
    Ok([&ENCODING[..], &datatype.encode(Widths::DEFAULT)].concat())
}

pub fn decode_datatype(bytes: &[u8]) -> Result<Datatype> {
    let message =
        bytes.strip_prefix(&ENCODING).ok_or_else(|| ApiError::bad_value("buf", "it is no encoded datatype"))?;
    Datatype::decode_to_memory(message).context(Major::DATATYPE, Minor::CANTDECODE, "cannot decode the datatype")
}

unsafe fn decode(lib: &Library, buf: *const c_void, len: usize) -> Result<hid_t> {
    // SAFETY: the caller's contract.
    let bytes = unsafe { args::array(buf.cast::<u8>(), len, "buf") }?;
    Ok(register_datatype(lib, decode_datatype(bytes)?))
}

/// The length to assume where a call gives none. Decoding goes forward, and touches no byte past the encoding's end.
const UNSTATED_LENGTH: usize = i32::MAX as usize;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tdecode2(buf: *const c_void, buf_size: size_t) -> hid_t {
    // SAFETY: the caller's contract.
    api_call("H5Tdecode2", |lib| unsafe { decode(lib, buf, buf_size.min(UNSTATED_LENGTH)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tdecode1(buf: *const c_void) -> hid_t {
    // SAFETY: the caller vouches for a whole encoding, and no more is read.
    api_call("H5Tdecode1", |lib| unsafe { decode(lib, buf, UNSTATED_LENGTH) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tdecode(buf: *const c_void) -> hid_t {
    // SAFETY: as in `H5Tdecode1`.
    api_call("H5Tdecode", |lib| unsafe { decode(lib, buf, UNSTATED_LENGTH) })
}
