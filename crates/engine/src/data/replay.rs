//! Puts the ranks' journals in the file, through the collective path, and first the writes in a serial file's chunk cache.

use std::collections::BTreeMap;

use h5keel_format::Addr;
use h5keel_format::filter::Checksums;
use h5keel_format::global_heap::HeapId;
use h5keel_format::message::Layout;
use h5keel_io::{Memory, Mode};
use serde_bytes::ByteBuf;

use super::heap::{HeapData, note_dead, objects_under};
use super::write::{Load, Options, SharedWrite};
use super::write_back::write_back_all;
use crate::disk::Disk;
use crate::error::Result;
use crate::file::{Agreed, Alone, Collective, claim};
use crate::journal::{Outline, View};
use crate::save::cover;
use crate::target::AgreedTarget;
use crate::transfer::exchange::{self, Filtered, Storing};

/// # Collective
/// A dataset that fails does not hold back the others.
pub fn replay(call: &Collective<'_>) -> Result<()> {
    let file = call.file();
    let journal = &file.local.journal;
    let (few, mut outcome) = Alone::of(file).map_or((None, Ok(())), write_back_all);
    journal.borrow_mut().forget_peers();
    let mine: BTreeMap<Addr, Outline> =
        journal.borrow().datasets.iter().map(|(addr, pending)| (*addr, pending.outline.clone())).collect();
    let all = call.pool(mine, |mut lower, upper| {
        for (addr, outline) in upper {
            let merged = lower.remove(&addr).unwrap_or_default().merge(outline);
            lower.insert(addr, merged);
        }
        lower
    });
    let mut heap = HeapData::new(file);
    let mut ready = Vec::new();
    for dataset in all {
        let measured = prepare(&mut call.step(), dataset.0, &mut heap);
        ready.extend(measured.is_ok().then_some(dataset));
        outcome = outcome.and(measured);
    }
    let is_wasteful = heap.is_wasteful();
    let mut written = heap.place(&mut call.step());
    for dataset in ready {
        let _span = file.team.meter.replay(dataset.0);
        let written = written.as_mut().ok().map(|written| written.remove(&dataset.0).unwrap_or_default());
        outcome = outcome.and(replay_dataset(&mut call.step(), &dataset, written));
    }
    journal.borrow_mut().clear();
    few.filter(|_| is_wasteful).into_iter().for_each(|few| file.local.garbage.borrow_mut().elements.add(few));
    written.and(outcome).inspect_err(|error| file.local.note_lost_data(error))
}

/// # Collective
fn prepare<'f>(call: &mut Collective<'f>, dataset: Addr, heap: &mut HeapData<'f>) -> Result<()> {
    call.file().check_writable()?;
    claim(call)?;
    let target = AgreedTarget::load(call.structural(), dataset)?;
    target.allocate_late(call)?;
    heap.add(call, target)
}

/// # Collective
/// `written` are the heap objects that this rank has made for the dataset, or `None` if they could not be placed.
fn replay_dataset(
    call: &mut Collective<'_>,
    dataset: &Agreed<(Addr, Outline)>,
    written: Option<Vec<HeapId>>,
) -> Result<()> {
    let file = call.file();
    file.check_writable()?;
    let (addr, outline) = &**dataset;
    let target = &mut AgreedTarget::load(call.structural(), *addr)?;
    let datatype = target.description.datatype.clone();
    if datatype.has_heap_data() && written.is_none() {
        return Ok(());
    }
    let summary = &dataset.map(|(_, outline)| outline.summary.clone());
    let (grid, span) = target.description.grid(summary.bounds.as_ref().expect("nothing empty is journaled"))?;
    let cell = target.description.cell();
    let is_compact = matches!(target.description.layout, Layout::Compact(_));
    let span = span.start / cell * cell..span.end;
    // These elements are overwritten where a reader, or the next program after a kill, can find them.
    let is_exposed = !is_compact && !target.description.is_filtered() && file.space().is_public(target.addr);
    if is_exposed && datatype.leads_to_heap() {
        cover(call)?;
    }
    let journal = file.local.journal.borrow();
    let view = || journal.view(*addr, &grid, cell, span.clone());
    let old = datatype.has_heap_data().then(|| objects_under(target, &grid, &mut view()));
    let mine = Some(view()).filter(|view| !view.is_empty());
    let by_time = summary.ranks > 1 || outline.has_stored_chunks;
    let verify = if outline.skips_checksums { Checksums::Skip } else { Checksums::Verify };
    let options = Options { verify, existing_only: false };
    let job = SharedWrite { summary, grid: &grid, span: span.clone(), journaled: true, by_time, options };
    if is_compact {
        file.local.chunks.forget(*addr);
        store_compact(call, target, &job, mine)?;
    } else {
        target.store(call, &job, mine.map(Load::Journal))?;
    }
    let Some(old) = old else { return Ok(()) };
    // What cannot be read is left where it is.
    let mut dead = old.unwrap_or_default();
    if !file.team.is_solo() || summary.partial {
        dead.extend(written.into_iter().flatten());
        // A spill may have given the dataset another index, and the old one leads to the old elements.
        *target = target.reload()?;
        dead = objects_under(target, &grid, &mut view()).map(|live| &dead - &live).unwrap_or_default();
    }
    note_dead(call, dead);
    Ok(())
}

/// # Collective
/// Compact data is part of the header, which every rank holds. Rank 0 takes all the writes, and tells the result.
fn store_compact(
    call: &mut Collective<'_>,
    target: &mut AgreedTarget<'_>,
    job: &SharedWrite<'_>,
    mut mine: Option<View<'_>>,
) -> Result<()> {
    let (Layout::Compact(old), geometry) = (&target.description.layout, target.description.geometry()) else {
        unreachable!()
    };
    let memory = Memory::from(old.clone());
    let medium = Disk::in_memory(memory.clone(), &target.file.setup.name, Mode::Write)?;
    let plan = target.file.setup.site.plan(geometry, 0..geometry.chunk, Some(geometry.chunk), 0);
    let storing = Storing {
        partial: job.summary.partial,
        by_time: job.by_time,
        existing_only: false,
        place: &mut |_| unreachable!("compact data is not filtered"),
        site: &target.file.setup.site,
        filtered: &mut Filtered::default(),
    };
    target.with_chunks(
        Some(&medium),
        (&*target.directory(&job.grid.region), &job.grid.region),
        Checksums::Verify,
        |chunks| {
            exchange::write(call, &plan, mine.as_mut().map(|view| view as _), chunks, storing);
        },
    );
    let mine = call.team.is_root().then(|| ByteBuf::from(memory.take()));
    let (merged, outcome) = call.agree(mine, Option::or);
    outcome?;
    target.describe(|description| description.layout = Layout::Compact(merged.unwrap_or_default().into_vec()))
}
