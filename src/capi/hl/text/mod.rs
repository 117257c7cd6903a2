//! Datatypes to and from the data description language that `h5dump` prints.

mod names;
mod parse;
mod print;

use super::handle::Type;
use crate::capi::types::*;
use crate::capi::{ApiError, Result, api_call, args};

fn check_language(language: c_int) -> Result<()> {
    const DDL: c_int = 0;
    if language == DDL { Ok(()) } else { Err(ApiError::Unsupported("a language other than H5LT_DDL".into())) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LTtext_to_dtype(text: *const c_char, lang_type: c_int) -> hid_t {
    api_call("H5LTtext_to_dtype", |_| {
        check_language(lang_type)?;
        // SAFETY: the caller's contract.
        Ok(parse::datatype(unsafe { args::string(text, "text") }?.to_bytes())?.0.into_raw())
    })
}

/// Without `str`, gives the room that the text needs in `len`. With it, `len` is the room that there is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LTdtype_to_text(
    dtype: hid_t,
    str: *mut c_char,
    lang_type: c_int,
    len: *mut size_t,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5LTdtype_to_text", |_| unsafe {
        check_language(lang_type)?;
        let text = print::datatype(&Type::copy(dtype)?, 0)?;
        if str.is_null() {
            return args::put(len, text.len() + 1, "len");
        }
        args::put_string(str, *args::input(len, "len")?, text.as_bytes());
        Ok(())
    })
}
