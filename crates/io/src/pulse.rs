//! How a parallel job shows other nodes that it is still changing a file.
//!
//! A lock would do that too, but on a shared file system it blocks MPI-IO's own locks, fails its holder's I/O when a
//! server takes it back, and outlives a lost node. So the job touches the file's time instead. A missed pulse only
//! lets a second writer take the file over, which the superblock then tells the first.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use crate::threads::without_signals;

const BEAT: Duration = Duration::from_secs(2);

/// A writer that is silent for this long is taken to be gone.
const SILENCE: Duration = Duration::from_secs(6);

/// A file that is older than this by the node's own clock is not watched at all.
const LONG_AGO: Duration = Duration::from_secs(600);

const BETWEEN_LOOKS: Duration = Duration::from_millis(250);

/// Must be dropped before its file is closed.
pub(super) struct Pulse {
    running: Option<(Sender<()>, JoinHandle<()>)>,
    /// A child of `fork` has this value, but not the thread.
    process: u32,
}

impl Pulse {
    /// If no thread can be had, there is no pulse.
    pub fn start(file: &File) -> Self {
        let descriptor = file.as_raw_fd();
        let (stop, stopped) = mpsc::channel();
        let beat = move || {
            while stopped.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {
                // SAFETY: null means now. The descriptor is open until this thread has been joined.
                unsafe { libc::futimens(descriptor, std::ptr::null()) };
            }
        };
        let thread = without_signals(|| thread::Builder::new().name("h5keel pulse".into()).spawn(beat));
        Self { running: thread.ok().map(|thread| (stop, thread)), process: std::process::id() }
    }
}

impl Drop for Pulse {
    fn drop(&mut self) {
        match self.running.take() {
            Some((stop, thread)) if self.process == std::process::id() => {
                drop(stop);
                let _ = thread.join();
            }
            inherited => std::mem::forget(inherited),
        }
    }
}

/// Watches a file's time, which `modified` gives in seconds since 1970 and nanoseconds. It must change twice, since
/// a server may change it once as it recovers from the loss of a client.
pub(super) fn is_felt(modified: impl Fn() -> io::Result<(i64, i64)>) -> io::Result<bool> {
    let mut last = modified()?;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    if now.saturating_sub(LONG_AGO).as_secs() > last.0.try_into().unwrap_or(0) {
        return Ok(false);
    }
    for _ in 0..2 {
        let began = Instant::now();
        let before = last;
        while last == before {
            if began.elapsed() > SILENCE {
                return Ok(false);
            }
            thread::sleep(BETWEEN_LOOKS);
            last = modified()?;
        }
    }
    Ok(true)
}
