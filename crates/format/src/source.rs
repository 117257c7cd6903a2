//! How decoders read blocks of a file, and how encoders place and write them.

use std::rc::Rc;

use crate::pipeline::Pipeline;
use crate::{Addr, Cause, Damage, FormatError, PAGE, Widths};

/// Where metadata is read from.
pub trait Source {
    fn widths(&self) -> Widths;

    /// The end of the file's address space. If the multi driver has given it several, it is the sum of their lengths.
    fn end(&self) -> Addr;

    /// The end of the address space that `addr` lies in.
    fn end_at(&self, _addr: Addr) -> Addr {
        self.end()
    }

    /// Reads exactly `len` bytes. It fails, without allocating, if they pass [`Source::end_at`].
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

/// Decodes the blocks of a filtered fractal heap, so that the heap does not depend on the filters themselves.
pub trait Filters {
    /// Decodes a block that went through `pipeline` and skipped the filters in `mask`. It must fill all of `plain`.
    fn undo(&self, pipeline: &Pipeline, stored: &[u8], mask: u32, plain: &mut [u8]) -> Result<(), Cause>;
}

/// Where a commit's metadata goes. Every `write` reaches the file before any `patch`.
pub trait Sink {
    /// Reserves `len` bytes of unused space, and returns their address.
    fn allocate(&mut self, len: u64) -> Addr;

    /// Reserves space inside one [`PAGE`], for a block that later commits will patch.
    fn allocate_in_page(&mut self, len: u64) -> Addr;

    /// How many bytes there are from `addr` to the end of its page. A user block moves the edges.
    fn left_in_page(&self, addr: Addr) -> u64 {
        PAGE - addr % PAGE
    }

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
