//! Object header messages (specification, IV.A.2).
//!
//! Every version is decoded. What is encoded is the oldest compact form, which HDF5 1.8 introduced.
//! A decoder ignores trailing bytes, since version 1 headers pad their messages. The dataspace message
//! is [`Extent`](super::Extent), and the datatype message belongs to [`crate::datatype`].

mod attribute;
mod external;
mod file;
mod fill;
mod group;
mod layout;
mod link;
mod note;
mod pipeline;
mod shared;

pub use attribute::Attribute;
pub use external::ExternalFile;
pub use file::{BtreeK, FileSpaceInfo, decode_driver_name};
pub use fill::{AllocationTime, Fill, FillTime, FillValue};
pub use group::{AttributeInfo, GroupInfo, Info, LinkInfo, Order, PhaseChange};
pub use layout::{ChunkIndex, Chunked, LARGEST_CHUNK, Layout};
pub use link::{Link, Target};
pub use note::{decode_comment, decode_old_time, decode_time, encode_comment, encode_time};
pub use pipeline::{Filter, Pipeline, decode_pipeline, encode_pipeline};
pub use shared::{MaybeShared, Shared, SharedIndex, SharedTable};

use super::{Encoder, FormatError, Widths};

/// Of a name or a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Charset {
    Ascii = 0,
    Utf8 = 1,
}

impl std::fmt::Display for Charset {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if *self == Self::Ascii { "ASCII" } else { "UTF-8" })
    }
}

/// The types of message.
pub mod kind {
    pub const NIL: u16 = 0x00;
    pub const DATASPACE: u16 = 0x01;
    pub const LINK_INFO: u16 = 0x02;
    pub const DATATYPE: u16 = 0x03;
    pub const OLD_FILL: u16 = 0x04;
    pub const FILL: u16 = 0x05;
    pub const LINK: u16 = 0x06;
    pub const EXTERNAL_FILES: u16 = 0x07;
    pub const LAYOUT: u16 = 0x08;
    /// Only stock's own tests write it, to play the part of an unknown message.
    pub const BOGUS: u16 = 0x09;
    pub const GROUP_INFO: u16 = 0x0a;
    pub const PIPELINE: u16 = 0x0b;
    pub const ATTRIBUTE: u16 = 0x0c;
    pub const COMMENT: u16 = 0x0d;
    pub const OLD_TIME: u16 = 0x0e;
    pub const SHARED_TABLE: u16 = 0x0f;
    pub const CONTINUATION: u16 = 0x10;
    pub const SYMBOL_TABLE: u16 = 0x11;
    pub const TIME: u16 = 0x12;
    pub const BTREE_K: u16 = 0x13;
    pub const DRIVER_INFO: u16 = 0x14;
    pub const ATTRIBUTE_INFO: u16 = 0x15;
    pub const REFERENCE_COUNT: u16 = 0x16;
    pub const FILE_SPACE_INFO: u16 = 0x17;
    pub const CACHE_IMAGE: u16 = 0x18;
}

/// The bits of [`Message::flags`].
pub mod flag {
    pub const CONSTANT: u8 = 0x01;
    /// The body is a [`Shared`](super::Shared) pointer to the real one.
    pub const SHARED: u8 = 0x02;
    pub const DONT_SHARE: u8 = 0x04;
    pub const FAIL_IF_UNKNOWN_ON_WRITE: u8 = 0x08;
    pub const MARK_IF_UNKNOWN: u8 = 0x10;
    pub const WAS_UNKNOWN: u8 = 0x20;
    /// The file's shared-message index may point at this copy.
    pub const SHAREABLE: u8 = 0x40;
    pub const FAIL_IF_UNKNOWN: u8 = 0x80;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub kind: u16,
    pub flags: u8,
    /// An attribute's creation order, if the header tracks that.
    pub order: u16,
    pub body: Vec<u8>,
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

    pub fn is_known(&self) -> bool {
        self.kind <= kind::CACHE_IMAGE && self.kind != kind::BOGUS
    }

    /// Whether it is unknown, and has yet to be told that a writer which did not know it has been at work.
    pub fn wants_mark(&self) -> bool {
        !self.is_known() && self.flags & (flag::MARK_IF_UNKNOWN | flag::WAS_UNKNOWN) == flag::MARK_IF_UNKNOWN
    }

    /// The body itself, or where to find it.
    pub fn content(&self, widths: Widths) -> Result<MaybeShared<&[u8]>, FormatError> {
        MaybeShared::decode(&self.body, self.flags & flag::SHARED != 0, widths, Ok)
    }
}

/// A length for a two-byte field.
fn short_len(what: &'static str, len: usize) -> Result<u16, FormatError> {
    FormatError::check_limit(what, len as u64, u16::MAX.into()).map(|()| len as u16)
}

/// What comes before the first NUL, if there is one.
fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}
