//! Sets of coordinates as trees of strided spans, with one level for each dimension.
//!
//! A regular hyperslab is one span a level, whatever its size. [`Builder`] gives every set exactly one
//! form, so two trees are equal just when their sets are.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::error::{Result, SelectionError};
use super::slab::{Slab, Stripe};
use crate::Coords;

/// A set that may be empty.
pub(super) type Tree = Option<Rc<SpanNode>>;

/// Results by node, which keep a walk linear in a tree that shares its subtrees.
pub(super) type Memo<T> = FxHashMap<*const SpanNode, T>;

/// Each level of a regular hyperslab has one span, which so needs no allocation.
type Spans = SmallVec<[Span; 1]>;

/// A set that is not empty. The set of rank 0 has no spans, and one element.
#[derive(Debug)]
pub(super) struct SpanNode {
    /// Ascending. Each ends before the next starts.
    pub spans: Spans,
    pub elements: u64,
    /// The boxes that the set is made of: one for each choice of a block at every level.
    pub blocks: u64,
    /// The bounding box, both corners inclusive.
    pub low: Coords,
    pub high: Coords,
    pub hash: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Span {
    pub stripe: Stripe,
    /// What is selected in the remaining dimensions, at each of the stripe's indices.
    pub child: Rc<SpanNode>,
    /// The elements and the blocks in the node's earlier spans.
    pub before: u64,
    pub blocks_before: u64,
}

impl Span {
    /// The counts of earlier elements and blocks start at zero. They are filled in when the span joins a node.
    fn new(stripe: Stripe, child: Rc<SpanNode>) -> Self {
        Self { stripe, child, before: 0, blocks_before: 0 }
    }
}

impl PartialEq for SpanNode {
    fn eq(&self, other: &Self) -> bool {
        let alike = |(a, b): (&Span, &Span)| a.stripe == b.stripe && a.child == b.child;
        std::ptr::eq(self, other)
            || self.hash == other.hash
                && self.spans.len() == other.spans.len()
                && self.spans.iter().zip(&other.spans).all(alike)
    }
}

impl SpanNode {
    fn unit() -> Rc<Self> {
        Rc::new(Self { spans: Spans::new(), elements: 1, blocks: 1, low: Coords::new(), high: Coords::new(), hash: 0 })
    }

    /// The tree of a valid and bounded hyperslab.
    pub fn regular(slab: &[Stripe]) -> Result<Tree> {
        if slab.iter().any(Stripe::is_empty) {
            return Ok(None);
        }
        let wrap = |child, stripe: &Stripe| Self::new(Spans::from_buf([Span::new(stripe.joined(), child)]));
        slab.iter().rev().try_fold(Self::unit(), wrap).map(Some)
    }

    /// The set of rank 1 that these `runs` make up. They ascend, and none is empty.
    pub fn of_runs(runs: impl Iterator<Item = Range<u64>>) -> Result<Tree> {
        let (mut builder, unit) = (Builder::default(), Self::unit());
        runs.for_each(|run| builder.push_block(run.start, run.end - run.start, &unit));
        builder.finish()
    }

    fn new(mut spans: Spans) -> Result<Rc<Self>> {
        let first = &spans[0];
        let last = &spans[spans.len() - 1];
        let mut low = prefixed(first.stripe.start, &first.child.low);
        let mut high = prefixed(last.stripe.end() - 1, &first.child.high);
        spans[1..].iter().for_each(|span| widen(&mut low[1..], &mut high[1..], &span.child.low, &span.child.high));
        let (mut elements, mut blocks, mut hash) = (0_u64, 0, 0);
        for Span { stripe, child, before, blocks_before } in &mut spans {
            (*before, *blocks_before) = (elements, blocks);
            let total = stripe.len().checked_mul(child.elements).and_then(|own| own.checked_add(elements));
            elements = total.ok_or(SelectionError::Overflow("the number of selected elements"))?;
            blocks += stripe.count * child.blocks;
            let fields = [stripe.start, stripe.stride, stripe.count, stripe.block, child.hash];
            hash = xxh3_64_with_seed(fields.map(u64::to_le_bytes).as_flattened(), hash);
        }
        Ok(Rc::new(Self { spans, elements, blocks, low, high, hash }))
    }

    pub fn is_unit(&self) -> bool {
        self.spans.is_empty()
    }

    /// The set as one hyperslab, if it is one.
    pub fn as_regular(&self) -> Option<Slab> {
        let mut slab = Slab::new();
        let mut node = self;
        while let [span] = &node.spans[..] {
            slab.push(span.stripe);
            node = &span.child;
        }
        node.is_unit().then_some(slab)
    }

    /// The spans that reach into `range`, if only with a gap.
    pub fn spans_in(&self, range: &Range<u64>) -> impl Iterator<Item = &Span> + use<'_> {
        let first = self.spans.partition_point(|span| span.stripe.end() <= range.start);
        let end = range.end;
        self.spans[first..].iter().take_while(move |span| span.stripe.start < end)
    }

    /// Whether any element lies in the box.
    pub fn meets(&self, window: &[Range<u64>]) -> bool {
        let Some((range, rest)) = window.split_first() else { return true };
        self.may_meet(window)
            && self.spans_in(range).any(|span| span.stripe.first_in(range).is_some() && span.child.meets(rest))
    }

    fn may_meet(&self, window: &[Range<u64>]) -> bool {
        window
            .iter()
            .zip(&self.low)
            .zip(&self.high)
            .all(|((range, &low), &high)| low < range.end && range.start <= high)
    }

    /// The least index along `dimension` of the elements in the box. The search stops at any below `enough`.
    pub fn least(&self, window: &[Range<u64>], dimension: usize, enough: u64) -> Option<u64> {
        let (range, rest) = window.split_first().filter(|_| self.may_meet(window))?;
        let mut found = self.spans_in(range).filter_map(|span| Some((span.stripe.first_in(range)?, &span.child)));
        if dimension == 0 {
            return found.find(|(_, child)| child.meets(rest)).map(|(index, _)| index);
        }
        let mut least = None;
        for index in found.filter_map(|(_, child)| child.least(rest, dimension - 1, enough)) {
            least = Some(index.min(least.unwrap_or(index)));
            if index < enough {
                break;
            }
        }
        least
    }

    /// The set moved by `by`, in wrapping arithmetic. The caller has checked where its bounds land.
    pub fn shifted(self: &Rc<Self>, by: &[u64], memo: &mut Memo<Rc<Self>>) -> Result<Rc<Self>> {
        if by.iter().all(|&step| step == 0) {
            return Ok(self.clone());
        }
        if let Some(known) = memo.get(&Rc::as_ptr(self)) {
            return Ok(known.clone());
        }
        let shift = |span: &Span| {
            let stripe = Stripe { start: span.stripe.start.wrapping_add(by[0]), ..span.stripe };
            Ok(Span::new(stripe, span.child.shifted(&by[1..], memo)?))
        };
        let node = Self::new(self.spans.iter().map(shift).collect::<Result<_>>()?)?;
        memo.insert(Rc::as_ptr(self), node.clone());
        Ok(node)
    }
}

#[inline]
fn prefixed(first: u64, rest: &[u64]) -> Coords {
    match *rest {
        [] => Coords::from_buf_and_len([first, 0, 0, 0], 1),
        [a] => Coords::from_buf_and_len([first, a, 0, 0], 2),
        [a, b] => Coords::from_buf_and_len([first, a, b, 0], 3),
        _ => std::iter::once(first).chain(rest.iter().copied()).collect(),
    }
}

/// Grows the box from `low` to `high` until it holds another.
pub(super) fn widen(low: &mut [u64], high: &mut [u64], other_low: &[u64], other_high: &[u64]) {
    low.iter_mut().zip(other_low).for_each(|(low, other)| *low = (*low).min(*other));
    high.iter_mut().zip(other_high).for_each(|(high, other)| *high = (*high).max(*other));
}

/// Collects one level's blocks in ascending order. Each joins the span before it whenever it can.
#[derive(Default)]
pub(super) struct Builder {
    pub spans: Spans,
}

impl Builder {
    pub fn push(&mut self, stripe: Stripe, child: &Rc<SpanNode>) {
        let stripe = stripe.joined();
        // The first few blocks may belong to the span before. Once two start a span, the rest follow.
        for done in 1..=stripe.count {
            self.push_block(stripe.start + (done - 1) * stripe.stride, stripe.block, child);
            if let Some(Span { stripe: last, .. }) = self.spans.last_mut()
                && last.count > 1
                && (last.stride, last.block) == (stripe.stride, stripe.block)
            {
                last.count += stripe.count - done;
                return;
            }
        }
    }

    fn push_block(&mut self, start: u64, block: u64, child: &Rc<SpanNode>) {
        if let Some(Span { stripe: last, .. }) = self.spans.last_mut().filter(|last| last.child == *child) {
            let previous = last.last_block();
            let length = last.block;
            if previous + length == start {
                match last.count {
                    1 => drop(self.spans.pop()),
                    count => *last = Stripe { count: count - 1, ..*last }.joined(),
                }
                return self.push_block(previous, length + block, child);
            }
            if length == block && (last.count == 1 || last.stride == start - previous) {
                *last = Stripe { stride: start - previous, count: last.count + 1, ..*last };
                return;
            }
        }
        self.spans.push(Span::new(Stripe::solid(start, block), child.clone()));
    }

    pub fn finish(self) -> Result<Tree> {
        if self.spans.is_empty() { Ok(None) } else { SpanNode::new(self.spans).map(Some) }
    }
}
