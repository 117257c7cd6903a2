//! The memory side of a conversion.

use h5keel_engine::reference::Reference;
use h5keel_format::datatype::Sign;
use h5keel_format::datatype::{Datatype, MemoryHeap, TypeError};

/// Takes variable-length data and references, and forgets them.
pub struct Forgetful;

impl MemoryHeap for Forgetful {
    fn string(&self, _: usize) -> &[u8] {
        unreachable!("nothing is converted from memory")
    }

    fn bytes(&self, _: usize, _: usize) -> &[u8] {
        unreachable!("nothing is converted from memory")
    }

    fn allocate(&self, _: &[u8], _: bool) -> Result<usize, TypeError> {
        Ok(1)
    }

    fn decode_reference(&self, encoded: &[u8], _: &mut [u8]) -> Result<(), TypeError> {
        Reference::decode(encoded).map(drop).map_err(|error| TypeError::Heap(error.into()))
    }
}

/// The types that a program might read `stored` as. It sees the size of an element, and can refuse a vast one.
pub fn memory_types(stored: &Datatype) -> impl Iterator<Item = Datatype> {
    let is_small = !stored.contains(&|part| part.size() > 1 << 16);
    let usual = [Datatype::native_f64(), Datatype::native_integer(4, Sign::Signed)];
    stored.to_memory().into_iter().chain(usual).filter(move |_| is_small)
}
