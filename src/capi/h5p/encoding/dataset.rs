//! The encoded properties of a dataset creation list.

use h5keel_engine::properties::{DatasetCreation, Fill, Layout, VirtualMapping};
use h5keel_format::datatype::Datatype;
use h5keel_format::message::ExternalFile;
use h5keel_format::selection::Dataspace;
use h5keel_format::{Extent, MAX_RANK, UNLIMITED};

use super::property::{Deferred, Property};
use super::wire::{LONGEST_VALUE, Wire, damaged, unencodable};
use crate::capi::Result;
use crate::capi::h5p::dataset::{ALLOCATION_TIMES, FILL_TIMES, LAYOUTS};
use crate::capi::h5p::mappings::check_mapping;
use crate::capi::h5t::{decode_datatype, encode_datatype};
use crate::capi::lists::{Part, Settings};
use crate::capi::{ApiError, args};

/// From HDF5 2.0 this and a version come before a layout whose chunk has a dimension past 32 bits.
const WIDE_LAYOUT: u8 = 0xff;

properties! {
    PROPERTIES(wire, deferred):
    dataset: DatasetCreation {
        "layout" => layout(wire, dataset),
        "efl" => external_files(wire, &mut dataset.external),
        "fill_value" => fill(wire, dataset),
        "alloc_time_state" => allocation_state(wire, deferred),
        "dset_oh_minimize" => wire.byte(&mut dataset.expects_no_attributes),
    }
}

fn layout(wire: &mut Wire, dataset: &mut DatasetCreation) -> Result<()> {
    let mut code = args::code_of(dataset.layout, LAYOUTS) as u8;
    let mut first = if dataset.chunk.iter().any(|size| *size > u32::MAX.into()) { WIDE_LAYOUT } else { code };
    wire.byte(&mut first)?;
    if first == WIDE_LAYOUT {
        wire.constant(1)?;
        wire.byte(&mut code)?;
    } else {
        code = first;
    }
    dataset.layout = args::choice(code.into(), LAYOUTS, "layout").map_err(|_| damaged("its layout is unknown"))?;
    match dataset.layout {
        Layout::Chunked => chunk(wire, dataset, if first == WIDE_LAYOUT { 8 } else { 4 }),
        Layout::Virtual => mappings(wire, &mut dataset.mappings),
        Layout::Compact | Layout::Contiguous => Ok(()),
    }
}

fn chunk(wire: &mut Wire, DatasetCreation { chunk, .. }: &mut DatasetCreation, width: usize) -> Result<()> {
    let mut rank = chunk.len();
    wire.byte(&mut rank)?;
    wire.limit(rank, MAX_RANK, "the rank of a chunk")?;
    chunk.resize(rank, 0);
    chunk.iter_mut().try_for_each(|size| wire.fixed(width, size))?;
    let elements = chunk.iter().try_fold(1_u64, |count, size| count.checked_mul(*size));
    wire.require(elements.is_some_and(|count| (1..UNLIMITED).contains(&count)), "a chunk is empty or too large")
}

fn mappings(wire: &mut Wire, mappings: &mut Vec<VirtualMapping>) -> Result<()> {
    let mut count = mappings.len();
    wire.fixed(8, &mut count)?;
    let space = || Dataspace::new(Extent::Null);
    let blank = || VirtualMapping { selection: space(), file: Vec::new(), dataset: Vec::new(), source: space() };
    wire.each(mappings, count, blank, |wire, mapping| {
        wire.terminated(&mut mapping.file, LONGEST_VALUE)?;
        wire.terminated(&mut mapping.dataset, LONGEST_VALUE)?;
        wire.dataspace(&mut mapping.source)?;
        wire.dataspace(&mut mapping.selection)?;
        if wire.is_reading() { check_mapping(mapping) } else { Ok(()) }
    })
}

fn external_files(wire: &mut Wire, files: &mut Vec<ExternalFile>) -> Result<()> {
    let mut count = files.len();
    wire.sized(&mut count)?;
    // It is `None` after an unlimited file, which must be the last.
    let mut total = Some(0_u64);
    let blank = || ExternalFile { name: Vec::new(), offset: 0, len: 0 };
    wire.each(files, count, blank, |wire, file| {
        wire.counted_and_terminated(&mut file.name)?;
        wire.sized(&mut file.offset)?;
        wire.sized(&mut file.len)?;
        let is_unlimited = file.len == UNLIMITED;
        let sum = total.and_then(|total| total.checked_add(if is_unlimited { 0 } else { file.len }));
        total = sum.filter(|_| !is_unlimited);
        let is_sound = sum.is_some() && !file.name.is_empty() && i64::try_from(file.offset).is_ok();
        wire.require(is_sound, "an external file has no name, or an offset or a size that is too large")
    })
}

fn fill(wire: &mut Wire, dataset: &mut DatasetCreation) -> Result<()> {
    dataset.alloc_time = Some(dataset.allocation());
    wire.choice(&mut dataset.alloc_time, ALLOCATION_TIMES)?;
    wire.choice(&mut dataset.fill_time, FILL_TIMES)?;
    let (mut size, mut element, mut encoded) = match &dataset.fill {
        Fill::Undefined => (-1, Vec::new(), Vec::new()),
        Fill::Default => (0, Vec::new(), Vec::new()),
        Fill::Value { datatype, bytes } => {
            check_self_contained(datatype, unencodable)?;
            (bytes.len() as i64, bytes.to_vec(), encode_datatype(datatype)?)
        }
    };
    wire.fixed(8, &mut size)?;
    if size <= 0 {
        dataset.fill = if size == 0 { Fill::Default } else { Fill::Undefined };
        return wire.require(size >= -1, "the size of its fill value is negative");
    }
    wire.limit(size as usize, LONGEST_VALUE, "the size of the fill value")?;
    element.resize(size as usize, 0);
    wire.bytes(&mut element)?;
    let mut len = encoded.len();
    wire.sized(&mut len)?;
    wire.limit(len, LONGEST_VALUE, "the length of the fill value's datatype")?;
    encoded.resize(len, 0);
    wire.bytes(&mut encoded)?;
    if wire.is_reading() {
        let datatype = decode_datatype(&encoded)?;
        check_self_contained(&datatype, damaged)?;
        wire.require(datatype.size() == element.len(), "its fill value does not have the size of its datatype")?;
        dataset.fill = Fill::Value { datatype, bytes: element.into() };
    }
    Ok(())
}

/// Stock encodes the pointers in such a value, which mean nothing to another process.
fn check_self_contained(datatype: &Datatype, refuse: fn(&str) -> ApiError) -> Result<()> {
    if datatype.has_heap_data() { Err(refuse("its fill value holds variable-length data")) } else { Ok(()) }
}

fn allocation_state(wire: &mut Wire, deferred: &mut Deferred) -> Result<()> {
    let mut follows_layout = !deferred.has_chosen_allocation;
    wire.unsigned(&mut follows_layout).map(|()| deferred.has_chosen_allocation = !follows_layout)
}

pub fn begin(settings: &mut Settings, deferred: &mut Deferred) {
    deferred.has_chosen_allocation = DatasetCreation::within(settings).is_some_and(|it| it.alloc_time.is_some());
}

/// A time of allocation that the program did not choose goes on following the layout, unless it came from a dataset
/// that has another.
pub fn finish(settings: &mut Settings, deferred: &Deferred) {
    if let Some(dataset) = DatasetCreation::within(settings).filter(|_| !deferred.has_chosen_allocation) {
        let stated = dataset.alloc_time.take();
        dataset.alloc_time = stated.filter(|time| *time != dataset.allocation());
    }
}
