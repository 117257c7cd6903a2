//! Fitting a list of filters to the dataset that is created with it.

use super::{Filter, FilterError, Label, Pipeline, Registry, Result, nbit, scale_offset, szip};
use crate::datatype::{Class, Datatype};

impl Filter {
    /// The name that stock gives one of its own filters.
    pub fn builtin_name(id: u16) -> Option<&'static str> {
        let names = ["deflate", "shuffle", "fletcher32", "szip", "nbit", "scaleoffset"];
        names.get(usize::from(id).checked_sub(Self::DEFLATE.into())?).copied()
    }

    /// Whether it is known to take any chunk, and to give back exactly that.
    pub fn is_lossless(&self) -> bool {
        matches!(self.id, Self::DEFLATE | Self::SHUFFLE | Self::FLETCHER32)
    }

    /// Whether it refuses to decode bytes that it did not make.
    pub fn has_checksum(&self) -> bool {
        matches!(self.id, Self::DEFLATE | Self::FLETCHER32)
    }

    pub fn label(&self) -> Label {
        let name = Self::builtin_name(self.id).map_or_else(|| String::from_utf8_lossy(&self.name), Into::into);
        Label { id: self.id, name: name.into_owned() }
    }

    pub fn unsuitable(&self, to: impl ToString) -> FilterError {
        FilterError::Unsuitable { filter: self.label(), to: to.to_string() }
    }

    pub(super) fn bad_parameters(&self) -> FilterError {
        FilterError::Parameters { filter: self.label(), values: self.values.clone() }
    }

    fn localize(&self, registry: &Registry, facts: &ChunkFacts<'_>) -> Result<Self> {
        match registry.abilities(self.id) {
            None if self.is_optional() => return Ok(self.clone()),
            None => return Err(self.unavailable()),
            Some(abilities) if !abilities.encodes => return Err(FilterError::NoEncoder(self.label())),
            Some(_) => {}
        }
        let values = match self.id {
            Self::SHUFFLE => vec![facts.datatype.size() as u32],
            Self::SZIP => szip::local_values(self, facts)?,
            Self::NBIT => nbit::local_values(self, facts)?,
            Self::SCALE_OFFSET => scale_offset::local_values(self, facts)?,
            _ => self.values.clone(),
        };
        Ok(Self { values, ..self.clone() })
    }

    pub(super) fn unavailable(&self) -> FilterError {
        if self.id == Self::SZIP { FilterError::NoSzip } else { FilterError::Unavailable(self.label()) }
    }
}

impl Pipeline {
    /// The pipeline as a new dataset stores it, with the parameters that built-in filters derive from
    /// the dataset. The callbacks of other filters take identifiers, so the C interface runs those.
    pub fn localize(&self, registry: &Registry, facts: ChunkFacts<'_>) -> Result<Self> {
        if self.0.len() > Self::MAX_FILTERS {
            return Err(FilterError::TooMany(self.0.len()));
        }
        let is_variable = matches!(facts.datatype.class(), Class::Sequence { .. } | Class::VarString { .. });
        let filters = self.0.iter().map(|filter| {
            let mut local = match filter.localize(registry, &facts) {
                // Programs built for HDF5 1.10 count on any optional filter being accepted for these.
                Err(FilterError::Unsuitable { .. }) if is_variable && filter.is_optional() => filter.clone(),
                local => local?,
            };
            if local.name.is_empty() && local.id >= Filter::RESERVED {
                local.name = registry.name(local.id).unwrap_or_default();
            }
            Ok(local)
        });
        filters.collect::<Result<_>>().map(Self)
    }
}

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
