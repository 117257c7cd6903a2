//! The library's C interface, called by its exported names as a program calls it. An error here is this rank's alone.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{null, null_mut};

use h5keel_io::Mode;
use h5keel_mpi::{Communicator, MPI_Comm, MPI_Info, Mpi};

use super::tried::Tried;

/// `hid_t`.
pub type Id = i64;

pub const UNLIMITED: u64 = u64::MAX;

/// `H5P_DEFAULT` and `H5E_DEFAULT`.
const DEFAULT: Id = 0;

/// `H5E_error2_t`.
#[repr(C)]
struct Record {
    class_and_codes: [Id; 3],
    line: c_uint,
    function_and_file: [*const c_char; 2],
    description: *const c_char,
}

type Visit = unsafe extern "C" fn(c_uint, *const Record, *mut c_void) -> c_int;

unsafe extern "C" {
    safe static H5P_CLS_FILE_ACCESS_ID_g: Id;
    safe static H5P_CLS_DATASET_CREATE_ID_g: Id;
    safe static H5P_CLS_DATASET_XFER_ID_g: Id;
    safe static H5T_NATIVE_UINT64_g: Id;

    fn H5Eset_auto2(stack: Id, handler: *const c_void, context: *mut c_void) -> c_int;
    fn H5Ewalk2(stack: Id, direction: c_int, visit: Visit, context: *mut c_void) -> c_int;
    safe fn H5Idec_ref(id: Id) -> c_int;
    safe fn H5Pcreate(class: Id) -> Id;
    fn H5Pset_fapl_mpio(list: Id, comm: MPI_Comm, info: MPI_Info) -> c_int;
    safe fn H5Pset_dxpl_mpio(list: Id, mode: c_int) -> c_int;
    fn H5Pset_chunk(list: Id, rank: c_int, dims: *const u64) -> c_int;
    safe fn H5Pset_deflate(list: Id, level: c_uint) -> c_int;
    fn H5Fcreate(name: *const c_char, flags: c_uint, creation: Id, access: Id) -> Id;
    fn H5Fopen(name: *const c_char, flags: c_uint, access: Id) -> Id;
    safe fn H5Fflush(file: Id, scope: c_int) -> c_int;
    safe fn H5Fclose(file: Id) -> c_int;
    fn H5Screate_simple(rank: c_int, dims: *const u64, most: *const u64) -> Id;
    safe fn H5Sget_simple_extent_ndims(space: Id) -> c_int;
    fn H5Sselect_hyperslab(
        space: Id,
        how: c_int,
        start: *const u64,
        stride: *const u64,
        count: *const u64,
        block: *const u64,
    ) -> c_int;
    fn H5Dcreate2(file: Id, name: *const c_char, datatype: Id, space: Id, link: Id, creation: Id, access: Id) -> Id;
    fn H5Dopen2(file: Id, name: *const c_char, access: Id) -> Id;
    safe fn H5Dget_space(dataset: Id) -> Id;
    fn H5Dset_extent(dataset: Id, dims: *const u64) -> c_int;
    fn H5Dwrite(dataset: Id, datatype: Id, memory: Id, space: Id, transfer: Id, values: *const c_void) -> c_int;
    fn H5Dread(dataset: Id, datatype: Id, memory: Id, space: Id, transfer: Id, values: *mut c_void) -> c_int;
    safe fn H5Dclose(dataset: Id) -> c_int;
}

/// `H5FD_mpio_xfer_t`.
#[derive(Clone, Copy)]
pub enum Transfer {
    Independent = 0,
    Collective = 1,
}

/// A dataset of 64-bit integers. Here every dataset has three dimensions, of which the first can grow if it has chunks.
#[derive(Clone, Copy)]
pub struct Shape {
    pub dims: [u64; 3],
    pub chunk: Option<[u64; 3]>,
    pub is_compressed: bool,
}

/// A box of a dataset.
#[derive(Clone, Copy, Default)]
pub struct Region {
    pub start: [u64; 3],
    pub count: [u64; 3],
}

impl Region {
    pub fn len(self) -> u64 {
        self.count.iter().product()
    }
}

/// Turns a negative result into the innermost message of the error stack.
fn checked<T: Copy + Into<i64>>(result: T) -> Tried<T> {
    unsafe extern "C" fn note(_: c_uint, record: *const Record, text: *mut c_void) -> c_int {
        // SAFETY: the library passes a whole record, and `text` is the string below.
        unsafe { *text.cast::<String>() = CStr::from_ptr((*record).description).to_string_lossy().into_owned() };
        0
    }
    if result.into() >= 0 {
        return Ok(result);
    }
    let downward = 1;
    let mut text = String::new();
    // SAFETY: `note` uses `text` only during this call.
    unsafe { H5Ewalk2(DEFAULT, downward, note, (&raw mut text).cast()) };
    Err(text)
}

/// A property list or a dataspace, which is closed on drop.
struct Owned(Id);

impl Owned {
    fn new(id: Id) -> Tried<Self> {
        checked(id).map(Self)
    }

    fn space(dims: [u64; 3], most: [u64; 3]) -> Tried<Self> {
        // SAFETY: both arrays have three members.
        Self::new(unsafe { H5Screate_simple(3, dims.as_ptr(), most.as_ptr()) })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        H5Idec_ref(self.0);
    }
}

/// The self-test reports errors itself, and once for all ranks.
pub fn keep_quiet() {
    // SAFETY: a null handler is none.
    unsafe { H5Eset_auto2(DEFAULT, null(), null_mut()) };
}

/// # Collective
/// A communicator of all ranks, for the self-test's own messages.
pub fn world() -> Tried<Communicator> {
    // SAFETY: `MPI_COMM_WORLD` is live while MPI runs.
    Mpi::get()
        .and_then(|mpi| unsafe { Communicator::duplicate(mpi.constants.world) })
        .map_err(|error| error.to_string())
}

/// # Collective
pub fn open(path: &Path, mode: Mode) -> Tried<Id> {
    let constants = &Mpi::get().map_err(|error| error.to_string())?.constants;
    let name = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
    let access = Owned::new(H5Pcreate(H5P_CLS_FILE_ACCESS_ID_g))?;
    // SAFETY: the handles are MPI's own, and the name is terminated.
    unsafe {
        checked(H5Pset_fapl_mpio(access.0, constants.world, constants.null_info))?;
        checked(match mode {
            Mode::Read => H5Fopen(name.as_ptr(), 0, access.0),
            Mode::Write => H5Fopen(name.as_ptr(), 1, access.0),
            Mode::Truncate => H5Fcreate(name.as_ptr(), 2, DEFAULT, access.0),
            Mode::CreateNew => H5Fcreate(name.as_ptr(), 4, DEFAULT, access.0),
        })
    }
}

/// # Collective
pub fn flush(file: Id) -> Tried<()> {
    checked(H5Fflush(file, 0)).map(drop)
}

/// # Collective
pub fn close(file: Id, datasets: &[Id]) -> Tried<()> {
    let closed = Vec::from_iter(datasets.iter().map(|dataset| checked(H5Dclose(*dataset))));
    closed.into_iter().chain([checked(H5Fclose(file))]).try_for_each(|outcome| outcome.map(drop))
}

/// # Collective
pub fn create_dataset(file: Id, name: &CStr, shape: Shape) -> Tried<Id> {
    let [length, rows, columns] = shape.dims;
    let space = Owned::space(shape.dims, [shape.chunk.map_or(length, |_| UNLIMITED), rows, columns])?;
    let creation = Owned::new(H5Pcreate(H5P_CLS_DATASET_CREATE_ID_g))?;
    if let Some(chunk) = shape.chunk {
        // SAFETY: the array has three members.
        checked(unsafe { H5Pset_chunk(creation.0, 3, chunk.as_ptr()) })?;
    }
    if shape.is_compressed {
        checked(H5Pset_deflate(creation.0, 1))?;
    }
    // SAFETY: the name is terminated.
    checked(unsafe { H5Dcreate2(file, name.as_ptr(), H5T_NATIVE_UINT64_g, space.0, DEFAULT, creation.0, DEFAULT) })
}

pub fn open_dataset(file: Id, name: &CStr) -> Tried<Id> {
    // SAFETY: the name is terminated.
    checked(unsafe { H5Dopen2(file, name.as_ptr(), DEFAULT) })
}

/// The file system under test may have returned anything, and the library would read as many dimensions as it finds.
fn space_of(dataset: Id) -> Tried<Owned> {
    let space = Owned::new(H5Dget_space(dataset))?;
    if H5Sget_simple_extent_ndims(space.0) == 3 { Ok(space) } else { Err("the dataset has another shape".into()) }
}

/// # Collective
pub fn extend(dataset: Id, dims: [u64; 3]) -> Tried<()> {
    space_of(dataset)?;
    // SAFETY: the dataset has as many dimensions as the array.
    checked(unsafe { H5Dset_extent(dataset, dims.as_ptr()) }).map(drop)
}

/// The memory space, the file space and the transfer list for `len` values.
fn prepare(dataset: Id, region: Region, transfer: Transfer, len: usize) -> Tried<[Owned; 3]> {
    assert_eq!(region.len(), len as u64, "the buffer is as long as the region");
    let space = space_of(dataset)?;
    let list = Owned::new(H5Pcreate(H5P_CLS_DATASET_XFER_ID_g))?;
    // SAFETY: the dataset has as many dimensions as the arrays.
    checked(unsafe { H5Sselect_hyperslab(space.0, 0, region.start.as_ptr(), null(), region.count.as_ptr(), null()) })?;
    checked(H5Pset_dxpl_mpio(list.0, transfer as c_int))?;
    Ok([Owned::space(region.count, region.count)?, space, list])
}

pub fn write(dataset: Id, region: Region, transfer: Transfer, values: &[u64]) -> Tried<()> {
    let [memory, space, list] = prepare(dataset, region, transfer, values.len())?;
    // SAFETY: `prepare` has checked that the memory space is as long as the buffer.
    checked(unsafe { H5Dwrite(dataset, H5T_NATIVE_UINT64_g, memory.0, space.0, list.0, values.as_ptr().cast()) })
        .map(drop)
}

pub fn read(dataset: Id, region: Region, transfer: Transfer, values: &mut [u64]) -> Tried<()> {
    let [memory, space, list] = prepare(dataset, region, transfer, values.len())?;
    // SAFETY: `prepare` has checked that the memory space is as long as the buffer.
    checked(unsafe { H5Dread(dataset, H5T_NATIVE_UINT64_g, memory.0, space.0, list.0, values.as_mut_ptr().cast()) })
        .map(drop)
}

/// The same memory, for plain reads and writes.
pub fn as_bytes(values: &mut [u64]) -> &mut [u8] {
    // SAFETY: both types take any bits, and have no padding.
    unsafe { values.align_to_mut().1 }
}
