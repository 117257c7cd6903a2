//! Reading the superblock of a file that a writer may be changing.

use std::path::Path;

use h5keel_format::superblock::{Extension, Superblock};
use h5keel_format::{Addr, FormatError};
use h5keel_io::MAX_FILE_LEN;

use crate::causes::Feature;
use crate::disk::Disk;
use crate::error::{Error, Result};
use crate::members::seams_of;

/// A read that races the writer can find half of each version, though hardly several times running.
const TRIES: usize = 4;

/// A superblock that a writer is changing can fail its checksum, once. The first try goes by the length that the
/// file had when it was opened.
pub fn find_superblock(disk: &Disk, name: &Path) -> Result<Superblock> {
    let find = |len: Option<u64>| {
        let len = len.map_or_else(|| disk.end(), Ok)?;
        Superblock::find(len, |offset, bytes| disk.read(offset, bytes)).and_then(|it| in_first_member(disk, it))
    };
    let known = disk.identity().map(|identity| identity.len).filter(|len| *len > 0);
    find(known).or_else(|error| if matches!(error, Error::Format(_)) { find(None) } else { Err(error) }).map_err(
        |error| match error {
            Error::Format(FormatError::NotHdf5) => Error::NotHdf5(name.display().to_string()),
            other => other,
        },
    )
}

/// How far a reader may be led. Stock's SWMR writer lets the superblock's end address fall behind.
pub fn readable_end(superblock: &Superblock, size: u64) -> Addr {
    let written = if superblock.is_marked_open() { size.saturating_sub(superblock.base) } else { 0 };
    // The bound keeps the sum of an address and a block's length from overflowing.
    superblock.end.max(written).min(MAX_FILE_LEN)
}

/// HDF5 1.6 stored the end of a multi file's last member, where later releases store that of its first.
fn in_first_member(disk: &Disk, mut superblock: Superblock) -> Result<Superblock> {
    if superblock.end > disk.seams().far() {
        superblock.end = (disk.base + disk.end()?).saturating_sub(superblock.base);
    }
    Ok(superblock)
}

/// Fails unless the file has been opened in the members that it says it has.
pub fn check_readable(extension: &Extension, disk: &Disk) -> Result<()> {
    if extension.driver.as_ref().is_some_and(|info| seams_of(info) != Some(disk.seams())) {
        return Err(Error::Unsupported(Feature::FileInParts));
    }
    Ok(())
}

/// The superblock as the file has it now, which must be a later state of `known`.
pub fn present_superblock(disk: &Disk, known: &Superblock) -> Result<Superblock> {
    let mut bytes = [0; h5keel_format::superblock::MAX_LEN];
    for _ in 0..TRIES {
        disk.read(0, &mut bytes)?;
        match Superblock::decode(&bytes, known.base).map_err(Error::from).and_then(|it| in_first_member(disk, it)) {
            Ok(present) if known.may_have_become(&present) => return Ok(present),
            Ok(_) | Err(Error::Format(FormatError::NotHdf5)) => return Err(Error::CreatedAnew),
            Err(_) => {}
        }
    }
    Err(Error::Changed)
}
