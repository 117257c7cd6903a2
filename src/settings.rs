//! What a user can set without recompiling: `H5KEEL_` variables, and the same names as MPI hints.

use std::io::Write;
use std::time::Duration;

use serde::{Deserialize, Serialize};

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
    Nfs,
    MpiIo,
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
    pub stripe_size: Option<u64>,
    pub stripe_count: Option<u64>,
    pub locking: Option<bool>,
}

pub struct Setting {
    pub name: &'static str,
    /// The name that MPI-IO or stock HDF5 has for the same thing.
    pub alias: Option<&'static str>,
    pub values: &'static str,
    pub meaning: &'static str,
    apply: fn(&mut Settings, &str) -> Option<()>,
}

macro_rules! settings {
    ($($name:literal, $alias:expr, $field:ident, $parse:expr, $values:expr, $meaning:literal;)*) => {
        pub const TABLE: &[Setting] = &[$(Setting {
            name: $name,
            alias: $alias,
            values: $values,
            meaning: $meaning,
            apply: |settings, text| $parse(text).map(|value| settings.$field = value),
        }),*];
    };
}

const SIZE: &str = "a size, such as 4MiB, 4M or 4194304";
const SECONDS: &str = "seconds, such as 30 or 0.5; 0 or off for never";
const COUNT: &str = "a whole number above 0";

settings! {
    "H5KEEL_LOG", None, log, log, "off, warn or info", "What h5keel prints on standard error. Default: warn.";
    "H5KEEL_SYNC", None, sync, switch, "on or off", "Makes H5Fclose, and every other commit, survive a power loss. Default: off.";
    "H5KEEL_COMMIT_EVERY", None, commit_every, seconds, SECONDS, "Commits at the first collective call after this time. Default: never.";
    "H5KEEL_WARN_AFTER", None, warn_after, seconds, SECONDS, "A rank that waits this long for others says so. Default: 60.";
    "H5KEEL_TIMEOUT", None, timeout, seconds, SECONDS, "A rank that waits this long for others aborts the job. Default: never.";
    "H5KEEL_STORAGE", None, storage, backend, "auto, nfs or mpiio", "Treats the file system as NFS, or sends all I/O through MPI-IO. Default: auto.";
    "H5KEEL_ROUND_SIZE", Some("cb_buffer_size"), round_size, size, SIZE, "The most that an aggregator handles in one round, up to 16 MiB. Default: by the job.";
    "H5KEEL_AGGREGATORS", Some("cb_nodes"), aggregators, count, COUNT, "How many ranks do the I/O of an exchange. Default: by the job.";
    "H5KEEL_STRIPE_SIZE", Some("striping_unit"), stripe_size, size, SIZE, "The stripe size of a new file, and the edges at which writes are cut.";
    "H5KEEL_STRIPE_COUNT", Some("striping_factor"), stripe_count, count, COUNT, "The number of storage targets of a new file.";
    "H5KEEL_LOCKING", Some("HDF5_USE_FILE_LOCKING"), locking, locking, "on, off or best_effort", "Takes a shared lock, which keeps other writers out. Default: on.";
}

impl Settings {
    /// Applies variables or hints in order. Returns the settings, and a sentence for each that was ignored.
    pub fn parse(pairs: impl IntoIterator<Item = (String, String)>) -> (Self, Vec<String>) {
        let mut settings = Self { warn_after: Some(Duration::from_secs(60)), ..Self::default() };
        let mut complaints = Vec::new();
        for (key, value) in pairs {
            let (key, text) = (key.trim(), value.trim().to_ascii_lowercase());
            let names = |setting: &&Setting| {
                [Some(setting.name), setting.alias].iter().flatten().any(|name| name.eq_ignore_ascii_case(key))
            };
            match TABLE.iter().find(names) {
                Some(setting) if !text.is_empty() && (setting.apply)(&mut settings, &text).is_none() => {
                    complaints.push(format!("{key}={value:?} is ignored: it takes {}", setting.values));
                }
                None if key.to_ascii_uppercase().starts_with("H5KEEL_") => {
                    let distance = |setting: &&Setting| strsim::levenshtein(setting.name, &key.to_ascii_uppercase());
                    // Other names with this prefix belong to the scripts that build and test h5keel.
                    if let Some(near) = TABLE.iter().min_by_key(distance).filter(|near| distance(near) <= 3) {
                        complaints.push(format!("{key:?} is not a setting: did you mean {}?", near.name));
                    }
                }
                _ => {}
            }
        }
        (settings, complaints)
    }

    pub fn say(&self, level: Log, line: impl std::fmt::Display) {
        if self.log >= level {
            // A closed stderr must not fail the call.
            let _ = std::io::stderr().write_all(format!("h5keel: {line}\n").as_bytes());
        }
    }
}

fn switch(text: &str) -> Option<bool> {
    match text {
        "1" | "true" | "yes" | "on" | "y" | "t" | "enable" | "enabled" | ".true." => Some(true),
        "0" | "false" | "no" | "off" | "n" | "f" | "disable" | "disabled" | ".false." => Some(false),
        _ => None,
    }
}

fn locking(text: &str) -> Option<Option<bool>> {
    if text == "best_effort" { Some(Some(true)) } else { switch(text).map(Some) }
}

fn log(text: &str) -> Option<Log> {
    match text {
        "warn" | "warning" => Some(Log::Warn),
        "info" | "debug" => Some(Log::Info),
        _ => switch(text).map(|on| if on { Log::Info } else { Log::Off }),
    }
}

fn backend(text: &str) -> Option<Backend> {
    match text {
        "auto" => Some(Backend::Auto),
        "nfs" => Some(Backend::Nfs),
        "mpiio" | "mpi-io" | "mpio" => Some(Backend::MpiIo),
        _ => None,
    }
}

fn seconds(text: &str) -> Option<Option<Duration>> {
    if text == "never" || switch(text) == Some(false) {
        return Some(None);
    }
    let time = Duration::try_from_secs_f64(text.trim_end_matches('s').trim().parse().ok()?).ok()?;
    Some(Some(time).filter(|time| !time.is_zero()))
}

/// 0 and -1 are how file systems' own tools say "the default" and "all".
fn count(text: &str) -> Option<Option<u64>> {
    if text == "-1" { Some(None) } else { text.parse().ok().map(|count| Some(count).filter(|count| *count > 0)) }
}

fn size(text: &str) -> Option<Option<u64>> {
    parse_size::Config::new().with_binary().parse_size(text).ok().map(|size| Some(size).filter(|size| *size > 0))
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
        assert_eq!(parse("H5KEEL_TIMEOUT", "1.5s").0.timeout, Some(Duration::from_millis(1500)));
        assert_eq!(parse("H5KEEL_WARN_AFTER", "off").0.warn_after, None);
        assert_eq!(parse("H5KEEL_SYNC", ""), parse("PATH", "/bin"));
    }

    #[test]
    fn the_manual_has_every_setting() {
        for name in TABLE.iter().flat_map(|setting| [Some(setting.name), setting.alias]).flatten() {
            assert!(include_str!("../docs/settings.md").contains(&format!("`{name}`")), "{name}");
        }
    }

    #[test]
    fn mistakes_are_named_and_change_nothing() {
        let defaults = Settings::parse([]).0;
        for (key, value, told) in [
            ("H5KEEL_SYNC", "maybe", "on or off"),
            ("H5KEEL_TIMEOUT", "1,5", "seconds"),
            ("H5KEEL_TIMEOUT", "-3", "seconds"),
            ("H5KEEL_TIMOUT", "3", "did you mean H5KEEL_TIMEOUT"),
        ] {
            let (settings, complaints) = parse(key, value);
            assert_eq!(settings, defaults);
            assert!(complaints[0].contains(told), "{complaints:?}");
        }
    }
}
