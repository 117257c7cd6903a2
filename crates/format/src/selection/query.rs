//! Questions about a selection's form. Coordinates are given without the offset.

use std::ops::Range;
use std::rc::Rc;

use super::dataspace::{Dataspace, Kind, Selection, bounded_like};
use super::error::Result;
use super::positions::Window;
use super::runs;
use super::slab::{Slab, Stripe};
use super::spans::{Memo, SpanNode};
use super::unlimited::Endless;
use crate::Coords;

/// The inclusive corners of a box.
type Block = (Coords, Coords);

impl SpanNode {
    /// Blocks are numbered in row-major order of their first corners.
    pub(super) fn block(&self, mut number: u64) -> Block {
        let mut block = Block::default();
        let mut node = self;
        while !node.is_unit() {
            let span = &node.spans[node.spans.partition_point(|span| span.blocks_before <= number) - 1];
            number -= span.blocks_before;
            let start = span.stripe.start + number / span.child.blocks * span.stripe.stride;
            block.extend([(start, start + span.stripe.block - 1)]);
            (number, node) = (number % span.child.blocks, &span.child);
        }
        block
    }

    /// The set moved to the origin, without the leading dimensions in which it has only one index.
    fn shape(self: &Rc<Self>) -> Result<Rc<Self>> {
        if !self.is_unit() && self.low[0] == self.high[0] {
            return self.spans[0].child.shape();
        }
        self.shifted(&self.low.iter().map(|low| low.wrapping_neg()).collect::<Coords>(), &mut Memo::default())
    }
}

impl Dataspace {
    /// The listed points, in order. There are none unless this is a point selection.
    pub fn points(&self) -> impl Iterator<Item = &[u64]> {
        self.points_from(0)
    }

    /// As [`Self::points`], but without the first `skipped`, which cost nothing.
    pub fn points_from(&self, skipped: usize) -> impl Iterator<Item = &[u64]> {
        let points = if let Selection::Points(points) = &self.selection { Some(points) } else { None };
        points.into_iter().flat_map(move |points| points.iter().skip(skipped))
    }

    /// A hyperslab selection as one regular hyperslab, if it is one: in the caller's own terms, if it was given so.
    pub fn regular(&self) -> Option<Slab> {
        match &self.selection {
            Selection::Unlimited(slab) => Some(Slab::clone(slab)),
            Selection::Hyperslabs(slabs) => slabs
                .given
                .clone()
                .or_else(|| Some(slabs.tree().as_ref()?.as_regular()?.into_iter().map(Stripe::simplified).collect())),
            _ => None,
        }
    }

    /// The hyperslab that the caller gave, whose blocks are listed apart even where they touch.
    fn given(&self) -> Option<&Slab> {
        if let Selection::Hyperslabs(slabs) = &self.selection { slabs.given.as_ref() } else { None }
    }

    /// How many blocks [`Self::blocks`] lists.
    pub fn block_count(&self) -> Result<u64> {
        match self.given() {
            Some(slab) => Ok(slab.iter().map(|stripe| stripe.count).product()),
            None => Ok(self.tree()?.map_or(0, |node| node.blocks)),
        }
    }

    /// The inclusive corners of some of the disjoint boxes that make up a bounded hyperslab selection.
    pub fn blocks(&self, numbers: Range<u64>) -> Result<impl Iterator<Item = (Coords, Coords)>> {
        let tree = self.tree()?;
        Ok((numbers.start..numbers.end.min(self.block_count()?)).filter_map(move |mut number| {
            let Some(slab) = self.given() else { return tree.as_ref().map(|node| node.block(number)) };
            let mut block: Block = slab.iter().map(|stripe| (stripe.start, stripe.start + stripe.block - 1)).unzip();
            for (dimension, stripe) in slab.iter().enumerate().rev() {
                block.0[dimension] += number % stripe.count * stripe.stride;
                block.1[dimension] += number % stripe.count * stripe.stride;
                number /= stripe.count;
            }
            Some(block)
        }))
    }

    /// Roughly how many maximal runs of consecutive positions are selected, when the whole extent is cut in
    /// such chunks. Points count as adjacent only if they also follow each other in the list.
    pub fn runs(&self, chunk: &[u64]) -> u64 {
        runs::estimate(self, chunk)
    }

    /// Returns the selection as an [`Endless`] one, if it has an unlimited count or block.
    pub fn endless(&self) -> Option<Endless> {
        Endless::of(self)
    }

    /// Whether any selected element lies in the box with these inclusive corners.
    pub fn meets_block(&self, low: &[u64], high: &[u64]) -> Result<bool> {
        let window: Window = low.iter().zip(high).map(|(&low, high)| low..high.saturating_add(1)).collect();
        let tree = match &self.selection {
            Selection::Points(points) => {
                return Ok(points.iter().any(|point| point.iter().zip(&window).all(|(i, range)| range.contains(i))));
            }
            Selection::Unlimited(slab) => {
                // If the box meets a stripe at all, it does so within one stride of where both have begun.
                let near = |(s, &low): (&Stripe, &u64)| Stripe::solid(low.max(s.start).saturating_add(s.stride) - 1, 1);
                bounded_like(slab, &SpanNode::regular(&slab.iter().zip(low).map(near).collect::<Slab>())?)?
            }
            _ => self.tree()?,
        };
        Ok(tree.is_some_and(|node| node.meets(&window)))
    }

    /// Whether moving one selection gives the other, in the same order. Leading dimensions with only one
    /// index are disregarded, so the ranks may differ.
    pub fn same_shape(&self, other: &Self) -> Result<bool> {
        let count = self.selected();
        if count != other.selected() || count <= 1 {
            return Ok(count == other.selected());
        }
        if let (Selection::Unlimited(a), Selection::Unlimited(b)) = (&self.selection, &other.selection) {
            return Ok(endless_shape(a).eq(endless_shape(b)));
        }
        let (listed, other) = if self.kind() == Kind::Points { (self, other) } else { (other, self) };
        if listed.kind() != Kind::Points {
            let shape = |space: &Self| space.tree()?.map(|node| node.shape()).transpose();
            return Ok(shape(listed)? == shape(other)?);
        }
        if other.kind() == Kind::Points {
            return Ok(same_steps(listed.points(), other.points()));
        }
        // Stock HDF5 compares block with block, and to it each point is a block.
        let tree = other.tree()?.filter(|node| node.blocks == count);
        Ok(tree.is_some_and(|node| same_steps(listed.points(), (0..count).map(|number| node.block(number).0))))
    }
}

/// The stripes of an unlimited hyperslab, less the leading ones that hold a single index. As in stock HDF5, the start
/// counts in the unlimited dimension only.
fn endless_shape(slab: &Slab) -> impl Iterator<Item = Stripe> {
    let start = |stripe: &Stripe| if stripe.is_unlimited() { stripe.start } else { 0 };
    let stripes = slab.iter().map(move |stripe| Stripe { start: start(stripe), ..stripe.simplified() });
    stripes.skip_while(|stripe| (stripe.count, stripe.block) == (1, 1))
}

/// Whether two equally long lists of points differ only by a move and by leading dimensions that never change.
fn same_steps(a: impl Iterator<Item = impl AsRef<[u64]>>, b: impl Iterator<Item = impl AsRef<[u64]>>) -> bool {
    let from_last = |point: &[u64], d: usize| point.iter().rev().nth(d).copied().unwrap_or(0);
    let mut moves = a.zip(b).map(|(a, b)| {
        let (a, b) = (a.as_ref(), b.as_ref());
        (0..a.len().max(b.len())).map(|d| from_last(a, d).wrapping_sub(from_last(b, d))).collect::<Coords>()
    });
    moves.next().is_none_or(|first| moves.all(|next| next == first))
}
