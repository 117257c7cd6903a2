//! What the planner of transfers is told of a file's job and storage.

use super::properties::FileAccess;
use crate::comm::Team;
use crate::format::PAGE;
use crate::settings::{ALL_TARGETS, Settings};
use crate::storage::{FileSystem, Layout};
use crate::transfer::plan::Site;

/// What rank 0 has learnt of the storage. All ranks hold the same.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(super) struct Medium {
    pub file_system: FileSystem,
    /// The unit in which the file system likes writes.
    pub block: u64,
    /// The file's real layout, if the file system tells it.
    pub layout: Option<Layout>,
    /// Even the smallest call takes long.
    pub is_slow: bool,
}

pub(super) fn site(team: &Team, settings: &Settings, access: &FileAccess, medium: &Medium) -> Site {
    let block = settings
        .stripe_size
        .or(Some(access.alignment).filter(|alignment| *alignment >= PAGE))
        .unwrap_or(medium.block)
        .clamp(1, 1 << 30);
    let hinted = settings.stripe_count.or(settings.stripe_size).or(settings.aggregators).is_some();
    let stripes = settings.stripe_count.filter(|count| *count != ALL_TARGETS);
    Site {
        ranks: team.size(),
        topology: team.topology,
        block,
        stripes: stripes.filter(|_| block >= 64 << 10 || settings.stripe_size.is_some()),
        local: team.topology.nodes == 1 && medium.file_system == FileSystem::Local && !medium.is_slow && !hinted,
        round: settings.round_size,
        aggregators: settings.aggregators,
    }
}
