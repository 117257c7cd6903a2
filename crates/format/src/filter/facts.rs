//! What a filter may derive its parameters from.

use super::error::Result;
use crate::datatype::Datatype;
use crate::pipeline::Filter;

/// What filters may know of a dataset.
#[derive(Clone, Copy, Debug)]
pub struct ChunkFacts<'a> {
    /// As the file stores it.
    pub datatype: &'a Datatype,
    pub dims: &'a [u64],
    /// An element of `datatype`. It is empty for the default of zeros, and `None` if undefined.
    pub fill: Option<&'a [u8]>,
}

impl ChunkFacts<'_> {
    /// The elements in a chunk, which `filter` must hold in one parameter.
    pub(super) fn elements(&self, filter: &Filter) -> Result<u32> {
        let count = self.dims.iter().fold(1_u64, |count, &dim| count.saturating_mul(dim));
        count.try_into().map_err(|_| filter.unsuitable(format_args!("chunks of {count} elements")))
    }
}
