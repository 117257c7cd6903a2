//! The audit of what a superblock extension leads to: free-space managers, the indexes of shared messages and the
//! cache image (specification, III.H to III.J).

use crate::auditor::{Audit, Claiming};
use crate::btree2::{RecordType, Tree};
use crate::cache_image::CacheImage;
use crate::error::Result;
use crate::fractal::Heap;
use crate::free_space::free_space_manager;
use crate::header::Header;
use crate::message::{FileSpaceInfo, flag, kind};
use crate::{Addr, Decoder, Source, UNDEFINED, checksum};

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
