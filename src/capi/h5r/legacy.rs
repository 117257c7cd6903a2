//! H5R: the references of HDF5 1.10 and before, which a program holds as the file does.

use h5keel_engine::Scope;
use h5keel_engine::causes::{Feature, Misuse};
use h5keel_engine::error::Error;
use h5keel_engine::reference::Part;
use h5keel_format::global_heap::HeapId;
use h5keel_format::{Decoder, Encoder};

use super::references::{CREATE, H5R_type_t, OPEN, REGION, TYPE, living, region};
use crate::capi::files::Location;
use crate::capi::h5o::open_object;
use crate::capi::objects::{location_of, register_dataspace, route_from};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Result, api_call, args};

const H5R_OBJECT1: H5R_type_t = 0;
const H5R_DATASET_REGION1: H5R_type_t = 1;

fn size_of_type(ref_type: H5R_type_t) -> Result<usize> {
    args::choice(ref_type, &[(H5R_OBJECT1, 8), (H5R_DATASET_REGION1, 12)], "ref_type")
}

/// The object, and for a region the stored selection. A null reference leads to address 0.
unsafe fn follow(
    lib: &Library,
    loc_id: hid_t,
    ref_type: H5R_type_t,
    reference: *const c_void,
) -> Result<(Location, Vec<u8>)> {
    let near = location_of(lib, loc_id)?;
    // SAFETY: the caller's contract.
    let bytes = unsafe { args::array(reference.cast(), size_of_type(ref_type)?, "ref") }?;
    let file = &near.node.file;
    let d = &mut Decoder::new("reference", bytes, near.node.file.widths());
    let (addr, selection) =
        if ref_type == H5R_OBJECT1 { (d.addr()?, Vec::new()) } else { file.referred_region(HeapId::decode(d)?)? };
    Ok((near.unnamed(near.node.at(addr)), selection))
}

unsafe fn object(lib: &Library, loc_id: hid_t, ref_type: H5R_type_t, reference: *const c_void) -> Result<Location> {
    // SAFETY: the caller's contract.
    let (object, _) = unsafe { follow(lib, loc_id, ref_type, reference) }?;
    if object.node.addr == 0 { Err(Error::Invalid(Misuse::UndefinedReference).into()) } else { living(lib, object) }
}

/// Making a reference to a region stores the selection, and is structural.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rcreate(
    r#ref: *mut c_void,
    loc_id: hid_t,
    name: *const c_char,
    ref_type: H5R_type_t,
    space_id: hid_t,
) -> herr_t {
    CREATE.call("H5Rcreate", |lib| {
        // SAFETY: the export's contract.
        let (name, out) = unsafe {
            (args::name(name, "name")?, args::array_mut(r#ref.cast::<u8>(), size_of_type(ref_type)?, "ref")?)
        };
        let object = route_from(lib, loc_id, H5P_DEFAULT)?.find(name, Scope::Private)?;
        let part = if ref_type == H5R_OBJECT1 { Part::Object } else { region(lib, &object, space_id)? };
        let mut bytes = Vec::new();
        let e = &mut Encoder::new(&mut bytes, object.node.file.widths());
        match part {
            Part::Region { selection, .. } => object.node.refer_to_region(&selection)?.encode(e),
            _ => _ = e.addr(object.node.addr),
        }
        if bytes.len() > out.len() {
            return Err(Error::Unsupported(Feature::WideOldReference).into());
        }
        bytes.resize(out.len(), 0);
        out.copy_from_slice(&bytes);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rdereference2(
    obj_id: hid_t,
    oapl: hid_t,
    ref_type: H5R_type_t,
    r#ref: *const c_void,
) -> hid_t {
    // SAFETY: the export's contract.
    OPEN.call("H5Rdereference2", |lib| open_object(lib, unsafe { object(lib, obj_id, ref_type, r#ref) }?, oapl))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rdereference1(obj_id: hid_t, ref_type: H5R_type_t, r#ref: *const c_void) -> hid_t {
    // SAFETY: the export's contract.
    OPEN.call("H5Rdereference1", |lib| open_object(lib, unsafe { object(lib, obj_id, ref_type, r#ref) }?, H5P_DEFAULT))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rget_region(dataset: hid_t, ref_type: H5R_type_t, r#ref: *const c_void) -> hid_t {
    REGION.call("H5Rget_region", |lib| {
        if ref_type != H5R_DATASET_REGION1 {
            return Err(ApiError::bad_value("ref_type", "it is not that of a region"));
        }
        // SAFETY: the export's contract.
        let (dataset, selection) = unsafe { follow(lib, dataset, ref_type, r#ref) }?;
        Ok(register_dataspace(lib, dataset.node.region(&selection)?))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rget_obj_type2(
    id: hid_t,
    ref_type: H5R_type_t,
    r#ref: *const c_void,
    obj_type: *mut c_int,
) -> herr_t {
    // SAFETY: the export's contract.
    TYPE.call("H5Rget_obj_type2", |lib| unsafe {
        args::put(obj_type, object(lib, id, ref_type, r#ref)?.node.object()?.kind() as c_int, "obj_type")
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rget_obj_type1(id: hid_t, ref_type: H5R_type_t, r#ref: *const c_void) -> c_int {
    // SAFETY: the export's contract.
    TYPE.call("H5Rget_obj_type1", |lib| Ok(unsafe { object(lib, id, ref_type, r#ref) }?.node.object()?.kind() as c_int))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rget_name(
    loc_id: hid_t,
    ref_type: H5R_type_t,
    r#ref: *const c_void,
    name: *mut c_char,
    size: size_t,
) -> ssize_t {
    // SAFETY: the export's contract.
    api_call("H5Rget_name", |lib| unsafe {
        let (object, _) = follow(lib, loc_id, ref_type, r#ref)?;
        Ok(args::put_string(name, size, &if object.node.addr == 0 { Vec::new() } else { object.current_path()? }))
    })
}
