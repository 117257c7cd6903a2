//! The scale-offset filter: each number as its distance from the chunk's least, in as few bits as will do.
//!
//! Floats are first scaled by a power of ten and rounded, in their own precision so as to match stock
//! bit for bit. If there is a fill value, the code of all ones stands for it.

use super::bits::{BitReader, BitWriter, load, low_mask, store};
use super::error::Result;
use super::facts::ChunkFacts;
use super::transform::{Checksums, Failure, Identity, Outcome, Transform, front, reserve};
use crate::datatype::{ByteOrder, Class};
use crate::pipeline::Filter;

/// The methods of `H5Z_SO_scale_type_t`. Stock never implemented the third, for binary exponents.
const DECIMAL_SCALE: u32 = 0;
const INTEGER: u32 = 2;

const VALUES: usize = 20;

/// The code width, the width of the least value, that value, and padding.
const HEADER_LEN: usize = 21;

pub fn local_values(filter: &Filter, facts: &ChunkFacts<'_>) -> Result<Vec<u32>> {
    let &[method, factor, ..] = &filter.values[..] else { return Err(filter.bad_parameters()) };
    let size = facts.datatype.size();
    let (bits, is_float, signed) = match (facts.datatype.class(), size) {
        (Class::Integer { bits, signed }, 1 | 2 | 4 | 8) if bits.order != ByteOrder::Vax => (bits, false, *signed),
        (Class::Float { bits, .. }, 4 | 8) if bits.order != ByteOrder::Vax => (bits, true, false),
        _ => return Err(filter.unsuitable(facts.datatype)),
    };
    let fill = facts.fill.filter(|fill| fill.len() == size).map_or(0, |fill| load(fill, bits.order == ByteOrder::Big));
    let mut values = vec![method, factor, facts.elements(filter)?, is_float.into(), size as u32, signed.into()];
    values.extend([bits.order as u32, facts.fill.is_some().into(), fill as u32, (fill >> 32) as u32]);
    values.resize(VALUES, 0);
    Ok(values)
}

pub fn transform(values: &[u32]) -> Option<Box<dyn Transform>> {
    let [method, factor, elements, class, size, signed, order @ (0 | 1), has_fill, fill_low, fill_high, ..] =
        <[u32; VALUES]>::try_from(values).ok()?
    else {
        return None;
    };
    let mask = low_mask(8 * size.min(8));
    let fill = (has_fill == 1).then_some((u64::from(fill_high) << 32 | u64::from(fill_low)) & mask);
    let chunk = Chunk { size: size as usize, elements: elements as usize, big_endian: order == 1, fill };
    let factor = factor as i32;
    Some(match (class, method, size) {
        (0, INTEGER, 1 | 2 | 4 | 8) => match factor.max(0) as u32 {
            width if width == 8 * size => Box::new(Identity),
            width if width > 8 * size => return None,
            width => {
                let sign = if signed == 0 { 0 } else { 1 << (8 * size - 1) };
                Box::new(ScaleOffset { chunk, coding: Integers { mask, sign, width, fill } })
            }
        },
        (1, DECIMAL_SCALE, 4) => Box::new(ScaleOffset { chunk, coding: Floats::<f32>::new(factor, fill) }),
        (1, DECIMAL_SCALE, 8) => Box::new(ScaleOffset { chunk, coding: Floats::<f64>::new(factor, fill) }),
        _ => return None,
    })
}

/// The mapping between elements, given as their bits, and codes.
trait Coding {
    /// The least element as the header holds it, and the width of a code. `None` if they span too much.
    fn survey(&self, elements: impl Iterator<Item = u64>) -> Option<(u64, u32)>;

    /// `None` for the fill value.
    fn code(&self, element: u64, least: u64) -> Option<u64>;

    fn element(&self, code: u64, least: u64) -> u64;

    /// Whether every element comes back as it was.
    fn is_exact(&self) -> bool {
        false
    }
}

/// The width of the codes from 0 to `span`, and of one more if there is a fill value.
fn width_for(span: u64, has_fill: bool) -> u32 {
    u64::BITS - (span + u64::from(has_fill)).leading_zeros()
}

struct Integers {
    mask: u64,
    /// The sign bit, or zero. Flipping it orders signed numbers as unsigned ones.
    sign: u64,
    /// What the user asked for, or zero for the least that loses nothing.
    width: u32,
    fill: Option<u64>,
}

impl Coding for Integers {
    fn survey(&self, elements: impl Iterator<Item = u64>) -> Option<(u64, u32)> {
        let keys = elements.filter(|&element| Some(element) != self.fill).map(|element| element ^ self.sign);
        let bounds = keys.map(|key| (key, key)).reduce(|(low, high), (key, _)| (low.min(key), high.max(key)));
        let (low, high) = bounds.unwrap_or((self.sign, self.sign));
        let least = low.wrapping_sub(self.sign);
        match self.width {
            0 => (high - low <= self.mask - 2).then(|| (least, width_for(high - low, self.fill.is_some()))),
            width => Some((least, width)),
        }
    }

    fn code(&self, element: u64, least: u64) -> Option<u64> {
        (Some(element) != self.fill).then(|| element.wrapping_sub(least))
    }

    fn element(&self, code: u64, least: u64) -> u64 {
        code.wrapping_add(least)
    }

    fn is_exact(&self) -> bool {
        self.width == 0
    }
}

struct Floats<F> {
    scale: F,
    /// Anything nearer than this to the fill value is taken for it. Stock works it out in the
    /// element's precision to code a value, but in double precision to survey them.
    tolerance: F,
    survey_tolerance: f64,
    fill: Option<F>,
}

macro_rules! floats {
    ($float:ty, $bits:ty) => {
        impl Floats<$float> {
            fn new(digits: i32, fill: Option<u64>) -> Self {
                let power = |exponent: $float| <$float>::powf(10.0, exponent);
                Self {
                    scale: power(digits as $float),
                    tolerance: power(-(digits as $float)),
                    survey_tolerance: f64::powf(10.0, -f64::from(digits)),
                    fill: fill.map(Self::value),
                }
            }

            fn value(bits: u64) -> $float {
                <$float>::from_bits(bits as $bits)
            }

            fn distance(&self, value: $float, least: $float) -> $float {
                (value * self.scale - least * self.scale).round()
            }
        }

        impl Coding for Floats<$float> {
            fn survey(&self, elements: impl Iterator<Item = u64>) -> Option<(u64, u32)> {
                let is_fill = |value| {
                    self.fill.is_some_and(|fill| f64::from(<$float>::abs(value - fill)) < self.survey_tolerance)
                };
                let mut values = elements.map(Self::value).filter(|&value| !is_fill(value));
                let first = values.next().unwrap_or(0.0);
                // Stock turns a NaN into some number. Storing the chunk whole keeps it, and stock reads that.
                let (low, high) = values.try_fold((first, first), |(low, high), value| {
                    let bounds = (if value < low { value } else { low }, if value > high { value } else { high });
                    (!value.is_nan()).then_some(bounds)
                })?;
                let span = self.distance(high, low);
                let fits = span <= (<$bits>::MAX / 2) as $float;
                fits.then(|| (low.to_bits().into(), width_for(span as u64, self.fill.is_some())))
            }

            fn code(&self, element: u64, least: u64) -> Option<u64> {
                let value = Self::value(element);
                let is_fill = self.fill.is_some_and(|fill| (value - fill).abs() < self.tolerance);
                (!is_fill).then(|| self.distance(value, Self::value(least)) as i64 as u64)
            }

            fn element(&self, code: u64, least: u64) -> u64 {
                (code as i64 as $float / self.scale + Self::value(least)).to_bits().into()
            }
        }
    };
}

floats!(f32, u32);
floats!(f64, u64);

#[derive(Clone, Copy)]
struct Chunk {
    size: usize,
    elements: usize,
    big_endian: bool,
    fill: Option<u64>,
}

struct ScaleOffset<C> {
    chunk: Chunk,
    coding: C,
}

impl<C: Coding> Transform for ScaleOffset<C> {
    fn drops_bits(&self) -> bool {
        !self.coding.is_exact()
    }

    fn encode(&mut self, input: &[u8], out: &mut Vec<u8>) -> Outcome<()> {
        let Chunk { size, elements, big_endian, .. } = self.chunk;
        // After a filter that changes the length, there are no elements left to code.
        if input.len() != size * elements {
            return Err(Failure::Refused);
        }
        let elements = input.chunks_exact(size).map(|bytes| load(bytes, big_endian));
        let full_width = 8 * size as u32;
        let (least, width) = self.coding.survey(elements.clone()).unwrap_or((0, full_width));

        let start = reserve(out, HEADER_LEN + input.len() + 1)?.len();
        out.extend(width.to_le_bytes().into_iter().chain([8]).chain(least.to_le_bytes()));
        out.resize(start + HEADER_LEN, 0);
        if width == full_width {
            // Stock writes these in its machine's order and does not say which. Nearly all are little-endian.
            elements.for_each(|element| out.extend_from_slice(&element.to_le_bytes()[..size]));
        } else {
            let mut writer = BitWriter::new(out);
            elements.for_each(|element| writer.put(self.coding.code(element, least).unwrap_or(u64::MAX), width));
            writer.finish();
        }
        Ok(())
    }

    fn decode(&mut self, input: &[u8], out: &mut [u8], _: Checksums) -> Outcome<usize> {
        let Chunk { size, elements, big_endian, fill } = self.chunk;
        let (header, codes) = input.split_at_checked(HEADER_LEN).ok_or(Failure::Refused)?;
        let width = load(&header[..4], false) as u32;
        let least = load(&header[5..][..header[4].min(8).into()], false);
        let len = size * elements;
        let full_width = 8 * size as u32;
        let slots = front(out, len)?.chunks_exact_mut(size);
        if width < full_width {
            let mut reader = BitReader::new(codes);
            for slot in slots {
                let code = reader.take(width)?;
                let fill = fill.filter(|_| code == low_mask(width));
                store(fill.unwrap_or_else(|| self.coding.element(code, least)), slot, big_endian);
            }
        } else if width == full_width && codes.len() >= len {
            slots.zip(codes.chunks_exact(size)).for_each(|(slot, whole)| store(load(whole, false), slot, big_endian));
        } else {
            return Err(Failure::Refused);
        }
        Ok(len)
    }
}
