//! The settings that files and objects are created, opened and accessed with.
//!
//! These are the parts of HDF5's property lists that change what the library does, with the defaults of HDF5 2.2.
//! Identifiers, callbacks and settings that only tune stock HDF5's caches stay in the C interface.

use std::any::Any;
use std::ops::Deref;
use std::rc::Rc;

use h5keel_format::Widths;
use h5keel_format::datatype::Datatype;
use h5keel_format::filter::Pipeline;
use h5keel_format::message::{
    AllocationTime, BtreeK, Charset, ExternalFile, FileSpaceInfo, FillTime, GroupInfo, Order, PhaseChange, SharedTable,
};
use h5keel_format::selection::{Coords, Dataspace};

/// What groups, datasets and committed datatypes have in common.
#[derive(Clone, Debug, PartialEq)]
pub struct ObjectCreation {
    pub attribute_order: Order,
    pub attribute_phase_change: PhaseChange,
    pub track_times: bool,
}

impl Default for ObjectCreation {
    fn default() -> Self {
        Self { attribute_order: Order::Untracked, attribute_phase_change: PhaseChange::DEFAULT, track_times: true }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct GroupCreation {
    pub object: ObjectCreation,
    pub link_order: Order,
    /// The phase change of links, and the estimates.
    pub info: GroupInfo,
    pub local_heap_size_hint: usize,
    /// For the heap of a dense group's links.
    pub pipeline: Pipeline,
}

impl Default for GroupCreation {
    fn default() -> Self {
        Self {
            object: ObjectCreation::default(),
            link_order: Order::Untracked,
            info: GroupInfo::DEFAULT,
            local_heap_size_hint: 0,
            pipeline: Pipeline::default(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct FileCreation {
    /// For the root group.
    pub group: GroupCreation,
    /// Zero, or a power of two from 512.
    pub user_block: u64,
    pub widths: Widths,
    pub btree_k: BtreeK,
    pub space: FileSpaceInfo,
    pub sharing: Sharing,
}

impl Default for FileCreation {
    fn default() -> Self {
        Self {
            group: GroupCreation::default(),
            user_block: 0,
            widths: Widths::DEFAULT,
            btree_k: BtreeK::DEFAULT,
            space: FileSpaceInfo::DEFAULT,
            sharing: Sharing::default(),
        }
    }
}

/// Which header messages a file may store once for many objects.
#[derive(Clone, Debug, PartialEq)]
pub struct Sharing {
    pub indexes: Vec<SharingIndex>,
    pub max_list: u32,
    pub min_btree: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SharingIndex {
    /// A bit for each type of message.
    pub kinds: u32,
    pub min_size: u32,
}

impl Sharing {
    /// The settings that stock made a table with.
    pub fn of(SharedTable(stored): &SharedTable) -> Self {
        let Some(first) = stored.first() else { return Self::default() };
        let indexes =
            stored.iter().map(|index| SharingIndex { kinds: index.kinds.into(), min_size: index.min_message_len });
        Self { indexes: indexes.collect(), max_list: first.max_list.into(), min_btree: first.min_btree.into() }
    }

    /// Whether no type of message is in two indexes.
    pub fn is_disjoint(&self) -> bool {
        self.indexes.iter().try_fold(0, |seen, index| (seen & index.kinds == 0).then_some(seen | index.kinds)).is_some()
    }
}

impl Default for Sharing {
    fn default() -> Self {
        Self { indexes: Vec::new(), max_list: 50, min_btree: 40 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    Compact,
    #[default]
    Contiguous,
    Chunked,
    Virtual,
}

/// What unwritten elements read as.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Fill {
    /// Zeros.
    #[default]
    Default,
    Undefined,
    /// One element as memory holds it, to be converted to the dataset's type.
    Value {
        datatype: Datatype,
        bytes: Element,
    },
}

/// The bytes of one element.
#[derive(Clone, Debug)]
pub struct Element {
    pub bytes: Vec<u8>,
    /// Keeps alive the variable-length data that pointers among the bytes lead to.
    pub owner: Option<Rc<dyn Any>>,
}

impl From<Vec<u8>> for Element {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, owner: None }
    }
}

impl Deref for Element {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl PartialEq for Element {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

/// Where some of a virtual dataset's elements come from. `%b` in a name is the number of a block, and `%%` is `%`.
#[derive(Clone, Debug)]
pub struct VirtualMapping {
    pub selection: Dataspace,
    /// "." for the virtual dataset's own file.
    pub file: Vec<u8>,
    pub dataset: Vec<u8>,
    pub source: Dataspace,
}

impl PartialEq for VirtualMapping {
    fn eq(&self, other: &Self) -> bool {
        let alike = |a: &Dataspace, b: &Dataspace| a.extent() == b.extent() && a.fingerprint() == b.fingerprint();
        (&self.file, &self.dataset) == (&other.file, &other.dataset)
            && alike(&self.selection, &other.selection)
            && alike(&self.source, &other.source)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DatasetCreation {
    pub object: ObjectCreation,
    pub layout: Layout,
    /// No size is zero, and the product fits 64 bits. Empty until it is set, and for other layouts.
    pub chunk: Coords,
    pub filter_partial_chunks: bool,
    pub pipeline: Pipeline,
    /// The filters have their parameters for this type and chunk already, as those of a copy do.
    pub filters_fitted: bool,
    pub fill: Fill,
    /// `None` leaves it to the layout: see [`DatasetCreation::allocation`].
    pub alloc_time: Option<AllocationTime>,
    pub fill_time: FillTime,
    pub external: Vec<ExternalFile>,
    pub mappings: Vec<VirtualMapping>,
    pub expects_no_attributes: bool,
}

impl DatasetCreation {
    /// When storage is allocated in a serial file.
    pub fn allocation(&self) -> AllocationTime {
        self.alloc_time.unwrap_or(match self.layout {
            Layout::Compact => AllocationTime::Early,
            Layout::Contiguous => AllocationTime::Late,
            Layout::Chunked | Layout::Virtual => AllocationTime::Incremental,
        })
    }
}

impl Default for DatasetCreation {
    fn default() -> Self {
        Self {
            object: ObjectCreation::default(),
            layout: Layout::default(),
            chunk: Coords::new(),
            filter_partial_chunks: true,
            pipeline: Pipeline::default(),
            filters_fitted: false,
            fill: Fill::Default,
            alloc_time: None,
            fill_time: FillTime::IfSet,
            external: Vec::new(),
            mappings: Vec::new(),
            expects_no_attributes: false,
        }
    }
}

/// How a file's bytes are reached.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Driver {
    #[default]
    Posix,
    Stdio,
    /// In memory, and with `backing_store` saved on close.
    Core {
        increment: usize,
        backing_store: bool,
    },
    /// In members of one size.
    Family,
    /// With members for different kinds of data.
    Multi,
    /// Shared by the ranks of a communicator, which is given separately.
    Mpi,
    /// One that the program registered, whose storage is given separately.
    Registered,
    /// One that can be chosen, since clients do so at start, but opens no file.
    Unsupported(&'static str),
}

impl Driver {
    /// Whether it leaves any file on disk as it is.
    pub fn is_only_in_memory(&self) -> bool {
        matches!(self, Self::Core { backing_store: false, .. })
    }
}

/// The HDF5 release that introduced a version of the format. Numbered as `H5F_libver_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FormatVersion {
    Earliest,
    V1_8,
    V1_10,
    V1_12,
    V1_14,
    V2,
}

/// What closing a file does about its open objects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CloseDegree {
    /// `Semi` for a parallel file, and otherwise `Weak`.
    #[default]
    Default,
    /// The file stays open until they are closed.
    Weak,
    /// Closing fails.
    Semi,
    /// They are closed.
    Strong,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FileAccess {
    pub driver: Driver,
    /// Blocks of at least `alignment_threshold` bytes start at a multiple of this, which is never zero.
    pub alignment: u64,
    pub alignment_threshold: u64,
    pub oldest_format: FormatVersion,
    pub newest_format: FormatVersion,
    pub close_degree: CloseDegree,
    /// As the program set it. `HDF5_USE_FILE_LOCKING` overrides both of these.
    pub use_locking: bool,
    pub ignore_disabled_locking: bool,
    /// To join an opening that locks, `ignore_disabled_locking` must be as that opening has it.
    pub matches_disabled_locking: bool,
    /// The contents that an in-memory file starts with.
    pub image: Option<Rc<[u8]>>,
    /// How often metadata that fails its checksum is read, if the program said.
    pub read_attempts: Option<u32>,
    /// The bytes of each dataset's chunk cache, if the program said.
    pub chunk_cache: Option<u64>,
    /// One rank opens the file for itself, and the program does not know that others may do so too.
    pub expects_peers: bool,
    /// An `_async` call opens the file.
    pub is_async: bool,
    /// Set for each opening under the family and multi drivers.
    pub members: Option<Rc<Membership>>,
}

/// What the engine must know of a file that is to lie in several members.
#[derive(Debug, PartialEq)]
pub struct Membership {
    /// What a new file records.
    pub info: h5keel_format::driver_info::DriverInfo,
    /// The member whose identity is that of the file.
    pub first: std::path::PathBuf,
    /// A member is in memory, and only a sync saves it.
    pub holds_writes: bool,
}

impl FileAccess {
    /// Makes the oldest format at least `needed`, if the newest allows that.
    pub fn raise_oldest_format(&mut self, needed: FormatVersion) {
        if self.newest_format >= needed {
            self.oldest_format = self.oldest_format.max(needed);
        }
    }
}

impl Default for FileAccess {
    fn default() -> Self {
        Self {
            driver: Driver::Posix,
            alignment: 1,
            alignment_threshold: 1,
            oldest_format: FormatVersion::V1_8,
            newest_format: FormatVersion::V2,
            close_degree: CloseDegree::Default,
            use_locking: true,
            ignore_disabled_locking: true,
            matches_disabled_locking: false,
            image: None,
            read_attempts: None,
            chunk_cache: None,
            expects_peers: false,
            is_async: false,
            members: None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LinkCreation {
    pub charset: Charset,
    pub create_intermediate_groups: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LinkAccess {
    /// How many soft and external links one path may pass through.
    pub max_links: usize,
    /// Where the files of external links are looked for. Empty if it was not set.
    pub external_prefix: Vec<u8>,
    /// Whether those files are opened for writing. `None` follows the file that holds the link.
    pub external_writable: Option<bool>,
}

impl Default for LinkAccess {
    fn default() -> Self {
        Self { max_links: 16, external_prefix: Vec::new(), external_writable: None }
    }
}

/// How far an unlimited virtual dataset reaches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum VirtualView {
    FirstMissing,
    #[default]
    LastAvailable,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DatasetAccess {
    pub link: LinkAccess,
    /// Where external raw data is looked for. Empty if it was not set.
    pub external_file_prefix: Vec<u8>,
    /// Where the sources of a virtual dataset are looked for. Empty if it was not set.
    pub virtual_prefix: Vec<u8>,
    pub virtual_view: VirtualView,
    /// How many numbered sources in a row may be missing.
    pub virtual_printf_gap: u64,
    /// The bytes of the chunk cache, if the program said. Otherwise the file's setting holds.
    pub chunk_cache: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Transfer {
    pub collective: bool,
    pub verify_checksums: bool,
    /// An expression in one variable, applied to each element.
    pub transform: Option<Rc<[u8]>>,
}

impl Default for Transfer {
    fn default() -> Self {
        Self { collective: false, verify_checksums: true, transform: None }
    }
}

/// How a transfer went, which the program can ask of the property list that it passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TransferReport {
    pub manner: Manner,
    pub holding: Holding,
    /// The file was opened through MPI.
    pub is_parallel: bool,
    /// The dataset has a null dataspace.
    pub is_null: bool,
    /// Raw data was read, written or allocated: by this rank, or by any if the transfer was collective.
    pub has_moved_data: bool,
}

/// Whether the ranks made a transfer together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
    /// The program asked for independent I/O, or the file is serial.
    Independent,
    /// The ranks of a collective call named different datasets, so each moved its own elements.
    Apart,
    Collective,
}

/// Where the elements of a transfer are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holding {
    Contiguous,
    Chunks,
    FilteredChunks,
    /// In the dataset's header.
    Compact,
    /// In other datasets.
    Virtual,
}
