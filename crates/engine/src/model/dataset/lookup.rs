//! Finding a dataset's chunks, alone or for all ranks, and handing its index to a commit.

use std::ops::Range;
use std::rc::Rc;

use h5keel_format::chunks::{ChunkIndex, btree1};
use h5keel_format::filter::Filter;
use h5keel_format::message::Layout;
use h5keel_format::selection::Region;
use h5keel_format::{Addr, Source, UNDEFINED};
use h5keel_protocol::Team;

use super::Target;
use crate::commit::Batch;
use crate::error::{Call, Error, Result};
use crate::index::{self, Placed, Stored, Tree, Update};
use crate::model::File;
use crate::transfer::plan::{Plan, SHARE};
use crate::transfer::{Directory, Run};

/// The most runs that rank 0 looks up for one pass of a transfer.
const RUNS_PER_PASS: usize = 1 << 17;

/// True if every one of the ranks may hold this many runs.
pub(super) fn may_replicate(team: &Team, runs: usize) -> bool {
    runs as u64 <= SHARE || runs <= RUNS_PER_PASS && runs as u64 * u64::from(team.size()) <= SHARE * SHARE
}

/// Filtered chunks that are too many for every rank to know. Their writers put them in the index at once.
pub struct Shard<'a> {
    pub dataset: Addr,
    /// This rank's, numbered in the whole extent.
    pub runs: Vec<Run>,
    /// The number at which those of a rank and all higher ones begin.
    pub cut: index::Cut<'a>,
}

/// What all ranks know of the chunks in one pass of a collective transfer.
pub(super) struct Survey<'a> {
    pub directory: Box<dyn Directory + 'a>,
    pub span: Range<u64>,
    /// Set if each rank has only the chunks that it aggregates under this plan.
    pub plan: Option<Plan>,
    pub may_have_holes: bool,
}

/// Looks chunks up on this rank alone.
struct Lookup<'a> {
    target: Target<'a>,
    region: Region,
    placed: Option<Rc<Placed>>,
    stored: Option<Stored>,
}

impl Lookup<'_> {
    fn find_some(&self, numbers: Range<u64>, limit: usize) -> Result<(Vec<Run>, u64)> {
        match self.find_as_described(numbers.clone(), limit) {
            Err(Error::Format(_)) if self.target.file.metadata.has_moved() => {
                self.target.find_present(&self.region, numbers, limit)
            }
            outcome => outcome,
        }
    }

    fn find_as_described(&self, numbers: Range<u64>, limit: usize) -> Result<(Vec<Run>, u64)> {
        let file = self.target.file;
        let numbers = numbers.start..numbers.end.min(self.region.count());
        let placed =
            |until| self.placed.as_ref().map_or(Vec::new(), |placed| placed.find(&self.region, numbers.start..until));
        let newer = if numbers.is_empty() { Vec::new() } else { placed(numbers.end) };
        let Some(stored) = self.stored.as_ref().filter(|_| numbers.start + index::count(&newer) < numbers.end) else {
            return Ok((newer, numbers.end));
        };
        let (older, until) =
            file.metadata.read_index(|source| stored.find(source, &self.region, numbers.clone(), limit))?;
        older.iter().try_for_each(|run| file.check_inside("chunk", run.addr, run.count.saturating_mul(run.size)))?;
        Ok((index::overlay(if until < numbers.end { placed(until) } else { newer }, older, |_| ()), until))
    }
}

impl Directory for Lookup<'_> {
    fn find(&self, numbers: Range<u64>) -> Result<Vec<Run>> {
        Ok(self.find_some(numbers, usize::MAX)?.0)
    }
}

impl<'a> Target<'a> {
    /// For this rank alone. It reads the file's index only for chunks that this job did not place.
    pub(super) fn directory(&self, region: &Region) -> Box<dyn Directory + 'a> {
        let whole =
            |addr| Box::new(vec![Run { first: 0, count: 1, addr, size: self.description.len().unwrap_or(0), mask: 0 }]);
        match self.description.layout {
            Layout::Chunked(_) => Box::new(self.lookup(region)),
            Layout::Compact(_) => whole(0),
            _ if !self.description.external.is_empty() => whole(0),
            Layout::Contiguous { addr, .. } if addr != UNDEFINED => whole(addr),
            _ => Box::new(Vec::new()),
        }
    }

    pub(super) fn find_as_described(
        &self,
        region: &Region,
        numbers: Range<u64>,
        limit: usize,
    ) -> Result<(Vec<Run>, u64)> {
        self.lookup(region).find_as_described(numbers, limit)
    }

    pub(super) fn may_have_holes(&self) -> bool {
        self.description.chunked().is_some()
            && !self.description.is_filtered()
            && !self.placed().is_some_and(|placed| placed.full)
    }

    /// # Collective
    /// Finds the chunks of a first part of `span`. If the file's index is needed, rank 0 reads it for all.
    pub(super) fn survey(
        &self,
        call: &mut Call<'_>,
        region: &Region,
        span: Range<u64>,
        writing: bool,
    ) -> Result<Survey<'a>> {
        let (team, geometry, lookup) = (call.team, self.description.geometry(), self.lookup(region));
        let may_have_holes = writing && self.may_have_holes();
        if lookup.stored.is_none() || team.is_solo() {
            return Ok(Survey { directory: self.directory(region), span, plan: None, may_have_holes });
        }
        let (numbers, mut kept) = (geometry.numbers(&span), None);
        let (runs, until, may_have_holes) = call.by_root(|| {
            let (runs, until) = lookup.find_some(numbers.clone(), RUNS_PER_PASS)?;
            let holes = may_have_holes && numbers.start + index::count(&runs) < until;
            kept = Some(runs);
            Ok((kept.take_if(|runs| holes || may_replicate(team, runs.len())), until, holes))
        })?;
        let span = span.start..span.end.min(until * geometry.chunk);
        if let Some(runs) = runs {
            return Ok(Survey { directory: Box::new(runs), span, plan: None, may_have_holes });
        }
        let plan = self.file.site.plan(geometry, geometry.positions(numbers.start..until), Some(geometry.chunk), 0);
        let runs = team.scatter(kept, |runs, rank| index::split_off(runs, plan.start_for(rank) / geometry.chunk));
        Ok(Survey { directory: Box::new(runs), span, plan: Some(plan), may_have_holes })
    }

    fn lookup(&self, region: &Region) -> Lookup<'a> {
        let placed = self.placed();
        let stored =
            if placed.as_ref().is_some_and(|placed| placed.complete) { None } else { self.stored(placed.as_deref()) };
        Lookup { target: self.clone(), region: region.clone(), placed, stored }
    }

    fn stored(&self, placed: Option<&Placed>) -> Option<Stored> {
        let (description, chunked) =
            (&self.description, self.description.chunked().filter(|chunked| chunked.addr != UNDEFINED)?);
        let whole_chunks =
            || description.extent.dims().iter().zip(&chunked.dims).map(|(dim, chunk)| dim / chunk).collect();
        Some(Stored {
            index: ChunkIndex::new(
                chunked,
                description.extent.max(),
                description.is_filtered(),
                self.file.extension.k.chunk,
            ),
            valid: placed.map_or_else(|| description.grid_of_all().region, |placed| placed.stored.clone()),
            filtered_within: chunked.unfiltered_edges.then(whole_chunks),
        })
    }
}

impl File {
    /// # Collective
    /// Brings the index of a changed object up to date, if it has one. Gives rank 0 the address of a new root.
    pub(in crate::model) fn commit_index(
        &self,
        call: &mut Call<'_>,
        batch: &mut Batch<'_>,
        source: &dyn Source,
        addr: Addr,
        shard: Option<Shard<'_>>,
    ) -> Result<Option<Addr>> {
        let Some(placed) = self.state.borrow().placed.get(&addr).cloned() else { return Ok(None) };
        let target = Target::private(self, addr)?;
        let (description, whole) = (&target.description, target.description.grid_of_all().region);
        let (pending, stored) = (placed.pending_extent(&whole).0, target.stored(Some(&placed)));
        // A killed writer may have left entries past the extent, which must not come back as it grows.
        let regrown = !placed.complete && stored.is_some() && placed.stored != whole;
        if pending == 0 && shard.is_none() && !regrown && !(placed.shrunk && stored.is_some()) {
            return Ok(None);
        }
        let element_size = description.datatype.size() as u64;
        let tree = Tree {
            geometry: btree1::Geometry {
                widths: self.widths(),
                chunk: description.chunk(),
                element_size,
                k: self.extension.k.chunk,
            },
            whole,
            base: self.superblock().base,
            // A stock reader without a lock must get an error from reused space, unless the program has replaced the data.
            frees_chunks: description.is_filtered()
                && (!placed.is_amended || description.pipeline.0.iter().any(Filter::has_checksum)),
            changeable: !placed.full || description.extent.dims() != description.extent.max(),
        };
        let forget = &|| self.metadata.forget_private();
        let update =
            Update { source, forget, stored, placed: &placed, shard: shard.map(|shard| (shard.runs, shard.cut)) };
        if pending > 2 * SHARE || update.shard.is_some() {
            return tree.commit(call, batch, update).map(Some);
        }
        let alone = || tree.commit(&mut Call::new(&Team::solo()), batch, update);
        Ok(self.team.is_root().then(|| call.attempt(alone)).flatten())
    }
}
