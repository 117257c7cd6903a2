//! H5D: reading and writing elements.

use std::cell::Cell;

use crate::capi::h5p::TransferList;
use crate::capi::h5s::{H5S_ALL, H5S_BLOCK, H5S_PLIST};
use crate::capi::types::*;
use crate::capi::vlen::ProgramMemory;
use crate::capi::{ApiError, Context, Library, Major, Minor, Result, api_call, args};
use crate::datatype::{MemoryHeap, TypeError};
use crate::format::Extent;
use crate::model::Dataset;
use crate::model::dataset::Request;
use crate::model::properties::Transfer;
use crate::selection::Dataspace;
use crate::transfer::{Bytes, BytesMut};

#[derive(Clone, Copy)]
enum Buffer {
    Source(*const c_void),
    Destination(*mut c_void),
}

/// The arguments of one dataset's transfer.
#[derive(Clone, Copy)]
struct Move {
    dataset: hid_t,
    memory_type: hid_t,
    memory_space: hid_t,
    file_space: hid_t,
    buffer: Buffer,
}

impl Move {
    fn request<'a>(&self, lib: &Library, dataset: &Dataset, dxpl: hid_t, list: &TransferList) -> Result<Request<'a>> {
        let (description, in_memory) = (dataset.description()?, lib.datatype(self.memory_type)?);
        let whole = || Dataspace::new(description.extent.clone());
        let file_space = match self.file_space {
            H5S_ALL => whole(),
            H5S_BLOCK => return Err(ApiError::bad_value("file_space_id", "H5S_BLOCK is only for memory")),
            H5S_PLIST => {
                let mut space = whole();
                let unset =
                    ApiError::bad_value("file_space_id", "it is H5S_PLIST, and the transfer list has no selection");
                space.select_like(&list.selection.as_ref().ok_or(unset)?.0).map(|()| space)?
            }
            id => lib.dataspace(id)?,
        };
        let memory_space = match self.memory_space {
            H5S_ALL => file_space.clone(),
            H5S_BLOCK => Dataspace::new(Extent::fixed(&[file_space.selected()])),
            H5S_PLIST => return Err(ApiError::bad_value("mem_space_id", "H5S_PLIST is only for the file")),
            id => lib.dataspace(id)?,
        };
        if list.model.transform.is_some() {
            return Err(ApiError::Unsupported("a data transform".into()));
        }
        let conversion = match self.buffer {
            Buffer::Source(_) => lib.conversion(&in_memory, &description.datatype, dxpl),
            Buffer::Destination(_) => lib.conversion(&description.datatype, &in_memory, dxpl),
        }?;
        Ok(Request { conversion, file_space, memory_space, memory_heap: None })
    }

    /// # Collective
    /// # Safety
    /// The buffer is null or covers what the memory space selects, and the pointers in a source's elements are valid.
    unsafe fn run(self, lib: &Library, dxpl: hid_t) -> Result<()> {
        let (object, list) = (lib.dataset(self.dataset)?, lib.settings::<TransferList>(dxpl)?);
        // SAFETY: the caller's contract.
        let (dataset, heap) =
            (&object.dataset, unsafe { ProgramMemory::new(list.memory) }.for_file(&object.place.borrow().file));
        // No `?` on the request: peers may already be waiting for this rank.
        let mut refusal = None;
        let request =
            self.request(lib, dataset, dxpl, &list).map(|request| Request { memory_heap: Some(&heap), ..request });
        let request = request.map_err(|error| refusal.insert(error).for_peers());
        // SAFETY: the caller's contract.
        let outcome = unsafe {
            match self.buffer {
                Buffer::Source(buf) => dataset.write(request.map(|it| (it, Bytes::selected(buf.cast()))), &list.model),
                Buffer::Destination(buf) => {
                    dataset.read(request.map(|it| (it, BytesMut::selected(buf.cast()))), &list.model)
                }
            }
        };
        let (minor, text) = match self.buffer {
            Buffer::Source(_) => (Minor::WRITEERROR, "can't synchronously write data"),
            Buffer::Destination(_) => (Minor::READERROR, "can't synchronously read data"),
        };
        let outcome = outcome.map_err(|error| refusal.unwrap_or_else(|| error.into()));
        outcome.synchronously(Major::DATASET, minor, text).map(|report| lib.report_transfer(dxpl, report))
    }
}

/// # Collective
/// Moves each dataset in turn. One failure does not stop the rest, since peers may not share it.
///
/// # Safety
/// Each array has `count` members, which are as [`Move::run`] requires.
unsafe fn run_each<T: Copy>(
    lib: &Library,
    count: size_t,
    ids: [*mut hid_t; 4],
    dxpl: hid_t,
    buffers: *mut T,
    buffer: fn(T) -> Buffer,
) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe {
        let (datasets, types) = (args::array(ids[0], count, "dset_id")?, args::array(ids[1], count, "mem_type_id")?);
        let (memory, file) =
            (args::array(ids[2], count, "mem_space_id")?, args::array(ids[3], count, "file_space_id")?);
        let moves = args::array(buffers, count, "buf")?.iter().enumerate().map(|(n, pointer)| Move {
            dataset: datasets[n],
            memory_type: types[n],
            memory_space: memory[n],
            file_space: file[n],
            buffer: buffer(*pointer),
        });
        moves.map(|one| one.run(lib, dxpl)).fold(Ok(()), Result::and)
    }
}

with_async! {
    /// Writes the selected elements. Collective if the list says so.
    H5Dwrite, H5Dwrite_async(
        lib, dataset: hid_t, memory_type: hid_t, memory_space: hid_t, file_space: hid_t, dxpl_id: hid_t, buf: *const c_void
    ) -> herr_t {
        // SAFETY: the caller's contract.
        unsafe { Move { dataset, memory_type, memory_space, file_space, buffer: Buffer::Source(buf) }.run(lib, dxpl_id) }
    }

    /// Reads the selected elements. Collective if the list says so.
    H5Dread, H5Dread_async(
        lib, dataset: hid_t, memory_type: hid_t, memory_space: hid_t, file_space: hid_t, dxpl_id: hid_t, buf: *mut c_void
    ) -> herr_t {
        // SAFETY: the caller's contract.
        unsafe { Move { dataset, memory_type, memory_space, file_space, buffer: Buffer::Destination(buf) }.run(lib, dxpl_id) }
    }

    /// `H5Dwrite` for each of several datasets.
    H5Dwrite_multi, H5Dwrite_multi_async(
        lib, count: size_t, dset_id: *mut hid_t, mem_type_id: *mut hid_t, mem_space_id: *mut hid_t,
        file_space_id: *mut hid_t, dxpl_id: hid_t, buf: *mut *const c_void
    ) -> herr_t {
        // SAFETY: the caller's contract.
        unsafe { run_each(lib, count, [dset_id, mem_type_id, mem_space_id, file_space_id], dxpl_id, buf, Buffer::Source) }
    }

    /// `H5Dread` for each of several datasets.
    H5Dread_multi, H5Dread_multi_async(
        lib, count: size_t, dset_id: *mut hid_t, mem_type_id: *mut hid_t, mem_space_id: *mut hid_t,
        file_space_id: *mut hid_t, dxpl_id: hid_t, buf: *mut *mut c_void
    ) -> herr_t {
        // SAFETY: the caller's contract.
        unsafe { run_each(lib, count, [dset_id, mem_type_id, mem_space_id, file_space_id], dxpl_id, buf, Buffer::Destination) }
    }
}

/// Adds up what a read would allocate.
struct Meter(Cell<u64>);

impl MemoryHeap for Meter {
    fn string(&self, _: usize) -> &[u8] {
        &[]
    }

    fn bytes(&self, _: usize, _: usize) -> &[u8] {
        &[]
    }

    fn allocate(&self, bytes: &[u8], terminated: bool) -> Result<usize, TypeError> {
        self.0.set(self.0.get() + bytes.len() as u64 + u64::from(terminated));
        Ok(0)
    }
}

/// Gives the bytes of variable-length data that reading a selection would allocate.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dvlen_get_buf_size(
    dset_id: hid_t,
    type_id: hid_t,
    space_id: hid_t,
    size: *mut hsize_t,
) -> herr_t {
    api_call("H5Dvlen_get_buf_size", |lib| {
        args::not_null(size, "size")?;
        let (dataset, meter, mut elements) = (&lib.dataset(dset_id)?.dataset, Meter(0.into()), Vec::new());
        let buffer = Buffer::Destination(std::ptr::null_mut());
        let asked =
            Move { dataset: dset_id, memory_type: type_id, memory_space: H5S_BLOCK, file_space: space_id, buffer };
        let request = Request {
            memory_heap: Some(&meter),
            ..asked.request(lib, dataset, H5P_DEFAULT, &TransferList::default())?
        };
        crate::error::resize(
            &mut elements,
            request.file_space.selected().saturating_mul(request.conversion.dst_size() as u64),
        )?;
        dataset.read(Ok((request, elements.as_mut_slice().into())), &Transfer::default())?;
        // SAFETY: `size` has room.
        unsafe { args::put(size, meter.0.get(), "size") }
    })
}
