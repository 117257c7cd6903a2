//! A message as an object header holds it: its type, its flags and its undecoded body.

use super::shared::MaybeShared;
use super::{flag, kind};
use crate::{Encoder, FormatError, Widths};

/// The longest body that a message in a header can have.
pub const MAX_MESSAGE_LEN: usize = u16::MAX as usize;

/// It owns its body, or borrows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message<Body = Vec<u8>> {
    pub kind: u16,
    pub flags: u8,
    /// An attribute's creation order, if the header tracks that.
    pub order: u16,
    pub body: Body,
}

impl<'a> From<&'a Message> for Message<&'a [u8]> {
    fn from(&Message { kind, flags, order, ref body }: &'a Message) -> Self {
        Self { kind, flags, order, body }
    }
}

impl From<Message<&[u8]>> for Message {
    fn from(Message { kind, flags, order, body }: Message<&[u8]>) -> Self {
        Self { kind, flags, order, body: body.to_vec() }
    }
}

impl<Body> Message<Body> {
    pub fn is_known(&self) -> bool {
        self.kind <= kind::CACHE_IMAGE && self.kind != kind::BOGUS
    }

    /// Whether it is unknown, and has yet to be told that a writer which did not know it has been at work.
    pub fn wants_mark(&self) -> bool {
        !self.is_known() && self.flags & (flag::MARK_IF_UNKNOWN | flag::WAS_UNKNOWN) == flag::MARK_IF_UNKNOWN
    }
}

impl Message {
    pub fn new(kind: u16, flags: u8, body: Vec<u8>) -> Self {
        Self { kind, flags, order: 0, body }
    }

    /// A message with the body that `encode` writes.
    pub fn build(kind: u16, flags: u8, widths: Widths, encode: impl FnOnce(&mut Encoder<'_>)) -> Self {
        Self::new(kind, flags, Encoder::collect(widths, encode))
    }

    /// As [`Message::build`], for a body that may pass one of the format's limits.
    pub fn try_build(
        kind: u16,
        flags: u8,
        widths: Widths,
        encode: impl FnOnce(&mut Encoder<'_>) -> Result<(), FormatError>,
    ) -> Result<Self, FormatError> {
        let mut outcome = Ok(());
        let message = Self::build(kind, flags, widths, |e| outcome = encode(e));
        outcome.map(|()| message)
    }

    /// The body itself, or where to find it.
    pub fn content(&self, widths: Widths) -> Result<MaybeShared<&[u8]>, FormatError> {
        MaybeShared::decode(&self.body, self.flags & flag::SHARED != 0, widths, Ok)
    }
}
