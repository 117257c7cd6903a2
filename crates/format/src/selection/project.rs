//! Carrying part of one selection over to another that is paired with it, element by element.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::combine::{Operator, STEP_LIMIT, combine, combine_all};
use super::dataspace::{Dataspace, Kind, Placement, Selection};
use super::error::{Result, SelectionError};
use super::sequences::Sequences;
use super::slab::{Slab, Stripe};
use super::spans::{Builder, Memo, Span, SpanNode, Tree};
use crate::{Coords, Extent};

impl Dataspace {
    /// Pairs the k-th element selected here with the k-th of `target`, and returns `target`'s extent with the
    /// partners of those that `part` also selects. Offsets play no part.
    pub fn project(&self, part: &Self, target: &Self) -> Result<Self> {
        if self.selected() != target.selected() {
            return Err(SelectionError::Projection { from: self.selected(), to: target.selected() });
        }
        if self.rank() != part.rank() {
            return Err(SelectionError::Rank { selection: part.rank(), extent: self.rank() });
        }
        let mut result = Self::new(target.extent().clone());
        result.select_none();
        if part.kind() == Kind::All {
            result.selection = target.selection.clone();
        } else if let Some(moved) = self.project_by_moving(part, target)? {
            result.selection = Selection::from_tree(moved, None);
        } else if target.kind() == Kind::Points {
            for ordinals in self.ordinals_in(part)? {
                for point in target.points_from(ordinals.start as usize).take(ordinals.count()) {
                    result.select_points(Placement::Append, point)?;
                }
            }
        } else if let Some(whole) = target.tree()? {
            if self.kind() == Kind::Points && target.rank() > 0 {
                // As in stock HDF5, the partners of points are points.
                for ordinal in self.ordinals_in(part)?.into_iter().flatten() {
                    let single = whole.slice(ordinal..ordinal + 1)?;
                    single.map_or(Ok(()), |node| result.select_points(Placement::Append, &node.low))?;
                }
                return Ok(result);
            }
            let slices = self.ordinals_in(part)?.into_iter().filter_map(|ordinals| whole.slice(ordinals).transpose());
            result.selection = match combine_all(&slices.collect::<Result<Vec<_>>>()?, Operator::Or, STEP_LIMIT)? {
                Some(node) if node.is_unit() => Selection::All,
                tree => Selection::from_tree(tree, None),
            };
        }
        Ok(result)
    }

    /// Selects in `extent` the elements that have the same row-major places, in the same order, as those selected
    /// here with the offset applied.
    pub fn reshaped(&self, extent: &Extent) -> Result<Self> {
        let mut result = Self::new(extent.clone());
        let size = result.selected();
        if self.kind() == Kind::All && self.selected() == size {
            return Ok(result);
        }
        let whole = result.tree()?;
        let mut slices = Vec::new();
        result.select_none();
        for places in Sequences::new(self)? {
            let outside = SelectionError::PastEnd { place: places.end - 1, size };
            let whole = whole.as_ref().filter(|_| places.end <= size).ok_or(outside)?;
            if extent.rank() == 0 {
                result.select_all();
            } else if self.kind() == Kind::Points {
                for place in places {
                    result.select_points(Placement::Append, &result.coords_of(place))?;
                }
            } else if slices.len() as u64 >= STEP_LIMIT {
                return Err(SelectionError::TooIrregular { limit: STEP_LIMIT });
            } else {
                slices.extend(whole.slice(places)?);
            }
        }
        if !slices.is_empty() {
            result.selection = Selection::from_tree(combine_all(&slices, Operator::Or, STEP_LIMIT)?, None);
        }
        Ok(result)
    }

    /// The answer in time independent of the selections' size, if `target` is just this selection moved.
    fn project_by_moving(&self, part: &Self, target: &Self) -> Result<Option<Tree>> {
        let (Ok(Some(from)), Ok(Some(to)), Ok(part)) = (self.tree(), target.tree(), part.tree()) else {
            return Ok(None);
        };
        if self.rank() == 0 || self.rank() != target.rank() || !self.same_shape(target)? {
            return Ok(None);
        }
        let by: Coords = to.low.iter().zip(&from.low).map(|(to, from)| to.wrapping_sub(*from)).collect();
        let common = combine(&Some(from), Operator::And, &part, STEP_LIMIT)?;
        common.map(|node| node.shifted(&by, &mut Memo::default())).transpose().map(Some)
    }

    /// The ordinals of the elements that `part` also selects, ascending.
    fn ordinals_in(&self, part: &Self) -> Result<Vec<Range<u64>>> {
        let mut ranges: Vec<Range<u64>> = Vec::new();
        let mut found = |range: Range<u64>| match ranges.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end,
            _ => ranges.push(range),
        };
        let listed: FxHashSet<&[u64]> = part.points().collect();
        if self.kind() == Kind::Points {
            for (ordinal, point) in (0..).zip(self.points()) {
                if if listed.is_empty() { part.meets_block(point, point)? } else { listed.contains(point) } {
                    found(ordinal..ordinal + 1);
                }
            }
        } else if let Some(whole) = self.tree()? {
            let single = |point: &&[u64]| {
                let inside = self.meets_block(point, point) == Ok(true);
                inside
                    .then(|| SpanNode::regular(&point.iter().map(|&i| Stripe::solid(i, 1)).collect::<Slab>()).ok()?)?
            };
            let common = match listed.is_empty() {
                true => combine(&Some(whole.clone()), Operator::And, &part.tree()?, STEP_LIMIT)?,
                false => combine_all(&listed.iter().filter_map(single).collect::<Vec<_>>(), Operator::Or, STEP_LIMIT)?,
            };
            common.iter().for_each(|common| whole.ordinals_of(common, 0, &mut found));
        }
        Ok(ranges)
    }
}

impl SpanNode {
    /// Gives out the ordinals of a subset's elements, counted from `first`.
    fn ordinals_of(&self, subset: &Self, first: u64, found: &mut impl FnMut(Range<u64>)) {
        if self.elements == subset.elements {
            return found(first..first + self.elements);
        }
        for Span { stripe: wanted, child: inner, .. } in &subset.spans {
            for block in (0..wanted.count).map(|i| wanted.start + i * wanted.stride) {
                let indices = block..block + wanted.block;
                for Span { stripe, child, before, .. } in self.spans_in(&indices) {
                    let ordinal = |below: u64| first + before + below * child.elements;
                    let (from, to) = (stripe.below(indices.start), stripe.below(indices.end));
                    if child.elements == inner.elements {
                        found(ordinal(from)..ordinal(to));
                    } else {
                        (from..to).for_each(|below| child.ordinals_of(inner, ordinal(below), found));
                    }
                }
            }
        }
    }

    /// The elements with these ordinals.
    fn slice(self: &Rc<Self>, mut ordinals: Range<u64>) -> Result<Tree> {
        if ordinals == (0..self.elements) {
            return Ok(Some(self.clone()));
        }
        let mut out = Builder::default();
        while !ordinals.is_empty() {
            let Span { stripe, child, before, .. } =
                &self.spans[self.spans.partition_point(|span| span.before <= ordinals.start) - 1];
            let each = child.elements;
            let left = ordinals.end - ordinals.start;
            let below = (ordinals.start - before) / each;
            let into = (ordinals.start - before) % each;
            if into > 0 || left < each {
                let taken = left.min(each - into);
                child.slice(into..into + taken)?.inspect(|part| out.push(Stripe::solid(stripe.nth(below), 1), part));
                ordinals.start += taken;
            } else {
                let whole = (left / each).min(stripe.len() - below);
                let indices = stripe.nth(below)..stripe.nth(below + whole - 1) + 1;
                stripe.clipped(&indices).for_each(|(_, part)| out.push(part, child));
                ordinals.start += whole * each;
            }
        }
        out.finish()
    }
}
