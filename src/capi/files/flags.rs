//! The flags that a file is created or opened with.

use h5keel_engine::open_files::Rights;

use crate::capi::types::*;

pub const H5F_ACC_RDONLY: c_uint = 0x00;
pub const H5F_ACC_RDWR: c_uint = 0x01;
pub const H5F_ACC_TRUNC: c_uint = 0x02;
pub const H5F_ACC_EXCL: c_uint = 0x04;
pub const H5F_ACC_CREAT: c_uint = 0x10;
pub const H5F_ACC_SWMR_WRITE: c_uint = 0x20;
pub const H5F_ACC_SWMR_READ: c_uint = 0x40;

pub fn rights_of(flags: c_uint) -> Rights {
    let has = |flag| flags & flag != 0;
    Rights { write: has(H5F_ACC_RDWR), swmr_write: has(H5F_ACC_SWMR_WRITE), swmr_read: has(H5F_ACC_SWMR_READ) }
}

/// The flags as `H5Fget_intent` gives them.
pub fn flags_of(rights: Rights) -> c_uint {
    let flag = |is_set, flag| if is_set { flag } else { 0 };
    flag(rights.write, H5F_ACC_RDWR)
        | flag(rights.swmr_write, H5F_ACC_SWMR_WRITE)
        | flag(rights.swmr_read, H5F_ACC_SWMR_READ)
}
