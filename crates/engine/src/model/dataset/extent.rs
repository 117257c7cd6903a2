//! Growing and shrinking a dataset.

use h5keel_format::message::{AllocationTime, Layout};
use h5keel_format::selection::{Coords, Region};
use h5keel_format::{Extent, UNDEFINED};

use super::mapped::check_holds;
use super::{Dataset, Target};
use crate::error::{Error, Result};

impl Dataset {
    /// # Structural
    /// Growing sends nothing, unless there is a fill value to write or it is the first of a dataset from before the open.
    pub fn set_extent(&self, dims: &[u64]) -> Result<()> {
        let file = &*self.node.file;
        file.check_changeable()?;
        let mut target = Target::shared(file, self.node.addr)?;
        let (old, max) =
            (Coords::from_slice(target.description.extent.dims()), Coords::from_slice(target.description.extent.max()));
        if dims.len() != old.len() {
            return Err(Error::Invalid("the new extent has another rank than the dataset"));
        }
        if dims.iter().zip(&max).any(|(dim, max)| dim > max) {
            return Err(Error::PastMaximum { dims: dims.into(), max });
        }
        match target.description.chunked() {
            _ if *dims == *old => return Ok(()),
            None if matches!(target.description.layout, Layout::Virtual(_)) => check_holds(dims, &target.mappings()?)?,
            None if !target.description.external.is_empty() && dims[1..] == old[1..] => {}
            None => return Err(Error::Invalid("only a chunked, virtual or external dataset can change its extent")),
            Some(chunked) if chunked.unfiltered_edges && target.description.is_filtered() => {
                return Err(Error::Unsupported("changing the extent of a dataset whose edge chunks are not filtered"));
            }
            Some(_) => {}
        }
        let extent = Extent::Simple { dims: dims.into(), max };
        let changed = super::Description { extent: extent.clone(), ..(*target.description).clone() };
        changed.check_size()?;
        file.check_extent(&extent)?;
        if matches!(changed.layout, Layout::Contiguous { .. }) {
            file.check_contiguous(changed.len()?)?;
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
        file.note(format_args!("changed an extent from {old:?} to {dims:?}"), target.addr);
        if target.description.chunked().is_none() {
            let (elements, size) = (extent.elements().unwrap_or(0), target.description.datatype.size() as u64);
            target.describe(|description| {
                description.extent = extent;
                if let Layout::Contiguous { len, .. } = &mut description.layout {
                    *len = elements * size;
                }
            })?;
            return file.tidy();
        }

        if kept != old {
            target = target.clear_cut_chunks(&kept)?;
        }
        target = target.clear_uncovered(&kept, dims)?;
        let [kept, whole] = [&*kept, dims].map(|dims| Region::covering(dims, target.description.chunk()));
        if allocates {
            let geometry = target.description.geometry();
            let pitch = file.space.borrow().pitch(geometry.bytes(geometry.chunk));
            file.space.borrow().check_room((whole.count() - kept.count()).saturating_mul(pitch))?;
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
        file.tidy()
    }
}
