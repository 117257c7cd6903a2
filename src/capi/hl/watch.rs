//! H5LD: what a program asks of a dataset that it is watching grow.

use super::handle::Dataset;
use crate::capi::types::*;
use crate::capi::{api_call, args};

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LDget_dset_dims(did: hid_t, cur_dims: *mut hsize_t) -> herr_t {
    api_call("H5LDget_dset_dims", |_| {
        args::not_null(cur_dims, "cur_dims")?;
        let dims = Dataset::share(did)?.dims()?;
        // SAFETY: the caller has room for the dataset's rank.
        unsafe { args::put_array(cur_dims, &dims) };
        Ok(())
    })
}
