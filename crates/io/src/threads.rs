//! How the library's own threads keep out of the program's way.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

/// Runs `spawn` with all signals blocked, so that the program's handlers never run on the new thread.
pub fn without_signals<T>(spawn: impl FnOnce() -> T) -> T {
    let mut all = MaybeUninit::uninit();
    let mut former = MaybeUninit::uninit();
    // SAFETY: each set is filled before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), former.as_mut_ptr());
        let spawned = spawn();
        libc::pthread_sigmask(libc::SIG_SETMASK, former.as_ptr(), std::ptr::null_mut());
        spawned
    }
}

/// From now on, waking the calling thread does not take the core from another. It still gets its fair share.
pub(super) fn stop_preempting() {
    // SAFETY: all zeros are a valid description, which outlives the call. A refusal only costs time.
    unsafe { libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed()) };
}
