//! H5E: the error stack.

use std::ffi::{CStr, CString};
use std::rc::Rc;
use std::{mem, ptr};

use libc::FILE;

use super::codes::OWN_CLASS;
use super::error_stack::{Class, H5E_DEFAULT, H5E_auto1_t, H5E_auto2_t, Handler, Held, Message, Record, Stack};
use super::types::*;
use super::{ApiError, Library, Major, Minor, Reply, Result, api_call, api_call_keeping_errors, args};

pub type H5E_type_t = c_int;
pub const H5E_MAJOR: H5E_type_t = 0;
pub const H5E_MINOR: H5E_type_t = 1;
const IS_MAJOR: &[(H5E_type_t, bool)] = &[(H5E_MAJOR, true), (H5E_MINOR, false)];

pub type H5E_direction_t = c_int;
pub const H5E_WALK_UPWARD: H5E_direction_t = 0;
pub const H5E_WALK_DOWNWARD: H5E_direction_t = 1;

pub type H5E_major_t = hid_t;
pub type H5E_minor_t = hid_t;

/// One record of an error stack.
#[repr(C)]
pub struct H5E_error2_t {
    pub cls_id: hid_t,
    pub maj_num: hid_t,
    pub min_num: hid_t,
    pub line: c_uint,
    pub func_name: *const c_char,
    pub file_name: *const c_char,
    pub desc: *const c_char,
}

/// One record of an error stack, without its class.
#[repr(C)]
pub struct H5E_error1_t {
    pub maj_num: H5E_major_t,
    pub min_num: H5E_minor_t,
    pub func_name: *const c_char,
    pub file_name: *const c_char,
    pub line: c_uint,
    pub desc: *const c_char,
}

pub type H5E_walk1_t =
    Option<unsafe extern "C" fn(n: c_int, err_desc: *mut H5E_error1_t, client_data: *mut c_void) -> herr_t>;
pub type H5E_walk2_t =
    Option<unsafe extern "C" fn(n: c_uint, err_desc: *const H5E_error2_t, client_data: *mut c_void) -> herr_t>;

/// Runs an export on the stack that `id` names. As in stock HDF5, naming another stack empties the current one.
#[track_caller]
fn on_stack<T: Reply>(name: &'static str, id: hid_t, body: impl FnOnce(&Library, &Stack) -> Result<T>) -> T::C {
    api_call_keeping_errors(name, |lib| match id {
        H5E_DEFAULT => body(lib, &lib.errors),
        _ => {
            lib.errors.clear();
            body(lib, &*lib.get::<Stack>(id)?)
        }
    })
}

/// Registers a library or program that will push errors of its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Eregister_class(
    cls_name: *const c_char,
    lib_name: *const c_char,
    version: *const c_char,
) -> hid_t {
    api_call("H5Eregister_class", |lib| {
        // SAFETY: each is null or a string.
        let owned = |text, name| unsafe { args::string(text, name) }.map(CString::from);
        let (name, library) = (owned(cls_name, "cls_name")?, owned(lib_name, "lib_name")?);
        Ok(lib.register(Class { name, library, version: owned(version, "version")? }))
    })
}

/// Closes an error class and its messages.
#[unsafe(no_mangle)]
pub extern "C" fn H5Eunregister_class(class_id: hid_t) -> herr_t {
    api_call("H5Eunregister_class", |lib| lib.close::<Class>(class_id))
}

/// Copies the name of an error class, and returns its length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Eget_class_name(class_id: hid_t, name: *mut c_char, size: size_t) -> ssize_t {
    api_call_keeping_errors("H5Eget_class_name", |lib| {
        // SAFETY: `name` is null or has `size` bytes.
        Ok(unsafe { args::put_string(name, size, lib.get::<Class>(class_id)?.name.to_bytes()) })
    })
}

/// Adds a major or minor message to an error class.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Ecreate_msg(cls: hid_t, msg_type: H5E_type_t, msg: *const c_char) -> hid_t {
    api_call("H5Ecreate_msg", |lib| {
        let is_major = args::choice(msg_type, IS_MAJOR, "msg_type")?;
        // SAFETY: `msg` is null or a string.
        let text = unsafe { args::string(msg, "msg") }?.into();
        lib.get::<Class>(cls)?;
        Ok(lib.register(Message { class: cls, is_major, text }))
    })
}

/// Closes an error message.
#[unsafe(no_mangle)]
pub extern "C" fn H5Eclose_msg(err_id: hid_t) -> herr_t {
    api_call("H5Eclose_msg", |lib| lib.close::<Message>(err_id))
}

/// Copies the text of an error message, and returns its length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Eget_msg(msg_id: hid_t, r#type: *mut H5E_type_t, msg: *mut c_char, size: size_t) -> ssize_t {
    api_call_keeping_errors("H5Eget_msg", |lib| {
        let message = lib.get::<Message>(msg_id)?;
        // SAFETY: each is null or has room.
        unsafe {
            args::put_optional(r#type, args::code_of(message.is_major, IS_MAJOR));
            Ok(args::put_string(msg, size, message.text.to_bytes()))
        }
    })
}

fn message_text(lib: &Library, id: hid_t, wanted: H5E_type_t) -> Result<*mut c_char> {
    let is_major = wanted == H5E_MAJOR;
    let message = lib.get::<Message>(id)?;
    if message.is_major != is_major {
        let text = if is_major { "the message is a minor one" } else { "the message is a major one" };
        return Err(ApiError::refused(Major::ERROR, Minor::CANTGET, text));
    }
    args::allocated_string(message.text.to_bytes())
}

/// Returns the text of a major message, for the caller to free.
#[unsafe(no_mangle)]
pub extern "C" fn H5Eget_major(maj: H5E_major_t) -> *mut c_char {
    api_call_keeping_errors("H5Eget_major", |lib| message_text(lib, maj, H5E_MAJOR))
}

/// Returns the text of a minor message, for the caller to free.
#[unsafe(no_mangle)]
pub extern "C" fn H5Eget_minor(min: H5E_minor_t) -> *mut c_char {
    api_call_keeping_errors("H5Eget_minor", |lib| message_text(lib, min, H5E_MINOR))
}

/// Creates an empty error stack.
#[unsafe(no_mangle)]
pub extern "C" fn H5Ecreate_stack() -> hid_t {
    api_call("H5Ecreate_stack", |lib| Ok(lib.register(Stack::default())))
}

fn append(destination: &Stack, source: &Stack) {
    source.records().into_iter().for_each(|record| destination.push(record));
}

/// Moves the current stack's records to a new stack.
#[unsafe(no_mangle)]
pub extern "C" fn H5Eget_current_stack() -> hid_t {
    api_call_keeping_errors("H5Eget_current_stack", |lib| {
        let Stack { handler, handler_data, is_v1, latest_v1, .. } = &lib.errors;
        let copy = Stack::default();
        copy.handler.set(handler.get());
        copy.handler_data.set(handler_data.get());
        copy.is_v1.set(is_v1.get());
        copy.latest_v1.set(latest_v1.get());
        append(&copy, &lib.errors);
        lib.errors.clear();
        Ok(lib.register(copy))
    })
}

/// Replaces the current stack's records with those of another stack, and closes that one.
#[unsafe(no_mangle)]
pub extern "C" fn H5Eset_current_stack(err_stack_id: hid_t) -> herr_t {
    on_stack("H5Eset_current_stack", err_stack_id, |lib, stack| {
        lib.errors.clear();
        append(&lib.errors, stack);
        close_stack(lib, err_stack_id)
    })
}

/// Adds the records of one stack to another.
#[unsafe(no_mangle)]
pub extern "C" fn H5Eappend_stack(dst_stack_id: hid_t, src_stack_id: hid_t, close_source_stack: bool) -> herr_t {
    api_call("H5Eappend_stack", |lib| {
        append(&*lib.get(dst_stack_id)?, &*lib.get(src_stack_id)?);
        if close_source_stack { close_stack(lib, src_stack_id) } else { Ok(()) }
    })
}

fn close_stack(lib: &Library, id: hid_t) -> Result<()> {
    if id == H5E_DEFAULT { Ok(()) } else { lib.close::<Stack>(id) }
}

/// Closes an error stack.
#[unsafe(no_mangle)]
pub extern "C" fn H5Eclose_stack(stack_id: hid_t) -> herr_t {
    api_call("H5Eclose_stack", |lib| close_stack(lib, stack_id))
}

/// Tells whether a stack is ignoring new records.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Eis_paused(stack_id: hid_t, is_paused: *mut bool) -> herr_t {
    // SAFETY: `is_paused` is null or has room.
    on_stack("H5Eis_paused", stack_id, |_, stack| unsafe { args::put(is_paused, stack.pauses.get() > 0, "is_paused") })
}

/// Makes a stack ignore new records until a matching `H5Eresume_stack`.
#[unsafe(no_mangle)]
pub extern "C" fn H5Epause_stack(stack_id: hid_t) -> herr_t {
    on_stack("H5Epause_stack", stack_id, |_, stack| {
        stack.pauses.set(stack.pauses.get().saturating_add(1));
        Ok(())
    })
}

/// Undoes one `H5Epause_stack`.
#[unsafe(no_mangle)]
pub extern "C" fn H5Eresume_stack(stack_id: hid_t) -> herr_t {
    on_stack("H5Eresume_stack", stack_id, |_, stack| {
        let left = stack.pauses.get().checked_sub(1);
        stack.pauses.set(left.ok_or(ApiError::refused(Major::ERROR, Minor::BADRANGE, "the stack is not paused"))?);
        Ok(())
    })
}

/// Returns how many records a stack holds. After a call that succeeded, the current stack holds none.
#[unsafe(no_mangle)]
pub extern "C" fn H5Eget_num(error_stack_id: hid_t) -> ssize_t {
    on_stack("H5Eget_num", error_stack_id, |_, stack| Ok(stack.len() as ssize_t))
}

/// `H5Epush2` once `shim.c` has formatted its description.
#[unsafe(no_mangle)]
unsafe extern "C" fn h5keel_push_error(
    err_stack: hid_t,
    file: *const c_char,
    func: *const c_char,
    line: c_uint,
    cls_id: hid_t,
    maj_id: hid_t,
    min_id: hid_t,
    description: *const c_char,
) -> herr_t {
    on_stack("H5Epush2", err_stack, |lib, stack| {
        // SAFETY: each is null or a string.
        let owned = |text, absent: &CStr| unsafe { args::optional_string(text) }.unwrap_or(absent).into();
        stack.push(Rc::new(Record {
            class: Held::new(lib, cls_id)?,
            major: Held::new(lib, maj_id)?,
            minor: Held::new(lib, min_id)?,
            file: owned(file, c"Unknown_File"),
            function: owned(func, c"Unknown_Function"),
            line,
            description: owned(description, c"No description given"),
        }));
        Ok(())
    })
}

/// Adds a record of the library's class to the current stack.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Epush1(
    file: *const c_char,
    func: *const c_char,
    line: c_uint,
    maj: H5E_major_t,
    min: H5E_minor_t,
    str: *const c_char,
) -> herr_t {
    // SAFETY: the same contract.
    unsafe { h5keel_push_error(H5E_DEFAULT, file, func, line, OWN_CLASS, maj, min, str) }
}

/// Removes the newest `count` records of a stack.
#[unsafe(no_mangle)]
pub extern "C" fn H5Epop(err_stack: hid_t, count: size_t) -> herr_t {
    on_stack("H5Epop", err_stack, |_, stack| {
        stack.pop(count);
        Ok(())
    })
}

/// Empties a stack.
#[unsafe(no_mangle)]
pub extern "C" fn H5Eclear2(err_stack: hid_t) -> herr_t {
    on_stack("H5Eclear2", err_stack, |_, stack| {
        stack.clear();
        Ok(())
    })
}

/// Empties the current stack.
#[unsafe(no_mangle)]
pub extern "C" fn H5Eclear1() -> herr_t {
    H5Eclear2(H5E_DEFAULT)
}

/// Prints a stack, to standard error if `stream` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Eprint2(err_stack: hid_t, stream: *mut FILE) -> herr_t {
    on_stack("H5Eprint2", err_stack, |_, stack| {
        // SAFETY: `stream` is null or open.
        unsafe { stack.print(stream) };
        Ok(())
    })
}

/// Prints the current stack, to standard error if `stream` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Eprint1(stream: *mut FILE) -> herr_t {
    // SAFETY: the same contract.
    unsafe { H5Eprint2(H5E_DEFAULT, stream) }
}

/// Visits records until `visit` returns other than zero.
fn walk(stack: &Stack, direction: H5E_direction_t, mut visit: impl FnMut(c_uint, &Record) -> herr_t) -> Result<herr_t> {
    let mut records = stack.records();
    if direction == H5E_WALK_DOWNWARD {
        records.reverse();
    }
    let stop = records.iter().zip(0..).map(|(record, number)| visit(number, record)).find(|&status| status != 0);
    ApiError::check_callback("walk", stop.unwrap_or(0))
}

/// Calls `func` for each record of a stack: upward from the innermost cause, or downward from the outermost call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Ewalk2(
    err_stack: hid_t,
    direction: H5E_direction_t,
    func: H5E_walk2_t,
    client_data: *mut c_void,
) -> herr_t {
    on_stack("H5Ewalk2", err_stack, |_, stack| {
        let Some(func) = func else { return Ok(0) };
        walk(stack, direction, |number, record| {
            let described = H5E_error2_t {
                cls_id: record.class.id,
                maj_num: record.major.id,
                min_num: record.minor.id,
                line: record.line,
                func_name: record.function.as_ptr(),
                file_name: record.file.as_ptr(),
                desc: record.description.as_ptr(),
            };
            // SAFETY: the caller's callback. Its strings last while the record is on the stack.
            unsafe { func(number, &described, client_data) }
        })
    })
}

/// Calls `func` for each record of the current stack.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Ewalk1(direction: H5E_direction_t, func: H5E_walk1_t, client_data: *mut c_void) -> herr_t {
    on_stack("H5Ewalk1", H5E_DEFAULT, |_, stack| {
        let Some(func) = func else { return Ok(()) };
        let visit = |number, record: &Record| {
            let mut described = H5E_error1_t {
                maj_num: record.major.id,
                min_num: record.minor.id,
                func_name: record.function.as_ptr(),
                file_name: record.file.as_ptr(),
                line: record.line,
                desc: record.description.as_ptr(),
            };
            // SAFETY: as in `H5Ewalk2`.
            unsafe { func(number as c_int, &mut described, client_data) }
        };
        walk(stack, direction, visit).map(drop)
    })
}

/// What `H5Eget_auto2` gives for the library's own handler, and `H5Eset_auto2` knows again.
unsafe extern "C" fn print_v2(stack: hid_t, stream: *mut c_void) -> herr_t {
    // SAFETY: the handler's data is null or an open stream.
    unsafe { H5Eprint2(stack, stream.cast()) }
}

/// Unlike an ordinary function's address, a static's contents are the same at every use.
static PRINT_V2: H5E_auto2_t = Some(print_v2);

/// The version 1 interface documents its standard handler as `H5Eprint1` itself.
// SAFETY: the two types differ only in what their argument points to.
static PRINT_V1: H5E_auto1_t = Some(unsafe {
    mem::transmute::<unsafe extern "C" fn(*mut FILE) -> herr_t, unsafe extern "C" fn(*mut c_void) -> herr_t>(H5Eprint1)
});

fn set_handler(stack: &Stack, handler: Handler, data: *mut c_void) -> Result<()> {
    let is_print = match handler {
        Handler::V1(function) => function.zip(PRINT_V1).is_some_and(|(a, b)| ptr::fn_addr_eq(a, b)),
        Handler::V2(function) => function.zip(PRINT_V2).is_some_and(|(a, b)| ptr::fn_addr_eq(a, b)),
        Handler::Print => true,
    };
    stack.is_v1.set(matches!(handler, Handler::V1(_)));
    if let Handler::V1(function) = handler {
        stack.latest_v1.set(Some(function));
    }
    stack.handler.set(if is_print { Handler::Print } else { handler });
    stack.handler_data.set(data);
    Ok(())
}

/// # Safety
/// `func` and `client_data` are null or have room.
unsafe fn put_handler<F>(stack: &Stack, found: Option<F>, func: *mut F, client_data: *mut *mut c_void) -> Result<()> {
    let text = "the handler was set with the other version of H5Eset_auto";
    let found = found.ok_or(ApiError::refused(Major::ERROR, Minor::CANTGET, text))?;
    // SAFETY: the caller's contract.
    unsafe {
        args::put_optional(func, found);
        args::put_optional(client_data, stack.handler_data.get());
    }
    Ok(())
}

/// Sets the function that runs when a call fails. Null turns automatic printing off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Eset_auto2(estack_id: hid_t, func: H5E_auto2_t, client_data: *mut c_void) -> herr_t {
    on_stack("H5Eset_auto2", estack_id, |_, stack| set_handler(stack, Handler::V2(func), client_data))
}

/// Sets the function that runs when a call fails, in the form that takes no stack.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Eset_auto1(func: H5E_auto1_t, client_data: *mut c_void) -> herr_t {
    on_stack("H5Eset_auto1", H5E_DEFAULT, |_, stack| set_handler(stack, Handler::V1(func), client_data))
}

/// Gives the function that runs when a call fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Eget_auto2(
    estack_id: hid_t,
    func: *mut H5E_auto2_t,
    client_data: *mut *mut c_void,
) -> herr_t {
    on_stack("H5Eget_auto2", estack_id, |_, stack| {
        let found = match stack.handler.get() {
            Handler::Print => Some(PRINT_V2),
            Handler::V2(function) => Some(function),
            Handler::V1(_) => None,
        };
        // SAFETY: the same contract.
        unsafe { put_handler(stack, found, func, client_data) }
    })
}

/// Gives the function that `H5Eset_auto1` set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Eget_auto1(func: *mut H5E_auto1_t, client_data: *mut *mut c_void) -> herr_t {
    on_stack("H5Eget_auto1", H5E_DEFAULT, |_, stack| {
        let found = match stack.handler.get() {
            Handler::Print => Some(stack.latest_v1.get().unwrap_or(PRINT_V1)),
            Handler::V1(function) => Some(function),
            Handler::V2(_) => None,
        };
        // SAFETY: the same contract.
        unsafe { put_handler(stack, found, func, client_data) }
    })
}

/// Tells whether a stack's handler has the form that `H5Eset_auto2` takes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Eauto_is_v2(err_stack: hid_t, is_stack: *mut c_uint) -> herr_t {
    on_stack("H5Eauto_is_v2", err_stack, |_, stack| {
        // SAFETY: `is_stack` is null or has room.
        unsafe { args::put_optional(is_stack, (!stack.is_v1.get()).into()) };
        Ok(())
    })
}
