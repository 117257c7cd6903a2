//! Finds the MPI library that the program itself has loaded and started.
//!
//! h5keel links no MPI. Linked to one, a preload would bring a second MPI into a program that knows its own by
//! another name, and would need MPI in every process that inherits `LD_PRELOAD`.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use crate::abi::{self, Constants, Width};
use crate::error::{MpiError, Result};
use crate::functions::{Functions, Inquiries, Library};
#[cfg(any(test, feature = "site"))]
use crate::site;

/// Whether this build also serves the MPI that it was compiled with, whatever that is.
pub const SERVES_SITE_MPI: bool = cfg!(feature = "site");

/// The longest text that any library returns: a library version, in MPICH.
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

/// An MPI library in this process, which may not have been started.
pub(crate) struct Loaded {
    scope: Library,
    inquiries: Inquiries,
}

impl Loaded {
    /// The global scope comes first: it holds a profiler's wrappers, and the executable's copies of Open MPI's
    /// variables. Python loads its MPI outside that scope.
    pub fn all() -> impl Iterator<Item = Self> {
        let is_mpi = |path: &CString| {
            path.to_bytes().rsplit(|&byte| byte == b'/').next().is_some_and(|name| name.starts_with(b"libmp"))
        };
        let named = loaded_libraries().into_iter().filter(is_mpi).filter_map(|path| handle_of(&path));
        std::iter::once(libc::RTLD_DEFAULT).chain(named).filter_map(|scope| {
            // SAFETY: the handle stays open, and the inquiries take no handle of MPI.
            Some(Self { scope, inquiries: unsafe { Inquiries::find(scope, Width::Pointer) }.ok()? })
        })
    }

    pub fn version(&self) -> String {
        // SAFETY: `text` passes a buffer that is long enough.
        let version = text(|buffer, len| unsafe { self.inquiries.MPI_Get_library_version(buffer, len) });
        Vec::from_iter(version.lines().next().unwrap_or_default().split_whitespace()).join(" ")
    }

    /// A name that the MPI library itself defines. Another MPI may be in the same scope, brought by a stock HDF5.
    fn own_symbol(&self, name: &CStr) -> *mut c_void {
        let mut place = MaybeUninit::<libc::Dl_info>::zeroed();
        // SAFETY: `dladdr` fills the description in or leaves it null, and the names are only looked up.
        unsafe {
            libc::dladdr(libc::dlsym(self.scope, c"PMPI_Initialized".as_ptr()), place.as_mut_ptr());
            let path = place.assume_init().dli_fname;
            let home = if path.is_null() { None } else { handle_of(CStr::from_ptr(path)) };
            libc::dlsym(home.unwrap_or(self.scope), name.as_ptr())
        }
    }

    /// Since MPI 5 a library says which version of the standard ABI it has, or -1 if it has an interface of its own.
    fn standard_version(&self) -> Option<c_int> {
        type Ask = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
        let (mut major, mut minor) = (-1, -1);
        // SAFETY: the standard gives the function this signature, and lets it be called at any time.
        unsafe {
            let ask = std::mem::transmute::<*mut c_void, Option<Ask>>(self.own_symbol(c"MPI_Abi_get_version"))?;
            ask(&mut major, &mut minor);
        }
        (major >= 0).then_some(major)
    }

    /// A library is known by a positive sign, since a wrong guess would crash the program.
    fn known_constants(&self) -> Option<Constants> {
        match self.standard_version() {
            Some(major) => (major == 1).then_some(abi::STANDARD),
            None if is_open_mpi(&self.version()) => {
                // SAFETY: the name is only looked up.
                abi::open_mpi(|name| unsafe { libc::dlsym(self.scope, name.as_ptr()) })
            }
            // `MPI_DUP_FN` stands for this function, so every library with MPICH's interface exports it.
            None => (!self.own_symbol(c"MPIR_Dup_fn").is_null()).then_some(abi::MPICH),
        }
    }

    pub fn bind(self) -> Result<Mpi> {
        let constants = self.known_constants();
        #[cfg(feature = "site")]
        let constants = constants.or_else(|| Some(site::constants()));
        let constants = constants.ok_or_else(|| MpiError::UnknownInterface(self.version()))?;
        // SAFETY: the handle stays open, and the width is that of its interface.
        let functions = unsafe { Functions::find(self.scope, constants.width) }?;
        Ok(Mpi { inquiries: self.inquiries, functions, constants, process: std::process::id() })
    }
}

/// The handle of a library that is already loaded. It is never closed.
fn handle_of(path: &CStr) -> Option<Library> {
    // SAFETY: `RTLD_NOLOAD` runs no code.
    Some(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }).filter(|it| !it.is_null())
}

fn is_running(inquiries: &Inquiries) -> bool {
    let (mut begun, mut ended) = (0, 0);
    // SAFETY: both may be called at any time.
    unsafe {
        inquiries.MPI_Initialized(&mut begun);
        inquiries.MPI_Finalized(&mut ended);
    }
    begun != 0 && ended == 0
}

/// Whether a library's version names Open MPI, or a vendor's build of it.
fn is_open_mpi(version: &str) -> bool {
    ["Open MPI", "Spectrum MPI", "FUJITSU MPI"].iter().any(|name| version.contains(name))
}

/// The program's MPI.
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
        self.process == std::process::id() && is_running(&self.inquiries)
    }

    fn find() -> Result<Self> {
        Loaded::all().find(|loaded| is_running(&loaded.inquiries)).ok_or(MpiError::NotRunning)?.bind()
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
    use super::*;

    /// The test is linked with the MPI that `MPICC` named when `mpi-sys` was built.
    #[test]
    fn the_table_agrees_with_a_real_header() {
        // SAFETY: it may be called at any time. The call also keeps the library linked.
        unsafe { mpi_sys::MPI_Initialized(&mut 0) };
        let loaded = Loaded::all().next().expect("an MPI is linked");
        let table = loaded.known_constants().expect("it has a known interface");
        // mpi-sys has no `MPI_BYTE`. Every parallel test sends some.
        assert_eq!(Constants { byte: table.byte, ..site::constants() }, table, "{}", loaded.version());
    }

    #[test]
    fn vendors_belong_to_their_families() {
        let open = ["Open MPI v4.1.4, package: Debian OpenMPI", "FUJITSU MPI Library 4.0.0 (4.0.1fj4.0.0)"];
        let others = ["MPICH Version:\t4.0.2", "MPI VERSION    : CRAY MPICH version 8.1.21 (ANL base 3.4a2)"];
        assert_eq!([open, others].map(|versions| versions.map(is_open_mpi)), [[true; 2], [false; 2]]);
    }
}
