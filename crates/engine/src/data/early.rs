//! A rank's small part of a collective read, made ahead of the agreement. If all ranks have made theirs, that one
//! agreement both opens and closes the call.

use h5keel_format::selection::Region;

use crate::error::Result;
use crate::target::{Checked, Request, Target, note_route};
use crate::transfer::BytesMut;
use crate::transfer::plan::{Route, Summary};

/// Returns whether it has read this rank's part, which must be one run. It does so only where the ranks would each read
/// their own in any case, no peer can be writing, and reading again is harmless.
pub fn read_early(
    target: &Target<'_>,
    request: &Request<'_>,
    checked: &Checked,
    mut memory: BytesMut<'_>,
) -> Result<bool> {
    let (file, description, summary) = (target.file, &target.description, &checked.summary);
    let geometry = description.geometry();
    let is_fit =
        !file.is_writable() && request.conversion.is_identity() && file.setup.site.is_slight(summary, geometry);
    let Some(addr) = target.plain_address().filter(|_| is_fit) else { return Ok(false) };
    let Some((low, high)) = &summary.bounds else { return Ok(true) };
    let Some([start, at]) = checked.firsts_of_run() else { return Ok(false) };
    file.check_inside("contiguous data", addr, description.len()?)?;
    let bytes = memory.run(geometry.bytes(at) as usize, geometry.bytes(summary.elements) as usize);
    file.disk().read(addr + geometry.bytes(start), bytes)?;
    target.check_still_there(&Region::around(low, high, description.chunk()), high).map(|()| true)
}

/// Tells the report of a read that all ranks have made early.
pub fn note_early_read(target: &Target<'_>, all: &Summary) {
    if all.ranks > 0 {
        note_route(target, if all.ranks == 1 { Route::Single(all.lowest) } else { Route::Direct }, all, false);
    }
}
