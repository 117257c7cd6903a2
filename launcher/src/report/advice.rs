//! What a user could change. A rule speaks only when it has found a real saving, or a fault.

use h5keel_common::report::{Count, Operation, Phase, Way};

use super::run::{Files, Kind, Line, Run};
use super::sum::{Sum, ratio};
use super::units::{bytes, number, percent, plural, seconds};

/// A saving is worth changing a program for if it is this long, and one of these shares of the file's time and the run's.
const WORTH_SECONDS: f64 = 0.1;
const WORTH_OF_FILE: f64 = 0.2;
const WORTH_OF_RUN: f64 = 0.05;

/// The seconds between saves that the advice suggests.
const SAVE_EVERY: f64 = 60.0;

/// Below this many bytes, starting the filters costs more than a chunk's data.
const TINY_CHUNK: f64 = 4096.0;

/// Below this many bytes, a call costs more than its data.
const SMALL: f64 = 16384.0;

pub struct Advice {
    pub title: &'static str,
    pub finding: String,
    pub remedy: &'static str,
    /// An estimate of the most seconds that the remedy would save. `None` for a fault.
    pub saving: Option<f64>,
}

/// A rule about transfers. Those of a file that it `fits` are summed, and get one piece of advice.
struct Rule {
    title: &'static str,
    fits: fn(&Files<'_>, &Sum) -> bool,
    saving: fn(&Sum) -> f64,
    /// Follows the names of the datasets.
    finding: fn(&Sum) -> String,
    remedy: &'static str,
}

fn working(sum: &Sum) -> f64 {
    sum.average_seconds() - sum.seconds_in(Phase::Arrival)
}

fn filtering(sum: &Sum) -> f64 {
    sum.seconds_in(Phase::Filter)
}

/// The part of `time` that is the fixed cost of pieces of `size` bytes, if that cost equals the cost of `even` bytes.
fn overhead(time: f64, size: f64, even: f64) -> f64 {
    time * even / (even + size)
}

/// What moving the same data in large pieces would save, in place of pieces of `size` bytes.
fn joining(sum: &Sum, size: f64) -> f64 {
    overhead(working(sum) - filtering(sum) - sum.seconds_in(Phase::Convert), size, SMALL)
}

/// What the slowest rank would gain by working no longer than the average.
fn evening(sum: &Sum) -> f64 {
    sum.excess() / sum.writers() as f64
}

fn operations(sum: &Sum) -> f64 {
    sum.count(Count::Reads) + sum.count(Count::Writes)
}

fn operation_size(sum: &Sum) -> f64 {
    ratio(sum.count(Count::ReadBytes) + sum.count(Count::WrittenBytes), operations(sum))
}

fn is_in_pieces(sum: &Sum) -> bool {
    operation_size(sum) < SMALL
        && operations(sum) > 8.0 * sum.count(Count::Calls)
        && sum.per(Count::Runs, Count::Calls) > 8.0
}

fn pieces(sum: &Sum) -> String {
    format!("{} to the file system, of {} on average", plural(operations(sum), "call"), bytes(operation_size(sum)))
}

/// How many times over the selected bytes passed through the filters.
fn refiltering(sum: &Sum) -> f64 {
    sum.per(Count::ChunkBytes, Count::Bytes).max(sum.per(Count::Decoded, Count::Bytes))
}

fn filtering_again(sum: &Sum) -> f64 {
    filtering(sum) * (1.0 - 1.0 / refiltering(sum))
}

fn refiltered(sum: &Sum) -> String {
    format!(
        "the filters handled {:.0} times the {} that was selected",
        refiltering(sum),
        bytes(sum.count(Count::Bytes))
    )
}

const RULES: &[Rule] = &[
    Rule {
        title: "Short independent runs",
        fits: |_, sum| sum.mostly_took(Way::Asked) && is_in_pieces(sum),
        saving: |sum| joining(sum, operation_size(sum)),
        finding: |sum| format!("independent transfers made {}", pieces(sum)),
        remedy: "Make them collective, with H5Pset_dxpl_mpio(dxpl, H5FD_MPIO_COLLECTIVE), so that the ranks' runs are joined.",
    },
    Rule {
        title: "Scattered selections",
        fits: |_, sum| !sum.mostly_took(Way::Asked) && is_in_pieces(sum),
        saving: |sum| joining(sum, operation_size(sum)),
        finding: |sum| format!("the selections made {}", pieces(sum)),
        remedy: "Select along the last dimension (the first in Fortran), or give the dataset chunks with the shape of a selection.",
    },
    Rule {
        title: "Many small calls",
        fits: |_, sum| sum.calls() >= 1000.0 && sum.per(Count::Bytes, Count::Calls) < SMALL && !is_in_pieces(sum),
        saving: |sum| joining(sum, sum.per(Count::Bytes, Count::Calls)),
        finding: |sum| {
            format!(
                "{} moved {} each",
                plural(sum.count(Count::Calls), "call"),
                bytes(sum.per(Count::Bytes, Count::Calls))
            )
        },
        remedy: "Gather rows, steps or small datasets in memory, and move them in one call.",
    },
    Rule {
        title: "Uneven shares",
        fits: |files, sum| files.ranks() > 1 && sum.largest().1 >= 1.8 && sum.slowest().1 >= 1.5,
        saving: evening,
        finding: |sum| format!("{} had {:.1} times the average rank's data", sum.largest().0, sum.largest().1),
        remedy: "Divide the data evenly. If it is gathered on one rank first, let each rank transfer its own part instead.",
    },
    Rule {
        title: "One slow rank",
        fits: |files, sum| {
            let alone = sum.mostly_took(Way::LongRuns) || sum.mostly_took(Way::Asked);
            files.ranks() > 2 && alone && sum.largest().1 < 1.3 && sum.slowest().1 >= 2.5 && sum.seconds() >= 1.0
        },
        saving: evening,
        finding: |sum| {
            format!("{} worked {:.1} times as long as the average, on no more data", sum.slowest().0, sum.slowest().1)
        },
        remedy: "If it is the same node in each run, tell the system's operators. Check too that no two ranks share a core.",
    },
    Rule {
        title: "Poor compression",
        fits: |_, sum| sum.per(Count::StoredBytes, Count::ChunkBytes) > 0.9,
        saving: filtering,
        finding: |sum| {
            format!(
                "the filters left {} of {}",
                percent(sum.per(Count::StoredBytes, Count::ChunkBytes)),
                bytes(sum.count(Count::ChunkBytes))
            )
        },
        remedy: "Drop the compression, or try H5Pset_shuffle before it. Noisy floating-point data shrinks only once its low bits are rounded off.",
    },
    Rule {
        title: "Chunks filtered for little",
        fits: |_, sum| refiltering(sum) >= 3.0 && sum.count(Count::Chunks) > 0.0,
        saving: filtering_again,
        finding: refiltered,
        remedy: "Choose chunks that one call covers. Each collective write or flush that changes part of a chunk filters all of it.",
    },
    Rule {
        title: "Chunks decoded for little",
        fits: |_, sum| refiltering(sum) >= 3.0 && sum.count(Count::Chunks) == 0.0,
        saving: filtering_again,
        finding: refiltered,
        remedy: "If reads return to the same chunks, make room for them with H5Pset_chunk_cache. If not, store smaller chunks.",
    },
    Rule {
        title: "Tiny filtered chunks",
        fits: |_, sum| sum.count(Count::Chunks) >= 1000.0 && sum.per(Count::ChunkBytes, Count::Chunks) < TINY_CHUNK,
        saving: |sum| overhead(filtering(sum), sum.per(Count::ChunkBytes, Count::Chunks), TINY_CHUNK),
        finding: |sum| {
            format!(
                "{} of {} each were filtered",
                plural(sum.count(Count::Chunks), "chunk"),
                bytes(sum.per(Count::ChunkBytes, Count::Chunks))
            )
        },
        remedy: "Chunks of 64 KiB to 4 MiB compress faster and better.",
    },
    Rule {
        title: "Slow conversion",
        fits: |_, sum| sum.share(Phase::Convert) >= 0.4,
        saving: |sum| sum.seconds_in(Phase::Convert),
        finding: |sum| format!("converting between datatypes took {} of the time", percent(sum.share(Phase::Convert))),
        remedy: "Give the dataset the datatype that the data has in memory, with the same byte order and members.",
    },
    Rule {
        title: "Independent writes of filtered data",
        fits: |files, sum| files.ranks() > 1 && sum.mostly_took(Way::JournalFiltered),
        saving: |sum| sum.seconds_in(Phase::Plan) + sum.seconds_in(Phase::Exchange),
        finding: |sum| {
            format!("{} was copied to journals, to wait for the next collective call", bytes(sum.count(Count::Bytes)))
        },
        remedy: "Write it collectively, which needs no copy and no temporary file.",
    },
];

/// Faults come first, and then what would save the most.
pub fn of(run: &Run<'_>, files: &Files<'_>) -> Vec<Advice> {
    let least = WORTH_SECONDS.max((WORTH_OF_FILE * files.total.seconds()).min(WORTH_OF_RUN * run.duration));
    let mut advice: Vec<_> = RULES.iter().filter_map(|rule| rule.apply(files)).chain(on_the_whole(files)).collect();
    advice.retain(|advice| advice.saving.is_some_and(|saving| saving >= least));
    advice.sort_by(|a, b| b.saving.partial_cmp(&a.saving).expect("no saving that is left is NaN"));
    faults(files).into_iter().chain(advice).collect()
}

impl Rule {
    fn apply(&self, files: &Files<'_>) -> Option<Advice> {
        let fits = |line: &&Line| matches!(line.kind, Kind::Transfers { .. }) && (self.fits)(files, &line.sum);
        let lines: Vec<_> = files.lines.iter().filter(fits).collect();
        let first = lines.first()?;
        let sum = Sum::join(lines.iter().map(|line| &line.sum));
        let more = if lines.len() > 1 { format!(" and {} more", lines.len() - 1) } else { String::new() };
        let finding = format!("In {}s of {}{more}, {}.", first.verb(), first.name, (self.finding)(&sum));
        Some(Advice { title: self.title, finding, remedy: self.remedy, saving: Some((self.saving)(&sum)) })
    }
}

fn on_the_whole(files: &Files<'_>) -> impl Iterator<Item = Advice> {
    let saves = [Operation::Flush, Operation::Commit].map(|operation| frequent_saves(files, operation));
    [Some(late_ranks(&files.total)), frequent_openings(files), syncs(files)].into_iter().chain(saves).flatten()
}

fn sum_of(files: &Files<'_>, operations: &[Operation]) -> Sum {
    files.sum_of(&Vec::from_iter(operations.iter().map(|operation| Kind::Operation(Some(*operation)))))
}

/// An amount of all the recording processes, as that of one.
fn each(files: &Files<'_>, amount: f64) -> f64 {
    amount / files.total.writers() as f64
}

fn is_set(files: &Files<'_>, setting: &str) -> bool {
    files.records[0].settings.contains_key(setting)
}

fn late_ranks(total: &Sum) -> Advice {
    Advice {
        title: "Ranks arrive at different times",
        finding: format!(
            "The average rank spent {} of its time here waiting for others to reach a collective call, above all for {}.",
            percent(total.share(Phase::Arrival)),
            total.latest().0
        ),
        remedy: "This time is not I/O. Balance the work that comes before these calls.",
        saving: Some(total.latest().1 / total.writers() as f64),
    }
}

/// Saves that are already as rare as the advice would make them get none.
fn frequent_saves(files: &Files<'_>, operation: Operation) -> Option<Advice> {
    let (title, verb, remedy) = match operation {
        Operation::Flush => (
            "Frequent flushes",
            "flushed",
            "Call H5Fflush about once a minute. A killed job still leaves a sound file, as of the last flush.",
        ),
        _ if is_set(files, "H5KEEL_COMMIT_EVERY") => {
            ("Frequent commits", "committed", "Raise H5KEEL_COMMIT_EVERY to 60 or more.")
        }
        // These commits free memory, and the user has no say in them.
        _ => return None,
    };
    let saves = sum_of(files, &[operation]);
    let calls = each(files, saves.calls());
    let open = each(files, files.records.iter().map(|record| record.recorded - record.opened).sum());
    (calls >= 10.0).then(|| Advice {
        title,
        finding: format!(
            "The file was {verb} {} times, at {} each.",
            number(saves.calls()),
            seconds(working(&saves) / calls)
        ),
        remedy,
        saving: Some(working(&saves) * (1.0 - open / SAVE_EVERY / calls)),
    })
}

fn frequent_openings(files: &Files<'_>) -> Option<Advice> {
    let openings = sum_of(files, &[Operation::Open, Operation::Close]);
    let count = files.records.len();
    let is_reopened = count > 2 * files.members;
    // Closing a file that existed before waits for the disk, and keeping it open avoids that.
    let unavoidable = if is_reopened { 0.0 } else { openings.seconds_in(Phase::Sync) };
    (each(files, count as f64) >= 10.0).then(|| Advice {
        title: "Frequent opening and closing",
        finding: format!(
            "It was done {} times, at {} each.",
            number(count as f64),
            seconds(working(&openings) / each(files, count as f64))
        ),
        remedy: match (is_reopened, files.total.count(Count::Writes) > 0.0) {
            (true, true) => "Keep the file open between steps, and call H5Fflush about once a minute.",
            (true, false) => "Keep the file open between reads, which also keeps its chunk cache.",
            (false, _) => "Put several steps in each file.",
        },
        saving: Some(working(&openings) - unavoidable),
    })
}

fn syncs(files: &Files<'_>) -> Option<Advice> {
    // The flush of a parallel file waits for the disk without the setting too.
    let flushing = if files.ranks() > 1 { sum_of(files, &[Operation::Flush]).seconds_in(Phase::Sync) } else { 0.0 };
    is_set(files, "H5KEEL_SYNC").then(|| Advice {
        title: "Waiting for the disk",
        finding: format!("H5KEEL_SYNC is on, and there were {}.", plural(files.total.count(Count::Syncs), "sync")),
        remedy: "Unset H5KEEL_SYNC, unless you fear a power loss. A killed job leaves a sound file without it.",
        saving: Some(files.total.seconds_in(Phase::Sync) - flushing),
    })
}

fn faults(files: &Files<'_>) -> Vec<Advice> {
    let fault = |title, finding, remedy| Advice { title, finding, remedy, saving: None };
    let failed = files.records.iter().find_map(|record| Some(format!("{}: {}.", record.file, record.error.as_ref()?)));
    let open = files.records.iter().rfind(|record| !record.closed);
    let counted = |count| Some(files.total.count(count)).filter(|count| *count > 0.0);
    let locked = counted(Count::LockRetries);
    let refused = counted(Count::Retries).map(|count| count - locked.unwrap_or(0.0)).filter(|count| *count > 0.0);
    let faults = [
        failed.map(|why| {
            fault("Closing failed", why, "Data may be missing. Look at the file with `h5keel check --data`.")
        }),
        open.map(|record| {
            let finding = format!(
                "The figures for {} end {} after it was opened.",
                record.file,
                seconds(record.recorded - record.opened)
            );
            fault(
                "Not closed",
                finding,
                "The job is still running, or was killed. The file holds what was last committed.",
            )
        }),
        locked.map(|count| {
            let finding = format!("h5keel found it locked by another process {}, and tried again.", plural(count, "time"));
            fault(
                "Locked for a moment",
                finding,
                "The file system is not at fault. A lock held for over 0.1 s fails the open, so let that process finish first.",
            )
        }),
        refused.map(|count| {
            let finding = format!("The file system refused a call {}, and it was made again.", plural(count, "time"));
            fault("Retries", finding, "If this recurs, tell the system's operators, with the time of the run.")
        }),
        counted(Count::Rereads).map(|count| {
            let finding = format!("Metadata or a chunk seemed damaged {}, and was read again.", plural(count, "time"));
            fault(
                "Rereads",
                finding,
                "Beside a writer this is harmless. Otherwise look at the file with `h5keel check --data`.",
            )
        }),
    ];
    faults.into_iter().flatten().collect()
}
