//! H5F: files whose root stands in for a group of another. Nothing of this is stored.

use crate::capi::files::Files;
use crate::capi::lists::{Builtin, check_list};
use crate::capi::objects::{ObjectIds, file_of, locate, route_from};
use crate::capi::types::*;
use crate::capi::{Context, Major, Minor, api_call, args};

/// Makes paths that reach a group lead to the root of another file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Fmount(loc_id: hid_t, name: *const c_char, child_id: hid_t, plist_id: hid_t) -> herr_t {
    api_call("H5Fmount", |lib| {
        // SAFETY: `name` is null or a string.
        let name = unsafe { args::name(name, "name") }?;
        let child = file_of(lib, child_id)?;
        check_list(lib, plist_id, Builtin::FileMount)?;
        let mounted =
            route_from(lib, loc_id, H5P_DEFAULT).and_then(|route| Files::of(lib).open.mount(&route, name, child));
        mounted.context(Major::FILE, Minor::MOUNT, "unable to mount file")
    })
}

/// Undoes `H5Fmount`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Funmount(loc_id: hid_t, name: *const c_char) -> herr_t {
    api_call("H5Funmount", |lib| {
        // SAFETY: `name` is null or a string.
        let place = unsafe { locate(lib, loc_id, name, H5P_DEFAULT) };
        let unmounted = place.and_then(|place| Files::of(lib).open.unmount(place, &ObjectIds(lib)));
        unmounted.context(Major::FILE, Minor::MOUNT, "unable to unmount file")
    })
}
