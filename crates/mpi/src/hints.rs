//! Hints, from an `MPI_Info` and back.

#![allow(unsafe_code)]

use std::ffi::{CString, c_int};

use h5keel_common::settings::Hints;

use crate::binding::{Mpi, c_string, check, output};
use crate::error::Result;
use crate::functions::MPI_Info;

/// MPICH's `MPI_MAX_INFO_VAL`, the largest of any interface. It leaves out the terminator, and too little room is fatal.
const LONGEST_HINT: c_int = 1024;

/// The contents of an `MPI_Info`, which the caller may free at once. A hint that is not UTF-8 is left out:
/// mended, it could be too long for `MPI_Info_set`, which ends the job.
/// # Safety
/// `info` is `MPI_INFO_NULL` or a live handle.
pub unsafe fn hints_of(info: MPI_Info) -> Result<Hints> {
    let mpi = Mpi::get()?;
    // SAFETY: the caller's contract; `c_string` passes buffers longer than any key or value.
    unsafe {
        if mpi.constants.width.value(info) == mpi.constants.null_info {
            return Ok(Hints::default());
        }
        let pair = |index| {
            let key = c_string(|buffer, _| mpi.MPI_Info_get_nthkey(info, index, buffer));
            let value = c_string(|buffer, found| mpi.MPI_Info_get(info, key.as_ptr(), LONGEST_HINT, buffer, found));
            key.into_string().ok().zip(value.into_string().ok())
        };
        let count = output("MPI_Info_get_nkeys", |count| mpi.MPI_Info_get_nkeys(info, count))?;
        Ok(Hints((0..count).filter_map(pair).collect()))
    }
}

/// A new handle that the caller frees, or `MPI_INFO_NULL` if there are no hints.
pub fn info_of(hints: &Hints) -> Result<MPI_Info> {
    let mpi = Mpi::get()?;
    // SAFETY: MPI runs, and the strings outlive the calls.
    unsafe {
        if hints.0.is_empty() {
            return Ok(mpi.constants.null_info);
        }
        let info = output("MPI_Info_create", |info| mpi.MPI_Info_create(info))?;
        for (key, value) in &hints.0 {
            let [key, value] = [key, value].map(|text| CString::new(text.as_str()).unwrap_or_default());
            check("MPI_Info_set", mpi.MPI_Info_set(info, key.as_ptr(), value.as_ptr()))?;
        }
        Ok(info)
    }
}
