//! How the ranks of a file come to one set of settings: all take rank 0's, and it says what that overrules.

use std::collections::BTreeMap;

use h5keel_common::settings::Settings;
use h5keel_protocol::{Rank, Spread};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Proposal {
    pub settings: Settings,
    /// The settings that some rank has changed from their defaults.
    changed: BTreeMap<String, Spread<String>>,
    /// The complaints of the lowest rank that has any.
    complaints: Vec<String>,
}

impl Proposal {
    pub fn new(rank: Rank, pairs: impl IntoIterator<Item = (String, String)>) -> Self {
        let (settings, mut complaints) = Settings::parse(pairs);
        complaints.iter_mut().filter(|_| rank > 0).for_each(|line| line.insert_str(0, &format!("on rank {rank}, ")));
        let changed = settings.changed().map(|(name, value)| (name.to_owned(), Spread::new(rank, value))).collect();
        Self { settings, changed, complaints }
    }

    pub fn merge(mut self, upper: Self) -> Self {
        for (name, theirs) in upper.changed {
            let merged = self.changed.remove(&name).into_iter().rfold(theirs, |theirs, ours| ours.merge(theirs));
            self.changed.insert(name, merged);
        }
        Self { complaints: if self.complaints.is_empty() { upper.complaints } else { self.complaints }, ..self }
    }

    /// A rank that lacks a setting is no news: launchers often pass variables only to the first node.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let overruled = self.changed.iter().filter_map(|(name, Spread { first, other })| {
            let (rank, value) = if first.0 > 0 { first } else { other.as_ref()? };
            Some(format!("on rank {rank}, {name}={value:?} is ignored: all ranks of a file take rank 0's settings"))
        });
        self.complaints.iter().cloned().chain(overruled)
    }
}
