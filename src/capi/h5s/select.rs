//! H5S: making and changing selections.

use std::cell::RefCell;

use h5keel_format::selection::{Dataspace, Kind, Operator, Placement, RecentSlabs, SelectionError, Slab, Stripe};

use super::extents::changing;
use crate::capi::objects::{dataspace_of, register_dataspace, space_copy, space_of};
use crate::capi::release::{Release, release};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Result, State, api_call, args};

pub type H5S_seloper_t = c_int;

const OPERATORS: [(H5S_seloper_t, Operator); 6] = [
    (0, Operator::Set),
    (1, Operator::Or),
    (2, Operator::And),
    (3, Operator::Xor),
    (4, Operator::NotB),
    (5, Operator::NotA),
];

const PLACEMENTS: [(H5S_seloper_t, Placement); 3] =
    [(0, Placement::Replace), (6, Placement::Append), (7, Placement::Prepend)];

impl State for RefCell<RecentSlabs> {}

/// A hyperslab given as C's four arrays: start, stride, count and block. A null stride or block is all ones.
///
/// # Safety
/// Each array is null or has `rank` values.
unsafe fn hyperslab(rank: usize, op: H5S_seloper_t, arrays: [*const hsize_t; 4]) -> Result<(Operator, Slab)> {
    let [start, stride, count, block] = arrays;
    // SAFETY: the caller's contract.
    let (start, stride, count, block) = unsafe {
        (
            args::array(start, rank, "start")?,
            args::optional_array(stride, rank, "stride")?,
            args::array(count, rank, "count")?,
            args::optional_array(block, rank, "block")?,
        )
    };
    let or_one = |values: Option<&[u64]>, d: usize| values.map_or(1, |values| values[d]);
    let stripe = |d| Stripe { start: start[d], stride: or_one(stride, d), count: count[d], block: or_one(block, d) };
    Ok((args::choice(op, &OPERATORS, "op")?, (0..rank).map(stripe).collect()))
}

/// # Safety
/// As for [`hyperslab`].
pub unsafe fn select_hyperslab(space: &mut Dataspace, op: H5S_seloper_t, arrays: [*const hsize_t; 4]) -> Result<()> {
    // SAFETY: the caller's contract.
    let (operator, slab) = unsafe { hyperslab(space.rank(), op, arrays) }?;
    Ok(space.select_hyperslab(operator, &slab)?)
}

/// Selects the whole extent.
#[unsafe(no_mangle)]
pub extern "C" fn H5Sselect_all(id: hid_t) -> herr_t {
    changing("H5Sselect_all", id, |space| {
        space.select_all();
        Ok(())
    })
}

/// Selects nothing.
#[unsafe(no_mangle)]
pub extern "C" fn H5Sselect_none(id: hid_t) -> herr_t {
    changing("H5Sselect_none", id, |space| {
        space.select_none();
        Ok(())
    })
}

/// Replaces the selection by a hyperslab, or combines it with one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Sselect_hyperslab(
    id: hid_t,
    op: H5S_seloper_t,
    start: *const hsize_t,
    stride: *const hsize_t,
    count: *const hsize_t,
    block: *const hsize_t,
) -> herr_t {
    api_call("H5Sselect_hyperslab", |lib| {
        let object = space_of(lib, id)?;
        let space = &mut *object.value.borrow_mut();
        // SAFETY: the export's contract.
        let (operator, slab) = unsafe { hyperslab(space.rank(), op, [start, stride, count, block]) }?;
        Ok(lib.state::<RefCell<RecentSlabs>>().borrow_mut().select(space, operator, &slab)?)
    })
}

/// As `H5Sselect_hyperslab`, but on a copy, which it returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Scombine_hyperslab(
    id: hid_t,
    op: H5S_seloper_t,
    start: *const hsize_t,
    stride: *const hsize_t,
    count: *const hsize_t,
    block: *const hsize_t,
) -> hid_t {
    api_call("H5Scombine_hyperslab", |lib| {
        let mut space = dataspace_of(lib, id)?;
        // SAFETY: the export's contract.
        unsafe { select_hyperslab(&mut space, op, [start, stride, count, block]) }?;
        Ok(register_dataspace(lib, space))
    })
}

fn combined(lib: &Library, first: hid_t, op: H5S_seloper_t, second: hid_t) -> Result<Dataspace> {
    let (mut first, second) = (dataspace_of(lib, first)?, dataspace_of(lib, second)?);
    let operator = args::choice(op, &OPERATORS[1..], "op")?;
    for (name, space) in [("space1_id", &first), ("space2_id", &second)] {
        if space.kind() != Kind::Hyperslabs {
            return Err(ApiError::bad_value(name, "its selection is not made of hyperslabs"));
        }
    }
    first.select_combined(operator, &second)?;
    Ok(first)
}

/// Returns a copy of the first dataspace, with its hyperslabs combined with those of the second.
#[unsafe(no_mangle)]
pub extern "C" fn H5Scombine_select(first: hid_t, op: H5S_seloper_t, second: hid_t) -> hid_t {
    api_call("H5Scombine_select", |lib| Ok(register_dataspace(lib, combined(lib, first, op, second)?)))
}

/// Combines the hyperslabs of the first dataspace with those of the second, in place.
#[unsafe(no_mangle)]
pub extern "C" fn H5Smodify_select(first: hid_t, op: H5S_seloper_t, second: hid_t) -> herr_t {
    api_call("H5Smodify_select", |lib| {
        space_of(lib, first)?.value.replace(combined(lib, first, op, second)?);
        Ok(())
    })
}

/// Replaces the selection by a list of points, or adds to either end of its list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Sselect_elements(
    id: hid_t,
    op: H5S_seloper_t,
    count: size_t,
    coords: *const hsize_t,
) -> herr_t {
    changing("H5Sselect_elements", id, |space| {
        if count == 0 {
            return Err(ApiError::bad_value("num_elem", "it is zero; H5Sselect_none selects nothing"));
        }
        // SAFETY: the export's contract.
        let coords = unsafe { args::array(coords, count.saturating_mul(space.rank()), "coord") }?;
        Ok(space.select_points(args::choice(op, &PLACEMENTS, "op")?, coords)?)
    })
}

/// Gives one dataspace the selection and offset of another.
#[unsafe(no_mangle)]
pub extern "C" fn H5Sselect_copy(dst: hid_t, src: hid_t) -> herr_t {
    api_call("H5Sselect_copy", |lib| {
        let src = space_copy(lib, src)?;
        Ok(space_of(lib, dst)?.value.borrow_mut().select_like(&src)?)
    })
}

/// Sets the offset by which transfers move the selection.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Soffset_simple(id: hid_t, offset: *const hssize_t) -> herr_t {
    changing("H5Soffset_simple", id, |space| {
        if offset.is_null() && space.rank() > 0 && release() >= Release::V1_14 {
            space.clear_offset();
            return Ok(());
        }
        // SAFETY: the export's contract.
        Ok(space.set_offset(unsafe { args::array(offset, space.rank(), "offset") }?)?)
    })
}

/// Subtracts `offset` from the selection's coordinates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Sselect_adjust(id: hid_t, offset: *const hssize_t) -> herr_t {
    changing("H5Sselect_adjust", id, |space| {
        // SAFETY: the export's contract.
        let offset = unsafe { args::array(offset, space.rank(), "offset") }?;
        let (low, _) = super::queries::bounds(space)?;
        for (dimension, (&low, &step)) in low.iter().zip(offset).enumerate() {
            let index = i128::from(low) - i128::from(step);
            if index < 0 || step == i64::MIN {
                return Err(SelectionError::Offset { dimension, index }.into());
            }
        }
        Ok(space.shift(&offset.iter().map(|step| -step).collect::<Vec<_>>())?)
    })
}

/// Returns `dst`'s extent, selecting the partners of the elements that both `src` and `src_intersect` select.
#[unsafe(no_mangle)]
pub extern "C" fn H5Sselect_project_intersection(src: hid_t, dst: hid_t, src_intersect: hid_t) -> hid_t {
    api_call("H5Sselect_project_intersection", |lib| {
        let projected =
            dataspace_of(lib, src)?.project(&dataspace_of(lib, src_intersect)?, &dataspace_of(lib, dst)?)?;
        Ok(register_dataspace(lib, projected))
    })
}
