//! Format specification, III.A.2: the version 2 B-tree's records of types 5, 6, 8 and 9.

use super::kind::Kind;
use crate::error::Result;
use crate::fractal::Id;
use crate::message::flag;
use crate::{Decoder, Encoder};

/// What the two indexes hold of one message.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Record {
    pub hash: u32,
    pub id: Id,
    /// An attribute's message flags.
    pub flags: u8,
    pub order: u64,
}

impl Record {
    /// From the name index, which does not hold a link's creation order.
    #[inline]
    pub fn decode(kind: Kind, mut d: Decoder<'_>) -> Result<Self> {
        if kind != Kind::Links {
            return Ok(Self { id: d.array()?, flags: d.u8()?, order: d.u32()?.into(), hash: d.u32()? });
        }
        let mut record = Self { hash: d.u32()?, ..Self::default() };
        record.id[..7].copy_from_slice(&d.array::<7>()?);
        Ok(record)
    }

    /// The key of a record of the name index.
    #[inline]
    pub fn decode_hash(kind: Kind, mut d: Decoder<'_>) -> Result<u32> {
        if kind == Kind::Links { d.u32() } else { d.skip(13).and_then(|()| d.u32()) }
    }

    /// The key of a record of the creation order index.
    pub fn decode_order(kind: Kind, mut d: Decoder<'_>) -> Result<u64> {
        if kind == Kind::Links { d.u64() } else { d.skip(9).and_then(|()| d.uint(4)) }
    }

    pub fn encode_for_names(&self, kind: Kind, e: &mut Encoder<'_>) {
        if kind == Kind::Links {
            e.u32(self.hash).bytes(&self.id[..7]);
        } else {
            self.encode_for_orders(kind, e);
            e.u32(self.hash);
        }
    }

    pub fn encode_for_orders(&self, kind: Kind, e: &mut Encoder<'_>) {
        if kind == Kind::Links {
            e.u64(self.order).bytes(&self.id[..7]);
        } else {
            e.bytes(&self.id).u8(self.flags).uint(self.order, 4);
        }
    }

    /// Whether the identifier belongs to the heap of shared messages.
    pub fn is_shared(&self) -> bool {
        self.flags & flag::SHARED != 0
    }
}
