//! What a file that lies in several members records of them.
//!
//! Stock reads nothing past the end that is recorded for a member of a multi file. So a commit brings those ends up to
//! date before anything leads there.

use std::rc::Rc;

use h5keel_format::driver_info::DriverInfo;
use h5keel_format::filter::Registry;
use h5keel_format::superblock::Superblock;
use h5keel_format::{Addr, Filters, FormatError, Source, UNDEFINED, Widths};
use h5keel_io::{Seams, Storage};

use crate::disk::Disk;
use crate::error::Result;

/// Stock holds each block against the end of the member for its kind, and takes an empty member to end at zero. With
/// this length a member lets all pass that lies in the first one.
const LEAST_LEN: u64 = 8;

/// No block of a superblock's extension is longer.
const LONGEST_BLOCK: u64 = 1 << 20;

/// Reads the superblock's extension past every cache.
struct Uncached<'a> {
    storage: &'a dyn Storage,
    superblock: &'a Superblock,
}

impl Source for Uncached<'_> {
    fn widths(&self) -> Widths {
        self.superblock.widths
    }

    fn end(&self) -> Addr {
        LONGEST_BLOCK
    }

    fn end_at(&self, addr: Addr) -> Addr {
        addr.saturating_add(LONGEST_BLOCK).min(UNDEFINED - self.superblock.base)
    }

    fn filters(&self) -> Rc<dyn Filters> {
        Rc::new(Registry::default())
    }

    fn read(&self, addr: Addr, len: u64) -> Result<Rc<[u8]>, FormatError> {
        let end = self.end_at(addr);
        if addr.checked_add(len).is_none_or(|last| last > end) {
            return Err(FormatError::PastEnd { addr, len, end });
        }
        let mut bytes = vec![0; len as usize];
        let read = self.storage.read_at(self.superblock.base + addr, &mut bytes);
        read.map(|()| bytes.into()).map_err(|cause| FormatError::Source(cause.into()))
    }
}

/// The superblock of what need not be an HDF5 file.
pub fn superblock_in(storage: &dyn Storage, len: u64) -> Option<Superblock> {
    let read =
        |offset, bytes: &mut [u8]| storage.read_at(offset, bytes).map_err(|cause| FormatError::Source(cause.into()));
    Superblock::find(len, read).ok()
}

/// What a driver needs to know as it opens a file. Damage is left for the open itself to report.
pub fn stored_driver_info(storage: &dyn Storage) -> Option<DriverInfo> {
    let superblock = &superblock_in(storage, storage.size().ok()?)?;
    superblock.read_driver_info(&Uncached { storage, superblock }).ok()?
}

/// The seams that a file with this record has, if it is sound.
pub fn seams_of(info: &DriverInfo) -> Option<Seams> {
    match info {
        DriverInfo::Family { member_size } => (*member_size > 0).then_some(Seams::Every(*member_size)),
        DriverInfo::Multi(multi) => Seams::at(multi.members.iter().map(|member| member.start)),
        DriverInfo::Unknown => None,
    }
}

/// Records that the first member of a multi file has this `end`, and that the others are in use as far as they reach.
pub(crate) fn record_ends(disk: &Disk, superblock: &Superblock, end: Addr) -> Result<()> {
    if !matches!(disk.seams(), Seams::At(_)) {
        return Ok(());
    }
    let source = &Uncached { storage: disk.storage()?, superblock };
    let Some(DriverInfo::Multi(stored)) = superblock.read_driver_info(source)? else { return Ok(()) };
    let mut present = stored.clone();
    for member in &mut present.members {
        member.len = match member.start {
            0 => disk.base + end,
            start => (disk.base + disk.end_at(start.saturating_sub(disk.base))?).saturating_sub(start).max(member.len),
        }
        .max(LEAST_LEN);
    }
    if present == stored {
        return Ok(());
    }
    let info = DriverInfo::Multi(present);
    let patches = match superblock.driver_info {
        UNDEFINED => info.message_patches(source, superblock.extension)?,
        block => vec![info.block_patch(block)],
    };
    patches.iter().try_for_each(|(addr, bytes)| disk.write(*addr, bytes))
}
