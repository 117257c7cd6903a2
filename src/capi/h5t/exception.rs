//! The callback that `H5Pset_type_conv_cb` sets, which decides about numbers that cannot be converted exactly.

use std::rc::Rc;

use h5keel_format::datatype::{Datatype, Exception, ExceptionHandler, TypeError};

use crate::capi::lists::{TransferList, settings_of};
use crate::capi::objects::with_datatype_ids;
use crate::capi::types::*;
use crate::capi::{Library, Result, api_call_keeping_errors};

pub(super) struct OnException {
    function: unsafe extern "C" fn(c_int, hid_t, hid_t, *mut c_void, *mut c_void, *mut c_void) -> c_int,
    data: *mut c_void,
    types: [Datatype; 2],
}

impl OnException {
    /// The callback of `dxpl`, if that is a transfer list and has one.
    pub fn of(lib: &Library, dxpl: hid_t, types: [&Datatype; 2]) -> Option<Rc<dyn ExceptionHandler>> {
        if dxpl == H5P_DEFAULT {
            return None;
        }
        let callback = settings_of::<TransferList>(lib, dxpl).ok()?.conversion_exception;
        Some(Rc::new(Self { function: callback.function?, data: callback.data, types: types.map(Datatype::clone) }))
    }
}

impl ExceptionHandler for OnException {
    fn handle(&self, exception: Exception, src: &[u8], dst: &mut [u8]) -> Result<bool, TypeError> {
        // The callback gets aligned copies. No number that is converted is wider than these.
        let [mut from, mut to] = [src, dst].map(|bytes| {
            let mut word = [0; size_of::<u128>()];
            word[..bytes.len()].copy_from_slice(bytes);
            u128::from_ne_bytes(word)
        });
        let (from_at, to_at) = ((&raw mut from).cast(), (&raw mut to).cast());
        let status = api_call_keeping_errors("H5Tconvert", |lib| {
            with_datatype_ids(lib, self.types.each_ref(), |[src_id, dst_id]| {
                // SAFETY: the contract of `H5Pset_type_conv_cb`.
                unsafe { (self.function)(exception as c_int, src_id, dst_id, from_at, to_at, self.data) }
            })
        });
        dst.copy_from_slice(&to.to_ne_bytes()[..dst.len()]);
        if status < 0 { Err(TypeError::Aborted) } else { Ok(status > 0) }
    }
}
