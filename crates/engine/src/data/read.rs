//! Reading: by one rank alone, which sees the journals, or by all together.

use std::ops::Range;

use h5keel_format::filter::Checksums;
use h5keel_format::selection::Grid;

use super::cached::Cached;
use crate::error::Result;
use crate::file::{Agreed, Collective};
use crate::target::{AgreedTarget, Borrowed, Checked, Survey, Target, note_route, survey};
use crate::transfer::direct::Walk;
use crate::transfer::plan::{Route, Summary};
use crate::transfer::{BytesMut, Chunks, Converter, Flow, Incoming, Supply, direct, exchange};

/// A rank's own read takes windows that feed its threads, unless the user has set their size.
fn walk(target: &Target<'_>, chunks: &Chunks<'_>, span: Range<u64>, checked: &Checked) -> Walk {
    let mut walk = target.walk(span);
    if target.file.setup.site.round.is_none() {
        walk.round = walk.round.max(chunks.appetite_at(walk.span.start, checked.summary.elements));
    }
    walk
}

/// A read in which this rank finds its own chunks. The `pending` writes are laid over what the file holds.
fn read_uncached(
    target: &Target<'_>,
    checked: &Checked,
    (grid, span): (&Grid, Range<u64>),
    incoming: &mut Incoming<'_, '_>,
    pending: Option<&mut dyn Supply>,
    verify: Checksums,
) -> Result<()> {
    let medium = target.medium(Flow::Read)?;
    let overlay = pending.map(|pending| (pending as _, target.description.cell()));
    target.with_chunks(medium.as_ref(), (&*target.directory(&grid.region), &grid.region), verify, |chunks| {
        direct::read(incoming, chunks, &walk(target, chunks, span, checked), overlay)
    })
}

/// This rank's part of a collective read, for which it needs nothing from its peers.
fn read_own_part(
    target: &Target<'_>,
    checked: &Checked,
    memory: BytesMut<'_>,
    converter: &mut Converter<'_>,
    verify: Checksums,
) -> Result<()> {
    let Some(bounds) = &checked.summary.bounds else { return Ok(()) };
    let (grid, span) = target.description.grid(bounds)?;
    let incoming = &mut Incoming { mapping: checked.mapping(&grid)?, memory, converter };
    read_uncached(target, checked, (&grid, span), incoming, None, verify)?;
    target.check_still_there(&grid.region, &bounds.1)
}

/// Unless it `may_store`, it changes nothing in the file, not even to make room in the chunk cache.
pub(crate) fn read_alone(
    target: Target<'_>,
    checked: &Checked,
    memory: BytesMut<'_>,
    converter: &mut Converter<'_>,
    borrowed: &Borrowed,
    (verify, may_store): (Checksums, bool),
) -> Result<()> {
    let Some(bounds) = &checked.summary.bounds else { return Ok(()) };
    let reads = target.file.disk().reads();
    let target = &mut target.caught_up()?.unwrap_or(target);
    let (grid, span) = target.description.grid(bounds)?;
    let incoming = &mut Incoming { mapping: checked.mapping(&grid)?, memory, converter };
    let is_journaled = target.file.local.journal.borrow().has_dataset(target.addr);
    if !is_journaled
        && let Some(cached) = Cached::admit(target, (&checked.summary, &span), Flow::Read, (verify, may_store))?
    {
        cached.read(incoming, &grid)?;
    } else {
        target.with_pending(&grid, span.clone(), borrowed, |pending| {
            read_uncached(target, checked, (&grid, span), incoming, pending, verify)
        })?;
    }
    // What came from this rank's caches was checked when it was read.
    if reads == target.file.disk().reads() { Ok(()) } else { target.check_still_there(&grid.region, &bounds.1) }
}

/// # Collective
pub(crate) fn read_together(
    call: &mut Collective<'_>,
    target: &AgreedTarget<'_>,
    summary: &Agreed<Summary>,
    checked: &Checked,
    memory: BytesMut<'_>,
    converter: &mut Converter<'_>,
    verify: Checksums,
) -> Result<()> {
    let Some(bounds) = &summary.bounds else { return Ok(()) };
    let (grid, whole) = target.description.grid(bounds)?;
    let site = &target.file.setup.site;
    let geometry = target.description.geometry();
    let route = site.route(summary, geometry, &whole, Flow::Read);
    // No server is there to be spared, so each rank reads its own part of the index too.
    if site.local && route == Route::Direct && target.description.chunked().is_some() {
        note_route(target, route, summary, false);
        call.attempt(|| read_own_part(target, checked, memory, converter, verify));
        return call.check();
    }
    let medium = call.attempt(|| target.medium(Flow::Read)).flatten();
    let mapping = (checked.summary.elements > 0).then(|| call.attempt(|| checked.mapping(&grid))).flatten();
    let mut incoming = mapping.map(|mapping| Incoming { mapping, memory, converter });
    let mut from = whole.start;
    loop {
        let Survey { directory, span, plan, .. } = survey(call, target, &grid.region, from..whole.end, Flow::Read)?;
        let route = if plan.is_some() { Route::Exchange } else { route };
        note_route(target, route, summary, plan.is_some());
        let until = span.end;
        target.with_chunks(medium.as_ref(), (&*directory, &grid.region), verify, |chunks| {
            match (route, &mut incoming) {
                (Route::Exchange, incoming) => {
                    let plan = plan.unwrap_or_else(|| match geometry.filtered {
                        true => {
                            site.plan(geometry, geometry.positions(geometry.numbers(&span)), Some(geometry.chunk), 0)
                        }
                        false => site.plan(geometry, span.clone(), None, chunks.offset_of(span.start).unwrap_or(0)),
                    });
                    let appetite = |elements| chunks.appetite(Flow::Read, elements);
                    let plan = exchange::widen(call.team, site, plan, (geometry, summary.elements), appetite);
                    exchange::read(call, &plan, incoming.as_mut(), chunks);
                }
                (Route::Broadcast, incoming) => {
                    exchange::broadcast(call, span, site.round(), incoming.as_mut(), chunks)
                }
                (_, Some(incoming)) => {
                    _ = call.attempt(|| direct::read(incoming, chunks, &walk(target, chunks, span, checked), None))
                }
                (_, None) => {}
            }
        });
        if call.team.is_root() {
            call.attempt(|| target.check_still_there(&grid.region, &bounds.1));
        }
        let next = incoming.as_ref().filter(|_| until < whole.end).and_then(|incoming| incoming.mapping.next(until));
        let (next, outcome) = call.agree(next, |a, b| a.into_iter().chain(b).min());
        let Some(next) = outcome.map(|()| next)? else { return Ok(()) };
        from = next;
    }
}
