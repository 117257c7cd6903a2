//! The constants of the MPI that `MPICC` names, as `mpi-sys` reads them from its header.
//!
//! They serve a site's MPI that has none of the known interfaces, and the tests hold the known ones to them.

#![allow(unsafe_code)]
// One header's macro is another's enumerator, and one's integer is another's pointer.
#![allow(clippy::unnecessary_cast)]

use std::ffi::c_int;
use std::mem::offset_of;

use mpi_sys as sys;

use crate::abi::{Constants, Handle, Modes, Status, Width};

const HANDLE_SIZE: usize = size_of::<sys::MPI_Comm>();

const _: () = {
    assert!(HANDLE_SIZE == size_of::<c_int>() || HANDLE_SIZE == size_of::<Handle>());
    assert!(size_of::<sys::MPI_Datatype>() == HANDLE_SIZE);
    assert!(size_of::<sys::MPI_Info>() == HANDLE_SIZE);
    assert!(size_of::<sys::MPI_Request>() == HANDLE_SIZE);
    assert!(size_of::<sys::MPI_File>() == size_of::<Handle>());
    assert!(size_of::<sys::MPI_Offset>() == size_of::<i64>());
    assert!(size_of::<sys::MPI_Status>() <= size_of::<Status>());
};

pub(crate) fn constants() -> Constants {
    let width = if HANDLE_SIZE == size_of::<c_int>() { Width::Integer } else { Width::Pointer };
    let handle = |value| width.value(Handle(value));
    // SAFETY: the variables are constants of C.
    unsafe {
        Constants {
            width,
            world: handle(sys::RSMPI_COMM_WORLD.0 as isize),
            alone: handle(sys::RSMPI_COMM_SELF.0 as isize),
            null_communicator: handle(sys::RSMPI_COMM_NULL.0 as isize),
            // mpi-sys has no `MPI_BYTE`, and this is the same between machines of one kind.
            byte: handle(sys::RSMPI_UINT8_T.0 as isize),
            null_info: handle(sys::RSMPI_INFO_NULL.0 as isize),
            ignore_status: sys::RSMPI_STATUS_IGNORE.cast(),
            source_in_status: offset_of!(sys::MPI_Status, MPI_SOURCE) / size_of::<c_int>(),
            any_source: sys::RSMPI_ANY_SOURCE,
            congruent: sys::RSMPI_CONGRUENT,
            thread_funneled: sys::RSMPI_THREAD_FUNNELED,
            thread_multiple: sys::RSMPI_THREAD_MULTIPLE,
            modes: Modes {
                create: sys::MPI_MODE_CREATE as c_int,
                read_only: sys::MPI_MODE_RDONLY as c_int,
                read_write: sys::MPI_MODE_RDWR as c_int,
                delete_on_close: sys::MPI_MODE_DELETE_ON_CLOSE as c_int,
                exclusive: sys::MPI_MODE_EXCL as c_int,
            },
        }
    }
}
