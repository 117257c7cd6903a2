//! The structures in which the drivers that this library lacks take their settings.

use std::ffi::CString;

use crate::capi::types::*;

pub const SPLITTER_MAGIC: i32 = 0x2b91_6880;
pub const MIRROR_MAGIC: u32 = 0xf8dd_514c;
pub const SUBFILING_MAGIC: u32 = 0xfed0_1331;
pub const IOC_MAGIC: u32 = 0xfed2_1331;

#[derive(Clone, PartialEq)]
pub struct Ros3 {
    pub account: H5FD_ros3_fapl_t,
    pub token: CString,
    pub endpoint: CString,
    /// The sizes of a block and of the cache, and whether the superblock stays in it.
    pub caching: (size_t, size_t, bool),
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct H5FD_ros3_fapl_t {
    pub version: i32,
    pub authenticate: u8,
    pub aws_region: [c_char; 33],
    pub secret_id: [c_char; 129],
    pub secret_key: [c_char; 129],
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct H5FD_hdfs_fapl_t {
    pub version: i32,
    pub namenode_name: [c_char; 129],
    pub namenode_port: i32,
    pub user_name: [c_char; 129],
    pub kerberos_ticket_cache: [c_char; 129],
    pub stream_buffer_size: i32,
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct H5FD_mirror_fapl_t {
    pub magic: u32,
    pub version: u32,
    pub handshake_port: c_int,
    pub remote_ip: [c_char; 46],
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct H5FD_ioc_config_t {
    pub magic: u32,
    pub version: u32,
    pub thread_pool_size: i32,
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct H5FD_onion_fapl_info_t {
    pub version: u8,
    pub backing_fapl_id: hid_t,
    pub page_size: u32,
    pub store_target: c_int,
    pub revision_num: u64,
    pub force_write_open: u8,
    pub creation_flags: u8,
    pub comment: [c_char; 256],
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct H5FD_splitter_vfd_config_t {
    pub magic: i32,
    pub version: c_uint,
    pub rw_fapl_id: hid_t,
    pub wo_fapl_id: hid_t,
    pub wo_path: [c_char; 4097],
    pub log_file_path: [c_char; 4097],
    pub ignore_wo_errs: u8,
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct H5FD_subfiling_params_t {
    pub ioc_selection: c_int,
    pub stripe_size: i64,
    pub stripe_count: i32,
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct H5FD_subfiling_config_t {
    pub magic: u32,
    pub version: u32,
    pub ioc_fapl_id: hid_t,
    pub require_ioc: u8,
    pub shared_cfg: H5FD_subfiling_params_t,
}

impl H5FD_ioc_config_t {
    pub const DEFAULT: Self = Self { magic: IOC_MAGIC, version: 1, thread_pool_size: 4 };
}

impl H5FD_subfiling_config_t {
    pub const DEFAULT: Self = Self {
        magic: SUBFILING_MAGIC,
        version: 1,
        ioc_fapl_id: H5P_DEFAULT,
        require_ioc: 1,
        shared_cfg: H5FD_subfiling_params_t { ioc_selection: 0, stripe_size: 32 << 20, stripe_count: -1 },
    };
}
