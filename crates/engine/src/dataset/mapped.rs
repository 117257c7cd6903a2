//! Virtual datasets: their mappings, and which source holds each selected element.
//!
//! This module opens no source. It cuts a transfer into parts, given the extents of the sources that others have found.

use std::borrow::Cow;
use std::ops::Range;

use h5keel_format::filter::Checksums;
use h5keel_format::global_heap::{Builder, HeapId, Plan};
use h5keel_format::message::{FillTime, FillValue, Layout};
use h5keel_format::selection::{Coords, Dataspace, Endless, Kind, Operator, SelectionError, Vintage};
use h5keel_format::{Encoder, Extent, UNDEFINED};

use super::handle::Dataset;
use crate::causes::Misuse;
use crate::data::read_alone;
use crate::error::{Error, Result};
use crate::file::{Structural, with_blobs};
use crate::header::{Description, check_holds, reach};
use crate::properties::{DatasetAccess, FormatVersion, VirtualMapping, VirtualView};
use crate::target::{Checked, Request, Target, check_selections, note_selection};
use crate::transfer::{BytesMut, Flow};

/// The layout of a new virtual dataset. It writes the mappings to the file.
pub fn store_mappings(change: Structural<'_>, extent: &Extent, mappings: &[VirtualMapping]) -> Result<Layout> {
    let file = change.file();
    file.limits().check_format(FormatVersion::V1_10, Misuse::VirtualOutOfBounds)?;
    check_holds(extent.dims(), mappings)?;
    if mappings.is_empty() {
        return Ok(Layout::Virtual(HeapId { collection: UNDEFINED, index: 0 }));
    }
    let newest = if file.replica().newest_format < FormatVersion::V1_12 { Vintage::V110 } else { Vintage::V112 };
    let mut list = Vec::new();
    let mut e = Encoder::new(&mut list, file.widths());
    e.u8(0).length(mappings.len() as u64);
    for VirtualMapping { selection, file, dataset, source } in mappings {
        e.bytes(file).u8(0).bytes(dataset).u8(0);
        // The format has no place for an offset, so each selection is stored where its offset puts it.
        for space in [source, selection] {
            space.with_offset_applied()?.encode_selection(&mut e, Vintage::V110, newest)?;
        }
    }
    e.checksum();
    change.note(format_args!("gave a virtual dataset {} mappings", mappings.len()), &list);
    let mut plan = Plan::new(file.widths());
    plan.check(list.len() as u64)?;
    plan.push(list.len() as u64);
    change.write_for_all(plan.total_len(), |addr| {
        let mut builder = Builder::new(addr, file.widths());
        Ok((Layout::Virtual(builder.push(&list)), builder.finish()))
    })
}

/// A name with each `%b` replaced by the number of a block, and each `%%` by a percent sign.
fn numbered(pattern: &[u8], block: u64) -> Vec<u8> {
    let mut name = Vec::new();
    let mut bytes = pattern.iter().copied();
    while let Some(byte) = bytes.next() {
        match if byte == b'%' { bytes.next() } else { None } {
            Some(b'b') => name.extend(block.to_string().bytes()),
            escaped => name.push(escaped.unwrap_or(byte)),
        }
    }
    name
}

impl VirtualMapping {
    fn piece(&self, block: u64, selection: Dataspace, source: Dataspace) -> Self {
        Self { selection, file: numbered(&self.file, block), dataset: numbered(&self.dataset, block), source }
    }

    /// Whether some of a selection in the virtual dataset may be mapped by this.
    fn may_meet(&self, wanted: &Dataspace) -> Result<bool> {
        Ok(wanted.bounds().map_or(Ok(false), |(low, high)| self.selection.meets_block(&low, &high))?)
    }

    /// The selection in a source that has this extent.
    fn source_in(&self, extent: &Extent) -> Result<Dataspace> {
        let mut source = Dataspace::new(extent.clone());
        source.select_like(&self.source)?;
        Ok(source)
    }
}

/// A virtual dataset with an extent, and what is mapped into that.
pub struct Mosaic {
    pub extent: Extent,
    entries: Vec<Entry>,
}

/// One mapping, cut to what its sources hold.
enum Entry {
    /// It has limited selections and plain names.
    Piece(VirtualMapping),
    /// Each of the first `blocks` blocks of `ours` has a source of its own, whose name holds the block's number.
    Series { mapping: VirtualMapping, ours: Box<Endless>, blocks: u64 },
}

/// Gives the extent of the dataset that a piece names, if there is one.
type Probe<'a, E> = &'a mut dyn FnMut(&VirtualMapping) -> Result<Option<Extent>, E>;

impl VirtualMapping {
    /// The piece for one block of a series.
    fn block(&self, ours: &Endless, block: u64) -> Result<Self> {
        let each = ours.slices_per_block();
        Ok(self.piece(block, ours.cut(block.saturating_mul(each), each)?, self.source.clone()))
    }
}

/// Gives `found` the numbers of those of `blocks` that `wanted` may meet. It halves the range, so that the work
/// depends on the selection and not on the length of the series.
fn blocks_meeting(ours: &Endless, blocks: Range<u64>, wanted: &Dataspace, found: &mut Vec<u64>) -> Result<()> {
    let Some((mut low, mut high)) = wanted.bounds().filter(|_| !blocks.is_empty()) else { return Ok(()) };
    let each = ours.slices_per_block();
    let along = ours.dimension;
    low[along] = low[along].max(ours.index(blocks.start.saturating_mul(each)));
    high[along] = high[along].min(ours.index(blocks.end.saturating_mul(each) - 1));
    if low[along] > high[along] || !wanted.meets_block(&low, &high)? {
        return Ok(());
    }
    let middle = blocks.start.midpoint(blocks.end);
    if middle == blocks.start {
        found.push(middle);
        return Ok(());
    }
    blocks_meeting(ours, blocks.start..middle, wanted, found)?;
    blocks_meeting(ours, middle..blocks.end, wanted, found)
}

impl Mosaic {
    /// The mappings, with limited selections and plain names, that may provide some of `wanted`.
    pub fn pieces(&self, wanted: &Dataspace) -> Result<Vec<Cow<'_, VirtualMapping>>> {
        let mut pieces = Vec::new();
        for entry in &self.entries {
            match entry {
                Entry::Piece(piece) => pieces.extend(piece.may_meet(wanted)?.then_some(Cow::Borrowed(piece))),
                Entry::Series { mapping, ours, blocks } => {
                    let mut numbers = Vec::new();
                    blocks_meeting(ours, 0..*blocks, wanted, &mut numbers)?;
                    for number in numbers {
                        let piece = mapping.block(ours, number)?;
                        pieces.extend(piece.may_meet(wanted)?.then_some(Cow::Owned(piece)));
                    }
                }
            }
        }
        Ok(pieces)
    }

    /// Adds an unlimited mapping, and returns how many slices it reaches over, or `None` if it has no source. A series
    /// ends after `gap` missing sources, or with the extent if there is no `gap`.
    fn follow<E: From<Error>>(
        &mut self,
        mapping: VirtualMapping,
        ours: &Endless,
        gap: Option<u64>,
        probe: Probe<'_, E>,
    ) -> Result<Option<u64>, E> {
        let cut = |endless: &Endless, count| endless.cut(0, count).map_err(Error::from);
        if let Some(theirs) = mapping.source.endless() {
            let size = probe(&mapping.piece(0, mapping.selection.clone(), mapping.source.clone()))?;
            let slices = size
                .and_then(|extent| extent.dims().get(theirs.dimension).copied())
                .map(|size| theirs.slices_within(size));
            let count = slices.unwrap_or(0);
            self.entries.push(Entry::Piece(mapping.piece(0, cut(ours, count)?, cut(&theirs, count)?)));
            return Ok(slices);
        }
        if [&mapping.file, &mapping.dataset].iter().all(|name| numbered(name, 0) == numbered(name, 1)) {
            return Err(Error::Invalid(Misuse::VirtualUnnumbered).into());
        }
        let each = ours.slices_per_block();
        let mut blocks = 0_u64;
        let mut next = 0;
        if let Some(gap) = gap {
            while next <= blocks.saturating_add(gap) {
                let exists = probe(&mapping.block(ours, next)?)?.is_some();
                next += 1;
                blocks = if exists { next } else { blocks };
            }
        } else {
            blocks = ours.slices_within(self.extent.dims()[ours.dimension]).div_ceil(each);
        }
        self.entries.push(Entry::Series { mapping, ours: ours.clone().into(), blocks });
        Ok((blocks > 0).then(|| blocks.saturating_mul(each)))
    }
}

/// What is left to do of a transfer through a virtual dataset.
pub struct Remainder {
    wanted: Dataspace,
    memory: Dataspace,
    unmapped: Dataspace,
}

impl Remainder {
    /// Checks a transfer's selections, and cuts them into as few transfers as there must be. Points go one at a time,
    /// since they can be in any order.
    pub fn of(extent: &Extent, file: &Dataspace, memory: &Dataspace) -> Result<impl Iterator<Item = Result<Self>>> {
        check_selections(extent, file, memory)?;
        let (file, memory, count) = (file.with_offset_applied()?, memory.with_offset_applied()?, file.selected());
        let transfers = if file.kind() == Kind::Points { count } else { count.min(1) };
        Ok((0..transfers).map(move |n| {
            let (mut wanted, mut memory) = (file.clone(), memory.clone());
            if let Some(point) = file.points_from(n as usize).next() {
                let [all, mut one] = [(); 2].map(|()| Dataspace::new(Extent::fixed(&[count])));
                one.select_block(&[n], &[1]);
                wanted.select_block(point, &Coords::from_elem(1, point.len()));
                memory = all.project(&one, &memory)?;
            } else if file.kind() == Kind::All {
                wanted.select_block(&Coords::from_elem(0, file.rank()), file.dims());
            }
            wanted.set_extent(extent.clone());
            Ok(Self { unmapped: wanted.clone(), wanted, memory })
        }))
    }

    pub fn wanted(&self) -> &Dataspace {
        &self.wanted
    }

    /// What a piece provides: the selections in its source, which has `extent`, and in memory.
    pub fn take(&mut self, piece: &VirtualMapping, extent: &Extent) -> Result<[Dataspace; 2]> {
        let in_source = piece.selection.project(&self.wanted, &piece.source_in(extent)?)?;
        let in_memory = self.wanted.project(&piece.selection, &self.memory)?;
        match self.unmapped.select_combined(Operator::NotB, &piece.selection) {
            Err(SelectionError::NoCoordinates) => self.unmapped.select_none(),
            other => other?,
        }
        Ok([in_source, in_memory])
    }

    /// What no piece has provided, in the virtual dataset and in memory.
    pub fn unmapped(&self) -> Result<Option<[Dataspace; 2]>> {
        if self.unmapped.selected() == 0 {
            return Ok(None);
        }
        Ok(Some([self.unmapped.clone(), self.wanted.project(&self.unmapped, &self.memory)?]))
    }
}

pub(super) fn has_unlimited_mapping(dataset: &Dataset) -> Result<bool> {
    Ok(dataset.target()?.mappings()?.iter().any(|mapping| mapping.selection.is_unlimited()))
}

impl Mosaic {
    /// Unless an extent is `given`, unlimited dimensions follow the sources, as the view in `access` says. Only the
    /// sources of unlimited mappings are probed.
    pub fn of<E: From<Error>>(
        dataset: &Dataset,
        access: &DatasetAccess,
        given: Option<Extent>,
        probe: Probe<'_, E>,
    ) -> Result<Mosaic, E> {
        let target = dataset.target()?;
        let to_first_gap = access.virtual_view == VirtualView::FirstMissing;
        let (extent, gap) = match given {
            Some(extent) => (extent, None),
            None if to_first_gap => (target.description.extent.clone(), Some(0)),
            None => (target.description.extent.clone(), Some(access.virtual_printf_gap)),
        };
        let mut least = Coords::from_elem(0, extent.rank());
        let mut found = vec![None; extent.rank()];
        let mut survey = Mosaic { extent, entries: Vec::new() };
        for mapping in target.mappings()? {
            least.iter_mut().zip(reach(&mapping.selection)).for_each(|(least, reach)| *least = reach.max(*least));
            let Some(ours) = mapping.selection.endless() else {
                survey.entries.push(Entry::Piece(mapping.piece(0, mapping.selection.clone(), mapping.source.clone())));
                continue;
            };
            let size = match survey.follow(mapping, &ours, gap, probe)? {
                Some(slices) if to_first_gap => ours.index(slices),
                None | Some(0) => 0,
                Some(slices) => ours.index(slices - 1).saturating_add(1),
            };
            let so_far = found[ours.dimension].get_or_insert(size);
            *so_far = if to_first_gap { size.min(*so_far) } else { size.max(*so_far) };
        }
        if let (Extent::Simple { dims, max }, Some(_)) = (&mut survey.extent, gap) {
            for (((dim, found), least), max) in dims.iter_mut().zip(found).zip(least).zip(&*max) {
                *dim = found.map_or(*dim, |found: u64| found.max(least).min(*max));
            }
        }
        Ok(survey)
    }
}

/// Gives the fill value to elements of a virtual dataset, whose extent is now `extent`.
pub(super) fn read_unmapped(
    dataset: &Dataset,
    extent: &Extent,
    request: &Request<'_>,
    memory: BytesMut<'_>,
) -> Result<()> {
    let target = dataset.target()?;
    if target.description.fill.value == FillValue::Undefined {
        return Ok(());
    }
    let layout = Layout::Contiguous { addr: UNDEFINED, len: 0 };
    let mut description = Description { extent: extent.clone(), layout, ..(*target.description).clone() };
    // Nothing is ever allocated for these elements, so the time for filling does not apply to them.
    description.fill.time = FillTime::IfSet;
    description.check_size(extent)?;
    let target = Target { description: description.into(), ..target };
    let checked = Checked::for_buffer(&target, request, memory.is_null(), None)?;
    note_selection(&target, &checked.summary);
    let heaps = h5keel_format::datatype::Heaps {
        memory: request.memory_heap,
        source: Some(&mut with_blobs(target.file, &[])),
        sink: None,
    };
    read_alone(
        target,
        &checked,
        memory,
        &mut request.converter(&dataset.node.file, Flow::Read, heaps),
        &Default::default(),
        (Checksums::Skip, false),
    )
}
