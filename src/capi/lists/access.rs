//! What a link access list holds, and the lists of the classes derived from that.

use h5keel_engine::properties::DatasetAccess;
use h5keel_format::{Coords, Extent};

use super::caches::ChunkCache;
use super::callback::Callback;
use super::file_access::FileAccessList;
use crate::capi::Result;
use crate::capi::args::require;
use crate::capi::types::*;

pub type H5L_elink_traverse_t = Option<
    unsafe extern "C" fn(
        parent_file_name: *const c_char,
        parent_group_name: *const c_char,
        child_file_name: *const c_char,
        child_object_name: *const c_char,
        acc_flags: *mut c_uint,
        fapl_id: hid_t,
        op_data: *mut c_void,
    ) -> herr_t,
>;
pub type H5D_append_cb_t =
    Option<unsafe extern "C" fn(dataset_id: hid_t, cur_dims: *mut hsize_t, op_data: *mut c_void) -> herr_t>;

/// A link access list, or one of a class derived from that.
#[derive(Clone, Default, PartialEq)]
pub struct AccessList {
    pub engine: DatasetAccess,
    /// For the files of external links. `None` follows the file that holds the link.
    pub external_access: Option<Box<FileAccessList>>,
    /// Runs before an external link's file is opened.
    pub external_callback: Callback<H5L_elink_traverse_t>,
    /// `H5F_ACC_SWMR_WRITE` or `H5F_ACC_SWMR_READ`, for those files.
    pub external_swmr: c_uint,
    pub dataset: DatasetTuning,
    pub collective_reads: bool,
}

/// The part of a dataset access list that the engine has no use for.
#[derive(Clone, PartialEq)]
pub struct DatasetTuning {
    pub chunk_cache: ChunkCache,
    /// `H5DOappend` flushes, and runs the callback, when a dimension reaches a multiple of its boundary.
    pub append_boundary: Coords,
    pub append_callback: Callback<H5D_append_cb_t>,
    pub spatial_tree: bool,
}

impl DatasetTuning {
    /// Fails unless a chunked dataset of this `extent` can grow to each boundary.
    pub fn check_append_boundary(&self, extent: &Extent) -> Result<()> {
        let boundary = &self.append_boundary;
        let fits = boundary.is_empty() || boundary.len() == extent.rank();
        require(fits, "dapl_id", "its append boundary has another rank than the dataset")?;
        let mut along = boundary.iter().zip(extent.dims()).zip(extent.max());
        let can_grow = along.all(|((boundary, dim), max)| *boundary == 0 || dim < max);
        require(can_grow, "dapl_id", "it has an append boundary for a dimension that cannot grow")
    }
}

impl Default for DatasetTuning {
    fn default() -> Self {
        let (append_boundary, append_callback) = Default::default();
        Self { chunk_cache: ChunkCache::INHERITED, append_boundary, append_callback, spatial_tree: true }
    }
}
