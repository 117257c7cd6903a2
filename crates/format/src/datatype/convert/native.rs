//! Loops that the compiler vectorises: copies, byte swaps, and casts between the machine's own numbers.

use super::batch::Batch;
use crate::datatype::{Bits, ByteOrder, Class, Datatype, FloatFields};

pub(super) type Kernel = fn(Batch<'_>);

/// Applies `convert` to each element. The packed loop is apart so that it has no stride to hinder vectors.
#[inline(always)]
fn each<const S: usize, const D: usize>(batch: Batch<'_>, convert: impl Fn([u8; S]) -> [u8; D]) {
    if batch.is_packed(S, D) {
        let src = &batch.src.as_chunks::<S>().0[..batch.count];
        batch.dst.as_chunks_mut::<D>().0.iter_mut().zip(src).for_each(|(dst, src)| *dst = convert(*src));
    } else {
        batch.pairs(S, D).for_each(|(src, dst)| dst.copy_from_slice(&convert(src.as_chunks::<S>().0[0])));
    }
}

pub(super) fn copy(batch: Batch<'_>, size: usize) {
    if batch.is_packed(size, size) {
        let len = batch.count * size;
        return batch.dst[..len].copy_from_slice(&batch.src[..len]);
    }
    match size {
        1 => each::<1, 1>(batch, |bytes| bytes),
        2 => each::<2, 2>(batch, |bytes| bytes),
        4 => each::<4, 4>(batch, |bytes| bytes),
        8 => each::<8, 8>(batch, |bytes| bytes),
        16 => each::<16, 16>(batch, |bytes| bytes),
        _ => batch.pairs(size, size).for_each(|(src, dst)| dst.copy_from_slice(src)),
    }
}

fn reverse(batch: Batch<'_>, size: usize) {
    match size {
        1 => copy(batch, 1),
        2 => each(batch, |bytes| u16::from_le_bytes(bytes).to_be_bytes()),
        4 => each(batch, |bytes| u32::from_le_bytes(bytes).to_be_bytes()),
        8 => each(batch, |bytes| u64::from_le_bytes(bytes).to_be_bytes()),
        _ => batch.pairs(size, size).for_each(|(src, dst)| {
            dst.copy_from_slice(src);
            dst.reverse();
        }),
    }
}

/// A number that C has a type for, in either byte order.
#[derive(Clone, Copy, PartialEq)]
enum Scalar {
    Integer { size: usize, signed: bool },
    F32,
    F64,
    LongDouble,
}

/// The scalar, and whether its bytes are in the other order than the machine's.
fn scalar(datatype: &Datatype) -> Option<(Scalar, bool)> {
    let size = datatype.size();
    let bits = datatype.class().bits()?;
    let (scalar, precision) = match (datatype.class(), size) {
        (&Class::Integer { signed, .. }, 1 | 2 | 4 | 8) => (Scalar::Integer { size, signed }, 8 * size),
        (Class::Float { fields: FloatFields::F32, .. }, 4) => (Scalar::F32, 32),
        (Class::Float { fields: FloatFields::F64, .. }, 8) => (Scalar::F64, 64),
        (Class::Float { fields: fields @ FloatFields::LONG_DOUBLE, .. }, 16) => (Scalar::LongDouble, fields.end()),
        _ => return None,
    };
    (*bits == Bits::low(precision, bits.order) && bits.order != ByteOrder::Vax)
        .then_some((scalar, bits.order != ByteOrder::NATIVE))
}

/// Whether stock converts between these with a C cast. It calls such a conversion "hard", and rounds it as the
/// processor does. `has_half` says whether its compiler has a 16-bit float, and is asked only if that matters.
pub fn is_native_pair(src: &Datatype, dst: &Datatype, has_half: impl Fn() -> bool) -> bool {
    [src, dst].into_iter().all(|datatype| match datatype.class() {
        Class::Float { fields: FloatFields::F16, .. } => {
            *datatype == Datatype::float(FloatFields::F16, ByteOrder::NATIVE) && has_half()
        }
        Class::Complex(half) => matches!(scalar(half), Some((_, false))),
        _ => matches!(scalar(datatype), Some((_, false))),
    })
}

/// A conversion between two numbers that needs no work bit by bit.
#[derive(Clone)]
pub(super) enum FastLoop {
    /// The types differ only in byte order.
    Reverse,
    /// Both types are the machine's own.
    Cast(Kernel),
    /// A cast, with a change of byte order before or after it.
    Swapped(Swapped),
}

impl FastLoop {
    pub fn apply(&self, batch: Batch<'_>, src_size: usize, dst_size: usize) {
        match self {
            Self::Reverse => reverse(batch, src_size),
            Self::Cast(kernel) => kernel(batch),
            Self::Swapped(swapped) => swapped.apply(batch, src_size, dst_size),
        }
    }
}

/// Returns a fast loop between two numbers, if one gives the same values as stock.
pub(super) fn fast_loop(src: &Datatype, dst: &Datatype) -> Option<FastLoop> {
    if differ_only_in_order(src, dst) {
        return Some(FastLoop::Reverse);
    }
    let ((from, swap_src), (to, swap_dst)) = (scalar(src)?, scalar(dst)?);
    if !swap_src && !swap_dst {
        return kernel(from, to).map(FastLoop::Cast);
    }
    // Outside the machine's byte order stock has its own rounding and NaNs, so only exact casts will do.
    let kernel = match (from, to) {
        (Scalar::Integer { .. }, Scalar::Integer { .. })
        | (Scalar::Integer { size: ..=2, .. }, Scalar::F32)
        | (Scalar::Integer { size: ..=4, .. }, Scalar::F64) => kernel(from, to)?,
        (Scalar::F32, Scalar::F64) => widen_with_full_nan,
        _ => return None,
    };
    Some(FastLoop::Swapped(Swapped { swap_src, kernel, swap_dst }))
}

fn differ_only_in_order(src: &Datatype, dst: &Datatype) -> bool {
    let mut mirrored = src.class().clone();
    match mirrored.bits_mut() {
        Some(Bits { order: order @ ByteOrder::Little, offset: 0, .. }) => *order = ByteOrder::Big,
        Some(Bits { order: order @ ByteOrder::Big, offset: 0, .. }) => *order = ByteOrder::Little,
        _ => return false,
    }
    // Stock swaps without looking at signedness, so such a pair wraps where any other would saturate.
    if let (Class::Integer { signed, .. }, Class::Integer { signed: other, .. }) = (&mut mirrored, dst.class()) {
        *signed = *other;
    }
    src.size() == dst.size() && mirrored == *dst.class()
}

fn widen_with_full_nan(batch: Batch<'_>) {
    each(batch, |bytes| {
        let value = f64::from(f32::from_ne_bytes(bytes));
        (value.to_bits() | if value.is_nan() { u64::MAX >> 1 } else { 0 }).to_ne_bytes()
    });
}

/// A cast between two byte swaps, either of which may be absent.
#[derive(Clone, Copy)]
pub(super) struct Swapped {
    swap_src: bool,
    kernel: Kernel,
    swap_dst: bool,
}

impl Swapped {
    pub fn apply(&self, mut batch: Batch<'_>, src_size: usize, dst_size: usize) {
        const ELEMENTS: usize = 128;
        let (mut before, mut after) = ([0; 8 * ELEMENTS], [0; 8 * ELEMENTS]);
        for first in (0..batch.count).step_by(ELEMENTS) {
            let mut block = batch.part(first, ELEMENTS, 0, 0);
            if self.swap_src {
                reverse(Batch { dst: &mut before, dst_stride: src_size, ..block }, src_size);
                (block.src, block.src_stride) = (&before, src_size);
            }
            if self.swap_dst {
                (self.kernel)(Batch { dst: &mut after, dst_stride: dst_size, ..block });
                reverse(Batch { src: &after, src_stride: dst_size, ..block }, dst_size);
            } else {
                (self.kernel)(block);
            }
        }
    }
}

/// Stock's range check lets two values through to a C cast that is undefined for them: NaN, and the power of two that
/// an integer's maximum rounds up to. Programs see what the processor makes of those, and the x86 does not saturate.
pub(super) const CASTS_WRAP: bool = cfg!(target_arch = "x86_64");

/// `size` is in bytes.
pub(super) const fn nan_as_integer(size: usize, signed: bool) -> u64 {
    if CASTS_WRAP && (size == 8 || (size == 4 && signed)) { 1 << (8 * size - 1) } else { 0 }
}

/// Defines [`kernel`] from one rule for each pair of kinds.
macro_rules! kernels {
    ($($integer:ident),*) => {
        fn kernel(from: Scalar, to: Scalar) -> Option<Kernel> {
            kernels!(@from from, to, [$($integer),*], $($integer),*);
            $(if to == kernels!(@scalar $integer) {
                kernels!(@float from, Scalar::F32, f32, $integer);
                kernels!(@float from, Scalar::F64, f64, $integer);
            })*
            match (from, to) {
                (Scalar::F32, Scalar::F64) => kernels!(@cast f32, f64, f64::from),
                (Scalar::F64, Scalar::F32) => kernels!(@cast f64, f32, narrow),
                _ => None,
            }
        }
    };
    (@from $from:ident, $to:ident, $all:tt, $($src:ident),*) => {
        $(if $from == kernels!(@scalar $src) {
            kernels!(@integers $to, $src, $all);
            match $to {
                Scalar::F32 => return kernels!(@cast $src, f32, |value| value as f32),
                Scalar::F64 => return kernels!(@cast $src, f64, |value| value as f64),
                _ => {}
            }
        })*
    };
    (@integers $to:ident, $src:ident, [$($dst:ident),*]) => {
        $(if $to == kernels!(@scalar $dst) {
            // The range that both types hold, in the source's type.
            const LOW: $src = if ($dst::MIN as i128) < $src::MIN as i128 { $src::MIN } else { $dst::MIN as $src };
            const HIGH: $src = if $dst::MAX as i128 > $src::MAX as i128 { $src::MAX } else { $dst::MAX as $src };
            return kernels!(@cast $src, $dst, |value: $src| value.clamp(LOW, HIGH) as $dst);
        })*
    };
    (@float $from:ident, $scalar:expr, $src:ident, $dst:ident) => {
        if $from == $scalar {
            const NAN: $dst = nan_as_integer(size_of::<$dst>(), $dst::MIN != 0) as $dst;
            const WRAPS: bool = CASTS_WRAP && $dst::BITS > $src::MANTISSA_DIGITS;
            return kernels!(@cast $src, $dst, |value: $src| match value {
                _ if value.is_nan() => NAN,
                _ if WRAPS && value == $dst::MAX as $src => $dst::MIN,
                _ => value as $dst,
            });
        }
    };
    (@scalar $integer:ident) => { Scalar::Integer { size: size_of::<$integer>(), signed: $integer::MIN != 0 } };
    (@cast $src:ident, $dst:ident, $cast:expr) => {
        Some(|batch| each(batch, |bytes| $dst::to_ne_bytes($cast($src::from_ne_bytes(bytes)))))
    };
}

kernels!(i8, u8, i16, u16, i32, u32, i64, u64);

/// Stock gives infinity for anything past the largest float, even what would round to it.
#[inline(always)]
fn narrow(value: f64) -> f32 {
    (if value.abs() > f64::from(f32::MAX) { value * f64::INFINITY } else { value }) as f32
}
