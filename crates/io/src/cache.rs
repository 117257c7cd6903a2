//! Reading and writing through the cache of a file system's client, or around it.
//!
//! On a file system whose clients are coherent these are the plain system calls. Elsewhere no one flag is enough:
//! `O_DIRECT` at the open reaches the servers of GlusterFS and BeeGFS, which then want aligned transfers, and a FUSE
//! server keeps back writes and remembers sizes whatever the kernel does. `docs/filesystems.md` has the sources.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::time::Duration;

use parking_lot::Mutex;

use crate::guarantees::{Bypass, Clients, FileSystem, Size};
use crate::storage::{Caching, MAX_FILE_LEN};
use crate::volume::Mode;

/// GlusterFS's client keeps a copy of a file up to this size, and serves reads from it for this long.
const COPIED_LEN: u64 = 64 << 10;
const COPY_LASTS: Duration = Duration::from_millis(1100);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Way {
    Through,
    /// `O_DIRECT`, which on this file system needs nothing more.
    Direct,
    /// `O_DIRECT` for the kernel alone. Writes are pushed on from the client, and a short read is doubted.
    Careful,
    /// As `Careful`, where the kernel refuses `O_DIRECT`. Its pages are written out and dropped instead.
    Emptied,
}

pub(super) struct Cache {
    kind: FileSystem,
    /// `None` where the clients are coherent, so that no call there takes a lock. Elsewhere threads take turns, because
    /// the way of reading and writing belongs to the descriptor and must not change in the middle of a transfer.
    client: Option<Mutex<Client>>,
}

/// How one opening deals with a client whose cache other nodes do not keep right.
struct Client {
    kind: FileSystem,
    bypass: Bypass,
    mode: Mode,
    has_written: bool,
    way: Way,
    /// An opening with `O_DIRECT`, which takes the file's place while the way is careful. Some FUSE servers, such as
    /// those that use the kernel's write-back cache, give uncached reads only to one that asks at the open.
    direct: Option<File>,
    /// The client may hold a copy of the file from a time when it was small.
    may_have_copy: bool,
    /// The kernel takes the file to be shorter than it is. Only the direct opening gets past that length.
    is_outgrown: bool,
}

/// What the server says of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Facts {
    pub len: u64,
    /// Seconds since 1970, and nanoseconds.
    pub modified: (i64, i64),
}

pub(super) fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor is ours. Dropping the file would hide the error.
    if unsafe { libc::close(file.into_raw_fd()) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Sends on the writes that a client keeps back, and brings out their errors, without waiting for a disk. The kernel
/// asks that of the file system at the close of any descriptor, not only of the last.
pub(super) fn push(file: &File) -> io::Result<()> {
    close(file.try_clone()?)
}

/// Sets or clears `O_DIRECT`. Returns whether the kernel allowed that.
fn set_direct(file: &File, caching: Caching) -> bool {
    let flags = if caching == Caching::Bypassed { libc::O_DIRECT } else { 0 };
    // SAFETY: takes no pointer. The file was opened with none of the other flags that this call sets.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFL, flags) == 0 }
}

fn reopen(file: &File, mode: Mode, flags: libc::c_int) -> io::Result<File> {
    File::options()
        .read(true)
        .write(mode.is_writable())
        .custom_flags(flags)
        .open(format!("/proc/self/fd/{}", file.as_raw_fd()))
}

fn drop_pages(file: &File) {
    // SAFETY: takes no pointer.
    unsafe { libc::posix_fadvise(file.as_raw_fd(), 0, 0, libc::POSIX_FADV_DONTNEED) };
}

/// What the kernel remembers of the file, which may be old.
fn remembered(file: &File) -> io::Result<Facts> {
    file.metadata().map(|facts| Facts { len: facts.len(), modified: (facts.mtime(), facts.mtime_nsec()) })
}

/// Makes the kernel ask the file system. Asking NFS for a time makes it write out its pages first, so the `mask` says
/// whether that is wanted.
fn asked(file: &File, mask: libc::c_uint) -> io::Result<Facts> {
    statx(file, libc::AT_STATX_FORCE_SYNC, mask)
}

/// How many of `len` bytes at `offset` Linux's Ceph client may be asked for.
///
/// That client does not hear when another lengthens a file. Given a read that passes the length which it remembers,
/// `ceph_sync_read` of Linux 6.1 returns a negative count, which looks like any error, or puts bytes in the wrong place.
fn readable_on_ceph(file: &File, offset: u64, len: usize) -> io::Result<usize> {
    let within = |facts: Facts| facts.len.saturating_sub(offset).min(len as u64) as usize;
    if within(statx(file, libc::AT_STATX_DONT_SYNC, libc::STATX_SIZE)?) == len {
        return Ok(len);
    }
    asked(file, libc::STATX_SIZE).map(within)
}

fn statx(file: &File, freshness: libc::c_int, mask: libc::c_uint) -> io::Result<Facts> {
    let flags = libc::AT_EMPTY_PATH | freshness;
    let mut facts = MaybeUninit::<libc::statx>::uninit();
    // SAFETY: the name is terminated, and the description has room. Before 2.28 glibc has no function for this call.
    if unsafe { libc::syscall(libc::SYS_statx, file.as_raw_fd(), c"".as_ptr(), flags, mask, facts.as_mut_ptr()) } != 0 {
        // Cray's DVS, for one, has no such call.
        return remembered(file);
    }
    // SAFETY: a call that succeeds fills it.
    let facts = unsafe { facts.assume_init() };
    Ok(Facts { len: facts.stx_size, modified: (facts.stx_mtime.tv_sec, facts.stx_mtime.tv_nsec.into()) })
}

/// The length, which a FUSE server may remember for a second.
fn len(kind: FileSystem, file: &File) -> io::Result<u64> {
    let is_current = kind.guarantees().size == Size::Current;
    Ok(if is_current { remembered(file)? } else { asked(file, libc::STATX_SIZE)? }.len)
}

/// What is true of the file now. This can take as long as a sync.
fn present(kind: FileSystem, file: &File) -> io::Result<Facts> {
    // GlusterFS's client answers from memory, and only the reply to a sync makes it update what it remembers.
    if kind == FileSystem::Gluster {
        file.sync_data()?;
    }
    asked(file, libc::STATX_SIZE | libc::STATX_MTIME)
}

/// The length of a file that has at least `least` bytes, by reads of a `direct` opening.
fn probed_len(direct: &File, least: u64) -> io::Result<u64> {
    let reaches = |len: u64| repeat(1, |_| direct.read_at(&mut [0], len - 1)).map(|read| read > 0);
    let (mut len, mut step) = (least, 1);
    while step <= MAX_FILE_LEN - len && reaches(len + step)? {
        (len, step) = (len + step, step * 2);
    }
    while step > 1 {
        step /= 2;
        len += if step <= MAX_FILE_LEN - len && reaches(len + step)? { step } else { 0 };
    }
    Ok(len)
}

/// Repeats a call that moves bytes until it has moved `len` of them, or none. Returns how many it has moved.
pub fn repeat(len: usize, mut from: impl FnMut(usize) -> io::Result<usize>) -> io::Result<usize> {
    let mut done = 0;
    while done < len {
        match from(done) {
            Ok(0) => break,
            Ok(moved) if moved <= len - done => done += moved,
            Ok(moved) => {
                let text = format!("the file system says that it moved {moved} bytes, of {} at most", len - done);
                return Err(io::Error::new(io::ErrorKind::InvalidData, text));
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(done)
}

impl Cache {
    pub fn new(kind: FileSystem, mode: Mode) -> Self {
        let client = match kind.guarantees().clients {
            Clients::Coherent => None,
            Clients::Cached(bypass) => Some(Mutex::new(Client {
                kind,
                bypass,
                mode,
                has_written: false,
                way: Way::Through,
                direct: None,
                may_have_copy: kind == FileSystem::Gluster,
                is_outgrown: false,
            })),
        };
        Self { kind, client }
    }

    /// Whether reads and writes go around the cache by means that are not known to be enough.
    pub fn is_careful(&self) -> bool {
        self.client.as_ref().is_some_and(|client| client.lock().is_careful())
    }

    pub fn set_caching(&self, file: &File, caching: Caching) {
        if let Some(client) = &self.client {
            client.lock().set_caching(file, caching);
        }
    }

    /// Drops what is cached of a file that has just been opened, since another node may have written it meanwhile.
    pub fn forget(&self, file: &File) -> io::Result<()> {
        self.client.as_ref().map_or(Ok(()), |client| client.lock().forget(file))
    }

    /// For a file that has just been opened. With FUSE's write-back cache the kernel never asks again for the length of
    /// a file that it knows, so it does not hear when another node has added to it.
    pub fn doubt_length(&self, file: &File) -> io::Result<()> {
        let Some(client) = self.client.as_ref().filter(|_| self.kind == FileSystem::Fuse) else { return Ok(()) };
        let (len, client) = (len(self.kind, file)?, &mut *client.lock());
        let has_more = |direct: File| direct.read_at(&mut [0], len).is_ok_and(|read| read > 0);
        // A writer may have added to the file just now, which a kernel that asks again has heard of.
        if reopen(file, Mode::Read, libc::O_DIRECT).is_ok_and(has_more) && self::len(self.kind, file)? == len {
            client.is_outgrown = true;
            client.set_caching(file, Caching::Bypassed);
        }
        Ok(())
    }

    pub fn is_outgrown(&self) -> bool {
        self.client.as_ref().is_some_and(|client| client.lock().is_outgrown)
    }

    /// Makes the client learn what other nodes have done to the file, since the program may look at it again at once.
    pub fn refresh_at_close(&self, file: &File) -> io::Result<()> {
        self.client.as_ref().map_or(Ok(()), |client| client.lock().refresh_at_close(file))
    }

    pub fn len(&self, file: &File) -> io::Result<u64> {
        self.corrected(len(self.kind, file)?)
    }

    pub fn present(&self, file: &File) -> io::Result<Facts> {
        let facts = present(self.kind, file)?;
        Ok(Facts { len: self.corrected(facts.len)?, ..facts })
    }

    /// The length of a file of which the kernel tells this one.
    fn corrected(&self, len: u64) -> io::Result<u64> {
        let Some(client) = self.client.as_ref().map(Mutex::lock) else { return Ok(len) };
        client.direct.as_ref().filter(|_| client.is_outgrown).map_or(Ok(len), |direct| probed_len(direct, len))
    }

    /// Returns how many bytes the file has there.
    pub fn read(&self, file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        match &self.client {
            None => {
                let len = if self.kind == FileSystem::Ceph {
                    readable_on_ceph(file, offset, buffer.len())?
                } else {
                    buffer.len()
                };
                repeat(len, |done| file.read_at(&mut buffer[done..len], offset + done as u64))
            }
            Some(client) => client.lock().read(file, offset, buffer),
        }
    }

    /// Other nodes are sure to see the bytes only after [`Cache::fence`].
    pub fn write(&self, file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let written = match &self.client {
            None => repeat(bytes.len(), |done| file.write_at(&bytes[done..], offset + done as u64))?,
            Some(client) => client.lock().write(file, offset, bytes)?,
        };
        if written == bytes.len() { Ok(()) } else { Err(io::ErrorKind::WriteZero.into()) }
    }

    pub fn fence(&self, file: &File) -> io::Result<()> {
        self.client.as_ref().map_or(Ok(()), |client| client.lock().fence(file))
    }
}

impl Client {
    fn is_careful(&self) -> bool {
        matches!(self.way, Way::Careful | Way::Emptied)
    }

    fn set_caching(&mut self, file: &File, caching: Caching) {
        let caching = if self.is_outgrown { Caching::Bypassed } else { caching };
        let is_bypassed = caching == Caching::Bypassed;
        if is_bypassed == (self.way != Way::Through) {
            return;
        }
        let asks_server = is_bypassed && self.kind == FileSystem::Fuse;
        self.direct = asks_server.then(|| reopen(file, self.mode, libc::O_DIRECT).ok()).flatten();
        self.way = match (set_direct(file, caching), self.bypass) {
            _ if !is_bypassed => Way::Through,
            (true, Bypass::Direct) => Way::Direct,
            (true, Bypass::Careful) => Way::Careful,
            (false, _) => Way::Emptied,
        };
    }

    fn forget(&mut self, file: &File) -> io::Result<()> {
        // An NFS client checks its cache at every open.
        if self.bypass != Bypass::Careful {
            return Ok(());
        }
        let before = remembered(file)?;
        let has_changed = present(self.kind, file)? != before;
        if has_changed && before.len <= COPIED_LEN && self.may_have_copy && !self.mode.is_writable() {
            // Only a writer can make the client give up its copy, so a reader waits for it to expire.
            std::thread::sleep(COPY_LASTS);
        }
        self.drop_copy(file)?;
        drop_pages(file);
        Ok(())
    }

    /// GlusterFS's client gives up its copy of a small file only if it changes the file, which this pretends to do.
    fn drop_copy(&mut self, file: &File) -> io::Result<()> {
        if self.mode.is_writable() && self.may_have_copy {
            let is_small = remembered(file)?.len <= COPIED_LEN;
            // SAFETY: takes no pointer. On a full disk it fails, and so will the writes of the other nodes.
            unsafe { libc::fallocate(file.as_raw_fd(), libc::FALLOC_FL_KEEP_SIZE, 0, 1) };
            self.may_have_copy = is_small;
        }
        Ok(())
    }

    fn refresh_at_close(&mut self, file: &File) -> io::Result<()> {
        match self.way {
            Way::Through => Ok(()),
            // An NFS client would answer `stat` with the length of its own last write, for up to a minute.
            Way::Direct => len(self.kind, file).map(drop),
            // A program that opens the file later, only to read it, cannot make the client give up its copy.
            Way::Careful | Way::Emptied => self.drop_copy(file),
        }
    }

    fn read(&mut self, file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.read_once(file, offset, buffer)?;
        // A client ends a read at the length that it remembers, which may be old. But an opening that has written through
        // the cache is the file's only writer, so its length is right.
        let is_doubtful = match self.way {
            Way::Through => !self.has_written,
            Way::Direct => false,
            Way::Careful | Way::Emptied => true,
        };
        if read == buffer.len() || !is_doubtful || present(self.kind, file)?.len <= offset + read as u64 {
            return Ok(read);
        }
        self.set_caching(file, Caching::Bypassed);
        self.read_once(file, offset, buffer)
    }

    fn read_once(&mut self, file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let another = if self.is_careful() { self.prepare_read(file)? } else { None };
        repeat(buffer.len(), |done| {
            self.attempt(file, |file| {
                another.as_ref().unwrap_or(file).read_at(&mut buffer[done..], offset + done as u64)
            })
        })
    }

    /// Empties the caches that `O_DIRECT` does not bypass. Returns a descriptor if the read must use another.
    fn prepare_read(&mut self, file: &File) -> io::Result<Option<File>> {
        if self.way == Way::Emptied {
            drop_pages(file);
        }
        match self.kind {
            FileSystem::Gluster => self.drop_copy(file)?,
            // Each descriptor reads ahead for itself, and hears of another node's write a moment after that has returned.
            FileSystem::Moose => {
                let another = reopen(file, Mode::Read, 0)?;
                set_direct(&another, Caching::Bypassed);
                return Ok(Some(another));
            }
            // BeeGFS's client gives up its buffer when it is asked for the length.
            _ => drop(len(self.kind, file)?),
        }
        Ok(None)
    }

    /// Returns how many bytes it has written.
    fn write(&mut self, file: &File, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        self.has_written = true;
        if self.way == Way::Emptied {
            // The kernel fills the rest of a page that is written in part from its cache, which must not be old.
            drop_pages(file);
        }
        repeat(bytes.len(), |done| self.attempt(file, |file| file.write_at(&bytes[done..], offset + done as u64)))
    }

    fn fence(&self, file: &File) -> io::Result<()> {
        match self.way {
            Way::Through | Way::Direct => Ok(()),
            Way::Careful => push(self.direct.as_ref().unwrap_or(file)),
            Way::Emptied => file.sync_data(),
        }
    }

    /// Makes a call. If the file system refuses it because `O_DIRECT` must be aligned there, tries again without the
    /// direct opening, and then without the flag.
    fn attempt(&mut self, file: &File, mut call: impl FnMut(&File) -> io::Result<usize>) -> io::Result<usize> {
        loop {
            let outcome = call(self.direct.as_ref().unwrap_or(file));
            let is_refused = outcome.as_ref().is_err_and(|error| error.raw_os_error() == Some(libc::EINVAL));
            if !is_refused || matches!(self.way, Way::Through | Way::Emptied) {
                return outcome;
            }
            if let Some(direct) = self.direct.take() {
                close(direct)?;
            } else {
                set_direct(file, Caching::Used);
                self.way = Way::Emptied;
                drop_pages(file);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_impossible_count_is_an_error() {
        let mut counts = [3, 8].into_iter();
        let error = repeat(10, |_| Ok(counts.next().unwrap())).unwrap_err();
        assert_eq!(error.to_string(), "the file system says that it moved 8 bytes, of 7 at most");
    }

    /// A local disk wants `O_DIRECT` aligned, as some shared file systems of an unknown kind do.
    #[test]
    fn unaligned_bytes_pass_where_direct_transfers_must_be_aligned() {
        let file = tempfile::tempfile().unwrap();
        let cache = Cache::new(FileSystem::Unknown, Mode::Write);
        cache.set_caching(&file, Caching::Bypassed);
        cache.write(&file, 4093, b"across").and_then(|()| cache.fence(&file)).unwrap();
        let mut bytes = [9; 10];
        assert_eq!(cache.read(&file, 4092, &mut bytes).unwrap(), 7);
        assert_eq!(&bytes[..7], b"\0across");
        assert!(cache.is_careful());
    }
}
