//! Variable-length data: in the file's global heap, or *detached*, on a rank that has not yet been given room for it.

use std::rc::Rc;

use h5keel_format::Addr;
use h5keel_format::datatype::{
    Conversion, DETACHED, Datatype, HeapId, HeapSink, HeapSource, Heaps, Slot, TypeError, slots,
};
use h5keel_format::global_heap::Collection;
use rustc_hash::FxHashSet;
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
    out.extend_from_slice(collection(file, id.collection)?.get(id.index)?);
    Ok(())
}

/// A collection never changes, and none comes to lie where another began, so the cache outlasts commits.
pub fn collection(file: &File, addr: Addr) -> Result<Rc<Collection>> {
    let mut cache = file.caches.collections.borrow_mut();
    if let Some(collection) = cache.get(&addr) {
        return Ok(collection.clone());
    }
    // A replay writes collections ahead of the commit. While one runs, nothing newer is asked for.
    let read = file.metadata.read_uncached(file.allocated_end(), |source| Ok(Collection::read(source, addr)?));
    let collection = Rc::new(read?);
    cache.insert(addr, collection.clone(), collection.memory());
    Ok(collection)
}

/// Adds the heap objects that belong to `elements`, which are in file form, to `owned`.
pub fn list_owned(file: &File, datatype: &Datatype, elements: &[u8], owned: &mut FxHashSet<HeapId>) -> Result<()> {
    let mut each = |Slot { id, len, nested, is_owner }: Slot<'_>| {
        let is_new = is_owner && id.collection != DETACHED && owned.insert(id);
        let Some(base) = nested.filter(|_| is_new && len > 0) else { return Ok(()) };
        let collection = collection(file, id.collection)?;
        list_owned(file, base, collection.get(id.index)?.get(..len).unwrap_or_default(), owned)
    };
    elements.chunks_exact(datatype.size()).try_for_each(|element| slots(datatype, element, file.widths(), &mut each))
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
