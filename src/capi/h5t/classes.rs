//! How datatypes look to a program that was written for stock HDF5.

use h5keel_format::datatype::{ByteOrder, Class, Datatype, Sign};

use crate::capi::types::*;

pub type H5T_class_t = c_int;
pub(super) const H5T_INTEGER: H5T_class_t = 0;
pub(super) const H5T_FLOAT: H5T_class_t = 1;
pub(super) const H5T_TIME: H5T_class_t = 2;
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
pub(super) fn character(order: ByteOrder) -> Datatype {
    Datatype::integer(1, Sign::Unsigned, order)
}
