//! A bound on what one walk of a structure may read.

use std::cell::Cell;
use std::rc::Rc;

use super::{Addr, Damage, FormatError, Source, Widths};

/// A [`Source`] for a walk that reads no block twice. A sound structure then takes at most the file's
/// size, while one whose blocks share children could otherwise take exponentially more.
pub(super) struct Meter<'a> {
    source: &'a dyn Source,
    what: &'static str,
    left: Cell<u64>,
}

impl<'a> Meter<'a> {
    pub fn new(source: &'a dyn Source, what: &'static str) -> Self {
        Self { source, what, left: Cell::new(source.end()) }
    }
}

impl Source for Meter<'_> {
    fn widths(&self) -> Widths {
        self.source.widths()
    }

    fn end(&self) -> Addr {
        self.source.end()
    }

    fn read(&self, addr: Addr, len: u64) -> Result<Rc<[u8]>, FormatError> {
        let bytes = self.source.read(addr, len)?;
        let left = self.left.get().checked_sub(len);
        self.left.set(left.ok_or_else(|| FormatError::damaged(self.what, addr, Damage::Cycle))?);
        Ok(bytes)
    }
}
