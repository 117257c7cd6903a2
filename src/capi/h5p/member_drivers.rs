//! Choosing the family, multi and split drivers, which spread a file over several members.

use std::ffi::CString;
use std::rc::Rc;

use h5keel_engine::properties::Driver;

use super::drivers::{choose, driver_info, other_driver, put_list};
use crate::capi::args::{require, require_range};
use crate::capi::lists::{DriverInfo, FileAccessList, MEMORY_TYPES, MultiMember, inspect_list, settings_of};
use crate::capi::types::*;
use crate::capi::{Library, Result, api_call, args};

/// By default a member has the sec2 driver, whatever `HDF5_DRIVER` says.
fn member_list(lib: &Library, id: hid_t) -> Result<FileAccessList> {
    if id == H5P_DEFAULT { Ok(FileAccessList::default()) } else { settings_of(lib, id) }
}

/// Chooses the driver that cuts a file into members of one size.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_fapl_family(fapl_id: hid_t, memb_size: hsize_t, memb_fapl_id: hid_t) -> herr_t {
    choose("H5Pset_fapl_family", fapl_id, |lib| {
        let member = Rc::new(member_list(lib, memb_fapl_id)?);
        Ok((Driver::Family, DriverInfo::Family { member_size: memb_size, member }))
    })
}

/// Gives what `H5Pset_fapl_family` set. The caller closes the members' list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_fapl_family(
    fapl_id: hid_t,
    memb_size: *mut hsize_t,
    memb_fapl_id: *mut hid_t,
) -> herr_t {
    api_call("H5Pget_fapl_family", |lib| {
        let DriverInfo::Family { member_size, member } = driver_info(lib, fapl_id)? else {
            return Err(other_driver("family"));
        };
        // SAFETY: each is null or has room.
        unsafe {
            args::put_optional(memb_size, member_size);
            put_list(lib, memb_fapl_id, &member)
        }
    })
}

/// Chooses the driver that keeps each kind of data in a file of its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_fapl_multi(
    fapl_id: hid_t,
    memb_map: *const c_int,
    memb_fapl: *const hid_t,
    memb_name: *const *const c_char,
    memb_addr: *const haddr_t,
    relax: bool,
) -> herr_t {
    choose("H5Pset_fapl_multi", fapl_id, |lib| {
        let mut members = MultiMember::defaults();
        for (kind, member) in members.iter_mut().enumerate() {
            // SAFETY: each array is null or has a member for each kind, and each name is null or a string.
            unsafe {
                member.kept_with = item(memb_map, kind).unwrap_or(member.kept_with);
                // Programs leave the lists of unused members invalid.
                member.access = item(memb_fapl, kind).and_then(|id| member_list(lib, id).ok()).unwrap_or_default();
                if let Some(name) = item(memb_name, kind) {
                    member.name = args::optional_string(name).map(CString::from);
                }
                member.addr = item(memb_addr, kind).unwrap_or(member.addr);
            }
        }
        let is_known = |member: &MultiMember| (0..MEMORY_TYPES as c_int).contains(&member.kept_with);
        require_range(members.iter().all(is_known), "memb_map", "it names an unknown kind of data")?;
        let owner = |kind: usize| Some(members[kind].kept_with as usize).filter(|owner| *owner > 0).unwrap_or(kind);
        let is_named = |kind| members[owner(kind)].name.as_ref().is_some_and(|name| !name.is_empty());
        require((1..MEMORY_TYPES).all(is_named), "memb_name", "a member that is in use has no name")?;
        Ok((Driver::Multi, DriverInfo::Multi { members: Rc::new(members), relax }))
    })
}

/// # Safety
/// `array` is null or has more than `index` members.
unsafe fn item<T: Copy>(array: *const T, index: usize) -> Option<T> {
    // SAFETY: the caller's contract.
    (!array.is_null()).then(|| unsafe { *array.add(index) })
}

/// Chooses the multi driver with two files: one for metadata and one for raw data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_fapl_split(
    fapl: hid_t,
    meta_ext: *const c_char,
    meta_plist_id: hid_t,
    raw_ext: *const c_char,
    raw_plist_id: hid_t,
) -> herr_t {
    choose("H5Pset_fapl_split", fapl, |lib| {
        // SAFETY: each extension is null or a string.
        let (meta, raw) = unsafe { (args::optional_string(meta_ext), args::optional_string(raw_ext)) };
        let files = [(meta, member_list(lib, meta_plist_id)?), (raw, member_list(lib, raw_plist_id)?)];
        Ok((Driver::Multi, DriverInfo::Multi { members: MultiMember::split(files).into(), relax: true }))
    })
}

/// Gives what `H5Pset_fapl_multi` set. The caller closes the lists and frees the names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_fapl_multi(
    fapl_id: hid_t,
    memb_map: *mut c_int,
    memb_fapl: *mut hid_t,
    memb_name: *mut *mut c_char,
    memb_addr: *mut haddr_t,
    relax: *mut bool,
) -> herr_t {
    api_call("H5Pget_fapl_multi", |lib| {
        let (members, is_relaxed) = inspect_list(lib, fapl_id, |list: &FileAccessList| {
            if list.engine.driver == Driver::Multi { Ok(list.multi_members()) } else { Err(other_driver("multi")) }
        })?;
        // SAFETY: each array is null or has room for each kind, and `relax` is null or has room.
        unsafe {
            args::put_array(memb_map, &(*members).each_ref().map(|member| member.kept_with));
            args::put_array(memb_addr, &(*members).each_ref().map(|member| member.addr));
            args::put_optional(relax, is_relaxed);
            for (kind, member) in members.iter().enumerate() {
                if !memb_fapl.is_null() {
                    put_list(lib, memb_fapl.add(kind), &member.access)?;
                }
                if !memb_name.is_null() {
                    let name = member.name.as_ref().map(|name| args::allocated_string(name.to_bytes())).transpose()?;
                    memb_name.add(kind).write(name.unwrap_or_default());
                }
            }
        }
        Ok(())
    })
}
