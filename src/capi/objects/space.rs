//! What a dataspace identifier names.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use h5keel_format::Extent;
use h5keel_format::selection::{Dataspace, Sequences};

use crate::capi::types::*;
use crate::capi::{ApiError, Kind, Library, Major, Minor, Object, Result};

pub type H5S_class_t = c_int;
pub const H5S_SCALAR: H5S_class_t = 0;
pub const H5S_SIMPLE: H5S_class_t = 1;
pub const H5S_NULL: H5S_class_t = 2;

pub struct SpaceObject {
    pub value: RefCell<Dataspace>,
    /// It is simple but has no dimensions yet, and meanwhile has the null extent.
    pub awaits_extent: Cell<bool>,
}

impl Object for SpaceObject {
    const KIND: Kind = Kind::DATASPACE;
}

impl SpaceObject {
    pub fn new(class: H5S_class_t, value: Dataspace) -> Self {
        Self { awaits_extent: Cell::new(class == H5S_SIMPLE && value.rank() == 0), value: RefCell::new(value) }
    }

    pub fn class(&self) -> H5S_class_t {
        match self.value.borrow().extent() {
            Extent::Scalar => H5S_SCALAR,
            Extent::Null if !self.awaits_extent.get() => H5S_NULL,
            _ => H5S_SIMPLE,
        }
    }

    pub fn set_extent(&self, extent: Extent) {
        self.awaits_extent.set(false);
        let mut value = self.value.borrow_mut();
        value.set_extent(extent);
        value.clear_offset();
    }
}

/// A copy, which is cheap, of the dataspace that `id` names. Fails if it has not been given an extent.
pub fn dataspace_of(lib: &Library, id: hid_t) -> Result<Dataspace> {
    let space = space_of(lib, id)?;
    if space.awaits_extent.get() {
        return Err(ApiError::refused(Major::ARGS, Minor::BADVALUE, "the dataspace's extent has not been set"));
    }
    Ok(space.value.borrow().clone())
}

pub fn register_dataspace(lib: &Library, space: Dataspace) -> hid_t {
    lib.register(SpaceObject { value: RefCell::new(space), awaits_extent: Cell::new(false) })
}

pub fn space_of(lib: &Library, id: hid_t) -> Result<Rc<SpaceObject>> {
    lib.get(id)
}

/// As [`dataspace_of`], for the calls that accept one without an extent.
pub fn space_copy(lib: &Library, id: hid_t) -> Result<Dataspace> {
    Ok(space_of(lib, id)?.value.borrow().clone())
}

/// The runs of a dataspace's selection, once sure that their offsets in bytes are those of a possible buffer.
pub fn sequences(lib: &Library, id: hid_t, element_size: usize) -> Result<Sequences> {
    let space = dataspace_of(lib, id)?;
    let sequences = Sequences::new(&space)?;
    let bytes =
        space.extent().elements().and_then(|count| isize::try_from(count.checked_mul(element_size as u64)?).ok());
    if bytes.is_none() && sequences.remaining() > 0 {
        return Err(ApiError::bad_range(
            "space_id",
            format!("no buffer holds so many elements of {element_size} bytes"),
        ));
    }
    Ok(sequences)
}
