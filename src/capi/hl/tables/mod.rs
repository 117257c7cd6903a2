//! H5TB: lists of compound records, with attributes that describe their fields.

mod definition;
mod records;
mod reshape;
