//! A type as a file stores it: its form there, which can differ in size from that in memory, and its message.

use super::decode::{WHAT, consistent, read};
use super::encode;
use super::properties::{ByteOrder, Form, LENGTH_AND_INDEX, POINTER, SEQUENCE_IN_MEMORY};
use super::tree::{Class, Datatype, Member, Result, TypeError, by_offset};
use crate::{Decoder, FormatError, Widths};

impl Datatype {
    /// The type, in file form, at the start of `bytes`.
    pub fn decode(bytes: &[u8], widths: Widths) -> Result<Self, FormatError> {
        let mut d = Decoder::new(WHAT, bytes, widths);
        let datatype = read(&mut d, 0)?;
        // As in stock, the file's address width and not the message gives the size of a heap identifier.
        if datatype.has_heap_data() { consistent(&d, datatype.to_file(widths)) } else { Ok(datatype) }
    }

    /// The type at the start of `bytes` in memory form, whichever form was encoded.
    pub fn decode_to_memory(bytes: &[u8]) -> Result<Self, FormatError> {
        let mut d = Decoder::new(WHAT, bytes, Widths::DEFAULT);
        let datatype = read(&mut d, 0)?;
        consistent(&d, datatype.to_memory())
    }

    /// The message, in the lowest version that can hold this type, which must be [encodable](Self::check_encodable).
    pub fn encode(&self, widths: Widths) -> Vec<u8> {
        encode::message(self, widths)
    }

    /// The lowest version of the message that can hold this type.
    pub fn message_version(&self) -> u8 {
        encode::lowest_version(self)
    }

    /// Fails for a type that a program can build but the message cannot describe, so that its values would be misread.
    pub fn check_encodable(&self) -> Result<()> {
        let is_misordered = |datatype: &Self| {
            let class = datatype.class();
            class.bits().is_some_and(|bits| bits.order == ByteOrder::Vax) && !matches!(class, Class::Float { .. })
        };
        if self.contains(&is_misordered) {
            return Err(TypeError::Unsupported("storing VAX byte order for anything but a floating-point type"));
        }
        Ok(())
    }

    /// Fails for a type that HDF5 lets a program build but not store: one that is, or holds, an empty compound or
    /// enumeration, or is not [encodable](Self::check_encodable).
    pub fn check_storable(&self) -> Result<()> {
        self.check_encodable()?;
        let empty = |datatype: &Datatype| match datatype.class() {
            Class::Compound(members) => members.is_empty(),
            Class::Enum { members, .. } => members.is_empty(),
            _ => false,
        };
        if self.contains(&empty) { Err(TypeError::NoMembers) } else { Ok(()) }
    }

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
            &Class::VarString { text, order, .. } => {
                Self::new(size_or(POINTER), Class::VarString { text, order, form })
            }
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
