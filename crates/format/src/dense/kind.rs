//! Whether dense storage holds links or attributes, and the parameters that follow from that.

use crate::Addr;
use crate::btree2::RecordType;
use crate::error::Result;
use crate::fractal::Profile;
use crate::message::{Attribute, Link};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Links,
    /// `shared_heap` holds the file's shared attribute messages, if it has any.
    Attributes {
        shared_heap: Option<Addr>,
    },
}

impl Kind {
    /// Returns the heap parameters that stock uses. The layout of the records fixes the identifier's length.
    pub(super) fn profile(self) -> Profile {
        match self {
            Self::Links => Profile { id_len: 7, first_block_size: 512, offset_bits: 32 },
            Self::Attributes { .. } => Profile { id_len: 8, first_block_size: 1024, offset_bits: 40 },
        }
    }

    pub(super) fn id_len(self) -> usize {
        self.profile().id_len.into()
    }

    /// The type and size of the name index's records.
    pub(super) fn name_records(self) -> (RecordType, usize) {
        if self == Self::Links { (RecordType::LinkName, 11) } else { (RecordType::AttributeName, 17) }
    }

    /// The type and size of the creation order index's records.
    pub(super) fn order_records(self) -> (RecordType, usize) {
        if self == Self::Links { (RecordType::LinkOrder, 15) } else { (RecordType::AttributeOrder, 13) }
    }

    pub(super) fn name_of(self, body: &[u8]) -> Result<&[u8]> {
        if self == Self::Links { Link::name_of(body) } else { Attribute::name_of(body) }
    }
}
