//! A dataset as all ranks know it.

use std::ops::Deref;
use std::rc::Rc;

use h5keel_format::{Addr, UNDEFINED};

use super::private::Target;
use crate::error::Result;
use crate::file::{Agreed, Alone, Collective, Structural};
use crate::header::Description;
use crate::index::Placed;

/// A dataset whose description is the same on every rank, so that it may steer messages and allocations.
pub struct AgreedTarget<'f> {
    target: Target<'f>,
    change: Structural<'f>,
}

impl<'f> AgreedTarget<'f> {
    /// Takes the dataset from the replica.
    pub fn load(change: Structural<'f>, addr: Addr) -> Result<Self> {
        let description = change.object(addr)?.description()?.clone();
        Ok(Self { target: Target { file: change.file(), addr, description }, change })
    }

    /// For a dataset that each rank has read alone. `None` unless it is the `common` one, of which all have read the same.
    pub fn confirm(call: &Collective<'f>, common: Agreed<Option<Addr>>, target: &Target<'f>) -> Option<Self> {
        (*common == Some(target.addr)).then(|| Self { target: target.clone(), change: call.structural() })
    }

    /// All that is allocated in the file, as contiguous bytes that belong to no object.
    pub(crate) fn whole_file(call: &Collective<'f>) -> Self {
        let file = call.file();
        let description = Rc::new(Description::of_bytes(file.allocated_end()));
        Self { target: Target { file, addr: UNDEFINED, description }, change: call.structural() }
    }

    pub fn alone(alone: Alone<'f>, target: Target<'f>) -> Self {
        Self { target, change: alone.call().structural() }
    }

    pub(crate) fn structural(&self) -> Structural<'f> {
        self.change
    }

    /// The dataset as it is now, after a step that may have changed or saved it.
    pub(crate) fn reload(&self) -> Result<Self> {
        Self::load(self.change, self.addr)
    }

    /// Changes the dataset's extent or layout.
    pub(crate) fn describe(&mut self, edit: impl FnOnce(&mut Description)) -> Result<()> {
        let mut object = self.change.edit(self.addr)?;
        object.describe(edit)?;
        self.target.description = object.description()?.clone();
        Ok(())
    }

    /// Changes the record of a chunked dataset's chunks. The next commit brings its index up to date.
    pub(crate) fn place<T>(&self, edit: impl FnOnce(&mut Placed) -> T) -> Result<T> {
        drop(self.change.edit(self.addr)?);
        let local = &self.file.local;
        local.advance_stamp();
        let mut replica = self.change.replica();
        let placed = replica.placed.entry(self.addr).or_insert_with(|| Rc::new(self.description.nothing_placed()));
        let placed = Rc::make_mut(placed);
        let before = placed.weight();
        let value = edit(placed);
        local.gain_weight(placed.weight());
        local.lose_weight(before);
        Ok(value)
    }
}

impl<'f> Deref for AgreedTarget<'f> {
    type Target = Target<'f>;

    fn deref(&self) -> &Target<'f> {
        &self.target
    }
}
