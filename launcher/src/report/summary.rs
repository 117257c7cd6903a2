//! The first screen of a report: whether I/O made the job slow, where its time went, and what to change first.

use std::collections::{BTreeMap, BTreeSet};

use h5keel_common::report::Phase;

use super::advice::{self, Advice};
use super::run::{Files, Line, Run};
use super::sum::{Sum, ratio};
use super::units::{percent, plural};

/// How many rows, and how many pieces of advice, fit on the first screen.
const ROWS: usize = 5;
const CHANGES: usize = 3;

/// A smaller share of the run is not worth a place on the first screen.
const NOTICED: f64 = 0.01;

/// With a smaller share of the run, I/O is not what made the job slow.
const MINOR: f64 = 0.1;

pub struct Summary<'a> {
    run: &'a Run<'a>,
    pub total: Sum,
    /// The slowest rows of all files.
    pub heaviest: Vec<(&'a Files<'a>, &'a Line)>,
    /// What would save the most comes first.
    pub changes: Vec<Change<'a>>,
    pub faults: Vec<Change<'a>>,
}

/// One piece of advice, for all the files that it was given for.
pub struct Change<'a> {
    pub title: &'static str,
    pub remedy: &'static str,
    pub saving: f64,
    files: Vec<&'a str>,
}

impl<'a> Change<'a> {
    /// `cases` is not empty, and has the slowest file first.
    fn of(cases: &[(&'a Files<'a>, Advice)]) -> Self {
        // The times of one process add up, and those of different processes overlap.
        let mut savings = BTreeMap::<_, f64>::new();
        for (files, advice) in cases {
            for process in files.total.processes() {
                *savings.entry(process).or_default() += advice.saving.unwrap_or(0.0);
            }
        }
        let Advice { title, remedy, .. } = cases[0].1;
        let files = cases.iter().map(|(files, _)| &*files.name).collect();
        Self { title, remedy, saving: savings.into_values().fold(0.0, f64::max), files }
    }

    pub fn place(&self) -> String {
        match self.files.len() {
            1 => self.files[0].into(),
            count => format!("{} and {} more", self.files[0], count - 1),
        }
    }
}

impl<'a> Summary<'a> {
    pub fn of(run: &'a Run<'a>) -> Self {
        let total = Sum::join(run.files.iter().map(|files| &files.total));
        let mut heaviest =
            Vec::from_iter(run.files.iter().flat_map(|files| files.lines.iter().map(move |line| (files, line))));
        heaviest.sort_by(|a, b| b.1.sum.seconds().total_cmp(&a.1.sum.seconds()));
        heaviest.truncate(ROWS);

        let mut cases = BTreeMap::<_, Vec<_>>::new();
        for files in &run.files {
            for advice in advice::of(run, files) {
                cases.entry((advice.saving.is_none(), advice.title, advice.remedy)).or_default().push((files, advice));
            }
        }
        let (mut changes, mut faults) = (Vec::new(), Vec::new());
        for ((is_fault, ..), cases) in cases {
            if is_fault { &mut faults } else { &mut changes }.push(Change::of(&cases));
        }
        changes.retain(|change| change.saving >= NOTICED * run.duration);
        changes.sort_by(|a, b| b.saving.total_cmp(&a.saving));
        changes.truncate(CHANGES);
        Self { run, total, heaviest, changes, faults }
    }

    /// The size of the job, as far as its files show it.
    pub fn job(&self) -> String {
        let records = || self.run.files.iter().flat_map(|files| &files.records);
        let files = plural(BTreeSet::from_iter(records().map(|record| &record.file)).len() as f64, "file");
        match records().map(|record| (record.ranks, record.nodes)).max().unwrap_or_default() {
            (ranks @ 2.., nodes) => {
                format!("{} on {}, {files}", plural(ranks.into(), "rank"), plural(nodes.into(), "node"))
            }
            _ => format!("{}, {files}", plural(self.total.writers() as f64, "process")),
        }
    }

    /// A time as a share of the run.
    pub fn share(&self, time: f64) -> String {
        percent(ratio(time, self.run.duration).min(1.0))
    }

    /// The answer to "why was my job slow?", in two sentences.
    pub fn verdict(&self) -> [String; 2] {
        let time = self.total.seconds();
        let is_minor = time < MINOR * self.run.duration;
        let ending = if is_minor { ", so I/O is not what made it slow" } else { "" };
        let phases = self.total.phases();
        let work = phases.iter().find(|phase| ![Phase::Arrival, Phase::Wait].contains(phase));
        let cause = phases.first().map_or_else(String::new, |phase| {
            let aside = match (phase, work) {
                (Phase::Arrival, _) => ", which is load imbalance".into(),
                (Phase::Wait, Some(work)) => format!(", whose main work was {}", work.meaning()),
                _ => String::new(),
            };
            format!("Of that, {} went to {}{aside}.", percent(self.total.share(*phase)), phase.meaning())
        });
        [format!("h5keel took {} of the run{ending}.", self.share(time)), cause]
    }

    /// What stands in place of the changes, if there are none.
    pub fn nothing_to_change() -> String {
        format!("h5keel knows of no change that would save {} of the run.", percent(NOTICED))
    }
}
