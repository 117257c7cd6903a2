//! H5T: datatypes that are objects in a file.

use std::rc::Rc;

use h5keel_engine::properties::ObjectCreation;

use crate::capi::failure::Failure;
use crate::capi::files::KeptLocation;
use crate::capi::h5f::{flush_object, refresh_object};
use crate::capi::lists::{Builtin, register_settings, settings_of};
use crate::capi::objects::{Access, TypeObject, locate, open_committed_type, route_from};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Major, Minor, Result, api_call, args};

const COMMIT: Failure = Failure::new(Major::DATATYPE, Minor::CANTOPENOBJ, "unable to commit datatype synchronously")
    .formerly(Minor::CANTINIT);
const COMMIT_PLAINLY: Failure = Failure::new(Major::DATATYPE, Minor::CANTINIT, "unable to commit datatype");
const OPEN: Failure = Failure::new(Major::DATATYPE, Minor::CANTOPENOBJ, "unable to open named datatype synchronously");

fn committable(lib: &Library, type_id: hid_t) -> Result<Rc<TypeObject>> {
    let object = lib.get::<TypeObject>(type_id)?;
    let refuse = |text| Err(ApiError::refused(Major::DATATYPE, Minor::CANTSET, text));
    match object.access() {
        _ if object.is_committed() => refuse("datatype is already committed"),
        Access::Immutable => refuse("datatype is immutable: commit a copy"),
        _ => Ok(object),
    }
}

unsafe fn commit(
    lib: &Library,
    loc_id: hid_t,
    name: *const c_char,
    type_id: hid_t,
    [lcpl, tcpl, tapl]: [hid_t; 3],
) -> Result<()> {
    // SAFETY: the caller's contract.
    let name = unsafe { args::name(name, "name") }?;
    let object = committable(lib, type_id)?;
    let creation = settings_of(lib, tcpl)?;
    let location = route_from(lib, loc_id, tapl)?.create(name, &settings_of(lib, lcpl)?, |parent| {
        Ok(parent.node.commit_datatype(&object.datatype(), &creation)?)
    })?;
    object.set_committed(KeptLocation::new(location));
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tcommit2(
    loc_id: hid_t,
    name: *const c_char,
    type_id: hid_t,
    lcpl: hid_t,
    tcpl: hid_t,
    tapl: hid_t,
) -> herr_t {
    // SAFETY: the export's contract.
    COMMIT.call("H5Tcommit2", |lib| unsafe { commit(lib, loc_id, name, type_id, [lcpl, tcpl, tapl]) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tcommit1(loc_id: hid_t, name: *const c_char, type_id: hid_t) -> herr_t {
    // SAFETY: the export's contract.
    COMMIT_PLAINLY.call("H5Tcommit1", |lib| unsafe { commit(lib, loc_id, name, type_id, [H5P_DEFAULT; 3]) })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tcommit_anon(loc_id: hid_t, type_id: hid_t, tcpl: hid_t, tapl: hid_t) -> herr_t {
    COMMIT_PLAINLY.call("H5Tcommit_anon", |lib| {
        let near = route_from(lib, loc_id, tapl)?.start;
        let object = committable(lib, type_id)?;
        object.set_committed(KeptLocation::new(
            near.unnamed(near.node.commit_datatype(&object.datatype(), &settings_of(lib, tcpl)?)?),
        ));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Topen2(loc_id: hid_t, name: *const c_char, tapl: hid_t) -> hid_t {
    // SAFETY: the export's contract.
    OPEN.call("H5Topen2", |lib| open_committed_type(lib, unsafe { locate(lib, loc_id, name, tapl) }?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Topen1(loc_id: hid_t, name: *const c_char) -> hid_t {
    // SAFETY: the export's contract.
    OPEN.call("H5Topen1", |lib| open_committed_type(lib, unsafe { locate(lib, loc_id, name, H5P_DEFAULT) }?))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_create_plist(type_id: hid_t) -> hid_t {
    api_call("H5Tget_create_plist", |lib| {
        let object =
            lib.get::<TypeObject>(type_id)?.committed().map(|place| place.location().node.object()).transpose()?;
        register_settings(
            lib,
            Builtin::DatatypeCreate,
            object.map_or_else(ObjectCreation::default, |object| object.creation()),
        )
    })
}

/// # Collective
#[unsafe(no_mangle)]
pub extern "C" fn H5Tflush(type_id: hid_t) -> herr_t {
    api_call("H5Tflush", |lib| lib.get::<TypeObject>(type_id).and_then(|_| flush_object(lib, type_id)))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Trefresh(type_id: hid_t) -> herr_t {
    api_call("H5Trefresh", |lib| lib.get::<TypeObject>(type_id).and_then(|_| refresh_object(lib, type_id)))
}
