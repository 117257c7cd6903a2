//! Deriving a class of property list, and asking about one.

use std::cell::RefCell;

use crate::capi::lists::{
    Builtin, Callback, Class, Derived, H5P_cls_close_func_t, H5P_cls_copy_func_t, H5P_cls_create_func_t, not_found,
};
use crate::capi::types::*;
use crate::capi::{api_call, args};

/// Derives a class of property list, with functions to run when a list of it is created, copied or closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pcreate_class(
    parent: hid_t,
    name: *const c_char,
    create: H5P_cls_create_func_t,
    create_data: *mut c_void,
    copy: H5P_cls_copy_func_t,
    copy_data: *mut c_void,
    close: H5P_cls_close_func_t,
    close_data: *mut c_void,
) -> hid_t {
    api_call("H5Pcreate_class", |lib| {
        let parent = (parent != H5P_DEFAULT).then(|| lib.get::<Class>(parent)).transpose()?;
        let builtin = parent.as_ref().map_or(Builtin::Root, |parent| parent.builtin);
        let derived = Derived {
            // SAFETY: `name` is null or a string.
            name: unsafe { args::nonempty_string(name, "name") }?.into(),
            parent,
            create: Callback::checked(create, create_data, "create_data")?,
            copy: Callback::checked(copy, copy_data, "copy_data")?,
            close: Callback::checked(close, close_data, "close_data")?,
        };
        Ok(lib.register(Class { builtin, derived: Some(derived), properties: RefCell::default() }))
    })
}

/// Closes a class. Its lists and subclasses stay usable.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pclose_class(plist_id: hid_t) -> herr_t {
    api_call("H5Pclose_class", |lib| lib.close::<Class>(plist_id))
}

/// Returns the name of a class, for the caller to free.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pget_class_name(pclass_id: hid_t) -> *mut c_char {
    api_call("H5Pget_class_name", |lib| args::allocated_string(lib.get::<Class>(pclass_id)?.name().to_bytes()))
}

/// Returns a new identifier for the parent of a class.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pget_class_parent(pclass_id: hid_t) -> hid_t {
    api_call("H5Pget_class_parent", |lib| {
        let parent = lib.get::<Class>(pclass_id)?.parent(lib);
        Ok(lib.register_shared(parent.ok_or(not_found("the class has no parent"))?))
    })
}
