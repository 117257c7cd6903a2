//! The member of a multi file that holds raw data, if that is not the first.

use std::ops::Range;

use h5keel_format::Addr;

use crate::error::{Error, Result};

/// Space is only ever taken from its end. Such a file has one rank.
pub struct Apart {
    /// The addresses that it can hold.
    pub span: Range<Addr>,
    pub end: Addr,
    /// The end when the file was opened, and at the last commit.
    pub floor: Addr,
    pub committed_end: Addr,
}

impl Apart {
    pub fn new(span: Range<Addr>, end: Addr) -> Self {
        Self { span, end, floor: end, committed_end: end }
    }

    /// `start` is not before the end.
    pub fn take(&mut self, start: Addr, len: u64) -> Addr {
        self.end = start.saturating_add(len);
        start
    }

    pub fn check_end(&self, end: u128) -> Result<()> {
        let limit = self.span.end;
        if end > limit.into() {
            Err(Error::Limit { what: "the end of the raw data", value: end, limit })
        } else {
            Ok(())
        }
    }
}
