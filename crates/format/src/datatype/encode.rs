//! Writing the datatype message (format specification, IV.A.2.d).

use super::properties::{Bits, ByteOrder, Norm, Pad, ReferenceKind, Text};
use super::tree::{Class, Datatype};
use crate::codec::width_of;
use crate::datatype::Sign;
use crate::{Encoder, Widths};

/// The first version whose names and offsets are not padded.
const COMPACT: u8 = 3;

/// Leaves room, in the 64 KiB of a header message, for the rest of an attribute.
const PADDED_LIMIT: usize = 32 * 1024;

pub(super) fn message(datatype: &Datatype, widths: Widths) -> Vec<u8> {
    let encode = |least| Encoder::collect(widths, |e| write(datatype, least, e));
    let bytes = encode(1);
    if bytes.len() > PADDED_LIMIT { encode(COMPACT) } else { bytes }
}

pub(super) fn lowest_version(datatype: &Datatype) -> u8 {
    let own = match datatype.class() {
        Class::Array { .. } => 2,
        Class::Float { bits, .. } if bits.order == ByteOrder::Vax => 3,
        Class::Reference { kind: ReferenceKind::Any, .. } => 4,
        Class::Complex(_) => 5,
        _ => 1,
    };
    datatype.class().children().map(lowest_version).fold(own, u8::max)
}

/// As in stock, a compound passes its version down as the `least` for the compounds, enumerations and arrays in it.
fn version_within(datatype: &Datatype, least: u8) -> u8 {
    match datatype.class() {
        Class::Compound(_) | Class::Enum { .. } | Class::Array { .. } => lowest_version(datatype).max(least),
        Class::Sequence { base, .. } => version_within(base, least),
        _ => lowest_version(datatype),
    }
}

fn bits_flags(bits: &Bits) -> u32 {
    u32::from(bits.order != ByteOrder::Little)
        | u32::from(bits.low_pad == Pad::One) << 1
        | u32::from(bits.high_pad == Pad::One) << 2
}

fn text_flags(text: &Text) -> u32 {
    text.pad as u32 | (text.charset as u32) << 4
}

fn flags(class: &Class) -> u32 {
    match class {
        Class::Integer { bits, signed } => bits_flags(bits) | u32::from(*signed) << 3,
        Class::Float { bits, fields } => {
            let norm = match fields.norm {
                Norm::None => 0,
                Norm::MsbSet => 1,
                Norm::Implied => 2,
            };
            let vax = u32::from(bits.order == ByteOrder::Vax);
            bits_flags(bits)
                | u32::from(fields.inner_pad == Pad::One) << 3
                | norm << 4
                | vax << 6
                | (fields.sign as u32) << 8
        }
        Class::Time(bits) => bits_flags(bits) & 1,
        Class::Bitfield(bits) => bits_flags(bits),
        Class::String(text) => text_flags(text),
        Class::Opaque { tag } => tag.len().next_multiple_of(8) as u32,
        Class::Compound(members) => members.len() as u32,
        Class::Enum { members, .. } => members.len() as u32,
        // The upper half is the version of the elements' encoding.
        Class::Reference { kind: ReferenceKind::Any, .. } => 0x12,
        Class::Reference { kind, .. } => *kind as u32,
        Class::VarString { text, .. } => 1 | text_flags(text) << 4,
        Class::Sequence { .. } | Class::Array { .. } => 0,
        Class::Complex(_) => 1,
    }
}

/// Every narrowing cast here is within a limit that [`Datatype::new`] checked.
fn write(datatype: &Datatype, least: u8, e: &mut Encoder<'_>) {
    let class = datatype.class();
    let version = version_within(datatype, least);
    let padding = |len: usize| if version < COMPACT { len } else { 0 };
    let write_name = |name: &[u8], e: &mut Encoder<'_>| _ = e.bytes(name).zeros(1 + padding(7 - name.len() % 8));
    e.u32(u32::from(class.number() | version << 4) | flags(class) << 8).u32(datatype.size() as u32);
    match class {
        Class::Integer { bits, .. } | Class::Bitfield(bits) => _ = e.u16(bits.offset as u16).u16(bits.precision as u16),
        Class::Float { bits, fields: f } => {
            let places = [f.exponent_at, f.exponent_bits, f.mantissa_at, f.mantissa_bits].map(|value| value as u8);
            e.u16(bits.offset as u16).u16(bits.precision as u16).bytes(&places).u32(f.bias);
        }
        Class::Time(bits) => _ = e.u16(bits.precision as u16),
        Class::String(_) | Class::Reference { .. } => {}
        Class::Opaque { tag } => _ = e.bytes(tag).zeros(tag.len().next_multiple_of(8) - tag.len()),
        Class::Compound(members) => {
            let offset_width = if version < COMPACT { 4 } else { width_of(datatype.size() as u64) };
            for member in members {
                write_name(&member.name, e);
                e.uint(member.offset as u64, offset_width).zeros(if version == 1 { 28 } else { 0 });
                write(&member.datatype, version, e);
            }
        }
        Class::Enum { base, members } => {
            write(base, least, e);
            members.iter().for_each(|member| write_name(&member.name, e));
            members.iter().for_each(|member| _ = e.bytes(&member.value));
        }
        Class::Sequence { base, .. } | Class::Complex(base) => write(base, least, e),
        Class::VarString { order, .. } => write(&Datatype::integer(1, Sign::Unsigned, *order), least, e),
        Class::Array { base, dims } => {
            e.u8(dims.len() as u8).zeros(padding(3));
            dims.iter().for_each(|&dim| _ = e.u32(dim as u32));
            (0..padding(dims.len())).for_each(|index| _ = e.u32(index as u32));
            write(base, least, e);
        }
    }
}
