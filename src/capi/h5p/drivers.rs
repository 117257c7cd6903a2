//! Choosing the driver of a file access list.
//!
//! A driver that this library lacks can be chosen and asked about, since clients do that as they start. Opening a
//! file with it fails by name.

use std::rc::Rc;
use std::{mem, ptr};

use h5keel_engine::properties::{Driver, FileAccess};
use h5keel_mpi as mpi;
use h5keel_mpi::{Communicator, MPI_Comm, MPI_Info};

use super::accessors::get;
use crate::capi::args::require;
use crate::capi::h5fd::{DriverClass, RegisteredDriver};
use crate::capi::lists::{Builtin, DriverInfo, FileAccessList, Parallel, edit_list, inspect_list, register_settings};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Major, Minor, Result, api_call, args, h5fd};

/// The body of an export that chooses a driver.
#[track_caller]
pub(super) fn choose(
    name: &'static str,
    fapl_id: hid_t,
    choice: impl FnOnce(&Library) -> Result<(Driver, DriverInfo)>,
) -> herr_t {
    api_call(name, |lib| {
        let (driver, info) = choice(lib)?;
        let old = edit_list(lib, fapl_id, |list: &mut FileAccessList| {
            list.engine.driver = driver;
            Ok(mem::replace(&mut list.driver_info, info))
        });
        // Dropping it may run a registered driver's code.
        old.map(drop)
    })
}

pub(super) fn other_driver(wanted: &str) -> ApiError {
    ApiError::refused(Major::PLIST, Minor::BADVALUE, format!("the list's driver is not {wanted}"))
}

pub(super) fn driver_info(lib: &Library, fapl_id: hid_t) -> Result<DriverInfo> {
    inspect_list(lib, fapl_id, |list: &FileAccessList| Ok(list.driver_info.clone()))
}

/// Chooses POSIX I/O, which is the default.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_fapl_sec2(fapl_id: hid_t) -> herr_t {
    choose("H5Pset_fapl_sec2", fapl_id, |_| Ok((Driver::Posix, DriverInfo::None)))
}

/// Chooses the stdio driver.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_fapl_stdio(fapl_id: hid_t) -> herr_t {
    choose("H5Pset_fapl_stdio", fapl_id, |_| Ok((Driver::Stdio, DriverInfo::None)))
}

/// Chooses to keep a file in memory, and with `backing_store` to save it on close.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_fapl_core(fapl_id: hid_t, increment: size_t, backing_store: bool) -> herr_t {
    choose("H5Pset_fapl_core", fapl_id, |_| Ok((Driver::Core { increment, backing_store }, DriverInfo::None)))
}

/// Gives what `H5Pset_fapl_core` set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_fapl_core(fapl_id: hid_t, increment: *mut size_t, backing_store: *mut bool) -> herr_t {
    get("H5Pget_fapl_core", fapl_id, |file: &FileAccess| {
        let Driver::Core { increment: step, backing_store: saves } = file.driver else {
            return Err(other_driver("core"));
        };
        // SAFETY: each is null or has room.
        unsafe {
            args::put_optional(increment, step);
            args::put_optional(backing_store, saves);
        }
        Ok(())
    })
}

/// # Collective
/// # Safety
/// `comm` and `info` are null or live handles.
unsafe fn set_parallel(lib: &Library, fapl_id: hid_t, comm: MPI_Comm, info: MPI_Info) -> Result<()> {
    // First, so that a rank with a bad list does not leave its peers waiting.
    // SAFETY: the caller's contract.
    let (communicator, hints) = unsafe { (Rc::new(Communicator::duplicate(comm)?), h5keel_mpi::hints_of(info)?) };
    edit_list(lib, fapl_id, |list: &mut FileAccessList| Ok(list.parallel.replace(Parallel { communicator, hints })))
        .map(drop)
}

/// # Safety
/// `comm` and `info` are null or have room.
unsafe fn put_parallel(lib: &Library, fapl_id: hid_t, comm: *mut MPI_Comm, info: *mut MPI_Info) -> Result<()> {
    let parallel = inspect_list(lib, fapl_id, |list: &FileAccessList| Ok(list.parallel.clone()))?;
    // SAFETY: the caller's contract.
    unsafe {
        if !comm.is_null() {
            let copy = parallel.as_ref().map(|parallel| parallel.communicator.try_clone()).transpose()?;
            mpi::put_handle(comm, copy.map_or_else(mpi::null_communicator, |copy| Ok(copy.into_raw()))?)?;
        }
        if !info.is_null() {
            mpi::put_handle(info, mpi::info_of(&parallel.map(|parallel| parallel.hints).unwrap_or_default())?)?;
        }
    }
    Ok(())
}

/// Chooses parallel I/O by the ranks of `comm`, all of which make this call. Both handles are copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_fapl_mpio(fapl_id: hid_t, comm: MPI_Comm, info: MPI_Info) -> herr_t {
    // SAFETY: the handles are null or live.
    choose("H5Pset_fapl_mpio", fapl_id, |lib| unsafe {
        set_parallel(lib, fapl_id, comm, info).map(|()| (Driver::Mpi, DriverInfo::None))
    })
}

/// Gives copies of the handles that `H5Pset_fapl_mpio` set, for the caller to free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_fapl_mpio(fapl_id: hid_t, comm: *mut MPI_Comm, info: *mut MPI_Info) -> herr_t {
    api_call("H5Pget_fapl_mpio", |lib| {
        if !inspect_list(lib, fapl_id, |file: &FileAccess| Ok(file.driver == Driver::Mpi))? {
            return Err(other_driver("mpio"));
        }
        // SAFETY: each is null or has room.
        unsafe { put_parallel(lib, fapl_id, comm, info) }
    })
}

/// Sets the communicator and the hints, without choosing a driver.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_mpi_params(fapl_id: hid_t, comm: MPI_Comm, info: MPI_Info) -> herr_t {
    // SAFETY: the handles are null or live.
    api_call("H5Pset_mpi_params", |lib| unsafe { set_parallel(lib, fapl_id, comm, info) })
}

/// Gives copies of the communicator and the hints, for the caller to free, or null handles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_mpi_params(fapl_id: hid_t, comm: *mut MPI_Comm, info: *mut MPI_Info) -> herr_t {
    // SAFETY: each is null or has room.
    api_call("H5Pget_mpi_params", |lib| unsafe { put_parallel(lib, fapl_id, comm, info) })
}

/// # Safety
/// `info` is null, or what the driver expects.
unsafe fn by_class(lib: &Library, driver_id: hid_t, info: *const c_void) -> Result<(Driver, DriverInfo)> {
    match &*lib.get(driver_id)? {
        DriverClass::Builtin(driver) => {
            require(info.is_null(), "driver_info", "the library's own drivers take settings from H5Pset_fapl_*")?;
            Ok((driver.clone(), DriverInfo::None))
        }
        DriverClass::Registered(class) => {
            // SAFETY: the caller's contract.
            let driver = unsafe { RegisteredDriver::new(driver_id, class.clone(), info) }?;
            Ok((Driver::Registered, DriverInfo::Registered(Rc::new(driver))))
        }
    }
}

/// Chooses a driver by identifier. A registered one gets a copy of `driver_info`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_driver(plist_id: hid_t, driver_id: hid_t, driver_info: *const c_void) -> herr_t {
    // SAFETY: the same contract.
    choose("H5Pset_driver", plist_id, |lib| unsafe { by_class(lib, driver_id, driver_info) })
}

/// # Safety
/// `config` is null or a string.
unsafe fn by_search(lib: &Library, found: Option<hid_t>, config: *const c_char) -> Result<(Driver, DriverInfo)> {
    // SAFETY: the caller's contract, and null is allowed for any driver.
    unsafe {
        if args::optional_string(config).is_some_and(|config| !config.is_empty()) {
            return Err(ApiError::Unsupported("a driver's configuration string".into()));
        }
        by_class(lib, found.ok_or(ApiError::Unsupported("loading a driver as a plugin".into()))?, ptr::null())
    }
}

/// Chooses a driver by name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_driver_by_name(plist_id: hid_t, name: *const c_char, config: *const c_char) -> herr_t {
    // SAFETY: each is null or a string.
    choose("H5Pset_driver_by_name", plist_id, |lib| unsafe {
        by_search(lib, h5fd::find_by_name(lib, args::name(name, "driver_name")?), config)
    })
}

/// Chooses a driver by number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_driver_by_value(plist_id: hid_t, value: c_int, config: *const c_char) -> herr_t {
    // SAFETY: `config` is null or a string.
    choose("H5Pset_driver_by_value", plist_id, |lib| unsafe { by_search(lib, h5fd::find_by_value(lib, value), config) })
}

/// Gives `HDF5_DRIVER_CONFIG` if the list has its driver from `HDF5_DRIVER`, and otherwise an empty string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_driver_config_str(
    fapl_id: hid_t,
    config_buf: *mut c_char,
    buf_size: size_t,
) -> ssize_t {
    get("H5Pget_driver_config_str", fapl_id, |list: &FileAccessList| {
        let text = if let DriverInfo::Configuration(text) = list.driver_info { text } else { "" };
        // SAFETY: `config_buf` is null or has `buf_size` bytes.
        Ok(unsafe { args::put_string(config_buf, buf_size, text.as_bytes()) })
    })
}

/// Returns the identifier of the list's driver, which the caller does not close.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pget_driver(plist_id: hid_t) -> hid_t {
    get("H5Pget_driver", plist_id, |list: &FileAccessList| match &list.driver_info {
        DriverInfo::Registered(driver) => Ok(driver.id),
        _ => Ok(h5fd::builtin_id(&list.engine.driver)),
    })
}

/// Returns the list's copy of a registered driver's settings.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pget_driver_info(plist_id: hid_t) -> *const c_void {
    get("H5Pget_driver_info", plist_id, |list: &FileAccessList| match &list.driver_info {
        DriverInfo::Registered(driver) => Ok(driver.info.cast_const()),
        _ => Err(other_driver("one that the program registered")),
    })
}

/// Records the logging driver.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_fapl_log(fapl_id: hid_t, _logfile: *const c_char, _flags: u64, _buf_size: size_t) -> herr_t {
    choose("H5Pset_fapl_log", fapl_id, |_| Ok((Driver::Unsupported("log"), DriverInfo::None)))
}

/// # Safety
/// `out` is null or has room.
pub(super) unsafe fn put_list(lib: &Library, out: *mut hid_t, list: &FileAccessList) -> Result<()> {
    if !out.is_null() {
        let id = register_settings(lib, Builtin::FileAccess, list.clone())?;
        // SAFETY: the caller's contract.
        unsafe { out.write(id) };
    }
    Ok(())
}

/// Records the driver that bypasses the page cache. Zero stands for a default.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_fapl_direct(
    fapl_id: hid_t,
    alignment: size_t,
    block_size: size_t,
    cbuf_size: size_t,
) -> herr_t {
    choose("H5Pset_fapl_direct", fapl_id, |_| {
        let [alignment, block_size, buffer_size] = [(alignment, 4096), (block_size, 4096), (cbuf_size, 16 << 20)]
            .map(|(given, default)| if given == 0 { default } else { given });
        require(buffer_size % block_size == 0, "cbuf_size", "it must be a multiple of block_size")?;
        Ok((Driver::Unsupported("direct"), DriverInfo::Direct { alignment, block_size, buffer_size }))
    })
}

/// Gives what `H5Pset_fapl_direct` set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_fapl_direct(
    fapl_id: hid_t,
    boundary: *mut size_t,
    block: *mut size_t,
    cbuf: *mut size_t,
) -> herr_t {
    get("H5Pget_fapl_direct", fapl_id, |list: &FileAccessList| {
        let DriverInfo::Direct { alignment, block_size, buffer_size } = list.driver_info else {
            return Err(other_driver("direct"));
        };
        for (out, size) in [(boundary, alignment), (block, block_size), (cbuf, buffer_size)] {
            // SAFETY: each is null or has room.
            unsafe { args::put_optional(out, size) };
        }
        Ok(())
    })
}
