//! Rows of many records as one.

use std::collections::BTreeMap;

use h5keel_common::report::record::{Extreme, Record, Row};
use h5keel_common::report::{Count, Phase, Way};

/// Amounts by name.
#[derive(Clone, Default)]
struct Amounts(BTreeMap<String, f64>);

impl Amounts {
    fn add(&mut self, name: &str, amount: f64) {
        *self.0.entry(name.to_owned()).or_default() += amount.max(0.0);
    }

    fn join(&mut self, other: &Self) {
        other.0.iter().for_each(|(name, amount)| self.add(name, *amount));
    }

    fn get(&self, name: &str) -> f64 {
        self.0.get(name).copied().unwrap_or(0.0)
    }

    fn total(&self) -> f64 {
        self.0.values().fold(0.0, |total, amount| total + amount)
    }

    fn greatest(&self) -> Option<(&str, f64)> {
        self.0.iter().rev().map(|(name, amount)| (&**name, *amount)).max_by(|a, b| a.1.total_cmp(&b.1))
    }
}

/// `part / whole`, or 0 if there is no whole.
pub fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

#[derive(Clone, Default)]
pub struct Sum {
    /// The longest time of any rank, by the process that recorded it. Those of different processes overlap.
    longest: Amounts,
    /// The same for the average rank.
    average: Amounts,
    /// By rank, over the rows in which it was the extreme.
    slowest: Amounts,
    largest: Amounts,
    latest: Amounts,
    /// The average rank's seconds, bytes and calls.
    phases: Amounts,
    bytes_each: f64,
    calls_each: f64,
    counts: Amounts,
    paths: Amounts,
}

impl Sum {
    pub fn add(&mut self, record: &Record, row: &Row) {
        let process = format!("process {} on {}", record.process.pid, record.process.host);
        let ranks = f64::from(record.ranks.max(1));
        let who = |Extreme { rank, host, .. }: &Extreme| match &**host {
            _ if record.ranks == 1 => process.clone(),
            "" => format!("rank {rank}"),
            host => format!("rank {rank} on {host}"),
        };
        let each = |count: Count| row.counts.get(count.key()).map_or(0.0, |count| *count as f64 / ranks);
        self.longest.add(&process, row.seconds);
        self.average.add(&process, row.phases.values().sum::<f64>() / ranks);
        self.slowest.add(&who(&row.slowest), row.slowest.value);
        self.largest.add(&who(&row.largest), row.largest.value);
        let arrival = row.phases.get(Phase::Arrival.key()).unwrap_or(&0.0) / ranks;
        self.latest.add(&who(&row.latest), arrival - row.latest.value);
        self.bytes_each += each(Count::Bytes);
        self.calls_each += each(Count::Calls);
        row.phases.iter().for_each(|(key, seconds)| self.phases.add(key, seconds / ranks));
        row.counts.iter().for_each(|(key, count)| self.counts.add(key, *count as f64));
        row.paths.iter().for_each(|(key, calls)| self.paths.add(key, *calls as f64));
    }

    pub fn join<'a>(sums: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Self::default();
        for sum in sums {
            all.longest.join(&sum.longest);
            all.average.join(&sum.average);
            all.slowest.join(&sum.slowest);
            all.largest.join(&sum.largest);
            all.latest.join(&sum.latest);
            all.phases.join(&sum.phases);
            all.counts.join(&sum.counts);
            all.paths.join(&sum.paths);
            (all.bytes_each, all.calls_each) = (all.bytes_each + sum.bytes_each, all.calls_each + sum.calls_each);
        }
        all
    }

    /// Of the rank that spent the most.
    pub fn seconds(&self) -> f64 {
        self.longest.greatest().map_or(0.0, |(_, seconds)| seconds)
    }

    /// Of the average rank. Unlike [`Sum::seconds`], these add up over rows.
    pub fn average_seconds(&self) -> f64 {
        self.average.greatest().map_or(0.0, |(_, seconds)| seconds)
    }

    /// How many processes recorded rows, each for itself or as rank 0.
    pub fn writers(&self) -> usize {
        self.longest.0.len()
    }

    /// The names of those processes.
    pub fn processes(&self) -> impl Iterator<Item = &str> {
        self.longest.0.keys().map(String::as_str)
    }

    pub fn share(&self, phase: Phase) -> f64 {
        ratio(self.phases.get(phase.key()), self.phases.total())
    }

    pub fn seconds_in(&self, phase: Phase) -> f64 {
        self.share(phase) * self.average_seconds()
    }

    /// The phases that took any time, the longest first.
    pub fn phases(&self) -> Vec<Phase> {
        let mut phases: Vec<_> = Phase::ALL.iter().copied().filter(|phase| self.share(*phase) > 0.0).collect();
        phases.sort_by(|a, b| self.share(*b).total_cmp(&self.share(*a)));
        phases
    }

    pub fn count(&self, count: Count) -> f64 {
        self.counts.get(count.key())
    }

    pub fn per(&self, count: Count, unit: Count) -> f64 {
        ratio(self.count(count), self.count(unit))
    }

    /// On the average rank.
    pub fn calls(&self) -> f64 {
        self.calls_each
    }

    /// The keys of the paths with their shares of the calls, the commonest first. A later release may have added some.
    pub fn paths(&self) -> Vec<(&str, f64)> {
        let mut paths: Vec<_> =
            self.paths.0.iter().map(|(key, calls)| (&**key, ratio(*calls, self.paths.total()))).collect();
        paths.sort_by(|a, b| b.1.total_cmp(&a.1));
        paths
    }

    pub fn mostly_took(&self, way: Way) -> bool {
        ratio(self.paths.get(way.key()), self.paths.total()) > 0.5
    }

    /// The rank that most often worked longest, and how many times the average the longest work was.
    pub fn slowest(&self) -> (&str, f64) {
        let (who, most) = self.slowest.greatest().unwrap_or_default();
        let is_serial = who.starts_with("process");
        (who, ratio(if is_serial { most * self.writers() as f64 } else { self.slowest.total() }, self.work()))
    }

    /// The same for the bytes that a rank selected.
    pub fn largest(&self) -> (&str, f64) {
        (self.largest.greatest().unwrap_or_default().0, ratio(self.largest.total(), self.bytes_each))
    }

    /// The rank that the others most waited for, and the average rank's seconds of waiting that neither the agreements
    /// themselves nor a rank's longer work in h5keel can explain.
    pub fn latest(&self) -> (&str, f64) {
        (self.latest.greatest().unwrap_or_default().0, self.latest.total() - self.excess())
    }

    /// The seconds that the slowest rank worked longer than the average, summed over the recording processes.
    pub fn excess(&self) -> f64 {
        (self.slowest.total() - self.work()).max(0.0)
    }

    /// The average rank's seconds, waiting aside.
    fn work(&self) -> f64 {
        self.phases.total() * (1.0 - self.share(Phase::Arrival) - self.share(Phase::Wait))
    }
}
