//! H5L: finding and opening the file of an external link.

use std::ffi::CStr;
use std::os::unix::ffi::OsStringExt;

use h5keel_engine::error::Error;
use h5keel_engine::properties::CloseDegree;

use crate::capi::h5f::search::candidates;
use crate::capi::h5f::{H5F_ACC_RDWR, H5F_ACC_SWMR_READ, H5F_ACC_SWMR_WRITE};
use crate::capi::h5p::{AccessList, Builtin, FileAccessList};
use crate::capi::location::Location;
use crate::capi::route::Terminated;
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Result, api_call, args};

/// The root of the file `name`, for a link in `group` to `path`.
///
/// As in stock HDF5 the file is opened as the link's own was, and so collectively from a parallel one.
pub(in crate::capi) fn open(
    lib: &Library,
    group: &Location,
    name: &[u8],
    path: &[u8],
    lapl: hid_t,
) -> Result<Location> {
    let list: AccessList = lib.settings(lapl)?;
    let mut access = list.external_access.map_or_else(|| group.file.access(), |access| *access);
    let mut flags = list
        .model
        .link
        .external_writable
        .map_or(group.file.flags(), |writable| c_uint::from(writable) | list.external_swmr);
    if let Some(callback) = list.external_callback.function {
        let (mut names, group_path) = (<[Terminated; 4]>::default(), group.current_path()?);
        let [a, b, c, d] = &mut names;
        access = lib.lend(lib.register_settings(Builtin::FileAccess, access)?, |fapl| {
            let data = list.external_callback.data;
            // SAFETY: the contract of `H5Pset_elink_cb`.
            let status = unsafe {
                callback(a.of(&group.file.name), b.of(&group_path), c.of(name), d.of(path), &raw mut flags, fapl, data)
            };
            ApiError::check_callback("external link", status)?;
            lib.settings::<FileAccessList>(fapl)
        })?;
        if flags & !(H5F_ACC_RDWR | H5F_ACC_SWMR_READ | H5F_ACC_SWMR_WRITE) != 0 {
            return Err(ApiError::bad_value("acc_flags", "a link cannot create or truncate a file"));
        }
    }

    // As in stock HDF5, the file stays open while any of its objects does, whatever becomes of its own identifiers.
    access.model.close_degree = CloseDegree::Weak;

    let mut failure = None;
    for candidate in candidates(name, &group.file, "HDF5_EXT_PREFIX", &list.model.link.external_prefix) {
        let is_there = candidate.exists();
        match lib.open_file(&candidate.into_os_string().into_vec(), flags, &access) {
            Ok(file) => return Ok(Location::root(file)),
            // Why a file that is there cannot be opened says more than that others are not.
            Err(error) if failure.as_ref().is_none_or(|(was_there, _)| is_there && !was_there) => {
                failure = Some((is_there, error))
            }
            Err(_) => {}
        }
    }
    let cause = failure.map(|(_, error)| error.root_cause().to_string()).unwrap_or_default();
    Err(Error::ExternalFile { name: String::from_utf8_lossy(name).into_owned(), cause }.into())
}

/// The file's name and the object's in the value of an external link.
pub(super) fn unpack(value: &[u8]) -> Result<[&CStr; 2]> {
    let string = |bytes| CStr::from_bytes_until_nul(bytes).ok();
    let names = value.strip_prefix(&[0]).and_then(|rest| {
        let file = string(rest)?;
        Some([file, string(&rest[file.count_bytes() + 1..])?])
    });
    names.ok_or_else(|| ApiError::bad_value("ext_linkval", "it is not the whole value of an external link"))
}

/// Points into the value of an external link, as `H5Lget_val` gave it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Lunpack_elink_val(
    ext_linkval: *const c_void,
    link_size: size_t,
    flags: *mut c_uint,
    filename: *mut *const c_char,
    obj_path: *mut *const c_char,
) -> herr_t {
    // SAFETY: the export's contract.
    api_call("H5Lunpack_elink_val", |_| unsafe {
        let [file, path] = unpack(args::array(ext_linkval.cast(), link_size, "ext_linkval")?)?;
        args::put_optional(flags, 0);
        args::put_optional(filename, file.as_ptr());
        args::put_optional(obj_path, path.as_ptr());
        Ok(())
    })
}
