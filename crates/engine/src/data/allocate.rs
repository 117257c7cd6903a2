//! Giving data a place in the file before it is written. All ranks learn the same addresses, and share any filling.

use std::ops::Range;

use h5keel_format::Addr;
use h5keel_format::message::{ChunkIndex, LARGEST_CHUNK, Layout};
use h5keel_format::selection::Region;
use h5keel_protocol::Rank;
use serde_bytes::ByteBuf;

use crate::error::{Result, resize};
use crate::file::{Allotment, Collective, Purpose, Structural, claim};
use crate::space::{Former, Retired};
use crate::target::AgreedTarget;
use crate::transfer::course::Course;
use crate::transfer::plan::Schedule;
use crate::transfer::stripes::Density;
use crate::transfer::{Geometry, Run, TOLD_STARTS, spread};

/// The least that one rank fills, and the size of its writes.
const FILL_PIECE: u64 = 1 << 20;

/// Old bytes of this length are dropped by the file system if it can, and not overwritten with zeros.
const WORTH_PUNCHING: u64 = 4 << 20;

/// New storage: a count of blocks, each of a length and at a pitch.
pub struct Fresh {
    addr: Addr,
    /// It holds old bytes. Otherwise it reads as zeros.
    is_stale: bool,
    count: u64,
    len: u64,
    pitch: u64,
}

impl Fresh {
    /// The pieces that `rank` fills if all ranks take part, as bytes of the blocks laid end to end.
    fn share(&self, geometry: Geometry, rank: Rank, ranks: Rank) -> impl Iterator<Item = Range<u64>> {
        let piece = geometry.bytes(geometry.elements(FILL_PIECE));
        let each = self.len.div_ceil(piece);
        let cut = |rank: Rank| (u128::from(self.count * each) * u128::from(rank)).div_ceil(ranks.into()) as u64;
        (cut(rank)..cut(rank + 1)).map(move |turn| {
            let start = turn / each * self.len;
            let offset = turn % each * piece;
            start + offset..start + self.len.min(offset + piece)
        })
    }
}

impl AgreedTarget<'_> {
    /// Allocates all of a new dataset.
    pub(crate) fn allocate_early(&mut self) -> Result<()> {
        let fresh = match self.description.chunked().map(|chunked| chunked.index) {
            _ if self.description.is_filtered() => {
                return self.allocate_filtered([self.description.grid_of_all().region]);
            }
            None => self.allocate_contiguous()?,
            Some(index) => {
                let whole = self.description.grid_of_all().region;
                let fresh = self.allocate_chunks(&whole, std::slice::from_ref(&(0..whole.count())))?;
                self.place(|placed| placed.full = true)?;
                if let (ChunkIndex::Implicit, Some(fresh)) = (index, &fresh) {
                    self.describe(|description| {
                        if let Layout::Chunked(chunked) = &mut description.layout {
                            chunked.addr = fresh.addr;
                        }
                    })?;
                    self.place(|placed| placed.committed(whole))?;
                }
                fresh
            }
        };
        self.fill_after_agreeing(fresh.as_slice())
    }

    /// # Collective
    /// Allocates every chunk before the first write, if the dataset's allocation time is late.
    pub(crate) fn allocate_late(&self, call: &mut Collective<'_>) -> Result<()> {
        if !self.awaits_late_allocation() {
            return Ok(());
        }
        claim(call)?;
        let whole = self.description.grid_of_all().region;
        if self.description.is_filtered() {
            return self.store_blank_chunks(call, &[whole]);
        }
        let fresh = self.allocate_chunks(&whole, std::slice::from_ref(&(0..whole.count())))?;
        self.fill(call, fresh.as_slice())
    }

    /// # Structural
    /// Allocates the chunks of some `regions` of a filtered dataset, which has none there.
    pub(crate) fn allocate_filtered(&self, regions: impl IntoIterator<Item = Region>) -> Result<()> {
        let regions: Vec<_> = regions.into_iter().filter(|region| region.count() > 0).collect();
        if regions.is_empty() {
            return Ok(());
        }
        self.store_blank_chunks(&mut Collective::begin(self.file, Purpose::Fill)?, &regions)
    }

    /// A filtered chunk of fill values, and its mask. `None` if the filters are missing or refuse it: the program may
    /// mean to store chunks that it has filtered itself.
    fn blank_chunk(&self) -> Result<Option<(ByteBuf, u32)>> {
        let Ok(Some(mut codec)) = self.writing_codec() else { return Ok(None) };
        let geometry = self.description.geometry();
        let (mut elements, mut stored) = (Vec::new(), Vec::new());
        resize(&mut elements, geometry.bytes(geometry.chunk))?;
        spread(self.description.fill_element(), &mut elements);
        let mask = codec.encode(&elements, &mut stored).ok();
        Ok(mask.filter(|_| (1..=LARGEST_CHUNK).contains(&(stored.len() as u64))).map(|mask| (stored.into(), mask)))
    }

    /// # Collective
    /// Rank 0 filters one chunk of fill values, and the ranks write a copy of it for each chunk of the `regions`.
    fn store_blank_chunks(&self, call: &mut Collective<'_>, regions: &[Region]) -> Result<()> {
        let change = self.structural();
        let count: u64 = regions.iter().map(Region::count).sum();
        claim(call)?;
        let placed = call.by_root(|| {
            let Some((chunk, mask)) = self.blank_chunk()? else { return Ok(None) };
            let (size, space) = (chunk.len() as u64, &mut *change.space());
            space.check_room(count.saturating_mul(size))?;
            let starts: Vec<_> = (0..count).take(TOLD_STARTS).map(|number| number * size).collect();
            Ok(Some((space.filtered(count * size, &starts), space.end(), chunk, mask)))
        })?;
        let Some((mut addr, end, chunk, mask)) = placed else { return Ok(()) };
        change.space().follow(end);
        let size = chunk.len() as u64;
        let block = Fresh { addr, is_stale: false, count: 1, len: count * size, pitch: count * size };
        self.write_copies(call, &[&block], &chunk)?;
        for region in regions {
            let run = Run { first: 0, count: region.count(), addr, size, mask };
            self.place(|placed| placed.add(region.clone(), vec![run], |addr, len| discard(change, addr, len)))?;
            addr = run.addr_of(run.end());
        }
        Ok(())
    }

    /// `None` unless the dataset is contiguous and had no storage.
    pub(crate) fn allocate_contiguous(&mut self) -> Result<Option<Fresh>> {
        if !self.lacks_contiguous_storage() {
            return Ok(None);
        }
        let len = self.description.len()?;
        let Allotment { addr, is_stale } = self.structural().allot(len)?;
        self.describe(|description| description.layout = Layout::Contiguous { addr, len })?;
        Ok(Some(Fresh { addr, is_stale, count: 1, len, pitch: len }))
    }

    /// Allocates sorted ranges of a region's chunks, end to end.
    pub(crate) fn allocate_chunks(&self, region: &Region, numbers: &[Range<u64>]) -> Result<Option<Fresh>> {
        let count = numbers.iter().map(|range| range.end - range.start).sum::<u64>();
        let geometry = self.description.geometry();
        if count == 0 {
            return Ok(None);
        }
        self.description.check_indexable()?;
        let len = geometry.bytes(geometry.chunk);
        let pitch = self.file.space().rules.pitch(len);
        let Allotment { addr, is_stale } = self.structural().allot(count.saturating_mul(pitch))?;
        let runs = numbers.iter().scan(addr, |addr, range| {
            let run = Run { first: range.start, count: range.end - range.start, addr: *addr, size: pitch, mask: 0 };
            *addr = run.addr_of(run.end());
            Some(run)
        });
        self.place(|placed| placed.add(region.clone(), runs.collect(), |_, _| ()))?;
        Ok(Some(if pitch == len {
            Fresh { addr, is_stale, count: 1, len: count * len, pitch: count * len }
        } else {
            Fresh { addr, is_stale, count, len, pitch }
        }))
    }

    /// [`AgreedTarget::fill`], for a call that has sent nothing so far. It still sends nothing if there is nothing to write.
    pub(crate) fn fill_after_agreeing(&self, fresh: &[Fresh]) -> Result<()> {
        if !fresh.iter().any(|block| self.needs_filling(block)) {
            return Ok(());
        }
        self.fill(&mut Collective::begin(self.file, Purpose::Fill)?, fresh)
    }

    fn needs_filling(&self, block: &Fresh) -> bool {
        block.is_stale || !self.description.fill_element().is_empty()
    }

    /// # Collective
    /// Writes the fill value, a share on each rank or on each writer of stripes, and agrees that it is there before anyone writes over it.
    pub(crate) fn fill(&self, call: &mut Collective<'_>, fresh: &[Fresh]) -> Result<()> {
        let is_zero = self.description.fill_element().is_empty();
        let element = if is_zero { &[0] } else { self.description.fill_element() };
        let mut fresh: Vec<_> = fresh.iter().filter(|block| self.needs_filling(block)).collect();
        let has_old_bytes = fresh.iter().any(|block| block.is_stale);
        let failed = |error: &_| {
            self.file.local.note_lost_data(error);
            if has_old_bytes {
                // No commit may show them as values.
                self.file.local.break_off(error);
            }
        };
        if is_zero && fresh.iter().any(|block| block.count * block.pitch >= WORTH_PUNCHING) {
            let punch =
                |block: &&Fresh| self.file.disk().punch(block.addr, (block.count - 1) * block.pitch + block.len);
            if call.by_root(|| Ok(fresh.iter().all(punch))).inspect_err(failed)? {
                fresh.clear();
            }
        }
        if fresh.is_empty() {
            return Ok(());
        }
        self.write_copies(call, &fresh, element).inspect_err(failed)
    }

    /// # Collective
    /// Covers the `fresh` blocks with copies of `element`.
    fn write_copies(&self, call: &mut Collective<'_>, fresh: &[&Fresh], element: &[u8]) -> Result<()> {
        let site = &self.file.setup.site;
        let rank = call.team.rank();
        call.attempt(|| {
            let disk = self.file.disk();
            let mut pattern = Vec::new();
            for block in fresh {
                // These are bytes of the blocks, counted as if they lay end to end.
                let mut write = |mut bytes: Range<u64>| -> Result<()> {
                    while !bytes.is_empty() {
                        let number = bytes.start / block.len;
                        let offset = bytes.start % block.len;
                        let len = (bytes.end - bytes.start).min(block.len - offset) as usize;
                        let phase = (offset % element.len() as u64) as usize;
                        if pattern.len() < phase + len {
                            pattern.resize((phase + len).next_multiple_of(element.len()), 0);
                            spread(element, &mut pattern);
                        }
                        disk.write(block.addr + number * block.pitch + offset, &pattern[phase..][..len])?;
                        bytes.start += len as u64;
                    }
                    Ok(())
                };
                let course = Course::of_blocks(disk.base + block.addr, block.count, block.len, block.pitch);
                if let Some(course) = course.filter(|_| site.stripes.is_some() && site.topology.nodes > 1) {
                    for deal in site.deal(&course, Density::Sparse) {
                        (0..deal.rounds()).filter_map(|round| deal.window_of(rank, round)).try_for_each(&mut write)?;
                    }
                } else {
                    block.share(self.description.geometry(), rank, site.ranks).try_for_each(write)?;
                }
            }
            Ok(())
        });
        call.check()
    }
}

/// Frees chunks that no commit has led to. All ranks call this alike.
pub fn discard(change: Structural<'_>, addr: Addr, len: u64) {
    if change.file().team.is_root() {
        change.space().discard(Retired::one(Former::Data, addr, len));
    }
}

pub fn union(mut lower: Vec<Range<u64>>, upper: Vec<Range<u64>>) -> Vec<Range<u64>> {
    lower.extend(upper);
    lower.sort_by_key(|range| range.start);
    lower.dedup_by(|next, kept| {
        let joins = next.start <= kept.end;
        if joins {
            kept.end = kept.end.max(next.end);
        }
        joins
    });
    lower
}
