//! A datatype, its class and its members, and the rules that every type obeys.
//!
//! [`Datatype`], [`Class`], [`Member`] and [`TypeError`] each hold one of the others, so they share this file.

use std::fmt;
use std::sync::Arc;

use super::properties::{Bits, ByteOrder, FloatFields, Form, POINTER, ReferenceKind, SEQUENCE_IN_MEMORY, Text};
use crate::MAX_RANK;

pub(super) type Result<T, E = TypeError> = std::result::Result<T, E>;

/// How deeply types may nest. It bounds the recursion of everything that walks one.
pub const MAX_DEPTH: usize = 128;

/// The most members of a compound or an enumeration: the message counts them in 16 bits.
pub const MAX_MEMBERS: usize = u16::MAX as usize;

/// The longest tag of an opaque type: its length, padded to a multiple of eight, must fit in a byte.
const MAX_TAG: usize = 248;

/// The layout and meaning of one element.
///
/// `==` tells apart everything that a program can observe, the order of members included.
/// [`Datatype::equivalent`] is HDF5's looser `H5Tequal`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Datatype(Arc<Definition>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Definition {
    size: usize,
    class: Class,
    contents: Contents,
}

/// What a type holds at any depth. Every type keeps this summary, so that a question about it needs no walk.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Contents {
    depth: usize,
    heap_data: bool,
    references: bool,
    gaps: bool,
}

impl Contents {
    fn add_child(&mut self, child: &Datatype) {
        self.depth = self.depth.max(child.0.contents.depth + 1);
        self.heap_data |= child.has_heap_data();
        self.references |= child.has_references();
    }
}

fn has_gaps(size: usize, class: &Class) -> bool {
    let is_loose = matches!(class, Class::Compound(_)) && class.children().map(Datatype::size).sum::<usize>() < size;
    is_loose || class.children().any(Datatype::has_gaps)
}

impl Datatype {
    /// A type of `size` bytes, if `class` is consistent with that size and within the format's limits.
    pub fn new(size: usize, class: Class) -> Result<Self> {
        class.validate(size)?;
        let datatype = Self::trusted(size, class);
        TypeError::check_limit("the nesting of a datatype", datatype.0.contents.depth, MAX_DEPTH)?;
        Ok(datatype)
    }

    fn trusted(size: usize, class: Class) -> Self {
        let mut contents = Contents {
            depth: 0,
            heap_data: matches!(
                class,
                Class::Sequence { .. } | Class::VarString { .. } | Class::Reference { kind: ReferenceKind::Any, .. }
            ),
            references: matches!(class, Class::Reference { .. }),
            gaps: has_gaps(size, &class),
        };
        class.children().for_each(|child| contents.add_child(child));
        Self(Arc::new(Definition { size, class, contents }))
    }

    /// Adds a member to a compound in place. The caller has checked its name and its position.
    pub(super) fn push_member(&mut self, member: Member) -> Result<()> {
        TypeError::check_limit("the nesting of a datatype", member.datatype.0.contents.depth + 1, MAX_DEPTH)?;
        let definition = Arc::make_mut(&mut self.0);
        definition.contents.add_child(&member.datatype);
        if let Class::Compound(members) = &mut definition.class {
            members.push(member);
        }
        definition.contents.gaps = has_gaps(definition.size, &definition.class);
        Ok(())
    }

    /// Adds a member to an enumeration in place. The caller has checked its name and its value.
    pub(super) fn push_enum_member(&mut self, member: EnumMember) {
        if let Class::Enum { members, .. } = &mut Arc::make_mut(&mut self.0).class {
            members.push(member);
        }
    }

    /// The bytes of one element: never zero.
    #[inline]
    pub fn size(&self) -> usize {
        self.0.size
    }

    #[inline]
    pub fn class(&self) -> &Class {
        &self.0.class
    }

    /// Whether elements lead to data elsewhere: sequences, variable-length strings or 1.12 references, at any depth.
    #[inline]
    pub fn has_heap_data(&self) -> bool {
        self.0.contents.heap_data
    }

    /// Whether elements lead to the global heap, as the older references to regions do too.
    pub fn leads_to_heap(&self) -> bool {
        let is_region = |part: &Self| matches!(part.class(), Class::Reference { kind: ReferenceKind::Region, .. });
        self.has_heap_data() || self.has_references() && self.contains(&is_region)
    }

    /// Whether elements hold references of any kind, at any depth.
    pub fn has_references(&self) -> bool {
        self.0.contents.references
    }

    /// Whether a compound, at any depth, has bytes that belong to none of its members.
    pub fn has_gaps(&self) -> bool {
        self.0.contents.gaps
    }

    /// The type that an enumeration, sequence, array or complex type is made of.
    pub fn base(&self) -> Option<&Datatype> {
        self.class().base()
    }

    /// The end of the chain of [`Datatype::base`], which answers for the whole about precision, sign and the like.
    pub fn innermost(&self) -> &Datatype {
        self.base().map_or(self, Self::innermost)
    }

    /// Whether `test` holds for this type or any within it.
    pub fn contains(&self, test: &impl Fn(&Datatype) -> bool) -> bool {
        test(self) || self.class().children().any(|child| child.contains(test))
    }

    /// Equality as `H5Tequal` has it: members match by name in any order, and variable-length strings match whatever
    /// their padding and character set.
    pub fn equivalent(&self, other: &Datatype) -> bool {
        fn by_name<T>(a: &[T], b: &[T], name: fn(&T) -> &[u8], same: impl Fn(&T, &T) -> bool) -> bool {
            let [a, b] = [a, b].map(|members| {
                let mut sorted: Vec<_> = members.iter().collect();
                sorted.sort_by_key(|member| name(member));
                sorted
            });
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| name(a) == name(b) && same(a, b))
        }
        if Arc::ptr_eq(&self.0, &other.0) {
            return true;
        }
        self.size() == other.size()
            && match (self.class(), other.class()) {
                (Class::Compound(a), Class::Compound(b)) => {
                    by_name(a, b, |m| &m.name, |a, b| a.offset == b.offset && a.datatype.equivalent(&b.datatype))
                }
                (Class::Enum { base: a, members: m }, Class::Enum { base: b, members: n }) => {
                    a == b && by_name(m, n, |m| &m.name, |a, b| a.value == b.value)
                }
                (Class::Sequence { base: a, form: f }, Class::Sequence { base: b, form: g }) => {
                    f == g && a.equivalent(b)
                }
                (Class::Array { base: a, dims: d }, Class::Array { base: b, dims: e }) => d == e && a.equivalent(b),
                (Class::VarString { form: f, .. }, Class::VarString { form: g, .. }) => f == g,
                (a, b) => a == b,
            }
    }

    /// The error for an `operation` that this class of type does not have.
    pub fn wrong_class(&self, operation: &'static str) -> TypeError {
        TypeError::WrongClass { operation, datatype: self.clone() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    pub fn signed_if(condition: bool) -> Self {
        if condition { Self::Signed } else { Self::Unsigned }
    }
}

/// Constructors for each class.
impl Datatype {
    /// An integer that uses all of its `size` bytes, from 1 to 255.
    pub fn integer(size: u8, sign: Sign, order: ByteOrder) -> Self {
        let size = usize::from(size.max(1));
        Self::trusted(size, Class::Integer { bits: Bits::low(8 * size, order), signed: sign == Sign::Signed })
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

    pub fn native_integer(size: u8, sign: Sign) -> Self {
        Self::integer(size, sign, ByteOrder::NATIVE)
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
        Self::trusted(POINTER, Class::VarString { text, order: ByteOrder::Little, form: Form::Memory })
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
}

/// A short description for messages, such as `compound of 12 bytes {x: f64, n: big-endian i32}`.
impl fmt::Display for Datatype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MEMBERS_SHOWN: usize = 8;
        let size = self.size();
        let mut number = |bits: &Bits, kind: &str| {
            let order = match bits.order {
                ByteOrder::Big => "big-endian ",
                ByteOrder::Vax => "VAX ",
                ByteOrder::Little => "",
            };
            write!(f, "{order}{kind}{}", bits.precision)?;
            if bits.precision == 8 * size { Ok(()) } else { write!(f, " at bit {} of {size} bytes", bits.offset) }
        };
        match self.class() {
            Class::Integer { bits, signed } => number(bits, if *signed { "i" } else { "u" }),
            Class::Float { bits, fields } if *fields == FloatFields::BFLOAT16 => number(bits, "bfloat"),
            Class::Float { bits, .. } => number(bits, "f"),
            Class::Time(bits) => number(bits, "time"),
            Class::Bitfield(bits) => number(bits, "bitfield"),
            Class::String(text) => write!(f, "{} string of {size} bytes", text.charset),
            Class::VarString { text, .. } => write!(f, "variable-length {} string", text.charset),
            Class::Opaque { tag } => write!(f, "opaque of {size} bytes tagged \"{}\"", tag.escape_ascii()),
            Class::Reference { kind: ReferenceKind::Object, .. } => f.write_str("object reference"),
            Class::Reference { kind: ReferenceKind::Region, .. } => f.write_str("region reference"),
            Class::Reference { kind: ReferenceKind::Any, .. } => f.write_str("reference"),
            Class::Enum { base, members } => write!(f, "enumeration of {} names on {base}", members.len()),
            Class::Sequence { base, .. } => write!(f, "sequence of {base}"),
            Class::Array { base, dims } => write!(f, "array {dims:?} of {base}"),
            Class::Complex(base) => write!(f, "complex {base}"),
            Class::Compound(members) => {
                write!(f, "compound of {size} bytes {{")?;
                for (index, member) in members.iter().take(MEMBERS_SHOWN).enumerate() {
                    let comma = if index == 0 { "" } else { ", " };
                    write!(f, "{comma}{}: {}", String::from_utf8_lossy(&member.name), member.datatype)?;
                }
                f.write_str(if members.len() > MEMBERS_SHOWN { ", ...}" } else { "}" })
            }
        }
    }
}

impl fmt::Debug for Datatype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Datatype").field(&self.size()).field(self.class()).finish()
    }
}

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
        /// That of its characters. It can be set and is stored, though a byte has none.
        order: ByteOrder,
        form: Form,
    },
    Array {
        base: Datatype,
        dims: Box<[usize]>,
    },
    /// A real part followed by an imaginary part.
    Complex(Datatype),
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

    fn base(&self) -> Option<&Datatype> {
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

    fn validate(&self, size: usize) -> Result<()> {
        TypeError::require(size > 0, "a datatype of no bytes")?;
        TypeError::check_limit("the size of a datatype", size, u32::MAX as usize)?;
        if let Some(bits) = self.bits() {
            validate_bits(bits, size)?;
        }
        let sized = |holds| TypeError::require(holds, "a size that contradicts the rest of a datatype");
        match self {
            Self::Float { fields, .. } => validate_float(fields, size),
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
            Self::Sequence { form: Form::Memory, .. } => sized(size == SEQUENCE_IN_MEMORY),
            Self::VarString { form: Form::Memory, .. } => sized(size == POINTER),
            Self::Reference { kind, form: Form::Memory } => sized(size == kind.size_in_memory()),
            _ => Ok(()),
        }
    }
}

/// Saturates, so that an overflow is caught as a size past the limit.
fn array_size(base: &Datatype, dims: &[usize]) -> usize {
    dims.iter().fold(base.size(), |size, &dim| size.saturating_mul(dim))
}

fn validate_bits(bits: &Bits, size: usize) -> Result<()> {
    TypeError::require(bits.precision > 0, "a precision of zero")?;
    TypeError::check_limit("the precision", bits.precision, u16::MAX.into())?;
    TypeError::check_limit("the bit offset", bits.offset, u16::MAX.into())?;
    TypeError::require((bits.offset + bits.precision).div_ceil(8) <= size, "a precision wider than its datatype")?;
    TypeError::require(bits.order != ByteOrder::Vax || size.is_multiple_of(2), "VAX order in an odd size")
}

fn validate_float(fields: &FloatFields, size: usize) -> Result<()> {
    for value in [fields.sign, fields.exponent_at, fields.exponent_bits, fields.mantissa_at, fields.mantissa_bits] {
        TypeError::check_limit("the position or size of a floating-point field", value, u8::MAX.into())?;
    }
    TypeError::require(fields.exponent_bits > 0 && fields.mantissa_bits > 0, "an empty exponent or mantissa")?;
    TypeError::require(fields.end().div_ceil(8) <= size, "a floating-point field outside its datatype")?;
    let exponent = fields.exponent_at..fields.exponent_at + fields.exponent_bits;
    let mantissa = fields.mantissa_at..fields.mantissa_at + fields.mantissa_bits;
    let apart = exponent.end <= mantissa.start || mantissa.end <= exponent.start;
    let sign_apart = !exponent.contains(&fields.sign) && !mantissa.contains(&fields.sign);
    TypeError::require(apart && sign_apart, "an overlap of sign, exponent and mantissa")
}

#[derive(Debug, thiserror::Error)]
pub enum TypeError {
    #[error("{0} is not valid")]
    Invalid(&'static str),
    #[error("{what} is {value}, past the limit of {limit}")]
    Limit { what: &'static str, value: usize, limit: usize },
    #[error("{operation} is not defined for {datatype}")]
    WrongClass { operation: &'static str, datatype: Datatype },
    #[error("there is already a member named \"{0}\"")]
    DuplicateName(String),
    #[error("the member \"{0}\" already has that value")]
    DuplicateValue(String),
    #[error("the members \"{0}\" and \"{1}\" overlap")]
    Overlap(String, String),
    #[error("the member \"{name}\" extends past the end of its compound of {size} bytes")]
    PastEnd { name: String, size: usize },
    #[error("an enumeration cannot be changed once it has members")]
    EnumHasMembers,
    #[error("a compound or enumeration needs at least one member")]
    NoMembers,
    #[error("there is no conversion from {src} to {dst}")]
    NoConversion { src: Datatype, dst: Datatype },
    #[error("{len} bytes cannot hold {count} elements of {size} bytes")]
    ShortBuffer { len: usize, count: usize, size: usize },
    #[error("variable-length data in {0} cannot be reached by this call")]
    NoHeap(&'static str),
    #[error(
        "global heap collection at address {collection} is damaged: an object of {found} bytes stands for {expected}"
    )]
    HeapLength { collection: u64, expected: usize, found: usize },
    #[error("cannot allocate {0} bytes for variable-length data")]
    OutOfMemory(usize),
    #[error("the conversion function \"{0}\" failed")]
    UserFunction(String),
    #[error("the exception callback stopped the conversion")]
    Aborted,
    #[error("{0} is not supported")]
    Unsupported(&'static str),
    /// A heap could not be read or written.
    #[error(transparent)]
    Heap(Box<dyn std::error::Error + Send + Sync>),
}

impl TypeError {
    pub(super) fn check_limit(what: &'static str, value: usize, limit: usize) -> Result<(), Self> {
        if value > limit { Err(Self::Limit { what, value, limit }) } else { Ok(()) }
    }

    /// Fails with [`TypeError::Invalid`] unless `holds`.
    pub(super) fn require(holds: bool, what: &'static str) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::Invalid(what)) }
    }
}

/// A member's name, for a message.
pub(super) fn shown(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}
