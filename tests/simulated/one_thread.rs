//! Lets a double that shares cells with its test be a `Storage`. All simulated ranks run on the test's thread.

#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::thread::{self, ThreadId};

/// A value that only the thread which wrapped it can reach. Any other thread that tries panics.
pub struct OneThread<T> {
    value: ManuallyDrop<T>,
    owner: ThreadId,
}

// SAFETY: the value is dereferenced and dropped only on the thread that it came from.
unsafe impl<T> Send for OneThread<T> {}

// SAFETY: as for `Send`.
unsafe impl<T> Sync for OneThread<T> {}

impl<T> OneThread<T> {
    pub fn boxed(value: T) -> Box<Self> {
        Box::new(Self { value: ManuallyDrop::new(value), owner: thread::current().id() })
    }
}

impl<T> Deref for OneThread<T> {
    type Target = T;

    fn deref(&self) -> &T {
        assert_eq!(thread::current().id(), self.owner, "a double has left its thread");
        &self.value
    }
}

impl<T> Drop for OneThread<T> {
    fn drop(&mut self) {
        if thread::current().id() == self.owner {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.value) };
        }
    }
}
