//! HDF5 files and their objects, as the ranks of a job hold and change them. See `docs/design.md`.

pub mod check;
pub mod commit;
pub mod disk;
pub mod error;
pub mod index;
pub mod journal;
pub mod model;
pub mod space;
pub mod transfer;
