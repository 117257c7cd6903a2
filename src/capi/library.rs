//! What a call may use while it holds the library's lock: the identifiers, the error stack, and each interface's state.
//!
//! Nothing here names an interface. One gives its objects identifiers by implementing [`Object`], and keeps state of
//! its own by implementing [`State`].

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use h5keel_engine::open_files::Reminder;

use super::error_stack::Stack;
use super::ids::{Entry, IdTable};
use super::kind::{Found, predefined_index};
use super::state::States;
use super::types::*;
use super::{ApiError, Kind, Result, State};

/// A function given to `H5atclose`, and its argument.
pub(super) type Farewell = (unsafe extern "C" fn(*mut c_void), *mut c_void);

/// The one instance is reached through [`api_call`](super::api_call).
#[derive(Default)]
pub struct Library {
    ids: RefCell<IdTable<Hooks>>,
    /// The stack that `H5E_DEFAULT` names.
    pub(super) errors: Stack,
    pub(super) states: States,
    /// Says whether [`Library::tidy`] has anything to do, so that most calls pay only for this test.
    pub(super) reminder: Rc<Reminder>,
    /// How many calls are under way, each inside a callback of the one before.
    pub(super) depth: Cell<u32>,
    pub(super) farewells: RefCell<Vec<Farewell>>,
    pub(super) stays_open_at_exit: Cell<bool>,
    pub(super) is_terminating: Cell<bool>,
}

/// Something that an identifier can name. What can change after it is registered sits in a cell.
pub trait Object: Any + Sized {
    const KIND: Kind;

    /// The object behind [`Kind::predefined`].
    fn predefined(_index: usize) -> Option<Self> {
        None
    }

    /// Runs before the program gives up its last reference, which it keeps if this fails. Meanwhile the identifier
    /// is out of the table.
    fn check_closable(&self, _lib: &Library) -> Result<()> {
        Ok(())
    }

    /// Runs when `id` has lost its last reference. It has left the table by then, and stays out if this fails.
    fn close(self: Rc<Self>, _lib: &Library, _id: hid_t) -> Result<()> {
        Ok(())
    }
}

/// Stands for an object that is made when a call first needs it. The function gives an identifier of the same kind,
/// whose object then takes this one's place.
pub struct Future(pub Box<dyn Fn() -> Option<hid_t>>);

impl Object for Future {
    const KIND: Kind = Kind::FIRST_USER;
}

/// The methods of [`Object`], for an object whose type the table has forgotten.
struct Hooks {
    check: fn(&dyn Any, &Library) -> Result<()>,
    close: fn(Rc<dyn Any>, &Library, hid_t) -> Result<()>,
}

fn entry<T: Object>(object: Rc<T>) -> Entry<Hooks> {
    Entry { object, hooks: Hooks { check: check_as::<T>, close: close_as::<T> }, references: 1 }
}

#[inline]
fn check_as<T: Object>(object: &dyn Any, lib: &Library) -> Result<()> {
    object.downcast_ref::<T>().map_or(Ok(()), |object| object.check_closable(lib))
}

#[inline]
fn close_as<T: Object>(object: Rc<dyn Any>, lib: &Library, id: hid_t) -> Result<()> {
    object.downcast::<T>().map_or(Ok(()), |object| object.close(lib, id))
}

impl Library {
    /// The state of one interface, which is made on first use.
    #[inline]
    pub fn state<S: State + Default>(&self) -> &S {
        self.states.get_or_init(S::default)
    }

    /// Lets the interfaces finish what a call has left due, such as closing the files that nothing holds any more.
    #[inline]
    pub(super) fn tidy(&self) -> Result<()> {
        if self.reminder.is_due() { self.states.try_each(|state| state.tidy()) } else { Ok(()) }
    }

    /// A new identifier, with one reference.
    pub fn register<T: Object>(&self, object: T) -> hid_t {
        self.register_shared(Rc::new(object))
    }

    /// A new identifier for an object that may have others. [`Object::close`] runs for each.
    pub fn register_shared<T: Object>(&self, object: Rc<T>) -> hid_t {
        self.register_as(T::KIND, object)
    }

    pub(super) fn register_as<T: Object>(&self, kind: Kind, object: Rc<T>) -> hid_t {
        self.ids.borrow_mut().issue(kind, entry(object))
    }

    /// The object that `id` names, if it is a `T`.
    #[inline]
    pub fn find<T: Object>(&self, id: hid_t) -> Option<Rc<T>> {
        match self.known(id).map(Rc::downcast) {
            Some(Ok(object)) => Some(object),
            Some(Err(other)) => self.realize(id, other)?.downcast().ok(),
            None => self.make_predefined(id),
        }
    }

    /// Every call comes through here, so one copy serves all types and stays in the processor's cache.
    #[inline(never)]
    fn known(&self, id: hid_t) -> Option<Rc<dyn Any>> {
        self.ids.borrow().object(id).cloned()
    }

    #[cold]
    fn make_predefined<T: Object>(&self, id: hid_t) -> Option<Rc<T>> {
        let index = predefined_index(id).filter(|_| Kind::of(id) == Some(T::KIND))?;
        let object = Rc::new(T::predefined(index)?);
        self.ids.borrow_mut().predefine(T::KIND, index, object.clone());
        Some(object)
    }

    /// Gives `id` its real object, if it has a [`Future`] that can make one.
    #[cold]
    fn realize(&self, id: hid_t, future: Rc<dyn Any>) -> Option<Rc<dyn Any>> {
        let made =
            future.downcast_ref::<Future>()?.0().filter(|made| *made != id && Kind::of(*made) == Kind::of(id))?;
        let references = self.references(id).ok()?;
        let entry = Entry { references, ..self.take(made)? };
        let object = entry.object.clone();
        // `future` outlives the borrow, since dropping it runs the program's code.
        self.ids.borrow_mut().replace(id, entry);
        Some(object)
    }

    /// The `T` that `id` names, or an error that says what it is instead.
    #[inline]
    pub fn get<T: Object>(&self, id: hid_t) -> Result<Rc<T>> {
        self.find(id).ok_or_else(|| self.not_a(T::KIND, id))
    }

    #[cold]
    fn not_a(&self, wanted: Kind, id: hid_t) -> ApiError {
        match self.identify(id) {
            Found::Open(kind) if kind == wanted => ApiError::BadId { id, wanted: kind.noun(), found: Found::Nothing },
            _ => self.bad_id(id, wanted.noun()),
        }
    }

    /// The error for an `id` that is not what is `wanted`, such as "a file or group".
    pub fn bad_id(&self, id: hid_t, wanted: &'static str) -> ApiError {
        ApiError::BadId { id, wanted, found: self.identify(id) }
    }

    pub fn identify(&self, id: hid_t) -> Found {
        self.ids.borrow().identify(id)
    }

    /// The open identifiers of one kind, oldest first, without the constant ones.
    pub fn ids_of(&self, kind: Kind) -> Vec<hid_t> {
        self.ids.borrow().ids_of(kind)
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
        match self.take_last(id, |_| true) {
            Some(entry) => {
                let Hooks { check, close } = entry.hooks;
                self.close_entry(id, entry, check, close).map(|()| 0)
            }
            None => self.count(id, |references| references.saturating_sub(1)),
        }
    }

    /// Takes `id` out of the table, if it has one reference and its object `is_wanted`.
    #[inline]
    fn take_last(&self, id: hid_t, is_wanted: impl FnOnce(&dyn Any) -> bool) -> Option<Entry<Hooks>> {
        self.ids.borrow_mut().remove_if(id, |entry| entry.references == 1 && is_wanted(&*entry.object))
    }

    /// An object that may not close yet goes back in the table. A caller that knows its type names its hooks, which saves
    /// two indirect calls.
    #[inline]
    fn close_entry(
        &self,
        id: hid_t,
        entry: Entry<Hooks>,
        check: impl FnOnce(&dyn Any, &Self) -> Result<()>,
        close: impl FnOnce(Rc<dyn Any>, &Self, hid_t) -> Result<()>,
    ) -> Result<()> {
        match check(&*entry.object, self) {
            Ok(()) => close(entry.object, self, id),
            refusal => {
                self.ids.borrow_mut().replace(id, entry);
                refusal
            }
        }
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
        match self.take_last(id, <dyn Any>::is::<T>) {
            Some(entry) => self.close_entry(id, entry, check_as::<T>, close_as::<T>),
            None => self.get::<T>(id).map(drop).and_then(|()| self.release(id)).map(drop),
        }
    }

    /// Closes `id`, if it is open, however many references it has.
    pub fn force_close(&self, id: hid_t) -> Result<()> {
        self.take(id).map_or(Ok(()), |entry| (entry.hooks.close)(entry.object, self, id))
    }

    /// Removes `id` without running [`Object::close`].
    pub fn forget(&self, id: hid_t) {
        self.take(id);
    }

    /// Undoes what the program has done to the objects of a kind's constant identifiers.
    pub(super) fn renew_predefined(&self, kind: Kind) {
        self.ids.borrow_mut().forget_predefined(kind);
    }

    /// Lets `id` name its object again while `act` runs, for a callback that is given it from [`Object::close`].
    pub fn while_closing<T: Object>(&self, id: hid_t, object: Rc<T>, act: impl FnOnce()) {
        self.ids.borrow_mut().replace(id, entry(object));
        act();
        self.forget(id);
    }

    /// Runs a callback that needs an identifier only while it runs.
    pub fn lend<T>(&self, id: hid_t, act: impl FnOnce(hid_t) -> Result<T>) -> Result<T> {
        let outcome = act(id);
        // The callback may have closed it.
        let _ = self.release(id);
        outcome
    }

    fn take(&self, id: hid_t) -> Option<Entry<Hooks>> {
        self.ids.borrow_mut().remove_if(id, |_| true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capi::shutdown::shut_down;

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
        shut_down(&lib).unwrap();
        assert_eq!(lib.get::<Constant>(id).unwrap().0, 2);
    }
}
