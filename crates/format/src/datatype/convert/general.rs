//! Conversion between numbers of any layout, one element at a time.
//!
//! Each element is loaded into 128 bits, taken apart into a [`Value`], and put together in the other layout.

use std::cmp::Ordering;
use std::ops::Range;

use super::batch::Batch;
use super::callbacks::{Exception, ExceptionHandler};
use super::native::{CASTS_WRAP, nan_as_integer};
use crate::datatype::tree::Result;
use crate::datatype::{Bits, ByteOrder, Class, Datatype, FloatFields, Norm, Pad, TypeError};

const fn ones(bits: usize) -> u128 {
    if bits == 0 { 0 } else { u128::MAX >> (128 - bits) }
}

const fn field(word: u128, at: usize, bits: usize) -> u128 {
    word >> at & ones(bits)
}

/// `value` times two to the `by`, rounded down, or `None` if that passes 128 bits.
fn scaled(value: u128, by: i64) -> Option<u128> {
    match by {
        ..=-128 => Some(0),
        -127..=0 => Some(value >> -by),
        _ if value == 0 => Some(0),
        _ => (by <= value.leading_zeros().into()).then(|| value << by),
    }
}

#[derive(Clone, Copy)]
enum Magnitude {
    /// `digits` times two to the `exponent`.
    Finite {
        digits: u128,
        exponent: i64,
        subnormal: bool,
    },
    Infinite,
    /// The mantissa's fraction, moved to the top of the 128 bits.
    Nan(u128),
}

#[derive(Clone, Copy)]
struct Value {
    negative: bool,
    magnitude: Magnitude,
}

#[derive(Clone, Copy)]
enum Kind {
    Integer { signed: bool },
    Float(FloatFields),
    Bitfield,
}

struct Layout {
    /// The bytes that are loaded: all of them, or the lowest 16.
    size: usize,
    /// The bytes above those, which are padding.
    excess: usize,
    bits: Bits,
    kind: Kind,
}

/// Stock has three ways to round, and programs' results depend on which one a pair of types gets.
#[derive(Clone, Copy, PartialEq)]
enum Rounding {
    /// Between native types: the processor's, with ties to even.
    Hardware,
    /// From other integers.
    TiesToEven,
    /// From other floats: ties away from zero, and never up to infinity.
    TiesAway,
}

pub(super) struct General {
    src: Layout,
    dst: Layout,
    rounding: Rounding,
    /// The destination's bits outside its precision.
    padding: u128,
}

impl General {
    pub fn new(src: &Datatype, dst: &Datatype, is_cast: bool) -> Result<Self> {
        let rounding = match src.class() {
            _ if is_cast => Rounding::Hardware,
            Class::Float { .. } => Rounding::TiesAway,
            _ => Rounding::TiesToEven,
        };
        let (src, dst) = (Layout::of(src)?, Layout::of(dst)?);
        let Bits { offset, precision, low_pad, high_pad, .. } = dst.bits;
        let mut padding = 0;
        for (pad, mask) in [(low_pad, ones(offset)), (high_pad, ones(8 * dst.size) & !ones(offset + precision))] {
            match pad {
                Pad::One => padding |= mask,
                Pad::Background if mask != 0 => return Err(TypeError::Unsupported("padding with the background")),
                _ => {}
            }
        }
        Ok(Self { src, dst, rounding, padding })
    }

    pub fn apply(&self, batch: Batch<'_>, handler: Option<&dyn ExceptionHandler>) -> Result<()> {
        for (src, dst) in batch.pairs(self.src.size + self.src.excess, self.dst.size + self.dst.excess) {
            let value = self.src.value(self.src.load(&src[self.src.loaded()]));
            if let Some(handler) = handler
                && let Some(exception) = self.exception(value)
                && handler.handle(exception, src, dst)?
            {
                continue;
            }
            let Bits { offset, precision, .. } = self.dst.bits;
            let word = match &self.dst.kind {
                &Kind::Integer { signed } => (self.integer(value, signed) & ones(precision)) << offset,
                Kind::Bitfield => (whole_part(value) & ones(precision)) << offset,
                Kind::Float(fields) => self.float(value, fields),
            };
            if self.dst.excess > 0 {
                dst.fill(if self.dst.bits.high_pad == Pad::One { u8::MAX } else { 0 });
            }
            self.dst.store(word | self.padding, &mut dst[self.dst.loaded()]);
        }
        Ok(())
    }

    /// Between native types stock only compares values, so there an infinity is out of range and NaN is truncated.
    fn exception(&self, value: Value) -> Option<Exception> {
        let is_native = self.rounding == Rounding::Hardware;
        let out_of_range = if value.negative { Exception::TooLow } else { Exception::TooHigh };
        match (value.magnitude, &self.dst.kind) {
            (Magnitude::Finite { digits: 0, .. }, _) => None,
            (Magnitude::Nan(_), _) if !is_native => Some(Exception::Nan),
            (Magnitude::Nan(_), kind) => matches!(kind, Kind::Integer { .. }).then_some(Exception::Truncated),
            (Magnitude::Infinite, _) if !is_native && value.negative => Some(Exception::NegativeInfinity),
            (Magnitude::Infinite, _) if !is_native => Some(Exception::PositiveInfinity),
            (Magnitude::Infinite, Kind::Float(_)) if self.dst.size > self.src.size => None,
            (Magnitude::Infinite, _) => Some(out_of_range),
            (Magnitude::Finite { digits, exponent, subnormal }, Kind::Float(fields)) => {
                let significant = (digits >> digits.trailing_zeros()).ilog2() as usize;
                if self.rounded(digits, exponent, subnormal, fields).is_none() {
                    return Some(if is_native { out_of_range } else { Exception::TooHigh });
                }
                let is_integer = matches!(self.src.kind, Kind::Integer { .. });
                (is_integer && significant > fraction_bits(fields)).then_some(Exception::Precision)
            }
            (Magnitude::Finite { digits, exponent, .. }, kind) => {
                let signed = matches!(kind, Kind::Integer { signed: true });
                let highest = ones(self.dst.bits.precision - usize::from(signed));
                let limit = if !value.negative {
                    highest
                } else if signed {
                    highest + 1
                } else {
                    0
                };
                let has_fraction = exponent + i64::from(digits.trailing_zeros()) < 0;
                match whole_part(value).cmp(&limit) {
                    Ordering::Greater => Some(out_of_range),
                    Ordering::Equal if has_fraction && (is_native || limit == 0) => Some(out_of_range),
                    _ => has_fraction.then_some(Exception::Truncated),
                }
            }
        }
    }

    /// The value without its fraction, or the nearest that fits, in two's complement.
    fn integer(&self, value: Value, signed: bool) -> u128 {
        let highest = ones(self.dst.bits.precision - usize::from(signed));
        match value {
            Value { magnitude: Magnitude::Nan(_), .. } if self.rounding == Rounding::Hardware => {
                // The x87 has a 16-bit store of its own.
                let is_x87_short = CASTS_WRAP && (self.src.size, self.dst.size, signed) == (16, 2, true);
                if is_x87_short { highest + 1 } else { nan_as_integer(self.dst.size, signed).into() }
            }
            Value { magnitude: Magnitude::Nan(_), .. } => 0,
            Value { negative: false, .. } => whole_part(value).min(highest),
            Value { negative: true, .. } if signed => whole_part(value).min(highest + 1).wrapping_neg(),
            Value { negative: true, .. } => 0,
        }
    }

    fn float(&self, value: Value, fields: &FloatFields) -> u128 {
        let fraction_bits = fraction_bits(fields);
        let top = ones(fields.exponent_bits);
        let lead = 1 << fraction_bits;
        let (exponent, digits) = match value.magnitude {
            Magnitude::Finite { digits: 0, .. } => (0, 0),
            Magnitude::Finite { digits, exponent, subnormal } => {
                self.rounded(digits, exponent, subnormal, fields).unwrap_or((top, lead))
            }
            Magnitude::Infinite => (top, lead),
            Magnitude::Nan(payload) if self.rounding == Rounding::Hardware => {
                (top, lead | lead >> 1 | payload >> (128 - fraction_bits))
            }
            Magnitude::Nan(_) => (top, u128::MAX),
        };
        u128::from(value.negative) << fields.sign
            | exponent << fields.exponent_at
            | (digits & ones(fields.mantissa_bits)) << fields.mantissa_at
    }

    /// The biased exponent and the digits, with their leading bit, of a number that is not zero. `None` on overflow.
    fn rounded(&self, digits: u128, exponent: i64, subnormal: bool, fields: &FloatFields) -> Option<(u128, u128)> {
        let fraction_bits = fraction_bits(fields);
        let top = ones(fields.exponent_bits) as i64;
        let highest_bit = i64::from(digits.ilog2());
        let biased = exponent + highest_bit + i64::from(fields.bias);
        // From an integer, stock overflows one power of two late: what lies between becomes NaN.
        let limit = top + i64::from(self.rounding == Rounding::TiesToEven);
        if biased >= limit {
            return None;
        }
        let dropped = highest_bit - fraction_bits as i64 + (1 - biased).max(0);
        let mut kept = scaled(digits, -dropped)?;
        if (1..=128).contains(&dropped) {
            let rest = digits & ones(dropped as usize);
            let half = 1 << (dropped - 1);
            let is_largest = biased == top - 1 && kept == ones(fraction_bits + 1);
            kept = match self.rounding {
                Rounding::Hardware if is_largest && rest != 0 => return None,
                Rounding::Hardware | Rounding::TiesToEven => {
                    kept + u128::from(rest > half || (rest == half && kept & 1 == 1))
                }
                Rounding::TiesAway if rest < half || is_largest => kept,
                // Stock loses the carry into a subnormal's leading bit.
                Rounding::TiesAway if (subnormal || biased <= 0) && kept != 0 && (kept + 1).is_power_of_two() => {
                    kept.div_ceil(2)
                }
                Rounding::TiesAway => kept + 1,
            };
        }
        let (biased, kept) = match kept >> fraction_bits {
            0 => (0, kept),
            1 => (biased.max(1), kept),
            _ => (biased + 1, kept >> 1),
        };
        (biased < limit).then_some((biased as u128, kept))
    }
}

/// The magnitude without its fraction, saturated.
fn whole_part(value: Value) -> u128 {
    match value.magnitude {
        Magnitude::Finite { digits, exponent, .. } => scaled(digits, exponent).unwrap_or(u128::MAX),
        _ => u128::MAX,
    }
}

/// The bits of the mantissa below its leading one.
fn fraction_bits(fields: &FloatFields) -> usize {
    fields.mantissa_bits - usize::from(fields.norm != Norm::Implied)
}

impl Layout {
    fn of(datatype: &Datatype) -> Result<Self> {
        let (bits, kind) = match *datatype.class() {
            Class::Integer { bits, signed } => (bits, Kind::Integer { signed }),
            Class::Bitfield(bits) => (bits, Kind::Bitfield),
            Class::Float { bits, fields } => {
                TypeError::check_limit("the bits of an exponent to convert", fields.exponent_bits, 62)?;
                (bits, Kind::Float(fields))
            }
            _ => return Err(datatype.wrong_class("numeric conversion")),
        };
        let end = match kind {
            _ if bits.order == ByteOrder::Vax || bits.high_pad == Pad::Background => 8 * datatype.size(),
            Kind::Float(fields) => fields.end().max(bits.offset + bits.precision),
            _ => bits.offset + bits.precision,
        };
        TypeError::check_limit("the number of bits of a number to convert", end, u128::BITS as usize)?;
        let size = datatype.size().min(size_of::<u128>());
        Ok(Self { size, excess: datatype.size() - size, bits, kind })
    }

    #[inline]
    fn loaded(&self) -> Range<usize> {
        let start = if self.bits.order == ByteOrder::Big { self.excess } else { 0 };
        start..start + self.size
    }

    #[inline]
    fn load(&self, bytes: &[u8]) -> u128 {
        let little = match *bytes {
            [a, b] => u16::from_le_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]).into(),
            _ => bytes.iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte)),
        };
        self.reordered(little)
    }

    #[inline]
    fn store(&self, word: u128, bytes: &mut [u8]) {
        let little = self.reordered(word).to_le_bytes();
        match bytes.len() {
            4 => bytes.copy_from_slice(&little[..4]),
            8 => bytes.copy_from_slice(&little[..8]),
            len => bytes.copy_from_slice(&little[..len]),
        }
    }

    /// Between little-endian and this layout's order, in either direction.
    #[inline]
    fn reordered(&self, word: u128) -> u128 {
        const LOW_BYTES: u128 = u128::MAX / 0x101;
        let reversed = || word.swap_bytes() >> (128 - 8 * self.size);
        match self.bits.order {
            ByteOrder::Little => word,
            ByteOrder::Big => reversed(),
            ByteOrder::Vax => (reversed() & LOW_BYTES) << 8 | reversed() >> 8 & LOW_BYTES,
        }
    }

    #[inline]
    fn value(&self, word: u128) -> Value {
        let Kind::Float(fields) = &self.kind else {
            let Bits { offset, precision, .. } = self.bits;
            let raw = field(word, offset, precision);
            let negative = matches!(self.kind, Kind::Integer { signed: true }) && raw >> (precision - 1) == 1;
            let digits = if negative { raw.wrapping_neg() & ones(precision) } else { raw };
            return Value { negative, magnitude: Magnitude::Finite { digits, exponent: 0, subnormal: false } };
        };
        let biased = field(word, fields.exponent_at, fields.exponent_bits);
        let mantissa = field(word, fields.mantissa_at, fields.mantissa_bits);
        let fraction_bits = fraction_bits(fields);
        let magnitude = if biased != ones(fields.exponent_bits) {
            let (digits, biased_for_scale) = match (fields.norm, biased) {
                (Norm::Implied, 0) => (mantissa, 1),
                (Norm::Implied, _) => (mantissa | 1 << fraction_bits, biased as i64),
                _ => (mantissa, biased as i64),
            };
            let exponent = biased_for_scale - i64::from(fields.bias) - fraction_bits as i64;
            Magnitude::Finite { digits, exponent, subnormal: biased == 0 }
        } else if mantissa & ones(fraction_bits) == 0 {
            Magnitude::Infinite
        } else {
            Magnitude::Nan(mantissa << (128 - fraction_bits))
        };
        Value { negative: field(word, fields.sign, 1) == 1, magnitude }
    }
}
