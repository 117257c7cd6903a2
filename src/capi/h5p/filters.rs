//! The filter pipeline of a creation list.

use h5keel_engine::properties::DatasetCreation;
use h5keel_format::filter::{Filter, Pipeline};

use super::accessors::{get, set};
use crate::capi::args::{nth, require};
use crate::capi::filters::{filter_config, filter_id, filter_registry};
use crate::capi::lists::{inspect_list, not_found};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Major, Minor, Result, api_call, args};

pub type H5Z_filter_t = c_int;

const H5Z_FILTER_ALL: H5Z_filter_t = 0;
/// The flags that are stored with a filter.
const H5Z_FLAG_DEFMASK: c_uint = 0xff;

const SZIP_ALLOW_K13: c_uint = 1;
const SZIP_CHIP: c_uint = 2;
const SZIP_BYTE_ORDERS: c_uint = 8 | 16;
const SZIP_RAW: c_uint = 128;

fn append(pipeline: &mut Pipeline, filter: Filter) -> Result<()> {
    if pipeline.0.len() == Pipeline::MAX_FILTERS {
        return Err(ApiError::refused(Major::PLINE, Minor::CANTINIT, "a pipeline has at most 32 filters"));
    }
    pipeline.0.push(filter);
    Ok(())
}

fn append_to_dataset(dataset: &mut DatasetCreation, id: u16, values: &[u32]) -> Result<()> {
    append(&mut dataset.pipeline, Filter::new(id, Filter::OPTIONAL, values))
}

fn position(pipeline: &Pipeline, id: H5Z_filter_t) -> Result<usize> {
    let id = filter_id(id)?;
    let found = pipeline.0.iter().position(|filter| filter.id == id);
    found.ok_or_else(|| not_found(format!("filter {id} is not in the pipeline")))
}

/// # Safety
/// `values` is null or has `count` members.
unsafe fn given_filter(id: H5Z_filter_t, flags: c_uint, count: size_t, values: *const c_uint) -> Result<Filter> {
    require(flags <= H5Z_FLAG_DEFMASK, "flags", "it has unknown flags")?;
    require(count <= u16::MAX.into(), "cd_nelmts", "a filter has at most 65535 values")?;
    // SAFETY: the caller's contract.
    Ok(Filter::new(filter_id(id)?, flags as u16, unsafe { args::array(values, count, "cd_values") }?))
}

/// Adds a filter. Whether it is available matters only when a dataset is created.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_filter(
    plist_id: hid_t,
    filter: H5Z_filter_t,
    flags: c_uint,
    cd_nelmts: size_t,
    cd_values: *const c_uint,
) -> herr_t {
    set("H5Pset_filter", plist_id, |pipeline| {
        // SAFETY: `cd_values` is null or has `cd_nelmts` members.
        append(pipeline, unsafe { given_filter(filter, flags, cd_nelmts, cd_values) }?)
    })
}

/// Changes the flags and values of a filter that the pipeline has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pmodify_filter(
    plist_id: hid_t,
    filter: H5Z_filter_t,
    flags: c_uint,
    cd_nelmts: size_t,
    cd_values: *const c_uint,
) -> herr_t {
    set("H5Pmodify_filter", plist_id, |pipeline: &mut Pipeline| {
        // SAFETY: `cd_values` is null or has `cd_nelmts` members.
        let new = unsafe { given_filter(filter, flags, cd_nelmts, cd_values) }?;
        let index = position(pipeline, filter)?;
        (pipeline.0[index].flags, pipeline.0[index].values) = (new.flags, new.values);
        Ok(())
    })
}

/// Removes one filter, or with `H5Z_FILTER_ALL` every one.
#[unsafe(no_mangle)]
pub extern "C" fn H5Premove_filter(plist_id: hid_t, filter: H5Z_filter_t) -> herr_t {
    set("H5Premove_filter", plist_id, |pipeline: &mut Pipeline| {
        if filter == H5Z_FILTER_ALL || pipeline.is_empty() {
            pipeline.0.clear();
        } else {
            pipeline.0.remove(position(pipeline, filter)?);
        }
        Ok(())
    })
}

/// Adds deflate compression, at a level from 0 to 9.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_deflate(plist_id: hid_t, level: c_uint) -> herr_t {
    set("H5Pset_deflate", plist_id, |pipeline| {
        require(level <= 9, "level", "it must be from 0 to 9")?;
        append(pipeline, Filter::new(Filter::DEFLATE, Filter::OPTIONAL, &[level]))
    })
}

/// Adds a Fletcher32 checksum.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_fletcher32(plist_id: hid_t) -> herr_t {
    set("H5Pset_fletcher32", plist_id, |pipeline| append(pipeline, Filter::new(Filter::FLETCHER32, 0, &[])))
}

/// Adds the filter that groups the bytes of elements by significance.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_shuffle(plist_id: hid_t) -> herr_t {
    set("H5Pset_shuffle", plist_id, |dataset| append_to_dataset(dataset, Filter::SHUFFLE, &[]))
}

/// Adds the filter that drops padding bits.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_nbit(plist_id: hid_t) -> herr_t {
    set("H5Pset_nbit", plist_id, |dataset| append_to_dataset(dataset, Filter::NBIT, &[]))
}

/// Adds scale-offset compression.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_scaleoffset(plist_id: hid_t, scale_type: c_int, scale_factor: c_int) -> herr_t {
    set("H5Pset_scaleoffset", plist_id, |dataset| {
        require(scale_factor >= 0, "scale_factor", "it is negative")?;
        require((0..=2).contains(&scale_type), "scale_type", "there is no such scale type")?;
        append_to_dataset(dataset, Filter::SCALE_OFFSET, &[scale_type as u32, scale_factor as u32])
    })
}

/// Adds szip compression.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_szip(plist_id: hid_t, options_mask: c_uint, pixels_per_block: c_uint) -> herr_t {
    set("H5Pset_szip", plist_id, |dataset| {
        require(
            pixels_per_block & 1 == 0 && pixels_per_block <= 32,
            "pixels_per_block",
            "it must be even, and at most 32",
        )?;
        // The byte order comes from the dataset's type, when that is known.
        let options = options_mask & !(SZIP_CHIP | SZIP_BYTE_ORDERS) | SZIP_ALLOW_K13 | SZIP_RAW;
        append_to_dataset(dataset, Filter::SZIP, &[options, pixels_per_block])
    })
}

/// Returns the number of filters.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pget_nfilters(plist_id: hid_t) -> c_int {
    get("H5Pget_nfilters", plist_id, |pipeline: &Pipeline| Ok(pipeline.0.len() as c_int))
}

/// Tells whether every filter of the pipeline is available.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pall_filters_avail(plist_id: hid_t) -> htri_t {
    api_call("H5Pall_filters_avail", |lib| {
        let pipeline = inspect_list(lib, plist_id, |pipeline: &Pipeline| Ok(pipeline.clone()))?;
        Ok(pipeline.0.iter().all(|filter| filter_registry(lib).is_available(filter.id)))
    })
}

/// Where a filter's description goes. Each pointer may be null.
struct Description {
    flags: *mut c_uint,
    /// Holds the room in `cd_values`, and receives the filter's count.
    cd_nelmts: *mut size_t,
    cd_values: *mut c_uint,
    namelen: size_t,
    name: *mut c_char,
    filter_config: *mut c_uint,
}

impl Description {
    /// Describes the filter that `pick` chooses from a list, and returns its identifier.
    ///
    /// # Safety
    /// Each pointer is null or has the room that it is said to have.
    unsafe fn fill(self, lib: &Library, list: hid_t, pick: impl FnOnce(&Pipeline) -> Result<&Filter>) -> Result<c_int> {
        let filter = inspect_list(lib, list, |pipeline| pick(pipeline).cloned())?;
        let known = filter_registry(lib).name(filter.id);
        let name = match &known {
            _ if !filter.name.is_empty() => &filter.name[..],
            Some(name) => name,
            None if filter.id < Filter::RESERVED => b"Unknown library filter",
            None => b"",
        };
        // SAFETY: the caller's contract.
        unsafe {
            let room = self.cd_nelmts.as_ref().copied().unwrap_or(0);
            // Stock HDF5's guard against a count that the program forgot to set.
            require(room <= 256, "*cd_nelmts", "it is past 256, so probably uninitialised")?;
            if room > 0 {
                args::not_null(self.cd_values, "cd_values")?;
            }
            args::put_array(self.cd_values, &filter.values[..filter.values.len().min(room)]);
            args::put_optional(self.cd_nelmts, filter.values.len());
            args::put_optional(self.flags, filter.flags.into());
            args::put_string(self.name, self.namelen, name);
            args::put_optional(self.filter_config, filter_config(lib, filter.id).unwrap_or(0));
        }
        Ok(filter.id.into())
    }
}

/// Describes the filter at a place in the pipeline, and returns its identifier.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_filter2(
    plist_id: hid_t,
    idx: c_uint,
    flags: *mut c_uint,
    cd_nelmts: *mut size_t,
    cd_values: *mut c_uint,
    namelen: size_t,
    name: *mut c_char,
    filter_config: *mut c_uint,
) -> H5Z_filter_t {
    let out = Description { flags, cd_nelmts, cd_values, namelen, name, filter_config };
    // SAFETY: the same contract.
    api_call("H5Pget_filter2", |lib| unsafe {
        out.fill(lib, plist_id, |pipeline| nth(&pipeline.0, idx as usize, "idx"))
    })
}

/// Describes the first filter of the pipeline that has an identifier.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_filter_by_id2(
    plist_id: hid_t,
    id: H5Z_filter_t,
    flags: *mut c_uint,
    cd_nelmts: *mut size_t,
    cd_values: *mut c_uint,
    namelen: size_t,
    name: *mut c_char,
    filter_config: *mut c_uint,
) -> herr_t {
    let out = Description { flags, cd_nelmts, cd_values, namelen, name, filter_config };
    api_call("H5Pget_filter_by_id2", |lib| {
        // SAFETY: the same contract.
        unsafe { out.fill(lib, plist_id, |pipeline| Ok(&pipeline.0[position(pipeline, id)?])) }.map(drop)
    })
}

/// `H5Pget_filter2` without the filter's abilities.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_filter1(
    plist_id: hid_t,
    idx: c_uint,
    flags: *mut c_uint,
    cd_nelmts: *mut size_t,
    cd_values: *mut c_uint,
    namelen: size_t,
    name: *mut c_char,
) -> H5Z_filter_t {
    // SAFETY: the same contract.
    unsafe { H5Pget_filter2(plist_id, idx, flags, cd_nelmts, cd_values, namelen, name, std::ptr::null_mut()) }
}

/// `H5Pget_filter_by_id2` without the filter's abilities.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_filter_by_id1(
    plist_id: hid_t,
    id: H5Z_filter_t,
    flags: *mut c_uint,
    cd_nelmts: *mut size_t,
    cd_values: *mut c_uint,
    namelen: size_t,
    name: *mut c_char,
) -> herr_t {
    // SAFETY: the same contract.
    unsafe { H5Pget_filter_by_id2(plist_id, id, flags, cd_nelmts, cd_values, namelen, name, std::ptr::null_mut()) }
}
