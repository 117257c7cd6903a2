//! The little-endian fields that every structure is made of.

use crate::checksum::lookup3;
use crate::error::Result;
use crate::{Addr, Damage, FormatError, UNDEFINED, checksum};

/// The superblock's "size of offsets" and "size of lengths", in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Widths {
    pub offset: u8,
    pub length: u8,
}

impl Widths {
    pub const DEFAULT: Self = Self { offset: 8, length: 8 };

    /// Fails for a value that [`Encoder::length`] would cut short.
    pub(crate) fn check_length(self, what: &'static str, value: u64) -> Result<()> {
        FormatError::check_limit(what, value, max_of_width(self.length))
    }
}

/// The largest number that `width` bytes hold.
pub const fn max_of_width(width: u8) -> u64 {
    if width >= 8 { u64::MAX } else { (1 << (8 * width)) - 1 }
}

/// The fewest bytes, and at least one, that hold `value`.
pub const fn width_of(value: u64) -> u8 {
    (value | 1).ilog2() as u8 / 8 + 1
}

/// Reads fields in order, and names its structure in every error.
#[derive(Clone, Debug)]
pub struct Decoder<'a> {
    bytes: &'a [u8],
    position: usize,
    widths: Widths,
    what: &'static str,
    addr: Addr,
}

impl<'a> Decoder<'a> {
    /// `what` is the specification's name for the structure, such as "link message".
    pub fn new(what: &'static str, bytes: &'a [u8], widths: Widths) -> Self {
        Self { bytes, position: 0, widths, what, addr: UNDEFINED }
    }

    /// Gives the address to report in errors.
    pub fn at(self, addr: Addr) -> Self {
        Self { addr, ..self }
    }

    /// Checks a whole block's signature, version and closing checksum, and yields what lies between.
    pub fn verified(mut self, signature: &[u8; 4], version: u8) -> Result<Self> {
        self.signature(signature)?;
        self.verify_checksum()?;
        self.version(version..=version)?;
        Ok(self)
    }

    /// Checks that the last four bytes are the checksum of all before them, read or not, and drops them.
    pub fn verify_checksum(&mut self) -> Result<()> {
        let split = self.bytes.split_last_chunk().filter(|(covered, _)| covered.len() >= self.position);
        let (covered, stored) = split.ok_or_else(|| self.damaged(Damage::Truncated))?;
        self.bytes = covered;
        self.compare(u32::from_le_bytes(*stored), lookup3(covered))
    }

    /// Reads a checksum, and checks it against everything read so far.
    pub fn checksum(&mut self) -> Result<()> {
        let computed = lookup3(&self.bytes[..self.position]);
        let stored = self.u32()?;
        self.compare(stored, computed)
    }

    fn compare(&self, stored: u32, computed: u32) -> Result<()> {
        if checksum::matches(stored, computed) {
            Ok(())
        } else {
            Err(self.damaged(Damage::Checksum { stored, computed }))
        }
    }

    #[cold]
    pub fn damaged(&self, cause: Damage) -> FormatError {
        FormatError::damaged(self.what, self.addr, cause)
    }

    /// The error for a field whose value is impossible.
    #[cold]
    pub fn invalid(&self, field: &'static str, value: impl Into<u64>) -> FormatError {
        FormatError::invalid(self.what, self.addr, field, value)
    }

    pub fn widths(&self) -> Widths {
        self.widths
    }

    /// How many bytes have been read.
    pub fn position(&self) -> usize {
        self.position
    }

    pub fn remaining(&self) -> usize {
        self.bytes.len() - self.position
    }

    pub fn signature(&mut self, expected: &[u8; 4]) -> Result<()> {
        if self.array()? == *expected { Ok(()) } else { Err(self.damaged(Damage::Signature)) }
    }

    pub fn version(&mut self, known: std::ops::RangeInclusive<u8>) -> Result<u8> {
        match self.u8()? {
            version if known.contains(&version) => Ok(version),
            version => Err(FormatError::Version { what: self.what, addr: self.addr, version }),
        }
    }

    pub fn expect_u8(&mut self, field: &'static str, expected: u8) -> Result<()> {
        match self.u8()? {
            value if value == expected => Ok(()),
            value => Err(self.invalid(field, value)),
        }
    }

    /// A byte of flags, of which only those in `known` may be set.
    pub fn flags(&mut self, known: u8) -> Result<u8> {
        match self.u8()? {
            flags if flags & !known == 0 => Ok(flags),
            flags => Err(self.invalid("flags", flags)),
        }
    }

    #[inline]
    pub fn bytes(&mut self, len: impl TryInto<usize>) -> Result<&'a [u8]> {
        let taken = len.try_into().ok().and_then(|len| self.bytes[self.position..].get(..len));
        let taken = taken.ok_or_else(|| self.damaged(Damage::Truncated))?;
        self.position += taken.len();
        Ok(taken)
    }

    /// A decoder of just the next `len` bytes.
    pub fn take(&mut self, len: impl TryInto<usize>) -> Result<Self> {
        Ok(Self { bytes: self.bytes(len)?, position: 0, ..*self })
    }

    pub fn rest(&mut self) -> &'a [u8] {
        &self.bytes[std::mem::replace(&mut self.position, self.bytes.len())..]
    }

    #[inline]
    pub fn skip(&mut self, len: impl TryInto<usize>) -> Result<()> {
        self.bytes(len).map(drop)
    }

    /// The bytes up to the next NUL, which is consumed.
    pub fn c_string(&mut self) -> Result<&'a [u8]> {
        let len = self.bytes[self.position..].iter().position(|&byte| byte == 0);
        let string = self.bytes(len.unwrap_or(usize::MAX))?;
        self.position += 1;
        Ok(string)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let array = *self.bytes[self.position..].first_chunk().ok_or_else(|| self.damaged(Damage::Truncated))?;
        self.position += N;
        Ok(array)
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    #[inline]
    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// A number of `width` bytes. Bytes past the eighth must be zero.
    #[inline]
    pub fn uint(&mut self, width: u8) -> Result<u64> {
        if width == 8 {
            return self.u64();
        }
        let (low, high) = self.bytes(width)?.split_at(width.min(8).into());
        if high.iter().any(|&byte| byte != 0) {
            return Err(FormatError::Unsupported("a number wider than 64 bits"));
        }
        Ok(low.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    /// A number of `width` bytes, where all ones stands for `u64::MAX`.
    #[inline]
    pub fn uint_or_max(&mut self, width: u8) -> Result<u64> {
        if width == 8 {
            self.u64()
        } else if self.clone().bytes(width)?.iter().all(|&byte| byte == 0xff) {
            self.skip(width).map(|()| u64::MAX)
        } else {
            self.uint(width)
        }
    }

    /// An address, with the undefined one mapped to [`UNDEFINED`].
    #[inline]
    pub fn addr(&mut self) -> Result<Addr> {
        self.uint_or_max(self.widths.offset)
    }

    /// A field of the superblock's "size of lengths".
    #[inline]
    pub fn length(&mut self) -> Result<u64> {
        self.uint(self.widths.length)
    }
}

/// Appends fields to a buffer. Positions and checksums count from where the buffer ended at the start.
#[derive(Debug)]
pub struct Encoder<'a> {
    out: &'a mut Vec<u8>,
    start: usize,
    widths: Widths,
}

impl<'a> Encoder<'a> {
    pub fn new(out: &'a mut Vec<u8>, widths: Widths) -> Self {
        Self { start: out.len(), out, widths }
    }

    /// What `fields` writes, in a buffer of its own.
    pub fn collect(widths: Widths, fields: impl FnOnce(&mut Encoder<'_>)) -> Vec<u8> {
        let mut out = Vec::with_capacity(56);
        fields(&mut Encoder::new(&mut out, widths));
        out
    }

    /// A block: its signature, its version, `fields`, and the checksum of those.
    /// Inside `fields`, positions count from the signature.
    pub fn checksummed(
        &mut self,
        signature: &[u8; 4],
        version: u8,
        fields: impl FnOnce(&mut Encoder<'_>),
    ) -> &mut Self {
        let mut block = Encoder::new(self.out, self.widths);
        fields(block.bytes(signature).u8(version));
        block.checksum();
        self
    }

    /// The checksum of everything written so far.
    pub fn checksum(&mut self) -> &mut Self {
        self.u32(lookup3(&self.out[self.start..]))
    }

    pub fn widths(&self) -> Widths {
        self.widths
    }

    /// How many bytes have been written.
    pub fn position(&self) -> usize {
        self.out.len() - self.start
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.out.extend_from_slice(bytes);
        self
    }

    #[inline]
    pub fn zeros(&mut self, len: usize) -> &mut Self {
        self.out.resize(self.out.len() + len, 0);
        self
    }

    /// Zeros up to `position`, unless that is already passed.
    pub fn pad_to(&mut self, position: usize) -> &mut Self {
        self.zeros(position.saturating_sub(self.position()))
    }

    #[inline]
    pub fn u8(&mut self, value: u8) -> &mut Self {
        self.out.push(value);
        self
    }

    #[inline]
    pub fn u16(&mut self, value: u16) -> &mut Self {
        self.bytes(&value.to_le_bytes())
    }

    #[inline]
    pub fn u32(&mut self, value: u32) -> &mut Self {
        self.bytes(&value.to_le_bytes())
    }

    #[inline]
    pub fn u64(&mut self, value: u64) -> &mut Self {
        self.bytes(&value.to_le_bytes())
    }

    /// The low `width` bytes of `value`. The caller has checked that it fits.
    #[inline]
    pub fn uint(&mut self, value: u64, width: u8) -> &mut Self {
        match usize::from(width) {
            8 => self.u64(value),
            width @ ..8 => self.bytes(&value.to_le_bytes()[..width]),
            width => self.u64(value).zeros(width - 8),
        }
    }

    /// As [`Encoder::uint`], with all ones for `u64::MAX`.
    #[inline]
    pub fn uint_or_max(&mut self, value: u64, width: u8) -> &mut Self {
        if value != u64::MAX {
            return self.uint(value, width);
        }
        self.out.resize(self.out.len() + usize::from(width), 0xff);
        self
    }

    #[inline]
    pub fn addr(&mut self, addr: Addr) -> &mut Self {
        self.uint_or_max(addr, self.widths.offset)
    }

    #[inline]
    pub fn length(&mut self, length: u64) -> &mut Self {
        self.uint(length, self.widths.length)
    }
}

/// Returns `len` for a two-byte field, or an error if it does not fit.
pub(crate) fn short_len(what: &'static str, len: usize) -> Result<u16> {
    FormatError::check_limit(what, len as u64, u16::MAX.into()).map(|()| len as u16)
}

/// What comes before the first NUL, if there is one.
pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_undefined_address_is_all_ones_at_every_width() {
        for offset in [2, 4, 8, 16] {
            let widths = Widths { offset, length: 8 };
            let bytes = Encoder::collect(widths, |e| _ = e.addr(UNDEFINED).addr(0xfffe));
            assert_eq!(bytes[..offset.into()], vec![0xff; offset.into()]);
            let mut d = Decoder::new("test", &bytes, widths);
            assert_eq!((d.addr().unwrap(), d.addr().unwrap(), d.remaining()), (UNDEFINED, 0xfffe, 0));
        }
    }

    #[test]
    fn a_flipped_bit_is_a_bad_checksum() {
        let mut bytes = Encoder::collect(Widths::DEFAULT, |e| _ = e.checksummed(b"TEST", 1, |e| _ = e.u32(7)));
        let open = |bytes: &[u8]| Decoder::new("test", bytes, Widths::DEFAULT).at(96).verified(b"TEST", 1)?.u32();
        assert_eq!(open(&bytes).unwrap(), 7);
        bytes[6] ^= 1;
        let error = open(&bytes).unwrap_err();
        assert!(error.is_bad_checksum());
        assert!(error.to_string().starts_with("test at address 96 is damaged"));
    }
}
