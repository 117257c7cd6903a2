//! H5FD: a file that the program opens as plain bytes, with no HDF5 structure in it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::{io, ptr};

use h5keel_common::settings::Settings;
use h5keel_engine::causes::Attempt;
use h5keel_engine::error::{Call, Error};
use h5keel_engine::open_files::{CallerError, path_of};
use h5keel_engine::properties::Driver;
use h5keel_io::{Caching, MAX_FILE_LEN, Mode, Opening, Posix, Storage, Volume};
use h5keel_protocol::{Team, Watchdog};

use super::files::{H5F_ACC_CREAT, H5F_ACC_EXCL, H5F_ACC_RDWR, H5F_ACC_TRUNC, communicator, variables};
use super::h5fd::{H5FD_t, builtin_id, features};
use super::lists::{FileAccessList, MEMORY_TYPES, TransferList, settings_of};
use super::objects::sequences;
use super::state::State;
use super::types::*;
use super::{ApiError, Library, Major, Minor, Result, api_call, api_call_or, args};

struct PlainFile {
    /// What the program's pointer leads to.
    head: H5FD_t,
    name: String,
    team: Team,
    storage: Box<dyn Storage>,
    /// The end of the addresses that may be read or written.
    end: Cell<u64>,
}

/// The open ones, by the pointers that the program has.
#[derive(Default)]
struct PlainFiles(RefCell<HashMap<*const H5FD_t, Rc<PlainFile>>>);

impl State for PlainFiles {}

fn plain_file(lib: &Library, file: *const H5FD_t) -> Result<Rc<PlainFile>> {
    let found = lib.state::<PlainFiles>().0.borrow().get(&file).cloned();
    found.ok_or(ApiError::bad_value("file", "it is not a file that H5FDopen has opened"))
}

/// The file of a call that also takes a kind of data and a transfer list. Neither changes what it does.
fn file_for(lib: &Library, file: *const H5FD_t, kind: c_int, dxpl: hid_t) -> Result<Rc<PlainFile>> {
    args::require((0..MEMORY_TYPES as c_int).contains(&kind), "type", "it is not a kind of data")?;
    settings_of::<TransferList>(lib, dxpl)?;
    plain_file(lib, file)
}

fn failure(operation: Attempt, offset: u64, name: &str) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::Io { operation, offset, path: name.to_owned(), cause }
}

/// The program's side of a transfer.
#[derive(Clone, Copy)]
enum Memory {
    Source(*const c_void),
    Destination(*mut c_void),
}

impl Memory {
    fn at(self, offset: usize) -> Self {
        match self {
            Self::Source(start) => Self::Source(start.wrapping_byte_add(offset)),
            Self::Destination(start) => Self::Destination(start.wrapping_byte_add(offset)),
        }
    }

    fn is_null(self) -> bool {
        match self {
            Self::Source(start) => start.is_null(),
            Self::Destination(start) => start.is_null(),
        }
    }
}

impl PlainFile {
    /// # Safety
    /// `memory` is null or has `len` bytes.
    unsafe fn transfer(&self, addr: u64, len: usize, memory: Memory) -> Result<()> {
        let end = self.end.get();
        if addr.checked_add(len as u64).is_none_or(|until| until > end) {
            let text = format!("{len} bytes at address {addr} pass the end of the addresses, which is {end}");
            return Err(ApiError::refused(Major::ARGS, Minor::OVERFLOW, text));
        }
        // SAFETY: the caller's contract.
        let (operation, outcome) = unsafe {
            match memory {
                Memory::Source(buf) => {
                    (Attempt::Write, self.storage.write_at(addr, args::array(buf.cast(), len, "buf")?))
                }
                Memory::Destination(buf) => {
                    (Attempt::Read, self.storage.read_at(addr, args::array_mut(buf.cast(), len, "buf")?))
                }
            }
        };
        Ok(outcome.map_err(failure(operation, addr, &self.name))?)
    }

    /// # Safety
    /// The arrays are as [`H5FDwrite_vector`] says, and there is a `memory` for each of the `addrs`.
    unsafe fn transfer_vector(
        &self,
        addrs: &[haddr_t],
        sizes: *const size_t,
        memory: impl Iterator<Item = Memory>,
    ) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe {
            let sizes = repeating(sizes, addrs.len(), |size| size == 0, "sizes")?;
            addrs
                .iter()
                .zip(sizes)
                .zip(memory)
                .try_for_each(|((addr, size), memory)| self.transfer(*addr, size, memory))
        }
    }

    /// # Safety
    /// The arrays are as [`H5FDwrite_selection`] says. `memory` makes a [`Memory`] of each of the `bufs`.
    unsafe fn transfer_selections<B: Copy>(
        &self,
        lib: &Library,
        count: usize,
        ([memory_spaces, file_spaces], offsets, sizes): ([*mut hid_t; 2], *mut haddr_t, *mut size_t),
        (bufs, memory): (*const B, fn(B) -> Memory),
    ) -> Result<()> {
        // SAFETY: the caller's contract.
        let (memory_spaces, file_spaces, offsets, sizes, bufs) = unsafe {
            (
                args::array(memory_spaces, count, "mem_spaces")?,
                args::array(file_spaces, count, "file_spaces")?,
                args::array(offsets, count, "offsets")?,
                repeating(sizes, count, |size| size == 0, "element_sizes")?,
                repeating(bufs, count, |buf| memory(buf).is_null(), "bufs")?,
            )
        };
        for (n, (size, buf)) in sizes.into_iter().zip(bufs).enumerate() {
            let mut in_memory = sequences(lib, memory_spaces[n], size)?;
            let mut in_file = sequences(lib, file_spaces[n], size)?;
            let is_alike = in_memory.remaining() == in_file.remaining();
            args::require(is_alike, "mem_spaces", "it selects another number of elements than the file's space")?;
            while let Some(mut run) = in_file.next_up_to(u64::MAX) {
                while let Some(part) = in_memory.next_up_to(run.end - run.start) {
                    let (addr, elements) = (offsets[n].saturating_add(run.start * size as u64), part.end - part.start);
                    // SAFETY: the buffer covers what its space selects.
                    unsafe {
                        self.transfer(addr, elements as usize * size, memory(buf).at(part.start as usize * size))
                    }?;
                    run.start += elements;
                }
            }
        }
        Ok(())
    }

    fn set_end(&self, end: u64) -> Result<()> {
        args::require(end <= self.head.maxaddr, "addr", "it is past the file's greatest address")?;
        self.end.set(end);
        Ok(())
    }
}

/// `count` values from an array in which one that `ends` it stands for the one before, as all after it do.
///
/// # Safety
/// `first` is null, or has `count` values, or has values up to one that ends it.
unsafe fn repeating<T: Copy>(
    first: *const T,
    count: usize,
    ends: impl Fn(T) -> bool,
    name: &'static str,
) -> Result<Vec<T>> {
    if count == 0 {
        return Ok(Vec::new());
    }
    args::not_null(first, name)?;
    // SAFETY: the caller's contract.
    let mut values: Vec<_> = (0..count).map(|n| unsafe { *first.add(n) }).take_while(|value| !ends(*value)).collect();
    let last = *values.last().ok_or(ApiError::bad_value(name, "its first member is zero"))?;
    values.resize(count, last);
    Ok(values)
}

/// Opens a file as plain bytes, through the sec2, stdio or MPI driver. Collective with the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5FDopen(name: *const c_char, flags: c_uint, fapl_id: hid_t, maxaddr: haddr_t) -> *mut H5FD_t {
    api_call_or("H5FDopen", ptr::null_mut(), |lib| {
        let list: FileAccessList = settings_of(lib, fapl_id)?;
        let (list, _) = list.for_opening()?;
        let driver = &list.engine.driver;
        if !matches!(driver, Driver::Posix | Driver::Stdio | Driver::Mpi) {
            return Err(ApiError::Unsupported("H5FDopen with a driver other than sec2, stdio or MPI".into()));
        }
        // SAFETY: `name` is null or a string.
        let path = unsafe { args::name(name, "name") }.map(path_of);
        let name = path.as_ref().map_or(String::new(), |path| path.display().to_string());
        let Settings { warn_after, timeout: abort_after, .. } = Settings::parse(variables()).0;
        let watchdog = Watchdog { file: name.clone(), call: "an H5FD call".into(), warn_after, abort_after };
        let team = Team::new(communicator(&list)?, watchdog);

        let mut call = Call::new(&team);
        call.attempt(|| path.as_ref().map_err(ApiError::for_peers));
        let agreed = call.check();
        let path = path?;
        agreed?;
        let has = |flag| flags & flag != 0;
        let existing = if has(H5F_ACC_RDWR) { Mode::Write } else { Mode::Read };
        let open = |mode| {
            let opening = Opening { caching: Caching::bypassed_if(!team.is_solo()), ..Opening::plain(mode) };
            Posix.open(path, opening).map_err(|cause| Error::Open { path: name.clone(), cause })
        };
        let mut storage = None;
        call.by_root(|| {
            let mode = match path.exists() {
                false if has(H5F_ACC_CREAT) => Mode::CreateNew,
                true if has(H5F_ACC_CREAT) && has(H5F_ACC_EXCL) => Mode::CreateNew,
                true if has(H5F_ACC_TRUNC) => Mode::Truncate,
                _ => existing,
            };
            open(mode).map(|opened| storage = Some(opened))
        })?;
        let storage = storage.or_else(|| call.attempt(|| open(existing)));
        call.check()?;
        drop(call);

        let head = H5FD_t {
            driver_id: builtin_id(driver),
            cls: ptr::null(),
            fileno: 0,
            access_flags: flags,
            feature_flags: features(driver),
            maxaddr: if maxaddr == 0 { MAX_FILE_LEN } else { maxaddr.min(MAX_FILE_LEN) },
            base_addr: 0,
            threshold: 1,
            alignment: 1,
            paged_aggr: false,
        };
        let storage = storage.expect("no rank has failed");
        let file = Rc::new(PlainFile { head, name, team, storage, end: Cell::new(0) });
        let pointer = &raw const file.head;
        lib.state::<PlainFiles>().0.borrow_mut().insert(pointer, file);
        Ok(pointer.cast_mut())
    })
}

/// Closes a plain file, whatever happens. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn H5FDclose(file: *mut H5FD_t) -> herr_t {
    api_call("H5FDclose", |lib| {
        let open = plain_file(lib, file)?;
        lib.state::<PlainFiles>().0.borrow_mut().remove(&file.cast_const());
        let PlainFile { name, team, storage, .. } = Rc::into_inner(open).expect("no call on it runs a callback");
        let mut call = Call::new(&team);
        call.attempt(|| storage.close().map_err(failure(Attempt::Close, 0, &name)));
        Ok(call.check()?)
    })
}

/// Returns the end of the addresses that may be read or written.
#[unsafe(no_mangle)]
pub extern "C" fn H5FDget_eoa(file: *mut H5FD_t, kind: c_int) -> haddr_t {
    api_call_or("H5FDget_eoa", HADDR_UNDEF, |lib| Ok(file_for(lib, file, kind, H5P_DEFAULT)?.end.get()))
}

/// Sets the end of the addresses that may be read or written.
#[unsafe(no_mangle)]
pub extern "C" fn H5FDset_eoa(file: *mut H5FD_t, kind: c_int, addr: haddr_t) -> herr_t {
    api_call("H5FDset_eoa", |lib| file_for(lib, file, kind, H5P_DEFAULT)?.set_end(addr))
}

/// Returns the length of the file.
#[unsafe(no_mangle)]
pub extern "C" fn H5FDget_eof(file: *mut H5FD_t, kind: c_int) -> haddr_t {
    api_call_or("H5FDget_eof", HADDR_UNDEF, |lib| {
        let file = file_for(lib, file, kind, H5P_DEFAULT)?;
        Ok(file.storage.present_size().map_err(failure(Attempt::Stat, 0, &file.name))?)
    })
}

/// Moves the end of the addresses on by `size`, and returns where it was.
#[unsafe(no_mangle)]
pub extern "C" fn H5FDalloc(file: *mut H5FD_t, kind: c_int, dxpl_id: hid_t, size: hsize_t) -> haddr_t {
    api_call_or("H5FDalloc", HADDR_UNDEF, |lib| {
        let file = file_for(lib, file, kind, dxpl_id)?;
        args::require(size > 0, "size", "it must be positive")?;
        let addr = file.end.get();
        file.set_end(addr.saturating_add(size)).map(|()| addr)
    })
}

/// Makes what has been written survive a power loss. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn H5FDflush(file: *mut H5FD_t, dxpl_id: hid_t, _closing: bool) -> herr_t {
    api_call("H5FDflush", |lib| {
        let file = plain_file(lib, file)?;
        let mut call = Call::new(&file.team);
        call.attempt(|| file.storage.sync().map_err(failure(Attempt::Sync, 0, &file.name)));
        call.check()?;
        settings_of::<TransferList>(lib, dxpl_id).map(drop)
    })
}

/// Makes the file end where its addresses do. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn H5FDtruncate(file: *mut H5FD_t, dxpl_id: hid_t, _closing: bool) -> herr_t {
    api_call("H5FDtruncate", |lib| {
        let file = plain_file(lib, file)?;
        let mut call = Call::new(&file.team);
        // Every rank's writes come first.
        call.check()?;
        let end = file.end.get();
        call.by_root(|| file.storage.set_size(end).map_err(failure(Attempt::Resize, end, &file.name)))?;
        settings_of::<TransferList>(lib, dxpl_id).map(drop)
    })
}

/// Reads `size` bytes. Those past the end of the file are zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5FDread(
    file: *mut H5FD_t,
    kind: c_int,
    dxpl_id: hid_t,
    addr: haddr_t,
    size: size_t,
    buf: *mut c_void,
) -> herr_t {
    // SAFETY: `buf` is null or has `size` bytes.
    api_call("H5FDread", |lib| unsafe {
        file_for(lib, file, kind, dxpl_id)?.transfer(addr, size, Memory::Destination(buf))
    })
}

/// Writes `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5FDwrite(
    file: *mut H5FD_t,
    kind: c_int,
    dxpl_id: hid_t,
    addr: haddr_t,
    size: size_t,
    buf: *const c_void,
) -> herr_t {
    // SAFETY: `buf` is null or has `size` bytes.
    api_call("H5FDwrite", |lib| unsafe {
        file_for(lib, file, kind, dxpl_id)?.transfer(addr, size, Memory::Source(buf))
    })
}

/// Moves the ranges of a vector call. Only the first of its `kinds` counts, and an empty vector needs none.
///
/// # Safety
/// As for [`H5FDwrite_vector`].
unsafe fn transfer_ranges<B: Copy>(
    lib: &Library,
    (file, dxpl_id): (*mut H5FD_t, hid_t),
    count: u32,
    (kinds, addrs, sizes): (*mut c_int, *mut haddr_t, *mut size_t),
    (bufs, memory): (*mut B, fn(B) -> Memory),
) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe {
        let kind = if count == 0 { 0 } else { *args::input(kinds, "types")? };
        let file = file_for(lib, file, kind, dxpl_id)?;
        let memory = args::array(bufs, count as usize, "bufs")?.iter().copied().map(memory);
        file.transfer_vector(args::array(addrs, count as usize, "addrs")?, sizes, memory)
    }
}

/// Reads `count` ranges, which are given as for [`H5FDwrite_vector`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5FDread_vector(
    file: *mut H5FD_t,
    dxpl_id: hid_t,
    count: u32,
    types: *mut c_int,
    addrs: *mut haddr_t,
    sizes: *mut size_t,
    bufs: *mut *mut c_void,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5FDread_vector", |lib| unsafe {
        transfer_ranges(lib, (file, dxpl_id), count, (types, addrs, sizes), (bufs, Memory::Destination))
    })
}

/// Writes `count` ranges. A size of zero ends the `sizes`, and the one before it holds for the remaining ranges.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5FDwrite_vector(
    file: *mut H5FD_t,
    dxpl_id: hid_t,
    count: u32,
    types: *mut c_int,
    addrs: *mut haddr_t,
    sizes: *mut size_t,
    bufs: *mut *const c_void,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5FDwrite_vector", |lib| unsafe {
        transfer_ranges(lib, (file, dxpl_id), count, (types, addrs, sizes), (bufs, Memory::Source))
    })
}

/// Reads `count` selections, which are given as for [`H5FDwrite_selection`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5FDread_selection(
    file: *mut H5FD_t,
    kind: c_int,
    dxpl_id: hid_t,
    count: u32,
    mem_spaces: *mut hid_t,
    file_spaces: *mut hid_t,
    offsets: *mut haddr_t,
    element_sizes: *mut size_t,
    bufs: *mut *mut c_void,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5FDread_selection", |lib| unsafe {
        let selections = ([mem_spaces, file_spaces], offsets, element_sizes);
        file_for(lib, file, kind, dxpl_id)?.transfer_selections(
            lib,
            count as usize,
            selections,
            (bufs, Memory::Destination),
        )
    })
}

/// Writes `count` selections, each of an array that begins at one of the `offsets`. A zero ends the `element_sizes` or
/// the `bufs`, and the member before it holds for the remaining selections.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5FDwrite_selection(
    file: *mut H5FD_t,
    kind: c_int,
    dxpl_id: hid_t,
    count: u32,
    mem_spaces: *mut hid_t,
    file_spaces: *mut hid_t,
    offsets: *mut haddr_t,
    element_sizes: *mut size_t,
    bufs: *mut *const c_void,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5FDwrite_selection", |lib| unsafe {
        let selections = ([mem_spaces, file_spaces], offsets, element_sizes);
        file_for(lib, file, kind, dxpl_id)?.transfer_selections(lib, count as usize, selections, (bufs, Memory::Source))
    })
}
