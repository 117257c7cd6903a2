//! What a file's version bounds and the width of its lengths let it hold.

use h5keel_format::codec::max_of_width;
use h5keel_format::datatype::Datatype;
use h5keel_format::{Extent, FormatError, UNLIMITED, Widths};

use crate::causes::Misuse;
use crate::error::{Error, Result};
use crate::properties::FormatVersion;

#[derive(Clone, Copy)]
pub struct Limits {
    pub newest_format: FormatVersion,
    pub widths: Widths,
}

impl Limits {
    /// Fails with `why` if the program has asked for a file that releases before `needed` read.
    pub(crate) fn check_format(&self, needed: FormatVersion, why: Misuse) -> Result<()> {
        if self.newest_format < needed { Err(Error::Invalid(why)) } else { Ok(()) }
    }

    pub(crate) fn check_datatype(&self, datatype: &Datatype) -> Result<()> {
        let needed = match datatype.message_version() {
            ..=3 => FormatVersion::V1_8,
            4 => FormatVersion::V1_12,
            5.. => FormatVersion::V2,
        };
        self.check_format(needed, Misuse::DatatypeOutOfBounds)
    }

    /// A length of all ones would be read as unlimited.
    pub(crate) fn check_length(&self, what: &'static str, value: u64) -> Result<()> {
        Ok(FormatError::check_limit(what, value, max_of_width(self.widths.length) - 1)?)
    }

    pub(crate) fn check_contiguous(&self, len: u64) -> Result<()> {
        self.check_length("the size of a contiguous dataset", len)
    }

    pub(crate) fn check_extent(&self, extent: &Extent) -> Result<()> {
        let mut sizes = extent.dims().iter().chain(extent.max()).filter(|size| **size != UNLIMITED);
        sizes.try_for_each(|size| self.check_length("a dimension, with the file's size of lengths", *size))
    }
}
