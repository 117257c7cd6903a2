//! H5S: dataspaces as bytes.

use std::slice;

use h5keel_engine::properties::{FileAccess, FormatVersion};
use h5keel_format::FormatError;
use h5keel_format::selection::{Dataspace, Vintage};

use crate::capi::lists::settings_of;
use crate::capi::objects::{dataspace_of, register_dataspace};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Result, api_call, args};

/// Stores the encoding in `buf` if it fits in `*size` bytes, and otherwise its length in `*size`.
///
/// # Safety
/// `size` is null or valid, and `buf` is null or has room for `*size` bytes.
unsafe fn encode(lib: &Library, id: hid_t, buf: *mut c_void, size: *mut size_t, bounds: [Vintage; 2]) -> Result<()> {
    let bytes = dataspace_of(lib, id)?.encode(bounds[0], bounds[1])?;
    // SAFETY: the caller's contract.
    unsafe {
        if buf.is_null() || *args::input(size, "nalloc")? < bytes.len() {
            return args::put(size, bytes.len(), "nalloc");
        }
        args::put_array(buf.cast(), &bytes);
    }
    Ok(())
}

pub const ANY_VINTAGE: [Vintage; 2] = [Vintage::V18, Vintage::V112];

/// HDF5 1.10's name for `H5Sencode1`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Sencode(id: hid_t, buf: *mut c_void, size: *mut size_t) -> herr_t {
    // SAFETY: the export's contract.
    api_call("H5Sencode", |lib| unsafe { encode(lib, id, buf, size, ANY_VINTAGE) })
}

/// Encodes a dataspace and its selection in the oldest format that can hold them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Sencode1(id: hid_t, buf: *mut c_void, size: *mut size_t) -> herr_t {
    // SAFETY: the export's contract.
    api_call("H5Sencode1", |lib| unsafe { encode(lib, id, buf, size, ANY_VINTAGE) })
}

/// The formats that a file access list's version bounds allow.
pub fn vintages(access: &FileAccess) -> [Vintage; 2] {
    [access.oldest_format, access.newest_format].map(|version| match version {
        FormatVersion::Earliest | FormatVersion::V1_8 => Vintage::V18,
        FormatVersion::V1_10 => Vintage::V110,
        _ => Vintage::V112,
    })
}

/// Encodes a dataspace and its selection within the version bounds of a file access list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Sencode2(id: hid_t, buf: *mut c_void, size: *mut size_t, fapl: hid_t) -> herr_t {
    api_call("H5Sencode2", |lib| {
        let bounds = vintages(&settings_of(lib, fapl)?);
        // SAFETY: the export's contract.
        unsafe { encode(lib, id, buf, size, bounds) }
    })
}

/// Creates a dataspace from what `H5Sencode` made of one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Sdecode(buf: *const c_void) -> hid_t {
    api_call("H5Sdecode", |lib| {
        let mut next = buf.cast::<u8>();
        if next.is_null() {
            return Err(ApiError::Null("buf"));
        }
        let space = Dataspace::decode(&mut |len| {
            FormatError::check_limit("the length of an encoded dataspace", len, isize::MAX as u64)?;
            // SAFETY: `buf` holds a whole encoding, and the decoder asks for no more than that declares.
            let bytes = unsafe { slice::from_raw_parts(next, len as usize) };
            next = bytes.as_ptr_range().end;
            Ok(bytes)
        })?;
        Ok(register_dataspace(lib, space))
    })
}
