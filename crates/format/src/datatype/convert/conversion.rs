//! A planned conversion, which is a tree of steps, and how it runs.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::batch::{BLOCK, Batch, copy_padded};
use super::callbacks::{ExceptionHandler, UserConversion};
use super::heap::{Heaps, Slot, read_old_reference, read_reference, read_sequence, write_reference, write_sequence};
use super::{general, native};
use crate::datatype::properties::{LENGTH_AND_INDEX, REFERENCE_HEADER};
use crate::datatype::tree::Result;
use crate::datatype::{Class, Datatype, Form, ReferenceKind, StringPad, TypeError};

/// How elements of one type become elements of another.
#[derive(Clone)]
pub struct Conversion {
    pub(super) src_size: usize,
    pub(super) dst_size: usize,
    pub(super) step: Step,
    pub(super) written: Option<Rc<[Range<usize>]>>,
    pub(super) needs_background: bool,
}

#[derive(Clone)]
pub(super) enum Step {
    /// As many bytes as both sides have, and then zeros.
    Copy,
    Zero,
    Fast(native::FastLoop),
    General(Rc<general::General>, Option<Rc<dyn ExceptionHandler>>),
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
    Heap(Rc<Indirect>),
    User(Rc<dyn UserConversion>),
}

type ValueMap = FxHashMap<Box<[u8]>, Box<[u8]>>;

/// One member of a compound, or adjacent ones that are copied together.
pub(super) struct Part {
    pub(super) src_offset: usize,
    pub(super) dst_offset: usize,
    pub(super) conversion: Conversion,
}

impl Conversion {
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

    /// Converts packed elements on any thread, if this goes bit by bit and calls nothing of the program's.
    /// Casts and swaps of bytes are as quick as memory, and gain nothing by threads.
    pub fn portable(&self) -> Option<impl Fn(&[u8], &mut [u8]) + Sync> {
        let Step::General(general, None) = &self.step else { return None };
        let (general, src_stride, dst_stride) = (&**general, self.src_size, self.dst_size);
        Some(move |src: &[u8], dst: &mut [u8]| {
            let batch = Batch { count: src.len() / src_stride, src, src_stride, dst, dst_stride };
            general.apply(batch, None).expect("only a handler can fail");
        })
    }

    fn apply(&self, mut batch: Batch<'_>, heaps: &mut Heaps<'_>) -> Result<()> {
        let (src_size, dst_size) = (self.src_size, self.dst_size);
        match &self.step {
            Step::Copy if src_size == dst_size => native::copy(batch, src_size),
            Step::Copy => batch.pairs(src_size, dst_size).for_each(|(src, dst)| copy_padded(src, dst, 0)),
            Step::Zero => batch.pairs(0, dst_size).for_each(|(_, dst)| dst.fill(0)),
            Step::Fast(fast) => fast.apply(batch, src_size, dst_size),
            Step::General(general, handler) => general.apply(batch, handler.as_deref())?,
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
        let count = batch.count;
        let src_size = self.src_size;
        let dst_size = self.dst_size;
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

fn convert_string(src: &[u8], from: StringPad, dst: &mut [u8], to: StringPad) {
    let len = match from {
        StringPad::SpacePadded => src.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1),
        _ => src.iter().position(|&byte| byte == 0).unwrap_or(src.len()),
    };
    let room = dst.len() - usize::from(to == StringPad::NullTerminated);
    copy_padded(&src[..len.min(room)], dst, if to == StringPad::SpacePadded { b' ' } else { 0 });
}

/// The step for elements that lead to data in a heap.
pub(super) enum Indirect {
    Sequence {
        src: Slot,
        dst: Slot,
        base: Conversion,
    },
    Reference {
        src: Form,
        dst: Form,
    },
    /// To an `H5R_ref_t`, from one of the older kinds.
    OldReference(ReferenceKind),
}

fn check_slot(datatype: &Datatype, header: usize) -> Result<()> {
    TypeError::require(datatype.size() > header + LENGTH_AND_INDEX, "a heap identifier without an address")
}

impl Indirect {
    pub fn sequence(src: &Datatype, dst: &Datatype, base: Conversion) -> Result<Self> {
        let slot = |datatype: &Datatype| match datatype.class() {
            Class::VarString { form: Form::Memory, .. } => Ok(Slot::CString),
            Class::Sequence { form: Form::Memory, .. } => Ok(Slot::Counted),
            _ => check_slot(datatype, 0).map(|()| Slot::File),
        };
        Ok(Self::Sequence { src: slot(src)?, dst: slot(dst)?, base })
    }

    pub fn reference(src: &Datatype, from: Form, dst: &Datatype, to: Form) -> Result<Self> {
        check_slot(src, REFERENCE_HEADER)?;
        check_slot(dst, REFERENCE_HEADER)?;
        Ok(Self::Reference { src: from, dst: to })
    }

    pub fn apply<'a>(
        &self,
        mut pairs: impl Iterator<Item = (&'a [u8], &'a mut [u8])>,
        heaps: &mut Heaps<'_>,
    ) -> Result<()> {
        let mut fetched = Vec::new();
        let mut converted = Vec::new();
        pairs.try_for_each(|(src, dst)| {
            fetched.clear();
            dst.fill(0);
            match self {
                Self::Sequence { src: from, dst: to, base } => {
                    let Some((len, mut data)) = read_sequence(*from, src, base.src_size, &mut fetched, heaps)? else {
                        return Ok(());
                    };
                    if !base.is_identity() {
                        let bytes = len.saturating_mul(base.dst_size);
                        converted.clear();
                        converted.try_reserve(bytes).map_err(|_| TypeError::OutOfMemory(bytes))?;
                        converted.resize(bytes, 0);
                        heaps.inside(|heaps| base.run(len, data, &mut converted, heaps))?;
                        data = &converted;
                    }
                    write_sequence(*to, data, len, dst, heaps)
                }
                Self::OldReference(kind) => {
                    read_old_reference(*kind, src, &mut fetched, heaps)?;
                    write_reference(Form::Memory, &fetched, dst, heaps)
                }
                Self::Reference { src: from, dst: to } => {
                    read_reference(*from, src, &mut fetched, heaps)?;
                    write_reference(*to, &fetched, dst, heaps)
                }
            }
        })
    }
}
