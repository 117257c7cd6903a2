//! The structures that serve only stock's writers, and that nothing else here reads: free-space managers, and the
//! indexes of shared messages (specification, III.H and III.I).

use super::{Audit, Claiming};
use crate::btree2::{RecordType, Tree};
use crate::cache_image::CacheImage;
use crate::fractal::Heap;
use crate::header::Header;
use crate::message::{FileSpaceInfo, flag, kind};
use crate::{Addr, Decoder, FormatError, Source, UNDEFINED, checksum};

type Result<T> = std::result::Result<T, FormatError>;

/// Audits what the messages of a superblock extension lead to.
pub fn extension(audit: &dyn Audit, header: &Header) {
    for message in &header.messages {
        audit.passed(match message.kind {
            kind::SHARED_TABLE => shared_indexes(audit, &message.body),
            kind::FILE_SPACE_INFO if message.flags & flag::WAS_UNKNOWN == 0 => file_space(audit, &message.body),
            kind::CACHE_IMAGE => CacheImage::decode_message(&message.body, audit.widths())
                .map(|place| _ = place.map(|place| audit.claim("metadata cache image", place.addr, place.len))),
            _ => Ok(()),
        });
    }
}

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

fn file_space(audit: &dyn Audit, body: &[u8]) -> Result<()> {
    let widths = audit.widths();
    if !FileSpaceInfo::decode(body, widths)?.persist {
        return Ok(());
    }
    let mut d = Decoder::new("file space info message", body, widths);
    let (before, managers) = match d.u8()? {
        0 => (1 + widths.length, 6),
        _ => (4 + 2 * widths.length + widths.offset, 12),
    };
    d.skip(before)?;
    for _ in 0..managers {
        audit.passed(free_space_manager(audit, d.addr()?));
    }
    Ok(())
}

fn shared_indexes(audit: &dyn Audit, body: &[u8]) -> Result<()> {
    const TABLE: &str = "shared message table";
    let widths = audit.widths();
    let mut d = Decoder::new(TABLE, body, widths);
    d.skip(1)?;
    let (addr, count) = (d.addr()?, d.u8()?);
    let len = 4 + u64::from(count) * (14 + 2 * u64::from(widths.offset)) + checksum::LEN;
    let bytes = Claiming(audit, TABLE).read(addr, len)?;
    let mut d = Decoder::new(TABLE, &bytes, widths).at(addr);
    d.signature(b"SMTB")?;
    d.verify_checksum()?;
    for _ in 0..count {
        let [_version, is_tree] = d.array()?;
        d.skip(10)?;
        let (messages, index, heap) = (d.u16()?, d.addr()?, d.addr()?);
        if index != UNDEFINED {
            audit.passed(shared_index(audit, index, is_tree != 0, messages));
        }
        if heap != UNDEFINED {
            audit.passed(Heap::open(audit, heap).map(|heap| heap.audit(audit)));
        }
    }
    Ok(())
}

fn shared_index(audit: &dyn Audit, addr: Addr, is_tree: bool, messages: u16) -> Result<()> {
    const LIST: &str = "shared message list";
    if is_tree {
        Tree::open(audit, addr, RecordType::SharedMessage)?.audit(audit, &mut |_| Ok(()));
        return Ok(());
    }
    let record = 9 + u64::from(audit.widths().offset.max(8));
    let bytes = Claiming(audit, LIST).read(addr, 4 + u64::from(messages) * record + checksum::LEN)?;
    let mut d = Decoder::new(LIST, &bytes, audit.widths()).at(addr);
    d.signature(b"SMLI")?;
    d.verify_checksum()
}
