//! Messages that a header shares with others, and so only points to.

use h5keel_format::message::{MaybeShared, Message, Shared, SharedTable, kind};
use h5keel_format::{Addr, Source, dense};

use crate::error::Result;

/// Follows pointers to messages that are stored elsewhere.
#[derive(Clone, Copy)]
pub struct SharedMessages<'a> {
    pub source: &'a dyn Source,
    pub table: Option<&'a SharedTable>,
}

impl SharedMessages<'_> {
    /// The message's real body, and the committed object that has it.
    pub fn body(&self, message: &Message) -> Result<(Vec<u8>, Option<Addr>)> {
        match message.content(self.source.widths())? {
            MaybeShared::Inline(body) => Ok((body.to_vec(), None)),
            MaybeShared::Shared(shared) => self.follow(message.kind, &shared),
        }
    }

    pub fn follow(&self, kind: u16, shared: &Shared) -> Result<(Vec<u8>, Option<Addr>)> {
        let committed = if let Shared::Committed(addr) = shared { Some(*addr) } else { None };
        Ok((shared.read(self.source, kind, self.table)?, committed))
    }

    pub fn attribute_kind(&self) -> dense::Kind {
        dense::Kind::Attributes { shared_heap: self.table.and_then(|table| table.heap_for(kind::ATTRIBUTE)) }
    }
}
