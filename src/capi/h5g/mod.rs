//! H5G: groups.

pub mod legacy;

use h5keel_engine::properties::GroupCreation;

use super::args;
use super::types::*;
use crate::capi::failure::Failure;
use crate::capi::files::Location;
use crate::capi::h5f::{flush_object, refresh_object};
use crate::capi::iteration::indexing;
use crate::capi::lists::{Builtin, register_settings, settings_of};
use crate::capi::objects::{GroupObject, locate, location_of, register_group, route_from};
use crate::capi::{Library, Major, Minor, Result, api_call};

#[repr(C)]
pub struct H5G_info_t {
    pub storage_type: c_int,
    pub nlinks: hsize_t,
    pub max_corder: i64,
    pub mounted: hbool_t,
}

const CREATE: Failure =
    Failure::new(Major::SYM, Minor::CANTCREATE, "unable to synchronously create group").formerly(Minor::CANTINIT);
const CREATE_PLAINLY: Failure = Failure::new(Major::SYM, Minor::CANTINIT, "unable to create group");
const OPEN: Failure =
    Failure::new(Major::SYM, Minor::CANTCREATE, "unable to synchronously open group").formerly(Minor::CANTOPENOBJ);
const DESCRIBE: Failure = Failure::new(Major::SYM, Minor::CANTGET, "can't synchronously retrieve group info");

unsafe fn create(lib: &Library, loc_id: hid_t, name: *const c_char, [lcpl, gcpl, gapl]: [hid_t; 3]) -> Result<hid_t> {
    // SAFETY: the caller's contract.
    let name = unsafe { args::name(name, "name") }?;
    let creation = settings_of::<GroupCreation>(lib, gcpl)?;
    let group = route_from(lib, loc_id, gapl)?
        .create(name, &settings_of(lib, lcpl)?, |parent| Ok(parent.node.create_group(&creation)?))?;
    Ok(register_group(lib, group))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Gcreate2(
    loc_id: hid_t,
    name: *const c_char,
    lcpl: hid_t,
    gcpl: hid_t,
    gapl: hid_t,
) -> hid_t {
    // SAFETY: the export's contract.
    CREATE.call("H5Gcreate2", |lib| unsafe { create(lib, loc_id, name, [lcpl, gcpl, gapl]) })
}

/// The hint is for old-style groups, which are never written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Gcreate1(loc_id: hid_t, name: *const c_char, _size_hint: size_t) -> hid_t {
    // SAFETY: the export's contract.
    CREATE_PLAINLY.call("H5Gcreate1", |lib| unsafe { create(lib, loc_id, name, [H5P_DEFAULT; 3]) })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Gcreate_anon(loc_id: hid_t, gcpl: hid_t, gapl: hid_t) -> hid_t {
    CREATE_PLAINLY.call("H5Gcreate_anon", |lib| {
        let near = route_from(lib, loc_id, gapl)?.start;
        Ok(register_group(lib, near.unnamed(near.node.create_group(&settings_of(lib, gcpl)?)?)))
    })
}

unsafe fn open(lib: &Library, loc_id: hid_t, name: *const c_char, gapl: hid_t) -> Result<hid_t> {
    // SAFETY: the caller's contract.
    let group = unsafe { locate(lib, loc_id, name, gapl) }?;
    group.node.object()?.links()?;
    Ok(register_group(lib, group))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Gopen2(loc_id: hid_t, name: *const c_char, gapl: hid_t) -> hid_t {
    // SAFETY: the export's contract.
    OPEN.call("H5Gopen2", |lib| unsafe { open(lib, loc_id, name, gapl) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Gopen1(loc_id: hid_t, name: *const c_char) -> hid_t {
    const FAILURE: Failure = Failure::new(Major::SYM, Minor::CANTOPENOBJ, "unable to open group");
    // SAFETY: the export's contract.
    FAILURE.call("H5Gopen1", |lib| unsafe { open(lib, loc_id, name, H5P_DEFAULT) })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Gclose(group_id: hid_t) -> herr_t {
    api_call("H5Gclose", |lib| lib.close::<GroupObject>(group_id))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Gget_create_plist(group_id: hid_t) -> hid_t {
    api_call("H5Gget_create_plist", |lib| {
        let group = lib.get::<GroupObject>(group_id)?.place.location();
        register_settings(lib, Builtin::GroupCreate, group.node.object()?.group_creation()?)
    })
}

/// # Collective
#[unsafe(no_mangle)]
pub extern "C" fn H5Gflush(group_id: hid_t) -> herr_t {
    api_call("H5Gflush", |lib| lib.get::<GroupObject>(group_id).and_then(|_| flush_object(lib, group_id)))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Grefresh(group_id: hid_t) -> herr_t {
    api_call("H5Grefresh", |lib| lib.get::<GroupObject>(group_id).and_then(|_| refresh_object(lib, group_id)))
}

unsafe fn describe(group: &Location, out: *mut H5G_info_t) -> Result<()> {
    let node = &group.node;
    let info = group.node.object()?.links()?.info;
    let storage_type = node.link_storage()? as c_int;
    let nlinks = node.link_count()?;
    let mounted = group.file.mounted_on(node.addr).is_some();
    // SAFETY: the caller's contract.
    unsafe { args::put(out, H5G_info_t { storage_type, nlinks, max_corder: info.next_order as i64, mounted }, "ginfo") }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Gget_info(loc_id: hid_t, ginfo: *mut H5G_info_t) -> herr_t {
    // SAFETY: the export's contract.
    DESCRIBE.call("H5Gget_info", |lib| unsafe { describe(&location_of(lib, loc_id)?, ginfo) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Gget_info_by_name(
    loc_id: hid_t,
    name: *const c_char,
    ginfo: *mut H5G_info_t,
    lapl: hid_t,
) -> herr_t {
    // SAFETY: the export's contract.
    DESCRIBE.call("H5Gget_info_by_name", |lib| unsafe { describe(&locate(lib, loc_id, name, lapl)?, ginfo) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Gget_info_by_idx(
    loc_id: hid_t,
    group_name: *const c_char,
    idx_type: H5_index_t,
    order: H5_iter_order_t,
    n: hsize_t,
    ginfo: *mut H5G_info_t,
    lapl: hid_t,
) -> herr_t {
    // SAFETY: the export's contract.
    DESCRIBE.call("H5Gget_info_by_idx", |lib| unsafe {
        let name = args::name(group_name, "group_name")?;
        describe(&route_from(lib, loc_id, lapl)?.find_nth(name, indexing(idx_type, order)?, n)?, ginfo)
    })
}
