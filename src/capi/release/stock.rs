//! What a stock library that is loaded beside h5keel can tell, without any of it being run.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::series::{Release, Version};
use crate::capi::loaded::{Module, modules};

/// The version of `module`, if that is stock's C library. Each release holds "HDF5 library version: 1.10.8" or the like.
pub fn stock_version(module: &Module) -> Option<Version> {
    if !module.name.starts_with("libhdf5") {
        return None;
    }
    let symbol = module.find(c"H5_lib_vers_info_g").filter(|&symbol| module.holds(symbol))?;
    // SAFETY: the symbol is a terminated array of characters.
    let text = unsafe { CStr::from_ptr(symbol.cast()) };
    let mut numbers = text.to_str().ok()?.split_once(": ")?.1.split(|c: char| !c.is_ascii_digit());
    let mut next = || numbers.next()?.parse().ok();
    Some([next()?, next()?, next()?])
}

/// Where the packager of the program's stock library installs plugins, and so built that library to look for them.
pub fn stock_plugin_directory() -> Option<PathBuf> {
    modules().iter().filter(|module| Release::of_library(&module.name).is_some()).find_map(|module| {
        let (name, _) = module.name.split_once(".so.")?;
        let below = match name.strip_prefix("libhdf5_") {
            Some(debian_flavour) => format!("hdf5/{debian_flavour}/plugins"),
            None => "hdf5/plugin".into(), // conda-forge
        };
        Path::new(OsStr::from_bytes(module.path.to_bytes())).parent()?.join(below).canonicalize().ok()
    })
}
