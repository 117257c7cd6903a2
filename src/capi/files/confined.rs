//! Lets a driver be a [`h5keel_io::Storage`], which must be `Send` and `Sync`, although its state is not.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::rc::Rc;

use crate::capi::call::is_in_call;

/// State that only the thread which holds the library's lock can reach. Any other thread that tries panics.
///
/// A reference to the state must not be kept beyond the call to the library in which it was taken.
pub(super) struct Confined<T>(ManuallyDrop<Rc<T>>);

// SAFETY: the library's lock guards the state and its count of references, as it does all that they share with the rest
// of the library. Making, cloning, dereferencing and dropping all check that this thread holds the lock, and the drivers
// keep no reference beyond the method that took it.
unsafe impl<T> Send for Confined<T> {}

// SAFETY: as for `Send`.
unsafe impl<T> Sync for Confined<T> {}

fn assert_in_call() {
    assert!(is_in_call(), "a driver that runs the program's callbacks was used outside a call to the library");
}

impl<T> Confined<T> {
    pub fn new(state: T) -> Self {
        assert_in_call();
        Self(ManuallyDrop::new(Rc::new(state)))
    }
}

impl<T> Clone for Confined<T> {
    fn clone(&self) -> Self {
        assert_in_call();
        Self(self.0.clone())
    }
}

impl<T> Deref for Confined<T> {
    type Target = T;

    fn deref(&self) -> &T {
        assert_in_call();
        &self.0
    }
}

impl<T> Drop for Confined<T> {
    /// Without the lock, the state is leaked.
    fn drop(&mut self) {
        if is_in_call() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.0) };
        }
    }
}
