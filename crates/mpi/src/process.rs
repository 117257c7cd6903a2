//! MPI as the whole process has it: its start, whether it runs, and its end.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ptr;

use h5keel_protocol::Rank;

use crate::abi::{Constants, Handle, Width};
use crate::binding::{Loaded, Mpi, check, output};
use crate::error::{MpiError, Result};
use crate::functions::MPI_Comm;

/// Starts the MPI that the `h5keel` command has loaded, for a process whose other threads never call it.
/// Returns this rank, the number of ranks and the library's version.
/// # Collective
pub fn start() -> Result<(Rank, Rank, String)> {
    let loaded = Loaded::all().next().ok_or(MpiError::NotLoaded)?;
    let version = loaded.version();
    let mpi = loaded.bind()?;
    let Constants { world, thread_funneled, .. } = mpi.constants;
    // SAFETY: MPI may be started without arguments, and then runs.
    unsafe {
        // Not through `check`, which needs a running MPI to put an error into words.
        if mpi.MPI_Init_thread(ptr::null_mut(), ptr::null_mut(), thread_funneled, &mut 0) != 0 {
            return Err(MpiError::Call { call: "MPI_Init_thread", message: format!("{version} did not start") });
        }
        let rank = output("MPI_Comm_rank", |rank| mpi.MPI_Comm_rank(world, rank))?;
        let ranks = output("MPI_Comm_size", |size| mpi.MPI_Comm_size(world, size))?;
        Ok((rank as Rank, ranks as Rank, version))
    }
}

/// Ends what [`start`] began, on the same thread.
/// # Collective
pub fn end() {
    if let Ok(mpi) = Mpi::get() {
        // SAFETY: MPI runs.
        unsafe { mpi.MPI_Finalize() };
    }
}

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
        if !is_main
            && output("MPI_Query_thread", |level| mpi.MPI_Query_thread(level)).ok()? != mpi.constants.thread_multiple
        {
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

/// Stores a handle in a variable of the program's, which is only as wide as its MPI's handles.
/// # Safety
/// `place` has room for such a handle.
pub unsafe fn put_handle(place: *mut Handle, handle: Handle) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe {
        match Mpi::get()?.constants.width {
            Width::Integer => place.cast::<c_int>().write(handle.0 as c_int),
            Width::Pointer => place.write(handle),
        }
    }
    Ok(())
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
