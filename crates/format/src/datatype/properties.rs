//! The properties of numbers, strings and references (format specification, IV.A.2.d). None holds another type.
//!
//! Enumerations here have the values that both the file format and the C interface give them.

use crate::message::Charset;

pub(super) const POINTER: usize = size_of::<usize>();

/// An `hvl_t`: a length, then a pointer.
pub(super) const SEQUENCE_IN_MEMORY: usize = 2 * POINTER;

/// The kind and the flags that begin an encoded 1.12 reference.
pub(super) const REFERENCE_HEADER: usize = 2;

/// The 32-bit length before a heap address, and the 32-bit index after it.
pub(super) const LENGTH_AND_INDEX: usize = 8;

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
    pub const F16: Self = Self::ieee(5, 10);
    pub const F32: Self = Self::ieee(8, 23);
    pub const F64: Self = Self::ieee(11, 52);
    pub const F128: Self = Self::ieee(15, 112);
    pub const BFLOAT16: Self = Self::ieee(8, 7);
    /// The x87's 80 bits, which store the mantissa's leading bit.
    pub const X87: Self = Self { norm: Norm::None, ..Self::ieee(15, 64) };
    /// C's `long double`. POWER's pair of doubles has no description in HDF5.
    pub const LONG_DOUBLE: Self = if cfg!(target_arch = "x86_64") { Self::X87 } else { Self::F128 };

    /// IEEE 754's arrangement: from the top, the sign, the exponent and the mantissa without its leading bit.
    pub const fn ieee(exponent_bits: usize, mantissa_bits: usize) -> Self {
        Self {
            sign: exponent_bits + mantissa_bits,
            exponent_at: mantissa_bits,
            exponent_bits,
            mantissa_at: 0,
            mantissa_bits,
            bias: (1 << (exponent_bits - 1)) - 1,
            norm: Norm::Implied,
            inner_pad: Pad::Zero,
        }
    }

    /// One past the highest bit in use.
    pub fn end(&self) -> usize {
        let exponent = self.exponent_at.saturating_add(self.exponent_bits);
        exponent.max(self.mantissa_at.saturating_add(self.mantissa_bits)).max(self.sign.saturating_add(1))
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

impl ReferenceKind {
    pub(super) fn size_in_memory(self) -> usize {
        match self {
            Self::Object => 8,
            Self::Region => 12,
            Self::Any => 64,
        }
    }

    pub(super) fn size_in_file(self, address: usize) -> usize {
        match self {
            Self::Object => address,
            Self::Region => address + 4,
            Self::Any => REFERENCE_HEADER + LENGTH_AND_INDEX + address,
        }
    }
}
