//! The shape of a dataset or attribute, and the dataspace message (specification, IV.A.2.b).

use std::ops::Deref;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::codec::max_of_width;
use super::{Decoder, Encoder, FormatError, Widths};

/// One number for each dimension, slowest first.
pub type Coords = SmallVec<[u64; 4]>;

/// The maximum of a dimension that can grow without bound.
pub const UNLIMITED: u64 = u64::MAX;

pub const MAX_RANK: usize = 32;

const HAS_MAX: u8 = 1;
const HAS_PERMUTATION: u8 = 2;

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Extent {
    Null,
    Scalar,
    /// `max` is as long as `dims`, which has from 1 to [`MAX_RANK`] entries.
    Simple {
        dims: Coords,
        max: Coords,
    },
}

/// `SmallVec`'s own `clone` goes element by element, and takes several times as long.
impl Clone for Extent {
    #[inline]
    fn clone(&self) -> Self {
        match self {
            Self::Null => Self::Null,
            Self::Scalar => Self::Scalar,
            Self::Simple { dims, max } => Self::Simple { dims: Coords::from_slice(dims), max: Coords::from_slice(max) },
        }
    }
}

impl Extent {
    /// An extent that cannot grow. No dimensions make a scalar.
    pub fn fixed(dims: &[u64]) -> Self {
        if dims.is_empty() {
            Self::Scalar
        } else {
            Self::Simple { dims: Coords::from_slice(dims), max: Coords::from_slice(dims) }
        }
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.dims().len()
    }

    #[inline]
    pub fn dims(&self) -> &[u64] {
        if let Self::Simple { dims, .. } = self { dims } else { &[] }
    }

    #[inline]
    pub fn max(&self) -> &[u64] {
        if let Self::Simple { max, .. } = self { max } else { &[] }
    }

    /// The number of elements, unless it overflows.
    #[inline]
    pub fn elements(&self) -> Option<u64> {
        match self {
            Self::Null => Some(0),
            Self::Scalar => Some(1),
            Self::Simple { dims, .. } => {
                let product = dims.iter().try_fold(1_u64, |count, &dim| count.checked_mul(dim));
                product.or_else(|| dims.contains(&0).then_some(0))
            }
        }
    }

    pub fn decode(body: &[u8], widths: Widths) -> Result<Self, FormatError> {
        let mut d = Decoder::new("dataspace message", body, widths);
        let version = d.version(1..=2)?;
        let rank = d.u8()?;
        let flags = d.flags(HAS_MAX | HAS_PERMUTATION)?;
        let class = if version == 1 { d.skip(5).map(|()| rank.min(1))? } else { d.u8()? };
        match (class, usize::from(rank)) {
            (0 | 1, 0) => return Ok(Self::Scalar),
            (2, 0) => return Ok(Self::Null),
            (1, ..=MAX_RANK) => {}
            (..=2, _) => return Err(d.invalid("rank", rank)),
            _ => return Err(d.invalid("class", class)),
        }
        let dims: Coords = (0..rank).map(|_| d.length()).collect::<Result<_, _>>()?;
        let max: Coords = match flags & HAS_MAX {
            0 => dims.clone(),
            _ => (0..rank).map(|_| d.uint_or_max(widths.length)).collect::<Result<_, _>>()?,
        };
        if let Some((&dim, _)) = dims.iter().zip(&max).find(|&(dim, max)| dim > max || *dim == UNLIMITED) {
            return Err(d.invalid("dimension", dim));
        }
        Ok(Self::Simple { dims, max })
    }

    /// Version 2.
    #[inline]
    pub fn encode(&self, e: &mut Encoder<'_>) {
        let class = match self {
            Self::Scalar => 0,
            Self::Simple { .. } => 1,
            Self::Null => 2,
        };
        let max = self.stored_max(e.widths());
        e.bytes(&[2, self.rank() as u8, if max.is_empty() { 0 } else { HAS_MAX }, class]);
        for sizes in [self.dims(), max] {
            sizes.iter().for_each(|size| _ = e.uint_or_max(*size, e.widths().length));
        }
    }

    /// How many bytes [`Extent::encode`] writes.
    #[inline]
    pub fn encoded_len(&self, widths: Widths) -> usize {
        4 + (self.rank() + self.stored_max(widths).len()) * usize::from(widths.length)
    }

    /// As a maximum, a length of all ones would mean unlimited, so a fixed extent that has one stores no maxima.
    #[inline]
    fn stored_max(&self, widths: Widths) -> &[u64] {
        let Self::Simple { dims, max } = self else { return &[] };
        if dims.contains(&max_of_width(widths.length)) && dims == max { &[] } else { max }
    }
}

/// An extent whose copies are cheap. A scalar one, as most attributes have, takes no allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SharedExtent(Option<Rc<Extent>>);

impl From<Extent> for SharedExtent {
    #[inline]
    fn from(extent: Extent) -> Self {
        Self(if matches!(extent, Extent::Scalar) { None } else { Some(Rc::new(extent)) })
    }
}

impl Deref for SharedExtent {
    type Target = Extent;

    #[inline]
    fn deref(&self) -> &Extent {
        static SCALAR: Extent = Extent::Scalar;
        self.0.as_deref().unwrap_or(&SCALAR)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_fixed_dimension_stays_fixed() {
        let widths = Widths { offset: 2, length: 2 };
        let extent = Extent::fixed(&[3, 0xffff]);
        assert_eq!(Extent::decode(&Encoder::collect(widths, |e| extent.encode(e)), widths).unwrap(), extent);
    }

    #[test]
    fn the_length_of_a_message_is_known_beforehand() {
        for widths in [Widths { offset: 2, length: 2 }, Widths::DEFAULT] {
            for extent in [Extent::Null, Extent::Scalar, Extent::fixed(&[3, 4]), Extent::fixed(&[3, 0xffff])] {
                assert_eq!(extent.encoded_len(widths), Encoder::collect(widths, |e| extent.encode(e)).len());
            }
        }
    }
}
