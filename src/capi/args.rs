//! Pointer arguments, checked for null. `name` is the argument's name in the C prototype, for the message.

use std::ffi::CStr;
use std::{ptr, slice};

use super::types::*;
use super::{ApiError, Result};

/// # Safety
/// `text` is null or a C string that outlives `'a`.
pub unsafe fn optional_string<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the caller's contract.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}

/// # Safety
/// As [`optional_string`].
pub unsafe fn string<'a>(text: *const c_char, name: &'static str) -> Result<&'a CStr> {
    // SAFETY: the caller's contract.
    unsafe { optional_string(text) }.ok_or(ApiError::Null(name))
}

/// # Safety
/// As [`optional_string`].
pub unsafe fn nonempty_string<'a>(text: *const c_char, name: &'static str) -> Result<&'a CStr> {
    // SAFETY: the caller's contract.
    let text = unsafe { string(text, name) }?;
    if text.is_empty() { Err(ApiError::bad_value(name, "it is an empty string")) } else { Ok(text) }
}

/// The bytes of a string that may not be empty, such as the name of a file or a link.
///
/// # Safety
/// As [`optional_string`].
pub unsafe fn name<'a>(text: *const c_char, name: &'static str) -> Result<&'a [u8]> {
    // SAFETY: the caller's contract.
    unsafe { nonempty_string(text, name) }.map(CStr::to_bytes)
}

pub fn not_null<T>(pointer: *const T, name: &'static str) -> Result<()> {
    if pointer.is_null() { Err(ApiError::Null(name)) } else { Ok(()) }
}

/// # Safety
/// `value` is null or points to a `T` that outlives `'a`.
pub unsafe fn input<'a, T>(value: *const T, name: &'static str) -> Result<&'a T> {
    // SAFETY: the caller's contract.
    unsafe { value.as_ref() }.ok_or(ApiError::Null(name))
}

/// An array that may be null only when `len` is zero.
///
/// # Safety
/// `first` is null or points to `len` initialised values that outlive `'a`.
pub unsafe fn array<'a, T>(first: *const T, len: usize, name: &'static str) -> Result<&'a [T]> {
    if len == 0 {
        return Ok(&[]);
    }
    check_array(first, len, name)?;
    // SAFETY: the caller's contract, and `check_array`.
    Ok(unsafe { slice::from_raw_parts(first, len) })
}

/// An array that the caller may leave out.
///
/// # Safety
/// As [`array`].
pub unsafe fn optional_array<'a, T>(first: *const T, len: usize, name: &'static str) -> Result<Option<&'a [T]>> {
    // SAFETY: the caller's contract.
    (!first.is_null()).then(|| unsafe { array(first, len, name) }).transpose()
}

/// # Safety
/// As [`array`], and nothing else uses the values during `'a`.
pub unsafe fn array_mut<'a, T>(first: *mut T, len: usize, name: &'static str) -> Result<&'a mut [T]> {
    if len == 0 {
        return Ok(&mut []);
    }
    check_array(first, len, name)?;
    // SAFETY: the caller's contract, and `check_array`.
    Ok(unsafe { slice::from_raw_parts_mut(first, len) })
}

fn check_array<T>(first: *const T, len: usize, name: &'static str) -> Result<()> {
    if first.is_null() {
        Err(ApiError::Null(name))
    } else if !first.is_aligned() {
        Err(ApiError::bad_value(name, "it is not aligned for its type"))
    } else if len.checked_mul(size_of::<T>()).is_none_or(|bytes| bytes > isize::MAX as usize) {
        Err(ApiError::bad_value(name, format!("no array has {len} elements")))
    } else {
        Ok(())
    }
}

/// Stores a result that the caller may decline with a null pointer.
///
/// # Safety
/// `out` is null or has room for a `T`.
pub unsafe fn put_optional<T>(out: *mut T, value: T) {
    if !out.is_null() {
        // SAFETY: the caller's contract.
        unsafe { out.write_unaligned(value) };
    }
}

/// Stores a result.
///
/// # Safety
/// As [`put_optional`].
pub unsafe fn put<T>(out: *mut T, value: T, name: &'static str) -> Result<()> {
    not_null(out, name)?;
    // SAFETY: the caller's contract.
    unsafe { put_optional(out, value) };
    Ok(())
}

/// Stores an array that the caller may decline with a null pointer.
///
/// # Safety
/// `out` is null or has room for all of `values`.
pub unsafe fn put_array<T: Copy>(out: *mut T, values: &[T]) {
    if !out.is_null() {
        // SAFETY: the caller's contract. Copying bytes asks for no alignment.
        unsafe { ptr::copy(values.as_ptr().cast::<u8>(), out.cast(), size_of_val(values)) };
    }
}

/// Copies as much of `text` as fits, with a terminator, and returns its whole length, as `snprintf` does.
///
/// # Safety
/// `buffer` is null or has room for `size` bytes.
pub unsafe fn put_string(buffer: *mut c_char, size: size_t, text: &[u8]) -> ssize_t {
    if !buffer.is_null() && size > 0 {
        let kept = &text[..text.len().min(size - 1)];
        // SAFETY: `kept` and its terminator take at most `size` bytes.
        unsafe {
            put_array(buffer.cast(), kept);
            buffer.add(kept.len()).write(0);
        }
    }
    text.len() as ssize_t
}

/// As [`put_string`], but a `text` that fills the buffer gets no terminator. Stock's Fortran library counts on that.
///
/// # Safety
/// `buffer` is null or has room for `size` bytes.
pub unsafe fn put_comment(buffer: *mut c_char, size: size_t, text: &[u8]) -> ssize_t {
    // SAFETY: neither writes more than `size` bytes.
    unsafe {
        match text.get(..size) {
            Some(kept) => put_array(buffer.cast(), kept),
            None => _ = put_string(buffer, size, text),
        }
    }
    text.len() as ssize_t
}

/// A terminated copy that the caller releases with `H5free_memory` or `free`.
pub fn allocated_string(text: &[u8]) -> Result<*mut c_char> {
    let size = text.len() + 1;
    let copy = allocate(size)?.cast();
    // SAFETY: `copy` has `size` bytes.
    unsafe { put_string(copy, size, text) };
    Ok(copy)
}

/// Uninitialised memory that the caller releases with `H5free_memory` or `free`.
pub fn allocate(size: usize) -> Result<*mut c_void> {
    // SAFETY: `malloc` has no preconditions.
    let memory = unsafe { libc::malloc(size.max(1)) };
    if memory.is_null() { Err(ApiError::OutOfMemory(size)) } else { Ok(memory) }
}

/// The member of `choices` that a C enumeration's `value` stands for.
pub fn choice<T: Copy>(value: c_int, choices: &[(c_int, T)], name: &'static str) -> Result<T> {
    let found = choices.iter().find(|(code, _)| *code == value);
    found.map(|&(_, choice)| choice).ok_or_else(|| ApiError::bad_value(name, format!("{value} is not a choice")))
}

/// The inverse of [`choice`], or -1, which is the error member of HDF5's enumerations.
pub fn code_of<T: PartialEq>(choice: T, choices: &[(c_int, T)]) -> c_int {
    choices.iter().find(|(_, candidate)| *candidate == choice).map_or(-1, |&(code, _)| code)
}

pub fn require(holds: bool, name: &'static str, why: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(ApiError::bad_value(name, why)) }
}

pub fn require_range(holds: bool, name: &'static str, why: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(ApiError::bad_range(name, why)) }
}

/// The member of `items` that a caller's index names.
pub fn nth<'a, T>(items: &'a [T], index: usize, name: &'static str) -> Result<&'a T> {
    items
        .get(index)
        .ok_or_else(|| ApiError::bad_range(name, format!("it is {index}, and the list has {}", items.len())))
}

/// Holds a name as a C string, for a callback.
#[derive(Default)]
pub struct Terminated(Vec<u8>);

impl Terminated {
    pub fn of(&mut self, name: &[u8]) -> *const c_char {
        self.0.clear();
        self.0.extend_from_slice(name);
        self.0.push(0);
        self.0.as_ptr().cast()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_is_cut_to_fit_and_its_whole_length_returned() {
        for (size, expected) in [(0, b"xxxxx"), (1, b"\0xxxx"), (3, b"ab\0xx"), (5, b"abc\0x")] {
            let mut buffer = *b"xxxxx";
            // SAFETY: `size` is at most the buffer's.
            assert_eq!(unsafe { put_string(buffer.as_mut_ptr().cast(), size, b"abc") }, 3);
            assert_eq!(&buffer, expected);
        }
    }

    #[test]
    fn only_an_empty_array_may_be_null() {
        // SAFETY: null is allowed.
        let [empty, one] = [0, 1].map(|len| unsafe { array::<u64>(ptr::null(), len, "dims") });
        assert!(empty.unwrap().is_empty());
        assert_eq!(one.unwrap_err().to_string(), "dims is a null pointer");
    }
}
