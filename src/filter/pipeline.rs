//! The list of filters that a dataset is created with.

use serde::{Deserialize, Serialize};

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
