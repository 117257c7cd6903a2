//! Small transfers of several datasets, moved as one.
//!
//! Each rank lays its elements out in the order of their addresses. The ranks then transfer those bytes of the file as
//! they would a selection of any dataset, so neighbouring datasets share windows and system calls.

use std::ops::Range;

use h5keel_format::filter::Checksums;
use h5keel_format::selection::{Dataspace, Mapping};
use h5keel_format::{Addr, Extent};

use super::allocate::union;
use super::read::read_together;
use super::write::{Options, Share, write_together};
use crate::error::{Result, resize};
use crate::file::{Agreed, Collective};
use crate::index;
use crate::target::{AgreedTarget, Checked, survey};
use crate::transfer::plan::Summary;
use crate::transfer::{Converter, Flow, Geometry, Run, runs_of, runs_within};

/// A rank's share of one dataset is joined with others only up to this many bytes and runs.
const LARGEST_SHARE: u64 = 1 << 20;
const MOST_RUNS: u64 = 256;

/// Positions of a dataset, and where their bytes are in a [`Skein`].
type Place = (Range<u64>, Range<usize>);

/// This rank's elements of one dataset, and where they lie.
#[derive(Default)]
pub struct Strand {
    mapping: Option<Mapping>,
    element: usize,
    /// Positions that lie end to end in the file, each with the address of the first.
    pieces: Vec<(Range<u64>, Addr)>,
}

impl Strand {
    /// # Collective
    /// `None`, on all ranks alike, unless the transfer that the `summary` describes is small and all of it has a plain
    /// place in the file. A failure of this rank's is left in the `call`.
    pub fn find(
        call: &mut Collective<'_>,
        target: &AgreedTarget<'_>,
        summary: &Agreed<Summary>,
        mine: &Checked,
        flow: Flow,
    ) -> Option<Self> {
        let (file, description) = (target.file, &target.description);
        let geometry = description.geometry();
        let is_small = geometry.bytes(summary.most_elements) <= LARGEST_SHARE
            && summary.most_runs <= MOST_RUNS
            && file.setup.site.has_short_runs(summary, geometry);
        if !is_small || summary.partial || target.has_no_place() || !description.external.is_empty() {
            return None;
        }
        let (grid, span) = description.grid(summary.bounds.as_ref()?).ok()?;
        let survey = survey(&mut call.step(), target, &grid.region, span.clone(), flow).ok()?;
        let numbers = geometry.numbers(&span);
        let runs = survey.directory.find(numbers.clone()).ok().filter(|_| survey.plan.is_none())?;
        let len = |run: &Run| run.count.saturating_mul(geometry.bytes(geometry.chunk));
        let is_inside = |run: &Run| run.addr.saturating_add(len(run)) <= file.allocated_end();
        if index::count(&runs) < numbers.end - numbers.start || !runs.iter().all(is_inside) {
            return None;
        }
        let is_needed = flow == Flow::Read || summary.needs_write_of(call.team.rank());
        let lay_out = || Self::new(mine.mapping(&grid)?, span, geometry, &runs);
        Some((is_needed && mine.summary.elements > 0).then(|| call.attempt(lay_out)).flatten().unwrap_or_default())
    }

    fn new(mapping: Mapping, span: Range<u64>, geometry: Geometry, runs: &[Run]) -> Result<Self> {
        let mut pieces = Vec::new();
        for positions in union(runs_of(&mapping, span)?, Vec::new()) {
            pieces.extend(runs_within(runs, geometry.numbers(&positions)).map(|run| run.part_of(&positions, geometry)));
        }
        Ok(Self { mapping: Some(mapping), element: geometry.element, pieces })
    }

    fn addresses(&self) -> impl Iterator<Item = Range<Addr>> {
        self.pieces
            .iter()
            .map(|(positions, addr)| *addr..addr + (positions.end - positions.start) * self.element as u64)
    }

    /// The pairing with the program's buffer, and each piece with its place among the bytes of the `skein`.
    pub fn places(self, skein: &Skein) -> Option<(Mapping, Vec<Place>)> {
        let places = self.addresses().map(|addresses| skein.place_of(addresses));
        let places = self.pieces.iter().map(|(positions, _)| positions.clone()).zip(places).collect();
        Some((self.mapping?, places))
    }
}

/// Some bytes of the file, end to end.
#[derive(Default)]
pub struct Skein {
    /// Their addresses, in order, each with the place in `bytes` at which it begins.
    stretches: Vec<(Range<Addr>, usize)>,
    pub bytes: Vec<u8>,
}

impl Skein {
    /// `bytes` is a vector to use again.
    pub fn new<'a>(strands: impl Iterator<Item = &'a Strand>, mut bytes: Vec<u8>) -> Result<Self> {
        let mut len = 0;
        let place = |addresses: Range<Addr>| {
            let start = len as usize;
            len += addresses.end - addresses.start;
            (addresses, start)
        };
        let stretches =
            union(strands.flat_map(Strand::addresses).collect(), Vec::new()).into_iter().map(place).collect();
        resize(&mut bytes, len).map(|()| Self { stretches, bytes })
    }

    fn place_of(&self, addresses: Range<Addr>) -> Range<usize> {
        let (stretch, at) = &self.stretches[self.stretches.partition_point(|(stretch, _)| stretch.end < addresses.end)];
        at + (addresses.start - stretch.start) as usize..at + (addresses.end - stretch.start) as usize
    }

    /// # Collective
    /// Writes or reads the skeins of all ranks. It ends with an agreement.
    pub fn transfer(&mut self, call: &mut Collective<'_>, flow: Flow) -> Result<()> {
        let target = &mut AgreedTarget::whole_file(call);
        let mine = call.attempt(|| self.select(target));
        let summary = call.pool(mine.as_ref().map(|mine| mine.summary.clone()).unwrap_or_default(), Summary::merge);
        let converter = &mut Converter::identity(1);
        match flow {
            _ if summary.bounds.is_none() => call.check(),
            Flow::Write => {
                let share = mine.map(|checked| Share { checked, memory: self.bytes.as_slice().into(), converter });
                write_together(call, target, &summary, share, Options::default())
            }
            Flow::Read => {
                let (mine, memory) = (mine.unwrap_or_else(Checked::nothing), self.bytes.as_mut_slice().into());
                read_together(call, target, &summary, &mine, memory, converter, Checksums::Verify)
            }
        }
    }

    fn select(&self, file: &AgreedTarget<'_>) -> Result<Checked> {
        let mut in_file = Dataspace::new(file.description.extent.clone());
        in_file.select_runs(self.stretches.iter().map(|(addresses, _)| addresses.clone()))?;
        Checked::new(file, in_file, Dataspace::new(Extent::fixed(&[self.bytes.len() as u64])), None)
    }
}
