//! The parts of edge chunks that lie past the extent. They must read as the fill value when the dataset grows.

use std::cell::Cell;
use std::rc::Rc;

use h5keel_format::Extent;
use h5keel_format::filter::{Checksums, Filter};
use h5keel_format::selection::{Coords, Dataspace, Region};

use super::read::read_together;
use super::write::{Options, Share, write_together};
use crate::error::{Result, resize};
use crate::file::{Collective, claim};
use crate::header::Description;
use crate::target::{AgreedTarget, Checked, Target};
use crate::transfer::plan::Summary;
use crate::transfer::{Converter, Run, spread};

/// A chunk is copied in pieces of this many bytes.
const COPY_PIECE: u64 = 1 << 20;

fn from_origin(shape: &[u64]) -> Region {
    Region { origin: Coords::from_elem(0, shape.len()), shape: shape.into() }
}

/// # Collective
/// Follows a commit, all of which is safely in the file. Clears what shrinks have cut from unfiltered chunks.
pub fn clear_after_shrinks(call: &Collective<'_>) -> Result<()> {
    let change = call.structural();
    let datasets: Vec<_> = call.file().replica().uncleared.keys().copied().collect();
    for addr in datasets {
        let target = AgreedTarget::load(change, addr)?;
        let kept = Coords::from_slice(target.description.extent.dims());
        let reach = target.uncleared_reach(&kept);
        change.replica().uncleared.remove(&addr);
        if let Some(reach) = reach.filter(|_| !kept.contains(&0)) {
            target.clear(&mut call.step(), &kept, &reach)?;
        }
    }
    Ok(())
}

/// What a growth would uncover that may not be the fill value.
pub struct Leftovers {
    /// How far the chunks hold what a shrink has cut.
    cut: Option<Coords>,
    /// How far they may hold what a killed writer left.
    suspect: Option<Coords>,
}

impl AgreedTarget<'_> {
    /// # Collective
    /// Comes before a shrink to `kept`. Chunks that it cuts through stay, and what falls outside is cleared. Unfiltered
    /// ones that a commit has led to keep those values until the new extent is committed too.
    pub(crate) fn clear_cut_chunks(self, call: &mut Collective<'_>, kept: &[u64]) -> Result<Self> {
        let file = self.file;
        claim(call)?;
        let target = self.reload()?;
        let reach = self.reach(kept, self.description.extent.dims());
        // Clearing takes a buffer as large as a chunk.
        if target.has_no_chunks() || *reach == *kept || kept.contains(&0) {
            return Ok(target);
        }
        if !target.description.is_filtered() && file.space().is_public(self.addr) {
            let uncleared = &mut self.structural().replica().uncleared;
            let most = uncleared.entry(self.addr).or_insert(reach.clone());
            most.iter_mut().zip(reach).for_each(|(most, reach)| *most = reach.max(*most));
            return Ok(target);
        }
        // Reading first also means that a chunk which cannot be decoded stops the shrink before it changes any.
        if target.description.is_filtered() && !target.holds_values(call, kept, &reach)? {
            return Ok(target);
        }
        target.clear(call, kept, &reach)
    }

    /// Comes before a change of extent to `dims`, of which `kept` is there already. It may uncover what a shrink has
    /// not cleared yet, or rows that a killed writer never committed.
    pub(crate) fn leftovers(&self, kept: &[u64], dims: &[u64]) -> Option<Leftovers> {
        if self.has_no_chunks() || kept.contains(&0) {
            return None;
        }
        let uncovers = |reach: &[u64], axis: usize| kept[axis] < reach[axis].min(dims[axis]);
        let suspect = self.suspect_reach(kept, uncovers);
        // A search would take what a shrink has cut for leftovers, and clear it in place.
        let is_needed = |reach: &Coords| suspect.is_some() || (0..kept.len()).any(|axis| uncovers(reach, axis));
        let cut = self.uncleared_reach(kept).filter(is_needed);
        (cut.is_some() || suspect.is_some()).then_some(Leftovers { cut, suspect })
    }

    /// # Collective
    pub(crate) fn clear_leftovers(
        mut self,
        call: &mut Collective<'_>,
        kept: &[u64],
        Leftovers { cut, suspect }: Leftovers,
    ) -> Result<Self> {
        claim(call)?;
        self = self.reload()?;
        if let Some(reach) = cut {
            self.structural().replica().uncleared.remove(&self.addr);
            self.copy_cut_chunks(call, kept, &reach)?;
            self = self.clear(call, kept, &reach)?;
        }
        let Some(reach) = suspect else { return Ok(self) };
        match self.holds_values(call, kept, &reach) {
            Ok(true) => self.clear(call, kept, &reach),
            Ok(false) => Ok(self),
            // A program may store chunks that only others can decode. Unless a writer was killed, they stop no growth.
            Err(error) => {
                let stops = error.is_mishap() || self.file.replica().history.was_left_open;
                if *call.pool(stops, |lower, upper| lower | upper) { Err(error) } else { Ok(self) }
            }
        }
    }

    /// How far the chunks at the edge of `kept` hold values that shrinks have cut, if they do.
    fn uncleared_reach(&self, kept: &[u64]) -> Option<Coords> {
        let replica = self.file.replica();
        let most: Coords =
            replica.uncleared.get(&self.addr)?.iter().zip(kept).map(|(most, kept)| *most.max(kept)).collect();
        Some(self.reach(kept, &most))
    }

    /// How far to search for what a killed writer left. Each axis is searched once, when growth first `uncovers` it.
    fn suspect_reach(&self, kept: &[u64], uncovers: impl Fn(&[u64], usize) -> bool) -> Option<Coords> {
        let mut replica = self.structural().replica();
        // A lossy filter does not give the fill value back, and would spoil the rest a little more each time.
        let can_tell = self.description.pipeline.0.iter().all(Filter::is_lossless) || replica.history.was_left_open;
        if !can_tell || !self.file.space().predates_open(self.addr) {
            return None;
        }
        let reach = self.reach(kept, self.description.extent.max());
        let searched = replica.searched_axes.entry(self.addr).or_default();
        let before = *searched;
        *searched = (0..kept.len()).filter(|axis| uncovers(&reach, *axis)).fold(before, |axes, axis| axes | 1 << axis);
        let along = |axis: usize| if *searched & 1 << axis != 0 { reach[axis] } else { kept[axis] };
        (*searched != before).then(|| (0..kept.len()).map(along).collect())
    }

    fn has_no_chunks(&self) -> bool {
        self.placed().unwrap_or_else(|| self.description.nothing_placed().into()).is_void()
    }

    /// How far the chunks that cover `dims` reach, up to `most`.
    fn reach(&self, dims: &[u64], most: &[u64]) -> Coords {
        let along = dims.iter().zip(self.description.chunk()).zip(most);
        along.map(|((dim, chunk), most)| dim.checked_next_multiple_of(*chunk).unwrap_or(*dim).min(*most)).collect()
    }

    /// A selection of `part`, which may pass the extent, as the elements of a transfer.
    fn select(&self, part: &Region, reach: &[u64]) -> Result<Checked> {
        let extent = Extent::fixed(reach);
        let description = Rc::new(Description { extent: extent.clone(), ..(*self.description).clone() });
        let mut in_file = Dataspace::new(extent);
        in_file.select_block(&part.origin, &part.shape);
        let in_memory = Dataspace::new(Extent::fixed(&[in_file.selected()]));
        Checked::new(&Target { description, ..**self }, in_file, in_memory, None)
    }

    /// # Collective
    /// Writes the fill value to what lies inside `reach` and outside `kept`, in the chunks that exist.
    fn clear(self, call: &mut Collective<'_>, kept: &[u64], reach: &[u64]) -> Result<Self> {
        let (file, description) = (self.file, &self.description);
        for part in from_origin(reach).beyond(&from_origin(kept)) {
            let convert = |_, _: &[u8], elements: &mut [u8]| {
                spread(description.fill_element(), elements);
                Ok(())
            };
            let converter = &mut Converter::new(0, description.datatype.size(), None, Box::new(convert));
            let checked = self.select(&part, reach)?;
            let summary = self.structural().vouch(Summary { lowest: 0, ..checked.summary.clone() });
            let mine = file.team.is_root().then_some(Share { checked, memory: (&[][..]).into(), converter });
            let options = Options { verify: Checksums::Verify, existing_only: true };
            write_together(call, &mut self.reload()?, &summary, mine, options)?;
        }
        let target = self.reload()?;
        if description.is_filtered() {
            target.place(|placed| placed.shrunk = true)?;
        }
        Ok(target)
    }

    /// # Collective
    /// Whether anything inside `reach` and outside `kept` is not the fill value. The ranks share the reading.
    fn holds_values(&self, call: &mut Collective<'_>, kept: &[u64], reach: &[u64]) -> Result<bool> {
        let team = call.team;
        let size = self.description.datatype.size();
        let is_found = Cell::new(false);
        let mut fill = vec![0; size];
        spread(self.description.fill_element(), &mut fill);
        for mut part in from_origin(reach).beyond(&from_origin(kept)) {
            let chunks_along = |axis: &usize| part.shape[*axis] / self.description.chunk()[*axis];
            let axis = (0..kept.len()).max_by_key(chunks_along).expect("a chunked dataset has a dimension");
            let cut = |rank: u32| (u128::from(part.shape[axis]) * u128::from(rank) / u128::from(team.size())) as u64;
            let share = cut(team.rank())..cut(team.rank() + 1);
            (part.origin[axis], part.shape[axis]) = (part.origin[axis] + share.start, share.end - share.start);
            let checked = self.select(&part, reach)?;
            let summary = call.pool(checked.summary.clone(), Summary::merge);
            let compare = |_, elements: &[u8], _: &mut [u8]| {
                // All are the fill value if the first is, and each is like the next.
                let is_fill = |(first, rest): (&[u8], &[u8])| first == fill && elements.starts_with(rest);
                is_found.set(is_found.get() || !elements.split_at_checked(size).is_none_or(is_fill));
                Ok(())
            };
            let converter = &mut Converter::new(size, 0, None, Box::new(compare));
            read_together(call, self, &summary, &checked, (&mut [][..]).into(), converter, Checksums::Verify)?;
        }
        Ok(*call.pool(is_found.get(), |lower, upper| lower | upper))
    }

    /// # Collective
    /// Gives the unfiltered chunks that a shrink has cut a new place, if a commit has led to the old one. So a killed job
    /// leaves either the old extent with all its values, or the new one.
    fn copy_cut_chunks(&self, call: &mut Collective<'_>, kept: &[u64], reach: &[u64]) -> Result<()> {
        let file = self.file;
        let chunk = self.description.chunk();
        let team = call.team;
        // Another job may be about to write to the old places.
        if call.by_root(|| Ok(file.disk().has_other_jobs()))? {
            return Ok(());
        }
        let uncut = kept
            .iter()
            .zip(reach)
            .zip(chunk)
            .map(|((kept, reach), chunk)| if kept == reach { kept.div_ceil(*chunk) } else { kept / chunk });
        for part in Region::covering(kept, chunk).beyond(&from_origin(&uncut.collect::<Coords>())) {
            let old: Vec<Run> = call.by_root(|| {
                let mut runs = Vec::new();
                let space = || file.space();
                let found = self.directory(&part).find(0..part.count())?.into_iter().flat_map(Run::singly);
                found.filter(|chunk| space().is_public(chunk.addr)).for_each(|chunk| chunk.push_to(&mut runs));
                Ok(runs)
            })?;
            if old.is_empty() {
                continue;
            }
            self.place(|placed| (placed.has_moved, placed.shrunk) = (true, true))?;
            self.allocate_chunks(&part, &old.iter().map(|run| run.first..run.end()).collect::<Vec<_>>())?;
            call.attempt(|| {
                let disk = file.disk();
                let directory = self.directory(&part);
                let mut bytes = Vec::new();
                let chunks = old.iter().flat_map(|run| run.singly());
                for from in chunks.skip(team.rank() as usize).step_by(team.size() as usize) {
                    let to = directory.find(from.first..from.end())?[0];
                    for offset in (0..from.size).step_by(COPY_PIECE as usize) {
                        resize(&mut bytes, COPY_PIECE.min(from.size - offset))?;
                        disk.read(from.addr + offset, &mut bytes)?;
                        disk.write(to.addr + offset, &bytes)?;
                    }
                }
                Ok(())
            });
            // The index must not come to lead to copies that were never made.
            call.check().inspect_err(|error| file.local.break_off(error))?;
        }
        Ok(())
    }
}
