//! What a program holds for a reference of HDF5 1.12.

use std::os::unix::fs::MetadataExt;
use std::rc::Rc;

use h5keel_engine::open_files::{Rights, path_of};
use h5keel_engine::reference::{Part, Reference};
use h5keel_format::datatype::TypeError;

use crate::capi::files::{Location, OpenFile, open_file};
use crate::capi::lists::{FileAccessList, settings_of};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Result, args};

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
pub struct HeldReference {
    pub value: Reference,
    /// As in stock HDF5, a reference keeps its file open. `None` for one that only names it.
    pub file: Option<Rc<OpenFile>>,
}

impl H5R_ref_t {
    pub const NULL: Self = Self { held: std::ptr::null_mut(), mark: 0, unused: [0; 6] };

    pub fn new(held: HeldReference) -> Self {
        Self { held: Box::into_raw(Box::new(held)).cast(), mark: MARK, ..Self::NULL }
    }

    /// # Safety
    /// `place` is null, or holds a reference that is null or has not been destroyed, and lives for `'a`.
    pub unsafe fn held<'a>(place: *const Self) -> Result<Option<&'a HeldReference>> {
        args::not_null(place, "ref_ptr")?;
        // SAFETY: the caller's contract. One inside a packed compound may be unaligned.
        match unsafe { place.read_unaligned() } {
            // SAFETY: `new` made it.
            Self { held, mark: MARK, .. } => Ok(unsafe { held.cast::<HeldReference>().as_ref() }),
            Self { held, mark: 0, .. } if held.is_null() => Ok(None),
            _ => Err(ApiError::bad_value("ref_ptr", "it does not hold a reference")),
        }
    }

    /// # Safety
    /// As [`H5R_ref_t::held`].
    pub unsafe fn get<'a>(place: *const Self) -> Result<&'a HeldReference> {
        // SAFETY: the caller's contract.
        unsafe { Self::held(place) }?.ok_or_else(|| ApiError::bad_value("ref_ptr", "the reference is null"))
    }

    /// # Safety
    /// As [`H5R_ref_t::held`], and no copy of its bytes is used again.
    pub unsafe fn destroy(place: *mut Self) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe {
            if Self::held(place)?.is_some() {
                drop(Box::from_raw(place.read_unaligned().held.cast::<HeldReference>()));
            }
            args::put(place, Self::NULL, "ref_ptr")
        }
    }

    /// Appends the stored form of the reference in `bytes`, for an element of `file`.
    ///
    /// # Safety
    /// `bytes` hold a reference, as for [`H5R_ref_t::held`].
    pub unsafe fn encode(bytes: &[u8], file: Option<&OpenFile>, out: &mut Vec<u8>) -> Result<(), TypeError> {
        // SAFETY: the caller's contract.
        let held = unsafe { Self::held(bytes.as_ptr().cast()) }
            .map_err(|_| TypeError::Unsupported("an H5R_ref_t that was never set"))?;
        let Some(held) = held else { return Ok(()) };
        let is_here = held.file.as_ref().zip(file).is_some_and(|(own, file)| own.number() == file.number());
        let value = Reference { file: (!is_here).then(|| held.file_name().to_vec()), ..held.value.clone() };
        value.encode(out).map_err(|error| TypeError::Heap(Box::new(error)))
    }

    /// Makes in `bytes` the reference that an element of `file` stores.
    pub fn decode(encoded: &[u8], file: Option<&Rc<OpenFile>>, bytes: &mut [u8]) -> Result<(), TypeError> {
        let value = Reference::decode(encoded).map_err(|error| TypeError::Heap(Box::new(error)))?;
        let file = file.filter(|_| value.file.is_none()).cloned();
        let bytes = &mut bytes[..size_of::<Self>()];
        // SAFETY: `bytes` have the size of a reference.
        unsafe { args::put_optional(bytes.as_mut_ptr().cast(), Self::new(HeldReference { value, file })) };
        Ok(())
    }
}

impl HeldReference {
    pub fn file_name(&self) -> &[u8] {
        self.file.as_ref().map(|file| &file.name).or(self.value.file.as_ref()).map_or(&[], Vec::as_slice)
    }

    /// One file can have several names, and one name can have stood for several files.
    pub fn shares_file_with(&self, other: &Self) -> bool {
        if let (Some(own), Some(other)) = (&self.file, &other.file) {
            return own.number() == other.number();
        }
        let inode = |held: &Self| path_of(held.file_name()).metadata().ok().map(|facts| (facts.dev(), facts.ino()));
        self.file_name() == other.file_name() || inode(self).is_some_and(|own| Some(own) == inode(other))
    }

    /// Opens the file with `rapl` if need be: for writing, as stock does, if that can be done.
    pub fn locate(&self, lib: &Library, rapl: hid_t) -> Result<Location> {
        let access: FileAccessList = settings_of(lib, rapl)?;
        let open = |rights| open_file(lib, self.file_name(), rights, &access);
        let root =
            Location::root(self.file.clone().map_or_else(|| open(Rights::WRITE).or_else(|_| open(Rights::READ)), Ok)?);
        Ok(root.unnamed(root.node.at(self.value.addr)))
    }

    pub fn attribute_name(&self) -> Result<&[u8]> {
        if let Part::Attribute(name) = &self.value.part {
            Ok(name)
        } else {
            Err(ApiError::bad_value("ref_ptr", "it is not a reference to an attribute"))
        }
    }
}
