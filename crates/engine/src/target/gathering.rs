//! Independent writes of short runs. A rank cannot fill the gaps between its runs, since a peer may be writing there.
//! So it *gathers* such writes in its journal, and the replay joins them with those of its peers.
//!
//! Once one rank has gathered a write to a dataset, all independent writes to it are gathered until the replay, which
//! would otherwise undo them.

use super::private::Target;
use crate::error::Result;
use crate::transfer::plan::Summary;

/// A smaller dataset is not worth a look at its beacon in every independent transfer.
const SMALLEST: u64 = 64 << 10;

/// A replay holds a whole cell in memory, and 8 more bytes for each element.
const LARGEST_CELL: u64 = 32 << 20;

/// Whether writes to this dataset may be gathered. That is alike on all ranks from one agreement to the next.
///
/// No commit leads to such a dataset yet, so no other program can see it, and a kill loses nothing that it would have kept.
fn may_gather(target: &Target<'_>) -> bool {
    let description = &target.description;
    let geometry = description.geometry();
    let most = || description.extent.max().iter().fold(1, |product: u64, dim| product.saturating_mul(*dim));
    target.has_peers()
        && description.extent.rank() > 1
        && !target.has_no_place()
        && description.external.is_empty()
        && geometry.bytes(most()) >= SMALLEST
        && description.cell().saturating_mul(geometry.element as u64 + 8) <= LARGEST_CELL
        && target.file.replica().objects.get(&target.addr).is_some_and(|object| object.stored.is_none())
}

/// Whether any rank may have gathered writes to this dataset.
pub fn is_gathering(target: &Target<'_>) -> Result<bool> {
    Ok(may_gather(target) && target.file.local.journal.borrow().is_lit(&target.file.disk(), target.addr)?)
}

/// Whether this rank is to gather an independent write, which the `summary` describes.
pub fn gathers(target: &Target<'_>, summary: &Summary) -> Result<bool> {
    let gains = || target.file.setup.site.gains_by_gathering(summary, target.description.geometry());
    Ok(is_gathering(target)?
        || may_gather(target)
            && gains()
            && target.file.local.journal.borrow().light(&target.file.disk(), target.addr)?)
}
