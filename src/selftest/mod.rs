//! `h5keel selftest`: what a file system gives, and whether the library is right on it. See `docs/selftest.md`.
//!
//! Every rank runs all of this. A step that can fail on some ranks ends in [`Job::agree`], so that all take one path.

mod assumptions;
mod facts;
mod failures;
mod file;
mod hdf5;
mod job;
mod rates;
mod sharing;
mod size;
mod sizing;
mod system;
mod tried;
mod values;

use std::fs;
use std::path::{Path, PathBuf};

use h5keel_common::tool::{News, Outcome, Plan, Reply};

pub use self::facts::treatment;
use self::job::{Finding, Job};
use self::size::Size;
use self::tried::Tried;

type Trial = fn(&Job<'_>, Size) -> Tried<Finding>;

const PARTS: &[(&str, &[(&str, Trial)])] = &[
    (
        "Values that ranks share",
        &[
            ("Rows written in turn", sharing::turns),
            ("Independent writes", sharing::independent),
            ("Renamed while open", sharing::renamed),
        ],
    ),
    (
        "What stock HDF5 is known to fail at",
        &[
            ("F1 Large writes", failures::large_writes),
            ("F2 A chunk a rank", failures::chunk_for_each),
            ("F3 Appended steps", failures::appended_steps),
            ("F4 An old index", failures::old_index),
            ("F5 One rank's error", failures::one_error),
        ],
    ),
    ("Rates", &[("Beside plain calls", rates::compare)]),
];

/// # Collective
/// `variables` are those of this rank's environment that are settings.
pub fn run(plan: Plan, variables: Vec<(String, String)>, tell: &mut dyn FnMut(News)) -> Reply {
    let tested = Job::start(plan, variables, tell).and_then(|mut job| {
        test(&mut job)?;
        Ok(Reply::Tested { nodes: job.team.topology.nodes })
    });
    tested.unwrap_or_else(Reply::Failed)
}

fn test(job: &mut Job<'_>) -> Tried<()> {
    system::survive_file_size_limits();
    hdf5::keep_quiet();
    job.begin("Looking at the directory");
    job.scratch = job.on_root(|| make_scratch(job))?;
    let outcome = try_all(job);
    job.begin("Removing its files");
    if let Err(why) = job.on_root(|| fs::remove_dir_all(&job.scratch).map_err(|error| error.to_string())) {
        job.fact("Left behind", format_args!("{} could not be removed: {why}", job.scratch.display()));
    }
    outcome
}

fn make_scratch(job: &Job<'_>) -> Tried<PathBuf> {
    let directory = Path::new(&job.plan.directory);
    // Other ranks may have been started in other directories.
    let made = directory.canonicalize().and_then(|it| tempfile::TempDir::with_prefix_in("h5keel-selftest-", it));
    let made = made.map_err(|error| format!("cannot create files in {}: {error}", directory.display()))?;
    job.tell(News::Made(made.path().into()));
    Ok(made.keep())
}

fn try_all(job: &Job<'_>) -> Tried<()> {
    let most = sizing::most(job)?;
    let taken = facts::describe(job);
    job.tell(News::Heading("The file system".into()));
    if job.try_one("One file for all", || assumptions::one_file(job)) == Outcome::Failed {
        return Ok(());
    }
    assumptions::probe(job, taken);
    job.begin("Choosing a size");
    let size = sizing::choose(job, most);
    for (heading, trials) in PARTS {
        job.tell(News::Heading((*heading).into()));
        for (name, trial) in *trials {
            job.try_one(name, || trial(job, size));
        }
    }
    Ok(())
}
