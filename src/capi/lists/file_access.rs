//! What a file access list holds. The settings of some drivers contain further lists.

use std::ffi::{CStr, CString};
use std::rc::Rc;

use h5keel_common::settings::Hints;
use h5keel_engine::properties::{FileAccess, FormatVersion};
use h5keel_format::driver_info::{GLOBAL_HEAP, RAW_DATA, SUPERBLOCK};
use h5keel_mpi::Communicator;

use super::absent_drivers::{
    H5FD_hdfs_fapl_t, H5FD_ioc_config_t, H5FD_mirror_fapl_t, H5FD_onion_fapl_info_t, H5FD_splitter_vfd_config_t,
    H5FD_subfiling_config_t, Ros3,
};
use super::caches::Caches;
use super::callback::Callback;
use super::image::{ImageCallbacks, PROPERTY_LIST_COPY, ProgramImage};
use crate::capi::args::require;
use crate::capi::h5fd::RegisteredDriver;
use crate::capi::release::{Release, program_release, release};
use crate::capi::types::*;
use crate::capi::{Result, args};

pub type H5F_flush_cb_t = Option<unsafe extern "C" fn(object_id: hid_t, udata: *mut c_void) -> herr_t>;

pub const FORMAT_VERSIONS: &[(c_int, FormatVersion)] = &[
    (0, FormatVersion::Earliest),
    (1, FormatVersion::V1_8),
    (2, FormatVersion::V1_10),
    (3, FormatVersion::V1_12),
    (4, FormatVersion::V1_14),
    (5, FormatVersion::V2),
];

/// A file access list. Copies share the communicator and the driver's data, so copying one sends no message.
#[derive(Clone, PartialEq)]
pub struct FileAccessList {
    pub engine: FileAccess,
    /// What the driver of `engine` needs besides.
    pub driver_info: DriverInfo,
    /// It outlasts a change of driver, and counts only under `Driver::Mpi`.
    pub parallel: Option<Parallel>,
    pub image_callbacks: Option<Rc<ImageCallbacks>>,
    pub program_image: Option<Rc<ProgramImage>>,
    /// Runs after `H5Dflush`, `H5Gflush`, `H5Tflush` and `H5Oflush`.
    pub flush_callback: Callback<H5F_flush_cb_t>,
    pub caches: Caches,
    pub collective_reads: bool,
    pub tuning: FileTuning,
}

/// Settings for parts of stock HDF5 that this library does without. They are kept to be read back.
#[derive(Clone, Default, PartialEq)]
pub struct FileTuning {
    pub meta_block_size: hsize_t,
    pub small_data_block_size: hsize_t,
    pub sieve_size: size_t,
    pub gc_references: c_uint,
    pub external_file_cache: c_uint,
    pub evict_on_close: bool,
    pub collective_writes: bool,
    pub family_offset: hsize_t,
    pub multi_type: c_int,
    pub relaxed_checks: u64,
    pub tracks_core_writes: bool,
    pub core_page_size: size_t,
}

impl Default for FileAccessList {
    fn default() -> Self {
        let oldest_format =
            if program_release() >= Release::V2 { FormatVersion::V1_8 } else { FormatVersion::Earliest };
        let newest_format = FORMAT_VERSIONS[program_release().latest_format() as usize].1;
        Self {
            engine: FileAccess { oldest_format, newest_format, ..FileAccess::default() },
            driver_info: DriverInfo::None,
            parallel: None,
            image_callbacks: None,
            program_image: None,
            flush_callback: Callback::default(),
            caches: Caches::default(),
            collective_reads: false,
            tuning: FileTuning {
                meta_block_size: 2048,
                small_data_block_size: 2048,
                sieve_size: 64 << 10,
                core_page_size: 512 << 10,
                ..FileTuning::default()
            },
        }
    }
}

/// The versions that a pair of `H5F_libver_t` stands for in the caller's release.
pub fn format_bounds(low: c_int, high: c_int) -> Result<(FormatVersion, FormatVersion)> {
    let known = &FORMAT_VERSIONS[..=release().latest_format() as usize];
    let bounds = (args::choice(low, known, "low")?, args::choice(high, &known[1..], "high")?);
    require(low <= high, "low", "it is newer than high").map(|()| bounds)
}

impl FileAccessList {
    /// Gives a list that `H5Pcopy` has made its own copies of what the program's callbacks manage.
    pub fn copy_managed_image(&mut self) -> Result<()> {
        let Some(shared) = &self.image_callbacks else { return Ok(()) };
        // SAFETY: the callbacks were checked when they were set.
        let callbacks = Rc::new(ImageCallbacks(unsafe { shared.0.duplicate() }?));
        // SAFETY: the image has that size.
        let copy = |(image, size)| unsafe { ProgramImage::new(callbacks.clone(), image, size, PROPERTY_LIST_COPY) };
        self.program_image = self.image().map(copy).transpose()?;
        self.image_callbacks = Some(callbacks);
        Ok(())
    }

    /// Where the image is, as the program's callbacks know it, and its size.
    pub fn image(&self) -> Option<(*const c_void, usize)> {
        let bytes = self.engine.image.as_ref()?;
        Some((
            self.program_image.as_ref().map_or(bytes.as_ptr().cast(), |image| image.memory.cast_const()),
            bytes.len(),
        ))
    }

    /// What an open file keeps of its list.
    pub fn without_image(&self) -> Self {
        let mut list = self.clone();
        (list.engine.image, list.program_image, list.image_callbacks) = (None, None, None);
        list
    }
}

impl AsMut<FileAccess> for FileAccessList {
    fn as_mut(&mut self) -> &mut FileAccess {
        &mut self.engine
    }
}

/// `H5FD_MEM_NTYPES`: the kinds of data that the multi driver can keep in separate files.
pub const MEMORY_TYPES: usize = 7;

/// The ranks that share a file, and their hints.
#[derive(Clone)]
pub struct Parallel {
    pub communicator: Rc<Communicator>,
    pub hints: Hints,
}

impl PartialEq for Parallel {
    fn eq(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|parallel| std::collections::BTreeSet::from_iter(&parallel.hints.0));
        self.communicator.has_same_ranks(&other.communicator) && ours == theirs
    }
}

/// The settings of one driver, as they were given.
#[derive(Clone, PartialEq)]
pub enum DriverInfo {
    None,
    /// `HDF5_DRIVER_CONFIG`. The drivers that are built take nothing from it, as in stock HDF5.
    Configuration(&'static str),
    Registered(Rc<RegisteredDriver>),
    Family {
        member_size: hsize_t,
        member: Rc<FileAccessList>,
    },
    Multi {
        members: Rc<[MultiMember; MEMORY_TYPES]>,
        relax: bool,
    },
    Direct {
        alignment: size_t,
        block_size: size_t,
        buffer_size: size_t,
    },
    Absent(Rc<Absent>),
}

/// Where the multi driver keeps one kind of data.
#[derive(PartialEq)]
pub struct MultiMember {
    pub kept_with: c_int,
    pub access: FileAccessList,
    pub name: Option<CString>,
    pub addr: haddr_t,
}

impl MultiMember {
    /// Each kind in a file of its own, with an equal share of the addresses.
    pub fn defaults() -> [Self; MEMORY_TYPES] {
        const NAMES: [&CStr; MEMORY_TYPES] =
            [c"%s-X.h5", c"%s-s.h5", c"%s-b.h5", c"%s-r.h5", c"%s-g.h5", c"%s-l.h5", c"%s-o.h5"];
        let share = (HADDR_UNDEF - 1) / (MEMORY_TYPES as u64 - 1);
        std::array::from_fn(|kind| Self {
            kept_with: 0,
            access: FileAccessList::default(),
            name: Some(NAMES[kind].into()),
            addr: kind.saturating_sub(1) as u64 * share,
        })
    }

    /// One file for metadata and one for raw data, each with its extension and its list.
    pub fn split([meta, raw]: [(Option<&CStr>, FileAccessList); 2]) -> [Self; MEMORY_TYPES] {
        let mut members = std::array::from_fn(|kind| {
            let kept_with = if matches!(kind as u8, RAW_DATA | GLOBAL_HEAP) { RAW_DATA } else { SUPERBLOCK }.into();
            MultiMember { kept_with, access: FileAccessList::default(), name: None, addr: HADDR_UNDEF }
        });
        for (kind, (extension, access), default, addr) in
            [(SUPERBLOCK, meta, c".meta", 0), (RAW_DATA, raw, c".raw", HADDR_UNDEF / 2)]
        {
            let extension = extension.unwrap_or(default).to_bytes();
            let stem: &[u8] = if extension.windows(2).any(|pair| pair == b"%s") { b"" } else { b"%s" };
            let name = CString::new([stem, extension].concat()).ok();
            members[usize::from(kind)] = MultiMember { kept_with: kind.into(), access, name, addr };
        }
        members
    }
}

/// The identifiers of lists within a structure are replaced by `H5P_DEFAULT`, and the lists kept beside it.
#[derive(Clone, PartialEq)]
pub enum Absent {
    Ros3(Box<Ros3>),
    Hdfs(Box<H5FD_hdfs_fapl_t>),
    Mirror(H5FD_mirror_fapl_t),
    Ioc(H5FD_ioc_config_t),
    Onion(Box<(H5FD_onion_fapl_info_t, FileAccessList)>),
    Splitter(Box<(H5FD_splitter_vfd_config_t, [FileAccessList; 2])>),
    Subfiling(Box<(H5FD_subfiling_config_t, FileAccessList)>),
}
