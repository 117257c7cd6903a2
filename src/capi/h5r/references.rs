//! H5R: the references of HDF5 1.12, to objects, regions and attributes in any file.

use h5keel_engine::causes::Misuse;
use h5keel_engine::error::Error;
use h5keel_engine::reference::{Part, Reference};

use crate::capi::failure::Failure;
use crate::capi::files::{KeptLocation, Location};
use crate::capi::h5a::open_attribute;
use crate::capi::h5o::open_object;
use crate::capi::h5s::encoding::vintages;
use crate::capi::objects::{H5R_ref_t, HeldReference, dataspace_of, locate, open_places, register_dataspace};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Major, Minor, Result, api_call, args};

pub type H5R_type_t = c_int;

pub(super) const CREATE: Failure =
    Failure::new(Major::REFERENCE, Minor::CANTGET, "unable to retrieve object token").formerly(Minor::CANTCREATE);
pub(super) const OPEN: Failure = Failure::new(Major::REFERENCE, Minor::CANTOPENOBJ, "unable to open object by token");
pub(super) const TYPE: Failure = Failure::new(Major::REFERENCE, Minor::CANTGET, "can't retrieve object type");
pub(super) const REGION: Failure = Failure::new(Major::REFERENCE, Minor::CANTGET, "unable to get dataspace");

/// Refuses an object that has been deleted, though its bytes are still in the file.
pub(super) fn living(lib: &Library, object: Location) -> Result<Location> {
    if object.node.hard_links()? == 0 && !open_places(lib).any(|(_, place)| place.borrow().node.is(&object.node)) {
        return Err(Error::Invalid(Misuse::DeletedObject).into());
    }
    Ok(object)
}

pub(super) fn region(lib: &Library, object: &Location, space_id: hid_t) -> Result<Part> {
    Ok(Part::region(&dataspace_of(lib, space_id)?, vintages(&object.file.keeper().access().engine))?)
}

unsafe fn create(object: Location, part: Part, out: *mut H5R_ref_t) -> Result<()> {
    args::not_null(out, "ref_ptr")?;
    let value = Reference { addr: object.node.addr, width: object.node.file.widths().offset, file: None, part };
    // SAFETY: the caller's contract.
    unsafe { args::put(out, H5R_ref_t::new(HeldReference { value, file: Some(object.file) }), "ref_ptr") }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rcreate_object(
    loc_id: hid_t,
    name: *const c_char,
    oapl: hid_t,
    ref_ptr: *mut H5R_ref_t,
) -> herr_t {
    // SAFETY: the export's contract.
    CREATE.call("H5Rcreate_object", |lib| unsafe { create(locate(lib, loc_id, name, oapl)?, Part::Object, ref_ptr) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rcreate_region(
    loc_id: hid_t,
    name: *const c_char,
    space_id: hid_t,
    oapl: hid_t,
    ref_ptr: *mut H5R_ref_t,
) -> herr_t {
    // SAFETY: the export's contract.
    CREATE.call("H5Rcreate_region", |lib| unsafe {
        let object = locate(lib, loc_id, name, oapl)?;
        region(lib, &object, space_id).and_then(|part| create(object, part, ref_ptr))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rcreate_attr(
    loc_id: hid_t,
    name: *const c_char,
    attr_name: *const c_char,
    oapl: hid_t,
    ref_ptr: *mut H5R_ref_t,
) -> herr_t {
    // SAFETY: the export's contract.
    CREATE.call("H5Rcreate_attr", |lib| unsafe {
        create(locate(lib, loc_id, name, oapl)?, Part::Attribute(args::name(attr_name, "attr_name")?.into()), ref_ptr)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rdestroy(ref_ptr: *mut H5R_ref_t) -> herr_t {
    // SAFETY: the export's contract.
    api_call("H5Rdestroy", |_| unsafe { H5R_ref_t::destroy(ref_ptr) })
}

/// A null reference has the type whose number is zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rget_type(ref_ptr: *const H5R_ref_t) -> H5R_type_t {
    api_call("H5Rget_type", |_| {
        // SAFETY: the export's contract.
        let held = unsafe { H5R_ref_t::held(ref_ptr) }?;
        Ok(held.map_or(0, |held| H5R_type_t::from(held.value.part.class())))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Requal(ref1_ptr: *const H5R_ref_t, ref2_ptr: *const H5R_ref_t) -> htri_t {
    api_call("H5Requal", |_| {
        // SAFETY: the export's contract.
        let pair = unsafe { [H5R_ref_t::held(ref1_ptr)?, H5R_ref_t::held(ref2_ptr)?] };
        let [Some(first), Some(second)] = pair else { return Ok(pair.iter().all(Option::is_none)) };
        Ok((first.value.addr, &first.value.part) == (second.value.addr, &second.value.part)
            && first.shares_file_with(second))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rcopy(src_ref_ptr: *const H5R_ref_t, dst_ref_ptr: *mut H5R_ref_t) -> herr_t {
    // SAFETY: the export's contract.
    api_call("H5Rcopy", |_| unsafe {
        args::not_null(dst_ref_ptr, "dst_ref_ptr")?;
        args::put(
            dst_ref_ptr,
            H5R_ref_t::held(src_ref_ptr)?.cloned().map_or(H5R_ref_t::NULL, H5R_ref_t::new),
            "dst_ref_ptr",
        )
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Ropen_object(ref_ptr: *mut H5R_ref_t, rapl: hid_t, oapl: hid_t) -> hid_t {
    OPEN.call("H5Ropen_object", |lib| {
        // SAFETY: the export's contract.
        let held = unsafe { H5R_ref_t::get(ref_ptr) }?;
        open_object(lib, living(lib, held.locate(lib, rapl)?)?, oapl)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Ropen_region(ref_ptr: *mut H5R_ref_t, rapl: hid_t, _oapl: hid_t) -> hid_t {
    REGION.call("H5Ropen_region", |lib| {
        // SAFETY: the export's contract.
        let held = unsafe { H5R_ref_t::get(ref_ptr) }?;
        let Part::Region { selection, .. } = &held.value.part else {
            return Err(ApiError::bad_value("ref_ptr", "it is not a reference to a region"));
        };
        Ok(register_dataspace(lib, held.locate(lib, rapl)?.node.region(selection)?))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Ropen_attr(ref_ptr: *mut H5R_ref_t, rapl: hid_t, aapl: hid_t) -> hid_t {
    OPEN.call("H5Ropen_attr", |lib| {
        // SAFETY: the export's contract.
        let held = unsafe { H5R_ref_t::get(ref_ptr) }?;
        let object = KeptLocation::new(living(lib, held.locate(lib, rapl)?)?);
        open_attribute(lib, object, held.attribute_name()?, aapl)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rget_obj_type3(ref_ptr: *mut H5R_ref_t, rapl: hid_t, obj_type: *mut c_int) -> herr_t {
    // SAFETY: the export's contract.
    TYPE.call("H5Rget_obj_type3", |lib| unsafe {
        args::put(obj_type, H5R_ref_t::get(ref_ptr)?.locate(lib, rapl)?.node.object()?.kind() as c_int, "obj_type")
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rget_file_name(ref_ptr: *const H5R_ref_t, name: *mut c_char, size: size_t) -> ssize_t {
    // SAFETY: the export's contract.
    api_call("H5Rget_file_name", |_| unsafe { Ok(args::put_string(name, size, H5R_ref_t::get(ref_ptr)?.file_name())) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rget_obj_name(
    ref_ptr: *mut H5R_ref_t,
    rapl: hid_t,
    name: *mut c_char,
    size: size_t,
) -> ssize_t {
    // SAFETY: the export's contract.
    api_call("H5Rget_obj_name", |lib| unsafe {
        Ok(args::put_string(name, size, &H5R_ref_t::get(ref_ptr)?.locate(lib, rapl)?.current_path()?))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rget_attr_name(ref_ptr: *const H5R_ref_t, name: *mut c_char, size: size_t) -> ssize_t {
    // SAFETY: the export's contract.
    api_call("H5Rget_attr_name", |_| unsafe {
        Ok(args::put_string(name, size, H5R_ref_t::get(ref_ptr)?.attribute_name()?))
    })
}
