//! The encoded properties of the lists that reach links and datasets, and that transfer data.

use h5keel_engine::properties::{DatasetAccess, LinkAccess, Transfer};
use h5keel_format::datatype::Transform;

use super::file_access;
use super::property::{Deferred, Property, body, heading};
use super::wire::{Wire, damaged};
use crate::capi::Result;
use crate::capi::h5p::access::{VIEWS, external_flags, set_external_flags};
use crate::capi::lists::{
    AccessList, Builtin, ChunkCache, DatasetTuning, FileAccessList, Part, Settings, TransferList,
};

/// `H5T_bkg_t`, for whether a transfer keeps the members that it leaves out.
const BACKGROUNDS: &[(i32, bool)] = &[(0, false), (2, true), (1, false)];

properties! {
    PROPERTIES(wire, deferred):
    link: LinkAccess {
        "max soft links" => {
            wire.sized(&mut link.max_links).and_then(|()| wire.require(link.max_links > 0, "it allows no links"))
        },
        "external link prefix" => wire.counted(&mut link.external_prefix),
    }
    list: AccessList {
        "external link flags" => flags(wire, list),
        "external link fapl" => external_access(wire, &mut list.external_access),
        "collective_metadata_read" => wire.fixed(4, &mut list.collective_reads),
        // Maps need another connector, so their settings are read and dropped.
        "key_prefetch_size" if false => wire.sized(&mut 0_u64),
        "key_alloc_size" if false => wire.sized(&mut 0_u64),
    }
    dataset: DatasetAccess {
        "external file prefix" => wire.counted(&mut dataset.external_file_prefix),
        "vds_prefix" => wire.counted(&mut dataset.virtual_prefix),
        "vds_view" => wire.choice(&mut dataset.virtual_view, VIEWS),
        "vds_printf_gap" => wire.sized(&mut dataset.virtual_printf_gap),
    }
    tuning: DatasetTuning {
        "rdcc_nslots" => wire.sized_or(&mut tuning.chunk_cache.slots, Some(ChunkCache::INHERITED.slots)),
        "rdcc_nbytes" => wire.sized_or(&mut tuning.chunk_cache.bytes, Some(ChunkCache::INHERITED.bytes)),
        "rdcc_w0" => preemption(wire, &mut tuning.chunk_cache.preemption),
        "tree" if !tuning.spatial_tree => wire.byte(&mut tuning.spatial_tree),
    }
    transfer: Transfer {
        "io_xfer_mode" => wire.byte(&mut transfer.collective),
        "err_detect" => wire.byte(&mut transfer.verify_checksums),
        "data_transform" => transform(wire, transfer),
        // The setters of these four keep nothing either.
        "mpio_collective_opt" if false => wire.byte(&mut 0_u8),
        "mpio_chunk_opt_hard" if false => wire.byte(&mut 0_u8),
        "mpio_chunk_opt_num" if false => wire.unsigned(&mut 0_u32),
        "mpio_chunk_opt_ratio" if false => wire.unsigned(&mut 0_u32),
    }
    list: TransferList {
        "max_temp_buf" => wire.sized(&mut list.tuning.buffer_size),
        "vec_size" => wire.sized(&mut list.tuning.vector_size),
        "bkgr_buf_type" => wire.choice(&mut list.tuning.preserve, BACKGROUNDS),
        "btree_split_ratio" => split_ratios(wire, &mut list.tuning.split_ratios),
        "selection_io_mode" if list.tuning.selection_io != 0 => wire.byte(&mut list.tuning.selection_io),
        "modify_write_buf" if list.tuning.modify_write_buffer => wire.byte(&mut list.tuning.modify_write_buffer),
    }
}

fn flags(wire: &mut Wire, list: &mut AccessList) -> Result<()> {
    let mut flags = external_flags(list);
    wire.unsigned(&mut flags)?;
    set_external_flags(list, flags)
}

/// A whole list within this one. It can hold no further list.
fn external_access(wire: &mut Wire, access: &mut Option<Box<FileAccessList>>) -> Result<()> {
    let mut is_set = access.is_some();
    wire.byte(&mut is_set)?;
    if !is_set {
        return Ok(());
    }
    let class = Builtin::FileAccess;
    let mut settings = access.take().map_or_else(|| Settings::new(class), Settings::FileAccess);
    wire.framed(|wire| {
        if !heading(wire, Some(class))?.is_some_and(|found| found.is_a(class)) {
            return Err(damaged("the list for external links is not one of file access"));
        }
        body(wire, class, &[file_access::PROPERTIES], &mut settings, &mut Deferred::default())
    })?;
    file_access::finish(wire, &mut settings)?;
    *access = FileAccessList::within(&mut settings).map(|list| list.clone().into());
    Ok(())
}

fn preemption(wire: &mut Wire, preemption: &mut f64) -> Result<()> {
    wire.double(preemption)?;
    wire.require(*preemption <= 1.0, "the preemption of its chunk cache is above 1")
}

fn transform(wire: &mut Wire, transfer: &mut Transfer) -> Result<()> {
    let mut text = transfer.transform.as_deref().unwrap_or_default().to_vec();
    wire.counted_and_terminated(&mut text)?;
    wire.require(text.is_empty() || Transform::parse(&text).is_some(), "its data transform is no expression")?;
    transfer.transform = (!text.is_empty()).then(|| text.into());
    Ok(())
}

fn split_ratios(wire: &mut Wire, ratios: &mut [f64; 3]) -> Result<()> {
    wire.constant(8)?;
    ratios.iter_mut().try_for_each(|ratio| wire.fixed(8, ratio))
}
