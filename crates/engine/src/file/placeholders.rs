//! Chunks that are filtered in the background: how all ranks give them placeholders, and later learn their places.

use std::rc::Rc;

use h5keel_format::Addr;

use super::collective::Collective;
use super::owner::File;
use super::structural::Structural;
use crate::background::FIRST_PLACEHOLDER;
use crate::error::Result;
use crate::space::{Loan, Places};
use crate::transfer::Run;

/// Every rank comes to hold a run for each placeholder, so no more are out at a time.
const MOST: u64 = 1 << 17;

/// # Collective
/// Returns the first of `count` new placeholders, if all ranks are `willing` and the file would be no larger for it.
pub fn take_placeholders(call: &Collective<'_>, count: u64, willing: bool) -> Result<Option<Addr>> {
    let (file, change) = (call.file(), call.structural());
    let is_cramped = file.replica().placeholders + count > MOST;
    let has_dropped = file.space().loan.as_ref().is_some_and(Loan::has_dropped);
    let (willing, has_dropped) = *call.pool((willing, has_dropped), |lower, upper| (lower.0 & upper.0, lower.1));
    if !willing || count > MOST {
        return Ok(None);
    }
    if is_cramped || has_dropped {
        learn_places(call)?;
    }
    let first = FIRST_PLACEHOLDER + file.replica().placeholders;
    let lent_end = call.step().by_root(|| {
        let (disk, space) = (file.disk(), &mut *change.space());
        let Some(backlog) = disk.backlog.get().filter(|_| space.suits_threads()) else { return Ok(None) };
        space.lend(backlog.register(), first + count).map(|()| Some(space.end()))
    })?;
    let Some(end) = lent_end else { return Ok(None) };
    change.space().follow(end);
    change.replica().placeholders += count;
    Ok(Some(first))
}

/// # Collective
/// Waits for the threads of all ranks, and puts places where the record of chunks has placeholders.
pub fn learn_places(call: &Collective<'_>) -> Result<()> {
    let (file, change) = (call.file(), call.structural());
    if file.replica().placeholders == 0 {
        return Ok(());
    }
    let told = call.step().by_root(|| await_threads(file).and_then(|()| change.space().take_back()));
    let places = told.inspect_err(|error| file.local.break_off(error))?;
    change.space().follow(places.end);
    change.replica().placeholders = 0;
    enter_places(change, &places);
    Ok(())
}

/// Puts the `places` where the record of chunks has placeholders. Rank 0 does so alone only in the commit of a close.
pub fn enter_places(change: Structural<'_>, places: &Places) {
    let local = &change.file().local;
    for placed in change.replica().placed.values_mut().filter(|placed| placed.has_placeholders()) {
        local.lose_weight(placed.weight());
        Rc::make_mut(placed).replace_placeholders(places);
        local.gain_weight(placed.weight());
    }
}

/// For this rank alone: the `runs`, with places for their placeholders. It waits until those chunks are in the file.
pub fn with_places(file: &File, runs: Vec<Run>) -> Result<Vec<Run>> {
    if file.replica().placeholders == 0 {
        return Ok(runs);
    }
    let disk = file.disk();
    let Some(backlog) = disk.backlog.get() else { return Ok(runs) };
    let mut placed = Vec::new();
    for run in runs {
        match run.placeholders() {
            Some(placeholders) => placed.extend(run.at(&backlog.entries(placeholders)?)),
            None => placed.push(run),
        }
    }
    Ok(placed)
}

/// For this rank alone: the end of the file, if threads move it. It waits until they are done.
pub fn present_end(file: &File) -> Option<Addr> {
    (file.replica().placeholders > 0).then(|| await_threads(file).ok())??;
    file.disk().backlog.get()?.register().end().ok()
}

fn await_threads(file: &File) -> Result<()> {
    let all = FIRST_PLACEHOLDER..FIRST_PLACEHOLDER + file.replica().placeholders;
    file.disk().backlog.get().map_or(Ok(()), |backlog| backlog.settle(all))
}
