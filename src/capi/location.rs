//! What the identifiers of files, and of the things in them, name.
//!
//! Whatever holds an [`OpenFile`] keeps its file open: an identifier, or a [`Location`] that a call is using. The call
//! in which the last holder goes closes the file, and returns the error if that fails.

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

use h5keel_engine::{Dataset, Node};
use h5keel_format::filter::foreign::Class;

use super::h5a::AttributeObject;
use super::h5d::chunks::ChunkList;
use super::h5d::sources::Sources;
pub use super::h5f::registry::OpenFile;
use super::h5f::search;
use super::h5p::AccessList;
use super::h5t::TypeObject;
use super::types::*;
use super::{Kind, Library, Object, Result};

/// An object of an open file, and how the program came to it.
#[derive(Clone)]
pub struct Location {
    /// `node` is in this file.
    pub file: Rc<OpenFile>,
    pub node: Node,
    /// What `H5Iget_name` tries first. `None` for an object that is anonymous or reached by address.
    pub path: Option<Rc<[u8]>>,
}

impl Location {
    pub fn root(file: Rc<OpenFile>) -> Self {
        Self { node: file.model().root(), file, path: Some(Rc::from(*b"/")) }
    }

    /// Another object of the same file, with no path.
    pub fn unnamed(&self, node: Node) -> Self {
        Self { file: self.file.clone(), node, path: None }
    }

    /// The absolute path that `name` stands for here, without empty names and dots.
    pub fn path_to(&self, name: &[u8]) -> Option<Rc<[u8]>> {
        let start = if name.starts_with(b"/") { &[] } else { self.path.as_deref()? };
        let mut path = Vec::with_capacity(start.len() + name.len() + 1);
        path.extend_from_slice(start.strip_suffix(b"/").unwrap_or(start));
        for component in name.split(|byte| *byte == b'/').filter(|name| !name.is_empty() && *name != b".") {
            path.push(b'/');
            path.extend_from_slice(component);
        }
        Some(if path.is_empty() { Rc::from(*b"/") } else { path.into() })
    }
}

/// The location that an identifier keeps. Moving a link changes its path.
///
/// A committed datatype has one too: `TypeObject::set_committed` is given it, and `committed::<Place>` returns it.
pub struct Place(RefCell<Location>);

impl Place {
    pub fn new(location: Location) -> Rc<Self> {
        Rc::new(Self(location.into()))
    }

    pub fn location(&self) -> Location {
        self.0.borrow().clone()
    }

    /// Hold this across no call of the program's code.
    pub fn borrow(&self) -> Ref<'_, Location> {
        self.0.borrow()
    }

    pub fn set_path(&self, path: Option<Rc<[u8]>>) {
        self.0.borrow_mut().path = path;
    }
}

/// What a file identifier names. [`Library::file_id`] makes one.
pub struct FileObject(pub Rc<OpenFile>);

impl Object for FileObject {
    const KIND: Kind = Kind::FILE;

    fn check_closable(&self, lib: &Library) -> Result<()> {
        self.0.check_closable(lib)
    }

    fn close(self: Rc<Self>, lib: &Library, _: hid_t) -> Result<()> {
        self.0.lose_identifier(lib)
    }
}

pub struct GroupObject {
    pub place: Rc<Place>,
}

impl Object for GroupObject {
    const KIND: Kind = Kind::GROUP;
}

/// What a dataset identifier names. [`Library::register_dataset`] makes one.
pub struct DatasetObject {
    pub place: Rc<Place>,
    pub dataset: Dataset,
    pub access: AccessList,
    pub(super) sources: Sources,
    pub(super) listed_chunks: Cell<Option<ChunkList>>,
    /// Keeps `H5Zunregister` from removing them.
    _filters: Vec<Rc<Class>>,
}

impl DatasetObject {
    pub(super) fn open(lib: &Library, location: Location, access: AccessList) -> Result<Self> {
        let dataset = Dataset::open(location.node.clone())?;
        let description = dataset.description()?;
        if !description.external.is_empty() {
            let directory = search::external_directory(&location.file, &access.model.external_file_prefix);
            Self::check_external_directory(lib, &location, &directory)?;
            dataset.set_external_directory(directory);
        }
        let filters = description.pipeline.0.iter().filter_map(|filter| lib.filters().registered(filter.id)).collect();
        Ok(Self {
            place: Place::new(location),
            dataset,
            access,
            sources: Sources::default(),
            listed_chunks: None.into(),
            _filters: filters,
        })
    }
}

impl Object for DatasetObject {
    const KIND: Kind = Kind::DATASET;
}

impl Library {
    /// Where `id` leads: a file to its root group, and an attribute to the object that has it. As in stock HDF5, a
    /// mounted file leads to the root of the topmost file.
    pub fn location(&self, id: hid_t) -> Result<Location> {
        let found = match self.find::<FileObject>(id) {
            Some(file) => Some(Location::root(file.0.topmost())),
            None => self.place(id).map(|place| place.location()),
        };
        found.ok_or_else(|| self.bad_id(id, "a location (a file, or an object in one)"))
    }

    /// `None` unless `id` names a group, a dataset, a committed datatype or an attribute.
    pub fn place(&self, id: hid_t) -> Option<Rc<Place>> {
        match Kind::of(id)? {
            Kind::GROUP => Some(self.find::<GroupObject>(id)?.place.clone()),
            Kind::DATASET => Some(self.find::<DatasetObject>(id)?.place.clone()),
            Kind::ATTRIBUTE => Some(self.find::<AttributeObject>(id)?.place.clone()),
            Kind::DATATYPE => self.find::<TypeObject>(id)?.committed(),
            _ => None,
        }
    }

    /// Every identifier that has a [`Place`], in the order in which `H5Fget_obj_ids` lists them.
    pub fn places(&self) -> impl Iterator<Item = (hid_t, Rc<Place>)> {
        let kinds = [Kind::DATASET, Kind::GROUP, Kind::DATATYPE, Kind::ATTRIBUTE];
        kinds.into_iter().flat_map(|kind| self.ids_of(kind)).filter_map(|id| Some((id, self.place(id)?)))
    }

    pub fn register_group(&self, location: Location) -> hid_t {
        self.register(GroupObject { place: Place::new(location) })
    }

    /// Opens the dataset at `location`. Fails if that is another kind of object.
    pub fn register_dataset(&self, location: Location, access: AccessList) -> Result<hid_t> {
        Ok(self.register(DatasetObject::open(self, location, access)?))
    }
}
