//! Datatypes to and from the data description language that `h5dump` prints.

mod parse;
mod print;

use super::handle::Type;
use crate::capi::h5t::Predefined;
use crate::capi::types::*;
use crate::capi::{ApiError, Result, api_call, args};

macro_rules! named {
    ($($name:ident)*) => { &[$((concat!("H5T_", stringify!($name)), Predefined::$name),)*] };
}

/// The types that have a name. A type is printed by the first that equals it.
const NAMED: &[(&str, Predefined)] = named! {
    STD_I8BE STD_I8LE STD_I16BE STD_I16LE STD_I32BE STD_I32LE STD_I64BE STD_I64LE
    STD_U8BE STD_U8LE STD_U16BE STD_U16LE STD_U32BE STD_U32LE STD_U64BE STD_U64LE
    IEEE_F16BE IEEE_F16LE IEEE_F32BE IEEE_F32LE IEEE_F64BE IEEE_F64LE
    FLOAT_BFLOAT16BE FLOAT_BFLOAT16LE FLOAT_F8E4M3 FLOAT_F8E5M2 FLOAT_F6E2M3 FLOAT_F6E3M2 FLOAT_F4E2M1
    COMPLEX_IEEE_F16BE COMPLEX_IEEE_F16LE COMPLEX_IEEE_F32BE COMPLEX_IEEE_F32LE COMPLEX_IEEE_F64BE COMPLEX_IEEE_F64LE
    NATIVE_SCHAR NATIVE_UCHAR NATIVE_SHORT NATIVE_USHORT NATIVE_INT NATIVE_UINT NATIVE_LONG NATIVE_ULONG
    NATIVE_LLONG NATIVE_ULLONG NATIVE_FLOAT16 NATIVE_FLOAT NATIVE_DOUBLE NATIVE_LDOUBLE
    NATIVE_FLOAT_COMPLEX NATIVE_DOUBLE_COMPLEX NATIVE_LDOUBLE_COMPLEX
};

/// In the order of `H5T_str_t` and of `H5T_cset_t`.
const PADDINGS: [&str; 3] = ["H5T_STR_NULLTERM", "H5T_STR_NULLPAD", "H5T_STR_SPACEPAD"];
const CHARACTER_SETS: [&str; 2] = ["H5T_CSET_ASCII", "H5T_CSET_UTF8"];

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
