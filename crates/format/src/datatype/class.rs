//! The classes of datatype and their properties (format specification, IV.A.2.d).
//!
//! Enumerations here have the values that both the file format and the C interface give them.

use super::error::shown;
use super::{Datatype, MAX_MEMBERS, Result, TypeError};
use crate::MAX_RANK;
pub use crate::message::Charset;

/// The longest tag of an opaque type: its length, padded to a multiple of eight, must fit in a byte.
const MAX_TAG: usize = 248;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Integer {
        bits: Bits,
        signed: bool,
    },
    Float {
        bits: Bits,
        fields: FloatFields,
    },
    Time(Bits),
    String(Text),
    Bitfield(Bits),
    Opaque {
        tag: Box<[u8]>,
    },
    Compound(Vec<Member>),
    Reference {
        kind: ReferenceKind,
        form: Form,
    },
    Enum {
        base: Datatype,
        members: Vec<EnumMember>,
    },
    Sequence {
        base: Datatype,
        form: Form,
    },
    VarString {
        text: Text,
        form: Form,
    },
    Array {
        base: Datatype,
        dims: Box<[usize]>,
    },
    /// A real part followed by an imaginary part.
    Complex(Datatype),
}

/// Whether an element holds a pointer or a place in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    Memory,
    File,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ByteOrder {
    Little = 0,
    Big = 1,
    /// Little-endian 16-bit words, the most significant first.
    Vax = 2,
}

impl ByteOrder {
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };
}

/// What unused bits are set to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pad {
    Zero = 0,
    One = 1,
    /// A program may ask for it, but it can be neither stored nor converted to.
    Background = 2,
}

/// Where a number's significant bits lie in its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bits {
    pub order: ByteOrder,
    pub offset: usize,
    pub precision: usize,
    pub low_pad: Pad,
    pub high_pad: Pad,
}

impl Bits {
    /// The low `precision` bits, with zeros above.
    pub const fn low(precision: usize, order: ByteOrder) -> Self {
        Self { order, offset: 0, precision, low_pad: Pad::Zero, high_pad: Pad::Zero }
    }

    fn validate(&self, size: usize) -> Result<()> {
        TypeError::require(self.precision > 0, "a precision of zero")?;
        TypeError::check_limit("the precision", self.precision, u16::MAX.into())?;
        TypeError::check_limit("the bit offset", self.offset, u16::MAX.into())?;
        TypeError::require((self.offset + self.precision).div_ceil(8) <= size, "a precision wider than its datatype")?;
        TypeError::require(self.order != ByteOrder::Vax || size.is_multiple_of(2), "VAX order in an odd size")
    }
}

/// How a mantissa's leading bit is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Norm {
    Implied = 0,
    MsbSet = 1,
    None = 2,
}

/// The parts of a floating-point number. Positions count from the element's lowest bit, not from [`Bits::offset`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FloatFields {
    pub sign: usize,
    pub exponent_at: usize,
    pub exponent_bits: usize,
    pub mantissa_at: usize,
    pub mantissa_bits: usize,
    pub bias: u32,
    pub norm: Norm,
    pub inner_pad: Pad,
}

impl FloatFields {
    /// One past the highest bit in use.
    pub fn end(&self) -> usize {
        let exponent = self.exponent_at.saturating_add(self.exponent_bits);
        exponent.max(self.mantissa_at.saturating_add(self.mantissa_bits)).max(self.sign.saturating_add(1))
    }

    fn validate(&self, size: usize) -> Result<()> {
        for value in [self.sign, self.exponent_at, self.exponent_bits, self.mantissa_at, self.mantissa_bits] {
            TypeError::check_limit("the position or size of a floating-point field", value, u8::MAX.into())?;
        }
        TypeError::require(self.exponent_bits > 0 && self.mantissa_bits > 0, "an empty exponent or mantissa")?;
        TypeError::require(self.end().div_ceil(8) <= size, "a floating-point field outside its datatype")?;
        let exponent = self.exponent_at..self.exponent_at + self.exponent_bits;
        let mantissa = self.mantissa_at..self.mantissa_at + self.mantissa_bits;
        let apart = exponent.end <= mantissa.start || mantissa.end <= exponent.start;
        let sign_apart = !exponent.contains(&self.sign) && !mantissa.contains(&self.sign);
        TypeError::require(apart && sign_apart, "an overlap of sign, exponent and mantissa")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StringPad {
    NullTerminated = 0,
    NullPadded = 1,
    SpacePadded = 2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Text {
    pub pad: StringPad,
    pub charset: Charset,
}

impl Text {
    pub const C: Self = Self { pad: StringPad::NullTerminated, charset: Charset::Ascii };
    pub const FORTRAN: Self = Self { pad: StringPad::SpacePadded, charset: Charset::Ascii };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReferenceKind {
    /// An object header's address.
    Object = 0,
    /// The global heap identifier of an address and a selection.
    Region = 1,
    /// HDF5 1.12's `H5R_ref_t`: each element says whether it is of an object, a region or an attribute.
    Any = 2,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    pub name: Box<[u8]>,
    pub offset: usize,
    pub datatype: Datatype,
}

impl Member {
    /// The member's bytes within an element.
    pub fn range(&self) -> std::ops::Range<usize> {
        self.offset..self.offset.saturating_add(self.datatype.size())
    }

    pub(super) fn check_inside(&self, size: usize) -> Result<()> {
        if self.range().end > size { Err(TypeError::PastEnd { name: shown(&self.name), size }) } else { Ok(()) }
    }

    pub(super) fn check_apart(&self, other: &Member) -> Result<()> {
        if self.offset < other.range().end && other.offset < self.range().end {
            return Err(TypeError::Overlap(shown(&self.name), shown(&other.name)));
        }
        Ok(())
    }
}

/// `members` in the order of their offsets.
pub(super) fn by_offset(members: &[Member]) -> Vec<&Member> {
    let mut sorted: Vec<_> = members.iter().collect();
    sorted.sort_by_key(|member| member.offset);
    sorted
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct EnumMember {
    pub name: Box<[u8]>,
    /// An element of the base type.
    pub value: Box<[u8]>,
}

impl Class {
    /// The class number of the file format, which is also `H5T_class_t`.
    pub fn number(&self) -> u8 {
        match self {
            Self::Integer { .. } => 0,
            Self::Float { .. } => 1,
            Self::Time(_) => 2,
            Self::String(_) => 3,
            Self::Bitfield(_) => 4,
            Self::Opaque { .. } => 5,
            Self::Compound(_) => 6,
            Self::Reference { .. } => 7,
            Self::Enum { .. } => 8,
            Self::Sequence { .. } | Self::VarString { .. } => 9,
            Self::Array { .. } => 10,
            Self::Complex(_) => 11,
        }
    }

    pub fn bits(&self) -> Option<&Bits> {
        match self {
            Self::Integer { bits, .. } | Self::Float { bits, .. } | Self::Time(bits) | Self::Bitfield(bits) => {
                Some(bits)
            }
            _ => None,
        }
    }

    pub fn bits_mut(&mut self) -> Option<&mut Bits> {
        match self {
            Self::Integer { bits, .. } | Self::Float { bits, .. } | Self::Time(bits) | Self::Bitfield(bits) => {
                Some(bits)
            }
            _ => None,
        }
    }

    pub(super) fn base(&self) -> Option<&Datatype> {
        match self {
            Self::Enum { base, .. } | Self::Sequence { base, .. } | Self::Array { base, .. } | Self::Complex(base) => {
                Some(base)
            }
            _ => None,
        }
    }

    /// The base type or the members' types.
    pub(super) fn children(&self) -> impl Iterator<Item = &Datatype> {
        let members = if let Self::Compound(members) = self { &members[..] } else { &[] };
        self.base().into_iter().chain(members.iter().map(|member| &member.datatype))
    }

    pub(super) fn validate(&self, size: usize) -> Result<()> {
        TypeError::require(size > 0, "a datatype of no bytes")?;
        TypeError::check_limit("the size of a datatype", size, u32::MAX as usize)?;
        if let Some(bits) = self.bits() {
            bits.validate(size)?;
        }
        let sized = |holds| TypeError::require(holds, "a size that contradicts the rest of a datatype");
        match self {
            Self::Float { fields, .. } => fields.validate(size),
            Self::Opaque { tag } => TypeError::check_limit("the length of an opaque tag", tag.len(), MAX_TAG),
            Self::Compound(members) => {
                TypeError::check_limit("the number of members", members.len(), MAX_MEMBERS)?;
                members.iter().try_for_each(|member| member.check_inside(size))?;
                by_offset(members).windows(2).try_for_each(|pair| pair[0].check_apart(pair[1]))
            }
            Self::Enum { base, members } => {
                TypeError::check_limit("the number of members", members.len(), MAX_MEMBERS)?;
                // Some writers enumerate bitfields, and stock reads those.
                let whole = matches!(base.class(), Self::Integer { .. } | Self::Bitfield(_));
                TypeError::require(whole, "an enumeration of anything but integers")?;
                sized(size == base.size() && members.iter().all(|member| member.value.len() == size))
            }
            Self::Array { base, dims } => {
                TypeError::require(!dims.is_empty(), "an array of no dimensions")?;
                TypeError::check_limit("the rank of an array", dims.len(), MAX_RANK)?;
                sized(array_size(base, dims) == size)
            }
            Self::Complex(base) => {
                TypeError::require(
                    matches!(base.class(), Self::Float { .. }),
                    "a complex type of anything but floats",
                )?;
                sized(size == base.size().saturating_mul(2))
            }
            Self::Sequence { form: Form::Memory, .. } => sized(size == super::form::SEQUENCE_IN_MEMORY),
            Self::VarString { form: Form::Memory, .. } => sized(size == super::form::POINTER),
            Self::Reference { kind, form: Form::Memory } => sized(size == kind.size_in_memory()),
            _ => Ok(()),
        }
    }
}

/// Saturates, so that an overflow is caught as a size past the limit.
pub(super) fn array_size(base: &Datatype, dims: &[usize]) -> usize {
    dims.iter().fold(base.size(), |size, &dim| size.saturating_mul(dim))
}
