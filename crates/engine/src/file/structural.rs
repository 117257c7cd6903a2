//! The right to change what all ranks hold alike.

use std::cell::RefMut;
use std::hash::Hash;

use super::agreed::Agreed;
use super::digest::Deed;
use super::owner::File;
use super::replica::Replica;
use crate::error::Result;
use crate::space::Space;

/// This rank in a call that HDF5 has every rank make with the same arguments. Only this can change the replica or
/// allocate space. Only the engine can make one, at the start of such a call.
#[derive(Clone, Copy)]
pub struct Structural<'f> {
    file: &'f File,
}

impl<'f> Structural<'f> {
    /// For a call that is to change the file. Fails if the file takes no changes.
    pub(crate) fn begin(file: &'f File) -> Result<Self> {
        file.check_changeable().map(|()| Self::enter(file))
    }

    /// For a call that has checked that already, or that only loads objects into the replica.
    pub(crate) fn enter(file: &'f File) -> Self {
        Self { file }
    }

    pub fn file(self) -> &'f File {
        self.file
    }

    pub fn replica(self) -> RefMut<'f, Replica> {
        self.file.replica.borrow_mut()
    }

    pub fn space(self) -> RefMut<'f, Space> {
        self.file.space.borrow_mut()
    }

    /// Adds this call to the digest. `deed` finishes the sentence "rank 0 ...", and `details` is whatever else must match.
    pub fn note(self, deed: std::fmt::Arguments<'_>, details: impl Hash) {
        if !self.file.team.is_solo() {
            self.note_deed(Deed::Other(deed.to_string()), details);
        }
    }

    /// [`Structural::note`], for the calls that programs make by the thousand.
    pub(crate) fn note_deed(self, deed: Deed, details: impl Hash) {
        if !self.file.team.is_solo() {
            self.file.digest.borrow_mut().add(deed, details);
        }
    }

    /// For a value that follows from the call's arguments. The next agreement fails if it was not the same on all ranks.
    pub(crate) fn vouch<T: Hash>(self, value: T) -> Agreed<T> {
        self.file.digest.borrow_mut().mix(&value);
        Agreed(value)
    }
}
