//! H5: the library as a whole.

use std::ptr;
use std::sync::atomic::AtomicBool;

use super::shutdown::shut_down;
use super::types::*;
use super::{ApiError, api_call, api_call_keeping_errors, args, release};

/// HDF5 2.x's headers call `H5open` before they read a global unless this is set. Ours are constants.
#[unsafe(no_mangle)]
pub static H5_libinit_g: AtomicBool = AtomicBool::new(true);

/// Read together with [`H5_libinit_g`].
#[unsafe(no_mangle)]
pub static H5_libterm_g: AtomicBool = AtomicBool::new(false);

pub type H5_atclose_func_t = Option<unsafe extern "C" fn(ctx: *mut c_void)>;

/// Starts the library, as any other call would.
#[unsafe(no_mangle)]
pub extern "C" fn H5open() -> herr_t {
    // Older headers call this wherever a program names a constant, an error code included.
    api_call_keeping_errors("H5open", |_| Ok(()))
}

/// Closes every file and identifier. The library can be used again afterwards.
#[unsafe(no_mangle)]
pub extern "C" fn H5close() -> herr_t {
    api_call("H5close", shut_down)
}

/// Has `H5close` call `func` first. Functions run in the reverse of the order that they were given in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5atclose(func: H5_atclose_func_t, ctx: *mut c_void) -> herr_t {
    api_call("H5atclose", |lib| {
        lib.farewells.borrow_mut().push((func.ok_or(ApiError::Null("func"))?, ctx));
        Ok(())
    })
}

/// Keeps `exit` from calling `H5close`.
#[unsafe(no_mangle)]
pub extern "C" fn H5dont_atexit() -> herr_t {
    // Stock fails a second call without a word, and its C++ library makes several.
    api_call("H5dont_atexit", |lib| Ok(if lib.stays_open_at_exit.replace(true) { -1 } else { 0 }))
}

/// Tells whether `H5close` is under way.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5is_library_terminating(is_terminating: *mut bool) -> herr_t {
    api_call_keeping_errors("H5is_library_terminating", |lib| {
        // SAFETY: `is_terminating` is null or has room.
        unsafe { args::put(is_terminating, lib.is_terminating.get(), "is_terminating") }
    })
}

/// Gives false: calls are serialised, but all threads share one error stack.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5is_library_threadsafe(is_ts: *mut bool) -> herr_t {
    // SAFETY: `is_ts` is null or has room.
    api_call_keeping_errors("H5is_library_threadsafe", |_| unsafe { args::put(is_ts, false, "is_ts") })
}

/// Gives the version of HDF5 that the caller was built for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5get_libversion(majnum: *mut c_uint, minnum: *mut c_uint, relnum: *mut c_uint) -> herr_t {
    api_call("H5get_libversion", |_| {
        for (out, number) in [majnum, minnum, relnum].into_iter().zip(release::version()) {
            // SAFETY: each is null or has room.
            unsafe { args::put_optional(out, number) };
        }
        Ok(())
    })
}

/// Succeeds: one library serves the headers of every release.
#[unsafe(no_mangle)]
pub extern "C" fn H5check_version(_majnum: c_uint, _minnum: c_uint, _relnum: c_uint) -> herr_t {
    H5open()
}

/// Succeeds: the library keeps no free lists to empty.
#[unsafe(no_mangle)]
pub extern "C" fn H5garbage_collect() -> herr_t {
    api_call("H5garbage_collect", |_| Ok(()))
}

/// Succeeds: the library keeps no free lists, so any limit holds.
#[unsafe(no_mangle)]
pub extern "C" fn H5set_free_list_limits(_: c_int, _: c_int, _: c_int, _: c_int, _: c_int, _: c_int) -> herr_t {
    api_call("H5set_free_list_limits", |_| Ok(()))
}

/// Gives zeros: the library keeps no free lists.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5get_free_list_sizes(
    reg_size: *mut size_t,
    arr_size: *mut size_t,
    blk_size: *mut size_t,
    fac_size: *mut size_t,
) -> herr_t {
    api_call("H5get_free_list_sizes", |_| {
        for out in [reg_size, arr_size, blk_size, fac_size] {
            // SAFETY: each is null or has room.
            unsafe { args::put_optional(out, 0) };
        }
        Ok(())
    })
}

// The three memory calls take no lock and leave the error stack alone: filters and error walkers use them.

/// Allocates memory that the library may free or resize. No bytes give null.
#[unsafe(no_mangle)]
pub extern "C" fn H5allocate_memory(size: size_t, clear: bool) -> *mut c_void {
    match (size, clear) {
        (0, _) => ptr::null_mut(),
        // SAFETY: neither has preconditions.
        (_, true) => unsafe { libc::calloc(1, size) },
        // SAFETY: as above.
        (_, false) => unsafe { libc::malloc(size) },
    }
}

/// Resizes memory from `H5allocate_memory`. No bytes free it and give null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5resize_memory(mem: *mut c_void, size: size_t) -> *mut c_void {
    // SAFETY: `mem` is null or came from `malloc`.
    unsafe {
        if size > 0 {
            return libc::realloc(mem, size);
        }
        libc::free(mem);
    }
    ptr::null_mut()
}

/// Frees memory that the library allocated for the caller.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5free_memory(mem: *mut c_void) -> herr_t {
    // SAFETY: `mem` is null or came from `malloc`.
    unsafe { libc::free(mem) };
    0
}
