//! H5D: what a program can ask of an open dataset.

use h5keel_engine::open_files::external_directory;
use h5keel_engine::properties::Fill;
use h5keel_format::selection::Dataspace;

use crate::capi::h5p::fill::owning_fill;
use crate::capi::lists::{Builtin, MemoryManager, register_settings};
use crate::capi::objects::{DatasetIds, dataset_of, register_dataspace, register_stored_type};
use crate::capi::types::*;
use crate::capi::vlen::ProgramMemory;
use crate::capi::{api_call, api_call_or, args};

const H5D_SPACE_STATUS_NOT_ALLOCATED: c_int = 0;
const H5D_SPACE_STATUS_PART_ALLOCATED: c_int = 1;
const H5D_SPACE_STATUS_ALLOCATED: c_int = 2;

/// Returns a dataspace with the dataset's extent.
#[unsafe(no_mangle)]
pub extern "C" fn H5Dget_space(dset_id: hid_t) -> hid_t {
    api_call("H5Dget_space", |lib| {
        Ok(register_dataspace(lib, Dataspace::new(dataset_of(lib, dset_id)?.open.extent(&DatasetIds(lib))?)))
    })
}

/// Returns the dataset's type, which cannot be changed.
#[unsafe(no_mangle)]
pub extern "C" fn H5Dget_type(dset_id: hid_t) -> hid_t {
    api_call("H5Dget_type", |lib| {
        let object = dataset_of(lib, dset_id)?;
        let description = object.open.dataset.description()?;
        register_stored_type(lib, &object.open.place.location(), &description.datatype, description.committed)
    })
}

/// Returns a list with the properties that a dataset was created with.
#[unsafe(no_mangle)]
pub extern "C" fn H5Dget_create_plist(dset_id: hid_t) -> hid_t {
    api_call("H5Dget_create_plist", |lib| {
        // SAFETY: it is only allocated from.
        let memory = unsafe { ProgramMemory::new(MemoryManager::default()) };
        let mut creation = dataset_of(lib, dset_id)?.open.dataset.creation(&memory)?;
        if let Fill::Value { datatype, bytes } = creation.fill {
            // SAFETY: the element's pointers have just come from `malloc`.
            creation.fill = unsafe { owning_fill(datatype, bytes.bytes) };
        }
        register_settings(lib, Builtin::DatasetCreate, creation)
    })
}

/// Returns a copy of the list that a dataset was opened with.
#[unsafe(no_mangle)]
pub extern "C" fn H5Dget_access_plist(dset_id: hid_t) -> hid_t {
    api_call("H5Dget_access_plist", |lib| {
        let object = dataset_of(lib, dset_id)?;
        let mut access = object.access.clone();
        let file = object.open.place.borrow().file.clone();
        access.dataset.chunk_cache = access.dataset.chunk_cache.or(file.keeper().access.borrow().caches.chunks);
        let prefix = &mut access.engine.external_file_prefix;
        *prefix = external_directory(&file, prefix).into_os_string().into_encoded_bytes();
        register_settings(lib, Builtin::DatasetAccess, access)
    })
}

/// Returns the bytes that a dataset's raw data takes.
#[unsafe(no_mangle)]
pub extern "C" fn H5Dget_storage_size(dset_id: hid_t) -> hsize_t {
    api_call("H5Dget_storage_size", |lib| Ok(dataset_of(lib, dset_id)?.open.dataset.storage_size()?))
}

/// Returns where in the file contiguous data starts, or `HADDR_UNDEF`.
#[unsafe(no_mangle)]
pub extern "C" fn H5Dget_offset(dset_id: hid_t) -> haddr_t {
    api_call_or("H5Dget_offset", HADDR_UNDEF, |lib| {
        Ok(dataset_of(lib, dset_id)?.open.dataset.offset()?.unwrap_or(HADDR_UNDEF))
    })
}

/// Gives whether none, some or all of a dataset's storage is allocated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dget_space_status(dset_id: hid_t, allocation: *mut c_int) -> herr_t {
    api_call("H5Dget_space_status", |lib| {
        let dataset = &dataset_of(lib, dset_id)?.open.dataset;
        let present = h5keel_engine::index::count(&dataset.chunks(0..u64::MAX)?);
        let description = dataset.description()?;
        let status = match present {
            _ if description.is_virtual() => H5D_SPACE_STATUS_ALLOCATED,
            0 => H5D_SPACE_STATUS_NOT_ALLOCATED,
            _ if description.whole_region().is_some_and(|whole| present < whole.count()) => {
                H5D_SPACE_STATUS_PART_ALLOCATED
            }
            _ => H5D_SPACE_STATUS_ALLOCATED,
        };
        // SAFETY: `allocation` is null or has room.
        unsafe { args::put(allocation, status, "allocation") }
    })
}
