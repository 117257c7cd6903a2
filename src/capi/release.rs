//! Which HDF5 release the calling program was built for, and the values that differ between releases.
//!
//! A prebuilt program loads a library with stock's versioned name: stock's own under a preload, or our empty
//! stand-in. A program built against our headers loads none, and those present the newest release.

use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use h5keel_mpi::loaded_libraries;

use super::Kind;
use super::types::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Release {
    V1_10,
    V1_12,
    V1_14,
    V2,
}

/// Major, minor and release numbers.
pub type Version = [c_uint; 3];

/// The release whose structures and enumerations the program uses.
pub fn release() -> Release {
    detected().0
}

/// What `H5get_libversion` reports. h5py warns unless it is exactly the version that it was built with.
pub fn version() -> Version {
    detected().1
}

/// Where the packager of the program's stock library installs plugins, and so built that library to look for them.
pub fn stock_plugin_directory() -> Option<PathBuf> {
    loaded_hdf5_libraries().iter().find_map(|(_, path)| {
        let path = Path::new(OsStr::from_bytes(path.to_bytes()));
        let (name, _) = path.file_name()?.to_str()?.split_once(".so.")?;
        let below = match name.strip_prefix("libhdf5_") {
            Some(debian_flavour) => format!("hdf5/{debian_flavour}/plugins"),
            None => "hdf5/plugin".into(), // conda-forge
        };
        path.parent()?.join(below).canonicalize().ok()
    })
}

fn detected() -> &'static (Release, Version) {
    static DETECTED: OnceLock<(Release, Version)> = OnceLock::new();
    DETECTED.get_or_init(|| {
        let loaded = loaded_hdf5_libraries();
        let release = loaded.first().map_or(Release::V2, |&(release, _)| release);
        let stated = loaded.iter().filter(|(other, _)| *other == release).find_map(|(_, path)| stated_version(path));
        (release, stated.unwrap_or(release.newest_version()))
    })
}

fn loaded_hdf5_libraries() -> Vec<(Release, CString)> {
    let with_release = |path: CString| Some((Release::of_library(&path.to_string_lossy())?, path));
    loaded_libraries().into_iter().filter_map(with_release).collect()
}

/// Reads "HDF5 library version: 1.10.8" from a stock library that is loaded, without running any of it.
fn stated_version(path: &CStr) -> Option<Version> {
    // SAFETY: `RTLD_NOLOAD` only finds what is loaded, which so stays loaded. The symbol is an array of characters.
    let text = unsafe {
        let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if handle.is_null() {
            return None;
        }
        let symbol = libc::dlsym(handle, c"H5_lib_vers_info_g".as_ptr());
        libc::dlclose(handle);
        (!symbol.is_null()).then(|| CStr::from_ptr(symbol.cast()))?
    };
    let mut numbers = text.to_str().ok()?.split_once(": ")?.1.split(|c: char| !c.is_ascii_digit());
    let mut next = || numbers.next()?.parse().ok();
    Some([next()?, next()?, next()?])
}

impl Release {
    /// The C, high-level, Fortran and C++ libraries of one release all have numbers in the same range.
    pub(super) fn of_library(path: &str) -> Option<Self> {
        let (_, numbers) = path.rsplit('/').next()?.strip_prefix("libhdf5")?.split_once(".so.")?;
        match numbers.split('.').next()?.parse::<u32>().ok()? {
            100..200 => Some(Self::V1_10),
            200..300 => Some(Self::V1_12),
            300..320 => Some(Self::V1_14),
            320.. => Some(Self::V2),
            _ => None,
        }
    }

    pub(super) fn newest_version(self) -> Version {
        match self {
            Self::V1_10 => [1, 10, 11],
            Self::V1_12 => [1, 12, 3],
            Self::V1_14 => [1, 14, 6],
            Self::V2 => [2, 2, 0],
        }
    }

    /// `H5F_LIBVER_LATEST`.
    pub fn latest_format(self) -> c_int {
        self as c_int + 2
    }

    /// The `H5I_type_t` of `kind`, or -1 if this release has none.
    pub fn kind_to_c(self, kind: Kind) -> c_int {
        match (self, kind) {
            _ if kind >= Kind::FIRST_USER => kind.number(),
            (Self::V1_10, _) => KINDS_OF_1_10.iter().position(|&old| old == Some(kind)).map_or(-1, |i| i as c_int + 1),
            _ => kind.number(),
        }
    }

    pub fn kind_from_c(self, number: c_int) -> Option<Kind> {
        let kind = Kind::new(number)?;
        if self == Self::V1_10 && kind < Kind::FIRST_USER {
            *KINDS_OF_1_10.get(number as usize - 1)?
        } else {
            Some(kind)
        }
    }
}

/// From 1 up. The gap is `H5I_REFERENCE`, which never had identifiers.
const KINDS_OF_1_10: [Option<Kind>; 13] = [
    Some(Kind::FILE),
    Some(Kind::GROUP),
    Some(Kind::DATATYPE),
    Some(Kind::DATASPACE),
    Some(Kind::DATASET),
    Some(Kind::ATTRIBUTE),
    None,
    Some(Kind::DRIVER),
    Some(Kind::PROPERTY_CLASS),
    Some(Kind::PROPERTY_LIST),
    Some(Kind::ERROR_CLASS),
    Some(Kind::ERROR_MESSAGE),
    Some(Kind::ERROR_STACK),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_name_gives_the_release() {
        for (path, expected) in [
            ("/usr/lib/libhdf5_mpich.so.103", Some(Release::V1_10)),
            ("libhdf5_hl.so.200.1.0", Some(Release::V1_12)),
            ("h5py.libs/libhdf5-0d1e2f3a.so.310.5.1", Some(Release::V1_14)),
            ("libhdf5.so.320", Some(Release::V2)),
            ("libhdf5.so", None),
            ("/libhdf5.so.103/libc.so.6", None),
        ] {
            assert_eq!(Release::of_library(path), expected, "{path}");
        }
    }

    #[test]
    fn identifier_types_shift_after_1_10() {
        assert_eq!(Release::V1_10.kind_to_c(Kind::ATTRIBUTE), 6);
        assert_eq!(Release::V1_10.kind_from_c(10), Some(Kind::PROPERTY_LIST));
        assert_eq!(Release::V1_12.kind_to_c(Kind::ATTRIBUTE), 7);
    }
}
