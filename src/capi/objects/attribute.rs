//! What an attribute identifier names.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use h5keel_engine::{Attribute, Node};

use crate::capi::files::KeptLocation;
use crate::capi::types::*;
use crate::capi::{Kind, Library, Object, Result};

pub struct AttributeObject {
    /// The object that has the attribute. The identifier through which it was opened may share this.
    pub place: Rc<KeptLocation>,
    /// As it was at `stamp`. It can still be read once the attribute is deleted.
    copy: RefCell<Rc<Attribute>>,
    stamp: Cell<u64>,
    is_deleted: Cell<bool>,
}

impl Object for AttributeObject {
    const KIND: Kind = Kind::ATTRIBUTE;
}

impl AttributeObject {
    pub fn node(&self) -> Node {
        self.place.borrow().node.clone()
    }

    /// Its name, type and shape are those of now, and its value may be older.
    pub fn known(&self) -> Rc<Attribute> {
        self.copy.borrow().clone()
    }

    /// With what other identifiers have written.
    pub fn current(&self) -> Result<Rc<Attribute>> {
        if self.stamp.get() != self.file_stamp() {
            let (node, known) = (self.node(), self.known());
            // Another of the same name may have taken its place, and would not fit the program's buffer.
            let found = node.attribute(&known.name)?.filter(|found| {
                found.extent.dims() == known.extent.dims()
                    && found.elements() == known.elements()
                    && found.datatype == known.datatype
            });
            self.is_deleted.set(found.is_none());
            self.stamp.set(self.file_stamp());
            found.into_iter().for_each(|found| self.keep(found));
        }
        Ok(self.known())
    }

    /// Whether [`Self::current`] last found the attribute gone.
    pub fn is_deleted(&self) -> bool {
        self.is_deleted.get()
    }

    /// Comes before the attribute is deleted. A value that cannot be read now is no reason to keep it.
    pub fn detach(&self) {
        let file = self.node().file.clone();
        let _ = self.current().map(drop).map(|()| Rc::make_mut(&mut self.copy.borrow_mut()).detach(&file));
    }

    /// Follows a change to the attribute's name in the file.
    pub fn rename(&self, name: &[u8]) {
        Rc::make_mut(&mut self.copy.borrow_mut()).name = name.into();
    }

    /// Gives the attribute `values` that need no conversion.
    pub fn overwrite(&self, values: &[u8]) -> Result<()> {
        let (node, copy) = (self.node(), &mut *self.copy.borrow_mut());
        let attribute = Rc::make_mut(copy);
        attribute.data.copy_from_slice(values);
        let outcome = node.write_attribute(attribute);
        // After a failure the copy is taken for out of date, and so is read again.
        self.stamp.set(if outcome.is_ok() { node.file.stamp() } else { u64::MAX });
        Ok(outcome?)
    }

    pub fn keep(&self, attribute: Attribute) {
        let copy = &mut *self.copy.borrow_mut();
        match Rc::get_mut(copy) {
            Some(own) => *own = attribute,
            None => *copy = attribute.into(),
        }
        self.stamp.set(self.file_stamp());
    }

    fn file_stamp(&self) -> u64 {
        self.place.borrow().node.file.stamp()
    }
}

/// The open identifiers of one attribute of `object`.
pub fn openings_of(lib: &Library, object: &Node, name: &[u8]) -> Vec<Rc<AttributeObject>> {
    let all = lib.ids_of(Kind::ATTRIBUTE).into_iter().filter_map(|id| lib.find::<AttributeObject>(id));
    all.filter(|open| open.place.borrow().node.is(object) && *open.known().name == *name).collect()
}

pub fn register_attribute(lib: &Library, place: Rc<KeptLocation>, attribute: Attribute) -> hid_t {
    let stamp = place.borrow().node.file.stamp().into();
    lib.register(AttributeObject { place, copy: Rc::new(attribute).into(), stamp, is_deleted: false.into() })
}
