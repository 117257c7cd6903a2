//! Choosing how much each rank writes.

use std::time::Duration;

use h5keel_common::tool::News;

use super::job::Job;
use super::size::{Bytes, Size};
use super::tried::Tried;
use super::{rates, system};

/// Every size is a multiple of this, so that ranks' plain writes share no page.
const STEP: u64 = 64 << 10;

/// The most that is chosen for a user who names no size.
const MOST_UNASKED: u64 = 256 << 20;

/// A size is enough if plain calls take this long to write it. The trials move about ten times as much.
const LONG_ENOUGH: Duration = Duration::from_millis(750);

/// What the trials whose size is fixed need, in the file system and in each rank's memory.
const FIXED: u64 = 8 << 20;

/// # Collective
/// The size that was asked for, or else the largest that may be chosen. Refuses one for which there is no room.
pub fn most(job: &Job<'_>) -> Tried<u64> {
    let space = job.on_root(|| system::free_space(&job.scratch)).unwrap_or(u64::MAX);
    let memory = job.leads_a_node().then(system::free_memory).flatten();
    let memory = job.reduce(memory.map_or(u64::MAX, |all| all / u64::from(job.team.topology.members)), u64::min);
    // Some file systems free a removed file's space only later, and some keep their files in memory.
    let modest = MOST_UNASKED.min(space / 16 / job.ranks()).min(memory / 8);
    let size = job.plan.size.unwrap_or(modest).max(STEP) / STEP * STEP;

    let each = size.saturating_add(size / 16);
    let ranks = job.ranks();
    let in_all = each.max(4 * STEP).saturating_mul(ranks).saturating_add(FIXED);
    let advice = if size > STEP { "Give a smaller --size, or use fewer ranks" } else { "Use fewer ranks" };
    if in_all > space {
        let [size, in_all, space] = [size, in_all, space].map(Bytes);
        return Err(format!(
            "{size} a rank needs {in_all} of free space, and there is {space}. {advice}, or make room."
        ));
    }
    if each.saturating_add(FIXED) > memory {
        let [size, memory] = [size, memory].map(Bytes);
        return Err(format!(
            "{size} a rank does not fit in memory: one node has {memory} for each. {advice} on a node."
        ));
    }
    Ok(size)
}

/// # Collective
/// Unless a size was asked for, it grows until the file system takes a moment over it.
pub fn choose(job: &Job<'_>, most: u64) -> Size {
    let was_asked = job.plan.size.is_some();
    let mut bytes = if was_asked { most } else { STEP };
    // A write that fails here fails in a trial too, which reports it.
    while bytes < most {
        match rates::time_plain_write(job, &format!("size-{bytes}"), bytes) {
            Ok(time) if time < LONG_ENOUGH => bytes = most.min(bytes * if time < LONG_ENOUGH / 4 { 4 } else { 2 }),
            _ => break,
        }
        job.sweep();
    }
    job.sweep();
    let whence = if was_asked { "as --size asks" } else { "chosen to be quick; --size sets another" };
    job.tell(News::Heading(format!("The trials have up to {} a rank, {whence}.", Bytes(bytes))));
    Size { bytes, was_asked }
}
