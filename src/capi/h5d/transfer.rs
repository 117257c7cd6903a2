//! H5D: reading and writing elements.

use std::cell::Cell;

use h5keel_engine::Dataset;
use h5keel_engine::dataset::{Remainder, Request, read_unmapped};
use h5keel_engine::error::Error;
use h5keel_engine::properties::{Transfer, TransferReport};
use h5keel_engine::transfer::{Bytes, BytesMut, Flow};
use h5keel_format::Extent;
use h5keel_format::datatype::{MemoryHeap, Transform, TypeError};
use h5keel_format::selection::Dataspace;

use crate::capi::h5p::TransferList;
use crate::capi::h5s::{H5S_ALL, H5S_BLOCK, H5S_PLIST};
use crate::capi::location::DatasetObject;
use crate::capi::types::*;
use crate::capi::vlen::ProgramMemory;
use crate::capi::{ApiError, Context, Library, Major, Minor, Result, api_call, args};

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

/// What all parts of one transfer have in common. A virtual dataset's has a part in each source.
struct Job<'a> {
    lib: &'a Library,
    dxpl: hid_t,
    memory_type: hid_t,
    list: &'a TransferList,
    heap: &'a dyn MemoryHeap,
    /// Null, or it covers what the memory space selects.
    buffer: Buffer,
}

impl Job<'_> {
    fn is_write(&self) -> bool {
        matches!(self.buffer, Buffer::Source(_))
    }

    /// The selections in the file and in memory.
    fn selections(&self, object: &DatasetObject, file_space: hid_t, memory_space: hid_t) -> Result<[Dataspace; 2]> {
        let whole = || match object.is_virtual()? {
            true => object.survey(self.lib).map(|survey| Dataspace::new(survey.extent.clone())),
            false => Ok(Dataspace::new(object.dataset.description()?.extent.clone())),
        };
        let in_file = match (file_space, &self.list.selection) {
            (H5S_ALL, _) => whole()?,
            (H5S_BLOCK, _) => return Err(ApiError::bad_value("file_space_id", "H5S_BLOCK is only for memory")),
            (H5S_PLIST, None) => {
                return Err(ApiError::bad_value("file_space_id", "the transfer list has no selection"));
            }
            (H5S_PLIST, Some(selection)) => {
                let mut space = whole()?;
                space.select_like(&selection.0).map(|()| space)?
            }
            (id, _) => self.lib.dataspace(id)?,
        };
        let in_memory = match memory_space {
            H5S_ALL => in_file.clone(),
            H5S_BLOCK => Dataspace::new(Extent::fixed(&[in_file.selected()])),
            H5S_PLIST => return Err(ApiError::bad_value("mem_space_id", "H5S_PLIST is only for the file")),
            id => self.lib.dataspace(id)?,
        };
        Ok([in_file, in_memory])
    }

    fn request(&self, dataset: &Dataset, [file_space, memory_space]: [Dataspace; 2]) -> Result<Request<'_>> {
        let (stored, in_memory) = (&dataset.description()?.datatype, &self.lib.datatype(self.memory_type)?);
        let (from, to) = if self.is_write() { (in_memory, stored) } else { (stored, in_memory) };
        let mut conversion = self.lib.conversion(from, to, self.dxpl)?;
        if let Some(transform) = self.list.model.transform.as_deref().and_then(Transform::parse) {
            conversion = transform.around(conversion, in_memory, self.is_write())?;
        }
        Ok(Request { conversion, file_space, memory_space, memory_heap: Some(self.heap) })
    }

    /// # Collective
    /// This takes selections that were refused too, since peers may already be waiting for this rank.
    fn run(
        &self,
        object: &DatasetObject,
        selections: Result<[Dataspace; 2]>,
        transfer: &Transfer,
    ) -> Result<TransferReport> {
        let (dataset, mut refusal) = (&object.dataset, None::<ApiError>);
        let mut keep = |error: ApiError| refusal.insert(error).for_peers();
        let outcome = if object.is_virtual().unwrap_or(false) {
            let alone = || selections.and_then(|selections| self.run_virtual(object, selections)).map_err(&mut keep);
            let report =
                if transfer.collective { TransferReport::NotContiguousOrChunked } else { TransferReport::Independent };
            dataset
                .through_sources(if self.is_write() { Flow::Write } else { Flow::Read }, transfer, alone)
                .map(|()| report)
        } else {
            let narrow = |selections| if self.is_write() { Ok(selections) } else { dataset.narrow_read(selections) };
            let request = selections.and_then(|selections| self.request(dataset, narrow(selections)?)).map_err(keep);
            // SAFETY: the buffer is null or covers the selection.
            unsafe {
                match self.buffer {
                    Buffer::Source(buf) => dataset.write(request.map(|it| (it, Bytes::selected(buf.cast()))), transfer),
                    Buffer::Destination(buf) => {
                        dataset.read(request.map(|it| (it, BytesMut::selected(buf.cast()))), transfer)
                    }
                }
            }
        };
        dataset.meter().name(dataset.node.addr, || object.place.borrow().path.clone());
        outcome.map_err(|error| refusal.unwrap_or_else(|| error.into()))
    }

    fn run_virtual(&self, object: &DatasetObject, [in_file, in_memory]: [Dataspace; 2]) -> Result<()> {
        let survey = object.survey_for(self.lib, &in_file)?;
        let alone = Transfer { collective: false, ..self.list.model.clone() };
        if self.is_write() && !object.dataset.node.file.is_writable() {
            return Err(Error::ReadOnly.into());
        }
        for remainder in Remainder::of(&survey.extent, &in_file, &in_memory)? {
            let (mut remainder, mut writes) = (remainder?, Vec::new());
            let pieces = survey.pieces(remainder.wanted())?;
            for piece in &pieces {
                let Some(source) = object.source(self.lib, piece)? else { continue };
                match remainder.take(piece, &source.extent(self.lib)?)? {
                    part if self.is_write() => writes.push((piece, part)),
                    part => drop(self.run(&source, Ok(part), &alone)?),
                }
            }
            match (remainder.unmapped()?, self.buffer) {
                (None, _) => {}
                (Some(_), Buffer::Source(_)) => {
                    return Err(Error::Invalid("write requested to unmapped portion of virtual dataset").into());
                }
                (Some(rest), Buffer::Destination(buf)) => {
                    // SAFETY: the buffer is null or covers the selection.
                    let (request, memory) =
                        (self.request(&object.dataset, rest)?, unsafe { BytesMut::selected(buf.cast()) });
                    read_unmapped(&object.dataset, &survey.extent, &request, memory)?;
                }
            }
            for (piece, part) in writes {
                let source =
                    object.source(self.lib, piece)?.ok_or_else(|| Error::not_found("source", &piece.dataset))?;
                self.run(&source, Ok(part), &alone)?;
            }
        }
        Ok(())
    }
}

impl Move {
    /// # Collective
    /// # Safety
    /// The buffer is null or covers what the memory space selects, and the pointers in a source's elements are valid.
    unsafe fn run(self, lib: &Library, dxpl: hid_t) -> Result<()> {
        let (object, list) = (lib.dataset(self.dataset)?, &lib.settings::<TransferList>(dxpl)?);
        // SAFETY: the caller's contract.
        let heap = &unsafe { ProgramMemory::new(list.memory) }.for_file(&object.place.borrow().file);
        let job = Job { lib, dxpl, memory_type: self.memory_type, list, heap, buffer: self.buffer };
        let (minor, text) = match self.buffer {
            Buffer::Source(_) => (Minor::WRITEERROR, "can't synchronously write data"),
            Buffer::Destination(_) => (Minor::READERROR, "can't synchronously read data"),
        };
        let outcome = job.run(&object, job.selections(&object, self.file_space, self.memory_space), &list.model);
        let mut report = outcome.synchronously(Major::DATASET, minor, text)?;
        // One rank takes the serial path, but programs check that they got the mode that they asked for.
        if list.model.collective && object.dataset.node.file.ranks() == 1 && object.place.borrow().file.is_parallel() {
            report = object.dataset.collective_report()?;
        }
        lib.report_transfer(dxpl, report);
        Ok(())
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
        Move { dataset, memory_type, memory_space, file_space, buffer: Buffer::Source(buf) }.run(lib, dxpl_id)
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
        Move { dataset, memory_type, memory_space, file_space, buffer: Buffer::Destination(buf) }.run(lib, dxpl_id)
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
        run_each(lib, count, [dset_id, mem_type_id, mem_space_id, file_space_id], dxpl_id, buf, Buffer::Source)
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
        run_each(lib, count, [dset_id, mem_type_id, mem_space_id, file_space_id], dxpl_id, buf, Buffer::Destination)
    })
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
        let (object, meter, list, mut elements) =
            (lib.dataset(dset_id)?, Meter(0.into()), &TransferList::default(), Vec::new());
        let len = lib.dataspace(space_id)?.selected().saturating_mul(lib.datatype(type_id)?.size() as u64);
        h5keel_engine::error::resize(&mut elements, len)?;
        let buffer = Buffer::Destination(elements.as_mut_ptr().cast());
        let job = Job { lib, dxpl: H5P_DEFAULT, memory_type: type_id, list, heap: &meter, buffer };
        job.run(&object, job.selections(&object, space_id, H5S_BLOCK), &list.model)?;
        // SAFETY: `size` has room.
        unsafe { args::put(size, meter.0.get(), "size") }
    })
}
