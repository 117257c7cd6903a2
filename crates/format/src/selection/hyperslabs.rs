//! A selection built from hyperslabs, which puts off a series of like operations until it is read.

use std::cell::OnceCell;
use std::rc::Rc;

use super::combine::{Operator, STEP_LIMIT, combine, combine_all};
use super::error::Result;
use super::slab::{Slab, Stripe};
use super::spans::{SpanNode, Tree};

/// An operand with more blocks than this along a dimension is applied at once, because it might
/// interleave past [`STEP_LIMIT`] and only the call that brought it can report that.
const DEFERRED_BLOCKS: u64 = 1 << 16;

/// A selection of no more blocks than this is as quick to change at once.
const EAGER_BLOCKS: u64 = 8;

#[derive(Clone, Debug)]
pub(super) struct Hyperslabs {
    base: Tree,
    /// The operator that will combine each of `pending` with `base`.
    operator: Operator,
    pending: Vec<Rc<SpanNode>>,
    /// The sum of the elements in `base` and `pending`. While it fits, combining them cannot overflow.
    at_most: u64,
    /// The result of applying `pending` to `base`, once something has read it.
    combined: OnceCell<Tree>,
    /// The caller's own description, while the selection is a single hyperslab.
    pub given: Option<Slab>,
}

impl Hyperslabs {
    pub fn new(base: Tree, given: Option<Slab>) -> Self {
        let at_most = base.as_ref().map_or(0, |node| node.elements);
        Self { base, operator: Operator::Or, pending: Vec::new(), at_most, combined: OnceCell::new(), given }
    }

    pub fn tree(&self) -> &Tree {
        if self.pending.is_empty() {
            return &self.base;
        }
        self.combined.get_or_init(|| {
            let among = if self.operator == Operator::Xor { Operator::Xor } else { Operator::Or };
            combine_all(&self.pending, among, u64::MAX)
                .and_then(|operand| combine(&self.base, self.operator, &operand, u64::MAX))
                .expect("there is no step limit, and `at_most` rules out overflow")
        })
    }

    /// Whether nothing is selected, if that is known or `operator` would have to find it out anyway.
    pub fn is_empty_before(&self, operator: Operator) -> bool {
        let can_wait = !self.pending.is_empty() && (operator == self.operator || operator == Operator::Set);
        !can_wait && self.tree().is_none()
    }

    /// On failure the selection is as it was.
    pub fn apply(&mut self, operator: Operator, operand: Tree) -> Result<()> {
        if !self.pending.is_empty() && (operator != self.operator || self.combined.get().is_some()) {
            *self = Self::new(self.tree().clone(), None);
        }
        let few_blocks = |slab: Slab| slab.iter().all(|stripe: &Stripe| stripe.count <= DEFERRED_BLOCKS);
        if let (Operator::Or | Operator::Xor | Operator::NotB, Some(node)) = (operator, &operand)
            && self.base.as_ref().is_some_and(|base| base.blocks > EAGER_BLOCKS)
            && node.as_regular().is_some_and(few_blocks)
            && let Some(at_most) = self.at_most.checked_add(node.elements)
        {
            self.pending.push(node.clone());
            (self.operator, self.at_most, self.given) = (operator, at_most, None);
        } else {
            let tree = combine(self.tree(), operator, &operand, STEP_LIMIT)?;
            // Stock HDF5 keeps the caller's description when one box swallows another.
            let is_box = |tree: &Tree| tree.as_ref().is_some_and(|node| node.blocks == 1);
            let swallowed = operator == Operator::Or && is_box(&operand) && is_box(&tree) && tree == self.base;
            *self = Self::new(tree, self.given.take().filter(|_| swallowed));
        }
        Ok(())
    }
}
