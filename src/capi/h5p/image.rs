//! The image that an in-memory file starts with, and the program's functions for managing its memory.

use std::rc::Rc;
use std::{mem, ptr};

use crate::capi::args::require;
use crate::capi::lists::{
    FileAccessList, H5FD_file_image_callbacks_t, ImageCallbacks, PROPERTY_LIST_GET, PROPERTY_LIST_SET, ProgramImage,
    edit_list, inspect_list,
};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Major, Minor, Result, api_call, args};

/// A copy of the list, since the program's callbacks may not run while it is borrowed.
fn snapshot(lib: &Library, fapl_id: hid_t) -> Result<FileAccessList> {
    inspect_list(lib, fapl_id, |list: &FileAccessList| Ok(list.clone()))
}

/// Sets the contents that an in-memory file starts with. Null and zero remove them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_file_image(fapl_id: hid_t, buf_ptr: *mut c_void, buf_len: size_t) -> herr_t {
    api_call("H5Pset_file_image", |lib| {
        require(buf_ptr.is_null() == (buf_len == 0), "buf_len", "it must be zero exactly when buf_ptr is null")?;
        let mut new = snapshot(lib, fapl_id)?;
        (new.engine.image, new.program_image) = (None, None);
        if buf_len > 0 {
            // SAFETY: `buf_ptr` has `buf_len` bytes.
            new.engine.image = Some(unsafe { args::array::<u8>(buf_ptr.cast(), buf_len, "buf_ptr") }?.into());
            if let Some(callbacks) = new.image_callbacks.clone() {
                // SAFETY: as above.
                new.program_image = Some(unsafe { ProgramImage::new(callbacks, buf_ptr, buf_len, PROPERTY_LIST_SET) }?);
            }
        }
        let old = edit_list(lib, fapl_id, |list| Ok(mem::replace(list, new)))?;
        old.program_image.inspect(|image| image.end.set(PROPERTY_LIST_SET));
        Ok(())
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
        let bytes = list.engine.image.as_deref().unwrap_or_default();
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
        if snapshot(lib, fapl_id)?.engine.image.is_some() {
            let text = "the callbacks must be set before the image";
            return Err(ApiError::refused(Major::PLIST, Minor::SETDISALLOWED, text));
        }
        // SAFETY: `callbacks_ptr` is null or points to the structure.
        let given = unsafe { args::input(callbacks_ptr, "callbacks_ptr") }?;
        let is_managed = given.udata.is_null() || given.udata_copy.is_some() && given.udata_free.is_some();
        require(is_managed, "callbacks_ptr", "udata needs udata_copy and udata_free")?;
        // SAFETY: as above.
        let new = Rc::new(ImageCallbacks(unsafe { given.duplicate() }?));
        edit_list(lib, fapl_id, |list: &mut FileAccessList| Ok(list.image_callbacks.replace(new))).map(drop)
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
