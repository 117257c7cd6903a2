//! H5A: attributes. No call here sends a message.

pub mod index;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use h5keel_engine::error::Error;
use h5keel_engine::{Attribute, Node};
use h5keel_format::message::Charset;
use h5keel_format::selection::Dataspace;

use super::failure::Failure;
use super::h5p::Builtin;
use super::h5t::TypeObject;
use super::location::{Location, Place};
use super::types::*;
use super::vlen::{MemoryManager, ProgramMemory};
use super::{Kind, Library, Major, Minor, Object, Result, api_call, args};

/// What an attribute identifier names.
pub struct AttributeObject {
    /// The object that has the attribute.
    pub place: Rc<Place>,
    /// As it was at `stamp`. It can still be read once the attribute is deleted.
    copy: RefCell<Rc<Attribute>>,
    stamp: Cell<u64>,
    is_deleted: Cell<bool>,
}

impl Object for AttributeObject {
    const KIND: Kind = Kind::ATTRIBUTE;
}

impl AttributeObject {
    fn node(&self) -> Node {
        self.place.borrow().node.clone()
    }

    /// Its name, type and shape are those of now, and its value may be older.
    fn known(&self) -> Rc<Attribute> {
        self.copy.borrow().clone()
    }

    /// With what other identifiers have written.
    fn current(&self) -> Result<Rc<Attribute>> {
        let (node, known) = (self.node(), self.known());
        if self.stamp.get() != node.file.stamp() {
            // Another of the same name may have taken its place, and would not fit the program's buffer.
            let found = node.attribute(&known.name)?.filter(|found| {
                found.extent.dims() == known.extent.dims()
                    && found.elements() == known.elements()
                    && found.datatype == known.datatype
            });
            self.is_deleted.set(found.is_none());
            self.keep(found.map_or(known, Rc::new));
        }
        Ok(self.known())
    }

    fn keep(&self, attribute: Rc<Attribute>) {
        self.copy.replace(attribute);
        self.stamp.set(self.place.borrow().node.file.stamp());
    }
}

impl Library {
    fn register_attribute(&self, object: Location, attribute: Attribute) -> hid_t {
        let (stamp, copy) = (object.node.file.stamp().into(), Rc::new(attribute).into());
        self.register(AttributeObject { place: Place::new(object), copy, stamp, is_deleted: false.into() })
    }

    pub(super) fn open_attribute(&self, object: Location, name: &[u8], aapl: hid_t) -> Result<hid_t> {
        self.check_list(aapl, Builtin::LinkAccess)?;
        let attribute = find(&object, name)?;
        Ok(self.register_attribute(object, attribute))
    }
}

const CREATE: Failure =
    Failure::new(Major::ATTR, Minor::CANTCREATE, "unable to synchronously create attribute").formerly(Minor::CANTINIT);
const OPEN: Failure =
    Failure::new(Major::ATTR, Minor::CANTCREATE, "unable to synchronously open attribute").formerly(Minor::CANTOPENOBJ);
const OPEN_PLAINLY: Failure = Failure::new(Major::ATTR, Minor::CANTOPENOBJ, "unable to open attribute");
const EXISTS: Failure =
    Failure::new(Major::ATTR, Minor::CANTGET, "can't synchronously determine if attribute exists by name");
const DELETE: Failure = Failure::new(Major::ATTR, Minor::CANTDELETE, "unable to delete attribute");
const RENAME: Failure = Failure::new(Major::ATTR, Minor::CANTRENAME, "can't synchronously rename attribute");

fn find(object: &Location, name: &[u8]) -> Result<Attribute> {
    Ok(object.node.attribute(name)?.ok_or_else(|| Error::not_found("attribute", name))?)
}

unsafe fn create(
    lib: &Library,
    object: Location,
    name: *const c_char,
    [type_id, space_id, acpl, aapl]: [hid_t; 4],
) -> Result<hid_t> {
    // SAFETY: the caller's contract.
    let name = unsafe { args::name(name, "attr_name") }?;
    lib.check_list(aapl, Builtin::LinkAccess)?;
    let charset = if acpl == H5P_DEFAULT { Charset::Ascii } else { lib.settings(acpl)? };
    let given = lib.get::<TypeObject>(type_id)?;
    let (datatype, extent) =
        (given.datatype().to_file(object.node.file.widths())?, lib.dataspace(space_id)?.extent().clone());
    let mut attribute = Attribute::new(name, charset, datatype, given.address_in(&object.node), extent)?;
    object.node.create_attribute(&mut attribute, false)?;
    Ok(lib.register_attribute(object, attribute))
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
        create(lib, lib.location(loc_id)?, attr_name, [type_id, space_id, acpl, aapl])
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
        create(lib, lib.location(loc_id)?, name, [type_id, space_id, acpl, H5P_DEFAULT])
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
        create(lib, lib.locate(loc_id, obj_name, lapl)?, attr_name, [type_id, space_id, acpl, aapl])
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Aopen(obj_id: hid_t, attr_name: *const c_char, aapl: hid_t) -> hid_t {
    // SAFETY: the export's contract.
    OPEN.call("H5Aopen", |lib| unsafe {
        lib.open_attribute(lib.location(obj_id)?, args::name(attr_name, "attr_name")?, aapl)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Aopen_name(loc_id: hid_t, name: *const c_char) -> hid_t {
    // SAFETY: the export's contract.
    OPEN_PLAINLY.call("H5Aopen_name", |lib| unsafe {
        lib.open_attribute(lib.location(loc_id)?, args::name(name, "name")?, H5P_DEFAULT)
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
        lib.open_attribute(lib.locate(loc_id, obj_name, lapl)?, args::name(attr_name, "attr_name")?, aapl)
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
        let (object, wanted) = (lib.get::<AttributeObject>(attr_id)?, lib.datatype(type_id)?);
        let (attribute, file) = (object.current()?, object.place.borrow().file.clone());
        if attribute.elements() == 0 {
            return Ok(());
        }
        let conversion = lib.conversion(&attribute.datatype, &wanted, H5P_DEFAULT)?;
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
        let (object, given) = (lib.get::<AttributeObject>(attr_id)?, lib.datatype(type_id)?);
        let (mut attribute, file) = (Attribute::clone(&*object.current()?), object.place.borrow().file.clone());
        if object.is_deleted.get() {
            return Err(Error::not_found("attribute", &attribute.name).into());
        }
        if attribute.elements() == 0 {
            return Ok(());
        }
        let conversion = lib.conversion(&given, &attribute.datatype, H5P_DEFAULT)?;
        // SAFETY: the export's contract.
        let (values, memory) = unsafe {
            let len = attribute.elements().saturating_mul(given.size());
            (args::array(buf.cast(), len, "buf")?, ProgramMemory::new(MemoryManager::default()).for_file(&file))
        };
        attribute.assign(file.model(), &conversion, Some(&memory), values)?;
        object.node().write_attribute(&attribute)?;
        object.keep(attribute.into());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Aget_space(attr_id: hid_t) -> hid_t {
    api_call("H5Aget_space", |lib| {
        Ok(lib.register_dataspace(Dataspace::new(lib.get::<AttributeObject>(attr_id)?.known().extent.clone())))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Aget_type(attr_id: hid_t) -> hid_t {
    api_call("H5Aget_type", |lib| {
        let object = lib.get::<AttributeObject>(attr_id)?;
        lib.register_stored_type(&object.place.location(), &object.known().datatype, object.known().committed)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Aget_create_plist(attr_id: hid_t) -> hid_t {
    api_call("H5Aget_create_plist", |lib| {
        lib.register_settings(Builtin::AttributeCreate, lib.get::<AttributeObject>(attr_id)?.known().charset)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Aget_name(attr_id: hid_t, buf_size: size_t, buf: *mut c_char) -> ssize_t {
    // SAFETY: the export's contract.
    api_call("H5Aget_name", |lib| unsafe {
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
        Ok(lib.location(obj_id)?.node.has_attribute(args::name(attr_name, "attr_name")?)?)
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
        Ok(lib.locate(loc_id, obj_name, lapl)?.node.has_attribute(args::name(attr_name, "attr_name")?)?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Adelete(loc_id: hid_t, attr_name: *const c_char) -> herr_t {
    // SAFETY: the export's contract.
    DELETE.call("H5Adelete", |lib| unsafe {
        Ok(lib.location(loc_id)?.node.delete_attribute(args::name(attr_name, "attr_name")?)?)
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
        Ok(lib.locate(loc_id, obj_name, lapl)?.node.delete_attribute(args::name(attr_name, "attr_name")?)?)
    })
}

unsafe fn rename(lib: &Library, object: &Location, old: *const c_char, new: *const c_char) -> Result<()> {
    // SAFETY: the caller's contract.
    let (old, new) = unsafe { (args::name(old, "old_name")?, args::name(new, "new_name")?) };
    object.node.rename_attribute(old, new)?;
    for open in lib.ids_of(Kind::ATTRIBUTE).into_iter().filter_map(|id| lib.find::<AttributeObject>(id)) {
        let node = open.node();
        if node.addr == object.node.addr && node.shares_file_with(&object.node) && *open.known().name == *old {
            Rc::make_mut(&mut open.copy.borrow_mut()).name = new.into();
        }
    }
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Arename(loc_id: hid_t, old_name: *const c_char, new_name: *const c_char) -> herr_t {
    // SAFETY: the export's contract.
    RENAME.call("H5Arename", |lib| unsafe { rename(lib, &lib.location(loc_id)?, old_name, new_name) })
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
        rename(lib, &lib.locate(loc_id, obj_name, lapl)?, old_name, new_name)
    })
}
