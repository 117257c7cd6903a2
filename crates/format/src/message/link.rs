//! The link message (specification, IV.A.2.g).

use std::ffi::CStr;

use super::charset::{Charset, decode_charset};
use crate::codec::{short_len, width_of};
use crate::{Addr, Damage, Decoder, Encoder, FormatError, Widths};

const WHAT: &str = "link message";

const NAME_WIDTH: u8 = 0x03;
const HAS_ORDER: u8 = 0x04;
const HAS_CLASS: u8 = 0x08;
const HAS_CHARSET: u8 = 0x10;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    pub name: Vec<u8>,
    pub charset: Charset,
    /// Present if the group tracks creation order.
    pub order: Option<u64>,
    pub target: Target,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Hard(Addr),
    Soft(Vec<u8>),
    External {
        file: Vec<u8>,
        path: Vec<u8>,
    },
    /// `class` is above [`Target::EXTERNAL`], or is that and has a value which names no file and path.
    User {
        class: u8,
        data: Vec<u8>,
    },
}

impl Target {
    pub const HARD: u8 = 0;
    pub const SOFT: u8 = 1;
    pub const EXTERNAL: u8 = 64;

    /// Numbered as `H5L_type_t`.
    pub fn class(&self) -> u8 {
        match self {
            Self::Hard(_) => Self::HARD,
            Self::Soft(_) => Self::SOFT,
            Self::External { .. } => Self::EXTERNAL,
            Self::User { class, .. } => *class,
        }
    }

    /// A link of a class from [`Target::EXTERNAL`] on. Stock stores any bytes as an external link's value, and objects
    /// only once the link is followed, so such a link must not spoil its group.
    pub fn of_class(class: u8, value: &[u8]) -> Self {
        match Self::external_names(value).filter(|_| class == Self::EXTERNAL) {
            Some([file, path]) => Self::External { file: file.to_bytes().into(), path: path.to_bytes().into() },
            None => Self::User { class, data: value.to_vec() },
        }
    }

    /// The file's name and the object's in the value of an external link.
    pub fn external_names(value: &[u8]) -> Option<[&CStr; 2]> {
        let rest = value.strip_prefix(&[0])?;
        let file = CStr::from_bytes_until_nul(rest).ok()?;
        Some([file, CStr::from_bytes_until_nul(&rest[file.count_bytes() + 1..]).ok()?])
    }

    fn decode(d: &mut Decoder<'_>, class: u8) -> Result<Self, FormatError> {
        if class == Self::HARD {
            return d.addr().map(Self::Hard);
        }
        let len = d.u16()?;
        let mut value = d.take(len)?;
        match class {
            Self::SOFT => Ok(Self::Soft(value.rest().to_vec())),
            ..Self::EXTERNAL => Err(d.invalid("link type", class)),
            _ => Ok(Self::of_class(class, value.rest())),
        }
    }

    fn encode(&self, e: &mut Encoder<'_>) -> Result<(), FormatError> {
        let len = |len| short_len("the size of a link's value", len);
        match self {
            Self::Hard(addr) => e.addr(*addr),
            Self::Soft(data) | Self::User { data, .. } => e.u16(len(data.len())?).bytes(data),
            Self::External { file, path } => {
                e.u16(len(file.len() + path.len() + 3)?).u8(0).bytes(file).u8(0).bytes(path).u8(0)
            }
        };
        Ok(())
    }
}

/// The fields before a link's target.
struct Head<'a> {
    class: u8,
    order: Option<u64>,
    charset: Charset,
    name: &'a [u8],
}

impl<'a> Head<'a> {
    fn decode(d: &mut Decoder<'a>) -> Result<Self, FormatError> {
        d.version(1..=1)?;
        let flags = d.flags(NAME_WIDTH | HAS_ORDER | HAS_CLASS | HAS_CHARSET)?;
        let class = if flags & HAS_CLASS != 0 { d.u8()? } else { Target::HARD };
        let order = if flags & HAS_ORDER != 0 { Some(d.u64()?) } else { None };
        let charset = if flags & HAS_CHARSET != 0 { decode_charset(d)? } else { Charset::Ascii };
        match d.uint(1 << (flags & NAME_WIDTH))? {
            0 => Err(d.damaged(Damage::Missing("name"))),
            len => {
                let name = d.bytes(len)?;
                Link::check_name(name).map(|()| Self { class, order, charset, name })
            }
        }
    }
}

impl Link {
    const MAX_NAME_LEN: u64 = 1 << 20;

    pub fn check_name(name: &[u8]) -> Result<(), FormatError> {
        FormatError::check_limit("the length of a link's name", name.len() as u64, Self::MAX_NAME_LEN)
    }

    /// An ASCII-named link of a group that does not track order.
    pub fn new(name: &[u8], target: Target) -> Self {
        Self { name: name.to_vec(), charset: Charset::Ascii, order: None, target }
    }

    /// The name alone, for a search that copies nothing.
    pub fn name_of(body: &[u8]) -> Result<&[u8], FormatError> {
        Ok(Head::decode(&mut Decoder::new(WHAT, body, Widths::DEFAULT))?.name)
    }

    pub fn decode(body: &[u8], widths: Widths) -> Result<Self, FormatError> {
        let mut d = Decoder::new(WHAT, body, widths);
        let Head { class, order, charset, name } = Head::decode(&mut d)?;
        Ok(Self { name: name.to_vec(), charset, order, target: Target::decode(&mut d, class)? })
    }

    pub fn encode(&self, e: &mut Encoder<'_>) -> Result<(), FormatError> {
        let class = self.target.class();
        let len = self.name.len() as u64;
        let width = width_of(len).next_power_of_two();
        let has_class = class != Target::HARD;
        let has_charset = self.charset != Charset::Ascii;
        e.u8(1).u8(width.ilog2() as u8
            + u8::from(self.order.is_some()) * HAS_ORDER
            + u8::from(has_class) * HAS_CLASS
            + u8::from(has_charset) * HAS_CHARSET);
        if has_class {
            e.u8(class);
        }
        if let Some(order) = self.order {
            e.u64(order);
        }
        if has_charset {
            e.u8(self.charset as u8);
        }
        self.target.encode(e.uint(len, width).bytes(&self.name))
    }
}
