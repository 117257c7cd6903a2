//! The hyperslabs that were last selected. A program selects the same few for one dataset after another, and dataspaces
//! can share a selection.

use super::combine::Operator;
use super::dataspace::{Dataspace, Selection};
use super::error::Result;
use super::slab::{Slab, Stripe};

/// Enough for the file and the memory of two kinds of dataset in turn.
const KEPT: usize = 4;

#[derive(Default)]
pub struct RecentSlabs {
    known: [Option<(Slab, Selection)>; KEPT],
    oldest: usize,
}

impl RecentSlabs {
    /// [`Dataspace::select_hyperslab`].
    pub fn select(&mut self, space: &mut Dataspace, operator: Operator, slab: &[Stripe]) -> Result<()> {
        if operator != Operator::Set {
            return space.select_hyperslab(operator, slab);
        }
        if let Some((_, selection)) = self.known.iter().flatten().find(|(known, _)| **known == *slab) {
            return space.check_coordinates(slab.len()).map(|()| space.selection = selection.clone());
        }
        space.select_hyperslab(operator, slab)?;
        self.known[self.oldest] = Some((Slab::from_slice(slab), space.selection.clone()));
        self.oldest = (self.oldest + 1) % KEPT;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Extent;

    #[test]
    fn a_selection_that_is_shared_changes_in_one_dataspace_alone() {
        let (mut recent, new) = (RecentSlabs::default(), || Dataspace::new(Extent::fixed(&[100])));
        for start in (0..3 * KEPT as u64).flat_map(|start| [start, 0, start]) {
            let (mut space, mut expected) = (new(), new());
            for (operator, slab) in [(Operator::Set, [Stripe::solid(start, 5)]), (Operator::Or, [Stripe::solid(50, 1)])]
            {
                recent.select(&mut space, operator, &slab).unwrap();
                expected.select_hyperslab(operator, &slab).unwrap();
                assert_eq!((space.selected(), space.bounds()), (expected.selected(), expected.bounds()));
            }
        }
        let mut square = Dataspace::new(Extent::fixed(&[9, 9]));
        recent.select(&mut square, Operator::Set, &[Stripe::solid(0, 5)]).unwrap_err();
    }
}
