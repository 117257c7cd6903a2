//! A running hash of the structural calls, by which ranks find out that they have not made the same ones.

use std::fmt::Write;
use std::hash::{Hash, Hasher};

use h5keel_protocol::{Rank, Team};
use rustc_hash::FxHasher;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// How many calls since the last agreement are remembered, to name the first that differs.
const REMEMBERED: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Digest {
    pub value: u64,
    /// The value after each call since the last agreement, and what the call did.
    recent: Vec<(u64, String)>,
}

impl Digest {
    /// Adds something that has no name of its own. A difference in it is blamed on the next call that is described.
    pub fn mix(&mut self, details: impl Hash) {
        let mut hasher = FxHasher::with_seed(self.value as usize);
        details.hash(&mut hasher);
        self.value = hasher.finish();
    }

    pub fn add(&mut self, deed: std::fmt::Arguments<'_>, details: impl Hash) {
        let mut text = String::with_capacity(96);
        text.write_fmt(deed).expect("writing to memory cannot fail");
        self.mix(details);
        self.value = xxh3_64_with_seed(text.as_bytes(), self.value);
        if self.recent.len() < REMEMBERED {
            self.recent.push((self.value, text));
        }
    }

    /// Follows an agreement in which all ranks had this value.
    pub fn confirm(&mut self) {
        self.recent.clear();
    }

    /// # Collective
    /// What rank 0 and `other` did in the first structural call in which they differ.
    pub fn first_difference(&self, team: &Team, other: Rank) -> [String; 2] {
        let theirs = team.gather((team.rank() == other).then(|| self.recent.clone()), Option::or);
        team.broadcast(theirs.map(|theirs| {
            let logs = [&self.recent, &theirs.unwrap_or_default()];
            let at = logs[0].iter().zip(logs[1]).take_while(|(ours, theirs)| ours.0 == theirs.0).count();
            let [ours, mut theirs] = logs.map(|log| match log.get(at) {
                Some((_, deed)) => deed.clone(),
                None if at == REMEMBERED => "made structural calls that are too many to compare".to_owned(),
                None => "made no such call".to_owned(),
            });
            if ours == theirs && at < REMEMBERED {
                theirs.push_str(" with other properties");
            }
            [ours, theirs]
        }))
    }
}
