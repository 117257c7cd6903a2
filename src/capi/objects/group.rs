//! What a group identifier names.

use std::rc::Rc;

use crate::capi::files::{KeptLocation, Location};
use crate::capi::types::*;
use crate::capi::{Kind, Library, Object};

pub struct GroupObject {
    pub place: Rc<KeptLocation>,
}

impl Object for GroupObject {
    const KIND: Kind = Kind::GROUP;
}

pub fn register_group(lib: &Library, location: Location) -> hid_t {
    lib.register(GroupObject { place: KeptLocation::new(location) })
}
