//! H5FD: the identifiers of file drivers, and the drivers that a program registers.

use std::ffi::{CString, c_ulong};
use std::ptr;
use std::rc::Rc;

use h5keel_engine::properties::Driver;

use super::release::{Release, release};
use super::types::*;
use super::{ApiError, Kind, Library, Major, Minor, Object, Result, api_call, api_call_keeping_errors, args};

/// Defines [`BUILTIN`], and for each driver the global of HDF5 2.x and the function of earlier releases.
macro_rules! drivers {
    ($($value:literal $name:literal $($global:ident)?, $init:ident => $driver:expr;)*) => {
        /// Each driver's `H5FD_class_value_t`, which is also the index of its identifier, and its name.
        const BUILTIN: &[(usize, &str, Driver)] = &[$(($value, $name, $driver),)*];

        $(
            $(
                #[unsafe(no_mangle)]
                static $global: GlobalId = GlobalId::new(Kind::DRIVER.predefined($value));
            )?

            #[doc = concat!("Returns the identifier of the ", $name, " driver.")]
            #[unsafe(no_mangle)]
            pub extern "C" fn $init() -> hid_t {
                Kind::DRIVER.predefined($value)
            }
        )*
    };
}

drivers! {
    0 "sec2" H5FD_SEC2_id_g, H5FD_sec2_init => Driver::Posix;
    1 "core" H5FD_CORE_id_g, H5FD_core_init => Driver::Core { increment: 1 << 20, backing_store: true };
    2 "log" H5FD_LOG_id_g, H5FD_log_init => Driver::Unsupported("log");
    3 "family" H5FD_FAMILY_id_g, H5FD_family_init => Driver::Family;
    4 "multi" H5FD_MULTI_id_g, H5FD_multi_init => Driver::Multi;
    5 "stdio" H5FD_STDIO_id_g, H5FD_stdio_init => Driver::Stdio;
    6 "splitter" H5FD_SPLITTER_id_g, H5FD_splitter_init => Driver::Unsupported("splitter");
    7 "mpio" H5FD_MPIO_id_g, H5FD_mpio_init => Driver::Mpi;
    8 "direct" H5FD_DIRECT_id_g, H5FD_direct_init => Driver::Unsupported("direct");
    9 "mirror", H5FD_mirror_init => Driver::Unsupported("mirror");
    10 "hdfs", H5FD_hdfs_init => Driver::Unsupported("hdfs");
    11 "ros3" H5FD_ROS3_id_g, H5FD_ros3_init => Driver::Unsupported("ros3");
    12 "subfiling", H5FD_subfiling_init => Driver::Unsupported("subfiling");
    13 "ioc", H5FD_ioc_init => Driver::Unsupported("ioc");
    14 "onion" H5FD_ONION_id_g, H5FD_onion_init => Driver::Unsupported("onion");
}

/// A file as a registered driver sees it. The driver allocates it, with fields of its own after these.
#[repr(C)]
pub struct H5FD_t {
    pub driver_id: hid_t,
    pub cls: *const c_void,
    pub fileno: c_ulong,
    pub access_flags: c_uint,
    pub feature_flags: c_ulong,
    pub maxaddr: haddr_t,
    pub base_addr: haddr_t,
    pub threshold: hsize_t,
    pub alignment: hsize_t,
    pub paged_aggr: bool,
}

/// A function that this library never calls.
type Unused = Option<unsafe extern "C" fn()>;

/// The part of `H5FD_class_t` from `name` to `write`, which all releases lay out alike.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Operations {
    name: *const c_char,
    pub maxaddr: haddr_t,
    pub fc_degree: c_int,
    terminate: Option<unsafe extern "C" fn() -> herr_t>,
    superblock: [Unused; 3],
    fapl_size: size_t,
    fapl_get: Unused,
    fapl_copy: Option<unsafe extern "C" fn(fapl: *const c_void) -> *mut c_void>,
    fapl_free: Option<unsafe extern "C" fn(fapl: *mut c_void) -> herr_t>,
    dxpl_size: size_t,
    dxpl: [Unused; 2],
    pub open:
        Option<unsafe extern "C" fn(name: *const c_char, flags: c_uint, fapl: hid_t, maxaddr: haddr_t) -> *mut H5FD_t>,
    pub close: Option<unsafe extern "C" fn(*mut H5FD_t) -> herr_t>,
    pub cmp: Option<unsafe extern "C" fn(*const H5FD_t, *const H5FD_t) -> c_int>,
    pub query: Option<unsafe extern "C" fn(*const H5FD_t, flags: *mut c_ulong) -> herr_t>,
    allocation: [Unused; 3],
    pub get_eoa: Option<unsafe extern "C" fn(*const H5FD_t, kind: c_int) -> haddr_t>,
    pub set_eoa: Option<unsafe extern "C" fn(*mut H5FD_t, kind: c_int, addr: haddr_t) -> herr_t>,
    pub get_eof: Option<unsafe extern "C" fn(*const H5FD_t, kind: c_int) -> haddr_t>,
    pub get_handle: Option<unsafe extern "C" fn(*mut H5FD_t, fapl: hid_t, handle: *mut *mut c_void) -> herr_t>,
    pub read:
        Option<unsafe extern "C" fn(*mut H5FD_t, kind: c_int, dxpl: hid_t, haddr_t, size_t, *mut c_void) -> herr_t>,
    pub write:
        Option<unsafe extern "C" fn(*mut H5FD_t, kind: c_int, dxpl: hid_t, haddr_t, size_t, *const c_void) -> herr_t>,
}

/// The part of `H5FD_class_t` from `flush` to `unlock`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Upkeep {
    pub flush: Option<unsafe extern "C" fn(*mut H5FD_t, dxpl: hid_t, closing: bool) -> herr_t>,
    pub truncate: Option<unsafe extern "C" fn(*mut H5FD_t, dxpl: hid_t, closing: bool) -> herr_t>,
    pub lock: Option<unsafe extern "C" fn(*mut H5FD_t, rw: bool) -> herr_t>,
    pub unlock: Option<unsafe extern "C" fn(*mut H5FD_t) -> herr_t>,
}

/// How `H5FD_class_t` starts in HDF5 1.10 and 1.12.
#[repr(C)]
struct OldClass {
    operations: Operations,
    upkeep: Upkeep,
}

/// How `H5FD_class_t` starts from HDF5 1.14 on.
#[repr(C)]
struct NewClass {
    version: c_uint,
    value: c_int,
    operations: Operations,
    vectors_and_selections: [Unused; 4],
    upkeep: Upkeep,
}

/// A copy of a program's `H5FD_class_t`. It has `open`, `close`, `get_eoa`, `set_eoa`, `get_eof`, `read` and `write`.
pub struct RegisteredClass {
    pub name: CString,
    value: Option<c_int>,
    pub operations: Operations,
    pub upkeep: Upkeep,
}

impl Drop for RegisteredClass {
    fn drop(&mut self) {
        // SAFETY: the contract of `H5FDregister`.
        self.operations.terminate.map(|terminate| unsafe { terminate() });
    }
}

pub(super) enum DriverClass {
    Builtin(Driver),
    Registered(Rc<RegisteredClass>),
}

impl Object for DriverClass {
    const KIND: Kind = Kind::DRIVER;

    fn predefined(index: usize) -> Option<Self> {
        BUILTIN.iter().find(|(value, ..)| *value == index).map(|(.., driver)| Self::Builtin(driver.clone()))
    }
}

/// A registered driver, with the copy of its settings that a file access list holds.
pub struct RegisteredDriver {
    pub id: hid_t,
    pub class: Rc<RegisteredClass>,
    pub info: *mut c_void,
}

impl RegisteredDriver {
    /// # Safety
    /// `info` is null, or what the driver expects.
    pub(super) unsafe fn new(id: hid_t, class: Rc<RegisteredClass>, info: *const c_void) -> Result<Self> {
        let Operations { fapl_copy, fapl_size, .. } = class.operations;
        // SAFETY: the caller's contract, and that of `H5FDregister`.
        let copy = unsafe {
            match fapl_copy {
                _ if info.is_null() => ptr::null_mut(),
                Some(copy) => copy(info),
                None if fapl_size > 0 => libc::memcpy(args::allocate(fapl_size)?, info, fapl_size),
                None => ptr::null_mut(),
            }
        };
        if copy.is_null() != info.is_null() {
            return Err(ApiError::refused(Major::VFL, Minor::CANTCOPY, "the driver did not copy its settings"));
        }
        Ok(Self { id, class, info: copy })
    }
}

impl PartialEq for RegisteredDriver {
    fn eq(&self, other: &Self) -> bool {
        (self.id, self.info) == (other.id, other.info)
    }
}

impl Drop for RegisteredDriver {
    fn drop(&mut self) {
        // SAFETY: `info` is our copy, made by the driver or by `malloc`.
        unsafe {
            match self.class.operations.fapl_free {
                Some(free) if !self.info.is_null() => _ = free(self.info),
                _ => libc::free(self.info),
            }
        }
    }
}

pub(super) fn builtin_id(driver: &Driver) -> hid_t {
    let is_it = |candidate: &Driver| {
        matches!((candidate, driver), (Driver::Core { .. }, Driver::Core { .. })) || candidate == driver
    };
    BUILTIN
        .iter()
        .find(|(.., candidate)| is_it(candidate))
        .map_or(H5I_INVALID_HID, |&(value, ..)| Kind::DRIVER.predefined(value))
}

fn find(lib: &Library, matches: impl Fn(&[u8], Option<c_int>) -> bool) -> Option<hid_t> {
    let builtin = BUILTIN.iter().find(|&&(value, name, _)| matches(name.as_bytes(), Some(value as c_int)));
    builtin.map(|&(value, ..)| Kind::DRIVER.predefined(value)).or_else(|| {
        lib.ids_of(Kind::DRIVER).into_iter().find(|&id| match lib.find(id).as_deref() {
            Some(DriverClass::Registered(class)) => matches(class.name.to_bytes(), class.value),
            _ => false,
        })
    })
}

pub(super) fn find_by_name(lib: &Library, wanted: &[u8]) -> Option<hid_t> {
    find(lib, |name, _| name == wanted)
}

pub(super) fn find_by_value(lib: &Library, wanted: c_int) -> Option<hid_t> {
    find(lib, |_, value| value == Some(wanted))
}

/// Returns what `op` does. HDF5 1.14's headers name each driver through this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5FDperform_init(op: Option<unsafe extern "C" fn() -> hid_t>) -> hid_t {
    // SAFETY: the caller's callback.
    api_call_keeping_errors("H5FDperform_init", |_| Ok(unsafe { op.ok_or(ApiError::Null("op"))?() }))
}

/// Registers a driver. `cls` is an `H5FD_class_t` of the release that the program was built for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5FDregister(cls: *const c_void) -> hid_t {
    api_call("H5FDregister", |lib| {
        // SAFETY: `cls` is null or points to the structure.
        let (value, operations, upkeep) = unsafe {
            if release() >= Release::V1_14 {
                args::input::<NewClass>(cls.cast(), "cls").map(|new| (Some(new.value), new.operations, new.upkeep))?
            } else {
                args::input::<OldClass>(cls.cast(), "cls").map(|old| (None, old.operations, old.upkeep))?
            }
        };
        let required = [
            ("open", operations.open.is_some()),
            ("close", operations.close.is_some()),
            ("get_eoa", operations.get_eoa.is_some()),
            ("set_eoa", operations.set_eoa.is_some()),
            ("get_eof", operations.get_eof.is_some()),
            ("read", operations.read.is_some()),
            ("write", operations.write.is_some()),
        ];
        if let Some((name, _)) = required.iter().find(|(_, is_given)| !is_given) {
            return Err(ApiError::bad_value("cls", format!("it has no {name} function")));
        }
        // SAFETY: the name is null or a string.
        let name = unsafe { args::optional_string(operations.name) }.unwrap_or_default().into();
        Ok(lib.register(DriverClass::Registered(Rc::new(RegisteredClass { name, value, operations, upkeep }))))
    })
}

/// Closes a driver's identifier. Lists and files that use the driver keep it.
#[unsafe(no_mangle)]
pub extern "C" fn H5FDunregister(driver_id: hid_t) -> herr_t {
    api_call("H5FDunregister", |lib| lib.close::<DriverClass>(driver_id))
}

/// The `H5FD_FEAT_*` bits that stock's driver of this kind has before a file is open.
pub(super) fn features(driver: &Driver) -> c_ulong {
    const AGGREGATES: c_ulong = 0x11;
    const ACCUMULATES: c_ulong = 0x06;
    const DATA_SIEVE: c_ulong = 0x08;
    const POSIX_HANDLE: c_ulong = 0x80;
    const HAS_MPI: c_ulong = 0x100;
    const ALLOCATES_EARLY: c_ulong = 0x200;
    const TAKES_IMAGES: c_ulong = 0xc00;
    const SWMR: c_ulong = 0x1000;
    const PAGES_BY_KIND: c_ulong = 0x6000;
    const ORDINARY_FILE: c_ulong = 0x8000;
    const SERIAL: c_ulong = AGGREGATES | ACCUMULATES | DATA_SIEVE;
    match driver {
        Driver::Posix | Driver::Unsupported("log") => SERIAL | POSIX_HANDLE | SWMR | ORDINARY_FILE,
        Driver::Stdio | Driver::Unsupported("direct") => SERIAL | ORDINARY_FILE,
        Driver::Core { .. } => SERIAL | TAKES_IMAGES,
        // A program that asks for subfiling gets a file of the MPI driver.
        Driver::Mpi | Driver::Unsupported("subfiling") => {
            AGGREGATES | HAS_MPI | ORDINARY_FILE | if release() < Release::V1_14 { ALLOCATES_EARLY } else { 0 }
        }
        Driver::Unsupported("ioc") => AGGREGATES | HAS_MPI,
        Driver::Family | Driver::Unsupported("mirror") => SERIAL,
        Driver::Multi => 0x10 | DATA_SIEVE | PAGES_BY_KIND,
        Driver::Unsupported("ros3" | "hdfs") => DATA_SIEVE,
        Driver::Unsupported(_) | Driver::Registered => 0,
    }
}

/// Gives the features of a driver, without a file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5FDdriver_query(driver_id: hid_t, flags: *mut c_ulong) -> herr_t {
    api_call("H5FDdriver_query", |lib| {
        args::not_null(flags, "flags")?;
        let mut found = 0;
        match &*lib.get::<DriverClass>(driver_id)? {
            DriverClass::Builtin(driver) => found = features(driver),
            DriverClass::Registered(class) => {
                // SAFETY: the contract of `H5FDregister`, by which the file may be null.
                let status = class.operations.query.map(|query| unsafe { query(ptr::null(), &raw mut found) });
                ApiError::check_callback("driver's query", status.unwrap_or(0))?;
            }
        }
        // SAFETY: `flags` has room.
        unsafe { args::put(flags, found, "flags") }
    })
}

/// Tells whether a driver of some name has an identifier.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5FDis_driver_registered_by_name(driver_name: *const c_char) -> htri_t {
    api_call("H5FDis_driver_registered_by_name", |lib| {
        // SAFETY: `driver_name` is null or a string.
        Ok(find_by_name(lib, unsafe { args::name(driver_name, "driver_name") }?).is_some())
    })
}

/// Tells whether a driver of some number has an identifier.
#[unsafe(no_mangle)]
pub extern "C" fn H5FDis_driver_registered_by_value(driver_value: c_int) -> htri_t {
    api_call("H5FDis_driver_registered_by_value", |lib| Ok(find_by_value(lib, driver_value).is_some()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The whole structures are 280 and 336 bytes. Both end with seven integers, the newer after two more functions.
    #[test]
    fn the_classes_have_the_sizes_of_stock() {
        assert_eq!((size_of::<OldClass>() + 32, size_of::<NewClass>() + 16 + 32), (280, 336));
    }
}
