//! The encoded properties of a file access list. As in stock HDF5, its driver, image and callbacks are not among them.

use std::ffi::CString;

use h5keel_engine::properties::{FileAccess, FormatVersion};

use super::property::Property;
use super::wire::Wire;
use crate::capi::Result;
use crate::capi::h5p::file_access::CLOSE_DEGREES;
use crate::capi::lists::{
    ChunkCache, FORMAT_VERSIONS, FileAccessList, H5AC_cache_config_t, H5AC_cache_image_config_t, Part, Settings,
};
use crate::capi::release::{Release, release};

properties! {
    PROPERTIES(wire, deferred):
    file: FileAccess {
        "align" => wire.sized(&mut file.alignment),
        "threshold" => wire.sized(&mut file.alignment_threshold),
        "close_degree" => wire.choice(&mut file.close_degree, CLOSE_DEGREES),
        "libver_low_bound" => wire.choice(&mut file.oldest_format, FORMAT_VERSIONS),
        "libver_high_bound" => wire.choice(&mut file.newest_format, FORMAT_VERSIONS),
        "use_file_locking" => wire.byte(&mut file.use_locking),
        "ignore_disabled_file_locks" => wire.byte(&mut file.ignore_disabled_locking),
        "metadata_read_attempts" => read_attempts(wire, &mut file.read_attempts),
    }
    list: FileAccessList {
        "rdcc_nslots" => wire.sized(&mut list.caches.chunks.slots),
        "rdcc_nbytes" => wire.sized(&mut list.caches.chunks.bytes),
        "rdcc_w0" => wire.double(&mut list.caches.chunks.preemption),
        "mdc_initCacheCfg" => metadata_cache(wire, &mut list.caches.metadata),
        "mdc_initCacheImageCfg" => cache_image(wire, &mut list.caches.image),
        "use_mdc_logging" => wire.byte(&mut list.caches.log_enabled),
        "mdc_log_location" => log_location(wire, &mut list.caches.log_location),
        "start_mdc_log_on_access" => wire.byte(&mut list.caches.log_on_access),
        "page_buffer_size" => wire.sized(&mut list.caches.page_buffer_size),
        "page_buffer_min_meta_perc" => wire.unsigned(&mut list.caches.page_buffer_shares[0]),
        "page_buffer_min_raw_perc" => wire.unsigned(&mut list.caches.page_buffer_shares[1]),
        "collective_metadata_read" => wire.fixed(4, &mut list.collective_reads),
        "collective_metadata_write" => wire.byte(&mut list.tuning.collective_writes),
        "meta_block_size" => wire.sized(&mut list.tuning.meta_block_size),
        "sdata_block_size" => wire.sized(&mut list.tuning.small_data_block_size),
        "sieve_buf_size" => wire.sized(&mut list.tuning.sieve_size),
        "gc_ref" => wire.unsigned(&mut list.tuning.gc_references),
        "efc_size" => wire.unsigned(&mut list.tuning.external_file_cache),
        "evict_on_close_flag" => wire.byte(&mut list.tuning.evict_on_close),
        "family_offset" => wire.sized(&mut list.tuning.family_offset),
        "multi_type" => wire.byte(&mut list.tuning.multi_type),
        "rfic_flags" if list.tuning.relaxed_checks != 0 => {
            wire.constant(8).and_then(|()| wire.fixed(8, &mut list.tuning.relaxed_checks))
        },
        "core_write_tracking_flag" if has_write_tracking(list) => wire.byte(&mut list.tuning.tracks_core_writes),
        "core_write_tracking_page_size" if has_write_tracking(list) => wire.sized(&mut list.tuning.core_page_size),
    }
}

/// Later releases keep these settings with the driver.
fn has_write_tracking(list: &FileAccessList) -> bool {
    release() == Release::V1_10 && list.tuning.tracks_core_writes
}

fn read_attempts(wire: &mut Wire, attempts: &mut Option<u32>) -> Result<()> {
    let mut count = attempts.unwrap_or(0);
    wire.unsigned(&mut count).map(|()| *attempts = (count > 0).then_some(count))
}

fn log_location(wire: &mut Wire, location: &mut Option<CString>) -> Result<()> {
    let mut text = location.take().unwrap_or_default().into_bytes();
    wire.counted(&mut text).map(|()| *location = CString::new(text).ok().filter(|text| !text.is_empty()))
}

fn metadata_cache(wire: &mut Wire, config: &mut H5AC_cache_config_t) -> Result<()> {
    wire.constant(4)?;
    wire.constant(8)?;
    wire.fixed(4, &mut config.version)?;
    wire.require(config.version == 1, "the version of its cache configuration is unknown")?;
    wire.fixed(4, &mut config.rpt_fcn_enabled)?;
    wire.fixed(4, &mut config.open_trace_file)?;
    wire.fixed(4, &mut config.close_trace_file)?;
    config.trace_file_name.iter_mut().try_for_each(|letter| wire.byte(letter))?;
    wire.fixed(4, &mut config.evictions_enabled)?;
    wire.fixed(4, &mut config.set_initial_size)?;
    wire.sized(&mut config.initial_size)?;
    wire.fixed(8, &mut config.min_clean_fraction)?;
    wire.sized(&mut config.max_size)?;
    wire.sized(&mut config.min_size)?;
    wire.fixed(8, &mut config.epoch_length)?;
    wire.byte(&mut config.incr_mode)?;
    wire.fixed(8, &mut config.lower_hr_threshold)?;
    wire.fixed(8, &mut config.increment)?;
    wire.fixed(4, &mut config.apply_max_increment)?;
    wire.sized(&mut config.max_increment)?;
    wire.byte(&mut config.flash_incr_mode)?;
    wire.fixed(8, &mut config.flash_multiple)?;
    wire.fixed(8, &mut config.flash_threshold)?;
    wire.byte(&mut config.decr_mode)?;
    wire.fixed(8, &mut config.upper_hr_threshold)?;
    wire.fixed(8, &mut config.decrement)?;
    wire.fixed(4, &mut config.apply_max_decrement)?;
    wire.sized(&mut config.max_decrement)?;
    wire.fixed(4, &mut config.epochs_before_eviction)?;
    wire.fixed(4, &mut config.apply_empty_reserve)?;
    wire.fixed(8, &mut config.empty_reserve)?;
    wire.fixed(4, &mut config.dirty_bytes_threshold)?;
    wire.fixed(4, &mut config.metadata_write_strategy)
}

fn cache_image(wire: &mut Wire, config: &mut H5AC_cache_image_config_t) -> Result<()> {
    wire.unsigned(&mut config.version)?;
    wire.require(config.version == 1, "the version of its cache image's configuration is unknown")?;
    wire.fixed(4, &mut config.generate_image)?;
    wire.fixed(4, &mut config.save_resize_status)?;
    wire.fixed(4, &mut config.entry_ageout)
}

/// Holds what has been read to the rules of the setters.
pub fn finish(wire: &Wire, settings: &mut Settings) -> Result<()> {
    let Some(FileAccessList { engine, caches, .. }) = FileAccessList::within(settings) else { return Ok(()) };
    let ChunkCache { slots, bytes, preemption } = caches.chunks;
    engine.chunk_cache = ChunkCache::new(slots, bytes, preemption)?.chosen_size();
    // A list from a later release may allow formats that this program's release cannot name, or read.
    let latest = FORMAT_VERSIONS[release().latest_format() as usize].1;
    engine.oldest_format = engine.oldest_format.min(latest);
    engine.newest_format = engine.newest_format.min(latest);
    let [metadata, raw] = caches.page_buffer_shares;
    let has_formats = engine.oldest_format.max(FormatVersion::V1_8) <= engine.newest_format;
    let is_sound = has_formats && engine.alignment > 0 && metadata.saturating_add(raw) <= 100;
    wire.require(is_sound, "a property of file access is out of range")
}
