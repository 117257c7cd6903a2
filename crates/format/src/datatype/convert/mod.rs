//! Converting elements from one datatype to another.
//!
//! A [`Conversion`] is planned once, as a tree of steps, and run on any number of elements. Every step works on
//! strided elements, so the members of a compound are converted where they lie, a cache-sized block at a time.

mod general;
mod heap;
mod native;
mod plan;
#[cfg(test)]
mod tests;
mod transform;

use std::ops::Range;
use std::rc::Rc;

pub use heap::{HeapId, HeapSink, HeapSource, Heaps, MemoryHeap};
pub use native::is_native_pair;
use rustc_hash::FxHashMap;
pub use transform::Transform;

use super::{Datatype, Result, StringPad, TypeError};

/// How many bytes of compounds are worked on at once, so that each member's pass finds them in the cache.
const BLOCK: usize = 16 * 1024;

/// A conversion function of the program's own.
pub trait UserConversion {
    /// Converts `count` packed elements. `dst` arrives holding the background.
    fn run(&self, count: usize, src: &[u8], dst: &mut [u8]) -> Result<()>;

    /// Whether the function reads what the destination held before.
    fn needs_background(&self) -> bool;
}

/// Offers functions to use in place of the built-in ones. It is asked about every pair of types that differ, members
/// and base types included.
pub trait Resolver {
    fn resolve(&self, src: &Datatype, dst: &Datatype) -> Option<Rc<dyn UserConversion>>;

    /// Who decides about the values of one numeric type that another cannot represent.
    fn exception_handler(&self, _src: &Datatype, _dst: &Datatype) -> Option<Rc<dyn ExceptionHandler>> {
        None
    }

    /// Whether the program's compiler has a 16-bit float, which then rounds and overflows as the other native types do.
    fn has_half(&self) -> bool {
        false
    }
}

/// Why a number cannot be converted exactly. The values are those of `H5T_conv_except_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exception {
    TooHigh = 0,
    TooLow = 1,
    Precision = 2,
    Truncated = 3,
    PositiveInfinity = 4,
    NegativeInfinity = 5,
    Nan = 6,
}

pub trait ExceptionHandler {
    /// Returns whether it has written `dst`. If not, that gets the usual value.
    fn handle(&self, exception: Exception, src: &[u8], dst: &mut [u8]) -> Result<bool>;
}

/// How elements of one type become elements of another.
#[derive(Clone)]
pub struct Conversion {
    src_size: usize,
    dst_size: usize,
    step: Step,
    written: Option<Rc<[Range<usize>]>>,
    needs_background: bool,
}

#[derive(Clone)]
enum Step {
    /// As many bytes as both sides have, and then zeros.
    Copy,
    Zero,
    Reverse,
    Native(native::Kernel),
    Swapped(native::Swapped),
    General(Rc<general::General>),
    String {
        src: StringPad,
        dst: StringPad,
    },
    Enum(Rc<ValueMap>),
    Members(Rc<[Part]>),
    Array {
        len: usize,
        base: Rc<Conversion>,
    },
    Heap(Rc<heap::Indirect>),
    User(Rc<dyn UserConversion>),
}

type ValueMap = FxHashMap<Box<[u8]>, Box<[u8]>>;

/// One member of a compound, or adjacent ones that are copied together.
struct Part {
    src_offset: usize,
    dst_offset: usize,
    conversion: Conversion,
}

/// At least one element on each side, at a fixed distance from one to the next.
struct Batch<'a> {
    count: usize,
    src: &'a [u8],
    src_stride: usize,
    dst: &'a mut [u8],
    dst_stride: usize,
}

impl<'a> Batch<'a> {
    fn is_packed(&self, src_size: usize, dst_size: usize) -> bool {
        self.count == 1 || (self.src_stride == src_size && self.dst_stride == dst_size)
    }

    #[inline]
    fn pairs(self, src_size: usize, dst_size: usize) -> impl Iterator<Item = (&'a [u8], &'a mut [u8])> {
        let pairs = self.src.chunks(self.src_stride).zip(self.dst.chunks_mut(self.dst_stride)).take(self.count);
        pairs.map(move |(src, dst)| (&src[..src_size], &mut dst[..dst_size]))
    }

    /// Up to `count` elements from the `first` on, each entered at an offset.
    fn part(&mut self, first: usize, count: usize, src_offset: usize, dst_offset: usize) -> Batch<'_> {
        Batch {
            count: count.min(self.count - first),
            src: &self.src[first * self.src_stride + src_offset..],
            dst: &mut self.dst[first * self.dst_stride + dst_offset..],
            ..*self
        }
    }
}

impl Conversion {
    /// The built-in conversion, for elements that the library holds. Between equal types they are copied whole, with
    /// their gaps. Data in heaps is always copied.
    pub fn new(src: &Datatype, dst: &Datatype) -> Result<Self> {
        plan::Planner { resolver: None, copies_gaps: true }.plan(src, dst)
    }

    /// The conversion to or from a program's buffer, preferring the functions that `resolver` offers. It never moves
    /// the gaps of a compound, even between equal types, because the program may keep fields of its own there.
    pub fn with(src: &Datatype, dst: &Datatype, resolver: &dyn Resolver) -> Result<Self> {
        plan::Planner { resolver: Some(resolver), copies_gaps: false }.plan(src, dst)
    }

    /// Copies elements and what they lead to, but not the gaps of compounds.
    pub fn of_members(datatype: &Datatype) -> Result<Self> {
        plan::Planner { resolver: None, copies_gaps: false }.plan(datatype, datatype)
    }

    /// Copies elements and moves what they lead to, at any depth, from the source heap to the destination's.
    pub fn relocating(datatype: &Datatype) -> Result<Self> {
        Self::new(datatype, datatype)
    }

    pub fn src_size(&self) -> usize {
        self.src_size
    }

    pub fn dst_size(&self) -> usize {
        self.dst_size
    }

    /// Whether running this only copies bytes.
    #[inline]
    pub fn is_identity(&self) -> bool {
        matches!(self.step, Step::Copy) && self.src_size == self.dst_size
    }

    /// The bytes of a destination element that are written, in order, or `None` for all of them.
    ///
    /// The rest are members that the source lacks, and gaps. In memory both must survive, for a gap may be a field
    /// that the program left out of its type. In a file only members matter: see [`Conversion::needs_background`].
    pub fn written(&self) -> Option<&[Range<usize>]> {
        self.written.as_deref()
    }

    /// Whether the result depends on what the destination's members held: the source lacks some of them, or a
    /// program's function asked to see them.
    pub fn needs_background(&self) -> bool {
        self.needs_background
    }

    /// Converts `count` packed elements, of any alignment. Bytes outside [`Conversion::written`] are left alone.
    pub fn run(&self, count: usize, src: &[u8], dst: &mut [u8], heaps: &mut Heaps<'_>) -> Result<()> {
        for (len, size) in [(src.len(), self.src_size), (dst.len(), self.dst_size)] {
            if count.checked_mul(size).is_none_or(|needed| needed > len) {
                return Err(TypeError::ShortBuffer { len, count, size });
            }
        }
        if count == 0 {
            return Ok(());
        }
        self.apply(Batch { count, src, src_stride: self.src_size, dst, dst_stride: self.dst_size }, heaps)
    }

    fn apply(&self, mut batch: Batch<'_>, heaps: &mut Heaps<'_>) -> Result<()> {
        let (src_size, dst_size) = (self.src_size, self.dst_size);
        match &self.step {
            Step::Copy if src_size == dst_size => native::copy(batch, src_size),
            Step::Copy => batch.pairs(src_size, dst_size).for_each(|(src, dst)| copy_padded(src, dst, 0)),
            Step::Zero => batch.pairs(0, dst_size).for_each(|(_, dst)| dst.fill(0)),
            Step::Reverse => native::reverse(batch, src_size),
            Step::Native(kernel) => kernel(batch),
            Step::Swapped(swapped) => swapped.apply(batch, src_size, dst_size),
            Step::General(general) => general.apply(batch)?,
            &Step::String { src: from, dst: to } => {
                batch.pairs(src_size, dst_size).for_each(|(src, dst)| convert_string(src, from, dst, to));
            }
            Step::Enum(values) => {
                for (src, dst) in batch.pairs(src_size, dst_size) {
                    // Stock gives all ones for a value that has no name.
                    copy_padded(values.get(src).map_or(&[], |value| value), dst, 0xff);
                }
            }
            Step::Members(parts) => {
                let block = (BLOCK / batch.src_stride.max(batch.dst_stride)).max(1);
                for first in (0..batch.count).step_by(block) {
                    for part in parts.iter() {
                        part.conversion.apply(batch.part(first, block, part.src_offset, part.dst_offset), heaps)?;
                    }
                }
            }
            Step::Array { len, base } if batch.is_packed(src_size, dst_size) => {
                base.run(batch.count * len, batch.src, batch.dst, heaps)?;
            }
            Step::Array { len, base } => {
                batch.pairs(src_size, dst_size).try_for_each(|(src, dst)| base.run(*len, src, dst, heaps))?;
            }
            Step::Heap(indirect) => indirect.apply(batch.pairs(src_size, dst_size), heaps)?,
            Step::User(function) => self.call(&**function, batch)?,
        }
        Ok(())
    }

    fn call(&self, function: &dyn UserConversion, mut batch: Batch<'_>) -> Result<()> {
        let (count, src_size, dst_size) = (batch.count, self.src_size, self.dst_size);
        if batch.is_packed(src_size, dst_size) {
            return function.run(count, &batch.src[..count * src_size], &mut batch.dst[..count * dst_size]);
        }
        let (mut packed_src, mut packed_dst) = (Vec::new(), Vec::new());
        for (src, dst) in batch.part(0, count, 0, 0).pairs(src_size, dst_size) {
            packed_src.extend_from_slice(src);
            packed_dst.extend_from_slice(dst);
        }
        function.run(count, &packed_src, &mut packed_dst)?;
        native::copy(Batch { src: &packed_dst, src_stride: dst_size, ..batch }, dst_size);
        Ok(())
    }
}

/// Copies what fits, and fills the rest of `dst`.
fn copy_padded(src: &[u8], dst: &mut [u8], fill: u8) {
    let (head, tail) = dst.split_at_mut(src.len().min(dst.len()));
    head.copy_from_slice(&src[..head.len()]);
    tail.fill(fill);
}

fn convert_string(src: &[u8], from: StringPad, dst: &mut [u8], to: StringPad) {
    let len = match from {
        StringPad::SpacePadded => src.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1),
        _ => src.iter().position(|&byte| byte == 0).unwrap_or(src.len()),
    };
    let room = dst.len() - usize::from(to == StringPad::NullTerminated);
    copy_padded(&src[..len.min(room)], dst, if to == StringPad::SpacePadded { b' ' } else { 0 });
}
