//! A small collective write whose bytes the opening agreement carries to all ranks. Rank 0 makes one call of the file
//! system for all, and the others have nothing to open, lock or sync.
//!
//! If the write fills a dataset that has never been saved, the ranks may only *hold* its bytes, so that one call stores
//! many such datasets.

use crate::error::Result;
use crate::file::{Agreed, Ballot, Collective, claim_if_free, hold, may_hold};
use crate::target::{AgreedTarget, Checked, Request, Target, note_route};
use crate::transfer::Bytes;
use crate::transfer::cargo::{Cargo, MOST_CARGO};
use crate::transfer::plan::Route;

/// This rank's part of a write, if it is one run and the whole write is likely to be small enough. It converts nothing,
/// since the write may yet go another way, and the program's callbacks would then run twice.
pub fn cargo_of(target: &Target<'_>, request: &Request<'_>, checked: &Checked, memory: Bytes<'_>) -> Option<Cargo> {
    let (file, description) = (target.file, &target.description);
    let geometry = description.geometry();
    let len = geometry.bytes(checked.summary.elements);
    let is_slight = geometry.bytes(geometry.chunk) <= MOST_CARGO;
    target.plain_address().filter(|_| is_slight || len <= MOST_CARGO / u64::from(file.team.size()))?;
    if len == 0 {
        return Some(Cargo::default());
    }
    let firsts = checked.firsts_of_run().filter(|_| request.conversion.is_identity())?;
    let [start, at] = firsts.map(|first| geometry.bytes(first));
    Some(Cargo::copy(start, memory, at as usize, len as usize))
}

/// # Collective
/// Returns false, and does nothing, unless the `ballot` has brought all that the ranks write.
pub fn write_cargo(call: &mut Collective<'_>, target: &AgreedTarget<'_>, ballot: &Agreed<Ballot>) -> Result<bool> {
    let Some(vote) = &ballot.transfer else { return Ok(false) };
    let cargo = vote.cargo.as_ref().filter(|cargo| !cargo.bytes.is_empty());
    let Some((cargo, addr)) = cargo.zip(target.plain_address()) else { return Ok(false) };
    let (file, summary, len) = (target.file, &vote.summary, target.description.len()?);
    claim_if_free(call)?;
    file.local.chunks.forget(target.addr);
    let is_single = summary.ranks == 1 || summary.fingerprint.is_some();
    note_route(target, if is_single { Route::Single(summary.lowest) } else { Route::Exchange }, summary, false);
    if cargo.bytes.len() as u64 == len && target.is_unsaved() && may_hold(file) && !ballot.has_told_offset {
        return hold(call, target.addr, addr, &cargo.bytes).map(|()| true);
    }
    let write = || {
        file.check_inside("contiguous data", addr, len)?;
        let disk = file.disk();
        disk.fenced(|| disk.write_many(|writes| writes.add(addr + cargo.start, &cargo.bytes)))
    };
    call.by_root(write).map(|()| true).inspect_err(|error| file.local.note_lost_data(error))
}
