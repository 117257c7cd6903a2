//! What is wrong, how badly, and how much of that is told.

use std::collections::BTreeMap;

use h5keel_common::tool::{Finding, Reply, Severity, Totals};
use h5keel_format::datatype::TypeError;
use h5keel_format::filter::FilterError;
use h5keel_format::{Addr, FormatError};
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::census::{Census, FILE};
use crate::error::Error;

/// How many findings of one severity an object lists. The rest are counted.
const LISTED: u64 = 20;

pub struct Findings<'a> {
    listener: &'a mut dyn FnMut(Reply),
    pub totals: Totals,
    /// Hashes of what has been listed: one damaged block is met again by all that lies in it.
    listed: FxHashSet<u64>,
    counts: BTreeMap<(usize, Severity), u64>,
}

impl<'a> Findings<'a> {
    pub fn new(listener: &'a mut dyn FnMut(Reply)) -> Self {
        Self { listener, totals: Totals::default(), listed: FxHashSet::default(), counts: BTreeMap::new() }
    }

    pub fn progress(&mut self, done: u64) {
        (self.listener)(Reply::Progress { done });
    }

    pub fn add(&mut self, census: &Census, object: usize, severity: Severity, address: Addr, message: String) {
        let hash = xxh3_64_with_seed(message.as_bytes(), object as u64);
        if self.listed.contains(&hash) {
            return;
        }
        match severity {
            Severity::Damage => self.totals.damaged += 1,
            Severity::Unchecked => self.totals.unchecked += 1,
            Severity::Note => {}
        }
        let count = self.counts.entry((object, severity)).or_default();
        *count += 1;
        if *count <= LISTED {
            self.listed.insert(hash);
            self.tell(census, object, severity, address, message);
        }
    }

    pub fn finish(mut self, census: &Census) -> Totals {
        for ((object, severity), count) in std::mem::take(&mut self.counts) {
            if count > LISTED {
                self.tell(census, object, severity, census.addr(object), format!("and {} more", count - LISTED));
            }
        }
        self.totals
    }

    fn tell(&mut self, census: &Census, object: usize, severity: Severity, address: Addr, message: String) {
        let object = (object != FILE).then(|| census.path(object));
        (self.listener)(Reply::Finding(Finding { severity, object, address, message }));
    }
}

/// What this library or this machine cannot do says nothing against the file.
pub fn severity(error: &Error) -> Severity {
    match error {
        Error::Format(FormatError::Unsupported(_) | FormatError::UnknownMessage(_) | FormatError::Limit { .. })
        | Error::Type(TypeError::Unsupported(_))
        | Error::Chunk { cause: FilterError::Memory(_), .. }
        | Error::Unsupported(_)
        | Error::Limit { .. }
        | Error::Memory(_) => Severity::Unchecked,
        _ => Severity::Damage,
    }
}
