//! H5O: opening, linking and annotating an object of any kind.

pub mod copy;
pub mod info;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use h5keel_engine::causes::Misuse;
use h5keel_engine::error::Error;
use h5keel_engine::{self, Scope};

use super::types::*;
use super::{args, h5l};
use crate::capi::failure::Failure;
use crate::capi::files::{KeptLocation, Location};
use crate::capi::h5f::{flush_object, refresh_object};
use crate::capi::iteration::indexing;
use crate::capi::lists::{AccessList, settings_of};
use crate::capi::objects::{
    locate, location_of, open_committed_type, place_of, register_dataset, register_group, route_from,
};
use crate::capi::{ApiError, Kind, Library, Major, Minor, Result, State, api_call};

#[unsafe(no_mangle)]
pub static H5O_TOKEN_UNDEF_g: H5O_token_t = H5O_token_t { __data: [u8::MAX; 16] };

/// The objects, by file number and address, that the program has asked to keep out of the file until it flushes.
/// Every object is, so this only answers the question.
#[derive(Default)]
struct Corked(RefCell<BTreeSet<(u64, haddr_t)>>);

impl State for Corked {}

const OPEN: Failure = Failure::new(Major::OHDR, Minor::CANTOPENOBJ, "unable to synchronously open object");
const OPEN_AT: Failure = Failure::new(Major::OHDR, Minor::CANTOPENOBJ, "unable to open object");
const SET_COMMENT: Failure = Failure::new(Major::OHDR, Minor::CANTSET, "can't set comment for object");
const GET_COMMENT: Failure = Failure::new(Major::OHDR, Minor::CANTGET, "can't get comment for object");
const COUNT: Failure = Failure::new(Major::OHDR, Minor::LINKCOUNT, "modifying object link count failed");

/// A new identifier of whatever kind the object is. A dataset heeds `apl` if that is a dataset access list.
pub fn open_object(lib: &Library, location: Location, apl: hid_t) -> Result<hid_t> {
    match location.node.object()?.kind() {
        h5keel_engine::Kind::Group => Ok(register_group(lib, location)),
        h5keel_engine::Kind::Dataset => register_dataset(lib, location, settings_of::<AccessList>(lib, apl)?),
        h5keel_engine::Kind::Datatype => open_committed_type(lib, location),
    }
}

fn object_place(lib: &Library, id: hid_t) -> Result<Rc<KeptLocation>> {
    let place = place_of(lib, id).filter(|_| Kind::of(id) != Some(Kind::ATTRIBUTE));
    place.ok_or_else(|| lib.bad_id(id, "a group, a dataset or a named datatype"))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Oopen(loc_id: hid_t, name: *const c_char, lapl: hid_t) -> hid_t {
    // SAFETY: the export's contract.
    OPEN.call("H5Oopen", |lib| open_object(lib, unsafe { locate(lib, loc_id, name, lapl) }?, lapl))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Oopen_by_idx(
    loc_id: hid_t,
    group_name: *const c_char,
    idx_type: H5_index_t,
    order: H5_iter_order_t,
    n: hsize_t,
    lapl: hid_t,
) -> hid_t {
    OPEN.call("H5Oopen_by_idx", |lib| {
        // SAFETY: the export's contract.
        let name = unsafe { args::name(group_name, "group_name") }?;
        open_object(lib, route_from(lib, loc_id, lapl)?.find_nth(name, indexing(idx_type, order)?, n)?, lapl)
    })
}

fn open_at(lib: &Library, loc_id: hid_t, addr: haddr_t) -> Result<hid_t> {
    let near = location_of(lib, loc_id)?;
    open_object(lib, near.unnamed(near.node.at(addr)), H5P_DEFAULT)
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Oopen_by_addr(loc_id: hid_t, addr: haddr_t) -> hid_t {
    OPEN_AT.call("H5Oopen_by_addr", |lib| open_at(lib, loc_id, addr))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Oopen_by_token(loc_id: hid_t, token: H5O_token_t) -> hid_t {
    OPEN_AT.call("H5Oopen_by_token", |lib| open_at(lib, loc_id, token.address()))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Oclose(object_id: hid_t) -> herr_t {
    api_call("H5Oclose", |lib| match Kind::of(object_id) {
        Some(Kind::GROUP | Kind::DATASET | Kind::DATATYPE) => lib.release(object_id).map(drop),
        _ => Err(lib.bad_id(object_id, "a group, a dataset or a datatype")),
    })
}

/// Tells whether the last link of a path leads to an object. Fails if a group on the way is missing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Oexists_by_name(loc_id: hid_t, name: *const c_char, lapl: hid_t) -> htri_t {
    const FAILURE: Failure = Failure::new(Major::OHDR, Minor::CANTGET, "unable to determine if the object exists");
    FAILURE.call("H5Oexists_by_name", |lib| {
        // SAFETY: the export's contract.
        let name = unsafe { args::name(name, "name") }?;
        let route = route_from(lib, loc_id, lapl)?;
        let (group, name) = route.start.node.resolve_parent(name, &route, Scope::Private)?;
        if name.is_empty() {
            return Ok(true);
        }
        let Some(link) = group.link(name, Scope::Private)? else { return Ok(false) };
        Ok(group.follow(&link, &route, Scope::Private)?.is_some())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Olink(
    obj_id: hid_t,
    new_loc_id: hid_t,
    new_name: *const c_char,
    lcpl: hid_t,
    lapl: hid_t,
) -> herr_t {
    const FAILURE: Failure = Failure::new(Major::OHDR, Minor::CANTCREATE, "unable to create link");
    FAILURE.call("H5Olink", |lib| {
        let object = location_of(lib, obj_id)?;
        let is_nameless = object.path.is_none() || object.node.object()?.prefix.link_count == 0;
        // SAFETY: the export's contract.
        let linked = unsafe { h5l::link_object(lib, &object, (new_loc_id, new_name), [lcpl, lapl]) }?;
        place_of(lib, obj_id).filter(|_| is_nameless).inspect(|place| place.set_path(linked.path));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Oincr_refcount(object_id: hid_t) -> herr_t {
    COUNT.call("H5Oincr_refcount", |lib| Ok(location_of(lib, object_id)?.node.force_link_count(1)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Odecr_refcount(object_id: hid_t) -> herr_t {
    COUNT.call("H5Odecr_refcount", |lib| Ok(location_of(lib, object_id)?.node.force_link_count(-1)?))
}

pub(super) unsafe fn set_comment(
    lib: &Library,
    loc_id: hid_t,
    name: *const c_char,
    comment: *const c_char,
    lapl: hid_t,
) -> Result<()> {
    // SAFETY: the caller's contract.
    let (name, comment) = unsafe { (args::name(name, "name")?, args::optional_string(comment).unwrap_or_default()) };
    Ok(route_from(lib, loc_id, lapl)?.find(name, Scope::Structural)?.node.set_comment(comment.to_bytes())?)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Oset_comment(obj_id: hid_t, comment: *const c_char) -> herr_t {
    // SAFETY: the export's contract.
    SET_COMMENT.call("H5Oset_comment", |lib| unsafe { set_comment(lib, obj_id, c".".as_ptr(), comment, H5P_DEFAULT) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Oset_comment_by_name(
    loc_id: hid_t,
    name: *const c_char,
    comment: *const c_char,
    lapl: hid_t,
) -> herr_t {
    // SAFETY: the export's contract.
    SET_COMMENT.call("H5Oset_comment_by_name", |lib| unsafe { set_comment(lib, loc_id, name, comment, lapl) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Oget_comment(obj_id: hid_t, comment: *mut c_char, bufsize: size_t) -> ssize_t {
    // SAFETY: the export's contract.
    GET_COMMENT.call("H5Oget_comment", |lib| unsafe {
        Ok(args::put_comment(comment, bufsize, location_of(lib, obj_id)?.node.object()?.comment()))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Oget_comment_by_name(
    loc_id: hid_t,
    name: *const c_char,
    comment: *mut c_char,
    bufsize: size_t,
    lapl: hid_t,
) -> ssize_t {
    // SAFETY: the export's contract.
    GET_COMMENT.call("H5Oget_comment_by_name", |lib| unsafe {
        Ok(args::put_comment(comment, bufsize, locate(lib, loc_id, name, lapl)?.node.object()?.comment()))
    })
}

/// # Collective
#[unsafe(no_mangle)]
pub extern "C" fn H5Oflush(obj_id: hid_t) -> herr_t {
    api_call("H5Oflush", |lib| flush_object(lib, obj_id))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Orefresh(obj_id: hid_t) -> herr_t {
    api_call("H5Orefresh", |lib| refresh_object(lib, obj_id))
}

fn cork_key(lib: &Library, id: hid_t) -> Result<(u64, haddr_t)> {
    let object = object_place(lib, id)?.location();
    Ok((object.file.number(), object.node.addr))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Odisable_mdc_flushes(object_id: hid_t) -> herr_t {
    api_call("H5Odisable_mdc_flushes", |lib| {
        let is_new = lib.state::<Corked>().0.borrow_mut().insert(cork_key(lib, object_id)?);
        is_new.then_some(()).ok_or(ApiError::refused(
            Major::OHDR,
            Minor::CANTCORK,
            "the object's flushes are already disabled",
        ))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Oenable_mdc_flushes(object_id: hid_t) -> herr_t {
    api_call("H5Oenable_mdc_flushes", |lib| {
        let was = lib.state::<Corked>().0.borrow_mut().remove(&cork_key(lib, object_id)?);
        was.then_some(()).ok_or(ApiError::refused(
            Major::OHDR,
            Minor::CANTUNCORK,
            "the object's flushes are not disabled",
        ))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Oare_mdc_flushes_disabled(object_id: hid_t, are_disabled: *mut hbool_t) -> herr_t {
    api_call("H5Oare_mdc_flushes_disabled", |lib| {
        let is_corked = lib.state::<Corked>().0.borrow().contains(&cork_key(lib, object_id)?);
        // SAFETY: the export's contract.
        unsafe { args::put(are_disabled, is_corked, "are_disabled") }
    })
}

/// Compares the bytes of two tokens. A null one comes last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Otoken_cmp(
    loc_id: hid_t,
    token1: *const H5O_token_t,
    token2: *const H5O_token_t,
    cmp_value: *mut c_int,
) -> herr_t {
    // SAFETY: the export's contract.
    api_call("H5Otoken_cmp", |lib| unsafe {
        location_of(lib, loc_id)?;
        let [first, second] = [token1, token2].map(|token| (token.is_null(), token.as_ref().map(|token| token.__data)));
        args::put(cmp_value, first.cmp(&second) as c_int, "cmp_value")
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Otoken_to_str(
    loc_id: hid_t,
    token: *const H5O_token_t,
    token_str: *mut *mut c_char,
) -> herr_t {
    // SAFETY: the export's contract.
    api_call("H5Otoken_to_str", |lib| unsafe {
        location_of(lib, loc_id).and(args::not_null(token_str, "token_str"))?;
        args::put(
            token_str,
            args::allocated_string(args::input(token, "token")?.address().to_string().as_bytes())?,
            "token_str",
        )
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Otoken_from_str(loc_id: hid_t, token_str: *const c_char, token: *mut H5O_token_t) -> herr_t {
    // SAFETY: the export's contract.
    api_call("H5Otoken_from_str", |lib| unsafe {
        location_of(lib, loc_id)?;
        let addr = args::string(token_str, "token_str")?.to_string_lossy().parse();
        args::put(token, H5O_token_t::of_address(addr.map_err(|_| Error::Invalid(Misuse::NotAToken))?), "token")
    })
}
