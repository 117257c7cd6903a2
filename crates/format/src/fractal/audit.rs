//! The [audit](crate::audit) of a fractal heap's blocks. Its objects are checked by what names them.

use super::header::WHAT;
use super::heap::{DIRECT, Heap, INDIRECT, Stored};
use crate::auditor::Audit;
use crate::error::Result;
use crate::free_space::free_space_manager;
use crate::{Damage, Decoder, UNDEFINED};

impl Heap {
    pub fn audit(&self, audit: &dyn Audit) {
        let header = &self.header;
        audit.claim(WHAT, self.addr, header.stored_len());
        audit.passed(self.audit_free_space(audit));
        audit.passed(self.audit_huge(audit));
        audit.passed(self.audit_block(audit, self.direct_root(), header.table.cell(0, 0), header.root_rows));
    }

    fn audit_free_space(&self, audit: &dyn Audit) -> Result<()> {
        let widths = self.header.widths;
        let field = self.addr + 14 + 2 * u64::from(widths.length) + u64::from(widths.offset);
        free_space_manager(audit, Decoder::new(WHAT, &audit.block(WHAT, field, widths.offset.into())?, widths).addr()?)
    }

    fn audit_huge(&self, audit: &dyn Audit) -> Result<()> {
        let Some(index) = self.huge_index(audit)? else { return Ok(()) };
        let mut latest = None;
        index.audit(audit, &mut |mut record| {
            let mut place = record.take(self.header.huge_place_len())?;
            let (addr, len) = (place.addr()?, place.length()?);
            let key = if self.header.huge_number_width().is_some() { record.length()? } else { addr };
            audit.claim("fractal heap's huge object", addr, len);
            if latest.replace(key) < Some(key) {
                Ok(())
            } else {
                Err(record.damaged(Damage::Holds("keys out of order")))
            }
        });
        Ok(())
    }

    /// The block in `cell`, which is direct if it has no `rows`.
    fn audit_block(&self, audit: &dyn Audit, stored: Stored, cell: super::header::Cell, rows: u32) -> Result<()> {
        let (what, len) =
            if rows == 0 { (DIRECT.0, stored.len) } else { (INDIRECT.0, self.header.indirect_size(rows)) };
        let addr = stored.addr;
        if addr == UNDEFINED || !audit.claim(what, addr, len) {
            return Ok(());
        }
        if rows == 0 {
            return self.direct_block(audit, stored, cell).map(drop);
        }
        let table = &self.header.table;
        let base = cell.offset;
        let block = self.indirect_block(audit, addr, base, rows)?;
        let mut offset = base;
        while offset < base + table.span(rows) {
            let cell = table.cell(base, offset);
            let rows = if cell.size > table.direct_size { table.rows(cell.size) } else { 0 };
            audit.passed(self.audit_block(audit, self.child(&block, cell)?, cell, rows));
            offset += cell.size;
        }
        Ok(())
    }
}
