//! A small collective write whose bytes the opening agreement carries to all ranks. Rank 0 makes one call of the file
//! system for all, and the others have nothing to open, lock or sync.
//!
//! If the write fills a dataset that no commit has led to, the ranks only *hold* its bytes, so that one call stores many
//! such datasets. Meanwhile a lone rank reads its own copy, and writes to its journal, as for compact data. What is held
//! is stored before any collective step that could read, overwrite, free or publish it.

use h5keel_format::Addr;

use crate::error::Result;
use crate::file::{Agreed, Ballot, Collective, File, claim_if_free};
use crate::target::{AgreedTarget, Checked, MOST_ON_BOARD, Request, Target, note_route};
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
    let cargo = if len == 0 {
        Cargo::default()
    } else {
        let firsts = checked.firsts_of_run().filter(|_| request.conversion.is_identity())?;
        let [start, at] = firsts.map(|first| geometry.bytes(first));
        Cargo::copy(start, memory, at as usize, len as usize)
    };
    Some(Cargo { may_wait: is_slight && may_hold(file), ..cargo })
}

/// Whether this rank knows of nothing against holding values. Journals must be possible, which rank 0 finds out for all.
fn may_hold(file: &File) -> bool {
    file.team.size() <= MOST_ON_BOARD
        && !file.local.has_told_addresses.get()
        && (!file.team.is_root() || file.disk().can_have_files_beside())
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
    if cargo.may_wait && cargo.bytes.len() as u64 == len && !file.space().is_public(addr) {
        if !file.replica().held.has_room_for(cargo.bytes.len()) {
            store_held(call)?;
        }
        call.structural().replica().held.add(target.addr, addr, &cargo.bytes);
        return Ok(true);
    }
    let write = || {
        file.check_inside("contiguous data", addr, len)?;
        put(file, &[(addr + cargo.start, &cargo.bytes)])
    };
    call.by_root(write).map(|()| true).inspect_err(|error| file.local.note_lost_data(error))
}

/// # Collective
pub fn store_held(call: &Collective<'_>) -> Result<()> {
    let file = call.file();
    if file.replica().held.is_empty() {
        return Ok(());
    }
    let outcome = call.step().by_root(|| put(file, &file.replica().held.stretches().collect::<Vec<_>>()));
    call.structural().replica().held.clear();
    outcome.inspect_err(|error| file.local.note_lost_data(error))
}

/// For a program that is told where a dataset's elements lie, and may go there without the library. This rank stores its
/// copy of them, if they are held, and the ranks hold no others from now on.
pub fn expose(target: &Target<'_>) -> Result<()> {
    let file = target.file;
    file.local.has_told_addresses.set(true);
    let replica = file.replica();
    // The child of a `fork` has a copy that may be out of date.
    let held = target.plain_address().zip(replica.held.of(target.addr)).filter(|_| file.check_writable().is_ok());
    put(file, held.as_slice())
}

fn put(file: &File, stretches: &[(Addr, &[u8])]) -> Result<()> {
    let disk = file.disk();
    // Writes that go together would wait for all that the background has left to write between them.
    let write = |&(addr, bytes): &(Addr, &[u8])| disk.write_many(|writes| writes.add(addr, bytes));
    disk.fenced(|| stretches.iter().try_for_each(write))
}
