//! Which objects go. One that has lost its last link stays while any rank has it open, or a group that leads to it.

use std::collections::BTreeSet;

use h5keel_format::Addr;
use h5keel_format::header::ANCHOR_LEN;
use h5keel_format::message::{Link, Target as Destination};

use crate::commit::Ending;
use crate::data::note_dead_elements;
use crate::error::Result;
use crate::file::{Collective, File, OBJECT_WEIGHT};
use crate::header::Kind;
use crate::save::unindexed_storage;
use crate::space::{Former, Retired};
use crate::target::Target;

/// # Collective
/// The objects that the commit which follows is to delete.
pub fn doom(call: &Collective<'_>, ending: Ending) -> Result<BTreeSet<Addr>> {
    let file = call.file();
    let unlinked = {
        let replica = &mut *call.structural().replica();
        replica.holds.unswept.clear();
        // One that is not in the replica has not changed since it was found to have none.
        let has_no_link = |addr: &Addr| {
            replica.objects.get(addr).is_none_or(|it| it.prefix.link_count == 0 && it.kind() != Kind::Datatype)
        };
        let anonymous = replica.dirty.union(&replica.holds.anonymous).copied().filter(has_no_link).collect();
        replica.holds.anonymous = anonymous;
        replica.holds.anonymous.iter().chain(&replica.holds.released).copied().collect()
    };
    let mut doomed = if ending == Ending::Closed { unlinked } else { unopened(call, unlinked)? };
    // Stock's index of shared messages may lead into any header that stock has written.
    let may_be_indexed = |addr| file.setup.extension.shared.is_some() && file.space().predates_open(addr);
    doomed.retain(|addr| *addr != file.superblock().root && !may_be_indexed(*addr));
    for &addr in doomed.iter().filter(|_| file.team.is_root()) {
        // What cannot be read is left where it is.
        let _ = Target::private(file, addr).and_then(|target| note_dead_elements(&target));
    }
    Ok(doomed)
}

/// # Collective
/// Deletes the objects that have lost their last link before they were ever written, so that a program which makes and
/// deletes scratch data needs no flush to keep its file small.
pub fn sweep(call: &Collective<'_>) -> Result<()> {
    let (file, change) = (call.file(), call.structural());
    let unswept = std::mem::take(&mut change.replica().holds.unswept);
    let is_candidate = |addr: &Addr| {
        let replica = file.replica();
        replica.holds.released.contains(addr) && replica.is_unsaved(*addr)
    };
    let doomed = unopened(call, unswept.into_iter().filter(is_candidate).collect())?;
    for addr in doomed {
        // An implicit index counts as stored from the start, and the global heap is freed only by a commit.
        let target = Target::private(file, addr).ok();
        let needs_commit = |target: &Target<'_>| {
            target.stored(None).is_some()
                || target.description.datatype.has_heap_data()
                || target.description.is_virtual()
        };
        if target.as_ref().is_some_and(needs_commit) || file.local.journal.borrow().datasets.contains_key(&addr) {
            continue;
        }
        if file.team.is_root() {
            let anchor = Retired::one(Former::Anchor, addr, ANCHOR_LEN);
            target.iter().flat_map(unindexed_storage).chain([anchor]).for_each(|blocks| change.space().discard(blocks));
        }
        change.forget(addr);
        file.local.lose_weight(OBJECT_WEIGHT);
    }
    if !file.team.is_solo() {
        let outlook = call.step().by_root(|| Ok(change.space().look_out(true)))?;
        change.space().adopt(outlook);
    }
    Ok(())
}

/// # Collective
/// Those of the `unlinked` objects that no rank can reach.
fn unopened(call: &Collective<'_>, mut unlinked: BTreeSet<Addr>) -> Result<BTreeSet<Addr>> {
    let file = call.file();
    if unlinked.is_empty() {
        return Ok(unlinked);
    }
    let mine = {
        let (nodes, released) = (file.local.nodes.borrow(), &file.replica().holds.released);
        let is_open = |addr: &&Addr| nodes.contains_key(addr);
        let mut open: BTreeSet<Addr> = unlinked.iter().filter(is_open).copied().collect();
        match nodes.len() < released.len() {
            true => open.extend(nodes.keys().filter(|addr| released.contains(addr))),
            false => open.extend(released.iter().filter(is_open)),
        }
        open
    };
    let open = call.pool(mine, |lower, upper| &lower | &upper);
    if !open.is_empty() {
        let reached = call.step().by_root(|| reach(file, (*open).clone()))?;
        unlinked.retain(|addr| !reached.contains(addr));
    }
    Ok(unlinked)
}

/// On rank 0: these objects, and all without links that they lead to.
fn reach(file: &File, mut reached: BTreeSet<Addr>) -> Result<BTreeSet<Addr>> {
    let mut waiting: Vec<_> = reached.iter().copied().collect();
    while let Some(addr) = waiting.pop() {
        let object = file.private_object(addr)?;
        let Ok(links) = object.links() else { continue };
        for message in file.metadata.read(|source| links.table.edited(source, &links.edits))? {
            if let Destination::Hard(member) = Link::decode(&message.body, file.widths())?.target
                && !reached.contains(&member)
                && file.private_object(member)?.prefix.link_count == 0
            {
                reached.insert(member);
                waiting.push(member);
            }
        }
    }
    Ok(reached)
}
