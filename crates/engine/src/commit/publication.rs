//! Rank 0's last steps in a commit, which make it part of the file.

use h5keel_format::Addr;
use h5keel_format::superblock::{BEING_CHANGED, Origin, Superblock};

use super::draft::{Commit, SECTOR};
use super::steps::{Echo, Stage, Step};
use super::tears::{note, room_for_note};
use crate::disk::Disk;
use crate::error::Result;
use crate::members::record_ends;
use crate::space::{Closing, Rules, Space};

/// What the superblock says once a commit is in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ending {
    /// Nothing new: the program has not asked for a commit yet, or more of one follows.
    Unfinished,
    Flushed,
    Closed,
}

pub struct Publication<'a> {
    pub disk: &'a Disk,
    /// The superblock that the file has. It follows what is written.
    pub stored: &'a mut Superblock,
    /// Order alone survives a killed process. This runs between steps, to sync them or to learn that one was lost.
    pub fence: &'a dyn Fn() -> Result<()>,
    /// Runs once the commit is whole, and makes it as durable as the program has asked.
    pub deliver: &'a dyn Fn() -> Result<()>,
    pub ending: Ending,
}

impl Publication<'_> {
    pub fn publish(mut self, mut commit: Commit<'_>) -> Result<Echo> {
        commit.space.check()?;
        commit.join_last_blocks();
        commit.drain()?;
        let Commit { space, hash, mut in_place, echo, first_sector, .. } = commit;
        let renews_extension = in_place.contains_key(&Stage::Extension);
        let tidying = in_place.remove(&Stage::Tidied).unwrap_or_default();
        let steps: Vec<_> = in_place.into_values().collect();
        let room = steps.iter().map(|step| room_for_note(space.rules, step)).max().unwrap_or(0);
        space.rules.check_end(u128::from(space.end()) + u128::from(room))?;
        let (disk, is_new, reach) = (self.disk, self.stored.end == 0, space.end() + room);
        let may_recycle = self.ending != Ending::Unfinished
            && space.pool.may_recycle(self.ending == Ending::Closed, || has_company(disk));
        let is_prompt = may_recycle && space.pool.frees_much();
        // A close must know what is free before it can tell how long the file will be.
        let mut spoiled = if may_recycle { space.recycle() } else { Vec::new() };
        if self.ending != Ending::Unfinished {
            space.pool.advance();
        }
        let closing = (self.ending == Ending::Closed).then(|| space.close());
        let end = match &closing {
            Some(closing) => closing.end,
            // No reader can come to need more of a new file, whose root is empty.
            None if is_new => space.first_end(),
            None => space.next_open_end(self.stored.end.max(reach - 1)),
        };
        let mut first_blocks = first_sector.unwrap_or_default();
        first_blocks.truncate(end.try_into().unwrap_or(SECTOR));
        match self.ending {
            _ if first_blocks.len() as u64 == end => {}
            Ending::Flushed => disk.extend_to(space.rules.open_len(end))?,
            Ending::Closed if end >= self.stored.end.max(reach) => disk.resize(end)?,
            _ => disk.extend_to(end.max(reach))?,
        }
        let widest = end.max(reach).max(self.stored.end);
        space.grown_apart().map(|end| disk.extend_member_to(end)).transpose()?;
        record_ends(disk, self.stored, widest)?;
        (self.fence)()?;

        let is_simple =
            !is_new && self.ending != Ending::Unfinished && tidying.is_empty() && !is_prompt && !renews_extension;
        let root = if is_simple && end >= reach { self.lone_root(&steps)? } else { None };
        if root.is_none() {
            self.raise_end(end.max(reach), self.stored.end < reach && !steps.is_empty(), &first_blocks)?;
            for (number, step) in steps.iter().enumerate() {
                if number > 0 {
                    (self.fence)()?;
                }
                self.take_step(space.rules, step)?;
                if number == 0 && renews_extension {
                    record_ends(disk, self.stored, widest)?;
                }
            }
        }
        let mut last = self.stored.clone();
        if self.ending != Ending::Unfinished && last.awaits_number() {
            // The same contents give the same file, unless it must be told from one that it has taken the place of.
            let salt = if disk.storage()?.was_emptied() { disk.job.into() } else { 0 };
            last.origin = Some(Origin::Filled(hash.unwrap_or(0) ^ salt));
        }
        last.end = last.end.max(end);
        // Only a reader that has come since the switches began can still need what they have freed.
        let mut recycle_at_once = |space: &mut Space| {
            let is_done = is_prompt && disk.catch_up().is_ok() && !has_company(disk);
            spoiled.extend(is_done.then(|| space.recycle()).into_iter().flatten());
            is_done
        };
        match closing {
            Some(first) => {
                let shorter = recycle_at_once(space).then(|| space.close()).filter(|second| second.end <= first.end);
                self.close(last, root, shorter.unwrap_or(first), || tidy(disk, &tidying, &spoiled))?;
            }
            None => {
                if root.is_none() && last != *self.stored {
                    (self.fence)()?;
                }
                if root.is_some() || last != *self.stored {
                    self.write_superblock(last, root.unwrap_or_default())?;
                }
                if self.ending == Ending::Flushed || is_new {
                    (self.deliver)()?;
                }
                if is_prompt || !tidying.is_empty() {
                    (self.fence)()?;
                }
                recycle_at_once(space);
                tidy(disk, &tidying, &spoiled)?;
                collect_late_errors(disk)?;
            }
        }
        Ok(echo)
    }

    /// The only step of a commit that changes no metadata.
    pub fn publish_nothing(mut self, space: &mut Space) -> Result<()> {
        if self.ending == Ending::Closed {
            match space.take_recalled() {
                Some(Closing { end, record }) => self.disk.write(end - record.len() as u64, &record)?,
                None if space.has_history() => {
                    return {
                        let commit = Commit::new(self.disk, space);
                        self.publish(commit).map(drop)
                    };
                }
                None => {}
            }
        }
        let mut last = self.stored.clone();
        if last.was_never_flushed() {
            last.origin = Some(Origin::Empty);
        }
        if self.ending == Ending::Closed {
            (last.end, last.flags) = (last.end.min(space.closed_end()), 0);
        }
        if last.end < self.stored.end {
            // The last commit's switches must be in the file before it is called closed.
            (self.fence)()?;
        }
        let reach = self.stored.end;
        if last != *self.stored {
            self.write_superblock(last, &[])?;
        }
        self.cut_back_from(reach)
    }

    /// `is_needed` says that the switches to come lead past the present end address. A new file's `first_blocks`,
    /// which count from address 0, go in the same write.
    fn raise_end(&mut self, end: Addr, is_needed: bool, first_blocks: &[u8]) -> Result<()> {
        if end <= self.stored.end {
            return Ok(());
        }
        let mut raised = self.stored.clone();
        if raised.end == 0 || raised.was_never_flushed() {
            raised.origin = Some(Origin::Unflushed(end));
        }
        raised.end = end;
        let follow = first_blocks.get(raised.encode()?.len()..).unwrap_or_default();
        self.write_superblock(raised, follow)?;
        if is_needed { (self.fence)() } else { Ok(()) }
    }

    /// A step that can be torn has its note below the end address until it is safely in the file. Nothing is allocated
    /// there yet, so the place must read as zeros again.
    fn take_step(&self, rules: Rules, step: &Step) -> Result<()> {
        let (disk, end) = (self.disk, self.stored.end);
        let Some(note) = note(disk, rules, step, end)? else { return write(disk, step) };
        let place = end - note.len() as u64;
        disk.write(place, &note)?;
        (self.fence)()?;
        write(disk, step)?;
        (self.fence)()?;
        disk.write(place, &vec![0; note.len()])
    }

    /// The only write in place, if it follows the superblock in the same sector. One write then makes the whole commit.
    fn lone_root<'s>(&self, steps: &'s [Step]) -> Result<Option<&'s [u8]>> {
        let next = self.stored.encode()?.len();
        let mut writes = steps.iter().flatten();
        Ok(match (writes.next(), writes.next()) {
            (Some((addr, bytes)), None) if *addr == next as u64 && next + bytes.len() <= SECTOR => Some(bytes),
            _ => None,
        })
    }

    /// The record lists what this commit frees, so it is written only once the switches are in the file.
    fn close(
        &mut self,
        mut last: Superblock,
        root: Option<&[u8]>,
        Closing { end, record }: Closing,
        tidy: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let reach = self.stored.end;
        (last.end, last.flags) = (end, 0);
        if root.is_none() {
            (self.fence)()?;
        }
        self.write_superblock(last, root.unwrap_or_default())?;
        tidy()?;
        self.disk.write(end - record.len() as u64, &record)?;
        self.cut_back_from(reach)
    }

    /// Writes a superblock with the bytes that `follow` it.
    fn write_superblock(&mut self, superblock: Superblock, follow: &[u8]) -> Result<()> {
        record_ends(self.disk, &superblock, superblock.end)?;
        self.disk.write(0, &[&superblock.encode()?, follow].concat())?;
        *self.stored = superblock;
        Ok(())
    }

    /// Cuts off what the end address has left out since it was `reach`, and delivers the commit.
    fn cut_back_from(&self, reach: Addr) -> Result<()> {
        if reach > self.stored.end {
            // Stock refuses a file that is shorter than its superblock says.
            (self.fence)()?;
            self.disk.resize(self.stored.end)?;
        }
        (self.deliver)()
    }
}

/// Whether another program may be reading, or overwriting, what has been freed.
fn has_company(disk: &Disk) -> bool {
    disk.has_readers() || disk.has_other_jobs()
}

fn write(disk: &Disk, step: &Step) -> Result<()> {
    step.iter().try_for_each(|(addr, bytes)| disk.write(*addr, bytes))
}

/// Makes the last writes in place, and spoils the freed blocks that have no checksum.
fn tidy(disk: &Disk, step: &Step, spoiled: &[Addr]) -> Result<()> {
    // The anchors of objects that are deleted together tend to lie together.
    for adjacent in step.chunk_by(|(addr, bytes), (next, _)| addr + bytes.len() as u64 == *next) {
        disk.write(adjacent[0].0, &adjacent.iter().flat_map(|(_, bytes)| bytes.iter().copied()).collect::<Vec<_>>())?;
    }
    spoiled.iter().try_for_each(|addr| disk.write(*addr, &[0; 4]))
}

fn collect_late_errors(disk: &Disk) -> Result<()> {
    if disk.errors_come_late() { disk.collect_errors() } else { Ok(()) }
}

/// Says in the superblock that the file is being changed. With a `token`, the end address moves as well, to one that
/// no other writer is likely to choose. `check` runs at the last moment, and can still refuse.
pub fn mark(
    disk: &Disk,
    space: &mut Space,
    stored: &mut Superblock,
    token: Option<u16>,
    check: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let mut marked = stored.clone();
    marked.flags = BEING_CHANGED;
    if let Some(token) = token {
        marked.end = space.next_open_end(stored.end.max(space.end()) + u64::from(token));
        if stored.was_never_flushed() {
            marked.origin = Some(Origin::Unflushed(marked.end));
        }
        disk.extend_to(marked.end)?;
        disk.sync()?;
        check()?;
    }
    disk.write(0, &marked.encode()?)?;
    *stored = marked;
    // A mark that stays in this client's cache keeps no other node out.
    collect_late_errors(disk)
}
