//! The state of one check, and how it takes note of blocks and of faults.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use h5keel_common::tool::Severity;
use h5keel_format::audit::{self, Audit};
use h5keel_format::filter::Registry;
use h5keel_format::global_heap::Collection;
use h5keel_format::superblock::{Extension, Superblock};
use h5keel_format::{Addr, Filters, FormatError, Source, UNDEFINED, Widths};
use rustc_hash::FxHashSet;

use super::census::{Census, FILE};
use super::extents::Extents;
use super::findings;
use super::findings::Findings;
use crate::cache::Cache;
use crate::commit::Tear;
use crate::error::{Error, Result};
use crate::header::Types;
use crate::metadata::Metadata;

#[derive(Default)]
pub struct Collections {
    pub cached: Cache<Addr, Rc<Collection>, { 16 << 20 }>,
    pub claimed: FxHashSet<Addr>,
    /// The heap collections whose objects overrun them. Other damage is found without reading the whole,
    /// and need not be remembered.
    pub overrun: FxHashSet<Addr>,
}

/// Progress is told after this many bytes.
const STEP: u64 = 1 << 20;

pub struct Checker<'a> {
    pub metadata: Metadata,
    pub extension: Extension,
    pub types: Types,
    pub filters: &'a Rc<Registry>,
    pub reads_data: bool,
    pub census: RefCell<Census>,
    /// The number of the object in hand.
    pub current: Cell<usize>,
    pub extents: RefCell<Extents>,
    /// The bytes of all claims so far.
    pub claimed: Cell<u64>,
    pub collections: RefCell<Collections>,
    pub findings: RefCell<Findings<'a>>,
}

impl Checker<'_> {
    pub fn superblock(&self, superblock: &Superblock, present: u64) {
        if present < superblock.end {
            let [len, expected] = [present, superblock.end].map(|end| superblock.base + end);
            self.say(Severity::Damage, present, Error::Truncated { len, expected }.to_string());
        }
        if superblock.is_marked_open() {
            self.note(0, "it is marked as open for writing: if no program has it open, h5clear -s clears the mark");
        }
        if superblock.was_never_flushed() {
            let text =
                "it was never flushed or closed: its writer is still at work, or was stopped before it saved anything";
            self.say(Severity::Damage, 0, text.to_owned());
        } else if superblock.is_being_changed() {
            self.note(0, "it was never closed: its writer is still at work, or was stopped after its last flush");
        }
        for Tear { addr, .. } in &self.metadata.tears {
            let text = format!(
                "the object header at address {addr} is half written. Nothing is lost, and h5keel reads it: \
                 run h5keel mend on the file before stock HDF5 opens it"
            );
            self.say(Severity::Damage, *addr, text);
        }
        self.claim("superblock", 0, superblock.encoded_len());
        if superblock.extension != UNDEFINED
            && let Some(header) = self.header(superblock.extension)
        {
            audit::extension(self, &header);
        }
    }

    /// Blocks that lead to one another many times over could otherwise keep the walk going without end.
    pub fn is_exhausted(&self) -> bool {
        self.claimed.get() / 4 > self.end()
    }

    pub fn find_overlaps(&self) {
        let (census, mut findings) = (self.census.borrow(), self.findings.borrow_mut());
        let kept_all = self.extents.borrow_mut().find_overlaps(|later, earlier| {
            let [later, earlier] = if later.owner.is_some() { [later, earlier] } else { [earlier, later] };
            let other = match earlier.owner {
                Some(FILE) => format!("the {} at address {}", earlier.what, earlier.addr),
                Some(owner) => format!("the {} at address {} of {}", earlier.what, earlier.addr, census.path(owner)),
                None => "another block".to_owned(),
            };
            let message = format!("the {} at address {} overlaps {other}", later.what, later.addr);
            findings.add(&census, later.owner.unwrap_or(FILE), Severity::Damage, later.addr, message);
        });
        if !kept_all {
            let message = "its blocks are too many and too scattered for every pair to be checked for overlap";
            findings.add(&census, FILE, Severity::Unchecked, 0, message.to_owned());
        }
    }

    /// The address of the object in hand.
    pub fn here(&self) -> Addr {
        self.census.borrow().addr(self.current.get())
    }

    /// The address that an error names, or else the object's.
    pub fn address_of(&self, error: &Error) -> Addr {
        match *error {
            Error::Format(
                FormatError::Damaged { addr, .. }
                | FormatError::Version { addr, .. }
                | FormatError::PastEnd { addr, .. },
            )
            | Error::Chunk { addr, .. }
                if addr != UNDEFINED =>
            {
                addr
            }
            Error::Io { offset, .. } => offset.saturating_sub(self.metadata.disk.borrow().base),
            _ => self.here(),
        }
    }

    pub fn say(&self, severity: Severity, addr: Addr, message: String) {
        self.findings.borrow_mut().add(&self.census.borrow(), self.current.get(), severity, addr, message);
    }

    /// The value, or else a finding against the object in hand.
    pub fn passed<T>(&self, outcome: Result<T, impl Into<Error>>) -> Option<T> {
        let error = match outcome {
            Ok(value) => return Some(value),
            Err(error) => error.into().at(self.here()),
        };
        self.say(findings::severity(&error), self.address_of(&error), error.to_string());
        None
    }
}

impl Source for Checker<'_> {
    fn widths(&self) -> Widths {
        self.metadata.widths
    }

    fn end(&self) -> Addr {
        self.metadata.end.get()
    }

    fn filters(&self) -> Rc<dyn Filters> {
        self.filters.clone()
    }

    fn read(&self, addr: Addr, len: u64) -> Result<Rc<[u8]>, FormatError> {
        self.metadata.reader(self.end()).read(addr, len)
    }
}

impl Audit for Checker<'_> {
    fn claim(&self, what: &'static str, addr: Addr, len: u64) -> bool {
        if self.is_exhausted() {
            return false;
        }
        let end = self.end();
        if addr.saturating_add(len) > end {
            let message = format!("the {what} at address {addr}, of {len} bytes, passes the end of the file ({end})");
            self.say(Severity::Damage, addr, message);
            return false;
        }
        let before = self.claimed.replace(self.claimed.get().saturating_add(len));
        if before / STEP != self.claimed.get() / STEP {
            self.findings.borrow_mut().progress(self.claimed.get().min(end));
        }
        if self.is_exhausted() {
            self.say(Severity::Damage, addr, "blocks are used so many times over that the check ends here".to_owned());
        }
        if self.extents.borrow_mut().add(self.current.get(), what, addr, len) {
            self.find_overlaps();
        }
        true
    }

    fn fault(&self, error: FormatError) {
        self.passed(Err::<(), _>(error));
    }

    fn note(&self, addr: Addr, text: &str) {
        self.say(Severity::Note, addr, text.to_owned());
    }
}
