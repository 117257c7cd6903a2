//! Growing and shrinking a dataset.

use h5keel_format::message::{AllocationTime, Layout};
use h5keel_format::selection::{Coords, Region};
use h5keel_format::{Addr, Extent, UNDEFINED};

use crate::causes::{Feature, Misuse};
use crate::error::{Error, Result};
use crate::file::{Arrival, Purpose, Structural};
use crate::header::{Description, check_holds};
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
        None if matches!(target.description.layout, Layout::Virtual(_)) => check_holds(dims, &target.mappings()?)?,
        None if !target.description.external.is_empty() && dims[1..] == old[1..] => {}
        None => return Err(Error::Invalid(Misuse::FixedExtent)),
        Some(chunked) if chunked.unfiltered_edges && target.description.is_filtered() => {
            return Err(Error::Unsupported(Feature::ResizingUnfilteredEdges));
        }
        Some(_) => {}
    }
    let extent = Extent::Simple { dims: dims.into(), max };
    let changed = Description { extent: extent.clone(), ..(*target.description).clone() };
    changed.check_size()?;
    file.limits().check_extent(&extent)?;
    if matches!(changed.layout, Layout::Contiguous { .. }) {
        file.limits().check_contiguous(changed.len()?)?;
    }
    // Ranks that write independently cannot allocate, so a parallel file's chunks are all there beforehand.
    let early = !file.team.is_solo() || changed.fill.allocation == AllocationTime::Early;
    let allocates = early && !changed.is_filtered();
    let kept: Coords = old.iter().zip(dims).map(|(old, new)| *old.min(new)).collect();
    let is_indexed = changed.chunked().is_some_and(|chunked| chunked.addr != UNDEFINED);
    let regrids = changed.whole_region() != target.description.whole_region();
    if regrids && (is_indexed || allocates) || is_indexed && changed.is_filtered() && kept != old {
        changed.check_indexable()?;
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
    }
    if let Some(leftovers) = target.leftovers(&kept, dims) {
        let _busy = file.occupy()?;
        let (mut call, _) = begin(Arrival::new(file), Purpose::Grow, None)?;
        target = target.clear_leftovers(&mut call, &kept, leftovers)?;
    }
    let [kept, whole] = [&*kept, dims].map(|dims| Region::covering(dims, target.description.chunk()));
    if allocates {
        let geometry = target.description.geometry();
        let pitch = file.space().pitch(geometry.bytes(geometry.chunk));
        file.space().check_room((whole.count() - kept.count()).saturating_mul(pitch))?;
    }
    target.place(|placed| {
        placed.shrink(&kept);
        placed.full &= allocates;
    })?;
    target.describe(|description| description.extent = extent)?;
    let mut fresh = Vec::new();
    for part in whole.beyond(&kept).filter(|_| allocates) {
        fresh.extend(target.allocate_chunks(&part, std::slice::from_ref(&(0..part.count())))?);
    }
    target.fill_after_agreeing(&fresh)?;
    tidy(file)
}
