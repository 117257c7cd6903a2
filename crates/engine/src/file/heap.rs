//! Variable-length data: in the file's global heap, or *detached*, on a rank that has not yet been given room for it.

use std::rc::Rc;

use h5keel_format::datatype::{Conversion, DETACHED, HeapId, HeapSink, HeapSource, Heaps, TypeError};
use h5keel_format::global_heap::Collection;
use serde_bytes::ByteBuf;

use super::owner::File;
use crate::error::{Error, Result};

fn in_conversion(error: Error) -> TypeError {
    TypeError::Heap(Box::new(error))
}

/// Appends one object of the global heap to `out`.
pub fn heap_object(file: &File, id: HeapId, out: &mut Vec<u8>) -> Result<()> {
    if let Some(object) = file.replica().regions.get(id) {
        out.extend_from_slice(object);
        return Ok(());
    }
    let mut cache = file.caches.collections.borrow_mut();
    if let Some(collection) = cache.get(&id.collection) {
        out.extend_from_slice(collection.get(id.index)?);
        return Ok(());
    }
    // A replay writes collections ahead of the commit. While one runs, nothing newer is asked for.
    let reader = file.metadata.reader(file.allocated_end());
    let collection = Rc::new(file.metadata.retry(&reader, |source| Ok(Collection::read(source, id.collection)?))?);
    cache.insert(id.collection, collection.clone(), collection.memory());
    out.extend_from_slice(collection.get(id.index)?);
    Ok(())
}

/// Reads the file's heap, and detached data by its number.
pub struct Fetcher<'a, F> {
    pub file: &'a File,
    pub detached: F,
}

impl<F: FnMut(usize, &mut Vec<u8>) -> Option<Result<()>>> HeapSource for Fetcher<'_, F> {
    fn get(&mut self, id: HeapId, out: &mut Vec<u8>) -> Result<(), TypeError> {
        let detached = if id.collection == DETACHED { (self.detached)(id.index as usize, out) } else { None };
        detached.unwrap_or_else(|| heap_object(self.file, id, out)).map_err(in_conversion)
    }
}

/// Reads the file's heap, and data that is detached in `blobs`.
pub fn with_blobs<'a>(file: &'a File, blobs: &'a [ByteBuf]) -> impl HeapSource + 'a {
    let detached = |index: usize, out: &mut Vec<u8>| {
        out.extend_from_slice(blobs.get(index)?);
        Some(Ok(()))
    };
    Fetcher { file, detached }
}

/// Detaches data. The function keeps it, and returns its number.
pub struct Detacher<F>(pub F);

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
pub fn relocate(
    relocation: &Conversion,
    elements: &mut [u8],
    source: &mut dyn HeapSource,
    sink: &mut dyn HeapSink,
) -> Result<()> {
    let before = elements.to_vec();
    let count = elements.len() / relocation.src_size();
    Ok(relocation.run(count, &before, elements, &mut Heaps { memory: None, source: Some(source), sink: Some(sink) })?)
}
