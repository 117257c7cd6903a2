//! One rank's allocator: the end of the file, what all ranks allocate alike, and on rank 0 all else.

use std::ops::Range;
use std::sync::Arc;

use h5keel_format::header::ANCHOR_LEN;
use h5keel_format::{Addr, PAGE};
use h5keel_io::MAX_FILE_LEN;
use serde::{Deserialize, Serialize};

use super::apart::Apart;
use super::free::{FreeList, Inner};
use super::loan::{Loan, Places};
use super::pool::Pool;
use super::record::{Found, Record};
use super::retired::{Family, Former, Retired};
use super::rules::{LARGE, Rules, element_alignment};
use crate::background::Register;
use crate::error::Result;

/// Anchors and unfiltered data take freed space once there is this much, and a 256th of the file up to [`MOST_ROOM`].
/// Less is not worth their messages, and metadata soon uses it up.
const WORTH_ASKING: u64 = 32 << 10;

/// Room for metadata is left ahead of large data, within these limits. Metadata that lay behind the data would keep the
/// file from shrinking once that is deleted.
const LEAST_ROOM: u64 = 8 << 10;
const MOST_ROOM: u64 = 256 << 10;

/// Small unfiltered data takes freed space from an *arena*, which rank 0 clears and hands to all. Each is as large as
/// all before it, within these limits, so that a job which writes little fills the small gaps.
const LEAST_ARENA: u64 = 512;
const ARENA: u64 = 16 << 10;

/// The most anchors that take freed space together.
const REUSED_ANCHORS: u64 = 16;

/// How many pieces of free space the other ranks are told of.
const TOLD_PIECES: usize = 32;

/// What rank 0 has last told all ranks of the file's space.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outlook {
    pub end: Addr,
    /// The most bytes that it is worth asking for.
    offer: u64,
    /// The bytes that are free now.
    free: u64,
    /// The bytes that nothing leads to, and the address and the length of the largest pieces that are free now.
    pub unused: u64,
    pub pieces: Vec<(Addr, u64)>,
}

/// The freed space that all ranks ask of rank 0, in bytes.
#[derive(Clone, Copy, Debug)]
pub enum Wish {
    Anchors(u64),
    /// Rank 0 must clear it.
    Arena(u64),
    /// It still holds its old bytes.
    Raw(u64),
}

/// How a file that is being closed ends.
pub struct Closing {
    pub end: Addr,
    /// The record of free space, which takes the last bytes.
    pub record: Vec<u8>,
}

pub struct Space {
    pub rules: Rules,
    end: Addr,
    /// The end when the file was opened.
    floor: Addr,
    slab: Range<Addr>,
    anchors: u64,
    /// Freed space that reads as zeros.
    arena: Range<Addr>,
    /// The bytes of all arenas so far.
    arenas: u64,
    /// The end at the last commit, and what lies below it and had not been given out then.
    committed_end: Addr,
    unpublished: FreeList,
    outlook: Outlook,
    /// The end address that the file would have had, if the last change of its superblock had closed it.
    closed_end: Addr,
    /// The record that the file was opened with, until a commit outdates it.
    recalled: Option<Closing>,
    pub pool: Pool,
    pub reuses: bool,
    /// Where raw data goes, if not among the metadata. All else here is about the first member of a multi file.
    pub apart: Option<Apart>,
    /// On rank 0, while threads take room too. `end` then lags behind.
    pub(crate) loan: Option<Loan>,
}

/// What all ranks do alike.
impl Space {
    pub fn new(rules: Rules, end: Addr) -> Self {
        Self {
            rules,
            end,
            floor: end,
            slab: 0..0,
            anchors: 0,
            arena: 0..0,
            arenas: 0,
            committed_end: end,
            unpublished: FreeList::default(),
            outlook: Outlook::default(),
            closed_end: end,
            recalled: None,
            pool: Pool::default(),
            reuses: true,
            apart: None,
            loan: None,
        }
    }

    /// Whether a commit can have led to this anchor, or to this unfiltered data.
    pub fn is_public(&self, addr: Addr) -> bool {
        if self.rules.is_far(addr) {
            return self.apart_at(addr).is_none_or(|apart| addr < apart.committed_end);
        }
        addr < self.committed_end && !self.unpublished.meets(addr..addr + 1)
    }

    /// Whether the file reached past `addr` when it was opened.
    pub fn predates_open(&self, addr: Addr) -> bool {
        addr < self.floor || self.rules.is_far(addr) && self.apart_at(addr).is_none_or(|apart| addr < apart.floor)
    }

    pub fn apart_at(&self, addr: Addr) -> Option<&Apart> {
        self.apart.as_ref().filter(|apart| apart.span.contains(&addr))
    }

    /// The end of the raw data that lies apart, if that has grown since the last commit.
    pub fn grown_apart(&self) -> Option<Addr> {
        self.apart.as_ref().filter(|apart| apart.end > apart.committed_end).map(|apart| apart.end)
    }

    /// Whether the next commit must raise the end address.
    pub fn has_grown(&self) -> bool {
        self.end > self.committed_end || self.grown_apart().is_some()
    }

    /// All ranks call this after a commit.
    pub fn note_commit(&mut self) {
        (self.committed_end, self.unpublished) = (self.end, FreeList::default());
        self.apart.iter_mut().for_each(|apart| apart.committed_end = apart.end);
        [&self.slab, &self.arena].iter().for_each(|rest| self.unpublished.add(rest.start, rest.end - rest.start));
    }

    pub fn end(&self) -> Addr {
        self.end
    }

    /// Takes the end that rank 0 has reached.
    pub fn follow(&mut self, end: Addr) {
        self.end = end;
    }

    /// Takes what [`Space::look_out`] has given on rank 0.
    pub fn adopt(&mut self, outlook: Outlook) {
        self.committed_end = self.committed_end.min(outlook.end);
        (self.end, self.outlook) = (outlook.end, outlook);
    }

    pub fn outlook(&self) -> &Outlook {
        &self.outlook
    }

    /// Fails unless `len` more bytes of raw data would fit.
    pub fn check_room(&self, len: u64) -> Result<()> {
        match &self.apart {
            Some(apart) => apart.check_end(u128::from(apart.end) + u128::from(len)),
            None => self.rules.check_end(u128::from(self.end) + u128::from(len)),
        }
    }

    /// [`Space::raw`], in the member for raw data if there is one.
    pub fn raw_apart(&mut self, len: u64) -> Result<Addr> {
        let Some(apart) = &mut self.apart else { return self.raw(len) };
        let start = self.rules.for_raw(apart.end, len);
        apart.check_end(u128::from(start) + u128::from(len)).map(|()| apart.take(start, len))
    }

    /// Space that has never been written, and so reads as zeros.
    pub fn raw(&mut self, len: u64) -> Result<Addr> {
        let room = room_ahead(len, self.outlook.free);
        let start = self.rules.for_raw(self.end.saturating_add(room), len);
        self.rules.check_end(u128::from(start) + u128::from(len))?;
        self.outlook.free += room;
        Ok(self.grow_at(start, len))
    }

    /// Takes exactly `len` bytes at the end, which in a multi file is that of the first member.
    pub fn skip(&mut self, len: u64) -> Result<()> {
        self.rules.check_end(u128::from(self.end) + u128::from(len)).map(|()| _ = self.grow_at(self.end, len))
    }

    /// Freed space that reads as zeros, if the ranks have been handed enough.
    pub fn cleared(&mut self, len: u64) -> Option<Addr> {
        let start = self.rules.aligned(self.arena.start, element_alignment(len));
        let fits = start.saturating_add(len) <= self.arena.end && !self.rules.aligns(len);
        fits.then_some(start).inspect(|_| self.arena.start = start + len)
    }

    /// What to ask for unfiltered data, if rank 0 may have it.
    pub fn wish_for_raw(&self, len: u64) -> Option<Wish> {
        let offer = self.outlook.offer;
        let is_small = len <= ARENA / 2 && !self.rules.aligns(len);
        let arena = self.arenas.clamp(LEAST_ARENA, ARENA).min(offer.saturating_sub(element_alignment(ARENA))).max(len);
        (len <= offer).then_some(if is_small { Wish::Arena(arena) } else { Wish::Raw(len) })
    }

    /// What to ask for before the next [`Space::anchor`], if rank 0 may have it.
    pub fn wish_for_anchors(&self) -> Option<Wish> {
        let len = self.slab_len().min(REUSED_ANCHORS * ANCHOR_LEN);
        (self.slab.is_empty() && len <= self.outlook.offer).then_some(Wish::Anchors(len))
    }

    /// Takes what [`Space::grant`] has given on rank 0. Returns the address of a [`Wish::Raw`].
    pub fn accept(&mut self, wish: Wish, granted: Option<Addr>) -> Option<Addr> {
        let (Wish::Anchors(len) | Wish::Arena(len) | Wish::Raw(len)) = wish;
        let Some(addr) = granted else {
            self.outlook.offer = self.outlook.offer.min(len - 1);
            return None;
        };
        self.unpublished.add(addr, len);
        match wish {
            Wish::Anchors(_) => self.slab = addr..addr + len,
            Wish::Arena(_) => (self.arena, self.arenas) = (addr..addr + len, self.arenas + len),
            Wish::Raw(_) => return granted,
        }
        None
    }

    /// Whether the next [`Space::anchor`] leaves the end where it is.
    pub fn has_slab(&self) -> bool {
        !self.slab.is_empty()
    }

    /// The address of a new object. Anchors lie together, and none crosses a page.
    pub fn anchor(&mut self) -> Addr {
        if self.slab.is_empty() {
            let start = self.rules.in_page(self.rules.aligned(self.end, ANCHOR_LEN), ANCHOR_LEN);
            let len = self.slab_len().min((self.rules.left_in_member(start) / ANCHOR_LEN).max(1) * ANCHOR_LEN);
            self.grow_at(start, len);
            self.slab = start..start + len;
        }
        self.anchors += 1;
        self.slab.start += ANCHOR_LEN;
        self.slab.start - ANCHOR_LEN
    }

    fn slab_len(&self) -> u64 {
        (self.anchors * ANCHOR_LEN).clamp(4 * ANCHOR_LEN, 4 * PAGE)
    }

    fn grow_at(&mut self, start: Addr, len: u64) -> Addr {
        debug_assert!(self.loan.is_none(), "a thread may have taken this room");
        self.pool.free.add(self.end, start - self.end);
        self.end = start.saturating_add(len);
        start
    }
}

/// The room to leave ahead of `len` bytes of data, when `free` bytes are there already.
fn room_ahead(len: u64, free: u64) -> u64 {
    if len >= LARGE { (len / 512).clamp(LEAST_ROOM, MOST_ROOM).saturating_sub(free) } else { 0 }
}

/// Space that only chunks may reuse cannot join that of the metadata around it, and no chunk may begin where one has.
/// So in a file that has such space, `len` bytes of chunks get this many more, through which later ones can move on.
fn spare_for_chunks(len: u64) -> u64 {
    if len <= 256 { 1024 } else { (len / 8).min(PAGE) }
}

/// What only rank 0 does.
impl Space {
    /// Takes up the record of a file whose superblock has this `end`. `read` fills a buffer from an address.
    /// Returns the bytes that must be cleared before anything is allocated, which cancels the record.
    pub fn recall(
        &mut self,
        (end, was_left_open): (Addr, bool),
        read: impl Fn(Addr, &mut [u8]) -> Result<()>,
    ) -> Result<Range<Addr>> {
        let mut cleared = end..end;
        (self.pool, self.recalled) = Default::default();
        if let Some(Found { pool, end: used, bytes }) = Record::read(end, read)? {
            cleared.start = used.max((end - bytes.len() as u64).saturating_sub(PAGE));
            self.pool = pool;
            self.pool.free.add(used, cleared.start - used);
            self.recalled = Some(Closing { end, record: bytes });
        } else if was_left_open {
            // Readers of the killed writer may still be there, and nothing tells where it has freed blocks.
            self.pool.starts.iter_mut().for_each(|starts| starts.forbid(0..self.floor, 0));
        }
        self.pool.new_end(end);
        Ok(cleared)
    }

    /// Takes back the space that [`Space::recall`] has had cleared.
    pub fn reclaim(&mut self, cleared: Range<Addr>) {
        if cleared.end == self.end {
            self.end = cleared.start;
        } else {
            self.pool.free.add(cleared.start, cleared.end - cleared.start);
        }
    }

    /// What to tell the ranks now. Only where there are several does it list the `pieces`.
    pub fn look_out(&self, with_pieces: bool) -> Outlook {
        let free = &self.pool.free;
        let is_worth_asking = self.has_freed(WORTH_ASKING + MOST_ROOM.min(self.end / 256));
        let offer = free.largest().next().filter(|_| is_worth_asking).map_or(0, |(_, len)| len);
        let pieces = free.largest().take(if with_pieces { TOLD_PIECES } else { 0 }).collect();
        let unused = if with_pieces { self.pool.unused_bytes() } else { 0 };
        Outlook { end: self.end, offer, free: free.bytes(), unused, pieces }
    }

    /// Whether `len` bytes that were once in use are free, perhaps in pieces.
    pub fn has_freed(&self, len: u64) -> bool {
        self.pool.free.bytes().min(self.pool.freed) >= len
    }

    pub fn grant(&mut self, wish: Wish) -> Option<Addr> {
        let rules = self.rules;
        match wish {
            Wish::Anchors(len) => {
                let offsets: Vec<_> = (ANCHOR_LEN..len).step_by(ANCHOR_LEN as usize).collect();
                self.pool.take(Some(Family::Anchor), (len, Inner::At(&offsets)), &|addr| rules.in_page(addr, len))
            }
            Wish::Arena(len) => {
                let place = |addr| rules.aligned(addr, element_alignment(ARENA));
                let addr = self.pool.take(None, (len, Inner::At(&[])), &place)?;
                self.pool.free.add(self.arena.start, self.arena.end - self.arena.start);
                Some(addr)
            }
            Wish::Raw(len) => self.pool.take(None, (len, Inner::At(&[])), &|addr| rules.for_raw(addr, len)),
        }
    }

    /// Fails if its own allocations have run out of addresses.
    pub fn check(&self) -> Result<()> {
        self.rules.check_end(self.end.into()).and(self.check_room(0))
    }

    /// Space for metadata. `place` gives the first address from a given one on that would do.
    pub fn metadata(&mut self, len: u64, inner: Inner<'_>, place: &dyn Fn(Addr) -> Addr) -> Addr {
        // Each turn at a shared end takes a lock, so it leaves room for the blocks that follow.
        let room = if self.loan.is_some() { room_ahead(self.end.max(LARGE), 0) } else { 0 };
        self.take(Family::Metadata, (len, inner), place, room)
    }

    /// Space for the collections that hold a dataset's variable-length elements.
    pub fn elements(&mut self, len: u64, inner: Inner<'_>) -> Addr {
        match &mut self.apart {
            Some(apart) => apart.take(apart.end, len),
            None => self.metadata(len, inner, &|addr| addr),
        }
    }

    /// Space for filtered chunks, of which some begin at these `offsets`.
    pub fn filtered(&mut self, len: u64, offsets: &[u64]) -> Addr {
        let rules = self.rules;
        let alignment = if rules.aligns(len) { rules.alignment } else { 1 };
        if let Some(apart) = &mut self.apart {
            return apart.take(rules.aligned(apart.end, alignment), len);
        }
        let room = room_ahead(len, self.pool.free.bytes());
        let place = &|addr| rules.aligned(addr, alignment);
        self.pool.take_for_chunks((len, Inner::At(offsets)), place).unwrap_or_else(|| {
            let spare = if self.pool.for_chunks.bytes() > 0 { spare_for_chunks(len) } else { 0 };
            let addr = self.take(Family::Chunk, (len.saturating_add(spare), Inner::At(offsets)), place, room);
            self.pool.for_chunks.add(addr.saturating_add(len), spare.min(Addr::MAX - addr.saturating_add(len)));
            addr
        })
    }

    /// `room` is left ahead of the space, if that comes from the end.
    fn take(&mut self, family: Family, blocks: (u64, Inner<'_>), place: &dyn Fn(Addr) -> Addr, room: u64) -> Addr {
        let grow = |space: &mut Self| {
            // A file that has shrunk has forbidden starts past its end.
            let need = space.pool.need(family, blocks, place);
            let beyond = space.end.saturating_add(room)..Addr::MAX;
            let past_all = || place(need.forbidden.end_within(beyond.clone()).unwrap_or(beyond.start));
            space.grow_at(need.fit(beyond.clone()).unwrap_or_else(past_all), blocks.0)
        };
        self.pool.take(Some(family), blocks, place).unwrap_or_else(|| self.at_end(grow))
    }

    /// Runs a `job` that may take space from the end. If that is lent, the job has it to itself meanwhile.
    pub fn at_end<T>(&mut self, job: impl FnOnce(&mut Self) -> T) -> T {
        let Some(loan) = self.loan.take() else { return job(self) };
        let (mut job, mut value) = (Some(job), None);
        loan.register.move_end_or_fail(|end| {
            self.end = end;
            value = job.take().map(|job| job(self));
            self.end
        });
        // A file that has failed takes no more writes, so any address will do.
        let value = value.or_else(|| job.map(|job| job(self))).expect("the job runs once");
        self.loan = Some(loan);
        value
    }

    /// Whether filtered chunks would come from the end in any case, one after another, with no rule to keep.
    pub fn suits_threads(&self) -> bool {
        let is_forbidden = self.pool.starts[Family::Chunk as usize].end_within(self.end..Addr::MAX).is_some();
        let has_freed = self.has_freed(WORTH_ASKING + self.end / 64) || self.pool.for_chunks.bytes() > 0;
        !is_forbidden && !has_freed && self.rules.alignment <= 1 && self.rules.limit >= MAX_FILE_LEN / 2
    }

    /// Lends the end to the threads, if it is not lent yet, for the chunks of the placeholders up to `until`.
    pub(crate) fn lend(&mut self, register: &Arc<Register>, until: Addr) -> Result<()> {
        let mut loan = match self.loan.take() {
            Some(loan) => loan,
            None => {
                let start = self.end + room_ahead(LARGE, self.pool.free.bytes());
                Loan::new(register.clone(), start).inspect(|_| _ = self.grow_at(start, 0))?
            }
        };
        loan.placeholders.end = until;
        register.note_used(until);
        self.loan = Some(loan);
        Ok(())
    }

    /// Ends the loan, once all threads are done.
    pub(crate) fn take_back(&mut self) -> Result<Places> {
        let places = self.loan.as_ref().expect("the end is lent").places()?;
        self.end = places.end;
        let dropped = self.loan.take().into_iter().flat_map(|loan| loan.dropped);
        for entry in dropped.flat_map(|placeholders| places.of(placeholders)) {
            self.discard(Retired::one(Former::Data, entry.addr, entry.size));
        }
        Ok(places)
    }

    /// Frees space that no commit has led to.
    pub fn discard(&mut self, blocks: Retired) {
        if !self.rules.is_far(blocks.addr) && !self.loan.as_mut().is_some_and(|loan| loan.keeps(blocks)) {
            self.pool.release(blocks);
        }
    }

    /// Frees space that the commit in progress makes unreachable. It is reused once [`Space::recycle`] has passed it.
    pub fn retire(&mut self, blocks: Retired) {
        let is_placed = !self.loan.as_mut().is_some_and(|loan| loan.keeps(blocks));
        // A damaged structure may claim any bytes.
        if is_placed && self.reuses && blocks.addr > 0 && blocks.bytes() > 0 && blocks.end() <= self.end {
            self.pool.retire(blocks);
        }
    }

    /// Frees at once what has been retired and lies past the end of the last commit.
    pub fn discard_unpublished(&mut self) {
        let committed_end = self.committed_end;
        let unseen: Vec<_> = self.pool.latest.extract_if(.., |blocks| blocks.addr >= committed_end).collect();
        unseen.into_iter().for_each(|blocks| self.pool.release(blocks));
    }

    /// Frees what commits before the last [`Pool::advance`] have retired. Returns the blocks that must be spoiled.
    pub fn recycle(&mut self) -> Vec<Addr> {
        self.pool.recycle(self.end)
    }

    /// The record that the file was opened with, if that is still true.
    pub fn take_recalled(&mut self) -> Option<Closing> {
        self.recalled.take()
    }

    /// Whether a close without a record would lose anything that is known of the file's space.
    pub fn has_history(&self) -> bool {
        self.pool.commit > 0 || self.pool.starts.iter().any(|starts| starts.len() > 0)
    }

    pub fn closed_end(&self) -> Addr {
        self.closed_end
    }

    /// The first end address of a new file.
    pub fn first_end(&mut self) -> Addr {
        self.closed_end = self.pool.new_end(self.end);
        self.closed_end
    }

    /// A new end address for a file that stays open, whose superblock has `stored`.
    pub fn next_open_end(&mut self, stored: Addr) -> Addr {
        self.recalled = None;
        self.closed_end = self.end.max(self.rules.within_limit(self.closed_end + 1));
        let least = self.closed_end.saturating_add(self.rules.headroom(self.closed_end)).max(stored + 1);
        self.rules.within_limit(self.pool.new_end(least)).max(self.closed_end)
    }

    /// Gives back the free space at the end of the file, and records the rest. Nothing may be allocated afterwards.
    pub fn close(&mut self) -> Closing {
        for rest in [std::mem::take(&mut self.slab), std::mem::take(&mut self.arena)] {
            self.pool.free.add(rest.start, rest.end - rest.start);
        }
        // All ranks take anchors from the end, and only this one knows where they may not begin.
        let least = self.pool.starts[Family::Anchor as usize].end_within(0..Addr::MAX).unwrap_or(0);
        self.end = self.pool.free.trim(self.end, least);
        let record = Record::of(&mut self.pool, self.end);
        let end = self.pool.ends.first_allowed(self.end.saturating_add(record.len()));
        if end > self.rules.within_limit(end) {
            return Closing { end: self.rules.within_limit(end).max(self.end), record: Vec::new() };
        }
        Closing { end, record: record.sealed(end) }
    }
}
