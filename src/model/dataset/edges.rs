//! The parts of edge chunks that lie past the extent. They must read as the fill value when the dataset grows.

use std::cell::Cell;
use std::rc::Rc;

use super::request::Checked;
use super::write::Options;
use super::{Description, Target};
use crate::comm::Call;
use crate::error::{Result, resize};
use crate::filter::Filter;
use crate::format::Extent;
use crate::model::agree::Purpose;
use crate::selection::{Coords, Dataspace, Region};
use crate::transfer::plan::Summary;
use crate::transfer::{Converter, Run, spread};

/// A chunk is copied in pieces of this many bytes.
const COPY_PIECE: u64 = 1 << 20;

fn from_origin(shape: &[u64]) -> Region {
    Region { origin: Coords::from_elem(0, shape.len()), shape: shape.into() }
}

impl Target<'_> {
    /// # Collective
    /// Comes before a shrink to `kept`. Chunks that it cuts through stay, and what falls outside is cleared.
    pub(super) fn clear_cut_chunks(self, kept: &[u64]) -> Result<Self> {
        let (file, mut call) = (self.file, Call::new(&self.file.team));
        let _busy = file.occupy()?;
        file.begin(&mut call, Purpose::Shrink, None)?;
        file.claim(&mut call)?;
        let (target, old) = (Target::shared(file, self.addr)?, self.description.extent.dims());
        let reach = self.reach(kept, old);
        // Clearing takes a buffer as large as a chunk.
        if target.has_no_chunks() || *reach == *kept || kept.contains(&0) {
            return Ok(target);
        }
        if target.description.is_filtered() {
            // Reading first also means that a chunk which cannot be decoded stops the shrink before it changes any.
            if !target.holds_values(&mut call, kept, &reach)? {
                return Ok(target);
            }
        } else if file.space.borrow().is_public(self.addr) {
            target.copy_cut_chunks(&mut call, kept, &reach)?;
        }
        target.clear(&mut call, kept, &reach)
    }

    /// # Structural
    /// Comes before a change of extent to `dims`, of which `kept` is there already. A writer that was killed may have
    /// written rows that it never committed. They are looked for once, when the dataset first grows over them.
    pub(super) fn clear_leftovers(self, kept: &[u64], dims: &[u64]) -> Result<Self> {
        let (file, reach) = (self.file, self.reach(kept, self.description.extent.max()));
        let exposes = kept.iter().zip(&reach).zip(dims).any(|((kept, reach), dim)| kept < reach.min(dim));
        // A lossy filter does not give the fill value back, and would spoil the rest a little more each time.
        let can_tell = self.description.pipeline.0.iter().all(Filter::is_lossless) || file.state.borrow().was_left_open;
        if !exposes
            || !can_tell
            || self.has_no_chunks()
            || kept.contains(&0)
            || !file.space.borrow().predates_open(self.addr)
        {
            return Ok(self);
        }
        if !file.state.borrow_mut().has_clean_edges.insert(self.addr) {
            return Ok(self);
        }
        let (_busy, mut call) = (file.occupy()?, Call::new(&file.team));
        file.begin(&mut call, Purpose::Grow, None)?;
        file.claim(&mut call)?;
        let target = Target::shared(file, self.addr)?;
        if target.holds_values(&mut call, kept, &reach)? { target.clear(&mut call, kept, &reach) } else { Ok(target) }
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
        Checked::new(&Target { description, ..*self }, self.file.team.rank(), in_file, in_memory, None)
    }

    /// # Collective
    /// Writes the fill value to what lies inside `reach` and outside `kept`, in the chunks that exist.
    fn clear(self, call: &mut Call<'_>, kept: &[u64], reach: &[u64]) -> Result<Self> {
        let (file, description) = (self.file, &self.description);
        for part in from_origin(reach).beyond(&from_origin(kept)) {
            let convert = |_, _: &[u8], elements: &mut [u8]| {
                spread(description.fill_element(), elements);
                Ok(())
            };
            let converter = &mut Converter::new(0, description.datatype.size(), None, Box::new(convert));
            let checked = self.select(&part, reach)?;
            let summary = Summary { lowest: 0, ..checked.summary.clone() };
            let mine = file.team.is_root().then_some((checked, (&[][..]).into(), converter));
            let options = Options { verify: true, existing_only: true };
            Target::shared(file, self.addr)?.write_together(call, &summary, mine, options)?;
        }
        let target = Target::shared(file, self.addr)?;
        if description.is_filtered() {
            target.place(|placed| placed.shrunk = true)?;
        }
        Ok(target)
    }

    /// # Collective
    /// Whether anything inside `reach` and outside `kept` is not the fill value. The ranks share the reading.
    fn holds_values(&self, call: &mut Call<'_>, kept: &[u64], reach: &[u64]) -> Result<bool> {
        let (team, size, is_found) = (call.team, self.description.datatype.size(), Cell::new(false));
        let mut fill = vec![0; size];
        spread(self.description.fill_element(), &mut fill);
        for mut part in from_origin(reach).beyond(&from_origin(kept)) {
            let chunks_along = |axis: &usize| part.shape[*axis] / self.description.chunk()[*axis];
            let axis = (0..kept.len()).max_by_key(chunks_along).expect("a chunked dataset has a dimension");
            let cut = |rank: u32| (u128::from(part.shape[axis]) * u128::from(rank) / u128::from(team.size())) as u64;
            let share = cut(team.rank())..cut(team.rank() + 1);
            (part.origin[axis], part.shape[axis]) = (part.origin[axis] + share.start, share.end - share.start);
            let checked = self.select(&part, reach)?;
            let summary = team.reduce(checked.summary.clone(), Summary::merge);
            let compare = |_, elements: &[u8], _: &mut [u8]| {
                is_found.set(is_found.get() || elements.chunks_exact(size).any(|element| element != fill));
                Ok(())
            };
            let converter = &mut Converter::new(size, 0, None, Box::new(compare));
            self.read_together(call, &summary, &checked, (&mut [][..]).into(), converter, true)?;
        }
        Ok(team.reduce(is_found.get(), |lower, upper| lower | upper))
    }

    /// # Collective
    /// Gives the unfiltered chunks that a shrink cuts a new place, if a commit has led to the old one. So a killed job
    /// leaves either the old extent with all its values, or the new one.
    fn copy_cut_chunks(&self, call: &mut Call<'_>, kept: &[u64], reach: &[u64]) -> Result<()> {
        let (file, chunk, team) = (self.file, self.description.chunk(), call.team);
        let uncut = kept
            .iter()
            .zip(reach)
            .zip(chunk)
            .map(|((kept, reach), chunk)| if kept == reach { kept.div_ceil(*chunk) } else { kept / chunk });
        for part in Region::covering(kept, chunk).beyond(&from_origin(&uncut.collect::<Coords>())) {
            let old: Vec<Run> = call.by_root(|| {
                let (mut runs, space) = (Vec::new(), || file.space.borrow());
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
                let (disk, directory, mut bytes) = (file.metadata.disk.borrow(), self.directory(&part), Vec::new());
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
            call.check().inspect_err(|error| file.state.borrow_mut().broken = Some(error.to_string()))?;
        }
        Ok(())
    }
}
