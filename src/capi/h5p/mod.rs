//! H5P: the calls on property lists. What the lists hold is in [`lists`](super::lists).

#[macro_use]
mod accessors;

mod absent_drivers;
pub(super) mod access;
mod cache;
mod class;
mod copy;
mod creation;
pub(super) mod dataset;
pub(super) mod drivers;
mod encoding;
mod file_access;
pub(super) mod fill;
pub(super) mod filters;
mod generic;
pub(super) mod image;
pub(super) mod list;
mod mappings;
mod member_drivers;
mod transfer;
