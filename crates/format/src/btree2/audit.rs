//! The [audit](crate::audit) of a version 2 B-tree. The order of the records is for the caller to judge.

use super::tree::{HEADER, NODE, Pointer, Tree, header_size};
use crate::auditor::Audit;
use crate::error::Result;
use crate::{Decoder, UNDEFINED};

type Each<'a> = dyn FnMut(Decoder<'_>) -> Result<()> + 'a;

impl Tree {
    /// Gives `each` every record that can be reached, in order, and reports its errors. Tells whether all could be.
    pub fn audit(&self, audit: &dyn Audit, each: &mut Each<'_>) -> bool {
        audit.claim(HEADER, self.addr, header_size(self.geometry.widths));
        if self.root.addr == UNDEFINED {
            return audit.require(self.root.total == 0, (HEADER, self.addr), "a count of records, and no root");
        }
        self.audit_node(audit, self.root, self.depth, each)
    }

    fn audit_node(&self, audit: &dyn Audit, pointer: Pointer, depth: usize, each: &mut Each<'_>) -> bool {
        if !audit.claim(NODE, pointer.addr, self.geometry.node_size.into()) {
            return false;
        }
        let Some(node) = audit.passed(self.geometry.read(audit, pointer, depth)) else { return false };
        let mut whole = true;
        let mut total = node.records as u64;
        for i in 0..=node.records {
            if depth > 0 {
                let Some(child) = audit.passed(node.child(i)) else { return false };
                total = total.saturating_add(child.total);
                whole &= self.audit_node(audit, child, depth - 1, each);
            }
            if i < node.records {
                audit.passed(each(node.record(i)));
            }
        }
        audit.require(total == pointer.total, (NODE, pointer.addr), "another count of records than its parent says");
        whole
    }
}
