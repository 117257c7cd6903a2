//! The filter pipeline message (specification, IV.A.2.l).
//!
//! It lies below the other messages because a fractal heap, which can hold those, has a pipeline in its own header.

use serde::{Deserialize, Serialize};

use crate::codec::{short_len, until_nul};
use crate::{Decoder, Encoder, FormatError, Widths};

/// One stage of a [`Pipeline`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Filter {
    pub id: u16,
    pub flags: u16,
    /// Without a terminator, and empty if the filter has none.
    pub name: Vec<u8>,
    /// HDF5's "client data".
    pub values: Vec<u32>,
}

impl Filter {
    pub const DEFLATE: u16 = 1;
    pub const SHUFFLE: u16 = 2;
    pub const FLETCHER32: u16 = 3;
    pub const SZIP: u16 = 4;
    pub const NBIT: u16 = 5;
    pub const SCALE_OFFSET: u16 = 6;
    /// Identifiers below this belong to HDF5 itself.
    pub const RESERVED: u16 = 256;

    /// The flag that lets a chunk skip a filter that is missing or fails.
    pub const OPTIONAL: u16 = 1;

    pub fn new(id: u16, flags: u16, values: &[u32]) -> Self {
        Self { id, flags, name: Vec::new(), values: values.to_vec() }
    }

    pub fn is_optional(&self) -> bool {
        self.flags & Self::OPTIONAL != 0
    }

    /// The name that stock gives one of its own filters.
    pub fn builtin_name(id: u16) -> Option<&'static str> {
        let names = ["deflate", "shuffle", "fletcher32", "szip", "nbit", "scaleoffset"];
        names.get(usize::from(id).checked_sub(Self::DEFLATE.into())?).copied()
    }

    /// Whether it is known to take any chunk, and to give back exactly that.
    pub fn is_lossless(&self) -> bool {
        matches!(self.id, Self::DEFLATE | Self::SHUFFLE | Self::FLETCHER32)
    }
}

/// Filters in the order that a write applies them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pipeline(pub Vec<Filter>);

impl Pipeline {
    /// A chunk's mask of skipped filters has one bit for each.
    pub const MAX_FILTERS: usize = 32;

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn find(&self, id: u16) -> Option<&Filter> {
        self.0.iter().find(|filter| filter.id == id)
    }
}

pub fn decode_pipeline(body: &[u8]) -> Result<Pipeline, FormatError> {
    let mut d = Decoder::new("filter pipeline message", body, Widths::DEFAULT);
    let version = d.version(1..=2)?;
    let count = d.u8()?;
    if usize::from(count) > Pipeline::MAX_FILTERS {
        return Err(d.invalid("number of filters", count));
    }
    if version == 1 {
        d.skip(6)?;
    }
    let filters = (0..count).map(|_| {
        let id = d.u16()?;
        let name_len = if version == 1 || id >= Filter::RESERVED { d.u16()? } else { 0 };
        let flags = d.u16()?;
        let count = d.u16()?;
        let name = until_nul(d.bytes(name_len)?).to_vec();
        let values = (0..count).map(|_| d.u32()).collect::<Result<_, _>>()?;
        if version == 1 && count % 2 == 1 {
            d.skip(4)?;
        }
        Ok(Filter { id, flags, name, values })
    });
    filters.collect::<Result<_, _>>().map(Pipeline)
}

/// Version 2, which does not store the names of HDF5's own filters.
pub fn encode_pipeline(pipeline: &Pipeline, e: &mut Encoder<'_>) -> Result<(), FormatError> {
    FormatError::check_limit("the number of filters", pipeline.0.len() as u64, Pipeline::MAX_FILTERS as u64)?;
    e.u8(2).u8(pipeline.0.len() as u8);
    for filter in &pipeline.0 {
        let named = filter.id >= Filter::RESERVED && !filter.name.is_empty();
        e.u16(filter.id);
        if filter.id >= Filter::RESERVED {
            e.u16(if named { short_len("the length of a filter's name", filter.name.len() + 1)? } else { 0 });
        }
        e.u16(filter.flags).u16(short_len("the number of a filter's values", filter.values.len())?);
        if named {
            e.bytes(&filter.name).u8(0);
        }
        filter.values.iter().for_each(|&value| _ = e.u32(value));
    }
    Ok(())
}
