//! Growing and shrinking a dataset.

use h5keel_format::message::{AllocationTime, Layout};
use h5keel_format::selection::{Coords, Region};
use h5keel_format::{Addr, Extent, UNDEFINED};

use crate::causes::{Feature, Misuse};
use crate::data::discard;
use crate::error::{Error, Result};
use crate::file::{Arrival, Purpose, Structural};
use crate::header::check_holds;
use crate::lifecycle::{begin, tidy};
use crate::target::AgreedTarget;

pub fn set_extent(change: Structural<'_>, addr: Addr, dims: &[u64]) -> Result<()> {
    let file = change.file();
    let mut target = AgreedTarget::load(change, addr)?;
    let old = Coords::from_slice(target.description.extent.dims());
    let max = Coords::from_slice(target.description.extent.max());
    if dims.len() != old.len() {
        return Err(Error::Invalid(Misuse::ExtentRank));
    }
    if dims.iter().zip(&max).any(|(dim, max)| dim > max) {
        return Err(Error::PastMaximum { dims: dims.into(), max });
    }
    match target.description.chunked() {
        _ if *dims == *old => return Ok(()),
        None if target.description.is_virtual() => check_holds(dims, &target.mappings()?)?,
        None if !target.description.external.is_empty() && dims[1..] == old[1..] => {}
        None => return Err(Error::Invalid(Misuse::FixedExtent)),
        Some(chunked) if chunked.unfiltered_edges && target.description.is_filtered() => {
            return Err(Error::Unsupported(Feature::ResizingUnfilteredEdges));
        }
        Some(_) => {}
    }
    let extent = Extent::Simple { dims: dims.into(), max };
    let description = &*target.description;
    description.check_size(&extent)?;
    file.limits().check_extent(&extent)?;
    if matches!(description.layout, Layout::Contiguous { .. }) {
        file.limits().check_contiguous(description.len_of(&extent)?)?;
    }
    // Ranks that write independently cannot allocate, so a parallel file's chunks are all there beforehand.
    let early = !file.team.is_solo() || description.fill.allocation == AllocationTime::Early;
    let allocates = early && !description.is_filtered();
    let allocates_filtered = description.is_filtered() && description.fill.allocation == AllocationTime::Early;
    let kept: Coords = old.iter().zip(dims).map(|(old, new)| *old.min(new)).collect();
    let is_indexed = description.chunked().is_some_and(|chunked| chunked.addr != UNDEFINED);
    let along = || old.iter().zip(dims).zip(description.chunk());
    let regrids = description.chunked().is_some()
        && along().any(|((old, new), chunk)| old.div_ceil(*chunk) != new.div_ceil(*chunk));
    if regrids && (is_indexed || allocates) || is_indexed && description.is_filtered() && kept != old {
        description.check_indexable()?;
    }
    change.note(format_args!("changed an extent from {old:?} to {dims:?}"), target.addr);
    if target.description.chunked().is_none() {
        let elements = extent.elements().unwrap_or(0);
        let size = target.description.datatype.size() as u64;
        target.describe(|description| {
            description.extent = extent;
            if let Layout::Contiguous { len, .. } = &mut description.layout {
                *len = elements * size;
            }
        })?;
        return tidy(file);
    }

    if kept != old {
        let _busy = file.occupy()?;
        let (mut call, _) = begin(Arrival::new(file), Purpose::Shrink, None)?;
        target = target.clear_cut_chunks(&mut call, &kept)?;
        file.local.chunks.forget(addr);
        file.local.garbage.borrow_mut().forget(|gone| gone == addr);
    }
    if let Some(leftovers) = target.leftovers(&kept, dims) {
        let _busy = file.occupy()?;
        let (mut call, _) = begin(Arrival::new(file), Purpose::Grow, None)?;
        target = target.clear_leftovers(&mut call, &kept, leftovers)?;
    }
    // The record of chunks begins with the old extent, even if none comes or goes.
    if !regrids && target.placed().is_some() {
        target.describe(|description| description.extent = extent)?;
        return tidy(file);
    }
    let [kept, whole] = [&*kept, dims].map(|dims| Region::covering(dims, target.description.chunk()));
    if allocates {
        let geometry = target.description.geometry();
        let pitch = file.space().rules.pitch(geometry.bytes(geometry.chunk));
        file.space().check_room((whole.count() - kept.count()).saturating_mul(pitch))?;
    }
    let before = target.description.grid_of_all().region;
    target.place(|placed| {
        placed.shrink(&before, &kept, |addr, len| discard(change, addr, len));
        placed.full &= allocates;
    })?;
    target.describe(|description| description.extent = extent)?;
    let mut fresh = Vec::new();
    for part in whole.beyond(&kept).filter(|_| allocates) {
        fresh.extend(target.allocate_chunks(&part, std::slice::from_ref(&(0..part.count())))?);
    }
    target.fill_after_agreeing(&fresh)?;
    target.allocate_filtered(whole.beyond(&kept).filter(|_| allocates_filtered))?;
    tidy(file)
}
