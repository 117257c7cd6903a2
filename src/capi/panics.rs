//! Turning a panic into an error, since none may unwind into C.

use std::panic::{self, AssertUnwindSafe};

use parking_lot::Mutex;

use super::{ApiError, Result};

/// What the panic hook saw, on its way to the `catch_unwind` below it.
pub static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

/// Turns a panic into an error.
#[inline]
pub fn catch<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| Err(last_panic()))
}

#[cold]
fn last_panic() -> ApiError {
    ApiError::Panic(std::mem::take(&mut LAST_PANIC.lock()))
}
