//! What the [audit](crate::audit) of every structure reports to, and the checks that several audits share.

use std::rc::Rc;

use crate::{Addr, Damage, Filters, FormatError, Source, UNDEFINED, Widths};

pub trait Audit: Source {
    /// Says that a block takes these bytes, which nothing else may. False if the walk is to keep out of the block:
    /// it passes the end of the file, which has been reported, or more has been claimed than the file can hold.
    fn claim(&self, what: &'static str, addr: Addr, len: u64) -> bool;

    fn fault(&self, error: FormatError);

    /// Reports what is irregular and harms no reader or writer.
    fn note(&self, addr: Addr, text: &str);
}

impl dyn Audit + '_ {
    /// Returns the value of a success. A failure is reported as a fault, and gives `None`.
    pub fn passed<T>(&self, outcome: Result<T, FormatError>) -> Option<T> {
        outcome.map_err(|error| self.fault(error)).ok()
    }

    /// Reports that a block holds `what`, unless it is `sound`.
    pub fn require(&self, sound: bool, (block, addr): (&'static str, Addr), what: &'static str) -> bool {
        if !sound {
            self.fault(FormatError::damaged(block, addr, Damage::Holds(what)));
        }
        sound
    }
}

/// Claims all that is read through it, for a decoder that reads each block once and exactly.
pub struct Claiming<'a>(pub &'a dyn Audit, pub &'static str);

impl Source for Claiming<'_> {
    fn widths(&self) -> Widths {
        self.0.widths()
    }

    fn end(&self) -> Addr {
        self.0.end()
    }

    fn filters(&self) -> Rc<dyn Filters> {
        self.0.filters()
    }

    fn read(&self, addr: Addr, len: u64) -> Result<Rc<[u8]>, FormatError> {
        self.0.block(self.1, addr, len).inspect(|_| _ = self.0.claim(self.1, addr, len))
    }
}

/// Follows the sibling pointers of a version 1 B-tree, whose nodes it is shown from left to right.
pub struct Siblings {
    what: &'static str,
    /// By level: the latest node and its right sibling, or `None` if nodes have been missed since.
    latest: Vec<Option<(Addr, Addr)>>,
}

impl Siblings {
    pub fn new(what: &'static str, root_level: u8) -> Self {
        Self { what, latest: vec![Some((UNDEFINED, UNDEFINED)); usize::from(root_level) + 1] }
    }

    pub fn meet(&mut self, audit: &dyn Audit, addr: Addr, level: u8, [left, right]: [Addr; 2]) {
        let Some((before, expected)) = self.latest[usize::from(level)].replace((addr, right)) else { return };
        if left != before {
            audit.fault(FormatError::invalid(self.what, addr, "left sibling", left));
        }
        if before != UNDEFINED && expected != addr {
            audit.fault(FormatError::invalid(self.what, before, "right sibling", expected));
        }
    }

    /// Records that a subtree whose root is at `level` could not be walked, so its neighbours are not checked.
    pub fn miss(&mut self, level: u8) {
        self.latest[..=level.into()].fill(None);
    }

    /// `left_of` reads a node's left sibling.
    pub fn finish(self, audit: &dyn Audit, left_of: impl Fn(Addr) -> Result<Addr, FormatError>) {
        for (addr, right) in self.latest.into_iter().flatten().filter(|(_, right)| *right != UNDEFINED) {
            if left_of(right).is_ok_and(|left| left == addr) {
                audit.note(addr, "an append to its index was cut short, and left nodes that are not used");
            } else {
                audit.fault(FormatError::invalid(self.what, addr, "right sibling", right));
            }
        }
    }
}
