//! A rank's small part of a collective read, made ahead of the agreement. If all ranks have made theirs, that one
//! agreement both opens and closes the call.

use h5keel_format::filter::Checksums;
use h5keel_format::message::Layout;

use super::read::read_own_part;
use crate::error::Result;
use crate::target::{Checked, Request, Target, note_route};
use crate::transfer::plan::{Route, Summary};
use crate::transfer::{BytesMut, Converter};

/// Returns whether it has read this rank's part. It does so only where the ranks would each read their own in any case,
/// no peer can be writing, and reading again is harmless.
pub fn read_early(target: &Target<'_>, request: &Request<'_>, checked: &Checked, memory: BytesMut<'_>) -> Result<bool> {
    let (file, description) = (target.file, &target.description);
    let is_fit = matches!(description.layout, Layout::Contiguous { .. })
        && description.external.is_empty()
        && !file.is_writable()
        && request.conversion.is_identity()
        && file.setup.site.is_slight(&checked.summary, description.geometry());
    if is_fit {
        let converter = &mut Converter::identity(description.datatype.size());
        read_own_part(target, checked, memory, converter, Checksums::Verify)?;
    }
    Ok(is_fit)
}

/// Tells the report of a read that all ranks have made early.
pub fn note_early_read(target: &Target<'_>, all: &Summary) {
    if all.ranks > 0 {
        note_route(target, if all.ranks == 1 { Route::Single(all.lowest) } else { Route::Direct }, all, false);
    }
}
