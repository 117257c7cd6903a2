//! Moving a type between its form in memory and its form in a file.

use super::class::by_offset;
use super::{Class, Datatype, Form, Member, ReferenceKind, Result};
use crate::Widths;

pub(super) const POINTER: usize = size_of::<usize>();

/// An `hvl_t`: a length, then a pointer.
pub(super) const SEQUENCE_IN_MEMORY: usize = 2 * POINTER;

/// The kind and the flags that begin an encoded 1.12 reference.
pub(super) const REFERENCE_HEADER: usize = 2;

/// The 32-bit length before a heap address, and the 32-bit index after it.
pub(super) const LENGTH_AND_INDEX: usize = 8;

impl ReferenceKind {
    pub(super) fn size_in_memory(self) -> usize {
        match self {
            Self::Object => 8,
            Self::Region => 12,
            Self::Any => 64,
        }
    }

    fn size_in_file(self, address: usize) -> usize {
        match self {
            Self::Object => address,
            Self::Region => address + 4,
            Self::Any => REFERENCE_HEADER + LENGTH_AND_INDEX + address,
        }
    }
}

impl Datatype {
    /// The type as a file with these widths stores it. Fails only if that passes the limit on size.
    pub fn to_file(&self, widths: Widths) -> Result<Self> {
        self.reshaped(Some(widths.offset.into()))
    }

    /// The type as a program holds it. Fails only if that passes the limit on size.
    pub fn to_memory(&self) -> Result<Self> {
        self.reshaped(None)
    }

    /// `address` is the width of a file's addresses, or `None` for memory.
    fn reshaped(&self, address: Option<usize>) -> Result<Self> {
        if !self.has_heap_data() && !self.has_references() {
            return Ok(self.clone());
        }
        let form = if address.is_some() { Form::File } else { Form::Memory };
        let size_or = |in_memory| address.map_or(in_memory, |address| LENGTH_AND_INDEX + address);
        match self.class() {
            &Class::VarString { text, .. } => Self::new(size_or(POINTER), Class::VarString { text, form }),
            Class::Sequence { base, .. } => {
                Self::new(size_or(SEQUENCE_IN_MEMORY), Class::Sequence { base: base.reshaped(address)?, form })
            }
            &Class::Reference { kind, .. } => {
                let size = address.map_or(kind.size_in_memory(), |address| kind.size_in_file(address));
                Self::new(size, Class::Reference { kind, form })
            }
            Class::Array { base, dims } => Self::array(base.reshaped(address)?, dims),
            Class::Compound(members) => {
                // Gaps keep their sizes. Stock also leaves the members in the order of their offsets.
                let (mut old_end, mut new_end) = (0, 0);
                let mut moved = Vec::with_capacity(members.len());
                for member in by_offset(members) {
                    let datatype = member.datatype.reshaped(address)?;
                    let offset = new_end + (member.offset - old_end);
                    (old_end, new_end) = (member.range().end, offset + datatype.size());
                    moved.push(Member { name: member.name.clone(), offset, datatype });
                }
                Self::new(new_end + (self.size() - old_end), Class::Compound(moved))
            }
            _ => Ok(self.clone()),
        }
    }
}
