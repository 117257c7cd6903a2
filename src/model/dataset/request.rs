//! What a caller asks to transfer, and the checks that come before anything is sent or changed.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::FxBuildHasher;

use super::Target;
use crate::comm::Rank;
use crate::datatype::{Conversion, Heaps, MemoryHeap};
use crate::error::{Error, Result};
use crate::format::Extent;
use crate::model::properties::TransferReport;
use crate::report::{Meter, Phase};
use crate::selection::{Dataspace, Grid, Mapping, SelectionError};
use crate::transfer::Converter;
use crate::transfer::direct::Walk;
use crate::transfer::plan::Summary;

pub struct Request<'a> {
    /// From the memory type to the dataset's for a write, and back for a read.
    pub conversion: Conversion,
    pub file_space: Dataspace,
    pub memory_space: Dataspace,
    /// Reaches what variable-length elements in the caller's buffer lead to.
    pub memory_heap: Option<&'a dyn MemoryHeap>,
}

/// Selections that fit the dataset and each other.
pub(super) struct Checked {
    file_space: Dataspace,
    memory_space: Dataspace,
    /// Of this rank alone.
    pub summary: Summary,
}

pub(super) fn check_selections(extent: &Extent, file: &Dataspace, memory: &Dataspace) -> Result<()> {
    if file.selected() != memory.selected() {
        return Err(SelectionError::Counts { file: file.selected(), memory: memory.selected() }.into());
    }
    file.check_within(extent.dims())?;
    Ok(memory.check_within(memory.dims()).map_err(|cause| SelectionError::Memory(Box::new(cause)))?)
}

impl Checked {
    /// `written` is the part of each element that a write changes, if that is not all.
    pub fn new(
        target: &Target<'_>,
        rank: Rank,
        mut file_space: Dataspace,
        memory_space: Dataspace,
        written: Option<&[Range<usize>]>,
    ) -> Result<Self> {
        let (description, elements) = (&target.description, file_space.selected());
        // Stock takes all of any shape with as many elements: programs pass [1] for a scalar, and flat for square.
        let is_whole = file_space.kind() == crate::selection::Kind::All
            || elements == 1 && file_space.extent().elements() == Some(1);
        if is_whole && description.chunked().is_none() && description.extent.elements() == Some(elements) {
            file_space = Dataspace::new(description.extent.clone());
        }
        check_selections(&description.extent, &file_space, &memory_space)?;
        let mut checked = Self { file_space, memory_space, summary: Summary::default() };
        if elements == 0 {
            return Ok(checked);
        }
        if description.is_empty() {
            return Err(Error::Invalid("the dataset has no elements to select"));
        }
        let mut placed = checked.file_space.clone();
        let runs = if placed.dims() == description.extent.dims() || placed.kind() != crate::selection::Kind::All {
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
            lowest: rank,
            bounds,
            elements,
            runs,
            most_runs: runs,
            fingerprint,
            partial: written.is_some(),
        };
        Ok(checked)
    }

    pub fn for_buffer(
        target: &Target<'_>,
        request: &Request<'_>,
        is_null: bool,
        written: Option<&[Range<usize>]>,
    ) -> Result<Self> {
        let checked = Self::new(
            target,
            target.file.team.rank(),
            request.file_space.clone(),
            request.memory_space.clone(),
            written,
        )?;
        if is_null && checked.summary.elements > 0 {
            return Err(Error::Invalid("the buffer is a null pointer, and the selection is not empty"));
        }
        target.note_selection(&checked.summary);
        Ok(checked)
    }

    pub fn mapping(&self, grid: &Grid) -> Result<Mapping> {
        Ok(Mapping::new(&self.file_space, &self.memory_space, grid)?)
    }
}

impl Request<'_> {
    /// The bytes of a destination element that the conversion sets, if the rest must survive. A file keeps only
    /// members; in memory a gap may be a field that the program left out of its type.
    pub(super) fn written(&self, in_file: bool) -> Option<Vec<Range<usize>>> {
        let conversion = &self.conversion;
        let whole = || std::iter::once(0..conversion.dst_size()).collect();
        match conversion.written() {
            written if conversion.needs_background() => Some(written.map_or_else(whole, <[_]>::to_vec)),
            written => written.filter(|_| !in_file).map(<[_]>::to_vec),
        }
    }

    pub(super) fn converter<'c>(&'c self, meter: &'c Meter, in_file: bool, mut heaps: Heaps<'c>) -> Converter<'c> {
        let (conversion, written) = (&self.conversion, self.written(in_file));
        if conversion.is_identity() {
            return Converter::identity(conversion.dst_size());
        }
        // Stale bytes in the gaps between members would make files differ, and compress worse.
        let has_gaps = written.is_none() && conversion.written().is_some();
        let convert = move |count, from: &[u8], to: &mut [u8]| {
            let _span = meter.phase(Phase::Convert);
            if has_gaps {
                to.fill(0);
            }
            Ok(conversion.run(count, from, to, &mut heaps)?)
        };
        Converter::new(conversion.src_size(), conversion.dst_size(), written, Box::new(convert))
    }
}

impl super::Dataset {
    /// What a collective transfer of this dataset reports.
    pub fn collective_report(&self) -> Result<TransferReport> {
        Ok(self.target()?.collective_report())
    }
}

impl Target<'_> {
    pub(super) fn walk(&self, span: Range<u64>) -> Walk {
        Walk { span, round: self.file.site.round() }
    }

    pub(super) fn collective_report(&self) -> TransferReport {
        match self.description.layout {
            crate::format::message::Layout::Chunked(_) => TransferReport::CollectiveChunked,
            crate::format::message::Layout::Contiguous { .. } => TransferReport::CollectiveContiguous,
            _ => TransferReport::NotContiguousOrChunked,
        }
    }
}
