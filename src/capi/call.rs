//! The wrapper around every export: the lock, start-up, the error stack, the panic catch and the failure value.

use std::cell::LazyCell;
use std::panic::{AssertUnwindSafe, Location};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{panic, ptr};

use parking_lot::lock_api::RawMutex as _;
use parking_lot::{RawMutex, ReentrantMutex};

use super::error_report::{push_failure, run_handler};
use super::panics::{LAST_PANIC, catch};
use super::shutdown::shut_down;
use super::state::ForkSide;
use super::types::*;
use super::{ApiError, Library, Result, State};

struct Locked(LazyCell<Library>);

// SAFETY: the library's `Rc`s and cells are reached only through `LIBRARY`, by the thread that holds the lock, and
// no clone of one outlives a call anywhere but inside the library.
unsafe impl Send for Locked {}

/// Never dropped, and free of thread-local destructors, so calls work before `main` and during `exit`.
static LIBRARY: ReentrantMutex<Locked> = ReentrantMutex::new(Locked(LazyCell::new(start)));

/// The process whose files the library holds, as far as it has been told of forks.
static PROCESS: AtomicU32 = AtomicU32::new(0);

/// Whether this thread holds the library's lock.
pub(super) fn is_in_call() -> bool {
    LIBRARY.is_owned_by_current_thread()
}

fn start() -> Library {
    let previous = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if LIBRARY.is_owned_by_current_thread() {
            *LAST_PANIC.lock() = info.to_string().replace('\n', " ");
        } else {
            previous(info);
        }
    }));
    PROCESS.store(std::process::id(), Ordering::Relaxed);
    // SAFETY: none of these unwinds.
    unsafe {
        libc::atexit(at_exit);
        libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child));
    }
    Library::default()
}

/// Holds the lock until [`after_fork`], so that the child gets the state between two calls of other threads.
extern "C" fn before_fork() {
    // Another thread may be waiting for peers that wait for this fork. The child then cannot use the library.
    if let Some(held) = LIBRARY.try_lock_for(Duration::from_secs(10)) {
        let _ = panic::catch_unwind(AssertUnwindSafe(|| held.0.states.iter().for_each(State::before_fork)));
        std::mem::forget(held);
    }
}

extern "C" fn in_parent() {
    after_fork(ForkSide::Parent);
}

extern "C" fn in_child() {
    after_fork(ForkSide::Child);
}

fn after_fork(side: ForkSide) {
    if !LIBRARY.is_owned_by_current_thread() {
        return;
    }
    if side == ForkSide::Child {
        // The threads that waited for the lock are gone, and it must not be handed to one of them.
        // SAFETY: this is the only thread, and the lock is a single atomic that is left locked, as it was.
        unsafe {
            ptr::from_ref(LIBRARY.raw()).cast_mut().write(RawMutex::INIT);
            LIBRARY.raw().lock();
        }
    }
    let held = LIBRARY.lock();
    // SAFETY: this thread owns the lock, so `before_fork` got it and has forgotten its guard.
    unsafe { LIBRARY.force_unlock() };
    let tell = || held.0.states.iter().for_each(|state| state.after_fork(side));
    if panic::catch_unwind(AssertUnwindSafe(tell)).is_ok() && side == ForkSide::Child {
        PROCESS.store(std::process::id(), Ordering::Relaxed);
    }
}

extern "C" fn at_exit() {
    // A child that did not pass through `after_fork`, as one of `vfork`, still takes its parent's files for its own.
    if PROCESS.load(Ordering::Relaxed) != std::process::id() {
        return;
    }
    // Another thread may be waiting for peers inside a call, and `exit` must not wait with it.
    let Some(held) = LIBRARY.try_lock_for(Duration::from_secs(1)) else { return };
    api_call("H5close", |lib| if lib.stays_open_at_exit.get() { lib.states.finish(Ok(())) } else { shut_down(lib) });
    if held.0.states.iter().any(State::has_lost_data) {
        drop(held);
        // SAFETY: glibc lets a handler call `exit`. It then runs the handlers that are left, and takes the new status.
        unsafe { libc::exit(libc::EXIT_FAILURE) };
    }
}

/// What the body of an export returns, and how C sees that or a failure.
pub trait Reply {
    type C;
    const FAILURE: Self::C;
    fn into_c(self) -> Self::C;
}

impl Reply for () {
    type C = herr_t;
    const FAILURE: herr_t = -1;
    fn into_c(self) -> herr_t {
        0
    }
}

impl Reply for bool {
    type C = htri_t;
    const FAILURE: htri_t = -1;
    fn into_c(self) -> htri_t {
        self.into()
    }
}

macro_rules! reply_unchanged {
    ($($(for<$generic:ident>)? ($type:ty) => $failure:expr),* $(,)?) => {$(
        impl$(<$generic>)? Reply for $type {
            type C = Self;
            const FAILURE: Self = $failure;
            fn into_c(self) -> Self {
                self
            }
        }
    )*};
}

reply_unchanged! {
    (i32) => -1, (i64) => -1, (isize) => -1,
    (u32) => 0, (u64) => 0, (usize) => 0,
    for<T> (*mut T) => ptr::null_mut(),
    for<T> (*const T) => ptr::null(),
}

/// Runs the body of the export `name` with an empty error stack, and turns its result into C's.
///
/// `()` becomes a `herr_t` and `bool` an `htri_t`. A failure is -1 for a signed type, 0 for an unsigned one and null
/// for a pointer. The body may call the user's code, which may call the library: hold no `RefCell` borrow meanwhile.
#[inline]
#[track_caller]
pub fn api_call<T: Reply>(name: &'static str, body: impl FnOnce(&Library) -> Result<T>) -> T::C {
    run(name, OldErrors::Cleared, body).map_or(T::FAILURE, T::into_c)
}

/// [`api_call`] for an export with a failure value of its own, such as `HADDR_UNDEF`.
#[inline]
#[track_caller]
pub fn api_call_or<T>(name: &'static str, failure: T, body: impl FnOnce(&Library) -> Result<T>) -> T {
    run(name, OldErrors::Cleared, body).unwrap_or(failure)
}

/// [`api_call`] for an export that programs call while they examine the error stack.
#[inline]
#[track_caller]
pub fn api_call_keeping_errors<T: Reply>(name: &'static str, body: impl FnOnce(&Library) -> Result<T>) -> T::C {
    run(name, OldErrors::Kept, body).map_or(T::FAILURE, T::into_c)
}

/// What a call does with the records that are on the error stack.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OldErrors {
    Cleared,
    Kept,
}

#[inline]
#[track_caller]
fn run<T>(name: &'static str, old: OldErrors, body: impl FnOnce(&Library) -> Result<T>) -> Option<T> {
    let held = LIBRARY.lock();
    let lib: &Library = &held.0;
    let depth = lib.depth.replace(lib.depth.get() + 1);
    if old == OldErrors::Cleared {
        lib.errors.clear();
    }
    let outcome = catch(|| body(lib));
    let closed = lib.tidy();
    let value = match outcome.and_then(|value| closed.map(|()| value)) {
        Ok(value) => {
            // A callback may have failed a call and carried on. Programs take a stack that is not empty for failure.
            if old == OldErrors::Cleared {
                lib.errors.clear();
            }
            Some(value)
        }
        Err(error) => {
            fail(lib, name, Location::caller(), error);
            None
        }
    };
    lib.depth.set(depth);
    value
}

#[cold]
fn fail(lib: &Library, name: &'static str, place: &Location<'_>, error: ApiError) {
    let is_outermost = lib.depth.get() == 1;
    // The failure value still reaches the caller if reporting it goes wrong.
    let _ = catch(move || {
        if !matches!(error, ApiError::OnStack) {
            push_failure(lib, name, place, &error)?;
            lib.errors.is_quiet.set(error.is_quiet());
        }
        if is_outermost {
            run_handler(lib);
        }
        Ok(())
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_on_the_stack() {
        let seen = api_call("H5outer", |lib| {
            let status = api_call("H5inner", |_| -> Result<()> { panic!("lost the plot") });
            let records = lib.errors.records();
            Ok(status == -1 && records.len() == 1 && records[0].description.to_string_lossy().contains("lost the plot"))
        });
        assert_eq!(seen, 1);
    }

    #[test]
    fn success_leaves_the_stack_empty_even_if_a_callback_failed() {
        let _held = LIBRARY.lock();
        let nested = || api_call("H5inner", |_| -> Result<hid_t> { Err(ApiError::Null("buf")) });
        assert_eq!(api_call("H5outer", |_| Ok(nested() == -1)), 1);
        assert_eq!(api_call_keeping_errors("H5count", |lib| Ok(lib.errors.len() as ssize_t)), 0);
    }
}
