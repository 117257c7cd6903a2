//! How programs that have one file open learn of each other.
//!
//! Readers and our writers hold a shared `flock`, which keeps stock's writers out. That cannot tell our writers from
//! readers, so they also hold record locks, on bytes that no file reaches.

#![allow(unsafe_code)]

use std::fs::{File, TryLockError};
use std::io;
use std::os::fd::AsRawFd;

use super::{FileSystem, Mount, Turn, WriterLock};

/// Held by every opening for writing.
const OPENED: libc::off_t = libc::off_t::MAX - 1;

/// Held from the first change.
const CHANGING: libc::off_t = libc::off_t::MAX - 3;

fn record_lock(file: &File, command: libc::c_int, kind: libc::c_int, byte: libc::off_t) -> Option<libc::flock> {
    let mut lock = libc::flock { l_type: kind as _, l_whence: libc::SEEK_SET as _, l_start: byte, l_len: 1, l_pid: 0 };
    // SAFETY: the description outlives the call.
    (unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } == 0).then_some(lock)
}

fn is_held_by_another(file: &File, byte: libc::off_t) -> bool {
    record_lock(file, libc::F_OFD_GETLK, libc::F_WRLCK, byte)
        .is_some_and(|lock| libc::c_int::from(lock.l_type) != libc::F_UNLCK && lock.l_start == byte)
}

/// Marks the file as open for writing, and tells whether another opening has done so. Only on a local file system
/// are the two kinds of lock sure to be independent.
pub(super) fn join_writers(file: &File) -> bool {
    record_lock(file, libc::F_OFD_SETLK, libc::F_RDLCK, OPENED);
    is_held_by_another(file, OPENED)
}

/// This lock keeps no reader out and its absence is no error, so it is taken even where locking is switched off.
pub(super) fn take_writer_lock(file: &File, mount: Mount) -> WriterLock {
    // NFS turns `flock` into a record lock, which this one would alter.
    if mount.kind() == FileSystem::Nfs || !mount.has_advisory_locks() {
        return WriterLock::Unsure;
    }
    // Elsewhere an exclusive lock might keep out a reader's `flock`.
    let is_local = mount.kind() == FileSystem::Local;
    let taken = record_lock(file, libc::F_OFD_SETLK, if is_local { libc::F_WRLCK } else { libc::F_RDLCK }, CHANGING);
    if is_held_by_another(file, CHANGING) {
        record_lock(file, libc::F_OFD_SETLK, libc::F_UNLCK, CHANGING);
        WriterLock::Taken
    } else if is_local && taken.is_some() {
        WriterLock::Held
    } else {
        WriterLock::Unsure
    }
}

pub(super) fn take_turn(file: &File, turn: Turn) -> io::Result<()> {
    let kind = match turn {
        Turn::Shared => libc::F_RDLCK,
        Turn::Exclusive => libc::F_WRLCK,
        Turn::Over => libc::F_UNLCK,
    };
    while record_lock(file, libc::F_OFD_SETLKW, kind, 0).is_none() {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(())
}

/// The only way to learn of another's `flock` is to ask for an exclusive one. `is_locked` says that we hold a shared one.
pub(super) fn has_other_holders(file: &File, is_locked: bool) -> bool {
    let is_refused = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
    // Even a refusal gives up our shared lock. Like the first, this one is taken only if it can be.
    if is_locked {
        let _ = file.try_lock_shared();
    } else {
        let _ = file.unlock();
    }
    is_refused
}
