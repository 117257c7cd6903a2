//! What a caller asks to transfer, and the checks that come before anything is sent or changed.

use std::hash::BuildHasher;
use std::ops::Range;

use h5keel_common::report::Phase;
use h5keel_format::Extent;
use h5keel_format::datatype::{Conversion, Heaps, MemoryHeap};
use h5keel_format::message::{AllocationTime, FillTime, FillValue};
use h5keel_format::selection::{Coords, Dataspace, Grid, Kind, Mapping, Operator, SelectionError, Slab, Stripe};
use rustc_hash::FxBuildHasher;

use super::private::Target;
use crate::causes::Misuse;
use crate::error::{Error, Result};
use crate::file::File;
use crate::header::Description;
use crate::transfer::plan::Summary;
use crate::transfer::{Converter, Flow, Run};

/// Converting this many elements bit by bit takes several times as long as starting a thread.
const THREAD_SHARE: usize = 32 << 10;

pub struct Request<'a> {
    /// From the memory type to the dataset's for a write, and back for a read.
    pub conversion: Conversion,
    pub file_space: Dataspace,
    pub memory_space: Dataspace,
    /// Reaches what variable-length elements in the caller's buffer lead to.
    pub memory_heap: Option<&'a dyn MemoryHeap>,
}

/// Selections that fit the dataset and each other.
pub struct Checked {
    file_space: Dataspace,
    memory_space: Dataspace,
    /// Of this rank alone.
    pub summary: Summary,
}

pub fn check_selections(extent: &Extent, file: &Dataspace, memory: &Dataspace) -> Result<()> {
    if file.selected() != memory.selected() {
        return Err(SelectionError::Counts { file: file.selected(), memory: memory.selected() }.into());
    }
    file.check_within(extent.dims())?;
    Ok(memory.check_within(memory.dims()).map_err(|cause| SelectionError::Memory(Box::new(cause)))?)
}

/// The elements of this dataset that a program's file dataspace selects.
///
/// Chunks are found by coordinates. Other data is one row-major array, which stock lays out by the shape of the
/// dataspace that it is given: programs pass `[1]` for a scalar, or a flat dataspace for a square dataset.
pub fn placed_selection(description: &Description, given: Dataspace) -> Result<Dataspace> {
    let has_same_rows =
        given.rank() == description.extent.rank() && given.dims().get(1..) == description.extent.dims().get(1..);
    if has_same_rows || description.chunked().is_some() || given.selected() == 0 {
        return Ok(given);
    }
    // A selection that leaves its own dataspace has no place in that layout, and can only be meant as coordinates.
    if given.check_within(given.dims()).is_err() { Ok(given) } else { Ok(given.reshaped(&description.extent)?) }
}

/// Whether a read passes over elements that have no storage, given whether any element has some.
///
/// Stock does so if the fill value is undefined or never written. It gives a value to all that it allocates at
/// once, and refuses to read a dataset that has neither storage nor a fill value. Those elements read as zeros.
pub fn skips_unwritten(description: &Description, has_storage: impl FnOnce() -> Result<bool>) -> Result<bool> {
    Ok(match (description.fill.allocation, description.fill.time == FillTime::Never) {
        (AllocationTime::Incremental, true) => true,
        (AllocationTime::Incremental, false) => description.fill.value == FillValue::Undefined && has_storage()?,
        (AllocationTime::Late, true) => !has_storage()?,
        _ => false,
    })
}

/// Selects the elements of the chunks in `runs`, which are numbered in `grid`.
pub fn chunk_selection(extent: &Extent, grid: &Grid, runs: &[Run]) -> Result<Dataspace> {
    let mut space = Dataspace::new(extent.clone());
    space.select_none();
    let last = grid.chunk.len() - 1;
    for run in runs {
        let mut number = run.first;
        while number < run.end() {
            let corner = grid.region.coords(number);
            let row = grid.region.shape[last];
            let mut counts = Coords::from_elem(1, corner.len());
            counts[last] = (run.end() - number).min(row - number % row);
            let sides = corner.iter().zip(&counts).zip(&grid.chunk);
            let slab: Slab = sides.map(|((at, count), along)| Stripe::solid(at * along, count * along)).collect();
            space.select_hyperslab(Operator::Or, &slab)?;
            number += counts[last];
        }
    }
    Ok(space)
}

impl Checked {
    /// `written` is the part of each element that a write changes, if that is not all.
    pub fn new(
        target: &Target<'_>,
        file_space: Dataspace,
        memory_space: Dataspace,
        written: Option<&[Range<usize>]>,
    ) -> Result<Self> {
        let description = &target.description;
        let elements = file_space.selected();
        let file_space = placed_selection(description, file_space)?;
        check_selections(&description.extent, &file_space, &memory_space)?;
        let mut checked = Self { file_space, memory_space, summary: Summary::default() };
        if elements == 0 {
            return Ok(checked);
        }
        if description.is_empty() {
            return Err(Error::Invalid(Misuse::NoElements));
        }
        let placed = &checked.file_space;
        let runs = if placed.dims() == description.extent.dims() {
            placed.runs(description.chunk())
        } else if placed.kind() != Kind::All {
            let mut placed = placed.clone();
            placed.set_extent(description.extent.clone());
            placed.runs(description.chunk())
        } else {
            elements / placed.dims().last().copied().unwrap_or(1)
        };
        let fingerprint =
            (!target.file.team.is_solo()).then(|| FxBuildHasher.hash_one((checked.file_space.fingerprint(), written)));
        let bounds = checked.file_space.bounds();
        checked.summary = Summary {
            ranks: 1,
            lowest: target.file.team.rank(),
            bounds,
            elements,
            runs,
            most_elements: elements,
            most_runs: runs,
            fingerprint,
            partial: written.is_some(),
        };
        Ok(checked)
    }

    /// For a rank that takes part with no elements.
    pub fn nothing() -> Self {
        let space = Dataspace::new(Extent::Null);
        Self { file_space: space.clone(), memory_space: space, summary: Summary::default() }
    }

    pub fn for_buffer(
        target: &Target<'_>,
        request: &Request<'_>,
        is_null: bool,
        written: Option<&[Range<usize>]>,
    ) -> Result<Self> {
        let checked = Self::new(target, request.file_space.clone(), request.memory_space.clone(), written)?;
        if is_null && checked.summary.elements > 0 {
            return Err(Error::Invalid(Misuse::NullBuffer));
        }
        Ok(checked)
    }

    /// For data that is not chunked: the places of the first element in the dataset and in memory, if the selections
    /// are known to be one run in each.
    pub(crate) fn firsts_of_run(&self) -> Option<[u64; 2]> {
        Some([self.file_space.first_of_run()?, self.memory_space.first_of_run()?])
    }

    pub fn mapping(&self, grid: &Grid) -> Result<Mapping> {
        Ok(Mapping::new(&self.file_space, &self.memory_space, grid)?)
    }
}

impl Request<'_> {
    /// The bytes of a destination element that the conversion sets, if the rest must survive. A file keeps only
    /// members; in memory a gap may be a field that the program left out of its type.
    pub(crate) fn written(&self, flow: Flow) -> Option<Vec<Range<usize>>> {
        let conversion = &self.conversion;
        let whole = || std::iter::once(0..conversion.dst_size()).collect();
        match conversion.written() {
            written if conversion.needs_background() => Some(written.map_or_else(whole, <[_]>::to_vec)),
            written => written.filter(|_| flow == Flow::Read).map(<[_]>::to_vec),
        }
    }

    pub(crate) fn converter<'c>(&'c self, file: &'c File, flow: Flow, mut heaps: Heaps<'c>) -> Converter<'c> {
        let conversion = &self.conversion;
        let written = self.written(flow);
        if conversion.is_identity() {
            return Converter::identity(conversion.dst_size());
        }
        // Stale bytes in the gaps between members would make files differ, and compress worse.
        let has_gaps = written.is_none() && conversion.written().is_some();
        let convert = move |count: usize, from: &[u8], to: &mut [u8]| {
            let _span = file.team.meter.phase(Phase::Convert);
            if has_gaps {
                to.fill(0);
            }
            if count >= 2 * THREAD_SHARE
                && let Some(convert) = conversion.portable()
                && let helpers @ 1.. = file.setup.cores.threads().min(count / THREAD_SHARE) - 1
            {
                let (from, to) = (&from[..count * conversion.src_size()], &mut to[..count * conversion.dst_size()]);
                let from = from.chunks(THREAD_SHARE / 4 * conversion.src_size());
                let mut tasks: Vec<_> = from.zip(to.chunks_mut(THREAD_SHARE / 4 * conversion.dst_size())).collect();
                return file
                    .setup
                    .cores
                    .share(helpers, &mut tasks, (&mut (), || ()), |(), (from, to)| convert(from, to));
            }
            Ok(conversion.run(count, from, to, &mut heaps)?)
        };
        Converter::new(conversion.src_size(), conversion.dst_size(), written, Box::new(convert))
    }
}
