//! H5D: where chunks are, and their stored bytes. None of these calls is collective.

use h5keel_engine::Dataset;
use h5keel_engine::dataset::StoredChunk;
use h5keel_engine::error::Error;
use h5keel_engine::transfer::Run;
use h5keel_format::message::ChunkIndex;
use h5keel_format::selection::{Coords, Region};

use crate::capi::h5s::H5S_ALL;
use crate::capi::lists::{Builtin, check_list};
use crate::capi::objects::{ChunkList, dataset_of, dataspace_of};
use crate::capi::release::{Release, release};
use crate::capi::types::*;
use crate::capi::{ApiError, Context, Library, Major, Minor, Result, api_call, args};

pub type H5D_chunk_iter_op_t = Option<
    unsafe extern "C" fn(
        offset: *const hsize_t,
        filter_mask: c_uint,
        addr: haddr_t,
        size: hsize_t,
        op_data: *mut c_void,
    ) -> c_int,
>;

/// Where in its chunk a call wants an element to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    Corner,
    Anywhere,
}

/// A chunked dataset.
struct Chunked {
    dataset: Dataset,
    shape: Coords,
    all: Region,
}

impl Chunked {
    fn of(lib: &Library, dset_id: hid_t) -> Result<Self> {
        let dataset = dataset_of(lib, dset_id)?.open.dataset.clone();
        let description = dataset.description()?;
        let found = description.chunked().zip(description.whole_region());
        let (chunked, all) = found.ok_or(ApiError::refused(Major::ARGS, Minor::BADTYPE, "not a chunked dataset"))?;
        Ok(Self { dataset, shape: chunked.dims[..].into(), all })
    }

    /// All allocated chunks. As in stock HDF5, `space_id` is only checked.
    fn allocated(&self, lib: &Library, space_id: hid_t) -> Result<Vec<Run>> {
        if space_id != H5S_ALL {
            dataspace_of(lib, space_id)?;
        }
        self.dataset.check_all_placed()?;
        Ok(self.dataset.chunks(0..u64::MAX)?)
    }

    /// The number of the chunk that holds an element, if that is within the extent.
    unsafe fn number(&self, offset: *const hsize_t, position: Position) -> Result<Option<u64>> {
        // SAFETY: the caller's contract.
        let along = unsafe { args::array(offset, self.shape.len(), "offset") }?.iter().zip(&self.shape);
        if position == Position::Corner && along.clone().any(|(offset, size)| offset % size != 0) {
            return Err(ApiError::bad_value("offset", "it doesn't fall on a chunk's boundary"));
        }
        Ok(self.all.number(&along.map(|(offset, size)| offset / size).collect::<Coords>()))
    }

    unsafe fn corner(&self, offset: *const hsize_t) -> Result<u64> {
        // SAFETY: the caller's contract.
        unsafe { self.number(offset, Position::Corner) }?
            .ok_or(ApiError::bad_range("offset", "it exceeds the dimensions of the dataset"))
    }

    fn find(&self, number: u64) -> Result<Option<Run>> {
        match self.dataset.stored_chunk(number)? {
            None => Ok(None),
            Some(StoredChunk::Placed(run)) => Ok(Some(run)),
            Some(StoredChunk::Pending { .. }) => Err(Error::ChunkPending.into()),
        }
    }

    unsafe fn stored(&self, offset: *const hsize_t) -> Result<StoredChunk> {
        // SAFETY: the caller's contract.
        let found = self.dataset.stored_chunk(unsafe { self.corner(offset) }?)?;
        found.ok_or(ApiError::refused(Major::DATASET, Minor::CANTGET, "chunk storage is not allocated"))
    }

    fn offset(&self, chunk: Run) -> Coords {
        self.all.coords(chunk.first).iter().zip(&self.shape).map(|(index, size)| index * size).collect()
    }

    /// Before HDF5 1.14 a chunk's address left out the user block.
    fn address(&self, chunk: Run) -> haddr_t {
        chunk.addr.saturating_add(if release() >= Release::V1_14 {
            self.dataset.node.file.superblock().base
        } else {
            0
        })
    }

    unsafe fn describe(&self, chunk: Option<Run>, filter_mask: *mut c_uint, addr: *mut haddr_t, size: *mut hsize_t) {
        // SAFETY: the caller's contract.
        unsafe {
            chunk.inspect(|chunk| args::put_optional(filter_mask, chunk.mask));
            args::put_optional(addr, chunk.map_or(HADDR_UNDEF, |chunk| self.address(chunk)));
            args::put_optional(size, chunk.map_or(0, |chunk| chunk.size));
        }
    }
}

/// Gives the number of allocated chunks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dget_num_chunks(dset_id: hid_t, fspace_id: hid_t, nchunks: *mut hsize_t) -> herr_t {
    api_call("H5Dget_num_chunks", |lib| {
        let count = h5keel_engine::index::count(&Chunked::of(lib, dset_id)?.allocated(lib, fspace_id)?);
        // SAFETY: `nchunks` is null or has room.
        unsafe { args::put(nchunks, count, "nchunks") }
    })
}

/// Describes one of the allocated chunks, counted in the order of their offsets.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dget_chunk_info(
    dset_id: hid_t,
    fspace_id: hid_t,
    chk_idx: hsize_t,
    offset: *mut hsize_t,
    filter_mask: *mut c_uint,
    addr: *mut haddr_t,
    size: *mut hsize_t,
) -> herr_t {
    api_call("H5Dget_chunk_info", |lib| {
        let chunked = Chunked::of(lib, dset_id)?;
        let object = dataset_of(lib, dset_id)?;
        let stamp = object.open.dataset.check_all_placed().map(|()| object.open.dataset.node.file.stamp())?;
        let list = match object.listed_chunks.take() {
            Some(list) if list.stamp == stamp => list,
            _ => ChunkList::new(stamp, chunked.allocated(lib, fspace_id)?),
        };
        let found = list.nth(chk_idx);
        object.listed_chunks.set(Some(list));
        let chunk = found.ok_or(ApiError::refused(Major::DATASET, Minor::BADRANGE, "chunk index is out of range"))?;
        // SAFETY: each is null or has room.
        unsafe {
            args::put_array(offset, &chunked.offset(chunk));
            chunked.describe(found, filter_mask, addr, size);
        }
        Ok(())
    })
}

/// Describes the chunk that holds an element. One that is not allocated has no address and no size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dget_chunk_info_by_coord(
    dset_id: hid_t,
    offset: *const hsize_t,
    filter_mask: *mut c_uint,
    addr: *mut haddr_t,
    size: *mut hsize_t,
) -> herr_t {
    // SAFETY: `offset` is null or has a value for each dimension, and each result is null or has room.
    api_call("H5Dget_chunk_info_by_coord", |lib| unsafe {
        let chunked = Chunked::of(lib, dset_id)?;
        let found = chunked.number(offset, Position::Anywhere)?.map_or(Ok(None), |number| chunked.find(number))?;
        chunked.describe(found, filter_mask, addr, size);
        Ok(())
    })
}

/// Calls `cb` for each allocated chunk, until it returns other than zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dchunk_iter(
    dset_id: hid_t,
    dxpl_id: hid_t,
    cb: H5D_chunk_iter_op_t,
    op_data: *mut c_void,
) -> herr_t {
    api_call("H5Dchunk_iter", |lib| {
        let chunked = Chunked::of(lib, dset_id)?;
        let cb = cb.ok_or(ApiError::Null("cb"))?;
        check_list(lib, dxpl_id, Builtin::Transfer)?;
        // SAFETY: the caller's callback.
        let visit = |chunk: Run| unsafe {
            cb(chunked.offset(chunk).as_ptr(), chunk.mask, chunked.address(chunk), chunk.size, op_data)
        };
        let stop =
            chunked.allocated(lib, H5S_ALL)?.into_iter().flat_map(Run::singly).map(visit).find(|&status| status != 0);
        ApiError::check_callback("chunk", stop.unwrap_or(0)).map(drop)
    })
}

/// Gives the stored size of the chunk at `offset`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dget_chunk_storage_size(
    dset_id: hid_t,
    offset: *const hsize_t,
    chunk_bytes: *mut hsize_t,
) -> herr_t {
    // SAFETY: `offset` is null or has a value for each dimension, and `chunk_bytes` is null or has room.
    api_call("H5Dget_chunk_storage_size", |lib| unsafe {
        let chunked = Chunked::of(lib, dset_id)?;
        // Stock fails for a missing chunk only once the dataset has an index.
        let size = match chunked.stored(offset) {
            Err(ApiError::Refused { .. }) if chunked.allocated(lib, H5S_ALL)?.is_empty() => 0,
            found => found.context(Major::DATASET, Minor::CANTGET, "can't get storage size of chunk")?.size(),
        };
        args::put(chunk_bytes, size, "chunk_bytes")
    })
}

/// Gives the kind of a dataset's chunk index, as `H5D_chunk_index_t` numbers them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dget_chunk_index_type(did: hid_t, idx_type: *mut c_int) -> herr_t {
    api_call("H5Dget_chunk_index_type", |lib| {
        let kind = match Chunked::of(lib, did)?.dataset.description()?.chunked().map(|chunked| chunked.index) {
            None | Some(ChunkIndex::BtreeV1) => 0,
            Some(ChunkIndex::Single { .. }) => 1,
            Some(ChunkIndex::Implicit) => 2,
            Some(ChunkIndex::FixedArray { .. }) => 3,
            Some(ChunkIndex::ExtensibleArray { .. }) => 4,
            Some(ChunkIndex::BtreeV2 { .. }) => 5,
        };
        // SAFETY: `idx_type` is null or has room.
        unsafe { args::put(idx_type, kind, "idx_type") }
    })
}

/// `room` is given the chunk's size, and says whether to read it.
unsafe fn read(
    lib: &Library,
    [dset_id, dxpl_id]: [hid_t; 2],
    offset: *const hsize_t,
    filters: *mut u32,
    buf: *mut c_void,
    room: impl FnOnce(usize) -> bool,
) -> Result<()> {
    let chunked = Chunked::of(lib, dset_id)?;
    check_list(lib, dxpl_id, Builtin::Transfer)?;
    // SAFETY: the caller's contract.
    let outcome = unsafe {
        chunked.stored(offset).and_then(|chunk| {
            args::put(filters, chunk.mask(), "filters")?;
            if room(chunk.size() as usize) {
                chunked.dataset.read_chunk(&chunk, args::array_mut(buf.cast(), chunk.size() as usize, "buf")?)?;
            }
            Ok(())
        })
    };
    outcome.context(Major::DATASET, Minor::READERROR, "can't read unprocessed chunk data")
}

/// Reads a chunk as it is stored, if `*buf_size` is enough, and sets that to its size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dread_chunk2(
    dset_id: hid_t,
    dxpl_id: hid_t,
    offset: *const hsize_t,
    filters: *mut u32,
    buf: *mut c_void,
    buf_size: *mut size_t,
) -> herr_t {
    // SAFETY: the caller's contract, by which `buf` is null or has `*buf_size` bytes.
    api_call("H5Dread_chunk2", |lib| unsafe {
        args::not_null(buf_size, "buf_size")?;
        read(lib, [dset_id, dxpl_id], offset, filters, buf, |size| buf_size.replace(size) >= size && !buf.is_null())
    })
}

/// Reads a chunk as it is stored, into a buffer that is large enough.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dread_chunk1(
    dset_id: hid_t,
    dxpl_id: hid_t,
    offset: *const hsize_t,
    filters: *mut u32,
    buf: *mut c_void,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5Dread_chunk1", |lib| unsafe { read(lib, [dset_id, dxpl_id], offset, filters, buf, |_| true) })
}

/// The name of `H5Dread_chunk1` before HDF5 2.0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dread_chunk(
    dset_id: hid_t,
    dxpl_id: hid_t,
    offset: *const hsize_t,
    filters: *mut u32,
    buf: *mut c_void,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5Dread_chunk", |lib| unsafe { read(lib, [dset_id, dxpl_id], offset, filters, buf, |_| true) })
}

/// Stores a chunk that the program has filtered. `filters` has a bit for each filter that it skipped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dwrite_chunk(
    dset_id: hid_t,
    dxpl_id: hid_t,
    filters: u32,
    offset: *const hsize_t,
    data_size: size_t,
    buf: *const c_void,
) -> herr_t {
    api_call("H5Dwrite_chunk", |lib| {
        let chunked = Chunked::of(lib, dset_id)?;
        check_list(lib, dxpl_id, Builtin::Transfer)?;
        // SAFETY: `offset` is null or has a value for each dimension, and `buf` is null or has `data_size` bytes.
        let (number, bytes) = unsafe { (chunked.corner(offset)?, args::array(buf.cast(), data_size, "buf")?) };
        let written = chunked.dataset.write_chunk(number, filters, bytes);
        written.context(Major::DATASET, Minor::WRITEERROR, "can't write unprocessed chunk data")
    })
}
