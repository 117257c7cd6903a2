//! What a list records about stock HDF5's caches.

use std::ffi::{CString, c_long};

use crate::capi::args::require;
use crate::capi::release::{Release, program_release};
use crate::capi::types::*;
use crate::capi::{Result, args};

/// The only version of either structure.
const CONFIG_VERSION: c_int = 1;

#[derive(Clone, Copy, PartialEq)]
pub struct ChunkCache {
    pub slots: size_t,
    pub bytes: size_t,
    pub preemption: c_double,
}

impl ChunkCache {
    /// In a dataset's list, each of these values stands for that of the dataset's file.
    pub const INHERITED: Self = Self { slots: size_t::MAX, bytes: size_t::MAX, preemption: -1.0 };

    pub fn new(slots: size_t, bytes: size_t, preemption: c_double) -> Result<Self> {
        require((0.0..=1.0).contains(&preemption), "rdcc_w0", "it must be from 0 to 1")?;
        Ok(Self { slots, bytes, preemption })
    }

    /// This with the values of `other` in place of those that it inherits.
    pub fn or(self, other: Self) -> Self {
        let size = |own, other| if own == size_t::MAX { other } else { own };
        let preemption = if self.preemption < 0.0 { other.preemption } else { self.preemption };
        Self { slots: size(self.slots, other.slots), bytes: size(self.bytes, other.bytes), preemption }
    }

    /// The size to give the engine. Programs often set what they have just been told, which asks for nothing.
    pub fn chosen_size(&self) -> Option<u64> {
        (![Self::INHERITED.bytes, Self::default().bytes].contains(&self.bytes)).then_some(self.bytes as u64)
    }
}

impl Default for ChunkCache {
    fn default() -> Self {
        let (slots, bytes) = if program_release() >= Release::V2 { (8191, 8 << 20) } else { (521, 1 << 20) };
        Self { slots, bytes, preemption: 0.75 }
    }
}

/// The configuration of the metadata cache.
///
/// The flags are bytes because programs leave fields that they do not care about uninitialised.
#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct H5AC_cache_config_t {
    pub version: c_int,
    pub rpt_fcn_enabled: u8,
    pub open_trace_file: u8,
    pub close_trace_file: u8,
    pub trace_file_name: [c_char; 1025],
    pub evictions_enabled: u8,
    pub set_initial_size: u8,
    pub initial_size: size_t,
    pub min_clean_fraction: c_double,
    pub max_size: size_t,
    pub min_size: size_t,
    pub epoch_length: c_long,
    pub incr_mode: c_int,
    pub lower_hr_threshold: c_double,
    pub increment: c_double,
    pub apply_max_increment: u8,
    pub max_increment: size_t,
    pub flash_incr_mode: c_int,
    pub flash_multiple: c_double,
    pub flash_threshold: c_double,
    pub decr_mode: c_int,
    pub upper_hr_threshold: c_double,
    pub decrement: c_double,
    pub apply_max_decrement: u8,
    pub max_decrement: size_t,
    pub epochs_before_eviction: c_int,
    pub apply_empty_reserve: u8,
    pub empty_reserve: c_double,
    pub dirty_bytes_threshold: size_t,
    pub metadata_write_strategy: c_int,
}

impl Default for H5AC_cache_config_t {
    fn default() -> Self {
        Self {
            version: CONFIG_VERSION,
            rpt_fcn_enabled: 0,
            open_trace_file: 0,
            close_trace_file: 0,
            trace_file_name: [0; 1025],
            evictions_enabled: 1,
            set_initial_size: 1,
            initial_size: 2 << 20,
            min_clean_fraction: 0.3_f32.into(),
            max_size: 32 << 20,
            min_size: 1 << 20,
            epoch_length: 50_000,
            incr_mode: 1,
            lower_hr_threshold: 0.9_f32.into(),
            increment: 2.0,
            apply_max_increment: 1,
            max_increment: 4 << 20,
            flash_incr_mode: 1,
            flash_multiple: 1.0,
            flash_threshold: 0.25,
            decr_mode: 3,
            upper_hr_threshold: 0.999_f32.into(),
            decrement: 0.9_f32.into(),
            apply_max_decrement: 1,
            max_decrement: 1 << 20,
            epochs_before_eviction: 3,
            apply_empty_reserve: 1,
            empty_reserve: 0.1_f32.into(),
            dirty_bytes_threshold: 256 << 10,
            metadata_write_strategy: 1,
        }
    }
}

/// Whether the metadata cache is saved in the file.
#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct H5AC_cache_image_config_t {
    pub version: c_int,
    pub generate_image: u8,
    pub save_resize_status: u8,
    pub entry_ageout: c_int,
}

#[derive(Clone, PartialEq)]
pub struct Caches {
    pub metadata: H5AC_cache_config_t,
    pub image: H5AC_cache_image_config_t,
    pub chunks: ChunkCache,
    pub log_enabled: bool,
    pub log_location: Option<CString>,
    pub log_on_access: bool,
    pub page_buffer_size: size_t,
    pub page_buffer_shares: [c_uint; 2],
}

impl Default for Caches {
    fn default() -> Self {
        Self {
            metadata: H5AC_cache_config_t::default(),
            image: H5AC_cache_image_config_t { version: 1, generate_image: 0, save_resize_status: 0, entry_ageout: -1 },
            chunks: ChunkCache::default(),
            log_enabled: false,
            log_location: None,
            log_on_access: false,
            page_buffer_size: 0,
            page_buffer_shares: [0; 2],
        }
    }
}

/// Checks the version that either structure starts with, which the caller sets even to receive one.
///
/// # Safety
/// `config` is null or points to a structure whose version is set.
pub unsafe fn check_config<T>(config: *const T) -> Result<()> {
    // SAFETY: the caller's contract.
    let version = *unsafe { args::input(config.cast::<c_int>(), "config_ptr") }?;
    require(version == CONFIG_VERSION, "config_ptr", "its version is unknown")
}
