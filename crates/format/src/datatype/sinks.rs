//! New collections of the global heap, as the places where a conversion puts variable-length data.

use super::convert::HeapSink;
use super::tree::TypeError;
use crate::Addr;
use crate::global_heap::{Builder, HeapId, Plan};

/// The collection that data claims to be in until it has a place. No real one can be there, inside the superblock.
pub const DETACHED: Addr = 1;

/// Only measures.
impl HeapSink for Plan {
    fn put(&mut self, bytes: &[u8]) -> Result<HeapId, TypeError> {
        self.check(bytes.len() as u64).map_err(|error| TypeError::Heap(Box::new(error)))?;
        Ok(HeapId { collection: DETACHED, ..self.push(bytes.len() as u64) })
    }
}

impl HeapSink for Builder {
    fn put(&mut self, bytes: &[u8]) -> Result<HeapId, TypeError> {
        Ok(self.push(bytes))
    }
}
