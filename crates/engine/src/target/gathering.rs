//! Independent writes of short runs. A rank cannot simply fill the gaps between its runs, since a peer may be writing there.
//!
//! On one node's own disk, where a lock is cheap and sure, the ranks take *turns* at what they write. Elsewhere a rank
//! *gathers* such writes in its journal, and the replay joins them with those of its peers. Once one rank has gathered a
//! write to a dataset, all independent writes to it are gathered until the replay, which would otherwise undo them.

use h5keel_protocol::Rank;

use super::private::Target;
use crate::error::Result;
use crate::journal::Beacon;
use crate::transfer::plan::Summary;

/// A smaller dataset is not worth a lock, or a look at its beacon, in every independent transfer.
const SMALLEST: u64 = 64 << 10;

/// A replay holds a whole cell in memory, and 8 more bytes for each element.
const LARGEST_CELL: u64 = 32 << 20;

/// Every gathered write reads a notice of each rank, and every other one reads the same beacon. A larger job would
/// swamp a server with those.
const MOST_RANKS: Rank = 4096;

/// Whether the ranks may write short runs of this dataset in place. That is alike on all of them, as is all below, from
/// one agreement to the next.
fn may_have_short_runs(target: &Target<'_>) -> bool {
    let description = &target.description;
    let most = || description.extent.max().iter().fold(1, |product: u64, dim| product.saturating_mul(*dim));
    target.has_peers()
        && description.extent.rank() > 1
        && !target.has_no_place()
        && description.external.is_empty()
        && description.geometry().bytes(most()) >= SMALLEST
}

/// Whether each rank that writes to this dataset alone takes a turn for that.
pub fn takes_turns(target: &Target<'_>) -> bool {
    may_have_short_runs(target) && target.file.setup.has_cheap_locks
}

/// The dataset's beacon, if writes to it may be gathered. Only the file's owner can replay them.
fn beacon(target: &Target<'_>) -> Option<Beacon> {
    let (file, description) = (target.file, &target.description);
    let may_gather = may_have_short_runs(target)
        && !file.setup.has_cheap_locks
        && file.is_owner()
        && file.team.size() <= MOST_RANKS
        && description.cell().saturating_mul(description.datatype.size() as u64 + 8) <= LARGEST_CELL;
    may_gather.then(|| if target.is_unsaved() { Beacon::InAnchor(target.addr) } else { Beacon::OnBoard(target.addr) })
}

/// Whether any rank may have gathered writes to this dataset.
pub fn is_gathering(target: &Target<'_>) -> Result<bool> {
    beacon(target).map_or(Ok(false), |beacon| target.file.local.journal.borrow().is_lit(&target.file.disk(), beacon))
}

/// Whether this rank is to gather an independent write, which the `summary` describes.
pub fn gathers(target: &Target<'_>, summary: &Summary) -> Result<bool> {
    let Some(beacon) = beacon(target) else { return Ok(false) };
    let (journal, disk) = (target.file.local.journal.borrow(), target.file.disk());
    let gains = target.file.setup.site.gains_by_gathering(summary, target.description.geometry());
    Ok(journal.is_lit(&disk, beacon)? || gains && journal.light(&disk, beacon)?)
}
