//! Variable-length data: in the file's global heap, or *detached*, on a rank that has not yet been given room for it.

use std::rc::Rc;

use h5keel_format::Addr;
use h5keel_format::datatype::{Conversion, DETACHED, HeapId, HeapSink, HeapSource, Heaps, TypeError};
use h5keel_format::global_heap::Collection;
use rustc_hash::FxHashMap;
use serde_bytes::ByteBuf;

use super::File;
use crate::error::{Error, Result};

const CACHED_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Collections {
    by_addr: FxHashMap<Addr, Rc<Collection>>,
    bytes: usize,
}

fn in_conversion(error: Error) -> TypeError {
    TypeError::Heap(Box::new(error))
}

impl File {
    /// One object of the global heap.
    pub fn heap_object(&self, id: HeapId, out: &mut Vec<u8>) -> Result<()> {
        if let Some(object) = self.state.borrow().regions.get(id) {
            out.extend_from_slice(object);
            return Ok(());
        }
        let mut cache = self.collections.borrow_mut();
        if !cache.by_addr.contains_key(&id.collection) {
            // A replay writes collections ahead of the commit. While one runs, nothing newer is asked for.
            let end = self.space.try_borrow().map_or(self.metadata.end.get(), |space| space.end());
            let collection = self
                .metadata
                .retry(&self.metadata.reader(end), |source| Ok(Collection::read(source, id.collection)?))?;
            if cache.bytes > CACHED_BYTES {
                *cache = Collections::default();
            }
            cache.bytes += collection.memory();
            cache.by_addr.insert(id.collection, Rc::new(collection));
        }
        out.extend_from_slice(cache.by_addr[&id.collection].get(id.index)?);
        Ok(())
    }
}

/// Reads the file's heap, and detached data by its number.
pub(super) struct Fetcher<'a, F> {
    pub file: &'a File,
    pub detached: F,
}

impl<F: FnMut(usize, &mut Vec<u8>) -> Option<Result<()>>> HeapSource for Fetcher<'_, F> {
    fn get(&mut self, id: HeapId, out: &mut Vec<u8>) -> Result<(), TypeError> {
        let detached = if id.collection == DETACHED { (self.detached)(id.index as usize, out) } else { None };
        detached.unwrap_or_else(|| self.file.heap_object(id, out)).map_err(in_conversion)
    }
}

/// Reads the file's heap, and data that is detached in `blobs`.
pub(super) fn with_blobs<'a>(file: &'a File, blobs: &'a [ByteBuf]) -> impl HeapSource + 'a {
    let detached = |index: usize, out: &mut Vec<u8>| {
        out.extend_from_slice(blobs.get(index)?);
        Some(Ok(()))
    };
    Fetcher { file, detached }
}

/// Detaches data. The function keeps it, and returns its number.
pub(super) struct Detacher<F>(pub F);

impl<F: FnMut(&[u8]) -> Result<usize>> HeapSink for Detacher<F> {
    fn put(&mut self, bytes: &[u8]) -> Result<HeapId, TypeError> {
        let index = (self.0)(bytes).map_err(in_conversion)?;
        let limit = TypeError::Limit {
            what: "the count of variable-length values between two collective calls",
            value: index,
            limit: u32::MAX as usize,
        };
        Ok(HeapId { collection: DETACHED, index: index.try_into().map_err(|_| limit)? })
    }
}

/// Moves what `elements` lead to into `sink`, and makes them lead there.
pub(super) fn relocate(
    relocation: &Conversion,
    elements: &mut [u8],
    source: &mut dyn HeapSource,
    sink: &mut dyn HeapSink,
) -> Result<()> {
    let (before, count) = (elements.to_vec(), elements.len() / relocation.src_size());
    Ok(relocation.run(count, &before, elements, &mut Heaps { memory: None, source: Some(source), sink: Some(sink) })?)
}
