//! Which file system holds a file, and what its mount gives.

#![allow(unsafe_code)]

use std::ffi::CString;
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{FileSystem, Guarantees, Locks};

const EXT4: u32 = 0xEF53;
const XFS: u32 = 0x5846_5342;

/// The types that `statfs` gives for file systems of one machine.
const LOCAL: &[u32] = &[
    EXT4,
    XFS,
    0x9123_683E, // Btrfs
    0x2FC1_2FC1, // ZFS
    0xF2F5_2010, // F2FS
    0xCA45_1A4E, // bcachefs
    0x3153_464A, // JFS
    0x0102_1994, // tmpfs
    0x8584_58F6, // ramfs
    0x794C_7630, // overlay
    0x7371_7368, // SquashFS
    0xE0F5_E1E2, // EROFS
    0x0000_9660, // ISO 9660
    0x0000_4D44, // FAT
    0x2011_BAB0, // exFAT
    0x7366_746E, // NTFS
];

const SHARED: &[(u32, FileSystem)] = &[
    (0x0BD0_0BD0, FileSystem::Lustre),
    (0x4750_4653, FileSystem::Gpfs),
    (0x00C3_6400, FileSystem::Ceph),
    (0xAAD7_AAEA, FileSystem::PanFs),
    (0x1983_0326, FileSystem::BeeGfs),
    (0x0000_6969, FileSystem::Nfs),
    (0xFF53_4D42, FileSystem::Smb),
    (0xFE53_4D42, FileSystem::Smb),
    (0x6573_5546, FileSystem::Fuse),
];

/// The most links that Linux follows in one path.
const MOST_LINKS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mount {
    kind: FileSystem,
    /// An option of the mount keeps locks from other nodes.
    has_local_locks: bool,
    /// `fallocate` is known to be quick there, and to speed up the writes that follow.
    pub(super) gains_by_reserving: bool,
    /// It is Lustre, whatever the user has said to take it for.
    pub has_layouts: bool,
}

fn magic(path: &Path) -> io::Result<u32> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let mut facts = MaybeUninit::uninit();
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

/// The directory that holds or would hold the file, which a link can put anywhere.
pub(super) fn directory_of(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let end = std::iter::successors(Some(Path::new(".").join(path)), follow).take(MOST_LINKS + 1).last();
    end.as_deref().and_then(Path::parent).unwrap_or(path).to_owned()
}

/// The type, the source and the options that a table like `/proc/self/mountinfo` gives a device.
fn entry_of(table: &str, device: u64) -> Option<[&str; 3]> {
    let number = format!("{}:{}", libc::major(device), libc::minor(device));
    let line = table.lines().find(|line| line.split(' ').nth(2) == Some(&number))?;
    line.split_once(" - ")?.1.splitn(3, ' ').collect::<Vec<_>>().try_into().ok()
}

impl From<FileSystem> for Mount {
    fn from(kind: FileSystem) -> Self {
        Self { kind, has_local_locks: false, gains_by_reserving: false, has_layouts: kind == FileSystem::Lustre }
    }
}

impl Mount {
    /// The mount that holds the file, or would hold it. A directory further up may be on another file system, and is not asked.
    pub fn of(path: &Path) -> Self {
        Self::ask(path).unwrap_or(FileSystem::Unknown.into())
    }

    pub(super) fn ask(path: &Path) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        let ask = |place: PathBuf| magic(&place).map(|magic| (magic, place));
        let (magic, place) = ask(path.clone()).or_else(|_| ask(directory_of(&path)))?;
        if LOCAL.contains(&magic) {
            return Ok(Self { gains_by_reserving: matches!(magic, EXT4 | XFS), ..FileSystem::Local.into() });
        }
        let kind = SHARED.iter().find(|(known, _)| *known == magic).map_or(FileSystem::Unknown, |(_, kind)| *kind);
        if !matches!(kind, FileSystem::Fuse | FileSystem::Lustre) {
            return Ok(kind.into());
        }
        let table = std::fs::read("/proc/self/mountinfo").unwrap_or_default();
        let table = String::from_utf8_lossy(&table);
        Ok(Self::refine(kind, place.metadata().ok().and_then(|facts| entry_of(&table, facts.dev()))))
    }

    /// Adds what only the table of mounts tells.
    fn refine(kind: FileSystem, entry: Option<[&str; 3]>) -> Self {
        let [name, source, options] = entry.unwrap_or_default();
        match kind {
            FileSystem::Lustre => {
                Self { has_local_locks: !options.split(',').any(|option| option == "flock"), ..kind.into() }
            }
            _ if name == "fuse.glusterfs" => FileSystem::Gluster.into(),
            // The table spells the source `mfs#host:port` with an escape.
            _ if name == "fuse.mfs" || source.starts_with("mfs\\043") || source.starts_with("mfs#") => {
                FileSystem::Moose.into()
            }
            _ => kind.into(),
        }
    }

    /// Gives it the guarantees of the kind that the user has `told`.
    pub fn taken_for(self, told: FileSystem) -> Self {
        Self { kind: told, has_local_locks: false, ..self }
    }

    pub fn kind(self) -> FileSystem {
        self.kind
    }

    /// The guarantees of its kind, less any that the options of the mount take away.
    pub fn guarantees(self) -> Guarantees {
        let usual = self.kind.guarantees();
        if self.has_local_locks { Guarantees { locks: Locks::Unsure, ..usual } } else { usual }
    }
}

/// True for a name whose prefix tells MPI-IO which file system to use.
pub fn has_driver_prefix(path: &Path) -> bool {
    let prefixes = ["daos:", "ufs:", "nfs:", "lustre:", "gpfs:", "pvfs2:", "panfs:", "ime:", "quobyte:", "xfs:"];
    prefixes.iter().any(|prefix| path.as_os_str().as_bytes().to_ascii_lowercase().starts_with(prefix.as_bytes()))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_new_file_is_where_its_links_lead() {
        let directory = tempfile::tempdir().unwrap();
        let proc = Mount::of(Path::new("/proc"));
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

    #[test]
    fn the_table_of_mounts_tells_servers_and_options_apart() {
        let table = "117 116 0:58 / /a\\040-\\040b rw,relatime - fuse.glusterfs 192.0.2.254:lab rw,user_id=0\n\
            118 116 0:59 / /c rw shared:1 - fuse mfs\\043192.0.2.254:9421 rw,user_id=0\n\
            119 116 0:60 / /d rw - fuse.ceph-fuse ceph-fuse rw\n\
            120 116 1273:181606 / /e rw - lustre 192.0.2.254@tcp:/lab rw,checksum,flock,lazystatfs\n\
            121 116 1273:181607 / /f rw - lustre 192.0.2.254@tcp:/lab rw,checksum,localflock\n";
        let find = |kind, major, minor| Mount::refine(kind, entry_of(table, libc::makedev(major, minor)));
        let kinds = [58, 59, 60, 61].map(|minor| find(FileSystem::Fuse, 0, minor).kind());
        assert_eq!(kinds, [FileSystem::Gluster, FileSystem::Moose, FileSystem::Fuse, FileSystem::Fuse]);
        let locks = [181_606, 181_607, 1].map(|minor| find(FileSystem::Lustre, 1273, minor).guarantees().locks);
        assert_eq!(locks, [Locks::Merged, Locks::Unsure, Locks::Unsure]);
    }
}
