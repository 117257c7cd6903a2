//! Lustre's layouts, through system calls alone. `docs/lustre.md` describes the choices.

#![allow(unsafe_code)]

mod choice;
mod striping;
#[cfg(test)]
mod tests;

use std::fs::{File, OpenOptions, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use choice::Destination;
use libc::{c_int, c_long};
use striping::{Component, Striping};

use super::mount::directory_of;
use super::{Layout, Wish};

/// Creates a file without a layout. Until it is given one, it cannot be written.
const O_LOV_DELAY_CREATE: c_int = libc::O_NOCTTY | libc::O_ASYNC;

const LL_IOC_LOV_SETSTRIPE: libc::Ioctl = libc::_IOW::<c_long>(b'f' as u32, 154);
const LL_IOC_GETOBDCOUNT: libc::Ioctl = libc::_IOR::<c_long>(b'f' as u32, 168);
const LL_IOC_GET_MDTIDX: libc::Ioctl = libc::_IOR::<c_int>(b'f' as u32, 175);
const LL_IOC_LOV_SWAP_LAYOUTS: libc::Ioctl = libc::_IOW::<SwapLayouts>(b'f' as u32, 219);
const FS_IOC_FSGETXATTR: libc::Ioctl = libc::_IOR::<[u32; 7]>(b'X' as u32, 31);

/// A file whose name begins so is in no directory, and vanishes when it is closed.
const LUSTRE_VOLATILE_HDR: &str = ".\x0c\x13\x14\x12:VOLATILE";

/// No extended attribute is longer, and so no layout is.
const XATTR_SIZE_MAX: usize = 64 << 10;

/// `lustre_swap_layouts`.
#[repr(C)]
#[derive(Default)]
struct SwapLayouts {
    flags: u64,
    other: c_int,
    group_lock: u32,
    data_versions: [u64; 2],
}

/// The layout of an open file, if it has one that is understood.
pub(super) fn layout_of(file: &File) -> Option<Layout> {
    let striping = striping_of(file)?;
    let directory = || directory_of(Path::new(&format!("/proc/self/fd/{}", file.as_raw_fd())));
    striping.layout(striping.awaits_targets().then(|| count_targets(&File::open(directory()).ok()?)).flatten())
}

/// Opens `path` with `options` and `flags`, which create it if need be. A file that is new gets a layout for the `wish`.
pub(super) fn create(path: &Path, options: &mut OpenOptions, flags: c_int, wish: Wish) -> io::Result<File> {
    let Some(chosen) = choice::is_wanted(wish).then(|| survey(&directory_of(path)).choose(wish)).flatten() else {
        return options.custom_flags(flags).open(path);
    };
    let file = options.custom_flags(flags | O_LOV_DELAY_CREATE).open(path)?;
    if attribute_of(&file).is_ok() || give(&file, &chosen) {
        return Ok(file);
    }
    reopen(file, || options.create_new(false).custom_flags(flags).open(path))
}

/// The server gives the default layout to a file that has none when it is next opened for writing. The user's mask may
/// have denied that to the file's owner, so it is allowed for the moment.
fn reopen(file: File, open: impl FnOnce() -> io::Result<File>) -> io::Result<File> {
    let denied = file.metadata().ok().map(|facts| facts.permissions()).filter(|given| given.mode() & 0o600 != 0o600);
    if let Some(given) = &denied {
        let _ = file.set_permissions(Permissions::from_mode(given.mode() | 0o600));
    }
    // The client would share a handle that is still open, and not ask the server.
    drop(file);
    let file = open()?;
    let _ = denied.map(|given| file.set_permissions(given));
    Ok(file)
}

/// Gives a file that has just been emptied the layout of a new one, if that is better. On any failure it keeps its own.
pub(super) fn renew(path: &Path, emptied: &File, wish: Wish) {
    let Some(old) = choice::is_wanted(wish).then(|| striping_of(emptied)).flatten() else { return };
    let directory = directory_of(path);
    let destination = survey(&directory);
    // Only a new file shows the stripe size that the server chooses.
    let usual = || striping_of(&volatile_beside(emptied, &directory, 0).ok()?);
    if destination.should_renew(&old, wish, usual) {
        let _ = swap_layout(emptied, &directory, destination.choose(wish).as_ref());
    }
}

/// Gives an empty file the `chosen` layout, or the directory's default. The file stays the same file, with its links,
/// permissions and locks, and the exchange is one transaction on the server.
fn swap_layout(file: &File, directory: &Path, chosen: Option<&Striping>) -> io::Result<()> {
    let donor = volatile_beside(file, directory, if chosen.is_some() { O_LOV_DELAY_CREATE } else { 0 })?;
    // The new objects must be charged to the same quotas as the old. Lustre checks the user and the group.
    let facts = file.metadata()?;
    let donors = donor.metadata()?;
    if (facts.uid(), facts.gid()) != (donors.uid(), donors.gid()) {
        std::os::unix::fs::fchown(&donor, Some(facts.uid()), Some(facts.gid()))?;
    }
    if project_of(file) != project_of(&donor) || !chosen.is_none_or(|chosen| give(&donor, chosen)) {
        return Err(io::ErrorKind::Unsupported.into());
    }
    // SAFETY: the request reads one `lustre_swap_layouts`.
    unsafe {
        ioctl(file, LL_IOC_LOV_SWAP_LAYOUTS, &mut SwapLayouts { other: donor.as_raw_fd(), ..Default::default() })
    }?;
    // The client shows the old layout until it has a use for the new one, as it has to find the size.
    file.metadata().map(drop)
}

/// A new file without a name, on the metadata server that holds `file`.
fn volatile_beside(file: &File, directory: &Path, flags: c_int) -> io::Result<File> {
    let mut server: c_int = 0;
    // SAFETY: the request writes one `int`.
    unsafe { ioctl(file, LL_IOC_GET_MDTIDX, &mut server) }?;
    let unique = RandomState::new().hash_one(0) as u16;
    // The descriptor lends its encryption key, if there is one.
    let name = format!("{LUSTRE_VOLATILE_HDR}:{server:04X}:{unique:04X}:fd={:02}", file.as_raw_fd());
    File::options().read(true).write(true).create_new(true).mode(0o600).custom_flags(flags).open(directory.join(name))
}

/// Tells whether the file has a layout afterwards. A server that refuses a composite one is asked for its last component.
fn give(file: &File, striping: &Striping) -> bool {
    let set = |striping: &Striping| {
        let mut request = striping.encode();
        request.resize(request.len().max(XATTR_SIZE_MAX), 0);
        // SAFETY: the request reads as many bytes as their own header says, and writes a layout over them.
        let _ = unsafe { ioctl(file, LL_IOC_LOV_SETSTRIPE, request.as_mut_slice()) };
        // The call can fail after it has set the layout, or because another program has just set one.
        attribute_of(file).is_ok()
    };
    set(striping) || !striping.is_plain() && set(&Striping::plain(striping.at(u64::MAX)))
}

fn survey(path: &Path) -> Destination {
    let directory = File::open(path).ok();
    let unspecified = Striping::plain(Component::UNSPECIFIED);
    // For a directory without a default of its own, Lustre answers with that of the file system's root, if it has one.
    let default = match directory.as_ref().map(attribute_of) {
        Some(Ok(bytes)) => match Striping::decode(&bytes) {
            Some(own) => own.completed(|| striping_of(&File::open(root_above(path)?).ok()?)),
            None => Striping { is_special: true, ..unspecified },
        },
        _ => unspecified,
    };
    Destination { default, targets: directory.as_ref().and_then(count_targets) }
}

/// The highest directory on the same file system, which is its root unless only a part is mounted.
fn root_above(directory: &Path) -> Option<PathBuf> {
    let (directory, device) = (directory.canonicalize().ok()?, directory.metadata().ok()?.dev());
    let is_inside = |above: &&Path| above.metadata().is_ok_and(|facts| facts.dev() == device);
    directory.ancestors().take_while(is_inside).last().map(Path::to_owned)
}

fn striping_of(file: &File) -> Option<Striping> {
    Striping::decode(&attribute_of(file).ok()?)
}

fn attribute_of(file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; XATTR_SIZE_MAX];
    // SAFETY: the name is terminated, and the buffer is as long as the call is told.
    let len =
        unsafe { libc::fgetxattr(file.as_raw_fd(), c"lustre.lov".as_ptr(), bytes.as_mut_ptr().cast(), bytes.len()) };
    bytes.truncate(len.try_into().map_err(|_| io::Error::last_os_error())?);
    Ok(bytes)
}

/// The client knows this without asking a server, but tells it only through a directory.
fn count_targets(directory: &File) -> Option<u16> {
    // Zero asks for the storage targets, and one for the metadata targets.
    let mut count = [0u32; 2];
    // SAFETY: the request reads and writes an `int`, though its number says `long`. There is room for either.
    unsafe { ioctl(directory, LL_IOC_GETOBDCOUNT, &mut count) }.ok()?;
    count[0].try_into().ok().filter(|count| *count > 0)
}

fn project_of(file: &File) -> Option<u32> {
    let mut fsxattr = [0u32; 7];
    // SAFETY: the request writes one `fsxattr`, whose fourth word is the project.
    unsafe { ioctl(file, FS_IOC_FSGETXATTR, &mut fsxattr) }.ok().map(|()| fsxattr[3])
}

/// # Safety
/// The `request` reads and writes no more than the `argument`, and leaves a valid value in it.
unsafe fn ioctl<T: ?Sized>(file: &File, request: libc::Ioctl, argument: &mut T) -> io::Result<()> {
    // SAFETY: the caller's contract above.
    let status = unsafe { libc::ioctl(file.as_raw_fd(), request, std::ptr::from_mut(argument).cast::<libc::c_void>()) };
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
