//! `H5LTopen_file_image`: a file in the program's memory.

use std::cell::Cell;
use std::ffi::CString;
use std::ptr;
use std::rc::Rc;

use super::exports::*;
use super::handle::{Id, checked, done};
use crate::capi::lists::{Builtin, H5FD_file_image_callbacks_t};
use crate::capi::types::*;
use crate::capi::{ApiError, State, api_call, args};

const OPEN_RW: c_uint = 1;
const DONT_COPY: c_uint = 2;
const DONT_RELEASE: c_uint = 4;

/// How many files `H5LTopen_file_image` has named.
#[derive(Default)]
struct ImagesOpened(Cell<u64>);

impl State for ImagesOpened {}

/// A buffer that the library is to use in place. Each holder of the callbacks' data has one count of its `Rc`.
struct Lent {
    memory: Cell<*mut c_void>,
    size: Cell<size_t>,
    is_ours: Cell<bool>,
}

impl Drop for Lent {
    fn drop(&mut self) {
        if self.is_ours.get() {
            // SAFETY: the program gave up this buffer, which came from `malloc`.
            unsafe { libc::free(self.memory.get()) };
        }
    }
}

unsafe extern "C" fn lend(size: size_t, _: c_int, lent: *mut c_void) -> *mut c_void {
    // SAFETY: the data is a live `Lent`.
    let lent = unsafe { &*lent.cast::<Lent>() };
    if size <= lent.size.get() { lent.memory.get() } else { ptr::null_mut() }
}

unsafe extern "C" fn copy(to: *mut c_void, from: *const c_void, size: size_t, _: c_int, _: *mut c_void) -> *mut c_void {
    // SAFETY: both have `size` bytes.
    if ptr::eq(to, from) { to } else { unsafe { libc::memmove(to, from, size) } }
}

unsafe extern "C" fn resize(_: *mut c_void, size: size_t, occasion: c_int, data: *mut c_void) -> *mut c_void {
    // SAFETY: the data is a live `Lent`, and a buffer that is ours came from `malloc`.
    unsafe {
        let lent = &*data.cast::<Lent>();
        if !lent.is_ours.get() {
            return lend(size, occasion, data);
        }
        let moved = libc::realloc(lent.memory.get(), size.max(1));
        if !moved.is_null() {
            lent.memory.set(moved);
            lent.size.set(size);
        }
        moved
    }
}

unsafe extern "C" fn give_back(_: *mut c_void, _: c_int, _: *mut c_void) -> herr_t {
    0
}

unsafe extern "C" fn hold(lent: *mut c_void) -> *mut c_void {
    // SAFETY: the data is a live `Lent` in an `Rc`.
    unsafe { Rc::increment_strong_count(lent.cast::<Lent>()) };
    lent
}

unsafe extern "C" fn let_go(lent: *mut c_void) -> herr_t {
    // SAFETY: gives up the count that `hold` took.
    unsafe { Rc::decrement_strong_count(lent.cast::<Lent>()) };
    0
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5LTopen_file_image(buf_ptr: *mut c_void, buf_size: size_t, flags: c_uint) -> hid_t {
    api_call("H5LTopen_file_image", |lib| {
        args::not_null(buf_ptr, "buf_ptr")?;
        if flags & !(OPEN_RW | DONT_COPY | DONT_RELEASE) != 0 {
            return Err(ApiError::bad_value("flags", format!("{flags:#x} has unknown bits")));
        }
        let access = Id::new(H5Pcreate(Builtin::FileAccess.class_id()))?;
        done(H5Pset_fapl_core(access.get(), (buf_size / 10).max(64 << 10), false))?;
        let lent = Rc::new(Lent { memory: buf_ptr.into(), size: buf_size.into(), is_ours: false.into() });
        if flags & DONT_COPY != 0 {
            let mut callbacks = H5FD_file_image_callbacks_t {
                image_malloc: Some(lend),
                image_memcpy: Some(copy),
                image_realloc: Some(resize),
                image_free: Some(give_back),
                udata_copy: Some(hold),
                udata_free: Some(let_go),
                udata: Rc::as_ptr(&lent).cast_mut().cast(),
            };
            // SAFETY: the callbacks take a `Lent`.
            done(unsafe { H5Pset_file_image_callbacks(access.get(), &raw mut callbacks) })?;
        }
        // Files in memory are told apart by name.
        let ImagesOpened(opened) = lib.state();
        let number = opened.replace(opened.get() + 1);
        let name = CString::new(format!("file_image_{number}")).unwrap_or_default();
        // SAFETY: the caller's contract. `OPEN_RW` is also `H5F_ACC_RDWR`.
        let file = unsafe {
            done(H5Pset_file_image(access.get(), buf_ptr, buf_size))?;
            checked(H5Fopen(name.as_ptr(), flags & OPEN_RW, access.get()))?
        };
        lent.is_ours.set(flags & (DONT_COPY | DONT_RELEASE) == DONT_COPY);
        Ok(file)
    })
}
