//! A run as it is shown: files and datasets in series, such as `step_*.h5`, with the slowest first.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use h5keel_common::report::record::{Record, Transfers};
use h5keel_common::report::series::{SERIES, pattern, shape};
use h5keel_common::report::{Count, Operation, Way};

use super::sum::{Sum, ratio};
use super::units::{bytes, number, plural, seconds};

pub struct Run<'a> {
    /// The programs, and when they ran.
    pub title: String,
    pub duration: f64,
    pub files: Vec<Files<'a>>,
}

/// One file or one series, with all its openings by the same number of ranks.
pub struct Files<'a> {
    pub name: String,
    pub members: usize,
    pub records: Vec<&'a Record>,
    pub total: Sum,
    pub lines: Vec<Line>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Transfers {
        writing: bool,
    },
    /// `None` is one that a later release added.
    Operation(Option<Operation>),
}

pub struct Line {
    pub name: String,
    pub kind: Kind,
    pub sum: Sum,
}

/// Divides records into runs, the earliest first. A run lasts while any process lives that has yet to record something.
pub fn separate(mut records: Vec<Record>) -> Vec<Vec<Record>> {
    records.sort_by(|a, b| a.process.started.total_cmp(&b.process.started));
    let mut runs = Vec::<Vec<Record>>::new();
    let mut end = f64::MIN;
    for record in records {
        let is_later = record.process.started > end;
        let recorded = record.recorded;
        match runs.last_mut().filter(|_| !is_later) {
            Some(run) => run.push(record),
            None => runs.push(vec![record]),
        }
        end = end.max(recorded);
    }
    runs.iter_mut().for_each(|run| run.sort_by(|a, b| a.opened.total_cmp(&b.opened)));
    runs
}

/// Gives each name itself, or the pattern of its series. A name that the job has already made a pattern is a series.
fn series<'a>(names: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, String> {
    let mut alike = BTreeMap::<u64, BTreeSet<&str>>::new();
    for name in names {
        alike.entry(shape(name.as_bytes())).or_default().insert(name);
    }
    let mut labels = BTreeMap::new();
    for names in alike.into_values() {
        let is_series = names.len() >= SERIES || names.iter().any(|name| name.contains('*'));
        let all = names.iter().map(|name| name.as_bytes().to_vec()).reduce(|all, name| pattern(&all, &name));
        let all = String::from_utf8_lossy(all.as_deref().unwrap_or_default());
        labels.extend(names.iter().map(|name| (*name, if is_series { all.to_string() } else { name.to_string() })));
    }
    labels
}

impl<'a> Run<'a> {
    pub fn of(records: &'a [Record]) -> Self {
        let labels = series(records.iter().map(|record| &*record.file));
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for record in records {
            groups.entry((&labels[&*record.file], record.ranks)).or_default().push(record);
        }
        let mut files: Vec<_> =
            groups.into_iter().map(|((name, _), records)| Files::of(name.clone(), records)).collect();
        files.sort_by(|a, b| b.total.seconds().total_cmp(&a.total.seconds()));

        let began = records.iter().map(|record| record.process.started).fold(f64::MAX, f64::min);
        let duration = records.iter().map(|record| record.recorded - began).fold(0.0, f64::max);
        let programs = Vec::from_iter(BTreeSet::from_iter(records.iter().map(|record| &*record.process.program)));
        // The formatter stops at the year 9999.
        let date =
            humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_secs_f64(began.clamp(0.0, 2e11)));
        let date = date.to_string().replace('T', " ").replace('Z', " UTC");
        Self { title: format!("{}, started {date}", programs.join(", ")), duration, files }
    }

    /// Labels and values.
    pub fn figures(&self) -> [(&'static str, String); 4] {
        let all = Sum::join(self.files.iter().map(|files| &files.total));
        let moved = |writing| bytes(self.files.iter().map(|files| files.transfers(writing).count(Count::Bytes)).sum());
        [
            ("until the last record", seconds(self.duration)),
            ("in h5keel", seconds(all.seconds())),
            ("written", moved(true)),
            ("read", moved(false)),
        ]
    }
}

impl<'a> Files<'a> {
    fn of(name: String, records: Vec<&'a Record>) -> Self {
        let datasets =
            || records.iter().flat_map(|record| record.datasets.iter().map(move |dataset| (*record, dataset)));
        let labels = series(datasets().filter_map(|(_, dataset)| dataset.name.as_deref()));
        let mut total = Sum::default();
        let mut transfers = BTreeMap::<_, Sum>::new();
        let mut operations = BTreeMap::<_, Sum>::new();
        for (record, Transfers { name, writing, row }) in datasets() {
            let name = name.as_deref().map_or("(other datasets)", |name| &labels[name]);
            transfers.entry((name, *writing)).or_default().add(record, row);
        }
        for record in &records {
            total.add(record, &record.total);
            record.operations.iter().for_each(|(key, row)| operations.entry(key).or_default().add(record, row));
        }
        let line = |name: &str, kind, sum| Line { name: name.to_owned(), kind, sum };
        let mut lines: Vec<_> =
            transfers.into_iter().map(|((name, writing), sum)| line(name, Kind::Transfers { writing }, sum)).collect();
        lines.sort_by(|a, b| b.sum.seconds().total_cmp(&a.sum.seconds()));
        let mut operations: Vec<_> = operations
            .into_iter()
            .map(|(key, sum)| (Operation::ALL.iter().position(|known| known.key() == key), key, sum))
            .collect();
        operations.sort_by_key(|(place, ..)| place.unwrap_or(usize::MAX));
        lines.extend(
            operations
                .into_iter()
                .map(|(place, key, sum)| line(key, Kind::Operation(place.map(|at| Operation::ALL[at])), sum)),
        );

        let members = BTreeSet::from_iter(records.iter().map(|record| &record.file)).len();
        Self { name, members, records, total, lines }
    }

    pub fn ranks(&self) -> u32 {
        self.records[0].ranks
    }

    pub fn sum_of(&self, kinds: &[Kind]) -> Sum {
        Sum::join(self.lines.iter().filter(|line| kinds.contains(&line.kind)).map(|line| &line.sum))
    }

    fn transfers(&self, writing: bool) -> Sum {
        self.sum_of(&[Kind::Transfers { writing }])
    }

    /// Who opened it, how often, and with what settings.
    pub fn setting(&self) -> String {
        let first = self.records[0];
        let writers = self.total.writers();
        let openings = self.records.len();
        let mut parts = vec![match self.ranks() {
            1 => plural(writers as f64, "process"),
            ranks => format!("{} on {}", plural(ranks.into(), "rank"), plural(first.nodes.into(), "node")),
        }];
        parts.extend((self.members > 1).then(|| plural(self.members as f64, "file")));
        parts.extend((openings > self.members).then(|| format!("opened {} times", number(openings as f64))));
        parts.push(format!("{} file system", first.file_system.replace("nfs", "NFS")));
        let settings = first.settings.iter().filter(|(name, _)| *name != "H5KEEL_REPORT");
        parts.extend(settings.map(|(name, value)| format!("{name}={value}")));
        parts.join(", ")
    }

    /// What reached the file system.
    pub fn traffic(&self) -> String {
        let total = &self.total;
        let mut parts = Vec::new();
        for (calls, size, noun) in
            [(Count::Writes, Count::WrittenBytes, "write"), (Count::Reads, Count::ReadBytes, "read")]
        {
            parts.extend(
                (total.count(calls) > 0.0)
                    .then(|| format!("{} in {}", bytes(total.count(size)), plural(total.count(calls), noun))),
            );
        }
        parts.push(plural(total.count(Count::Syncs), "sync"));
        parts.push(plural(total.count(Count::Retries) + total.count(Count::Rereads), "retry"));
        parts.join(", ")
    }

    /// `None` if there is only one to choose from.
    pub fn slowest(&self, sum: &Sum) -> Option<String> {
        let (who, times) = sum.slowest();
        (self.ranks() > 1 || sum.writers() > 1).then(|| format!("{who} ({:.1}x)", times.max(1.0)))
    }

    /// The paths that any line took, each with its reason.
    pub fn reasons(&self) -> Vec<(&str, &'static str)> {
        let keys = BTreeSet::from_iter(self.lines.iter().flat_map(|line| line.sum.paths()).map(|(key, _)| key));
        Way::ALL.iter().filter_map(|way| Some((*keys.get(way.key())?, way.meaning()))).collect()
    }
}

impl Line {
    pub fn verb(&self) -> &'static str {
        match self.kind {
            Kind::Transfers { writing: true } => "write",
            Kind::Transfers { writing: false } => "read",
            Kind::Operation(_) => "",
        }
    }

    pub fn label(&self) -> String {
        match self.kind {
            Kind::Transfers { .. } => self.name.clone(),
            Kind::Operation(Some(Operation::Other)) => "(other calls)".into(),
            Kind::Operation(_) => format!("({})", self.name),
        }
    }

    /// Calls, bytes, time and rate, each empty if it does not apply.
    pub fn figures(&self) -> [String; 4] {
        let sum = &self.sum;
        let size = self.sum.count(Count::Bytes);
        let given = |amount: f64, show: fn(f64) -> String| if amount > 0.0 { show(amount) } else { String::new() };
        [
            given(sum.calls().ceil(), number),
            given(size, bytes),
            seconds(sum.seconds()),
            given(ratio(size, sum.seconds()), |rate| format!("{}/s", bytes(rate))),
        ]
    }

    pub fn paths(&self) -> String {
        match &*self.sum.paths() {
            [(only, _)] => only.to_string(),
            paths => Vec::from_iter(paths.iter().map(|(key, share)| format!("{key} {:.0}%", 100.0 * share))).join(", "),
        }
    }
}
