//! Loading objects into the replica, and changing them there.

use std::cell::RefMut;
use std::rc::Rc;

use h5keel_format::{Addr, Source};

use super::ballot::Purpose;
use super::caches::CACHED_OBJECTS;
use super::collective::Collective;
use super::structural::Structural;
use super::tenure::claim;
use crate::error::Result;
use crate::header::Object;

/// About the memory that a changed object takes.
pub const OBJECT_WEIGHT: usize = 1024;

impl<'f> Structural<'f> {
    /// Runs `parse` with the same bytes on all ranks. If they lack any, they agree and rank 0 reads for all.
    pub(crate) fn read_for_all<T>(self, mut parse: impl FnMut(&dyn Source) -> Result<T>) -> Result<T> {
        let metadata = &self.file().metadata;
        if self.file().team.is_solo() {
            return metadata.read(parse);
        }
        if let Some(outcome) = metadata.read_shared(&mut parse) {
            return outcome;
        }
        let mut call = Collective::begin(self.file(), Purpose::Load)?;
        metadata.share(call.by_root(|| Ok(metadata.record(&mut parse)?.1))?);
        metadata.read_shared(parse).expect("rank 0 has sent every block that this reads")
    }

    /// An object as the replica has it. It is loaded if need be.
    pub fn object(self, addr: Addr) -> Result<Rc<Object>> {
        let file = self.file();
        file.check_open()?;
        if let Some(object) = file.replica().objects.get(&addr) {
            return Ok(object.clone());
        }
        // What one of several ranks has read alone may be older or newer than what the others have.
        let cached = file.caches.objects.borrow_mut().remove(&addr).filter(|_| file.team.is_solo());
        let object = match cached {
            Some(object) => object,
            None => Rc::new(self.read_for_all(|source| Object::read(file.sharing(source), addr))?),
        };
        let replica = &mut *self.replica();
        if replica.objects.len() >= 2 * replica.dirty.len() + CACHED_OBJECTS {
            replica.objects.retain(|addr, _| replica.dirty.contains(addr));
        }
        replica.objects.insert(addr, object.clone());
        Ok(object)
    }

    /// An object to change. The next commit saves it.
    pub fn edit(self, addr: Addr) -> Result<RefMut<'f, Object>> {
        self.object(addr)?.check_editable()?;
        self.claim()?;
        self.vouch(addr);
        Ok(RefMut::map(self.replica(), |replica| {
            // It is mostly the newest object.
            if replica.dirty.last() != Some(&addr) && replica.dirty.insert(addr) {
                self.file().local.gain_weight(OBJECT_WEIGHT);
            }
            Rc::make_mut(replica.objects.get_mut(&addr).expect("it has just been loaded"))
        }))
    }

    /// Drops all that this rank keeps of an object that has been deleted.
    pub(crate) fn forget(self, addr: Addr) {
        let file = self.file();
        let replica = &mut *self.replica();
        replica.objects.remove(&addr);
        replica.dirty.remove(&addr);
        replica.placed.remove(&addr);
        replica.searched_axes.remove(&addr);
        replica.uncleared.remove(&addr);
        replica.holds.released.remove(&addr);
        replica.holds.flipped.remove(&addr);
        replica.holds.anonymous.remove(&addr);
        file.caches.objects.borrow_mut().remove(&addr);
        file.local.attributes.borrow_mut().remove(&addr);
        file.local.attribute_orders.borrow_mut().remove(&addr);
        file.local.external_directories.borrow_mut().remove(&addr);
        file.local.chunks.forget(addr);
    }

    /// Makes this program the one that may change the file. The first time, that takes an agreement.
    pub(crate) fn claim(self) -> Result<()> {
        if self.file().is_owner() {
            return Ok(());
        }
        claim(&mut Collective::begin(self.file(), Purpose::Load)?)
    }

    /// # Collective
    /// Places a block that a new header will lead to. `build` is given its address, and returns a value and its bytes.
    pub(crate) fn write_for_all<T>(self, len: u64, build: impl FnOnce(Addr) -> Result<(T, Vec<u8>)>) -> Result<T> {
        let file = self.file();
        let mut call = Collective::begin(file, Purpose::Fill)?;
        claim(&mut call)?;
        let addr = self.at_end(|space| space.raw(len))??;
        let (value, bytes) = build(addr)?;
        call.by_root(|| file.disk().write(addr, &bytes))?;
        file.metadata.forget_private();
        Ok(value)
    }
}
