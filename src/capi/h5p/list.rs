//! The calls that take a list of any class.

use crate::capi::api_call;
use crate::capi::lists::{Class, List, Settings, copied, create_list, introduce};
use crate::capi::types::*;

/// Creates a property list with the defaults of a class.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pcreate(cls_id: hid_t) -> hid_t {
    api_call("H5Pcreate", |lib| create_list(lib, lib.get(cls_id)?))
}

/// Copies a property list or a class.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pcopy(plist_id: hid_t) -> hid_t {
    api_call("H5Pcopy", |lib| {
        if plist_id == H5P_DEFAULT {
            return Ok(H5P_DEFAULT);
        }
        if let Some(class) = lib.find::<Class>(plist_id) {
            return Ok(lib.register(Class::clone(&class)));
        }
        let list = lib.get::<List>(plist_id)?;
        let mut settings = list.settings.clone();
        if let Settings::FileAccess(access) = settings.get_mut() {
            access.copy_managed_image()?;
        }
        let properties = copied(list.properties.clone().into_inner())?.into();
        introduce(lib, List { class: list.class.clone(), settings, properties }, |class, id| {
            let copy = class.derived.as_ref()?.copy;
            // SAFETY: the contract of `H5Pcreate_class`.
            Some(unsafe { copy.function?(id, plist_id, copy.data) })
        })
    })
}

/// Closes a property list.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pclose(plist_id: hid_t) -> herr_t {
    api_call("H5Pclose", |lib| if plist_id == H5P_DEFAULT { Ok(()) } else { lib.close::<List>(plist_id) })
}

/// Tells whether two lists, or two classes, are alike.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pequal(id1: hid_t, id2: hid_t) -> htri_t {
    api_call("H5Pequal", |lib| {
        if let Some(class) = lib.find::<Class>(id1) {
            return Ok(class == lib.get(id2)?);
        }
        let (a, b) = (lib.get::<List>(id1)?, lib.get::<List>(id2)?);
        // Copies, because a property is compared by the program's code.
        Ok(a.class == b.class && a.settings == b.settings && a.properties.clone() == b.properties.clone())
    })
}

/// Returns a new identifier for the class of a list.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pget_class(plist_id: hid_t) -> hid_t {
    api_call("H5Pget_class", |lib| Ok(lib.register_shared(lib.get::<List>(plist_id)?.class.clone())))
}

/// Tells whether a list belongs to a class, or to one derived from it.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pisa_class(plist_id: hid_t, pclass_id: hid_t) -> htri_t {
    api_call("H5Pisa_class", |lib| {
        let (list, wanted) = (lib.get::<List>(plist_id)?, lib.get::<Class>(pclass_id)?);
        Ok(list.class.lineage(lib).any(|class| class == wanted))
    })
}
