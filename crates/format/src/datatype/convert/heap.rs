//! Elements that lead to data elsewhere: sequences, variable-length strings and 1.12 references.
//!
//! In a file such an element is a 32-bit length and a global heap identifier, whose address is zero for a null one.
//! In memory it is a pointer. Both are followed through traits, so nothing here does I/O or is unsafe.

use rustc_hash::FxHashSet;

use super::batch::copy_padded;
use crate::datatype::properties::{POINTER, REFERENCE_HEADER};
use crate::datatype::tree::Result;
use crate::datatype::{Form, ReferenceKind, TypeError};
use crate::global_heap::HeapId;
use crate::{Damage, FormatError};

/// The heap that source elements in file form lead to.
pub trait HeapSource {
    /// Appends the object's bytes to `out`.
    fn get(&mut self, id: HeapId, out: &mut Vec<u8>) -> Result<()>;

    /// Whether this already bounds what one element leads to.
    fn is_bounded(&self) -> bool {
        false
    }
}

/// The heap as the sequences inside one element see it. If they could name the same objects freely, a small file
/// could hold exponentially much.
struct Nested<'a> {
    heap: &'a mut dyn HeapSource,
    seen: FxHashSet<HeapId>,
    repeated: usize,
}

impl Nested<'_> {
    const MOST_REPEATED: usize = 16 << 20;

    /// What an object counts for beyond its bytes.
    const OVERHEAD: usize = 256;
}

impl HeapSource for Nested<'_> {
    fn get(&mut self, id: HeapId, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        self.heap.get(id, out)?;
        if !self.seen.insert(id) {
            self.repeated += Self::OVERHEAD + out.len() - start;
        }
        if self.repeated > Self::MOST_REPEATED {
            let cause = Damage::Expansion(Self::MOST_REPEATED as u64);
            return Err(TypeError::Heap(
                FormatError::damaged("nested variable-length data", id.collection, cause).into(),
            ));
        }
        Ok(())
    }

    fn is_bounded(&self) -> bool {
        true
    }
}

/// The heap that destination elements in file form will lead to.
pub trait HeapSink {
    /// Stores an object, which may be empty. The collection must not be 0, which stands for null.
    fn put(&mut self, bytes: &[u8]) -> Result<HeapId>;
}

/// The program's memory. Whoever makes one vouches for the pointers in the elements that it is used with.
pub trait MemoryHeap {
    /// The bytes before the NUL at a pointer that is not null.
    fn string(&self, pointer: usize) -> &[u8];

    /// The bytes at a pointer that is not null.
    fn bytes(&self, pointer: usize, len: usize) -> &[u8];

    /// A copy of `bytes`, followed by a NUL if `terminated`, that the program will own.
    fn allocate(&self, bytes: &[u8], terminated: bool) -> Result<usize>;

    /// Appends an `H5R_ref_t` in the encoding of the specification's appendix on references, or nothing if it is null.
    fn encode_reference(&self, _reference: &[u8], _out: &mut Vec<u8>) -> Result<()> {
        Err(TypeError::Unsupported("converting an H5R_ref_t in this call"))
    }

    /// Makes an `H5R_ref_t` from an encoding, which may be followed by padding.
    fn decode_reference(&self, _encoded: &[u8], _reference: &mut [u8]) -> Result<()> {
        Err(TypeError::Unsupported("converting an H5R_ref_t in this call"))
    }
}

/// How a conversion reaches what elements lead to. The default reaches nothing, and suits types without heap data.
#[derive(Default)]
pub struct Heaps<'a> {
    pub memory: Option<&'a dyn MemoryHeap>,
    pub source: Option<&'a mut dyn HeapSource>,
    pub sink: Option<&'a mut dyn HeapSink>,
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

impl<'a> Heaps<'a> {
    fn memory(&self) -> Result<&'a dyn MemoryHeap> {
        self.memory.ok_or(TypeError::NoHeap("memory"))
    }

    /// Runs `convert` on the contents of one sequence.
    pub(super) fn inside(&mut self, convert: impl FnOnce(&mut Heaps<'_>) -> Result<()>) -> Result<()> {
        let Some(heap) = self.source.as_deref_mut().filter(|heap| !heap.is_bounded()) else { return convert(self) };
        let source = &mut Nested { heap, seen: FxHashSet::default(), repeated: 0 };
        let sink = self.sink.as_deref_mut().map(|sink| sink as _);
        convert(&mut Heaps { memory: self.memory, source: Some(source), sink })
    }

    /// Appends to `out` the `unit`s that a slot in file form counts, and returns how many. `None` for a null slot.
    fn fetch(&mut self, slot: &[u8], unit: usize, out: &mut Vec<u8>) -> Result<Option<usize>> {
        let (len, rest) = slot.split_at(4);
        let (address, index) = rest.split_at(rest.len() - 4);
        let len = number(len) as usize;
        let id = HeapId { collection: number(address), index: number(index) as u32 };
        if id.collection == 0 {
            return Ok(None);
        }
        if len > 0 {
            let start = out.len();
            let expected = len.saturating_mul(unit);
            self.source.as_mut().ok_or(TypeError::NoHeap("the source file"))?.get(id, out)?;
            if out.len() - start < expected {
                return Err(TypeError::HeapLength { collection: id.collection, expected, found: out.len() - start });
            }
            out.truncate(start + expected);
        }
        Ok(Some(len))
    }

    /// Puts `bytes` in the heap, and fills a slot in file form that counts them as `len` units.
    pub(super) fn store(&mut self, bytes: &[u8], len: usize, slot: &mut [u8]) -> Result<()> {
        TypeError::check_limit("the length of a variable-length element", len, u32::MAX as usize)?;
        let id = self.sink.as_mut().ok_or(TypeError::NoHeap("the destination file"))?.put(bytes)?;
        let index_at = slot.len() - 4;
        slot[..4].copy_from_slice(&(len as u32).to_le_bytes());
        copy_padded(&id.collection.to_le_bytes(), &mut slot[4..index_at], 0);
        slot[index_at..].copy_from_slice(&id.index.to_le_bytes());
        Ok(())
    }
}

/// What a variable-length element itself is.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    File,
    CString,
    /// An `hvl_t`.
    Counted,
}

fn word(bytes: &[u8], index: usize) -> usize {
    usize::from_ne_bytes(bytes.as_chunks::<POINTER>().0[index])
}

/// The number of elements and their bytes, or `None` for a null sequence.
pub(super) fn read_sequence<'a, 'h: 'a>(
    slot: Slot,
    src: &[u8],
    unit: usize,
    fetched: &'a mut Vec<u8>,
    heaps: &mut Heaps<'h>,
) -> Result<Option<(usize, &'a [u8])>> {
    Ok(match slot {
        Slot::File => heaps.fetch(src, unit, fetched)?.map(|len| (len, &fetched[..])),
        Slot::CString if word(src, 0) == 0 => None,
        Slot::CString => {
            let string = heaps.memory()?.string(word(src, 0));
            Some((string.len(), string))
        }
        Slot::Counted if word(src, 0) == 0 || word(src, 1) == 0 => None,
        Slot::Counted => {
            let (len, pointer) = (word(src, 0), word(src, 1));
            TypeError::check_limit("the length of a sequence", len, isize::MAX as usize / unit)?;
            Some((len, heaps.memory()?.bytes(pointer, len * unit)))
        }
    })
}

pub(super) fn write_sequence(slot: Slot, data: &[u8], len: usize, dst: &mut [u8], heaps: &mut Heaps<'_>) -> Result<()> {
    match slot {
        Slot::File => heaps.store(data, len, dst)?,
        Slot::CString => dst.copy_from_slice(&heaps.memory()?.allocate(data, true)?.to_ne_bytes()),
        Slot::Counted if len == 0 => {}
        Slot::Counted => {
            let pointer = heaps.memory()?.allocate(data, false)?;
            dst.copy_from_slice([len, pointer].map(usize::to_ne_bytes).as_flattened());
        }
    }
    Ok(())
}

const OBJECT: u8 = 2;
const REGION: u8 = 3;

/// A reference to an object in the same file is stored in the element. Any other has all but its header in the heap.
fn is_inline(encoded: &[u8]) -> bool {
    const EXTERNAL: u8 = 1;
    encoded[0] == OBJECT && encoded[1] & EXTERNAL == 0
}

/// Appends the reference's encoding, or nothing if it is null.
pub(super) fn read_reference(form: Form, src: &[u8], out: &mut Vec<u8>, heaps: &mut Heaps<'_>) -> Result<()> {
    match form {
        _ if src.iter().all(|&byte| byte == 0) => {}
        Form::Memory => heaps.memory()?.encode_reference(src, out)?,
        Form::File if is_inline(src) => out.extend_from_slice(src),
        Form::File => {
            let (header, slot) = src.split_at(REFERENCE_HEADER);
            out.extend_from_slice(header);
            if heaps.fetch(slot, 1, out)?.is_none() {
                out.clear();
            }
        }
    }
    Ok(())
}

/// [`read_reference`] for the older kinds. They do not give a region's rank, which is left as zero.
pub(super) fn read_old_reference(
    kind: ReferenceKind,
    src: &[u8],
    out: &mut Vec<u8>,
    heaps: &mut Heaps<'_>,
) -> Result<()> {
    let (address, index) =
        src.split_at(if kind == ReferenceKind::Object { src.len() } else { src.len().saturating_sub(4) });
    if number(address) == 0 {
        return Ok(());
    }
    out.extend([if kind == ReferenceKind::Object { OBJECT } else { REGION }, 0, address.len() as u8]);
    if kind == ReferenceKind::Object {
        out.extend_from_slice(address);
        return Ok(());
    }
    let id = HeapId { collection: number(address), index: number(index) as u32 };
    let selection = out.len() + address.len();
    heaps.source.as_mut().ok_or(TypeError::NoHeap("the source file"))?.get(id, out)?;
    let len = out.len().checked_sub(selection).ok_or(TypeError::HeapLength {
        collection: id.collection,
        expected: selection,
        found: out.len(),
    })?;
    out.splice(selection..selection, [len as u32, 0].into_iter().flat_map(u32::to_le_bytes));
    Ok(())
}

pub(super) fn write_reference(form: Form, encoded: &[u8], dst: &mut [u8], heaps: &mut Heaps<'_>) -> Result<()> {
    let Some((header, rest)) = encoded.split_at_checked(REFERENCE_HEADER) else { return Ok(()) };
    match form {
        Form::Memory => heaps.memory()?.decode_reference(encoded, dst)?,
        Form::File if is_inline(encoded) => copy_padded(encoded, dst, 0),
        Form::File => {
            dst[..REFERENCE_HEADER].copy_from_slice(header);
            heaps.store(rest, rest.len(), &mut dst[REFERENCE_HEADER..])?;
        }
    }
    Ok(())
}
