//! Opens a file, and goes through the steps of its check.

use std::path::Path;
use std::rc::Rc;

use h5keel_common::tool::{Reply, Severity, Totals};
use h5keel_format::audit::Audit;
use h5keel_format::filter::Registry;
use h5keel_format::superblock::Superblock;
use h5keel_format::{FormatError, UNDEFINED};
use h5keel_io::{Mode, Opening, Volume};

use super::census::{Census, FILE};
use super::checker::Checker;
use super::findings::Findings;
use crate::commit::Tear;
use crate::disk::Disk;
use crate::error::{Error, Result};
use crate::metadata::{Metadata, check_readable};

/// Tells `listener` of its progress and findings. Fails only if the file cannot be checked at all.
///
/// Datasets whose elements lead to the global heap are always read. With `reads_data`, all are.
pub fn check(
    volume: Rc<dyn Volume>,
    path: &Path,
    filters: &Rc<Registry>,
    reads_data: bool,
    listener: &mut dyn FnMut(Reply),
) -> Result<Totals> {
    let mut disk = Disk::open(volume, path.to_owned(), Opening::plain(Mode::Read))?;
    let mut findings = Findings::new(listener);
    let census = Census::new();
    let superblock = match Superblock::find(disk.end()?, |offset, bytes| disk.read(offset, bytes)) {
        Ok(superblock) => superblock,
        Err(Error::Format(FormatError::NotHdf5)) => return Err(Error::NotHdf5(path.display().to_string())),
        Err(Error::Format(error)) => {
            findings.add(&census, FILE, Severity::Damage, 0, error.to_string());
            return Ok(findings.finish(&census));
        }
        Err(other) => return Err(other),
    };
    disk.base = superblock.base;
    let present = disk.end()?;
    // Stock's SWMR writer lets the superblock's end address fall behind.
    let end = if superblock.is_marked_open() { present } else { present.min(superblock.end) };
    let tears = Tear::find_all(&disk, &superblock)?;
    let mut metadata = Metadata::new(disk, superblock.widths, end, filters.clone());
    metadata.tears = tears;
    let (extension, fault) = match metadata.read_extension(&metadata.reader(end), &superblock) {
        Ok(extension) => (extension, None),
        Err(Error::Format(error)) => {
            let mut bare = superblock.clone();
            (bare.extension, bare.driver_info) = (UNDEFINED, UNDEFINED);
            (bare.read_extension(&metadata.reader(end))?, Some(error))
        }
        Err(other) => return Err(other),
    };
    check_readable(&extension, &metadata.disk.borrow())?;
    let checker = Checker {
        metadata,
        extension,
        types: Default::default(),
        filters,
        reads_data,
        census: census.into(),
        current: FILE.into(),
        extents: Default::default(),
        claimed: 0.into(),
        collections: Default::default(),
        findings: findings.into(),
    };
    fault.into_iter().for_each(|error| checker.fault(error.at(superblock.extension)));
    checker.superblock(&superblock, present);
    checker.all_objects(superblock.root);
    checker.find_overlaps();
    Ok(checker.findings.into_inner().finish(&checker.census.into_inner()))
}
