//! What the caller of the engine keeps with each open file.

use std::fmt::Display;

use crate::error::Error;
use crate::file::File;
use crate::save::Durability;

/// The caller's own type of error. It passes through the engine unchanged, and so keeps what only the caller can read.
pub trait CallerError: From<Error> + Display {
    /// What this rank brings to a collective call, in place of the arguments that were refused.
    fn for_peers(&self) -> Error;

    /// The innermost of a chain of errors.
    fn root_cause(&self) -> &Self;

    /// Gives back an error that came from the engine.
    fn into_engine(self) -> Result<Error, Self>;
}

impl CallerError for Error {
    fn for_peers(&self) -> Error {
        Self::Refused(self.to_string())
    }

    fn root_cause(&self) -> &Self {
        self
    }

    fn into_engine(self) -> Result<Error, Self> {
        Ok(self)
    }
}

/// Which process a file belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provenance {
    /// This process opened it.
    Own,
    /// It came through `fork`, and the file on disk holds all that the parent had done by then.
    Inherited,
    /// It came through `fork`, with changes that the parent has not saved since.
    InheritedWithChanges,
}

/// The caller's state for one open file, such as that of its driver. The defaults suit a caller that has none.
pub trait Keeper: Sized {
    type Error: CallerError;
    /// What the program knows an opening by.
    type Handle: Copy;

    fn provenance(&self) -> Provenance {
        Provenance::Own
    }

    /// The value of an environment variable that says where to look for other files. It is empty if that is not set.
    fn variable(&self, _name: &str) -> Vec<u8> {
        Vec::new()
    }

    /// # Collective
    fn flush(&self, model: &File, durability: Durability) -> Result<(), Self::Error> {
        Ok(model.flush(durability)?)
    }

    /// # Collective
    /// This may be called again for a file that is already closed.
    fn close(&self, model: &File) -> Result<(), Self::Error> {
        Ok(model.close()?)
    }
}
