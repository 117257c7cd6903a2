//! Hyperslabs without end, which a virtual dataset cuts to what its sources hold.

use super::combine::Operator;
use super::dataspace::{Dataspace, Selection};
use super::error::Result;
use super::slab::{Slab, Stripe};
use crate::UNLIMITED;

/// A selection that is unlimited along one dimension. A *slice* is what it has at one index of that.
#[derive(Clone)]
pub struct Endless {
    space: Dataspace,
    slab: Slab,
    pub dimension: usize,
}

impl Endless {
    pub(super) fn of(space: &Dataspace) -> Option<Self> {
        let Selection::Unlimited(slab) = &space.selection else { return None };
        let dimension = slab.iter().position(Stripe::is_unlimited)?;
        Some(Self { space: space.clone(), slab: Slab::clone(slab), dimension })
    }

    /// With an unlimited block taken as blocks of one that touch.
    fn stripe(&self) -> Stripe {
        match self.slab[self.dimension] {
            Stripe { start, block: UNLIMITED, .. } => Stripe { start, stride: 1, count: UNLIMITED, block: 1 },
            stripe => stripe,
        }
    }

    pub fn slices_per_block(&self) -> u64 {
        self.stripe().block
    }

    /// How many slices lie within a size.
    pub fn slices_within(&self, size: u64) -> u64 {
        let Stripe { start, stride, block, .. } = self.stripe();
        let past = size.saturating_sub(start);
        past / stride * block + (past % stride).min(block)
    }

    /// The index of a slice.
    pub fn index(&self, slice: u64) -> u64 {
        let Stripe { start, stride, block, .. } = self.stripe();
        (slice / block).saturating_mul(stride).saturating_add(start).saturating_add(slice % block)
    }

    /// `count` slices, from the start of a block.
    pub fn cut(&self, first: u64, count: u64) -> Result<Dataspace> {
        let stripe = self.stripe();
        let mut slab = self.slab.clone();
        let mut space = self.space.clone();
        let whole = count / stripe.block;
        slab[self.dimension] = Stripe { start: self.index(first), count: whole, ..stripe };
        space.select_hyperslab(Operator::Set, &slab)?;
        slab[self.dimension] =
            Stripe::solid(self.index(first.saturating_add(whole * stripe.block)), count % stripe.block);
        space.select_hyperslab(Operator::Or, &slab).map(|()| space)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Extent;

    #[test]
    fn a_cut_may_end_inside_a_block() {
        let mut space = Dataspace::new(Extent::fixed(&[2, 0]));
        let slab = [Stripe::solid(0, 2), Stripe { start: 1, stride: 5, count: UNLIMITED, block: 3 }];
        space.select_hyperslab(Operator::Set, &slab).unwrap();
        let endless = Endless::of(&space).unwrap();
        assert_eq!([0, 1, 2, 5, 6, 8].map(|size| endless.slices_within(size)), [0, 0, 1, 3, 3, 5]);
        let cut = endless.cut(3, 5).unwrap();
        assert_eq!((cut.selected(), cut.bounds().unwrap()), (10, ([0, 6][..].into(), [1, 12][..].into())));
    }
}
