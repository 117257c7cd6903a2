//! Reading a dataset that another program may be changing. The reader keeps the extent that it has told the program,
//! and turns to the present header only to find chunks that have moved.

use std::hash::BuildHasher;
use std::ops::Range;

use h5keel_format::message::Layout;
use h5keel_format::selection::{Coords, Region};
use rustc_hash::FxBuildHasher;

use super::Target;
use crate::error::{Error, Result};
use crate::model::Object;
use crate::model::agree::Subject;
use crate::transfer::{Run, Witness};

/// A writer can free an index between the reads of a header and of the index, though hardly so many times running.
const TRIES: usize = 20;

pub(super) struct Present<'a> {
    pub target: &'a Target<'a>,
    pub region: &'a Region,
}

impl Witness for Present<'_> {
    fn present(&self, numbers: Range<u64>) -> Result<Option<Vec<Run>>> {
        if !self.target.file.metadata.look()? {
            return Ok(None);
        }
        self.target.find_present(self.region, numbers, usize::MAX).map(|(runs, _)| Some(runs))
    }
}

impl Target<'_> {
    /// The dataset as its header is now.
    fn present(&self) -> Result<Self> {
        let object = self.file.metadata.read(|source| Object::read(self.file.sharing(source), self.addr))?;
        Ok(Self { description: object.description()?.clone(), ..*self })
    }

    /// Looks chunks up in the index that the header leads to now.
    pub(super) fn find_present(&self, region: &Region, numbers: Range<u64>, limit: usize) -> Result<(Vec<Run>, u64)> {
        for _ in 0..TRIES {
            match self.present().and_then(|present| present.find_as_described(region, numbers.clone(), limit)) {
                Err(Error::Format(_)) => {}
                outcome => return outcome,
            }
        }
        Err(Error::Changed)
    }

    /// Follows a read of elements up to the corner `last`. Fails if a writer has taken them away meanwhile.
    pub(super) fn check_still_there(&self, last: &Coords) -> Result<()> {
        if !self.file.metadata.look()? || !self.description.can_change_extent() {
            return Ok(());
        }
        let present = self.present()?;
        let is_inside = last.iter().zip(present.description.extent.dims()).all(|(last, dim)| last < dim);
        if is_inside { Ok(()) } else { Err(Error::Changed) }
    }

    /// What one rank checks before it writes to this dataset. The file's owner may have moved or dropped its chunks.
    pub(super) fn check_tenure(&self) -> Result<()> {
        self.file.check_tenure()?;
        let may_have_changed = self.description.chunked().is_some() && self.file.metadata.look()?;
        if may_have_changed && self.present()?.subject() != self.subject() { Err(Error::Changed) } else { Ok(()) }
    }

    pub(super) fn subject(&self) -> Subject {
        let place = match &self.description.layout {
            Layout::Chunked(chunked) => chunked.addr,
            Layout::Contiguous { addr, .. } => *addr,
            Layout::Compact(_) | Layout::Virtual(_) => 0,
        };
        Subject { addr: self.addr, version: FxBuildHasher.hash_one((place, &self.description.extent)) }
    }
}
