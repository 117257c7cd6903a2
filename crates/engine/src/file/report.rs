//! Merges what a file's ranks have counted into one record of the report.

use std::cell::Cell;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use h5keel_common::report::record::{Record, Transfers, VERSION};
use h5keel_common::report::{Account, Candidate, Operation, Subject, Tally, heaviest, place, series};
use h5keel_common::settings::{Settings, Warned};
use h5keel_io::FileSystem;
use h5keel_protocol::Team;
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
    /// The chosen datasets, and then the reads and the writes of all others.
    datasets: Vec<(Name, Tally)>,
}

/// The name of a dataset or the pattern of a series, if a rank knows it.
type Name = Option<Vec<u8>>;

fn cover(one: Name, other: Name) -> Name {
    one.into_iter().chain(other).reduce(|one, other| series::pattern(&one, &other))
}

fn label(subject: Subject, name: Name) -> String {
    match (name, subject.member) {
        (Some(name), _) => report_file::text(&name),
        (None, Some(addr)) => format!("(the dataset at address {addr})"),
        (None, None) => "(datasets without names)".into(),
    }
}

impl Sheet {
    fn merge(self, upper: Self) -> Self {
        let datasets = self.datasets.into_iter().zip(upper.datasets);
        Self {
            total: self.total.merge(upper.total),
            operations: self.operations.into_iter().zip(upper.operations).map(|(a, b)| a.merge(b)).collect(),
            datasets: datasets.map(|(lower, upper)| (cover(lower.0, upper.0), lower.1.merge(upper.1))).collect(),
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
    /// written fails nothing. Rank 0 gets the means to record a close that ends later.
    pub fn record(&self, team: &Team, name: &Path, settings: &Settings, closed: Option<&Result<()>>) -> Option<Sequel> {
        let (chosen, sheet) = sheet(team)?;
        let Sheet { total, operations, datasets } = team.gather(sheet, Sheet::merge)?;
        let (age, total) = (team.meter.age(), total.row()?);
        self.due.set(age + age.min(LAST_INTERVAL));

        let operations = Operation::ALL.iter().zip(operations);
        let subjects = chosen.iter().map(|row| (Some(row.subject), row.subject.writing));
        let rows = subjects.chain([(None, false), (None, true)]).zip(datasets);
        let datasets = rows.filter_map(|((subject, writing), (name, tally))| {
            Some(Transfers { name: subject.map(|subject| label(subject, name)), writing, row: tally.row()? })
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
        let sequel =
            Sequel { record, path: self.path.clone(), settings: settings.clone(), warned: self.warned.clone() };
        sequel.append();
        Some(sequel)
    }
}

/// A file's latest record, and where it went.
pub struct Sequel {
    record: Record,
    path: PathBuf,
    settings: Settings,
    warned: Warned,
}

impl Sequel {
    /// Records the file once more, with the `outcome` of a close that has returned early.
    pub fn record_close(mut self, outcome: &Result<()>) {
        (self.record.closed, self.record.error) = (true, outcome.as_ref().err().map(Error::to_string));
        self.append();
    }

    fn append(&self) {
        if let Err(error) = report_file::append(&self.path, &self.record) {
            self.settings.warn_once(&self.warned, format!("H5KEEL_REPORT: cannot write {:?}: {error}", self.path));
        }
    }
}

/// # Collective
/// The ranks first choose which datasets to list, so that each row is the sum over all of them.
fn sheet(team: &Team) -> Option<(Vec<Candidate>, Sheet)> {
    let (operations, mine) = {
        let accounts = team.meter.accounts()?;
        let candidates = accounts.transfers().map(|(entry, account)| Candidate {
            subject: entry.subject,
            addr: entry.addr,
            weight: account.weight(),
        });
        (accounts.operations().to_vec(), heaviest(candidates.collect(), u64::saturating_add))
    };
    let chosen = team.reduce(mine, |lower, upper| heaviest([lower, upper].concat(), u64::max));

    let accounts = team.meter.accounts()?;
    let mut rows = vec![(None, Account::default()); chosen.len()];
    rows.extend(accounts.others().map(|account| (None, account.clone())));
    for (entry, account) in accounts.transfers() {
        match place(&chosen, entry) {
            Some(at) => {
                let (name, sum) = &mut rows[at];
                *name = cover(name.take(), entry.name.as_deref().map(Vec::from));
                sum.add(account);
            }
            None => rows[chosen.len() + usize::from(entry.subject.writing)].1.add(account),
        }
    }
    drop(accounts);
    let mut total = Account::default();
    rows.iter().map(|(_, account)| account).chain(&operations).for_each(|account| total.add(account));
    let tally = |account| Tally::new(account, team.rank(), "");
    let sheet = Sheet {
        total: Tally::new(total, team.rank(), &team.host()),
        operations: operations.into_iter().map(tally).collect(),
        datasets: rows.into_iter().map(|(name, account)| (name, tally(account))).collect(),
    };
    Some((chosen, sheet))
}
