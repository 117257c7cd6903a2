//! The HDF5 file format: bytes in, values out. No I/O, no MPI and no placement happen here.
//!
//! Structures that span several blocks are walked through a [`Source`] and written to a [`Sink`].

mod addr;
pub mod audit;
mod auditor;
pub mod btree2;
pub mod cache_image;
pub mod checksum;
pub mod chunks;
pub mod codec;
pub mod datatype;
pub mod dense;
pub mod driver_info;
mod error;
mod extent;
pub mod filter;
pub mod fractal;
mod free_space;
pub mod global_heap;
pub mod header;
pub mod local_heap;
pub mod message;
mod meter;
mod pipeline;
mod region;
mod search;
pub mod selection;
mod sharing;
mod source;
pub mod superblock;
pub mod symbol_table;

pub use addr::{Addr, PAGE, UNDEFINED};
pub use codec::{Decoder, Encoder, Widths};
pub use error::{Cause, Damage, FormatError};
pub use extent::{Coords, Extent, MAX_RANK, SharedExtent, UNLIMITED};
pub use meter::Allowance;
pub use region::Region;
pub use source::{Filters, Sink, Source};
