//! Finding a dataset's chunks, alone or for all ranks.
//!
//! Another program may be changing the dataset. A reader then keeps the extent that it has told the program, and turns
//! to the present header only to find chunks that have moved.

use std::ops::Range;
use std::rc::Rc;

use h5keel_format::chunks::ChunkIndex;
use h5keel_format::filter::Checksums;
use h5keel_format::message::Layout;
use h5keel_format::selection::{Coords, Region};
use h5keel_format::{Source, UNDEFINED};
use h5keel_protocol::Team;

use super::agreed::AgreedTarget;
use super::private::Target;
use crate::disk::Disk;
use crate::error::{Error, Result};
use crate::file::{Collective, check_tenure, with_places};
use crate::header::{Description, Object};
use crate::index::{self, Placed, Stored};
use crate::transfer::plan::{Plan, SHARE};
use crate::transfer::{Chunks, Directory, Filters, Flow, Geometry, Run, Witness, runs_within};

/// The most runs that rank 0 looks up for one pass of a transfer.
const RUNS_PER_PASS: usize = 1 << 17;

/// On a local disk, the index of so many chunks is read again sooner than memory is found to keep it.
const SWEEP: u64 = 512;

/// A file keeps no larger buffer from one transfer to the next.
const LARGEST_KEPT: usize = 1 << 20;

/// True if every one of the ranks may hold this many runs.
pub fn may_replicate(team: &Team, runs: usize) -> bool {
    runs as u64 <= SHARE || runs <= RUNS_PER_PASS && runs as u64 * u64::from(team.size()) <= SHARE * SHARE
}

/// What all ranks know of the chunks in one pass of a collective transfer.
pub struct Survey<'a> {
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
        let placed = |until| {
            let find = |placed: &Rc<Placed>| placed.find(&self.region, numbers.start..until);
            with_places(file, self.placed.as_ref().map_or(Vec::new(), find))
        };
        let newer = if numbers.is_empty() { Vec::new() } else { placed(numbers.end)? };
        let Some(stored) = self.stored.as_ref().filter(|_| numbers.start + index::count(&newer) < numbers.end) else {
            return Ok((newer, numbers.end));
        };
        let find = |source: &dyn Source| stored.find(source, &self.region, numbers.clone(), limit);
        let (older, until) = match file.setup.site.local && numbers.end - numbers.start >= SWEEP {
            true => file.metadata.read_uncached(file.metadata.end.get(), find)?,
            false => file.metadata.read_index(find)?,
        };
        older.iter().try_for_each(|run| file.check_inside("chunk", run.addr, run.count.saturating_mul(run.size)))?;
        Ok((index::overlay(if until < numbers.end { placed(until)? } else { newer }, older, |_| ()), until))
    }
}

impl Directory for Lookup<'_> {
    fn find(&self, numbers: Range<u64>) -> Result<Vec<Run>> {
        Ok(self.find_some(numbers, usize::MAX)?.0)
    }
}

impl<'a> Target<'a> {
    /// For this rank alone. It reads the file's index only for chunks that this job did not place.
    pub(crate) fn directory(&self, region: &Region) -> Box<dyn Directory + 'a> {
        let whole =
            |addr| Box::new(Run { first: 0, count: 1, addr, size: self.description.len().unwrap_or(0), mask: 0 });
        match self.description.layout {
            Layout::Chunked(_) => Box::new(self.lookup(region)),
            Layout::Compact(_) => whole(0),
            _ if !self.description.external.is_empty() => whole(0),
            Layout::Contiguous { addr, .. } if addr != UNDEFINED => whole(addr),
            _ => Box::new(Vec::new()),
        }
    }

    pub(crate) fn find_as_described(
        &self,
        region: &Region,
        numbers: Range<u64>,
        limit: usize,
    ) -> Result<(Vec<Run>, u64)> {
        self.lookup(region).find_as_described(numbers, limit)
    }

    fn lookup(&self, region: &Region) -> Lookup<'a> {
        let placed = self.placed();
        let stored =
            if placed.as_ref().is_some_and(|placed| placed.complete) { None } else { self.stored(placed.as_deref()) };
        Lookup { target: self.clone(), region: region.clone(), placed, stored }
    }

    pub(crate) fn stored(&self, placed: Option<&Placed>) -> Option<Stored> {
        let description = &self.description;
        let chunked = self.description.chunked().filter(|chunked| chunked.addr != UNDEFINED)?;
        let whole_chunks =
            || description.extent.dims().iter().zip(&chunked.dims).map(|(dim, chunk)| dim / chunk).collect();
        Some(Stored {
            index: ChunkIndex::new(
                chunked,
                description.extent.max(),
                description.is_filtered(),
                self.file.setup.extension.k.chunk,
            ),
            valid: placed.map_or_else(|| description.grid_of_all().region, |placed| placed.stored.clone()),
            filtered_within: chunked.unfiltered_edges.then(whole_chunks),
        })
    }
}

/// # Collective
/// Finds the chunks of a first part of `span`. If the file's index is needed, rank 0 reads it for all.
pub(crate) fn survey<'a>(
    call: &mut Collective<'_>,
    target: &AgreedTarget<'a>,
    region: &Region,
    span: Range<u64>,
    flow: Flow,
) -> Result<Survey<'a>> {
    let team = call.team;
    let geometry = target.description.geometry();
    let may_have_holes = flow == Flow::Write && target.may_have_holes();
    let lookup = (target.description.chunked().is_some() && !team.is_solo()).then(|| target.lookup(region));
    let Some(lookup) = lookup.filter(|lookup| lookup.stored.is_some()) else {
        return Ok(Survey { directory: target.directory(region), span, plan: None, may_have_holes });
    };
    let numbers = geometry.numbers(&span);
    let mut kept = None;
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
    let plan = target.file.setup.site.plan(geometry, geometry.positions(numbers.start..until), Some(geometry.chunk), 0);
    let runs = team.scatter(kept, |runs, rank| index::split_off(runs, plan.start_for(rank) / geometry.chunk));
    Ok(Survey { directory: Box::new(runs), span, plan: Some(plan), may_have_holes })
}

/// A writer can free an index between the reads of a header and of the index, though hardly so many times running.
const TRIES: usize = 20;

pub struct Present<'a> {
    pub target: &'a Target<'a>,
    pub region: &'a Region,
}

impl Witness for Present<'_> {
    fn present(&self, numbers: Range<u64>) -> Result<Option<Vec<Run>>> {
        if !self.target.file.metadata.look()? {
            return Ok(None);
        }
        self.target.find_present(self.region, numbers, usize::MAX).map(|(runs, _)| Some(runs))
    }
}

impl Target<'_> {
    /// The dataset as its header is now.
    fn present(&self) -> Result<Self> {
        let object = self.file.metadata.read(|source| Object::read(self.file.sharing(source), self.addr))?;
        Ok(Self { description: object.description()?.clone(), ..*self })
    }

    /// Looks chunks up in the index that the header leads to now.
    pub(crate) fn find_present(&self, region: &Region, numbers: Range<u64>, limit: usize) -> Result<(Vec<Run>, u64)> {
        for _ in 0..TRIES {
            match self.present().and_then(|present| present.find_as_described(region, numbers.clone(), limit)) {
                Err(Error::Format(_)) => {}
                outcome => return outcome,
            }
        }
        Err(Error::Changed)
    }

    /// Whether its chunks have no checksum, nor anything else that would show that their space has been reused.
    fn has_plain_chunks(&self) -> bool {
        self.description.chunked().is_some() && !self.description.is_filtered()
    }

    /// For a read beside a writer: the dataset with the extent that the program knows, and the index that it has now.
    pub(crate) fn caught_up(&self) -> Result<Option<Self>> {
        if !self.file.metadata.has_moved() || !self.has_plain_chunks() {
            return Ok(None);
        }
        let layout = self.present()?.description.layout.clone();
        Ok(Some(Self { description: Rc::new(Description { layout, ..(*self.description).clone() }), ..*self }))
    }

    /// Follows a read of the chunks of `region`, up to the corner `last`. Fails if a writer has taken those elements
    /// away meanwhile, since their space may have been reused.
    pub(crate) fn check_still_there(&self, region: &Region, last: &Coords) -> Result<()> {
        if !self.file.metadata.look()? {
            return Ok(());
        }
        let changed = |error| if matches!(error, Error::Format(_)) { Error::Changed } else { error };
        let present = self.present().map_err(changed)?;
        let mut is_there = last.iter().zip(present.description.extent.dims()).all(|(last, dim)| last < dim);
        // An index that has lost a chunk has a new root.
        if is_there && self.has_plain_chunks() && present.description.layout != self.description.layout {
            let (read, _) = self.find_as_described(region, 0..region.count(), usize::MAX).map_err(changed)?;
            let (now, _) = self.find_present(region, 0..region.count(), usize::MAX)?;
            is_there = read.iter().all(|run| runs_within(&now, run.first..run.end()).eq([*run]));
        }
        if is_there { Ok(()) } else { Err(Error::Changed) }
    }

    /// What one rank checks before it writes to this dataset. The file's owner may have moved or dropped its chunks, or deleted it.
    pub(crate) fn check_tenure(&self) -> Result<()> {
        check_tenure(self.file)?;
        let may_have_changed = self.file.metadata.look()?;
        if may_have_changed && self.present()?.subject() != self.subject() { Err(Error::Changed) } else { Ok(()) }
    }

    /// Runs `job` with access to the storage. `medium` is what [`Target::medium`] gave, and `directory` counts in `region`.
    pub(crate) fn with_chunks<T>(
        &self,
        medium: Option<&Disk>,
        (directory, region): (&dyn Directory, &Region),
        verify: Checksums,
        job: impl FnOnce(&mut Chunks<'_>) -> T,
    ) -> T {
        let disk = self.file.disk();
        let geometry = self.description.geometry();
        let (cores, chunk) = (&self.file.setup.cores, geometry.bytes(geometry.chunk) as usize);
        let mut loan = geometry.filtered.then(|| self.file.local.chunks.lend(self.addr)).flatten();
        let [scratch, room] = self.file.local.buffers.take();
        let present = Present { target: self, region };
        let mut chunks = Chunks {
            disk: medium.unwrap_or(&disk),
            geometry,
            directory,
            fill: self.description.fill_element(),
            filters: self.codec().map(|codec| Filters { codec, cores, chunk }),
            verify,
            shelf: loan.as_deref_mut().filter(|shelf| !shelf.has_writes()),
            region,
            witness: self.file.metadata.is_watched().then_some(&present),
            scratch,
            room,
        };
        let value = job(&mut chunks);
        let kept = |buffer: Vec<u8>| if buffer.capacity() <= LARGEST_KEPT { buffer } else { Vec::new() };
        self.file.local.buffers.set([chunks.scratch, chunks.room].map(kept));
        value
    }
}

/// How many chunks are looked up at a time in a search for missing ones.
const LOOK_AHEAD: u64 = 1024;

/// The chunks in `span` that hold a selected position and are not allocated.
pub fn missing(
    next: impl Fn(u64) -> Option<u64>,
    directory: &dyn Directory,
    geometry: Geometry,
    span: Range<u64>,
) -> Result<Vec<Range<u64>>> {
    let mut missing = Vec::<Range<u64>>::new();
    let mut from = span.start;
    let mut known = (0, Vec::new());
    while let Some(number) =
        next(from).filter(|position| *position < span.end).map(|position| position / geometry.chunk)
    {
        if number >= known.0 {
            known.0 = geometry.numbers(&span).end.min(number + LOOK_AHEAD);
            known.1 = directory.find(number..known.0)?;
        }
        let present = runs_within(&known.1, number..u64::MAX).next().filter(|run| run.first == number);
        match missing.last_mut() {
            _ if present.is_some() => {}
            Some(last) if last.end == number => last.end += 1,
            _ => missing.push(number..number + 1),
        }
        from = present.map_or(number + 1, |run| run.end()) * geometry.chunk;
    }
    Ok(missing)
}
