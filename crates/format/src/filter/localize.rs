//! Fitting a list of filters to the dataset that is created with it.

use super::error::{FilterError, Result};
use super::facts::ChunkFacts;
use super::registry::Registry;
use super::{nbit, scale_offset, szip};
use crate::datatype::Class;
use crate::pipeline::{Filter, Pipeline};

impl Filter {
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
