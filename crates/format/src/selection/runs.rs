//! An estimate of how fragmented a selection is in the file, from its description alone.

use std::rc::Rc;

use super::dataspace::{Dataspace, Elements, Kind};
use super::slab::Stripe;
use super::spans::{Memo, Span, SpanNode};
use crate::Coords;

/// How a set meets the chunks of the dimensions that it spans.
#[derive(Clone, Copy, Default)]
struct Tally {
    /// Runs in the chunks that it partly covers.
    partial_runs: f64,
    whole_chunks: f64,
    /// Runs of adjacent whole chunks.
    whole_runs: f64,
    /// Whether it covers every chunk.
    entire: bool,
}

/// Computes [`Dataspace::runs`].
pub(super) fn estimate(space: &Dataspace, chunk: &[u64]) -> u64 {
    // The commonest selections need no tree.
    let is_row = |node: &SpanNode| {
        let last = node.low.len() - 1;
        node.low[..last] == node.high[..last]
            && (last == 0 || node.low[last] / chunk[last].max(1) == node.high[last] / chunk[last].max(1))
    };
    let is_whole = || space.kind() == Kind::All && space.dims() == chunk && space.selected() > 0;
    if chunk.len() == space.rank() && space.solid().map_or_else(is_whole, is_row) {
        return 1;
    }
    match space.elements() {
        Ok(Elements::Points(points)) => {
            let follows = |a: &[u64], b: &[u64]| {
                let last = a.len() - 1;
                a[..last] == b[..last] && a[last].checked_add(1) == Some(b[last])
            };
            1 + points.iter().zip(points.iter().skip(1)).filter(|(a, b)| !follows(a, b)).count() as u64
        }
        Ok(Elements::Tree(node)) if chunk.len() == space.rank() => {
            let mut chunk: Coords = chunk.iter().map(|&size| size.max(1)).collect();
            let mut along: Coords = space.dims().iter().zip(&chunk).map(|(dim, size)| dim.div_ceil(*size)).collect();
            // Chunks that only cut row-major order into lengths break no run.
            if let Some(cut) = chunk.iter().position(|&size| size > 1)
                && along[cut + 1..].iter().all(|&chunks| chunks == 1)
            {
                along[cut] = along[cut].saturating_mul(std::mem::replace(&mut chunk[cut], 1));
            }
            let tally = tally(&node, &chunk, &along, &mut Memo::default());
            ((tally.partial_runs + tally.whole_runs).round() as u64).clamp(1, node.elements)
        }
        _ => space.selected(),
    }
}

/// `along` is the number of chunks in each dimension.
fn tally(node: &Rc<SpanNode>, chunk: &[u64], along: &[u64], memo: &mut Memo<Tally>) -> Tally {
    if node.is_unit() {
        return Tally { partial_runs: 0.0, whole_chunks: 1.0, whole_runs: 1.0, entire: true };
    }
    if let Some(known) = memo.get(&Rc::as_ptr(node)) {
        return *known;
    }
    let mut sum = Tally::default();
    for Span { stripe, child, .. } in &node.spans {
        let inner = tally(child, &chunk[1..], &along[1..], memo);
        let (whole, cut) = chunks_met(stripe, chunk[0]);
        sum.partial_runs += stripe.len() as f64 * inner.partial_runs + cut * inner.whole_chunks;
        sum.whole_chunks += whole * inner.whole_chunks;
        sum.whole_runs += if inner.entire { whole.min(stripe.count as f64) } else { whole * inner.whole_runs };
        sum.entire = inner.entire && stripe.start == 0 && stripe.block / chunk[0] >= along[0];
    }
    memo.insert(Rc::as_ptr(node), sum);
    sum
}

/// How often one of the stripe's blocks covers a chunk, and how often it covers only part of one.
fn chunks_met(stripe: &Stripe, chunk: u64) -> (f64, f64) {
    let Stripe { start, stride, count, block } = *stripe;
    let (whole, met) = if count == 1 || stride % chunk == 0 {
        let end = start + block;
        ((end / chunk).saturating_sub(start.div_ceil(chunk)) as f64, (end.div_ceil(chunk) - start / chunk) as f64)
    } else {
        // The blocks fall differently on the chunks, so take the mean over every alignment.
        (block.saturating_sub(chunk - 1) as f64 / chunk as f64, 1.0 + (block - 1) as f64 / chunk as f64)
    };
    (whole * count as f64, (met - whole) * count as f64)
}
