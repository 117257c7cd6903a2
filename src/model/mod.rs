//! Files, groups, datasets and attributes.
