//! The end of the file, while rank 0 has lent it to the threads that filter chunks in the background.

use std::ops::Range;
use std::sync::Arc;

use h5keel_format::Addr;
use h5keel_format::chunks::Entry;
use serde::{Deserialize, Serialize};

use super::retired::Retired;
use crate::background::{FIRST_PLACEHOLDER, Register};
use crate::error::Result;

pub struct Loan {
    pub(super) register: Arc<Register>,
    /// All the placeholders that have been given out.
    pub(super) placeholders: Range<Addr>,
    /// Those whose chunks were given up before their places were known.
    pub(super) dropped: Vec<Range<Addr>>,
}

impl Loan {
    pub(super) fn new(register: Arc<Register>, end: Addr) -> Result<Self> {
        register.begin(end)?;
        Ok(Self { register, placeholders: FIRST_PLACEHOLDER..FIRST_PLACEHOLDER, dropped: Vec::new() })
    }

    /// Whether space will be free once the loan ends.
    pub fn has_dropped(&self) -> bool {
        !self.dropped.is_empty()
    }

    /// Takes note of `blocks` that are given up, and returns true, if they are placeholders.
    pub(super) fn keeps(&mut self, blocks: Retired) -> bool {
        let is_own = self.placeholders.start <= blocks.addr && blocks.end() <= self.placeholders.end;
        self.dropped.extend(is_own.then(|| blocks.addr..blocks.end()));
        is_own
    }

    pub(super) fn places(&self) -> Result<Places> {
        Ok(Places { end: self.register.end()?, entries: self.register.entries(self.placeholders.clone())? })
    }
}

/// What the threads have made of a [`Loan`].
#[derive(Serialize, Deserialize)]
pub struct Places {
    pub end: Addr,
    /// One for each placeholder.
    pub entries: Vec<Entry>,
}

impl Places {
    pub fn of(&self, placeholders: Range<Addr>) -> &[Entry] {
        &self.entries
            [(placeholders.start - FIRST_PLACEHOLDER) as usize..(placeholders.end - FIRST_PLACEHOLDER) as usize]
    }
}
