//! What property lists hold. The exports that set and get it are in [`h5p`](super::h5p).
//!
//! A list holds typed settings, not HDF5's table of named values: only properties that the program adds have names.
//! An export reads a list with [`settings_of`] and makes one with [`register_settings`].

// Two lists are equal when their callbacks have the same address, as in stock HDF5.
#![allow(unpredictable_function_pointer_comparisons)]

mod absent_drivers;
mod access;
mod caches;
mod callback;
mod class;
mod copy;
mod default_driver;
mod file_access;
mod image;
mod list;
mod outcome;
mod properties;
mod transfer;

pub use self::absent_drivers::{
    H5FD_hdfs_fapl_t, H5FD_ioc_config_t, H5FD_mirror_fapl_t, H5FD_onion_fapl_info_t, H5FD_ros3_fapl_t,
    H5FD_splitter_vfd_config_t, H5FD_subfiling_config_t, IOC_MAGIC, MIRROR_MAGIC, Ros3, SPLITTER_MAGIC,
    SUBFILING_MAGIC,
};
pub use self::access::{AccessList, DatasetTuning, H5D_append_cb_t, H5L_elink_traverse_t};
pub use self::caches::{ChunkCache, H5AC_cache_config_t, H5AC_cache_image_config_t, check_config};
pub use self::callback::Callback;
pub use self::class::{Builtin, Class, Derived, H5P_cls_close_func_t, H5P_cls_copy_func_t, H5P_cls_create_func_t};
pub use self::copy::{H5O_mcdt_search_cb_t, ObjectCopy};
pub use self::file_access::{
    Absent, DriverInfo, FORMAT_VERSIONS, FileAccessList, FileTuning, H5F_flush_cb_t, MEMORY_TYPES, MultiMember,
    Parallel, format_bounds,
};
pub use self::image::{
    H5FD_file_image_callbacks_t, ImageCallbacks, Occasion, PROPERTY_LIST_GET, PROPERTY_LIST_SET, ProgramImage,
};
pub use self::list::{
    List, Part, Settings, check_list, create_list, edit_list, editable_list, inspect_list, introduce, not_found,
    register_settings, report_transfer, settings_of,
};
pub use self::outcome::TransferOutcome;
pub use self::properties::{
    H5P_prp_cb1_t, H5P_prp_cb2_t, H5P_prp_compare_func_t, Properties, Property, PropertyHooks, copied,
};
pub use self::transfer::{H5T_conv_except_func_t, H5Z_filter_func_t, MemoryManager, Selection, TransferList};
