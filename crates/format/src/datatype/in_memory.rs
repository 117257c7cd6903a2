//! How a C program lays a type out: the native type that holds it, and the bytes that its members occupy.

use std::ops::Range;

use super::convert::{Conversion, Heaps};
use super::properties::{Bits, ByteOrder, FloatFields, POINTER, ReferenceKind};
use super::tree::{Class, Datatype, EnumMember, Member, Result, TypeError};
use crate::datatype::Sign;

impl Datatype {
    /// The type that a C program would declare to hold this one, as `H5Tget_native_type` chooses it.
    /// `has_half` says whether its compiler has a 16-bit float.
    pub fn native(&self, has_half: bool) -> Result<Self> {
        self.native_aligned(has_half).map(|(datatype, _)| datatype)
    }

    fn native_aligned(&self, has_half: bool) -> Result<(Self, usize)> {
        let whole_bytes = |bits: &Bits| bits.precision.div_ceil(8).next_power_of_two().min(8) as u8;
        let scalar = |datatype: Self| (datatype.clone(), datatype.size());
        Ok(match self.class() {
            Class::Integer { bits, signed } => {
                scalar(Self::native_integer(whole_bytes(bits), Sign::signed_if(*signed)))
            }
            Class::Bitfield(bits) => scalar(Self::bitfield(whole_bytes(bits), ByteOrder::NATIVE)),
            Class::Float { fields: FloatFields::F16, .. } if has_half && self.size() == 2 => {
                scalar(Self::float(FloatFields::F16, ByteOrder::NATIVE))
            }
            Class::Float { .. } => scalar(match self.size() {
                ..=4 => Self::native_f32(),
                5..=8 => Self::native_f64(),
                _ => Self::float(FloatFields::LONG_DOUBLE, ByteOrder::NATIVE),
            }),
            Class::Time(_) => return Err(self.wrong_class("a native type")),
            Class::String(_) | Class::Opaque { .. } => (self.clone(), 1),
            Class::VarString { text, .. } => (Self::var_string(*text), POINTER),
            Class::Reference { kind, .. } => {
                (Self::reference(*kind), if *kind == ReferenceKind::Region { 1 } else { align_of::<u64>() })
            }
            Class::Sequence { base, .. } => (Self::sequence(base.native(has_half)?)?, POINTER),
            Class::Array { base, dims } => {
                let (base, alignment) = base.native_aligned(has_half)?;
                (Self::array(base, dims)?, alignment)
            }
            Class::Complex(base) => {
                let (base, alignment) = base.native_aligned(has_half)?;
                (Self::complex(base)?, alignment)
            }
            Class::Enum { base, members } => {
                let (native, alignment) = base.native_aligned(has_half)?;
                let members = convert_values(members, base, &native)?;
                (Self::new(native.size(), Class::Enum { base: native, members })?, alignment)
            }
            Class::Compound(members) if members.is_empty() => return Err(TypeError::NoMembers),
            Class::Compound(members) => {
                let mut end = 0_usize;
                let mut widest = 1;
                let mut placed = Vec::with_capacity(members.len());
                for member in members {
                    let (datatype, alignment) = member.datatype.native_aligned(has_half)?;
                    let offset = end.next_multiple_of(alignment);
                    (end, widest) = (offset + datatype.size(), widest.max(alignment));
                    placed.push(Member { name: member.name.clone(), offset, datatype });
                }
                (Self::new(end.next_multiple_of(widest), Class::Compound(placed))?, widest)
            }
        })
    }

    /// Whether two lists of elements differ in no more than the gaps of compounds and the padding of floats.
    pub fn has_same_values(&self, first: &[u8], second: &[u8]) -> bool {
        let is_same = |(first, second): (&[u8], &[u8])| match self.class() {
            Class::Compound(members) => members.iter().all(|Member { offset, datatype, .. }| {
                let place = *offset..offset + datatype.size();
                datatype.has_same_values(&first[place.clone()], &second[place])
            }),
            Class::Array { base, .. } => base.has_same_values(first, second),
            Class::Float { bits: Bits { order: ByteOrder::Little, offset, precision, .. }, .. } => {
                let len = (offset + precision).div_ceil(8);
                first.get(..len) == second.get(..len)
            }
            _ => first == second,
        };
        first.len() == second.len()
            && first.chunks_exact(self.size()).zip(second.chunks_exact(self.size())).all(is_same)
    }

    /// The bytes of an element that hold its value, in order. The rest are gaps between the members of compounds.
    pub fn occupied(&self) -> Result<Vec<Range<usize>>> {
        let whole = || std::iter::once(0..self.size()).collect();
        if !self.has_gaps() {
            return Ok(whole());
        }
        Ok(Conversion::of_members(self)?.written().map_or_else(whole, <[_]>::to_vec))
    }
}

fn convert_values(members: &[EnumMember], from: &Datatype, to: &Datatype) -> Result<Vec<EnumMember>> {
    let conversion = Conversion::new(from, to)?;
    let convert = |member: &EnumMember| {
        let mut value = vec![0; to.size()];
        conversion.run(1, &member.value, &mut value, &mut Heaps::default())?;
        Ok(EnumMember { name: member.name.clone(), value: value.into() })
    };
    members.iter().map(convert).collect()
}
