//! Merges what a file's ranks have counted into one record of the report.

use std::cell::Cell;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use h5keel_common::report::record::{Record, Transfers, VERSION};
use h5keel_common::report::{Account, Operation, Subject, Tally, heaviest};
use h5keel_common::settings::{Settings, Warned};
use h5keel_io::FileSystem;
use h5keel_protocol::Team;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::report_file;
use crate::error::{Error, Result};

/// A job may be killed, so a file that stays open is recorded at intervals, which double from the first to the last.
const FIRST_INTERVAL: Duration = Duration::from_secs(2);
const LAST_INTERVAL: Duration = Duration::from_secs(600);

pub struct Reporter {
    path: PathBuf,
    opened: f64,
    file_system: FileSystem,
    /// The meter's age at which to record next.
    due: Cell<Duration>,
    warned: Warned,
}

impl Reporter {
    pub fn new(settings: &Settings, file_system: FileSystem, age: Duration, warned: Warned) -> Option<Self> {
        let path = settings.report.as_ref()?;
        // The program may change directory while the file is open.
        let path = std::path::absolute(path).unwrap_or_else(|_| path.clone());
        Some(Self {
            path,
            opened: report_file::now() - age.as_secs_f64(),
            file_system,
            due: FIRST_INTERVAL.into(),
            warned,
        })
    }
}

/// The same rows on every rank.
#[derive(Serialize, Deserialize)]
struct Sheet {
    total: Tally,
    operations: Vec<Tally>,
    datasets: Vec<(Option<String>, Tally)>,
}

impl Sheet {
    fn merge(self, upper: Self) -> Self {
        let datasets = self.datasets.into_iter().zip(upper.datasets);
        Self {
            total: self.total.merge(upper.total),
            operations: self.operations.into_iter().zip(upper.operations).map(|(a, b)| a.merge(b)).collect(),
            datasets: datasets.map(|(lower, upper)| (lower.0.or(upper.0), lower.1.merge(upper.1))).collect(),
        }
    }
}

impl Reporter {
    #[inline]
    pub fn is_due(&self, team: &Team) -> bool {
        team.is_root() && team.meter.age() >= self.due.get()
    }

    /// # Collective
    /// Follows an agreement. `closed` is the outcome of closing the file, if it has been closed. A report that cannot be
    /// written fails nothing.
    pub fn record(&self, team: &Team, name: &Path, settings: &Settings, closed: Option<&Result<()>>) {
        let Some((subjects, sheet)) = sheet(team) else { return };
        let Some(Sheet { total, operations, datasets }) = team.gather(sheet, Sheet::merge) else { return };
        let (age, Some(total)) = (team.meter.age(), total.row()) else { return };
        self.due.set(age + age.min(LAST_INTERVAL));

        let operations = Operation::ALL.iter().zip(operations);
        let datasets =
            subjects.into_iter().zip(datasets).filter_map(|(Subject { dataset, writing }, (name, tally))| {
                let name = dataset.map(|addr| name.unwrap_or_else(|| format!("(the dataset at address {addr})")));
                Some(Transfers { name, writing, row: tally.row()? })
            });
        let record = Record {
            h5keel_report: VERSION,
            release: env!("CARGO_PKG_VERSION").into(),
            process: report_file::this_process(),
            file: report_file::text(name.as_os_str().as_bytes()),
            opened: self.opened,
            recorded: report_file::now(),
            closed: closed.is_some(),
            error: closed.and_then(|outcome| outcome.as_ref().err()).map(Error::to_string),
            ranks: team.size(),
            nodes: team.topology.nodes,
            file_system: self.file_system.name().to_lowercase(),
            settings: settings.changed().map(|(name, value)| (name.to_owned(), value)).collect(),
            total,
            operations: operations.filter_map(|(kind, tally)| Some((kind.key().to_owned(), tally.row()?))).collect(),
            datasets: datasets.collect(),
        };
        if let Err(error) = report_file::append(&self.path, &record) {
            settings.warn_once(&self.warned, format!("H5KEEL_REPORT: cannot write {:?}: {error}", self.path));
        }
    }
}

/// # Collective
/// The ranks first choose which datasets to list, so that each row is the sum over all of them.
fn sheet(team: &Team) -> Option<(Vec<Subject>, Sheet)> {
    let (operations, mine) = {
        let accounts = team.meter.accounts()?;
        let known = accounts.transfers().filter(|(subject, _)| subject.dataset.is_some());
        (accounts.operations().to_vec(), heaviest(known.map(|(subject, account)| (subject, account.weight()))))
    };
    let chosen = team.reduce(mine, |lower, upper| heaviest(lower.into_iter().chain(upper)));
    let others = |writing| Subject { dataset: None, writing };
    let subjects: Vec<_> = chosen.into_iter().map(|(subject, _)| subject).chain([true, false].map(others)).collect();

    let mut total = Account::default();
    let mut rows = vec![Account::default(); subjects.len()];
    let places: FxHashMap<Subject, usize> = subjects.iter().copied().zip(0..).collect();
    for (subject, account) in team.meter.accounts()?.transfers() {
        rows[*places.get(&subject).unwrap_or_else(|| &places[&others(subject.writing)])].add(account);
    }
    rows.iter().chain(&operations).for_each(|account| total.add(account));
    let tally = |account| Tally::new(account, team.rank(), "");
    let name = |subject: &Subject| Some(report_file::text(&team.meter.name_of(subject.dataset?)?));
    let sheet = Sheet {
        total: Tally::new(total, team.rank(), &team.host()),
        operations: operations.into_iter().map(tally).collect(),
        datasets: subjects.iter().map(name).zip(rows.into_iter().map(tally)).collect(),
    };
    Some((subjects, sheet))
}
