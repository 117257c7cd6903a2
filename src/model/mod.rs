//! Files, groups, datasets and attributes.

pub mod properties;
