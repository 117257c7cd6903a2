//! What the targets share. A target fails by a panic, or by passing libFuzzer's limits on time and memory.

pub mod values;

use std::rc::Rc;

use h5keel_format::filter::Registry;
use h5keel_format::{Addr, Filters, FormatError, Sink, Source, Widths};

/// The widths of addresses and of lengths that a byte of input chooses.
pub fn widths(choice: u8) -> Widths {
    let width = |bits: u8| [8, 4, 2, 16][usize::from(bits & 3)];
    Widths { offset: width(choice), length: width(choice >> 2) }
}

/// The bytes of a file from its base address on.
pub struct Image<'a>(pub &'a [u8], pub Widths);

impl Source for Image<'_> {
    fn widths(&self) -> Widths {
        self.1
    }

    fn end(&self) -> Addr {
        self.0.len() as u64
    }

    fn filters(&self) -> Rc<dyn Filters> {
        Rc::new(Registry::default())
    }

    fn read(&self, addr: Addr, len: u64) -> Result<Rc<[u8]>, FormatError> {
        let bytes = self.0.get(addr as usize..).and_then(|rest| rest.get(..len as usize));
        bytes.map(Rc::from).ok_or(FormatError::PastEnd { addr, len, end: self.end() })
    }
}

/// Gives out addresses from the one that it holds, and keeps nothing.
pub struct Discard(pub Addr);

impl Sink for Discard {
    fn allocate(&mut self, len: u64) -> Addr {
        self.0 += len;
        self.0 - len
    }

    fn allocate_in_page(&mut self, len: u64) -> Addr {
        self.allocate(len)
    }

    fn write(&mut self, _: Addr, _: &[u8]) {}

    fn patch(&mut self, _: Addr, _: &[u8]) {}

    fn release(&mut self, _: Addr, _: u64) {}
}
