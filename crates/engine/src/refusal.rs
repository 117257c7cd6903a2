//! Why a file cannot be opened again, or mounted. Programs compare these texts with stock HDF5's.

/// Why a file that this process has open forbids a request for the same file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SharingRefusal {
    #[error("file exists")]
    Exists,
    #[error("unable to truncate a file which is already open")]
    Truncation,
    #[error("file is already open for writing, and two writers would overwrite each other's changes")]
    SecondWriter,
    #[error("file is already open for read-only")]
    ReadOnly,
    #[error("SWMR write access flag not the same for file that is already open")]
    SwmrWrite,
    #[error("SWMR read access flag not the same for file that is already open")]
    SwmrRead,
    #[error("file locking flag values don't match")]
    Locking,
    #[error("file locking 'ignore disabled locks' flag values don't match")]
    DisabledLocking,
    #[error("file close degree doesn't match")]
    CloseDegree,
}

/// Why a file cannot be mounted or unmounted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MountRefusal {
    #[error("file is already mounted")]
    AlreadyMounted,
    #[error("mount path cannot contain links to external files")]
    ExternalPath,
    #[error("mount point is already in use")]
    PointInUse,
    #[error("mount would introduce a cycle")]
    Cycle,
    #[error("mounted file has different file close degree than parent")]
    CloseDegree,
    #[error("not a mount point")]
    NotAPoint,
}
