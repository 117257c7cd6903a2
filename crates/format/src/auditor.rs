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

    fn end_at(&self, addr: Addr) -> Addr {
        self.0.end_at(addr)
    }

    fn filters(&self) -> Rc<dyn Filters> {
        self.0.filters()
    }

    fn read(&self, addr: Addr, len: u64) -> Result<Rc<[u8]>, FormatError> {
        self.0.block(self.1, addr, len).inspect(|_| _ = self.0.claim(self.1, addr, len))
    }
}

/// Follows the sibling pointers of a version 1 B-tree, whose nodes it is shown from left to right.
///
/// A change that was cut short leaves pointers that are undefined, or that lead to a node which is not in the tree and
/// points back. Stock edits such a tree soundly if the node on the left is *open*: its last key is the greatest of all.
pub struct Siblings<'a> {
    what: &'static str,
    /// Reads a node's left and right sibling.
    siblings_of: &'a dyn Fn(Addr) -> Result<[Addr; 2], FormatError>,
    /// By level: the latest node, its right sibling and whether it is open. `None` if nodes have been missed since.
    latest: Vec<Option<(Addr, Addr, bool)>>,
}

impl<'a> Siblings<'a> {
    pub fn new(
        what: &'static str,
        root_level: u8,
        siblings_of: &'a dyn Fn(Addr) -> Result<[Addr; 2], FormatError>,
    ) -> Self {
        Self { what, siblings_of, latest: vec![Some((UNDEFINED, UNDEFINED, true)); usize::from(root_level) + 1] }
    }

    pub fn meet(&mut self, audit: &dyn Audit, addr: Addr, level: u8, [left, right]: [Addr; 2], is_open: bool) {
        let Some((before, expected, was_open)) = self.latest[usize::from(level)].replace((addr, right, is_open)) else {
            return;
        };
        let is_linked = [left == before, before == UNDEFINED || expected == addr];
        let is_loose = || self.is_loose(addr, left, 1) && self.is_loose(before, expected, 0);
        if is_linked != [true; 2] && was_open && (before == UNDEFINED || is_linked == [false; 2]) && is_loose() {
            return audit.note(addr, CUT_SHORT);
        }
        if !is_linked[0] {
            audit.fault(FormatError::invalid(self.what, addr, "left sibling", left));
        }
        if !is_linked[1] {
            audit.fault(FormatError::invalid(self.what, before, "right sibling", expected));
        }
    }

    /// Records that a subtree whose root is at `level` could not be walked, so its neighbours are not checked.
    pub fn miss(&mut self, level: u8) {
        self.latest[..=level.into()].fill(None);
    }

    pub fn finish(self, audit: &dyn Audit) {
        for &(addr, right, _) in self.latest.iter().flatten().filter(|(_, right, _)| *right != UNDEFINED) {
            if self.is_loose(addr, right, 0) {
                audit.note(addr, CUT_SHORT);
            } else {
                audit.fault(FormatError::invalid(self.what, addr, "right sibling", right));
            }
        }
    }

    /// Whether the `sibling` of the node at `addr` is undefined, or has that node on its side `back`.
    fn is_loose(&self, addr: Addr, sibling: Addr, back: usize) -> bool {
        sibling == UNDEFINED || (self.siblings_of)(sibling).is_ok_and(|siblings| siblings[back] == addr)
    }
}

const CUT_SHORT: &str = "a change to its index was cut short, and left nodes that are not used";
