//! H5A: creating, opening, reading, writing, renaming and deleting attributes.

use std::rc::Rc;

use h5keel_engine::Attribute;
use h5keel_engine::causes::Named;
use h5keel_engine::error::Error;
use h5keel_format::message::Charset;
use h5keel_format::selection::Dataspace;

use crate::capi::failure::Failure;
use crate::capi::files::{KeptLocation, Location};
use crate::capi::h5t::find_conversion;
use crate::capi::lists::{Builtin, MemoryManager, check_list, register_settings, settings_of};
use crate::capi::objects::{
    AttributeObject, TypeObject, dataspace_of, datatype_of, kept_location_of, locate, location_of, openings_of,
    register_attribute, register_dataspace, register_stored_type,
};
use crate::capi::types::*;
use crate::capi::vlen::ProgramMemory;
use crate::capi::{Library, Major, Minor, Result, api_call, args};

pub(in crate::capi) fn open_attribute(
    lib: &Library,
    object: Rc<KeptLocation>,
    name: &[u8],
    aapl: hid_t,
) -> Result<hid_t> {
    check_list(lib, aapl, Builtin::LinkAccess)?;
    let attribute = find(&object.borrow(), name)?;
    Ok(register_attribute(lib, object, attribute))
}

const CREATE: Failure =
    Failure::new(Major::ATTR, Minor::CANTCREATE, "unable to synchronously create attribute").formerly(Minor::CANTINIT);
pub(super) const OPEN: Failure =
    Failure::new(Major::ATTR, Minor::CANTCREATE, "unable to synchronously open attribute").formerly(Minor::CANTOPENOBJ);
pub(super) const OPEN_PLAINLY: Failure = Failure::new(Major::ATTR, Minor::CANTOPENOBJ, "unable to open attribute");
const EXISTS: Failure =
    Failure::new(Major::ATTR, Minor::CANTGET, "can't synchronously determine if attribute exists by name");
pub(super) const DELETE: Failure = Failure::new(Major::ATTR, Minor::CANTDELETE, "unable to delete attribute");
const RENAME: Failure = Failure::new(Major::ATTR, Minor::CANTRENAME, "can't synchronously rename attribute");

pub(super) fn find(object: &Location, name: &[u8]) -> Result<Attribute> {
    Ok(object.node.attribute(name)?.ok_or_else(|| Error::not_found(Named::Attribute, name))?)
}

unsafe fn create(
    lib: &Library,
    object: Rc<KeptLocation>,
    name: *const c_char,
    [type_id, space_id, acpl, aapl]: [hid_t; 4],
) -> Result<hid_t> {
    // SAFETY: the caller's contract.
    let name = unsafe { args::name(name, "attr_name") }?;
    check_list(lib, aapl, Builtin::LinkAccess)?;
    let charset = if acpl == H5P_DEFAULT { Charset::Ascii } else { settings_of(lib, acpl)? };
    let given = lib.get::<TypeObject>(type_id)?;
    let node = &object.borrow().node.clone();
    let datatype = given.datatype().to_file(node.file.widths())?;
    let extent = dataspace_of(lib, space_id)?.into_extent();
    let mut attribute = Attribute::new(name, charset, datatype, given.address_in(node), extent)?;
    node.create_attribute(&mut attribute)?;
    Ok(register_attribute(lib, object, attribute))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Acreate2(
    loc_id: hid_t,
    attr_name: *const c_char,
    type_id: hid_t,
    space_id: hid_t,
    acpl: hid_t,
    aapl: hid_t,
) -> hid_t {
    // SAFETY: the export's contract.
    CREATE.call("H5Acreate2", |lib| unsafe {
        create(lib, kept_location_of(lib, loc_id)?, attr_name, [type_id, space_id, acpl, aapl])
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Acreate1(
    loc_id: hid_t,
    name: *const c_char,
    type_id: hid_t,
    space_id: hid_t,
    acpl: hid_t,
) -> hid_t {
    const FAILURE: Failure = Failure::new(Major::ATTR, Minor::CANTINIT, "unable to create attribute");
    // SAFETY: the export's contract.
    FAILURE.call("H5Acreate1", |lib| unsafe {
        create(lib, kept_location_of(lib, loc_id)?, name, [type_id, space_id, acpl, H5P_DEFAULT])
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Acreate_by_name(
    loc_id: hid_t,
    obj_name: *const c_char,
    attr_name: *const c_char,
    type_id: hid_t,
    space_id: hid_t,
    acpl: hid_t,
    aapl: hid_t,
    lapl: hid_t,
) -> hid_t {
    // SAFETY: the export's contract.
    CREATE.call("H5Acreate_by_name", |lib| unsafe {
        let object = KeptLocation::new(locate(lib, loc_id, obj_name, lapl)?);
        create(lib, object, attr_name, [type_id, space_id, acpl, aapl])
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Aopen(obj_id: hid_t, attr_name: *const c_char, aapl: hid_t) -> hid_t {
    // SAFETY: the export's contract.
    OPEN.call("H5Aopen", |lib| unsafe {
        open_attribute(lib, kept_location_of(lib, obj_id)?, args::name(attr_name, "attr_name")?, aapl)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Aopen_name(loc_id: hid_t, name: *const c_char) -> hid_t {
    // SAFETY: the export's contract.
    OPEN_PLAINLY.call("H5Aopen_name", |lib| unsafe {
        open_attribute(lib, kept_location_of(lib, loc_id)?, args::name(name, "name")?, H5P_DEFAULT)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Aopen_by_name(
    loc_id: hid_t,
    obj_name: *const c_char,
    attr_name: *const c_char,
    aapl: hid_t,
    lapl: hid_t,
) -> hid_t {
    const FAILURE: Failure = Failure::new(Major::ATTR, Minor::CANTOPENOBJ, "unable to synchronously open attribute");
    // SAFETY: the export's contract.
    FAILURE.call("H5Aopen_by_name", |lib| unsafe {
        let object = KeptLocation::new(locate(lib, loc_id, obj_name, lapl)?);
        open_attribute(lib, object, args::name(attr_name, "attr_name")?, aapl)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Aclose(attr_id: hid_t) -> herr_t {
    api_call("H5Aclose", |lib| lib.close::<AttributeObject>(attr_id))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Aread(attr_id: hid_t, type_id: hid_t, buf: *mut c_void) -> herr_t {
    const FAILURE: Failure = Failure::new(Major::ATTR, Minor::READERROR, "can't synchronously read data");
    FAILURE.call("H5Aread", |lib| {
        let object = lib.get::<AttributeObject>(attr_id)?;
        let wanted = datatype_of(lib, type_id)?;
        let attribute = object.current()?;
        let file = object.place.borrow().file.clone();
        if attribute.elements() == 0 {
            return Ok(());
        }
        let conversion = find_conversion(lib, &attribute.datatype, &wanted, H5P_DEFAULT)?;
        // SAFETY: the export's contract.
        let (out, memory) = unsafe {
            let len = attribute.elements().saturating_mul(wanted.size());
            (args::array_mut(buf.cast(), len, "buf")?, ProgramMemory::new(MemoryManager::default()).for_file(&file))
        };
        Ok(attribute.read(file.model(), &conversion, Some(&memory), out)?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Awrite(attr_id: hid_t, type_id: hid_t, buf: *const c_void) -> herr_t {
    const FAILURE: Failure = Failure::new(Major::ATTR, Minor::WRITEERROR, "can't synchronously write data");
    FAILURE.call("H5Awrite", |lib| {
        let object = lib.get::<AttributeObject>(attr_id)?;
        let given = datatype_of(lib, type_id)?;
        let attribute = object.current()?;
        if object.is_deleted() {
            return Err(Error::not_found(Named::Attribute, &attribute.name).into());
        }
        if attribute.elements() == 0 {
            return Ok(());
        }
        let conversion = find_conversion(lib, &given, &attribute.datatype, H5P_DEFAULT)?;
        // SAFETY: the export's contract.
        let values = unsafe { args::array(buf.cast(), attribute.elements().saturating_mul(given.size()), "buf") }?;
        if conversion.is_identity() {
            drop(attribute);
            return object.overwrite(values);
        }
        let (mut attribute, file) = (Attribute::clone(&attribute), object.place.borrow().file.clone());
        // SAFETY: the export's contract.
        let memory = unsafe { ProgramMemory::new(MemoryManager::default()) }.for_file(&file);
        attribute.assign(file.model(), &conversion, Some(&memory), values)?;
        object.node().write_attribute(&attribute)?;
        object.keep(attribute);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Aget_space(attr_id: hid_t) -> hid_t {
    api_call("H5Aget_space", |lib| {
        Ok(register_dataspace(lib, Dataspace::new(lib.get::<AttributeObject>(attr_id)?.known().extent.clone())))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Aget_type(attr_id: hid_t) -> hid_t {
    api_call("H5Aget_type", |lib| {
        let object = lib.get::<AttributeObject>(attr_id)?;
        register_stored_type(lib, &object.place.location(), &object.known().datatype, object.known().committed)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Aget_create_plist(attr_id: hid_t) -> hid_t {
    api_call("H5Aget_create_plist", |lib| {
        register_settings(lib, Builtin::AttributeCreate, lib.get::<AttributeObject>(attr_id)?.known().charset)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Aget_name(attr_id: hid_t, buf_size: size_t, buf: *mut c_char) -> ssize_t {
    // SAFETY: the export's contract.
    api_call("H5Aget_name", |lib| unsafe {
        args::require(!buf.is_null() || buf_size == 0, "buf", "it is null, but its size is not zero")?;
        Ok(args::put_string(buf, buf_size, &lib.get::<AttributeObject>(attr_id)?.known().name))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Aget_storage_size(attr_id: hid_t) -> hsize_t {
    api_call("H5Aget_storage_size", |lib| Ok(lib.get::<AttributeObject>(attr_id)?.known().data.len() as hsize_t))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Aexists(obj_id: hid_t, attr_name: *const c_char) -> htri_t {
    // SAFETY: the export's contract.
    EXISTS.call("H5Aexists", |lib| unsafe {
        Ok(location_of(lib, obj_id)?.node.has_attribute(args::name(attr_name, "attr_name")?)?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Aexists_by_name(
    loc_id: hid_t,
    obj_name: *const c_char,
    attr_name: *const c_char,
    lapl: hid_t,
) -> htri_t {
    // SAFETY: the export's contract.
    EXISTS.call("H5Aexists_by_name", |lib| unsafe {
        Ok(locate(lib, loc_id, obj_name, lapl)?.node.has_attribute(args::name(attr_name, "attr_name")?)?)
    })
}

pub(super) fn delete(lib: &Library, object: &Location, name: &[u8]) -> Result<()> {
    openings_of(lib, &object.node, name).iter().for_each(|open| open.detach());
    Ok(object.node.delete_attribute(name)?)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Adelete(loc_id: hid_t, attr_name: *const c_char) -> herr_t {
    // SAFETY: the export's contract.
    DELETE.call("H5Adelete", |lib| unsafe {
        delete(lib, &location_of(lib, loc_id)?, args::name(attr_name, "attr_name")?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Adelete_by_name(
    loc_id: hid_t,
    obj_name: *const c_char,
    attr_name: *const c_char,
    lapl: hid_t,
) -> herr_t {
    // SAFETY: the export's contract.
    DELETE.call("H5Adelete_by_name", |lib| unsafe {
        delete(lib, &locate(lib, loc_id, obj_name, lapl)?, args::name(attr_name, "attr_name")?)
    })
}

unsafe fn rename(lib: &Library, object: &Location, old: *const c_char, new: *const c_char) -> Result<()> {
    // SAFETY: the caller's contract.
    let (old, new) = unsafe { (args::name(old, "old_name")?, args::name(new, "new_name")?) };
    object.node.rename_attribute(old, new)?;
    openings_of(lib, &object.node, old).iter().for_each(|open| open.rename(new));
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Arename(loc_id: hid_t, old_name: *const c_char, new_name: *const c_char) -> herr_t {
    // SAFETY: the export's contract.
    RENAME.call("H5Arename", |lib| unsafe { rename(lib, &location_of(lib, loc_id)?, old_name, new_name) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Arename_by_name(
    loc_id: hid_t,
    obj_name: *const c_char,
    old_name: *const c_char,
    new_name: *const c_char,
    lapl: hid_t,
) -> herr_t {
    // SAFETY: the export's contract.
    RENAME.call("H5Arename_by_name", |lib| unsafe {
        rename(lib, &locate(lib, loc_id, obj_name, lapl)?, old_name, new_name)
    })
}
