//! A write by one rank alone: into the chunk cache, the file or its journal.

use h5keel_format::datatype::Heaps;
use h5keel_format::filter::Checksums;

use super::cached::Cached;
use super::replay::replay;
use super::write::{Options, Share, write_together};
use crate::error::Result;
use crate::file::{Alone, claim_if_free};
use crate::journal::{Audience, Outline};
use crate::target::{AgreedTarget, Checked, Request, Target, gathers, missing, takes_turns};
use crate::transfer::{Bytes, Company, Flow, Outgoing, direct};

/// A serial file's filtered writes that the chunk cache has no room for wait in the journal if they are smaller than
/// this, since more of their chunks may follow.
const WORTH_FILTERING: u64 = 1 << 20;

/// Writes this rank's selection, straight to the file where its elements have a place, and otherwise to the journal.
pub fn write_alone(
    mut target: Target<'_>,
    request: &Request<'_>,
    memory: Bytes<'_>,
    checked: Checked,
    options: Options,
    audience: Audience,
) -> Result<()> {
    let file = target.file;
    let geometry = target.description.geometry();
    let summary = &checked.summary;
    let Some(bounds) = &summary.bounds else { return Ok(()) };
    let (grid, span) = target.description.grid(bounds)?;
    // Once a filtered dataset has a journal, all its writes go there, or the replay would undo them.
    let is_journaled = file.local.journal.borrow().datasets.contains_key(&target.addr);
    let must_wait = target.needs_journal() || geometry.filtered && is_journaled;
    let converter = || request.converter(file, Flow::Write, Heaps::default());
    if let Some(alone) = Alone::of(file) {
        if must_wait || geometry.filtered {
            target.description.check_indexable()?;
            alone.call().structural().claim()?;
        } else {
            claim_if_free(&mut alone.call())?;
        }
        if !is_journaled
            && let Some(cached) = Cached::admit(&mut target, (summary, &span), Flow::Write, (options.verify, true))?
        {
            let mapping = checked.mapping(&grid)?;
            return target.detaching((request, memory), mapping, |outgoing| cached.write(outgoing, &grid));
        }
        // A lone rank can allocate, so it needs the journal only to gather small writes to filtered chunks.
        if !must_wait && (!geometry.filtered || geometry.bytes(summary.elements) >= WORTH_FILTERING) {
            let summary = summary.clone();
            let share = Share { checked, memory, converter: &mut converter() };
            let target = &mut AgreedTarget::alone(alone, target);
            return write_together(&mut alone.call(), target, &alone.agree(summary), Some(share), options);
        }
    }
    let medium = target.medium(Flow::Write)?;
    let skips_checksums = options.verify == Checksums::Skip;
    let outline = || Outline { summary: summary.clone(), has_stored_chunks: false, skips_checksums };
    let mapping = checked.mapping(&grid)?;
    if target.has_no_place() || audience == Audience::Peers && gathers(&target, summary)? {
        target.write_to_journal((request, memory), (mapping, &grid), outline(), audience, |_| true)?;
        // The cache is closed to a dataset while it has a journal, and small transfers of these would be slow.
        return Alone::of(file).filter(|_| target.needs_journal()).map_or(Ok(()), |alone| replay(&alone.call()));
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
    let take_turn = |addresses, turn| file.local.journal.borrow().take_turn_at(addresses, turn);
    let turns = takes_turns(&target).then_some(&take_turn as _);
    let written = target.with_chunks(medium.as_ref(), (&*directory, &grid.region), options.verify, |chunks| {
        if summary.is_dense(&span) {
            chunks.reserve(span.clone())?;
        }
        direct::write(&mut outgoing, chunks, &target.walk(span), Company::Peers, turns)
    });
    written.inspect_err(|error| file.local.note_lost_data(error))
}
