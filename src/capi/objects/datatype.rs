//! What a datatype identifier names.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use h5keel_engine::Node;
use h5keel_format::Addr;
use h5keel_format::datatype::{Datatype, TypeError};

use super::predefined::predefined_datatype;
use crate::capi::files::{KeptLocation, Location};
use crate::capi::types::*;
use crate::capi::{ApiError, Kind, Library, Major, Minor, Object, Result};

/// What a program may do with a datatype.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Modifiable,
    /// It can be closed but not changed, like the type of a dataset or an attribute.
    ReadOnly,
    /// Predefined, or locked by `H5Tlock`: it can be neither changed nor closed.
    Immutable,
}

/// The type is always in memory form.
pub struct TypeObject {
    datatype: RefCell<Datatype>,
    access: Cell<Access>,
    committed: RefCell<Option<Rc<KeptLocation>>>,
}

impl Object for TypeObject {
    const KIND: Kind = Kind::DATATYPE;

    fn predefined(index: usize) -> Option<Self> {
        predefined_datatype(index).map(|datatype| Self::new(datatype, Access::Immutable))
    }
}

impl TypeObject {
    pub fn new(datatype: Datatype, access: Access) -> Self {
        Self { datatype: datatype.into(), access: access.into(), committed: None.into() }
    }

    pub fn datatype(&self) -> Datatype {
        self.datatype.borrow().clone()
    }

    pub fn access(&self) -> Access {
        self.access.get()
    }

    /// Where the type is stored, if it is a committed one.
    pub fn committed(&self) -> Option<Rc<KeptLocation>> {
        self.committed.borrow().clone()
    }

    pub fn is_committed(&self) -> bool {
        self.committed.borrow().is_some()
    }

    /// Its address, if it is committed in the file of `near`. Any other file takes a copy.
    pub fn address_in(&self, near: &Node) -> Option<Addr> {
        let node = self.committed()?.location().node;
        node.shares_file_with(near).then_some(node.addr)
    }

    /// Makes the type one that can be neither changed nor closed.
    pub fn lock(&self) {
        self.access.set(Access::Immutable);
    }

    /// Records where the type is stored, after which it cannot be changed.
    pub fn set_committed(&self, place: Rc<KeptLocation>) {
        self.access.set(Access::ReadOnly);
        self.committed.replace(Some(place));
    }
}

/// The type that `id` names, in memory form.
pub fn datatype_of(lib: &Library, id: hid_t) -> Result<Datatype> {
    Ok(lib.get::<TypeObject>(id)?.datatype())
}

/// A new identifier for a modifiable type in memory form.
pub fn register_datatype(lib: &Library, datatype: Datatype) -> hid_t {
    lib.register(TypeObject::new(datatype, Access::Modifiable))
}

/// Lends a callback identifiers for a source and a destination type.
pub fn with_datatype_ids<T>(lib: &Library, types: [&Datatype; 2], callback: impl FnOnce([hid_t; 2]) -> T) -> Result<T> {
    let ids = types.map(|datatype| register_datatype(lib, datatype.clone()));
    let outcome = callback(ids);
    ids.into_iter().try_for_each(|id| lib.force_close(id)).map(|()| outcome)
}

pub fn edit_datatype(
    lib: &Library,
    id: hid_t,
    edit: impl FnOnce(&mut Datatype) -> Result<(), TypeError>,
) -> Result<()> {
    let object = lib.get::<TypeObject>(id)?;
    if object.access() != Access::Modifiable {
        return Err(ApiError::refused(Major::ARGS, Minor::CANTSET, "the datatype is read-only: change a copy"));
    }
    Ok(edit(&mut object.datatype.borrow_mut())?)
}

pub fn replace_datatype(
    lib: &Library,
    id: hid_t,
    with: impl FnOnce(&Datatype) -> Result<Datatype, TypeError>,
) -> Result<()> {
    edit_datatype(lib, id, |datatype| with(datatype).map(|changed| *datatype = changed))
}

/// A new identifier for the type, in file form, of a dataset or attribute in the file of `near`.
pub fn register_stored_type(
    lib: &Library,
    near: &Location,
    datatype: &Datatype,
    committed: Option<Addr>,
) -> Result<hid_t> {
    register_read_only(lib, datatype, committed.map(|addr| near.unnamed(near.node.at(addr))))
}

pub fn open_committed_type(lib: &Library, location: Location) -> Result<hid_t> {
    register_read_only(lib, location.node.object()?.datatype()?, Some(location))
}

fn register_read_only(lib: &Library, datatype: &Datatype, location: Option<Location>) -> Result<hid_t> {
    let object = TypeObject::new(datatype.to_memory()?, Access::ReadOnly);
    location.into_iter().for_each(|location| object.set_committed(KeptLocation::new(location)));
    Ok(lib.register(object))
}
