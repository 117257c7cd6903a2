//! The bits of [`Message::flags`](super::Message::flags).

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
