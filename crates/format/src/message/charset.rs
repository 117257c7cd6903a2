//! The character set of a name or a string.

use crate::{Decoder, FormatError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Charset {
    Ascii = 0,
    Utf8 = 1,
}

impl std::fmt::Display for Charset {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if *self == Self::Ascii { "ASCII" } else { "UTF-8" })
    }
}

/// A name is ASCII unless its message says otherwise.
impl Default for Charset {
    fn default() -> Self {
        Self::Ascii
    }
}

pub(super) fn decode_charset(d: &mut Decoder<'_>) -> Result<Charset, FormatError> {
    match d.u8()? {
        0 => Ok(Charset::Ascii),
        1 => Ok(Charset::Utf8),
        charset => Err(d.invalid("character set", charset)),
    }
}
