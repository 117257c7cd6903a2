//! Reading the datatype message (format specification, IV.A.2.d), versions 1 to 5.

use super::properties::{Bits, ByteOrder, FloatFields, Form, Norm, Pad, ReferenceKind, StringPad, Text};
use super::tree::{Class, Datatype, EnumMember, MAX_DEPTH, Member, TypeError};
use crate::codec::width_of;
use crate::error::Result;
use crate::message::Charset;
use crate::{Damage, Decoder, FormatError, UNDEFINED};

pub(super) const WHAT: &str = "datatype message";

/// The 24 bits whose meaning depends on the class.
#[derive(Clone, Copy)]
struct Flags(u32);

impl Flags {
    fn field(self, at: u32, len: u32) -> u32 {
        self.0 >> at & ((1 << len) - 1)
    }

    fn is_set(self, bit: u32) -> bool {
        self.field(bit, 1) == 1
    }

    fn pad(self, bit: u32) -> Pad {
        if self.is_set(bit) { Pad::One } else { Pad::Zero }
    }

    fn order(self) -> ByteOrder {
        if self.is_set(0) { ByteOrder::Big } else { ByteOrder::Little }
    }

    /// The field as an index into `choices`.
    fn choose<T: Copy>(self, d: &Decoder<'_>, name: &'static str, at: u32, len: u32, choices: &[T]) -> Result<T> {
        let value = self.field(at, len);
        choices.get(value as usize).copied().ok_or_else(|| d.invalid(name, value))
    }

    fn text(self, d: &Decoder<'_>, at: u32) -> Result<Text> {
        let pads = [StringPad::NullTerminated, StringPad::NullPadded, StringPad::SpacePadded];
        Ok(Text {
            pad: self.choose(d, "string padding", at, 4, &pads)?,
            charset: self.choose(d, "character set", at + 4, 4, &[Charset::Ascii, Charset::Utf8])?,
        })
    }
}

pub(super) fn consistent(d: &Decoder<'_>, built: Result<Datatype, TypeError>) -> Result<Datatype> {
    built.map_err(|error| match error {
        TypeError::Limit { what, value, limit } => {
            FormatError::Limit { what, value: value as u64, limit: limit as u64 }
        }
        TypeError::Invalid(what) => d.damaged(Damage::Holds(what)),
        _ => d.damaged(Damage::Holds("a member that overlaps another or the end of its compound")),
    })
}

pub(super) fn read(d: &mut Decoder<'_>, depth: usize) -> Result<Datatype> {
    FormatError::check_limit("the nesting of a datatype", depth as u64, MAX_DEPTH as u64)?;
    let head = d.u32()?;
    let number = head & 0xf;
    let version = (head >> 4 & 0xf) as u8;
    let flags = Flags(head >> 8);
    if !(1..=5).contains(&version) {
        return Err(FormatError::Version { what: WHAT, addr: UNDEFINED, version });
    }
    let size = d.u32()? as usize;
    let class = match number {
        0 => Class::Integer { bits: read_bits(d, flags)?, signed: flags.is_set(3) },
        1 => read_float(d, flags, version)?,
        2 => Class::Time(Bits::low(d.u16()?.into(), flags.order())),
        3 => Class::String(flags.text(d, 0)?),
        4 => Class::Bitfield(read_bits(d, flags)?),
        5 => Class::Opaque { tag: d.bytes(flags.field(0, 8))?.iter().copied().take_while(|&byte| byte != 0).collect() },
        6 if flags.field(0, 16) == 0 => return Err(d.damaged(Damage::Holds("a compound without members"))),
        6 => {
            let members = (0..flags.field(0, 16)).map(|_| read_member(d, version, size, depth));
            Class::Compound(members.collect::<Result<_>>()?)
        }
        7 => {
            use ReferenceKind::{Any, Object, Region};
            let kind = flags.choose(d, "kind of reference", 0, 4, &[Object, Region, Any, Any, Any])?;
            if let (Any, version @ (0 | 2..)) = (kind, flags.field(4, 4) as u8) {
                return Err(FormatError::Version { what: "reference encoding", addr: UNDEFINED, version });
            }
            Class::Reference { kind, form: Form::File }
        }
        8 => {
            let base = read(d, depth + 1)?;
            let names = (0..flags.field(0, 16)).map(|_| read_name(d, version)).collect::<Result<Vec<_>>>()?;
            let members = names.into_iter().map(|name| Ok(EnumMember { name, value: d.bytes(base.size())?.into() }));
            Class::Enum { members: members.collect::<Result<_>>()?, base }
        }
        9 => {
            let base = read(d, depth + 1)?;
            if flags.choose(d, "kind of variable-length type", 0, 4, &[false, true])? {
                let order = base.class().bits().map_or(ByteOrder::Little, |bits| bits.order);
                Class::VarString { text: flags.text(d, 4)?, order, form: Form::File }
            } else {
                Class::Sequence { base, form: Form::File }
            }
        }
        10 => {
            let rank = d.u8()?;
            d.skip(if version < 3 { 3 } else { 0 })?;
            let dims = read_dims(d, rank)?;
            // The permutation of dimensions, which no library ever applied.
            d.skip(if version < 3 { 4 * usize::from(rank) } else { 0 })?;
            Class::Array { base: read(d, depth + 1)?, dims }
        }
        11 if flags.field(0, 3) == 1 => Class::Complex(read(d, depth + 1)?),
        11 => return Err(FormatError::Unsupported("a complex type that is polar or has parts of two types")),
        _ => return Err(d.invalid("class", number)),
    };
    consistent(d, Datatype::new(size, class))
}

fn read_bits(d: &mut Decoder<'_>, flags: Flags) -> Result<Bits> {
    let (offset, precision) = (d.u16()?.into(), d.u16()?.into());
    Ok(Bits { order: flags.order(), offset, precision, low_pad: flags.pad(1), high_pad: flags.pad(2) })
}

fn read_float(d: &mut Decoder<'_>, flags: Flags, version: u8) -> Result<Class> {
    let mut bits = read_bits(d, flags)?;
    if version >= 3 && flags.is_set(6) {
        if bits.order != ByteOrder::Big {
            return Err(d.damaged(Damage::Holds("a reserved byte order")));
        }
        bits.order = ByteOrder::Vax;
    }
    let [exponent_at, exponent_bits, mantissa_at, mantissa_bits] = d.array()?.map(usize::from);
    let fields = FloatFields {
        sign: flags.field(8, 8) as usize,
        exponent_at,
        exponent_bits,
        mantissa_at,
        mantissa_bits,
        bias: d.u32()?,
        norm: flags.choose(d, "normalisation", 4, 2, &[Norm::None, Norm::MsbSet, Norm::Implied])?,
        inner_pad: flags.pad(3),
    };
    Ok(Class::Float { bits, fields })
}

fn read_name(d: &mut Decoder<'_>, version: u8) -> Result<Box<[u8]>> {
    let name = d.c_string()?;
    d.skip(if version < 3 { 7 - name.len() % 8 } else { 0 })?;
    Ok(name.into())
}

fn read_dims(d: &mut Decoder<'_>, rank: u8) -> Result<Box<[usize]>> {
    (0..rank).map(|_| Ok(d.u32()? as usize)).collect()
}

fn read_member(d: &mut Decoder<'_>, version: u8, size: usize, depth: usize) -> Result<Member> {
    let name = read_name(d, version)?;
    let offset = d.uint(if version < 3 { 4 } else { width_of(size as u64) })? as usize;
    if version > 1 {
        return Ok(Member { name, offset, datatype: read(d, depth + 1)? });
    }
    // Before there was an array class, a member had up to four dimensions of its own.
    let rank = d.u8()?;
    d.skip(11)?;
    let dims = read_dims(d, 4)?;
    let dims = dims.get(..rank.into()).ok_or_else(|| d.invalid("rank of a member", rank))?;
    let base = read(d, depth + 1)?;
    let datatype = if dims.is_empty() { base } else { consistent(d, Datatype::array(base, dims))? };
    Ok(Member { name, offset, datatype })
}
