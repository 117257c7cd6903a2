//! The [audit](crate::audit) of a free-space manager (specification, III.H). Only stock's writers use one.

use crate::auditor::{Audit, Claiming};
use crate::error::Result;
use crate::{Addr, Decoder, Source, UNDEFINED, checksum};

pub(crate) fn free_space_manager(audit: &dyn Audit, addr: Addr) -> Result<()> {
    const HEADER: &str = "free-space manager header";
    const SECTIONS: &str = "free-space section list";
    if addr == UNDEFINED {
        return Ok(());
    }
    let widths = audit.widths();
    // The client, four counts, four parameters and the largest section's size.
    let passed_over = 9 + 5 * u64::from(widths.length);
    let len = 5 + passed_over + u64::from(widths.offset) + 2 * u64::from(widths.length) + checksum::LEN;
    let bytes = Claiming(audit, HEADER).read(addr, len)?;
    let mut d = Decoder::new(HEADER, &bytes, widths).at(addr).verified(b"FSHD", 0)?;
    d.skip(passed_over)?;
    let (list, used) = (d.addr()?, d.length()?);
    if list == UNDEFINED {
        return Ok(());
    }
    let bytes = Claiming(audit, SECTIONS).read(list, used)?;
    let mut d = Decoder::new(SECTIONS, &bytes, widths).at(list).verified(b"FSSE", 0)?;
    match d.addr()? {
        header if header == addr => Ok(()),
        header => Err(d.invalid("header address", header)),
    }
}
