//! A dataset as it is stored: the properties that made it, and chunks that bypass its filters.

use super::request::Checked;
use super::write::Options;
use super::{Dataset, Request, Target};
use crate::datatype::{Conversion, Heaps, MemoryHeap};
use crate::error::{Error, Result, resize};
use crate::format::message::{FillValue, LARGEST_CHUNK, Layout};
use crate::format::{Extent, FormatError};
use crate::model::heap::with_blobs;
use crate::model::properties::{self, DatasetCreation, Fill};
use crate::selection::{Coords, Dataspace};
use crate::transfer::Run;

impl Dataset {
    /// The properties that would make this dataset again. `memory` provides for a variable-length fill value.
    pub fn creation(&self, memory: &dyn MemoryHeap) -> Result<DatasetCreation> {
        let description = self.description()?;
        let fill = match &description.fill.value {
            FillValue::Undefined => Fill::Undefined,
            FillValue::Default => Fill::Default,
            FillValue::Set(stored) => {
                let (datatype, source) = (description.datatype.to_memory()?, &mut with_blobs(&self.node.file, &[]));
                let (mut bytes, heaps) =
                    (vec![0; datatype.size()], &mut Heaps { memory: Some(memory), source: Some(source), sink: None });
                Conversion::new(&description.datatype, &datatype)?.run(1, stored, &mut bytes, heaps)?;
                Fill::Value { datatype, bytes: bytes.into() }
            }
        };
        let mut creation = DatasetCreation {
            object: self.node.object()?.creation(),
            layout: match description.layout {
                Layout::Compact(_) => properties::Layout::Compact,
                Layout::Contiguous { .. } => properties::Layout::Contiguous,
                Layout::Chunked(_) => properties::Layout::Chunked,
                Layout::Virtual(_) => properties::Layout::Virtual,
            },
            filter_partial_chunks: !description.chunked().is_some_and(|chunked| chunked.unfiltered_edges),
            chunk: description.chunked().map_or(Coords::new(), |chunked| chunked.dims[..].into()),
            pipeline: description.pipeline.clone(),
            fill,
            fill_time: description.fill.time,
            mappings: self.target()?.mappings()?,
            external: description.external.clone(),
            ..DatasetCreation::default()
        };
        creation.alloc_time = Some(description.fill.allocation).filter(|time| *time != creation.allocation());
        Ok(creation)
    }

    /// Stores a chunk of [`super::Description::whole_region`] as it is given. `mask` names the filters that it skipped.
    ///
    /// One rank cannot place a chunk of a parallel file, so there it is decoded and written as its elements. So is
    /// an unfiltered one. Either loses what it holds beyond the extent.
    pub fn write_chunk(&self, number: u64, mask: u32, bytes: &[u8]) -> Result<()> {
        let file = &*self.node.file;
        file.check_changeable()?;
        self.node.object()?.check_editable()?;
        let description = self.description()?;
        if bytes.is_empty() {
            return Err(Error::Invalid("a chunk cannot be empty"));
        }
        if !description.is_filtered() || !file.team.is_solo() {
            return self.write_decoded(number, mask, bytes);
        }
        description.check_indexable()?;
        let size = bytes.len() as u64;
        FormatError::check_limit("the stored size of a chunk", size, LARGEST_CHUNK)?;
        // An earlier write that is still in the journal must not land on top.
        if file.journal.borrow().datasets.contains_key(&self.node.addr) {
            file.settle()?;
        }
        let target = Target::shared(file, self.node.addr)?;
        let addr = file.space.borrow_mut().filtered(size);
        file.metadata.disk.borrow().write(addr, bytes).inspect_err(|error| file.note_lost_data(error))?;
        file.chunk_cache.take();
        let (whole, run) = (description.grid_of_all().region, Run { first: number, count: 1, addr, size, mask });
        target.place(|placed| placed.add(whole, vec![run], |addr, len| file.space.borrow_mut().discard(addr, len)))?;
        file.tidy()
    }

    fn write_decoded(&self, number: u64, mask: u32, stored: &[u8]) -> Result<()> {
        let (target, mut decoded) = (self.target()?, Vec::new());
        let (description, file) = (target.description.clone(), target.file);
        if description.datatype.has_heap_data() {
            return Err(Error::Unsupported("writing a stored chunk of variable-length data"));
        }
        let (shape, geometry) = (description.chunk(), description.geometry());
        let len = geometry.bytes(geometry.chunk);
        let elements = match target.writing_codec()? {
            Some(mut codec) => {
                resize(&mut decoded, len)?;
                codec.decode(stored, mask, &mut decoded, true).map(|()| &decoded[..])?
            }
            None if stored.len() as u64 == len => stored,
            None => return Err(Error::Invalid("a chunk that has no filters must have the size of its elements")),
        };
        let corner: Coords = description
            .grid_of_all()
            .region
            .coords(number)
            .iter()
            .zip(shape)
            .map(|(index, size)| index * size)
            .collect();
        let inside = shape.iter().zip(&corner).zip(description.extent.dims());
        let inside: Coords = inside.map(|((size, corner), dim)| *size.min(&(dim - corner))).collect();
        let (mut file_space, mut memory_space) =
            (Dataspace::new(description.extent.clone()), Dataspace::new(Extent::fixed(shape)));
        file_space.select_block(&corner, &inside);
        memory_space.select_block(&Coords::from_elem(0, shape.len()), &inside);
        let conversion = Conversion::new(&description.datatype, &description.datatype)?;
        let (request, busy) = (Request { conversion, file_space, memory_space, memory_heap: None }, file.occupy()?);
        let checked = Checked::for_buffer(&target, &request, false, None)?;
        target.write_alone(&request, elements.into(), checked, Options { verify: true, existing_only: false })?;
        drop(busy);
        file.tidy()
    }
}
