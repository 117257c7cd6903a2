//! What each kind of file system is known to give with its default settings. Nothing else is relied on.
//!
//! `docs/filesystems.md` has the same table, with a source for each cell.
//!
//! A new kind needs a variant, a row in `guarantees` and a `name` here, and the number that `statfs` gives for it in
//! `mount.rs`. Only a client with habits of its own needs code in `cache.rs`.

use h5keel_common::settings::Backend;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileSystem {
    #[default]
    Local,
    Lustre,
    Gpfs,
    /// CephFS through the kernel's client.
    Ceph,
    PanFs,
    BeeGfs,
    Nfs,
    Smb,
    Gluster,
    Moose,
    /// ceph-fuse, DAOS's dfuse, and whatever else a process serves.
    Fuse,
    Unknown,
    /// The user vouches that its clients are coherent, or MPI-IO answers for it.
    Coherent,
}

/// Whether a node sees what another has written, while both have the file open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clients {
    /// There is one cache, or the caches keep each other right.
    Coherent,
    /// Only I/O that bypasses the cache is seen, and sees.
    Cached(Bypass),
}

/// How a client is made to bypass its cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bypass {
    /// `O_DIRECT`, which takes any alignment there.
    Direct,
    /// Every means that does no harm, since it is not known which one works.
    Careful,
}

/// How far a lock is known to reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Locks {
    /// Every program that can open the file sees both `flock` and record locks, and the two do not affect each other.
    Everywhere,
    /// Other nodes see record locks. A `flock` may be local to its node.
    Records,
    /// Other nodes see record locks, and a `flock` is one more, on the whole file. It hides the locks that others take
    /// later, and to give it up gives up those of its own opening too.
    Merged,
    /// Other nodes see a `flock`, as a record lock on the whole file that hides all others.
    WholeFile,
    /// A lock may succeed and reach no other node.
    Unsure,
    /// A lock would make the I/O of other openings fail.
    Mandatory,
}

impl Locks {
    /// Whether other nodes see the record locks of a program that holds no `flock`.
    pub fn has_records(self) -> bool {
        matches!(self, Self::Everywhere | Self::Records | Self::Merged)
    }
}

/// What makes a file's new length survive the loss of the client that set it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    /// `ftruncate`, and then `fdatasync`.
    Truncation,
    /// Writing the last byte, and then `fsync`.
    LastByte,
}

/// Whether `fstat` knows how far other nodes have written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Current,
    MayBeStale,
}

/// One row of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guarantees {
    pub clients: Clients,
    pub locks: Locks,
    pub length: Length,
    pub size: Size,
}

impl FileSystem {
    /// What the user has said to take the file system for.
    pub fn told(storage: Backend) -> Option<Self> {
        match storage {
            Backend::Careful => Some(Self::Unknown),
            Backend::Coherent => Some(Self::Coherent),
            Backend::Nfs => Some(Self::Nfs),
            Backend::Auto | Backend::MpiIo => None,
        }
    }

    pub fn guarantees(self) -> Guarantees {
        use Bypass::*;
        use Clients::*;
        use Length::*;
        use Locks::*;
        use Size::*;
        let (clients, locks, length, size) = match self {
            Self::Local => (Coherent, Everywhere, Truncation, Current),
            Self::Lustre => (Coherent, Merged, Truncation, Current),
            Self::Gpfs => (Coherent, Records, Truncation, Current),
            Self::Ceph => (Coherent, Records, LastByte, Current),
            Self::PanFs | Self::Coherent => (Coherent, Unsure, LastByte, Current),
            Self::Nfs => (Cached(Direct), WholeFile, Truncation, MayBeStale),
            Self::Smb => (Cached(Careful), Mandatory, LastByte, MayBeStale),
            Self::BeeGfs | Self::Gluster | Self::Moose | Self::Fuse | Self::Unknown => {
                (Cached(Careful), Unsure, LastByte, MayBeStale)
            }
        };
        Guarantees { clients, locks, length, size }
    }

    pub fn is_coherent(self) -> bool {
        self.guarantees().clients == Clients::Coherent
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Lustre => "Lustre",
            Self::Gpfs => "GPFS",
            Self::Ceph => "CephFS",
            Self::PanFs => "PanFS",
            Self::BeeGfs => "BeeGFS",
            Self::Nfs => "NFS",
            Self::Smb => "SMB",
            Self::Gluster => "GlusterFS",
            Self::Moose => "MooseFS",
            Self::Fuse => "FUSE",
            Self::Unknown => "unknown",
            Self::Coherent => "coherent",
        }
    }
}
