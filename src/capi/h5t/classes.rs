//! How datatypes look to a program that was written for stock HDF5.

use std::sync::OnceLock;

use h5keel_format::datatype::{Class, Datatype, Sign};

use crate::capi::types::*;

pub type H5T_class_t = c_int;
pub(super) const H5T_STRING: H5T_class_t = 3;
pub(super) const H5T_OPAQUE: H5T_class_t = 5;
pub(super) const H5T_COMPOUND: H5T_class_t = 6;
pub(super) const H5T_ENUM: H5T_class_t = 8;
pub(super) const H5T_NCLASSES: H5T_class_t = 12;

pub(super) const H5T_VARIABLE: size_t = size_t::MAX;

/// The class that programs see, in which a variable-length string is a string.
pub(super) fn public_class(datatype: &Datatype) -> H5T_class_t {
    if matches!(datatype.class(), Class::VarString { .. }) { H5T_STRING } else { datatype.class().number().into() }
}

/// A variable-length string is a sequence of these, to the calls that look beneath it.
pub(super) fn character() -> Datatype {
    Datatype::native_integer(1, Sign::Unsigned)
}

/// Whether the program was built for a stock library that has `_Float16`, and so expects that for 16-bit floats.
pub(super) fn stock_has_half() -> bool {
    static HAS_HALF: OnceLock<bool> = OnceLock::new();
    // SAFETY: the name is only looked up. Stock exports it if it was built with the type, and h5keel never does.
    *HAS_HALF
        .get_or_init(|| !unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"H5T_NATIVE_FLOAT16_POS_INF_g".as_ptr()) }.is_null())
}
