//! H5S: questions about selections.

use h5keel_format::selection::{Coords, Dataspace, Kind, Stripe};

use super::extents::{reading, signed};
use crate::capi::objects::space_copy;
use crate::capi::types::*;
use crate::capi::{ApiError, Major, Minor, Result, api_call, args};

pub type H5S_sel_type = c_int;

const KINDS: [(H5S_sel_type, Kind); 4] = [(0, Kind::None), (1, Kind::Points), (2, Kind::Hyperslabs), (3, Kind::All)];

fn expect_kind(space: &Dataspace, kind: Kind) -> Result<()> {
    let wanted = if kind == Kind::Points { "a list of points" } else { "made of hyperslabs" };
    if space.kind() == kind {
        return Ok(());
    }
    Err(ApiError::refused(Major::ARGS, Minor::BADTYPE, format!("the selection is not {wanted}")))
}

pub(super) fn bounds(space: &Dataspace) -> Result<(Coords, Coords)> {
    match space.checked_bounds()? {
        Some(bounds) => Ok(bounds),
        // Stock HDF5 gives all of an empty extent a box that ends at -1.
        None if space.kind() == Kind::All => Ok(space.dims().iter().map(|size| (0, size.wrapping_sub(1))).unzip()),
        None => Err(ApiError::refused(Major::DATASPACE, Minor::CANTGET, "an empty selection has no bounds")),
    }
}

/// Stores `values` one after another.
///
/// # Safety
/// `buffer` is null or has room for them all.
unsafe fn put_all(buffer: *mut hsize_t, values: impl Iterator<Item = u64>, name: &'static str) -> Result<()> {
    if buffer.is_null() {
        return Err(ApiError::Null(name));
    }
    // SAFETY: the caller's contract.
    values.enumerate().for_each(|(at, value)| unsafe { buffer.add(at).write_unaligned(value) });
    Ok(())
}

/// Returns how the selection is described.
#[unsafe(no_mangle)]
pub extern "C" fn H5Sget_select_type(id: hid_t) -> H5S_sel_type {
    reading("H5Sget_select_type", id, |space| Ok(args::code_of(space.kind(), &KINDS)))
}

/// Returns the number of selected elements, or `H5S_UNLIMITED`.
#[unsafe(no_mangle)]
pub extern "C" fn H5Sget_select_npoints(id: hid_t) -> hssize_t {
    reading("H5Sget_select_npoints", id, |space| match space.selected() {
        count if space.is_unlimited() => Ok(count as hssize_t),
        count => signed(Some(count), "the number of selected elements"),
    })
}

/// Tells whether the selection, moved by the offset, lies in the extent.
#[unsafe(no_mangle)]
pub extern "C" fn H5Sselect_valid(id: hid_t) -> htri_t {
    reading("H5Sselect_valid", id, |space| Ok(space.check_within(space.dims()).is_ok()))
}

/// Stores the inclusive corners of the box around the selection, moved by the offset.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Sget_select_bounds(id: hid_t, start: *mut hsize_t, end: *mut hsize_t) -> herr_t {
    reading("H5Sget_select_bounds", id, |space| {
        let (low, high) = bounds(space)?;
        // SAFETY: each is null or has room for the rank.
        unsafe { put_all(start, low.into_iter(), "start").and_then(|()| put_all(end, high.into_iter(), "end")) }
    })
}

/// Returns the length of a point selection's list.
#[unsafe(no_mangle)]
pub extern "C" fn H5Sget_select_elem_npoints(id: hid_t) -> hssize_t {
    reading("H5Sget_select_elem_npoints", id, |space| {
        expect_kind(space, Kind::Points).map(|()| space.selected() as hssize_t)
    })
}

/// Stores up to `count` of a selection's points, from number `first` on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Sget_select_elem_pointlist(
    id: hid_t,
    first: hsize_t,
    count: hsize_t,
    buf: *mut hsize_t,
) -> herr_t {
    reading("H5Sget_select_elem_pointlist", id, |space| {
        expect_kind(space, Kind::Points)?;
        // SAFETY: the export's contract.
        unsafe { put_all(buf, space.points_from(first as usize).take(count as usize).flatten().copied(), "buf") }
    })
}

/// Returns the number of blocks in a hyperslab selection.
#[unsafe(no_mangle)]
pub extern "C" fn H5Sget_select_hyper_nblocks(id: hid_t) -> hssize_t {
    reading("H5Sget_select_hyper_nblocks", id, |space| {
        expect_kind(space, Kind::Hyperslabs)?;
        signed(Some(space.block_count()?), "the number of blocks")
    })
}

/// Stores the inclusive corners of up to `count` of a selection's blocks, from number `first` on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Sget_select_hyper_blocklist(
    id: hid_t,
    first: hsize_t,
    count: hsize_t,
    buf: *mut hsize_t,
) -> herr_t {
    reading("H5Sget_select_hyper_blocklist", id, |space| {
        expect_kind(space, Kind::Hyperslabs)?;
        let blocks = space.blocks(first..first.saturating_add(count))?;
        // SAFETY: the export's contract.
        unsafe { put_all(buf, blocks.flat_map(|(low, high)| low.into_iter().chain(high)), "buf") }
    })
}

/// Tells whether one hyperslab describes the selection.
#[unsafe(no_mangle)]
pub extern "C" fn H5Sis_regular_hyperslab(id: hid_t) -> htri_t {
    reading("H5Sis_regular_hyperslab", id, |space| {
        expect_kind(space, Kind::Hyperslabs).map(|()| space.regular().is_some())
    })
}

/// Stores the one hyperslab that describes the selection.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Sget_regular_hyperslab(
    id: hid_t,
    start: *mut hsize_t,
    stride: *mut hsize_t,
    count: *mut hsize_t,
    block: *mut hsize_t,
) -> herr_t {
    reading("H5Sget_regular_hyperslab", id, |space| {
        expect_kind(space, Kind::Hyperslabs)?;
        let slab = space.regular().ok_or_else(|| ApiError::bad_value("spaceid", "its selection is not regular"))?;
        let fields: [fn(&Stripe) -> u64; 4] = [|s| s.start, |s| s.stride, |s| s.count, |s| s.block];
        for (out, field) in [start, stride, count, block].into_iter().zip(fields) {
            // SAFETY: each is null or has room for the rank.
            unsafe { args::put_array(out, &slab.iter().map(field).collect::<Coords>()) };
        }
        Ok(())
    })
}

/// Tells whether any selected element lies in the box with these inclusive corners.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Sselect_intersect_block(id: hid_t, start: *const hsize_t, end: *const hsize_t) -> htri_t {
    reading("H5Sselect_intersect_block", id, |space| {
        // SAFETY: the export's contract.
        let (low, high) =
            unsafe { (args::array(start, space.rank(), "start")?, args::array(end, space.rank(), "end")?) };
        if let Some(d) = low.iter().zip(high).position(|(low, high)| low > high) {
            return Err(ApiError::bad_range("end", format!("{} is before {} in dimension {d}", high[d], low[d])));
        }
        Ok(space.meets_block(low, high)?)
    })
}

/// Tells whether moving one selection gives the other.
#[unsafe(no_mangle)]
pub extern "C" fn H5Sselect_shape_same(first: hid_t, second: hid_t) -> htri_t {
    api_call("H5Sselect_shape_same", |lib| Ok(space_copy(lib, first)?.same_shape(&space_copy(lib, second)?)?))
}
