//! What a data transfer list holds.

use std::rc::Rc;

use h5keel_engine::properties::Transfer;
use h5keel_format::selection::Dataspace;

use super::callback::Callback;
use super::outcome::TransferOutcome;
use crate::capi::types::*;

pub type H5T_conv_except_func_t = Option<
    unsafe extern "C" fn(
        except_type: c_int,
        src_id: hid_t,
        dst_id: hid_t,
        src_buf: *mut c_void,
        dst_buf: *mut c_void,
        user_data: *mut c_void,
    ) -> c_int,
>;
pub type H5Z_filter_func_t =
    Option<unsafe extern "C" fn(filter: c_int, buf: *mut c_void, buf_size: size_t, op_data: *mut c_void) -> c_int>;

/// A data transfer list. Copying one allocates nothing.
#[derive(Clone, Default, PartialEq)]
pub struct TransferList {
    pub engine: Transfer,
    /// Decides about a value that a conversion cannot represent.
    pub conversion_exception: Callback<H5T_conv_except_func_t>,
    /// Decides whether a filter's failure fails the transfer.
    pub filter_failure: Callback<H5Z_filter_func_t>,
    pub memory: MemoryManager,
    /// What `H5S_PLIST` stands for.
    pub selection: Option<Selection>,
    pub outcome: TransferOutcome,
    pub tuning: TransferTuning,
}

/// A selection without an extent.
#[derive(Clone)]
pub struct Selection(pub Rc<Dataspace>);

impl PartialEq for Selection {
    fn eq(&self, other: &Self) -> bool {
        self.0.fingerprint() == other.0.fingerprint()
    }
}

/// Settings for parts of stock HDF5 that this library does without. They are kept to be read back.
#[derive(Clone, PartialEq)]
pub struct TransferTuning {
    pub buffer_size: size_t,
    pub buffers: [*mut c_void; 2],
    pub split_ratios: [c_double; 3],
    pub vector_size: size_t,
    pub preserve: bool,
    pub selection_io: c_int,
    pub modify_write_buffer: bool,
}

impl Default for TransferTuning {
    fn default() -> Self {
        Self {
            buffer_size: 1 << 20,
            buffers: Default::default(),
            split_ratios: [0.1, 0.5, 0.9],
            vector_size: 1024,
            preserve: false,
            selection_io: 0,
            modify_write_buffer: false,
        }
    }
}

/// What `H5Pset_vlen_mem_manager` sets. A function that is absent is the C library's.
#[derive(Clone, Copy, Default, PartialEq)]
#[allow(unpredictable_function_pointer_comparisons)]
pub struct MemoryManager {
    pub allocate: Option<unsafe extern "C" fn(size_t, *mut c_void) -> *mut c_void>,
    pub allocate_info: *mut c_void,
    pub free: Option<unsafe extern "C" fn(*mut c_void, *mut c_void)>,
    pub free_info: *mut c_void,
}
