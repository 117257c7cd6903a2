//! The HDF5 file format: bytes in, values out. No I/O, no MPI and no placement happen here.
//!
//! Structures that span several blocks are walked through a [`Source`] and written to a [`Sink`].

pub mod audit;
pub mod btree2;
pub mod cache_image;
pub mod checksum;
pub mod chunks;
pub mod codec;
pub mod datatype;
pub mod dense;
mod error;
mod extent;
pub mod filter;
pub mod fractal;
pub mod global_heap;
pub mod header;
pub mod local_heap;
pub mod message;
mod meter;
mod region;
mod search;
pub mod selection;
pub mod superblock;
pub mod symbol_table;

use std::rc::Rc;

pub use codec::{Decoder, Encoder};
pub use error::{Cause, Damage, FormatError};
pub use extent::{Coords, Extent, MAX_RANK, UNLIMITED};
pub use meter::Allowance;
pub use region::Region;

/// An offset from the file's base address.
pub type Addr = u64;

/// The undefined address, whatever the file's address width.
pub const UNDEFINED: Addr = u64::MAX;

/// A write inside one page of this size is never torn by a kill.
pub const PAGE: u64 = 4096;

/// The superblock's "size of offsets" and "size of lengths", in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Widths {
    pub offset: u8,
    pub length: u8,
}

impl Widths {
    pub const DEFAULT: Self = Self { offset: 8, length: 8 };

    /// Fails for a value that [`Encoder::length`] would cut short.
    fn check_length(self, what: &'static str, value: u64) -> Result<(), FormatError> {
        FormatError::check_limit(what, value, codec::max_of_width(self.length))
    }
}

/// Where metadata is read from.
pub trait Source {
    fn widths(&self) -> Widths;

    /// The end of the file's address space.
    fn end(&self) -> Addr;

    /// Exactly `len` bytes. Fails, without allocating, if they pass [`Source::end`].
    fn read(&self, addr: Addr, len: u64) -> Result<Rc<[u8]>, FormatError>;

    /// The filters for a fractal heap that has any.
    fn filters(&self) -> Rc<dyn Filters>;

    /// [`Source::read`], with the name of the structure for an error.
    fn block(&self, what: &'static str, addr: Addr, len: u64) -> Result<Rc<[u8]>, FormatError> {
        self.read(addr, len).map_err(|error| match error {
            FormatError::PastEnd { addr, len, end } => FormatError::damaged(what, addr, Damage::PastEnd { len, end }),
            other => other,
        })
    }
}

pub trait Filters {
    /// Fills all of `plain` from a block that went through `pipeline`, but for the filters in `mask`.
    fn undo(&self, pipeline: &message::Pipeline, stored: &[u8], mask: u32, plain: &mut [u8]) -> Result<(), Cause>;
}

/// Where a commit's metadata goes. Every `write` reaches the file before any `patch`.
pub trait Sink {
    /// Fresh space.
    fn allocate(&mut self, len: u64) -> Addr;

    /// Fresh space inside one [`PAGE`], for a block that later commits patch.
    fn allocate_in_page(&mut self, len: u64) -> Addr;

    /// Fills space that nothing committed leads to.
    fn write(&mut self, addr: Addr, bytes: &[u8]);

    /// Changes committed bytes in place, in the order given and before any object header switches.
    fn patch(&mut self, addr: Addr, bytes: &[u8]);

    /// Gives up a block that this commit makes unreachable.
    fn release(&mut self, addr: Addr, len: u64);

    /// [`Sink::release`], for a block that has no checksum to show a reader that part of it has been reused.
    fn release_unchecked(&mut self, addr: Addr, len: u64) {
        self.release(addr, len);
    }
}
