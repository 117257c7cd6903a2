//! The steps of a commit and of a spill. [`crate::commit`] puts the writes of each in order.
//!
//! A spill writes the objects that no commit has led to, and chunk indexes. It changes nothing that the superblock
//! leads to, so a killed job never leaves more than it flushed.

use std::collections::BTreeSet;
use std::rc::Rc;

use h5keel_format::Addr;
use h5keel_format::message::Layout;
use rustc_hash::FxHashMap;

use super::attributes::{gather_attributes, type_uses};
use super::headers::{Changes, Recent, Saver};
use super::indexes::{Shard, update_indexes};
use super::moves::SecondRound;
use crate::commit::{Commit, Ending};
use crate::disk::Disk;
use crate::error::Result;
use crate::file::{Agreed, CACHED_OBJECTS, Collective, File, Structural, TypeUses, check_superblock, claim};
use crate::space::Space;

/// The record of placed chunks is dropped, once they are in their indexes, if it has more runs than this in all.
const KEPT_RUNS: usize = 1 << 18;

/// What a commit must survive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Durability {
    /// The order of its writes is enough for this.
    KilledProcess,
    /// This takes syncs.
    PowerLoss,
}

impl Durability {
    /// What `H5KEEL_SYNC` asks of every commit.
    pub(crate) fn by_setting(file: &File) -> Self {
        if file.setup.settings.sync { Self::PowerLoss } else { Self::KilledProcess }
    }

    /// What the steps inside a commit must survive. A power loss must not harm what is on the disk already.
    pub(crate) fn between_steps(self, file: &File) -> Self {
        if file.replica().history.is_on_disk { Self::PowerLoss } else { self }
    }
}

/// The terms of one commit.
#[derive(Clone, Copy, Hash)]
pub struct Terms {
    /// Some rank has changed an object or an attribute.
    pub is_dirty: bool,
    pub durability: Durability,
    pub ending: Ending,
}

/// # Collective
/// Raw data is synced or closed even if nothing has changed.
pub fn commit_once(call: &mut Collective<'_>, terms: Agreed<Terms>) -> Result<()> {
    let file = call.file();
    let change = call.structural();
    let Terms { durability, ending, .. } = *terms;
    // Whatever has taken space must come to lie inside the file, whether or not any object has changed.
    let is_dirty = terms.is_dirty || file.space().has_grown() || file.is_owner() && file.replica().history.has_tail;
    if is_dirty {
        claim(call)?;
    }
    if durability == Durability::PowerLoss {
        call.attempt(|| file.local.unsynced_externals.sync());
    }
    let disk = file.disk();
    let mut space = change.space();
    let fence = fence(&disk, durability.between_steps(file), ending);
    if !is_dirty {
        return commit_nothing(call, &mut space, &fence, *terms);
    }
    let structural = std::mem::take(&mut change.replica().dirty);
    let mut commit = Commit::new(&disk, &mut space);
    let roots = update_indexes(call, &mut commit, &structural, None)?;

    // Every rank's data and index nodes are safely in the file before anything leads to them.
    if !file.team.is_root() {
        call.attempt(|| commit.drain().and_then(|()| fence()));
    }
    let attributes = gather_attributes(call, file.local.attributes.take())?;
    let mut recent = if ending == Ending::Closed { Recent::unwanted() } else { Recent::wanted() };
    let first_round = || {
        let changes = Changes { structural: structural.clone(), roots, attributes, uses: TypeUses::new() };
        let (touched, second_round) = save_changes(change, &mut commit, &mut recent, changes)?;
        publish(file, commit, &fence, if second_round.is_empty() { ending } else { Ending::Unfinished })?;
        Ok((touched, second_round))
    };
    let published = file.team.is_root().then(|| call.attempt(first_round)).flatten();
    let (allocated, touched, blocks) = call.by_root(|| {
        let (touched, second_round) = published.expect("rank 0 has not failed");
        if !second_round.is_empty() {
            file.metadata.forget_all();
            file.metadata.withheld.take();
            recent = Recent::unwanted();
            let source = file.metadata.reader(space.end());
            let mut commit = Commit::new(&disk, &mut space);
            Saver::new(file, &mut commit, &source, &mut recent).save_second_round(second_round)?;
            publish(file, commit, &fence, ending)?;
        }
        deliver(&disk, durability, ending)?;
        Ok((space.end(), if ending == Ending::Closed { Vec::new() } else { touched }, recent.blocks))
    })?;

    space.follow(allocated);
    space.note_commit();
    disk.unpublished.set(space.end());
    file.metadata.withheld.take();
    forget_written(change, allocated, &structural, None, structural.iter().chain(&touched));
    file.metadata.share(blocks);
    file.local.attribute_orders.borrow_mut().clear();
    let mut replica = change.replica();
    replica.history.has_committed = true;
    replica.history.has_tail = false;
    replica.holds.flipped.clear();
    replica.holds.withheld.clear();
    Ok(())
}

/// On rank 0: puts the headers of a commit's first round in the `commit`. It counts the uses of datatypes itself.
fn save_changes(
    change: Structural<'_>,
    commit: &mut Commit<'_>,
    recent: &mut Recent,
    changes: Changes,
) -> Result<(Vec<Addr>, SecondRound)> {
    let file = change.file();
    check_superblock(file)?;
    let source = file.metadata.reader(commit.space().end());
    write_regions(change, commit);
    commit.resume(file.local.withheld.take());
    let mut saver = Saver::new(file, commit, &source, recent);
    if !file.replica().history.has_committed {
        saver.drop_stock_records()?;
    }
    saver.save_all(Changes { uses: type_uses(file, &changes.attributes)?, ..changes })
}

/// # Collective
fn commit_nothing(
    call: &mut Collective<'_>,
    space: &mut Space,
    fence: &dyn Fn() -> Result<()>,
    Terms { durability, ending, .. }: Terms,
) -> Result<()> {
    let file = call.file();
    let disk = file.disk();
    call.attempt(|| deliver(&disk, durability, ending));
    call.check()?;
    if !file.is_owner() {
        return Ok(());
    }
    call.by_root(|| {
        let mut superblock = file.superblock().clone();
        if ending == Ending::Closed || superblock.was_never_flushed() {
            check_superblock(file)?;
            Commit::new(&disk, space).publish_nothing(fence, &mut superblock, ending)?;
            file.local.superblock.replace(superblock);
        }
        deliver(&disk, durability, ending)
    })
}

/// # Collective
/// Brings all that has been written inside the superblock's end address, so that raw data which is reachable already
/// may be made to lead there.
pub fn cover(call: &mut Collective<'_>) -> Result<()> {
    let file = call.file();
    let change = call.structural();
    let disk = file.disk();
    let mut space = change.space();
    let fence = fence(&disk, Durability::KilledProcess.between_steps(file), Ending::Unfinished);
    if file.team.is_root() {
        let mut commit = Commit::new(&disk, &mut space);
        write_regions(change, &mut commit);
        call.attempt(|| commit.drain());
    }
    change.replica().regions = Default::default();
    file.metadata.forget_private();
    disk.unpublished.set(space.end());
    call.attempt(&fence);
    call.check()?;
    call.by_root(|| {
        if file.superblock().end >= space.end() {
            return Ok(());
        }
        check_superblock(file)?;
        publish(file, Commit::new(&disk, &mut space), &fence, Ending::Unfinished).and_then(|()| fence())
    })
}

/// # Collective
/// If it fails, the file keeps its last commit and takes no other.
pub fn spill(call: &Collective<'_>, shard: Option<Shard<'_>>) -> Result<()> {
    let file = call.file();
    let _span = file.team.meter.commit();
    try_spill(&mut call.step(), shard).inspect_err(|error| file.local.break_off(error))
}

fn try_spill(call: &mut Collective<'_>, shard: Option<Shard<'_>>) -> Result<()> {
    let file = call.file();
    let change = call.structural();
    claim(call)?;
    let disk = file.disk();
    let mut space = change.space();
    let sharded = shard.as_ref().map(|shard| shard.dataset);

    // What belongs to an object that a commit has led to is kept for the next commit.
    let changed = file.replica().dirty.clone();
    let (kept, structural): (BTreeSet<_>, BTreeSet<_>) = changed.iter().partition(|addr| space.is_public(**addr));
    let (kept_flips, flips) = file.replica().holds.flipped.iter().partition(|addr| space.is_public(**addr));
    let (kept_attributes, attributes) =
        file.local.attributes.take().into_iter().partition(|(addr, _)| space.is_public(*addr));
    change.replica().holds.flipped = flips;
    file.local.attributes.replace(kept_attributes);

    let mut commit = Commit::new(&disk, &mut space);
    let roots = update_indexes(call, &mut commit, &changed, shard)?;
    if !file.team.is_root() {
        call.attempt(|| commit.drain());
    }
    let attributes = gather_attributes(call, attributes)?;
    let (allocated, steps, touched, kept_roots, withheld_uses, blocks) = call.by_root(|| {
        let source = file.metadata.reader(commit.space().end());
        write_regions(change, &mut commit);
        let (withheld_uses, uses): (TypeUses, _) =
            type_uses(file, &attributes)?.into_iter().partition(|(addr, _)| commit.space().is_public(*addr));
        let (kept_roots, roots): (FxHashMap<_, _>, _) = roots.into_iter().partition(|(addr, _)| kept.contains(addr));
        let changes = Changes { structural: structural.clone(), roots, attributes, uses };
        let mut recent = Recent::wanted();
        let (touched, _) = Saver::new(file, &mut commit, &source, &mut recent).save_all(changes)?;
        Ok((commit.space().end(), commit.withhold()?, touched, kept_roots, withheld_uses, recent.blocks))
    })?;

    space.follow(allocated);
    file.metadata.withheld.borrow_mut().add(&steps);
    // A step that is withheld may lead to a block that a later one gives up.
    if file.metadata.withheld.borrow().is_empty() {
        space.discard_unpublished();
    }
    forget_written(change, allocated, &changed, sharded, structural.iter().chain(&touched));
    file.metadata.share(blocks);
    let mut replica = change.replica();
    for (addr, root) in kept_roots {
        let object = Rc::make_mut(replica.objects.get_mut(&addr).expect("a changed object is held"));
        object.describe(file.widths(), |description| {
            if let Layout::Chunked(chunked) = &mut description.layout {
                *chunked = chunked.with_tree_at(root);
            }
        })?;
    }
    replica.dirty = kept;
    replica.holds.flipped = kept_flips;
    replica.holds.withheld = withheld_uses;
    file.local.attribute_orders.borrow_mut().retain(|addr, _| space.is_public(*addr));
    if file.team.is_root() {
        file.local.withheld.borrow_mut().extend(steps);
    }
    Ok(())
}

/// On rank 0.
fn publish(file: &File, commit: Commit<'_>, fence: &dyn Fn() -> Result<()>, ending: Ending) -> Result<()> {
    let mut superblock = file.superblock().clone();
    let outcome = commit.publish(fence, &mut superblock, ending);
    file.local.superblock.replace(superblock);
    outcome
}

fn write_regions(change: Structural<'_>, commit: &mut Commit<'_>) {
    std::mem::take(&mut change.replica().regions).write(commit, change.file().widths());
}

/// The indexes of the `changed` objects are up to date. Those that were `saved` are read again when next needed.
fn forget_written<'a>(
    change: Structural<'_>,
    end: Addr,
    changed: &BTreeSet<Addr>,
    sharded: Option<Addr>,
    saved: impl Iterator<Item = &'a Addr>,
) {
    let file = change.file();
    file.metadata.forget_all();
    file.metadata.end.set(end);
    file.caches.collections.borrow_mut().clear();
    if !file.team.is_solo() {
        // Other ranks' attributes have joined this one's.
        file.caches.listings.attributes.clear();
    }
    file.local.lose_weight(usize::MAX);
    file.local.advance_stamp();
    let replica = &mut *change.replica();
    replica.history.saves += 1;
    replica.regions = Default::default();
    for addr in changed {
        let whole = replica.objects.get(addr).and_then(|object| object.description().ok()?.whole_region());
        if let Some((placed, whole)) = replica.placed.get_mut(addr).zip(whole) {
            let placed = Rc::make_mut(placed);
            if sharded == Some(*addr) {
                placed.forget_layers();
            }
            placed.committed(whole);
        }
    }
    let mut cached = file.caches.objects.borrow_mut();
    for addr in saved {
        replica.objects.remove(addr);
        cached.remove(addr);
    }
    let runs = || replica.placed.values().map(|placed| placed.runs()).sum::<usize>();
    if replica.placed.len() > CACHED_OBJECTS || runs() > KEPT_RUNS {
        replica.placed.clear();
    }
}

/// What comes between the steps of a commit that depend on each other.
fn fence(disk: &Disk, durability: Durability, ending: Ending) -> impl Fn() -> Result<()> {
    move || deliver(disk, durability, ending)
}

/// Syncs if it must, and otherwise brings out the errors that a client's cache has kept back.
fn deliver(disk: &Disk, durability: Durability, ending: Ending) -> Result<()> {
    if durability == Durability::PowerLoss {
        disk.sync()
    } else if ending == Ending::Closed || disk.errors_come_late() {
        disk.collect_errors()
    } else {
        Ok(())
    }
}
