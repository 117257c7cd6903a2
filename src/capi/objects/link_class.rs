//! The classes of link that a program has registered, and following a link of one.

use std::cell::RefCell;
use std::collections::BTreeMap;

use h5keel_format::message::{Link, Target};

use super::file::location_of;
use super::group::register_group;
use crate::capi::args::Terminated;
use crate::capi::files::Location;
use crate::capi::lists::Builtin;
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Major, Minor, Result, State};

pub type H5L_create_func_t = Option<unsafe extern "C" fn(*const c_char, hid_t, *const c_void, size_t, hid_t) -> herr_t>;
pub type H5L_move_func_t = Option<unsafe extern "C" fn(*const c_char, hid_t, *const c_void, size_t) -> herr_t>;
/// The callback of version 0 of the class has no transfer list, and ignores the extra argument.
pub type H5L_traverse_func_t =
    Option<unsafe extern "C" fn(*const c_char, hid_t, *const c_void, size_t, hid_t, hid_t) -> hid_t>;
pub type H5L_query_func_t =
    Option<unsafe extern "C" fn(*const c_char, *const c_void, size_t, *mut c_void, size_t) -> ssize_t>;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct H5L_class_t {
    pub version: c_int,
    pub id: c_int,
    pub comment: *const c_char,
    pub create_func: H5L_create_func_t,
    pub move_func: H5L_move_func_t,
    pub copy_func: H5L_move_func_t,
    pub trav_func: H5L_traverse_func_t,
    pub del_func: H5L_move_func_t,
    pub query_func: H5L_query_func_t,
}

/// How deeply traversal callbacks may call each other.
const MOST_NESTED: u32 = 64;

#[derive(Default)]
pub struct LinkClasses(pub RefCell<BTreeMap<u8, H5L_class_t>>);

impl State for LinkClasses {
    fn reset(&self) {
        self.0.take();
    }
}

impl LinkClasses {
    /// The class and the value of a user-defined link, if that is registered.
    pub fn of<'a>(&self, target: &'a Target) -> Option<(H5L_class_t, &'a [u8])> {
        let Target::User { class, data } = target else { return None };
        Some((*self.0.borrow().get(class)?, data))
    }
}

pub fn unregistered() -> ApiError {
    ApiError::refused(Major::LINK, Minor::NOTREGISTERED, "the link's class has not been registered")
}

pub fn traverse_user_link(lib: &Library, group: &Location, link: &Link, lapl: hid_t) -> Result<Location> {
    if link.target.class() == Target::EXTERNAL {
        return Err(ApiError::refused(Major::LINK, Minor::CANTDECODE, "its value does not name a file and a path"));
    }
    let (class, data) = lib.state::<LinkClasses>().of(&link.target).ok_or_else(unregistered)?;
    let traverse = class.trav_func.ok_or_else(unregistered)?;
    if lib.depth.get() > MOST_NESTED {
        return Err(h5keel_engine::error::Error::TooManyLinks(String::from_utf8_lossy(&link.name).into_owned()).into());
    }
    let lapl = if lapl == H5P_DEFAULT { Builtin::LinkAccess.default_list() } else { lapl };
    let found = lib.lend(register_group(lib, group.clone()), |id| {
        let mut name = Terminated::default();
        let dxpl = Builtin::Transfer.default_list();
        // SAFETY: the contract of `H5Lregister`.
        Ok(unsafe { traverse(name.of(&link.name), id, data.as_ptr().cast(), data.len(), lapl, dxpl) })
    })?;
    ApiError::check_callback("link traversal", found.min(0) as c_int)?;
    lib.lend(found, |id| location_of(lib, id))
}
