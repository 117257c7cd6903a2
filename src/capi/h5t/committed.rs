//! H5T: datatypes that are objects in a file.

use std::rc::Rc;

use h5keel_engine::Node;
use h5keel_engine::properties::ObjectCreation;
use h5keel_format::Addr;
use h5keel_format::datatype::Datatype;

use super::{Access, TypeObject};
use crate::capi::failure::Failure;
use crate::capi::h5p::Builtin;
use crate::capi::location::{Location, Place};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Major, Minor, Result, api_call, args, h5f};

const COMMIT: Failure = Failure::new(Major::DATATYPE, Minor::CANTOPENOBJ, "unable to commit datatype synchronously")
    .formerly(Minor::CANTINIT);
const COMMIT_PLAINLY: Failure = Failure::new(Major::DATATYPE, Minor::CANTINIT, "unable to commit datatype");
const OPEN: Failure = Failure::new(Major::DATATYPE, Minor::CANTOPENOBJ, "unable to open named datatype synchronously");

impl TypeObject {
    /// Its address, if it is committed in the file of `near`. Any other file takes a copy.
    pub fn address_in(&self, near: &Node) -> Option<Addr> {
        let node = self.committed::<Place>()?.location().node;
        node.shares_file_with(near).then_some(node.addr)
    }
}

impl Library {
    /// A new identifier for the type, in file form, of a dataset or attribute in the file of `near`.
    pub fn register_stored_type(&self, near: &Location, datatype: &Datatype, committed: Option<Addr>) -> Result<hid_t> {
        self.register_read_only(datatype, committed.map(|addr| near.unnamed(near.node.at(addr))))
    }

    pub fn open_committed_type(&self, location: Location) -> Result<hid_t> {
        self.register_read_only(location.node.object()?.datatype()?, Some(location))
    }

    fn register_read_only(&self, datatype: &Datatype, location: Option<Location>) -> Result<hid_t> {
        let object = TypeObject::new(datatype.to_memory()?, Access::ReadOnly);
        location.into_iter().for_each(|location| object.set_committed(Place::new(location)));
        Ok(self.register(object))
    }
}

fn committable(lib: &Library, type_id: hid_t) -> Result<Rc<TypeObject>> {
    let (object, refuse) =
        (lib.get::<TypeObject>(type_id)?, |text| Err(ApiError::refused(Major::DATATYPE, Minor::CANTSET, text)));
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
    let (name, object, creation) =
        (unsafe { args::name(name, "name") }?, committable(lib, type_id)?, lib.settings(tcpl)?);
    let location = lib
        .route(loc_id, tapl)?
        .create(name, lcpl, |parent| Ok(parent.node.commit_datatype(&object.datatype(), &creation)?))?;
    object.set_committed(Place::new(location));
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
        let (near, object) = (lib.route(loc_id, tapl)?.start, committable(lib, type_id)?);
        object.set_committed(Place::new(
            near.unnamed(near.node.commit_datatype(&object.datatype(), &lib.settings(tcpl)?)?),
        ));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Topen2(loc_id: hid_t, name: *const c_char, tapl: hid_t) -> hid_t {
    // SAFETY: the export's contract.
    OPEN.call("H5Topen2", |lib| lib.open_committed_type(unsafe { lib.locate(loc_id, name, tapl) }?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Topen1(loc_id: hid_t, name: *const c_char) -> hid_t {
    // SAFETY: the export's contract.
    OPEN.call("H5Topen1", |lib| lib.open_committed_type(unsafe { lib.locate(loc_id, name, H5P_DEFAULT) }?))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_create_plist(type_id: hid_t) -> hid_t {
    api_call("H5Tget_create_plist", |lib| {
        let object = lib
            .get::<TypeObject>(type_id)?
            .committed::<Place>()
            .map(|place| place.location().node.object())
            .transpose()?;
        lib.register_settings(
            Builtin::DatatypeCreate,
            object.map_or_else(ObjectCreation::default, |object| object.creation()),
        )
    })
}

/// # Collective
#[unsafe(no_mangle)]
pub extern "C" fn H5Tflush(type_id: hid_t) -> herr_t {
    api_call("H5Tflush", |lib| lib.get::<TypeObject>(type_id).and_then(|_| h5f::flush_object(lib, type_id)))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Trefresh(type_id: hid_t) -> herr_t {
    api_call("H5Trefresh", |lib| lib.get::<TypeObject>(type_id).and_then(|_| h5f::refresh_object(lib, type_id)))
}
