//! The C types that every part of the interface uses.

pub use std::ffi::{c_char, c_double, c_int, c_uint, c_void};

pub use libc::{size_t, ssize_t};

/// Negative on failure.
pub type herr_t = c_int;
/// Positive for true, zero for false, negative on failure.
pub type htri_t = c_int;
pub type hbool_t = bool;
/// An identifier: a key of the library's table, never a pointer.
pub type hid_t = i64;
/// An exported `hid_t` variable. It must be writable: the plugins of `hdf5plugin` and `bitshuffle` define variables of
/// the same names and assign ours to them, and under the launcher both names are one variable.
pub type GlobalId = std::sync::atomic::AtomicI64;
pub type hsize_t = u64;
pub type hssize_t = i64;
pub type haddr_t = u64;
pub type HDoff_t = i64;

pub const H5I_INVALID_HID: hid_t = -1;
pub const H5P_DEFAULT: hid_t = 0;
pub const HADDR_UNDEF: haddr_t = u64::MAX;
pub const HSIZE_UNDEF: hsize_t = u64::MAX;

pub type H5_iter_order_t = c_int;
pub const H5_ITER_INC: H5_iter_order_t = 0;
pub const H5_ITER_DEC: H5_iter_order_t = 1;
pub const H5_ITER_NATIVE: H5_iter_order_t = 2;

pub type H5_index_t = c_int;
pub const H5_INDEX_NAME: H5_index_t = 0;
pub const H5_INDEX_CRT_ORDER: H5_index_t = 1;

/// Names an object within its file: the address of its header, little-endian, then zeros.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct H5O_token_t {
    pub __data: [u8; 16],
}

impl H5O_token_t {
    pub fn of_address(addr: haddr_t) -> Self {
        Self { __data: u128::from(addr).to_le_bytes() }
    }

    pub fn address(self) -> haddr_t {
        u128::from_le_bytes(self.__data) as haddr_t
    }
}
