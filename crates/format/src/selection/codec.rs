//! Selections as bytes, for region references, virtual datasets and `H5Sencode`.
//!
//! The layouts are those of the format specification, VIII.A. An offset is never stored.

use super::combine::{Operator, STEP_LIMIT, combine_all};
use super::dataspace::{Dataspace, Kind, Placement, Selection};
use super::error::SelectionError;
use super::slab;
use super::slab::{Slab, Stripe};
use super::spans::SpanNode;
use crate::{Coords, Damage, Decoder, Encoder, Extent, FormatError, MAX_RANK, UNDEFINED, UNLIMITED, Widths};

type Result<T> = std::result::Result<T, FormatError>;

const WHAT: &str = "selection";

const NONE: u32 = 0;
const POINTS: u32 = 1;
const HYPERSLABS: u32 = 2;
const ALL: u32 = 3;

const REGULAR: u8 = 1;

/// The work allowed for joining a list of blocks. Writers list them apart and in order, which takes a few steps for
/// each number. Blocks that cross in many dimensions would take exponentially more.
const LEAST_STEPS: u64 = 1 << 14;
const STEPS_PER_NUMBER: u64 = 16;

/// What `H5Sencode` begins with: the dataspace message's type, and the version of its own framing.
const FRAME: [u8; 2] = [1, 0];

/// A release of HDF5 that changed how selections are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Vintage {
    /// Lists of points or blocks, in 32 bits.
    V18,
    /// Also regular hyperslabs, in 64 bits.
    V110,
    /// Everything, in as few bytes as the numbers need.
    V112,
}

fn width_for(largest: u64) -> u8 {
    match largest {
        ..=0xffff => 2,
        0x1_0000..=0xffff_ffff => 4,
        _ => 8,
    }
}

impl Dataspace {
    /// Writes the selection as stock HDF5 does under the version bounds `low` and `high`.
    pub fn encode_selection(&self, e: &mut Encoder<'_>, low: Vintage, high: Vintage) -> Result<()> {
        let rank = self.rank() as u32;
        let tree = self.tree().ok().flatten();
        let (kind, count, per_item) = match self.kind() {
            kind @ (Kind::None | Kind::All) => {
                e.u32(if kind == Kind::All { ALL } else { NONE }).u32(1).zeros(8);
                return Ok(());
            }
            Kind::Points => (POINTS, self.selected(), 1),
            Kind::Hyperslabs => (HYPERSLABS, tree.as_ref().map_or(UNLIMITED, |node| node.blocks), 2),
        };
        let largest = self.corners().into_iter().flat_map(|(_, high)| high).fold(count, u64::max);
        let regular: Option<Slab> = self.regular().map(|slab| slab.into_iter().map(Stripe::simplified).collect());
        let list_len = count.saturating_mul(u64::from(rank) * per_item * 4).saturating_add(8);
        let is_wide = largest.max(list_len) > u32::MAX.into();
        let vintage = match regular {
            _ if low == Vintage::V112 => low,
            Some(_) if is_wide || (low == Vintage::V110 && count >= 4) => Vintage::V110,
            None if is_wide => Vintage::V112,
            _ => Vintage::V18,
        };
        if vintage > high {
            return Err(FormatError::Unsupported("a selection this large, within these version bounds,"));
        }
        e.u32(kind);
        if let Some(slab) = regular.filter(|_| vintage != Vintage::V18) {
            // A count or block of all ones would be read as unlimited.
            let sizes = slab.iter().flat_map(|s| [s.start, s.stride, s.count.wrapping_add(1), s.block.wrapping_add(1)]);
            let width = if vintage == Vintage::V110 { 8 } else { width_for(sizes.fold(0, u64::max)) };
            match vintage {
                Vintage::V110 => e.u32(2).u8(REGULAR).u32(4 + rank * 32).u32(rank),
                _ => e.u32(3).u8(REGULAR).u8(width).u32(rank),
            };
            slab.iter().flat_map(|s| [s.start, s.stride, s.count, s.block]).for_each(|n| _ = e.uint_or_max(n, width));
            return Ok(());
        }
        let width = if vintage == Vintage::V18 { 4 } else { width_for(largest) };
        let numbers = count.saturating_mul(u64::from(rank) * per_item);
        FormatError::check_limit("the length of a selection's list", numbers, u32::MAX.into())?;
        match (vintage, kind) {
            (Vintage::V18, _) => e.u32(1).u32(0).u32(list_len as u32),
            (_, POINTS) => e.u32(2).u8(width),
            _ => e.u32(3).u8(0).u8(width),
        };
        e.u32(rank).uint(count, width);
        let blocks = tree.iter().flat_map(|node| (0..count).map(|number| node.block(number)));
        let corners = blocks.flat_map(|(low, high)| low.into_iter().chain(high));
        self.points().flatten().copied().chain(corners).for_each(|index| _ = e.uint(index, width));
        Ok(())
    }

    /// Reads a selection in `extent`. Without one, as in a virtual dataset's mapping, the extent is empty and has
    /// the selection's rank, or is null if the selection has none.
    pub fn decode_selection(d: &mut Decoder<'_>, extent: Option<Extent>) -> Result<Self> {
        Reader(&mut |len| d.bytes(len)).selection(extent, false)
    }

    /// The extent and the selection, as `H5Sencode` gives them.
    pub fn encode(&self, low: Vintage, high: Vintage) -> Result<Vec<u8>> {
        let extent = Encoder::collect(Widths::DEFAULT, |e| match self.extent() {
            Extent::Null => self.extent.encode(e),
            // Stock HDF5 keeps to version 1 of the message here, whatever the bounds.
            extent => {
                e.u8(1).u8(self.rank() as u8).u8((self.rank() > 0).into()).zeros(5);
                extent.dims().iter().chain(extent.max()).for_each(|&size| _ = e.u64(size));
            }
        });
        let mut out = Vec::new();
        let mut e = Encoder::new(&mut out, Widths::DEFAULT);
        e.bytes(&FRAME).u8(Widths::DEFAULT.length).u32(extent.len() as u32).bytes(&extent);
        self.encode_selection(&mut e, low, high)?;
        Ok(out)
    }

    /// The inverse of [`Self::encode`]. `H5Sdecode` is not told the length, so `take` yields the next so many
    /// bytes, and is asked only for those that the bytes before them promise.
    pub fn decode<'a>(take: &mut dyn FnMut(u64) -> Result<&'a [u8]>) -> Result<Self> {
        let mut reader = Reader(take);
        let [kind, version] = FRAME;
        reader.part(1)?.expect_u8("type", kind)?;
        reader.part(1)?.version(version..=version)?;
        let length = reader.width()?;
        let len = reader.uint(4)?;
        FormatError::check_limit("the length of a dataspace message", len, 8 + 3 * 8 * MAX_RANK as u64)?;
        let extent = Extent::decode(reader.0(len)?, Widths { length, ..Widths::DEFAULT })?;
        reader.selection(Some(extent), true)
    }
}

struct Reader<'r, 'a>(&'r mut dyn FnMut(u64) -> Result<&'a [u8]>);

fn invalid(field: &'static str, value: u64) -> FormatError {
    FormatError::invalid(WHAT, UNDEFINED, field, value)
}

fn refused(cause: SelectionError) -> FormatError {
    match cause {
        SelectionError::TooIrregular { .. } => FormatError::Unsupported("so irregular a selection"),
        SelectionError::ZeroStride { .. } => invalid("stride", 0),
        SelectionError::Overlap { stride, .. } => invalid("stride", stride),
        _ => FormatError::damaged(WHAT, UNDEFINED, Damage::Missing("end within 64 bits")),
    }
}

impl<'a> Reader<'_, 'a> {
    fn part(&mut self, len: u64) -> Result<Decoder<'a>> {
        Ok(Decoder::new(WHAT, self.0(len)?, Widths::DEFAULT))
    }

    fn uint(&mut self, width: u8) -> Result<u64> {
        self.part(width.into())?.uint(width)
    }

    fn width(&mut self) -> Result<u8> {
        match self.uint(1)? {
            width @ (2 | 4 | 8) => Ok(width as u8),
            width => Err(invalid("width of numbers", width)),
        }
    }

    /// Where nothing else shows the end of the bytes, `heeds_length` holds a list to the length that is stated for it.
    fn selection(&mut self, extent: Option<Extent>, heeds_length: bool) -> Result<Dataspace> {
        let kind = self.uint(4)? as u32;
        let version = self.uint(4)?;
        let mut most = u64::MAX;
        let (flags, width) = match (kind, version) {
            (NONE | POINTS | HYPERSLABS | ALL, 1) => {
                let (_reserved, stated) = (self.uint(4)?, self.uint(4)?);
                // Stock never reads the length, so other writers may leave it out.
                most = if heeds_length && stated > 0 { stated } else { most };
                (0, 4)
            }
            (POINTS, 2) => (0, self.width()?),
            (HYPERSLABS, 2) => (self.part(5)?.flags(REGULAR)?, 8),
            (HYPERSLABS, 3) => (self.part(1)?.flags(REGULAR)?, self.width()?),
            (NONE | POINTS | HYPERSLABS | ALL, ..=0xff) => {
                return Err(FormatError::Version { what: WHAT, addr: UNDEFINED, version: version as u8 });
            }
            (NONE | POINTS | HYPERSLABS | ALL, _) => return Err(invalid("version", version)),
            _ => return Err(invalid("type", kind.into())),
        };
        if let NONE | ALL = kind {
            let mut space = Dataspace::new(extent.unwrap_or(Extent::Null));
            space.selection = if kind == ALL { Selection::All } else { Selection::None };
            return Ok(space);
        }
        let rank = self.uint(4)? as usize;
        if !(1..=MAX_RANK).contains(&rank) || extent.as_ref().is_some_and(|extent| extent.rank() != rank) {
            return Err(invalid("rank", rank as u64));
        }
        let mut space = Dataspace::new(extent.unwrap_or_else(|| Extent::fixed(&Coords::from_elem(0, rank))));
        if flags == REGULAR {
            let mut d = self.part(4 * rank as u64 * u64::from(width))?;
            let mut stripe = || -> Result<Stripe> {
                let (start, stride) = (d.uint(width)?, d.uint(width)?);
                Ok(Stripe { start, stride, count: d.uint_or_max(width)?, block: d.uint_or_max(width)? })
            };
            let slab: Slab = (0..rank).map(|_| stripe()).collect::<Result<_>>()?;
            space.select_hyperslab(Operator::Set, &slab).map_err(refused)?;
            return Ok(space);
        }
        let count = self.uint(width)?;
        let per_item = if kind == POINTS { rank } else { 2 * rank };
        let len = count.checked_mul(per_item as u64 * u64::from(width)).filter(|len| *len <= most);
        let len = len.ok_or_else(|| invalid("count", count))?;
        let mut d = self.part(len)?;
        let numbers: Vec<u64> = (0..len / u64::from(width)).map(|_| d.uint(width)).collect::<Result<_>>()?;
        if kind == POINTS {
            space.select_points(Placement::Replace, &numbers).map_err(refused)?;
            return Ok(space);
        }
        let mut blocks = Vec::new();
        for (low, high) in numbers.chunks_exact(per_item).map(|corners| corners.split_at(rank)) {
            let side = |(&low, &high): (&u64, &u64)| match high.checked_sub(low) {
                Some(reach) if high < UNLIMITED - 1 => Ok(Stripe::solid(low, reach + 1)),
                _ => Err(invalid("block's end", high)),
            };
            let slab: Slab = low.iter().zip(high).map(side).collect::<Result<_>>()?;
            blocks.extend(slab::validate(&slab).and_then(|()| SpanNode::regular(&slab)).map_err(refused)?);
        }
        let steps = (LEAST_STEPS + STEPS_PER_NUMBER * numbers.len() as u64).min(STEP_LIMIT);
        space.selection = Selection::from_tree(combine_all(&blocks, Operator::Or, steps).map_err(refused)?, None);
        Ok(space)
    }
}

#[cfg(test)]
mod tests {
    use h5keel_judge::property::check;
    use proptest::array::uniform3;
    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::*;
    use crate::selection::model::selection;

    fn decode(bytes: &[u8]) -> Result<Dataspace> {
        let mut d = Decoder::new(WHAT, bytes, Widths::DEFAULT);
        Dataspace::decode(&mut |len| d.bytes(len))
    }

    #[test]
    fn a_later_version_is_not_called_damage() {
        let sound = Dataspace::new(Extent::fixed(&[4])).encode(Vintage::V18, Vintage::V18).unwrap();
        for at in [1, sound.len() - 12] {
            let mut bytes = sound.clone();
            bytes[at] = 4;
            assert!(matches!(decode(&bytes), Err(FormatError::Version { version: 4, .. })));
        }
    }

    #[test]
    fn every_vintage_decodes_and_damage_never_panics() {
        // Each vintage's bytes are cut short once, and overwritten in three places.
        let byte = prop_oneof![Just(0xff), any::<u8>()];
        let harm = (any::<Index>(), uniform3((any::<Index>(), byte)));
        check(400, (selection(), uniform3(harm)), |((dims, recipe), harms)| {
            let (space, _) = recipe.build(&dims);
            for (low, (cut, changes)) in [Vintage::V18, Vintage::V110, Vintage::V112].into_iter().zip(harms) {
                let mut bytes = space.encode(low, low).unwrap();
                let again = decode(&bytes).unwrap();
                assert_eq!((again.extent(), again.fingerprint()), (space.extent(), space.fingerprint()));
                assert!(decode(&bytes[..cut.index(bytes.len())]).is_err());
                for (at, byte) in changes {
                    *at.get_mut(&mut bytes) = byte;
                    _ = decode(&bytes).map(|space| space.bounds());
                }
            }
        });
    }
}
