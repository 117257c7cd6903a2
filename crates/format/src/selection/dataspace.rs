//! An extent, the elements selected in it, and the offset that moves them.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::combine::Operator;
use super::error::{Result, SelectionError};
use super::hyperslabs::Hyperslabs;
use super::points::Points;
use super::slab;
use super::slab::{Slab, Stripe};
use super::spans::{Memo, SpanNode, Tree};
use crate::{Coords, Extent, SharedExtent, UNLIMITED};

/// How a selection is described.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    None,
    Points,
    Hyperslabs,
    All,
}

/// Where new points go in a selection's list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    Replace,
    Append,
    Prepend,
}

#[derive(Clone, Debug)]
pub(super) enum Selection {
    None,
    All,
    /// At least one.
    Points(Rc<Points>),
    Hyperslabs(Rc<Hyperslabs>),
    /// A hyperslab with one unlimited count or block.
    Unlimited(Rc<Slab>),
}

impl Selection {
    pub fn from_tree(tree: Tree, given: Option<Slab>) -> Self {
        if tree.is_none() { Self::None } else { Self::Hyperslabs(Rc::new(Hyperslabs::new(tree, given))) }
    }
}

/// The selected elements, with the offset applied.
pub(super) enum Elements {
    Empty,
    Points(Rc<Points>),
    Tree(Rc<SpanNode>),
}

/// Clones share their selection until one of them changes it.
#[derive(Clone, Debug)]
pub struct Dataspace {
    pub(super) extent: SharedExtent,
    pub(super) selection: Selection,
    /// One for each dimension, unless all are zero. It moves points and hyperslabs, but not "all".
    offset: Option<Rc<[i64]>>,
}

impl Dataspace {
    /// Everything is selected.
    pub fn new(extent: impl Into<SharedExtent>) -> Self {
        Self { extent: extent.into(), selection: Selection::All, offset: None }
    }

    pub fn extent(&self) -> &Extent {
        &self.extent
    }

    pub fn into_extent(self) -> SharedExtent {
        self.extent
    }

    /// Empty for a scalar or null extent.
    pub fn dims(&self) -> &[u64] {
        self.extent.dims()
    }

    pub fn rank(&self) -> usize {
        self.extent.rank()
    }

    /// The selection and the offset stay, unless they have coordinates of another rank: then all is selected.
    pub fn set_extent(&mut self, extent: Extent) {
        if extent.rank() != self.rank() {
            self.clear_offset();
            if !matches!(self.selection, Selection::None) {
                self.select_all();
            }
        }
        self.extent = extent.into();
    }

    pub fn clear_offset(&mut self) {
        self.offset = None;
    }

    pub fn set_offset(&mut self, offset: &[i64]) -> Result<()> {
        self.check_coordinates(offset.len())?;
        self.offset = offset.iter().any(|step| *step != 0).then(|| offset.into());
        Ok(())
    }

    /// Takes another dataspace's selection and offset.
    pub fn select_like(&mut self, other: &Self) -> Result<()> {
        if self.rank() == other.rank() {
            self.offset.clone_from(&other.offset);
        } else if !matches!(other.selection, Selection::None | Selection::All) {
            return Err(SelectionError::Rank { selection: other.rank(), extent: self.rank() });
        }
        self.selection = other.selection.clone();
        Ok(())
    }

    pub fn kind(&self) -> Kind {
        match &self.selection {
            Selection::None => Kind::None,
            Selection::All => Kind::All,
            Selection::Points(_) => Kind::Points,
            Selection::Hyperslabs(slabs) if slabs.tree().is_none() => Kind::None,
            Selection::Hyperslabs(_) | Selection::Unlimited(_) => Kind::Hyperslabs,
        }
    }

    pub fn is_unlimited(&self) -> bool {
        matches!(self.selection, Selection::Unlimited(_))
    }

    /// How many elements are selected: [`UNLIMITED`] if they have no end, or are too many to count.
    pub fn selected(&self) -> u64 {
        match &self.selection {
            Selection::None => 0,
            Selection::All => self.extent.elements().unwrap_or(UNLIMITED),
            Selection::Points(points) => points.len(),
            Selection::Hyperslabs(slabs) => slabs.tree().as_ref().map_or(0, |node| node.elements),
            Selection::Unlimited(_) => UNLIMITED,
        }
    }

    pub fn select_none(&mut self) {
        self.selection = Selection::None;
    }

    pub fn select_all(&mut self) {
        self.selection = Selection::All;
    }

    /// Selects one box and nothing else. The box of a scalar is its element.
    ///
    /// # Panics
    /// If the box has the wrong rank, or its end or size overflows. Use [`Self::select_hyperslab`] for unchecked values.
    pub fn select_block(&mut self, start: &[u64], count: &[u64]) {
        if self.rank() == 0 {
            return self.select_all();
        }
        let slab: Slab = start.iter().zip(count).map(|(&start, &count)| Stripe::solid(start, count)).collect();
        self.select_hyperslab(Operator::Set, &slab).expect("the caller has checked the box");
    }

    /// Selects some `runs` of one dimension, and nothing else. They must ascend without overlap, and none may be empty.
    pub fn select_runs(&mut self, runs: impl Iterator<Item = Range<u64>>) -> Result<()> {
        self.check_coordinates(1)?;
        SpanNode::of_runs(runs).map(|tree| self.selection = Selection::from_tree(tree, None))
    }

    /// `coords` holds the points one after another. They need not lie in the extent yet.
    pub fn select_points(&mut self, placement: Placement, coords: &[u64]) -> Result<()> {
        let rank = self.rank();
        self.check_coordinates(coords.len().checked_rem(rank).filter(|&odd| odd > 0).unwrap_or(rank))?;
        match (&mut self.selection, placement) {
            (Selection::Points(points), Placement::Append) => Rc::make_mut(points).append(coords),
            (Selection::Points(points), Placement::Prepend) => Rc::make_mut(points).prepend(coords),
            _ if coords.is_empty() => self.select_none(),
            _ => {
                let mut points = Points::new(rank);
                points.append(coords);
                self.selection = Selection::Points(Rc::new(points));
            }
        }
        Ok(())
    }

    /// The hyperslab need not lie in the extent yet. On failure the selection is as it was.
    pub fn select_hyperslab(&mut self, operator: Operator, slab: &[Stripe]) -> Result<()> {
        self.check_coordinates(slab.len())?;
        slab::validate(slab)?;
        if slab.iter().any(Stripe::is_empty) {
            if !operator.keeps_first_alone() {
                self.select_none();
            }
            return Ok(());
        }
        let unlimited = slab.iter().any(Stripe::is_unlimited);
        if matches!(&self.selection, Selection::Hyperslabs(slabs) if slabs.is_empty_before(operator)) {
            self.select_none();
        }
        // As in stock HDF5, "all" is here taken to hold every hyperslab, even one that leaves the extent.
        match (&self.selection, operator) {
            (Selection::None, Operator::And | Operator::NotB) | (Selection::All, Operator::Or) => {}
            (Selection::All, Operator::NotA) => self.select_none(),
            (_, Operator::Set) | (Selection::None, _) | (Selection::All, Operator::And) => {
                self.selection = match unlimited {
                    true => Selection::Unlimited(Rc::new(slab.into())),
                    false => Selection::from_tree(SpanNode::regular(slab)?, Some(Slab::from_slice(slab))),
                };
            }
            (Selection::Points(_), _) => return Err(SelectionError::PointsWithHyperslab),
            _ if !unlimited => self.apply(operator, SpanNode::regular(slab)?)?,
            (_, Operator::And | Operator::NotB) => self.apply(operator, bounded_like(slab, &self.tree()?)?)?,
            _ => return Err(SelectionError::Unlimited),
        }
        Ok(())
    }

    /// Combines this selection with another's. Offsets play no part.
    pub fn select_combined(&mut self, operator: Operator, other: &Self) -> Result<()> {
        self.check_coordinates(other.rank())?;
        match &other.selection {
            Selection::Unlimited(slab) => self.select_hyperslab(operator, slab),
            _ => self.apply(operator, other.tree()?),
        }
    }

    fn apply(&mut self, operator: Operator, operand: Tree) -> Result<()> {
        let base = match &mut self.selection {
            Selection::Hyperslabs(slabs) => return Rc::make_mut(slabs).apply(operator, operand),
            Selection::Unlimited(slab) if !operator.keeps_first_alone() => bounded_like(slab, &operand)?,
            _ => self.tree()?,
        };
        let mut slabs = Hyperslabs::new(base, None);
        slabs.apply(operator, operand)?;
        self.selection = Selection::Hyperslabs(Rc::new(slabs));
        Ok(())
    }

    pub(super) fn check_coordinates(&self, rank: usize) -> Result<()> {
        match self.rank() {
            0 => Err(SelectionError::NoCoordinates),
            extent if extent != rank => Err(SelectionError::Rank { selection: rank, extent }),
            _ => Ok(()),
        }
    }

    /// The selection as a set, without the offset.
    pub(super) fn tree(&self) -> Result<Tree> {
        match &self.selection {
            Selection::All if *self.extent != Extent::Null => {
                SpanNode::regular(&self.dims().iter().map(|&size| Stripe::solid(0, size)).collect::<Slab>())
            }
            Selection::None | Selection::All => Ok(None),
            Selection::Hyperslabs(slabs) => Ok(slabs.tree().clone()),
            Selection::Points(_) => Err(SelectionError::PointsWithHyperslab),
            Selection::Unlimited(_) => Err(SelectionError::Unlimited),
        }
    }

    pub(super) fn elements(&self) -> Result<Elements> {
        let mut moved = Cow::Borrowed(self);
        if let Some(offset) = &self.offset {
            moved.to_mut().shift(offset)?;
        }
        match &moved.selection {
            Selection::Points(points) => Ok(Elements::Points(points.clone())),
            _ => Ok(moved.tree()?.map_or(Elements::Empty, Elements::Tree)),
        }
    }

    /// Moves points and hyperslabs for good, leaving the offset as it is.
    pub fn shift(&mut self, by: &[i64]) -> Result<()> {
        if by.iter().all(|&step| step == 0) || self.corners_moved(by)?.is_none() {
            return Ok(());
        }
        let by: Coords = by.iter().map(|&step| step as u64).collect();
        let moved = |slab: &Slab| -> Slab {
            slab.iter().zip(&by).map(|(s, &step)| Stripe { start: s.start.wrapping_add(step), ..*s }).collect()
        };
        match &mut self.selection {
            Selection::None | Selection::All => {}
            Selection::Points(points) => Rc::make_mut(points).shift(&by),
            Selection::Unlimited(slab) => *slab = Rc::new(moved(slab)),
            Selection::Hyperslabs(slabs) => {
                let tree = slabs.tree().as_ref().map(|node| node.shifted(&by, &mut Memo::default())).transpose()?;
                self.selection = Selection::from_tree(tree, slabs.given.as_ref().map(moved));
            }
        }
        Ok(())
    }

    /// The selection, if it is one box that no offset moves.
    pub(super) fn solid(&self) -> Option<&SpanNode> {
        let Selection::Hyperslabs(slabs) = &self.selection else { return None };
        slabs.tree().as_deref().filter(|node| node.blocks == 1 && self.offset.is_none())
    }

    /// The row-major place of the first selected element, if the selection is known to be one run from there on.
    pub fn first_of_run(&self) -> Option<u64> {
        self.extent.elements()?;
        if matches!(self.selection, Selection::All) {
            return Some(0);
        }
        let node = self.solid().filter(|node| node.high.iter().zip(self.dims()).all(|(index, size)| index < size))?;
        let place =
            |corner: &[u64]| corner.iter().zip(self.dims()).fold(0, |place, (index, size)| place * size + index);
        Some(place(&node.low)).filter(|first| place(&node.high) - first + 1 == node.elements)
    }

    /// The bounding box without the offset.
    pub(super) fn corners(&self) -> Option<(Coords, Coords)> {
        match &self.selection {
            Selection::All if self.selected() > 0 => {
                let mut high = Coords::from_slice(self.dims());
                high.iter_mut().for_each(|size| *size -= 1);
                Some((Coords::from_elem(0, high.len()), high))
            }
            Selection::None | Selection::All => None,
            Selection::Points(points) => Some((points.low.clone(), points.high.clone())),
            Selection::Hyperslabs(slabs) => {
                slabs.tree().as_ref().map(|node| (Coords::from_slice(&node.low), Coords::from_slice(&node.high)))
            }
            Selection::Unlimited(slab) => {
                Some(slab.iter().map(|s| (s.start, if s.is_unlimited() { UNLIMITED } else { s.end() - 1 })).unzip())
            }
        }
    }

    fn corners_moved(&self, by: &[i64]) -> Result<Option<(Coords, Coords)>> {
        let Some((mut low, mut high)) = self.corners() else { return Ok(None) };
        let by = if matches!(self.selection, Selection::All) { &[] } else { by };
        for (dimension, &step) in by.iter().enumerate().filter(|&(_, &step)| step != 0) {
            for index in [&mut low[dimension], &mut high[dimension]] {
                if *index != UNLIMITED || !self.is_unlimited() {
                    let moved = index.checked_add_signed(step).filter(|&moved| moved != UNLIMITED);
                    let index_moved = i128::from(*index) + i128::from(step);
                    *index = moved.ok_or(SelectionError::Offset { dimension, index: index_moved })?;
                }
            }
        }
        Ok(Some((low, high)))
    }

    /// As [`Self::bounds`], but fails if the offset moves an element below zero.
    pub fn checked_bounds(&self) -> Result<Option<(Coords, Coords)>> {
        self.offset.as_ref().map_or_else(|| Ok(self.corners()), |offset| self.corners_moved(offset))
    }

    /// The inclusive corners of the bounding box, with the offset applied. `None` if nothing is selected,
    /// or if the offset moves an element below zero, which [`Self::check_within`] reports.
    pub fn bounds(&self) -> Option<(Coords, Coords)> {
        self.checked_bounds().ok().flatten()
    }

    /// Checks that every selected element, with the offset applied, lies in an extent of `dims`.
    /// An empty selection lies in any extent, whatever its rank.
    pub fn check_within(&self, dims: &[u64]) -> Result<()> {
        let below = |high: &[u64]| high.len() == dims.len() && high.iter().zip(dims).all(|(index, size)| index < size);
        if matches!(self.selection, Selection::All) && self.dims() == dims
            || self.solid().is_some_and(|it| below(&it.high))
        {
            return Ok(());
        }
        let Some((_, high)) = self.checked_bounds()? else { return Ok(()) };
        if high.len() != dims.len() {
            return Err(SelectionError::Rank { selection: high.len(), extent: dims.len() });
        }
        if self.is_unlimited() {
            return Err(SelectionError::Unlimited);
        }
        match high.iter().zip(dims).enumerate().find(|(_, (index, size))| index >= size) {
            Some((dimension, (&index, &size))) => Err(SelectionError::Outside { dimension, index, size }),
            None => Ok(()),
        }
    }

    /// A hash of the selected coordinates and their order, the same on every machine. Hyperslabs and "all"
    /// that hold the same elements agree however they were built; a point list agrees only with its like.
    pub fn fingerprint(&self) -> u64 {
        match self.elements() {
            Ok(Elements::Empty) => 0,
            Ok(Elements::Tree(node)) => xxh3_64(&node.hash.to_le_bytes()),
            Ok(Elements::Points(points)) => {
                let mut hash = Xxh3Default::new();
                hash.update(&[self.rank() as u8]);
                points.iter().flatten().for_each(|index| hash.update(&index.to_le_bytes()));
                hash.digest()
            }
            // No transfer accepts such a selection.
            Err(_) => u64::MAX,
        }
    }

    /// The coordinates of a row-major place in the extent.
    pub fn coords_of(&self, mut place: u64) -> Coords {
        let mut coords = Coords::from_slice(self.dims());
        for index in coords.iter_mut().rev() {
            (place, *index) = (place / *index, place % *index);
        }
        coords
    }

    /// Returns a copy whose selection has been moved by the offset, and whose offset is zero.
    pub fn with_offset_applied(&self) -> Result<Self> {
        let mut moved = self.clone();
        moved.shift(self.offset.as_deref().unwrap_or_default())?;
        moved.clear_offset();
        Ok(moved)
    }
}

/// An unlimited hyperslab, cut off somewhere past the end of `other`.
pub(super) fn bounded_like(slab: &[Stripe], other: &Tree) -> Result<Tree> {
    let Some(other) = other else { return Ok(None) };
    let slab: Slab = slab.iter().zip(&other.high).map(|(stripe, high)| stripe.reaching(high + 1)).collect();
    slab::validate(&slab)?;
    SpanNode::regular(&slab)
}
