//! The value and the callbacks of a property that a program has added by name.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};

use crate::capi::args::require;
use crate::capi::types::*;
use crate::capi::{ApiError, Result};

pub type H5P_prp_cb1_t = Option<unsafe extern "C" fn(name: *const c_char, size: size_t, value: *mut c_void) -> herr_t>;
pub type H5P_prp_cb2_t =
    Option<unsafe extern "C" fn(prop_id: hid_t, name: *const c_char, size: size_t, value: *mut c_void) -> herr_t>;
pub type H5P_prp_compare_func_t =
    Option<unsafe extern "C" fn(value1: *const c_void, value2: *const c_void, size: size_t) -> c_int>;

pub type Properties = BTreeMap<CString, Property>;

/// Callbacks run on a copy, so that none runs while its list is borrowed.
#[derive(Clone)]
pub struct Property {
    pub value: Vec<u8>,
    pub hooks: PropertyHooks,
}

#[derive(Clone, Copy, PartialEq)]
pub struct PropertyHooks {
    pub create: H5P_prp_cb1_t,
    pub set: H5P_prp_cb2_t,
    pub get: H5P_prp_cb2_t,
    pub delete: H5P_prp_cb2_t,
    pub copy: H5P_prp_cb1_t,
    pub compare: H5P_prp_compare_func_t,
    pub close: H5P_prp_cb1_t,
}

impl PartialEq for Property {
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (&self.value, &other.value);
        // SAFETY: the program's callback, given two values of its property.
        let by_hook = |compare: unsafe extern "C" fn(_, _, _) -> c_int| unsafe {
            compare(a.as_ptr().cast::<c_void>(), b.as_ptr().cast::<c_void>(), a.len()) == 0
        };
        self.hooks == other.hooks && a.len() == b.len() && self.hooks.compare.map_or(a == b, by_hook)
    }
}

impl Property {
    pub fn run(&mut self, hook: H5P_prp_cb1_t, name: &CStr) -> Result<()> {
        // SAFETY: the program's callback, given a value of its property.
        let status = hook.map(|hook| unsafe { hook(name.as_ptr(), self.value.len(), self.value.as_mut_ptr().cast()) });
        ApiError::check_callback("property", status.unwrap_or(0)).map(drop)
    }

    pub fn run_in(&mut self, list: hid_t, hook: H5P_prp_cb2_t, name: &CStr) -> Result<()> {
        let size = self.value.len();
        let value = self.value.as_mut_ptr().cast();
        // SAFETY: as in `run`.
        let status = hook.map(|hook| unsafe { hook(list, name.as_ptr(), size, value) });
        ApiError::check_callback("property", status.unwrap_or(0)).map(drop)
    }

    pub fn with_value(self) -> Result<Self> {
        require(!self.value.is_empty(), "name", "the property has no value, for its size is zero").map(|()| self)
    }
}

fn run_all(mut properties: Properties, hook: fn(&PropertyHooks) -> H5P_prp_cb1_t) -> Result<Properties> {
    properties.iter_mut().try_for_each(|(name, property)| property.run(hook(&property.hooks), name))?;
    Ok(properties)
}

pub fn created(properties: Properties) -> Result<Properties> {
    run_all(properties, |hooks| hooks.create)
}

pub fn copied(properties: Properties) -> Result<Properties> {
    run_all(properties, |hooks| hooks.copy)
}

pub fn close_all(properties: Properties) {
    for (name, mut property) in properties {
        // As in stock HDF5, the list closes whatever a callback says.
        let _ = property.run(property.hooks.close, &name);
    }
}
