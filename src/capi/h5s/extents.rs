//! H5S: dataspace identifiers and their extents.

use h5keel_format::selection::Dataspace;
use h5keel_format::{Extent, MAX_RANK, UNLIMITED};

use crate::capi::objects::{
    H5S_NULL, H5S_SCALAR, H5S_SIMPLE, H5S_class_t, SpaceObject, register_dataspace, space_copy, space_of,
};
use crate::capi::types::*;
use crate::capi::{ApiError, Major, Minor, Reply, Result, api_call, args};

/// What `H5Dread` and `H5Dwrite` take in place of a dataspace identifier.
pub const H5S_ALL: hid_t = 0;
pub const H5S_BLOCK: hid_t = 1;
pub const H5S_PLIST: hid_t = 2;

/// Runs an export that reads one dataspace.
#[track_caller]
pub(super) fn reading<T: Reply>(name: &'static str, id: hid_t, body: impl FnOnce(&Dataspace) -> Result<T>) -> T::C {
    api_call(name, |lib| body(&space_of(lib, id)?.value.borrow()))
}

/// Runs an export that changes one dataspace.
#[track_caller]
pub(super) fn changing(name: &'static str, id: hid_t, body: impl FnOnce(&mut Dataspace) -> Result<()>) -> herr_t {
    api_call(name, |lib| body(&mut space_of(lib, id)?.value.borrow_mut()))
}

/// A count as C's signed type.
pub(super) fn signed(count: Option<u64>, what: &'static str) -> Result<hssize_t> {
    let too_many = || ApiError::refused(Major::DATASPACE, Minor::OVERFLOW, format!("{what} does not fit in 63 bits"));
    count.and_then(|count| count.try_into().ok()).ok_or_else(too_many)
}

/// # Safety
/// `dims` and `max` are null or have `rank` values.
pub unsafe fn extent_from(rank: c_int, dims: *const hsize_t, max: *const hsize_t) -> Result<Extent> {
    let Some(rank) = usize::try_from(rank).ok().filter(|&rank| rank <= MAX_RANK) else {
        return Err(ApiError::bad_value("rank", format!("{rank} is not from 0 to {MAX_RANK}")));
    };
    // SAFETY: the caller's contract.
    let (dims, max) = unsafe { (args::array(dims, rank, "dims")?, args::optional_array(max, rank, "maxdims")?) };
    let max = max.unwrap_or(dims);
    for (dimension, (&size, &most)) in dims.iter().zip(max).enumerate() {
        if size == UNLIMITED {
            return Err(ApiError::bad_value(
                "dims",
                format!("dimension {dimension} is unlimited; only a maximum can be"),
            ));
        } else if size > most {
            let why = format!("dimension {dimension} has size {size} but a maximum of {most}");
            return Err(ApiError::bad_value("maxdims", why));
        }
    }
    Ok(if rank == 0 { Extent::Scalar } else { Extent::Simple { dims: dims.into(), max: max.into() } })
}

/// Creates a scalar or null dataspace, or a simple one that is yet to be given an extent.
#[unsafe(no_mangle)]
pub extern "C" fn H5Screate(class: H5S_class_t) -> hid_t {
    api_call("H5Screate", |lib| {
        let is_scalar = args::choice(class, &[(H5S_SCALAR, true), (H5S_SIMPLE, false), (H5S_NULL, false)], "type")?;
        Ok(lib.register(SpaceObject::new(class, Dataspace::new(if is_scalar { Extent::Scalar } else { Extent::Null }))))
    })
}

/// Creates a dataspace with everything selected. Rank 0 makes a scalar.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Screate_simple(rank: c_int, dims: *const hsize_t, maxdims: *const hsize_t) -> hid_t {
    api_call("H5Screate_simple", |lib| {
        // SAFETY: the export's contract.
        Ok(register_dataspace(lib, Dataspace::new(unsafe { extent_from(rank, dims, maxdims) }?)))
    })
}

/// Copies a dataspace with its selection and offset.
#[unsafe(no_mangle)]
pub extern "C" fn H5Scopy(id: hid_t) -> hid_t {
    api_call("H5Scopy", |lib| Ok(lib.register(SpaceObject::new(space_of(lib, id)?.class(), space_copy(lib, id)?))))
}

/// Gives up a reference to a dataspace.
#[unsafe(no_mangle)]
pub extern "C" fn H5Sclose(id: hid_t) -> herr_t {
    api_call("H5Sclose", |lib| lib.close::<SpaceObject>(id))
}

/// Changes the extent and clears the offset. The selection stays, unless it has another rank.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Sset_extent_simple(
    id: hid_t,
    rank: c_int,
    dims: *const hsize_t,
    max: *const hsize_t,
) -> herr_t {
    api_call("H5Sset_extent_simple", |lib| {
        // SAFETY: the export's contract.
        space_of(lib, id)?.set_extent(unsafe { extent_from(rank, dims, max) }?);
        Ok(())
    })
}

/// Makes the extent null.
#[unsafe(no_mangle)]
pub extern "C" fn H5Sset_extent_none(id: hid_t) -> herr_t {
    api_call("H5Sset_extent_none", |lib| space_of(lib, id).map(|space| space.set_extent(Extent::Null)))
}

/// Gives one dataspace the extent of another.
#[unsafe(no_mangle)]
pub extern "C" fn H5Sextent_copy(dst: hid_t, src: hid_t) -> herr_t {
    api_call("H5Sextent_copy", |lib| {
        let (dst, src) = (space_of(lib, dst)?, space_of(lib, src)?);
        let extent = src.value.borrow().extent().clone();
        let awaits_extent = src.awaits_extent.get();
        dst.awaits_extent.set(awaits_extent);
        dst.value.borrow_mut().set_extent(extent);
        Ok(())
    })
}

/// Tells whether two dataspaces have the same class, dimensions and maximums.
#[unsafe(no_mangle)]
pub extern "C" fn H5Sextent_equal(first: hid_t, second: hid_t) -> htri_t {
    api_call("H5Sextent_equal", |lib| {
        let (first, second) = (space_of(lib, first)?, space_of(lib, second)?);
        Ok(first.class() == second.class() && first.value.borrow().extent() == second.value.borrow().extent())
    })
}

/// Tells whether a dataspace is simple or scalar.
#[unsafe(no_mangle)]
pub extern "C" fn H5Sis_simple(id: hid_t) -> htri_t {
    api_call("H5Sis_simple", |lib| Ok(space_of(lib, id)?.class() != H5S_NULL))
}

/// Returns whether a dataspace is scalar, simple or null.
#[unsafe(no_mangle)]
pub extern "C" fn H5Sget_simple_extent_type(id: hid_t) -> H5S_class_t {
    api_call("H5Sget_simple_extent_type", |lib| Ok(space_of(lib, id)?.class()))
}

/// Returns the rank.
#[unsafe(no_mangle)]
pub extern "C" fn H5Sget_simple_extent_ndims(id: hid_t) -> c_int {
    reading("H5Sget_simple_extent_ndims", id, |space| Ok(space.rank() as c_int))
}

/// Stores the dimensions and their maximums, and returns the rank.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Sget_simple_extent_dims(id: hid_t, dims: *mut hsize_t, maxdims: *mut hsize_t) -> c_int {
    reading("H5Sget_simple_extent_dims", id, |space| {
        // SAFETY: each is null or has room for the rank.
        unsafe {
            args::put_array(dims, space.dims());
            args::put_array(maxdims, space.extent().max());
        }
        Ok(space.rank() as c_int)
    })
}

/// Returns the number of elements in the extent.
#[unsafe(no_mangle)]
pub extern "C" fn H5Sget_simple_extent_npoints(id: hid_t) -> hssize_t {
    reading("H5Sget_simple_extent_npoints", id, |space| signed(space.extent().elements(), "the number of elements"))
}
