//! Object headers (specification, IV.A.1).
//!
//! Any header is read. One is always written in two parts: an *anchor* at the object's address, which
//! holds only a continuation message, and a *body* with the rest. So one small write switches an object.

use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

pub use super::message::MAX_MESSAGE_LEN;
use super::message::{AttributeInfo, Message, Order, PhaseChange, flag, kind};
use super::{Addr, Damage, Decoder, Encoder, FormatError, Source, Widths, checksum};

/// The space to reserve for a new object's anchor.
pub const ANCHOR_LEN: u64 = 64;

const WHAT: &str = "object header";
const CONTINUATION: &str = "object header continuation";
const SIGNATURE: &[u8; 4] = b"OHDR";
const CONTINUATION_SIGNATURE: &[u8; 4] = b"OCHK";

const SIZE_WIDTH: u8 = 0x03;
const ORDER_SHIFT: u8 = 2;
const HAS_PHASE_CHANGE: u8 = 0x10;
const HAS_TIMES: u8 = 0x20;

/// An anchor's space ends with a mark of this length, which shows that all of that space is its own.
const MARK_LEN: usize = 8;
const TIMES_LEN: u64 = 16;
const LINK_COUNT_LEN: u64 = 5;

/// The longest continuation message. To grow a header, stock moves messages out of its last block and puts such a
/// message there, unchecked: a block that is too small for one is ruined. So a short body is padded.
const SPARE_LEN: u64 = 32;

/// Most headers have no more messages than this: a dataset's, with as many attributes as stay compact.
pub const USUAL_MESSAGES: usize = 16;

/// A range of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub addr: Addr,
    pub len: u64,
}

/// Seconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Times {
    pub access: u32,
    pub modification: u32,
    pub change: u32,
    pub birth: u32,
}

/// What a header says of its object, apart from its messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prefix {
    pub link_count: u32,
    pub attribute_order: Order,
    pub attribute_phase_change: PhaseChange,
    /// A version 1 header has a modification time message instead.
    pub times: Option<Times>,
}

impl Default for Prefix {
    fn default() -> Self {
        Self {
            link_count: 1,
            attribute_order: Order::Untracked,
            attribute_phase_change: PhaseChange::DEFAULT,
            times: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub version: u8,
    pub prefix: Prefix,
    /// In stock's order, and without NIL, continuation and reference count messages.
    ///
    /// They are ready for [`Prefix::encode_body`]. So a version 1 header with attributes gains an attribute
    /// info message here: without one, stock counts no attributes in a version 2 header.
    pub messages: Vec<Message>,
    /// The bytes at the object's own address, which is the room for an anchor that replaces them.
    pub first_chunk_len: u64,
    /// The object owns all [`ANCHOR_LEN`] bytes at its address, although its first chunk is shorter.
    pub is_padded: bool,
    pub continuations: Vec<Block>,
}

fn mark(addr: Addr) -> [u8; MARK_LEN] {
    xxh3_64(&addr.to_le_bytes()).to_le_bytes()
}

/// Lengthens the anchor for `addr` to [`ANCHOR_LEN`].
pub fn pad_anchor(anchor: &mut Vec<u8>, addr: Addr) {
    if anchor.len() <= ANCHOR_LEN as usize - MARK_LEN {
        anchor.resize(ANCHOR_LEN as usize - MARK_LEN, 0);
        anchor.extend(mark(addr));
    }
    anchor.resize(ANCHOR_LEN as usize, 0);
}

impl Header {
    pub fn read(source: &(impl Source + ?Sized), addr: Addr) -> Result<Self, FormatError> {
        let widths = source.widths();
        let mut bytes = source.block(WHAT, addr, source.end_at(addr).saturating_sub(addr).clamp(1, ANCHOR_LEN))?;
        let mut d = Decoder::new(WHAT, &bytes, widths).at(addr);
        let mut header = Self::decode_prefix(&mut d)?;
        let prefix_len = d.position();
        let padding = bytes.get(header.first_chunk_len as usize..).filter(|_| bytes.len() as u64 == ANCHOR_LEN);
        header.is_padded = padding.is_some_and(|padding| padding.ends_with(&mark(addr)));
        if header.first_chunk_len > bytes.len() as u64 {
            bytes = source.block(WHAT, addr, header.first_chunk_len)?;
        }
        let mut d = Decoder::new(WHAT, &bytes, widths).at(addr).take(header.first_chunk_len)?;
        d.skip(prefix_len)?;
        header.decode_chunk(d)?;

        let mut seen = FxHashSet::default();
        let mut total = header.first_chunk_len;
        let mut next = 0;
        while let Some(&block) = header.continuations.get(next) {
            // A repeat of the first block is caught on its second turn, which spares an anchor the set.
            let repeated = next > 0 && !seen.insert(block.addr);
            let bytes = source.block(CONTINUATION, block.addr, block.len)?;
            total = total.saturating_add(block.len);
            if repeated || total > source.end() {
                return Err(FormatError::damaged(WHAT, addr, Damage::Cycle));
            }
            let mut d = Decoder::new(CONTINUATION, &bytes, widths).at(block.addr);
            if header.version > 1 {
                d.signature(CONTINUATION_SIGNATURE)?;
            }
            header.decode_chunk(d)?;
            next += 1;
        }
        if header.version == 1 && header.find(kind::ATTRIBUTE).is_some() {
            let info = |e: &mut Encoder<'_>| AttributeInfo::compact(Order::Untracked, 0).encode(e);
            header.messages.push(Message::build(kind::ATTRIBUTE_INFO, flag::DONT_SHARE, widths, info));
        }
        Ok(header)
    }

    fn decode_prefix(d: &mut Decoder<'_>) -> Result<Self, FormatError> {
        let mut prefix = Prefix::default();
        let (version, rest) = if d.clone().u8()? == 1 {
            d.skip(4)?;
            prefix.link_count = d.u32()?;
            let len = d.u32()?;
            d.skip(4)?;
            (1, u64::from(len))
        } else {
            d.signature(SIGNATURE)?;
            let version = d.version(2..=2)?;
            let flags = d.flags(0x3f)?;
            prefix.attribute_order = Order::from_bits(flags >> ORDER_SHIFT);
            if flags & HAS_TIMES != 0 {
                prefix.times =
                    Some(Times { access: d.u32()?, modification: d.u32()?, change: d.u32()?, birth: d.u32()? });
            }
            if flags & HAS_PHASE_CHANGE != 0 {
                prefix.attribute_phase_change = PhaseChange::decode(d)?;
            }
            (version, d.uint(1 << (flags & SIZE_WIDTH))?.saturating_add(checksum::LEN))
        };
        let first_chunk_len = rest.saturating_add(d.position() as u64);
        let messages = Vec::with_capacity(USUAL_MESSAGES);
        Ok(Self { version, prefix, messages, first_chunk_len, is_padded: false, continuations: Vec::new() })
    }

    fn decode_chunk(&mut self, mut d: Decoder<'_>) -> Result<(), FormatError> {
        let mut message_prefix_len = 8;
        if self.version > 1 {
            d.verify_checksum()?;
            message_prefix_len = self.prefix.message_prefix_len();
        }
        // What is too short for a message is a gap.
        while d.remaining() as u64 >= message_prefix_len {
            let kind = if self.version == 1 { d.u16()? } else { d.u8()?.into() };
            let (len, mut flags) = (d.u16()?, d.u8()?);
            // An edit would write a version 2 header, which has one byte for the type.
            if kind > u8::MAX.into() {
                flags |= flag::FAIL_IF_UNKNOWN_ON_WRITE;
            }
            let order = if self.prefix.attribute_order.is_tracked() { d.u16()? } else { 0 };
            if self.version == 1 {
                d.skip(3)?;
            }
            let mut body = d.take(len)?;
            match kind {
                kind::NIL => {}
                kind::CONTINUATION => self.continuations.push(Block { addr: body.addr()?, len: body.length()? }),
                kind::REFERENCE_COUNT => {
                    body.version(0..=0)?;
                    self.prefix.link_count = body.u32()?;
                }
                _ => self.messages.push(Message { kind, flags, order, body: body.rest().to_vec() }),
            }
        }
        Ok(())
    }

    /// The first message of a kind.
    pub fn find(&self, kind: u16) -> Option<&Message> {
        self.all(kind).next()
    }

    pub fn all(&self, kind: u16) -> impl Iterator<Item = &Message> {
        self.messages.iter().filter(move |message| message.kind == kind)
    }

    /// Fails if a message of an unknown kind forbids opening the object.
    pub fn check_unknown(&self) -> Result<(), FormatError> {
        self.unknown_with(flag::FAIL_IF_UNKNOWN).map_or(Ok(()), |kind| Err(FormatError::UnknownMessage(kind)))
    }

    /// The kind of an unknown message that forbids edits.
    pub fn forbidding(&self) -> Option<u16> {
        self.unknown_with(flag::FAIL_IF_UNKNOWN_ON_WRITE)
    }

    fn unknown_with(&self, flag: u8) -> Option<u16> {
        self.messages
            .iter()
            .find(|message| !message.is_known() && message.flags & flag != 0)
            .map(|message| message.kind)
    }
}

impl Prefix {
    fn message_prefix_len(&self) -> u64 {
        if self.attribute_order.is_tracked() { 6 } else { 4 }
    }

    #[inline]
    fn encode_message_prefix(&self, e: &mut Encoder<'_>, kind: u16, len: u64, flags: u8, order: u16) {
        let [low, high] = (len as u16).to_le_bytes();
        e.bytes(&[kind as u8, low, high, flags]);
        if self.attribute_order.is_tracked() {
            e.u16(order);
        }
    }

    /// The length of what [`Prefix::encode_body`] gives.
    pub fn body_len<'a>(&self, messages: impl IntoIterator<Item = &'a Message>) -> u64 {
        let link_count = (self.link_count != 1).then_some(LINK_COUNT_LEN);
        let lens = messages.into_iter().map(|message| message.body.len() as u64).chain(link_count);
        let len = lens.map(|len| self.message_prefix_len() + len).sum::<u64>();
        let spare = self.message_prefix_len() + SPARE_LEN;
        CONTINUATION_SIGNATURE.len() as u64 + len + if len < spare { spare } else { 0 } + checksum::LEN
    }

    /// Appends the block that holds the messages and the link count. It may lie anywhere.
    /// After an error, `out` is as it was.
    pub fn encode_body<'a>(
        &self,
        messages: impl IntoIterator<Item: Into<Message<&'a [u8]>>>,
        out: &mut Vec<u8>,
    ) -> Result<(), FormatError> {
        let start = out.len();
        let mut e = Encoder::new(out, Widths::DEFAULT);
        e.bytes(CONTINUATION_SIGNATURE);
        let first = e.position();
        let written = messages.into_iter().map(Into::into).try_for_each(|message| {
            let len = message.body.len() as u64;
            FormatError::check_limit("the size of an object header message", len, MAX_MESSAGE_LEN as u64)?;
            FormatError::check_limit("the type of an object header message", message.kind.into(), u8::MAX.into())?;
            let flags = message.flags | if message.wants_mark() { flag::WAS_UNKNOWN } else { 0 };
            self.encode_message_prefix(&mut e, message.kind, len, flags, message.order);
            e.bytes(message.body);
            Ok(())
        });
        if self.link_count != 1 {
            self.encode_message_prefix(&mut e, kind::REFERENCE_COUNT, LINK_COUNT_LEN, flag::DONT_SHARE, 0);
            e.u8(0).u32(self.link_count);
        }
        if ((e.position() - first) as u64) < self.message_prefix_len() + SPARE_LEN {
            self.encode_message_prefix(&mut e, kind::NIL, SPARE_LEN, 0, 0);
            e.zeros(SPARE_LEN as usize);
        }
        e.checksum();
        written.inspect_err(|_| out.truncate(start))
    }

    /// The anchor that leads to `body`, in at most `room` bytes: [`ANCHOR_LEN`] for a new object, and
    /// [`Header::first_chunk_len`] for one that was read. The times are left out if they do not fit.
    pub fn encode_anchor(&self, body: Block, room: u64, widths: Widths) -> Result<Vec<u8>, FormatError> {
        widths.check_length("the size of an object header, with the file's size of lengths,", body.len)?;
        let room = room.min(ANCHOR_LEN);
        let has_phase_change = self.attribute_phase_change != PhaseChange::DEFAULT;
        let continuation_len = u64::from(widths.offset) + u64::from(widths.length);
        let chunk_len = self.message_prefix_len() + continuation_len;
        let bare_len = 7 + if has_phase_change { 4 } else { 0 } + chunk_len + checksum::LEN;
        FormatError::check_limit("the size of an object header's anchor", bare_len, room)?;
        let times = self.times.filter(|_| bare_len + TIMES_LEN <= room);

        let mut out = Vec::with_capacity(ANCHOR_LEN as usize);
        Encoder::new(&mut out, widths).checksummed(SIGNATURE, 2, |e| {
            e.u8(self.attribute_order.bits() << ORDER_SHIFT
                | if has_phase_change { HAS_PHASE_CHANGE } else { 0 }
                | if times.is_some() { HAS_TIMES } else { 0 });
            if let Some(times) = times {
                e.u32(times.access).u32(times.modification).u32(times.change).u32(times.birth);
            }
            if has_phase_change {
                self.attribute_phase_change.encode(e);
            }
            e.u8(chunk_len as u8);
            self.encode_message_prefix(e, kind::CONTINUATION, continuation_len, 0, 0);
            e.addr(body.addr).length(body.len);
        });
        Ok(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_body_has_room_for_a_continuation_message() {
        for len in 0..64 {
            let prefix = Prefix::default();
            let messages = [Message::new(kind::DATATYPE, 0, vec![0; len])];
            let mut body = Vec::new();
            prefix.encode_body(&messages, &mut body).unwrap();
            assert_eq!(body.len() as u64, prefix.body_len(&messages));
            assert!(body.len() as u64 >= 4 + prefix.message_prefix_len() + SPARE_LEN + checksum::LEN);
        }
    }
}
