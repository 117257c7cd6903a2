//! H5D: reading and writing elements.

use std::cell::Cell;
use std::iter;
use std::rc::Rc;

use h5keel_engine::dataset::{Arguments, Buffer, Member, OpenDataset, transfer_batch};
use h5keel_engine::transfer::{Bytes, BytesMut, Flow};
use h5keel_format::Extent;
use h5keel_format::datatype::{Conversion, Datatype, MemoryHeap, Transform, TypeError};
use h5keel_format::selection::Dataspace;

use crate::capi::files::FileState;
use crate::capi::h5s::{H5S_ALL, H5S_BLOCK, H5S_PLIST};
use crate::capi::h5t::find_conversion;
use crate::capi::lists::{TransferList, TransferOutcome, report_transfer, settings_of};
use crate::capi::objects::{DatasetIds, DatasetObject, dataset_of, dataspace_of, datatype_of};
use crate::capi::types::*;
use crate::capi::vlen::ProgramMemory;
use crate::capi::{ApiError, Context, Library, Major, Minor, Result, api_call, args};

/// The identifiers that say what one dataset's transfer moves.
#[derive(Clone, Copy)]
struct Move {
    dataset: hid_t,
    memory_type: hid_t,
    memory_space: hid_t,
    file_space: hid_t,
}

/// A [`Move`] whose dataset has been found. The engine asks for the rest, so that peers hear if that is bad.
struct MoveArguments<'a, H> {
    lib: &'a Library,
    ids: Move,
    object: Rc<DatasetObject>,
    dxpl: hid_t,
    list: &'a TransferList,
    heap: H,
}

impl<H: MemoryHeap> Arguments<FileState> for MoveArguments<'_, H> {
    fn dataset(&self) -> &OpenDataset<FileState> {
        &self.object.open
    }

    fn selections(&self) -> Result<[Dataspace; 2]> {
        let whole = || self.object.open.whole(&DatasetIds(self.lib));
        let in_file = match (self.ids.file_space, &self.list.selection) {
            (H5S_ALL, _) => whole()?,
            (H5S_BLOCK, _) => return Err(ApiError::bad_value("file_space_id", "H5S_BLOCK is only for memory")),
            (H5S_PLIST, None) => {
                return Err(ApiError::bad_value("file_space_id", "the transfer list has no selection"));
            }
            (H5S_PLIST, Some(selection)) => {
                let mut space = whole()?;
                space.select_like(&selection.0).map(|()| space)?
            }
            (id, _) => dataspace_of(self.lib, id)?,
        };
        let in_memory = match self.ids.memory_space {
            H5S_ALL => in_file.clone(),
            H5S_BLOCK => Dataspace::new(Extent::fixed(&[in_file.selected()])),
            H5S_PLIST => return Err(ApiError::bad_value("mem_space_id", "H5S_PLIST is only for the file")),
            id => dataspace_of(self.lib, id)?,
        };
        Ok([in_file, in_memory])
    }

    fn conversion(&self, stored: &Datatype, flow: Flow) -> Result<Conversion> {
        let in_memory = &datatype_of(self.lib, self.ids.memory_type)?;
        let (from, to) = if flow == Flow::Write { (in_memory, stored) } else { (stored, in_memory) };
        let conversion = find_conversion(self.lib, from, to, self.dxpl)?;
        match self.list.engine.transform.as_deref().and_then(Transform::parse) {
            Some(transform) => Ok(transform.around(conversion, in_memory, flow == Flow::Write)?),
            None => Ok(conversion),
        }
    }

    fn memory_heap(&self) -> Option<&dyn MemoryHeap> {
        Some(&self.heap)
    }
}

/// # Collective
/// The body of every read and write.
///
/// # Safety
/// The pointers in the elements of each source buffer are valid.
#[inline]
unsafe fn transfer<'a>(
    lib: &Library,
    dxpl: hid_t,
    mut moves: impl ExactSizeIterator<Item = (Move, Buffer<'a>)>,
) -> Result<()> {
    let list = &match settings_of::<TransferList>(lib, dxpl) {
        Ok(list) => list,
        // A bad dataset is reported before a bad list, and an empty batch has no use for a list.
        Err(error) => return moves.next().map_or(Ok(()), |(first, _)| dataset_of(lib, first.dataset).and(Err(error))),
    };
    let members = moves.map(|(ids, buffer)| {
        let object = dataset_of(lib, ids.dataset)?;
        // SAFETY: the caller's contract.
        let heap = unsafe { ProgramMemory::new(list.memory) }.for_file(&object.open.place.borrow().file);
        Ok(Member { arguments: MoveArguments { lib, ids, object, dxpl, list, heap }, buffer })
    });
    let mut so_far = TransferOutcome::default();
    transfer_batch(&DatasetIds(lib), members, &list.engine, |flow, outcome| {
        let (minor, text) = match flow {
            Flow::Write => (Minor::WRITEERROR, "can't synchronously write data"),
            Flow::Read => (Minor::READERROR, "can't synchronously read data"),
        };
        outcome.synchronously(Major::DATASET, minor, text).map(|report| {
            so_far.add(report, list.tuning.selection_io);
            report_transfer(lib, dxpl, so_far);
        })
    })
}

/// # Safety
/// `buf` is null, or covers what the memory space selects for as long as the result is used.
unsafe fn source<'a>(buf: *const c_void) -> Buffer<'a> {
    // SAFETY: the caller's contract.
    Buffer::Source(unsafe { Bytes::selected(buf.cast()) })
}

/// # Safety
/// As for [`source`].
unsafe fn destination<'a>(buf: *mut c_void) -> Buffer<'a> {
    // SAFETY: the caller's contract.
    Buffer::Destination(unsafe { BytesMut::selected(buf.cast()) })
}

/// The moves in the arrays of datasets, memory types, memory spaces and file spaces.
///
/// # Safety
/// Each array is null or has `count` members.
unsafe fn listed_moves(count: size_t, ids: [*mut hid_t; 4]) -> Result<impl ExactSizeIterator<Item = Move>> {
    // SAFETY: the caller's contract.
    let array = |index: usize, name| unsafe { args::array(ids[index], count, name) };
    let datasets = array(0, "dset_id")?;
    let types = array(1, "mem_type_id")?;
    let memory = array(2, "mem_space_id")?;
    let file = array(3, "file_space_id")?;
    Ok((0..count).map(|n| Move {
        dataset: datasets[n],
        memory_type: types[n],
        memory_space: memory[n],
        file_space: file[n],
    }))
}

/// Writes the selected elements. Collective if the list says so.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dwrite(
    dataset: hid_t,
    memory_type: hid_t,
    memory_space: hid_t,
    file_space: hid_t,
    dxpl_id: hid_t,
    buf: *const c_void,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5Dwrite", |lib| unsafe {
        transfer(lib, dxpl_id, iter::once((Move { dataset, memory_type, memory_space, file_space }, source(buf))))
    })
}

/// Reads the selected elements. Collective if the list says so.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dread(
    dataset: hid_t,
    memory_type: hid_t,
    memory_space: hid_t,
    file_space: hid_t,
    dxpl_id: hid_t,
    buf: *mut c_void,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5Dread", |lib| unsafe {
        transfer(lib, dxpl_id, iter::once((Move { dataset, memory_type, memory_space, file_space }, destination(buf))))
    })
}

/// `H5Dwrite` for each of several datasets.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dwrite_multi(
    count: size_t,
    dset_id: *mut hid_t,
    mem_type_id: *mut hid_t,
    mem_space_id: *mut hid_t,
    file_space_id: *mut hid_t,
    dxpl_id: hid_t,
    buf: *mut *const c_void,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5Dwrite_multi", |lib| unsafe {
        let moves = listed_moves(count, [dset_id, mem_type_id, mem_space_id, file_space_id])?;
        transfer(lib, dxpl_id, moves.zip(args::array(buf, count, "buf")?.iter().map(|buf| source(*buf))))
    })
}

/// `H5Dread` for each of several datasets.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dread_multi(
    count: size_t,
    dset_id: *mut hid_t,
    mem_type_id: *mut hid_t,
    mem_space_id: *mut hid_t,
    file_space_id: *mut hid_t,
    dxpl_id: hid_t,
    buf: *mut *mut c_void,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5Dread_multi", |lib| unsafe {
        let moves = listed_moves(count, [dset_id, mem_type_id, mem_space_id, file_space_id])?;
        transfer(lib, dxpl_id, moves.zip(args::array(buf, count, "buf")?.iter().map(|buf| destination(*buf))))
    })
}

/// Adds up what a read would allocate.
struct Tally<'a>(&'a Cell<u64>);

impl MemoryHeap for Tally<'_> {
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
        let object = dataset_of(lib, dset_id)?;
        let mut elements = Vec::new();
        let len = dataspace_of(lib, space_id)?.selected().saturating_mul(datatype_of(lib, type_id)?.size() as u64);
        h5keel_engine::error::resize(&mut elements, len)?;
        let list = &TransferList::default();
        let allocated = Cell::new(0);
        let ids = Move { dataset: dset_id, memory_type: type_id, memory_space: H5S_BLOCK, file_space: space_id };
        let arguments = MoveArguments { lib, ids, object, dxpl: H5P_DEFAULT, list, heap: Tally(&allocated) };
        let member = Member { arguments, buffer: Buffer::Destination(elements.as_mut_slice().into()) };
        transfer_batch(&DatasetIds(lib), [Ok(member)], &list.engine, |_, outcome| outcome.map(drop))?;
        // SAFETY: `size` has room.
        unsafe { args::put(size, allocated.get(), "size") }
    })
}
