//! What a file identifier names, and the file or the location that any identifier stands for.

use std::rc::Rc;

use super::places::{ObjectIds, place_of};
use crate::capi::files::{Closer, KeptLocation, Location, OpenFile};
use crate::capi::types::*;
use crate::capi::{Kind, Library, Object, Result};

/// [`id_of_file`] makes one.
pub struct FileObject(pub Rc<OpenFile>);

impl Object for FileObject {
    const KIND: Kind = Kind::FILE;

    fn check_closable(&self, lib: &Library) -> Result<()> {
        Ok(self.0.check_closable(&ObjectIds(lib))?)
    }

    fn close(self: Rc<Self>, lib: &Library, _: hid_t) -> Result<()> {
        let file = &self.0;
        let closer = if lib.is_terminating.get() { Closer::Library } else { Closer::Program };
        let reported =
            if file.predates_fork() { file.keeper().forks.report_unsaved(file.model(), closer) } else { Ok(()) };
        file.release_handle(&ObjectIds(lib)).and(reported)
    }
}

/// The identifier of an opening, with one more reference, or a new one if it has none.
pub fn id_of_file(lib: &Library, file: &Rc<OpenFile>) -> hid_t {
    if let Some(id) = file.handle().filter(|id| lib.retain(*id).is_ok()) {
        return id;
    }
    let id = lib.register(FileObject(file.clone()));
    file.set_handle(id);
    id
}

/// Where `id` leads: a file to its root group, and an attribute to the object that has it. As in stock HDF5, a
/// mounted file leads to the root of the topmost file.
pub fn location_of(lib: &Library, id: hid_t) -> Result<Location> {
    let found = match Kind::of(id) {
        Some(Kind::FILE) => lib.find::<FileObject>(id).map(|file| Location::root(file.0.topmost())),
        _ => place_of(lib, id).map(|place| place.location()),
    };
    found.ok_or_else(|| lib.bad_id(id, "a location (a file, or an object in one)"))
}

/// [`location_of`], to keep. An object's identifier shares its own.
pub fn kept_location_of(lib: &Library, id: hid_t) -> Result<Rc<KeptLocation>> {
    place_of(lib, id).map_or_else(|| location_of(lib, id).map(KeptLocation::new), Ok)
}

/// The file that `id` names or is in.
pub fn containing_file(lib: &Library, id: hid_t) -> Result<Rc<OpenFile>> {
    lib.find::<FileObject>(id).map_or_else(|| Ok(location_of(lib, id)?.file), |file| Ok(file.0.clone()))
}

/// The file that `id` names.
pub fn file_of(lib: &Library, id: hid_t) -> Result<Rc<OpenFile>> {
    Ok(lib.get::<FileObject>(id)?.0.clone())
}
