//! The image that an in-memory file starts with, and the program's functions for managing its memory.

use std::rc::Rc;
use std::{mem, ptr};

use super::{FileAccessList, require};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Major, Minor, Result, api_call, args};

/// `H5FD_file_image_op_t`: why a callback is being run.
pub type Occasion = c_int;
const PROPERTY_LIST_SET: Occasion = 1;
const PROPERTY_LIST_GET: Occasion = 3;
const PROPERTY_LIST_CLOSE: Occasion = 4;

#[repr(C)]
#[derive(Clone, Copy, Default, PartialEq)]
pub struct H5FD_file_image_callbacks_t {
    pub image_malloc: Option<unsafe extern "C" fn(size_t, Occasion, *mut c_void) -> *mut c_void>,
    pub image_memcpy:
        Option<unsafe extern "C" fn(*mut c_void, *const c_void, size_t, Occasion, *mut c_void) -> *mut c_void>,
    pub image_realloc: Option<unsafe extern "C" fn(*mut c_void, size_t, Occasion, *mut c_void) -> *mut c_void>,
    pub image_free: Option<unsafe extern "C" fn(*mut c_void, Occasion, *mut c_void) -> herr_t>,
    pub udata_copy: Option<unsafe extern "C" fn(*mut c_void) -> *mut c_void>,
    pub udata_free: Option<unsafe extern "C" fn(*mut c_void) -> herr_t>,
    pub udata: *mut c_void,
}

impl H5FD_file_image_callbacks_t {
    /// The same functions, with a copy of the data for the receiver to free.
    ///
    /// # Safety
    /// The structure is as `H5Pset_file_image_callbacks` requires.
    unsafe fn duplicate(&self) -> Result<Self> {
        let Some(copy) = self.udata_copy.filter(|_| !self.udata.is_null()) else { return Ok(*self) };
        // SAFETY: the caller's contract.
        let udata = unsafe { copy(self.udata) };
        if udata.is_null() { Err(failed("udata_copy")) } else { Ok(Self { udata, ..*self }) }
    }
}

fn failed(callback: &str) -> ApiError {
    ApiError::refused(Major::PLIST, Minor::CALLBACK, format!("the {callback} callback returned null"))
}

/// The program's functions, with a copy of their data that is freed on drop.
#[derive(Default, PartialEq)]
pub struct ImageCallbacks(pub H5FD_file_image_callbacks_t);

impl ImageCallbacks {
    /// Copies `size` bytes into memory of the program's choosing, or of `malloc`'s.
    ///
    /// # Safety
    /// `source` has `size` bytes.
    pub unsafe fn copy(&self, source: *const c_void, size: size_t, occasion: Occasion) -> Result<*mut c_void> {
        let H5FD_file_image_callbacks_t { image_malloc, image_memcpy, udata, .. } = self.0;
        // SAFETY: the caller's contract, and that of `H5Pset_file_image_callbacks`.
        unsafe {
            let copy = image_malloc.map_or_else(|| args::allocate(size), |malloc| Ok(malloc(size, occasion, udata)))?;
            if copy.is_null() {
                return Err(failed("image_malloc"));
            }
            match image_memcpy {
                Some(memcpy) if memcpy(copy, source, size, occasion, udata).is_null() => {
                    self.free(copy, occasion);
                    return Err(failed("image_memcpy"));
                }
                Some(_) => {}
                None => ptr::copy(source.cast::<u8>(), copy.cast(), size),
            }
            Ok(copy)
        }
    }

    /// # Safety
    /// `image` came from [`ImageCallbacks::copy`], and is not used again.
    pub unsafe fn free(&self, image: *mut c_void, occasion: Occasion) {
        // SAFETY: the caller's contract.
        unsafe {
            match self.0.image_free {
                Some(free) => _ = free(image, occasion, self.0.udata),
                None => libc::free(image),
            }
        }
    }
}

impl Drop for ImageCallbacks {
    fn drop(&mut self) {
        if let Some(free) = self.0.udata_free.filter(|_| !self.0.udata.is_null()) {
            // SAFETY: the data is our copy.
            unsafe { free(self.0.udata) };
        }
    }
}

/// The image as the program's callbacks hold it. They count on being told when the last list lets go.
#[derive(PartialEq)]
pub(super) struct ProgramImage {
    memory: *mut c_void,
    callbacks: Rc<ImageCallbacks>,
}

impl Drop for ProgramImage {
    fn drop(&mut self) {
        // SAFETY: the memory came from these callbacks.
        unsafe { self.callbacks.free(self.memory, PROPERTY_LIST_CLOSE) };
    }
}

impl FileAccessList {
    /// Where the image is, as the program's callbacks know it, and its size.
    pub fn image(&self) -> Option<(*const c_void, usize)> {
        let bytes = self.model.image.as_ref()?;
        Some((
            self.program_image.as_ref().map_or(bytes.as_ptr().cast(), |image| image.memory.cast_const()),
            bytes.len(),
        ))
    }

    /// What an open file keeps of its list.
    pub fn without_image(&self) -> Self {
        let mut list = self.clone();
        (list.model.image, list.program_image, list.image_callbacks) = (None, None, None);
        list
    }
}

/// A copy of the list, since the program's callbacks may not run while it is borrowed.
fn snapshot(lib: &Library, fapl_id: hid_t) -> Result<FileAccessList> {
    lib.inspect(fapl_id, |list: &FileAccessList| Ok(list.clone()))
}

/// Sets the contents that an in-memory file starts with. Null and zero remove them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_file_image(fapl_id: hid_t, buf_ptr: *mut c_void, buf_len: size_t) -> herr_t {
    api_call("H5Pset_file_image", |lib| {
        require(buf_ptr.is_null() == (buf_len == 0), "buf_len", "it must be zero exactly when buf_ptr is null")?;
        let mut new = snapshot(lib, fapl_id)?;
        (new.model.image, new.program_image) = (None, None);
        if buf_len > 0 {
            // SAFETY: `buf_ptr` has `buf_len` bytes.
            new.model.image = Some(unsafe { args::array::<u8>(buf_ptr.cast(), buf_len, "buf_ptr") }?.into());
            if let Some(callbacks) = new.image_callbacks.clone() {
                // SAFETY: as above.
                let memory = unsafe { callbacks.copy(buf_ptr, buf_len, PROPERTY_LIST_SET) }?;
                new.program_image = Some(Rc::new(ProgramImage { memory, callbacks }));
            }
        }
        lib.edit(fapl_id, |list| Ok(mem::replace(list, new))).map(drop)
    })
}

/// Gives a copy of the image, for the caller to free, and its size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_file_image(
    fapl_id: hid_t,
    buf_ptr_ptr: *mut *mut c_void,
    buf_len_ptr: *mut size_t,
) -> herr_t {
    api_call("H5Pget_file_image", |lib| {
        let list = snapshot(lib, fapl_id)?;
        let bytes = list.model.image.as_deref().unwrap_or_default();
        // SAFETY: either source has all of the image's bytes, and the two results are null or have room.
        unsafe {
            let copy = match &list.program_image {
                _ if bytes.is_empty() || buf_ptr_ptr.is_null() => ptr::null_mut(),
                Some(image) => image.callbacks.copy(image.memory, bytes.len(), PROPERTY_LIST_GET)?,
                None => ImageCallbacks::default().copy(bytes.as_ptr().cast(), bytes.len(), PROPERTY_LIST_GET)?,
            };
            args::put_optional(buf_ptr_ptr, copy);
            args::put_optional(buf_len_ptr, bytes.len());
        }
        Ok(())
    })
}

/// Sets the functions that manage the memory of an image.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_file_image_callbacks(
    fapl_id: hid_t,
    callbacks_ptr: *mut H5FD_file_image_callbacks_t,
) -> herr_t {
    api_call("H5Pset_file_image_callbacks", |lib| {
        if snapshot(lib, fapl_id)?.model.image.is_some() {
            let text = "the callbacks must be set before the image";
            return Err(ApiError::refused(Major::PLIST, Minor::SETDISALLOWED, text));
        }
        // SAFETY: `callbacks_ptr` is null or points to the structure.
        let given = unsafe { args::input(callbacks_ptr, "callbacks_ptr") }?;
        let is_managed = given.udata.is_null() || given.udata_copy.is_some() && given.udata_free.is_some();
        require(is_managed, "callbacks_ptr", "udata needs udata_copy and udata_free")?;
        // SAFETY: as above.
        let new = Rc::new(ImageCallbacks(unsafe { given.duplicate() }?));
        lib.edit(fapl_id, |list: &mut FileAccessList| Ok(list.image_callbacks.replace(new))).map(drop)
    })
}

/// Gives the functions that manage the memory of an image, with a copy of their data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_file_image_callbacks(
    fapl_id: hid_t,
    callbacks_ptr: *mut H5FD_file_image_callbacks_t,
) -> herr_t {
    api_call("H5Pget_file_image_callbacks", |lib| {
        args::not_null(callbacks_ptr, "callbacks_ptr")?;
        let callbacks = snapshot(lib, fapl_id)?.image_callbacks.unwrap_or_default();
        // SAFETY: the callbacks were checked when they were set, and `callbacks_ptr` has room.
        unsafe { args::put(callbacks_ptr, callbacks.0.duplicate()?, "callbacks_ptr") }
    })
}
