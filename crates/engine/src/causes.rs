//! The values that errors carry. Where stock HDF5 has words for one, programs may look for them, so they are kept.

/// How the arguments of a call do not go together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Misuse {
    #[error("Undefined reference pointer")]
    UndefinedReference,
    #[error("the datatype's version is out of the file's version bounds")]
    DatatypeOutOfBounds,
    #[error("a virtual dataset's layout is out of the file's version bounds")]
    VirtualOutOfBounds,
    #[error("file is already open for write (may use <h5clear file> to clear file consistency flags)")]
    MarkedOpen,
    #[error("the name is empty")]
    EmptyName,
    #[error("an attribute's name cannot be empty")]
    EmptyAttributeName,
    #[error("creation order not tracked for links in group")]
    OrderNotTracked,
    #[error("interfile hard links are not allowed")]
    HardLinkBetweenFiles,
    #[error("no chunk information set")]
    NoChunkShape,
    #[error("chunk size must be > 0")]
    ZeroInChunkShape,
    #[error("dimensionality of chunks doesn't match the dataspace")]
    ChunkRank,
    #[error("chunk size must be <= maximum dimension size for fixed-sized dimensions")]
    ChunkPastMaximum,
    #[error("filters can only be used with chunked layout")]
    FiltersWithoutChunks,
    #[error("an extendible dataset must be chunked")]
    ExtendibleWithoutChunks,
    #[error("compact dataset must have early space allocation")]
    CompactAllocatedLate,
    #[error("fill value writing on allocation set, but no fill value defined")]
    NoFillValue,
    #[error("variable-length data needs its fill value written")]
    VariableLengthUnfilled,
    #[error("external storage needs the contiguous layout")]
    ExternalNotContiguous,
    #[error("only the first dimension of a dataset in external files can be extendible")]
    ExternalExtendible,
    #[error("unlimited dataspace but finite external storage")]
    ExternalFinite,
    #[error("dataspace size exceeds external storage size")]
    ExternalTooSmall,
    #[error("the new extent has another rank than the dataset")]
    ExtentRank,
    #[error("only a chunked or virtual dataset can change its extent, or an external one its first dimension")]
    FixedExtent,
    #[error("the dataset has no elements to select")]
    NoElements,
    #[error("the buffer is a null pointer, and the selection is not empty")]
    NullBuffer,
    #[error("a chunk cannot be empty")]
    EmptyChunk,
    #[error("a chunk that has no filters must have the size of its elements")]
    ChunkSize,
    #[error("a virtual dataset has no data but that of its sources")]
    VirtualHasNoData,
    #[error("virtual dataset dimensions not large enough to contain all limited dimensions in all selections")]
    VirtualTooSmall,
    #[error("write requested to unmapped portion of virtual dataset")]
    VirtualUnmapped,
    #[error("an unlimited virtual mapping has a limited source without %b in its name")]
    VirtualUnnumbered,
    #[error("virtual datasets are nested too deeply, or one is its own source")]
    VirtualTooDeep,
    #[error("dereferencing deleted object")]
    DeletedObject,
    #[error("the text is not that of a token")]
    NotAToken,
    #[error("the callback that searches for a committed datatype failed")]
    DatatypeSearchFailed,
}

/// What stock HDF5 may do, and h5keel does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Feature {
    #[error("changing a file from a callback of one of its own transfers")]
    ChangeFromCallback,
    #[error("reading journaled data from a callback of another read of its file")]
    JournalReadFromCallback,
    #[error("atomic transfers on a file system whose locks do not reach other nodes")]
    AtomicityWithoutLocks,
    #[error("opening a part of a family, multi or split file without its driver")]
    FileInParts,
    #[error("following an external or user-defined link in this call")]
    LeavingTheFile,
    #[error("changing the extent of a dataset whose edge chunks are not filtered")]
    ResizingUnfilteredEdges,
    #[error("writing a stored chunk of variable-length data")]
    StoredVariableLengthChunk,
    #[error("an old-style reference in a file with addresses wider than 8 bytes")]
    WideOldReference,
}

/// What a name was meant to name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Named {
    #[error("object")]
    Object,
    #[error("component")]
    Component,
    #[error("link")]
    Link,
    #[error("attribute")]
    Attribute,
    #[error("source")]
    Source,
}

/// What was asked of the storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Attempt {
    #[error("read")]
    Read,
    #[error("write")]
    Write,
    #[error("resize")]
    Resize,
    #[error("stat")]
    Stat,
    #[error("sync")]
    Sync,
    #[error("lock")]
    Lock,
    #[error("close")]
    Close,
    #[error("delete")]
    Delete,
}

/// The kinds of object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Kind {
    #[error("group")]
    Group,
    #[error("dataset")]
    Dataset,
    #[error("named datatype")]
    Datatype,
}
