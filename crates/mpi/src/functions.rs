//! The functions of MPI that h5keel calls, through pointers that serve every binary interface.

#![allow(unsafe_code, non_camel_case_types, non_snake_case)]

use std::ffi::{c_char, c_int, c_void};

use crate::abi::{Handle, Status, Width};
use crate::error::{MpiError, Result};

/// A handle for `dlsym`.
pub(crate) type Library = *mut c_void;

pub type MPI_Comm = Handle;
pub type MPI_Info = Handle;
type MPI_Datatype = Handle;
pub(crate) type MPI_Request = Handle;
/// It is a pointer even in MPICH.
pub(crate) type MPI_File = *mut c_void;
type MPI_Offset = i64;
type MPI_Status = Status;
type MPI_Comm_copy_attr_function =
    Option<unsafe extern "C" fn(Handle, c_int, *mut c_void, *mut c_void, *mut c_void, *mut c_int) -> c_int>;
type MPI_Comm_delete_attr_function = Option<unsafe extern "C" fn(Handle, c_int, *mut c_void, *mut c_void) -> c_int>;

/// An integer takes a whole register or slot of the stack, as a pointer does. So one signature serves both widths of
/// handle, once each argument has been put in the form that the library expects.
trait Argument: Sized {
    fn for_width(self, _: Width) -> Self {
        self
    }
}

impl Argument for Handle {
    fn for_width(self, width: Width) -> Self {
        width.value(self)
    }
}

impl Argument for *mut Handle {
    fn for_width(self, width: Width) -> Self {
        width.place(self)
    }
}

impl Argument for c_int {}
impl Argument for MPI_Offset {}
impl<T> Argument for *const T {}
impl<T> Argument for *mut *mut T {}
impl Argument for *mut c_char {}
impl Argument for *mut c_int {}
impl Argument for *mut c_void {}
impl Argument for *mut MPI_Offset {}
impl Argument for *mut Status {}
impl<F> Argument for Option<F> {}

/// Defines a table of MPI's functions, each as a method.
macro_rules! functions {
    ($(#[$about:meta])* $table:ident { $($name:ident($($argument:ident: $type:ty),*);)* }) => {
        $(#[$about])*
        #[derive(Debug)]
        pub struct $table {
            width: Width,
            $($name: unsafe extern "C" fn($($type),*) -> c_int,)*
        }

        // Holds the signatures to a real header. A constant that is never used refers to no symbol.
        #[cfg(any(test, feature = "site"))]
        const _: () = {
            #[allow(unused_imports)]
            use mpi_sys::{
                MPI_Comm, MPI_Comm_copy_attr_function, MPI_Comm_delete_attr_function, MPI_Datatype, MPI_File, MPI_Info,
                MPI_Offset, MPI_Request, MPI_Status,
            };
            $(const _: unsafe extern "C" fn($($type),*) -> c_int = mpi_sys::$name;)*
        };

        #[allow(clippy::too_many_arguments)]
        impl $table {
            /// # Safety
            /// `library` is a handle for `dlsym` that stays open, and its MPI has handles of this width.
            pub(crate) unsafe fn find(library: Library, width: Width) -> Result<Self> {
                Ok(Self { width, $(
                    // SAFETY: the caller's contract. Null becomes `None`.
                    $name: unsafe {
                        let address = libc::dlsym(library, concat!(stringify!($name), "\0").as_ptr().cast());
                        std::mem::transmute::<*mut c_void, Option<unsafe extern "C" fn($($type),*) -> c_int>>(address)
                    }
                    .ok_or_else(|| MpiError::Call { call: stringify!($name), message: "the program's MPI lacks it".into() })?,
                )*})
            }

            $(
                /// # Safety
                /// As the MPI standard says.
                #[inline]
                pub unsafe fn $name(&self, $($argument: $type),*) -> c_int {
                    // SAFETY: the caller's contract.
                    unsafe { (self.$name)($(Argument::for_width($argument, self.width)),*) }
                }
            )*
        }
    };
}

functions! {
    /// These may be called at any time and take no handle, so they are the same in every family.
    Inquiries {
        MPI_Initialized(flag: *mut c_int);
        MPI_Finalized(flag: *mut c_int);
        MPI_Get_library_version(text: *mut c_char, len: *mut c_int);
    }
}

functions! {
    Functions {
        MPI_Init_thread(count: *mut c_int, arguments: *mut *mut *mut c_char, wanted: c_int, level: *mut c_int);
        MPI_Finalize();
        MPI_Abort(comm: MPI_Comm, status: c_int);
        MPI_Error_string(code: c_int, text: *mut c_char, len: *mut c_int);
        MPI_Get_processor_name(text: *mut c_char, len: *mut c_int);

        MPI_Comm_create_keyval(
            copied: MPI_Comm_copy_attr_function, deleted: MPI_Comm_delete_attr_function, key: *mut c_int, state: *mut c_void
        );
        MPI_Comm_compare(first: MPI_Comm, second: MPI_Comm, relation: *mut c_int);
        MPI_Comm_dup(comm: MPI_Comm, copy: *mut MPI_Comm);
        MPI_Comm_free(comm: *mut MPI_Comm);
        MPI_Is_thread_main(flag: *mut c_int);
        MPI_Query_thread(level: *mut c_int);
        MPI_Comm_rank(comm: MPI_Comm, rank: *mut c_int);
        MPI_Comm_set_attr(comm: MPI_Comm, key: c_int, value: *mut c_void);
        MPI_Comm_size(comm: MPI_Comm, size: *mut c_int);
        MPI_Comm_test_inter(comm: MPI_Comm, is_inter: *mut c_int);

        MPI_Info_create(info: *mut MPI_Info);
        MPI_Info_free(info: *mut MPI_Info);
        MPI_Info_get(info: MPI_Info, key: *const c_char, room: c_int, value: *mut c_char, found: *mut c_int);
        MPI_Info_get_nkeys(info: MPI_Info, count: *mut c_int);
        MPI_Info_get_nthkey(info: MPI_Info, index: c_int, key: *mut c_char);
        MPI_Info_set(info: MPI_Info, key: *const c_char, value: *const c_char);

        MPI_Get_count(status: *const MPI_Status, unit: MPI_Datatype, count: *mut c_int);
        MPI_Iprobe(from: c_int, tag: c_int, comm: MPI_Comm, found: *mut c_int, status: *mut MPI_Status);
        MPI_Isend(
            data: *const c_void, len: c_int, unit: MPI_Datatype, to: c_int, tag: c_int, comm: MPI_Comm, request: *mut MPI_Request
        );
        MPI_Issend(
            data: *const c_void, len: c_int, unit: MPI_Datatype, to: c_int, tag: c_int, comm: MPI_Comm, request: *mut MPI_Request
        );
        MPI_Recv(
            data: *mut c_void, len: c_int, unit: MPI_Datatype, from: c_int, tag: c_int, comm: MPI_Comm, status: *mut MPI_Status
        );
        MPI_Test(request: *mut MPI_Request, done: *mut c_int, status: *mut MPI_Status);

        MPI_File_close(file: *mut MPI_File);
        MPI_File_get_size(file: MPI_File, size: *mut MPI_Offset);
        MPI_File_open(comm: MPI_Comm, name: *const c_char, mode: c_int, info: MPI_Info, file: *mut MPI_File);
        MPI_File_read_at(
            file: MPI_File, offset: MPI_Offset, data: *mut c_void, len: c_int, unit: MPI_Datatype, status: *mut MPI_Status
        );
        MPI_File_set_size(file: MPI_File, size: MPI_Offset);
        MPI_File_sync(file: MPI_File);
        MPI_File_write_at(
            file: MPI_File, offset: MPI_Offset, data: *const c_void, len: c_int, unit: MPI_Datatype, status: *mut MPI_Status
        );
    }
}
