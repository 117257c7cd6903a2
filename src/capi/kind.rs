//! The kinds of identifier, and how an identifier is numbered.
//!
//! An identifier has its [`Kind`] in the top byte, as in stock HDF5, and a serial number below that is never reused.
//! Serial numbers under [`PREDEFINED`] are constants. Executables copy the library's data symbols when they load, so
//! the globals that hold those must be right before any code runs; their objects are made on first use.

use std::fmt;

use super::types::*;

pub const KIND_SHIFT: u32 = 56;

/// How many constant identifiers each kind can have.
pub const PREDEFINED: usize = 256;

/// What an identifier names. The numbers are those of `H5I_type_t` from HDF5 1.12 on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind(u8);

impl Kind {
    pub const FILE: Self = Self(1);
    pub const GROUP: Self = Self(2);
    pub const DATATYPE: Self = Self(3);
    pub const DATASPACE: Self = Self(4);
    pub const DATASET: Self = Self(5);
    pub const MAP: Self = Self(6);
    pub const ATTRIBUTE: Self = Self(7);
    pub const DRIVER: Self = Self(8);
    pub const CONNECTOR: Self = Self(9);
    pub const PROPERTY_CLASS: Self = Self(10);
    pub const PROPERTY_LIST: Self = Self(11);
    pub const ERROR_CLASS: Self = Self(12);
    pub const ERROR_MESSAGE: Self = Self(13);
    pub const ERROR_STACK: Self = Self(14);
    pub const SELECTION_ITERATOR: Self = Self(15);
    pub const EVENT_SET: Self = Self(16);
    /// This and all later kinds are for `H5Iregister_type`.
    pub const FIRST_USER: Self = Self(17);

    pub fn new(number: c_int) -> Option<Self> {
        (1..=i8::MAX.into()).contains(&number).then_some(Self(number as u8))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (1..=i8::MAX as u8).map(Self)
    }

    /// The kind that `id` has or had, if it looks like an identifier at all.
    pub fn of(id: hid_t) -> Option<Self> {
        Self::new((id >> KIND_SHIFT) as c_int)
    }

    pub fn number(self) -> c_int {
        self.0.into()
    }

    /// The constant identifier for which [`Object::predefined`](super::Object::predefined) is asked with `index`.
    pub const fn predefined(self, index: usize) -> hid_t {
        assert!(index < PREDEFINED);
        self.id(index as hid_t)
    }

    pub const fn id(self, serial: hid_t) -> hid_t {
        (self.0 as hid_t) << KIND_SHIFT | serial
    }

    /// With its article.
    pub fn noun(self) -> &'static str {
        match self {
            Self::FILE => "a file",
            Self::GROUP => "a group",
            Self::DATATYPE => "a datatype",
            Self::DATASPACE => "a dataspace",
            Self::DATASET => "a dataset",
            Self::MAP => "a map",
            Self::ATTRIBUTE => "an attribute",
            Self::DRIVER => "a file driver",
            Self::CONNECTOR => "a VOL connector",
            Self::PROPERTY_CLASS => "a property list class",
            Self::PROPERTY_LIST => "a property list",
            Self::ERROR_CLASS => "an error class",
            Self::ERROR_MESSAGE => "an error message",
            Self::ERROR_STACK => "an error stack",
            Self::SELECTION_ITERATOR => "a selection iterator",
            Self::EVENT_SET => "an event set",
            _ => "an object of the program's own type",
        }
    }

    fn has_predefined(self) -> bool {
        matches!(self, Self::DATATYPE) || (Self::DRIVER..=Self::ERROR_MESSAGE).contains(&self)
    }
}

pub fn serial(id: hid_t) -> hid_t {
    id & ((1 << KIND_SHIFT) - 1)
}

/// The index of a constant identifier.
#[inline]
pub fn predefined_index(id: hid_t) -> Option<usize> {
    let index = serial(id) as usize;
    (index < PREDEFINED && Kind::of(id)?.has_predefined()).then_some(index)
}

/// What an identifier turned out to be, when it was not what a call needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    Open(Kind),
    Closed(Kind),
    Nothing,
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Open(kind) => write!(f, "names {}", kind.noun()),
            Self::Closed(kind) => write!(f, "named {} that has been closed", kind.noun()),
            Self::Nothing => f.write_str("is not a valid identifier"),
        }
    }
}
