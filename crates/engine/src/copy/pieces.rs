//! A dataset's data in pieces that fit in memory, for a copy.

use h5keel_format::Extent;
use h5keel_format::datatype::{Conversion, MemoryHeap};
use h5keel_format::selection::{Coords, Dataspace, Region};

use super::detached::Values;
use crate::dataset::{Dataset, Request, StoredChunk};
use crate::error::{Error, Result, resize};
use crate::properties::Transfer;
use crate::transfer::Run;

/// Unchunked data is cut into pieces of about this many bytes.
const PIECE: u64 = 4 << 20;

/// How many chunks are looked up at once, if all may be there.
const CHUNKS_PER_LOOKUP: u64 = 1 << 20;

pub struct Piece {
    space: Dataspace,
    /// The one chunk that it is.
    pub chunk: Option<Chunk>,
}

#[derive(Clone, Copy)]
pub enum Chunk {
    Placed(Run),
    /// The chunk of this number, which has writes in the journals.
    Journaled(u64),
}

impl Piece {
    fn request<'a>(&self, conversion: Conversion, heap: &'a dyn MemoryHeap) -> Request<'a> {
        let memory_space = Dataspace::new(Extent::fixed(&[self.space.selected()]));
        Request { conversion, file_space: self.space.clone(), memory_space, memory_heap: Some(heap) }
    }
}

/// All that the file and its journals store: nothing for a virtual dataset, or one with external files.
pub(crate) fn each_piece(dataset: &Dataset, mut each: impl FnMut(Piece) -> Result<()>) -> Result<()> {
    let description = dataset.description()?;
    if description.is_empty() || !description.external.is_empty() || description.is_virtual() {
        return Ok(());
    }
    let dims = description.extent.dims();
    let mut shape = Coords::from_slice(description.chunk());
    if description.chunked().is_none() {
        let mut room = PIECE / description.datatype.size() as u64;
        for along in shape.iter_mut().rev() {
            *along = room.clamp(1, *along);
            room /= *along;
        }
    }
    let region = Region::covering(dims, &shape);
    let mut give = |number, chunk| {
        let corner: Coords = region.coords(number).iter().zip(&shape).map(|(index, along)| index * along).collect();
        let count: Coords =
            shape.iter().zip(&corner).zip(dims).map(|((along, corner), dim)| *along.min(&(dim - corner))).collect();
        let mut space = Dataspace::new(description.extent.clone());
        if !dims.is_empty() {
            space.select_block(&corner, &count);
        }
        each(Piece { space, chunk })
    };
    // Ranks that copy without their peers cannot have the journals emptied first.
    let journaled = dataset.journaled_chunks()?;
    if description.chunked().is_none() {
        let pieces = if journaled.is_empty() && dataset.chunks(0..1)?.is_empty() { 0 } else { region.count() };
        return (0..pieces).try_for_each(|number| give(number, None));
    }
    // An extent with far more chunks than the file has bytes is sparse, and is looked up whole.
    let step = if region.count() > dataset.node.file.size() { region.count() } else { CHUNKS_PER_LOOKUP };
    for first in (0..region.count()).step_by(step as usize) {
        for run in dataset.chunks(first..first + step)? {
            let mut current = run.singly().filter(|chunk| !journaled.contains(&chunk.first));
            current.try_for_each(|chunk| give(chunk.first, Some(Chunk::Placed(chunk))))?;
        }
    }
    journaled.into_iter().try_for_each(|number| give(number, Some(Chunk::Journaled(number))))
}

/// Whether a stored chunk of `dataset` means the same in `copy`.
pub(crate) fn copies_verbatim_to(dataset: &Dataset, copy: &Dataset) -> Result<bool> {
    let (ours, theirs) = (dataset.description()?, copy.description()?);
    Ok(!ours.datatype.has_heap_data() && !ours.datatype.has_references() && ours.chunk() == theirs.chunk())
}

pub(crate) fn copy_chunk(dataset: &Dataset, chunk: Chunk, copy: &Dataset, buffer: &mut Vec<u8>) -> Result<()> {
    let (number, stored) = match chunk {
        Chunk::Placed(run) => (run.first, StoredChunk::Placed(run)),
        Chunk::Journaled(number) => (number, dataset.stored_chunk(number)?.ok_or(Error::Changed)?),
    };
    resize(buffer, stored.size())?;
    dataset.read_chunk(&stored, buffer)?;
    copy.write_chunk(number, stored.mask(), buffer)
}

pub(crate) fn read_values(dataset: &Dataset, piece: &Piece) -> Result<Values> {
    Values::read(&dataset.description()?.datatype, piece.space.selected(), |conversion, stored, out| {
        dataset.read(Ok((&piece.request(conversion, stored), out.into())), &Transfer::default()).map(drop)
    })
}

pub(crate) fn write_values(dataset: &Dataset, piece: &Piece, values: &Values) -> Result<()> {
    let request = piece.request(Conversion::new(&values.datatype, &dataset.description()?.datatype)?, &values.stored);
    dataset.write(Ok((&request, values.bytes[..].into())), &Transfer::default()).map(drop)
}
