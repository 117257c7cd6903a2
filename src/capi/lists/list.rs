//! A property list of any class, and how a call reads or changes the settings in one.

use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;

use h5keel_engine::properties::*;
use h5keel_format::filter::Pipeline;
use h5keel_format::message::Charset;

use super::access::{AccessList, DatasetTuning};
use super::class::{Builtin, Class};
use super::copy::ObjectCopy;
use super::file_access::FileAccessList;
use super::outcome::TransferOutcome;
use super::properties::{Properties, close_all, created};
use super::transfer::TransferList;
use crate::capi::kind::predefined_index;
use crate::capi::types::*;
use crate::capi::{ApiError, Kind, Library, Major, Minor, Object, Result};

/// One variant serves a family of classes. A list's class decides which of its parts can be reached.
#[derive(Clone, PartialEq)]
pub enum Settings {
    None,
    Group(Box<FileCreation>),
    Dataset(Box<DatasetCreation>),
    Link(LinkCreation),
    Access(Box<AccessList>),
    FileAccess(Box<FileAccessList>),
    Transfer(Box<TransferList>),
    Copy(ObjectCopy),
}

impl Settings {
    pub fn new(class: Builtin) -> Self {
        match class {
            Builtin::DatasetCreate => Self::Dataset(Box::default()),
            Builtin::Transfer => Self::Transfer(Box::default()),
            Builtin::ObjectCopy => Self::Copy(ObjectCopy::default()),
            _ if class.is_a(Builtin::ObjectCreate) => Self::Group(Box::default()),
            _ if class.is_a(Builtin::StringCreate) => Self::Link(LinkCreation::default()),
            _ if class.is_a(Builtin::LinkAccess) => Self::Access(Box::default()),
            _ if class.is_a(Builtin::FileAccess) => Self::FileAccess(FileAccessList::from_environment().into()),
            _ => Self::None,
        }
    }
}

/// Settings that the lists of one class, and of those derived from it, hold.
pub trait Part {
    const CLASS: Builtin;

    fn within(settings: &mut Settings) -> Option<&mut Self>;
}

macro_rules! parts {
    ($($part:ty: $class:ident { $($variant:ident($whole:ident) => $place:expr),* })*) => {$(
        impl Part for $part {
            const CLASS: Builtin = Builtin::$class;

            fn within(settings: &mut Settings) -> Option<&mut Self> {
                match settings {
                    $(Settings::$variant($whole) => Some(&mut $place),)*
                    _ => None,
                }
            }
        }
    )*};
}

parts! {
    ObjectCreation: ObjectCreate { Group(file) => file.group.object, Dataset(dataset) => dataset.object }
    Pipeline: ObjectCreate { Group(file) => file.group.pipeline, Dataset(dataset) => dataset.pipeline }
    GroupCreation: GroupCreate { Group(file) => file.group }
    FileCreation: FileCreate { Group(file) => **file }
    DatasetCreation: DatasetCreate { Dataset(dataset) => **dataset }
    Charset: StringCreate { Link(link) => link.charset }
    LinkCreation: LinkCreate { Link(link) => *link }
    AccessList: LinkAccess { Access(list) => **list }
    LinkAccess: LinkAccess { Access(list) => list.engine.link }
    DatasetAccess: DatasetAccess { Access(list) => list.engine }
    DatasetTuning: DatasetAccess { Access(list) => list.dataset }
    FileAccessList: FileAccess { FileAccess(list) => **list }
    FileAccess: FileAccess { FileAccess(list) => list.engine }
    TransferList: Transfer { Transfer(list) => **list }
    Transfer: Transfer { Transfer(list) => list.engine }
    ObjectCopy: ObjectCopy { Copy(copy) => *copy }
}

pub struct List {
    pub class: Rc<Class>,
    pub settings: RefCell<Settings>,
    pub properties: RefCell<Properties>,
}

impl Object for List {
    const KIND: Kind = Kind::PROPERTY_LIST;

    fn predefined(index: usize) -> Option<Self> {
        let class = Rc::new(Class::predefined(index)?);
        Some(Self { settings: Settings::new(class.builtin).into(), class, properties: RefCell::default() })
    }

    /// As in stock HDF5, a callback's failure does not keep the list open or fail the call.
    fn close(self: Rc<Self>, lib: &Library, id: hid_t) -> Result<()> {
        if self.class.derived.is_some() {
            lib.while_closing(id, self.clone(), || {
                for close in self.class.lineage(lib).filter_map(|class| Some(class.derived.as_ref()?.close)) {
                    // SAFETY: the contract of `H5Pcreate_class`.
                    close.function.map(|function| unsafe { function(id, close.data) });
                }
            });
        }
        close_all(self.properties.take());
        Ok(())
    }
}

pub fn not_found(text: impl Into<Cow<'static, str>>) -> ApiError {
    ApiError::refused(Major::PLIST, Minor::NOTFOUND, text)
}

impl List {
    fn with_part<P: Part, T>(&self, id: hid_t, act: impl FnOnce(&mut P) -> Result<T>) -> Result<T> {
        match P::within(&mut self.settings.borrow_mut()) {
            Some(part) if self.class.builtin.is_a(P::CLASS) => act(part),
            _ => Err(self.wrong_class(id, P::CLASS)),
        }
    }

    fn wrong_class(&self, id: hid_t, wanted: Builtin) -> ApiError {
        let wanted = wanted.name().to_string_lossy();
        let found = self.class.name().to_string_lossy();
        let text = format!("not a property list of class '{wanted}': {id} has class '{found}'");
        ApiError::refused(Major::ARGS, Minor::BADTYPE, text)
    }
}

/// A copy of the settings in the list `id`, which may be `H5P_DEFAULT`.
pub fn settings_of<P: Part + Clone>(lib: &Library, id: hid_t) -> Result<P> {
    inspect_list(lib, if id == H5P_DEFAULT { P::CLASS.default_list() } else { id }, |part: &P| Ok(part.clone()))
}

/// Fails unless `id` is `H5P_DEFAULT` or a list of `class`. This is for a list that a call has no use for.
pub fn check_list(lib: &Library, id: hid_t, class: Builtin) -> Result<()> {
    if id == H5P_DEFAULT {
        return Ok(());
    }
    let list = lib.get::<List>(id)?;
    if list.class.builtin.is_a(class) { Ok(()) } else { Err(list.wrong_class(id, class)) }
}

/// A new list of `class` that holds `part`, and otherwise the defaults.
pub fn register_settings<P: Part>(lib: &Library, class: Builtin, part: P) -> Result<hid_t> {
    let id = create_list(lib, lib.get(class.class_id())?)?;
    let filled = edit_list(lib, id, |place| {
        *place = part;
        Ok(id)
    });
    filled.inspect_err(|_| lib.forget(id))
}

/// Reads a list in place. `read` must not call the program's code.
pub fn inspect_list<P: Part, T>(lib: &Library, id: hid_t, read: impl FnOnce(&P) -> Result<T>) -> Result<T> {
    lib.get::<List>(id)?.with_part(id, |part| read(part))
}

/// Changes a list in place. `change` must not call the program's code.
pub fn edit_list<P: Part, T>(lib: &Library, id: hid_t, change: impl FnOnce(&mut P) -> Result<T>) -> Result<T> {
    editable_list(lib, id)?.with_part(id, change)
}

pub fn editable_list(lib: &Library, id: hid_t) -> Result<Rc<List>> {
    let list = lib.get(id)?;
    if predefined_index(id).is_some() {
        let text = "a default property list cannot be changed: make one with H5Pcreate";
        return Err(ApiError::refused(Major::PLIST, Minor::SETDISALLOWED, text));
    }
    Ok(list)
}

/// Registers a list and runs `announce` for its class and each ancestor. A refusal takes the list back.
pub fn introduce(lib: &Library, list: List, announce: impl Fn(&Class, hid_t) -> Option<herr_t>) -> Result<hid_t> {
    let list = Rc::new(list);
    let id = lib.register_shared(list.clone());
    for class in list.class.lineage(lib).take_while(|class| class.derived.is_some()) {
        ApiError::check_callback("class", announce(&class, id).unwrap_or(0)).inspect_err(|_| {
            lib.forget(id);
            close_all(list.properties.take());
        })?;
    }
    Ok(id)
}

pub fn create_list(lib: &Library, class: Rc<Class>) -> Result<hid_t> {
    let properties = created(class.inherited_properties(lib))?.into();
    introduce(lib, List { settings: Settings::new(class.builtin).into(), class, properties }, |class, id| {
        let create = class.derived.as_ref()?.create;
        // SAFETY: the contract of `H5Pcreate_class`.
        Some(unsafe { create.function?(id, create.data) })
    })
}

/// Leaves word of how a transfer went in the list that it was given, unless that is a default one.
pub fn report_transfer(lib: &Library, dxpl_id: hid_t, outcome: TransferOutcome) {
    if dxpl_id != H5P_DEFAULT {
        // A callback may have closed the list, and then nobody can ask.
        let _ = edit_list(lib, dxpl_id, |list: &mut TransferList| Ok(std::mem::replace(&mut list.outcome, outcome)));
    }
}
