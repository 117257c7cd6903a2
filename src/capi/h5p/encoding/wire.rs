//! The forms that values take in an encoded list. One description of a property serves to write it and to read it.

use std::slice;

use h5keel_format::FormatError;
use h5keel_format::selection::{Dataspace, Vintage};

use crate::capi::types::*;
use crate::capi::{ApiError, Major, Minor, Result};

/// The most bytes in one name, expression, fill value or datatype.
pub const LONGEST_VALUE: usize = 1 << 20;

/// The most bytes in a whole encoding.
pub const LONGEST_LIST: usize = 1 << 30;

pub fn damaged(why: &str) -> ApiError {
    ApiError::refused(Major::PLIST, Minor::CANTDECODE, format!("the buffer holds no encoded property list: {why}"))
}

pub fn unencodable(why: &str) -> ApiError {
    ApiError::refused(Major::PLIST, Minor::CANTENCODE, format!("the list cannot be encoded: {why}"))
}

/// A setting that is stored as an integer.
pub trait Number: Copy {
    fn to_bits(self) -> u64;

    /// `None` if the type has no such value.
    fn from_bits(bits: u64) -> Option<Self>;
}

macro_rules! numbers {
    ($($type:ty as $unsigned:ty),*) => {$(
        impl Number for $type {
            fn to_bits(self) -> u64 {
                self as $unsigned as u64
            }

            fn from_bits(bits: u64) -> Option<Self> {
                <$unsigned>::try_from(bits).ok().map(|value| value as Self)
            }
        }
    )*};
}

numbers!(u8 as u8, i8 as u8, u16 as u16, u32 as u32, i32 as u32, u64 as u64, i64 as u64, usize as usize);

impl Number for bool {
    fn to_bits(self) -> u64 {
        self.into()
    }

    fn from_bits(bits: u64) -> Option<Self> {
        Some(bits != 0)
    }
}

impl Number for f64 {
    fn to_bits(self) -> u64 {
        f64::to_bits(self)
    }

    fn from_bits(bits: u64) -> Option<Self> {
        Some(f64::from_bits(bits))
    }
}

/// The program's buffer, whose length is not known. It is read forward, and never ahead of what has been checked.
pub struct Input {
    next: *const u8,
    allowance: usize,
}

impl Input {
    /// # Safety
    /// `start` points to a whole encoding, which stays unchanged for as long as anything is read from this.
    pub unsafe fn new(start: *const u8) -> Self {
        Self { next: start, allowance: LONGEST_LIST }
    }

    fn take<'a>(&mut self, len: u64) -> Result<&'a [u8], FormatError> {
        FormatError::check_limit("the length of a part of an encoded list", len, self.allowance as u64)?;
        // SAFETY: the contract of `new`, since the encoding has declared these bytes.
        let bytes = unsafe { slice::from_raw_parts(self.next, len as usize) };
        self.next = bytes.as_ptr_range().end;
        self.allowance -= bytes.len();
        Ok(bytes)
    }
}

/// Each method writes the value that it is given, or replaces it with the one that it reads.
pub enum Wire {
    /// The bytes so far, and the formats that selections may take.
    Out(Vec<u8>, [Vintage; 2]),
    In(Input),
}

impl Wire {
    pub fn is_reading(&self) -> bool {
        matches!(self, Self::In(_))
    }

    /// Refuses a value that has been read, if no setter would have taken it.
    pub fn require(&self, holds: bool, why: &str) -> Result<()> {
        if holds || !self.is_reading() { Ok(()) } else { Err(damaged(why)) }
    }

    /// Refuses to write or to read a count that is past `most`.
    pub fn limit(&self, count: usize, most: usize, what: &str) -> Result<()> {
        let refuse = if self.is_reading() { damaged } else { unencodable };
        if count <= most { Ok(()) } else { Err(refuse(&format!("{what} is {count}, and at most {most} is allowed"))) }
    }

    pub fn bytes(&mut self, bytes: &mut [u8]) -> Result<()> {
        match self {
            Self::Out(out, _) => out.extend_from_slice(bytes),
            Self::In(input) => bytes.copy_from_slice(input.take(bytes.len() as u64)?),
        }
        Ok(())
    }

    /// A little-endian number of `width` bytes.
    pub fn fixed<T: Number>(&mut self, width: usize, value: &mut T) -> Result<()> {
        let mut bytes = if self.is_reading() { [0; 8] } else { value.to_bits().to_le_bytes() };
        self.bytes(&mut bytes[..width])?;
        *value = T::from_bits(u64::from_le_bytes(bytes)).ok_or_else(|| damaged("a number is too large"))?;
        Ok(())
    }

    pub fn byte(&mut self, value: &mut impl Number) -> Result<()> {
        self.fixed(1, value)
    }

    /// A byte that can have only one value, such as the width of the numbers after it.
    pub fn constant(&mut self, expected: u8) -> Result<()> {
        let mut found = expected;
        self.byte(&mut found)?;
        self.require(found == expected, "a version or a width is unknown")
    }

    /// A C `unsigned`, after its width.
    pub fn unsigned(&mut self, value: &mut impl Number) -> Result<()> {
        self.constant(4)?;
        self.fixed(4, value)
    }

    /// A C `double`, after its width.
    pub fn double(&mut self, value: &mut f64) -> Result<()> {
        self.constant(8)?;
        self.fixed(8, value)
    }

    /// A number in as few bytes as it needs, after their count.
    pub fn sized(&mut self, value: &mut impl Number) -> Result<()> {
        self.sized_or(value, None)
    }

    /// [`Self::sized`], in which no bytes at all stand for the `default`.
    pub fn sized_or<T: Number>(&mut self, value: &mut T, default: Option<T>) -> Result<()> {
        let is_default = default.is_some_and(|default| default.to_bits() == value.to_bits());
        let mut width = if is_default { 0 } else { (value.to_bits() | 1).ilog2() as usize / 8 + 1 };
        self.byte(&mut width)?;
        match (width, default) {
            (0, Some(default)) => *value = default,
            (1..=8, _) => self.fixed(width, value)?,
            _ => return Err(damaged("a number does not have from 1 to 8 bytes")),
        }
        Ok(())
    }

    /// One byte, with the number of a C enumeration.
    pub fn choice<T: Copy + PartialEq>(&mut self, value: &mut T, choices: &[(c_int, T)]) -> Result<()> {
        let mut code = choices.iter().find(|(_, choice)| choice == value).map_or(0, |(code, _)| *code);
        self.byte(&mut code)?;
        let chosen = choices.iter().find(|(known, _)| *known == code);
        *value = chosen.ok_or_else(|| damaged("an enumeration has an unknown value"))?.1;
        Ok(())
    }

    /// Text of at most `most` bytes, and its terminator.
    pub fn terminated(&mut self, text: &mut Vec<u8>, most: usize) -> Result<()> {
        if let Self::In(input) = self {
            text.clear();
            while text.len() <= most
                && let &[byte @ 1..=u8::MAX] = input.take(1)?
            {
                text.push(byte);
            }
        } else {
            self.bytes(text)?;
            self.constant(0)?;
        }
        self.limit(text.len(), most, "the length of a name")
    }

    /// Text after its length, with no terminator. A false length is found at the next zero, and not followed further.
    pub fn counted(&mut self, text: &mut Vec<u8>) -> Result<()> {
        let mut len = text.len();
        self.sized(&mut len)?;
        self.limit(len, LONGEST_VALUE, "the length of a name")?;
        text.resize(len, 0);
        text.iter_mut().try_for_each(|byte| {
            self.byte(byte)?;
            self.require(*byte != 0, "a name is shorter than its length")
        })
    }

    /// Text after a length that counts its terminator. Empty text has the length zero, and no terminator.
    pub fn counted_and_terminated(&mut self, text: &mut Vec<u8>) -> Result<()> {
        let mut len = text.len() + usize::from(!text.is_empty());
        self.sized(&mut len)?;
        if len == 0 {
            text.clear();
            return Ok(());
        }
        self.terminated(text, LONGEST_VALUE.min(len - 1))?;
        self.require(text.len() + 1 == len, "a name is shorter than its length")
    }

    /// `count` items, each of which starts as `blank` if it is read. Memory grows only with those that were sound.
    pub fn each<T>(
        &mut self,
        items: &mut Vec<T>,
        count: usize,
        blank: impl Fn() -> T,
        mut item: impl FnMut(&mut Self, &mut T) -> Result<()>,
    ) -> Result<()> {
        (0..count).try_for_each(|index| {
            if index == items.len() {
                items.push(blank());
            }
            item(self, &mut items[index])
        })
    }

    /// A dataspace, as `H5Sencode` gives it.
    pub fn dataspace(&mut self, space: &mut Dataspace) -> Result<()> {
        match self {
            Self::Out(out, [low, high]) => out.extend(space.with_offset_applied()?.encode(*low, *high)?),
            Self::In(input) => *space = Dataspace::decode(&mut |len| input.take(len))?,
        }
        Ok(())
    }

    /// What `body` describes, after its length.
    pub fn framed(&mut self, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let mut len = 0_usize;
        if let Self::Out(out, _) = self {
            let start = out.len();
            body(self)?;
            let mut bytes = if let Self::Out(out, _) = self { out.split_off(start) } else { Vec::new() };
            self.sized(&mut bytes.len())?;
            return self.bytes(&mut bytes);
        }
        self.sized(&mut len)?;
        let before = self.allowance();
        body(self)?;
        self.require(before - self.allowance() == len, "a list within it does not have its stated length")
    }

    fn allowance(&self) -> usize {
        if let Self::In(input) = self { input.allowance } else { 0 }
    }
}
