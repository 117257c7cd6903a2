//! The [audit](crate::audit) of an old-style group.

use super::table::{Entry, GroupNode, NODE, SYMBOLS, SymbolTable};
use crate::auditor::{Audit, Claiming, Siblings};
use crate::error::Result;
use crate::message::{BtreeK, Link};
use crate::{Addr, Decoder, FormatError};

struct Walk<'a> {
    audit: &'a dyn Audit,
    table: &'a SymbolTable,
    k: BtreeK,
    siblings: Siblings<'a>,
    /// Every name that is still to come must be greater.
    floor: &'a [u8],
    each: &'a mut dyn FnMut(Link),
}

impl SymbolTable {
    /// Gives `each` every link that can be reached. `body` is the group's symbol table message.
    pub fn audit(audit: &dyn Audit, body: &[u8], k: BtreeK, each: &mut dyn FnMut(Link)) -> Result<()> {
        let table = &Self::read(&Claiming(audit, "local heap"), body)?;
        let level = GroupNode::read(audit, table.btree, None)?.level;
        let siblings_of = |addr| siblings_of(audit, addr);
        let mut walk = Walk { audit, table, k, siblings: Siblings::new(NODE, level, &siblings_of), floor: b"", each };
        walk.node(table.btree, level, None)?;
        walk.siblings.finish(audit);
        Ok(())
    }
}

fn siblings_of(audit: &dyn Audit, addr: Addr) -> Result<[Addr; 2]> {
    let bytes = audit.block(NODE, addr, 8 + 2 * u64::from(audit.widths().offset))?;
    let mut d = Decoder::new(NODE, &bytes, audit.widths()).at(addr);
    d.skip(8)?;
    Ok([d.addr()?, d.addr()?])
}

impl<'a> Walk<'a> {
    /// No name under the node may pass `ceiling`.
    fn node(&mut self, addr: Addr, level: u8, ceiling: Option<&'a [u8]>) -> Result<()> {
        let audit = self.audit;
        let widths = self.audit.widths();
        let capacity = 2 * u64::from(self.k.group_internal);
        let (offset, length) = (u64::from(widths.offset), u64::from(widths.length));
        if !audit.claim(NODE, addr, 8 + 2 * offset + length + capacity * (offset + length)) {
            self.siblings.miss(level);
            return Ok(());
        }
        let node = GroupNode::read(audit, addr, Some(level))?;
        if node.children.len() as u64 > capacity {
            return Err(FormatError::invalid(NODE, addr, "number of entries", node.children.len() as u64));
        }
        self.siblings.meet(audit, addr, level, siblings_of(audit, addr)?, false);
        for (child, key) in node.children {
            let key = self.table.names.string(key)?;
            let bound = ceiling.map_or(key, |ceiling| ceiling.min(key));
            match level.checked_sub(1) {
                Some(below) if audit.passed(self.node(child, below, Some(bound))).is_none() => {
                    self.siblings.miss(below)
                }
                Some(_) => {}
                None => _ = audit.passed(self.symbols(child, bound)),
            }
            self.floor = bound;
        }
        Ok(())
    }

    fn symbols(&mut self, addr: Addr, ceiling: &[u8]) -> Result<()> {
        let audit = self.audit;
        let widths = self.audit.widths();
        let capacity = 2 * u64::from(self.k.group_leaf);
        if !audit.claim(SYMBOLS, addr, 8 + capacity * u64::from(widths.length + widths.offset + 24)) {
            return Ok(());
        }
        let entries = Entry::read_all(audit, addr)?;
        if entries.len() as u64 > capacity {
            return Err(FormatError::invalid(SYMBOLS, addr, "number of symbols", entries.len() as u64));
        }
        for entry in entries {
            let Some(link) = audit.passed(self.table.link(&entry)) else { continue };
            let name = self.table.names.string(entry.name)?;
            audit.require(self.floor < name && name <= ceiling, (SYMBOLS, addr), "a name that a search would miss");
            self.floor = name;
            (self.each)(link);
        }
        Ok(())
    }
}
