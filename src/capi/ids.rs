//! The identifier table.
//!
//! An identifier has its [`Kind`] in the top byte, as in stock HDF5, and a serial number below that is never reused.
//! Serial numbers under [`PREDEFINED`] are constants. Executables copy the library's data symbols when they load, so
//! the globals that hold those must be right before any code runs; their objects are made on first use.

use std::any::Any;
use std::fmt;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::types::*;
use super::{ApiError, Library, Result};

const KIND_SHIFT: u32 = 56;

/// How many constant identifiers each kind can have.
pub const PREDEFINED: usize = 256;

/// What an identifier names. The numbers are those of `H5I_type_t` from HDF5 1.12 on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind(u8);

impl Kind {
    pub const FILE: Self = Self(1);
    pub const GROUP: Self = Self(2);
    pub const DATATYPE: Self = Self(3);
    pub const DATASPACE: Self = Self(4);
    pub const DATASET: Self = Self(5);
    pub const MAP: Self = Self(6);
    pub const ATTRIBUTE: Self = Self(7);
    pub const DRIVER: Self = Self(8);
    pub const CONNECTOR: Self = Self(9);
    pub const PROPERTY_CLASS: Self = Self(10);
    pub const PROPERTY_LIST: Self = Self(11);
    pub const ERROR_CLASS: Self = Self(12);
    pub const ERROR_MESSAGE: Self = Self(13);
    pub const ERROR_STACK: Self = Self(14);
    pub const SELECTION_ITERATOR: Self = Self(15);
    pub const EVENT_SET: Self = Self(16);
    /// This and all later kinds are for `H5Iregister_type`.
    pub const FIRST_USER: Self = Self(17);

    pub fn new(number: c_int) -> Option<Self> {
        (1..=i8::MAX.into()).contains(&number).then_some(Self(number as u8))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (1..=i8::MAX as u8).map(Self)
    }

    /// The kind that `id` has or had, if it looks like an identifier at all.
    pub fn of(id: hid_t) -> Option<Self> {
        Self::new((id >> KIND_SHIFT) as c_int)
    }

    pub fn number(self) -> c_int {
        self.0.into()
    }

    /// The constant identifier for which [`Object::predefined`] is asked with `index`.
    pub const fn predefined(self, index: usize) -> hid_t {
        assert!(index < PREDEFINED);
        self.id(index as hid_t)
    }

    const fn id(self, serial: hid_t) -> hid_t {
        (self.0 as hid_t) << KIND_SHIFT | serial
    }

    /// With its article.
    pub fn noun(self) -> &'static str {
        match self {
            Self::FILE => "a file",
            Self::GROUP => "a group",
            Self::DATATYPE => "a datatype",
            Self::DATASPACE => "a dataspace",
            Self::DATASET => "a dataset",
            Self::MAP => "a map",
            Self::ATTRIBUTE => "an attribute",
            Self::DRIVER => "a file driver",
            Self::CONNECTOR => "a VOL connector",
            Self::PROPERTY_CLASS => "a property list class",
            Self::PROPERTY_LIST => "a property list",
            Self::ERROR_CLASS => "an error class",
            Self::ERROR_MESSAGE => "an error message",
            Self::ERROR_STACK => "an error stack",
            Self::SELECTION_ITERATOR => "a selection iterator",
            Self::EVENT_SET => "an event set",
            _ => "an object of the program's own type",
        }
    }

    fn has_predefined(self) -> bool {
        matches!(self, Self::DATATYPE) || (Self::DRIVER..=Self::ERROR_MESSAGE).contains(&self)
    }
}

fn serial(id: hid_t) -> hid_t {
    id & ((1 << KIND_SHIFT) - 1)
}

/// The index of a constant identifier.
pub fn predefined_index(id: hid_t) -> Option<usize> {
    let index = serial(id) as usize;
    (index < PREDEFINED && Kind::of(id)?.has_predefined()).then_some(index)
}

/// Something that an identifier can name. What can change after it is registered sits in a cell.
pub trait Object: Any + Sized {
    const KIND: Kind;

    /// The object behind [`Kind::predefined`].
    fn predefined(_index: usize) -> Option<Self> {
        None
    }

    /// Runs before the program gives up its last reference, which it keeps if this fails.
    fn check_closable(&self, _lib: &Library) -> Result<()> {
        Ok(())
    }

    /// Runs when `id` has lost its last reference. It has left the table by then, and stays out if this fails.
    fn close(self: Rc<Self>, _lib: &Library, _id: hid_t) -> Result<()> {
        Ok(())
    }
}

/// What an identifier turned out to be, when it was not what a call needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    Open(Kind),
    Closed(Kind),
    Nothing,
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Open(kind) => write!(f, "names {}", kind.noun()),
            Self::Closed(kind) => write!(f, "named {} that has been closed", kind.noun()),
            Self::Nothing => f.write_str("is not a valid identifier"),
        }
    }
}

type Closer = fn(Rc<dyn Any>, &Library, hid_t) -> Result<()>;

struct Entry {
    object: Rc<dyn Any>,
    check: fn(&dyn Any, &Library) -> Result<()>,
    close: Closer,
    references: u32,
}

impl Entry {
    fn new<T: Object>(object: Rc<T>) -> Self {
        let close: Closer = |object, lib, id| object.downcast::<T>().map_or(Ok(()), |object| object.close(lib, id));
        let check = |object: &dyn Any, lib: &Library| {
            object.downcast_ref::<T>().map_or(Ok(()), |object| object.check_closable(lib))
        };
        Self { object, check, close, references: 1 }
    }
}

#[derive(Default)]
pub(super) struct Table {
    /// Indexed by kind, so that listing the open files does not pay for a program's leaked dataspaces.
    shelves: Vec<Shelf>,
    predefined: FxHashMap<hid_t, Rc<dyn Any>>,
    /// The references that the program has added to constant identifiers, which never close.
    predefined_references: FxHashMap<hid_t, u32>,
}

#[derive(Default)]
struct Shelf {
    issued: hid_t,
    entries: FxHashMap<hid_t, Entry>,
}

impl Table {
    fn shelf(&self, id: hid_t) -> Option<&Shelf> {
        self.shelves.get((id >> KIND_SHIFT) as usize)
    }

    fn entries_mut(&mut self, id: hid_t) -> Option<&mut FxHashMap<hid_t, Entry>> {
        self.shelves.get_mut((id >> KIND_SHIFT) as usize).map(|shelf| &mut shelf.entries)
    }

    fn entry(&self, id: hid_t) -> Option<&Entry> {
        self.shelf(id)?.entries.get(&id)
    }

    fn references_mut(&mut self, id: hid_t) -> Option<&mut u32> {
        if predefined_index(id).is_some() {
            return Some(self.predefined_references.entry(id).or_default());
        }
        self.entries_mut(id)?.get_mut(&id).map(|entry| &mut entry.references)
    }
}

impl Library {
    /// A new identifier, with one reference.
    pub fn register<T: Object>(&self, object: T) -> hid_t {
        self.register_shared(Rc::new(object))
    }

    /// A new identifier for an object that may have others. [`Object::close`] runs for each.
    pub fn register_shared<T: Object>(&self, object: Rc<T>) -> hid_t {
        self.register_as(T::KIND, object)
    }

    pub(super) fn register_as<T: Object>(&self, kind: Kind, object: Rc<T>) -> hid_t {
        let shelves = &mut self.ids.borrow_mut().shelves;
        let index = usize::from(kind.0);
        if shelves.len() <= index {
            shelves.resize_with(index + 1, Shelf::default);
        }
        let shelf = &mut shelves[index];
        let id = kind.id(PREDEFINED as hid_t + shelf.issued);
        shelf.issued += 1;
        shelf.entries.insert(id, Entry::new(object));
        id
    }

    /// The object that `id` names, if it is a `T`.
    pub fn find<T: Object>(&self, id: hid_t) -> Option<Rc<T>> {
        let Some(index) = predefined_index(id) else {
            return self.ids.borrow().entry(id)?.object.clone().downcast().ok();
        };
        if Kind::of(id) != Some(T::KIND) {
            return None;
        }
        if let Some(object) = self.ids.borrow().predefined.get(&id) {
            return object.clone().downcast().ok();
        }
        let object = Rc::new(T::predefined(index)?);
        self.ids.borrow_mut().predefined.insert(id, object.clone());
        Some(object)
    }

    /// The `T` that `id` names, or an error that says what it is instead.
    pub fn get<T: Object>(&self, id: hid_t) -> Result<Rc<T>> {
        self.find(id).ok_or_else(|| match self.identify(id) {
            Found::Open(kind) if kind == T::KIND => ApiError::BadId { id, wanted: kind.noun(), found: Found::Nothing },
            _ => self.bad_id(id, T::KIND.noun()),
        })
    }

    /// The error for an `id` that is not what is `wanted`, such as "a file or group".
    pub fn bad_id(&self, id: hid_t, wanted: &'static str) -> ApiError {
        ApiError::BadId { id, wanted, found: self.identify(id) }
    }

    pub fn identify(&self, id: hid_t) -> Found {
        let Some(kind) = Kind::of(id) else { return Found::Nothing };
        let table = self.ids.borrow();
        if predefined_index(id).is_some() || table.entry(id).is_some() {
            return Found::Open(kind);
        }
        let issued = table.shelf(id).map_or(0, |shelf| shelf.issued);
        if (0..issued).contains(&(serial(id) - PREDEFINED as hid_t)) { Found::Closed(kind) } else { Found::Nothing }
    }

    /// The open identifiers of one kind, oldest first, without the constant ones.
    pub fn ids_of(&self, kind: Kind) -> Vec<hid_t> {
        let table = self.ids.borrow();
        let mut ids: Vec<_> = table.shelf(kind.id(0)).iter().flat_map(|shelf| shelf.entries.keys().copied()).collect();
        ids.sort_unstable();
        ids
    }

    /// A constant identifier starts with none, as in stock HDF5.
    pub fn references(&self, id: hid_t) -> Result<u32> {
        self.count(id, |references| references)
    }

    /// Adds a reference, and returns how many there are.
    pub fn retain(&self, id: hid_t) -> Result<u32> {
        self.count(id, |references| references.saturating_add(1))
    }

    /// Gives up a reference, closing the object if it was the last, and returns how many are left.
    pub fn release(&self, id: hid_t) -> Result<u32> {
        let last = self
            .ids
            .borrow()
            .entry(id)
            .filter(|entry| entry.references == 1)
            .map(|entry| (entry.check, entry.object.clone()));
        let Some((check, object)) = last else { return self.count(id, |references| references.saturating_sub(1)) };
        check(&*object, self)?;
        drop(object);
        self.force_close(id).map(|()| 0)
    }

    fn count(&self, id: hid_t, change: impl FnOnce(u32) -> u32) -> Result<u32> {
        let count = self.ids.borrow_mut().references_mut(id).map(|references| {
            *references = change(*references);
            *references
        });
        count.ok_or_else(|| self.bad_id(id, "an open object"))
    }

    /// `H5Xclose`: gives up a reference to a `T`. A constant identifier stays open.
    pub fn close<T: Object>(&self, id: hid_t) -> Result<()> {
        self.get::<T>(id)?;
        self.release(id).map(drop)
    }

    /// Closes `id`, if it is open, however many references it has.
    pub fn force_close(&self, id: hid_t) -> Result<()> {
        self.take(id).map_or(Ok(()), |entry| (entry.close)(entry.object, self, id))
    }

    /// Removes `id` without running [`Object::close`].
    pub fn forget(&self, id: hid_t) {
        self.take(id);
    }

    /// Lets `id` name its object again while `act` runs, for a callback that is given it from [`Object::close`].
    pub fn while_closing<T: Object>(&self, id: hid_t, object: Rc<T>, act: impl FnOnce()) {
        self.ids.borrow_mut().entries_mut(id).map(|entries| entries.insert(id, Entry::new(object)));
        act();
        self.forget(id);
    }

    fn take(&self, id: hid_t) -> Option<Entry> {
        self.ids.borrow_mut().entries_mut(id)?.remove(&id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug)]
    struct Stubborn;

    impl Object for Stubborn {
        const KIND: Kind = Kind::FILE;

        fn close(self: Rc<Self>, _: &Library, _: hid_t) -> Result<()> {
            Err(ApiError::Unsupported("closing".into()))
        }
    }

    #[derive(Debug)]
    struct Constant(usize);

    impl Object for Constant {
        const KIND: Kind = Kind::DATATYPE;

        fn predefined(index: usize) -> Option<Self> {
            (index < 3).then_some(Self(index))
        }
    }

    #[test]
    fn a_failed_close_still_removes_the_identifier() {
        let lib = Library::default();
        let id = lib.register(Stubborn);
        assert_eq!(lib.retain(id).unwrap(), 2);
        lib.close::<Stubborn>(id).unwrap();
        lib.close::<Stubborn>(id).unwrap_err();
        assert_eq!(lib.identify(id), Found::Closed(Kind::FILE));
        assert_ne!(lib.register(Stubborn), id);
    }

    #[test]
    fn an_error_says_what_the_identifier_was() {
        let lib = Library::default();
        let file = lib.register(Stubborn);
        let message = |id| lib.get::<Constant>(id).unwrap_err().to_string();
        assert_eq!(message(file), format!("not a datatype: {file} names a file"));
        for id in [0, -1, i64::MIN, i64::MAX, file + 1, Kind::DATATYPE.predefined(3)] {
            assert_eq!(message(id), format!("not a datatype: {id} is not a valid identifier"));
        }
    }

    #[test]
    fn constant_identifiers_never_close() {
        let lib = Library::default();
        let id = Kind::DATATYPE.predefined(2);
        lib.close::<Constant>(id).unwrap();
        lib.shut_down().unwrap();
        assert_eq!(lib.get::<Constant>(id).unwrap().0, 2);
    }
}
