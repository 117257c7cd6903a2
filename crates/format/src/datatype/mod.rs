//! Datatypes: their description, their encoding in a file, and conversion between them.
//!
//! A [`Datatype`] is an immutable tree whose fields all lie inside their elements, so nothing that
//! walks data needs to check that again. Variable-length and reference types have one size in
//! memory and another in a file: see [`Form`].

mod class;
mod convert;
mod decode;
mod edit;
mod encode;
mod error;
mod form;
mod predefined;
mod sinks;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub use class::{
    Bits, ByteOrder, Charset, Class, EnumMember, FloatFields, Form, Member, Norm, Pad, ReferenceKind, StringPad, Text,
};
pub use convert::{
    Conversion, Exception, ExceptionHandler, HeapId, HeapSink, HeapSource, Heaps, MemoryHeap, Resolver, Transform,
    UserConversion, is_native_pair,
};
pub use error::TypeError;
pub use sinks::DETACHED;

type Result<T> = std::result::Result<T, TypeError>;

/// How deeply types may nest. It bounds the recursion of everything that walks one.
pub const MAX_DEPTH: usize = 128;

/// The most members of a compound or an enumeration: the message counts them in 16 bits.
pub const MAX_MEMBERS: usize = u16::MAX as usize;

/// The layout and meaning of one element.
///
/// `==` tells apart everything that a program can observe, the order of members included.
/// [`Datatype::equivalent`] is HDF5's looser `H5Tequal`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Datatype(Arc<Node>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Node {
    size: usize,
    class: Class,
    contents: Contents,
}

/// What a tree holds at any depth, kept at each node so that asking costs nothing.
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
        Self(Arc::new(Node { size, class, contents }))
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

    /// Whether elements hold references of any kind, at any depth.
    pub fn has_references(&self) -> bool {
        self.0.contents.references
    }

    /// Whether a compound, at any depth, has bytes that belong to none of its members.
    pub fn has_gaps(&self) -> bool {
        self.0.contents.gaps
    }

    /// The bytes of an element that hold its value, in order. The rest are gaps between the members of compounds.
    pub fn occupied(&self) -> Result<Vec<Range<usize>>> {
        let whole = || std::iter::once(0..self.size()).collect();
        if !self.has_gaps() {
            return Ok(whole());
        }
        Ok(Conversion::of_members(self)?.written().map_or_else(whole, <[_]>::to_vec))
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
