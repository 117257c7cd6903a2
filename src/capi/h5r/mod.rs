//! H5R: the references of HDF5 1.12, to objects, regions and attributes in any file.

pub mod legacy;

use std::os::unix::fs::MetadataExt;
use std::rc::Rc;

use h5keel_engine::error::Error;
use h5keel_engine::reference::{Part, Reference};
use h5keel_format::datatype::TypeError;

use super::failure::Failure;
use super::h5f::H5F_ACC_RDWR;
use super::h5f::registry::path_of;
use super::h5p::FileAccessList;
use super::h5s::encoding::vintages;
use super::location::{Location, OpenFile};
use super::types::*;
use super::{ApiError, Library, Major, Minor, Result, api_call, args};

pub type H5R_type_t = c_int;

/// What a program holds. It is all zeros when it is null.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct H5R_ref_t {
    held: *mut c_void,
    /// [`MARK`], which tells a reference from bytes that never were one.
    mark: u64,
    unused: [u64; 6],
}

const MARK: u64 = u64::from_le_bytes(*b"h5keelrf");

#[derive(Clone)]
struct Held {
    value: Reference,
    /// As in stock HDF5, a reference keeps its file open. `None` for one that only names it.
    file: Option<Rc<OpenFile>>,
}

impl H5R_ref_t {
    const NULL: Self = Self { held: std::ptr::null_mut(), mark: 0, unused: [0; 6] };

    fn new(held: Held) -> Self {
        Self { held: Box::into_raw(Box::new(held)).cast(), mark: MARK, ..Self::NULL }
    }

    /// # Safety
    /// `place` is null, or holds a reference that is null or has not been destroyed, and lives for `'a`.
    unsafe fn held<'a>(place: *const Self) -> Result<Option<&'a Held>> {
        args::not_null(place, "ref_ptr")?;
        // SAFETY: the caller's contract. One inside a packed compound may be unaligned.
        match unsafe { place.read_unaligned() } {
            // SAFETY: `new` made it.
            Self { held, mark: MARK, .. } => Ok(unsafe { held.cast::<Held>().as_ref() }),
            Self { held, mark: 0, .. } if held.is_null() => Ok(None),
            _ => Err(ApiError::bad_value("ref_ptr", "it does not hold a reference")),
        }
    }

    /// # Safety
    /// As [`H5R_ref_t::held`].
    unsafe fn get<'a>(place: *const Self) -> Result<&'a Held> {
        // SAFETY: the caller's contract.
        unsafe { Self::held(place) }?.ok_or_else(|| ApiError::bad_value("ref_ptr", "the reference is null"))
    }

    /// # Safety
    /// As [`H5R_ref_t::held`], and no copy of its bytes is used again.
    pub(super) unsafe fn destroy(place: *mut Self) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe {
            if Self::held(place)?.is_some() {
                drop(Box::from_raw(place.read_unaligned().held.cast::<Held>()));
            }
            args::put(place, Self::NULL, "ref_ptr")
        }
    }

    /// Appends the stored form of the reference in `bytes`, for an element of `file`.
    ///
    /// # Safety
    /// `bytes` hold a reference, as for [`H5R_ref_t::held`].
    pub(super) unsafe fn encode(bytes: &[u8], file: Option<&OpenFile>, out: &mut Vec<u8>) -> Result<(), TypeError> {
        // SAFETY: the caller's contract.
        let held = unsafe { Self::held(bytes.as_ptr().cast()) }
            .map_err(|_| TypeError::Unsupported("an H5R_ref_t that was never set"))?;
        let Some(held) = held else { return Ok(()) };
        let is_here = held.file.as_ref().zip(file).is_some_and(|(own, file)| own.number() == file.number());
        let value = Reference { file: (!is_here).then(|| held.file_name().to_vec()), ..held.value.clone() };
        value.encode(out).map_err(|error| TypeError::Heap(Box::new(error)))
    }

    /// Makes in `bytes` the reference that an element of `file` stores.
    pub(super) fn decode(encoded: &[u8], file: Option<&Rc<OpenFile>>, bytes: &mut [u8]) -> Result<(), TypeError> {
        let value = Reference::decode(encoded).map_err(|error| TypeError::Heap(Box::new(error)))?;
        let (file, bytes) = (file.filter(|_| value.file.is_none()).cloned(), &mut bytes[..size_of::<Self>()]);
        // SAFETY: `bytes` have the size of a reference.
        unsafe { args::put_optional(bytes.as_mut_ptr().cast(), Self::new(Held { value, file })) };
        Ok(())
    }
}

impl Held {
    fn file_name(&self) -> &[u8] {
        self.file.as_ref().map(|file| &file.name).or(self.value.file.as_ref()).map_or(&[], Vec::as_slice)
    }

    /// One file can have several names, and one name can have stood for several files.
    fn shares_file_with(&self, other: &Self) -> bool {
        if let (Some(own), Some(other)) = (&self.file, &other.file) {
            return own.number() == other.number();
        }
        let inode = |held: &Self| path_of(held.file_name()).metadata().ok().map(|facts| (facts.dev(), facts.ino()));
        self.file_name() == other.file_name() || inode(self).is_some_and(|own| Some(own) == inode(other))
    }

    /// Opens the file with `rapl` if need be: for writing, as stock does, if that can be done.
    fn locate(&self, lib: &Library, rapl: hid_t) -> Result<Location> {
        let access: FileAccessList = lib.settings(rapl)?;
        let open = |flags| lib.open_file(self.file_name(), flags, &access);
        let root = Location::root(self.file.clone().map_or_else(|| open(H5F_ACC_RDWR).or_else(|_| open(0)), Ok)?);
        Ok(root.unnamed(root.node.at(self.value.addr)))
    }

    fn attribute_name(&self) -> Result<&[u8]> {
        if let Part::Attribute(name) = &self.value.part {
            Ok(name)
        } else {
            Err(ApiError::bad_value("ref_ptr", "it is not a reference to an attribute"))
        }
    }
}

const CREATE: Failure =
    Failure::new(Major::REFERENCE, Minor::CANTGET, "unable to retrieve object token").formerly(Minor::CANTCREATE);
const OPEN: Failure = Failure::new(Major::REFERENCE, Minor::CANTOPENOBJ, "unable to open object by token");
const TYPE: Failure = Failure::new(Major::REFERENCE, Minor::CANTGET, "can't retrieve object type");
const REGION: Failure = Failure::new(Major::REFERENCE, Minor::CANTGET, "unable to get dataspace");

/// Refuses an object that has been deleted, though its bytes are still in the file.
fn living(lib: &Library, object: Location) -> Result<Location> {
    if object.node.hard_links()? == 0 && !lib.places().any(|(_, place)| place.borrow().node.is(&object.node)) {
        return Err(Error::Invalid("dereferencing deleted object").into());
    }
    Ok(object)
}

fn region(lib: &Library, object: &Location, space_id: hid_t) -> Result<Part> {
    Ok(Part::region(&lib.dataspace(space_id)?, vintages(&object.file.access().model))?)
}

unsafe fn create(object: Location, part: Part, out: *mut H5R_ref_t) -> Result<()> {
    args::not_null(out, "ref_ptr")?;
    let value = Reference { addr: object.node.addr, width: object.node.file.widths().offset, file: None, part };
    // SAFETY: the caller's contract.
    unsafe { args::put(out, H5R_ref_t::new(Held { value, file: Some(object.file) }), "ref_ptr") }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rcreate_object(
    loc_id: hid_t,
    name: *const c_char,
    oapl: hid_t,
    ref_ptr: *mut H5R_ref_t,
) -> herr_t {
    // SAFETY: the export's contract.
    CREATE.call("H5Rcreate_object", |lib| unsafe { create(lib.locate(loc_id, name, oapl)?, Part::Object, ref_ptr) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rcreate_region(
    loc_id: hid_t,
    name: *const c_char,
    space_id: hid_t,
    oapl: hid_t,
    ref_ptr: *mut H5R_ref_t,
) -> herr_t {
    // SAFETY: the export's contract.
    CREATE.call("H5Rcreate_region", |lib| unsafe {
        let object = lib.locate(loc_id, name, oapl)?;
        region(lib, &object, space_id).and_then(|part| create(object, part, ref_ptr))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rcreate_attr(
    loc_id: hid_t,
    name: *const c_char,
    attr_name: *const c_char,
    oapl: hid_t,
    ref_ptr: *mut H5R_ref_t,
) -> herr_t {
    // SAFETY: the export's contract.
    CREATE.call("H5Rcreate_attr", |lib| unsafe {
        create(lib.locate(loc_id, name, oapl)?, Part::Attribute(args::name(attr_name, "attr_name")?.into()), ref_ptr)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rdestroy(ref_ptr: *mut H5R_ref_t) -> herr_t {
    // SAFETY: the export's contract.
    api_call("H5Rdestroy", |_| unsafe { H5R_ref_t::destroy(ref_ptr) })
}

/// A null reference has the type whose number is zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rget_type(ref_ptr: *const H5R_ref_t) -> H5R_type_t {
    api_call("H5Rget_type", |_| {
        // SAFETY: the export's contract.
        let held = unsafe { H5R_ref_t::held(ref_ptr) }?;
        Ok(held.map_or(0, |held| H5R_type_t::from(held.value.part.class())))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Requal(ref1_ptr: *const H5R_ref_t, ref2_ptr: *const H5R_ref_t) -> htri_t {
    api_call("H5Requal", |_| {
        // SAFETY: the export's contract.
        let pair = unsafe { [H5R_ref_t::held(ref1_ptr)?, H5R_ref_t::held(ref2_ptr)?] };
        let [Some(first), Some(second)] = pair else { return Ok(pair.iter().all(Option::is_none)) };
        Ok((first.value.addr, &first.value.part) == (second.value.addr, &second.value.part)
            && first.shares_file_with(second))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rcopy(src_ref_ptr: *const H5R_ref_t, dst_ref_ptr: *mut H5R_ref_t) -> herr_t {
    // SAFETY: the export's contract.
    api_call("H5Rcopy", |_| unsafe {
        args::not_null(dst_ref_ptr, "dst_ref_ptr")?;
        args::put(
            dst_ref_ptr,
            H5R_ref_t::held(src_ref_ptr)?.cloned().map_or(H5R_ref_t::NULL, H5R_ref_t::new),
            "dst_ref_ptr",
        )
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Ropen_object(ref_ptr: *mut H5R_ref_t, rapl: hid_t, oapl: hid_t) -> hid_t {
    OPEN.call("H5Ropen_object", |lib| {
        // SAFETY: the export's contract.
        let held = unsafe { H5R_ref_t::get(ref_ptr) }?;
        lib.open_object(living(lib, held.locate(lib, rapl)?)?, oapl)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Ropen_region(ref_ptr: *mut H5R_ref_t, rapl: hid_t, _oapl: hid_t) -> hid_t {
    REGION.call("H5Ropen_region", |lib| {
        // SAFETY: the export's contract.
        let held = unsafe { H5R_ref_t::get(ref_ptr) }?;
        let Part::Region { selection, .. } = &held.value.part else {
            return Err(ApiError::bad_value("ref_ptr", "it is not a reference to a region"));
        };
        Ok(lib.register_dataspace(held.locate(lib, rapl)?.node.region(selection)?))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Ropen_attr(ref_ptr: *mut H5R_ref_t, rapl: hid_t, aapl: hid_t) -> hid_t {
    OPEN.call("H5Ropen_attr", |lib| {
        // SAFETY: the export's contract.
        let held = unsafe { H5R_ref_t::get(ref_ptr) }?;
        lib.open_attribute(living(lib, held.locate(lib, rapl)?)?, held.attribute_name()?, aapl)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rget_obj_type3(ref_ptr: *mut H5R_ref_t, rapl: hid_t, obj_type: *mut c_int) -> herr_t {
    // SAFETY: the export's contract.
    TYPE.call("H5Rget_obj_type3", |lib| unsafe {
        args::put(obj_type, H5R_ref_t::get(ref_ptr)?.locate(lib, rapl)?.node.object()?.kind() as c_int, "obj_type")
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rget_file_name(ref_ptr: *const H5R_ref_t, name: *mut c_char, size: size_t) -> ssize_t {
    // SAFETY: the export's contract.
    api_call("H5Rget_file_name", |_| unsafe { Ok(args::put_string(name, size, H5R_ref_t::get(ref_ptr)?.file_name())) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rget_obj_name(
    ref_ptr: *mut H5R_ref_t,
    rapl: hid_t,
    name: *mut c_char,
    size: size_t,
) -> ssize_t {
    // SAFETY: the export's contract.
    api_call("H5Rget_obj_name", |lib| unsafe {
        Ok(args::put_string(name, size, &H5R_ref_t::get(ref_ptr)?.locate(lib, rapl)?.current_path()?))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Rget_attr_name(ref_ptr: *const H5R_ref_t, name: *mut c_char, size: size_t) -> ssize_t {
    // SAFETY: the export's contract.
    api_call("H5Rget_attr_name", |_| unsafe {
        Ok(args::put_string(name, size, H5R_ref_t::get(ref_ptr)?.attribute_name()?))
    })
}
