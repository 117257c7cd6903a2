//! Messages that a header shares with others, and so only points to.

use std::borrow::Cow;

use h5keel_format::datatype::Datatype;
use h5keel_format::message::{MaybeShared, Message, Shared, SharedTable, kind};
use h5keel_format::{Addr, Source, dense};

use super::types::Types;
use crate::error::Result;

/// Follows pointers to messages that are stored elsewhere.
#[derive(Clone, Copy)]
pub struct SharedMessages<'a> {
    pub source: &'a dyn Source,
    pub table: Option<&'a SharedTable>,
    pub types: &'a Types,
}

impl SharedMessages<'_> {
    /// The message's real body, and the committed object that has it.
    pub fn body<'m>(&self, message: &'m Message) -> Result<(Cow<'m, [u8]>, Option<Addr>)> {
        match message.content(self.source.widths())? {
            MaybeShared::Inline(body) => Ok((body.into(), None)),
            MaybeShared::Shared(shared) => self.follow(message.kind, &shared).map(|(body, addr)| (body.into(), addr)),
        }
    }

    pub fn follow(&self, kind: u16, shared: &Shared) -> Result<(Vec<u8>, Option<Addr>)> {
        let committed = if let Shared::Committed(addr) = shared { Some(*addr) } else { None };
        Ok((shared.read(self.source, kind, self.table)?, committed))
    }

    pub fn datatype(&self, body: &[u8]) -> Result<Datatype> {
        Ok(self.types.decode(body, self.source.widths())?)
    }

    pub fn attribute_kind(&self) -> dense::Kind {
        dense::Kind::Attributes { shared_heap: self.table.and_then(|table| table.heap_for(kind::ATTRIBUTE)) }
    }
}
