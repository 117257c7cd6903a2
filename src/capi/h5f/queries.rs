//! H5F: what a program can ask of an open file.

use std::ffi::c_ulong;
use std::rc::Rc;

use h5keel_engine::Durability;
use h5keel_format::UNDEFINED;
use h5keel_format::superblock::Superblock;

use crate::capi::files::{Backing, DriverHandle, OpenFile, flags_of};
use crate::capi::lists::{Builtin, FileAccessList, register_settings, settings_of};
use crate::capi::objects::{Access, FileObject, TypeObject, containing_file, file_of, place_of};
use crate::capi::types::*;
use crate::capi::{ApiError, Kind, Library, Major, Minor, Result, api_call, args};

/// Each `H5F_OBJ_*` bit, in the order in which identifiers are listed.
const OBJECT_KINDS: [(c_uint, Kind); 5] =
    [(1, Kind::FILE), (2, Kind::DATASET), (4, Kind::GROUP), (8, Kind::DATATYPE), (16, Kind::ATTRIBUTE)];
const H5F_OBJ_ALL: c_uint = 31;
const H5F_OBJ_LOCAL: c_uint = 32;

/// The identifiers of some kinds that are open in one file, or in all of them.
fn open_objects(lib: &Library, file_id: hid_t, types: c_uint) -> Result<Vec<hid_t>> {
    if types & H5F_OBJ_ALL == 0 {
        return Err(ApiError::bad_value("types", "it names no kind of object"));
    }
    let target = (file_id != hid_t::from(H5F_OBJ_ALL)).then(|| file_of(lib, file_id)).transpose()?;
    let is_wanted = |file: &Rc<OpenFile>| match &target {
        Some(target) if types & H5F_OBJ_LOCAL != 0 => Rc::ptr_eq(target, file),
        Some(target) => target.number() == file.number(),
        None => true,
    };
    let counts = |id: &hid_t| match (lib.find::<FileObject>(*id), place_of(lib, *id)) {
        (Some(file), _) => is_wanted(&file.0),
        (_, Some(place)) => is_wanted(&place.borrow().file),
        // Asked about all files, stock counts the datatypes that are in none.
        _ => {
            target.is_none()
                && lib.find::<TypeObject>(*id).is_some_and(|datatype| datatype.access() != Access::Immutable)
        }
    };
    let kinds = OBJECT_KINDS.iter().filter(|(bit, _)| types & bit != 0);
    Ok(kinds.flat_map(|&(_, kind)| lib.ids_of(kind)).filter(counts).collect())
}

/// Returns how many identifiers of some kinds are open in a file, or with `H5F_OBJ_ALL` in any.
#[unsafe(no_mangle)]
pub extern "C" fn H5Fget_obj_count(file_id: hid_t, types: c_uint) -> ssize_t {
    api_call("H5Fget_obj_count", |lib| Ok(open_objects(lib, file_id, types)?.len() as ssize_t))
}

/// Lists the identifiers that `H5Fget_obj_count` counts, and returns how many it listed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Fget_obj_ids(
    file_id: hid_t,
    types: c_uint,
    max_objs: size_t,
    obj_id_list: *mut hid_t,
) -> ssize_t {
    api_call("H5Fget_obj_ids", |lib| {
        args::not_null(obj_id_list, "obj_id_list")?;
        let mut ids = open_objects(lib, file_id, types)?;
        ids.truncate(max_objs);
        // SAFETY: the list has room for `max_objs`.
        unsafe { args::put_array(obj_id_list, &ids) };
        Ok(ids.len() as ssize_t)
    })
}

/// Copies the name that an object's file was opened by, and returns its length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Fget_name(obj_id: hid_t, name: *mut c_char, size: size_t) -> ssize_t {
    // SAFETY: `name` is null or has room for `size` bytes.
    api_call("H5Fget_name", |lib| Ok(unsafe { args::put_string(name, size, &containing_file(lib, obj_id)?.name) }))
}

file_getters! {
    /// Gives the flags that a file is open with.
    H5Fget_intent(file) { intent: c_uint = flags_of(file.rights()) }
    /// Gives a number that tells an open file from all others.
    H5Fget_fileno(file) { fileno: c_ulong = file.number() }
    /// Gives the size that the file has once it is flushed.
    H5Fget_filesize(file) { size: hsize_t = file.model().replay_if_serial().map(|()| file.model().size())? }
    /// Gives the end of the space in use, user block included.
    H5Fget_eoa(file) { eoa: haddr_t = file.model().replay_if_serial().map(|()| file.model().size())? }
}

/// Returns a copy of the list that a file was opened with.
#[unsafe(no_mangle)]
pub extern "C" fn H5Fget_access_plist(file_id: hid_t) -> hid_t {
    api_call("H5Fget_access_plist", |lib| {
        const SWMR_READ_ATTEMPTS: u32 = 100;
        let file = file_of(lib, file_id)?;
        let mut access = file.keeper().access();
        if file.rights().swmr_read || file.rights().swmr_write {
            access.engine.read_attempts.get_or_insert(SWMR_READ_ATTEMPTS);
        }
        register_settings(lib, Builtin::FileAccess, access)
    })
}

/// Returns a list with the properties that a file was created with.
#[unsafe(no_mangle)]
pub extern "C" fn H5Fget_create_plist(file_id: hid_t) -> hid_t {
    api_call("H5Fget_create_plist", |lib| {
        let creation = file_of(lib, file_id)?.creation();
        register_settings(lib, Builtin::FileCreate, creation)
    })
}

/// Copies a file, without its user block, and returns its size. Null asks for the size alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Fget_file_image(file_id: hid_t, buf_ptr: *mut c_void, buf_len: size_t) -> ssize_t {
    api_call("H5Fget_file_image", |lib| {
        let file = file_of(lib, file_id)?;
        if matches!(file.keeper().backing, Backing::Divided(_)) {
            return Err(ApiError::refused(Major::FILE, Minor::BADVALUE, "a file in several members has no image"));
        }
        // One rank may ask alone, so a parallel file is given as of its last commit.
        if file.model().ranks() == 1 {
            file.model().flush(Durability::KilledProcess)?;
        }
        // The image is that of a closed file, which has no spare room at its end.
        let mut superblock = file.model().stored_superblock()?;
        if superblock.is_being_changed() && file.model().is_writable() {
            (superblock.end, superblock.flags) = (superblock.end.min(file.model().size() - superblock.base), 0);
        }
        let size = superblock.end as usize;
        if buf_ptr.is_null() {
            return Ok(size as ssize_t);
        }
        if buf_len < size {
            let text = format!("supplied buffer too small: it has {buf_len} bytes, and the image {size}");
            return Err(ApiError::refused(Major::FILE, Minor::BADVALUE, text));
        }
        // SAFETY: `buf_ptr` has room for `buf_len` bytes.
        let image = unsafe { args::array_mut(buf_ptr.cast::<u8>(), size, "buf_ptr") }?;
        file.model().read_bytes(0, image)?;
        let superblock = Superblock::decode(&superblock.encode()?, 0)?.encode()?;
        image[..superblock.len()].copy_from_slice(&superblock);
        Ok(size as ssize_t)
    })
}

/// The bytes of an index, and of the heap that it indexes.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct H5F_sizes_t {
    pub index_size: hsize_t,
    pub heap_size: hsize_t,
}

#[repr(C)]
#[derive(Default)]
pub struct H5F_info2_t {
    pub super_version: c_uint,
    pub super_size: hsize_t,
    pub super_ext_size: hsize_t,
    pub free_version: c_uint,
    pub free_meta_size: hsize_t,
    pub free_tot_space: hsize_t,
    pub sohm_version: c_uint,
    pub sohm_hdr_size: hsize_t,
    pub sohm_msgs_info: H5F_sizes_t,
}

#[repr(C)]
pub struct H5F_info1_t {
    pub super_ext_size: hsize_t,
    pub sohm_hdr_size: hsize_t,
    pub sohm_msgs_info: H5F_sizes_t,
}

fn info(lib: &Library, obj_id: hid_t) -> Result<H5F_info2_t> {
    let file = containing_file(lib, obj_id)?;
    let superblock = file.model().superblock().clone();
    let super_ext_size =
        if superblock.extension == UNDEFINED { 0 } else { file.model().header_size(superblock.extension)? };
    let super_version = superblock.version.into();
    let super_size = superblock.encoded_len();
    Ok(H5F_info2_t { super_version, super_size, super_ext_size, ..H5F_info2_t::default() })
}

/// Gives the version and the size of a file's superblock. Free space and shared messages are not measured.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Fget_info2(obj_id: hid_t, file_info: *mut H5F_info2_t) -> herr_t {
    // SAFETY: `file_info` is null or has room.
    api_call("H5Fget_info2", |lib| unsafe { args::put(file_info, info(lib, obj_id)?, "file_info") })
}

/// The part of `H5Fget_info2` that HDF5 1.8 had.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Fget_info1(obj_id: hid_t, file_info: *mut H5F_info1_t) -> herr_t {
    api_call("H5Fget_info1", |lib| {
        let H5F_info2_t { super_ext_size, sohm_hdr_size, sohm_msgs_info, .. } = info(lib, obj_id)?;
        // SAFETY: `file_info` is null or has room.
        unsafe { args::put(file_info, H5F_info1_t { super_ext_size, sohm_hdr_size, sohm_msgs_info }, "file_info") }
    })
}

/// Returns the bytes of the file that nothing leads to.
#[unsafe(no_mangle)]
pub extern "C" fn H5Fget_freespace(file_id: hid_t) -> hssize_t {
    api_call("H5Fget_freespace", |lib| Ok(file_of(lib, file_id)?.model().free_space()?.0 as hssize_t))
}

#[repr(C)]
pub struct H5F_sect_info_t {
    pub addr: haddr_t,
    pub size: hsize_t,
}

/// `H5FD_MEM_DEFAULT`, which stands for all types of block, and `H5FD_MEM_DRAW`.
const TYPES_WITH_SECTIONS: [c_int; 2] = [0, 3];

/// Lists the pieces of free space, and returns how many there are. Any of them can take any block, so all count as
/// raw data, and a sum over the types has each once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Fget_free_sections(
    file_id: hid_t,
    r#type: c_int,
    nsects: size_t,
    sect_info: *mut H5F_sect_info_t,
) -> ssize_t {
    api_call("H5Fget_free_sections", |lib| {
        let (_, mut pieces) = file_of(lib, file_id)?.model().free_space()?;
        pieces.retain(|_| TYPES_WITH_SECTIONS.contains(&r#type));
        args::require(sect_info.is_null() || nsects > 0 || pieces.is_empty(), "nsects", "it must be positive")?;
        for (at, &(addr, size)) in pieces.iter().enumerate().take(if sect_info.is_null() { 0 } else { nsects }) {
            // SAFETY: `sect_info` has room for `nsects` entries.
            unsafe { sect_info.add(at).write(H5F_sect_info_t { addr, size }) };
        }
        Ok(pieces.len() as ssize_t)
    })
}

/// Gives a pointer to the driver's own handle: an `int`, a `FILE *`, the memory's address, or an `MPI_File`.
///
/// The last is one that this rank has opened alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Fget_vfd_handle(file_id: hid_t, fapl: hid_t, file_handle: *mut *mut c_void) -> herr_t {
    api_call("H5Fget_vfd_handle", |lib| {
        args::not_null(file_handle, "file_handle")?;
        let file = file_of(lib, file_id)?;
        let handle = match (&file.keeper().backing, file.keeper().handle.get()) {
            _ if file.model().is_closed() => return Err(h5keel_engine::error::Error::Closed.into()),
            (Backing::Core(core), _) => Ok(core.handle()),
            (Backing::Registered(registered), _) => registered.handle(fapl),
            (Backing::Divided(divided), _) => divided.handle(&settings_of::<FileAccessList>(lib, fapl)?.tuning),
            (Backing::Disk, Some(handle)) => Ok(handle.as_ptr()),
            (Backing::Disk, None) => DriverHandle::open(file.model(), file.keeper().access())
                .map(|handle| file.keeper().handle.get_or_init(|| handle).as_ptr()),
        };
        let failed =
            |cause| ApiError::refused(Major::FILE, Minor::CANTGET, format!("unable to get VFD handle: {cause}"));
        // SAFETY: `file_handle` has room.
        unsafe { args::put(file_handle, handle.map_err(failed)?, "file_handle") }
    })
}
