//! The steps of a commit and of a spill. [`crate::commit`] puts the writes of each in order.
//!
//! A spill writes the objects that no commit has led to, and chunk indexes. It changes nothing that the superblock
//! leads to, so a killed job never leaves more than it flushed.

use std::collections::BTreeSet;
use std::rc::Rc;

use h5keel_format::Addr;
use h5keel_format::message::Layout;
use h5keel_format::superblock::Superblock;
use h5keel_io::FileSystem;
use rustc_hash::FxHashMap;

use super::attributes::{gather_attributes, type_uses};
use super::deletions::{bury_heap_objects, delete_objects};
use super::headers::{Changes, Saver};
use super::indexes::{Shard, are_placeholders_fresh, update_indexes};
use super::moves::SecondRound;
use crate::background::Backlog;
use crate::commit::{Commit, Echo, Ending, Publication};
use crate::disk::Disk;
use crate::error::Result;
use crate::file::{
    Agreed, CACHED_OBJECTS, Collective, File, History, Structural, TypeUses, check_superblock, claim, enter_places,
    learn_places,
};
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
/// Deletes the `doomed` objects too. Raw data is synced or closed even if nothing has changed.
pub fn commit_once(call: &mut Collective<'_>, terms: Agreed<Terms>, doomed: &BTreeSet<Addr>) -> Result<()> {
    let file = call.file();
    let change = call.structural();
    let Terms { durability, ending, .. } = *terms;
    if file.replica().placeholders > 0 && !may_keep_placeholders(file, *terms) {
        learn_places(call)?;
    }
    let history = file.replica().history;
    // Whatever has taken space must come to lie inside the file, whether or not any object has changed.
    let has_grown = file.space().has_grown() || file.is_owner() && history.has_tail;
    let is_dirty = terms.is_dirty || has_grown || history.has_new_heap_data || !doomed.is_empty();
    if is_dirty {
        claim(call)?;
    }
    if durability == Durability::PowerLoss {
        call.attempt(|| file.local.unsynced_externals.sync());
    }
    let disk = file.disk();
    let mut space = change.space();
    if !is_dirty {
        return commit_nothing(call, &mut space, *terms);
    }
    let structural = std::mem::take(&mut change.replica().dirty);
    let mut commit = Commit::new(&disk, &mut space);
    commit.hash = file.superblock().awaits_number().then_some(0);
    if ending != Ending::Closed {
        commit.echo = Echo::wanted();
    }
    let is_final = file.metadata.withheld.borrow().is_empty();
    let roots = update_indexes(call, &mut commit, &(&structural - doomed), None, is_final)?;

    // Every rank's data and index nodes are safely in the file before anything leads to them.
    if !file.team.is_root() {
        call.attempt(|| commit.drain().and_then(|()| deliver_part(file, durability.between_steps(file), ending)));
    }
    let mut attributes = gather_attributes(call, file.local.take_attributes())?;
    follow_peers(file, ending);
    attributes.retain(|addr, _| !doomed.contains(addr));
    let first_round = || {
        let uses = TypeUses::new();
        let changes = Changes { structural: structural.clone(), roots, attributes, uses, doomed, is_final: true };
        let (touched, second_round) = save_changes(change, &mut commit, changes)?;
        if second_round.is_empty() {
            delete(file, &mut commit, doomed);
        }
        if commit.space.loan.is_some() {
            if second_round.is_empty() {
                return publish_later(file, commit, durability).map(|()| (touched, second_round, Echo::default()));
            }
            // The second round reads what the first has written, and frees the chunks of the doomed.
            enter_places(change, &disk.catch_up().and_then(|()| commit.fill_in())?);
        }
        let ending = if second_round.is_empty() { ending } else { Ending::Unfinished };
        Ok((touched, second_round, publication(file, durability, ending, |it| it.publish(commit))?))
    };
    let published = file.team.is_root().then(|| call.attempt(first_round)).flatten();
    let (outlook, touched, echo) = call.by_root(|| {
        let (touched, second_round, mut echo) = published.expect("rank 0 has not failed");
        if !second_round.is_empty() {
            file.metadata.forget_all();
            file.metadata.withheld.take();
            let source = file.metadata.reader(space.end());
            let mut commit = Commit::new(&disk, &mut space);
            commit.hash = Some(0);
            Saver::new(file, &mut commit, &source).save_second_round(second_round)?;
            delete(file, &mut commit, doomed);
            echo = publication(file, durability, ending, |it| it.publish(commit))?;
        }
        Ok((space.look_out(!file.team.is_solo()), if ending == Ending::Closed { Vec::new() } else { touched }, echo))
    })?;

    space.adopt(outlook);
    space.note_commit();
    disk.unpublished.set(space.end());
    file.metadata.withheld.take();
    file.metadata.catch_up(echo);
    forget_written(change, space.end(), &structural, None, structural.iter().chain(&touched));
    file.local.attribute_orders.borrow_mut().clear();
    doomed.iter().for_each(|addr| change.forget(*addr));
    let mut replica = change.replica();
    replica.history = History { has_committed: true, has_tail: false, has_new_heap_data: false, ..replica.history };
    replica.holds.flipped.clear();
    replica.holds.withheld.clear();
    Ok(())
}

/// On rank 0: puts the headers of a commit's first round in the `commit`. It counts the uses of datatypes itself.
fn save_changes(
    change: Structural<'_>,
    commit: &mut Commit<'_>,
    changes: Changes<'_>,
) -> Result<(Vec<Addr>, SecondRound)> {
    let file = change.file();
    check_superblock(file)?;
    commit.begin_file(&file.superblock());
    // Reads of the global heap go by this while the commit has the allocator.
    file.metadata.end.set(commit.space.end());
    let source = file.metadata.reader(commit.space.end());
    file.local.garbage.borrow_mut().forget(|addr| changes.doomed.contains(&addr));
    write_regions(change, commit);
    commit.resume(file.local.withheld.take());
    let mut saver = Saver::new(file, commit, &source);
    if !file.replica().history.has_committed {
        saver.drop_stock_records()?;
    }
    saver.save_all(Changes { uses: type_uses(file, &changes.attributes)?, ..changes })
}

/// On rank 0, in the round that removes the last links to the `doomed` objects.
fn delete(file: &File, commit: &mut Commit<'_>, doomed: &BTreeSet<Addr>) {
    delete_objects(file, commit, &file.metadata.reader(file.metadata.end.get()), doomed);
    bury_heap_objects(file, commit);
}

/// # Collective
fn commit_nothing(call: &mut Collective<'_>, space: &mut Space, Terms { durability, ending, .. }: Terms) -> Result<()> {
    let file = call.file();
    call.attempt(|| deliver_part(file, durability, ending));
    call.check()?;
    follow_peers(file, ending);
    if !file.is_owner() {
        return Ok(());
    }
    call.by_root(|| {
        if ending != Ending::Closed && !file.superblock().was_never_flushed() {
            return Ok(());
        }
        check_superblock(file)?;
        publication(file, durability, ending, |it| it.publish_nothing(space))
    })
}

/// # Collective
/// Brings all that has been written inside the superblock's end address, so that raw data which is reachable already
/// may be made to lead there.
pub fn cover(call: &mut Collective<'_>) -> Result<()> {
    learn_places(call)?;
    let file = call.file();
    let change = call.structural();
    let disk = file.disk();
    let mut space = change.space();
    let fence = || deliver(&disk, Durability::KilledProcess.between_steps(file), Ending::Unfinished);
    if file.team.is_root() {
        let mut commit = Commit::new(&disk, &mut space);
        write_regions(change, &mut commit);
        call.attempt(|| commit.drain());
    }
    change.replica().regions = Default::default();
    disk.unpublished.set(space.end());
    call.attempt(fence);
    call.check()?;
    call.by_root(|| {
        if file.superblock().end >= space.end() && space.grown_apart().is_none() {
            return Ok(());
        }
        check_superblock(file)?;
        let commit = Commit::new(&disk, &mut space);
        publication(file, Durability::KilledProcess, Ending::Unfinished, |it| it.publish(commit)).and_then(|_| fence())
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
    learn_places(call)?;
    let disk = file.disk();
    let mut space = change.space();
    let sharded = shard.as_ref().map(|shard| shard.dataset);

    // What belongs to an object that a commit has led to is kept for the next commit.
    let changed = file.replica().dirty.clone();
    let (kept, structural): (BTreeSet<_>, BTreeSet<_>) = changed.iter().partition(|addr| space.is_public(**addr));
    let (kept_flips, flips) = file.replica().holds.flipped.iter().partition(|addr| space.is_public(**addr));
    let attributes = file.local.attributes.borrow_mut().extract_if(|addr, _| !space.is_public(*addr)).collect();
    change.replica().holds.flipped = flips;

    let mut commit = Commit::new(&disk, &mut space);
    commit.echo = Echo::wanted();
    let roots = update_indexes(call, &mut commit, &changed, shard, false)?;
    if !file.team.is_root() {
        call.attempt(|| commit.drain());
    }
    let attributes = gather_attributes(call, attributes)?;
    let (allocated, steps, touched, kept_roots, withheld_uses, echo) = call.by_root(|| {
        let source = file.metadata.reader(commit.space.end());
        write_regions(change, &mut commit);
        let (withheld_uses, uses): (TypeUses, _) =
            type_uses(file, &attributes)?.into_iter().partition(|(addr, _)| commit.space.is_public(*addr));
        let (kept_roots, roots): (FxHashMap<_, _>, _) = roots.into_iter().partition(|(addr, _)| kept.contains(addr));
        let doomed = &BTreeSet::new();
        let changes = Changes { structural: structural.clone(), roots, attributes, uses, doomed, is_final: false };
        let (touched, _) = Saver::new(file, &mut commit, &source).save_all(changes)?;
        let end = commit.space.end();
        let (steps, echo) = commit.withhold()?;
        Ok((end, steps, touched, kept_roots, withheld_uses, echo))
    })?;

    space.follow(allocated);
    file.metadata.withheld.borrow_mut().add(&steps);
    // A step that is withheld may lead to a block that a later one gives up.
    if file.metadata.withheld.borrow().is_empty() {
        space.discard_unpublished();
    }
    forget_written(change, allocated, &changed, sharded, structural.iter().chain(&touched));
    file.metadata.catch_up(echo);
    let mut replica = change.replica();
    for (addr, root) in kept_roots {
        let object = Rc::make_mut(replica.objects.get_mut(&addr).expect("a changed object is held"));
        object.describe(|description| {
            if let Layout::Chunked(chunked) = &mut description.layout {
                *chunked = chunked.with_tree_at(root.addr);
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

/// On rank 0: runs the last `steps` of a commit, and follows what they do to the superblock.
fn publication<T>(
    file: &File,
    durability: Durability,
    ending: Ending,
    steps: impl FnOnce(Publication<'_>) -> Result<T>,
) -> Result<T> {
    let mut superblock = file.superblock().clone();
    let outcome =
        publication_on(&file.disk(), &mut superblock, [durability.between_steps(file), durability], ending, steps);
    file.local.superblock.replace(superblock);
    outcome
}

fn publication_on<T>(
    disk: &Disk,
    stored: &mut Superblock,
    [between_steps, durability]: [Durability; 2],
    ending: Ending,
    steps: impl FnOnce(Publication<'_>) -> Result<T>,
) -> Result<T> {
    let fence = &|| deliver(disk, between_steps, ending);
    // A local file is closed next, which tells of any error.
    let is_told =
        ending == Ending::Closed && durability < Durability::PowerLoss && disk.file_system() == FileSystem::Local;
    let deliver = &|| if is_told { Ok(()) } else { deliver(disk, durability, ending) };
    steps(Publication { disk, stored, fence, deliver, ending })
}

/// Whether this commit can be put together before the threads have placed their chunks.
fn may_keep_placeholders(file: &File, Terms { is_dirty, ending, .. }: Terms) -> bool {
    let closes_early = ending == Ending::Closed && file.disk().backlog.get().is_some_and(Backlog::closes_early);
    closes_early && is_dirty && are_placeholders_fresh(file)
}

/// On rank 0: leaves the publication of a close to the thread, since it depends on where all chunks have come to lie.
fn publish_later(file: &File, commit: Commit<'_>, durability: Durability) -> Result<()> {
    let (mut superblock, durabilities) = (file.superblock().clone(), [durability.between_steps(file), durability]);
    let rest = commit.hand_over(move |disk, mut commit| {
        commit.fill_in()?;
        publication_on(disk, &mut superblock, durabilities, Ending::Closed, |it| it.publish(commit)).map(drop)
    })?;
    let disk = file.disk();
    let own_disk = disk.for_thread()?;
    disk.deferring().expect("the close returns early").conclude(move || rest(&own_disk()))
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
    file.metadata.end.set(end);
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

/// If this commit belongs to a close that returns early, leaves its further steps to the thread.
fn defer(disk: &Disk, ending: Ending) -> Option<&Backlog> {
    disk.backlog.get().filter(|_| ending == Ending::Closed)?.defer();
    disk.deferring()
}

/// Delivers what this rank has written, ahead of the agreement after which rank 0 publishes it.
fn deliver_part(file: &File, durability: Durability, ending: Ending) -> Result<()> {
    let disk = file.disk();
    let backlog = defer(&disk, ending).filter(|_| !file.team.is_root());
    deliver(&disk, durability, ending).inspect(|()| backlog.into_iter().for_each(Backlog::sign_off))
}

/// Follows that agreement. In a close that returns early, it has only told that the peers' threads will deliver.
fn follow_peers(file: &File, ending: Ending) {
    if let Some(backlog) = defer(&file.disk(), ending).filter(|_| file.team.is_root()) {
        backlog.await_peers();
    }
}

/// Syncs if it must, and otherwise brings out the errors that the thread or a client's cache has kept back.
fn deliver(disk: &Disk, durability: Durability, ending: Ending) -> Result<()> {
    if disk.deferring().is_none() {
        disk.catch_up()?;
    }
    if durability == Durability::PowerLoss {
        disk.sync()
    } else if ending == Ending::Closed || disk.errors_come_late() {
        disk.collect_errors()
    } else {
        Ok(())
    }
}
