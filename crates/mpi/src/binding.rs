//! Finds the MPI library that the program itself has loaded and started.
//!
//! h5keel links no MPI. Linked to one, a preload would bring a second MPI into a program that knows its own by
//! another name, and would need MPI in every process that inherits `LD_PRELOAD`.

#![allow(unsafe_code, non_snake_case)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use mpi_sys::{
    MPI_Comm, MPI_Comm_copy_attr_function, MPI_Comm_delete_attr_function, MPI_Datatype, MPI_File, MPI_Info, MPI_Offset,
    MPI_Request, MPI_Status,
};

use crate::error::{MpiError, Result};

/// Open MPI's handles are pointers; those of MPICH and its descendants are integers.
pub const BUILT_FOR_OPEN_MPI: bool = size_of::<MPI_Comm>() > size_of::<c_int>();

/// The longest text that either family returns: a library version, in MPICH.
const LONGEST_TEXT: usize = 8192;

/// Runs a call that fills in one value.
pub(crate) fn output<T>(call: &'static str, fill: impl FnOnce(*mut T) -> c_int) -> Result<T> {
    let mut value = MaybeUninit::zeroed();
    check(call, fill(value.as_mut_ptr()))?;
    // SAFETY: used for MPI's integers, handles and statuses, for which all zeros is valid too.
    Ok(unsafe { value.assume_init() })
}

pub(crate) fn check(call: &'static str, code: c_int) -> Result<()> {
    if code == 0 {
        return Ok(());
    }
    let mpi = Mpi::get()?;
    // SAFETY: `text` passes a buffer that is long enough.
    Err(MpiError::Call { call, message: text(|buffer, len| unsafe { mpi.MPI_Error_string(code, buffer, len) }) })
}

/// Runs a call that fills in a string, with a buffer of `LONGEST_TEXT` bytes.
pub(super) fn c_string(fill: impl FnOnce(*mut c_char, *mut c_int) -> c_int) -> CString {
    let mut buffer = vec![0u8; LONGEST_TEXT + 1];
    let mut len = 0;
    fill(buffer.as_mut_ptr().cast(), &mut len);
    CStr::from_bytes_until_nul(&buffer).unwrap_or_default().to_owned()
}

/// The text that an MPI call fills in, where it is only shown or compared.
pub(super) fn text(fill: impl FnOnce(*mut c_char, *mut c_int) -> c_int) -> String {
    c_string(fill).to_string_lossy().into_owned()
}

/// As in `binding.c`.
#[repr(C)]
#[derive(Debug)]
pub struct Constants {
    pub world: MPI_Comm,
    pub alone: MPI_Comm,
    pub null_communicator: MPI_Comm,
    pub byte: MPI_Datatype,
    pub null_info: MPI_Info,
    pub ignore_status: *mut MPI_Status,
    pub any_source: c_int,
}

/// A handle for `dlsym`.
type Library = *mut c_void;

unsafe extern "C" {
    fn h5keel_mpi_constants(
        find: unsafe extern "C" fn(Library, *const c_char) -> *mut c_void,
        library: Library,
    ) -> Constants;
}

/// Defines a table of MPI's functions, each as a method.
macro_rules! functions {
    ($(#[$about:meta])* $table:ident { $($name:ident($($argument:ident: $type:ty),*);)* }) => {
        $(#[$about])*
        #[derive(Debug)]
        pub struct $table {
            $($name: unsafe extern "C" fn($($type),*) -> c_int,)*
        }

        // Holds the signatures to MPI's header. A constant that is never used refers to no symbol.
        const _: $table = $table { $($name: mpi_sys::$name,)* };

        #[allow(clippy::too_many_arguments)]
        impl $table {
            /// # Safety
            /// `library` is a handle for `dlsym` that stays open, and its MPI functions have these signatures.
            unsafe fn find(library: Library) -> Result<Self> {
                Ok(Self {$(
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
                    unsafe { (self.$name)($($argument),*) }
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

impl Inquiries {
    fn is_running(&self) -> bool {
        let (mut begun, mut ended) = (0, 0);
        // SAFETY: both may be called at any time.
        unsafe {
            self.MPI_Initialized(&mut begun);
            self.MPI_Finalized(&mut ended);
        }
        begun != 0 && ended == 0
    }

    fn check_family(&self) -> Result<()> {
        // SAFETY: `text` passes a buffer that is long enough.
        let version = text(|buffer, len| unsafe { self.MPI_Get_library_version(buffer, len) });
        if is_open_mpi(&version) == BUILT_FOR_OPEN_MPI {
            return Ok(());
        }
        let found =
            version.split(['\n', ',']).next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        Err(MpiError::WrongFamily { built_for: if BUILT_FOR_OPEN_MPI { "Open MPI" } else { "MPICH" }, found })
    }
}

/// Whether a library's version names Open MPI, or a vendor's build of it.
fn is_open_mpi(version: &str) -> bool {
    ["Open MPI", "Spectrum MPI", "FUJITSU MPI"].iter().any(|name| version.contains(name))
}

/// The program's MPI, which is of the family that we were built for.
#[derive(Debug)]
pub struct Mpi {
    inquiries: Inquiries,
    functions: Functions,
    pub constants: Constants,
    /// The process that started it. A child of `fork` must not call it.
    process: u32,
}

// SAFETY: it holds only addresses and numbers that never change.
unsafe impl Send for Mpi {}
// SAFETY: as above.
unsafe impl Sync for Mpi {}

impl std::ops::Deref for Mpi {
    type Target = Functions;

    fn deref(&self) -> &Functions {
        &self.functions
    }
}

impl Mpi {
    /// Succeeds between `MPI_Init` and the end of `MPI_Finalize`.
    pub fn get() -> Result<&'static Self> {
        // A process starts MPI only once. Until then there is nothing to remember: it may yet load one.
        static FOUND: OnceLock<Mpi> = OnceLock::new();
        let mpi = match FOUND.get() {
            Some(mpi) => mpi,
            None => Self::find().map(|mpi| FOUND.get_or_init(|| mpi))?,
        };
        if mpi.is_running() { Ok(mpi) } else { Err(MpiError::NotRunning) }
    }

    pub fn is_running(&self) -> bool {
        self.process == std::process::id() && self.inquiries.is_running()
    }

    /// The global scope comes first: it holds a profiler's wrappers, and the executable's copies of Open MPI's
    /// variables. Python loads its MPI outside that scope.
    fn find() -> Result<Self> {
        // SAFETY: `RTLD_NOLOAD` only finds what is loaded. The handle is never closed.
        let open = |path: CString| unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        let is_mpi = |path: &CString| {
            path.to_bytes().rsplit(|&byte| byte == b'/').next().is_some_and(|name| name.starts_with(b"libmp"))
        };
        let named = loaded_libraries().into_iter().filter(is_mpi).map(open).filter(|library| !library.is_null());
        for library in std::iter::once(libc::RTLD_DEFAULT).chain(named) {
            // SAFETY: the handle stays open, and the family is checked before any signature with a handle is trusted.
            unsafe {
                if let Some(inquiries) = Inquiries::find(library).ok().filter(Inquiries::is_running) {
                    inquiries.check_family()?;
                    let functions = Functions::find(library)?;
                    let constants = h5keel_mpi_constants(libc::dlsym, library);
                    return Ok(Self { inquiries, functions, constants, process: std::process::id() });
                }
            }
        }
        Err(MpiError::NotRunning)
    }
}

/// The paths of the shared libraries in this process, in the order of loading.
pub fn loaded_libraries() -> Vec<CString> {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, paths: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and `paths` is the vector below.
        unsafe {
            if !(*info).dlpi_name.is_null() {
                (*paths.cast::<Vec<CString>>()).push(CStr::from_ptr((*info).dlpi_name).to_owned());
            }
        }
        0
    }
    let mut paths = Vec::new();
    // SAFETY: `visit` uses `paths` only during this call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut paths).cast()) };
    paths
}

#[cfg(test)]
mod tests {
    #[test]
    fn vendors_belong_to_their_families() {
        let open = ["Open MPI v4.1.4, package: Debian OpenMPI", "FUJITSU MPI Library 4.0.0 (4.0.1fj4.0.0)"];
        let others = ["MPICH Version:\t4.0.2", "MPI VERSION    : CRAY MPICH version 8.1.21 (ANL base 3.4a2)"];
        assert_eq!([open, others].map(|versions| versions.map(super::is_open_mpi)), [[true; 2], [false; 2]]);
    }
}
