//! H5PL: whether plugins are loaded, and from where.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::filters::filter_registry;
use super::types::*;
use super::{ApiError, Library, Result, api_call, args};

/// `index`, if the table has such an entry.
fn entry(directories: &[PathBuf], index: c_uint) -> Result<usize> {
    match directories.len() {
        len if index as usize >= len => Err(ApiError::bad_range("index", format!("{index}, of {len} plugin paths"))),
        _ => Ok(index as usize),
    }
}

fn edit(lib: &Library, change: impl FnOnce(&mut Vec<PathBuf>) -> Result<()>) -> Result<()> {
    let registry = filter_registry(lib);
    let mut settings = registry.plugin_settings();
    change(&mut settings.directories)?;
    registry.set_plugin_settings(settings);
    Ok(())
}

/// Puts `search_path` in place of the entries that `place` picks.
///
/// # Safety
/// `search_path` is null or a C string.
unsafe fn splice(
    lib: &Library,
    search_path: *const c_char,
    place: impl FnOnce(&[PathBuf]) -> Result<std::ops::Range<usize>>,
) -> Result<()> {
    // SAFETY: the caller's contract.
    let path = PathBuf::from(OsStr::from_bytes(unsafe { args::name(search_path, "search_path") }?));
    edit(lib, |directories| place(directories).map(|range| drop(directories.splice(range, [path]))))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5PLset_loading_state(plugin_control_mask: c_uint) -> herr_t {
    api_call("H5PLset_loading_state", |lib| {
        let mut settings = filter_registry(lib).plugin_settings();
        settings.kinds = if settings.forbidden { 0 } else { plugin_control_mask };
        filter_registry(lib).set_plugin_settings(settings);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5PLget_loading_state(plugin_control_mask: *mut c_uint) -> herr_t {
    api_call("H5PLget_loading_state", |lib| {
        // SAFETY: the caller's contract.
        unsafe { args::put(plugin_control_mask, filter_registry(lib).plugin_settings().kinds, "plugin_control_mask") }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5PLappend(search_path: *const c_char) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5PLappend", |lib| unsafe { splice(lib, search_path, |all| Ok(all.len()..all.len())) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5PLprepend(search_path: *const c_char) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5PLprepend", |lib| unsafe { splice(lib, search_path, |_| Ok(0..0)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5PLinsert(search_path: *const c_char, index: c_uint) -> herr_t {
    api_call("H5PLinsert", |lib| {
        let place = |all: &[PathBuf]| if index == 0 { Ok(0..0) } else { entry(all, index).map(|at| at..at) };
        // SAFETY: the caller's contract.
        unsafe { splice(lib, search_path, place) }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5PLreplace(search_path: *const c_char, index: c_uint) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5PLreplace", |lib| unsafe { splice(lib, search_path, |all| entry(all, index).map(|at| at..at + 1)) })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5PLremove(index: c_uint) -> herr_t {
    api_call("H5PLremove", |lib| edit(lib, |all| entry(all, index).map(|at| drop(all.remove(at)))))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5PLget(index: c_uint, path_buf: *mut c_char, buf_size: size_t) -> ssize_t {
    api_call("H5PLget", |lib| {
        let directories = filter_registry(lib).plugin_settings().directories;
        let path = directories[entry(&directories, index)?].as_os_str();
        // SAFETY: the caller's contract.
        Ok(unsafe { args::put_string(path_buf, buf_size, path.as_bytes()) })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5PLsize(num_paths: *mut c_uint) -> herr_t {
    api_call("H5PLsize", |lib| {
        // SAFETY: the caller's contract.
        unsafe { args::put(num_paths, filter_registry(lib).plugin_settings().directories.len() as c_uint, "num_paths") }
    })
}
