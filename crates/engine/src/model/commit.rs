//! Writing what has changed: as a commit, which the program asks for, or as a *spill*, which only frees memory.
//!
//! A spill writes the objects that no commit has led to, and chunk indexes. It changes nothing that the superblock
//! leads to, so a killed job never leaves more than it flushed. [`crate::commit`] puts the writes in order.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::rc::Rc;
use std::time::Instant;

use h5keel_format::Addr;
use h5keel_format::message::Layout;
use h5keel_protocol::Spread;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::File;
use super::counts::TypeUses;
use super::dataset::Shard;
use super::file::CACHED_OBJECTS;
use super::save::{Attributes, Changes, Recent, Saver};
use crate::commit::{Batch, Ending};
use crate::disk::Disk;
use crate::error::{Call, Result};
use crate::space::Space;

/// The record of placed chunks is dropped, once they are in their indexes, if it has more runs than this in all.
const KEPT_RUNS: usize = 1 << 18;

/// The terms of one commit. They are the same on every rank.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    /// Some rank has changed an object or an attribute.
    pub is_dirty: bool,
    /// The commit must survive a power loss.
    pub is_durable: bool,
    pub ending: Ending,
}

impl File {
    /// # Collective
    /// Follows an agreement. If it fails, the file keeps its last commit and takes no other.
    /// Raw data is synced or closed even if nothing has changed.
    pub(super) fn commit(&self, terms: Terms) -> Result<()> {
        let _span = self.team.meter.commit();
        let has_uncleared = !self.state.borrow().uncleared.is_empty();
        let outcome = if has_uncleared { self.commit_and_clear(terms) } else { self.try_commit(terms) };
        let mut state = self.state.borrow_mut();
        state.last_commit = Instant::now();
        state.is_on_disk |= terms.is_durable;
        outcome.inspect_err(|error| state.broken = Some(error.to_string()))
    }

    /// # Collective
    /// Follows an agreement, and fails as a commit does.
    pub(super) fn spill(&self, shard: Option<Shard<'_>>) -> Result<()> {
        let _span = self.team.meter.commit();
        self.try_spill(shard).inspect_err(|error| self.state.borrow_mut().broken = Some(error.to_string()))
    }

    /// # Collective
    /// Follows an agreement. Brings all that has been written inside the superblock's end address, so that raw data
    /// which is reachable already may be made to lead there.
    pub(super) fn cover(&self, call: &mut Call<'_>) -> Result<()> {
        let (disk, mut space) = (self.metadata.disk.borrow(), self.space.borrow_mut());
        let fence = self.fence(&disk, false, Ending::Unfinished);
        if self.team.is_root() {
            let mut batch = Batch::new(&disk, &mut space);
            self.write_regions(&mut batch);
            call.attempt(|| batch.drain());
        }
        self.state.borrow_mut().regions = Default::default();
        self.metadata.forget_private();
        disk.unpublished.set(space.end());
        call.attempt(&fence);
        call.check()?;
        call.by_root(|| {
            if self.superblock().end >= space.end() {
                return Ok(());
            }
            self.check_superblock()?;
            self.publish(Batch::new(&disk, &mut space), &fence, Ending::Unfinished).and_then(|()| fence())
        })
    }

    /// What comes between dependent steps. Order alone survives a killed process. It takes a sync to keep a power
    /// loss from harming what is on the disk already.
    fn fence<'a>(&self, disk: &'a Disk, is_durable: bool, ending: Ending) -> impl Fn() -> Result<()> + use<'a> {
        let syncs = is_durable || self.state.borrow().is_on_disk;
        move || deliver(disk, syncs, ending)
    }

    /// What a shrink has cut is cleared only when no kill or power loss can bring the old extent back.
    fn commit_and_clear(&self, terms: Terms) -> Result<()> {
        let is_durable = terms.is_durable || self.state.borrow().is_on_disk;
        self.try_commit(Terms { is_durable, ending: Ending::Flushed, ..terms })?;
        self.clear_after_shrinks()?;
        self.try_commit(Terms { is_dirty: false, ..terms })
    }

    fn try_commit(&self, Terms { is_dirty, is_durable, ending }: Terms) -> Result<()> {
        let (team, mut call) = (&self.team, Call::new(&self.team));
        // Whatever has taken space must come to lie inside the file, whether or not any object has changed.
        let is_dirty = is_dirty || self.space.borrow().has_grown() || self.is_owner() && self.state.borrow().has_tail;
        if is_dirty {
            self.claim(&mut call)?;
        }
        if is_durable {
            call.attempt(|| self.state.borrow().unsynced_externals.sync());
        }
        let (disk, mut space) = (self.metadata.disk.borrow(), self.space.borrow_mut());
        let fence = self.fence(&disk, is_durable, ending);
        if !is_dirty {
            return self.commit_nothing(&mut call, &mut space, &fence, is_durable, ending);
        }
        let structural = std::mem::take(&mut self.state.borrow_mut().dirty);
        let mut batch = Batch::new(&disk, &mut space);
        let roots = self.update_indexes(&mut call, &mut batch, &structural, None)?;

        // Every rank's data and index nodes are safely in the file before anything leads to them.
        if !team.is_root() {
            call.attempt(|| batch.drain().and_then(|()| fence()));
        }
        let attributes = std::mem::take(&mut self.state.borrow_mut().attributes);
        let attributes = self.gather_attributes(&mut call, attributes)?;
        let mut recent = Recent::new(ending != Ending::Closed);
        let first_round = || {
            self.check_superblock()?;
            let source = self.metadata.reader(batch.space().end());
            self.write_regions(&mut batch);
            batch.resume(std::mem::take(&mut self.state.borrow_mut().withheld));
            let mut saver = Saver::new(self, &mut batch, &source, &mut recent);
            if !self.state.borrow().has_committed {
                saver.drop_stock_records()?;
            }
            let uses = self.type_uses(&attributes)?;
            saver.save_all(Changes { structural: structural.clone(), roots, attributes, uses })
        };
        let saved = team.is_root().then(|| call.attempt(first_round)).flatten();
        let published = saved.and_then(|(touched, second_round)| {
            let first_ending = if second_round.is_empty() { ending } else { Ending::Unfinished };
            call.attempt(|| self.publish(batch, &fence, first_ending)).map(|()| (touched, second_round))
        });
        let (allocated, touched, blocks) = call.by_root(|| {
            let (touched, second_round) = published.expect("rank 0 has not failed");
            if !second_round.is_empty() {
                self.metadata.forget_all();
                self.metadata.withheld.take();
                recent = Recent::new(false);
                let (source, mut batch) = (self.metadata.reader(space.end()), Batch::new(&disk, &mut space));
                Saver::new(self, &mut batch, &source, &mut recent).save_second_round(second_round)?;
                self.publish(batch, &fence, ending)?;
            }
            deliver(&disk, is_durable, ending)?;
            Ok((space.end(), if ending == Ending::Closed { Vec::new() } else { touched }, recent.blocks))
        })?;

        space.follow(allocated);
        space.note_commit();
        disk.unpublished.set(space.end());
        self.metadata.withheld.take();
        self.forget_written(allocated, &structural, None, structural.iter().chain(&touched));
        self.metadata.share(blocks);
        let state = &mut *self.state.borrow_mut();
        (state.has_committed, state.has_tail) = (true, false);
        state.attribute_orders.clear();
        state.holds.flipped.clear();
        state.holds.withheld.clear();
        Ok(())
    }

    /// # Collective
    fn commit_nothing(
        &self,
        call: &mut Call<'_>,
        space: &mut Space,
        fence: &dyn Fn() -> Result<()>,
        is_durable: bool,
        ending: Ending,
    ) -> Result<()> {
        let disk = self.metadata.disk.borrow();
        call.attempt(|| deliver(&disk, is_durable, ending));
        call.check()?;
        if !self.is_owner() {
            return Ok(());
        }
        call.by_root(|| {
            let mut superblock = self.superblock().clone();
            if ending == Ending::Closed || superblock.was_never_flushed() {
                self.check_superblock()?;
                Batch::new(&disk, space).publish_nothing(fence, &mut superblock, ending)?;
                self.state.borrow_mut().superblock = superblock;
            }
            deliver(&disk, is_durable, ending)
        })
    }

    fn try_spill(&self, shard: Option<Shard<'_>>) -> Result<()> {
        let (team, mut call) = (&self.team, Call::new(&self.team));
        self.claim(&mut call)?;
        let (disk, mut space) = (self.metadata.disk.borrow(), self.space.borrow_mut());
        let (changed, sharded) = (self.state.borrow().dirty.clone(), shard.as_ref().map(|shard| shard.dataset));
        let mut state = self.state.borrow_mut();
        let (kept, structural): (BTreeSet<_>, BTreeSet<_>) = changed.iter().partition(|addr| space.is_public(**addr));
        let (kept_flips, flips) = state.holds.flipped.iter().partition(|addr| space.is_public(**addr));
        let (kept_attributes, attributes) =
            std::mem::take(&mut state.attributes).into_iter().partition(|(addr, _)| space.is_public(*addr));
        (state.holds.flipped, state.attributes) = (flips, kept_attributes);
        drop(state);

        let mut batch = Batch::new(&disk, &mut space);
        let roots = self.update_indexes(&mut call, &mut batch, &changed, shard)?;
        if !team.is_root() {
            call.attempt(|| batch.drain());
        }
        let attributes = self.gather_attributes(&mut call, attributes)?;
        let mut recent = Recent::new(true);
        let save = || {
            let source = self.metadata.reader(batch.space().end());
            self.write_regions(&mut batch);
            let (withheld_uses, uses): (TypeUses, _) =
                self.type_uses(&attributes)?.into_iter().partition(|(addr, _)| batch.space().is_public(*addr));
            let (kept_roots, roots): (FxHashMap<_, _>, _) =
                roots.into_iter().partition(|(addr, _)| kept.contains(addr));
            let changes = Changes { structural: structural.clone(), roots, attributes, uses };
            let (touched, _) = Saver::new(self, &mut batch, &source, &mut recent).save_all(changes)?;
            Ok((batch.space().end(), batch.withhold()?, (touched, kept_roots, withheld_uses)))
        };
        let ((allocated, steps, (touched, kept_roots, withheld_uses)), blocks) = {
            let saved = team.is_root().then(|| call.attempt(save)).flatten();
            call.by_root(|| Ok((saved.expect("rank 0 has not failed"), recent.blocks)))?
        };

        space.follow(allocated);
        self.metadata.withheld.borrow_mut().add(&steps);
        // A step that is withheld may lead to a block that a later one gives up.
        if self.metadata.withheld.borrow().is_empty() {
            space.discard_unpublished();
        }
        self.forget_written(allocated, &changed, sharded, structural.iter().chain(&touched));
        self.metadata.share(blocks);
        let state = &mut *self.state.borrow_mut();
        for (addr, root) in kept_roots {
            Rc::make_mut(state.shared.get_mut(&addr).expect("a changed object is held")).describe(
                self.widths(),
                |it| {
                    if let Layout::Chunked(chunked) = &mut it.layout {
                        *chunked = chunked.with_tree_at(root);
                    }
                },
            )?;
        }
        (state.dirty, state.holds.flipped, state.holds.withheld) = (kept, kept_flips, withheld_uses);
        state.attribute_orders.retain(|addr, _| space.is_public(*addr));
        state.withheld.extend(steps.into_iter().filter(|_| team.is_root()));
        Ok(())
    }

    /// On rank 0.
    fn publish(&self, batch: Batch<'_>, fence: &dyn Fn() -> Result<()>, ending: Ending) -> Result<()> {
        let mut superblock = self.superblock().clone();
        let outcome = batch.publish(fence, &mut superblock, ending);
        self.state.borrow_mut().superblock = superblock;
        outcome
    }

    fn write_regions(&self, batch: &mut Batch<'_>) {
        std::mem::take(&mut self.state.borrow_mut().regions).write(batch, self.widths());
    }

    /// # Collective
    /// Gives rank 0 the new roots.
    fn update_indexes(
        &self,
        call: &mut Call<'_>,
        batch: &mut Batch<'_>,
        changed: &BTreeSet<Addr>,
        mut shard: Option<Shard<'_>>,
    ) -> Result<FxHashMap<Addr, Addr>> {
        // An implicit index may lie in space that no commit has reached.
        let (source, mut roots) = (self.metadata.reader(batch.space().end()), FxHashMap::default());
        for &addr in changed {
            batch.next_object(addr);
            let own = shard.take_if(|shard| shard.dataset == addr);
            roots.extend(self.commit_index(call, batch, &source, addr, own)?.map(|root| (addr, root)));
        }
        Ok(roots)
    }

    /// The indexes of the `changed` objects are up to date. Those that were `saved` are read again when next needed.
    fn forget_written<'a>(
        &self,
        end: Addr,
        changed: &BTreeSet<Addr>,
        sharded: Option<Addr>,
        saved: impl Iterator<Item = &'a Addr>,
    ) {
        self.metadata.forget_all();
        self.metadata.end.set(end);
        self.collections.take();
        let state = &mut *self.state.borrow_mut();
        (state.weight, state.commits) = (0, state.commits + 1);
        state.regions = Default::default();
        state.next_serial();
        if !self.team.is_solo() {
            // Other ranks' attributes have joined this one's.
            self.listings.attributes.clear();
        }
        for addr in changed {
            let whole = state.shared.get(addr).and_then(|object| object.description().ok()?.whole_region());
            if let Some((placed, whole)) = state.placed.get_mut(addr).zip(whole) {
                Rc::make_mut(placed).committed(whole, sharded == Some(*addr));
            }
        }
        for addr in saved {
            state.shared.remove(addr);
            state.private.remove(addr);
        }
        if state.placed.len() > CACHED_OBJECTS
            || state.placed.values().map(|placed| placed.runs()).sum::<usize>() > KEPT_RUNS
        {
            state.placed.clear();
        }
    }

    /// # Collective
    /// An agreement, which also gives rank 0 the attributes of all.
    pub(super) fn gather_attributes(&self, call: &mut Call<'_>, mine: Attributes) -> Result<Attributes> {
        let fingerprint = if self.team.is_solo() { 0 } else { FxBuildHasher.hash_one(&mine) };
        let (fingerprints, outcome) = call.agree(Spread::new(self.team.rank(), fingerprint), Spread::merge);
        outcome.map(|()| if fingerprints.other.is_some() { self.merge_attributes(mine) } else { mine })
    }

    /// # Collective
    /// Where attributes differ, the lowest rank that gave one a value wins.
    fn merge_attributes(&self, mine: Attributes) -> Attributes {
        let merged = self.team.gather(
            (mine, None),
            |(mut lower, mut conflict): (Attributes, Option<Vec<u8>>), (upper, theirs)| {
                for (addr, edits) in upper {
                    let kept = lower.entry(addr).or_default();
                    for (name, entry) in edits {
                        match (kept.get_mut(&name), entry) {
                            (Some(Some(ours)), Some(entry)) if entry.written && !ours.written => *ours = entry,
                            (Some(Some(ours)), Some(entry))
                                if entry.written && (&ours.body, &ours.blobs) != (&entry.body, &entry.blobs) =>
                            {
                                conflict.get_or_insert(name);
                            }
                            (Some(_), _) => {}
                            (None, entry) => drop(kept.insert(name, entry)),
                        }
                    }
                }
                (lower, conflict.or(theirs))
            },
        );
        let (attributes, conflict) = merged.unwrap_or_default();
        if let Some(name) = conflict.as_deref().map(String::from_utf8_lossy) {
            self.warn_once(
                "attribute",
                format_args!("ranks gave the attribute {name:?} different values; the lowest rank's is kept"),
            );
        }
        attributes
    }
}

/// The last step of a commit: syncs if it `is_durable`, and otherwise brings out errors that come late.
fn deliver(disk: &Disk, is_durable: bool, ending: Ending) -> Result<()> {
    if is_durable {
        disk.sync()
    } else if ending == Ending::Closed || disk.errors_come_late() {
        disk.collect_errors()
    } else {
        Ok(())
    }
}
