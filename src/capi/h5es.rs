//! H5ES: event sets. `H5ES_NONE` answers as a set that is empty.

use std::ptr;
use std::rc::Rc;
use std::time::Duration;

use super::error_stack::Stack;
use super::event_set::{EventSet, H5ES_NONE, H5ES_event_complete_func_t, H5ES_event_insert_func_t, UNKNOWN_TIME};
use super::types::*;
use super::{Library, Result, api_call, args};

#[repr(C)]
pub struct H5ES_err_info_t {
    api_name: *mut c_char,
    api_args: *mut c_char,
    app_file_name: *mut c_char,
    app_func_name: *mut c_char,
    app_line_num: c_uint,
    op_ins_count: u64,
    op_ins_ts: u64,
    op_exec_ts: u64,
    op_exec_time: u64,
    err_stack_id: hid_t,
}

fn set_of(lib: &Library, id: hid_t) -> Result<Rc<EventSet>> {
    if id == H5ES_NONE { Ok(Rc::default()) } else { lib.get(id) }
}

/// The set, without the operations that end within this many nanoseconds.
fn set_after(lib: &Library, id: hid_t, nanoseconds: u64) -> Result<Rc<EventSet>> {
    let set = set_of(lib, id)?;
    set.wait(lib, Duration::from_nanos(nanoseconds)).map(|()| set)
}

/// Creates an event set.
#[unsafe(no_mangle)]
pub extern "C" fn H5EScreate() -> hid_t {
    api_call("H5EScreate", |lib| Ok(lib.register(EventSet::default())))
}

unsafe fn wait(lib: &Library, id: hid_t, nanoseconds: u64, left: *mut size_t, has_failed: *mut bool) -> Result<()> {
    let set = set_after(lib, id, nanoseconds)?;
    // SAFETY: each pointer is null or has room.
    unsafe {
        args::put_optional(left, set.count());
        args::put_optional(has_failed, !has_failed.is_null() && set.tell_failures() > 0);
    }
    Ok(())
}

/// Waits for the operations in a set, for at most `timeout` nanoseconds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5ESwait(
    es_id: hid_t,
    timeout: u64,
    num_in_progress: *mut size_t,
    err_occurred: *mut bool,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5ESwait", |lib| unsafe { wait(lib, es_id, timeout, num_in_progress, err_occurred) })
}

/// Cancels nothing, since later calls and other ranks rely on each operation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5EScancel(es_id: hid_t, num_not_canceled: *mut size_t, err_occurred: *mut bool) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5EScancel", |lib| unsafe { wait(lib, es_id, 0, num_not_canceled, err_occurred) })
}

/// Defines exports that give one fact of a set.
macro_rules! facts {
    ($($(#[$doc:meta])* $name:ident($out:ident: $type:ty) = $fact:expr;)*) => {$(
        $(#[$doc])*
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(es_id: hid_t, $out: *mut $type) -> herr_t {
            let fact: fn(&EventSet) -> $type = $fact;
            // SAFETY: the pointer is null or has room.
            api_call(stringify!($name), |lib| set_after(lib, es_id, 0).map(|set| unsafe { args::put_optional($out, fact(&set)) }))
        }
    )*};
}

facts! {
    /// Gives the number of operations in a set that have not ended.
    H5ESget_count(count: size_t) = EventSet::count;
    /// Gives the number that the next operation to enter a set would have.
    H5ESget_op_counter(counter: u64) = |set| set.counter.get();
    /// Tells whether an operation in a set has failed.
    H5ESget_err_status(err_occurred: bool) = |set| set.tell_failures() > 0;
    /// Gives the number of failed operations in a set.
    H5ESget_err_count(num_errs: size_t) = EventSet::tell_failures;
}

/// Describes the failed operations in a set, which then leave it, and gives how many it described.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5ESget_err_info(
    es_id: hid_t,
    num_err_info: size_t,
    err_info: *mut H5ES_err_info_t,
    err_cleared: *mut size_t,
) -> herr_t {
    api_call("H5ESget_err_info", |lib| {
        let set = set_after(lib, es_id, 0)?;
        let count = set.tell_failures().min(num_err_info);
        for index in 0..count {
            args::not_null(err_info, "err_info")?;
            let event = set.failed.borrow_mut().pop_front().expect("it has been counted");
            let info = H5ES_err_info_t {
                api_name: args::allocated_string(event.origin.call.as_bytes())?,
                api_args: args::allocated_string(b"")?,
                app_file_name: args::allocated_string(event.origin.file.as_bytes())?,
                app_func_name: args::allocated_string(event.origin.function.as_bytes())?,
                app_line_num: event.origin.line,
                op_ins_count: event.number,
                op_ins_ts: event.inserted,
                op_exec_ts: UNKNOWN_TIME,
                op_exec_time: UNKNOWN_TIME,
                err_stack_id: event.error_stack(lib)?,
            };
            // SAFETY: the array has `num_err_info` members.
            unsafe { err_info.add(index).write(info) };
        }
        // SAFETY: the pointer is null or has room.
        unsafe { args::put_optional(err_cleared, count) };
        Ok(())
    })
}

/// Frees what `H5ESget_err_info` described.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5ESfree_err_info(num_err_info: size_t, err_info: *mut H5ES_err_info_t) -> herr_t {
    api_call("H5ESfree_err_info", |lib| {
        args::not_null(err_info, "err_info")?;
        // SAFETY: the caller's contract.
        let infos = unsafe { args::array(err_info, num_err_info, "err_info") }?;
        let free = |info: &H5ES_err_info_t| {
            for text in [info.api_name, info.api_args, info.app_file_name, info.app_func_name] {
                // SAFETY: `H5ESget_err_info` has allocated it.
                unsafe { libc::free(text.cast()) };
            }
            lib.close::<Stack>(info.err_stack_id)
        };
        infos.iter().map(free).fold(Ok(()), Result::and)
    })
}

/// Gives the number of operations in a set that have not ended. None has a connector's request.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5ESget_requests(
    es_id: hid_t,
    _order: c_int,
    connector_ids: *mut hid_t,
    requests: *mut *mut c_void,
    array_len: size_t,
    count: *mut size_t,
) -> herr_t {
    api_call("H5ESget_requests", |lib| {
        let active = set_after(lib, es_id, 0)?.count();
        let listed = active.min(array_len);
        // SAFETY: each array is null or has `array_len` members, and `count` is null or has room.
        unsafe {
            args::put_array(connector_ids, &vec![H5I_INVALID_HID; listed]);
            args::put_array(requests, &vec![ptr::null_mut(); listed]);
            args::put_optional(count, active);
        }
        Ok(())
    })
}

/// Sets the function to run when an operation enters a set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5ESregister_insert_func(
    es_id: hid_t,
    func: H5ES_event_insert_func_t,
    ctx: *mut c_void,
) -> herr_t {
    api_call("H5ESregister_insert_func", |lib| set_of(lib, es_id).map(|set| set.on_insert.set((func, ctx))))
}

/// Sets the function to run when a call on a set finds that an operation has ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5ESregister_complete_func(
    es_id: hid_t,
    func: H5ES_event_complete_func_t,
    ctx: *mut c_void,
) -> herr_t {
    api_call("H5ESregister_complete_func", |lib| set_of(lib, es_id).map(|set| set.on_complete.set((func, ctx))))
}

/// Waits for the operations in a set, and closes it.
#[unsafe(no_mangle)]
pub extern "C" fn H5ESclose(es_id: hid_t) -> herr_t {
    api_call("H5ESclose", |lib| if es_id == H5ES_NONE { Ok(()) } else { lib.close::<EventSet>(es_id) })
}
