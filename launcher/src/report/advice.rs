//! What a user could change. A rule speaks only when it has found a real share of a file's time, or a fault.

use h5keel_common::report::{Count, Operation, Phase, Way};

use super::run::{Files, Kind, Line};
use super::sum::{Sum, ratio};
use super::units::{bytes, number, percent, plural, seconds};

/// Less time than this, or less than this share of the file's, is not worth changing a program for.
const WORTH_SECONDS: f64 = 0.1;
const WORTH_SHARE: f64 = 0.2;

/// Below this many bytes, a call costs more than its data.
const SMALL: f64 = 16384.0;

pub struct Advice {
    pub title: &'static str,
    pub finding: String,
    pub remedy: &'static str,
    /// The seconds that it concerns. `None` for a fault.
    pub stake: Option<f64>,
}

/// A rule about transfers. Those of a file that it `fits` are summed, and get one piece of advice.
struct Rule {
    title: &'static str,
    fits: fn(&Files<'_>, &Sum) -> bool,
    stake: fn(&Sum) -> f64,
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

const RULES: &[Rule] = &[
    Rule {
        title: "Short independent runs",
        fits: |_, sum| sum.mostly_took(Way::Asked) && is_in_pieces(sum),
        stake: working,
        finding: |sum| format!("independent transfers made {}", pieces(sum)),
        remedy: "Make them collective, with H5Pset_dxpl_mpio(dxpl, H5FD_MPIO_COLLECTIVE), so that the ranks' runs are joined.",
    },
    Rule {
        title: "Scattered selections",
        fits: |_, sum| !sum.mostly_took(Way::Asked) && is_in_pieces(sum),
        stake: working,
        finding: |sum| format!("the selections made {}", pieces(sum)),
        remedy: "Select along the last dimension (the first in Fortran), or give the dataset chunks with the shape of a selection.",
    },
    Rule {
        title: "Many small calls",
        fits: |_, sum| sum.calls() >= 1000.0 && sum.per(Count::Bytes, Count::Calls) < SMALL && !is_in_pieces(sum),
        stake: working,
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
        stake: |sum| sum.seconds() * (1.0 - sum.share(Phase::Arrival)),
        finding: |sum| format!("{} had {:.1} times the average rank's data", sum.largest().0, sum.largest().1),
        remedy: "Divide the data evenly. If it is gathered on one rank first, let each rank transfer its own part instead.",
    },
    Rule {
        title: "One slow rank",
        fits: |files, sum| {
            let alone = sum.mostly_took(Way::LongRuns) || sum.mostly_took(Way::Asked);
            files.ranks() > 2 && alone && sum.largest().1 < 1.3 && sum.slowest().1 >= 2.5 && sum.seconds() >= 1.0
        },
        stake: Sum::seconds,
        finding: |sum| {
            format!("{} worked {:.1} times as long as the average, on no more data", sum.slowest().0, sum.slowest().1)
        },
        remedy: "If it is the same node in each run, tell the system's operators. Check too that no two ranks share a core.",
    },
    Rule {
        title: "Poor compression",
        fits: |_, sum| sum.per(Count::StoredBytes, Count::ChunkBytes) > 0.9,
        stake: filtering,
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
        fits: |_, sum| refiltering(sum) >= 3.0,
        stake: filtering,
        finding: |sum| {
            format!(
                "the filters handled {:.0} times the {} that was selected",
                refiltering(sum),
                bytes(sum.count(Count::Bytes))
            )
        },
        remedy: "A filtered chunk is handled whole. Choose chunks that one call, or the calls between two flushes, will cover.",
    },
    Rule {
        title: "Tiny filtered chunks",
        fits: |_, sum| sum.count(Count::Chunks) >= 1000.0 && sum.per(Count::ChunkBytes, Count::Chunks) < 4096.0,
        stake: filtering,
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
        stake: |sum| sum.seconds_in(Phase::Convert),
        finding: |sum| format!("converting between datatypes took {} of the time", percent(sum.share(Phase::Convert))),
        remedy: "Give the dataset the datatype that the data has in memory, with the same byte order and members.",
    },
    Rule {
        title: "Independent writes of filtered data",
        fits: |files, sum| files.ranks() > 1 && sum.mostly_took(Way::JournalFiltered),
        stake: |sum| sum.seconds_in(Phase::Plan) + sum.seconds_in(Phase::Exchange),
        finding: |sum| {
            format!("{} was copied to journals, to wait for the next collective call", bytes(sum.count(Count::Bytes)))
        },
        remedy: "Write it collectively, which needs no copy and no temporary file.",
    },
];

/// Faults come first, and then what costs most.
pub fn of(files: &Files<'_>) -> Vec<Advice> {
    let least = WORTH_SECONDS.max(WORTH_SHARE * files.total.seconds());
    let mut advice: Vec<_> = RULES.iter().filter_map(|rule| rule.apply(files)).chain(on_the_whole(files)).collect();
    advice.retain(|advice| advice.stake.is_some_and(|stake| stake >= least));
    advice.sort_by(|a, b| b.stake.partial_cmp(&a.stake).expect("no stake that is left is NaN"));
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
        Some(Advice { title: self.title, finding, remedy: self.remedy, stake: Some((self.stake)(&sum)) })
    }
}

fn on_the_whole(files: &Files<'_>) -> Vec<Advice> {
    let sum_of = |operations: [Operation; 2]| files.sum_of(&operations.map(|it| Kind::Operation(Some(it))));
    let flushes = sum_of([Operation::Flush, Operation::Commit]);
    let openings = sum_of([Operation::Open, Operation::Close]);
    let total = &files.total;
    let each = |amount: f64| amount / files.total.writers() as f64;
    let mut advice = vec![Advice {
        title: "Ranks arrive at different times",
        finding: format!(
            "The average rank spent {} of its time here waiting for others to reach a collective call, above all for {}.",
            percent(total.share(Phase::Arrival)),
            total.latest().0
        ),
        remedy: "This time is not I/O. Balance the work that comes before these calls.",
        stake: Some(total.latest().1 / total.writers() as f64),
    }];
    advice.extend((each(flushes.calls()) >= 10.0).then(|| Advice {
        title: "Frequent flushes",
        finding: format!("The file was flushed or committed {} times, at {} each.", number(flushes.calls()), seconds(working(&flushes) / each(flushes.calls()))),
        remedy: "Flush less often. In place of H5Fflush, H5KEEL_COMMIT_EVERY=60 bounds what a killed job loses, and in a new file does not wait for the disk.",
        stake: Some(working(&flushes)),
    }));
    let count = files.records.len();
    advice.extend((each(count as f64) >= 10.0).then(|| Advice {
        title: "Frequent opening and closing",
        finding: format!(
            "It was done {} times, at {} each.",
            number(count as f64),
            seconds(working(&openings) / each(count as f64))
        ),
        remedy: match count > 2 * files.members {
            true => "Keep the file open between steps. H5KEEL_COMMIT_EVERY=60 then bounds what a killed job loses.",
            false => "Put more in each file.",
        },
        stake: Some(working(&openings) - openings.seconds_in(Phase::Sync)),
    }));
    advice.extend(files.records[0].settings.contains_key("H5KEEL_SYNC").then(|| Advice {
        title: "Waiting for the disk",
        finding: format!("H5KEEL_SYNC is on, and there were {}.", plural(total.count(Count::Syncs), "sync")),
        remedy: "It guards against a power loss. A killed job leaves a sound file without it.",
        stake: Some(total.seconds_in(Phase::Sync)),
    }));
    advice
}

fn faults(files: &Files<'_>) -> Vec<Advice> {
    let fault = |title, finding, remedy| Advice { title, finding, remedy, stake: None };
    let failed = files.records.iter().find_map(|record| Some(format!("{}: {}.", record.file, record.error.as_ref()?)));
    let open = files.records.iter().rfind(|record| !record.closed);
    let counted = |count| Some(files.total.count(count)).filter(|count| *count > 0.0);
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
        counted(Count::Retries).map(|count| {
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
