//! A rank's small part of a collective read, made ahead of the agreement. If all ranks have made theirs, that one
//! agreement both opens and closes the call.

use h5keel_format::filter::Checksums;
use h5keel_format::message::Layout;

use super::read::read_uncached;
use crate::error::Result;
use crate::target::{Checked, Request, Target, note_route};
use crate::transfer::plan::{Route, Summary};
use crate::transfer::{BytesMut, Converter, Incoming};

/// Returns whether it has read this rank's part. It does so only where the ranks would each read their own in any case,
/// no peer can be writing, and reading again is harmless.
pub fn read_early(target: &Target<'_>, request: &Request<'_>, checked: &Checked, memory: BytesMut<'_>) -> Result<bool> {
    let (file, description) = (target.file, &target.description);
    let is_fit = matches!(description.layout, Layout::Contiguous { .. })
        && description.external.is_empty()
        && !file.is_writable()
        && request.conversion.is_identity()
        && file.setup.site.is_slight(&checked.summary, description.geometry());
    let Some(bounds) = checked.summary.bounds.as_ref().filter(|_| is_fit) else { return Ok(is_fit) };
    let (grid, span) = description.grid(bounds)?;
    let converter = &mut Converter::identity(description.datatype.size());
    let incoming = &mut Incoming { mapping: checked.mapping(&grid)?, memory, converter };
    read_uncached(target, checked, (&grid, span), incoming, None, Checksums::Verify)?;
    target.check_still_there(&grid.region, &bounds.1).map(|()| true)
}

/// Tells the report of a read that all ranks have made early.
pub fn note_early_read(target: &Target<'_>, all: &Summary) {
    if all.ranks > 0 {
        note_route(target, if all.ranks == 1 { Route::Single(all.lowest) } else { Route::Direct }, all, false);
    }
}
