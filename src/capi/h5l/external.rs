//! H5L: the value of an external link.

use std::ffi::CStr;

use crate::capi::types::*;
use crate::capi::{ApiError, Result, api_call, args};

/// The file's name and the object's in the value of an external link.
pub(super) fn unpack(value: &[u8]) -> Result<[&CStr; 2]> {
    let string = |bytes| CStr::from_bytes_until_nul(bytes).ok();
    let names = value.strip_prefix(&[0]).and_then(|rest| {
        let file = string(rest)?;
        Some([file, string(&rest[file.count_bytes() + 1..])?])
    });
    names.ok_or_else(|| ApiError::bad_value("ext_linkval", "it is not the whole value of an external link"))
}

/// Points into the value of an external link, as `H5Lget_val` gave it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Lunpack_elink_val(
    ext_linkval: *const c_void,
    link_size: size_t,
    flags: *mut c_uint,
    filename: *mut *const c_char,
    obj_path: *mut *const c_char,
) -> herr_t {
    // SAFETY: the export's contract.
    api_call("H5Lunpack_elink_val", |_| unsafe {
        let [file, path] = unpack(args::array(ext_linkval.cast(), link_size, "ext_linkval")?)?;
        args::put_optional(flags, 0);
        args::put_optional(filename, file.as_ptr());
        args::put_optional(obj_path, path.as_ptr());
        Ok(())
    })
}
