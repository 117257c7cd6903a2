//! The N-bit filter: only the significant bits of each number, packed end to end.
//!
//! Its parameters are their own count, whether there is nothing to pack, the elements in a chunk, and
//! then a description of the datatype.

use super::bits::{BitReader, BitWriter, load, store};
use super::error::Result;
use super::facts::ChunkFacts;
use super::transform::{Checksums, Failure, Identity, Outcome, Transform, front, reserve};
use crate::datatype::{ByteOrder, Class, Datatype, MAX_DEPTH};
use crate::pipeline::Filter;

const NUMBER: u32 = 1;
const ARRAY: u32 = 2;
const COMPOUND: u32 = 3;
const VERBATIM: u32 = 4;

const MAX_VALUES: usize = 4096;

pub fn local_values(filter: &Filter, facts: &ChunkFacts<'_>) -> Result<Vec<u32>> {
    let mut values = vec![0, 1, facts.elements(filter)?];
    let described = match facts.datatype.class() {
        Class::Integer { .. } | Class::Float { .. } | Class::Array { .. } | Class::Compound(_) => {
            describe(facts.datatype, &mut values)
        }
        _ => Some(()),
    };
    if described.is_none() || values.len() > MAX_VALUES {
        return Err(filter.unsuitable(facts.datatype));
    }
    values[0] = values.len() as u32;
    Ok(values)
}

fn describe(datatype: &Datatype, values: &mut Vec<u32>) -> Option<()> {
    let size = datatype.size() as u32;
    match datatype.class() {
        Class::Integer { bits, .. } | Class::Float { bits, .. } => {
            if bits.order == ByteOrder::Vax {
                return None;
            }
            values.extend([NUMBER, size, bits.order as u32, bits.precision as u32, bits.offset as u32]);
            values[1] &= u32::from(bits.precision == 8 * datatype.size());
        }
        Class::Array { base, .. } => {
            values.extend([ARRAY, size]);
            describe(base, values)?;
        }
        Class::Compound(members) => {
            values.extend([COMPOUND, size, members.len() as u32]);
            for member in members {
                values.push(member.offset as u32);
                describe(&member.datatype, values)?;
            }
        }
        _ => values.extend([VERBATIM, size]),
    }
    Some(())
}

pub fn transform(values: &[u32]) -> Option<Box<dyn Transform>> {
    let (&[count, is_full, elements], description) = values.split_first_chunk()?;
    if count as usize != values.len() {
        return None;
    }
    if is_full != 0 {
        return Some(Box::new(Identity));
    }
    let element = Part::parse(&mut description.iter().map(|&value| value as usize), 0)?;
    Some(Box::new(Nbit { len: element.size.checked_mul(elements as usize)?, element }))
}

struct Nbit {
    element: Part,
    /// The bytes of a chunk.
    len: usize,
}

/// A datatype, or a part of one. Each takes at least one bit of the stream.
struct Part {
    size: usize,
    shape: Shape,
}

enum Shape {
    Number { big_endian: bool, precision: usize, offset: usize },
    Array(Box<Part>),
    Compound(Vec<(usize, Part)>),
}

impl Part {
    fn parse(values: &mut impl Iterator<Item = usize>, depth: usize) -> Option<Self> {
        let class = values.next()?;
        let size = values.next().filter(|&size| size > 0 && depth <= MAX_DEPTH)?;
        let shape = match class as u32 {
            NUMBER => {
                let (order, precision, offset) = (values.next()?, values.next()?, values.next()?);
                let fits = order <= 1 && precision > 0 && precision + offset <= 8 * size;
                fits.then_some(Shape::Number { big_endian: order == 1, precision, offset })?
            }
            // Bytes in order are the bits of a big-endian number.
            VERBATIM => Shape::Number { big_endian: true, precision: 8 * size, offset: 0 },
            ARRAY => Shape::Array(Box::new(Self::parse(values, depth + 1).filter(|base| base.size <= size)?)),
            COMPOUND => {
                let members = (0..values.next().filter(|&count| count > 0)?).map(|_| {
                    let at = values.next()?;
                    let member = Self::parse(values, depth + 1)?;
                    (at + member.size <= size).then_some((at, member))
                });
                let members: Vec<_> = members.collect::<Option<_>>()?;
                let is_apart = members.iter().map(|(_, member)| member.size).sum::<usize>() <= size;
                is_apart.then_some(Shape::Compound(members))?
            }
            _ => return None,
        };
        Some(Self { size, shape })
    }

    /// Calls `field` for each piece of a number in the elements that lie in `range`, in the stream's order.
    fn walk(&self, range: std::ops::Range<usize>, field: &mut impl FnMut(Field) -> Outcome<()>) -> Outcome<()> {
        let mut starts = (range.start..=range.end - self.size).step_by(self.size);
        match self.shape {
            Shape::Number { big_endian, precision, offset } if self.size <= 8 => starts.try_for_each(|at| {
                field(Field { at, len: self.size, big_endian, shift: offset as u32, bits: precision as u32 })
            }),
            Shape::Number { big_endian, precision, offset } => starts.try_for_each(|start| {
                (offset / 8..(offset + precision).div_ceil(8)).rev().try_for_each(|byte| {
                    let low = offset.max(8 * byte);
                    let high = (offset + precision).min(8 * byte + 8);
                    let at = start + if big_endian { self.size - 1 - byte } else { byte };
                    field(Field { at, len: 1, big_endian, shift: (low % 8) as u32, bits: (high - low) as u32 })
                })
            }),
            Shape::Array(ref base) => starts.try_for_each(|start| base.walk(start..start + self.size, field)),
            Shape::Compound(ref members) => starts.try_for_each(|start| {
                members.iter().try_for_each(|(at, member)| member.walk(start + at..start + at + member.size, field))
            }),
        }
    }
}

/// Significant bits inside at most eight bytes of a chunk.
struct Field {
    at: usize,
    len: usize,
    big_endian: bool,
    shift: u32,
    bits: u32,
}

impl Transform for Nbit {
    fn drops_bits(&self) -> bool {
        true
    }

    fn encode(&mut self, input: &[u8], out: &mut Vec<u8>) -> Outcome<()> {
        // After a filter that changes the length, there are no elements left to pack.
        if input.len() != self.len || self.len == 0 {
            return Err(Failure::Refused);
        }
        let mut writer = BitWriter::new(reserve(out, self.len + 1)?);
        self.element.walk(0..self.len, &mut |Field { at, len, big_endian, shift, bits }| {
            writer.put(load(&input[at..at + len], big_endian) >> shift, bits);
            Ok(())
        })?;
        writer.finish();
        Ok(())
    }

    fn decode(&mut self, input: &[u8], out: &mut [u8], _: Checksums) -> Outcome<usize> {
        if self.len == 0 {
            return Err(Failure::Refused);
        }
        let mut reader = BitReader::new(input);
        front(out, self.len)?.fill(0);
        self.element.walk(0..self.len, &mut |Field { at, len, big_endian, shift, bits }| {
            reader.take(bits).map(|value| store(value << shift, &mut out[at..at + len], big_endian))
        })?;
        Ok(self.len)
    }
}
