//! A running hash of the structural calls, by which ranks find out that they have not made the same ones.

use std::fmt;
use std::hash::{Hash, Hasher};

use h5keel_format::Coords;
use h5keel_format::datatype::Datatype;
use h5keel_protocol::{Rank, Team};
use rustc_hash::FxHasher;
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// How many calls since the last agreement are remembered, to name the first that differs.
const REMEMBERED: usize = 1 << 16;

/// What a structural call did. The common ones are put into words only if the ranks differ.
pub enum Deed {
    Group,
    Link(SmallVec<[u8; 24]>),
    Dataset(SmallVec<[u8; 24]>, Datatype, Coords),
    Other(String),
}

/// Finishes the sentence "rank 0 ...".
impl fmt::Display for Deed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Group => f.write_str("created a group"),
            Self::Link(name) => write!(f, "created {:?}", String::from_utf8_lossy(name)),
            Self::Dataset(name, datatype, dims) => {
                let name = String::from_utf8_lossy(name);
                write!(f, "created the dataset {name:?} of {datatype} with the shape {dims:?}")
            }
            Self::Other(text) => f.write_str(text),
        }
    }
}

#[derive(Default)]
pub(super) struct Digest {
    pub value: u64,
    /// The value after each call since the last agreement, and what the call did.
    recent: Vec<(u64, Deed)>,
}

impl Digest {
    /// Adds something that has no name of its own. A difference in it is blamed on the next call that is described.
    pub fn mix(&mut self, details: impl Hash) {
        let mut hasher = FxHasher::with_seed(self.value as usize);
        details.hash(&mut hasher);
        self.value = hasher.finish();
    }

    /// The `details` of a dataset include its type and shape.
    pub fn add(&mut self, deed: Deed, details: impl Hash) {
        self.mix((std::mem::discriminant(&deed), details));
        let words: &[u8] = match &deed {
            Deed::Group => &[],
            Deed::Link(name) | Deed::Dataset(name, ..) => name,
            Deed::Other(text) => text.as_bytes(),
        };
        self.value = xxh3_64_with_seed(words, self.value);
        if self.recent.len() < REMEMBERED {
            self.recent.push((self.value, deed));
        }
    }

    /// Follows an agreement in which all ranks had this value.
    pub fn confirm(&mut self) {
        self.recent.clear();
    }

    /// # Collective
    /// What rank 0 and `other` did in the first structural call in which they differ.
    pub fn first_difference(&self, team: &Team, other: Rank) -> [String; 2] {
        let log = || self.recent.iter().map(|(value, deed)| (*value, deed.to_string())).collect::<Vec<_>>();
        let theirs = team.gather((team.rank() == other).then(log), Option::or);
        team.broadcast(theirs.map(|theirs| {
            let logs = [&log(), &theirs.unwrap_or_default()];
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
