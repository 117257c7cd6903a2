//! The search of directories for a filter's shared library.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use libloading::Library;

use super::foreign::Class;

/// `H5PL_TYPE_FILTER`.
const FILTER: c_int = 0;

pub fn find(directories: &[PathBuf], id: u16) -> Option<Class> {
    directories.iter().flat_map(|directory| libraries(directory)).find_map(|path| load(&path, id))
}

/// Sorted, so that every rank picks the same of two plugins for one filter.
fn libraries(directory: &Path) -> Vec<PathBuf> {
    let is_library = |name: &[u8]| name.starts_with(b"lib") && name.windows(3).any(|part| part == b".so");
    let entries = std::fs::read_dir(directory).into_iter().flatten().flatten();
    let mut paths: Vec<_> =
        entries.filter(|entry| is_library(entry.file_name().as_bytes())).map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// As in stock, a file that does not load or is no filter plugin is passed over.
fn load(path: &Path, id: u16) -> Option<Class> {
    // SAFETY: the user vouches for the libraries on the plugin path, and these names have HDF5's signatures.
    unsafe {
        let library = Library::new(path).ok()?;
        if library.get::<unsafe extern "C" fn() -> c_int>(b"H5PLget_plugin_type\0").ok()?() != FILTER {
            return None;
        }
        let info = library.get::<unsafe extern "C" fn() -> *const c_void>(b"H5PLget_plugin_info\0").ok()?();
        let class = (!info.is_null()).then(|| Class::from_c(info))?.ok().filter(|class| class.id == id)?;
        // It stays loaded for good: a plugin that has run may have left threads or exit handlers.
        std::mem::forget(library);
        Some(class)
    }
}
