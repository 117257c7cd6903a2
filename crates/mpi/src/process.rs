//! MPI as the whole process has it: whether it runs, and its end.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ptr;

use h5keel_protocol::Rank;
use mpi_sys::MPI_Comm;

use crate::binding::{Mpi, check, output};
use crate::error::Result;

/// `MPI_THREAD_MULTIPLE`, in both families.
const THREAD_MULTIPLE: c_int = 3;

/// True between `MPI_Init` and the end of `MPI_Finalize`.
pub fn is_running() -> bool {
    Mpi::get().is_ok()
}

/// This process's rank in `MPI_COMM_WORLD`, if MPI runs and this thread may call it. A serial file can be used on any.
pub fn world_rank() -> Option<Rank> {
    let mpi = Mpi::get().ok()?;
    // SAFETY: MPI runs, and any thread may make the first two calls.
    unsafe {
        let is_main = output("MPI_Is_thread_main", |flag| mpi.MPI_Is_thread_main(flag)).ok()? != 0;
        if !is_main && output("MPI_Query_thread", |level| mpi.MPI_Query_thread(level)).ok()? != THREAD_MULTIPLE {
            return None;
        }
        output("MPI_Comm_rank", |rank| mpi.MPI_Comm_rank(mpi.constants.world, rank)).ok().map(|rank| rank as Rank)
    }
}

pub fn null_communicator() -> Result<MPI_Comm> {
    Ok(Mpi::get()?.constants.null_communicator)
}

pub fn world_communicator() -> Result<MPI_Comm> {
    Ok(Mpi::get()?.constants.world)
}

/// Has `MPI_Finalize` call `hook` first, while MPI still works.
pub fn at_finalize(hook: fn()) -> Result<()> {
    unsafe extern "C" fn deleted(_: MPI_Comm, _: c_int, hook: *mut c_void, _: *mut c_void) -> c_int {
        // SAFETY: the attribute's value is the function stored below.
        let hook = unsafe { std::mem::transmute::<*mut c_void, fn()>(hook) };
        hook();
        0
    }
    unsafe extern "C" fn copied(
        _: MPI_Comm,
        _: c_int,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        keep: *mut c_int,
    ) -> c_int {
        // SAFETY: MPI passes a valid flag.
        unsafe { *keep = 0 };
        0
    }
    let mpi = Mpi::get()?;
    // SAFETY: MPI runs, and the callbacks live as long as the process.
    unsafe {
        let key = output("MPI_Comm_create_keyval", |key| {
            mpi.MPI_Comm_create_keyval(Some(copied), Some(deleted), key, ptr::null_mut())
        })?;
        check("MPI_Comm_set_attr", mpi.MPI_Comm_set_attr(mpi.constants.alone, key, hook as *mut c_void))
    }
}
