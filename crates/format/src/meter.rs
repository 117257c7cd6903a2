//! Bounds on what one walk of a structure may read, and on what it may make of that.

use std::cell::Cell;
use std::rc::Rc;

use super::{Addr, Damage, Filters, FormatError, Source, Widths};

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

    fn end_at(&self, addr: Addr) -> Addr {
        self.source.end_at(addr)
    }

    fn filters(&self) -> Rc<dyn Filters> {
        self.source.filters()
    }

    fn read(&self, addr: Addr, len: u64) -> Result<Rc<[u8]>, FormatError> {
        let bytes = self.source.read(addr, len)?;
        let left = self.left.get().checked_sub(len);
        self.left.set(left.ok_or_else(|| FormatError::damaged(self.what, addr, Damage::Cycle))?);
        Ok(bytes)
    }
}

/// The bytes that the entries of one list may decode to. Entries can share a name or a message, so a short list
/// could otherwise take the square of the file's size.
pub struct Allowance {
    what: &'static str,
    addr: Addr,
    limit: u64,
    spent: u64,
}

impl Allowance {
    const RATIO: u64 = 64;
    const LEAST: u64 = 4 << 20;

    /// For the structure at `addr`, in a file of `file_len` bytes.
    pub fn new(what: &'static str, addr: Addr, file_len: u64) -> Self {
        Self { what, addr, limit: file_len.saturating_mul(Self::RATIO).max(Self::LEAST), spent: 0 }
    }

    pub fn spend(&mut self, len: usize) -> Result<(), FormatError> {
        self.spent = self.spent.saturating_add(len as u64);
        if self.spent > self.limit {
            return Err(FormatError::damaged(self.what, self.addr, Damage::Expansion(self.limit)));
        }
        Ok(())
    }
}
