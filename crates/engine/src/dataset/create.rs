//! Creating a dataset.

use std::rc::Rc;

use h5keel_format::datatype::{Class, Conversion, Datatype, HeapSink, Heaps, MemoryHeap};
use h5keel_format::filter::ChunkFacts;
use h5keel_format::global_heap::{Builder, Plan};
use h5keel_format::header::MAX_MESSAGE_LEN;
use h5keel_format::message::{
    self, AllocationTime, ChunkIndex, Chunked, FillTime, FillValue, LARGEST_CHUNK, Layout, Message, encode_pipeline,
    flag, kind,
};
use h5keel_format::selection::Coords;
use h5keel_format::{Addr, Encoder, Extent, FormatError, UNDEFINED};
use smallvec::SmallVec;

use super::handle::Dataset;
use super::mapped::store_mappings;
use crate::causes::Misuse;
use crate::error::{Error, Result};
use crate::file::{Deed, File, Structural};
use crate::header::{Body, Description, Object};
use crate::objects::{Node, adjust_link_count};
use crate::properties::{self, DatasetCreation, Fill, FormatVersion};
use crate::target::{AgreedTarget, list_message};
use crate::transfer::spread;

/// A chunk past [`LARGEST_CHUNK`] is cut into chunks of at most this, which a rank can hold in memory to filter.
const CUT_CHUNK: u64 = 256 << 20;

impl Dataset {
    /// # Structural
    /// A dataset that nothing links to yet, in the file of `near`. `name` is for messages. `committed` is the
    /// address of a named datatype in that file, and `memory` reaches what a variable-length fill value leads to.
    pub fn create(
        near: &Node,
        name: &[u8],
        (datatype, committed): (&Datatype, Option<Addr>),
        extent: &Extent,
        creation: &DatasetCreation,
        memory: Option<&dyn MemoryHeap>,
    ) -> Result<Self> {
        let file = &*near.file;
        let change = Structural::begin(file)?;
        datatype.check_storable()?;
        file.limits().check_datatype(datatype)?;
        file.limits().check_extent(extent)?;
        let datatype = datatype.to_file(file.widths())?;
        check(&datatype, extent, creation)?;
        let early =
            !file.team.is_solo() && creation.pipeline.is_empty() && creation.layout != properties::Layout::Virtual;
        let allocation = if early { AllocationTime::Early } else { creation.allocation() };
        // Stock frees what the elements that it overwrites lead to, so it must clear the storage that it allocates.
        let is_variable = |it: &Datatype| matches!(it.class(), Class::Sequence { .. } | Class::VarString { .. });
        let must_clear = creation.fill == Fill::Default && datatype.contains(&is_variable);
        let fill = message::Fill {
            allocation,
            time: if must_clear { FillTime::OnAllocation } else { creation.fill_time },
            value: fill_value(change, &datatype, &creation.fill, memory)?,
        };
        let pipeline = creation.pipeline.clone();
        let layout = Layout::Contiguous { addr: UNDEFINED, len: 0 };
        let mut description = Description {
            datatype,
            committed,
            extent: extent.clone(),
            fill,
            pipeline,
            layout,
            external: creation.external.clone(),
            source_extents: creation.mappings.iter().map(|mapping| mapping.source.extent().clone()).collect(),
        };
        lay_out(change, name, &mut description, creation)?;

        let messages = further_messages(change, &description)?;
        let bodies = bodies(file, &description, &messages)?;
        let deed =
            Deed::Dataset(SmallVec::from_slice(name), description.datatype.clone(), Coords::from_slice(extent.dims()));
        change.note_deed(deed, bodies);
        committed.map_or(Ok(()), |addr| adjust_link_count(change, addr, 1))?;
        let addr = change.add_object(Object::new(&creation.object, messages, Body::Dataset(Rc::new(description))))?;
        // A copy is about to be given the filtered chunks of its original.
        if allocation == AllocationTime::Early && (!creation.filters_fitted || creation.pipeline.is_empty()) {
            AgreedTarget::load(change, addr)?.allocate_early()?;
        }
        Ok(Self { node: near.at(addr) })
    }
}

fn check(datatype: &Datatype, extent: &Extent, creation: &DatasetCreation) -> Result<()> {
    use properties::Layout::{Chunked, Compact, Contiguous};
    let is_external = !creation.external.is_empty();
    let too_long = |((chunk, dim), max): ((&u64, &u64), &u64)| *dim != 0 && chunk > max;
    Err(Error::Invalid(match creation.layout {
        layout if layout != Contiguous && is_external => Misuse::ExternalNotContiguous,
        Chunked if creation.chunk.is_empty() => Misuse::NoChunkShape,
        Chunked if creation.chunk.contains(&0) => Misuse::ZeroInChunkShape,
        Chunked if creation.chunk.len() != extent.rank() => Misuse::ChunkRank,
        Chunked if creation.chunk.iter().zip(extent.dims()).zip(extent.max()).any(too_long) => Misuse::ChunkPastMaximum,
        layout if layout != Chunked && !creation.pipeline.is_empty() => Misuse::FiltersWithoutChunks,
        Compact | Contiguous if !is_external && extent.dims() != extent.max() => Misuse::ExtendibleWithoutChunks,
        Compact if creation.allocation() != AllocationTime::Early => Misuse::CompactAllocatedLate,
        _ if matches!(creation.fill, Fill::Undefined) && creation.fill_time == FillTime::OnAllocation => {
            Misuse::NoFillValue
        }
        _ if datatype.has_heap_data() && creation.fill_time == FillTime::Never => Misuse::VariableLengthUnfilled,
        _ => return Ok(()),
    }))
}

fn fill_value(
    change: Structural<'_>,
    datatype: &Datatype,
    fill: &Fill,
    memory: Option<&dyn MemoryHeap>,
) -> Result<FillValue> {
    let file = change.file();
    let (given, bytes) = match fill {
        Fill::Default => return Ok(FillValue::Default),
        Fill::Undefined => return Ok(FillValue::Undefined),
        Fill::Value { datatype, bytes } => (datatype, bytes),
    };
    let conversion = Conversion::new(given, datatype)?;
    let mut element = vec![0; datatype.size()];
    let mut convert = |sink: &mut dyn HeapSink| {
        conversion.run(1, bytes, &mut element, &mut Heaps { memory, source: None, sink: Some(sink) })
    };
    let mut plan = Plan::new(file.widths());
    convert(&mut plan)?;
    if plan.total_len() > 0 {
        change.write_for_all(plan.total_len(), |addr| {
            let mut builder = Builder::new(addr, file.widths());
            convert(&mut builder)?;
            Ok(((), builder.finish()))
        })?;
    }
    Ok(FillValue::Set(element))
}

fn lay_out(
    change: Structural<'_>,
    name: &[u8],
    description: &mut Description,
    creation: &DatasetCreation,
) -> Result<()> {
    let file = change.file();
    let size = description.datatype.size() as u64;
    description.layout = match creation.layout {
        properties::Layout::Compact => {
            FormatError::check_limit(
                "the size of a compact dataset",
                description.len()?,
                Layout::MAX_COMPACT_LEN as u64 - 11,
            )?;
            let mut bytes = vec![0; description.len()? as usize];
            spread(description.fill_element(), &mut bytes);
            Layout::Compact(bytes)
        }
        properties::Layout::Chunked => {
            let chunk = storable_chunk(&creation.chunk, size);
            if chunk != creation.chunk {
                let (asked, name) = (&creation.chunk, String::from_utf8_lossy(name));
                file.warn_once("chunk", format_args!("chunks of {asked:?} in {name:?} pass 4 GiB, which HDF5 before 2.0 cannot read; storing chunks of {chunk:?}"));
            }
            let fill = match &description.fill.value {
                FillValue::Undefined => None,
                FillValue::Default => Some(&[][..]),
                FillValue::Set(bytes) => Some(&bytes[..]),
            };
            if !creation.filters_fitted {
                let facts = ChunkFacts { datatype: &description.datatype, dims: &chunk, fill };
                description.pipeline = creation.pipeline.localize(&file.setup.filters, facts)?;
            }
            let mut chunked = Chunked::new(&chunk, size, ChunkIndex::BtreeV1, UNDEFINED);
            let fixed = description.extent.dims() == description.extent.max() && !description.is_empty();
            let packed = file.space().rules.pitch(chunked.chunk_len()) == chunked.chunk_len();
            let early = description.fill.allocation == AllocationTime::Early && description.pipeline.is_empty();
            if fixed && packed && early && file.replica().oldest_format >= FormatVersion::V1_10 {
                chunked.index = ChunkIndex::Implicit;
            }
            Layout::Chunked(chunked)
        }
        properties::Layout::Virtual => store_mappings(change, &description.extent, &creation.mappings)?,
        properties::Layout::Contiguous => {
            file.limits().check_contiguous(description.len()?)?;
            Layout::Contiguous { addr: UNDEFINED, len: description.len()? }
        }
    };
    description.check_size(&description.extent)
}

/// Cuts a chunk that is too large along its slowest dimensions, in equal parts if there are such, so that
/// ranks that had a chunk each still share none.
fn storable_chunk(asked: &[u64], element: u64) -> Coords {
    let mut chunk = Coords::from_slice(asked);
    let len = |chunk: &[u64]| chunk.iter().fold(u128::from(element), |len, along| len.saturating_mul((*along).into()));
    if len(&chunk) <= LARGEST_CHUNK.into() {
        return chunk;
    }
    for dimension in 0..chunk.len() {
        let along = chunk[dimension];
        let least = len(&chunk).div_ceil(CUT_CHUNK.into()).min(chunk[dimension].into()) as u64;
        let even = (least..=least.saturating_mul(4).min(along)).take(4096).find(|parts| along.is_multiple_of(*parts));
        chunk[dimension] = along.div_ceil(even.unwrap_or(least));
    }
    chunk
}

/// The messages that a dataset has beyond the essential ones.
fn further_messages(change: Structural<'_>, description: &Description) -> Result<Vec<Message>> {
    let mut messages = Vec::new();
    if description.is_filtered() {
        messages.push(Message::try_build(kind::PIPELINE, flag::CONSTANT, change.file().widths(), |e| {
            encode_pipeline(&description.pipeline, e)
        })?);
    }
    if !description.external.is_empty() {
        messages.push(list_message(change, description)?);
    }
    Ok(messages)
}

/// The bodies of all its messages, end to end. Fails if a header cannot hold one of them.
fn bodies(file: &File, description: &Description, further: &[Message]) -> Result<Vec<u8>> {
    let check = |len: usize| {
        FormatError::check_limit("the size of a datatype or fill value in a header", len as u64, MAX_MESSAGE_LEN as u64)
    };
    let mut bodies = Vec::with_capacity(256);
    for kind in Description::ESSENTIAL {
        let e = &mut Encoder::new(&mut bodies, file.widths());
        description.encode(kind, &file.caches.types, e)?;
        check(e.position())?;
    }
    for message in further {
        check(message.body.len())?;
        bodies.extend_from_slice(&message.body);
    }
    Ok(bodies)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_chunks_past_4_gib_are_cut() {
        assert_eq!(*storable_chunk(&[(1 << 30) - 1], 4), [(1 << 30) - 1]);
        assert_eq!(*storable_chunk(&[1 << 30], 4), [1 << 26]);
        assert_eq!(*storable_chunk(&[197_591_040, 7], 4), [8_232_960, 7]);
        assert_eq!(*storable_chunk(&[2, 1 << 32], 8), [1, 1 << 25]);
    }
}
