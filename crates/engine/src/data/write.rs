//! A write by all ranks together.

use std::ops::Range;

use h5keel_format::Addr;
use h5keel_format::filter::Checksums;
use h5keel_format::selection::{Grid, Region};

use super::allocate::{Fresh, discard, union};
use super::later::{await_replaced, placeholders_for};
use crate::disk::Disk;
use crate::error::Result;
use crate::file::{Agreed, Collective, Structural, claim, claim_if_free};
use crate::index;
use crate::journal::View;
use crate::save::{Shard, spill};
use crate::target::{AgreedTarget, Checked, Survey, Target, may_replicate, missing, note_route, survey};
use crate::transfer::course::Course;
use crate::transfer::exchange::{self, Filtered, Storing};
use crate::transfer::packed::{Batches, Placement};
use crate::transfer::plan::{Plan, Route, Schedule, Summary};
use crate::transfer::stripes::Density;
use crate::transfer::{
    Bytes, Chunks, Company, Converter, Flow, MOST_HELD, Outgoing, Run, Supply, TOLD_STARTS, Window, direct,
};

/// The most filtered chunks that one rank writes before they are entered in the index.
const CHUNKS_PER_PASS: u64 = 1 << 16;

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

/// Comes before the agreement that opens a write. Rank 0 reserves a new dataset's space, if its own part looks like
/// an even share of all. Afterwards a peer could get to the file first, and would write at half the speed.
pub fn reserve_ahead(target: &Target<'_>, mine: &Summary) {
    let (file, description) = (target.file, &target.description);
    if let (true, Some(addr), Ok(len)) = (file.team.is_root(), target.plain_address(), description.len())
        && len >= Disk::WORTH_RESERVING
        && file.setup.site.reserves_at_once(len)
        && description.geometry().bytes(mine.elements) / 7 >= len / u64::from(file.team.size()) / 8
        && target.is_unsaved()
    {
        file.disk().reserve(addr, len);
    }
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
    let is_needed = summary.needs_write_of(call.team.rank());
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
        self.file.local.chunks.forget(self.addr);
        let mut unfilled = Vec::new();
        self.store_in_passes(call, job, load, (medium.as_ref(), &mut unfilled)).inspect_err(|error| {
            self.file.local.note_lost_data(error);
            // It notes its own failure.
            let _ = self.fill(&mut call.step(), &unfilled);
        })
    }

    /// # Collective
    /// Fills new storage. If the `job` is to write every element of it, it goes to the `unfilled`, in case that fails.
    fn prepare(
        &self,
        call: &mut Collective<'_>,
        job: &SharedWrite<'_>,
        fresh: Option<Fresh>,
        unfilled: &mut Vec<Fresh>,
    ) -> Result<()> {
        let Summary { ranks, runs, elements, partial, .. } = **job.summary;
        let all = job.grid.region.count().saturating_mul(self.description.geometry().chunk);
        if !job.journaled && !partial && ranks == 1 && runs == 1 && elements == all {
            unfilled.extend(fresh);
            return Ok(());
        }
        self.fill(call, fresh.as_slice())
    }

    fn store_in_passes(
        &mut self,
        call: &mut Collective<'_>,
        job: &SharedWrite<'_>,
        mut load: Option<Load<'_, '_>>,
        (medium, unfilled): (Option<&Disk>, &mut Vec<Fresh>),
    ) -> Result<()> {
        let geometry = self.description.geometry();
        let summary = job.summary;
        let fresh = self.allocate_contiguous()?;
        self.prepare(call, job, fresh, unfilled)?;

        let mut from = job.span.start;
        let mut filtered = Filtered::default();
        if geometry.filtered && !job.options.existing_only {
            let Range { start: first, end } = geometry.numbers(&job.span);
            await_replaced(call, self, &job.grid.region, first..end)?;
            let addr = placeholders_for(call, self, end - first, geometry.bytes(summary.elements))?;
            filtered.placeholders = addr.map(|addr| Run::placeholders_at(addr, first, end - first));
        }
        let mut has_refusal = false;
        loop {
            let most = if geometry.filtered { CHUNKS_PER_PASS * u64::from(call.team.size()) } else { u64::MAX };
            let end = job.span.end.min((from / geometry.chunk).saturating_add(most).saturating_mul(geometry.chunk));
            let mut survey = survey(call, self, &job.grid.region, from..end, Flow::Write)?;
            if survey.may_have_holes && !job.options.existing_only {
                let supply = load.as_mut().map(|load| &*load.supply());
                survey = self.allocate_on_write(call, job, survey, supply, unfilled)?;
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
            if total > 0 {
                // A spill gives the dataset another index, and may free the old one.
                *self = self.reload()?;
            }
        }
        // The chunks that the filters took are in the file by now.
        call.attempt(|| filtered.refusal.map_or(Ok(()), Err));
        if has_refusal { call.check() } else { Ok(()) }
    }

    /// # Collective
    fn allocate_on_write<'s>(
        &self,
        call: &mut Collective<'_>,
        job: &SharedWrite<'_>,
        survey: Survey<'s>,
        supply: Option<&dyn Supply>,
        unfilled: &mut Vec<Fresh>,
    ) -> Result<Survey<'s>> {
        let (geometry, region) = (self.description.geometry(), &job.grid.region);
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
        self.prepare(call, job, self.allocate_chunks(region, &all)?, unfilled)?;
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
                call.attempt(|| chunks.reserve(file.setup.site.share_to_reserve(team.rank(), geometry, &span)));
            }
            if route != Route::Exchange {
                if let Some(Load::Buffer(outgoing)) = load {
                    let company = if route == Route::Direct { Company::Peers } else { Company::None };
                    call.attempt(|| direct::write(outgoing, chunks, &self.walk(span), company, None));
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
            let room = match job.by_time {
                // All of such a window is read, and a wider one could meet a damaged chunk that nobody writes.
                _ if job.summary.partial => 0,
                true => Window::share_by_time(MOST_HELD, geometry.element),
                false => MOST_HELD,
            };
            let appetite = |elements| chunks.appetite(Flow::Write, elements).min(room);
            let plan = exchange::widen(team, &file.setup.site, plan, (geometry, job.summary.elements), appetite);
            follow(&plan, chunks);
            Some(plan)
        })
    }

    /// # Collective
    /// Makes `total` new filtered chunks known: to every rank if they are few, and otherwise by a spill.
    fn enter(
        &self,
        call: &mut Collective<'_>,
        region: &Region,
        plan: &Plan,
        mut written: Vec<Run>,
        total: usize,
    ) -> Result<()> {
        let (file, team) = (self.file, call.team);
        file.local.chunks.forget(self.addr);
        if may_replicate(team, total) {
            let runs = team.reduce(written, index::concat);
            let discard = |addr, len| discard(self.structural(), addr, len);
            return self.place(|placed| placed.add(region.clone(), runs, discard));
        }
        let (whole, chunk) = (self.description.grid_of_all().region, self.description.geometry().chunk);
        written.iter_mut().for_each(|run| run.first = whole.translate(region, run.first));
        let cut = &|rank| whole.translate(region, plan.start_for(rank) / chunk);
        spill(call, Some(Shard { dataset: self.addr, runs: written, cut }))
    }
}
