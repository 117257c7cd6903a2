//! Properties that a program adds by name to a list or a class.

use std::cell::RefCell;
use std::ffi::{CStr, CString};

use crate::capi::lists::{
    Class, H5P_prp_cb1_t, H5P_prp_cb2_t, H5P_prp_compare_func_t, List, Properties, Property, PropertyHooks,
    editable_list, not_found,
};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Major, Minor, Reply, Result, api_call, args};

pub type H5P_iterate_t = Option<unsafe extern "C" fn(id: hid_t, name: *const c_char, data: *mut c_void) -> herr_t>;

/// The names of a list's properties, first those that its class lacks, or of those that a new list of a class would have.
fn visible(lib: &Library, id: hid_t) -> Result<Vec<CString>> {
    if let Some(class) = lib.find::<Class>(id) {
        return Ok(class.inherited_properties(lib).into_keys().collect());
    }
    let list = lib.get::<List>(id)?;
    let inherited = list.class.inherited_properties(lib);
    let mut names: Vec<_> = list.properties.borrow().keys().cloned().collect();
    names.sort_by_key(|name| inherited.contains_key(name));
    Ok(names)
}

fn missing(name: &CStr) -> ApiError {
    not_found(format!("the program has added no property named {name:?}"))
}

fn look_up(lib: &Library, id: hid_t, name: &CStr) -> Result<Option<Property>> {
    match lib.find::<Class>(id) {
        Some(class) => Ok(class.lineage(lib).find_map(|class| class.properties.borrow().get(name).cloned())),
        None => Ok(lib.get::<List>(id)?.properties.borrow().get(name).cloned()),
    }
}

fn find(lib: &Library, id: hid_t, name: &CStr) -> Result<Property> {
    look_up(lib, id, name)?.ok_or_else(|| missing(name))
}

/// Runs an export that takes the name of a property.
///
/// # Safety
/// `name` is null or a string.
#[track_caller]
unsafe fn named<T: Reply>(
    export: &'static str,
    name: *const c_char,
    body: impl FnOnce(&Library, &CStr) -> Result<T>,
) -> T::C {
    // SAFETY: the caller's contract.
    api_call(export, |lib| body(lib, unsafe { args::nonempty_string(name, "name") }?))
}

fn add(properties: &RefCell<Properties>, name: &CStr, value: &[u8], hooks: PropertyHooks) -> Result<()> {
    if properties.borrow().contains_key(name) {
        return Err(ApiError::refused(Major::PLIST, Minor::EXISTS, format!("property {name:?} already exists")));
    }
    properties.borrow_mut().insert(name.into(), Property { value: value.into(), hooks });
    Ok(())
}

/// Adds a property to the lists that will be created from a class.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pregister2(
    cls_id: hid_t,
    name: *const c_char,
    size: size_t,
    def_value: *mut c_void,
    create: H5P_prp_cb1_t,
    set: H5P_prp_cb2_t,
    get: H5P_prp_cb2_t,
    delete: H5P_prp_cb2_t,
    copy: H5P_prp_cb1_t,
    compare: H5P_prp_compare_func_t,
    close: H5P_prp_cb1_t,
) -> herr_t {
    let hooks = PropertyHooks { create, set, get, delete, copy, compare, close };
    // SAFETY: `name` is null or a string, and `def_value` is null or has `size` bytes.
    unsafe {
        named("H5Pregister2", name, |lib, name| {
            add(&lib.get::<Class>(cls_id)?.properties, name, args::array(def_value.cast(), size, "def_value")?, hooks)
        })
    }
}

/// `H5Pregister2` without a comparison.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pregister1(
    cls_id: hid_t,
    name: *const c_char,
    size: size_t,
    def_value: *mut c_void,
    create: H5P_prp_cb1_t,
    set: H5P_prp_cb2_t,
    get: H5P_prp_cb2_t,
    delete: H5P_prp_cb2_t,
    copy: H5P_prp_cb1_t,
    close: H5P_prp_cb1_t,
) -> herr_t {
    // SAFETY: the same contract.
    unsafe { H5Pregister2(cls_id, name, size, def_value, create, set, get, delete, copy, None, close) }
}

/// Adds a property to one list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pinsert2(
    plist_id: hid_t,
    name: *const c_char,
    size: size_t,
    value: *mut c_void,
    set: H5P_prp_cb2_t,
    get: H5P_prp_cb2_t,
    delete: H5P_prp_cb2_t,
    copy: H5P_prp_cb1_t,
    compare: H5P_prp_compare_func_t,
    close: H5P_prp_cb1_t,
) -> herr_t {
    let hooks = PropertyHooks { create: None, set, get, delete, copy, compare, close };
    // SAFETY: `name` is null or a string, and `value` is null or has `size` bytes.
    unsafe {
        named("H5Pinsert2", name, |lib, name| {
            add(&editable_list(lib, plist_id)?.properties, name, args::array(value.cast(), size, "value")?, hooks)
        })
    }
}

/// `H5Pinsert2` without a comparison.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pinsert1(
    plist_id: hid_t,
    name: *const c_char,
    size: size_t,
    value: *mut c_void,
    set: H5P_prp_cb2_t,
    get: H5P_prp_cb2_t,
    delete: H5P_prp_cb2_t,
    copy: H5P_prp_cb1_t,
    close: H5P_prp_cb1_t,
) -> herr_t {
    // SAFETY: the same contract.
    unsafe { H5Pinsert2(plist_id, name, size, value, set, get, delete, copy, None, close) }
}

/// Takes a property out of a class. Lists that exist keep it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Punregister(pclass_id: hid_t, name: *const c_char) -> herr_t {
    let unregister = |lib: &Library, name: &CStr| {
        lib.get::<Class>(pclass_id)?.properties.borrow_mut().remove(name).map(drop).ok_or_else(|| missing(name))
    };
    // SAFETY: `name` is null or a string.
    unsafe { named("H5Punregister", name, unregister) }
}

/// Replaces or removes a property of a list, once its delete callback has agreed.
fn replace(lib: &Library, id: hid_t, name: &CStr, new: Option<Property>) -> Result<()> {
    let list = editable_list(lib, id)?;
    if let Some(mut old) = look_up(lib, id, name)? {
        old.run_in(id, old.hooks.delete, name)?;
    }
    match new {
        Some(new) => list.properties.borrow_mut().insert(name.into(), new),
        None => list.properties.borrow_mut().remove(name),
    };
    Ok(())
}

/// Takes a property out of a list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Premove(plist_id: hid_t, name: *const c_char) -> herr_t {
    let remove =
        |lib: &Library, name: &CStr| find(lib, plist_id, name).and_then(|_| replace(lib, plist_id, name, None));
    // SAFETY: `name` is null or a string.
    unsafe { named("H5Premove", name, remove) }
}

/// Sets the value of a property.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset(plist_id: hid_t, name: *const c_char, value: *const c_void) -> herr_t {
    // SAFETY: `name` is null or a string, and `value` is null or as large as the property.
    unsafe {
        named("H5Pset", name, |lib, name| {
            editable_list(lib, plist_id)?;
            let mut new = find(lib, plist_id, name)?.with_value()?;
            new.value = args::array(value.cast(), new.value.len(), "value")?.into();
            new.run_in(plist_id, new.hooks.set, name)?;
            replace(lib, plist_id, name, Some(new))
        })
    }
}

/// Gives the value of a property.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget(plist_id: hid_t, name: *const c_char, value: *mut c_void) -> herr_t {
    // SAFETY: `name` is null or a string, and `value` is null or as large as the property.
    unsafe {
        named("H5Pget", name, |lib, name| {
            lib.get::<List>(plist_id)?;
            args::not_null(value, "value")?;
            let mut property = find(lib, plist_id, name)?.with_value()?;
            property.run_in(plist_id, property.hooks.get, name)?;
            args::put_array(value.cast(), &property.value);
            Ok(())
        })
    }
}

/// Copies a property from one list to another, or from one class to another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pcopy_prop(dst_id: hid_t, src_id: hid_t, name: *const c_char) -> herr_t {
    let copy = |lib: &Library, name: &CStr| {
        let mut property = find(lib, src_id, name)?;
        if lib.find::<Class>(src_id).is_some() {
            lib.get::<Class>(dst_id)?.properties.borrow_mut().insert(name.into(), property);
            return Ok(());
        }
        let exists = editable_list(lib, dst_id)?.properties.borrow().contains_key(name);
        property.run(if exists { property.hooks.copy } else { property.hooks.create }, name)?;
        replace(lib, dst_id, name, Some(property))
    };
    // SAFETY: `name` is null or a string.
    unsafe { named("H5Pcopy_prop", name, copy) }
}

/// Tells whether the program has added a property to a list or a class.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pexist(plist_id: hid_t, name: *const c_char) -> htri_t {
    // SAFETY: `name` is null or a string.
    unsafe { named("H5Pexist", name, |lib, name| Ok(look_up(lib, plist_id, name)?.is_some())) }
}

/// Gives the size of a property's value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_size(id: hid_t, name: *const c_char, size: *mut size_t) -> herr_t {
    // SAFETY: `name` is null or a string, and `size` is null or has room.
    unsafe { named("H5Pget_size", name, |lib, name| args::put(size, find(lib, id, name)?.value.len(), "size")) }
}

/// Gives the number of properties that the program has added to a list, or to a class itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_nprops(id: hid_t, nprops: *mut size_t) -> herr_t {
    api_call("H5Pget_nprops", |lib| {
        let count = match lib.find::<Class>(id) {
            Some(class) => class.properties.borrow().len(),
            None => lib.get::<List>(id)?.properties.borrow().len(),
        };
        // SAFETY: `nprops` is null or has room.
        unsafe { args::put(nprops, count, "nprops") }
    })
}

/// Calls `iter_func` for each added property from `*idx` on, until it returns other than zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Piterate(id: hid_t, idx: *mut c_int, iter_func: H5P_iterate_t, data: *mut c_void) -> c_int {
    api_call("H5Piterate", |lib| {
        let properties = visible(lib, id)?;
        let visit = iter_func.ok_or(ApiError::Null("iter_func"))?;
        // SAFETY: `idx` is null or an integer, and `visit` is the caller's callback.
        unsafe {
            let first = idx.as_ref().map_or(0, |&first| first.max(0) as usize);
            let mut results =
                properties.iter().enumerate().skip(first).map(|(i, name)| (i, visit(id, name.as_ptr(), data)));
            let (stop, status) = results.find(|&(_, status)| status != 0).unwrap_or((properties.len(), 0));
            args::put_optional(idx, stop as c_int);
            Ok(status)
        }
    })
}
