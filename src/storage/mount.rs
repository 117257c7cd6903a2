//! Which file system holds a file.

#![allow(unsafe_code)]

use std::ffi::CString;
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::FileSystem;

const NFS: u32 = 0x6969;

const EXT4: u32 = 0xEF53;
const XFS: u32 = 0x5846_5342;
const BTRFS: u32 = 0x9123_683E;
const ZFS: u32 = 0x2FC1_2FC1;
const F2FS: u32 = 0xF2F5_2010;
const TMPFS: u32 = 0x0102_1994;
const RAMFS: u32 = 0x8584_58F6;
const OVERLAY: u32 = 0x794C_7630;

const BEEGFS: u32 = 0x1983_0326;
const CEPH: u32 = 0x00C3_6400;
const FUSE: u32 = 0x6573_5546;
const GPFS: u32 = 0x4750_4653;
const LUSTRE: u32 = 0x0BD0_0BD0;
const PANFS: u32 = 0xAAD7_AAEA;
const CIFS: u32 = 0xFF53_4D42;
const SMB2: u32 = 0xFE53_4D42;

/// The most links that Linux follows in one path.
const MOST_LINKS: usize = 40;

/// The type that `statfs` gives, or why it gives none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mount(Result<u32, ErrorKind>);

fn magic(path: &Path) -> io::Result<u32> {
    let (path, mut facts) = (CString::new(path.as_os_str().as_bytes())?, MaybeUninit::uninit());
    // SAFETY: the path is terminated.
    while unsafe { libc::statfs(path.as_ptr(), facts.as_mut_ptr()) } != 0 {
        let error = io::Error::last_os_error();
        if error.kind() != ErrorKind::Interrupted {
            return Err(error);
        }
    }
    // SAFETY: a call that succeeds fills it.
    Ok(unsafe { facts.assume_init() }.f_type as u32)
}

/// That of the directory in which `open` would create the file, which a link can put anywhere.
fn magic_of_new(path: &Path) -> io::Result<u32> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let end = std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS + 1).last();
    magic(end.as_deref().and_then(Path::parent).unwrap_or(path))
}

impl Mount {
    /// What holds, or would hold, the file. A directory further up may be on another file system, and is not asked.
    pub fn of(path: &Path) -> Self {
        let answer = std::path::absolute(path).and_then(|path| magic(&path).or_else(|_| magic_of_new(&path)));
        Self(answer.map_err(|error| error.kind()))
    }

    pub fn kind(self) -> FileSystem {
        match self.0 {
            Ok(NFS) => FileSystem::Nfs,
            Ok(EXT4 | XFS | BTRFS | ZFS | F2FS | TMPFS | RAMFS | OVERLAY) => FileSystem::Local,
            Ok(LUSTRE) => FileSystem::Lustre,
            Ok(GPFS) => FileSystem::Gpfs,
            Ok(CEPH) => FileSystem::Ceph,
            Ok(PANFS) => FileSystem::PanFs,
            Ok(BEEGFS) => FileSystem::BeeGfs,
            Ok(CIFS | SMB2) => FileSystem::Smb,
            Ok(FUSE) => FileSystem::Fuse,
            _ => FileSystem::Unknown,
        }
    }

    pub(super) fn has_answered(self) -> bool {
        self.0.is_ok()
    }

    pub(super) fn seems_gone(self) -> bool {
        matches!(self.0, Err(ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle))
    }

    /// On SMB a lock is mandatory, and a shared one would make every write fail.
    pub(super) fn has_advisory_locks(self) -> bool {
        !matches!(self.0, Ok(CIFS | SMB2))
    }

    /// On these `fallocate` is known to be quick, and to speed up the writes that follow.
    pub(super) fn gains_by_reserving(self) -> bool {
        matches!(self.0, Ok(EXT4 | XFS))
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_new_file_is_where_its_links_lead() {
        let (directory, proc) = (tempfile::tempdir().unwrap(), Mount::of(Path::new("/proc")));
        let at = |name| directory.path().join(name);
        symlink("second", at("first")).and_then(|()| symlink("/proc/new.h5", at("second"))).unwrap();
        assert_eq!(Mount::of(&at("first")), proc);
        assert_eq!(Mount::of(&at("new.h5")), Mount::of(directory.path()));
        assert_ne!(Mount::of(directory.path()), proc);
    }

    #[test]
    fn what_does_not_answer_is_not_taken_for_local() {
        let mount = Mount::of(&tempfile::tempdir().unwrap().path().join("absent/new.h5"));
        assert_eq!(mount.kind(), FileSystem::Unknown);
    }
}
