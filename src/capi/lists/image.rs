//! The program's functions for managing the memory of a file's image, and the image as they hold it.

use std::cell::Cell;
use std::ptr;
use std::rc::Rc;

use crate::capi::types::*;
use crate::capi::{ApiError, Major, Minor, Result, args};

/// `H5FD_file_image_op_t`: why a callback is being run.
pub type Occasion = c_int;
pub const PROPERTY_LIST_SET: Occasion = 1;
pub(super) const PROPERTY_LIST_COPY: Occasion = 2;
pub const PROPERTY_LIST_GET: Occasion = 3;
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
    pub unsafe fn duplicate(&self) -> Result<Self> {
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
pub struct ProgramImage {
    pub memory: *mut c_void,
    pub callbacks: Rc<ImageCallbacks>,
    /// What the callback that frees it is told.
    pub end: Cell<Occasion>,
}

impl ProgramImage {
    /// # Safety
    /// `source` has `size` bytes.
    pub unsafe fn new(
        callbacks: Rc<ImageCallbacks>,
        source: *const c_void,
        size: size_t,
        occasion: Occasion,
    ) -> Result<Rc<Self>> {
        // SAFETY: the caller's contract.
        let memory = unsafe { callbacks.copy(source, size, occasion) }?;
        Ok(Rc::new(Self { memory, callbacks, end: PROPERTY_LIST_CLOSE.into() }))
    }
}

/// A list compares the image's bytes, wherever they are.
impl PartialEq for ProgramImage {
    fn eq(&self, other: &Self) -> bool {
        self.callbacks == other.callbacks
    }
}

impl Drop for ProgramImage {
    fn drop(&mut self) {
        // SAFETY: the memory came from these callbacks.
        unsafe { self.callbacks.free(self.memory, self.end.get()) };
    }
}
