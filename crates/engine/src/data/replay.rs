//! Puts the ranks' journals in the file, through the collective path.

use std::collections::BTreeMap;

use h5keel_format::Addr;
use h5keel_format::datatype::{Conversion, HeapSink};
use h5keel_format::filter::Checksums;
use h5keel_format::global_heap::{Builder, Plan};
use h5keel_format::message::Layout;
use h5keel_io::{Memory, Mode};
use serde_bytes::ByteBuf;

use super::write::{Load, Options, SharedWrite};
use crate::disk::Disk;
use crate::error::Result;
use crate::file::{Agreed, Collective, Fetcher, claim, relocate};
use crate::journal::{Journal, Outline, View};
use crate::save::cover;
use crate::target::{AgreedTarget, Target};
use crate::transfer::exchange::{self, Filtered, Storing};
use crate::transfer::parcel;

/// # Collective
/// A dataset that fails does not hold back the others.
pub fn replay(call: &Collective<'_>) -> Result<()> {
    let file = call.file();
    let journal = &file.local.journal;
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
    let mut outcome = Ok(());
    for dataset in all {
        let _span = file.team.meter.replay(dataset.0);
        outcome = outcome.and(replay_dataset(&mut call.step(), &dataset));
    }
    journal.borrow_mut().clear();
    outcome.inspect_err(|error| file.local.note_lost_data(error))
}

/// # Collective
fn replay_dataset(call: &mut Collective<'_>, dataset: &Agreed<(Addr, Outline)>) -> Result<()> {
    let file = call.file();
    file.check_writable()?;
    claim(call)?;
    let (addr, outline) = &**dataset;
    let target = &mut AgreedTarget::load(call.structural(), *addr)?;
    let summary = &dataset.map(|(_, outline)| outline.summary.clone());
    let (grid, span) = target.description.grid(summary.bounds.as_ref().expect("nothing empty is journaled"))?;
    let cell = target.description.cell();
    let is_compact = matches!(target.description.layout, Layout::Compact(_));
    let span = span.start / cell * cell..span.end;
    if target.description.datatype.has_heap_data() {
        place_heap_data(call, target, &mut file.local.journal.borrow_mut())?;
    }
    // These elements are overwritten where a reader, or the next program after a kill, can find them.
    let is_exposed = !is_compact && !target.description.is_filtered() && file.space().is_public(target.addr);
    if is_exposed && target.leads_to_heap() {
        cover(call)?;
    }
    let journal = file.local.journal.borrow();
    let mine = Some(journal.view(target.addr, &grid, cell, span.clone())).filter(|view| !view.is_empty());
    let by_time = summary.ranks > 1 || outline.has_stored_chunks;
    let verify = if outline.skips_checksums { Checksums::Skip } else { Checksums::Verify };
    let options = Options { verify, existing_only: false };
    let job = SharedWrite { summary, grid: &grid, span, journaled: true, by_time, options };
    if is_compact { store_compact(call, target, &job, mine) } else { target.store(call, &job, mine.map(Load::Journal)) }
}

/// # Collective
/// Each rank writes its variable-length data in collections of its own, and makes its parcels lead there.
fn place_heap_data(call: &mut Collective<'_>, target: &AgreedTarget<'_>, journal: &mut Journal) -> Result<()> {
    let file = target.file;
    let mut plan = Plan::new(file.widths());
    let measured = call.attempt(|| relocate_parcels(target, journal, &mut plan, Pass::Measure));
    let mut space = call.structural().space();
    let (addr, end) = call.team.stack(measured.map_or(0, |()| plan.total_len()), |total| {
        (if total > 0 { space.any(total) } else { 0 }, space.end())
    });
    space.follow(end);
    drop(space);
    call.attempt(|| {
        let mut builder = Builder::new(addr, file.widths());
        relocate_parcels(target, journal, &mut builder, Pass::Move)?;
        file.disk().write(addr, &builder.finish())
    });
    file.metadata.forget_private();
    call.check()
}

/// The data is gone through twice: to learn how much room it needs, and to put it there.
#[derive(PartialEq)]
enum Pass {
    Measure,
    Move,
}

fn relocate_parcels(target: &Target<'_>, journal: &mut Journal, sink: &mut dyn HeapSink, pass: Pass) -> Result<()> {
    let Journal { log, datasets, blobs, .. } = journal;
    let relocation = Conversion::relocating(&target.description.datatype)?;
    let mut bytes = Vec::new();
    for slot in datasets.get_mut(&target.addr).into_iter().flat_map(|pending| pending.slots()) {
        bytes.clear();
        log.fetch(*slot, &mut bytes)?;
        let source = &mut Fetcher {
            file: target.file,
            detached: |index, out: &mut Vec<u8>| Some(log.fetch(*blobs.get(index)?, out)),
        };
        parcel::edit(&mut bytes, relocation.src_size(), |_, elements| relocate(&relocation, elements, source, sink))?;
        if pass == Pass::Move {
            *slot = log.append(&bytes)?;
        }
    }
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
