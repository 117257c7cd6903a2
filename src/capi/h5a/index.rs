//! H5A: describing attributes, reaching them by index, and iterating over them.

use h5keel_engine::{Attribute, Direction, Indexing};

use super::attributes::{DELETE, OPEN, OPEN_PLAINLY, delete, find, open_attribute};
use crate::capi::args::Terminated;
use crate::capi::failure::Failure;
use crate::capi::files::{KeptLocation, Location};
use crate::capi::h5o::open_object;
use crate::capi::iteration::{indexing, iterate};
use crate::capi::objects::{AttributeObject, locate, location_of};
use crate::capi::release::{Release, release};
use crate::capi::types::*;
use crate::capi::{ApiError, Major, Minor, Result, api_call, args};

#[repr(C)]
pub struct H5A_info_t {
    pub corder_valid: hbool_t,
    pub corder: u32,
    pub cset: c_int,
    pub data_size: hsize_t,
}

pub type H5A_operator1_t = Option<unsafe extern "C" fn(hid_t, *const c_char, *mut c_void) -> herr_t>;
pub type H5A_operator2_t = Option<unsafe extern "C" fn(hid_t, *const c_char, *const H5A_info_t, *mut c_void) -> herr_t>;

const DESCRIBE: Failure =
    Failure::new(Major::ATTR, Minor::CANTGET, "unable to get attribute info").formerly(Minor::CANTOPENOBJ);
const ITERATE: Failure = Failure::new(Major::ATTR, Minor::BADITER, "error iterating over attributes");

fn info(attribute: &Attribute) -> H5A_info_t {
    H5A_info_t {
        corder_valid: attribute.order.is_some(),
        corder: attribute.order.unwrap_or(0).into(),
        cset: attribute.charset as c_int,
        data_size: attribute.data.len() as hsize_t,
    }
}

/// [`listed_info`] for an attribute that was found by its name.
fn named_info(object: &Location, attribute: &Attribute) -> Result<H5A_info_t> {
    listed_info(object, attribute, Indexing::BY_NAME, 0)
}

/// [`info`] for an attribute that was found at `index` of `indexing`. As in stock HDF5, its place in the stored order
/// stands in for a creation order that is not tracked.
fn listed_info(object: &Location, attribute: &Attribute, indexing: Indexing, index: u64) -> Result<H5A_info_t> {
    if attribute.order.is_some() {
        return Ok(info(attribute));
    }
    let is_reversed = indexing.direction == Direction::Decreasing;
    let likely = if is_reversed { object.node.attribute_count()?.saturating_sub(index + 1) } else { index };
    let place = object.node.attribute_place(&attribute.name, likely)?.and_then(|place| u32::try_from(place).ok());
    Ok(H5A_info_t { corder_valid: place.is_some(), corder: place.unwrap_or(0), ..info(attribute) })
}

fn nth_name(object: &Location, idx_type: H5_index_t, order: H5_iter_order_t, n: hsize_t) -> Result<Vec<u8>> {
    Ok(object.node.listed_attributes(indexing(idx_type, order)?)?.nth(n)?.name.clone())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Aget_info(attr_id: hid_t, ainfo: *mut H5A_info_t) -> herr_t {
    // SAFETY: the export's contract.
    api_call("H5Aget_info", |lib| unsafe {
        let open = lib.get::<AttributeObject>(attr_id)?;
        args::put(ainfo, named_info(&open.place.location(), &open.known())?, "ainfo")
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Aget_info_by_name(
    loc_id: hid_t,
    obj_name: *const c_char,
    attr_name: *const c_char,
    ainfo: *mut H5A_info_t,
    lapl: hid_t,
) -> herr_t {
    // SAFETY: the export's contract.
    DESCRIBE.call("H5Aget_info_by_name", |lib| unsafe {
        let object = locate(lib, loc_id, obj_name, lapl)?;
        args::put(ainfo, named_info(&object, &find(&object, args::name(attr_name, "attr_name")?)?)?, "ainfo")
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Aget_info_by_idx(
    loc_id: hid_t,
    obj_name: *const c_char,
    idx_type: H5_index_t,
    order: H5_iter_order_t,
    n: hsize_t,
    ainfo: *mut H5A_info_t,
    lapl: hid_t,
) -> herr_t {
    // SAFETY: the export's contract.
    DESCRIBE.call("H5Aget_info_by_idx", |lib| unsafe {
        let object = locate(lib, loc_id, obj_name, lapl)?;
        let attribute = find(&object, &nth_name(&object, idx_type, order, n)?)?;
        args::put(ainfo, listed_info(&object, &attribute, indexing(idx_type, order)?, n)?, "ainfo")
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Aget_name_by_idx(
    loc_id: hid_t,
    obj_name: *const c_char,
    idx_type: H5_index_t,
    order: H5_iter_order_t,
    n: hsize_t,
    name: *mut c_char,
    size: size_t,
    lapl: hid_t,
) -> ssize_t {
    const FAILURE: Failure =
        Failure::new(Major::ATTR, Minor::CANTGET, "unable to get name").formerly(Minor::CANTOPENOBJ);
    // SAFETY: the export's contract.
    FAILURE.call("H5Aget_name_by_idx", |lib| unsafe {
        let is_allowed = !name.is_null() || size == 0 || release() == Release::V1_10;
        args::require(is_allowed, "name", "it is null, but its size is not zero")?;
        Ok(args::put_string(name, size, &nth_name(&locate(lib, loc_id, obj_name, lapl)?, idx_type, order, n)?))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Aopen_by_idx(
    loc_id: hid_t,
    obj_name: *const c_char,
    idx_type: H5_index_t,
    order: H5_iter_order_t,
    n: hsize_t,
    aapl: hid_t,
    lapl: hid_t,
) -> hid_t {
    OPEN.call("H5Aopen_by_idx", |lib| {
        // SAFETY: the export's contract.
        let object = unsafe { locate(lib, loc_id, obj_name, lapl) }?;
        let name = nth_name(&object, idx_type, order, n)?;
        open_attribute(lib, KeptLocation::new(object), &name, aapl)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Aopen_idx(loc_id: hid_t, idx: c_uint) -> hid_t {
    OPEN_PLAINLY.call("H5Aopen_idx", |lib| {
        let object = location_of(lib, loc_id)?;
        let name = nth_name(&object, H5_INDEX_CRT_ORDER, H5_ITER_INC, idx.into())?;
        open_attribute(lib, KeptLocation::new(object), &name, H5P_DEFAULT)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Adelete_by_idx(
    loc_id: hid_t,
    obj_name: *const c_char,
    idx_type: H5_index_t,
    order: H5_iter_order_t,
    n: hsize_t,
    lapl: hid_t,
) -> herr_t {
    DELETE.call("H5Adelete_by_idx", |lib| {
        // SAFETY: the export's contract.
        let object = unsafe { locate(lib, loc_id, obj_name, lapl) }?;
        delete(lib, &object, &nth_name(&object, idx_type, order, n)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Aget_num_attrs(loc_id: hid_t) -> c_int {
    api_call("H5Aget_num_attrs", |lib| {
        Ok(location_of(lib, loc_id)?.node.attribute_count()?.try_into().unwrap_or(c_int::MAX))
    })
}

/// Goes through the attributes that there were at the start, less those that `each` has deleted.
unsafe fn each_attribute(
    object: &Location,
    indexing: Indexing,
    idx: *mut hsize_t,
    each: impl Fn(*const c_char, &H5A_info_t) -> herr_t,
) -> Result<herr_t> {
    let names = object.node.listed_attributes(indexing)?;
    let mut name = Terminated::default();
    let step = |index| {
        let Some(found) = object.node.attribute(&names.nth(index)?.name)? else { return Ok(0) };
        Ok(each(name.of(&found.name), &listed_info(object, &found, indexing, index)?))
    };
    // SAFETY: the caller's contract.
    unsafe { iterate(names.count(), idx, step) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Aiterate2(
    loc_id: hid_t,
    idx_type: H5_index_t,
    order: H5_iter_order_t,
    idx: *mut hsize_t,
    op: H5A_operator2_t,
    op_data: *mut c_void,
) -> herr_t {
    // SAFETY: the export's contract.
    ITERATE.call("H5Aiterate2", |lib| unsafe {
        let op = op.ok_or(ApiError::Null("op"))?;
        each_attribute(&location_of(lib, loc_id)?, indexing(idx_type, order)?, idx, |name, info| {
            op(loc_id, name, info, op_data)
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Aiterate_by_name(
    loc_id: hid_t,
    obj_name: *const c_char,
    idx_type: H5_index_t,
    order: H5_iter_order_t,
    idx: *mut hsize_t,
    op: H5A_operator2_t,
    op_data: *mut c_void,
    lapl: hid_t,
) -> herr_t {
    // SAFETY: the export's contract.
    ITERATE.call("H5Aiterate_by_name", |lib| unsafe {
        let op = op.ok_or(ApiError::Null("op"))?;
        let object = locate(lib, loc_id, obj_name, lapl)?;
        lib.lend(open_object(lib, object.clone(), H5P_DEFAULT)?, |id| {
            each_attribute(&object, indexing(idx_type, order)?, idx, |name, info| op(id, name, info, op_data))
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Aiterate1(
    loc_id: hid_t,
    idx: *mut c_uint,
    op: H5A_operator1_t,
    op_data: *mut c_void,
) -> herr_t {
    // SAFETY: the export's contract.
    ITERATE.call("H5Aiterate1", |lib| unsafe {
        let op = op.ok_or(ApiError::Null("op"))?;
        let object = location_of(lib, loc_id)?;
        let mut next = idx.as_ref().map_or(0, |idx| (*idx).into());
        let indexing = indexing(H5_INDEX_CRT_ORDER, H5_ITER_INC)?;
        let outcome = each_attribute(&object, indexing, &raw mut next, |name, _| op(loc_id, name, op_data));
        args::put_optional(idx, next as c_uint);
        outcome
    })
}
