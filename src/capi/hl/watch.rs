//! H5LD: what a program asks of a dataset that it is watching grow.

use std::ffi::CStr;
use std::ops::Range;
use std::ptr;

use super::exports::{H5Dread, H5Sselect_hyperslab};
use super::handle::{Dataset, Space, Type, checked, class, done};
use crate::capi::args::require;
use crate::capi::h5s::queries::H5Sget_select_npoints;
use crate::capi::types::*;
use crate::capi::{ApiError, Result, api_call, api_call_or, args};

const SELECT_SET: c_int = 0;
const SELECT_NOTB: c_int = 4;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LDget_dset_dims(did: hid_t, cur_dims: *mut hsize_t) -> herr_t {
    api_call("H5LDget_dset_dims", |_| {
        args::not_null(cur_dims, "cur_dims")?;
        let dims = Dataset::share(did)?.dims()?;
        // SAFETY: the caller has room for the dataset's rank.
        unsafe { args::put_array(cur_dims, &dims) };
        Ok(())
    })
}

/// The paths of members in a list such as `a.b,c`. A backslash makes the next character part of a name.
fn paths(fields: &CStr) -> Result<Vec<Vec<Vec<u8>>>> {
    let (mut paths, mut path, mut name) = (Vec::new(), Vec::new(), Vec::new());
    let mut bytes = fields.to_bytes().iter().copied();
    loop {
        match bytes.next() {
            Some(b'\\') => {
                name.push(bytes.next().ok_or_else(|| ApiError::bad_value("fields", "it ends in a backslash"))?)
            }
            end @ (None | Some(b'.' | b',')) => {
                require(!name.is_empty(), "fields", "it has an empty name")?;
                path.push(std::mem::take(&mut name));
                if end != Some(b'.') {
                    paths.push(std::mem::take(&mut path));
                }
                if end.is_none() {
                    return Ok(paths);
                }
            }
            Some(byte) => name.push(byte),
        }
    }
}

/// Where a member of a compound lies, at any depth.
fn field(record: &Type, path: &[Vec<u8>]) -> Result<Range<usize>> {
    let (mut start, mut datatype) = (0, Type::copy(record.id())?);
    for name in path {
        require(datatype.class()? == class::COMPOUND, "fields", "it names a member of what is not a compound")?;
        let missing = || ApiError::bad_value("fields", format!("there is no member {}", String::from_utf8_lossy(name)));
        let member =
            datatype.members()?.into_iter().find(|member| member.name.to_bytes() == name).ok_or_else(missing)?;
        (start, datatype) = (start + member.offset, member.datatype);
    }
    Ok(start..start + datatype.size()?)
}

fn fields_of(record: &Type, fields: &CStr) -> Result<Vec<Range<usize>>> {
    paths(fields)?.iter().map(|path| field(record, path)).collect()
}

/// Returns the size in memory of a dataset's element, or the sum of those of the named members. Zero is failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LDget_dset_type_size(did: hid_t, fields: *const c_char) -> size_t {
    api_call_or("H5LDget_dset_type_size", 0, |_| {
        let record = Dataset::share(did)?.datatype()?.native()?;
        // SAFETY: `fields` is null or a string.
        match unsafe { args::optional_string(fields) } {
            Some(fields) => Ok(fields_of(&record, fields)?.iter().map(Range::len).sum()),
            None => record.size(),
        }
    })
}

/// Selects in `space` what lies within the extent `now` and outside the extent `before`, and returns how much that is.
fn select_growth(space: &Space, before: &[hsize_t], now: &[hsize_t]) -> Result<hsize_t> {
    require(now.iter().zip(before).any(|(now, before)| now > before), "cur_dims", "no dimension has grown")?;
    let origin = vec![0; now.len()];
    for (operator, dims) in [(SELECT_SET, now), (SELECT_NOTB, before)] {
        let none = ptr::null();
        // SAFETY: both arrays have the rank's length.
        done(unsafe { H5Sselect_hyperslab(space.id(), operator, origin.as_ptr(), none, dims.as_ptr(), none) })?;
    }
    let count = checked(H5Sget_select_npoints(space.id()))? as hsize_t;
    require(count > 0, "cur_dims", "it holds no elements").map(|()| count)
}

/// Reads the elements that a dataset has gained between two extents: whole, or the named members with no gaps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LDget_dset_elmts(
    did: hid_t,
    prev_dims: *const hsize_t,
    cur_dims: *const hsize_t,
    fields: *const c_char,
    buf: *mut c_void,
) -> herr_t {
    api_call("H5LDget_dset_elmts", |_| {
        args::not_null(buf, "buf")?;
        let dataset = Dataset::share(did)?;
        let (space, record) = (dataset.space()?, dataset.datatype()?.native()?);
        let rank = space.dims()?.len();
        // SAFETY: both are null or have the dataset's rank, and `fields` is null or a string.
        let (before, now, fields) = unsafe {
            (
                args::array(prev_dims, rank, "prev_dims")?,
                args::array(cur_dims, rank, "cur_dims")?,
                args::optional_string(fields),
            )
        };
        let count = select_growth(&space, before, now)?;
        let memory = Space::simple(&[count])?;
        // SAFETY: each caller below gives room for `count` records.
        let read = |to| done(unsafe { H5Dread(did, record.id(), memory.id(), space.id(), H5P_DEFAULT, to) });
        let Some(fields) = fields else { return read(buf) };

        let (fields, size) = (fields_of(&record, fields)?, record.size()?);
        let mut records = Vec::new();
        h5keel_engine::error::resize(&mut records, count.saturating_mul(size as u64))?;
        read(records.as_mut_ptr().cast())?;
        let mut next = buf.cast::<u8>();
        for record in records.chunks_exact_mut(size) {
            for field in &fields {
                // SAFETY: `buf` has room for these members of every record.
                unsafe {
                    args::put_array(next, &record[field.clone()]);
                    next = next.add(field.len());
                }
            }
            // The caller now owns any variable-length data of these members. That of the others is freed below.
            fields.iter().for_each(|field| record[field.clone()].fill(0));
        }
        // SAFETY: the records are as the read left them, but for null pointers.
        unsafe { record.reclaim(count, records.as_mut_ptr().cast()) }
    })
}
