//! What the planner of transfers is told of a file's job and storage.

use h5keel_common::settings::{ALL_TARGETS, Settings};
use h5keel_format::PAGE;
use h5keel_io::{FileSystem, Layout, Stripes};
use h5keel_protocol::Team;

use crate::properties::FileAccess;
use crate::transfer::plan::Site;

/// What rank 0 has learnt of the storage. All ranks hold the same.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Medium {
    pub file_system: FileSystem,
    /// The unit in which the file system likes writes.
    pub block: u64,
    /// The file's real layout, if the file system tells it.
    pub layout: Option<Layout>,
    /// Even the smallest call takes long.
    pub is_slow: bool,
    /// It is one file that the system has opened, and not a stand-in for one.
    pub has_descriptor: bool,
}

pub fn site(team: &Team, settings: &Settings, access: &FileAccess, medium: &Medium) -> Site {
    // A hint may not have taken effect, so the real layout comes first.
    let stripe = medium.layout.iter().flat_map(Layout::components).map(|(_, stripes)| stripes.size).max();
    let block = stripe
        .or(settings.stripe_size)
        .or(Some(access.alignment).filter(|alignment| *alignment >= PAGE))
        .unwrap_or(medium.block)
        .clamp(1, 1 << 30);
    let hinted = settings.stripe_count.or(settings.stripe_size).or(settings.aggregators).is_some();
    let count = settings.stripe_count.filter(|count| *count != ALL_TARGETS);
    let count = count.filter(|_| block >= 64 << 10 || settings.stripe_size.is_some());
    let stripes = medium.layout.clone().or_else(|| Layout::new(vec![(0, Stripes { size: block, count: count? })]));
    let is_plain = medium.file_system == FileSystem::Local && !medium.is_slow && !hinted && stripes.is_none();
    Site {
        ranks: team.size(),
        topology: team.topology,
        block,
        stripes,
        local: team.topology.nodes == 1 && is_plain,
        round: settings.round_size,
        aggregators: settings.aggregators,
    }
}
