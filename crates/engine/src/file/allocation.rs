//! The space that all ranks must know of: anchors, and unfiltered data. Freed space takes an agreement, since only
//! rank 0 knows it. Space from the end of the file takes none.

use std::rc::Rc;

use h5keel_format::Addr;

use super::ballot::Purpose;
use super::collective::{Alone, Collective};
use super::editing::OBJECT_WEIGHT;
use super::placeholders::learn_places;
use super::structural::Structural;
use crate::error::Result;
use crate::header::Object;
use crate::space::{Space, Wish};

/// Space for unfiltered data.
#[derive(Clone, Copy)]
pub struct Allotment {
    pub addr: Addr,
    /// It holds old bytes. Otherwise it reads as zeros.
    pub is_stale: bool,
}

impl<'f> Structural<'f> {
    /// Gives a new object its address.
    pub fn add_object(self, object: Object) -> Result<Addr> {
        self.prepare_to_allocate()?;
        let wish = self.space().wish_for_anchors();
        wish.map(|wish| self.ask(wish)).transpose()?;
        let has_slab = self.space().has_slab();
        let addr = if has_slab { self.space().anchor() } else { self.at_end(Space::anchor)? };
        self.vouch(addr);
        self.file().local.gain_weight(OBJECT_WEIGHT);
        let mut replica = self.replica();
        replica.dirty.insert(addr);
        replica.objects.insert(addr, Rc::new(object));
        if self.space().predates_open(addr) {
            // No killed writer has left anything in it.
            replica.searched_axes.insert(addr, u32::MAX);
        }
        Ok(addr)
    }

    pub(crate) fn allot(self, len: u64) -> Result<Allotment> {
        if self.space().apart.is_some() {
            self.claim()?;
            return Ok(Allotment { addr: self.space().raw_apart(len)?, is_stale: false });
        }
        let cleared = || self.space().cleared(len).map(|addr| Allotment { addr, is_stale: false });
        if let Some(allotment) = cleared() {
            return Ok(allotment);
        }
        self.prepare_to_allocate()?;
        let wish = self.space().wish_for_raw(len);
        if let Some(addr) = wish.map(|wish| self.ask(wish)).transpose()?.flatten() {
            return Ok(Allotment { addr, is_stale: true });
        }
        cleared().map_or_else(|| Ok(Allotment { addr: self.at_end(|space| space.raw(len))??, is_stale: false }), Ok)
    }

    /// Runs a `job` that takes space from the end of the file. While threads do so too, that takes an agreement.
    pub(crate) fn at_end<T>(self, job: impl FnOnce(&mut Space) -> T) -> Result<T> {
        if self.file().replica().placeholders == 0 {
            return Ok(job(&mut self.space()));
        }
        let (mut job, mut value) = (Some(job), None);
        let end = self.meet_to_allocate()?.by_root(|| {
            Ok(self.space().at_end(|space| {
                let end = space.end();
                value = job.take().map(|job| job(space));
                end
            }))
        })?;
        if let Some(job) = job {
            self.space().follow(end);
            value = Some(job(&mut self.space()));
        }
        Ok(value.expect("the job runs once"))
    }

    /// Waits for the threads that take space from the end, ahead of calls that may take some by the thousand.
    pub(crate) fn take_end_back(self) -> Result<()> {
        if self.file().replica().placeholders == 0 { Ok(()) } else { learn_places(&self.meet_to_allocate()?) }
    }

    /// A lone rank always knows the present outlook.
    fn prepare_to_allocate(self) -> Result<()> {
        self.claim()?;
        if self.file().team.is_solo() {
            let space = &mut *self.space();
            space.adopt(space.look_out(false));
        }
        Ok(())
    }

    /// # Collective
    fn meet_to_allocate(self) -> Result<Collective<'f>> {
        let file = self.file();
        Alone::of(file).map_or_else(|| Collective::begin(file, Purpose::Fill), |alone| Ok(alone.call()))
    }

    /// # Collective
    /// Returns the address of a [`Wish::Raw`] that rank 0 could grant.
    fn ask(self, wish: Wish) -> Result<Option<Addr>> {
        let file = self.file();
        let answer = self.meet_to_allocate()?.by_root(|| {
            let granted = self.space().grant(wish);
            if let (Wish::Arena(len), Some(addr)) = (wish, granted) {
                file.disk().write(addr, &vec![0; len as usize])?;
            }
            Ok((granted, self.space().look_out(!file.team.is_solo())))
        });
        // The call that asks has made half of its change.
        let (granted, outlook) = answer.inspect_err(|error| file.local.break_off(error))?;
        self.space().adopt(outlook);
        Ok(self.space().accept(wish, granted))
    }
}
