//! A dataset as it is stored: the properties that made it, and chunks that bypass its filters.

use h5keel_format::datatype::{Conversion, Heaps, MemoryHeap};
use h5keel_format::filter::Checksums;
use h5keel_format::message::{FillValue, LARGEST_CHUNK, Layout};
use h5keel_format::selection::{Coords, Dataspace};
use h5keel_format::{Extent, FormatError};
use h5keel_io::Turn;

use super::handle::Dataset;
use crate::causes::{Feature, Misuse};
use crate::data::{Options, enter_batch, write_alone};
use crate::error::{Error, Result};
use crate::file::{Alone, in_turn, with_blobs};
use crate::journal::Outline;
use crate::lifecycle::tidy;
use crate::properties::{self, DatasetCreation, Fill};
use crate::target::{AgreedTarget, Borrowed, Checked, Present, Request, Target, is_gathering, note_selection};
use crate::transfer::plan::Summary;
use crate::transfer::{Run, Window, Witness, parcel};

pub enum StoredChunk {
    Placed(Run),
    /// It is in the journals of a parallel file.
    Pending {
        mask: u32,
        bytes: Vec<u8>,
    },
}

impl StoredChunk {
    /// The filters that it skipped.
    pub fn mask(&self) -> u32 {
        let (Self::Placed(Run { mask, .. }) | Self::Pending { mask, .. }) = self;
        *mask
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::Placed(run) => run.size,
            Self::Pending { bytes, .. } => bytes.len() as u64,
        }
    }
}

impl Dataset {
    /// The properties that would make this dataset again. `memory` provides for a variable-length fill value.
    pub fn creation(&self, memory: &dyn MemoryHeap) -> Result<DatasetCreation> {
        let description = self.description()?;
        let fill = match &description.fill.value {
            FillValue::Undefined => Fill::Undefined,
            FillValue::Default => Fill::Default,
            FillValue::Set(stored) => {
                let datatype = description.datatype.to_memory()?;
                let source = &mut with_blobs(&self.node.file, &[]);
                let mut bytes = vec![0; datatype.size()];
                let heaps = &mut Heaps { memory: Some(memory), source: Some(source), sink: None };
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
        for (mapping, extent) in creation.mappings.iter_mut().zip(&description.source_extents) {
            mapping.source.set_extent(extent.clone());
        }
        creation.alloc_time = Some(description.fill.allocation).filter(|time| *time != creation.allocation());
        Ok(creation)
    }

    /// Stores a chunk of [`super::Description::whole_region`] as it is given. `mask` names the filters that it skipped.
    /// An unfiltered one is written as its elements, and loses what it holds beyond the extent.
    pub fn write_chunk(&self, number: u64, mask: u32, bytes: &[u8]) -> Result<()> {
        let file = &*self.node.file;
        file.check_changeable()?;
        self.node.object()?.check_editable()?;
        let target = self.target()?;
        let size = bytes.len() as u64;
        if bytes.is_empty() {
            return Err(Error::Invalid(Misuse::EmptyChunk));
        }
        target.check_tenure()?;
        let description = &target.description;
        // Its elements would share objects of the global heap with others, and lose them when those are deleted.
        if description.datatype.has_heap_data() {
            return Err(Error::Unsupported(Feature::StoredVariableLengthChunk));
        }
        if !description.is_filtered() {
            return in_turn(file, Turn::Exclusive, || write_elements(target, number, bytes)).and_then(|()| tidy(file));
        }
        description.check_indexable()?;
        FormatError::check_limit("the stored size of a chunk", size, LARGEST_CHUNK)?;
        let whole = description.grid_of_all().region;
        let Some(alone) = Alone::of(file) else {
            // One rank cannot place a chunk of a parallel file.
            let outline =
                Outline { summary: summary_of_chunk(&target, number), has_stored_chunks: true, skips_checksums: false };
            let journal = &mut *file.local.journal.borrow_mut();
            let mut draft = journal.begin(journal.audience)?;
            let taken = draft.take_stored(&mut journal.log, whole.coords(number), mask, bytes);
            return taken
                .and_then(|()| journal.add(target.addr, draft, outline))
                .inspect_err(|error| file.local.note_lost_data(error));
        };
        let change = alone.call().structural();
        change.claim()?;
        // An earlier write that is still waiting must not land on top.
        self.store_writes()?;
        let target = AgreedTarget::load(change, self.node.addr)?;
        file.local.chunks.forget(self.node.addr);
        let run = Run { first: number, count: 1, addr: 0, size, mask };
        enter_batch(&target, &whole, (bytes, vec![run]), false)
            .inspect_err(|error| file.local.note_lost_data(error))?;
        tidy(file)
    }

    /// A chunk of [`super::Description::whole_region`] as it is stored, or as it will be once the journals are replayed.
    pub fn stored_chunk(&self, number: u64) -> Result<Option<StoredChunk>> {
        let placed = self.chunks(number..number + 1)?.pop();
        let target = self.target()?;
        if placed.is_none() || target.description.is_filtered() || is_gathering(&target)? {
            target.hear_of_peers(&summary_of_chunk(&target, number))?;
        }
        Ok(pending_chunk(&target, number)?.or(placed.map(StoredChunk::Placed)))
    }

    /// `out` has the chunk's size.
    pub fn read_chunk(&self, chunk: &StoredChunk, out: &mut [u8]) -> Result<()> {
        let run = match chunk {
            StoredChunk::Placed(run) => run,
            StoredChunk::Pending { bytes, .. } => {
                out.copy_from_slice(bytes);
                return Ok(());
            }
        };
        in_turn(&self.node.file, Turn::Shared, || self.node.file.read_bytes(run.addr, out))?;
        let target = &self.target()?;
        let present =
            Present { target, region: &target.description.grid_of_all().region }.present(run.first..run.end())?;
        if present.is_none_or(|present| present == [*run]) { Ok(()) } else { Err(Error::Changed) }
    }
}

/// The corner of a chunk, and how far it reaches inside the extent.
fn box_of_chunk(target: &Target<'_>, number: u64) -> (Coords, Coords) {
    target.description.box_of_chunk(&target.description.grid_of_all().region.coords(number))
}

fn summary_of_chunk(target: &Target<'_>, number: u64) -> Summary {
    let (corner, inside) = box_of_chunk(target, number);
    let last = corner.iter().zip(&inside).map(|(corner, count)| corner + count - 1).collect();
    let lowest = target.file.team.rank();
    let elements = inside.iter().product();
    Summary { ranks: 1, lowest, bounds: Some((corner, last)), elements, runs: 1, most_runs: 1, ..Summary::default() }
}

fn write_elements(target: Target<'_>, number: u64, elements: &[u8]) -> Result<()> {
    let description = target.description.clone();
    let file = target.file;
    let (corner, inside) = box_of_chunk(&target, number);
    let (shape, geometry) = (description.chunk(), description.geometry());
    if elements.len() as u64 != geometry.bytes(geometry.chunk) {
        return Err(Error::Invalid(Misuse::ChunkSize));
    }
    let mut file_space = Dataspace::new(description.extent.clone());
    let mut memory_space = Dataspace::new(Extent::fixed(shape));
    file_space.select_block(&corner, &inside);
    memory_space.select_block(&Coords::from_elem(0, shape.len()), &inside);
    let conversion = Conversion::new(&description.datatype, &description.datatype)?;
    let request = Request { conversion, file_space, memory_space, memory_heap: None };
    let _busy = file.occupy()?;
    let checked = Checked::for_buffer(&target, &request, false, None)?;
    note_selection(&target, &checked.summary);
    let audience = file.local.journal.borrow().audience;
    write_alone(target, &request, elements.into(), checked, Options::default(), audience)
}

fn pending_chunk(target: &Target<'_>, number: u64) -> Result<Option<StoredChunk>> {
    let (grid, span) =
        target.description.grid(&summary_of_chunk(target, number).bounds.expect("a chunk has elements"))?;
    let geometry = target.description.geometry();
    let Some(latest) =
        target.file.local.journal.borrow().view(target.addr, &grid, geometry.chunk, span.clone()).latest()?
    else {
        return Ok(None);
    };
    if let Some((mask, bytes)) = parcel::stored_chunk(&latest) {
        return Ok(Some(StoredChunk::Pending { mask, bytes: bytes.to_vec() }));
    }
    if target.description.datatype.has_heap_data() {
        return Err(Error::ChunkPending);
    }
    let mut window = Window::new(geometry.element);
    window.begin(0..geometry.chunk)?;
    let directory = target.directory(&grid.region);
    target.with_chunks(None, (&*directory, &grid.region), Checksums::Verify, |chunks| {
        chunks.read(0, window.bytes_mut())
    })?;
    target.with_pending(&grid, span, &Borrowed::default(), |pending| {
        pending.map_or(Ok(()), |it| it.deposit(&mut window))
    })?;
    let mut bytes = Vec::new();
    let mask = match target.writing_codec()? {
        Some(mut codec) => codec.encode(window.bytes(), &mut bytes)?,
        None => {
            bytes.extend_from_slice(window.bytes());
            0
        }
    };
    Ok(Some(StoredChunk::Pending { mask, bytes }))
}
