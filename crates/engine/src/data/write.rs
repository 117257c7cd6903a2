//! Writing: by one rank alone, into the file or its journal, or by all together.

use std::ops::Range;

use h5keel_format::Addr;
use h5keel_format::datatype::Heaps;
use h5keel_format::filter::Checksums;
use h5keel_format::selection::{Grid, Region};

use super::allocate::union;
use crate::disk::Disk;
use crate::error::Result;
use crate::file::{Agreed, Alone, Collective, Structural, claim, claim_if_free};
use crate::index;
use crate::journal::{Audience, Outline, View};
use crate::save::{Shard, spill};
use crate::target::{AgreedTarget, Checked, Request, Survey, Target, may_replicate, missing, note_route, survey};
use crate::transfer::course::Course;
use crate::transfer::exchange::{self, Filtered, Storing};
use crate::transfer::packed::{Batches, Placement};
use crate::transfer::plan::{Plan, Route, Schedule, Summary};
use crate::transfer::stripes::Density;
use crate::transfer::{Bytes, Chunks, Company, Converter, Flow, Outgoing, Run, Supply, direct};

/// A serial file's filtered writes wait in the journal if they are smaller than this, since more of their chunks may follow.
const WORTH_FILTERING: u64 = 1 << 20;

/// The most filtered chunks that one rank writes before they are entered in the index.
const CHUNKS_PER_PASS: u64 = 1 << 16;

/// The allocator keeps this many chunks of a round from beginning where a freed one did. That covers an append to a
/// series, in which the program replaces nothing, so that no reader may be misled.
const TOLD_STARTS: usize = 64;

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub verify: Checksums,
    /// Chunks that are not allocated stay so.
    pub existing_only: bool,
}

/// What one rank selects in a collective write, its buffer, and how the elements are converted.
pub struct Share<'a, 'c> {
    pub checked: Checked,
    pub memory: Bytes<'a>,
    pub converter: &'a mut Converter<'c>,
}

/// One rank's data for a collective write.
pub enum Load<'a, 'c> {
    Buffer(Outgoing<'a, 'c>),
    Journal(View<'a>),
}

impl Load<'_, '_> {
    fn supply(&mut self) -> &mut dyn Supply {
        match self {
            Self::Buffer(outgoing) => outgoing,
            Self::Journal(replay) => replay,
        }
    }
}

/// What all ranks know of a collective write.
pub struct SharedWrite<'a> {
    pub summary: &'a Agreed<Summary>,
    pub grid: &'a Grid,
    pub span: Range<u64>,
    pub journaled: bool,
    /// The writes can arrive in another order than the one in which they count.
    pub by_time: bool,
    pub options: Options,
}

/// # Collective
/// Room for this rank's new filtered chunks, whose own addresses count from its start.
fn place_chunks(change: Structural<'_>, chunks: &[Run]) -> Placement {
    /// Some ranks' batches, and where their first few chunks begin.
    type Stretch = (Batches, Vec<u64>);
    let mine: Stretch = (
        Batches::one(chunks.last().map_or(0, |last| last.addr + last.size)),
        chunks.iter().take(TOLD_STARTS).map(|chunk| chunk.addr).collect(),
    );
    let join = |lower: &Stretch, upper: &Stretch| {
        let starts = lower.1.iter().copied().chain(upper.1.iter().map(|start| lower.0.len + start));
        (lower.0.join(upper.0), starts.take(TOLD_STARTS).collect())
    };
    let space = &mut *change.space();
    let place = |(all, starts): &Stretch| {
        let start = if all.len > 0 { space.filtered(all.len, starts) } else { 0 };
        (Placement { all: *all, start, before: 0 }, space.end())
    };
    let split = |(placement, end): (Placement, Addr), lower: &Stretch, _: &_| {
        ((placement, end), (Placement { before: placement.before + lower.0.len, ..placement }, end))
    };
    let (placement, end) = change.file().team.scan(mine, join, place, split);
    space.follow(end);
    placement
}

/// Writes this rank's selection, straight to the file where its elements have a place, and otherwise to the journal.
pub fn write_alone(
    target: Target<'_>,
    request: &Request<'_>,
    memory: Bytes<'_>,
    checked: Checked,
    options: Options,
    audience: Audience,
) -> Result<()> {
    let file = target.file;
    let geometry = target.description.geometry();
    let summary = checked.summary.clone();
    let Some(bounds) = &summary.bounds else { return Ok(()) };
    let (grid, span) = target.description.grid(bounds)?;
    let medium = target.medium(Flow::Write)?;
    // Once a filtered dataset has a journal, all its writes go there, or the replay would undo them.
    let must_wait =
        target.needs_journal() || geometry.filtered && file.local.journal.borrow().datasets.contains_key(&target.addr);
    let converter = || request.converter(&file.team.meter, Flow::Write, Heaps::default());
    if let Some(alone) = Alone::of(file) {
        // A lone rank can allocate, so it needs the journal only to gather small writes to filtered chunks.
        if !must_wait && (!geometry.filtered || geometry.bytes(summary.elements) >= WORTH_FILTERING) {
            let share = Share { checked, memory, converter: &mut converter() };
            let target = &mut AgreedTarget::alone(alone, target);
            return write_together(&mut alone.call(), target, &alone.agree(summary), Some(share), options);
        }
        alone.call().structural().claim()?;
    }
    let skips_checksums = options.verify == Checksums::Skip;
    let outline = || Outline { summary: summary.clone(), has_stored_chunks: false, skips_checksums };
    let mapping = checked.mapping(&grid)?;
    if must_wait || geometry.filtered || target.lacks_contiguous_storage() {
        return target.write_to_journal((request, memory), (mapping, &grid), outline(), audience, |_| true);
    }
    let directory = target.directory(&grid.region);
    // Only chunks without storage may wait: other ranks write straight to the rest, perhaps later than this one.
    let holes =
        target.may_have_holes().then(|| missing(|from| mapping.next(from), &*directory, geometry, span.clone()));
    if let Some(holes) = holes.transpose()?.filter(|holes| !holes.is_empty()) {
        let around = |number| holes.get(holes.partition_point(|hole| hole.end <= number));
        let is_hole = |number| around(number).is_some_and(|hole| hole.start <= number);
        target.write_to_journal((request, memory), (checked.mapping(&grid)?, &grid), outline(), audience, is_hole)?;
    }
    let mut outgoing = Outgoing { mapping, memory, converter: &mut converter() };
    let written = target.with_chunks(medium.as_ref(), (&*directory, &grid.region), options.verify, |chunks| {
        if summary.is_dense(&span) {
            chunks.reserve(span.clone())?;
        }
        direct::write(&mut outgoing, chunks, &target.walk(span), Company::Peers)
    });
    written.inspect_err(|error| file.local.note_lost_data(error))
}

/// # Collective
/// Writes what the ranks select, which the `summary` describes. It ends with an agreement.
pub fn write_together(
    call: &mut Collective<'_>,
    target: &mut AgreedTarget<'_>,
    summary: &Agreed<Summary>,
    mine: Option<Share<'_, '_>>,
    options: Options,
) -> Result<()> {
    let Some(bounds) = &summary.bounds else { return Ok(()) };
    let (grid, span) = target.description.grid(bounds)?;
    if target.description.is_filtered() || target.lacks_contiguous_storage() {
        claim(call)?;
    } else {
        claim_if_free(call)?;
    }
    // Of ranks that write the same elements, one is enough.
    let is_needed = summary.fingerprint.is_none() || summary.lowest == call.team.rank();
    let load = mine.filter(|share| is_needed && share.checked.summary.elements > 0).and_then(|share| {
        let mapping = call.attempt(|| share.checked.mapping(&grid))?;
        Some(Load::Buffer(Outgoing { mapping, memory: share.memory, converter: share.converter }))
    });
    target.store(call, &SharedWrite { summary, grid: &grid, span, journaled: false, by_time: false, options }, load)
}

impl AgreedTarget<'_> {
    /// # Collective
    pub(crate) fn store(
        &mut self,
        call: &mut Collective<'_>,
        job: &SharedWrite<'_>,
        load: Option<Load<'_, '_>>,
    ) -> Result<()> {
        let medium = call.attempt(|| self.medium(Flow::Write)).flatten();
        self.store_in_passes(call, job, load, medium.as_ref())
            .inspect_err(|error| self.file.local.note_lost_data(error))
    }

    fn store_in_passes(
        &mut self,
        call: &mut Collective<'_>,
        job: &SharedWrite<'_>,
        mut load: Option<Load<'_, '_>>,
        medium: Option<&Disk>,
    ) -> Result<()> {
        let geometry = self.description.geometry();
        let summary = job.summary;
        let fresh = self.allocate_contiguous()?;
        let covered = !job.journaled
            && !summary.partial
            && summary.ranks == 1
            && summary.runs == 1
            && summary.elements == geometry.chunk;
        self.fill(call, fresh.filter(|_| !covered).as_slice())?;

        let mut from = job.span.start;
        let mut filtered = Filtered::default();
        let mut has_refusal = false;
        loop {
            let most = if geometry.filtered { CHUNKS_PER_PASS * u64::from(call.team.size()) } else { u64::MAX };
            let end = job.span.end.min((from / geometry.chunk).saturating_add(most).saturating_mul(geometry.chunk));
            let mut survey = survey(call, self, &job.grid.region, from..end, Flow::Write)?;
            if survey.may_have_holes && !job.options.existing_only {
                survey =
                    self.allocate_on_write(call, &job.grid.region, survey, load.as_mut().map(|load| &*load.supply()))?;
            }
            let until = survey.span.end;
            let plan = self.move_data(call, job, survey, &mut load, medium, &mut filtered);

            let next = load.as_mut().filter(|_| until < job.span.end).and_then(|load| load.supply().next(until));
            let mine = (next, filtered.written.len(), filtered.refusal.is_some());
            let ((next, total, was_refused), outcome) =
                call.agree(mine, |a, b| (a.0.into_iter().chain(b.0).min(), a.1 + b.1, a.2 | b.2));
            outcome?;
            has_refusal |= was_refused;
            if let Some(plan) = plan.filter(|_| total > 0) {
                let is_whole = !summary.partial && Some(summary.elements) == self.description.extent.elements();
                self.place(|placed| placed.is_amended |= !is_whole)?;
                self.enter(call, &job.grid.region, &plan, std::mem::take(&mut filtered.written), total)?;
            }
            let Some(next) = next else { break };
            from = next;
        }
        // The chunks that the filters took are in the file by now.
        call.attempt(|| filtered.refusal.map_or(Ok(()), Err));
        if has_refusal { call.check() } else { Ok(()) }
    }

    /// # Collective
    fn allocate_on_write<'s>(
        &self,
        call: &mut Collective<'_>,
        region: &Region,
        survey: Survey<'s>,
        supply: Option<&dyn Supply>,
    ) -> Result<Survey<'s>> {
        let geometry = self.description.geometry();
        let mine =
            call.attempt(|| missing(|from| supply?.next(from), &*survey.directory, geometry, survey.span.clone()));
        let (all, outcome) = call.agree(mine.unwrap_or_default(), union);
        outcome?;
        if all.is_empty() {
            return Ok(survey);
        }
        claim(call)?;
        let Survey { directory, span, .. } = survey;
        let numbers = geometry.numbers(&span);
        let older = call.attempt(|| directory.find(numbers.clone())).unwrap_or_default();
        // While the old directory lives, changing the record that it shares would copy it.
        drop(directory);
        self.fill(call, self.allocate_chunks(region, &all)?.as_slice())?;
        let newer = self.placed().map_or(Vec::new(), |placed| placed.find_pending(region, numbers));
        Ok(Survey {
            directory: Box::new(index::overlay(newer, older, |_| ())),
            span,
            plan: None,
            may_have_holes: false,
        })
    }

    /// # Collective
    /// Returns the plan, if there was an exchange that gave each aggregator a stretch, as that of filtered data does.
    fn move_data(
        &self,
        call: &mut Collective<'_>,
        job: &SharedWrite<'_>,
        survey: Survey<'_>,
        load: &mut Option<Load<'_, '_>>,
        medium: Option<&Disk>,
        filtered: &mut Filtered,
    ) -> Option<Plan> {
        let file = self.file;
        let team = call.team;
        let geometry = self.description.geometry();
        let Survey { directory, span, plan, .. } = survey;
        let route = if plan.is_some() || job.journaled {
            Route::Exchange
        } else {
            file.setup.site.route(job.summary, geometry, &job.span, Flow::Write)
        };
        self.with_chunks(medium, (&*directory, &job.grid.region), job.options.verify, |chunks| {
            // Then every rank has the same directory, and it is in memory.
            let is_plain = !geometry.filtered && !job.journaled && plan.is_none();
            let is_dense = job.summary.is_dense(&job.span);
            let by_stripes = is_plain
                && self.description.external.is_empty()
                && file.setup.site.writes_by_stripes(route, job.summary);
            let courses = by_stripes.then(|| Course::of_chunks(chunks, &span)).flatten();
            let route = if courses.is_some() { Route::Exchange } else { route };
            note_route(self, route, job.summary, plan.is_some());
            if is_plain && is_dense {
                let cut = |rank: u32| {
                    span.start + (u128::from(span.end - span.start) * u128::from(rank) / u128::from(team.size())) as u64
                };
                call.attempt(|| chunks.reserve(cut(team.rank())..cut(team.rank() + 1)));
            }
            if route != Route::Exchange {
                if let Some(Load::Buffer(outgoing)) = load {
                    let company = if route == Route::Direct { Company::Peers } else { Company::None };
                    call.attempt(|| direct::write(outgoing, chunks, &self.walk(span), company));
                }
                return None;
            }
            let mut follow = |schedule: &dyn Schedule, chunks: &mut Chunks<'_>| {
                let storing = Storing {
                    partial: job.summary.partial,
                    by_time: job.by_time,
                    existing_only: job.options.existing_only,
                    place: &mut |chunks| place_chunks(self.structural(), chunks),
                    site: &file.setup.site,
                    filtered,
                };
                exchange::write(call, schedule, load.as_mut().map(|load| load.supply()), chunks, storing);
            };
            if let Some(courses) = courses {
                courses
                    .iter()
                    .flat_map(|course| {
                        file.setup.site.deal(course, if is_dense { Density::Dense } else { Density::Sparse })
                    })
                    .for_each(|deal| follow(&deal, chunks));
                return None;
            }
            let unit =
                if geometry.filtered { Some(geometry.chunk) } else { job.journaled.then(|| self.description.cell()) };
            let plan = plan.unwrap_or_else(|| match unit {
                Some(unit) => file.setup.site.plan(
                    geometry,
                    span.start / unit * unit..span.end.next_multiple_of(unit),
                    Some(unit),
                    0,
                ),
                None => file.setup.site.plan(geometry, span.clone(), None, chunks.offset_of(span.start).unwrap_or(0)),
            });
            follow(&plan, chunks);
            Some(plan)
        })
    }

    /// # Collective
    /// Makes `total` new filtered chunks known: to every rank if they are few, and otherwise by a spill.
    fn enter(
        &mut self,
        call: &mut Collective<'_>,
        region: &Region,
        plan: &Plan,
        mut written: Vec<Run>,
        total: usize,
    ) -> Result<()> {
        let (file, team) = (self.file, call.team);
        // Space is reused, so an address may now hold another chunk.
        file.caches.chunks.borrow_mut().clear();
        if may_replicate(team, total) {
            let runs = team.reduce(written, index::concat);
            let discard = |addr, len| {
                if team.is_root() {
                    self.structural().space().discard(addr, len);
                }
            };
            return self.place(|placed| placed.add(region.clone(), runs, discard));
        }
        let (whole, chunk) = (self.description.grid_of_all().region, self.description.geometry().chunk);
        written.iter_mut().for_each(|run| run.first = whole.translate(region, run.first));
        let cut = &|rank| whole.translate(region, plan.start_for(rank) / chunk);
        spill(call, Some(Shard { dataset: self.addr, runs: written, cut }))?;
        *self = self.reload()?;
        Ok(())
    }
}
