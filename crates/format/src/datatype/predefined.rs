//! Constructors, and the types of this machine.

use super::class::array_size;
use super::form::{POINTER, SEQUENCE_IN_MEMORY};
use super::{
    Bits, ByteOrder, Class, Conversion, Datatype, EnumMember, FloatFields, Form, Heaps, Member, Norm, Pad,
    ReferenceKind, Result, Text, TypeError,
};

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
}

impl Datatype {
    /// An integer that uses all of its `size` bytes, from 1 to 255.
    pub fn integer(size: u8, signed: bool, order: ByteOrder) -> Self {
        let size = usize::from(size.max(1));
        Self::trusted(size, Class::Integer { bits: Bits::low(8 * size, order), signed })
    }

    pub fn bitfield(size: u8, order: ByteOrder) -> Self {
        let size = usize::from(size.max(1));
        Self::trusted(size, Class::Bitfield(Bits::low(8 * size, order)))
    }

    pub fn time(size: u8, order: ByteOrder) -> Self {
        let size = usize::from(size.max(1));
        Self::trusted(size, Class::Time(Bits::low(8 * size, order)))
    }

    /// A float in the smallest power of two of bytes that holds `fields`, one of the constants of [`FloatFields`].
    pub fn float(fields: FloatFields, order: ByteOrder) -> Self {
        let size = fields.end().div_ceil(8).next_power_of_two();
        Self::trusted(size, Class::Float { bits: Bits::low(fields.end(), order), fields })
    }

    pub fn native_integer(size: u8, signed: bool) -> Self {
        Self::integer(size, signed, ByteOrder::NATIVE)
    }

    pub fn native_f32() -> Self {
        Self::float(FloatFields::F32, ByteOrder::NATIVE)
    }

    pub fn native_f64() -> Self {
        Self::float(FloatFields::F64, ByteOrder::NATIVE)
    }

    pub fn string(size: usize, text: Text) -> Result<Self> {
        Self::new(size, Class::String(text))
    }

    /// A `char *`.
    pub fn var_string(text: Text) -> Self {
        Self::trusted(POINTER, Class::VarString { text, form: Form::Memory })
    }

    pub fn opaque(size: usize, tag: &[u8]) -> Result<Self> {
        Self::new(size, Class::Opaque { tag: tag.into() })
    }

    /// A reference as a program holds it.
    pub fn reference(kind: ReferenceKind) -> Self {
        Self::trusted(kind.size_in_memory(), Class::Reference { kind, form: Form::Memory })
    }

    /// An `hvl_t`.
    pub fn sequence(base: Datatype) -> Result<Self> {
        Self::new(SEQUENCE_IN_MEMORY, Class::Sequence { base, form: Form::Memory })
    }

    pub fn array(base: Datatype, dims: &[usize]) -> Result<Self> {
        Self::new(array_size(&base, dims), Class::Array { base, dims: dims.into() })
    }

    pub fn complex(base: Datatype) -> Result<Self> {
        Self::new(base.size().saturating_mul(2), Class::Complex(base))
    }

    /// A compound with no members yet: see [`Datatype::insert`].
    pub fn compound(size: usize) -> Result<Self> {
        Self::new(size, Class::Compound(Vec::new()))
    }

    /// An enumeration with no members yet: see [`Datatype::insert_name`].
    pub fn enumeration(base: Datatype) -> Result<Self> {
        Self::new(base.size(), Class::Enum { base, members: Vec::new() })
    }

    /// The type that a C program would declare to hold this one, as `H5Tget_native_type` chooses it.
    /// `has_half` says whether its compiler has a 16-bit float.
    pub fn native(&self, has_half: bool) -> Result<Self> {
        self.native_aligned(has_half).map(|(datatype, _)| datatype)
    }

    fn native_aligned(&self, has_half: bool) -> Result<(Self, usize)> {
        let whole_bytes = |bits: &Bits| bits.precision.div_ceil(8).next_power_of_two().min(8) as u8;
        let scalar = |datatype: Self| (datatype.clone(), datatype.size());
        Ok(match self.class() {
            Class::Integer { bits, signed } => scalar(Self::native_integer(whole_bytes(bits), *signed)),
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
                let (mut end, mut widest) = (0_usize, 1);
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
