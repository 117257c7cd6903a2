//! What a link access list holds, and the lists of the classes derived from that.

use h5keel_engine::properties::DatasetAccess;
use h5keel_format::Coords;

use super::caches::ChunkCache;
use super::callback::Callback;
use super::file_access::FileAccessList;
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
    /// A dataset that was given no cache of its own has its file's.
    pub fn inherit_cache(&mut self, file: &FileAccessList) {
        if self.chunk_cache == ChunkCache::default() {
            self.chunk_cache = file.caches.chunks;
        }
    }
}

impl Default for DatasetTuning {
    fn default() -> Self {
        let (append_boundary, append_callback) = Default::default();
        Self { chunk_cache: ChunkCache::default(), append_boundary, append_callback, spatial_tree: true }
    }
}
