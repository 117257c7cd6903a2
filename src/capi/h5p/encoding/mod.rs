//! H5P: property lists as bytes, in stock HDF5's encoding.
//!
//! That is a version, the number of a class, and then each property as its terminated name and its value, in any order.
//! An empty name ends the list. A value has no length, so an unknown name cannot be skipped.

#[macro_use]
mod property;

mod access;
mod creation;
mod dataset;
mod file_access;
mod wire;

use h5keel_format::selection::Vintage;

use self::property::{Deferred, body, heading};
use self::wire::{Input, LONGEST_LIST, Wire, damaged, unencodable};
use crate::capi::h5s::encoding::{ANY_VINTAGE, vintages};
use crate::capi::lists::{Builtin, List, Settings, create_list, settings_of};
use crate::capi::types::*;
use crate::capi::{Library, Result, api_call, args};

/// Writes or reads all that follows the heading. Writing leaves `settings` in no useful state.
fn properties(wire: &mut Wire, class: Builtin, settings: &mut Settings) -> Result<()> {
    let tables = [creation::PROPERTIES, dataset::PROPERTIES, file_access::PROPERTIES, access::PROPERTIES];
    let deferred = &mut Deferred::default();
    creation::begin(settings, deferred);
    dataset::begin(settings, deferred);
    body(wire, class, &tables, settings, deferred)?;
    dataset::finish(settings, deferred);
    creation::finish(wire, settings, deferred)?;
    file_access::finish(wire, settings)
}

/// Stores the encoding in `buf` unless that is null, and its length in `*size`.
///
/// # Safety
/// `size` is null or valid, and `buf` is null or has room for `*size` bytes.
unsafe fn encode(lib: &Library, id: hid_t, buf: *mut c_void, size: *mut size_t, bounds: [Vintage; 2]) -> Result<()> {
    let list = lib.get::<List>(id)?;
    let class = list.class.builtin;
    let mut settings = list.settings.borrow().clone();
    let mut wire = Wire::Out(Vec::new(), bounds);
    heading(&mut wire, list.class.derived.is_none().then_some(class))?;
    properties(&mut wire, class, &mut settings)?;
    let bytes = if let Wire::Out(bytes, _) = &wire { &bytes[..] } else { &[] };
    wire.limit(bytes.len(), LONGEST_LIST, "its length")?;
    // SAFETY: the caller's contract.
    unsafe {
        let room = if buf.is_null() { size_t::MAX } else { *args::input(size, "nalloc")? };
        args::put(size, bytes.len(), "nalloc")?;
        if room < bytes.len() {
            return Err(unencodable(&format!("it takes {} bytes, and nalloc gave the buffer {room}", bytes.len())));
        }
        args::put_array(buf.cast(), bytes);
    }
    Ok(())
}

/// HDF5 1.10's name for `H5Pencode1`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pencode(plist_id: hid_t, buf: *mut c_void, nalloc: *mut size_t) -> herr_t {
    // SAFETY: the export's contract.
    api_call("H5Pencode", |lib| unsafe { encode(lib, plist_id, buf, nalloc, ANY_VINTAGE) })
}

/// Encodes a list, with any selections in the oldest format that can hold them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pencode1(plist_id: hid_t, buf: *mut c_void, nalloc: *mut size_t) -> herr_t {
    // SAFETY: the export's contract.
    api_call("H5Pencode1", |lib| unsafe { encode(lib, plist_id, buf, nalloc, ANY_VINTAGE) })
}

/// Encodes a list, with any selections within the version bounds of a file access list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pencode2(plist_id: hid_t, buf: *mut c_void, nalloc: *mut size_t, fapl_id: hid_t) -> herr_t {
    api_call("H5Pencode2", |lib| {
        let bounds = vintages(&settings_of(lib, fapl_id)?);
        // SAFETY: the export's contract.
        unsafe { encode(lib, plist_id, buf, nalloc, bounds) }
    })
}

/// Creates a list from what `H5Pencode` made of one, here or in stock HDF5.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pdecode(buf: *const c_void) -> hid_t {
    api_call("H5Pdecode", |lib| {
        args::not_null(buf, "buf")?;
        // SAFETY: the caller vouches for a whole encoding.
        let mut wire = Wire::In(unsafe { Input::new(buf.cast()) });
        let class = heading(&mut wire, None)?.ok_or_else(|| damaged("it has no class"))?;
        let mut settings = Settings::new(class);
        properties(&mut wire, class, &mut settings)?;
        let id = create_list(lib, lib.get(class.class_id())?)?;
        lib.get::<List>(id)?.settings.replace(settings);
        Ok(id)
    })
}
