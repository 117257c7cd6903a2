//! What differs between the binary interfaces of MPI libraries: the width of a handle, and the values of constants.

use std::ffi::{CStr, c_int, c_void};

/// A communicator, a datatype, an info object or a request, as a C function receives it in a register.
/// Where handles are integers, the upper half means nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(pub(crate) isize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Width {
    Integer,
    Pointer,
}

impl Width {
    /// The handle as C passes one of this width: some processors expect an integer's sign to fill the register.
    pub fn value(self, handle: Handle) -> Handle {
        match self {
            Self::Integer => Handle(handle.0 as c_int as isize),
            Self::Pointer => handle,
        }
    }

    /// The part of a handle that MPI is to read or write.
    pub fn place(self, handle: *mut Handle) -> *mut Handle {
        let is_at_end = self == Self::Integer && cfg!(target_endian = "big");
        handle.wrapping_byte_add(if is_at_end { size_of::<Handle>() - size_of::<c_int>() } else { 0 })
    }
}

/// Room for any library's `MPI_Status`.
#[repr(C, align(8))]
pub struct Status(pub(crate) [c_int; 16]);

/// The flags of `MPI_File_open`.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Modes {
    pub create: c_int,
    pub read_only: c_int,
    pub read_write: c_int,
    pub delete_on_close: c_int,
    pub exclusive: c_int,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Constants {
    pub(crate) width: Width,
    pub world: Handle,
    pub(crate) alone: Handle,
    pub(crate) null_communicator: Handle,
    pub(crate) byte: Handle,
    pub null_info: Handle,
    pub(crate) ignore_status: *mut Status,
    /// Which integer of a status is `MPI_SOURCE`.
    pub(crate) source_in_status: usize,
    pub(crate) any_source: c_int,
    pub(crate) congruent: c_int,
    pub(crate) thread_funneled: c_int,
    pub(crate) thread_multiple: c_int,
    pub(crate) modes: Modes,
}

/// Open MPI took these from ROMIO.
const ROMIO_MODES: Modes = Modes { create: 1, read_only: 2, read_write: 8, delete_on_close: 16, exclusive: 64 };

/// Also that of Intel MPI, MVAPICH and Cray MPICH.
pub(crate) const MPICH: Constants = Constants {
    width: Width::Integer,
    world: Handle(0x4400_0000),
    alone: Handle(0x4400_0001),
    null_communicator: Handle(0x0400_0000),
    byte: Handle(0x4c00_010d),
    null_info: Handle(0x1c00_0000),
    ignore_status: std::ptr::without_provenance_mut(1),
    source_in_status: 2,
    any_source: -2,
    congruent: 1,
    thread_funneled: 1,
    thread_multiple: 3,
    modes: ROMIO_MODES,
};

/// Version 1 of the ABI that the MPI 5 standard defines.
pub(crate) const STANDARD: Constants = Constants {
    width: Width::Pointer,
    world: Handle(0x101),
    alone: Handle(0x102),
    null_communicator: Handle(0x100),
    byte: Handle(0x247),
    null_info: Handle(0x130),
    ignore_status: std::ptr::null_mut(),
    source_in_status: 0,
    any_source: -1,
    congruent: 202,
    thread_funneled: 1024,
    thread_multiple: 4096,
    modes: Modes { create: 2, read_only: 16, read_write: 32, delete_on_close: 4, exclusive: 8 },
};

/// Open MPI's predefined handles are the addresses of its variables.
pub(crate) fn open_mpi(address_of: impl Fn(&CStr) -> *mut c_void) -> Option<Constants> {
    let handle = |name| Some(Handle(address_of(name) as isize)).filter(|handle| handle.0 != 0);
    Some(Constants {
        width: Width::Pointer,
        world: handle(c"ompi_mpi_comm_world")?,
        alone: handle(c"ompi_mpi_comm_self")?,
        null_communicator: handle(c"ompi_mpi_comm_null")?,
        byte: handle(c"ompi_mpi_byte")?,
        null_info: handle(c"ompi_mpi_info_null")?,
        ignore_status: std::ptr::null_mut(),
        source_in_status: 0,
        any_source: -1,
        congruent: 1,
        thread_funneled: 1,
        thread_multiple: 3,
        modes: ROMIO_MODES,
    })
}
