//! How programs that have one file open learn of each other.
//!
//! Readers and our writers hold a shared `flock`, which keeps stock's writers out. That cannot tell our writers from
//! readers, so they also hold record locks, on bytes that no file reaches.

#![allow(unsafe_code)]

use std::fs::{File, TryLockError};
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;

use super::{Lock, Locks, Turn, WriterLock};

/// Held by every opening for writing.
const OPENED: libc::off_t = libc::off_t::MAX - 1;

/// Held from the first change.
const CHANGING: libc::off_t = libc::off_t::MAX - 3;

/// Held from a close that has returned early until the file is whole.
const CLOSING: libc::off_t = libc::off_t::MAX - 5;

/// Every job that has the file open for writing holds one byte of these, chosen by its number.
const JOBS: Range<libc::off_t> = 1 << 62..(1 << 62) + (1 << 32) + 2;

/// The bytes from here up to those of the jobs are for the ranks of the job that is changing the file.
pub const SPARE_LOCKS: u64 = JOBS.start as u64 / 2;

fn record_lock(file: &File, command: libc::c_int, kind: libc::c_int, byte: libc::off_t) -> Option<libc::flock> {
    range_lock(file, command, kind, byte..byte + 1)
}

fn range_lock(file: &File, command: libc::c_int, kind: libc::c_int, bytes: Range<libc::off_t>) -> Option<libc::flock> {
    let l_start = bytes.start;
    let l_len = bytes.end - bytes.start;
    let mut lock = libc::flock { l_type: kind as _, l_whence: libc::SEEK_SET as _, l_start, l_len, l_pid: 0 };
    // SAFETY: the description outlives the call.
    (unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } == 0).then_some(lock)
}

/// Where the lock of another opening begins that covers some of these `bytes`. If there are several, only one is told.
fn start_of_other_lock(file: &File, bytes: Range<libc::off_t>) -> Option<libc::off_t> {
    let lock = range_lock(file, libc::F_OFD_GETLK, libc::F_WRLCK, bytes)?;
    (libc::c_int::from(lock.l_type) != libc::F_UNLCK).then_some(lock.l_start)
}

fn is_held_by_another(file: &File, bytes: Range<libc::off_t>) -> bool {
    start_of_other_lock(file, bytes.clone()).is_some_and(|start| bytes.contains(&start))
}

/// Whether another opening holds a `flock`, where locks are [`Locks::Merged`]. Nothing else covers this byte there.
pub(super) fn is_covered(file: &File) -> bool {
    start_of_other_lock(file, OPENED..OPENED + 1).is_some()
}

fn byte_of(job: u32) -> libc::off_t {
    JOBS.start + 1 + libc::off_t::from(job)
}

pub(super) fn announce(file: &File, locks: Locks, job: u32) {
    if locks.has_records() {
        record_lock(file, libc::F_OFD_SETLK, libc::F_RDLCK, byte_of(job));
    }
}

pub(super) fn has_other_jobs(file: &File, locks: Locks, job: u32) -> bool {
    let others = [JOBS.start..byte_of(job), byte_of(job) + 1..JOBS.end];
    locks.has_records() && others.into_iter().any(|bytes| is_held_by_another(file, bytes))
}

/// Marks the file as open for writing, and tells whether another opening has done so. Only on a local file system
/// are the two kinds of lock sure to be independent.
pub(super) fn join_writers(file: &File) -> bool {
    record_lock(file, libc::F_OFD_SETLK, libc::F_RDLCK, OPENED);
    is_held_by_another(file, OPENED..OPENED + 1)
}

/// Whether another opening holds what [`take_writer_lock`] takes.
pub(super) fn has_writer(file: &File, locks: Locks) -> bool {
    locks.has_records() && is_held_by_another(file, CHANGING..CHANGING + 1)
}

/// This lock keeps no reader out and its absence is no error, so it is taken even where locking is switched off.
pub(super) fn take_writer_lock(file: &File, locks: Locks) -> WriterLock {
    if !locks.has_records() {
        return WriterLock::Unsure;
    }
    // Elsewhere an exclusive lock might keep out a reader's `flock`.
    let is_local = locks == Locks::Everywhere;
    let taken = record_lock(file, libc::F_OFD_SETLK, if is_local { libc::F_WRLCK } else { libc::F_RDLCK }, CHANGING);
    if is_local && taken.is_some() {
        WriterLock::Held
    } else if has_writer(file, locks) {
        record_lock(file, libc::F_OFD_SETLK, libc::F_UNLCK, CHANGING);
        WriterLock::Taken
    } else {
        WriterLock::Unsure
    }
}

/// Returns whether every other program can see it.
pub(super) fn announce_close(file: &File, locks: Locks) -> bool {
    matches!(locks, Locks::Everywhere | Locks::Records)
        && record_lock(file, libc::F_OFD_SETLK, libc::F_RDLCK, CLOSING).is_some()
}

/// Closing would not release that lock while another process shares the opening. Whoever waits for it opens the file at
/// once, so the others go too, and first.
pub(super) fn end_close(file: &File) {
    let _ = file.unlock();
    range_lock(file, libc::F_OFD_SETLK, libc::F_UNLCK, 0..libc::off_t::MAX);
}

pub(super) fn is_being_closed(file: &File) -> bool {
    is_held_by_another(file, CLOSING..CLOSING + 1)
}

fn kind_of(turn: Turn) -> libc::c_int {
    match turn {
        Turn::Shared => libc::F_RDLCK,
        Turn::Exclusive => libc::F_WRLCK,
        Turn::Over => libc::F_UNLCK,
    }
}

fn offsets(bytes: &Range<u64>) -> io::Result<Range<libc::off_t>> {
    let offset = |byte: u64| byte.try_into().map_err(|_| io::ErrorKind::InvalidInput);
    Ok(offset(bytes.start)?..offset(bytes.end)?)
}

pub(super) fn take_turn(file: &File, bytes: Range<u64>, turn: Turn) -> io::Result<()> {
    while range_lock(file, libc::F_OFD_SETLKW, kind_of(turn), offsets(&bytes)?).is_none() {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(())
}

pub(super) fn try_lock(file: &File, bytes: Range<u64>, turn: Turn) -> io::Result<bool> {
    // To the system, a length of 0 means all that follows.
    while !bytes.is_empty() && range_lock(file, libc::F_OFD_SETLK, kind_of(turn), offsets(&bytes)?).is_none() {
        let error = io::Error::last_os_error();
        match error.raw_os_error() {
            Some(libc::EAGAIN | libc::EACCES) => return Ok(false),
            Some(libc::EINTR) => {}
            _ => return Err(error),
        }
    }
    Ok(true)
}

/// Tries to take the lock, because some file systems answer `F_OFD_GETLK` from what this node alone knows.
pub(super) fn is_turn_taken(file: &File) -> io::Result<bool> {
    if try_lock(file, 0..1, Turn::Shared)? { take_turn(file, 0..1, Turn::Over).map(|()| false) } else { Ok(true) }
}

/// The only way to learn of another's `flock` is to ask for an exclusive one. `held` is the lock that we have now.
pub(super) fn has_other_holders(file: &File, held: Lock) -> bool {
    let is_refused = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
    // Even a refusal gives up our shared lock. As at the open, a failure to take it is not an error.
    if held != Lock::None {
        let _ = file.try_lock_shared();
    } else {
        let _ = file.unlock();
    }
    is_refused
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A record lock on the whole file is what Lustre makes of a `flock`.
    #[test]
    fn a_lock_on_the_whole_file_hides_its_holders_other_locks_and_is_seen_itself() {
        let named = tempfile::NamedTempFile::new().unwrap();
        let (writer, other) = (named.reopen().unwrap(), named.reopen().unwrap());
        take_writer_lock(&writer, Locks::Merged);
        announce(&writer, Locks::Merged, 7);
        assert!(has_writer(&other, Locks::Merged) && has_other_jobs(&other, Locks::Merged, 8) && !is_covered(&other));
        range_lock(&writer, libc::F_OFD_SETLK, libc::F_RDLCK, 0..0).unwrap();
        assert!(!has_writer(&other, Locks::Merged) && !has_other_jobs(&other, Locks::Merged, 8) && is_covered(&other));
    }
}
