//! A dataset's data in pieces that fit in memory, for a copy.

use h5keel_format::Extent;
use h5keel_format::datatype::{Conversion, MemoryHeap};
use h5keel_format::selection::{Coords, Dataspace, Region};

use super::detached::Values;
use crate::dataset::{Dataset, Request, StoredChunk};
use crate::error::{Result, resize};
use crate::properties::Transfer;
use crate::transfer::Run;

/// Unchunked data is cut into pieces of about this many bytes.
const PIECE: u64 = 4 << 20;

/// How many chunks are looked up at once, if all may be there.
const CHUNKS_PER_LOOKUP: u64 = 1 << 20;

pub struct Piece {
    space: Dataspace,
    /// The one chunk that it is.
    pub run: Option<Run>,
}

impl Piece {
    fn request<'a>(&self, conversion: Conversion, heap: &'a dyn MemoryHeap) -> Request<'a> {
        let memory_space = Dataspace::new(Extent::fixed(&[self.space.selected()]));
        Request { conversion, file_space: self.space.clone(), memory_space, memory_heap: Some(heap) }
    }
}

/// All that the file itself stores: nothing for a virtual dataset, or one with external files.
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
    let mut give = |number, run| {
        let corner: Coords = region.coords(number).iter().zip(&shape).map(|(index, along)| index * along).collect();
        let count: Coords =
            shape.iter().zip(&corner).zip(dims).map(|((along, corner), dim)| *along.min(&(dim - corner))).collect();
        let mut space = Dataspace::new(description.extent.clone());
        if !dims.is_empty() {
            space.select_block(&corner, &count);
        }
        each(Piece { space, run })
    };
    if description.chunked().is_none() {
        let pieces = if dataset.chunks(0..1)?.is_empty() { 0 } else { region.count() };
        return (0..pieces).try_for_each(|number| give(number, None));
    }
    // An extent with far more chunks than the file has bytes is sparse, and is looked up whole.
    let step = if region.count() > dataset.node.file.size() { region.count() } else { CHUNKS_PER_LOOKUP };
    for first in (0..region.count()).step_by(step as usize) {
        for run in dataset.chunks(first..first + step)? {
            run.singly().try_for_each(|chunk| give(chunk.first, Some(chunk)))?;
        }
    }
    Ok(())
}

/// Whether a stored chunk of `dataset` means the same in `copy`.
pub(crate) fn copies_verbatim_to(dataset: &Dataset, copy: &Dataset) -> Result<bool> {
    let (ours, theirs) = (dataset.description()?, copy.description()?);
    Ok(!ours.datatype.has_heap_data() && !ours.datatype.has_references() && ours.chunk() == theirs.chunk())
}

pub(crate) fn copy_chunk(dataset: &Dataset, chunk: &Run, copy: &Dataset, buffer: &mut Vec<u8>) -> Result<()> {
    resize(buffer, chunk.size)?;
    dataset.read_chunk(&StoredChunk::Placed(*chunk), buffer)?;
    copy.write_chunk(chunk.first, chunk.mask, buffer)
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
