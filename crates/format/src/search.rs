//! Searching records where they lie in a block.

use std::ops::Range;

/// The first of `range` for which `before` fails to hold, given that it holds for some prefix.
/// A scan that finds its place at the start, as most steps of a long one do, pays for one probe.
#[inline]
pub(super) fn skip_while<E>(range: Range<usize>, mut before: impl FnMut(usize) -> Result<bool, E>) -> Result<usize, E> {
    let Range { start: mut low, end: mut high } = range;
    let mut probe = low;
    while low < high {
        if before(probe)? {
            low = probe + 1;
        } else {
            high = probe;
        }
        probe = low.midpoint(high);
    }
    Ok(low)
}
