//! When a request for a file is served by one that the process already has open, and when that one forbids it.

use std::mem::discriminant;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::keeper::{Keeper, Provenance};
use super::opening::{FileIdentity, SharedFile};
use super::request::{FileRequest, Rights, close_degree, path_of};
use crate::properties::{Driver, FileAccess};
use crate::refusal::SharingRefusal;

pub(super) fn identity_on_disk(path: &Path) -> Option<FileIdentity> {
    path.metadata().ok().map(|facts| FileIdentity::Inode { device: facts.dev(), inode: facts.ino() })
}

/// The identity that `name` has if the driver of `access` holds it only in memory.
pub(super) fn identity_in_memory(name: &[u8], access: &FileAccess) -> Option<FileIdentity> {
    matches!(access.driver, Driver::Core { .. }).then(|| FileIdentity::Name(path_of(name).into()))
}

/// The identity of the file that `request` names. Only a registered driver knows what its names mean.
pub(super) fn identity_of(request: &FileRequest<'_>, access: &FileAccess) -> Option<FileIdentity> {
    match access.driver {
        Driver::Registered => None,
        Driver::Core { backing_store: false, .. } if request.creation.is_some() || access.image.is_some() => {
            identity_in_memory(request.name, access)
        }
        _ => identity_on_disk(access.members.as_ref().map_or(path_of(request.name), |members| &members.first)),
    }
}

/// Whether `request` is served by `file`, which has its identity. If not, it may open the file for itself.
pub(super) fn admits<K: Keeper>(
    file: &SharedFile<K>,
    request: &FileRequest<'_>,
    access: &FileAccess,
) -> Result<bool, SharingRefusal> {
    let held = file.rights.get();
    let wanted = request.rights;
    let existing = &file.model.setup.access;
    // The ranks of a new parallel file may not be those of the old, so they share nothing.
    let is_alike = !file.is_parallel() && discriminant(&existing.driver) == discriminant(&access.driver);
    let is_copy = Driver::is_only_in_memory;
    let follows_lists = existing.use_locking && file.model.setup.settings.locking.is_none();
    let ignores_alike = access.ignore_disabled_locking == existing.ignore_disabled_locking;
    match file.keeper.provenance() {
        // A child of `fork` opens the file for itself, unless it would miss changes that were made before the fork.
        Provenance::Inherited => Ok(false),
        Provenance::InheritedWithChanges => Ok(is_alike && wanted == Rights::READ),
        _ if !is_alike && (is_copy(&existing.driver) || is_copy(&access.driver)) => Ok(false),
        _ if request.is_exclusive && matches!(file.identity, Some(FileIdentity::Inode { .. })) => Ok(false),
        _ if request.is_exclusive => Err(SharingRefusal::Exists),
        _ if request.creation.is_some() => Err(SharingRefusal::Truncation),
        _ if !is_alike && wanted.write && held.write => Err(SharingRefusal::SecondWriter),
        _ if !is_alike => Ok(false),
        _ if wanted.write && !held.write => Err(SharingRefusal::ReadOnly),
        _ if wanted.swmr_write && !held.swmr_write => Err(SharingRefusal::SwmrWrite),
        _ if wanted.swmr_read && !held.swmr_read && !held.write => Err(SharingRefusal::SwmrRead),
        _ if access.use_locking != existing.use_locking => Err(SharingRefusal::Locking),
        _ if access.matches_disabled_locking && follows_lists && !ignores_alike => Err(SharingRefusal::DisabledLocking),
        _ if close_degree(access) != file.close_degree => Err(SharingRefusal::CloseDegree),
        _ => Ok(true),
    }
}
