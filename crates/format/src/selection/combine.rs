//! Set operations on span trees.
//!
//! A sweep goes along each dimension. Where both operands repeat, it works out one period and repeats
//! the result, so the cost follows the size of the descriptions and not the number of blocks.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::error::{Result, SelectionError};
use super::nest::gcd;
use super::slab::Stripe;
use super::spans::{Builder, Span, SpanNode, Tree};

/// How a new hyperslab, B, changes the selection A.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Set,
    Or,
    And,
    Xor,
    /// A without B.
    NotB,
    /// B without A.
    NotA,
}

impl Operator {
    /// Whether the result has an element, given which operands have it.
    pub(super) fn keeps(self, a: bool, b: bool) -> bool {
        match self {
            Self::Set => b,
            Self::Or => a | b,
            Self::And => a & b,
            Self::Xor => a ^ b,
            Self::NotB => a & !b,
            Self::NotA => b & !a,
        }
    }

    /// Whether the result has the elements that only the first operand has.
    pub(super) fn keeps_first_alone(self) -> bool {
        matches!(self, Self::Or | Self::Xor | Self::NotB)
    }
}

/// The steps that one operation may take, which bounds its memory at about a gigabyte.
pub(super) const STEP_LIMIT: u64 = 1 << 24;

/// Fewer periods than this are quicker to sweep than to repeat.
const WORTH_REPEATING: u64 = 4;

/// Fails if it takes more than `limit` steps.
pub(super) fn combine(a: &Tree, operator: Operator, b: &Tree, limit: u64) -> Result<Tree> {
    Combiner { operator, limit, steps: 0, memo: FxHashMap::default() }.trees(a.as_ref(), b.as_ref())
}

/// Folds an associative operator over `trees` by halves, which keeps many small operands from costing their square.
pub(super) fn combine_all(trees: &[Rc<SpanNode>], operator: Operator, limit: u64) -> Result<Tree> {
    if trees.len() < 2 {
        return Ok(trees.first().cloned());
    }
    let (a, b) = trees.split_at(trees.len() / 2);
    combine(&combine_all(a, operator, limit)?, operator, &combine_all(b, operator, limit)?, limit)
}

/// How an operand goes on from some index: it repeats with `period` up to `end`.
#[derive(Clone, Copy)]
struct Stretch {
    period: u64,
    end: u64,
}

/// An operand, seen from some index.
struct View<'a> {
    child: Option<&'a Rc<SpanNode>>,
    /// The rest of this block or gap.
    flat: Stretch,
    /// The rest of this span, if it has several blocks.
    strided: Option<Stretch>,
}

impl<'a> View<'a> {
    /// Drops from `spans` those that end before `index`.
    fn at(spans: &mut &'a [Span], index: u64) -> Self {
        while spans.first().is_some_and(|span| span.stripe.end() <= index) {
            *spans = &spans[1..];
        }
        let flat = |end| Stretch { period: 1, end };
        match spans.first() {
            Some(Span { stripe, child, .. }) if stripe.start <= index => {
                let into = (index - stripe.start) % stripe.stride;
                let inside = into < stripe.block;
                Self {
                    child: inside.then_some(child),
                    flat: flat(index - into + if inside { stripe.block } else { stripe.stride }),
                    strided: (stripe.count > 1).then(|| Stretch { period: stripe.stride, end: stripe.end() }),
                }
            }
            next => Self { child: None, flat: flat(next.map_or(u64::MAX, |span| span.stripe.start)), strided: None },
        }
    }

    /// A period that both operands share from the start of `range`, and how often it fits.
    fn shared_period(&self, other: &Self, range: &Range<u64>) -> Option<(u64, u64)> {
        [(self.strided, other.strided), (self.strided, Some(other.flat)), (Some(self.flat), other.strided)]
            .into_iter()
            .find_map(|(a, b)| {
                let (a, b) = (a?, b?);
                let period = (a.period / gcd(a.period, b.period)).checked_mul(b.period)?;
                let times = (a.end.min(b.end).min(range.end) - range.start) / period;
                (times >= WORTH_REPEATING).then_some((period, times))
            })
    }
}

struct Combiner {
    operator: Operator,
    limit: u64,
    steps: u64,
    memo: FxHashMap<(*const SpanNode, *const SpanNode), Tree>,
}

impl Combiner {
    fn trees(&mut self, a: Option<&Rc<SpanNode>>, b: Option<&Rc<SpanNode>>) -> Result<Tree> {
        let (a, b) = match (a, b) {
            (Some(a), Some(b)) if a != b => (a, b),
            _ => return Ok(a.or(b).filter(|_| self.operator.keeps(a.is_some(), b.is_some())).cloned()),
        };
        let key = (Rc::as_ptr(a), Rc::as_ptr(b));
        if let Some(known) = self.memo.get(&key) {
            return Ok(known.clone());
        }
        let range = a.low[0].min(b.low[0])..a.high[0].max(b.high[0]) + 1;
        let tree = self.sweep(&a.spans, &b.spans, range)?.finish()?;
        self.memo.insert(key, tree.clone());
        Ok(tree)
    }

    fn spend(&mut self, steps: u64) -> Result<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > self.limit { Err(SelectionError::TooIrregular { limit: self.limit }) } else { Ok(()) }
    }

    fn sweep(&mut self, mut a: &[Span], mut b: &[Span], mut range: Range<u64>) -> Result<Builder> {
        let mut out = Builder::default();
        while !range.is_empty() {
            self.spend(1)?;
            let index = range.start;
            let (in_a, in_b) = (View::at(&mut a, index), View::at(&mut b, index));
            range.start = if let Some((period, times)) = in_a.shared_period(&in_b, &range) {
                let pattern = self.sweep(a, b, index..index + period)?;
                self.repeat(&pattern.spans, index, period, times, &mut out)?
            } else {
                let end = in_a.flat.end.min(in_b.flat.end).min(range.end);
                if let Some(child) = self.trees(in_a.child, in_b.child)? {
                    out.push(Stripe::solid(index, end - index), &child);
                }
                end
            };
        }
        Ok(out)
    }

    /// Adds up to `times` copies of the period that begins at `index`, and returns where it stopped.
    fn repeat(&mut self, pattern: &[Span], index: u64, period: u64, times: u64, out: &mut Builder) -> Result<u64> {
        match pattern {
            [] => {}
            [Span { stripe, child, .. }] if stripe.count == 1 => {
                out.push(Stripe { stride: period, count: times, ..*stripe }, child);
            }
            [Span { stripe, child, .. }] if stripe.count.checked_mul(stripe.stride) == Some(period) => {
                out.push(Stripe { count: stripe.count * times, ..*stripe }, child);
            }
            // The period begins inside a block. One that begins after it may be simpler.
            [first @ last] | [first, .., last]
                if first.stripe.start == index && last.stripe.end() == index + period && first.child == last.child =>
            {
                out.push(Stripe::solid(index, first.stripe.block), &first.child);
                return Ok(index + first.stripe.block);
            }
            _ => {
                self.spend(times.saturating_mul(pattern.len() as u64))?;
                for shift in (0..times).map(|time| time * period) {
                    for Span { stripe, child, .. } in pattern {
                        out.push(Stripe { start: stripe.start + shift, ..*stripe }, child);
                    }
                }
            }
        }
        Ok(index + period * times)
    }
}
