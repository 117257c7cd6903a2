//! Identifiers that close themselves, and the other exports in the form of methods that return a `Result`.

use std::ffi::{CStr, CString};
use std::ptr;

use super::exports::*;
use crate::capi::lists::Builtin;
use crate::capi::objects::Predefined;
use crate::capi::types::*;
use crate::capi::{ApiError, Result, api_call_keeping_errors, args};

pub const ALL: hid_t = 0;
const SCALAR: c_int = 0;
const SELECT_SET: c_int = 0;
pub const VARIABLE: size_t = size_t::MAX;
pub const MAX_RANK: usize = 32;

/// `H5T_class_t`.
pub mod class {
    use std::ffi::c_int;

    pub const INTEGER: c_int = 0;
    pub const FLOAT: c_int = 1;
    pub const TIME: c_int = 2;
    pub const STRING: c_int = 3;
    pub const BITFIELD: c_int = 4;
    pub const OPAQUE: c_int = 5;
    pub const COMPOUND: c_int = 6;
    pub const REFERENCE: c_int = 7;
    pub const ENUM: c_int = 8;
    pub const VLEN: c_int = 9;
    pub const ARRAY: c_int = 10;
    pub const COMPLEX: c_int = 11;
}

/// The result of a nested call, which is negative if it failed.
pub fn checked<T: Default + PartialOrd>(status: T) -> Result<T> {
    if status < T::default() { Err(ApiError::OnStack) } else { Ok(status) }
}

pub fn done(status: herr_t) -> Result<()> {
    checked(status).map(drop)
}

pub fn truth(status: htri_t) -> Result<bool> {
    Ok(checked(status)? > 0)
}

/// One reference to an identifier.
pub struct Id(hid_t);

impl Id {
    pub fn new(id: hid_t) -> Result<Self> {
        checked(id).map(Self)
    }

    /// Another reference to an identifier that the program holds.
    pub fn share(id: hid_t) -> Result<Self> {
        done(H5Iinc_ref(id)).map(|()| Self(id))
    }

    pub fn get(&self) -> hid_t {
        self.0
    }

    pub fn into_raw(self) -> hid_t {
        std::mem::ManuallyDrop::new(self).0
    }

    pub fn open_object(location: hid_t, name: &CStr) -> Result<Self> {
        // SAFETY: `name` is a string.
        Self::new(unsafe { H5Oopen(location, name.as_ptr(), H5P_DEFAULT) })
    }
}

impl Drop for Id {
    fn drop(&mut self) {
        // The stack may hold the reason why this is being dropped early.
        api_call_keeping_errors("H5Idec_ref", |lib| lib.release(self.0).map(drop));
    }
}

macro_rules! handles {
    ($($name:ident),*) => {$(
        pub struct $name(pub Id);

        impl $name {
            pub fn new(id: hid_t) -> Result<Self> {
                Id::new(id).map(Self)
            }

            pub fn id(&self) -> hid_t {
                self.0.get()
            }
        }
    )*};
}

handles!(Space, Type, Dataset, Attribute);

impl Space {
    pub fn scalar() -> Result<Self> {
        Self::new(H5Screate(SCALAR))
    }

    pub fn simple(dims: &[hsize_t]) -> Result<Self> {
        // SAFETY: the rank is the length of `dims`.
        Self::new(unsafe { H5Screate_simple(dims.len() as c_int, dims.as_ptr(), ptr::null()) })
    }

    /// One dimension, without a limit.
    pub fn growing(len: hsize_t) -> Result<Self> {
        // SAFETY: the rank is 1.
        Self::new(unsafe { H5Screate_simple(1, &len, &hsize_t::MAX) })
    }

    pub fn dims(&self) -> Result<Vec<hsize_t>> {
        let mut dims = [0; MAX_RANK];
        // SAFETY: no dataspace has more dimensions.
        let rank = checked(unsafe { H5Sget_simple_extent_dims(self.id(), dims.as_mut_ptr(), ptr::null_mut()) })?;
        Ok(dims[..rank as usize].to_vec())
    }

    pub fn elements(&self) -> Result<usize> {
        Ok(checked(H5Sget_simple_extent_npoints(self.id()))? as usize)
    }

    fn with_box(self, start: &[hsize_t], count: &[hsize_t]) -> Result<Self> {
        let rank = self.dims()?.len();
        if start.len() != rank || count.len() != rank {
            return Err(ApiError::bad_value("the dataset", format!("it has {rank} dimensions, not {}", start.len())));
        }
        let none = ptr::null();
        // SAFETY: both arrays have the rank's length.
        done(unsafe { H5Sselect_hyperslab(self.id(), SELECT_SET, start.as_ptr(), none, count.as_ptr(), none) })?;
        Ok(self)
    }
}

/// A member of a compound type.
pub struct Member {
    pub name: CString,
    pub offset: size_t,
    pub datatype: Type,
}

impl Type {
    pub fn copy(id: hid_t) -> Result<Self> {
        Self::new(H5Tcopy(id))
    }

    pub fn native(&self) -> Result<Self> {
        const DEFAULT_DIRECTION: c_int = 0;
        Self::new(H5Tget_native_type(self.id(), DEFAULT_DIRECTION))
    }

    pub fn base(&self) -> Result<Self> {
        Self::new(H5Tget_super(self.id()))
    }

    pub fn member_names(&self) -> Result<Vec<CString>> {
        let count = checked(H5Tget_nmembers(self.id()))? as c_uint;
        // SAFETY: the name is ours to free.
        (0..count)
            .map(|index| unsafe { take_string(H5Tget_member_name(self.id(), index)) }.ok_or(ApiError::OnStack))
            .collect()
    }

    pub fn members(&self) -> Result<Vec<Member>> {
        let member = |(index, name)| {
            let datatype = Self::new(H5Tget_member_type(self.id(), index))?;
            Ok(Member { name, offset: H5Tget_member_offset(self.id(), index), datatype })
        };
        (0..).zip(self.member_names()?).map(member).collect()
    }

    pub fn of_members(size: size_t, members: &[Member]) -> Result<Self> {
        Self::compound(size, members.iter().map(|member| (&*member.name, member.offset, member.datatype.id())))
    }

    /// Frees what a read allocated for `count` elements.
    ///
    /// # Safety
    /// `values` holds them, as a read left them.
    pub unsafe fn reclaim(&self, count: hsize_t, values: *mut c_void) -> Result<()> {
        // SAFETY: the caller's contract.
        done(unsafe { H5Treclaim(self.id(), Space::simple(&[count])?.id(), H5P_DEFAULT, values) })
    }

    /// Terminated strings of `size` bytes.
    pub fn string(size: size_t) -> Result<Self> {
        let string = Self::copy(Predefined::C_S1.id())?;
        done(H5Tset_size(string.id(), size))?;
        Ok(string)
    }

    pub fn variable_string() -> Result<Self> {
        Self::string(VARIABLE)
    }

    /// Each member is a name, an offset and a type.
    pub fn compound<'a>(size: size_t, members: impl IntoIterator<Item = (&'a CStr, size_t, hid_t)>) -> Result<Self> {
        let compound = Self::new(H5Tcreate(class::COMPOUND, size))?;
        for (name, offset, member) in members {
            // SAFETY: `name` is a string.
            done(unsafe { H5Tinsert(compound.id(), name.as_ptr(), offset, member) })?;
        }
        Ok(compound)
    }

    pub fn class(&self) -> Result<c_int> {
        checked(H5Tget_class(self.id()))
    }

    pub fn size(&self) -> Result<size_t> {
        Some(H5Tget_size(self.id())).filter(|&size| size > 0).ok_or(ApiError::OnStack)
    }
}

impl Dataset {
    pub fn open(location: hid_t, name: &CStr) -> Result<Self> {
        // SAFETY: `name` is a string.
        Self::new(unsafe { H5Dopen2(location, name.as_ptr(), H5P_DEFAULT) })
    }

    pub fn create(location: hid_t, name: &CStr, datatype: hid_t, space: &Space, creation: hid_t) -> Result<Self> {
        // SAFETY: `name` is a string.
        Self::new(unsafe {
            H5Dcreate2(location, name.as_ptr(), datatype, space.id(), H5P_DEFAULT, creation, H5P_DEFAULT)
        })
    }

    /// Fails unless the program's `id` is a dataset.
    pub fn share(id: hid_t) -> Result<Self> {
        let dataset = Id::share(id).map(Self)?;
        dataset.space().map(|_| dataset)
    }

    pub fn space(&self) -> Result<Space> {
        Space::new(H5Dget_space(self.id()))
    }

    pub fn dims(&self) -> Result<Vec<hsize_t>> {
        self.space()?.dims()
    }

    pub fn datatype(&self) -> Result<Type> {
        Type::new(H5Dget_type(self.id()))
    }

    pub fn resize(&self, dims: &[hsize_t]) -> Result<()> {
        if dims.len() != self.dims()?.len() {
            return Err(ApiError::bad_value("the dataset", format!("it does not have {} dimensions", dims.len())));
        }
        // SAFETY: `dims` has the rank's length.
        done(unsafe { H5Dset_extent(self.id(), dims.as_ptr()) })
    }

    /// # Safety
    /// `values` has room for every element, as `datatype`.
    pub unsafe fn read(&self, datatype: hid_t, values: *mut c_void) -> Result<()> {
        // SAFETY: the caller's contract.
        done(unsafe { H5Dread(self.id(), datatype, ALL, ALL, H5P_DEFAULT, values) })
    }

    /// Leaves the dataset unwritten if `values` is null.
    ///
    /// # Safety
    /// `values` is null or holds every element, as `datatype`.
    pub unsafe fn write(&self, datatype: hid_t, values: *const c_void) -> Result<()> {
        if values.is_null() {
            return Ok(());
        }
        // SAFETY: the caller's contract.
        done(unsafe { H5Dwrite(self.id(), datatype, ALL, ALL, H5P_DEFAULT, values) })
    }

    /// # Safety
    /// `values` holds `count` elements, as `datatype`.
    pub unsafe fn write_box(
        &self,
        start: &[hsize_t],
        count: &[hsize_t],
        datatype: hid_t,
        transfer: hid_t,
        values: *const c_void,
    ) -> Result<()> {
        let memory = Space::simple(count)?;
        let file = self.space()?.with_box(start, count)?;
        // SAFETY: the caller's contract.
        done(unsafe { H5Dwrite(self.id(), datatype, memory.id(), file.id(), transfer, values) })
    }

    /// The length of a dataset that is a list of records.
    pub fn records(&self) -> Result<hsize_t> {
        match self.dims()?[..] {
            [len] => Ok(len),
            ref dims => Err(ApiError::bad_value("the table", format!("it has {} dimensions, not 1", dims.len()))),
        }
    }

    /// Returns the number of records, if `count` from `start` are among them.
    pub fn check_records(&self, start: hsize_t, count: hsize_t) -> Result<hsize_t> {
        let len = self.records()?;
        if start.checked_add(count).is_none_or(|end| end > len) {
            return Err(ApiError::bad_range(
                "the request",
                format!("it is for {count} records from {start}, of {len}"),
            ));
        }
        Ok(len)
    }

    /// Makes room for `count` more records, and returns the number of the first.
    pub fn grow(&self, count: hsize_t) -> Result<hsize_t> {
        let len = self.records()?;
        self.resize(&[len.checked_add(count).ok_or(ApiError::bad_range("nrecords", "the length would overflow"))?])?;
        Ok(len)
    }

    /// # Safety
    /// `values` has room for `count` elements, as `datatype`.
    pub unsafe fn read_records(
        &self,
        start: hsize_t,
        count: hsize_t,
        datatype: &Type,
        values: *mut c_void,
    ) -> Result<()> {
        self.check_records(start, count)?;
        let memory = Space::simple(&[count])?;
        let file = self.space()?.with_box(&[start], &[count])?;
        // SAFETY: the caller's contract.
        done(unsafe { H5Dread(self.id(), datatype.id(), memory.id(), file.id(), H5P_DEFAULT, values) })
    }

    /// # Safety
    /// `values` holds `count` elements, as `datatype`.
    pub unsafe fn write_records(
        &self,
        start: hsize_t,
        count: hsize_t,
        datatype: &Type,
        values: *const c_void,
    ) -> Result<()> {
        self.check_records(start, count)?;
        // SAFETY: the caller's contract.
        unsafe { self.write_box(&[start], &[count], datatype.id(), H5P_DEFAULT, values) }
    }

    /// # Safety
    /// As [`Dataset::write_records`].
    pub unsafe fn append_records(&self, count: hsize_t, datatype: &Type, values: *const c_void) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        args::not_null(values, "the records")?;
        // SAFETY: the caller's contract.
        unsafe { self.write_records(self.grow(count)?, count, datatype, values) }
    }
}

impl Attribute {
    pub fn exists(owner: hid_t, name: &CStr) -> Result<bool> {
        // SAFETY: `name` is a string.
        truth(unsafe { H5Aexists(owner, name.as_ptr()) })
    }

    pub fn open(owner: hid_t, name: &CStr) -> Result<Self> {
        // SAFETY: `name` is a string.
        Self::new(unsafe { H5Aopen(owner, name.as_ptr(), H5P_DEFAULT) })
    }

    pub fn find(owner: hid_t, name: &CStr) -> Result<Option<Self>> {
        Self::exists(owner, name)?.then(|| Self::open(owner, name)).transpose()
    }

    /// Succeeds if there is no such attribute.
    pub fn remove(owner: hid_t, name: &CStr) -> Result<()> {
        // SAFETY: `name` is a string.
        if Self::exists(owner, name)? { done(unsafe { H5Adelete(owner, name.as_ptr()) }) } else { Ok(()) }
    }

    /// Makes an attribute, in place of any with that name.
    ///
    /// # Safety
    /// `values` is null or holds every element of `space`, as `datatype`.
    pub unsafe fn set(owner: hid_t, name: &CStr, datatype: hid_t, space: &Space, values: *const c_void) -> Result<()> {
        // Checked first, so that a bad call does not cost the old value.
        args::not_null(values, "the attribute's value")?;
        Self::remove(owner, name)?;
        // SAFETY: the caller's contract, and `name` is a string.
        unsafe {
            Self::new(H5Acreate2(owner, name.as_ptr(), datatype, space.id(), H5P_DEFAULT, H5P_DEFAULT))?
                .write(datatype, values)
        }
    }

    pub fn set_text(owner: hid_t, name: &CStr, text: &CStr) -> Result<()> {
        let string = Type::string(text.count_bytes() + 1)?;
        // SAFETY: the type has the size of the text.
        unsafe { Self::set(owner, name, string.id(), &Space::scalar()?, text.as_ptr().cast()) }
    }

    pub fn space(&self) -> Result<Space> {
        Space::new(H5Aget_space(self.id()))
    }

    pub fn datatype(&self) -> Result<Type> {
        Type::new(H5Aget_type(self.id()))
    }

    /// # Safety
    /// `values` has room for every element, as `datatype`.
    pub unsafe fn read(&self, datatype: hid_t, values: *mut c_void) -> Result<()> {
        // SAFETY: the caller's contract.
        done(unsafe { H5Aread(self.id(), datatype, values) })
    }

    /// # Safety
    /// `values` holds every element, as `datatype`.
    pub unsafe fn write(&self, datatype: hid_t, values: *const c_void) -> Result<()> {
        // SAFETY: the caller's contract.
        done(unsafe { H5Awrite(self.id(), datatype, values) })
    }

    /// Every element, whatever the file says their number is.
    ///
    /// # Safety
    /// `datatype` describes a `T`.
    pub unsafe fn values<T: Clone>(&self, datatype: hid_t, blank: T) -> Result<Vec<T>> {
        let mut values = vec![blank; self.space()?.elements()?];
        // SAFETY: the caller's contract.
        unsafe { self.read(datatype, values.as_mut_ptr().cast()) }?;
        Ok(values)
    }

    /// The strings of an attribute, of fixed or variable length. One of another class has none.
    pub fn texts(&self) -> Result<Vec<Option<CString>>> {
        let datatype = self.datatype()?;
        if datatype.class()? != class::STRING {
            return Ok(Vec::new());
        }
        if truth(H5Tis_variable_str(datatype.id()))? {
            // SAFETY: each element is null or a string from `malloc`.
            let pointers = unsafe { self.values(datatype.id(), ptr::null_mut()) }?;
            // SAFETY: as above.
            return Ok(pointers.into_iter().map(|text| unsafe { take_string(text) }).collect());
        }
        let size = datatype.size()?;
        let mut bytes = vec![0u8; size * self.space()?.elements()?];
        // SAFETY: there is room for every element.
        unsafe { self.read(datatype.id(), bytes.as_mut_ptr().cast()) }?;
        Ok(bytes.chunks(size).map(|text| CString::new(text.split(|&byte| byte == 0).next()?).ok()).collect())
    }

    /// The string that the attribute `name` holds, if there is one.
    pub fn text(owner: hid_t, name: &CStr) -> Result<Option<CString>> {
        let Some(attribute) = Self::find(owner, name)? else { return Ok(None) };
        Ok(attribute.texts()?.into_iter().next().flatten())
    }
}

/// A creation list for records in chunks of `chunk`, deflated if there is a `level`.
pub fn chunked(chunk: hsize_t, level: Option<c_uint>) -> Result<Id> {
    let creation = Id::new(H5Pcreate(Builtin::DatasetCreate.class_id()))?;
    // SAFETY: the rank is 1.
    done(unsafe { H5Pset_chunk(creation.get(), 1, &chunk) })?;
    level.map_or(Ok(()), |level| done(H5Pset_deflate(creation.get(), level)))?;
    Ok(creation)
}

/// # Safety
/// `text` is null or a string from `malloc`, which is not used again.
pub unsafe fn take_string(text: *mut c_char) -> Option<CString> {
    // SAFETY: the caller's contract.
    unsafe {
        let copy = args::optional_string(text).map(CStr::to_owned);
        libc::free(text.cast());
        copy
    }
}

const OBJECT_REFERENCE: c_int = 0;

/// The address of an object's header, which is what an object reference holds.
pub fn reference(location: hid_t, name: &CStr) -> Result<haddr_t> {
    let mut address: haddr_t = 0;
    // SAFETY: an object reference is an address, and `name` is a string.
    done(unsafe { H5Rcreate((&raw mut address).cast(), location, name.as_ptr(), OBJECT_REFERENCE, H5I_INVALID_HID) })?;
    Ok(address)
}

pub fn dereference(location: hid_t, address: haddr_t) -> Result<Id> {
    // SAFETY: an object reference is an address.
    Id::new(unsafe { H5Rdereference2(location, H5P_DEFAULT, OBJECT_REFERENCE, (&raw const address).cast()) })
}
