//! The identifiers of the objects in files, whatever their kind.

use std::rc::Rc;

use h5keel_engine::open_files::OpenObjects;

use super::attribute::AttributeObject;
use super::dataset::DatasetObject;
use super::datatype::TypeObject;
use super::group::GroupObject;
use crate::capi::files::{FileState, KeptLocation, OpenFile};
use crate::capi::types::*;
use crate::capi::{Kind, Library, Result};

/// `None` unless `id` names a group, a dataset, a committed datatype or an attribute.
pub fn place_of(lib: &Library, id: hid_t) -> Option<Rc<KeptLocation>> {
    match Kind::of(id)? {
        Kind::GROUP => Some(lib.find::<GroupObject>(id)?.place.clone()),
        Kind::DATASET => Some(lib.find::<DatasetObject>(id)?.open.place.clone()),
        Kind::ATTRIBUTE => Some(lib.find::<AttributeObject>(id)?.place.clone()),
        Kind::DATATYPE => lib.find::<TypeObject>(id)?.committed(),
        _ => None,
    }
}

/// Every identifier that has a [`KeptLocation`], in the order in which `H5Fget_obj_ids` lists them.
pub fn open_places(lib: &Library) -> impl Iterator<Item = (hid_t, Rc<KeptLocation>)> {
    let kinds = [Kind::DATASET, Kind::GROUP, Kind::DATATYPE, Kind::ATTRIBUTE];
    kinds.into_iter().flat_map(|kind| lib.ids_of(kind)).filter_map(|id| Some((id, place_of(lib, id)?)))
}

/// Shows the engine the objects that have identifiers, for the close degrees.
pub struct ObjectIds<'a>(pub &'a Library);

impl ObjectIds<'_> {
    fn of_opening(&self, file: &Rc<OpenFile>) -> impl Iterator<Item = hid_t> {
        open_places(self.0).filter(|(_, place)| Rc::ptr_eq(&place.borrow().file, file)).map(|(id, _)| id)
    }
}

impl OpenObjects<FileState> for ObjectIds<'_> {
    fn has_any_in(&self, file: &Rc<OpenFile>) -> bool {
        self.of_opening(file).next().is_some()
    }

    fn close_all_in(&self, files: &[Rc<OpenFile>]) -> Result<()> {
        let ids: Vec<_> = files.iter().flat_map(|file| self.of_opening(file)).collect();
        ids.into_iter().map(|id| self.0.force_close(id)).fold(Ok(()), Result::and)
    }
}
