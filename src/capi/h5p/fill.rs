//! The fill value of a dataset creation list.

use std::rc::Rc;

use h5keel_engine::properties::{DatasetCreation, Element, Fill};
use h5keel_format::datatype::{Conversion, Datatype, Heaps};

use crate::capi::h5t::{find_conversion, find_registered_conversion};
use crate::capi::lists::{MemoryManager, edit_list, inspect_list};
use crate::capi::objects::datatype_of;
use crate::capi::types::*;
use crate::capi::vlen::ProgramMemory;
use crate::capi::{ApiError, Context, Library, Major, Minor, Result, api_call, args};

/// Frees what the pointers of an element lead to.
struct Allocations {
    datatype: Datatype,
    element: Vec<u8>,
}

impl Drop for Allocations {
    fn drop(&mut self) {
        // SAFETY: the contract of `owning_fill`.
        let _ = unsafe { MemoryManager::default().reclaim(&self.datatype, self.element.as_mut_ptr()) };
    }
}

/// A fill value that frees its variable-length data when its last copy goes.
///
/// # Safety
/// `bytes` is one element of `datatype`, which is in memory form, and its pointers are null or ours from `malloc`.
pub unsafe fn owning_fill(datatype: Datatype, bytes: Vec<u8>) -> Fill {
    let allocations =
        datatype.has_heap_data().then(|| Allocations { datatype: datatype.clone(), element: bytes.clone() });
    Fill::Value { datatype, bytes: Element { bytes, owner: allocations.map(|owner| Rc::new(owner) as _) } }
}

/// Converts one element, with a new copy of its variable-length data.
///
/// # Safety
/// The pointers in `source` are null or valid.
unsafe fn convert(conversion: &Conversion, source: &[u8]) -> Result<Vec<u8>> {
    // SAFETY: the caller's contract.
    let memory = unsafe { ProgramMemory::new(MemoryManager::default()) };
    let mut converted = Vec::new();
    h5keel_engine::error::resize(&mut converted, conversion.dst_size() as u64)?;
    conversion.run(1, source, &mut converted, &mut Heaps { memory: Some(&memory), ..Heaps::default() })?;
    Ok(converted)
}

/// Converts a new dataset's fill value to its type where that needs a function of the program.
/// The engine knows only the built-in conversions.
pub fn apply_registered_conversion(lib: &Library, fill: &mut Fill, wanted: &Datatype) -> Result<()> {
    let Fill::Value { datatype, bytes } = &*fill else { return Ok(()) };
    if let Some(conversion) = find_registered_conversion(lib, datatype, wanted) {
        // SAFETY: `bytes` keeps what its pointers lead to, and conversions allocate their results with `malloc`.
        *fill = unsafe { owning_fill(wanted.clone(), convert(&conversion, bytes)?) };
    }
    Ok(())
}

getters! {
    /// Gives whether the fill value is undefined, the default, or the program's own.
    H5Pfill_value_defined(dataset: DatasetCreation) {
        status: c_int = match dataset.fill {
            Fill::Undefined => 0,
            Fill::Default => 1,
            Fill::Value { .. } => 2,
        },
    }
}

/// Sets what unwritten elements read as. Null leaves that undefined.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_fill_value(plist_id: hid_t, type_id: hid_t, value: *const c_void) -> herr_t {
    api_call("H5Pset_fill_value", |lib| {
        let mut fill = Fill::Undefined;
        if !value.is_null() {
            let datatype = datatype_of(lib, type_id)?;
            // SAFETY: `value` is one element of the type, and `convert` allocates the copy's data with `malloc`.
            fill = unsafe {
                let given = args::array(value.cast(), datatype.size(), "value")?;
                let bytes = convert(&Conversion::of_members(&datatype)?, given)?;
                owning_fill(datatype, bytes)
            };
        }
        edit_list(lib, plist_id, |dataset: &mut DatasetCreation| {
            dataset.fill = fill;
            Ok(())
        })
    })
}

/// Gives the fill value, converted to a type. The caller frees any variable-length data in it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_fill_value(plist_id: hid_t, type_id: hid_t, value: *mut c_void) -> herr_t {
    api_call("H5Pget_fill_value", |lib| {
        let wanted = datatype_of(lib, type_id)?;
        args::not_null(value, "value")?;
        let element = match inspect_list(lib, plist_id, |dataset: &DatasetCreation| Ok(dataset.fill.clone()))? {
            Fill::Undefined => {
                return Err(ApiError::refused(Major::PLIST, Minor::CANTGET, "the fill value is undefined"));
            }
            Fill::Default => None,
            Fill::Value { datatype, bytes } => {
                let conversion = find_conversion(lib, &datatype, &wanted, H5P_DEFAULT);
                let conversion =
                    conversion.context(Major::PLIST, Minor::CANTGET, "the fill value cannot have that type")?;
                // SAFETY: `bytes` keeps what its pointers lead to.
                Some(unsafe { convert(&conversion, &bytes) }?)
            }
        };
        for part in wanted.occupied()? {
            // SAFETY: `value` has room for one element.
            unsafe {
                let place = value.cast::<u8>().add(part.start);
                match &element {
                    Some(element) => args::put_array(place, &element[part]),
                    None => place.write_bytes(0, part.len()),
                }
            }
        }
        Ok(())
    })
}
