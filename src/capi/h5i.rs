//! H5I: identifiers of any kind, and kinds that a program defines for itself.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ptr;
use std::rc::Rc;

use super::kind::Found;
use super::library::Future;
use super::objects::{location_of, place_of};
use super::release::release;
use super::types::*;
use super::{ApiError, Kind, Library, Major, Minor, Object, Result, State, api_call, args};

pub type H5I_type_t = c_int;
pub const H5I_BADID: H5I_type_t = -1;

/// Before HDF5 1.14 this had no `request`. Such a function ignores the extra argument under every C calling
/// convention that Linux uses.
pub type H5I_free_t = Option<unsafe extern "C" fn(obj: *mut c_void, request: *mut *mut c_void) -> herr_t>;
pub type H5I_search_func_t = Option<unsafe extern "C" fn(obj: *mut c_void, id: hid_t, key: *mut c_void) -> c_int>;
pub type H5I_iterate_func_t = Option<unsafe extern "C" fn(id: hid_t, udata: *mut c_void) -> herr_t>;
pub type H5I_future_realize_func_t = Option<unsafe extern "C" fn(future: *mut c_void, actual: *mut hid_t) -> herr_t>;
pub type H5I_future_discard_func_t = Option<unsafe extern "C" fn(future: *mut c_void) -> herr_t>;

/// Stock's types of identifier all have lower numbers.
const TYPE_LIMIT: c_int = 127;

/// The kinds that the program has registered.
#[derive(Default)]
struct UserKinds(RefCell<BTreeMap<Kind, UserKind>>);

#[derive(Clone, Copy)]
struct UserKind {
    free: H5I_free_t,
    references: c_int,
}

struct UserObject {
    pointer: *mut c_void,
    free: H5I_free_t,
}

impl Object for UserObject {
    const KIND: Kind = Kind::FIRST_USER;

    fn close(self: Rc<Self>, _: &Library, _: hid_t) -> Result<()> {
        // SAFETY: the contract of `H5Iregister_type`.
        let status = self.free.map_or(0, |free| unsafe { free(self.pointer, ptr::null_mut()) });
        ApiError::check_callback("free", status).map(drop)
    }
}

impl State for UserKinds {
    fn reset(&self) {
        self.0.take();
    }
}

impl UserKinds {
    /// Changes the kind that `number` stands for, and returns it as it then is.
    fn update(&self, number: H5I_type_t, change: impl FnOnce(&mut UserKind)) -> Result<(Kind, UserKind)> {
        let kind = user_range(number)?;
        let mut kinds = self.0.borrow_mut();
        let found = kinds.get_mut(&kind).ok_or(ApiError::bad_range("type", "no such type is registered"))?;
        change(found);
        Ok((kind, *found))
    }

    fn get(&self, number: H5I_type_t) -> Result<(Kind, UserKind)> {
        self.update(number, |_| {})
    }
}

fn user_range(number: H5I_type_t) -> Result<Kind> {
    match Kind::new(number) {
        Some(kind) if kind >= Kind::FIRST_USER => Ok(kind),
        Some(_) => Err(ApiError::refused(Major::ID, Minor::BADGROUP, "the call is not for the library's own types")),
        None => Err(ApiError::bad_range("type", format!("{number} is not a type of identifier"))),
    }
}

/// Returns the type of an open identifier, or `H5I_BADID` without an error.
#[unsafe(no_mangle)]
pub extern "C" fn H5Iget_type(id: hid_t) -> H5I_type_t {
    api_call("H5Iget_type", |lib| match lib.identify(id) {
        Found::Open(kind) => Ok(release().kind_to_c(kind)),
        _ => Ok(H5I_BADID),
    })
}

/// Tells whether the program holds a reference to an identifier. It holds none to a predefined one.
#[unsafe(no_mangle)]
pub extern "C" fn H5Iis_valid(id: hid_t) -> htri_t {
    api_call("H5Iis_valid", |lib| Ok(lib.references(id).is_ok_and(|references| references > 0)))
}

/// Returns an identifier's reference count.
#[unsafe(no_mangle)]
pub extern "C" fn H5Iget_ref(id: hid_t) -> c_int {
    api_call("H5Iget_ref", |lib| Ok(lib.references(id)? as c_int))
}

/// Adds a reference to an identifier, and returns the count.
#[unsafe(no_mangle)]
pub extern "C" fn H5Iinc_ref(id: hid_t) -> c_int {
    api_call("H5Iinc_ref", |lib| Ok(lib.retain(id)? as c_int))
}

/// Gives up a reference to an identifier, closing it if that was the last, and returns the count.
#[unsafe(no_mangle)]
pub extern "C" fn H5Idec_ref(id: hid_t) -> c_int {
    api_call("H5Idec_ref", |lib| Ok(lib.release(id)? as c_int))
}

/// Creates a type of identifier for the program's own objects.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Iregister_type2(_reserved: c_uint, free_func: H5I_free_t) -> H5I_type_t {
    api_call("H5Iregister_type2", |lib| {
        let mut kinds = lib.state::<UserKinds>().0.borrow_mut();
        let mut possible = Kind::all().filter(|kind| *kind >= Kind::FIRST_USER && kind.number() < TYPE_LIMIT);
        let free = possible.find(|kind| !kinds.contains_key(kind));
        let kind = free.ok_or(ApiError::refused(Major::ID, Minor::NOSPACE, "every type of identifier is in use"))?;
        kinds.insert(kind, UserKind { free: free_func, references: 1 });
        Ok(kind.number())
    })
}

/// `H5Iregister_type2`, with a table size that is not needed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Iregister_type1(_hash_size: size_t, reserved: c_uint, free_func: H5I_free_t) -> H5I_type_t {
    // SAFETY: the same contract.
    unsafe { H5Iregister_type2(reserved, free_func) }
}

/// The name of `H5Iregister_type1` before HDF5 2.0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Iregister_type(_hash_size: size_t, reserved: c_uint, free_func: H5I_free_t) -> H5I_type_t {
    // SAFETY: the same contract.
    unsafe { H5Iregister_type2(reserved, free_func) }
}

/// Gives one of the program's objects an identifier.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Iregister(r#type: H5I_type_t, object: *const c_void) -> hid_t {
    api_call("H5Iregister", |lib| {
        let (kind, UserKind { free, .. }) = lib.state::<UserKinds>().get(r#type)?;
        Ok(lib.register_as(kind, Rc::new(UserObject { pointer: object.cast_mut(), free })))
    })
}

/// The program's stand-in for an object. It is discarded once that is made, or if the identifier closes first.
struct StandIn {
    pointer: *mut c_void,
    realize: unsafe extern "C" fn(*mut c_void, *mut hid_t) -> herr_t,
    discard: unsafe extern "C" fn(*mut c_void) -> herr_t,
}

impl StandIn {
    fn realize(&self) -> Option<hid_t> {
        let mut actual = H5I_INVALID_HID;
        // SAFETY: the contract of `H5Iregister_future`.
        (unsafe { (self.realize)(self.pointer, &raw mut actual) } >= 0).then_some(actual)
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        // SAFETY: the contract of `H5Iregister_future`.
        unsafe { (self.discard)(self.pointer) };
    }
}

/// Returns an identifier whose object `realize_cb` makes when a call first needs it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Iregister_future(
    r#type: H5I_type_t,
    object: *const c_void,
    realize_cb: H5I_future_realize_func_t,
    discard_cb: H5I_future_discard_func_t,
) -> hid_t {
    api_call("H5Iregister_future", |lib| {
        let realize = realize_cb.ok_or(ApiError::Null("realize_cb"))?;
        let discard = discard_cb.ok_or(ApiError::Null("discard_cb"))?;
        let kind = match release().kind_from_c(r#type).filter(|kind| *kind < Kind::FIRST_USER) {
            // An open file knows its own identifier.
            Some(Kind::FILE) => return Err(ApiError::Unsupported("a future identifier of a file".into())),
            Some(kind) => kind,
            None => lib.state::<UserKinds>().get(r#type)?.0,
        };
        let stand_in = StandIn { pointer: object.cast_mut(), realize, discard };
        Ok(lib.register_as(kind, Rc::new(Future(Box::new(move || stand_in.realize())))))
    })
}

fn verified(lib: &Library, id: hid_t, number: H5I_type_t) -> Result<Option<*mut c_void>> {
    let (kind, _) = lib.state::<UserKinds>().get(number)?;
    Ok(lib.find::<UserObject>(id).filter(|_| Kind::of(id) == Some(kind)).map(|object| object.pointer))
}

/// Returns the program's object behind an identifier, or null if that is not of the type.
#[unsafe(no_mangle)]
pub extern "C" fn H5Iobject_verify(id: hid_t, r#type: H5I_type_t) -> *mut c_void {
    api_call("H5Iobject_verify", |lib| Ok(verified(lib, id, r#type)?.unwrap_or_default()))
}

/// As `H5Iobject_verify`, and removes the identifier without freeing the object.
#[unsafe(no_mangle)]
pub extern "C" fn H5Iremove_verify(id: hid_t, r#type: H5I_type_t) -> *mut c_void {
    api_call("H5Iremove_verify", |lib| Ok(verified(lib, id, r#type)?.inspect(|_| lib.forget(id)).unwrap_or_default()))
}

fn clear(lib: &Library, kind: Kind, force: bool) {
    for id in lib.ids_of(kind) {
        if force || lib.references(id).is_ok_and(|references| references == 1) {
            // As in stock HDF5, one object's failure to free neither stops the rest nor fails the call.
            let _ = lib.force_close(id);
        }
    }
}

fn destroy(lib: &Library, kind: Kind) {
    clear(lib, kind, true);
    lib.state::<UserKinds>().0.borrow_mut().remove(&kind);
}

/// Closes a type's identifiers: all of them with `force`, and otherwise those with one reference.
#[unsafe(no_mangle)]
pub extern "C" fn H5Iclear_type(r#type: H5I_type_t, force: bool) -> herr_t {
    api_call("H5Iclear_type", |lib| lib.state::<UserKinds>().get(r#type).map(|(kind, _)| clear(lib, kind, force)))
}

/// Removes a type and all of its identifiers.
#[unsafe(no_mangle)]
pub extern "C" fn H5Idestroy_type(r#type: H5I_type_t) -> herr_t {
    api_call("H5Idestroy_type", |lib| lib.state::<UserKinds>().get(r#type).map(|(kind, _)| destroy(lib, kind)))
}

/// Adds a reference to a type, and returns the count.
#[unsafe(no_mangle)]
pub extern "C" fn H5Iinc_type_ref(r#type: H5I_type_t) -> c_int {
    api_call("H5Iinc_type_ref", |lib| {
        Ok(lib.state::<UserKinds>().update(r#type, |kind| kind.references += 1)?.1.references)
    })
}

/// Gives up a reference to a type, destroying it if that was the last, and returns the count.
#[unsafe(no_mangle)]
pub extern "C" fn H5Idec_type_ref(r#type: H5I_type_t) -> c_int {
    api_call("H5Idec_type_ref", |lib| {
        let (kind, UserKind { references, .. }) =
            lib.state::<UserKinds>().update(r#type, |kind| kind.references -= 1)?;
        if references == 0 {
            destroy(lib, kind);
        }
        Ok(references)
    })
}

/// Returns a type's reference count.
#[unsafe(no_mangle)]
pub extern "C" fn H5Iget_type_ref(r#type: H5I_type_t) -> c_int {
    api_call("H5Iget_type_ref", |lib| Ok(lib.state::<UserKinds>().get(r#type)?.1.references))
}

/// Tells whether a type is registered.
#[unsafe(no_mangle)]
pub extern "C" fn H5Itype_exists(r#type: H5I_type_t) -> htri_t {
    api_call("H5Itype_exists", |lib| Ok(lib.state::<UserKinds>().0.borrow().contains_key(&user_range(r#type)?)))
}

/// Gives the number of a type's open identifiers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Inmembers(r#type: H5I_type_t, num_members: *mut hsize_t) -> herr_t {
    api_call("H5Inmembers", |lib| {
        let count = lib.ids_of(lib.state::<UserKinds>().get(r#type)?.0).len();
        // SAFETY: `num_members` is null or has room.
        unsafe { args::put_optional(num_members, count as hsize_t) };
        Ok(())
    })
}

/// Returns the first of a type's objects for which `func` returns a positive value, or null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Isearch(r#type: H5I_type_t, func: H5I_search_func_t, key: *mut c_void) -> *mut c_void {
    api_call("H5Isearch", |lib| {
        let func = func.ok_or(ApiError::Null("func"))?;
        for id in lib.ids_of(lib.state::<UserKinds>().get(r#type)?.0) {
            // SAFETY: the caller's callback.
            let is_match =
                |object: &UserObject| ApiError::check_callback("search", unsafe { func(object.pointer, id, key) });
            if let Some(object) = lib.find::<UserObject>(id)
                && is_match(&object)? > 0
            {
                return Ok(object.pointer);
            }
        }
        Ok(ptr::null_mut())
    })
}

/// Calls `op` for each open identifier of any one type, until it returns other than zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Iiterate(r#type: H5I_type_t, op: H5I_iterate_func_t, op_data: *mut c_void) -> herr_t {
    api_call("H5Iiterate", |lib| {
        let op = op.ok_or(ApiError::Null("op"))?;
        let kind = release().kind_from_c(r#type).ok_or(ApiError::bad_range("type", "there is no such type"))?;
        let still_open = lib.ids_of(kind).into_iter().filter(|&id| lib.references(id).is_ok());
        // SAFETY: the caller's callback.
        let stop = still_open.map(|id| unsafe { op(id, op_data) }).find(|&status| status != 0);
        ApiError::check_callback("iteration", stop.unwrap_or(0)).map(drop)
    })
}

/// Copies the path of the object that an identifier names, and returns its length: 0 if it has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Iget_name(id: hid_t, name: *mut c_char, size: size_t) -> ssize_t {
    api_call("H5Iget_name", |lib| {
        let path = location_of(lib, id)?.current_path()?;
        // An object that a mount hides keeps its path for when that ends.
        place_of(lib, id).filter(|_| !path.is_empty()).inspect(|place| place.set_path(Some(path[..].into())));
        // SAFETY: the export's contract.
        Ok(unsafe { args::put_string(name, size, &path) })
    })
}
