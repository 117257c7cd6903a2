//! H5L: the value of an external link.

use h5keel_format::message::Target;

use crate::capi::types::*;
use crate::capi::{ApiError, api_call, args};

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
        let [file, path] = Target::external_names(args::array(ext_linkval.cast(), link_size, "ext_linkval")?)
            .ok_or_else(|| ApiError::bad_value("ext_linkval", "it is not the whole value of an external link"))?;
        args::put_optional(flags, 0);
        args::put_optional(filename, file.as_ptr());
        args::put_optional(obj_path, path.as_ptr());
        Ok(())
    })
}
