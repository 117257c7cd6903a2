//! H5F: creating, opening, flushing and closing files.

use std::rc::Rc;

use h5keel_engine::causes::Attempt;
use h5keel_engine::error::{Call, Error};
use h5keel_engine::open_files::{CallerError, FileRequest, Rights, path_of};
use h5keel_engine::properties::{Driver, FileCreation, FormatVersion};
use h5keel_io::Posix;
use h5keel_protocol::{Team, Watchdog};

use crate::capi::files::{
    Background, Backing, Divided, Files, H5F_ACC_CREAT, H5F_ACC_EXCL, H5F_ACC_RDWR, H5F_ACC_SWMR_READ,
    H5F_ACC_SWMR_WRITE, H5F_ACC_TRUNC, check_page_buffer_of_new, communicator, open_or_create, rights_of, variables,
};
use crate::capi::lists::{FileAccessList, settings_of};
use crate::capi::objects::{DatasetObject, FileObject, containing_file, file_of, id_of_file};
use crate::capi::release::{Release, release};
use crate::capi::types::*;
use crate::capi::{ApiError, Context, Library, Major, Minor, Result, api_call, args};

const H5F_SCOPE_GLOBAL: c_int = 1;

/// # Collective
/// The body of `H5Dflush` and its kin: commits the file that `id` is in, and tells the program's callback.
pub fn flush_object(lib: &Library, id: hid_t) -> Result<()> {
    let file = containing_file(lib, id)?;
    file.flush()?;
    let callback = file.keeper().access.borrow().flush_callback;
    // SAFETY: the contract of `H5Pset_object_flush_cb`.
    let status = callback.function.map_or(0, |function| unsafe { function(id, callback.data) });
    ApiError::check_callback("object flush", status).map(drop)
}

/// The body of `H5Drefresh` and its kin.
pub fn refresh_object(lib: &Library, id: hid_t) -> Result<()> {
    match lib.find::<DatasetObject>(id) {
        Some(object) => Ok(object.open.refresh()?),
        None => Ok(containing_file(lib, id)?.model().refresh()?),
    }
}

fn check_swmr(flags: c_uint, access: &FileAccessList) -> Result<()> {
    let is_served = matches!(access.engine.driver, Driver::Posix | Driver::Stdio | Driver::Mpi);
    if flags & (H5F_ACC_SWMR_READ | H5F_ACC_SWMR_WRITE) != 0 && !is_served {
        return Err(ApiError::bad_value("flags", "SWMR is not compatible with the file's driver"));
    }
    Ok(())
}

unsafe fn create(lib: &Library, name: *const c_char, flags: c_uint, fcpl: hid_t, fapl: hid_t) -> Result<hid_t> {
    let mut access: FileAccessList = settings_of(lib, fapl)?;
    if flags & H5F_ACC_SWMR_WRITE != 0 {
        // Stock writes in that mode only to a file with the superblock of 1.10.
        access.engine.raise_oldest_format(FormatVersion::V1_10);
    }
    let request = || {
        // SAFETY: the caller's contract.
        let name = unsafe { args::name(name, "filename") }?;
        Background::admit(lib, name)?;
        let flags = match flags & !H5F_ACC_SWMR_WRITE {
            H5F_ACC_TRUNC => flags,
            0 | H5F_ACC_EXCL => flags | H5F_ACC_EXCL,
            _ => return Err(ApiError::bad_value("flags", "a file is created with H5F_ACC_TRUNC or H5F_ACC_EXCL")),
        };
        check_swmr(flags, &access)?;
        let creation: FileCreation = settings_of(lib, fcpl)?;
        if creation.user_block > 0 && access.engine.driver == Driver::Family {
            return Err(ApiError::bad_value(
                "fcpl_id",
                "a family cannot have a user block: stock HDF5 could not open it",
            ));
        }
        check_page_buffer_of_new(&access, &creation.space)?;
        args::require(creation.sharing.is_disjoint(), "fcpl_id", "a type of shared message is in two indexes")?;
        let rights = rights_of(flags | H5F_ACC_RDWR);
        Ok(FileRequest { name, rights, creation: Some(creation), is_exclusive: flags & H5F_ACC_EXCL != 0 })
    };
    let minor = if release() >= Release::V1_14 { Minor::CANTCREATE } else { Minor::CANTOPENFILE };
    Ok(id_of_file(
        lib,
        &open_or_create(lib, request(), &access).synchronously(
            Major::FILE,
            minor,
            "unable to synchronously create file",
        )?,
    ))
}

unsafe fn open(lib: &Library, name: *const c_char, flags: c_uint, fapl: hid_t) -> Result<hid_t> {
    let access: FileAccessList = settings_of(lib, fapl)?;
    let request = || {
        // SAFETY: the caller's contract.
        let name = unsafe { args::name(name, "filename") }?;
        Background::admit(lib, name)?;
        let why = match (flags & H5F_ACC_RDWR != 0, flags & !(H5F_ACC_RDWR | H5F_ACC_CREAT)) {
            (_, 0) | (true, H5F_ACC_SWMR_WRITE) | (false, H5F_ACC_SWMR_READ) => {
                return check_swmr(flags, &access).map(|()| FileRequest::existing(name, rights_of(flags)));
            }
            (false, H5F_ACC_SWMR_WRITE) => "SWMR write access on a file open for read-only access is not allowed",
            (true, H5F_ACC_SWMR_READ) => "SWMR read access on a file open for read-write access is not allowed",
            _ => "a file is opened with H5F_ACC_RDONLY or H5F_ACC_RDWR",
        };
        Err(ApiError::bad_value("flags", why))
    };
    Ok(id_of_file(
        lib,
        &open_or_create(lib, request(), &access).synchronously(
            Major::FILE,
            Minor::CANTOPENFILE,
            "unable to synchronously open file",
        )?,
    ))
}

fn reopen(lib: &Library, file_id: hid_t) -> Result<hid_t> {
    Ok(id_of_file(lib, &file_of(lib, file_id)?.reopen()))
}

fn flush(lib: &Library, object_id: hid_t, scope: c_int) -> Result<()> {
    let file = containing_file(lib, object_id)?;
    let files = if scope == H5F_SCOPE_GLOBAL { file.tree() } else { vec![file] };
    let flushed = files.iter().map(|file| file.flush()).fold(Ok(()), Result::and);
    flushed.synchronously(Major::FILE, Minor::CANTFLUSH, "unable to synchronously flush file")
}

/// Creates a file. Collective under the MPI driver.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Fcreate(filename: *const c_char, flags: c_uint, fcpl_id: hid_t, fapl_id: hid_t) -> hid_t {
    // SAFETY: `filename` is null or a string.
    api_call("H5Fcreate", |lib| unsafe { create(lib, filename, flags, fcpl_id, fapl_id) })
}

/// Opens a file. Collective under the MPI driver.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Fopen(filename: *const c_char, flags: c_uint, fapl_id: hid_t) -> hid_t {
    // SAFETY: `filename` is null or a string.
    api_call("H5Fopen", |lib| unsafe { open(lib, filename, flags, fapl_id) })
}

/// Returns another identifier for an open file.
#[unsafe(no_mangle)]
pub extern "C" fn H5Freopen(file_id: hid_t) -> hid_t {
    api_call("H5Freopen", |lib| reopen(lib, file_id))
}

/// Commits the file that an object is in. For a parallel file this is collective, and syncs.
#[unsafe(no_mangle)]
pub extern "C" fn H5Fflush(object_id: hid_t, scope: c_int) -> herr_t {
    api_call("H5Fflush", |lib| flush(lib, object_id, scope))
}

/// Closes a file's identifier. Closing the last one of a parallel file is collective.
#[unsafe(no_mangle)]
pub extern "C" fn H5Fclose(file_id: hid_t) -> herr_t {
    api_call("H5Fclose", |lib| lib.close::<FileObject>(file_id))
}

/// Returns an identifier for the file that an object is in.
#[unsafe(no_mangle)]
pub extern "C" fn H5Iget_file_id(id: hid_t) -> hid_t {
    api_call("H5Iget_file_id", |lib| Ok(id_of_file(lib, &containing_file(lib, id)?)))
}

fn is_hdf5(name: &[u8], access: &FileAccessList) -> h5keel_engine::error::Result<bool> {
    let backing = Divided::of(access, name).and_then(|divided| Backing::of(access, divided));
    let volume = backing.map_err(|error| error.for_peers())?.volume();
    h5keel_engine::is_hdf5(volume.unwrap_or_else(|| Rc::new(Posix)), path_of(name))
}

unsafe fn is_accessible(lib: &Library, name: *const c_char, fapl: hid_t) -> Result<bool> {
    // SAFETY: the caller's contract.
    let name = unsafe { args::name(name, "name") }?;
    let access: FileAccessList = settings_of(lib, fapl)?;
    Background::wait_for_file(lib, name);
    let found =
        if Files::of(lib).open.is_open_in_memory(name, &access.engine) { Ok(true) } else { is_hdf5(name, &access) };
    found.context(Major::FILE, Minor::NOTHDF5, "unable to determine if file is accessible as HDF5")
}

/// Tells whether a file has HDF5's signature. Fails if it cannot be read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Fis_hdf5(file_name: *const c_char) -> htri_t {
    // SAFETY: `file_name` is null or a string.
    api_call("H5Fis_hdf5", |lib| unsafe { is_accessible(lib, file_name, H5P_DEFAULT) })
}

/// `H5Fis_hdf5` through a list's driver. Each rank looks for itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Fis_accessible(container_name: *const c_char, fapl_id: hid_t) -> htri_t {
    // SAFETY: `container_name` is null or a string.
    api_call("H5Fis_accessible", |lib| unsafe { is_accessible(lib, container_name, fapl_id) })
}

/// Deletes an HDF5 file. Collective under the MPI driver.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Fdelete(filename: *const c_char, fapl_id: hid_t) -> herr_t {
    api_call("H5Fdelete", |lib| {
        let access: FileAccessList = settings_of(lib, fapl_id)?;
        if access.engine.driver == Driver::Registered {
            return Err(ApiError::Unsupported("deleting a file through a registered driver".into()));
        }
        // SAFETY: `filename` is null or a string.
        let name = unsafe { args::name(filename, "filename") };
        name.iter().for_each(|name| Background::wait_for_file(lib, name));
        let file = name.as_ref().map_or(String::new(), |name| path_of(name).display().to_string());
        let settings = h5keel_common::settings::Settings::parse(variables()).0;
        let (warn_after, abort_after) = (settings.warn_after, settings.timeout);
        let watchdog = Watchdog { file: file.clone(), call: "H5Fdelete".into(), warn_after, abort_after };
        let team = Team::new(communicator(&access.for_opening()?.0)?, watchdog);
        // This agreement also keeps the file until every rank has finished with it.
        let mut call = Call::new(&team);
        call.attempt(|| name.as_ref().map_err(ApiError::for_peers));
        let agreed = call.check();
        let name = name?;
        let paths = match Divided::of(&access, name)? {
            Some(divided) => divided.stored_paths(),
            None if access.engine.driver.is_only_in_memory() => Vec::new(),
            None => vec![path_of(name).into()],
        };
        let delete = || match is_hdf5(name, &access)? {
            true => paths.iter().try_for_each(std::fs::remove_file).map_err(|cause| Error::Io {
                operation: Attempt::Delete,
                offset: 0,
                path: file,
                cause,
            }),
            false => Err(Error::NotHdf5(file)),
        };
        let deleted = agreed.and_then(|()| call.by_root(delete));
        deleted.context(Major::FILE, Minor::CANTDELETEFILE, "unable to delete the file")
    })
}

/// Commits, and from then on keeps all that a reader may have been led to.
#[unsafe(no_mangle)]
pub extern "C" fn H5Fstart_swmr_write(file_id: hid_t) -> herr_t {
    api_call("H5Fstart_swmr_write", |lib| {
        let file = file_of(lib, file_id)?;
        let start = || {
            let refuse = |text| Err(ApiError::refused(Major::FILE, Minor::BADVALUE, text));
            match file.rights() {
                rights if !rights.write => return Err(Error::ReadOnly.into()),
                rights if rights.swmr_write => return refuse("file already in SWMR writing mode"),
                _ if file.model().superblock().version < 3 => {
                    return refuse("file superblock version - should be at least 3");
                }
                _ if file.keeper().access().engine.oldest_format < FormatVersion::V1_10 => {
                    return refuse("file format version does not support SWMR - needs to be 1.10 or greater");
                }
                _ => check_swmr(H5F_ACC_SWMR_WRITE, &file.keeper().access())?,
            }
            file.model().keep_freed_space();
            file.shared.rights.set(Rights { swmr_write: true, ..file.rights() });
            file.flush()
        };
        start().context(Major::FILE, Minor::SYSTEM, "unable to start SWMR writing")
    })
}
