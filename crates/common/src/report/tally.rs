//! Accounts of many ranks as one, whose size does not depend on how many they are.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::meter::Account;
use super::record::{Extreme, Row};
use super::terms::{Count, Phase, Way};

#[derive(Serialize, Deserialize)]
struct Mark {
    rank: u32,
    host: String,
    value: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Tally {
    sum: Account,
    longest: u64,
    slowest: Mark,
    largest: Mark,
    latest: Mark,
}

impl Account {
    pub fn add(&mut self, other: &Self) {
        let add = |ours: &mut [u64], theirs: &[u64]| {
            ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| *ours = ours.saturating_add(*theirs));
        };
        add(&mut self.nanoseconds, &other.nanoseconds);
        add(&mut self.counts, &other.counts);
        add(&mut self.ways, &other.ways);
    }

    /// What earns a place in the list. Short times are only sampled, so a byte counts as a nanosecond too.
    pub fn weight(&self) -> u64 {
        self.time().saturating_add(self.counts[Count::Bytes as usize])
    }

    pub fn is_empty(&self) -> bool {
        self.time() == 0 && self.counts.iter().all(|count| *count == 0)
    }

    fn time(&self) -> u64 {
        self.nanoseconds.iter().sum()
    }
}

impl Tally {
    pub fn new(account: Account, rank: u32, host: &str) -> Self {
        let [arrival, wait] = [Phase::Arrival, Phase::Wait].map(|phase| account.nanoseconds[phase as usize]);
        let mark = |value| Mark { rank, host: host.to_owned(), value };
        Self {
            longest: account.time(),
            slowest: mark(account.time() - arrival - wait),
            largest: mark(account.counts[Count::Bytes as usize]),
            latest: mark(arrival),
            sum: account,
        }
    }

    /// A tie goes to the lower rank.
    pub fn merge(mut self, upper: Self) -> Self {
        self.sum.add(&upper.sum);
        let most = |lower: Mark, upper: Mark| if upper.value > lower.value { upper } else { lower };
        Self {
            sum: self.sum,
            longest: self.longest.max(upper.longest),
            slowest: most(self.slowest, upper.slowest),
            largest: most(self.largest, upper.largest),
            latest: if upper.latest.value < self.latest.value { upper.latest } else { self.latest },
        }
    }

    /// `None` if nothing happened.
    pub fn row(self) -> Option<Row> {
        let seconds = |nanoseconds: u64| nanoseconds as f64 / 1e9;
        let extreme = |Mark { rank, host, value }, unit: fn(u64) -> f64| Extreme { rank, host, value: unit(value) };
        (!self.sum.is_empty()).then(|| Row {
            seconds: seconds(self.longest),
            slowest: extreme(self.slowest, seconds),
            largest: extreme(self.largest, |bytes| bytes as f64),
            latest: extreme(self.latest, seconds),
            phases: named(Phase::ALL.iter().map(|phase| phase.key()), &self.sum.nanoseconds, seconds),
            counts: named(Count::ALL.iter().map(|count| count.key()), &self.sum.counts, |count| count),
            paths: named(Way::ALL.iter().map(|way| way.key()), &self.sum.ways, |calls| calls),
        })
    }
}

fn named<T>(keys: impl Iterator<Item = &'static str>, values: &[u64], unit: fn(u64) -> T) -> BTreeMap<String, T> {
    keys.zip(values).filter(|(_, value)| **value > 0).map(|(key, value)| (key.to_owned(), unit(*value))).collect()
}
