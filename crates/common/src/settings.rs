//! What a user can set without recompiling: `H5KEEL_` variables, and the same names as MPI hints.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::slurm;

/// The name of a hint or a setting, and its value.
pub type Pair = (String, String);

/// The contents of an `MPI_Info`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hints(pub Vec<Pair>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Log {
    Off,
    #[default]
    Warn,
    Info,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Backend {
    #[default]
    Auto,
    /// As a file system of which nothing is known.
    Careful,
    /// The user vouches that a node sees what another has written.
    Coherent,
    Nfs,
    MpiIo,
}

/// The stripe count that Lustre's tools spell -1.
pub const ALL_TARGETS: u64 = u64::MAX;

/// A stripe count as users and MPI-IO write it.
pub fn spell_stripe_count(count: u64) -> String {
    if count == ALL_TARGETS { "-1".into() } else { count.to_string() }
}

/// The settings of one file. All its ranks take rank 0's, so different values cannot split them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub log: Log,
    pub sync: bool,
    pub commit_every: Option<Duration>,
    pub warn_after: Option<Duration>,
    pub timeout: Option<Duration>,
    pub storage: Backend,
    pub round_size: Option<u64>,
    pub aggregators: Option<u64>,
    pub threads: Option<u64>,
    pub stripe_size: Option<u64>,
    pub stripe_count: Option<u64>,
    pub locking: Option<bool>,
    pub report: Option<PathBuf>,
    /// The memory for writes that wait for the thread.
    pub background: Option<u64>,
    /// The file is opened by an `_async` call. No name sets this.
    pub is_async: bool,
}

/// The warnings about settings that have been given. A program may open thousands of files with the same mistake.
#[derive(Clone, Default)]
pub struct Warned(Rc<RefCell<BTreeSet<String>>>);

pub struct Setting {
    pub name: &'static str,
    /// The hint of MPI-IO, or the variable of stock HDF5, for the same thing.
    pub alias: Option<&'static str>,
    pub values: &'static str,
    pub meaning: &'static str,
    apply: fn(&mut Settings, &str) -> Option<()>,
    /// The value, if it is not that of the second settings.
    differs: fn(&Settings, &Settings) -> Option<String>,
}

macro_rules! settings {
    ($($name:literal, $alias:expr, $field:ident $(as $spell:ident)?, $parse:expr, $values:expr, $meaning:literal;)*) => {
        pub const TABLE: &[Setting] = &[$(Setting {
            name: $name,
            alias: $alias,
            values: $values,
            meaning: $meaning,
            apply: |settings, text| $parse(text).map(|value| settings.$field = value),
            differs: |ours, theirs| (ours.$field != theirs.$field).then(|| ours.$field$(.map($spell))?.spell()),
        }),*];
    };
}

const SIZE: &str = "a size, such as 4MiB, 4M or 4194304";
const SECONDS: &str = "seconds, such as 30 or 0.5, or a time such as 10min, 01:30:00 or 2-12:00:00; 0 or off for never";
const COUNT: &str = "a whole number above 0";

const PREFIX: &str = "H5KEEL_";

/// After the prefix, these and all that begin `TEST_` are variables of the scripts that build and test h5keel.
const NOT_SETTINGS: &[&str] = &["DEFINITIONS", "INTEL_MPIS", "OTHER_STOCKS", "PREFIX", "PROFILE", "SHARED", "STOCK2"];

/// Where the report goes if it is only switched on.
const REPORT: &str = "h5keel-report.jsonl";

/// The memory for writing in the background, if no size is given.
pub const BACKGROUND: u64 = 64 << 20;

settings! {
    "H5KEEL_LOG", None, log, log, "off, warn or info", "What h5keel prints on standard error. Default: warn.";
    "H5KEEL_REPORT", None, report, report, "the name of a file or directory in UTF-8, on or off", "Records what the run's I/O did, for `h5keel report`. Default: off.";
    "H5KEEL_SYNC", None, sync, switch, "on or off", "Makes H5Fclose, and every other commit, survive a power loss. Default: off.";
    "H5KEEL_COMMIT_EVERY", None, commit_every, seconds, SECONDS, "Commits at the first collective call after this time. Default: never.";
    "H5KEEL_WARN_AFTER", None, warn_after, seconds, SECONDS, "A rank that waits this long for others says so. Default: 60.";
    "H5KEEL_TIMEOUT", None, timeout, seconds, SECONDS, "A rank that waits this long for others aborts the job. Default: never.";
    "H5KEEL_STORAGE", None, storage, backend, "auto, careful, coherent, nfs or mpiio", "Overrules what is known of the file system, or sends all I/O through MPI-IO. Default: auto, or careful for a parallel file if HDF5_DO_MPI_FILE_SYNC is on.";
    "H5KEEL_BACKGROUND", None, background, background, "a size, such as 64MiB, or on or off", "Lets H5Dwrite and H5Fclose return while a thread writes, from a copy of at most this size a rank. Default: off.";
    "H5KEEL_ROUND_SIZE", Some("cb_buffer_size"), round_size, size, SIZE, "The most that an aggregator handles in one round, up to 16 MiB. Default: by the job.";
    "H5KEEL_AGGREGATORS", Some("cb_nodes"), aggregators, count, COUNT, "How many ranks do the I/O of an exchange. Default: by the job.";
    "H5KEEL_THREADS", None, threads, count, COUNT, "How many threads of a rank compress, decompress and convert, up to 16. Default: one for each core that the rank has to itself.";
    "H5KEEL_STRIPE_SIZE", Some("striping_unit"), stripe_size, size, SIZE, "The stripe size of a new file, and the edges at which writes are cut.";
    "H5KEEL_STRIPE_COUNT", Some("striping_factor"), stripe_count as spell_stripe_count, stripe_count, "a whole number above 0, or -1 for all", "The number of storage targets of a new file. Default: on Lustre, by the job.";
    "H5KEEL_LOCKING", Some("HDF5_USE_FILE_LOCKING"), locking, locking, "on, off or best_effort", "Takes a shared lock, which keeps stock's writers out. Default: on.";
}

/// Picks from the environment the variables that are settings, or may have been meant as such.
pub fn among(variables: impl IntoIterator<Item = (OsString, OsString)>) -> Vec<(String, String)> {
    let is_ours = |name: &[u8]| {
        name.get(..3).is_some_and(|start| start.eq_ignore_ascii_case(&PREFIX.as_bytes()[..3]))
            || name.starts_with(b"HDF5_") && TABLE.iter().any(|setting| setting.alias.map(str::as_bytes) == Some(name))
    };
    let text = |text: OsString| text.to_string_lossy().into_owned();
    variables
        .into_iter()
        .filter(|(name, _)| is_ours(name.as_encoded_bytes()))
        .map(|(name, value)| (text(name), text(value)))
        .collect()
}

/// False if `mpiexec` or `srun` has started this process as a rank other than 0.
pub fn is_first_rank() -> bool {
    let variables = ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID", "ALPS_APP_PE", "SLURM_PROCID"];
    variables.iter().find_map(std::env::var_os).is_none_or(|rank| rank == "0")
}

/// Without the spaces around it, or the quotes that a file of variables leaves on.
pub fn bare(text: &str) -> &str {
    let text = text.trim();
    ['"', '\''].iter().find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote)).unwrap_or(text).trim()
}

/// What to say of a name that is not in the table. Most hints are for MPI-IO, and no concern of ours.
pub fn misspelt(key: &str) -> Option<String> {
    let name = key.to_ascii_uppercase();
    let rest = name.strip_prefix(PREFIX);
    if rest.is_some_and(|rest| rest.starts_with("TEST_") || NOT_SETTINGS.contains(&rest)) {
        return None;
    }
    let distance = |setting: &&Setting| strsim::damerau_levenshtein(setting.name, &name);
    match TABLE.iter().min_by_key(distance).filter(|near| distance(near) <= 3) {
        Some(near) => Some(format!("{key:?} is not a setting: did you mean {}?", near.name)),
        None => rest.map(|_| format!("{key:?} is not a setting: `h5keel settings` lists them")),
    }
}

impl Setting {
    pub fn is_named(&self, key: &str) -> bool {
        [Some(self.name), self.alias].iter().flatten().any(|name| name.eq_ignore_ascii_case(key))
    }

    pub fn takes(&self, value: &str) -> bool {
        (self.apply)(&mut Settings::default(), value).is_some()
    }

    /// Why a `value` that it does not take is ignored.
    pub fn refusal(&self, value: &str) -> String {
        let ambiguity = slurm::ambiguity(value).filter(|_| self.values == SECONDS);
        ambiguity.unwrap_or_else(|| format!("it takes {}", self.values))
    }
}

impl Settings {
    fn defaults() -> Self {
        Self { warn_after: Some(Duration::from_secs(60)), ..Self::default() }
    }

    /// Applies variables or hints in order, those under an alias first. Returns the settings, and a sentence for each that was ignored.
    pub fn parse(pairs: impl IntoIterator<Item = (String, String)>) -> (Self, Vec<String>) {
        let mut settings = Self::defaults();
        let mut complaints = Vec::new();
        let mut pairs = Vec::from_iter(pairs);
        pairs.sort_by_cached_key(|(key, _)| key.trim().to_ascii_uppercase().starts_with(PREFIX));
        for (key, value) in &pairs {
            let key = key.trim();
            let text = bare(value);
            match TABLE.iter().find(|setting| setting.is_named(key)) {
                Some(setting) if !text.is_empty() && (setting.apply)(&mut settings, text).is_none() => {
                    complaints.push(format!("{key}={value:?} is ignored: {}", setting.refusal(text)));
                }
                Some(_) => {}
                None => complaints.extend(misspelt(key)),
            }
        }
        (settings, complaints)
    }

    /// The names and values of those that do not have their defaults.
    pub fn changed(&self) -> impl Iterator<Item = (&'static str, String)> {
        let defaults = Self::defaults();
        TABLE.iter().filter_map(move |setting| Some((setting.name, (setting.differs)(self, &defaults)?)))
    }

    pub fn warn_once(&self, warned: &Warned, line: String) {
        self.say_once(Log::Warn, warned, line);
    }

    pub fn say_once(&self, level: Log, warned: &Warned, line: String) {
        if warned.0.borrow_mut().insert(line.clone()) {
            self.say(level, line);
        }
    }

    pub fn say(&self, level: Log, line: impl std::fmt::Display) {
        if self.log >= level {
            // A closed stderr must not fail the call.
            let _ = std::io::stderr().write_all(format!("h5keel: {line}\n").as_bytes());
        }
    }
}

pub fn switch(text: &str) -> Option<bool> {
    match &*text.to_ascii_lowercase() {
        "1" | "true" | "yes" | "on" | "y" | "t" | "enable" | "enabled" | ".true." => Some(true),
        "0" | "false" | "no" | "off" | "n" | "f" | "disable" | "disabled" | ".false." => Some(false),
        _ => None,
    }
}

fn is_among(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

fn locking(text: &str) -> Option<Option<bool>> {
    if is_among(text, &["best_effort", "best-effort"]) { Some(Some(true)) } else { switch(text).map(Some) }
}

fn log(text: &str) -> Option<Log> {
    match &*text.to_ascii_lowercase() {
        "warn" | "warning" => Some(Log::Warn),
        "info" | "debug" => Some(Log::Info),
        _ => switch(text).map(|on| if on { Log::Info } else { Log::Off }),
    }
}

fn report(text: &str) -> Option<Option<PathBuf>> {
    match switch(text) {
        Some(on) => Some(on.then(|| REPORT.into())),
        // Bytes that were not UTF-8 are lost by now, and the name would be another.
        None => (!text.contains(char::REPLACEMENT_CHARACTER)).then(|| Some(text.into())),
    }
}

fn background(text: &str) -> Option<Option<u64>> {
    switch(text).map(|on| on.then_some(BACKGROUND)).or_else(|| size(text))
}

fn backend(text: &str) -> Option<Backend> {
    match &*text.to_ascii_lowercase() {
        "auto" => Some(Backend::Auto),
        "careful" => Some(Backend::Careful),
        "coherent" => Some(Backend::Coherent),
        "nfs" => Some(Backend::Nfs),
        "mpiio" | "mpi-io" | "mpi_io" | "mpio" => Some(Backend::MpiIo),
        _ => None,
    }
}

fn seconds(text: &str) -> Option<Option<Duration>> {
    if is_among(text, &["never", "none", "unlimited", "infinite"]) || switch(text) == Some(false) {
        return Some(None);
    }
    let time = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok()?,
        Err(_) if text.contains([':', '-']) => slurm::time(text)?,
        // Lower case also keeps 5M from being five months.
        Err(_) if is_one_number(text) => humantime::parse_duration(&text.to_ascii_lowercase()).ok()?,
        Err(_) => return None,
    };
    Some(Some(time).filter(|time| !time.is_zero()))
}

/// The parsers skip spaces and commas among digits, and would take `1,5M` for 15M.
fn is_one_number(text: &str) -> bool {
    let number = text.split(char::is_alphabetic).next().unwrap_or_default();
    !number.trim_end().contains([',', ' '])
}

/// Open MPI spells a default -1, and file systems' own tools spell it 0.
const DEFAULT: &[&str] = &["auto", "automatic", "default", "-1"];

fn count(text: &str) -> Option<Option<u64>> {
    if is_among(text, DEFAULT) {
        Some(None)
    } else {
        text.parse().ok().map(|count| Some(count).filter(|count| *count > 0))
    }
}

fn stripe_count(text: &str) -> Option<Option<u64>> {
    if is_among(text, &["-1", "all"]) { Some(Some(ALL_TARGETS)) } else { count(text) }
}

fn size(text: &str) -> Option<Option<u64>> {
    if is_among(text, DEFAULT) {
        return Some(None);
    }
    // With no unit, the point in 65.536 is between thousands.
    let is_clear = is_one_number(text) && (!text.contains('.') || text.contains(char::is_alphabetic));
    let size = parse_size::Config::new()
        .with_binary()
        .parse_size(text.replace(char::is_whitespace, " "))
        .ok()
        .filter(|_| is_clear)?;
    Some(Some(size).filter(|size| *size > 0))
}

/// A value as a user would write it.
trait Spell {
    fn spell(&self) -> String;
}

macro_rules! spell {
    ($($kind:ty, $value:ident => $text:expr;)*) => {$(
        impl Spell for $kind {
            fn spell(&self) -> String {
                let $value = self;
                $text.to_string()
            }
        }
    )*};
}

spell! {
    bool, on => if *on { "on" } else { "off" };
    u64, number => number;
    String, text => text;
    Duration, time => time.as_secs_f64();
    PathBuf, path => path.display();
    Log, level => format!("{level:?}").to_lowercase();
    Backend, backend => format!("{backend:?}").to_lowercase();
}

impl<T: Spell> Spell for Option<T> {
    fn spell(&self) -> String {
        self.as_ref().map_or("off".into(), T::spell)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(key: &str, value: &str) -> (Settings, Vec<String>) {
        Settings::parse([(key.to_owned(), value.to_owned())])
    }

    #[test]
    fn usual_spellings_agree() {
        for value in ["1", "true", "YES", " On\r"] {
            assert!(parse("H5KEEL_SYNC", value).0.sync, "{value}");
        }
        for (key, value) in
            [("H5KEEL_ROUND_SIZE", "4MiB"), ("h5keel_round_size", " 4 M"), ("cb_buffer_size", "4194304")]
        {
            assert_eq!(parse(key, value).0.round_size, Some(4 << 20), "{value}");
        }
        for value in ["64MiB", "64M", "64 mb", "67108864", "'64M'", "\" 64M\"", "0.0625G", "64\tM\u{a0}", "65536k"] {
            assert_eq!(parse("H5KEEL_STRIPE_SIZE", value).0.stripe_size, Some(64 << 20), "{value}");
        }
        for value in ["90", "90.0", "9e1", "90s", "90 seconds", "1.5M", "1min 30s", "90000ms"] {
            assert_eq!(parse("H5KEEL_TIMEOUT", value).0.timeout, Some(Duration::from_secs(90)), "{value}");
        }
        for (value, path) in [(" Run 1.JSONL\r", Some("Run 1.JSONL")), ("YES", Some(REPORT)), ("0", None)] {
            assert_eq!(parse("H5KEEL_REPORT", value).0.report, path.map(PathBuf::from));
        }
        for (value, size) in [("1", Some(BACKGROUND)), ("on", Some(BACKGROUND)), ("1G", Some(1 << 30)), ("off", None)] {
            assert_eq!(parse("H5KEEL_BACKGROUND", value).0.background, size, "{value}");
        }
        assert_eq!(parse("H5KEEL_WARN_AFTER", "off").0.warn_after, None);
        assert_eq!(parse("H5KEEL_SYNC", ""), parse("PATH", "/bin"));
    }

    #[test]
    fn every_time_takes_slurms_forms() {
        for (value, seconds) in [
            ("00:05:00", Some(300.0)),
            (" '1:2:3'\r", Some(3723.0)),
            ("48:00:00", Some(172_800.0)),
            ("00:90:00", Some(5400.0)),
            ("2-12:00:30", Some(216_030.0)),
            ("0-10:30", Some(37_800.0)),
            ("1-12", Some(129_600.0)),
            ("30", Some(30.0)),
            ("5e-1", Some(0.5)),
            ("00:00:00", None),
            ("0:00", None),
            ("UNLIMITED", None),
            ("infinite", None),
        ] {
            let times = TABLE.iter().filter(|setting| setting.values == SECONDS);
            let (settings, complaints) = Settings::parse(times.map(|setting| (setting.name.into(), value.into())));
            let read = [settings.commit_every, settings.warn_after, settings.timeout];
            assert_eq!((read, complaints), ([seconds.map(Duration::from_secs_f64); 3], vec![]), "{value}");
        }
    }

    #[test]
    fn a_stripe_count_of_minus_one_is_all_targets() {
        for (key, value) in [("striping_factor", "-1"), ("H5KEEL_STRIPE_COUNT", " -1"), ("H5KEEL_STRIPE_COUNT", "All")]
        {
            let settings = parse(key, value).0;
            assert_eq!(settings.stripe_count, Some(ALL_TARGETS));
            assert_eq!(Vec::from_iter(settings.changed()), [("H5KEEL_STRIPE_COUNT", "-1".into())]);
        }
        assert_eq!(parse("striping_factor", "0"), parse("cb_nodes", "-1"));
    }

    #[test]
    fn a_name_wins_over_its_alias_and_others_are_left_alone() {
        let variables = [
            ("h5keel_locking", "off"),
            ("HDF5_USE_FILE_LOCKING", "TRUE"),
            ("H5KEEL_TEST_MPI", "mpich"),
            ("H5KIT_HOME", "/opt"),
            ("cb_nodes", "3"),
        ];
        let (settings, complaints) = Settings::parse(among(variables.map(|(name, value)| (name.into(), value.into()))));
        assert_eq!((Vec::from_iter(settings.changed()), complaints), (vec![("H5KEEL_LOCKING", "off".into())], vec![]));
    }

    #[test]
    fn the_manual_has_every_setting() {
        for name in TABLE.iter().flat_map(|setting| [Some(setting.name), setting.alias]).flatten() {
            assert!(include_str!("../../../docs/settings.md").contains(&format!("`{name}`")), "{name}");
        }
    }

    #[test]
    fn mistakes_are_named_and_change_nothing() {
        let defaults = Settings::parse([]).0;
        for (key, value, told) in [
            ("H5KEEL_SYNC", "maybe", "on or off"),
            ("H5KEEL_TIMEOUT", "1,5", "seconds"),
            ("H5KEEL_TIMEOUT", "-3", "seconds"),
            ("H5KEEL_TIMEOUT", "10:30", "minutes and seconds, or hours and minutes: write 00:10:30 or 10:30:00"),
            ("H5KEEL_COMMIT_EVERY", "'5:00'", "write 00:05:00 or 05:00:00"),
            ("H5KEEL_TIMEOUT", "1:00:00:00", "2-12:00:00"),
            ("H5KEEL_TIMEOUT", "-00:05:00", "seconds"),
            ("H5KEEL_TIMEOUT", "00:+5:00", "seconds"),
            ("H5KEEL_TIMEOUT", "1::0", "seconds"),
            ("H5KEEL_TIMEOUT", "1-", "seconds"),
            ("H5KEEL_TIMEOUT", "2026-12-31", "seconds"),
            ("H5KEEL_TIMEOUT", "10:30:00 PM", "seconds"),
            ("H5KEEL_TIMEOUT", "999999999999999999-00", "seconds"),
            ("H5KEEL_AGGREGATORS", "10:30", "a whole number"),
            ("H5KEEL_TIMEOUT", "1 5s", "seconds"),
            ("H5KEEL_TIMEOUT", "nan", "seconds"),
            ("H5KEEL_STRIPE_SIZE", "1,5M", "a size"),
            ("H5KEEL_STRIPE_SIZE", "65.536", "a size"),
            ("H5KEEL_STRIPE_SIZE", "99999999999T", "a size"),
            ("H5KEEL_AGGREGATORS", "2.5", "a whole number"),
            ("H5KEEL_STRIPE_COUNT", "-2", "-1 for all"),
            ("H5KEEL_REPORT", "caf\u{fffd}", "UTF-8"),
            ("H5KEEL_TIMOUT", "3", "did you mean H5KEEL_TIMEOUT"),
            ("H5KEEL_ROUNDSIZE", "4M", "did you mean H5KEEL_ROUND_SIZE"),
            ("H5KEL_SYNC", "1", "did you mean H5KEEL_SYNC"),
            ("H5KEEL_VERBOSE", "1", "`h5keel settings` lists them"),
        ] {
            let (settings, complaints) = parse(key, value);
            assert_eq!(settings, defaults);
            assert!(complaints[0].contains(told), "{complaints:?}");
        }
    }
}
