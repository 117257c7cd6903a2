//! What the self-test asks of the kernel, apart from reads and writes.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::fs::{self, File};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::path::Path;

fn checked(status: c_int) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// A write past the limit then fails with `EFBIG`, and does not end the process.
pub fn survive_file_size_limits() {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

/// Makes this process's writes past `bytes` fail. Returns the limit that it had.
pub fn limit_file_size(bytes: u64) -> io::Result<u64> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the description outlives both calls.
    unsafe {
        checked(libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit))?;
        checked(libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: bytes.min(limit.rlim_max), ..limit }))?;
    }
    Ok(limit.rlim_cur)
}

/// Takes a record lock on one byte. The error is `WouldBlock` if another opening holds one.
pub fn try_record_lock(file: &File) -> io::Result<()> {
    let lock =
        libc::flock { l_type: libc::F_WRLCK as _, l_whence: libc::SEEK_SET as _, l_start: 0, l_len: 1, l_pid: 0 };
    // SAFETY: the description outlives the call.
    checked(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &raw const lock) }).map_err(|error| {
        if error.raw_os_error() == Some(libc::EACCES) { io::ErrorKind::WouldBlock.into() } else { error }
    })
}

/// Asks this node to drop its clean pages of a file.
pub fn forget_pages(file: &File) {
    // SAFETY: it takes no pointer.
    unsafe { libc::posix_fadvise(file.as_raw_fd(), 0, 0, libc::POSIX_FADV_DONTNEED) };
}

/// `None` if the file system does not say.
pub fn free_space(directory: &Path) -> Option<u64> {
    let directory = File::open(directory).ok()?;
    let mut facts = MaybeUninit::uninit();
    // SAFETY: a call that succeeds fills it.
    let facts =
        unsafe { checked(libc::fstatvfs(directory.as_raw_fd(), facts.as_mut_ptr())).map(|()| facts.assume_init()) };
    facts.ok().filter(|facts| facts.f_blocks > 0).map(|facts| facts.f_bavail.saturating_mul(facts.f_frsize))
}

/// The first word after `label`, on the line of a file that begins with it.
fn field(path: impl AsRef<Path>, label: &str) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    text.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next()).map(str::to_owned)
}

/// What this node has available, or what a batch system's control group allows if that is less.
pub fn free_memory() -> Option<u64> {
    let number = |path: &Path, label| field(path, label)?.parse::<u64>().ok();
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits =
        [("::/", "/sys/fs/cgroup", "memory.max"), (":memory:/", "/sys/fs/cgroup/memory", "memory.limit_in_bytes")];
    let limits = limits.into_iter().filter_map(|(marker, top, name)| {
        let group = Path::new(groups.lines().find_map(|line| line.split_once(marker))?.1);
        group.ancestors().filter_map(|group| number(&Path::new(top).join(group).join(name), "")).min()
    });
    limits.chain(number(Path::new("/proc/meminfo"), "MemAvailable:").map(|kib| kib << 10)).min()
}

/// The type, place and options of the mount that holds a directory. Its source can hold a password, and is left out.
pub fn mount_of(directory: &Path) -> Option<[String; 3]> {
    let directory = File::open(directory).ok()?;
    let id = field(format!("/proc/self/fdinfo/{}", directory.as_raw_fd()), "mnt_id:")?;
    let mounts = fs::read("/proc/self/mountinfo").ok()?;
    String::from_utf8_lossy(&mounts).lines().find(|line| line.split(' ').next() == Some(&id)).and_then(parse_mount)
}

/// See proc_pid_mountinfo(5).
fn parse_mount(line: &str) -> Option<[String; 3]> {
    let (of_mount, of_system) = line.split_once(" - ")?;
    let [of_mount, of_system] = [of_mount, of_system].map(|half| Vec::from_iter(half.split(' ')));
    let is_private = |option: &str| {
        let name = option.split_once('=').map_or("", |(name, _)| name);
        ["secret", "pass", "key", "token", "cred", "username"].iter().any(|word| name.contains(word))
    };
    let mut options = Vec::new();
    for option in of_mount.get(5)?.split(',').chain(of_system.get(2)?.split(',')) {
        if !is_private(option) && !options.contains(&option) {
            options.push(option);
        }
    }
    Some([of_system[0].into(), of_mount[4].into(), options.join(",")])
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mount_is_described_without_its_secrets() {
        let line = "61 25 0:52 / /scratch rw,relatime shared:3 - ceph me:word@192.0.2.1:/ rw,name=a,secret=AQB,acl";
        assert_eq!(super::parse_mount(line).unwrap(), ["ceph", "/scratch", "rw,relatime,name=a,acl"]);
    }
}
