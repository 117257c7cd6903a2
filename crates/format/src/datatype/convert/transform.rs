//! Data transforms: arithmetic on each element, in the type that it has in memory.
//!
//! As in stock HDF5, constants combine as integers or doubles, an element meets a constant as a double, and every
//! result that depends on the element is cast back to its type.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, FloatConvert};

use super::batch::BLOCK;
use super::callbacks::UserConversion;
use super::conversion::{Conversion, Step};
use super::heap::Heaps;
use crate::datatype::tree::Result;
use crate::datatype::{ByteOrder, Datatype, FloatFields, Sign, TypeError};

/// The most signs and parentheses around one operand.
const DEEPEST: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Token {
    Integer(i64),
    Real(f64),
    /// Any name stands for it.
    Element,
    Operator(u8),
}

/// An expression in postfix order, with its constants folded.
#[derive(Clone, Debug)]
pub struct Transform(Vec<Token>);

struct Parser<'a> {
    rest: &'a [u8],
    out: Vec<Token>,
}

fn real(operator: u8, a: f64, b: f64) -> f64 {
    match operator {
        b'+' => a + b,
        b'-' => a - b,
        b'*' => a * b,
        _ => a / b,
    }
}

/// `None` for a division by zero.
fn whole(operator: u8, a: i128, b: i128) -> Option<i128> {
    match operator {
        b'+' => Some(a + b),
        b'-' => Some(a - b),
        b'*' => Some(a.wrapping_mul(b)),
        _ => a.checked_div(b),
    }
}

impl Token {
    fn constant(self) -> Option<f64> {
        match self {
            Self::Integer(value) => Some(value as f64),
            Self::Real(value) => Some(value),
            _ => None,
        }
    }
}

impl Parser<'_> {
    fn take(&mut self, wanted: &[u8]) -> Option<u8> {
        let (first, rest) = self.rest.trim_ascii_start().split_first().filter(|(first, _)| wanted.contains(first))?;
        self.rest = rest;
        Some(*first)
    }

    fn sum(&mut self, depth: usize) -> Option<()> {
        self.product(depth)?;
        while let Some(operator) = self.take(b"+-") {
            self.product(depth)?;
            self.emit(operator)?;
        }
        Some(())
    }

    fn product(&mut self, depth: usize) -> Option<()> {
        self.operand(depth)?;
        while let Some(operator) = self.take(b"*/") {
            self.operand(depth)?;
            self.emit(operator)?;
        }
        Some(())
    }

    fn operand(&mut self, depth: usize) -> Option<()> {
        let deeper = depth.checked_sub(1)?;
        match self.take(b"(+-") {
            Some(b'(') => self.sum(deeper).and_then(|()| self.take(b")")).map(drop),
            Some(sign) => {
                self.out.push(Token::Integer(0));
                self.operand(deeper).and_then(|()| self.emit(sign))
            }
            None => self.word(),
        }
    }

    fn word(&mut self) -> Option<()> {
        let text = self.rest.trim_ascii_start();
        let is_name = text.first()?.is_ascii_alphabetic();
        let continues = |at: &usize| match text[*at] {
            b'+' | b'-' => !is_name && text[..*at].last().is_some_and(|before| before.eq_ignore_ascii_case(&b'e')),
            byte => byte.is_ascii_alphanumeric() || byte == b'.' && !is_name,
        };
        let word;
        (word, self.rest) = text.split_at((0..text.len()).take_while(continues).count());
        let word = str::from_utf8(word).ok()?;
        let number = || word.parse().map(Token::Integer).or_else(|_| word.parse().map(Token::Real)).ok();
        self.out.push(if is_name { Token::Element } else { number()? });
        Some(())
    }

    fn emit(&mut self, operator: u8) -> Option<()> {
        let &[a, b] = self.out.last_chunk()?;
        let folded = match (a, b, a.constant().zip(b.constant())) {
            (Token::Integer(a), Token::Integer(b), _) => Token::Integer(whole(operator, a.into(), b.into())? as i64),
            (.., Some((a, b))) => Token::Real(real(operator, a, b)),
            _ => {
                self.out.push(Token::Operator(operator));
                return Some(());
            }
        };
        self.out.truncate(self.out.len() - 2);
        self.out.push(folded);
        Some(())
    }
}

/// A native number.
trait Number: Copy {
    /// The bytes of an element.
    const SIZE: usize = size_of::<Self>();

    fn from_real(value: f64) -> Self;
    fn to_real(self) -> f64;
    fn combine(self, operator: u8, other: Self) -> Option<Self>;
    fn load(bytes: &[u8]) -> Self;
    fn store(self, bytes: &mut [u8]);
}

macro_rules! numbers {
    ($($type:ty),* => $wide:ty, $combine:expr) => {$(
        impl Number for $type {
            fn from_real(value: f64) -> Self {
                value as $wide as Self
            }

            fn to_real(self) -> f64 {
                self as f64
            }

            fn combine(self, operator: u8, other: Self) -> Option<Self> {
                $combine(operator, self.into(), other.into()).map(|value: $wide| value as Self)
            }

            fn load(bytes: &[u8]) -> Self {
                Self::from_ne_bytes(bytes.as_chunks().0[0])
            }

            fn store(self, bytes: &mut [u8]) {
                bytes.copy_from_slice(&self.to_ne_bytes());
            }
        }
    )*};
}

numbers!(i8, u8, i16, u16, i32, u32, i64, u64 => i128, whole);
numbers!(f32, f64 => f64, |operator, a, b| Some(real(operator, a, b)));

/// C's `long double`, which Rust lacks.
#[cfg(target_arch = "x86_64")]
type LongDouble = rustc_apfloat::ieee::X87DoubleExtended;
#[cfg(not(target_arch = "x86_64"))]
type LongDouble = rustc_apfloat::ieee::Quad;

impl Number for LongDouble {
    const SIZE: usize = size_of::<u128>();

    fn from_real(value: f64) -> Self {
        Double::from_bits(value.to_bits().into()).convert(&mut false).value
    }

    fn to_real(self) -> f64 {
        let narrow: Double = self.convert(&mut false).value;
        f64::from_bits(narrow.to_bits() as u64)
    }

    fn combine(self, operator: u8, other: Self) -> Option<Self> {
        let result = match operator {
            b'+' => self + other,
            b'-' => self - other,
            b'*' => self * other,
            _ => self / other,
        };
        Some(result.value)
    }

    fn load(bytes: &[u8]) -> Self {
        Self::from_bits(u128::from_ne_bytes(bytes.as_chunks().0[0]) & u128::MAX >> (128 - Self::BITS))
    }

    fn store(self, bytes: &mut [u8]) {
        bytes.copy_from_slice(&self.to_bits().to_ne_bytes());
    }
}

enum Value<T> {
    Typed(T),
    Constant(f64),
}

impl<T: Number> Value<T> {
    fn to_real(&self) -> f64 {
        match *self {
            Self::Typed(value) => value.to_real(),
            Self::Constant(value) => value,
        }
    }
}

/// Returns `None` for a division of integers by zero.
type Kernel = fn(&Transform, &mut [u8]) -> Option<()>;

impl Transform {
    /// `None` unless `text` is made of numbers, names, parentheses and the four operators.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let mut parser = Parser { rest: text, out: Vec::new() };
        parser.sum(DEEPEST)?;
        parser.rest.trim_ascii().is_empty().then_some(Self(parser.out))
    }

    fn run<T: Number>(&self, elements: &mut [u8]) -> Option<()> {
        let mut stack = Vec::new();
        for element in elements.chunks_exact_mut(T::SIZE) {
            for token in &self.0 {
                let value = match *token {
                    Token::Operator(operator) => Value::Typed(match (stack.pop()?, stack.pop()?) {
                        (Value::Typed(b), Value::Typed(a)) => T::combine(a, operator, b)?,
                        (b, a) => T::from_real(real(operator, a.to_real(), b.to_real())),
                    }),
                    operand => operand.constant().map_or_else(|| Value::Typed(T::load(element)), Value::Constant),
                };
                stack.push(value);
            }
            match stack.pop()? {
                Value::Typed(value) => value.store(element),
                Value::Constant(value) => T::from_real(value).store(element),
            }
        }
        Some(())
    }

    /// `conversion` with this applied on its side that is `in_memory`: the source's, if `writing`.
    pub fn around(self, conversion: Conversion, in_memory: &Datatype, writing: bool) -> Result<Conversion> {
        let integer = Datatype::native_integer;
        let kernels: [(Datatype, Kernel); 11] = [
            (integer(1, Sign::Signed), Self::run::<i8>),
            (integer(1, Sign::Unsigned), Self::run::<u8>),
            (integer(2, Sign::Signed), Self::run::<i16>),
            (integer(2, Sign::Unsigned), Self::run::<u16>),
            (integer(4, Sign::Signed), Self::run::<i32>),
            (integer(4, Sign::Unsigned), Self::run::<u32>),
            (integer(8, Sign::Signed), Self::run::<i64>),
            (integer(8, Sign::Unsigned), Self::run::<u64>),
            (Datatype::native_f32(), Self::run::<f32>),
            (Datatype::native_f64(), Self::run::<f64>),
            (Datatype::float(FloatFields::LONG_DOUBLE, ByteOrder::NATIVE), Self::run::<LongDouble>),
        ];
        let unsupported =
            TypeError::Unsupported("a data transform of other than native integers, float, double and long double");
        let (_, kernel) = kernels.into_iter().find(|(native, _)| native.equivalent(in_memory)).ok_or(unsupported)?;
        let transformed =
            Transformed { transform: self, kernel, conversion: conversion.clone(), writing, copy: RefCell::default() };
        Ok(Conversion { step: Step::User(Rc::new(transformed)), ..conversion })
    }
}

struct Transformed {
    transform: Transform,
    kernel: Kernel,
    conversion: Conversion,
    writing: bool,
    /// A write leaves the caller's buffer as it was.
    copy: RefCell<Vec<u8>>,
}

impl UserConversion for Transformed {
    fn run(&self, count: usize, src: &[u8], dst: &mut [u8]) -> Result<()> {
        let by_zero = || TypeError::Unsupported("a data transform that divides an integer by zero");
        let transform = |elements: &mut [u8]| (self.kernel)(&self.transform, elements).ok_or_else(by_zero);
        if !self.writing {
            self.conversion.run(count, src, dst, &mut Heaps::default())?;
            return transform(&mut dst[..count * self.conversion.dst_size]);
        }
        let copy = &mut *self.copy.borrow_mut();
        let from = self.conversion.src_size;
        let to = self.conversion.dst_size;
        let per_block = BLOCK / self.conversion.src_size;
        src[..count * from].chunks(per_block * from).zip(dst.chunks_mut(per_block * to)).try_for_each(|(src, dst)| {
            src.clone_into(copy);
            transform(copy)?;
            self.conversion.run(src.len() / from, copy, dst, &mut Heaps::default())
        })
    }

    fn needs_background(&self) -> bool {
        self.conversion.needs_background
    }
}
