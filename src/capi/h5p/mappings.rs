//! The mappings of a virtual dataset's creation list.

use h5keel_engine::properties::{DatasetCreation, Layout, VirtualMapping};
use h5keel_format::selection::Kind;

use super::dataset::{require_layout, reset_layout};
use crate::capi::args::{nth, require};
use crate::capi::lists::{edit_list, inspect_list};
use crate::capi::objects::{dataspace_of, register_dataspace};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Result, api_call, args};

getters! {
    /// Gives the number of mappings.
    H5Pget_virtual_count(dataset: DatasetCreation) {
        count: size_t = require_layout(dataset, Layout::Virtual).map(|()| dataset.mappings.len())?,
    }
}

/// Whether a name holds `%b`, which stands for the number of a block. `%%` is a plain percent sign.
fn is_numbered(name: &[u8], what: &'static str) -> Result<bool> {
    let mut bytes = name.iter();
    let mut is_numbered = false;
    while bytes.any(|&byte| byte == b'%') {
        let specifier = bytes.next();
        require(matches!(specifier, Some(b'b' | b'%')), what, "only b or % may follow a %")?;
        is_numbered |= specifier == Some(&b'b');
    }
    Ok(is_numbered)
}

pub(super) fn check_mapping(mapping: &VirtualMapping) -> Result<()> {
    let VirtualMapping { selection, file, dataset, source } = mapping;
    if selection.kind() == Kind::Points || source.kind() == Kind::Points {
        return Err(ApiError::Unsupported("a point selection in a virtual dataset".into()));
    }
    let is_numbered = is_numbered(file, "src_file_name")? | is_numbered(dataset, "src_dset_name")?;
    let why = "a name has %b exactly when an unlimited selection maps to a limited one";
    require(is_numbered == (selection.is_unlimited() && !source.is_unlimited()), "the mapping", why)?;
    let is_even = selection.is_unlimited() || !source.is_unlimited() && selection.selected() == source.selected();
    require(is_even, "the mapping", "the virtual and source selections have different numbers of elements")
}

/// Sets the virtual layout, and maps a selection of it to a selection of another dataset.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_virtual(
    dcpl_id: hid_t,
    vspace_id: hid_t,
    src_file_name: *const c_char,
    src_dset_name: *const c_char,
    src_space_id: hid_t,
) -> herr_t {
    api_call("H5Pset_virtual", |lib| {
        // SAFETY: each is null or a string.
        let owned = |text, name| unsafe { args::string(text, name) }.map(|text| text.to_bytes().to_vec());
        let mapping = VirtualMapping {
            selection: dataspace_of(lib, vspace_id)?,
            file: owned(src_file_name, "src_file_name")?,
            dataset: owned(src_dset_name, "src_dset_name")?,
            source: dataspace_of(lib, src_space_id)?,
        };
        check_mapping(&mapping)?;
        edit_list(lib, dcpl_id, |dataset: &mut DatasetCreation| {
            if dataset.layout != Layout::Virtual {
                reset_layout(dataset, Layout::Virtual);
            }
            dataset.mappings.push(mapping);
            Ok(())
        })
    })
}

fn mapping(lib: &Library, dcpl_id: hid_t, index: size_t) -> Result<VirtualMapping> {
    inspect_list(lib, dcpl_id, |dataset: &DatasetCreation| {
        require_layout(dataset, Layout::Virtual)?;
        nth(&dataset.mappings, index, "index").cloned()
    })
}

/// Returns a copy of one mapping's selection in the virtual dataset.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pget_virtual_vspace(dcpl_id: hid_t, index: size_t) -> hid_t {
    api_call("H5Pget_virtual_vspace", |lib| Ok(register_dataspace(lib, mapping(lib, dcpl_id, index)?.selection)))
}

/// Returns a copy of one mapping's selection in its source.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pget_virtual_srcspace(dcpl_id: hid_t, index: size_t) -> hid_t {
    api_call("H5Pget_virtual_srcspace", |lib| Ok(register_dataspace(lib, mapping(lib, dcpl_id, index)?.source)))
}

/// Copies the name of one mapping's source file, and returns its length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_virtual_filename(
    dcpl_id: hid_t,
    index: size_t,
    name: *mut c_char,
    size: size_t,
) -> ssize_t {
    api_call("H5Pget_virtual_filename", |lib| {
        // SAFETY: `name` is null or has `size` bytes.
        Ok(unsafe { args::put_string(name, size, &mapping(lib, dcpl_id, index)?.file) })
    })
}

/// Copies the name of one mapping's source dataset, and returns its length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_virtual_dsetname(
    dcpl_id: hid_t,
    index: size_t,
    name: *mut c_char,
    size: size_t,
) -> ssize_t {
    api_call("H5Pget_virtual_dsetname", |lib| {
        // SAFETY: `name` is null or has `size` bytes.
        Ok(unsafe { args::put_string(name, size, &mapping(lib, dcpl_id, index)?.dataset) })
    })
}
